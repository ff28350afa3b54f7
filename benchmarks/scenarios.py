"""Event logs with a known answer, each with a trap that real logs have.

The generator shares no code with Eventlens. Times are in seconds. To write a scenario's files:

    python -m benchmarks.scenarios NAME FOLDER [SEED]
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

HOUR, DAY = 3600, 86_400
_PERIODS = (300, 600, 900, 3600)


class Edge(NamedTuple):
    source: int
    target: int
    chance: float = np.nan  # that an event of the source causes one of the target
    delay: float = np.nan  # the median
    days: tuple[float, float] = (-np.inf, np.inf)  # between which it acts


class Planted(NamedTuple):
    events: pd.DataFrame  # host, time, marker, and maybe storm or incident
    edges: Sequence[Edge] = ()


class Scenario(NamedTuple):
    log: pd.DataFrame  # sequence_id, time, marker
    edges: pd.DataFrame  # source, target, chance, delay; the last two are blank where not defined
    # For each row of the log, its true `incident`: an event that nothing caused, or a whole storm,
    # with all that descends from it.
    incidents: pd.DataFrame


def scenario(name: str, seed: int) -> Scenario:
    """The scenario of this `name` in `SCENARIOS`. The same `seed` gives the same log."""
    return named(SCENARIOS[name](np.random.default_rng(seed)))


def named(planted: Planted) -> Scenario:
    """Planted events as a user's tables, with hosts named h0, h1... and markers m0, m1..."""
    events = planted.events.sort_values(["host", "time"])
    incidents = events["incident"].to_numpy() if "incident" in events else _incidents(events)
    log = {
        "sequence_id": "h" + events["host"].astype(str),
        "time": events["time"].round(1),
        "marker": "m" + events["marker"].astype(str),
    }
    edges = [(f"m{it.source}", f"m{it.target}", it.chance, it.delay) for it in planted.edges]
    return Scenario(
        pd.DataFrame(log).reset_index(drop=True),
        pd.DataFrame(edges, columns=["source", "target", "chance", "delay"]),
        pd.DataFrame({"incident": incidents}),
    )


def ring(hosts: int = 40) -> pd.DataFrame:
    """The topology of the scenario `neighbours`: source, target."""
    links = [(f"h{host}", f"h{(host + 1) % hosts}") for host in range(hosts)]
    return pd.DataFrame(links, columns=["source", "target"])


def daily(rng: Generator, count: int, days: int) -> np.ndarray:
    """Times that crowd into working hours."""
    return rng.integers(days, size=count) * DAY + rng.normal(14, 2.5, count) % 24 * HOUR


def background(rng: Generator, hosts: int, markers: int, days: int, each: float) -> pd.DataFrame:
    """About `each` events for a host and a marker. Hosts differ in how busy they are, and in which
    markers they raise."""
    mean = each * rng.lognormal(0, 0.7, (hosts, 1)) * rng.gamma(1, 1, (hosts, markers))
    counts = rng.poisson(mean).ravel()
    host, marker = np.divmod(np.repeat(np.arange(hosts * markers), counts), markers)
    return pd.DataFrame({"host": host, "time": daily(rng, len(host), days), "marker": marker})


def spread(
    rng: Generator,
    events: pd.DataFrame,
    edges: Sequence[Edge],
    land: Callable[[pd.Series], pd.Series] = lambda hosts: hosts,
) -> pd.DataFrame:
    """The events with all their descendants. `land` gives the hosts of effects from the causes'."""
    generations = [events.assign(incident=_incidents(events))]
    while len(parents := generations[-1]):
        children = [generations[0][:0]]
        for edge in edges:
            could = (parents["marker"] == edge.source) & (parents["time"] / DAY).between(*edge.days)
            hit = parents[could & (rng.random(len(parents)) < edge.chance)]
            times = hit["time"] + rng.lognormal(np.log(edge.delay), 0.6, len(hit))
            children.append(hit.assign(host=land(hit["host"]), marker=edge.target, time=times))
        generations.append(pd.concat(children))
    return pd.concat(generations)


def flapping(markers: int) -> list[Edge]:
    """Every second marker sets itself off again."""
    return [Edge(marker, marker, 0.5, 20) for marker in range(0, markers, 2)]


