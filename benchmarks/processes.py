"""The next step of process logs, on their published splits and by their published measure."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.lantern import end_columns, end_figures
from benchmarks.seeds import over_seeds, spread
from benchmarks.sets import Sets
from benchmarks.tables import show
from eventlens_base.arrays import ranges
from lantern_core import Config, Model, fit

_HAS_ENDS = {"helpdesk": True, "sepsis": True, "taxi": False}
_END = "(the end)"
_ORDERS = (1, 2, 3)
_SHOWN = ("LANTERN", "Counts", "Squared error ratio", "Absolute error ratio")


def run(sets: Sets, device: str) -> None:
    """Accuracy on every prefix of the test part, beside counts of the last one to three markers."""
    found = over_seeds({name: partial(measure, sets, name, device) for name in _HAS_ENDS})
    rows = ({"Log": name} | {key: spread(it[key]) for key in _SHOWN} for name, it in found.items())
    show("The next step of a process", rows)
    show("Ends", ({"Log": name} | end_columns(it) for name, it in found.items()))


def measure(sets: Sets, name: str, device: str, seed: int) -> dict[str, float]:
    """The model is fitted to the training and validation parts, and holds out its own."""
    log = sets.log(name)[["sequence_id", "time", "marker"]].astype({"sequence_id": str})
    parts = pd.read_csv(sets.file(f"events/{name}/split.csv*"), dtype=str, index_col=0)["part"]
    log = log.astype({"marker": str}).sort_values(["sequence_id", "time"], kind="stable")
    by_sequence = log.groupby("sequence_id")
    log = log.assign(
        part=log["sequence_id"].map(parts),
        answer=by_sequence["marker"].shift(-1, fill_value=_END),
        **{f"back {n}": by_sequence["marker"].shift(n - 1, fill_value="") for n in _ORDERS},
    )
    known, test = log[log["part"] != "test"], log[log["part"] == "test"]
    model = fit(known[["sequence_id", "time", "marker"]], Config(seed=seed), device=device)
    guesses = _guesses(model, test, _HAS_ENDS[name])
    if not _HAS_ENDS[name]:
        guesses = guesses[test["answer"] != _END]
        known, test = (it[it["answer"] != _END] for it in (known, test))

    train, validation = known[known["part"] == "train"], known[known["part"] != "train"]
    order = max(_ORDERS, key=partial(_accuracy_of_counts, train, validation))
    times = model.results.time
    return {
        "LANTERN": (guesses == test["answer"]).mean(),
        "Counts": _accuracy_of_counts(known, test, order),
        "Squared error ratio": times["squared"].ratio,
        "Absolute error ratio": times["absolute"].ratio,
    } | end_figures(model.results)


def _guesses(model: Model, test: pd.DataFrame, has_ends: bool) -> np.ndarray:
    """The likeliest answer after each event, from a file that has each prefix as a sequence."""
    sizes = test.groupby("sequence_id").cumcount().to_numpy() + 1
    asked = np.arange(len(test))
    prefixes = test[["time", "marker"]].iloc[ranges(asked + 1 - sizes, sizes)]
    best = model.next(prefixes.assign(sequence_id=asked.repeat(sizes)), 1, from_last_event=True)
    best = best.set_index("sequence_id").loc[asked.astype(str)]
    ends = has_ends & (best["ends"] > (1 - best["ends"]) * best["probability"])
    return np.where(ends, _END, best["marker"])


def _accuracy_of_counts(train: pd.DataFrame, test: pd.DataFrame, order: int) -> float:
    """The commonest answer after the same last markers, or after fewer if those were never seen."""
    guesses = pd.Series(train["answer"].mode()[0], test.index)
    for length in range(1, order + 1):
        context = [f"back {n}" for n in range(1, length + 1)]
        commonest = train.value_counts([*context, "answer"]).reset_index().drop_duplicates(context)
        found = test[context].merge(commonest, how="left")["answer"].set_axis(test.index)
        guesses = found.fillna(guesses)
    return float((guesses == test["answer"]).mean())
