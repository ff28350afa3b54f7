"""The candidate edges into a batch of targets: sources that came shortly and strictly before them.

Each target's rate is fitted by itself, a batch of targets at a time. A row is an event of a target.
A cell is an edge's bin of delay. A pair is a row with the events of one cell that preceded it. A
cell's exposure is the time in which the source could have caused the target at that delay.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from eventlens_base import progress
from eventlens_base.arrays import Arrays, chunks, offsets_of, ranges
from eventlens_base.compiling import compiled
from lantern_core.data.log import EventArrays
from lantern_core.models.hawkes.observation import (
    Links,
    Observation,
    Windows,
    watched_until,
    windows_of,
)
from lantern_core.models.hawkes.timers import Timers

_PAIRS_AT_ONCE = 40_000  # fewer would leave the time to Python; more, leave the cache
_REGULAR = 0.1  # of its slots, filled by a marker whose events are regular
_MOSTLY_CUT = 0.5  # of the time for which a source is watched at the shortest delays
_LEAST_EXCESS = 1.05  # of pairs over the background; it is never known better than that
_GAIN_OF_A_STEP = 30.0  # enough to be clear among any number of pairs
_MOST_FOR_ACTIVITY = 3000  # events, on which the phases after any event are measured
_FEW = 64  # pairs: a cell with no more costs too little to be screened out
_LEAST_GAIN = 2.0  # over the background, that keeps a fuller cell: two standard errors
_SUMMED_IN_SINGLE = 1_000_000  # windows; over more, single precision would lose count


class Scan(NamedTuple):
    """What a compiled loop needs to go through the events around a batch's rows."""

    events: EventArrays  # the tracks
    links: Links
    bounds: np.ndarray  # [bins + 1]
    limits: np.ndarray  # [bins] the longest delay in each bin; the last has no limit
    offsets: np.ndarray  # [targets + 1] where each one's rows start
    sequences: np.ndarray  # [rows]
    weights: np.ndarray  # [rows]
    windows: Windows


@dataclass(frozen=True)
class Batch:
    """The events of some target markers, which are called rows. They are in order of target, and
    then as in the log."""

    observation: Observation
    targets: np.ndarray  # [targets] markers
    offsets: np.ndarray  # [targets + 1] where each one's rows start
    events: np.ndarray  # [rows] places in the log
    groups: np.ndarray  # [rows] places in `targets`
    sequences: np.ndarray  # [rows]
    weights: np.ndarray  # [rows] zero for an event that is given, not explained
    windows: Windows

    @classmethod
    def of(cls, observation: Observation, targets: np.ndarray) -> "Batch":
        log = observation.log
        by_marker, starts = log.by_marker
        counts = log.counts[targets]
        events = by_marker[ranges(starts[targets], counts)]
        return cls(
            observation,
            targets,
            offsets_of(counts),
            events,
            np.repeat(np.arange(len(targets)), counts),
            log.sequences[events],
            observation.event_weights[events],
            windows_of(log, observation.links, events),
        )

    @property
    def scan(self) -> Scan:
        observation = self.observation
        return Scan(
            observation.links.tracks,
            observation.links,
            observation.bounds,
            np.r_[observation.bounds[1:-1], np.inf],
            self.offsets,
            self.sequences,
            self.weights,
            self.windows,
        )

    @property
    def closing(self) -> np.ndarray:
        """[rows] how much of the rest of its sequence each takes from its marker's exposure. Once
        a marker that does not recur has come, there is no chance to see it come."""
        log = self.observation.log
        if (recurrence := log.recurrence[self.targets]).min(initial=1) == 1:
            return np.zeros(len(self.events))
        weights = self.observation.weights[self.sequences] * log.firsts[self.events]
        return (1 - recurrence)[self.groups] * weights

    @property
    def copies(self) -> np.ndarray:
        """[rows] how many events of its marker share each one's sequence and time."""
        keys = self.groups, self.observation.log.moments[self.events]
        runs = np.cumsum(np.diff(keys, prepend=-1).any(axis=0))
        return np.bincount(runs)[runs]

    def sum_by_target(self, values: np.ndarray) -> np.ndarray:
        """[targets] the sums of these values of the rows."""
        return np.bincount(self.groups, values, len(self.targets)).astype(np.float64)