def separate(count: int, delay: float = 30) -> list[Edge]:
    """So many edges with no marker in common: m0 to m1, m2 to m3, and so on."""
    return [Edge(2 * k, 2 * k + 1, 0.5, delay) for k in range(count)]


def storms(rng: Generator, hosts: int, markers: int, days: int, count: int) -> pd.DataFrame:
    """An unlogged cause raises every marker on one host for about an hour, `count` times."""
    storm = np.repeat(np.arange(count), rng.poisson(40, count))
    time = daily(rng, count, days)[storm] + rng.exponential(1800, len(storm))
    host = rng.integers(hosts, size=count)[storm]
    marker = rng.integers(markers, size=len(storm))
    return pd.DataFrame({"host": host, "time": time, "marker": marker, "storm": storm})


def jobs(
    rng: Generator,
    hosts: int,
    markers: Iterable[int],
    days: int,
    periods: Sequence[float],
    chance: float,
) -> pd.DataFrame:
    """Each marker runs on a timer with one of the `periods`, the same on every host, and logs on
    a run with this `chance`."""
    parts = []
    for marker in markers:
        period = rng.choice(periods)
        slots = np.arange(rng.uniform(0, min(period, 1800)), days * DAY, period)
        host, slot = np.nonzero(rng.random((hosts, len(slots))) < chance)
        time = slots[slot] + rng.exponential(1.5, len(slot))
        parts.append(pd.DataFrame({"host": host, "time": time, "marker": marker}))
    return pd.concat(parts)


def polled(rng: Generator, events: pd.DataFrame, every: float = 60) -> pd.DataFrame:
    """Each marker is noticed only by its own check, which runs at its own moment of the period."""
    phase = rng.uniform(0, every, events["marker"].max() + 1)[events["marker"]]
    return events.assign(time=np.ceil((events["time"] - phase) / every) * every + phase)


def short_storms(rng: Generator) -> pd.DataFrame:
    """A background, and storms of eight alarms within two seconds."""
    short = storms(rng, 20, 15, 30, 600).groupby("storm").head(8)
    starts = short.groupby("storm")["time"].transform("min")
    short = short.assign(time=starts + rng.uniform(0, 2, len(short)))
    return pd.concat([background(rng, 20, 15, 30, 10), short])


def _incidents(roots: pd.DataFrame) -> np.ndarray:
    """Each root opens an incident of its own, but the alarms of one storm share theirs."""
    own = np.arange(len(roots))
    if "storm" not in roots:
        return own
    return np.where(roots["storm"].notna(), len(roots) + roots["storm"], own).astype(int)


def _null_daily(rng: Generator) -> Planted:
    return Planted(background(rng, 20, 15, 30, 50))


def _null_flapping(rng: Generator) -> Planted:
    return Planted(spread(rng, background(rng, 20, 15, 30, 30), flapping(15)))


def _null_storms(rng: Generator) -> Planted:
    return Planted(pd.concat([background(rng, 20, 15, 30, 20), storms(rng, 20, 15, 30, 200)]))


def _null_own_times(rng: Generator) -> Planted:
    """After a common start, each marker comes at its own typical time, whatever the others do.
    Only the start may be taken for a cause."""
    case, marker = np.nonzero(rng.random((1500, 12)) < 0.6)
    time = rng.lognormal(np.log(600) + 0.3 * marker, 0.5)
    starts = pd.DataFrame({"host": np.arange(1500), "time": 0.0, "marker": 12})
    events = pd.concat([starts, pd.DataFrame({"host": case, "time": time, "marker": marker})])
    return Planted(events, [Edge(12, target) for target in range(12)])


def _five(rng: Generator, each: float = 30) -> Planted:
    return Planted(spread(rng, background(rng, 20, 15, 30, each), separate(5)), separate(5))


def _five_large(rng: Generator) -> Planted:
    return _five(rng, each=300)


def _hub(rng: Generator) -> Planted:
    edges = [Edge(0, target, 0.4, 10 + 4 * target) for target in range(1, 26)]
    return Planted(spread(rng, background(rng, 20, 26, 30, 15), edges), edges)


