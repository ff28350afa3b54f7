"""A true network beside a run. It is used for scoring, and no model sees it."""

from typing import Any

import pandas as pd

import lantern_core
from eventlens.intake.errors import listed
from eventlens.runs.files import StoreError
from eventlens.runs.results import TRUTH
from eventlens.runs.run import Run


def check_truth(truth: pd.DataFrame, log: pd.DataFrame) -> None:
    if not (_is_known(truth, log).all(axis=1) & (truth["source"] != truth["target"])).any():
        raise StoreError(
            "No edge of the true network joins two different markers of the log. It must use the "
            f"log's names, such as “{log['marker'].iloc[0]}”."
        )


def truth_warning(truth: pd.DataFrame, log: pd.DataFrame) -> str:
    """Which names the log lacks. Blank if it has them all."""
    known = _is_known(truth, log)
    if not len(names := pd.unique(truth[["source", "target"]].to_numpy()[~known.to_numpy()])):
        return ""
    return (
        f"The log lacks {len(names):,} of the true network’s names: {listed(names)}. So "
        f"{(~known.all(axis=1)).sum():,} of its {len(truth):,} edges cannot be found, which lowers "
        "the scores. Check their spelling, or leave those edges out."
    )


def stored_truth(run: Run) -> pd.DataFrame | None:
    return run.read_table(TRUTH)


def attach_truth(run: Run, truth: pd.DataFrame) -> None:
    """One that is refused changes nothing."""
    check_truth(truth, run.dataset.table())
    with run.changing():
        run.write_table(TRUTH, truth)
        _score_again(run, truth)


def remove_truth(run: Run) -> None:
    with run.changing():
        run.remove(TRUTH)
        _score_again(run, None)


def truth_scores(model: "lantern_core.Model", truth: pd.DataFrame | None) -> dict[str, Any]:
    """What a true network adds to a run's metrics."""
    return {} if truth is None else {"truth": lantern_core.score_network(model.edges, truth)}


def _score_again(run: Run, truth: pd.DataFrame | None) -> None:
    if run.is_finished():
        others = {key: value for key, value in run.metrics().items() if key != "truth"}
        model = run.read_model("network", lantern_core.load)
        run.write_metrics(others | truth_scores(model, truth))


def _is_known(truth: pd.DataFrame, log: pd.DataFrame) -> pd.DataFrame:
    return truth[["source", "target"]].isin(set(log["marker"].unique()))
