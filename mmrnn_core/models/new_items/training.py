"""Fitting the model of new items, by replaying the shop's recent past in a few rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from eventlens_base import progress
from eventlens_base.randomness import stream
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.new_items.links import KINDS, Links
from mmrnn_core.models.new_items.offers import Features, NewItems, Shelf, Weights, sampled
from mmrnn_core.models.ranker.market import MEASURES, Market

TOP = 10  # offers for each customer, by which they are judged and calibrated
_ROUNDS = 3  # of replay; the latest is also the test
_ROUND_DAYS = 60  # or a sixth of a shorter history
_FEWEST_ORDERS = 1000  # in a round, or a twentieth of all. In quiet times it is longer
_MOST_REPLAYED = 2000  # customers in a round
_MOST_PURCHASES = 4000  # in a round, each of which is set against a few items drawn at random
_DRAWN = 20
_PRIOR = 10  # pulls the weights towards plain best sellers, and the calibration to its start
_USUAL_CALIBRATION = np.array([1, 1, 0, -1.0])


class Round(NamedTuple):
    """A past moment, with what was known then, and the next order of those who came back."""

    day: int | None  # the first that was not known; None where the table has no dates
    features: Features
    bought: np.ndarray  # [customers, shelf] and new to them


def fit_new_items(
    orders: Orders, market: Market | None, names: pd.Index, seed: int
) -> tuple[NewItems, list[Round]]:
    """The model of orders whose first items have a catalogue's `names`, and its rounds.

    The latest round comes first. With dates, each ends where the one before it in the list begins.
    Without them, they are each customer's last order, the one before it, and so on.
    """
    rng, end = stream(seed, "new items"), market.end if market else None
    lines, orders = np.array(orders.baskets.nnz), sampled(orders)
    with progress.part(0, 0.7):
        rounds = [_replayed(orders, market, names, it, rng) for it in progress.each(range(_ROUNDS))]
    replayed = [each for each in rounds if each]
    links, sales = Links.of(orders, end, names), _orders_and_buyers(orders, len(names))
    measures = len(MEASURES if market else sales)
    return NewItems(links, learn_weights(replayed, measures, seed), sales, lines), replayed


def learn_weights(rounds: Sequence[Round], measures: int, seed: int) -> Weights:
    """The weights that would have served best in these rounds, for the model and its baseline."""
    scores = np.append(np.full(measures, 1 / measures), np.zeros(KINDS))
    if not rounds:
        return Weights(scores, _USUAL_CALIBRATION, np.array(0))
    rng = stream(seed, "new items drawn")
    if choices := [_choices(each, rng) for each in rounds if each.bought.any()]:
        features, offsets, weights = map(np.concatenate, zip(*choices, strict=True))
        scores = _fit_choices(features, offsets, weights, scores)
    offered = [each.features.best(scores, TOP) for each in rounds]
    bought = [it.bought[best.rows, best.places] for it, best in zip(rounds, offered, strict=True)]
    calibration = _calibrate(np.concatenate([it.terms for it in offered]), np.concatenate(bought))
    hits = sum(map(_hits_of_best_sellers, rounds))
    return Weights(scores, calibration, np.array(np.argmax(hits)))


def _replayed(
    orders: Orders,
    market: Market | None,
    names: pd.Index,
    later_rounds: int,
    rng: np.random.Generator,
) -> Round | None:
    """The round that so many later ones follow, unless nobody who was known came back in it."""
    lengths, day = (orders.lengths - later_rounds - 1).clip(0), None
    came = np.flatnonzero(lengths)
    if market:
        day, end = (_start_of_round(orders, market.end, later_rounds + it) for it in (1, 0))
        lengths = np.bincount(orders.sequences, orders.days < day).astype(int)
        by_its_end = np.bincount(orders.sequences, orders.days < end)
        came = np.flatnonzero((lengths > 0) & (by_its_end > lengths))
    if not len(came):
        return None
    came = np.sort(rng.permutation(came)[:_MOST_REPLAYED])
    past = orders.take(np.flatnonzero(lengths), lengths[lengths > 0])
    if market and day is not None:
        sales = market.sales_before(day)
    else:
        sales = _orders_and_buyers(past, len(names))
    shelf = Shelf.of(sales, Links.of(past, day, names))
    features = shelf.features(orders.take(came, lengths[came]))
    bought = orders.baskets[orders.starts[came] + lengths[came]][:, shelf.items].toarray() > 0
    return Round(day, features, bought & ~features.owned)


def _start_of_round(orders: Orders, end: float, rounds: int) -> int:
    """The first day of the last so many rounds before the `end`."""
    span = int(np.clip((end - orders.days.min()) / 6, 1, _ROUND_DAYS))
    day, wanted = int(end) + 1 - rounds * span, rounds * min(_FEWEST_ORDERS, len(orders) // 20)
    return min(day, int(np.partition(orders.days, -wanted)[-wanted])) if wanted else day


def _orders_and_buyers(orders: Orders, known: int) -> np.ndarray:
    counts = orders.by_sequence()
    return np.stack([counts.sum(axis=0), counts.sign().sum(axis=0)])[:, :known]


def _choices(replayed: Round, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Purchases, each followed by items drawn at random, as examples for a sampled softmax.

    Returns their features, [purchases, 1 + drawn, features], what corrects each for the chance of
    its draw, and the weight of each purchase, which keeps large orders from deciding.
    """
    features, sales = replayed.features, replayed.features.shelf.sales
    rows, places = rng.permutation(np.argwhere(replayed.bought))[:_MOST_PURCHASES].T
    chances = softmax(sales.mean(axis=0, dtype=float) / 2)
    places = np.column_stack([places, rng.choice(len(chances), (len(rows), _DRAWN), p=chances)])
    values = np.concatenate([sales[:, places], features.lifts[:, rows[:, None], places]])
    offsets = np.where(features.owned[rows[:, None], places], -np.inf, -np.log(chances[places]))
    return np.moveaxis(values, 0, -1), offsets, replayed.bought.sum(axis=1)[rows] ** -0.5


