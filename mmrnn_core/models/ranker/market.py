"""What the shop is selling at a given time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from mmrnn_core.data.orders import Orders

MARKET_FEATURES = ("sales_this_week", "sales_this_month", "sales_ever", "sales_missed")
UNSOLD_DAYS = 60  # after which an item is taken to be off sale, in a shop that is busy enough
_BUSY = 0.8  # the share of all sales that belongs to items sold within those days
_HALF_LIVES = (7, 30, np.inf)
_SMOOTHING = 20  # lines, spread as all sales are; so a few lines cannot pass for the whole shop


@dataclass(frozen=True)
class Market:
    """The orders that held each item, day by day."""

    days: np.ndarray  # whole days on which something was sold, ascending
    sales: sparse.csr_array  # [days, items]
    end: float  # the last moment observed

    @classmethod
    def of(cls, orders: Orders, counted: np.ndarray, end: float) -> "Market":
        """From the orders that the mask `counted` picks."""
        days, rows = np.unique(orders.days[counted] // 1, return_inverse=True)
        entries = np.ones(len(rows), np.float32), (rows, np.flatnonzero(counted))
        return cls(days, sparse.csr_array(entries, (len(days), len(orders))) @ orders.baskets, end)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Market":
        sales = arrays["sales"], arrays["items"], arrays["starts"]
        return cls(
            arrays["days"], sparse.csr_array(sales, tuple(arrays["shape"])), float(arrays["end"])
        )

    def arrays(self) -> dict[str, np.ndarray]:
        sales = {"sales": self.sales.data, "items": self.sales.indices, "starts": self.sales.indptr}
        return sales | {
            "days": self.days,
            "shape": np.array(self.sales.shape),
            "end": np.array(self.end),
        }

    def joined(self, orders: Orders) -> "Market":
        """With what a table adds: its later orders, and its items that are not known here."""
        known, later = self.sales.shape[1], orders.days > self.end
        if not later.any() and orders.baskets.shape[1] == known:
            return self
        new, earlier = Market.of(orders, later, self.end), Market.of(orders, ~later, self.end)
        others = earlier.sales @ sparse.diags_array(
            np.arange(new.sales.shape[1]) >= known, dtype="f"
        )
        mine = self.sales.copy()
        mine.resize(len(self.days), new.sales.shape[1])
        days = np.concatenate([self.days, earlier.days, new.days])
        order = np.argsort(days, kind="stable")
        sales = sparse.vstack([mine, others, new.sales], format="csr")[order]
        return Market(days[order], sales, max(self.end, orders.days.max()))

    def before(self, day: float) -> pd.DataFrame:
        """The features of every item from the days before this one, and whether it is on sale."""
        count = np.searchsorted(self.days, day)
        sales, width = self.sales[:count], self.sales.shape[1]
        ages = self.days[max(count - 1, 0) : count] - self.days[:count]
        week, month, ever = (0.5 ** (ages / half_life) @ sales for half_life in _HALF_LIVES)
        share = (ever + 0.5) / (ever.sum() + 0.5 * width)
        week, month = (
            (it + _SMOOTHING * share + 0.1) / (it.sum() + _SMOOTHING) for it in (week, month)
        )
        lines_since = np.full(width, ever.sum())
        by_day = sales.sum(axis=1)
        later_lines = np.repeat(by_day.sum() - by_day.cumsum(), np.diff(sales.indptr))
        np.minimum.at(lines_since, sales.indices, later_lines.astype(float))
        lately = (ages < UNSOLD_DAYS) @ sales > 0
        features = np.log(week), np.log(month), np.log(share), np.log1p(lines_since * share)
        table = pd.DataFrame(dict(zip(MARKET_FEATURES, features, strict=True)), dtype=np.float32)
        return table.assign(on_sale=lately | (share[lately].sum() < _BUSY))
