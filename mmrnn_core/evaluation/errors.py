"""Any model's errors on held-out orders, and comparing two: by gap, and by a paired bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from eventlens_base import progress
from eventlens_base.arrays import pooled
from eventlens_base.randomness import paired_bootstrap, stream
from eventlens_base.storage import Checkpoint
from mmrnn_core.config import Config
from mmrnn_core.data.orders import Orders, Split
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.preparation import Prepared
from mmrnn_core.results import Difference, Epoch

if TYPE_CHECKING:
    import torch

_FEWEST_ORDERS = 30  # behind a point of the curve, or the square root of all, if that is more


@dataclass(frozen=True)
class Score:
    """A model's squared errors on held-out orders."""

    validation_error: float
    errors: np.ndarray  # [test orders]
    curve_errors: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def of(cls, errors: np.ndarray, split: Split) -> "Score":
        """From the `errors` of the orders in `split.scored`."""
        ends = np.cumsum([len(split.validation), len(split.test)])
        validation, test, curve = np.split(errors.clip(min=0).astype(np.float32), ends)
        return cls(float(validation.mean(dtype=float)), test, curve)

    @property
    def all_errors(self) -> np.ndarray:
        """Those of the test orders, and then those of the curve orders."""
        return np.concatenate([self.errors, self.curve_errors])

    @property
    def error(self) -> float:
        """The mean over test orders."""
        return float(self.errors.mean(dtype=float))


def fit_and_score(
    prepared: Prepared, configs: Sequence[Config], device: "torch.device", checkpoint: Checkpoint
) -> list[tuple[Predictor, Score, list[Epoch]]]:
    """Build the models that `configs` name, and if they have weights, train them as one stack.

    Returns each, with its errors on held-out orders, and the figures of its epochs, if any.
    """
    progress.report(0)
    train, split = configs[0].spec.train, prepared.split
    trained = 0.96 if train else 0  # the share of the progress bar
    if train:
        with progress.part(0, trained):
            models = resolve_name(train)(prepared, configs, device, checkpoint)
    else:
        models = [(prepared.build(config), []) for config in configs]
    with progress.part(trained, 1):
        return [
            (model, Score.of(model.errors(prepared.orders, split.scored), split), epochs)
            for model, epochs in progress.each(models)
        ]


def stage_name(config: Config) -> str:
    """What the progress bar calls `fit_and_score` with these settings."""
    title = config.spec.title
    return f"Training the model “{title}”" if config.spec.train else f"Scoring the {title.lower()}"


@dataclass(frozen=True)
class HeldOut:
    """Whose the test orders and then the curve orders are, and the gap before each."""

    customers: np.ndarray  # [orders]
    days: np.ndarray  # [orders] whole days
    cap: int | None  # the day at which the file cuts longer gaps off, if it does

    @classmethod
    def of(cls, orders: Orders, split: Split) -> "HeldOut":
        """Describe those that the `split` holds out of these orders."""
        targets = np.concatenate([split.test, split.curve])
        days = np.rint(orders.gaps).astype(np.int64)
        customers = np.unique(orders.sequences[targets], return_inverse=True)[1]
        return cls(customers, days[targets], _find_cap(days[orders.positions > 0]))

    def compare(self, errors: np.ndarray, others: np.ndarray) -> Difference:
        """The mean of `errors - others` on test orders, and a 95% interval over customers."""
        customers = self.customers[: len(errors)]
        return Difference(**paired_bootstrap(errors - others, customers, stream(0)))

    def by_gap(self, errors: np.ndarray, lstm: np.ndarray | None) -> pd.DataFrame:
        """The paper's Figure 4, from a method's `all_errors` and, to pair with, the LSTM's."""
        points, days = self._points, pd.Series(self.days).groupby(self._points)
        first, last = days.min().astype(str), days.max().astype(str)
        label = first.where(first == last, first + "–" + last)
        mean, error_se = self._means(errors)
        difference, difference_se = (np.nan, np.nan) if lstm is None else self._means(errors - lstm)
        columns = {
            "gap_days": days.mean().round(1),
            "orders": days.size(),
            "mean_error": mean,
            "std": pd.Series(errors, dtype=float).groupby(points).std().fillna(0),
            "difference": difference,
            "difference_se": difference_se,
            "label": label.where(days.max() != self.cap, label + "+"),
            "customers": np.bincount(self._clusters[0]),
            "error_se": error_se,
        }
        return pd.DataFrame(columns).reset_index(drop=True)

    @cached_property
    def _points(self) -> np.ndarray:
        """Each order's point. Neighbouring days share one until it has orders enough."""
        days, of_order, counts = np.unique(self.days, return_inverse=True, return_counts=True)
        is_plain = days != self.cap  # The capped gap keeps a point of its own, the last.
        points = np.full(len(days), len(days))
        points[is_plain] = pooled(counts[is_plain], max(_FEWEST_ORDERS, len(self.days) ** 0.5))
        return np.unique(points, return_inverse=True)[1][of_order]

    @cached_property
    def _clusters(self) -> tuple[np.ndarray, np.ndarray]:
        """A cluster is one customer's orders at one point: each's point, and each order's."""
        width = self.customers.max() + 1
        clusters, of_order = np.unique(self._points * width + self.customers, return_inverse=True)
        return clusters // width, of_order

    def _means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's mean, and its cluster-robust standard error, which one customer has not.

        One customer's orders are alike, so they tell less than as many of different customers.
        """
        points, (point_of_cluster, clusters) = self._points, self._clusters
        orders, customers = np.bincount(points), np.bincount(point_of_cluster)
        means = np.bincount(points, values) / orders
        squares = np.bincount(point_of_cluster, np.bincount(clusters, values - means[points]) ** 2)
        freedom = np.where(customers > 1, customers - 1, np.nan)
        return means, np.sqrt(squares * customers / freedom) / orders


def _find_cap(days: np.ndarray) -> int | None:
    """The longest gap, if orders pile up on it after a run of days that each have some."""
    longest = int(days.max())
    *week_before, piled = np.bincount(days[days >= longest - 7] - (longest - 7), minlength=8)
    is_cap = np.count_nonzero(week_before) >= 5 and piled >= max(10, 2 * max(week_before))
    return longest if is_cap else None
