"""The future of a stream under a Hawkes process, drawn one generation of events at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from lantern_core.data.log import NO_PARENT, Cascades, DataError, EventLog
from lantern_core.models.hawkes.process import HawkesProcess

_MOST_BY_ACTIVITY = 0.9  # of a sequence's roots
_MOST_EVENTS = 20_000_000
_LARGEST_INCIDENT = 1000  # events after which a cascade is followed no further
_MOST_CAUSED = 0.98  # of a marker's events; the rest, at least, come from the background


@dataclass(frozen=True)
class Branching:
    """Events are rows of (copy, sequence, clock, marker, parent, delay). A parent is a place in
    the given log, or the size of that log plus a row's label, or `NO_PARENT`."""

    process: HawkesProcess
    degree: float = 0.0  # a sequence's neighbours on average, for events that belong to none

    @property
    def offspring(self) -> np.ndarray:
        """[edges, bins] the events that each edge is expected to cause, on any host."""
        return self._offspring(self._hazard_anywhere)

    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        """What these events alone set off, on any host, with no background."""
        given, hazard = _latest(starts, copies, self.process), self._hazard_anywhere
        now, sizes = starts.origins + starts.durations, np.zeros(len(starts) * copies, np.int64)
        generations, label = [given], len(starts.times)
        while len(generations[-1]):
            born = self._children(generations[-1], hazard, rng)
            cascade = born["sequence"] * copies + born["copy"]
            born = born[
                (born["clock"] > now[born["sequence"]]) & (sizes[cascade] < _LARGEST_INCIDENT)
            ]
            sizes += np.bincount(cascade[born.index], minlength=len(sizes))
            generations.append(born.set_axis(label + np.arange(len(born))))
            label += len(born)
        return as_cascades(starts, copies, pd.concat(generations[1:]))

    def continue_stream(
        self, log: EventLog, span: float, copies: int, rng: np.random.Generator
    ) -> pd.DataFrame:
        """The new events of `copies` futures, in which all sequences go on together for a `span`
        from the log's last time."""
        now = (log.origins + log.ends).max()
        parents = _latest(log, copies, self.process)
        uncaused, admitted = self._balance(log)
        runs, uncaused = self._runs_of_jobs(log, uncaused, now, span, copies, rng)
        roots = _Roots.of(self.process, log, uncaused, now)
        _require_room(roots.rates.sum() * span * copies)
        born = pd.concat([roots.steady(now, span, copies, rng), runs], ignore_index=True)
        born = born.assign(delay=0.0)
        generations, label = [], len(log.times)
        while len(born) or len(parents):
            born = self._as_noticed(born, log)
            born = born[(born["clock"] > now) & (born["clock"] <= now + span)]
            generations.append(born.set_axis(label + np.arange(len(born))))
            label += len(born)
            _require_room(label - len(log.times))
            parents = pd.concat([parents, generations[-1]])
            children_by_kind = [
                self._children(parents, self.process.hazard, rng),
                roots.raised_by(parents, rng),
            ]
            if self.process.crossing is not None and log.neighbours is not None:
                beside = _on_neighbours(parents, log.neighbours)
                crossed = self._children(beside, self.process.crossing, rng)
                if len(crossed):
                    chances = admitted[crossed["sequence"].to_numpy(), crossed["marker"].to_numpy()]
                    children_by_kind.append(crossed[rng.random(len(crossed)) < chances])
            born, parents = pd.concat(children_by_kind, ignore_index=True), parents[:0]
        return pd.concat(generations)

    def _runs_of_jobs(
        self,
        log: EventLog,
        uncaused: csr_array,
        now: float,
        span: float,
        copies: int,
        rng: np.random.Generator,
    ) -> tuple[pd.DataFrame | None, csr_array]:
        """Each sequence's jobs go on from their last runs there, and log as often as they did.
        Also returns the `uncaused` counts [sequences, markers] without the jobs."""
        schedules, runs = self.process.schedules, []
        if not schedules or not len(schedules.jobs):
            return None, uncaused
        for job in schedules.jobs:
            period, counts = schedules.periods[job], uncaused[:, [job]].toarray().ravel()
            hosts = np.flatnonzero(counts)
            last = log.origins[hosts] + log.latest_times(job, hosts, log.durations[hosts])
            slots = int(span / period) + 2
            _require_room(len(hosts) * slots * copies)
            chances = counts[hosts] / np.maximum((now - log.origins[hosts]) / period, 1)
            draws = rng.random((copies, len(hosts), slots))
            logged = (chances[:, None] + draws).astype(np.int64)  # so many events in each slot
            copy, host, slot = (np.repeat(it, logged[logged > 0]) for it in np.nonzero(logged))
            cycles = np.maximum(np.round((now - last) / period), 1)[host] + slot
            jitter = rng.normal(0, schedules.jitters[job] / np.sqrt(2), len(host))
            clock = last[host] + cycles * period + jitter
            columns = {"copy": copy, "sequence": hosts[host], "clock": clock}
            runs.append(pd.DataFrame(columns).assign(marker=job, parent=NO_PARENT))
        return pd.concat(runs), csr_array(uncaused * (schedules.chances == 0))

    def _as_noticed(self, events: pd.DataFrame, log: EventLog) -> pd.DataFrame:
        """Polled events move to a check: the nearest that is not before their cause, since delays
        were learned between checks. The last such event in their sequence gives its phase."""
        schedules, clock = self.process.schedules, events["clock"].to_numpy(copy=True)
        if not schedules:
            return events
        for marker in np.intersect1d(schedules.polled, events["marker"]):
            rows = np.flatnonzero(events["marker"] == marker)
            hosts, period = events["sequence"].to_numpy()[rows], schedules.periods[marker]
            last = log.origins[hosts] + log.latest_times(marker, hosts, log.durations[hosts])
            since = np.minimum(events["delay"].to_numpy()[rows], period / 2)
            clock[rows] += np.nan_to_num((last - clock[rows] + since) % period - since)
        return events.assign(clock=clock)

    def _offspring(self, hazard: np.ndarray) -> np.ndarray:
        """[edges, bins] the events that each edge is expected to cause in each bin."""
        return hazard * np.diff(self.process.bounds) * self._damping[:, None]

    @cached_property
    def _damping(self) -> np.ndarray:
        """[edges] below 1 where the edges into a marker would cause more events than it has.
        A fit sees only so far back, so the tails of its curves could make a stream explode."""
        process = self.process
        each = self._hazard_anywhere @ np.diff(process.bounds) * process.popularity[process.sources]
        caused = np.bincount(process.targets, each, len(process.popularity))
        room = _MOST_CAUSED * process.popularity
        return (room / np.maximum(caused, room))[process.targets]

    @cached_property
    def _hazard_anywhere(self) -> np.ndarray:
        hazard, crossing = self.process.hazard, self.process.crossing
        return hazard if crossing is None else hazard + self.degree * crossing

    def _children(
        self, parents: pd.DataFrame, hazard: np.ndarray, rng: np.random.Generator
    ) -> pd.DataFrame:
        process, bins = self.process, hazard.shape[1]
        totals = np.append(0.0, self._offspring(hazard).cumsum())
        low, high = (totals[bins * process.offsets[parents["marker"] + end]] for end in (0, 1))
        parent = np.repeat(np.arange(len(parents)), rng.poisson(high - low))
        cell = np.searchsorted(totals, rng.uniform(low[parent], high[parent]), side="right") - 1
        edge, at = np.divmod(np.minimum(cell, hazard.size - 1), bins)
        children = parents.take(parent)
        delays = rng.uniform(process.bounds[at], process.bounds[at + 1])
        return children.assign(
            clock=children["clock"] + delays,
            delay=delays,
            marker=process.targets[edge].astype(np.int64),
            parent=children.index,
        ).reset_index(drop=True)

    def _balance(self, log: EventLog) -> tuple[csr_array, csr_array]:
        """[sequences, markers] twice: the log's events less those that the edges account for, and
        the share of the effects from neighbours that there is room for. The curves are those of
        an average link, and among sequences with many links they would feed on each other."""
        process, markers = self.process, log.marker_count
        known = log.markers < markers
        cells = log.sequences[known], log.markers[known]
        counts = csr_array((np.ones(known.sum()), cells), (len(log), markers))

        def caused(counts: csr_array, hazard: np.ndarray) -> csr_array:
            edges = self._offspring(hazard).sum(axis=1), process.targets, process.offsets[:-1]
            return counts @ csr_array(edges, (markers, markers))

        least = (1 - _MOST_CAUSED) * counts
        room = (counts - least - caused(counts, process.hazard)).maximum(0)
        if process.crossing is None or log.neighbours is None:
            return least + room, 0 * room
        crossing = caused(log.neighbours @ counts, process.crossing)
        taken = room.minimum(crossing)
        crossing.data = 1 / np.maximum(crossing.data, 1e-30)
        return least + room - taken, taken * crossing


