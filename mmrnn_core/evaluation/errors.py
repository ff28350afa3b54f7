"""Any model's errors on held-out orders, and comparing two: by gap, and by a paired bootstrap."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from eventlens_base import progress
from eventlens_base.arrays import pooled
from eventlens_base.randomness import paired_bootstrap, stream
from eventlens_base.storage import Checkpoint
from mmrnn_core.config import Config
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.preparation import Prepared
from mmrnn_core.results import Difference, Epoch

if TYPE_CHECKING:
    import torch

_MOST_POINTS = 32  # on a curve of error by gap: a month of days


@dataclass(frozen=True)
class Score:
    """A model's squared errors on held-out orders."""

    validation_error: float
    errors: np.ndarray  # [test orders]

    @property
    def error(self) -> float:
        """The mean over test orders."""
        return float(self.errors.mean(dtype=float))


def fit_and_score(
    prepared: Prepared, config: Config, device: "torch.device", checkpoint: Checkpoint
) -> tuple[Predictor, Score, list[Epoch]]:
    """Build the model that `config` names, and train it if it has weights.

    Returns it, its errors on held-out orders, and the figures of its epochs, if any.
    """
    progress.report(0)
    trained = 0.96 if config.spec.train else 0  # the share of the progress bar
    if config.spec.train:
        with progress.part(0, trained):
            train = resolve_name(config.spec.train)
            predictor, epochs = train(prepared, config, device, checkpoint)
    else:
        predictor, epochs = prepared.build(config), []
    split = prepared.split
    with progress.part(trained, 1):
        errors = predictor.errors(prepared.orders, np.concatenate([split.validation, split.test]))
    validation, test = np.split(errors.clip(min=0).astype(np.float32), [len(split.validation)])
    return predictor, Score(float(validation.mean(dtype=float)), test), epochs


def stage_name(config: Config) -> str:
    """What the progress bar calls `fit_and_score` with these settings."""
    title = config.spec.title
    return f"Training the model “{title}”" if config.spec.train else f"Scoring the {title.lower()}"


@dataclass(frozen=True)
class HeldOut:
    """Whose the test orders are, and how long after the previous order they came."""

    customers: np.ndarray  # [test orders]
    days: np.ndarray  # [test orders] whole days
    cap: int | None  # the day at which the file cuts longer gaps off, if it does

    @classmethod
    def of(cls, orders: Orders, targets: np.ndarray) -> "HeldOut":
        """Describe the `targets` among the orders."""
        days = np.rint(orders.gaps).astype(np.int64)
        customers = np.unique(orders.sequences[targets], return_inverse=True)[1]
        return cls(customers, days[targets], _find_cap(days[orders.positions > 0]))

    def compare(self, errors: np.ndarray, others: np.ndarray) -> Difference:
        """The mean of `errors - others`, with a 95% interval from resampling customers."""
        return Difference(**paired_bootstrap(errors - others, self.customers, stream(0)))

    def by_gap(self, errors: np.ndarray, lstm: np.ndarray | None) -> pd.DataFrame:
        """Error by days since the previous order, and its paired difference from the LSTM's."""
        difference = np.nan if lstm is None else errors - lstm
        orders = pd.DataFrame(
            {"day": self.days, "error": errors, "difference": difference}, dtype=float
        )
        by_day = orders.groupby("day")
        table = by_day.agg(
            gap_days=("day", "first"),
            orders=("error", "size"),
            mean_error=("error", "mean"),
            std=("error", "std"),
            difference=("difference", "mean"),
            difference_se=("difference", "sem"),
        )
        table["label"] = [f"{day:.0f}+" if day == self.cap else f"{day:.0f}" for day in table.index]
        return pool_gaps(table)


def pool_gaps(table: pd.DataFrame) -> pd.DataFrame:
    """One method's errors by gap, with neighbouring rows pooled until each has enough orders.

    The points and the orders behind each both grow as the square root of all orders.
    """
    rows = table.sort_values("gap_days", ignore_index=True)
    sizes, total = rows["orders"], rows["orders"].sum()
    fewest = max(3 * total**0.5, total / _MOST_POINTS if len(rows) > _MOST_POINTS else 0)
    is_capped = rows["label"].astype(str).str.endswith("+").to_numpy()
    points = np.full(len(rows), len(rows))  # The capped gap keeps a point of its own, the last.
    points[~is_capped] = pooled(sizes[~is_capped], fewest)
    orders = sizes.groupby(points).sum()

    def mean_and_std(means: pd.Series, variances: pd.Series) -> tuple[pd.Series, pd.Series]:
        mean = (sizes * means).groupby(points).sum(min_count=1) / orders
        squares = (sizes - 1) * variances.fillna(0) + sizes * (means - mean[points].to_numpy()) ** 2
        return mean, (squares.groupby(points).sum(min_count=1) / (orders - 1).clip(1)) ** 0.5

    error, std = mean_and_std(rows["mean_error"], rows["std"] ** 2)
    difference, spread = mean_and_std(rows["difference"], rows["difference_se"] ** 2 * sizes)
    ends = rows["label"].astype(str).str.split("–")
    first, last = ends.str[0].groupby(points).first(), ends.str[-1].groupby(points).last()
    columns = {
        "gap_days": ((sizes * rows["gap_days"]).groupby(points).sum() / orders).round(1),
        "orders": orders,
        "mean_error": error,
        "std": std,
        "difference": difference,
        "difference_se": spread / orders**0.5,
        "label": first.where(first == last, first + "–" + last).astype(str),
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _find_cap(days: np.ndarray) -> int | None:
    """The longest gap, if orders pile up on it after a run of days that each have some."""
    longest = int(days.max())
    *week_before, piled = np.bincount(days[days >= longest - 7] - (longest - 7), minlength=8)
    is_cap = np.count_nonzero(week_before) >= 5 and piled >= max(10, 2 * max(week_before))
    return longest if is_cap else None