class Pairs(NamedTuple):
    """Edges are grouped by target, cells by edge, and pairs by cell."""

    edge_offsets: np.ndarray  # [targets + 1]
    source: np.ndarray  # [edges]
    occurrences: np.ndarray  # [edges] of pairs of events
    closeness: np.ndarray  # [edges] the sum over those of 1 / (distance in events)
    marginal_gain: np.ndarray  # [edges] in log-likelihood over the background, for the edge alone
    is_screened: np.ndarray  # [edges] whether any of its cells was left out
    exposure: np.ndarray  # [edges, bins] time in which the source could have caused the target
    phase_ratios: np.ndarray  # the factors in that for periodic targets; no rows if there is none
    cell_offsets: np.ndarray  # [edges + 1]
    bin: np.ndarray  # [cells]
    excess: np.ndarray  # [cells] roughly how many more pairs there are than the background gives
    pair_offsets: np.ndarray  # [cells + 1]
    row: np.ndarray  # [pairs]
    parents: np.ndarray  # [pairs] how many
    delay: np.ndarray  # [pairs] their mean


class _Edges(NamedTuple):
    offsets: np.ndarray  # [targets + 1] where the edges into each one start
    source: np.ndarray  # [edges]


class _Tally(NamedTuple):
    """The edges as they are first listed."""

    edges: _Edges
    sums: np.ndarray  # [edges, 2] `Pairs.occurrences` and `Pairs.closeness`
    cells: np.ndarray  # [edges, bins, 3] the pairs, their sum of 1 / rate, and that of its square


class _Screening(NamedTuple):
    """The fields of `Pairs` with these names, but with `excess` for every bin of every edge."""

    marginal_gain: np.ndarray
    excess: np.ndarray
    is_screened: np.ndarray


def fit_in_batches(
    observation: Observation, fit: Callable[[Batch], Arrays], threads: int
) -> list[Arrays]:
    """The fits of runs of markers, in order. They do not depend on the number of threads."""

    def fit_run(targets: np.ndarray) -> Arrays:
        progress.report(0)
        return fit(Batch.of(observation, targets))

    costs = observation.costs
    runs = chunks(costs, _PAIRS_AT_ONCE)
    works = [partial(fit_run, targets) for targets in runs]
    return progress.parallel(works, [1 + costs[it].sum() for it in runs], min(threads, len(runs)))


def find_pairs(
    batch: Batch, rates: np.ndarray | None = None, timers: Timers | None = None
) -> Pairs:
    """Given the rows' `rates` without any edge, crowded cells that show no excess over them are
    left out, and get no exposure: in a stream, that is most of the pairs. The others get the
    exposure of one average event more, as a prior. The exposure of a periodic target allows for
    its `timers`."""
    observation, scan = batch.observation, batch.scan
    bins, sources = len(observation.bounds) - 1, len(observation.exposure)

    # Pages of these arrays beyond the edges found are never touched, so they cost no memory.
    earlier = batch.windows.cuts[:, 1] - batch.windows.cuts[:, 0]
    room = min(int(earlier.sum()), sources * len(batch.targets))
    edge_offsets, source = np.zeros(len(batch.targets) + 1, np.int64), np.empty(room, np.int64)
    precision = np.float32 if len(earlier) < _SUMMED_IN_SINGLE else np.float64
    sums, tallies = np.zeros((room, 2), precision), np.zeros((room, bins, 3), precision)
    slots, runs = np.zeros(sources, np.int32), np.zeros((room, 2), np.int64)
    inverse = np.ones(len(batch.events)) if rates is None else 1 / (rates * observation.bounds[-1])
    _tally(scan, inverse, slots, runs, _Tally(_Edges(edge_offsets, source), sums, tallies))
    found = slice(edge_offsets[-1])
    source, sums, tallies = source[found], sums[found], tallies[found]

    exposure = _open_exposure(
        batch, scan, _Edges(edge_offsets, source), observation.exposure[source]
    )
    gain, excess = np.zeros(len(source), np.float32), np.zeros(exposure.shape, np.float32)
    is_screened = np.zeros(len(source), bool)
    ratios = exposure[:0]
    if rates is not None and observation.look_back.stepwise:
        # However slow a step is, it has no rival: whatever follows twice is worth a fit.
        exposure += observation.mean_exposure.astype(np.float32)
        gain[sums[:, 0] > 1], excess = _GAIN_OF_A_STEP, tallies[:, :, 0]
    elif rates is not None:
        if timers and timers.periods[batch.targets].any():
            ratios = _allow_for_periods(
                batch, timers, _Edges(edge_offsets, source), tallies, exposure
            )
        exposure += observation.mean_exposure.astype(np.float32)
        _screen(tallies, observation.bounds[-1], exposure, _Screening(gain, excess, is_screened))
    cells = np.flatnonzero(tallies[:, :, 0] > 0)
    edge, bin_of = np.divmod(cells, bins)
    pair_offsets = offsets_of(tallies.reshape(-1, 3)[cells, 0].astype(np.int64))
    cursors = np.full((bins, len(source)), -1, np.int32)
    cursors[bin_of, edge] = pair_offsets[:-1]
    pairs = Pairs(
        edge_offsets,
        source,
        sums[:, 0].astype(np.float32),
        sums[:, 1].astype(np.float32),
        gain,
        is_screened,
        exposure,
        ratios,
        offsets_of(np.bincount(edge, minlength=len(source))),
        bin_of,
        excess.ravel()[cells],
        pair_offsets,
        np.empty(pair_offsets[-1], np.int32),
        np.zeros(pair_offsets[-1], np.float32),
        np.zeros(pair_offsets[-1], np.float32),
    )
    _fill(scan, slots, cursors, pairs)
    return pairs


