"""The tables behind the paper's figures, from whichever trials have finished."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from eventlens_base.files import write_atomically
from eventlens_base.randomness import Interval
from mmrnn_core.config import Config, require_count
from mmrnn_core.evaluation.errors import HeldOut, verdict
from mmrnn_core.evaluation.scoring import Score
from mmrnn_core.models import DEFAULT, LSTM, MODEL_TABLE, named
from mmrnn_core.models.recurrent.training import Epoch

# MERGED trials
# The runs that make up a sweep.


@dataclass(frozen=True)
class Trial:
    """One model to train. Only `mm-rnn` has a kappa and a t0."""

    model: str
    kappa: float | None = None
    t0: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self.settings(Config())  # rejects what a fit would

    @property
    def key(self) -> str:
        """A name that is unique to the trial, and safe as a file name."""
        fading = {"kappa": self.kappa, "t0": self.t0}
        parts = [f"{name}-{float(value)}" for name, value in fading.items() if value is not None]
        key = "_".join([self.model, *parts, f"seed-{self.seed}"])
        return key.replace(".", "p").replace("+", "")

    def settings(self, config: Config) -> Config:
        """The sweep's settings, with this trial's in their place."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return replace(config, **given, learn_kappa=False)


def plan(
    kappas: Iterable[float], t0s: Iterable[float], seeds: int, *, paper_baselines: bool = False
) -> list[Trial]:
    """Every setting for one seed before the next seed, so that a partial sweep compares fairly.

    kappa = 0 is always there, with the first t0 only, since t0 then has no effect. The simple
    averages need no seed and run once.
    """
    require_count("seeds", seeds, least=1)
    offsets = list(dict.fromkeys(map(float, t0s)))
    if not offsets:
        raise ValueError("A sweep needs at least one value of t0.")
    fading = [(kappa, t0) for kappa in sorted(set(map(float, kappas)) - {0}) for t0 in offsets]
    others = named("control", "baseline") + named("rival") * paper_baselines
    trials = [Trial(model) for model in named("average")]
    for seed in range(seeds):
        trials += [Trial(DEFAULT, kappa, t0, seed) for kappa, t0 in [(0.0, offsets[0]), *fading]]
        trials += [Trial(model, seed=seed) for model in others if model != LSTM]
    return trials


# MERGED outcome
# What one trial measured, its file, and the mean of a setting's trials over seeds.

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


# MERGED recommendation
# Which kappa to use, and how sure that is, in figures and in plain words.


def recommend(methods: list[Method], held_out: HeldOut) -> dict[str, Any] | None:
    """Choose on validation orders. The test orders only say how far the choice can be trusted."""
    settings = [method for method in methods if method.kappa is not None]
    lstm, best = find_lstm(settings), _best(settings)
    if best is None or lstm is None or len(settings) < 2:
        return None

    def against(other: Method | None) -> Interval | None:
        return held_out.compare(best.errors, other.errors) if other else None

    simple = _best(method for method in methods if method.model in named("average"))
    constant = _best(method for method in methods if method.model in named("control"))
    runner_up = _best(method for method in settings if method not in (best, lstm))
    against_lstm, against_simple = against(lstm), against(simple)
    against_constant = against(constant)

    sentences = [_on_lstm(best, lstm, against_lstm)]
    if runner_up and verdict(against(runner_up)) != "better":
        sentences.append(f"The test orders do not show it to be better than {_name(runner_up)}.")
    if simple:
        sentences.append(_on_simple(simple, against_simple))
    return {
        "kappa": best.kappa,
        "t0": best.t0,
        "against_lstm": against_lstm,
        "against_constant_rho": against_constant,
        "against_simple": against_simple,
        "best_simple": simple.model if simple else None,
        "statement": " ".join(sentences),
        "gap_statement": _on_gap(best, against_constant),
    }


def _best(methods: Iterable[Method]) -> Method | None:
    return min(methods, key=lambda method: method.validation_error, default=None)


