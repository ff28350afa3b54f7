"""Synthetic logs with a known network: cascades, and streams of alarms."""

import heapq
from collections.abc import Sequence

import numpy as np
import pandas as pd

from eventlens_base.arrays import offsets_of, ranges
from eventlens_base.compiling import compiled
from lantern_core.data.log import DataError

_DAY = 86_400.0
_FASTEST, _SLOWEST = 5.0, 300.0  # seconds: the range of the edges' mean delays
_FLAP = {"probability": 0.45, "delay": 15.0}
_STORM_EVENTS, _STORM_SECONDS = 30, 1200.0
_MOST_GROWTH = 200  # events for each one that nothing caused


def simulate_events(
    *,
    markers: int | None = None,
    sequences: int = 1000,
    degree: float = 3.0,
    length: int = 6,
    seed: int = 0,
    names: Sequence[str] | None = None,
    chance: float = 1.0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Cascades over a random network, by the recipe of the LANTERN paper's Section 3.

    Every pair of markers is an edge with the same chance. A cascade starts at a random marker that
    has descendants, and crosses edges after Rayleigh delays. It reaches a marker once.

    Args:
        markers: How many there are. By default, as many as `names`, or 100.
        sequences: How many cascades to draw.
        degree: A marker's number of descendants, on average.
        length: The most events in a cascade. It ends sooner if it can go no further.
        seed: The same seed gives the same log.
        names: The markers' names. By default they are numbered.
        chance: The chance that a cascade crosses each edge that it comes to.

    Returns:
        The log (sequence_id, time, marker) and its true network (source, target).
    """
    if markers is None:
        markers = 100 if names is None else len(names)
    if markers < 2 or sequences < 1 or length < 1 or seed < 0:
        raise DataError(
            "A simulation needs at least 2 markers, 1 sequence, a length of 1 and a seed of 0."
        )
    if not 0 < degree <= markers - 1:
        raise DataError(f"The degree must be above 0 and at most {markers - 1}, not {degree}.")
    if not 0 < chance <= 1:
        raise DataError(f"The chance must be above 0 and at most 1, not {chance}.")
    labels = _labels(markers, names)

    rng = np.random.default_rng(seed)
    pairs = markers * (markers - 1)
    edges = rng.choice(pairs, max(rng.binomial(pairs, degree / (markers - 1)), 1), replace=False)
    source, target = np.divmod(np.sort(edges), markers - 1)
    target += target >= source
    degrees = np.bincount(source, minlength=markers)

    times, reached = np.zeros((sequences, length)), np.full((sequences, length), -1)
    reached[:, 0] = rng.choice(np.flatnonzero(degrees), sequences)
    _spread(offsets_of(degrees), target, times, reached, chance, rng)
    happened = reached >= 0
    events = {
        "sequence_id": pd.RangeIndex(sequences).astype("str")[np.nonzero(happened)[0]],
        "time": times[happened],
        "marker": labels[reached[happened]],
    }
    return pd.DataFrame(events), pd.DataFrame({"source": labels[source], "target": labels[target]})


def simulate_stream(
    *,
    markers: int | None = None,
    sequences: int = 10,
    days: int = 30,
    events: int = 20_000,
    degree: float = 1.0,
    seed: int = 0,
    names: Sequence[str] | None = None,
    rhythm: bool = True,
    flapping: float = 0.0,
    storms: int = 0,
    crossing: float = 0.0,
    changes: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A stream of alarms over a random network, with the traits that mislead a search for it.

    Each sequence is a host with its own rate of each marker. Each event that nothing caused opens
    an incident, which spreads through a network without cycles.

    Args:
        markers: How many there are. By default, as many as `names`, or 15.
        sequences: How many hosts there are.
        days: How long the log lasts.
        events: How many events nothing caused, on all hosts together.
        degree: A marker's number of descendants, on average.
        seed: The same seed gives the same log.
        names: The markers' names. By default they are numbered.
        rhythm: Whether those events come mostly by day.
        flapping: The share of markers that set themselves off again.
        storms: How often an unlogged cause raises markers of all kinds on one host.
        crossing: The chance that an effect lands on an adjacent host of `ring_topology`.
        changes: How many edges begin or end in the middle half of the log.

    Returns:
        The log (sequence_id, time, marker, incident), in seconds, and its true network (source,
        target, probability, delay, start, end).
    """
    if markers is None:
        markers = 15 if names is None else len(names)
    if markers < 2 or min(sequences, days, events) < 1 or min(seed, storms, changes) < 0:
        raise DataError(
            "A simulated stream needs at least 2 markers, 1 sequence, 1 day and 1 event, "
            "and no negative setting."
        )
    if not (0 <= flapping <= 1 and 0 <= crossing <= 1):
        raise DataError("Flapping and crossing are shares, so they must be from 0 to 1.")
    if not 0 <= degree <= (markers - 1) / 2:
        raise DataError(f"The degree must be from 0 to {(markers - 1) / 2}, not {degree}.")
    labels = _labels(markers, names)

    rng = np.random.default_rng(seed)
    edges = _network(markers, round(degree * markers), changes, days * _DAY, rng)
    flappers = rng.permutation(markers)[: round(flapping * markers)]
    flaps = pd.DataFrame(
        {"source": flappers, "target": flappers, "start": 0, "end": np.inf} | _FLAP
    )
    roots = _roots(sequences, markers, days, events, storms, rhythm, rng)
    log = _descend(roots, pd.concat([edges, flaps]), markers, sequences, crossing, rng)
    log = log.take(np.lexsort((log["time"], log["host"])))
    table = {
        "sequence_id": _hosts(sequences)[log["host"]],
        "time": log["time"].to_numpy().round(3),
        "marker": labels[log["marker"]],
        "incident": log["incident"].to_numpy(),
    }
    named = edges.assign(source=labels[edges["source"]], target=labels[edges["target"]])
    return pd.DataFrame(table), named


def ring_topology(sequences: int) -> pd.DataFrame:
    """The neighbours between which `simulate_stream` lets effects cross.

    Args:
        sequences: How many hosts there are.

    Returns:
        A row (source, target) for each host and the next one in a ring.
    """
    hosts = _hosts(sequences)
    return pd.DataFrame({"source": hosts, "target": np.roll(hosts, -1)})


def _labels(markers: int, names: Sequence[str] | None) -> pd.Index:
    if names is not None and len(set(names[:markers])) < markers:
        raise DataError(f"{markers} markers need as many different names.")
    return pd.Index(np.arange(markers) if names is None else names[:markers]).astype("str")


@compiled()
def _spread(
    offsets: np.ndarray,
    targets: np.ndarray,
    times: np.ndarray,
    reached: np.ndarray,
    chance: float,
    rng: np.random.Generator,
) -> None:
    """Fill each row of `times` and `reached` from its source: the earliest arrival comes next."""
    seen = np.zeros(len(offsets), np.int64)  # 1 + the latest cascade that reached each marker
    for cascade in range(len(times)):
        arrivals, size = [(0.0, reached[cascade, 0])], 0
        while arrivals and size < times.shape[1]:
            time, marker = heapq.heappop(arrivals)
            if seen[marker] <= cascade:
                seen[marker] = cascade + 1
                times[cascade, size], reached[cascade, size] = time, marker
                size += 1
                for target in targets[offsets[marker] : offsets[marker + 1]]:
                    delay = np.sqrt(-np.log1p(-rng.random()))  # Rayleigh with a = 0 and b = 1
                    if chance == 1 or rng.random() < chance:
                        heapq.heappush(arrivals, (time + delay, target))


def _hosts(count: int) -> pd.Index:
    return "host-" + pd.RangeIndex(1, count + 1).astype("str")


def _network(
    markers: int, count: int, changes: int, span: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Edges run from earlier to later in a hidden order of the markers, so none is in a cycle."""
    pair = rng.choice(markers * (markers - 1) // 2, count, replace=False)
    later = ((1 + np.sqrt(1 + 8 * pair)) // 2).astype(np.int64)
    order = rng.permutation(markers)
    moment, index = span * rng.uniform(0.25, 0.75, count), np.arange(count)
    columns = {
        "source": order[pair - later * (later - 1) // 2],
        "target": order[later],
        "probability": rng.uniform(0.25, 0.55, count),
        "delay": np.exp(rng.uniform(np.log(_FASTEST), np.log(_SLOWEST), count)),
        "start": np.where((index < changes) & (index % 2 == 0), moment, 0.0),
        "end": np.where((index < changes) & (index % 2 == 1), moment, np.inf),
    }
    return pd.DataFrame(columns)


def _roots(
    hosts: int,
    markers: int,
    days: int,
    count: int,
    storms: int,
    rhythm: bool,
    rng: np.random.Generator,
) -> pd.DataFrame:
    def moments(size: int) -> np.ndarray:
        phase = rng.vonmises(0.0, 2.0 if rhythm else 0.0, size) / (2 * np.pi) + 0.5
        return (rng.integers(days, size=size) + phase) * _DAY

    rates = rng.gamma(3.0, size=(hosts, 1)) * rng.gamma(1.5, size=(hosts, markers))
    host, marker = np.divmod(rng.choice(rates.size, count, p=rates.ravel() / rates.sum()), markers)
    steady = pd.DataFrame({"host": host, "time": moments(count), "marker": marker})
    storm = np.repeat(np.arange(storms), _STORM_EVENTS)
    stormy = {
        "host": rng.integers(hosts, size=storms)[storm],
        "time": moments(storms)[storm] + _STORM_SECONDS * rng.gamma(1.5, size=len(storm)),
        "marker": rng.integers(markers, size=len(storm)),
    }
    roots = pd.concat([steady, pd.DataFrame(stormy)], ignore_index=True)
    return roots.assign(incident=roots.index)


def _descend(
    roots: pd.DataFrame,
    edges: pd.DataFrame,
    markers: int,
    hosts: int,
    crossing: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The roots and all their descendants, one generation at a time."""
    edge = {name: column.to_numpy() for name, column in edges.sort_values("source").items()}
    degrees = np.bincount(edge["source"], minlength=markers)
    generations = [roots]
    while len(parents := generations[-1]):
        marker = parents["marker"].to_numpy()
        tried = ranges(offsets_of(degrees)[marker], degrees[marker])
        parent = np.repeat(np.arange(len(parents)), degrees[marker])
        time = parents["time"].to_numpy()[parent]
        active = (edge["start"][tried] <= time) & (time < edge["end"][tried])
        fires = active & (rng.random(len(tried)) < edge["probability"][tried])
        fired, children = tried[fires], parents.take(parent[fires])
        if sum(map(len, generations)) + len(fired) > _MOST_GROWTH * len(roots):
            raise DataError(
                f"Each incident would grow to over {_MOST_GROWTH} events. Lower the degree."
            )
        crosses = (rng.random(len(fired)) < crossing) & (edge["source"] != edge["target"])[fired]
        generations.append(
            children.assign(
                host=(children["host"] + crosses * rng.choice([-1, 1], len(fired))) % hosts,
                time=children["time"] + edge["delay"][fired] * rng.gamma(3.0, 1 / 3, len(fired)),
                marker=edge["target"][fired],
            )
        )
    return pd.concat(generations)