def _fit_choices(
    features: np.ndarray, offsets: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The scores' weights under which the first of each row is likeliest, by Newton's method."""
    features = np.subtract(features, features[:, :1], dtype=float, order="C")

    def objective(scores: np.ndarray) -> tuple[float, np.ndarray]:
        logs, change = log_softmax(features @ scores + offsets, axis=1), scores - start
        gradient = np.tensordot(np.exp(logs) * weights[:, None], features) + _PRIOR * change
        return _PRIOR * change @ change / 2 - weights @ logs[:, 0], gradient

    def curvature(scores: np.ndarray) -> np.ndarray:
        shares = softmax(features @ scores + offsets, axis=1)
        spread = (features - shares[:, None] @ features) * np.sqrt(shares.T * weights).T[..., None]
        spread = spread.reshape(-1, len(scores))
        return spread.T @ spread + _PRIOR * np.eye(len(scores))

    return minimize(objective, start, jac=True, hess=curvature, method="trust-exact", tol=0.1).x


def _calibrate(terms: np.ndarray, bought: np.ndarray) -> np.ndarray:
    """A logistic regression, in which the item's log share never counts against it."""

    def objective(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits, change = terms @ line, line - _USUAL_CALIBRATION
        loss = (np.logaddexp(0, logits) - bought * logits).sum() + _PRIOR * change @ change / 2
        return loss, (expit(logits) - bought) @ terms + _PRIOR * change

    bounds = [(0.1, None)] + [(None, None)] * 3
    return minimize(objective, _USUAL_CALIBRATION, jac=True, bounds=bounds).x


def _hits_of_best_sellers(replayed: Round) -> np.ndarray:
    """For each measure of sales, the customers who bought one of its top items new to them."""
    hits = []
    for sales in replayed.features.shelf.sales:
        order = np.argsort(-sales, kind="stable")
        is_offered = (~replayed.features.owned[:, order]).cumsum(axis=1, dtype=np.int16) <= TOP
        hits.append((replayed.bought[:, order] & is_offered).any(axis=1).sum())
    return np.array(hits)
