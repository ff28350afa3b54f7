"""Fitting the ranker on training orders, with the ablations that show what its inputs add."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from torch import Tensor, from_numpy

from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.preparation import Prepared
from mmrnn_core.models.ranker.candidates import BEST_SELLERS, NEW_ITEMS, Candidates, Proposer
from mmrnn_core.models.ranker.popularity import popularity_by_fold
from mmrnn_core.models.ranker.scorer import Scorer, calibrated, train_scorer

EPOCHS = 10
LATEST_ORDERS = 12  # of each customer's training orders, so that a few regulars do not dominate
TRAINING_LINES = 4_000_000  # of history behind the examples, which bounds time and memory
VALIDATION_LINES = 1_000_000
# The model has seen the training orders, so its score flatters it there, and a network trained on
# that would trust it blindly. It gets its weight on validation orders instead.
_MODEL_SCORE = ("log_probability",)
_GAP = ("gap", "wait")


def train_ranker(
    prepared: Prepared, encoded: Encoded, predictor: Predictor, span: Span
) -> tuple[Proposer, Scorer, dict[str, Scorer]]:
    """The ranker's two halves, and by name the scorer trained without some of its features."""
    config, split, orders = prepared.config, prepared.split, encoded.orders
    span.report(0)
    training = split.training(orders)
    popularity = popularity_by_fold(training, len(prepared.catalogue.items))
    typical_gap = float(np.median(training.gaps[training.positions > 0]))
    proposer = Proposer(prepared.catalogue, predictor, popularity, typical_gap)

    def examples(targets: np.ndarray, lines: int, part: Span) -> tuple[pd.DataFrame, Tensor]:
        targets = sample_targets(orders, targets, lines)
        chunks = replay(proposer, encoded, targets, part, tell_gap=True)
        _, found, bought = zip(*chunks, strict=True)
        return pd.concat(it.features for it in found), from_numpy(np.concatenate(bought)).float()

    to_go = split.train_lengths[orders.sequences] - orders.positions
    latest = np.flatnonzero((orders.positions > 0) & (to_go > 0) & (to_go <= LATEST_ORDERS))
    train_set = examples(latest, TRAINING_LINES, span.part(0.05, 0.4))
    validation = examples(split.validation, VALIDATION_LINES, span.part(0.4, 0.5))

    epochs = min(EPOCHS, config.epochs or EPOCHS)
    full, gapless = (
        train_scorer(*train_set, without=without, epochs=epochs, seed=config.seed, span=part)
        for without, part in (
            (_MODEL_SCORE, span.part(0.5, 0.75)),
            (_MODEL_SCORE + _GAP, span.part(0.75, 1)),
        )
    )
    return (
        proposer,
        calibrated(full, *validation, adding=_MODEL_SCORE),
        {
            "ranker without the model's score": calibrated(full, *validation, adding=()),
            "ranker without the gap": calibrated(gapless, *validation, adding=_MODEL_SCORE),
        },
    )


def sample_targets(orders: Orders, targets: np.ndarray, lines: int) -> np.ndarray:
    """All the target orders, or a fixed random part whose histories hold about `lines` lines."""
    targets = stream(0).permutation(targets)
    costs = orders.lines(orders.sequences[targets], orders.positions[targets])
    costs = costs + NEW_ITEMS + BEST_SELLERS
    return np.sort(targets[costs.cumsum() - costs < lines])


def replay(
    proposer: Proposer, encoded: Encoded, targets: np.ndarray, span: Span, *, tell_gap: bool
) -> Iterator[tuple[np.ndarray, Candidates, np.ndarray]]:
    """Chunks of target orders, their candidates as seen beforehand, and which were bought."""
    orders = encoded.orders
    for chunk in span.each(
        proposer.chunks(orders, orders.sequences[targets], orders.positions[targets])
    ):
        batch = targets[chunk]
        gaps = orders.gaps[batch] if tell_gap else None
        candidates = proposer.propose(encoded, orders.before(batch), gaps)
        yield batch, candidates, orders.baskets[batch][candidates.sequences, candidates.items] > 0
