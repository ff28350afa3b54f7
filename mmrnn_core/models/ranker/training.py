"""Fitting the ranker on training orders, with the ablations that show what its inputs add."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.preparation import Prepared
from mmrnn_core.models.ranker.candidates import Proposer
from mmrnn_core.models.ranker.examples import replay, sample_targets
from mmrnn_core.models.ranker.market import Market
from mmrnn_core.models.ranker.popularity import popularity_by_fold
from mmrnn_core.models.ranker.scorer import Scorer, calibrated, train_scorer

EPOCHS = 10
LATEST_ORDERS = 12  # of each customer's training orders, so that a few regulars do not dominate
TRAINING_LINES = 4_000_000  # of history behind the examples, which bounds time and memory
VALIDATION_LINES = 1_000_000
CUTS = (20, 40, 60)  # days before the table's end, from which forecasts are calibrated
_TOP = 10  # the chances that people see, and so those that must come true
# The model has seen the training orders, so its score flatters it there, and a network trained on
# that would trust it blindly. It gets its weight on validation orders instead.
_MODEL_SCORE = ("log_probability", "log_share")
_GAP = ("gap", "wait", "overdue")


def train_ranker(
    prepared: Prepared, encoded: Encoded, predictor: Predictor, device: torch.device, span: Span
) -> tuple[Proposer, Scorer, dict[str, Scorer]]:
    """The ranker's two halves, and by name the scorer trained without some of its features.

    Neither half has seen a test order.
    """
    config, split, orders = prepared.config, prepared.split, encoded.orders
    span.report(0)
    training = split.training(orders)
    popularity = popularity_by_fold(training, len(prepared.catalogue.items))
    typical_gap = float(np.median(training.gaps[training.positions > 0]))
    untested = np.bincount(split.test, minlength=len(orders)) == 0
    market = None if encoded.end is None else Market.of(orders, untested, encoded.end)
    proposer = Proposer(prepared.catalogue, predictor, popularity, typical_gap, market)
    rng = stream(config.seed, "ranker")

    def examples(targets: np.ndarray, lines: int, part: Span) -> tuple[pd.DataFrame, Tensor]:
        """Each is forecast at some moment of its gap. Half know the gap, as when a user sets it."""
        targets = sample_targets(orders, targets, lines)
        todays = orders.days[targets] - orders.gaps[targets] * rng.random(len(targets))
        told = rng.random(len(targets)) < 0.5
        _, found, bought = zip(*replay(proposer, encoded, targets, todays, told, part), strict=True)
        return pd.concat(it.features for it in found), torch.from_numpy(np.concatenate(bought))

    to_go = split.train_lengths[orders.sequences] - orders.positions
    latest = np.flatnonzero((orders.positions > 0) & (to_go > 0) & (to_go <= LATEST_ORDERS))
    train_set = examples(latest, TRAINING_LINES, span.part(0.05, 0.4))
    validation = examples(split.validation, VALIDATION_LINES, span.part(0.4, 0.5))

    epochs = min(EPOCHS, config.epochs or EPOCHS)
    full, gapless = (
        train_scorer(*train_set, without, epochs, config.seed, device, part)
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


def bring_up_to_date(
    proposer: Proposer, scorer: Scorer, encoded: Encoded, span: Span
) -> tuple[Proposer, Scorer]:
    """Once it has been measured, the ranker gets all sales, and is calibrated on the calendar:
    on the lists that it would have given on a few recent days, against each customer's next order.
    """
    orders, end = encoded.orders, encoded.end
    if end is None:
        return proposer, scorer
    proposer = replace(proposer, market=Market.of(orders, np.ones(len(orders), bool), end))
    features, outcomes = [], []
    for days, part in zip(CUTS, span.parts(len(CUTS)), strict=True):
        cut = end // 1 - days
        firsts = np.flatnonzero((orders.days >= cut) & (orders.days - orders.gaps < cut))
        targets = sample_targets(orders, firsts, VALIDATION_LINES // 2)
        for _, found, bought in replay(
            proposer, encoded, targets, np.full(len(targets), cut), False, part
        ):
            shown = found.ranks(scorer.probabilities(found.features)) < _TOP
            features.append(found.features[shown])
            outcomes.append(bought[shown])
    if not features:
        return proposer, scorer
    labels = torch.from_numpy(np.concatenate(outcomes))
    return proposer, calibrated(scorer, pd.concat(features), labels, adding=())
