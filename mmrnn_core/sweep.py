"""Sweeps over kappa, t0 and seeds: prepare once, run trials anywhere, summarise at any time.

Only stacking and running trials import torch.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from eventlens_base import progress
from eventlens_base.files import write_atomically
from eventlens_base.progress import OnProgress
from eventlens_base.storage import Checkpoint
from mmrnn_core.config import Config, require_count
from mmrnn_core.evaluation.errors import HeldOut, Score, fit_and_score, stage_name
from mmrnn_core.models import DEFAULT, LSTM, MODEL_TABLE, named
from mmrnn_core.models.preparation import (
    Prepared,
    encode_table,
    preparation_seconds,
    training_seconds,
    uses_topics,
)
from mmrnn_core.results import Difference, Epoch, Recommendation, SweepResults

if TYPE_CHECKING:
    import torch

__all__ = ["plan", "prepare", "run_trial", "run_trials", "summarise"]
_THREAD_COUNT_LOCK = Lock()
_FORMAT = 1  # of a trial's file
_SETTING = ["model", "kappa", "t0"]  # the columns that name a method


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


@dataclass(frozen=True)
class Outcome:
    """What one trial measured."""

    trial: Trial
    score: Score
    held_out: HeldOut
    epochs: list[Epoch]

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, atomically."""
        orders = self.held_out
        arrays = {
            "errors": self.score.all_errors,
            "customers": orders.customers,
            "days": orders.days,
        }
        notes = {
            "format": _FORMAT,
            "trial": asdict(self.trial),
            "validation_error": self.score.validation_error,
            "curve_orders": len(self.score.curve_errors),
            "cap": orders.cap,
            "epochs": [asdict(epoch) for epoch in self.epochs],
        }
        write_atomically(Path(path), save(arrays, {"outcome": json.dumps(notes)}))

    @classmethod
    def load(cls, path: str | Path) -> "Outcome":
        """Read what `save` wrote. Raises ValueError if it is damaged or of a newer format."""
        try:
            with safe_open(path, "numpy") as file:
                notes = json.loads(file.metadata()["outcome"])
                if notes["format"] <= _FORMAT:
                    errors, who, days = map(file.get_tensor, ("errors", "customers", "days"))
                    tests = len(errors) - notes.get("curve_orders", 0)
                    score = Score(notes["validation_error"], errors[:tests], errors[tests:])
                    epochs = [Epoch(**epoch) for epoch in notes["epochs"]]
                    held_out = HeldOut(who, days, notes["cap"])
                    return cls(Trial(**notes["trial"]), score, held_out, epochs)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise ValueError(f"The trial in {path} is damaged: {error}. Run it again.") from error
        raise ValueError(f"The trial in {path} has a newer format. Upgrade Eventlens to open it.")


@dataclass(frozen=True)
class Summary:
    """The tables behind the paper's figures, and which kappa to use."""

    trials: pd.DataFrame  # one row for each trial
    methods: pd.DataFrame  # one row for each setting; `std` is over seeds, and blank for one
    error_by_gap: pd.DataFrame  # of errors averaged over seeds; the difference is from kappa = 0
    objective: pd.DataFrame  # one row for each epoch of each trial
    results: SweepResults

    @property
    def recommendation(self) -> dict[str, Any] | None:
        """`results.recommendation` as a dict; None until kappa = 0 and another kappa are in."""
        return self.results.to_json()["recommendation"]


