"""Early warnings: planted rules, logs in which nothing warns, real alarms, and speed."""

import resource
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import eventlens
from benchmarks.scenarios import DAY, HOUR, SCENARIOS, scenario
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.intake import read, write_csv
from lantern_core.analysis.precursors import Precursors, find_precursors
from lantern_core.data.log import DataError, read_log
from lantern_core.data.split import is_stream

SEEDS = range(5)
_NULL_HORIZONS = (120, HOUR, DAY)
_NULL_TARGETS = ("m0", "m3", "m6", "m11")
_REAL = {
    "wind-turbines": ("events.csv", (HOUR, DAY)),
    "alarms-wireless": ("Alarm.csv", (600, DAY)),
    "alarms-microwave": ("Alarm.csv", (600,)),
    "sepsis": ("events.csv", (DAY,)),
}


def run(sets: Sets, device: str) -> None:
    """How well rules are found, and how seldom they are invented."""
    show("Planted rules", _planted())
    show("Logs in which nothing warns", _nulls())
    show("Real logs, with each marker as the target", _real(sets))


def speed(sets: Sets, device: str) -> None:
    """The command on a million events with 1,000 markers."""
    show("A million events", map(_timed, (100, 1)), digits=1)


def hidden_rule(
    seed: int, size: int, failures: int, events: int = 20_000, markers: int = 50, hosts: int = 20
) -> pd.DataFrame:
    """A year of noise. `fail` comes about six hours after the first `size` markers all came within
    ten minutes. Each smaller set of them comes together twice as often, with no failure."""
    rng = np.random.default_rng(seed)

    def rows(host: np.ndarray, time: np.ndarray, marker: object) -> pd.DataFrame:
        return pd.DataFrame({"sequence_id": host, "time": time.round(), "marker": marker})

    def moments(count: int) -> tuple[np.ndarray, np.ndarray]:
        return rng.integers(hosts, size=count), rng.uniform(0, 365 * DAY, count)

    names = np.array([f"m{it}" for it in range(markers)])
    parts = [rows(*moments(events), rng.choice(names, events))]
    for missing in (*range(size), None):
        host, time = moments(failures if missing is None else 2 * failures)
        for marker in set(range(size)) - {missing}:
            parts.append(rows(host, time + rng.uniform(0, 600, len(time)), names[marker]))
    parts.append(rows(host, time + rng.lognormal(np.log(6 * HOUR), 0.3, failures), "fail"))
    return pd.concat(parts, ignore_index=True)


def _find(log: pd.DataFrame, targets: list[str], horizon: float) -> list[Precursors]:
    """Leaves out the targets that are refused, as too rare or with too long a horizon."""
    stream, found = is_stream(read_log(log, 0).log), []
    for target in targets:
        try:
            found.append(find_precursors(log, target, horizon, is_stream=stream))
        except DataError:
            continue
    return found


def _planted() -> Iterator[Row]:
    both = [scenario("both-needed", seed).log for seed in SEEDS]
    yield _recovered("both-needed, m8", both, "m8", 2 * DAY, "m0 & m1")
    yield _recovered("both-needed, m9", both, "m9", 2 * DAY, "m2")
    for name, target, rule in (("five", "m1", "m0"), ("timers-mixed", "m12", "m0")):
        logs = [scenario(name, seed).log for seed in SEEDS]
        yield _recovered(f"{name}, {target}", logs, target, 120, rule)
    for size, failures in ((3, 100), (2, 12), (3, 12)):
        logs = [hidden_rule(seed, size, failures) for seed in SEEDS]
        rule = " & ".join(f"m{it}" for it in range(size))
        yield _recovered(f"{size} markers, {failures} failures", logs, "fail", DAY, rule)


def _recovered(title: str, logs: list[pd.DataFrame], target: str, horizon: int, rule: str) -> Row:
    found = [it for log in logs for it in _find(log, [target], horizon)]
    firsts = pd.concat([it.rules.head(1) for it in found])
    return {
        "Log": title,
        "Planted rule": rule,
        "Found first": f"{(firsts['markers'] == rule).sum()} of {len(logs)}",
        "Further rules": sum(len(it.rules[1:]) for it in found),
        "Precision": f"{firsts['precision'].mean():.3f} ({firsts['precision'].min():.3f})",
        "Recall": f"{firsts['recall'].mean():.3f} ({firsts['recall'].min():.3f})",
        "Chance": firsts["chance_precision"].mean(),
        "Best single: precision": firsts["best_single_precision"].mean(),
        "Best single: recall": firsts["best_single_recall"].mean(),
    }


def _nulls() -> Iterator[Row]:
    for name in (it for it in SCENARIOS if it.startswith("null-")):
        found = [
            each
            for log in (scenario(name, seed).log for seed in SEEDS)
            for horizon in _NULL_HORIZONS
            for each in _find(log, list(_NULL_TARGETS), horizon)
        ]
        singles = pd.concat([it.scored[it.scored["is_best_single"]] for it in found])
        yield {
            "Log": name,
            "Questions": len(found),
            "With a rule": sum(not it.rules.empty for it in found),
            "Best single: precision": singles["precision"].mean(),
            "Chance": singles["chance_precision"].mean(),
        }


def _real(sets: Sets) -> Iterator[Row]:
    for name, (file, horizons) in _REAL.items():
        log = read(sets.file(f"events/{name}/{file}*"), "events").table
        counts = log["marker"].value_counts()
        for horizon in horizons:
            found = _find(log, counts.index[counts >= 20].tolist(), horizon)
            firsts = pd.concat([it.rules.head(1) for it in found])
            yield {
                "Log": name,
                "Horizon (s)": horizon,
                "Targets": len(found),
                "With a rule": len(firsts),
                "Of several markers": int(firsts["window"].notna().sum()),
                "Precision": firsts["precision"].median(),
                "Chance": firsts["chance_precision"].median(),
                "Recall": firsts["recall"].median(),
                "Lead (s)": f"{firsts['median_lead'].median():,.0f}",
            }


def _timed(hosts: int) -> Row:
    log = hidden_rule(0, 3, 100, events=1_000_000, markers=1000, hosts=hosts)
    with TemporaryDirectory() as scratch:
        file, folder = Path(scratch, "events.csv"), Path(scratch, "run")
        # The command uses a run's events and not its network, so a small fit gets the large log.
        write_csv(hidden_rule(0, 3, 10, events=1000, markers=5, hosts=4), file)
        eventlens("network", file, "--model", "structure", "--out", folder)
        stored = log.astype({"sequence_id": "str"})
        stored.to_parquet(folder / "data" / "table.parquet", index=False)
        before = _cpu_of_children()
        cost = eventlens("precursors", folder, "--target", "fail", "--within", DAY)
        seconds = _cpu_of_children() - before
    (found,) = _find(log, ["fail"], DAY)
    return {
        "Sequences": hosts,
        "CPU seconds": seconds,
        "Peak memory (GB)": cost.gigabytes,
        "Rules": ", ".join(found.rules["markers"]),
    }


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
