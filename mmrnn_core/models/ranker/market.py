"""What the shop is selling at a given time, and to whom: first-time buyers or repeaters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from eventlens_base.arrays import Arrays, offsets_of
from eventlens_base.compiling import compiled
from mmrnn_core.data.orders import Orders

_UNSOLD_DAYS = 60  # after which an item is taken to be off sale, in a shop that is busy enough
_BUSY = 0.8  # the share of all sales that belongs to items sold within those days
_HALF_LIVES = np.array([3, 10, 30, 90, np.inf])  # days
# The ways to count best sellers: whether only a customer's first purchase counts, and a half-life.
MEASURES = [(first, float(days)) for first in (False, True) for days in _HALF_LIVES]
_DAYS_AT_ONCE = 64  # whose sales are copied to be summed
_SMOOTHING = 20  # lines added in proportion to all sales, so that a quiet day says little
_LAGS = 0.8 ** np.arange(6)  # how far a customer counts as holding an item, 1 to 6 orders on
# What is counted for each item. A purchase is the customer's first of it, a repeat, or unknown.
# HELD counts the orders of customers who had bought it lately, and BOUGHT_AGAIN those that held it.
_FIRST, _REPEAT, _UNKNOWN, _HELD, _BOUGHT_AGAIN, _KINDS = range(6)


@dataclass(frozen=True)
class Selling:
    """The market on the days of some forecasts."""

    days: np.ndarray  # [forecasts] a row of the arrays below
    on_sale: np.ndarray  # [days, items]
    features: Arrays  # each [days, items]

    def take(self, forecasts: np.ndarray) -> "Selling":
        """The market for some of the forecasts."""
        return replace(self, days=self.days[forecasts])


@dataclass(frozen=True)
class Market:
    """The orders that held each item, day by day."""

    days: np.ndarray  # whole days on which something was sold
    sales: sparse.csr_array  # [days, items * kinds]
    end: float  # the last moment observed

    @classmethod
    def of(
        cls, orders: Orders, counted: np.ndarray, end: float, partial: np.ndarray | None = None
    ) -> "Market":
        """The market of the orders that the mask `counted` picks, observed until `end`.

        `partial` marks the sequences that lack their start, whose first purchases may be repeats.
        """
        baskets, width = orders.baskets, orders.baskets.shape[1]
        lines = baskets.indptr.astype(np.int64), baskets.indices.astype(np.int32, copy=False)
        first_lines = lines[0][orders.starts]
        kinds = _kinds(first_lines, lines[1], width)
        if partial is not None:
            kinds[np.repeat(partial, np.diff(first_lines)) & (kinds == _FIRST)] = _UNKNOWN
        chosen, earlier = np.flatnonzero(counted), orders.positions[counted]
        days, rows = np.unique(orders.days[chosen] // 1, return_inverse=True)
        by_day = np.argsort(rows, kind="stable")
        starts, sales = (
            offsets_of(np.bincount(rows)),
            [sparse.csr_array((0, width * _KINDS), dtype=np.float32)],
        )
        for start, stop in pairwise(starts):
            today = by_day[start:stop]
            sold = _count(chosen[today], earlier[today], *lines, kinds, baskets.data, width)
            cells = np.flatnonzero(sold > 0).astype(np.int32)
            entries = sold[cells], cells, np.array([0, len(cells)], np.int32)
            sales.append(sparse.csr_array(entries, (1, len(sold))))
        return cls(days, sparse.vstack(sales, "csr"), end)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Market":
        """The inverse of `arrays`."""
        entries = arrays["sales"], arrays["columns"], arrays["starts"]
        sales = sparse.csr_array(entries, tuple(arrays["shape"]))
        return cls(arrays["days"], sales, float(arrays["end"]))

    def arrays(self) -> Arrays:
        """The market as named arrays, to be saved."""
        sales = self.sales
        entries = {"sales": sales.data, "columns": sales.indices, "starts": sales.indptr}
        return entries | {
            "days": self.days,
            "shape": np.array(sales.shape),
            "end": np.array(self.end),
        }

    def of_first(self, items: int) -> "Market":
        """The market of the first so many items."""
        width = items * _KINDS
        return replace(self, sales=self.sales[:, :width]) if width < self.sales.shape[1] else self

    def joined(self, orders: Orders) -> "Market":
        """With what a table adds: its later orders, and its items that are not known here."""
        known, width = self.sales.shape[1], orders.baskets.shape[1] * _KINDS
        later = orders.days > self.end
        if not later.any() and width == known:
            return self
        partial = later[orders.starts[:-1]] & (orders.customers >= 0)
        new, earlier = (Market.of(orders, it, self.end, partial) for it in (later, ~later))
        others = earlier.sales @ sparse.diags_array(np.arange(width) >= known, dtype=np.float32)
        entries = self.sales.data, self.sales.indices, self.sales.indptr
        sales = sparse.vstack(
            [sparse.csr_array(entries, (len(self.days), width)), others, new.sales]
        )
        days = np.concatenate([self.days, earlier.days, new.days])
        return Market(days, sales.tocsr(), max(self.end, orders.days.max()))

    def before(self, todays: np.ndarray) -> Selling:
        """What was selling for each forecast, from the days before its entry in `todays`."""
        days, codes = np.unique(todays, return_inverse=True)
        tables = list(map(_features, self._sums(days)))
        features = {name: np.stack([table[name] for table in tables]) for name in tables[0]}
        return Selling(codes, features.pop("on_sale"), features)

    def sales_before(self, day: float) -> np.ndarray:
        """Sales by each of the `MEASURES`, [measures, items]. An item off sale has none."""
        (sums,) = self._sums(np.array([day]))
        orders = sums[:, _FIRST] + sums[:, _REPEAT] + sums[:, _UNKNOWN]
        return np.concatenate([orders[:-1], sums[:-1, _FIRST]]) * _features(sums)["on_sale"]

    def _sums(self, days: np.ndarray) -> Iterator[np.ndarray]:
        """Before each of these ascending days, the sales under each half-life and those of the
        last _UNSOLD_DAYS, [6, kinds, items]. Each day starts from the sums of the one before."""
        latest, weights, sums = self.days.min(), np.zeros(1), np.zeros(1, np.float32)
        for day in days:
            past, earlier, counted = self.days < day, latest, weights
            latest = self.days.max(where=past, initial=earlier)
            ages = (latest - self.days).clip(min=0)
            weights = np.vstack([0.5 ** (ages / _HALF_LIVES[:, None]), ages < _UNSOLD_DAYS]) * past
            decays = np.append(0.5 ** ((latest - earlier) / _HALF_LIVES), 1)[:, None]
            changes = (weights - decays * counted).astype(np.float32)
            rows = np.flatnonzero(np.abs(changes).max(axis=0) > 1e-6)
            sums = decays.astype(np.float32) * sums
            for block in np.array_split(rows, 1 + len(rows) // _DAYS_AT_ONCE):
                sums = sums + changes[:, block] @ self.sales[block]
            yield np.ascontiguousarray(sums.reshape(len(weights), -1, _KINDS).swapaxes(1, 2))


def _features(sums: np.ndarray) -> Arrays:
    """The ranker's features of each item, and whether it is on sale, from one day's `_sums`."""
    firsts, repeats = sums[:, _FIRST], sums[:, _REPEAT]
    days, week, month, _season, ever, lately = firsts + repeats + sums[:, _UNKNOWN]
    share = (ever + 0.5) / (ever + 0.5).sum()

    def log_share(sales: np.ndarray) -> np.ndarray:
        return np.log((sales + _SMOOTHING * share + 0.2) / (sales.sum() + _SMOOTHING))

    def lift(hits: np.ndarray, tries: np.ndarray) -> np.ndarray:
        """Against the whole shop's rate, whose ups and downs do not last."""
        usual = (hits.sum(axis=1, keepdims=True) + 1) / (tries.sum(axis=1, keepdims=True) + 1)
        return np.log((hits + 1.5) / (usual * tries + 1.5))

    repeat_rates = lift(repeats[2::2], (firsts + repeats)[2::2])
    again = lift(sums[2:4, _BOUGHT_AGAIN], sums[2:4, _HELD])
    return {
        "bought_again_this_month": again[0],
        "bought_again_this_season": again[1],
        "sales_these_days": log_share(days),
        "sales_this_week": log_share(week),
        "sales_this_month": log_share(month),
        "sales_ever": np.log(share),
        "first_sales_this_week": log_share(firsts[1]),
        "repeats_per_buyer": log_share(repeats[2]) - log_share(firsts[3]),
        "repeat_rate_this_month": repeat_rates[0],
        "repeat_rate_ever": repeat_rates[1],
        "on_sale": (lately > 0) | (share[lately > 0].sum() < _BUSY),
    }