def _mixed(rng: Generator) -> Planted:
    """A network without cycles, with delays from 2 seconds to 20 minutes, flapping and storms."""
    order = rng.permutation(20)
    pairs = [(order[i], order[j]) for i in range(20) for j in range(i + 1, 20)]
    edges = [
        Edge(pairs[k][0], pairs[k][1], rng.uniform(0.2, 0.5), 2 * 600 ** rng.random())
        for k in rng.choice(len(pairs), 25, replace=False)
    ]
    roots = pd.concat([background(rng, 20, 20, 30, 15), storms(rng, 20, 20, 30, 50)])
    return Planted(spread(rng, roots, edges + flapping(20)), edges)


def _shift(rng: Generator) -> Planted:
    """Of ten edges, the first two begin on day 12, and the next two end on day 20."""
    edges = separate(10)
    for index, days in enumerate([(12, 99), (12, 99), (0, 20), (0, 20)]):
        edges[index] = edges[index]._replace(days=days)
    return Planted(spread(rng, background(rng, 20, 20, 30, 40), edges), edges)


def _neighbours(rng: Generator) -> Planted:
    """Forty hosts in a `ring`. Each effect shows on a host next to that of its cause."""

    def next_door(hosts: pd.Series) -> pd.Series:
        return (hosts + rng.choice([-1, 1], len(hosts))) % 40

    edges = [Edge(k, k + 1, 0.5, 30) for k in range(15) if k % 4 != 3]
    return Planted(spread(rng, background(rng, 40, 16, 30, 20), edges, next_door), edges)


def _null_timers(rng: Generator) -> Planted:
    return Planted(jobs(rng, 6, range(12), 4, _PERIODS, 0.5))


def _null_nightly(rng: Generator) -> Planted:
    return Planted(jobs(rng, 20, range(12), 60, (DAY,), 0.8))


def _null_polled(rng: Generator) -> Planted:
    """Short storms, seen through checks. Whichever check runs first seems to cause the others."""
    return Planted(polled(rng, short_storms(rng)))


def _timers_mixed(rng: Generator) -> Planted:
    """Five edges, two of whose sources run on timers, among other timers."""
    edges = [Edge(0, 12, 0.3, 30), Edge(1, 13, 0.3, 30)]
    edges += [Edge(source, source + 1, 0.5, 30) for source in (14, 16, 18)]
    others = background(rng, 6, 8, 4, 60)
    timed = jobs(rng, 6, range(12), 4, _PERIODS, 0.5)
    roots = pd.concat([timed, others.assign(marker=others["marker"] + 12)])
    return Planted(spread(rng, roots, edges), edges)


def _chatter(rng: Generator) -> Planted:
    """Five slow edges in a log that is nearly all one marker."""
    edges = separate(5, delay=1800)
    marker = np.r_[rng.integers(10, size=1200), np.full(600_000, 10)]
    host, time = rng.integers(2, size=len(marker)), rng.uniform(0, 10 * DAY, len(marker))
    roots = pd.DataFrame({"host": host, "time": time, "marker": marker})
    return Planted(spread(rng, roots, edges), edges)


def _mutual(rng: Generator) -> Planted:
    """Four pairs that set each other off, one way three times as often as the other."""
    edges = []
    for k in range(0, 8, 2):
        edges += [Edge(k, k + 1, 0.6, 30), Edge(k + 1, k, 0.2, 30)]
    return Planted(spread(rng, background(rng, 20, 15, 30, 30), edges), edges)


def _stray_year(rng: Generator) -> Planted:
    """`five`, with one row whose clock was not set."""
    events, edges = _five(rng)
    events = events.assign(time=events["time"] + 55 * 365 * DAY)
    return Planted(pd.concat([events, events[:1].assign(time=0.0, incident=-1)]), edges)


