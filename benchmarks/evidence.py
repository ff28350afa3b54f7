"""The verdicts on planted logs, each with a trap that real logs have."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.networks import STRUCTURE, right_and_false
from benchmarks.scenarios import scenario
from benchmarks.seeds import SEEDS, spread
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.intake import read
from eventlens.samples import ALERTS
from lantern_core import Config, fit

_NULLS = ("null-daily", "null-flapping", "null-storms", "null-own-times")
_NULL_SEEDS = 20
_CHANCES = {"five": 0.5, "five-large": 0.5, "hub": 0.4, "mixed": None}  # of their planted edges
_LOGINS = 60


def run(sets: Sets, device: str) -> None:
    show("Logs with no edge", (_null(sets, name) for name in _NULLS))
    show("Logs with planted edges", (_planted(sets, name) for name in _CHANCES))
    show("The first guess, and 60 logins", (_logins(it, device) for it in (STRUCTURE, Config())))


def _edges(sets: Sets, name: str, seeds: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The edges that were found and the true ones, each with its seed."""
    found, true = [], []
    for seed in range(seeds):
        log, truth, _ = scenario(name, seed)
        found.append(fit(log, STRUCTURE).edges.assign(seed=seed))
        true.append(truth[["source", "target"]].assign(seed=seed))
    return pd.concat(found), pd.concat(true)


def _null(sets: Sets, name: str) -> Row:
    """The event that starts a sequence may be taken for a cause."""
    edges, allowed = _edges(sets, name, _NULL_SEEDS)
    false = edges[~edges["source"].isin(allowed["source"])]
    return {
        "Log": name,
        "Seeds": _NULL_SEEDS,
        "With a false `triggers`": false.loc[false["significant"], "seed"].nunique(),
        "False `triggers` in all": false["significant"].sum(),
        "False `together` in all": (false["relation"] == "together").sum(),
    }


def _planted(sets: Sets, name: str) -> Row:
    edges, truth = _edges(sets, name, SEEDS)
    right, false = right_and_false(edges, truth, "triggers")
    found, chance = edges.merge(truth), _CHANCES[name]
    low, high = found["probability_low"], found["probability_high"]
    return {
        "Log": name,
        "True edges": len(truth),
        "`triggers`, right / false": f"{right} / {false}",
        "Recall": right / len(truth),
        "False share": false / max(right + false, 1),
        "`together`": (edges["relation"] == "together").sum(),
        "Intervals that cover": chance and ((low <= chance) & (chance <= high)).mean(),
    }


def _logins(config: Config, device: str) -> Row:
    """Both fits guess the same events: those of a fifth of the sequences, which neither saw."""
    log, hits = read(ALERTS.file, "events").table, []
    logins = {"sequence_id": "logins", "time": np.arange(float(_LOGINS)), "marker": "login"}
    for seed in range(SEEDS):
        is_new = pd.factorize(log["sequence_id"])[0] % SEEDS == seed
        histories, answers = _questions(log[is_new])
        guesses = (
            fit(train, replace(config, seed=seed), device=device).next(histories, top=1)
            for train in (log[~is_new], pd.concat([log[~is_new], pd.DataFrame(logins)]))
        )
        hits.append([len(it.merge(answers)) / len(answers) for it in guesses])
    plain, added = (pd.Series(it) for it in zip(*hits, strict=True))
    return {
        "Model": config.model,
        "Without": spread(plain),
        "With": spread(added),
        "Largest change": (added - plain).abs().max(),
    }


def _questions(log: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A sequence for each event that has a history, which holds that history; and its marker."""
    log = log.reset_index(names="row")
    asked = log[log["sequence_id"].duplicated()]
    pairs = log.merge(asked[["sequence_id", "row"]], on="sequence_id", suffixes=("", "_asked"))
    pairs = pairs[pairs["row"] < pairs["row_asked"]]
    histories = pairs[["time", "marker"]].assign(sequence_id=pairs["row_asked"].astype("str"))
    return histories, asked[["marker"]].assign(sequence_id=asked["row"].astype("str"))
