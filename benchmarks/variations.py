"""Other timers, polls, chatter and processes than those of `scenarios.py`, to test each kind."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.scenarios import (
    DAY,
    HOUR,
    SCENARIOS,
    Edge,
    Planted,
    background,
    cases,
    daily,
    jobs,
    polled,
    separate,
    short_storms,
    spread,
)


def _shifted(events: pd.DataFrame, markers: int) -> pd.DataFrame:
    return events.assign(marker=events["marker"] + markers)


def _null_odd_periods(rng: Generator) -> Planted:
    return Planted(jobs(rng, 5, range(10), 6, (97.3, 420, 840, 1260, 5400), 0.6))


def _null_weekly(rng: Generator) -> Planted:
    others = _shifted(background(rng, 20, 6, 200, 40), 8)
    return Planted(pd.concat([jobs(rng, 20, range(8), 200, (7 * DAY,), 0.9), others]))


def _null_drifting(rng: Generator) -> Planted:
    """Each job has its own phase on each host, and a clock that runs a little fast or slow."""
    events = jobs(rng, 6, range(10), 3, (300,), 0.9)
    at = events["host"], events["marker"]
    phases, speeds = rng.uniform(0, 300, (6, 10)), rng.normal(1, 1e-4, (6, 10))
    return Planted(events.assign(time=(events["time"] + phases[at]) * speeds[at]))


def _null_outages(rng: Generator) -> Planted:
    """A host's jobs stop and start together."""
    events, is_up = jobs(rng, 6, range(8), 6, (300, 600), 0.7), rng.random((6, 100)) < 0.4
    return Planted(events[is_up[events["host"], (events["time"] // (2 * HOUR)).astype(int)]])


def _null_mixed_polls(rng: Generator) -> Planted:
    """A third of the markers are polled every 30 seconds, and a third every 137."""
    events = short_storms(rng)
    fast, slow, at_once = (events[events["marker"] // 5 == third] for third in range(3))
    return Planted(pd.concat([polled(rng, fast, 30), polled(rng, slow, 137), at_once]))


def _null_polls_by_host(rng: Generator) -> Planted:
    hosts = short_storms(rng).groupby("host")
    return Planted(pd.concat([polled(rng, events, 300) for _, events in hosts]))


def _polled_edges(rng: Generator) -> Planted:
    edges = [Edge(2 * k, 2 * k + 1, 0.5, delay) for k, delay in enumerate((30, 60, 100, 200, 600))]
    return Planted(polled(rng, spread(rng, background(rng, 20, 15, 30, 30), edges)), edges)


def _effects_of_jobs(rng: Generator) -> Planted:
    """Three markers only ever follow a job, and one job's marker has another cause too."""
    edges = [Edge(0, 8, 0.3, 3), Edge(1, 9, 0.1, 60), Edge(2, 10, 0.8, 10), Edge(11, 3, 0.5, 20)]
    timed = jobs(rng, 6, range(8), 4, (420, 840, 3600), 0.5)
    roots = pd.concat([timed, _shifted(background(rng, 6, 2, 4, 80), 11)])
    return Planted(spread(rng, roots, edges), edges)


def _steady(rng: Generator, count: int, markers: Sequence[int]) -> pd.DataFrame:
    host, time = rng.integers(4, size=count), rng.uniform(0, 10 * DAY, count)
    return pd.DataFrame({"host": host, "time": time, "marker": rng.choice(markers, count)})


def _amid(rng: Generator, chatter: pd.DataFrame) -> Planted:
    edges = separate(5, delay=1800)
    return Planted(spread(rng, pd.concat([background(rng, 4, 10, 10, 60), chatter]), edges), edges)


def _three_chatter(rng: Generator) -> Planted:
    return _amid(rng, _steady(rng, 150_000, [10, 11, 12]))


def _chatter_in_bursts(rng: Generator) -> Planted:
    starts = _steady(rng, 300, [10])
    bursts = starts.loc[starts.index.repeat(500)]
    return _amid(rng, bursts.assign(time=bursts["time"] + rng.uniform(0, 900, len(bursts))))


def _heartbeat(rng: Generator) -> Planted:
    return _amid(rng, jobs(rng, 4, [10], 10, (25,), 1.0))


def _flapping_targets(rng: Generator) -> Planted:
    echoes = [Edge(marker, marker, 0.6, 20) for marker in range(1, 10, 2)]
    roots = background(rng, 20, 15, 30, 100)
    return Planted(spread(rng, roots, separate(5) + echoes), separate(5))


def _three_as_one(rng: Generator) -> Planted:
    """m0, m1 and m2 only ever come at the same moment, two hours before m8."""
    host, time = rng.integers(30, size=200), rng.uniform(0, 200 * DAY, 200)
    times = {0: time, 1: time, 2: time, 8: time + rng.lognormal(np.log(2 * HOUR), 0.3, 200)}
    stops = [pd.DataFrame({"host": host, "time": at, "marker": it}) for it, at in times.items()]
    others = _shifted(background(rng, 30, 6, 200, 15), 3)
    return Planted(pd.concat([others, *stops]), [Edge(source, 8) for source in range(3)])


def _rework(rng: Generator) -> Planted:
    """A process with a step there and back."""
    steps = [
        Edge(0, 1, 1.0, HOUR),
        Edge(1, 2, 0.4, DAY),
        Edge(2, 1, 1.0, 3 * DAY),
        Edge(1, 3, 0.6, 60),
        Edge(3, 4, 0.8, 60 * DAY),
        Edge(3, 5, 0.2, 5),
        Edge(5, 6, 1.0, 14 * DAY),
    ]
    return cases(rng, steps, 300)


def _steps_with_comments(rng: Generator) -> Planted:
    """`slow-steps`, with a marker that comes every 20 days while a case is open."""
    events, steps = SCENARIOS["slow-steps"](rng)
    spans = events.groupby("host")["time"].agg(["min", "max"])
    spans = spans.loc[spans.index.repeat(rng.poisson((spans["max"] - spans["min"]) / 20 / DAY))]
    time = rng.uniform(spans["min"], spans["max"])
    comments = {"host": spans.index, "time": time, "marker": 9, "incident": spans.index}
    return Planted(pd.concat([events, pd.DataFrame(comments)]), steps)


def _parallel_steps(rng: Generator) -> Planted:
    """After m1, two branches run side by side."""
    steps = [(0, 1, 600), (1, 2, 2 * DAY), (1, 3, 3 * DAY), (2, 4, 30 * DAY), (3, 5, HOUR)]
    times = {0: daily(rng, 1500, 500)}
    for source, target, delay in steps:
        times[target] = times[source] + rng.lognormal(np.log(delay), 0.5, 1500)
    events = [
        pd.DataFrame({"host": range(1500), "time": at, "marker": it}) for it, at in times.items()
    ]
    return Planted(pd.concat(events), [Edge(one, other, 1.0, delay) for one, other, delay in steps])


VARIATIONS: dict[str, Callable[[Generator], Planted]] = {
    "null-odd-periods": _null_odd_periods,
    "null-weekly": _null_weekly,
    "null-drifting": _null_drifting,
    "null-outages": _null_outages,
    "null-mixed-polls": _null_mixed_polls,
    "null-polls-by-host": _null_polls_by_host,
    "polled-edges": _polled_edges,
    "effects-of-jobs": _effects_of_jobs,
    "three-chatter": _three_chatter,
    "chatter-in-bursts": _chatter_in_bursts,
    "heartbeat": _heartbeat,
    "flapping-targets": _flapping_targets,
    "three-as-one": _three_as_one,
    "rework": _rework,
    "steps-with-comments": _steps_with_comments,
    "parallel-steps": _parallel_steps,
}