def plan(
    kappas: Iterable[float], t0s: Iterable[float], seeds: int, *, paper_baselines: bool = False
) -> list[Trial]:
    """List a sweep's trials.

    Every setting comes for one seed before the next seed, so that a partial sweep compares fairly.

    Args:
        kappas: The values of kappa. 0 is always added, with the first t0 only, which it ignores.
        t0s: The values of t0.
        seeds: How often each setting is trained. The simple averages need no seed and run once.
        paper_baselines: Whether to train the Impute models and GRU-D too.

    Returns:
        The trials, baselines included, in the order in which to run them.
    """
    require_count("seeds", seeds, least=1)
    offsets = list(dict.fromkeys(map(float, t0s)))
    if not offsets:
        raise ValueError("A sweep needs at least one value of t0.")
    fading = [(kappa, t0) for kappa in sorted(set(map(float, kappas)) - {0}) for t0 in offsets]
    others = named("control", "baseline")
    if paper_baselines:
        others += named("rival")
    trials = [Trial(model) for model in named("average")]
    for seed in range(seeds):
        trials += [Trial(DEFAULT, kappa, t0, seed) for kappa, t0 in [(0.0, offsets[0]), *fading]]
        trials += [Trial(model, seed=seed) for model in others if model != LSTM]
    return trials


def prepare(
    table: pd.DataFrame,
    config: Config,
    *,
    like: Outcome | None = None,
    on_progress: OnProgress | None = None,
) -> Prepared:
    """Do the work that all of a sweep's trials share: the split, the columns and the topics.

    Args:
        table: Order lines, as for `fit`.
        config: The settings that the trials do not vary.
        like: A stored trial that the new ones are to join. They then hold out the same orders,
            whichever release trained it.
        on_progress: Called with a `Progress` as the work goes on. Raise in it to cancel.

    Returns:
        What `run_trial` trains on. It can be pickled, to be sent to another machine.
    """
    with progress.reporting(on_progress, "Preparing the orders"):
        curve_orders = like is None or len(like.score.curve_errors) > 0
        prepared, _ = encode_table(table, config, curve_orders=curve_orders)
    return prepared