def as_cascades(starts: EventLog, copies: int, new: pd.DataFrame) -> Cascades:
    """New events after each copy of their sequence. No parent may lie in another sequence."""
    new = new.sort_values("clock", kind="stable")
    sequence = new["sequence"].to_numpy()
    cascade = sequence * copies + new["copy"].to_numpy()
    positions = np.full(len(starts.times) + len(new) + 1, NO_PARENT)
    positions[: len(starts.times)] = starts.positions
    positions[new.index] = starts.sizes[sequence] + new.groupby(cascade).cumcount()
    times = np.maximum(
        new["clock"].to_numpy() - starts.origins[sequence], starts.durations[sequence]
    )
    columns = cascade, times, new["marker"].to_numpy(), positions[new["parent"]]
    return Cascades.join(starts, copies, columns)


@dataclass(frozen=True)
class _Roots:
    """The events of a stream's future that no edge causes.

    Each sequence raises each marker as often as it did, less what the edges account for. Some of
    those events keep to the rhythm. The rest follow recent events of any marker, as in a storm.
    """

    process: HawkesProcess
    # [sequences, markers + 1]. The last column is one event of any marker at the usual rate, so
    # that a short log has a rate too.
    counts: csr_array
    per_event: np.ndarray  # [sequences] how many roots an event of any marker raises
    rates: np.ndarray  # [sequences] of the steady ones, on the rhythm's clock

    @classmethod
    def of(cls, process: HawkesProcess, log: EventLog, uncaused: csr_array, now: float) -> "_Roots":
        counts = hstack([uncaused, csr_array(np.ones((len(log), 1)))], format="csr")
        totals = counts.sum(axis=1)
        per_event = np.minimum(
            _activity_by_bin(process).sum(), _MOST_BY_ACTIVITY * totals / log.sizes
        )
        watched = np.ptp(process.rhythm.integral(np.array([log.origins.min(), now])))
        rates = (totals - per_event * log.sizes) / (watched + 1 / process.background)
        return cls(process, counts, per_event, rates)

    def steady(
        self, now: float, span: float, copies: int, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Even draws are kept in proportion to the rhythm's factor."""
        rhythm = self.process.rhythm
        peak = rhythm.factors.max()
        clock = now + rng.uniform(0, span, rng.poisson(peak * self.rates.sum() * span * copies))
        clock = clock[rng.uniform(0, peak, len(clock)) < rhythm.at(clock)]
        columns = {
            "copy": rng.integers(copies, size=len(clock)),
            "sequence": rng.choice(len(self.rates), len(clock), p=self.rates / self.rates.sum()),
            "clock": clock,
        }
        return self._marked(pd.DataFrame(columns), rng)

    def raised_by(self, events: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        raised = events.take(
            np.repeat(np.arange(len(events)), rng.poisson(self.per_event[events["sequence"]]))
        )
        totals = np.append(0.0, _activity_by_bin(self.process).cumsum())
        delays = np.interp(rng.uniform(0, totals[-1], len(raised)), totals, self.process.bounds)
        return self._marked(raised.assign(clock=raised["clock"] + delays, delay=delays), rng)

    def _marked(self, events: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """Each gets a marker from its sequence's own mix."""
        totals, popularity = np.append(0.0, self.counts.data.cumsum()), self.process.popularity
        low, high = (totals[self.counts.indptr[events["sequence"] + end]] for end in (0, 1))
        cells = np.searchsorted(totals, rng.uniform(low, high), side="right") - 1
        markers = self.counts.indices[cells].astype(np.int64)
        is_any = markers == len(popularity)
        markers[is_any] = rng.choice(len(popularity), is_any.sum(), p=popularity)
        return events.assign(marker=markers, parent=NO_PARENT)


def _activity_by_bin(process: HawkesProcess) -> np.ndarray:
    """[bins] the events that one of any marker adds to its own sequence."""
    widths = np.diff(process.bounds)
    if not process.spontaneous:
        return 0 * widths
    lanes = np.ones(1) if process.lanes is None else np.bincount(process.lanes, process.popularity)
    return widths * (lanes @ process.spontaneous.activity.reshape(-1, len(widths))[: len(lanes)])


def _latest(log: EventLog, copies: int, process: HawkesProcess) -> pd.DataFrame:
    """The events that can still be a cause, for each copy, labelled by their places in the log."""
    latest = np.flatnonzero(np.isinf(process.watched(log, np.arange(len(log.times)))))
    _require_room(len(latest) * copies)
    places = np.tile(latest, copies)
    columns = {
        "copy": np.repeat(np.arange(copies), len(latest)),
        "sequence": log.sequences[places],
        "clock": log.clock[places],
        "marker": log.markers[places],
    }
    return pd.DataFrame(columns, places).assign(parent=NO_PARENT)


def _on_neighbours(events: pd.DataFrame, neighbours: csr_array) -> pd.DataFrame:
    links = neighbours[events["sequence"].to_numpy()].tocoo()
    return events.take(links.row).assign(sequence=links.col.astype(np.int64))


def _require_room(events: float) -> None:
    if events > _MOST_EVENTS:
        raise DataError(
            f"That would take about {events:,.0f} events, and the limit is {_MOST_EVENTS:,}. "
            "Ask for a shorter span or a smaller count."
        )
