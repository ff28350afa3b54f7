"""The next-basket ranker's network, and fitting it: first to be measured, then to be used.

It learns from past orders that are replayed as forecasts.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from eventlens_base import progress
from eventlens_base.arrays import offsets_of
from eventlens_base.devices import within_memory
from eventlens_base.randomness import stream
from mmrnn_core.data.catalogue import Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.preparation import Prepared
from mmrnn_core.models.ranker.candidates import (
    BEST_SELLERS,
    NEW_ITEMS,
    POPULARITY_FEATURES,
    Candidates,
    Proposer,
    directions_by_fold,
    popularity_by_fold,
)
from mmrnn_core.models.ranker.market import Market
from mmrnn_core.models.recurrent.network import LESS_MEMORY, materialise

# The network
_HIDDEN = 96  # units
_MEMBERS = 3  # the hidden units are trained as this many separate networks, and then averaged
_STEPS_PER_EPOCH = 100  # at most
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.05
_ROWS_AT_ONCE = 4096  # whose hidden units stay in a CPU's cache
_STEPS_AT_ONCE = 64  # whose examples are sent to the device together
_EPOCHS = 10

# Its examples
_MOST_MARKETS = 50  # days on which the market is looked up; forecasts between use the one before
_LATEST_ORDERS = 12  # of each customer's training orders, so that a few regulars do not dominate
_TRAINING_LINES = 3_000_000  # of history behind the examples, which bounds time and memory
_VALIDATION_LINES = 700_000
_CUTS = (30, 60, 120, 180)  # days before the table's end, from which forecasts are calibrated
_TOP = 10  # the chances that people see, and so those that must come true

# The model has seen the training orders, so its score flatters it there, and a network trained on
# that would trust it blindly. It gets its weight on validation orders instead.
_MODEL_SCORE = ("log_probability",)
_GAP = ("gap", "wait", "overdue")  # the features that depend on the gap


class Scorer(nn.Module):
    """Features of a candidate -> the log-odds that it is in the order. It answers on the CPU."""

    centre: Tensor
    scale: Tensor  # zero for a feature that is left out
    calibration: Tensor  # slope and intercept, fitted on validation orders
    direct: Tensor  # weights of features that bypass the layers, fitted there too

    def __init__(self, names: Sequence[str], hidden: int = _HIDDEN, seed: int = 0) -> None:
        super().__init__()
        self.names, features = list(names), len(names)
        self.layers = nn.Sequential(
            nn.Linear(features, hidden, device="meta"),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, 1, device="meta"),
        )
        materialise(self.layers, hidden**-0.5, seed)
        self.register_buffer("centre", torch.zeros(features, device="cpu"))
        self.register_buffer("scale", torch.ones(features, device="cpu"))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0], device="cpu"))
        self.register_buffer("direct", torch.zeros(features, device="cpu"))

    def forward(self, features: Tensor) -> Tensor:
        slope, intercept = self.calibration
        learned = self.layers((features - self.centre).mul_(self.scale))[:, 0]
        return slope * learned + intercept + features @ self.direct

    @torch.no_grad()
    def probabilities(self, features: pd.DataFrame) -> np.ndarray:
        """Each candidate's chance of being in the order."""
        return self.logits(features[self.names].to_numpy()).sigmoid().numpy()

    def logits(self, features: np.ndarray) -> Tensor:
        """The log-odds for a matrix of features, in the order of `names`."""
        blocks = np.split(features, range(_ROWS_AT_ONCE, len(features), _ROWS_AT_ONCE))
        return torch.cat([self(torch.tensor(it, device="cpu").float()) for it in blocks])


class Replayed(NamedTuple):
    """Past orders as forecasts: the candidates as seen beforehand, and which were bought."""

    targets: np.ndarray  # the orders, one for each sequence of the candidates
    candidates: Candidates
    bought: np.ndarray


