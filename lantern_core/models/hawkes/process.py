"""A fitted Hawkes process in continuous time, for use on any log.

It predicts the next event (`forecast`), generates cascades (`sample`), and says what each earlier
event adds to an event's rate (`rates`, `causes`). Each has its compiled loop below the class.
"""

import heapq
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import config as numba_config
from scipy.sparse import csr_array

from eventlens_base.arrays import Arrays, nest, offsets_of, ranges, unnest, with_scalars
from eventlens_base.compiling import compiled
from lantern_core.data.log import NO_PARENT, Cascades, EventArrays, EventLog, HeldBack, held_back
from lantern_core.models.forecast import Forecast
from lantern_core.models.hawkes.background import FLAT, Rhythm, Spontaneous
from lantern_core.models.hawkes.look_back import LookBack
from lantern_core.models.hawkes.network import HawkesFit, find_edges
from lantern_core.models.hawkes.observation import (
    Links,
    Recent,
    Windows,
    bisect,
    links_of,
    recent_events,
    windows_of,
)
from lantern_core.models.hawkes.timers import Schedules

_EVENTS_AT_ONCE = 16_384
_MOST_THREADS = 4
_NEGLIGIBLE = 1e-3  # of an event's rate
_FORECASTS_AT_ONCE = 512
_DURATIONS_KEPT = 1000
_CELLS_FOR_JOBS = 64  # of the future, so that jobs that are due close together come in order
_OFF_SCHEDULE = 0.1  # of a job's rate, left for runs at other times
_MOST_POLLED = 200  # markers, whose checks a forecast puts in order
_PARTS = {"spontaneous": Spontaneous, "schedules": Schedules}


class Rates(NamedTuple):
    """An event's whole rate is its `rest` plus the rates of its pairs."""

    offsets: np.ndarray  # [events + 1] where each event's pairs start
    parents: np.ndarray  # [pairs] places in the log, which may lie in a neighbouring sequence
    edges: np.ndarray  # [pairs]
    rates: np.ndarray  # [pairs]
    rest: np.ndarray  # [events] the background, other edges and negligible pairs


class _Network(NamedTuple):
    """The fields of a `HawkesProcess` that its compiled loops read."""

    offsets: np.ndarray
    targets: np.ndarray
    hazard: np.ndarray
    crossing: np.ndarray  # with no rows if there is no topology
    bounds: np.ndarray
    activity: np.ndarray
    recurrence: np.ndarray
    lanes: np.ndarray  # [markers + 1]
    stepwise: bool


class _Histories(NamedTuple):
    """What is known after each of some events, which are called rows."""

    log: EventArrays
    events: np.ndarray  # [rows]
    offsets: np.ndarray  # [rows + 1]
    parents: np.ndarray  # the events that can still be a cause
    had: HeldBack
    steady: np.ndarray  # [rows, cells] the background's rate in each cell of the future
    of_jobs: np.ndarray  # [rows, cells] the sum over each cell of the rate of the jobs


class _Forecasts(NamedTuple):
    """A `Forecast` as it is written. The first three fields are its sparse weights."""

    weights: np.ndarray
    targets: np.ndarray
    offsets: np.ndarray
    background: np.ndarray  # [2, rows] its steady part, and what events add whatever their markers
    gaps: np.ndarray
    alive: np.ndarray  # [rows, cells] the mean chance within each cell that nothing has fired


class _Simulation(NamedTuple):
    starts: EventArrays
    copies: int  # of each start
    horizons: np.ndarray  # [cascades] the age at which each ends
    most_new: int  # events in a cascade
    background: float  # its rate
    popularity_cdf: np.ndarray


class _Incoming(NamedTuple):
    """The edges in order of their targets."""

    offsets: np.ndarray  # [markers + 2]
    sources: np.ndarray
    edges: np.ndarray
    is_listed: np.ndarray  # by the edges' own numbers: whether their pairs are wanted


