"""Comparing models on the same held-out orders: by gap, and with a paired bootstrap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from eventlens_base.bootstrap import Interval, paired_bootstrap
from eventlens_base.seeds import stream
from mmrnn_core.data.orders import Orders


@dataclass(frozen=True)
class HeldOut:
    """Whose the test orders are, and how long after the previous order they came."""

    customers: np.ndarray  # [test orders]
    days: np.ndarray  # [test orders] whole days
    cap: int | None  # the day at which the file cuts longer gaps off, if it does

    @classmethod
    def of(cls, orders: Orders, targets: np.ndarray) -> "HeldOut":
        days = np.rint(orders.gaps).astype(np.int64)
        customers = np.unique(orders.sequences[targets], return_inverse=True)[1]
        return cls(customers, days[targets], _find_cap(days[orders.positions > 0]))

    def compare(self, errors: np.ndarray, others: np.ndarray) -> Interval:
        """The mean of `errors - others`, with a 95% interval from resampling customers."""
        return paired_bootstrap(errors - others, self.customers, stream(0))

    def by_gap(self, errors: np.ndarray, lstm: np.ndarray | None) -> pd.DataFrame:
        """Error by days since the previous order, and its paired difference from the LSTM's."""
        difference = np.nan if lstm is None else errors - lstm
        orders = pd.DataFrame(
            {"day": self.days, "error": errors, "difference": difference}, dtype=float
        )
        bins = orders.groupby(self._bins)
        first, last = bins["day"].min().astype(int), bins["day"].max().astype(int)
        label = first.astype(str).where(first == last, first.astype(str) + "–" + last.astype(str))
        table = {
            "gap_days": bins["day"].mean().round(1),
            "orders": bins.size(),
            "mean_error": bins["error"].mean(),
            "std": bins["error"].std().fillna(0),
            "difference": bins["difference"].mean(),
            "difference_se": np.nan if lstm is None else bins["difference"].sem().fillna(0),
            "label": label.where(last != self.cap, label + "+"),
        }
        return pd.DataFrame(table).reset_index(drop=True)

    @cached_property
    def _bins(self) -> np.ndarray:
        """A bin for each day, except that days with few orders join the days after them."""
        days, inverse, counts = np.unique(self.days, return_inverse=True, return_counts=True)
        fewest = np.clip(len(self.days) // 60, 10, 200)
        bins, current, filled = np.zeros(len(days), dtype=int), 0, 0
        uncapped = days != self.cap
        for index in np.flatnonzero(uncapped):
            if filled >= fewest and counts[index:][uncapped[index:]].sum() >= fewest:
                current, filled = current + 1, 0
            bins[index], filled = current, filled + counts[index]
        return np.where(uncapped, bins, current + 1)[inverse]


def verdict(interval: Interval | None) -> str:
    """Whether the first of two errors is "better", "worse" or, for all that is known, "level"."""
    low, high = (interval["low"] or 0, interval["high"] or 0) if interval else (0, 0)
    return "better" if high < 0 else "worse" if low > 0 else "level"


def _find_cap(days: np.ndarray) -> int | None:
    """The longest gap, if orders pile up on it after a run of days that each have some."""
    longest = int(days.max())
    *week_before, piled = np.bincount(days[days >= longest - 7] - (longest - 7), minlength=8)
    is_cap = np.count_nonzero(week_before) >= 5 and piled >= max(10, 2 * max(week_before))
    return longest if is_cap else None
