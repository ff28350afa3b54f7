"""The tables behind the paper's figures, from whichever trials have finished."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from mmrnn_core.analysis.sweep.outcome import Outcome, find_lstm, group_methods
from mmrnn_core.analysis.sweep.recommendation import recommend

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
