"""The network as the user sees it: the tables of edges and of markers, and an edge's evidence,
which is the target's count by its delay before and after the source."""

from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.arrays import Arrays, ranges
from lantern_core.analysis.change import first_shares
from lantern_core.analysis.counts import UNPROVEN, plain_counts
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.groups import GROUP_KINDS
from lantern_core.models.hawkes.look_back import LookBack
from lantern_core.models.hawkes.network import HawkesFit
from lantern_core.models.hawkes.observation import links_of
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.models.hawkes.significance import RELATIONS, judge_edges

_PROVISIONAL_EDGES = 10_000
_SCHEDULES = ("", "timer", "polled")
_COLUMNS = (
    *("source", "target", "score", "significant", "support", "probability", "median_delay"),
    *("generator_score", "q_value", "relation", "direction_q_value"),
    *("probability_low", "probability_high", "crossing"),
)
_BINS_EACH_WAY = 12
_MOST_SOURCES = 200_000  # a marker with more events is counted on an even sample of them


def provisional_edges(log: EventLog, names: pd.Index) -> pd.DataFrame:
    """A first network that needs no fit: how often the target directly follows the source."""
    later = np.flatnonzero((log.gaps > 0) & (log.markers != np.roll(log.markers, 1)))
    keys = log.markers[later - 1] * log.marker_count + log.markers[later]
    keys, counts = np.unique(keys, return_counts=True)
    best = np.argsort(-counts, kind="stable")[:_PROVISIONAL_EDGES]
    source, target = np.divmod(keys[best], log.marker_count)
    return pd.DataFrame(
        {"source": names[source], "target": names[target], "score": counts[best].astype(float)}
    )


def describe_edges(fit: HawkesFit, log: EventLog) -> Arrays:
    """The columns of the edge table, best edge first. A marker is not its own edge."""
    order = np.argsort(-fit.score, kind="stable")
    order = order[(fit.source != fit.target)[order]]
    margin = 1.96 * fit.error
    columns = judge_edges(fit, log.marker_count) | {
        "source": fit.source,
        "target": fit.target,
        "score": fit.score,
        "support": fit.support,
        "probability": np.minimum(fit.probability, 1),
        "probability_low": np.clip(fit.probability - margin, 0, 1),
        "probability_high": np.minimum(fit.probability + margin, 1),
        "median_delay": fit.median_delay,
        "within": fit.within,
        "count": fit.count,
        "group": fit.tests["group"],
        "group_kind": fit.tests["group_kind"],
    }
    if fit.crossing is not None:
        columns["crossing"] = fit.crossing
    edges = {name: column[order] for name, column in columns.items()}
    edges["group_kind"] *= edges["relation"] > 0
    return edges | plain_counts(fit, log, edges)


def count_edges(edges: Arrays) -> dict[str, int]:
    """How many of the edges from `describe_edges` there are, in all and of each relation."""
    _, together, triggers = np.bincount(edges["relation"], minlength=len(RELATIONS)).tolist()
    return {"candidates": len(edges["relation"]), "significant": triggers, "together": together}


def edge_frame(edges: Arrays, generator_score: np.ndarray, names: pd.Index) -> pd.DataFrame:
    """`Model.edges`, from the columns of `describe_edges` and the markers' `names`."""
    figures = edges | {"generator_score": generator_score}
    columns: dict[str, Any] = {
        name: column.astype(float) for name, column in figures.items() if name in _COLUMNS
    }
    columns |= {end: names[edges[end]] for end in ("source", "target")}
    columns["relation"] = pd.Index(RELATIONS)[edges["relation"]]
    columns["significant"] = edges["relation"] == RELATIONS.index("triggers")
    return pd.DataFrame({name: columns[name] for name in _COLUMNS if name in columns}, copy=False)


def count_frame(edges: Arrays, names: pd.Index) -> pd.DataFrame:
    """The last columns of `Model.edges`: the plain counts, and the causes that come together."""
    counts = {name: edges[name] for name in ("within", "source_events", "followed", "expected")}
    grouped = np.flatnonzero(edges["group_kind"])
    members = pd.Series(names[edges["source"][grouped]], grouped).sort_values()
    keys = [edges[name][members.index] for name in ("target", "group")]
    groups = np.full(len(edges["source"]), "", object)
    groups[members.index] = members.groupby(keys).transform(" & ".join)
    return pd.DataFrame(counts).assign(
        unproven=pd.Index(UNPROVEN)[edges["unproven"]],
        cause_group=pd.Index(groups, dtype="str"),
        group_kind=pd.Index(GROUP_KINDS)[edges["group_kind"]],
    )


def schedule_frame(log: EventLog, process: HawkesProcess) -> pd.DataFrame:
    """The last columns of `Model.markers`: schedule, period, chatter and ends."""
    kinds, periods = np.zeros(log.marker_count, np.int64), np.full(log.marker_count, np.nan)
    if schedules := process.schedules:
        kinds[schedules.jobs], kinds[schedules.polled] = 1, 2
        periods[kinds > 0] = [float(f"{it:.5g}") for it in schedules.periods[kinds > 0]]
    is_chatter = np.zeros(log.marker_count, bool)
    if process.lanes is not None and not process.stepwise:
        is_chatter = process.lanes > 0
    last = log.moments[log.offsets[1:] - 1]  # Events that tie for the end share it.
    tied = log.offsets[1:] - last
    ends = np.bincount(log.markers[ranges(last, tied)], np.repeat(1 / tied, tied), log.marker_count)
    columns = {"period": periods, "chatter": is_chatter, "ends": ends}
    return pd.DataFrame({"schedule": pd.Index(_SCHEDULES)[kinds]} | columns)


