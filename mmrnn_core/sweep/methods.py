"""A setting of a sweep, averaged over the seeds that are in."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mmrnn_core.config import MODELS
from mmrnn_core.sweep.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Method:
    model: str
    kappa: float | None
    t0: float | None
    outcomes: list[Outcome]  # by seed

    @property
    def setting(self) -> dict[str, Any]:
        return {"model": self.model, "kappa": self.kappa, "t0": self.t0}

    @property
    def validation_error(self) -> float:
        return float(np.mean([outcome.score.validation_error for outcome in self.outcomes]))

    @cached_property
    def errors(self) -> np.ndarray:
        """Each test order's error, averaged over seeds."""
        return np.mean([outcome.score.errors for outcome in self.outcomes], axis=0, dtype=float)


def group_methods(outcomes: Iterable[Outcome]) -> list[Method]:
    """In an order that does not depend on which trial finished first."""
    groups = defaultdict(list)
    for outcome in sorted(outcomes, key=lambda outcome: outcome.trial.seed):
        groups[outcome.trial.model, outcome.trial.kappa, outcome.trial.t0].append(outcome)
    methods = [Method(*setting, group) for setting, group in groups.items()]
    return sorted(methods, key=lambda it: (MODELS.index(it.model), it.kappa or 0, it.t0 or 0))


def find_lstm(methods: Iterable[Method]) -> Method | None:
    return next((it for it in methods if it.model == "mm-rnn" and it.kappa == 0), None)