@dataclass(frozen=True)
class Examples:
    """Candidates whose fate is known. They are many, so their features are never copied."""

    names: pd.Index  # of the features
    blocks: list[np.ndarray]  # each [some of the examples, features], in half precision
    bought: np.ndarray
    targets: np.ndarray  # the order that each was a candidate for

    @classmethod
    def of(cls, replayed: Replayed, kept: np.ndarray | slice = slice(None)) -> "Examples":
        """The `kept` candidates of replayed orders."""
        found = replayed.candidates
        chosen = torch.tensor(found.features.to_numpy()[kept], device="cpu")
        features = chosen.half().contiguous().numpy()
        targets = replayed.targets[found.sequences[kept]]
        return cls(found.features.columns, [features], replayed.bought[kept], targets)

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """All the parts' examples, in order."""
        return cls(
            parts[0].names,
            [block for part in parts for block in part.blocks],
            np.concatenate([part.bought for part in parts]),
            np.concatenate([part.targets for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.bought)

    def features(self, rows: np.ndarray) -> Tensor:
        """Those of these examples, [rows, features]."""
        starts, ranked = offsets_of(np.array([len(it) for it in self.blocks])), np.argsort(rows)
        chosen = np.empty((len(rows), len(self.names)), np.float16)
        by_block = np.split(ranked, np.searchsorted(rows[ranked], starts[1:-1]))
        for block, start, places in zip(self.blocks, starts, by_block, strict=False):
            chosen[places] = block.take(rows[places] - start, axis=0)
        return torch.from_numpy(chosen)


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
    """Fits a ranker on top of the trained `predictor`."""

    prepared: Prepared
    encoded: Encoded
    predictor: Predictor
    device: torch.device

    def to_measure(self) -> MeasuredRanker:
        """Train the ranker and its ablations on training orders, and calibrate on validation."""
        split, orders = self.prepared.split, self.encoded.orders
        progress.report(0)
        proposer = self._proposer()
        to_go = split.train_lengths[orders.sequences] - orders.positions
        latest = np.flatnonzero((orders.positions > 0) & (to_go > 0) & (to_go <= _LATEST_ORDERS))
        with progress.part(0.05, 0.4):
            training = self._examples(proposer, latest, _TRAINING_LINES)
        with progress.part(0.4, 0.5):
            validation = self._examples(proposer, split.validation, _VALIDATION_LINES)
        with progress.part(0.5, 0.75):
            full = self._train(training)
        with progress.part(0.75, 1):
            gapless = self._train(training, without=_GAP)
        scorer = _calibrated(full, validation, adding=_MODEL_SCORE)
        ablations = {
            "ranker without the model's score": _calibrated(full, validation),
            "ranker without the gap": _calibrated(gapless, validation, adding=_MODEL_SCORE),
        }
        return MeasuredRanker(proposer, scorer, ablations, training, validation)

    def to_use(self, measured: MeasuredRanker) -> tuple[Proposer, Scorer]:
        """The ranker that forecasts are made with. Without dates, that is the `measured` one.

        With dates, the held-out orders are the latest, so it now learns from them too. It is then
        calibrated on the lists that it would have given on a few recent days, against each
        customer's next order.
        """
        orders, end = self.encoded.orders, self.encoded.end
        if end is None:
            return measured.proposer, measured.scorer
        everything = np.ones(len(orders), bool)
        directions = directions_by_fold(orders, self.prepared.config.seed)
        market = Market.of(orders, everything, end)
        proposer = replace(measured.proposer, market=market, directions=directions)
        with progress.part(0, 0.2):
            tests = self._examples(proposer, self.prepared.split.test, _VALIDATION_LINES)
        held_out = Examples.joined([measured.validation, tests])
        with progress.part(0.2, 0.6):
            scorer = self._train(Examples.joined([measured.training, held_out]))
        scorer = _calibrated(scorer, held_out, adding=_MODEL_SCORE)
        with progress.part(0.6, 1):
            lists = self._past_lists(proposer, scorer, end)
        if lists:
            scorer = _calibrated(scorer, Examples.joined(lists))
        return proposer, scorer

    def _past_lists(self, proposer: Proposer, scorer: Scorer, end: float) -> list[Examples]:
        """The top tens that the ranker would have given on a few days before the `end`."""
        orders, lists = self.encoded.orders, []
        for days in progress.each(_CUTS):
            cut = end // 1 - days
            firsts = np.flatnonzero((orders.days >= cut) & (orders.days - orders.gaps < cut))
            targets = sample_targets(orders, firsts, _VALIDATION_LINES // 2)
            todays = np.full(len(targets), cut)
            for replayed in replay(proposer, self.encoded, targets, todays, told=False):
                found = replayed.candidates
                best, _ = found.best(scorer.probabilities(found.features), _TOP)
                lists.append(Examples.of(replayed, best))
        return lists

    def _proposer(self) -> Proposer:
        split, orders, catalogue = self.prepared.split, self.encoded.orders, self.prepared.catalogue
        training, end = split.training(orders), self.encoded.end
        popularity = popularity_by_fold(training, catalogue)
        typical_gap = float(np.median(training.gaps[training.positions > 0]))
        untested = np.bincount(split.test, minlength=len(orders)) == 0
        market = None if end is None else Market.of(orders, untested, end)
        directions = directions_by_fold(training, self.prepared.config.seed)
        return Proposer(catalogue, self.predictor, popularity, typical_gap, market, directions)

    def _examples(self, proposer: Proposer, targets: np.ndarray, lines: int) -> Examples:
        """Each is forecast at some moment of its gap. Some know the gap, as when a user sets it."""
        orders, rng = self.encoded.orders, stream(self.prepared.config.seed, "examples")
        targets = sample_targets(orders, targets, lines)
        todays = orders.days[targets] - orders.gaps[targets] * rng.random(len(targets))
        told = rng.random(len(targets)) < 0.3
        chunks = replay(proposer, self.encoded, targets, todays, told)
        return Examples.joined([Examples.of(chunk) for chunk in chunks])

    def _train(self, examples: Examples, without: tuple[str, ...] = ()) -> Scorer:
        """Recent orders weigh more, and customers with many items do not outweigh the rest."""
        orders, config, targets = self.encoded.orders, self.prepared.config, examples.targets
        without += _MODEL_SCORE
        weights = np.bincount(targets)[targets] ** -0.5
        if self.encoded.end is None:
            to_go = orders.lengths[orders.sequences[targets]] - orders.positions[targets]
            weights *= 0.9 ** to_go.clip(max=50)
        else:
            ages = (self.encoded.end - orders.days[targets]) / (np.ptp(orders.days) + 1)
            weights *= 0.5**ages
            without += POPULARITY_FEATURES  # they count later sales, which no forecast can know
        epochs = min(_EPOCHS, config.epochs or _EPOCHS)
        train = partial(_train_scorer, examples, weights, without, epochs, config.seed, self.device)
        return within_memory(train, self.device, LESS_MEMORY)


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
) -> Iterator[Replayed]:
    """Chunks of target orders, with their candidates and which of those were bought.

    Each is forecast as of its entry in `todays`, and knows its true gap where it is `told`.
    """
    if not len(targets):
        return
    orders, market = encoded.orders, proposer.market
    told, days = np.broadcast_to(told, len(targets)), np.zeros(len(targets))
    if market:
        shares = np.arange(_MOST_MARKETS) / _MOST_MARKETS
        grid = np.unique(np.quantile(todays // 1, shares, method="lower"))
        days = grid[np.searchsorted(grid, todays, side="right") - 1]
    selling = market.before(days) if market else None
    by_day = np.argsort(days, kind="stable")
    ends = orders.sequences[targets[by_day]], orders.positions[targets[by_day]]
    for chunk in progress.each(proposer.chunks(orders, *ends)):
        rows = by_day[chunk]
        batch, history = targets[rows], orders.before(targets[rows])
        expected = proposer.expected_gaps(history, todays[rows] if market else None)
        gaps = np.where(told[rows], orders.gaps[batch], expected)
        found = proposer.propose(encoded, history, gaps, selling.take(rows) if selling else None)
        yield Replayed(batch, found, orders.baskets[batch][found.sequences, found.items] > 0)


def _train_scorer(
    examples: Examples,
    weights: np.ndarray,
    without: Collection[str],
    epochs: int,
    seed: int,
    device: torch.device,
    shrink: int,
) -> Scorer:
    """Minimise the log loss on examples that are drawn in proportion to their weights.

    The device holds `shrink` times fewer examples than usual, which leaves the steps as they are.
    """
    progress.report(0)
    count, scorer = len(examples), Scorer(list(examples.names), seed=seed)
    bought = torch.tensor(examples.bought, dtype=torch.float32, device="cpu")
    sample = examples.features(np.arange(0, count, 1 + count // 100_000)).float()
    spread, scorer.centre = torch.std_mean(sample, 0, correction=0)
    used = torch.from_numpy(~examples.names.isin(without))
    scorer.scale = used * (spread > 1e-4) / spread.clamp(min=0.05)
    scorer.calibration[1] = bought.mean().logit(eps=1e-4)
    scorer.to(device)

    size = int(np.clip(count // 64, 256, 2048))
    steps, rng = epochs * min(_STEPS_PER_EPOCH, math.ceil(count / size)), stream(seed)
    drawn = np.repeat(np.arange(count), rng.multinomial(steps * size, weights / weights.sum()))
    batches = rng.permutation(drawn).reshape(steps, size)
    first, _, last = cast(list[nn.Linear], scorer.layers)
    optimiser = torch.optim.AdamW(scorer.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    members = torch.eye(_MEMBERS, device=device).repeat_interleave(_HIDDEN // _MEMBERS, dim=1)

    at_once = max(1, _STEPS_AT_ONCE // shrink)
    for step in progress.each(range(steps)):
        if (place := step % at_once) == 0:
            rows = batches[step : step + at_once].flatten()
            sent = examples.features(rows).to(device).float()
            sent.sub_(scorer.centre).mul_(scorer.scale)
            inputs, outcomes = sent.split(size), bought[rows].to(device).split(size)
        hidden = first(inputs[place]).relu_()
        logits = functional.linear(hidden, members * last.weight, last.bias + scorer.calibration[1])
        labels = outcomes[place][:, None].expand_as(logits)
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, labels).backward()
        optimiser.step()
    last.weight.detach().div_(_MEMBERS)
    return scorer.cpu()


@torch.no_grad()
def _calibrated(scorer: Scorer, examples: Examples, adding: Collection[str] = ()) -> Scorer:
    """A copy after Platt scaling, with the features `adding` as more terms of the same line.

    A prior leaves the log-odds alone where examples are few.
    """
    added, labels = torch.from_numpy(examples.names.isin(adding)), examples.bought
    logits = torch.cat([scorer.logits(block) for block in examples.blocks])
    further = torch.cat([torch.from_numpy(block)[:, added] for block in examples.blocks])
    terms = torch.column_stack([logits, torch.ones_like(logits), further.float()])
    inputs, start = terms.double().numpy(), np.eye(terms.shape[1])[0]

    def objective(line: np.ndarray) -> tuple[float, np.ndarray]:
        scaled, change = inputs @ line, line - start
        loss = (np.logaddexp(0, scaled) - labels * scaled).sum() + 10 * change @ change
        gradient = (expit(scaled) - labels) @ inputs + 20 * change
        return loss / len(labels), gradient / len(labels)

    bounds = [(0.1, 10)] + [(-10, 10)] * (len(start) - 1)
    line = torch.from_numpy(minimize(objective, start, jac=True, bounds=bounds).x).float()
    scorer = deepcopy(scorer)
    scorer.calibration *= line[0]
    scorer.calibration[1] += line[1]
    scorer.direct *= line[0]
    scorer.direct[added] += line[2:]
    return scorer
