"""Fitting the ranker: first to be measured, with ablations, and then to be used."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.preparation import Prepared
from mmrnn_core.models.ranker.candidates import Proposer
from mmrnn_core.models.ranker.examples import Examples, replay, sample_targets
from mmrnn_core.models.ranker.likeness import directions_by_fold
from mmrnn_core.models.ranker.market import Market
from mmrnn_core.models.ranker.popularity import POPULARITY_FEATURES, popularity_by_fold
from mmrnn_core.models.ranker.scorer import Scorer, calibrated, train_scorer

EPOCHS = 10
LATEST_ORDERS = 12  # of each customer's training orders, so that a few regulars do not dominate
TRAINING_LINES = 3_000_000  # of history behind the examples, which bounds time and memory
VALIDATION_LINES = 700_000
CUTS = (30, 60, 120, 180)  # days before the table's end, from which forecasts are calibrated
_TOP = 10  # the chances that people see, and so those that must come true
# The model has seen the training orders, so its score flatters it there, and a network trained on
# that would trust it blindly. It gets its weight on validation orders instead.
_MODEL_SCORE = ("log_probability",)
_GAP = ("gap", "wait", "overdue")


@dataclass(frozen=True)
class MeasuredRanker:
    """The ranker's two halves, which have seen no test order, and what they learned from."""

    proposer: Proposer
    scorer: Scorer
    ablations: dict[str, Scorer]  # by name, the scorer trained without some of its features
    training: Examples
    validation: Examples


@dataclass(frozen=True)
class RankerTraining:
    prepared: Prepared
    encoded: Encoded
    predictor: Predictor
    device: torch.device

    def to_measure(self, span: Span) -> MeasuredRanker:
        split, orders = self.prepared.split, self.encoded.orders
        span.report(0)
        proposer = self._proposer()
        to_go = split.train_lengths[orders.sequences] - orders.positions
        latest = np.flatnonzero((orders.positions > 0) & (to_go > 0) & (to_go <= LATEST_ORDERS))
        training = self._examples(proposer, latest, TRAINING_LINES, span.part(0.05, 0.4))
        validation = self._examples(
            proposer, split.validation, VALIDATION_LINES, span.part(0.4, 0.5)
        )
        full = self._train(training, (), span.part(0.5, 0.75))
        gapless = self._train(training, _GAP, span.part(0.75, 1))
        scorer = calibrated(full, validation, adding=_MODEL_SCORE)
        ablations = {
            "ranker without the model's score": calibrated(full, validation),
            "ranker without the gap": calibrated(gapless, validation, adding=_MODEL_SCORE),
        }
        return MeasuredRanker(proposer, scorer, ablations, training, validation)

    def to_use(self, measured: MeasuredRanker, span: Span) -> tuple[Proposer, Scorer]:
        """With dates, the held-out orders are the news, so the ranker now learns from them too.

        It is then calibrated on the calendar: on the lists that it would have given on a few recent
        days, against each customer's next order.
        """
        orders, end = self.encoded.orders, self.encoded.end
        if end is None:
            return measured.proposer, measured.scorer
        everything = np.ones(len(orders), bool)
        directions = directions_by_fold(orders, self.prepared.config.seed)
        market = Market.of(orders, everything, end)
        proposer = replace(measured.proposer, market=market, directions=directions)
        test = self.prepared.split.test
        tests = self._examples(proposer, test, VALIDATION_LINES, span.part(0, 0.2))
        examples = Examples.joined([measured.training, measured.validation, tests])
        scorer = self._train(examples, (), span.part(0.2, 0.6))
        scorer = calibrated(scorer, examples[len(measured.training) :], adding=_MODEL_SCORE)
        del examples, tests

        lists = []
        for days, part in zip(CUTS, span.part(0.6, 1).parts(len(CUTS)), strict=True):
            cut = end // 1 - days
            firsts = np.flatnonzero((orders.days >= cut) & (orders.days - orders.gaps < cut))
            targets = sample_targets(orders, firsts, VALIDATION_LINES // 2)
            todays = np.full(len(targets), cut)
            for chunk in replay(proposer, self.encoded, targets, todays, False, part):
                shown = chunk[1].ranks(scorer.probabilities(chunk[1].features)) < _TOP
                lists.append(Examples.of(*chunk, shown))
        return proposer, calibrated(scorer, Examples.joined(lists)) if lists else scorer

    def _proposer(self) -> Proposer:
        split, orders, catalogue = self.prepared.split, self.encoded.orders, self.prepared.catalogue
        training, end = split.training(orders), self.encoded.end
        popularity = popularity_by_fold(training, catalogue)
        typical_gap = float(np.median(training.gaps[training.positions > 0]))
        untested = np.bincount(split.test, minlength=len(orders)) == 0
        market = None if end is None else Market.of(orders, untested, end)
        directions = directions_by_fold(training, self.prepared.config.seed)
        return Proposer(catalogue, self.predictor, popularity, typical_gap, market, directions)

    def _examples(
        self, proposer: Proposer, targets: np.ndarray, lines: int, span: Span
    ) -> Examples:
        """Each is forecast at some moment of its gap. Some know the gap, as when a user sets it."""
        orders, rng = self.encoded.orders, stream(self.prepared.config.seed, "examples")
        targets = sample_targets(orders, targets, lines)
        todays = orders.days[targets] - orders.gaps[targets] * rng.random(len(targets))
        told = rng.random(len(targets)) < 0.3
        chunks = replay(proposer, self.encoded, targets, todays, told, span)
        return Examples.joined([Examples.of(*chunk) for chunk in chunks])

    def _train(self, examples: Examples, without: tuple[str, ...], span: Span) -> Scorer:
        """Recent orders weigh more, and customers with many items do not outweigh the rest."""
        orders, config, targets = self.encoded.orders, self.prepared.config, examples.targets
        without += _MODEL_SCORE
        weights = np.bincount(targets)[targets] ** -0.5
        if self.encoded.end is None:
            to_go = orders.lengths[orders.sequences[targets]] - orders.positions[targets]
            weights *= 0.9 ** to_go.clip(max=50)
        else:
            weights *= 0.5 ** (
                (self.encoded.end - orders.days[targets]) / (np.ptp(orders.days) + 1)
            )
            without += POPULARITY_FEATURES  # they count later sales, which no forecast can know
        epochs = min(EPOCHS, config.epochs or EPOCHS)
        return train_scorer(examples, weights, without, epochs, config.seed, self.device, span)