def _name(method: Method) -> str:
    return f"κ = {method.kappa:g}" + (f" with t0 = {method.t0:g}" if method.t0 != 1 else "")


def _on_lstm(best: Method, lstm: Method, interval: Interval | None) -> str:
    if best is lstm:
        return "The plain LSTM (κ = 0) did best on validation orders: fading did not help."
    change = abs(best.errors.mean() / max(lstm.errors.mean(), 1e-12) - 1)
    ending = {
        "better": f"and its test error is {change:.1%} below the plain LSTM's",
        "worse": f"but its test error is {change:.1%} above the plain LSTM's",
        "level": "but on test orders it cannot be told apart from the plain LSTM",
    }
    return f"{_name(best)} did best on validation orders, {ending[verdict(interval)]} (κ = 0)."


def _on_simple(simple: Method, interval: Interval | None) -> str:
    name = simple.model.replace("-", " ")
    return {
        "better": f"It beats the best simple average, the {name}.",
        "worse": f"A simple average wins: the {name} has a lower test error.",
        "level": f"It cannot be told apart from a simple average, the {name}.",
    }[verdict(interval)]


def _on_gap(best: Method, interval: Interval | None) -> str:
    if best.kappa == 0:
        return "There is no sign that the gap matters: the best setting, κ = 0, ignores it."
    if interval is None:
        return "Whether the gap matters is not known until the constant ρ has been trained."
    return {
        "better": f"The gap matters: {_name(best)} beats a constant ρ, which ignores the gap.",
        "worse": f"Fading with the gap does not help: a constant ρ beats {_name(best)}.",
        "level": (
            f"There is no sign that the gap matters: {_name(best)} cannot be told apart "
            "from a constant ρ, which ignores the gap."
        ),
    }[verdict(interval)]


# MERGED summary
# The tables behind the paper's figures, from whichever trials have finished.

_SETTING = ["model", "kappa", "t0"]


@dataclass(frozen=True)
class Summary:
    trials: pd.DataFrame  # one row for each trial
    methods: pd.DataFrame  # one row for each setting; `std` is the test error's, over seeds
    error_by_gap: pd.DataFrame  # of errors averaged over seeds; the difference is from kappa = 0
    objective: pd.DataFrame  # one row for each epoch of each trial
    recommendation: dict[str, Any] | None  # None until kappa = 0 and one other kappa are in


def summarise(outcomes: Iterable[Outcome]) -> Summary:
    methods = group_methods(outcomes)
    if not methods:
        raise ValueError("There is nothing to summarise until a trial has finished.")
    finished = [outcome for method in methods for outcome in method.outcomes]
    held_out, lstm = finished[0].held_out, find_lstm(methods)
    if not all(np.array_equal(it.held_out.days, held_out.days) for it in finished):
        raise ValueError("Trials that were scored on different orders cannot be compared.")

    trials = [
        asdict(it.trial) | {"validation_error": it.score.validation_error, "error": it.score.error}
        for it in finished
    ]
    epochs = [
        asdict(outcome.trial) | {"epoch": number} | vars(epoch)
        for outcome in finished
        for number, epoch in enumerate(outcome.epochs, start=1)
    ]
    curves = pd.concat(
        held_out.by_gap(method.errors, lstm.errors if lstm else None).assign(**method.setting)
        for method in methods
    )
    by_trial = _table(trials, ["seed", "validation_error", "error"])
    by_method = by_trial.groupby(_SETTING, dropna=False, sort=False).agg(
        seeds=("seed", "size"),
        validation_error=("validation_error", "mean"),
        error=("error", "mean"),
        std=("error", "std"),
    )
    return Summary(
        trials=by_trial,
        methods=by_method.fillna(0).reset_index(),
        error_by_gap=_table(curves.to_dict("records"), list(curves.columns.drop(_SETTING))),
        objective=_table(epochs, ["seed", "epoch", "objective", "validation_error"]),
        recommendation=recommend(methods, held_out),
    )


def _table(rows: Iterable[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=_SETTING + columns).astype({"kappa": float, "t0": float})