def _allow_for_periods(
    batch: Batch, timers: Timers, edges: _Edges, tallies: np.ndarray, exposure: np.ndarray
) -> np.ndarray:
    """Weigh the exposure by the target's phase, for the edges that would otherwise show a gain,
    and return the factors.

    Among regular events, the look-back itself ends at a regular phase, which that leaves out. So in
    a stream, the delays that it mostly cuts off are dropped.
    """
    observation = batch.observation
    targets = np.repeat(batch.targets, np.diff(edges.offsets))
    is_periodic = timers.periods[targets] > 0
    if observation.log.is_stream:
        watched = exposure / np.diff(observation.bounds)
        is_cut = (timers.fills[targets] >= _REGULAR)[:, None] & (
            watched < _MOSTLY_CUT * watched[:, :1]
        )
        is_first = (tallies[:, :, 0] > 0).cumsum(axis=1) <= 1  # each edge keeps a cell
        tallies[is_cut & ~is_first], exposure[is_cut & ~is_first] = 0, 0
        tallies[is_cut, 1:] = 0
    gain, excess = np.zeros(len(exposure), np.float32), np.zeros_like(exposure)
    plain = exposure + observation.mean_exposure.astype(np.float32)
    screening = _Screening(gain, excess, np.zeros(len(gain), bool))
    _screen(tallies.copy(), observation.bounds[-1], plain, screening)
    ratios = np.ones_like(exposure)
    for edge in np.flatnonzero((gain >= _LEAST_GAIN) & is_periodic):
        source = edges.source[edge] % observation.log.marker_count
        ratios[edge] = timers.edge_ratios(source, targets[edge], observation.bounds)
    exposure *= ratios
    return ratios