def stacks(prepared: Prepared, trials: Iterable[Trial], at_least: int = 1) -> list[list[Trial]]:
    """Group the trials that can train as one model, in the order of each group's first.

    Those are the trials whose networks have the same parts. Groups are halved until there are
    `at_least` so many, to keep that many workers busy.
    """
    from mmrnn_core.models.recurrent.training import largest_stack

    trials, alike, groups = list(trials), defaultdict(list), []
    for trial in trials:
        alike[trial.model, trial.settings(prepared.config).has_base].append(trial)
    for members in alike.values():
        config = members[0].settings(prepared.config)
        size = largest_stack(prepared, config) if config.spec.train else 1
        groups += [members[start : start + size] for start in range(0, len(members), size)]
    wanted = at_least + sum(not MODEL_TABLE[group[0].model].train for group in groups)
    while len(groups) < min(wanted, len(trials)):
        groups.sort(key=len)
        largest = groups.pop()
        groups += [largest[: len(largest) // 2], largest[len(largest) // 2 :]]
    places = {trial: place for place, trial in enumerate(trials)}
    return sorted(groups, key=lambda group: places[group[0]])


def run_trials(
    prepared: Prepared,
    trials: Iterable[Trial],
    *,
    device: "str | torch.device" = "cpu",
    on_progress: OnProgress | None = None,
) -> list[Outcome]:
    """Train and score several models, together where they can be, which is much faster.

    Args:
        prepared: The result of `prepare`.
        trials: Some or all of those of `plan`.
        device: Where to train, such as "cpu" or "cuda".
        on_progress: Called with a `Progress` as training goes on. Raise in it to cancel.

    Returns:
        Each trial's errors and epochs, for `summarise`. They are those of `run_trial`, within
        rounding.
    """
    import torch

    trials, outcomes = list(trials), {}
    with progress.reporting(on_progress, "Training"), _one_thread():
        for stack in progress.each(stacks(prepared, trials)):
            configs = [trial.settings(prepared.config) for trial in stack]
            own, no_checkpoint = replace(prepared, config=configs[0]), Checkpoint(None, None)
            with progress.part(0, 1, stage_name(configs[0])):
                fitted = fit_and_score(own, configs, torch.device(device), no_checkpoint)
            held_out = HeldOut.of(prepared.orders, prepared.split)
            for trial, (_, score, epochs) in zip(stack, fitted, strict=True):
                outcomes[trial] = Outcome(trial, score, held_out, epochs)
    return [outcomes[trial] for trial in trials]


def run_trial(
    prepared: Prepared,
    trial: Trial,
    *,
    device: "str | torch.device" = "cpu",
    on_progress: OnProgress | None = None,
) -> Outcome:
    """Train and score one model. On the CPU, any process gives the same figures.

    Args:
        prepared: The result of `prepare`.
        trial: One of those of `plan`.
        device: Where to train, such as "cpu" or "cuda".
        on_progress: Called with a `Progress` as training goes on. Raise in it to cancel.

    Returns:
        The trial's errors and epochs, for `summarise`.
    """
    return run_trials(prepared, [trial], device=device, on_progress=on_progress)[0]


def summarise(outcomes: Iterable[Outcome]) -> Summary:
    """Compare whichever trials have finished, and recommend a kappa.

    Args:
        outcomes: Results of `run_trial` on the same prepared table, in any order.

    Returns:
        Tables of the trials, the methods, the error by gap and the objective, and the
        recommendation.
    """
    methods = _group_methods(outcomes)
    if not methods:
        raise ValueError("There is nothing to summarise until a trial has finished.")
    finished = [outcome for method in methods for outcome in method.outcomes]
    held_out, lstm = finished[0].held_out, _find_lstm(methods)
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
        held_out.by_gap(method.all_errors, lstm.all_errors if lstm else None).assign(
            **method.setting
        )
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
        methods=by_method.reset_index(),
        error_by_gap=_table(curves.to_dict("records"), list(curves.columns.drop(_SETTING))),
        objective=_table(epochs, ["seed", "epoch", "objective", "validation_error"]),
        results=SweepResults(_recommend(methods, held_out)),
    )


def estimate_seconds(n_orders: int, n_items: int, config: Config, trials: Iterable[Trial]) -> float:
    """Roughly how long the trials take on one CPU core, for this many orders and items.

    `n_items` counts at the level of the `config`.
    """
    level, n_orders = config.level or "item", max(1, n_orders)
    components = config.topics if uses_topics(config, level, n_items) else n_items
    training = (training_seconds(n_orders, components, it.settings(config)) for it in trials)
    return preparation_seconds(n_orders, n_items, level, config) + sum(training)


@dataclass(frozen=True, eq=False)
class _Method:
    """One setting's trials, which differ only in their seeds."""

    model: str
    kappa: float | None
    t0: float | None
    outcomes: list[Outcome]  # by seed

    @property
    def setting(self) -> dict[str, str | float | None]:
        return {"model": self.model, "kappa": self.kappa, "t0": self.t0}

    @property
    def validation_error(self) -> float:
        return float(np.mean([outcome.score.validation_error for outcome in self.outcomes]))

    @cached_property
    def all_errors(self) -> np.ndarray:
        """Each test order's error and then each curve order's, averaged over seeds."""
        return np.mean([it.score.all_errors for it in self.outcomes], axis=0, dtype=float)

    @property
    def errors(self) -> np.ndarray:
        return self.all_errors[: len(self.outcomes[0].score.errors)]


def _group_methods(outcomes: Iterable[Outcome]) -> list[_Method]:
    """In an order that does not depend on which trial finished first."""
    groups = defaultdict(list)
    for outcome in sorted(outcomes, key=lambda outcome: outcome.trial.seed):
        groups[outcome.trial.model, outcome.trial.kappa, outcome.trial.t0].append(outcome)
    methods = [_Method(*setting, group) for setting, group in groups.items()]
    names = list(MODEL_TABLE)
    return sorted(methods, key=lambda it: (names.index(it.model), it.kappa or 0, it.t0 or 0))


def _find_lstm(methods: Iterable[_Method]) -> _Method | None:
    return next((it for it in methods if it.kappa == 0), None)


def _recommend(methods: list[_Method], held_out: HeldOut) -> Recommendation | None:
    """Choose on validation orders. The test orders only say how far the choice can be trusted."""
    settings = [method for method in methods if method.kappa is not None]
    lstm, best = _find_lstm(settings), _best(settings)
    if best is None or lstm is None or len(settings) < 2:
        return None

    def against(other: _Method | None) -> Difference | None:
        return held_out.compare(best.errors, other.errors) if other else None

    simple = _best(method for method in methods if method.model in named("average"))
    constant = _best(method for method in methods if method.model in named("control"))
    runner_up = _best(method for method in settings if method not in (best, lstm))
    against_lstm = held_out.compare(best.errors, lstm.errors)
    against_simple, against_constant = against(simple), against(constant)

    sentences = [_on_lstm(best, lstm, against_lstm)]
    if runner_up and held_out.compare(best.errors, runner_up.errors).verdict != "below":
        sentences.append(f"The test orders do not show it to be better than {_name(runner_up)}.")
    if simple and against_simple:
        sentences.append(_on_simple(simple, against_simple))
    assert best.kappa is not None and best.t0 is not None
    return Recommendation(
        kappa=best.kappa,
        t0=best.t0,
        against_lstm=against_lstm,
        against_constant_rho=against_constant,
        against_simple=against_simple,
        best_simple=simple.model if simple else None,
        statement=" ".join(sentences),
        gap_statement=_on_gap(best, against_constant),
    )


def _best(methods: Iterable[_Method]) -> _Method | None:
    return min(methods, key=lambda method: method.validation_error, default=None)


def _name(method: _Method) -> str:
    return f"κ = {method.kappa:g}" + (f" with t0 = {method.t0:g}" if method.t0 != 1 else "")


def _on_lstm(best: _Method, lstm: _Method, difference: Difference) -> str:
    if best is lstm:
        return "The plain LSTM (κ = 0) did best on validation orders: fading did not help."
    change = abs(best.errors.mean() / max(lstm.errors.mean(), 1e-12) - 1)
    if difference.verdict == "below":
        ending = f"and its test error is {change:.1%} below the plain LSTM's"
    elif difference.verdict == "above":
        ending = f"but its test error is {change:.1%} above the plain LSTM's"
    else:
        ending = "but on test orders it cannot be told apart from the plain LSTM"
    return f"{_name(best)} did best on validation orders, {ending} (κ = 0)."


def _on_simple(simple: _Method, difference: Difference) -> str:
    name = simple.model.replace("-", " ")
    if difference.verdict == "below":
        return f"It beats the best simple average, the {name}."
    if difference.verdict == "above":
        return f"A simple average wins: the {name} has a lower test error."
    return f"It cannot be told apart from a simple average, the {name}."


def _on_gap(best: _Method, difference: Difference | None) -> str:
    if best.kappa == 0:
        return "There is no sign that the gap matters: the best setting, κ = 0, ignores it."
    if difference is None:
        return "Whether the gap matters is not known until the constant ρ has been trained."
    if difference.verdict == "below":
        return f"The gap matters: {_name(best)} beats a constant ρ, which ignores the gap."
    if difference.verdict == "above":
        return f"Fading with the gap does not help: a constant ρ beats {_name(best)}."
    return (
        f"There is no sign that the gap matters: {_name(best)} cannot be told apart "
        "from a constant ρ, which ignores the gap."
    )


def _table(rows: Iterable[Mapping[str, object]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=_SETTING + columns).astype({"kappa": float, "t0": float})


@contextmanager
def _one_thread() -> Iterator[None]:
    """Run torch on one thread, since the number of threads changes a sum's last digits."""
    import torch

    with _THREAD_COUNT_LOCK, ThreadPoolExecutor(1) as other:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        # That also set the number with which new threads begin. Another thread can put this back
        # without changing ours.
        other.submit(torch.set_num_threads, threads).result()
    try:
        yield
    finally:
        torch.set_num_threads(threads)
