"""What one trial measured, its file, and the mean of a setting's trials over seeds."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from eventlens_base.files import write_atomically
from mmrnn_core.analysis.sweep.trials import Trial
from mmrnn_core.evaluation.comparison import HeldOut
from mmrnn_core.evaluation.scoring import Score
from mmrnn_core.models import MODEL_TABLE
from mmrnn_core.models.recurrent.training import Epoch

FORMAT = 1


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    score: Score
    held_out: HeldOut
    epochs: list[Epoch]

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, atomically."""
        orders = self.held_out
        arrays = {"errors": self.score.errors, "customers": orders.customers, "days": orders.days}
        notes = {
            "format": FORMAT,
            "trial": asdict(self.trial),
            "validation_error": self.score.validation_error,
            "cap": orders.cap,
            "epochs": [asdict(epoch) for epoch in self.epochs],
        }
        write_atomically(Path(path), save(arrays, {"outcome": json.dumps(notes)}))

    @classmethod
    def load(cls, path: str | Path) -> "Outcome":
        """Raises ValueError if the file is damaged or of a newer format."""
        try:
            with safe_open(path, "numpy") as file:
                notes = json.loads(file.metadata()["outcome"])
                if notes["format"] <= FORMAT:
                    errors, who, days = map(file.get_tensor, ("errors", "customers", "days"))
                    score = Score(notes["validation_error"], errors)
                    epochs = [Epoch(**epoch) for epoch in notes["epochs"]]
                    held_out = HeldOut(who, days, notes["cap"])
                    return cls(Trial(**notes["trial"]), score, held_out, epochs)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise ValueError(f"The trial in {path} is damaged: {error}. Run it again.") from error
        raise ValueError(f"The trial in {path} has a newer format. Upgrade Eventlens to open it.")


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
    names = list(MODEL_TABLE)
    return sorted(methods, key=lambda it: (names.index(it.model), it.kappa or 0, it.t0 or 0))


def find_lstm(methods: Iterable[Method]) -> Method | None:
    return next((it for it in methods if it.kappa == 0), None)