def cells_of(pairs: Pairs, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells of these edges: each one's place in `edges`, and its own number."""
    lengths = pairs.cell_offsets[edges + 1] - pairs.cell_offsets[edges]
    return np.repeat(np.arange(len(edges)), lengths), ranges(pairs.cell_offsets[edges], lengths)


def activity_exposure(batch: Batch, timers: Timers) -> np.ndarray:
    """[targets, kinds * bins] to events of any marker: the same, were each lane one marker."""
    observation, count, scan = batch.observation, len(batch.targets), batch.scan
    channels, lanes = np.divmod(np.arange(len(observation.kind_exposure)), observation.links.lanes)
    source = np.tile(channels * observation.log.marker_count + lanes, count)
    totals = np.tile(observation.kind_exposure.astype(np.float32), (count, 1))
    edges = _Edges(len(lanes) * np.arange(count + 1), source)
    by_lane = scan.events._replace(markers=observation.look_back.lanes[scan.events.markers])
    exposure = _open_exposure(batch, scan._replace(events=by_lane), edges, totals)
    exposure = exposure.reshape(count, len(lanes), -1)
    periodic = np.flatnonzero(timers.periods[batch.targets] * (not observation.look_back.stepwise))
    for kind in range(len(lanes) if len(periodic) else 0):
        events = scan.links.events[by_lane.markers == lanes[kind]]
        events = events[:: 1 + len(events) // _MOST_FOR_ACTIVITY]
        for at in periodic:
            ratios = timers.exposure_ratios(batch.targets[at], events, observation.bounds)
            exposure[at, kind] *= ratios
    return exposure.reshape(count, -1)


def _open_exposure(batch: Batch, scan: Scan, edges: _Edges, totals: np.ndarray) -> np.ndarray:
    """[edges, bins] the time in which each source could have caused its target: the source's
    `totals`, less the time in which the target could not come again."""
    observation = batch.observation
    slots = np.zeros(len(observation.exposure), np.int32)
    _close(scan, batch.closing, observation.ends[batch.sequences], edges, slots, totals)
    return np.maximum(totals, 0, out=totals)


@compiled(error_model="numpy")
def _close(
    scan: Scan,
    closing: np.ndarray,
    ends: np.ndarray,
    edges: _Edges,
    slots: np.ndarray,
    exposure: np.ndarray,
) -> None:
    """Take out the time after each closing row, for the events around it."""
    times, markers, bounds = scan.events.times, scan.events.markers, scan.bounds
    links, windows = scan.links, scan.windows
    for target in range(len(scan.offsets) - 1):
        for edge in range(edges.offsets[target], edges.offsets[target + 1]):
            slots[edges.source[edge]] = edge + 1
        for row in range(scan.offsets[target], scan.offsets[target + 1]):
            if closing[row] == 0:
                continue
            for window in range(windows.offsets[row], windows.offsets[row + 1]):
                link, cuts = windows.links[window], windows.cuts[window]
                stop = scan.events.offsets[links.others[link] + 1]
                end = ends[row] + links.shifts[link]
                channel, depth = links.crosses[link], links.depths[link]
                for parent in range(cuts[0], min(cuts[3], cuts[1] + 2 * depth)):
                    edge = slots[channel * scan.events.marker_count + markers[parent]] - 1
                    if edge < edges.offsets[target]:
                        continue
                    since = windows.now[window] - times[parent]
                    until = watched_until(times, parent, stop, depth, end) - times[parent]
                    for b in range(len(bounds) - 2, -1, -1):
                        if bounds[b + 1] <= since:
                            break
                        time = min(until, bounds[b + 1]) - max(since, bounds[b])
                        exposure[edge, b] -= closing[row] * max(time, 0.0)


@compiled(error_model="numpy")
def _tally(
    scan: Scan, inverse_rates: np.ndarray, slots: np.ndarray, runs: np.ndarray, out: _Tally
) -> None:
    """List the edges. Tally each cell's pairs, and the sum of 1 / rate over them, whose mean is
    the cell's exposure if the source has no effect, and the sum of its square.

    `runs` holds each edge's latest pair, as a number for its row and bin, and its parents so far.
    """
    times, markers, marker_count = scan.events.times, scan.events.markers, scan.events.marker_count
    limits, weights, windows = scan.limits, scan.weights, scan.windows
    source, sums, tallies = out.edges.source, out.sums, out.cells
    bins, edges = len(limits), 0
    for target in range(len(scan.offsets) - 1):
        first_edge = edges
        for row in range(scan.offsets[target], scan.offsets[target + 1]):
            if weights[row] == 0:
                continue
            value = np.float32(weights[row] * inverse_rates[row])
            square = np.float32(weights[row] * inverse_rates[row] ** 2)
            for window in range(windows.offsets[row], windows.offsets[row + 1]):
                first, stop = windows.cuts[window, 0], windows.cuts[window, 1]
                now, b, bound = windows.now[window], 0, limits[0]
                channel = marker_count * scan.links.crosses[windows.links[window]]
                for back in range(1, stop - first + 1):
                    parent = np.uint64(stop - back)
                    while now - times[parent] > bound:
                        b += 1
                        bound = limits[b]
                    key = np.uint64(channel + markers[parent])
                    if slots[key] <= first_edge:
                        source[edges], slots[key] = key, edges + 1
                        edges += 1
                    edge, cell, pair = np.uint64(slots[key] - 1), np.uint64(b), row * bins + b + 1
                    before = runs[edge, 1] * (runs[edge, 0] == pair)
                    runs[edge, 0], runs[edge, 1] = pair, before + 1
                    sums[edge, 0] += np.float32(1)
                    sums[edge, 1] += np.float32(1) / np.float32(back)
                    tallies[edge, cell, 0] += np.float32(before == 0)
                    tallies[edge, cell, 1] += value
                    tallies[edge, cell, 2] += square * np.float32(2 * before + 1)
        out.edges.offsets[target + 1] = edges


@compiled(error_model="numpy")
def _screen(tallies: np.ndarray, unit: float, exposure: np.ndarray, out: _Screening) -> None:
    """An edge's gain is that of its best cell, or of its best run of cells from delay zero."""
    gains, excess, is_screened = out.marginal_gain, out.excess, out.is_screened
    for edge in range(len(gains)):
        run_total = run_square = run_exposure = 0.0
        for b in range(exposure.shape[1]):
            pairs, total, square = tallies[edge, b, 0], tallies[edge, b, 1], tallies[edge, b, 2]
            is_first, expected = run_total == 0, exposure[edge, b] / unit
            run_total, run_square = run_total + total, run_square + square
            run_exposure += expected
            if pairs:
                gain = _gain(total, square, expected)
                gains[edge] = max(gains[edge], gain, _gain(run_total, run_square, run_exposure))
                excess[edge, b] = pairs * max(1 - expected / total, 0.02)
                if pairs > _FEW and gain < _LEAST_GAIN and not is_first:
                    tallies[edge, b, 0] = exposure[edge, b] = 0.0
                    is_screened[edge] = True


@compiled(error_model="numpy", inline="always")
def _gain(total: float, square: float, expected: float) -> float:
    """Poisson's likelihood ratio, for as many equal counts as these unequal ones are worth."""
    if total <= _LEAST_EXCESS * expected:
        return 0.0
    return total * total / square * (np.log(total / expected) - 1 + expected / total)


@compiled(error_model="numpy")
def _fill(scan: Scan, slots: np.ndarray, cursors: np.ndarray, pairs: Pairs) -> None:
    """`cursors` [bins, edges] are where each cell's next pair goes, or -1 if it has none."""
    times, markers, marker_count = scan.events.times, scan.events.markers, scan.events.marker_count
    limits, weights, windows = scan.limits, scan.weights, scan.windows
    bins = len(limits)
    pair_rows, parents, delays = pairs.row, pairs.parents, pairs.delay
    latest = np.zeros(len(pairs.source), np.int64)
    for target in range(len(scan.offsets) - 1):
        for edge in range(pairs.edge_offsets[target], pairs.edge_offsets[target + 1]):
            slots[pairs.source[edge]] = edge
        for row in range(scan.offsets[target], scan.offsets[target + 1]):
            if weights[row] == 0:
                continue
            for window in range(windows.offsets[row], windows.offsets[row + 1]):
                first, stop = windows.cuts[window, 0], windows.cuts[window, 1]
                now, b, bound = windows.now[window], 0, limits[0]
                channel = marker_count * scan.links.crosses[windows.links[window]]
                for back in range(1, stop - first + 1):
                    parent = np.uint64(stop - back)
                    delay = now - times[parent]
                    while delay > bound:
                        b += 1
                        bound = limits[b]
                    slot = np.uint64(slots[np.uint64(channel + markers[parent])])
                    is_new, latest[slot] = latest[slot] != row * bins + b + 1, row * bins + b + 1
                    if cursors[np.uint64(b), slot] >= 0:
                        cursors[b, slot] += is_new
                        pair = cursors[b, slot] - 1
                        pair_rows[pair] = row
                        parents[pair] += 1
                        delays[pair] += (delay - delays[pair]) / parents[pair]