@compiled()
def _kinds(first_lines: np.ndarray, items: np.ndarray, width: int) -> np.ndarray:
    """Whether each line is its sequence's first of that item, or a repeat."""
    kinds, buyer = np.empty(len(items), np.int8), np.full(width, -1)
    for sequence in range(len(first_lines) - 1):
        for line in range(first_lines[sequence], first_lines[sequence + 1]):
            kinds[line] = _REPEAT if buyer[items[line]] == sequence else _FIRST
            buyer[items[line]] = sequence
    return kinds


@compiled()
def _count(
    orders: np.ndarray,
    positions: np.ndarray,
    first_lines: np.ndarray,
    items: np.ndarray,
    kinds: np.ndarray,
    counts: np.ndarray,
    width: int,
) -> np.ndarray:
    """What these orders add to the market, [items * kinds]. `kinds` and `counts` are by line."""
    sales = np.zeros((width, _KINDS), np.float32)
    for order, earlier in zip(orders, positions):  # noqa: B905 - Numba's zip has no `strict`
        vote = max(earlier, 1) ** -0.5  # or a few regulars would decide what is bought again
        for line in range(first_lines[order], first_lines[order + 1]):
            sales[items[line], kinds[line]] += counts[line]
            sales[items[line], _BOUGHT_AGAIN] += vote * (kinds[line] == _REPEAT)
        lags = _LAGS[:earlier]
        for lag in range(len(lags)):
            weight = vote * lags[lag] / lags.sum()
            for line in range(first_lines[order - lag - 1], first_lines[order - lag]):
                sales[items[line], _HELD] += weight * counts[line]
    return sales.ravel()
