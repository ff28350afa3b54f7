"""Open sequences: logs are cut at dates, and the predicted ends are held against the real ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from lantern_core import Config, fit

# The method was chosen on earlier cuts than these.
CUTS = {
    "helpdesk": pd.date_range("2012-01-01", "2013-10-01", freq="QS"),
    "sepsis": pd.date_range("2014-07-01", "2015-02-01", freq="MS"),
}
DAY = pd.Timedelta(days=1)


def run(sets: Sets, device: str) -> None:
    for name, cuts in CUTS.items():
        show(f"{name}: open sequences, with errors in days", _rows(sets.log(name), cuts))


def _rows(log: pd.DataFrame, cuts: pd.DatetimeIndex) -> Iterator[Row]:
    tables = []
    for cut in cuts:
        tables.append(_outcomes(log, cut))
        yield _score(f"{cut:%Y-%m-%d}", tables[-1])
    yield _score("All", pd.concat(tables))


def _outcomes(log: pd.DataFrame, cut: pd.Timestamp) -> pd.DataFrame:
    """A row for each sequence that was listed at the `cut` or went on after it."""
    log = log.astype({"sequence_id": str, "marker": str}).sort_values("time", kind="stable")
    known, later = log[log["time"] < cut], log[log["time"] >= cut]
    model = fit(known, Config(model="structure"))
    table = model.open_sequences(known, model.endings(known, until=cut), until=cut)
    later = later[later["sequence_id"].isin(known["sequence_id"])].groupby("sequence_id")
    truth = later.agg(actual=("time", "last"), came=("marker", "first"))
    table = table.set_index("sequence_id").join(truth, how="outer")

    # The baseline is told which sequences were finished, which the model has to work out.
    finished = known[~known["sequence_id"].isin(truth.index)]
    remaining = finished.groupby("sequence_id")["time"].transform("max") - finished["time"]
    remaining = remaining[remaining > pd.Timedelta(0)]
    usual = remaining.groupby(finished["marker"]).median().reindex(table["last_marker"])
    usual = usual.fillna(remaining.median()).to_numpy()
    return table.assign(
        by_step=cut + usual, less_silence=(table["last_time"] + usual).clip(lower=cut)
    )


def _score(label: str, table: pd.DataFrame) -> Row:
    both = table.dropna(subset=["open", "actual"])
    guesses = {"Error": "end_time", "By last step": "by_step", "Less the silence": "less_silence"}
    return {
        "Cut": label,
        "Listed": table["open"].count(),
        "Went on": len(both),
        "Missed": table["open"].isna().sum(),
        **{name: np.abs((both[it] - both["actual"]) / DAY).mean() for name, it in guesses.items()},
        "Coverage": both["actual"].between(both["end_low"], both["end_high"]).mean(),
        "Next step": (both["next_marker"] == both["came"]).mean(),
    }