def marker_frame(log: EventLog, edges: Arrays, names: pd.Index) -> pd.DataFrame:
    """`Model.markers`. A marker's influence is the other markers' events put down to it."""
    return pd.DataFrame(
        {
            "marker": names,
            "events": log.counts,
            "starts": np.bincount(log.markers, first_shares(log), len(names)),
            "influence": np.bincount(edges["source"], edges["support"], len(names)),
        }
    )


def delay_counts(log: EventLog, process: HawkesProcess, source: int, target: int) -> pd.DataFrame:
    """Bins of delay from `start` to `end`, negative where the target came first, with the pairs
    `observed` and those `expected` if the target owed nothing to any event. Ties, if there are
    any, are a row from 0 to 0. An edge that mostly crosses is counted in the neighbours."""
    (edge,) = process.find(np.array([source]), np.array([target]))
    curve, crosses = _curve(process, edge)
    sequences, ages = _viewpoints(log, source, crosses and log.neighbours is not None)
    step = 1 + len(ages) // _MOST_SOURCES
    sequences, ages = sequences[::step], ages[::step]

    gaps = log.gaps[log.gaps > 1e-9 * log.typical_gap]
    tick = float(f"{gaps.min():.6g}") if len(gaps) else 1.0
    width = _bin_width(curve, process.bounds, log.typical_gap, tick)
    steps = np.arange(_BINS_EACH_WAY + 1) * width
    # Half a tick beyond each bound, so that rounding moves no pair across.
    cuts = np.r_[-steps[::-1] - tick / 2, steps + tick / 2]
    of_target = log.markers == target
    keys = log.sequences[of_target] + 1j * log.times[of_target]  # which sort by sequence, then time
    observed = np.diff([np.searchsorted(keys, sequences + 1j * (ages + it)).sum() for it in cuts])
    if source == target:
        observed[_BINS_EACH_WAY] -= len(ages)
    expected = np.diff([_expected_by(log, process, of_target, sequences, ages + it) for it in cuts])

    bounds = np.r_[-steps[::-1], steps] + 0.0
    columns = {"observed": step * observed, "expected": step * expected}
    counts = pd.DataFrame({"start": bounds[:-1], "end": bounds[1:]} | columns)
    return counts[(counts["start"] < counts["end"]) | (observed > 0)].reset_index(drop=True)


def _curve(process: HawkesProcess, edge: int) -> tuple[np.ndarray | None, bool]:
    if edge < 0:
        return None, False
    within = process.hazard[edge]
    if process.crossing is not None and process.crossing[edge].max() > within.max():
        return process.crossing[edge], True
    return within, False


def _viewpoints(log: EventLog, source: int, across: bool) -> tuple[np.ndarray, np.ndarray]:
    """The sequences in which each event of the source could act, and its time as an age there."""
    events = np.flatnonzero(log.markers == source)
    sequences = log.sequences[events]
    if not across:
        return sequences, log.times[events]
    links = links_of(log, LookBack.plain(log, 1))
    degrees = np.diff(links.offsets)[sequences] - 1
    link = ranges(links.offsets[sequences] + 1, degrees)
    return links.others[link], np.repeat(log.times[events], degrees) + links.shifts[link]


def _bin_width(curve: np.ndarray | None, bounds: np.ndarray, gap: float, tick: float) -> float:
    """A round number of ticks, such that the bins reach past the delays that the edge favours."""
    reach = 4 * gap
    if curve is not None:
        evidence = np.cumsum(np.r_[0, (curve / curve.max()) ** 2 * np.diff(bounds)])
        reach = 2 * np.interp(0.9 * evidence[-1], evidence, bounds)
    wanted = max(reach / _BINS_EACH_WAY, tick)
    rounds = 10 ** np.floor(np.log10(wanted)) * np.array([1, 2, 5, 10])
    width = rounds[np.abs(np.log(rounds / wanted)).argmin()]
    return float(width if width > 100 * tick else tick * max(round(width / tick), 1))


def _expected_by(
    log: EventLog,
    process: HawkesProcess,
    of_target: np.ndarray,
    sequences: np.ndarray,
    ages: np.ndarray,
) -> float:
    """The target's events expected in these sequences by these ages, summed. In a stream they
    follow the sequence's own rate and the rhythm; in cascades, the ages at which it tends to come,
    and the sequence's size."""
    if not log.is_stream:
        shares = log.sizes[sequences] / len(log.times)
        return float(shares @ np.searchsorted(np.sort(log.times[of_target]), ages))
    counts = np.bincount(log.sequences[of_target], minlength=len(log))
    rates = np.divide(counts, process.rhythm.spans(log), where=log.durations > 0, out=0.0 * counts)
    origins, ages = log.origins[sequences], np.clip(ages, 0, log.durations[sequences])
    passed = process.rhythm.integral(origins + ages) - process.rhythm.integral(origins)
    return float(rates[sequences] @ passed)
