"""A table's orders with their names and their calendar, and parts of it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mmrnn_core.data.orders import Orders


@dataclass(frozen=True)
class History:
    """Each customer is observed from their first order until their entry in `ends`."""

    orders: Orders  # where `dated`, its days count from 1970
    customers: pd.Index
    items: pd.Index  # categories, at category level
    categories: pd.Index  # of each item
    attributes: pd.DataFrame  # [customers] the table's other columns, as of their last order
    ends: np.ndarray  # [customers] the table's last moment; without dates, their own last order
    dated: bool

    @property
    def end(self) -> float | None:
        return float(self.ends.max()) if self.dated else None

    def take(self, customers: np.ndarray, lengths: np.ndarray) -> "History":
        """The first `lengths` orders of some of the customers."""
        return replace(
            self,
            orders=replace(self.orders.take(customers, lengths), customers=np.arange(len(lengths))),
            customers=self.customers[customers],
            attributes=self.attributes.iloc[customers],
            ends=self.ends[customers],
        )

    def until(self, day: float) -> "History":
        """What was known before a day."""
        lengths = np.bincount(self.orders.sequences, self.orders.days < day).astype(int)
        known = self.take(np.flatnonzero(lengths), lengths[lengths > 0])
        return replace(known, ends=known.ends.clip(max=day))
