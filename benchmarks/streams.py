"""Streams: how well incidents and changes are found, and how fast in large streams."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.grouping import best_pause_f1, pair_f1
from benchmarks.measuring import eventlens
from benchmarks.scenarios import (
    Planted,
    Scenario,
    background,
    daily,
    named,
    ring,
    scenario,
    separate,
    spread,
)
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.intake import write_csv
from lantern_core import (
    Config,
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

_WITH_INCIDENTS = ("five", "hub", "mixed", "trips", "speeds", "neighbours")
_UNTUNED_SEEDS = range(10, 13)  # The grouping's constants were chosen on seeds below these.

_COLUMNS = ["sequence_id", "time", "marker"]
_STORM = 100_000  # events in one second
_LARGE = 10_000_000  # events
_FLOODS, _FLOOD_SECONDS = 4, 1200


def incidents(sets: Sets, device: str) -> None:
    """How well planted streams and real turbine alarms are grouped, beside the best fixed pause."""
    show("Planted incidents: F1 over pairs of events", map(_planted_incidents, _WITH_INCIDENTS))
    show("The turbines' stoppages: F1 over pairs of events", _turbines(sets))


def streams(sets: Sets, device: str) -> None:
    """Topologies, changes and comparisons, on planted streams and on real alarms."""
    show("Edges across a topology, and in one stream", _networks())
    show("Changes", _changes())
    show("Real alarms, from the command line", _alarms(sets))
    show("Two random halves of the policies", _halves(sets))


def stream_scale(sets: Sets, device: str) -> None:
    """The network of ten million events in streams, beside a tenth as many, and a storm."""
    show("The network of a large stream", (_large_network(*each, device) for each in _large_logs()))


def incident_speed(sets: Sets, device: str) -> None:
    """How fast ten million events are grouped into incidents, with floods and without."""
    calm, _ = simulate_stream(markers=100, sequences=20, events=500_000, flapping=0.2)
    calm = calm[_COLUMNS].astype({"sequence_id": "category", "marker": "category"})
    months = range(math.ceil(_LARGE / len(calm)))
    calm = pd.concat(calm.assign(time=(calm["time"] + 30 * _DAY * it).round(3)) for it in months)
    with TemporaryDirectory() as scratch:
        run, flooded, plain = (Path(scratch, name) for name in ("run", "floods.csv", "calm.csv"))
        write_csv(floods(_LARGE)[0], flooded)
        write_csv(calm.head(_LARGE), plain)
        eventlens("network", flooded, "--out", run, "--model", "structure")
        costs = {
            "Floods": eventlens("incidents", run, flooded),
            "No flood": eventlens("incidents", run, plain, "--alone"),
        }
    show("Grouping a large stream", ({"Log": log, "Cost": cost} for log, cost in costs.items()))


@cache
def _fitted(name: str, seed: int) -> tuple[Model, pd.DataFrame, pd.DataFrame, pd.Series]:
    log, truth, incidents = scenario(name, seed)
    truth = truth[["source", "target"]]
    model = fit(log, _CONFIG, topology=ring() if name == "neighbours" else None)
    return model, log, truth, incidents["incident"]


def _spread(values: list[float]) -> str:
    return f"{np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def storms_of_several_speeds(seed: int) -> Scenario:
    """Storms that die down within seconds, a minute or half an hour, among three edges."""
    rng, count = np.random.default_rng(seed), 150
    storm = np.repeat(np.arange(count), rng.poisson(25, count))
    waits = rng.exponential(rng.choice([2, 60, 1800], count)[storm])
    storms = {
        "time": daily(rng, count, 30)[storm] + waits,
        "host": rng.integers(20, size=count)[storm],
        "marker": rng.integers(15, size=len(storm)),
        "storm": storm,
    }
    roots = pd.concat([background(rng, 20, 15, 30, 30), pd.DataFrame(storms)])
    return named(Planted(spread(rng, roots, separate(3))))


def _planted_incidents(name: str) -> Row:
    own, unseen, pause = [], [], []
    for seed in _UNTUNED_SEEDS:
        log, _, truth = storms_of_several_speeds(seed) if name == "speeds" else scenario(name, seed)
        true, topology = truth["incident"], ring() if name == "neighbours" else None
        own.append(pair_f1(fit(log, _CONFIG, topology=topology).incidents(log)["incident"], true))
        pause.append(best_pause_f1(log, true))
        early = log["time"] < log["time"].quantile(0.75)
        earlier = fit(log[early], _CONFIG, topology=topology)
        stream = earlier.incidents(log[~early], after=earlier.incidents(log[early]))
        unseen.append(pair_f1(stream["incident"][early.sum() :], true[~early]))
    return {
        "Log": name,
        "Eventlens": _spread(own),
        "Unseen": _spread(unseen),
        "Best fixed pause": _spread(pause),
        "Seeds ahead": sum(np.greater(own, pause)),
    }


def _turbines(sets: Sets) -> Iterator[Row]:
    log = sets.log("wind-turbines")
    stoppages = pd.read_csv(sets.file("events/wind-turbines/stoppages.csv*"))["stoppage"]
    scored, true = (stoppages != "-").to_numpy(), pd.Series(pd.factorize(stoppages)[0])
    model = fit(log, _CONFIG)
    for title, events in (("With the times of clearing", log), ("Without", log[_COLUMNS])):
        found = model.incidents(events)["incident"]
        yield {"Grouping": title, "F1": pair_f1(found[scored], true[scored])}
    yield {"Grouping": "Best fixed pause", "F1": best_pause_f1(log, true, scored)}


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
        yield {
            "Log": name,
            "Held out by": model.results.split.by,
            "Triggers, right / false": _right_and_false(model.edges, sets.truth(name)),
            "Changed": model.edges["change_time"].count(),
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
    yield "Floods", *floods(_LARGE)


def floods(events: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A stream of so many `events`, nine in ten of which are a few markers over and over in a few
    floods, and its true edges. Every second flood has times in whole seconds."""
    rng = np.random.default_rng(0)
    log, truth = simulate_stream(markers=100, sequences=20, events=events // 20, flapping=0.2)
    log = log[_COLUMNS].astype({"sequence_id": "category", "marker": "category"})
    parts, size = [log], (events - len(log)) // _FLOODS
    for flood in range(_FLOODS):
        times = (3 + 7 * flood) * _DAY + rng.uniform(0, _FLOOD_SECONDS, size)
        markers = 5 * flood + rng.choice(5, size, p=[0.8, 0.1, 0.05, 0.03, 0.02])
        columns = {
            "sequence_id": pd.Categorical.from_codes(
                [flood] * size, dtype=log["sequence_id"].dtype
            ),
            "time": np.floor(times) if flood % 2 else times.round(4),
            "marker": pd.Categorical.from_codes(markers, dtype=log["marker"].dtype),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts), truth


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
