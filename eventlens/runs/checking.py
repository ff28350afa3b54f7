"""Whether a run is whole: nothing in it is missing, cut short or altered."""

import pandas as pd

import lantern_core
import mmrnn_core
from eventlens.findings import finding
from eventlens.runs.contents import CONTENTS, check_contents
from eventlens.runs.files import StoreError, read_json, reading
from eventlens.runs.run import Run
from eventlens.runs.settings import core_of


def check_whole(run: Run) -> None:
    """Raises a `StoreError` that names the first damaged file."""
    if run.format > 1:
        read_json(run.folder / CONTENTS)
    check_contents(run.folder)
    with reading(run.folder / "run.json"):
        core_of(run.kind).Config(**run.config)
    if run.first_format == 1:  # Its data has no checksums.
        data = run.dataset.imported()
        _require(len(data.table) == data.report.kept, run, "data/table.parquet")
    if run.is_finished():
        with reading(run.folder / "metrics.json"):
            finding(run.kind, run.metrics())
        if run.format == 1:
            _check_format_1(run, data.table)


def _check_format_1(run: Run, data: pd.DataFrame) -> None:
    """Only its model has checksums, so its tables are compared with that and with the data."""
    if run.kind == "network":
        _check_table(run, "edges.csv", len(run.read_model(run.kind, lantern_core.load).edges))
        run.inputs()
        return
    if run.kind == "baskets":
        model = run.read_model(run.kind, mmrnn_core.load)
        _check_table(run, "error_by_gap.csv", len(model.error_by_gap))
        served = _check_table(run, "next_baskets.csv")["customer_id"].nunique()
        _require(served == data["customer_id"].nunique(), run, "next_baskets.csv")
        return
    with reading(run.folder / "trials") as trials:
        outcomes = [mmrnn_core.sweep.Outcome.load(it) for it in trials.glob("*.safetensors")]
        summary = mmrnn_core.sweep.summarise(outcomes)
    _check_table(run, "sweep.csv", len(summary.trials))
    for name in ("error_by_gap.csv", "objective.csv", "methods.csv"):
        _check_table(run, name)


def _check_table(run: Run, name: str, rows: int | None = None) -> pd.DataFrame:
    with reading(run.folder / name) as path:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        _require(path.read_bytes().endswith(b"\n") and rows in (None, len(table)), run, name)
    return table


def _require(is_whole: bool, run: Run, name: str) -> None:
    if not is_whole:
        raise StoreError(f"{run.folder / name} is damaged: it does not have all its rows.")
