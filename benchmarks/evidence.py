"""The verdicts on planted logs, each with a trap that real logs have."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.networks import STRUCTURE, network_of, right_and_false
from benchmarks.scenarios import DAY, SCENARIOS, named
from benchmarks.seeds import SEEDS, spread
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from benchmarks.variations import VARIATIONS
from eventlens.intake import read
from eventlens.samples import ALERTS
from lantern_core import Config, fit

_NULLS = ("null-daily", "null-flapping", "null-storms", "null-own-times")
_NULL_SEEDS = 20
_PERIODIC_NULLS = ("null-timers", "null-nightly", "null-polled")
_PLANTED = (
    *("five", "five-large", "hub", "mixed", "timers-mixed", "chatter", "stray-year"),
    *("slow-steps", "both-needed", "mutual"),
)
_LOGINS = 60


def run(sets: Sets, device: str) -> None:
    seeds = dict.fromkeys(_NULLS, _NULL_SEEDS) | dict.fromkeys(_PERIODIC_NULLS, SEEDS)
    show("Logs with no edge", (_null(name, count) for name, count in seeds.items()))
    show("Logs with planted edges", map(_planted, _PLANTED))
    nulls = [name for name in VARIATIONS if name.startswith("null")]
    show("Variations with no edge", (_null(name, SEEDS) for name in nulls))
    show("Variations with edges", (_planted(name) for name in VARIATIONS if name not in nulls))
    show("The best edges of helpdesk", _best_edges(sets.log("helpdesk")))
    show("The first guess, and 60 logins", (_logins(it, device) for it in (STRUCTURE, Config())))


def _edges(name: str, seeds: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The edges that were found and the true ones, each with its seed."""
    found, true = [], []
    for seed in range(seeds):
        log, truth, _ = named((SCENARIOS | VARIATIONS)[name](np.random.default_rng(seed)))
        found.append(network_of(log).assign(seed=seed))
        true.append(truth.assign(seed=seed))
    return pd.concat(found), pd.concat(true)


def _null(name: str, seeds: int) -> Row:
    """The event that starts a sequence may be taken for a cause."""
    edges, allowed = _edges(name, seeds)
    false = edges[~edges["source"].isin(allowed["source"])]
    return {
        "Log": name,
        "Seeds": seeds,
        "With a false `triggers`": false.loc[false["significant"], "seed"].nunique(),
        "False `triggers` in all": false["significant"].sum(),
        "`together` in all": (false["relation"] == "together").sum(),
    }


def _planted(name: str) -> Row:
    edges, truth = _edges(name, SEEDS)
    best = edges.groupby("seed").head(len(truth) // SEEDS)
    found = edges.merge(truth.dropna())
    covers = found["chance"].between(found["probability_low"], found["probability_high"])
    return {
        "Log": name,
        "True edges": len(truth),
        "`triggers`, right / false": "{} / {}".format(*right_and_false(edges, truth, "triggers")),
        "`together`, right / other": "{} / {}".format(*right_and_false(edges, truth, "together")),
        "True among the best": len(best.merge(truth)),
        "In a group": (edges["cause_group"] != "").sum(),
        "Intervals that cover": covers.mean(),
        "Largest error of `probability`": (found["probability"] - found["chance"]).abs().max(),
        "Largest relative error of the delay": (found["median_delay"] / found["delay"] - 1)
        .abs()
        .max(),
    }


def _best_edges(log: pd.DataFrame) -> list[Row]:
    edges = network_of(log).head(5).assign(days=lambda edges: edges["median_delay"] / DAY)
    return edges[["source", "target", "relation", "probability", "days"]].to_dict("records")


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
