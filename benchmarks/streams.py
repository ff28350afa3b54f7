"""Streams: how well incidents and changes are found, and how fast in large streams."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.grouping import best_pause_f1, pair_f1
from benchmarks.measuring import eventlens, timed
from benchmarks.scenarios import ring, scenario
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.intake import read, write_csv
from lantern_core import (
    Config,
    IncidentSummary,
    Model,
    compare_networks,
    fit,
    load,
    simulate_stream,
)

SEEDS = range(5)
_CONFIG = Config(model="structure")  # Every model has the same edges and incidents.
_DAY = 86_400
_SHIFTS = {"m0": 12, "m2": 12, "m4": 20, "m6": 20}  # the day on which each source's edge changes

_COLUMNS = ["sequence_id", "time", "marker"]
_STORM = 100_000  # events in one second


def streams(sets: Sets, device: str) -> None:
    """Incidents, topologies, changes and comparisons, on planted streams and on real alarms."""
    show("Incidents: F1 over pairs of events", _incidents())
    show("Edges across a topology, and in one stream", _networks())
    show("Changes", _changes())
    show("Real alarms, from the command line", _alarms(sets))
    show("Two random halves of the policies", _halves(sets))


def stream_scale(sets: Sets, device: str) -> None:
    """The network of ten million events in streams, beside a tenth as many, and a storm."""
    show("The network of a large stream", (_large_network(*each, device) for each in _large_logs()))


def incident_speed(sets: Sets, device: str) -> None:
    """How fast large streams and storms are grouped into incidents."""
    with TemporaryDirectory() as scratch:
        rows = (_grouped(title, log, Path(scratch)) for title, log, _ in _large_logs())
        show("Grouping a large stream", rows, digits=0)


@cache
def _fitted(name: str, seed: int) -> tuple[Model, pd.DataFrame, pd.DataFrame, pd.Series]:
    log, truth, incidents = scenario(name, seed)
    truth = truth[["source", "target"]]
    model = fit(log, _CONFIG, topology=ring() if name == "neighbours" else None)
    return model, log, truth, incidents["incident"]


def _spread(values: list[float]) -> str:
    return f"{np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def _incidents() -> Iterator[Row]:
    for name in ("five", "hub", "mixed", "neighbours"):
        own, unseen, pause = [], [], []
        for seed in SEEDS:
            model, log, _, true = _fitted(name, seed)
            own.append(pair_f1(model.incidents(log)["incident"], true))
            pause.append(best_pause_f1(log, true))
            early = log["time"] < 23 * _DAY
            earlier = fit(log[early], _CONFIG, topology=model.topology)
            unseen.append(pair_f1(earlier.incidents(log[~early])["incident"], true[~early.values]))
        yield {
            "Log": name,
            "Eventlens": _spread(own),
            "Last week, unseen": _spread(unseen),
            "Best fixed pause": _spread(pause),
        }


def _right_and_false(edges: pd.DataFrame, truth: pd.DataFrame) -> str:
    right = len(edges[edges["significant"]].merge(truth[["source", "target"]]))
    return f"{right} / {edges['significant'].sum() - right}"


def _networks() -> Iterator[Row]:
    cells: dict[str, dict[str, str]] = {}
    for seed in SEEDS:
        model, log, truth, _ = _fitted("neighbours", seed)
        _, five, five_truth, _ = _fitted("five", seed)
        for title, fitted, true in (
            ("neighbours, with its topology", model, truth),
            ("neighbours, without", fit(log, _CONFIG), truth),
            ("five, as one stream", fit(five.drop(columns="sequence_id"), _CONFIG), five_truth),
        ):
            cells.setdefault(title, {})[f"Seed {seed}"] = _right_and_false(fitted.edges, true)
    return ({"Right / false": title} | row for title, row in cells.items())


def _changes() -> Iterator[Row]:
    for name in ("shift", "five", "hub", "mixed", "neighbours"):
        errors, steady, false = [], 0, 0
        for seed in SEEDS:
            model, _, truth, _ = _fitted(name, seed)
            edges = model.edges.dropna(subset="change_q_value").merge(truth, "left", indicator=True)
            days = edges["source"].map(_SHIFTS if name == "shift" else {}).astype(float)
            days = days.where(edges["_merge"] == "both")
            errors += (edges["change_time"] / _DAY - days).abs().dropna().tolist()
            steady += days.isna().sum()
            false += edges.loc[days.isna(), "change_time"].count()
        yield {
            "Log": name,
            "Planted": len(_SHIFTS) * len(SEEDS) * (name == "shift"),
            "Found within a day": sum(error <= 1 for error in errors),
            "Largest error, days": max(errors, default=None),
            "Steady edges": steady,
            "Called changed": false,
        }


def _alarms(sets: Sets) -> Iterator[Row]:
    for name in ("alarms-wireless", "alarms-microwave"):
        file = sets.file(f"events/{name}/Alarm.csv*")
        flags = [it for path in file.parent.glob("topology.csv") for it in ("--topology", path)]
        with TemporaryDirectory() as scratch:
            eventlens("network", file, "--out", scratch, *flags)
            model = load(Path(scratch, "model"))
        counts = IncidentSummary(model.incidents(read(file, "events").table)).counts
        yield {
            "Log": name,
            "Held out by": model.results.split.by,
            "Triggers, right / false": _right_and_false(model.edges, sets.truth(name)),
            "Changed": model.edges["change_time"].count(),
            "Alarms": counts["events"],
            "Incidents": counts["incidents"],
            "Repeats": counts["repeats"] / counts["events"],
            "Set off by another": counts["triggered"] / counts["events"],
        }


def _halves(sets: Sets) -> Iterator[Row]:
    log = sets.log("us-state-policies")
    policies = pd.factorize(log["sequence_id"])[0]
    for seed in SEEDS:
        half = np.random.default_rng(seed).permutation(policies.max() + 1)[policies] % 2 == 0
        first, second = (fit(log[rows], _CONFIG) for rows in (half, ~half))
        linked = [
            it.edges.loc[it.edges["relation"] != "", ["source", "target"]] for it in (first, second)
        ]
        yield {
            "Seed": seed,
            "Linked edges": " and ".join(str(len(each)) for each in linked),
            "In both": len(linked[0].merge(linked[1])),
            "Said to differ": compare_networks(first, log[half], second, log[~half])[
                "differs"
            ].sum(),
        }


def _large_logs() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each one's title, events and true edges."""
    log, truth = simulate_stream(flapping=0.2)
    rng = np.random.default_rng(0)
    for title, offsets in (("at one time", 0.0), ("in one second", rng.random(_STORM))):
        storm = {
            "sequence_id": log["sequence_id"].iloc[0],
            "time": np.floor(log["time"].median()) + offsets,
            "marker": rng.choice(log["marker"].unique(), _STORM),
        }
        yield f"A storm {title}", pd.concat([log[_COLUMNS], pd.DataFrame(storm)]), truth
    for days in (10, 100):
        log, truth = simulate_stream(
            markers=500, sequences=100, days=days, events=51_000 * days, flapping=0.2
        )
        log = log[_COLUMNS].astype({"sequence_id": "category", "marker": "category"})
        yield f"{days} days", log, truth


def _large_network(title: str, log: pd.DataFrame, truth: pd.DataFrame, device: str) -> Row:
    with TemporaryDirectory() as scratch:
        write_csv(log, file := Path(scratch, "events.csv"))
        cost = eventlens("network", file, "--out", Path(scratch, "run"), "--device", device)
        edges = load(Path(scratch, "run", "model")).edges
    return {
        "Log": title,
        "Events": len(log),
        "`network`": str(cost),
        "Edges, right / false": _right_and_false(edges, truth),
        "Called changed": edges["change_time"].count(),
    }


def _grouped(title: str, log: pd.DataFrame, scratch: Path) -> Row:
    """By a run on the first log that had these markers."""
    write_csv(log, file := scratch / "events.csv")
    if not (folder := scratch / f"run-{log['marker'].nunique()}").exists():
        eventlens("network", file, "--out", folder, "--model", "structure")
    model = load(folder / "model")
    model.incidents(log.head())  # which compiles, or loads what was compiled
    cost = eventlens("incidents", folder, file)
    return {
        "Log": title,
        "Events": len(log),
        "`incidents`": str(cost),
        "Events a second, file to file": len(log) / cost.seconds,
        "In Python": len(log) / timed(partial(model.incidents, log)),
    }
