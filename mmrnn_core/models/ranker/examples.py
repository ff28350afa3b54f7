"""Past orders replayed as forecasts: the candidates as seen beforehand, and which were bought."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.ranker.candidates import BEST_SELLERS, NEW_ITEMS, Candidates, Proposer

_MOST_MARKETS = 50  # days on which the market is looked up; forecasts between use the one before


@dataclass(frozen=True)
class Examples:
    """Candidates whose fate is known."""

    names: pd.Index  # of the features
    features: np.ndarray  # [examples, features]
    bought: np.ndarray
    targets: np.ndarray  # the order that each was a candidate for

    @classmethod
    def of(
        cls,
        targets: np.ndarray,
        found: Candidates,
        bought: np.ndarray,
        kept: np.ndarray | slice = slice(None),
    ) -> "Examples":
        names, features = found.features.columns, as_matrix(found.features[kept])
        return cls(names, features, bought[kept], targets[found.sequences[kept]])

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        names, *arrays = zip(*(vars(it).values() for it in parts), strict=True)
        return cls(names[0], *map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.bought)

    def __getitem__(self, rows: slice) -> "Examples":
        return Examples(self.names, self.features[rows], self.bought[rows], self.targets[rows])


def as_matrix(features: pd.DataFrame) -> np.ndarray:
    return np.array(features, dtype=np.float32, order="C")


def sample_targets(orders: Orders, targets: np.ndarray, lines: int) -> np.ndarray:
    """All the target orders, or a fixed random part whose histories hold about `lines` lines."""
    targets = stream(0).permutation(targets)
    costs = orders.lines(orders.sequences[targets], orders.positions[targets])
    costs = costs + NEW_ITEMS + BEST_SELLERS
    return np.sort(targets[costs.cumsum() - costs < lines])


def replay(
    proposer: Proposer,
    encoded: Encoded,
    targets: np.ndarray,
    todays: np.ndarray,
    told: np.ndarray | bool,
    span: Span,
) -> Iterator[tuple[np.ndarray, Candidates, np.ndarray]]:
    """Chunks of target orders, with their candidates and which of those were bought.

    Each is forecast as of its entry in `todays`, and knows its true gap where it is `told`.
    """
    if not len(targets):
        return
    orders, market = encoded.orders, proposer.market
    told, days = np.broadcast_to(told, len(targets)), np.zeros(len(targets))
    if market:
        grid = np.unique(
            np.quantile(todays // 1, np.arange(_MOST_MARKETS) / _MOST_MARKETS, method="lower")
        )
        days = grid[np.searchsorted(grid, todays, side="right") - 1]
    selling = market.before(days) if market else None
    by_day = np.argsort(days, kind="stable")
    ends = orders.sequences[targets[by_day]], orders.positions[targets[by_day]]
    for chunk in span.each(proposer.chunks(orders, *ends)):
        rows = by_day[chunk]
        batch, history = targets[rows], orders.before(targets[rows])
        expected = proposer.expected_gaps(history, todays[rows] if market else None)
        gaps = np.where(told[rows], orders.gaps[batch], expected)
        found = proposer.propose(encoded, history, gaps, selling.take(rows) if selling else None)
        yield batch, found, orders.baskets[batch][found.sequences, found.items] > 0
