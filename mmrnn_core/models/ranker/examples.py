"""Past orders replayed as forecasts: the candidates as seen beforehand, and which were bought."""

from collections.abc import Iterator

import numpy as np

from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.ranker.candidates import BEST_SELLERS, NEW_ITEMS, Candidates, Proposer

_MOST_MARKETS = 60  # days on which the market is looked up; forecasts between use the one before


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
    orders, market = encoded.orders, proposer.market
    told, days = np.broadcast_to(told, len(targets)), np.zeros(len(targets))
    if market:
        grid = np.unique(
            np.quantile(todays // 1, np.arange(_MOST_MARKETS) / _MOST_MARKETS, method="lower")
        )
        days = grid[np.searchsorted(grid, todays, side="right") - 1]
    unique = np.unique(days)
    for day, part in zip(unique, span.parts(len(unique)), strict=True):
        selling, group = market.before(day) if market else None, np.flatnonzero(days == day)
        ends = orders.sequences[targets[group]], orders.positions[targets[group]]
        for chunk in part.each(proposer.chunks(orders, *ends)):
            rows = group[chunk]
            batch, history = targets[rows], orders.before(targets[rows])
            expected = proposer.expected_gaps(history, todays[rows] if market else None)
            gaps = np.where(told[rows], orders.gaps[batch], expected)
            found = proposer.propose(encoded, history, gaps, selling)
            yield batch, found, orders.baskets[batch][found.sequences, found.items] > 0