class _Explained(NamedTuple):
    """A run of events whose rates are taken apart, which are called rows."""

    by_marker: np.ndarray  # the rows, in order of their markers
    markers: np.ndarray
    levels: np.ndarray  # at which the activity raises each
    windows: Windows


@dataclass(frozen=True)
class HawkesProcess:
    """The edges of a fit that have a curve, and its background."""

    offsets: np.ndarray  # [markers + 2] where each source's edges start
    targets: np.ndarray  # [edges] ascending within a source
    hazard: np.ndarray  # [edges, bins] the target's rate, by the time since the source
    bounds: np.ndarray  # [bins + 1]
    popularity: np.ndarray  # [markers]
    durations: np.ndarray  # ascending quantiles of how long the log's sequences last
    background: float
    longest: int  # the size of the log's longest sequence
    look_back: int  # events, in each lane
    recurrence: np.ndarray  # [markers] the factor on a marker's rate once its sequence has had it
    crossing: np.ndarray | None = None  # like `hazard`, for a source in a neighbouring sequence
    spontaneous: Spontaneous | None = None  # if the background is more than one constant
    longest_gap: float = np.inf  # of the log. A forecast takes the next event to come within it
    lanes: np.ndarray | None = None  # [markers] if there is more than one; see `LookBack`
    stepwise: bool = False  # whether each step of a case ends the rates of the one before
    schedules: Schedules | None = None  # if any marker is a job, or is polled

    @classmethod
    def of(cls, fit: HawkesFit, log: EventLog) -> "HawkesProcess":
        """The process of a `fit` to this `log`."""
        source, target = fit.source[fit.live], fit.target[fit.live]
        order = np.argsort(source, kind="stable")
        schedules = fit.timers.schedules(fit.source, fit.target, fit.support)
        within, *across = fit.curves[:, order]
        return cls(
            offsets_of(np.bincount(source, minlength=log.marker_count + 1)),
            target[order],
            within,
            fit.bounds,
            log.popularity,
            np.quantile(log.durations, np.linspace(0, 1, _DURATIONS_KEPT), method="nearest"),
            float(fit.background),
            int(log.sizes.max()),
            fit.look_back.depth,
            log.recurrence,
            across[0] if across else None,
            fit.spontaneous,
            float(log.gaps.max() or fit.bounds[-1]),
            fit.look_back.lanes if fit.look_back.lanes.any() else None,
            fit.look_back.stepwise,
            schedules if schedules.periods.any() else None,
        )

    def to_arrays(self) -> Arrays:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in _PARTS:
            if part := values.pop(name):
                values |= nest(name, vars(part))
        return {name: np.asarray(value) for name, value in values.items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "HawkesProcess":
        values = with_scalars({name: it for name, it in arrays.items() if "." not in name})
        for name, kind in _PARTS.items():
            if part := unnest(name, arrays):
                values[name] = kind(**with_scalars(part))
        return cls(**values)

    @cached_property
    def sources(self) -> np.ndarray:
        """[edges]"""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @property
    def rhythm(self) -> Rhythm:
        return self.spontaneous.rhythm if self.spontaneous else FLAT

    def find(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The edge of each pair of markers, or -1 where it has no curve."""
        return find_edges(self.offsets, self.targets, source, target)

    @property
    def _network(self) -> _Network:
        return _Network(
            self.offsets,
            self.targets,
            self.hazard,
            self.hazard[:0] if self.crossing is None else self.crossing,
            self.bounds,
            self.spontaneous.activity if self.spontaneous else np.zeros(2 * len(self.bounds)),
            self.recurrence,
            np.append(self._look_back.lanes, 0),
            self.stepwise,
        )

    @property
    def _look_back(self) -> LookBack:
        lanes = np.zeros(len(self.popularity), np.int64) if self.lanes is None else self.lanes
        return LookBack(self.look_back, lanes, self.stepwise)

    def watched(self, log: EventLog, events: np.ndarray) -> np.ndarray:
        """For how long each of these events stays within the look-back of its own sequence:
        infinite if it never drops out."""
        links = links_of(log, self._look_back)
        tracks, last = links.tracks, links.places[events] + self.look_back
        stops = tracks.offsets[np.searchsorted(tracks.offsets, links.places[events], side="right")]
        until = tracks.times.take(last, mode="clip")
        return np.where(last < stops, until - log.times[events], np.inf)

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """What follows each of these `events`, from its sequence up to it alone; in pieces."""
        cells, links = np.minimum(self.bounds, self.longest_gap), links_of(log, self._look_back)
        if len(self._jobs(log)):
            cells = np.r_[cells, np.geomspace(cells[1], cells[-1], _CELLS_FOR_JOBS)[1:-1]]
        for at in range(0, len(events), _FORECASTS_AT_ONCE):
            piece = events[at : at + _FORECASTS_AT_ONCE]
            recent = recent_events(log, self._look_back, links, piece)
            yield self._forecast(log, piece, recent, np.unique(cells))

    def _jobs(self, log: EventLog) -> np.ndarray:
        """Those whose next runs are foreseen. A cascade is too short to show their phase."""
        return self.schedules.jobs if self.schedules and log.is_stream else np.zeros(0, np.int64)

    def _forecast(
        self, log: EventLog, events: np.ndarray, recent: list[Recent], cells: np.ndarray
    ) -> Forecast:
        count, jobs = len(events), self._jobs(log)
        steady = np.full((count, len(cells) - 1), self.background)
        own, due = csr_array((count, log.marker_count)), np.zeros((count, 0, len(cells) - 1))
        if spontaneous := self.spontaneous:
            if self.schedules and len(jobs):
                due, shares = self.schedules.due(log, events, cells), spontaneous.shares.copy()
                shares[jobs] *= _OFF_SCHEDULE
                spontaneous = replace(spontaneous, shares=shares)
            steady, own = spontaneous.ahead(log, events, recent, cells)

        rows = np.concatenate([np.repeat(np.arange(count), np.diff(it.offsets)) for it in recent])
        parents = np.concatenate([it.events for it in recent])[np.argsort(rows, kind="stable")]
        starts = offsets_of(np.bincount(rows, minlength=count))
        had = held_back(log, self.recurrence, events)
        histories = _Histories(log.arrays, events, starts, parents, had, steady, due.sum(axis=1))
        room = min(np.diff(self.offsets)[log.markers[parents]].sum(), count * log.marker_count)
        out = _Forecasts(
            np.zeros(room),
            np.zeros(room, np.int64),
            np.zeros(count + 1, np.int64),
            np.zeros((2, count)),
            np.zeros((2, count)),
            np.zeros_like(steady),
        )
        _next_event(self._network, cells, histories, out)
        matrix = csr_array((out.weights, out.targets, out.offsets), own.shape)
        if own.nnz:
            matrix = csr_array(matrix + own * out.background[0, :, None])
        if len(jobs):
            weights = np.einsum("rjc,rc->rj", due, out.alive)
            matrix = csr_array(matrix + _in_columns(weights, jobs, log.marker_count))
        rest = out.background[0] * (1 - own.sum(axis=1)) + out.background[1]
        if (
            self.schedules
            and log.is_stream
            and 0 < len(polled := self.schedules.polled) <= _MOST_POLLED
        ):
            weights = matrix[:, polled].toarray() + rest[:, None] * self.popularity[polled]
            weights *= self.schedules.head_starts(log, events, cells, out.alive) - 1
            matrix = csr_array(matrix + _in_columns(weights, polled, log.marker_count))
        return Forecast(events, matrix, rest, out.gaps)

    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        """Continue each of the `starts`, `copies` times. A case of a process ends when no step
        follows. Rates never end any other cascade, so it runs for as long as one of the log did."""
        elapsed = np.repeat(starts.durations, copies)
        shortest = np.minimum(np.searchsorted(self.durations, elapsed), len(self.durations) - 1)
        horizons = self.durations[rng.integers(shortest, len(self.durations))]
        cdf = np.cumsum(self.popularity)
        if self.stepwise and self.spontaneous:
            horizons = np.maximum(elapsed, self.durations[-1])
            cdf = np.cumsum(self.spontaneous.shares * self.spontaneous.rates)
            cdf /= cdf[-1]
        plan = _Simulation(starts.arrays, copies, horizons, self.longest - 1, self.background, cdf)
        new = _simulate(self._network, plan, rng)
        cascade, marker, parent = new[:, 1:].T.astype(np.int64)
        return Cascades.join(starts, copies, (cascade, new[:, 0], marker, parent))

    def rates(self, log: EventLog, through: np.ndarray) -> Rates:
        """What each earlier event adds to each event's rate, by the edges of the mask `through`."""
        pieces = [piece for _, piece in self.rate_pieces(log, through)]
        counts = np.concatenate([np.diff(it.offsets) for it in pieces])
        joined = (
            np.concatenate([getattr(it, name) for it in pieces]) for name in Rates._fields[1:]
        )
        return Rates(offsets_of(counts), *joined)

    def rate_pieces(self, log: EventLog, through: np.ndarray) -> Iterator[tuple[int, Rates]]:
        """The same in order, a run of events at a time: its first event, and its `Rates`."""
        levels = np.append(self.popularity, 0.0)[log.markers]
        links, rest = links_of(log, self._look_back), self.background * levels
        if self.spontaneous:
            rest = self.spontaneous.steady(log, self.schedules)
            if self.spontaneous.levels is not None:
                levels = np.append(self.spontaneous.levels, 0.0)[log.markers]
        order = np.argsort(self.targets, kind="stable")
        degrees = np.bincount(self.targets, minlength=len(self.offsets) - 1)
        incoming = _Incoming(offsets_of(degrees), self.sources[order], order, through)

        def collect(first: int) -> tuple[int, Rates]:
            at = slice(first, min(first + _EVENTS_AT_ONCE, len(rest)))
            windows = windows_of(log, links, np.arange(at.start, at.stop))
            rows = _Explained(np.argsort(log.markers[at]), log.markers[at], levels[at], windows)
            room = (windows.cuts[:, 1] - windows.cuts[:, 0]).sum()
            starts, counts = np.zeros((2, at.stop - at.start), np.int64)
            parents, edges = np.empty((2, room), np.int32)
            found = Rates(starts, parents, edges, np.empty(room, np.float32), rest[at])
            _collect(self._network, incoming, links, rows, counts, found)
            kept = ranges(starts, counts)
            parents = links.events[parents[kept]].astype(np.int32)
            return first, Rates(
                offsets_of(counts), parents, edges[kept], found.rates[kept], rest[at]
            )

        threads = min(numba_config.NUMBA_NUM_THREADS, _MOST_THREADS)
        firsts = range(0, len(rest), _EVENTS_AT_ONCE)
        with ThreadPoolExecutor(threads) as pool:
            for at in range(0, len(firsts), threads):
                yield from pool.map(collect, firsts[at : at + threads])

    def causes(self, log: EventLog) -> tuple[Cascades, np.ndarray]:
        """Each event's likeliest cause, an earlier event or none, and that cause's probability."""
        parents, chances = _likeliest_parents(
            log, self.rates(log, np.ones(len(self.targets), bool))
        )
        positions = np.where(parents < 0, NO_PARENT, log.positions[parents])
        return Cascades(log, positions), chances


def _in_columns(values: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
    """[rows, width] with these values [rows, columns] in these columns."""
    layout = np.tile(columns, len(values)), len(columns) * np.arange(len(values) + 1)
    return csr_array((values.ravel(), *layout), (len(values), width))


@compiled(error_model="numpy", fastmath=True)
def _next_event(network: _Network, cells: np.ndarray, history: _Histories, out: _Forecasts) -> None:
    """After each event, which marker fires first, and when.

    The future is cut into `cells`, by whose end one is taken to fire, and the total rate is taken
    as constant within a cell.
    """
    offsets, targets, hazard = network.offsets, network.targets, network.hazard
    bounds, activity, recurrence = network.bounds, network.activity, network.recurrence
    times, markers, had = history.log.times, history.log.markers, history.had
    bins = len(bounds) - 1
    seen = np.zeros(len(offsets), np.int64)  # 1 + the latest row whose sequence had had each marker
    slot = np.zeros(len(offsets), np.int64)  # 1 + where each marker's weight was last written
    by_bin, by_cell = np.zeros(bins, np.float64), np.zeros(len(cells) - 1, np.float64)
    counts, used = np.zeros_like(by_cell), 0
    for row, event in enumerate(history.events):
        for first in had.firsts[had.starts[row] : had.stops[row]]:
            seen[markers[first]] = row + 1

        for cell in range(len(counts)):  # first, the expected number of events in each cell
            counts[cell] = history.steady[row, cell] * (cells[cell + 1] - cells[cell])
            counts[cell] += history.of_jobs[row, cell]
        parents = history.parents[history.offsets[row] : history.offsets[row + 1]]
        for parent in parents:
            for b in range(bins):
                by_bin[b] = activity[network.lanes[markers[parent]] * bins + b]
            for edge in range(offsets[markers[parent]], offsets[markers[parent] + 1]):
                factor = recurrence[targets[edge]] if seen[targets[edge]] > row else 1.0
                if factor > 0:
                    for b in range(bins):
                        by_bin[b] += factor * hazard[edge, b]
            _carry(bounds, by_bin, times[event] - times[parent], cells, counts)

        alive = 1.0  # then the mean chance within each that nothing has fired
        for cell in range(len(counts)):
            count, width = counts[cell], cells[cell + 1] - cells[cell]
            fires = -np.expm1(-count)
            wait = cells[cell] + width * (1 / count - (1 - fires) / fires if count > 1e-4 else 0.5)
            out.gaps[0, row] += alive * fires * wait
            by_cell[cell] = out.alive[row, cell] = alive * fires / count
            out.background[0, row] += history.steady[row, cell] * width * by_cell[cell]
            alive *= 1 - fires
        out.gaps[0, row] /= 1 - alive
        out.gaps[1, row] = _reached(counts, cells, -np.log1p((alive - 1) / 2))

        for parent in parents:
            by_bin[:] = 0.0
            _carry(cells, by_cell, times[parent] - times[event], bounds, by_bin)
            for b in range(bins):
                out.background[1, row] += (
                    activity[network.lanes[markers[parent]] * bins + b] * by_bin[b]
                )
            for edge in range(offsets[markers[parent]], offsets[markers[parent] + 1]):
                target = targets[edge]
                if seen[target] <= row or recurrence[target] > 0:
                    if slot[target] <= out.offsets[row]:
                        out.targets[used], slot[target] = target, used + 1
                        used += 1
                    weight = 0.0
                    for b in range(bins):
                        weight += hazard[edge, b] * by_bin[b]
                    out.weights[slot[target] - 1] += weight
        out.offsets[row + 1] = used


@compiled(error_model="numpy")
def _reached(counts: np.ndarray, bounds: np.ndarray, count: float) -> float:
    """The time by which so many events are expected, given the number in each cell."""
    for cell in range(len(counts)):
        if count < counts[cell]:
            return bounds[cell] + (bounds[cell + 1] - bounds[cell]) * count / counts[cell]
        count -= counts[cell]
    return bounds[-1]


@compiled()
def _carry(
    bounds: np.ndarray, steps: np.ndarray, shift: float, bins: np.ndarray, integrals: np.ndarray
) -> None:
    """Add to each of the `bins` its integral of `f(t + shift)`, where f is a step function."""
    step = into = 0
    while step < len(steps) and into < len(integrals):
        step_end, into_end = bounds[step + 1] - shift, bins[into + 1]
        overlap = min(step_end, into_end) - max(bounds[step] - shift, bins[into])
        integrals[into] += steps[step] * max(overlap, 0.0)
        if step_end < into_end:
            step += 1
        else:
            into += 1


@compiled(error_model="numpy")
def _simulate(network: _Network, plan: _Simulation, rng: np.random.Generator) -> np.ndarray:
    """Simulate cascades: each event schedules its children, and the earliest of all comes next.

    Returns rows of (time, cascade, marker, parent's position).
    """
    offsets, targets, hazard = network.offsets, network.targets, network.hazard
    bounds, recurrence, popularity_cdf = network.bounds, network.recurrence, plan.popularity_cdf
    times, markers = plan.starts.times, plan.starts.markers
    seen = np.zeros(len(offsets), np.int64)  # 1 + the latest cascade that had each marker
    lanes = network.lanes
    latest = np.zeros(lanes.max() + 1, np.int64)  # the position of each lane's last event
    fired = [(0.0, 0, 0, 0) for _ in range(0)]
    for cascade, horizon in enumerate(plan.horizons):
        start = cascade // plan.copies
        first, stop = plan.starts.offsets[start], plan.starts.offsets[start + 1]
        now = times[stop - 1]
        waiting: list[tuple] = [(now - np.log1p(-rng.random()) / plan.background, -1, -1)]
        position, next_step = 0, np.inf
        latest[:] = -1
        while position < stop - first + plan.most_new:
            if first + position < stop:
                time, marker = times[first + position], markers[first + position]
            else:
                time, marker, parent = heapq.heappop(waiting)
                if time > horizon or (network.stepwise and next_step == np.inf):
                    break
                if network.stepwise and parent >= 0 and parent not in latest:
                    continue  # A later event of its lane has ended its rates.
                if parent < 0:
                    wait = -np.log1p(-rng.random()) / plan.background
                    heapq.heappush(waiting, (time + wait, -1, -1))
                    marker = bisect(popularity_cdf, 0, len(popularity_cdf) - 1, rng.random())
                factor = recurrence[marker] if seen[marker] > cascade else 1.0
                if factor == 0 or (factor < 1 and rng.random() > factor):
                    continue
                fired.append((time, cascade, marker, parent))
            seen[marker], latest[lanes[marker]] = cascade + 1, position
            if lanes[marker] == 0:
                next_step = np.inf
            for edge in range(offsets[marker], offsets[marker + 1]):
                delay, repeats = max(now - time, 0.0), recurrence[targets[edge]] > 0
                while repeats or seen[targets[edge]] <= cascade:
                    delay = _next_firing(hazard[edge], bounds, delay, -np.log1p(-rng.random()))
                    if time + delay > horizon:
                        break
                    heapq.heappush(waiting, (time + delay, np.int64(targets[edge]), position))
                    if lanes[marker] == lanes[targets[edge]] == 0:
                        next_step = min(next_step, time + delay)
                    if not repeats or (network.stepwise and lanes[targets[edge]] == 0):
                        break
            position += 1
    rows = np.zeros((len(fired), 4), np.float64)
    for row, (time, cascade, marker, parent) in enumerate(fired):
        rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] = time, cascade, marker, parent
    return rows


@compiled(error_model="numpy")
def _next_firing(hazard: np.ndarray, bounds: np.ndarray, delay: float, budget: float) -> float:
    """The delay by which the hazard, integrated from `delay` on, has used up the budget."""
    for b in range(len(hazard)):
        since = max(delay, bounds[b])
        spent = hazard[b] * max(bounds[b + 1] - since, 0.0)
        if spent > budget:
            return since + budget / hazard[b]
        budget -= spent
    return np.inf


def _likeliest_parents(log: EventLog, rates: Rates) -> tuple[np.ndarray, np.ndarray]:
    """Each event's likeliest parent in its own sequence, or -1 if none is likelier than having
    none there; and the chance of that."""
    parents, chances = np.full(len(log.times), -1), np.ones(len(log.times))
    _choose(rates, log.sequences, parents, chances)
    return parents, chances


@compiled(error_model="numpy")
def _collect(
    network: _Network,
    incoming: _Incoming,
    links: Links,
    rows: _Explained,
    counts: np.ndarray,
    out: Rates,
) -> None:
    """Write each row's `counts` of pairs, from its place in `out.offsets` on. Rows of one marker
    are taken together, so that each parent's edge is found in a table."""
    hazard, crossing, bounds = network.hazard, network.crossing, network.bounds
    offsets, sources, windows = incoming.offsets, incoming.sources, rows.windows
    times, markers = links.tracks.times, links.tracks.markers
    parents, edges, rates, rest = out.parents, out.edges, out.rates, out.rest
    bins, used, target = len(bounds) - 1, 0, 0
    edge_from = np.full(len(offsets), -1, np.int32)
    for row in rows.by_marker:
        if row == rows.by_marker[0] or rows.markers[row] != target:
            for at in range(offsets[target], offsets[target + 1]):
                edge_from[sources[at]] = -1
            target = rows.markers[row]
            for at in range(offsets[target], offsets[target + 1]):
                edge_from[sources[at]] = incoming.edges[at]
        start, activity_sum, listed = used, 0.0, 0.0
        for window in range(windows.offsets[row], windows.offsets[row + 1]):
            channel, kind = links.crosses[windows.links[window]], links.kinds[windows.links[window]]
            first, stop = windows.cuts[window, 0], windows.cuts[window, 1]
            if channel and not len(crossing):
                continue
            for b in range(bins):
                earliest = windows.now[window] - bounds[b + 1] if b < bins - 1 else -np.inf
                if stop == first or times[stop - 1] < earliest:
                    continue
                oldest, hits = bisect(times, first, stop - 1, earliest), used
                activity_sum += network.activity[kind * bins + b] * (stop - oldest)
                for parent in range(stop - 1, oldest - 1, -1):  # with no branch to mispredict
                    parents[hits] = parent
                    hits += edge_from[markers[parent]] >= 0
                for at in range(used, hits):
                    edge = edge_from[markers[parents[at]]]
                    rate = crossing[edge, b] if channel else hazard[edge, b]
                    if incoming.is_listed[edge]:
                        parents[used], edges[used], rates[used] = parents[at], edge, rate
                        used, listed = used + 1, listed + rate
                    else:
                        rest[row] += rate
                stop = oldest
        rest[row] += rows.levels[row] * activity_sum
        least, stop, used = _NEGLIGIBLE * (rest[row] + listed), used, start
        for at in range(start, stop):
            if rates[at] > least:
                parents[used], edges[used], rates[used] = parents[at], edges[at], rates[at]
                used += 1
            else:
                rest[row] += rates[at]
        out.offsets[row], counts[row] = start, used - start


@compiled(error_model="numpy")
def _choose(rates: Rates, sequences: np.ndarray, parents: np.ndarray, chances: np.ndarray) -> None:
    for event in range(len(parents)):
        total, outside, best, parent = rates.rest[event], rates.rest[event], 0.0, -1
        for at in range(rates.offsets[event], rates.offsets[event + 1]):
            total += rates.rates[at]
            if sequences[rates.parents[at]] != sequences[event]:
                outside += rates.rates[at]
            elif rates.rates[at] >= best:
                best, parent = rates.rates[at], rates.parents[at]
        if total > 0:
            parents[event] = parent if best > outside else -1
            chances[event] = max(best, outside) / total
