"""The days on which each customer ordered: all that the outlook reads of a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from eventlens_base.progress import SILENT, Span
from eventlens_base.ragged import offsets_of
from mmrnn_core.data.calendar import is_dated, local_times
from mmrnn_core.data.reading import DataError, read_history

NO_CALENDAR = (
    "There is no outlook, because the orders have no dates. The gaps between them do not say how "
    "long ago anybody last ordered, nor who has left."
)
_READ = ["customer_id", "order_id", "time", "item"]


@dataclass(frozen=True)
class Visits:
    """A visit is a day on which a customer ordered, once or more. Oldest first, by customer."""

    customers: pd.Index
    starts: np.ndarray  # [customers + 1] where each customer's visits begin
    days: np.ndarray  # [visits] whole days since 1970
    orders: np.ndarray  # [visits]
    sizes: np.ndarray  # [visits] items bought; NaN where the table has none
    end: int  # the last day observed, at which everybody's latest gap is still open

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.customers)), np.diff(self.starts))

    @cached_property
    def positions(self) -> np.ndarray:
        """How many of the customer's visits come before each."""
        return np.arange(len(self.days)) - self.starts[self.owners]

    @cached_property
    def gaps(self) -> np.ndarray:
        """Days since the previous visit; 0 for a first."""
        return np.where(self.positions > 0, np.diff(self.days, prepend=0), 0)

    @cached_property
    def ages(self) -> np.ndarray:
        """Days since the customer's first visit."""
        return self.days - self.days[self.starts[self.owners]]

    @property
    def latest(self) -> np.ndarray:
        """Each customer's last visit."""
        return self.starts[1:] - 1

    @property
    def days_since(self) -> np.ndarray:
        """Each customer's open gap."""
        return self.end - self.days[self.latest]

    @property
    def period(self) -> int:
        """The number of days observed."""
        return self.end - int(self.days.min()) + 1

    def usual_gaps(self) -> np.ndarray:
        """Each customer's median gap; NaN for those who came once."""
        gaps = pd.Series(np.where(self.positions > 0, self.gaps, np.nan))
        return gaps.groupby(self.owners).median().to_numpy()

    def until(self, day: int) -> "Visits":
        """What was known at the end of a day, which may lie after the last visit."""
        kept = self.days <= day
        counts = np.bincount(self.owners[kept], minlength=len(self.customers))
        columns = (self.days[kept], self.orders[kept], self.sizes[kept])
        return Visits(self.customers[counts > 0], offsets_of(counts[counts > 0]), *columns, day)

    def following(self, day: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """For the customers of `until(day)`: their last visit, and their orders in the horizon."""
        known = np.bincount(self.owners[self.days <= day], minlength=len(self.customers))
        within = (self.days > day) & (self.days <= day + horizon)
        orders = np.bincount(self.owners[within], self.orders[within], len(self.customers))
        return (self.starts[:-1] + known - 1)[known > 0], orders[known > 0]

    def running(self, values: np.ndarray, kept: np.ndarray | float) -> np.ndarray:
        """Each customer's running sums of [visits, columns], of which a visit keeps a share."""
        sums, kept = values.astype(float), np.broadcast_to(kept, values.shape)
        by_position = np.argsort(self.positions, kind="stable")
        for visits in np.split(by_position, np.cumsum(np.bincount(self.positions)))[1:-1]:
            sums[visits] += kept[visits] * sums[visits - 1]
        return sums


def has_items(table: pd.DataFrame) -> bool:
    return "item" in table and bool(table["item"].notna().any())


def read_visits(table: pd.DataFrame, span: Span = SILENT) -> Visits:
    """The table needs no items, but its customers must share one calendar."""
    if "time" in table and not is_dated(table):
        raise DataError(NO_CALENDAR)
    if not (itemised := has_items(table)):
        table = table.assign(item=pd.Categorical.from_codes(np.zeros(len(table), int), ["any"]))
    if "utc_offset" in table:
        table = table.assign(time=local_times(table))
    history = read_history(table.filter(_READ), "item", span)
    orders = history.orders
    days = np.floor(orders.days).astype(np.int64)
    firsts = np.flatnonzero((orders.positions == 0) | (np.diff(days, prepend=0) > 0))
    sizes = np.add.reduceat(orders.sizes, firsts) if itemised else np.full(len(firsts), np.nan)
    return Visits(
        customers=history.customers,
        starts=offsets_of(np.bincount(orders.sequences[firsts])),
        days=days[firsts],
        orders=np.diff(firsts, append=len(days)),
        sizes=sizes,
        end=int(days.max()),
    )