def _trips(rng: Generator) -> Planted:
    """A fault (m0 to m5) stops a machine, which raises a dozen alarms within seconds, many in the
    same second and some twice. More follow as it restarts. Only its incidents are scored, so it
    lists no edges."""
    alarms, rows = [rng.choice(np.arange(6, 40), 14, replace=False) for _ in range(6)], []
    for storm, start in enumerate(rng.uniform(0, 60 * DAY, 400)):
        host, fault = rng.integers(8), int(rng.integers(6))
        raised = alarms[fault][rng.random(14) < 0.85]
        raised = np.r_[raised, raised[rng.random(len(raised)) < 0.2]]
        at_stop = 1 + rng.exponential(2, len(raised))
        at_restart = rng.lognormal(np.log(400), 0.5) + rng.exponential(5, 3)
        waits, markers = np.r_[0, at_stop, at_restart], [fault, *raised, 40, 41, 42]
        for wait, marker in zip(waits, markers, strict=True):
            rows.append((host, np.floor(start + wait), marker, storm))
    others = background(rng, 8, 37, 60, 8)
    stops = pd.DataFrame(rows, columns=["host", "time", "marker", "storm"])
    roots = pd.concat([stops, others.assign(marker=others["marker"] + 6)])
    return Planted(spread(rng, roots, [Edge(marker, marker, 0.6, 60) for marker in (7, 8)]))


def _both_needed(rng: Generator) -> Planted:
    """m8 follows m0 and m1 a day later, but only where they came within an hour of each other.
    m9 follows m2 alone, two times in three, six hours later."""
    host, time = rng.integers(60, size=300), rng.uniform(0, 360 * DAY, 300) // HOUR * HOUR
    times = {
        0: time,
        1: time + rng.choice([0, 0, -1800, 1800], 300),
        8: time + rng.normal(DAY, 1800, 300),
    }
    stops = [
        pd.DataFrame({"host": host, "time": at, "marker": marker, "storm": np.arange(300)})
        for marker, at in times.items()
    ]
    plain = Edge(2, 9, 2 / 3, 6 * HOUR)
    roots = pd.concat([background(rng, 60, 8, 360, 10), *stops])
    return Planted(spread(rng, roots, [plain]), [Edge(0, 8), Edge(1, 8), plain])


def cases(rng: Generator, steps: Sequence[Edge], count: int = 2000) -> Planted:
    """So many cases that start at m0. After each event, one of its marker's `steps` is taken by
    their chances, until a marker has none."""
    rows = []
    for case, time in enumerate(daily(rng, count, 700)):
        marker = 0
        rows.append((case, time, marker))
        while choices := [step for step in steps if step.source == marker]:
            step = choices[rng.choice(len(choices), p=[it.chance for it in choices])]
            time, marker = time + rng.lognormal(np.log(step.delay), 0.5), step.target
            rows.append((case, time, marker))
    events = pd.DataFrame(rows, columns=["host", "time", "marker"])
    return Planted(events.assign(incident=events["host"]), steps)


def _slow_steps(rng: Generator) -> Planted:
    """Cases in a process whose steps take from seconds to a month."""
    steps = [
        Edge(0, 1, 1.0, 20),
        Edge(1, 2, 0.7, 5400),
        Edge(1, 3, 0.3, 600),
        Edge(2, 4, 1.0, 2 * DAY),
        Edge(3, 4, 1.0, 5 * DAY),
        Edge(4, 5, 0.9, 30 * DAY),
        Edge(4, 1, 0.1, DAY),
    ]
    return cases(rng, steps)


SCENARIOS: dict[str, Callable[[Generator], Planted]] = {
    "null-daily": _null_daily,
    "null-flapping": _null_flapping,
    "null-storms": _null_storms,
    "null-own-times": _null_own_times,
    "five": _five,
    "five-large": _five_large,
    "hub": _hub,
    "mixed": _mixed,
    "shift": _shift,
    "neighbours": _neighbours,
    "null-timers": _null_timers,
    "null-nightly": _null_nightly,
    "null-polled": _null_polled,
    "timers-mixed": _timers_mixed,
    "chatter": _chatter,
    "mutual": _mutual,
    "stray-year": _stray_year,
    "trips": _trips,
    "both-needed": _both_needed,
    "slow-steps": _slow_steps,
}


def _write(name: str, folder: str, seed: str = "0") -> None:
    """events.csv, edges.csv, and the true incidents as roots.csv; topology.csv if there is one."""
    files = dict(zip(("events", "edges", "roots"), scenario(name, int(seed)), strict=True))
    if name == "neighbours":
        files["topology"] = ring()
    Path(folder).mkdir(parents=True, exist_ok=True)
    for file, table in files.items():
        table.to_csv(Path(folder, f"{file}.csv"), index=False)


if __name__ == "__main__":
    _write(*sys.argv[1:])
