"""Markers that keep to a period: jobs on timers, and alarms that are noticed by a regular check.

Two such markers follow each other at the same delay again and again, with no link between them.
So a periodic marker's whole rate is taken to be multiplied by the density of its phase. That factor
is the same for all causes of an event, and drops out of their shares. It only changes the exposure:
a source is watched for longer at the delays that lead to the target's usual phases.

Periods are found in each marker's gaps, which are close to whole multiples of its period.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from eventlens_base.arrays import offsets_of
from eventlens_base.compiling import compiled
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.observation import bisect

_FEWEST_GAPS = 10
_MOST_GAPS = 256  # of a marker, on which periods are tried
_QUANTILES, _MOST_SKIPPED = 16, 4  # periods tried: gaps of every size, each over 1 to 4
_SHORTEST, _MOST_CHECKS = 3, 64  # and the shortest gaps, each over 1 to 64
_WIDTHS = 10  # of the window around a multiple of the period; each is 3 times the last
_LEAST_GAIN = 18.0  # in log-likelihood, that makes the best of the periods tried real
_FEWEST_CYCLES = 6
_SAME_PERIOD = 1e-3  # the relative difference up to which two periods are one
_SHARED_PERIODS = 6  # those of the most markers, which are also tried on all the others
_CALENDAR = (60.0, 3600.0, 86_400.0, 604_800.0)  # tried too, if the log has dates
_PHASE_BINS = (15, 200, 3000)
_CYCLES_IN_BLOCK = 16  # over which a phase is taken to stay put
_SCHEDULED = 0.6  # of a marker's gaps, on whole periods, from which it is said to keep to one
_SHARP = 0.01  # of the period: the widest window, for a marker that keeps to it less
_POLLED, _SELDOM = 0.85, 0.25  # the same for a poll, and the share of checks that find anything
_STOPPED = 8.0  # runs that a job has missed, after which no more are expected
_MOST_SOURCES = 30_000  # events on which an exposure is measured
_LONGEST_DELAY = 32  # periods; a longer delay leads to every phase alike


class _Period(NamedTuple):
    gain: float  # in log-likelihood, over gaps that are spread smoothly
    period: float
    width: float  # of the window around its multiples
    share: float  # of the gaps, in that window


class _Blocks(NamedTuple):
    """A periodic marker's events, in runs that are close in time and so share their phase."""

    period: float
    offsets: np.ndarray  # [groups + 1] where the blocks of each sequence start, or those of all
    starts: np.ndarray  # [blocks] the clock at each one's first event
    phase_offsets: np.ndarray  # [blocks + 1]
    phases: np.ndarray  # [events] ascending within a block


@dataclass(frozen=True)
class Schedules:
    """The jobs and polls as a fitted process keeps them, with a value for each marker. A sequence's
    latest event of a marker tells its phase, so they fit any log."""

    periods: np.ndarray  # zero for a marker that is neither
    jitters: np.ndarray
    chances: np.ndarray  # that a job logs in one of its slots; zero for a marker that is no job

    @property
    def jobs(self) -> np.ndarray:
        return np.flatnonzero(self.chances)

    @property
    def polled(self) -> np.ndarray:
        return np.flatnonzero((self.periods > 0) & (self.chances == 0))

    def due(self, log: EventLog, events: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """[events, jobs, bins] each job's rate, summed over each bin of delay after these events.
        It is zero for a job that the sequence has not had, or that has long stopped."""
        due = np.zeros((len(events), len(self.jobs), len(bounds) - 1))
        sequences, now = log.sequences[events], log.times[events]
        for at, job in enumerate(self.jobs):
            period, chance = self.periods[job], min(self.chances[job], 0.98)
            since = now - log.latest_times(job, sequences, now)
            is_on = since * chance < _STOPPED * period
            delays = since[is_on, None] + bounds
            slots = np.maximum(np.round(delays / period), 1)
            passed = slots + ndtr((delays - slots * period) / self.jitters[job])
            due[is_on, at] = -np.log1p(-chance) * np.diff(passed).clip(0)
        return due

    def head_starts(
        self, log: EventLog, events: np.ndarray, bounds: np.ndarray, alive: np.ndarray
    ) -> np.ndarray:
        """[events, polled] the factor on each one's chance to come next after these events, for
        how soon its check is. `alive` [events, bins] is the chance that nothing has come yet."""
        factors, rows = np.ones((len(events), len(self.polled))), np.arange(len(events))
        sequences, now = log.sequences[events], log.times[events]
        middles = np.sqrt(bounds[1:] * np.maximum(bounds[:-1], bounds[1] / 4))
        for at, marker in enumerate(self.polled):
            period = self.periods[marker]
            waits = period - (now - log.latest_times(marker, sequences, now)) % period
            places = np.interp(np.nan_to_num(waits), middles, np.arange(len(middles)))
            low, part = places.astype(np.int64), places % 1
            own = (1 - part) * alive[rows, low] + part * alive[
                rows, np.ceil(places).astype(np.int64)
            ]
            usual = alive @ np.diff(np.minimum(bounds, period)) / min(period, bounds[-1])
            factors[:, at] = np.where(np.isnan(waits), 1, own / np.maximum(usual, 1e-12))
        return factors


@dataclass(frozen=True)
class Timers:
    """Each array has a value for each marker."""

    log: EventLog
    tick: float  # of the log's clock
    periods: np.ndarray  # zero for a marker that has none
    jitters: np.ndarray  # the standard deviation of its gaps around the multiples of the period
    shares: np.ndarray  # of its gaps that lie at such a multiple, beyond chance
    fills: np.ndarray  # the share of its slots that have an event
    is_pooled: np.ndarray  # whether its phase is taken from all sequences together
    _ratios: dict = field(default_factory=dict)

    @classmethod
    def of(cls, log: EventLog) -> "Timers":
        """Cascades that all start at zero have no clock, and so no timers."""
        if not (log.is_stream or np.ptp(log.origins) > 0):
            return cls.none(log)
        timers = replace(cls.none(log), tick=_tick(log.clock))
        timers._find_own_periods()
        timers._drop_lone_leanings()
        timers._try_shared_periods()
        return timers

    @classmethod
    def none(cls, log: EventLog) -> "Timers":
        periods, jitters, shares, fills = np.zeros((4, log.marker_count))
        return cls(log, 0.0, periods, jitters, shares, fills, np.zeros(log.marker_count, bool))

    @property
    def is_polled(self) -> np.ndarray:
        """A polled event happened at some time since the check before the one that noticed it."""
        return (self.shares >= _POLLED) & (self.fills < _SELDOM)

    @property
    def is_job(self) -> np.ndarray:
        """A job fills many of its slots. Other periodic markers may just lean towards a phase."""
        return (self.shares >= _SCHEDULED) & (self.fills >= _SELDOM)

    def schedules(self, source: np.ndarray, target: np.ndarray, support: np.ndarray) -> "Schedules":
        """The jobs and the polled markers, given the `support` of all edges. The effects of a job
        keep to its period too, and are neither."""
        of_jobs = support * (self.is_job[source] & (source != target))
        is_effect = np.bincount(target, of_jobs, self.log.marker_count) > self.log.counts / 4
        is_kept = (self.is_job | self.is_polled) & ~is_effect
        chances = np.zeros(self.log.marker_count)
        for marker in np.flatnonzero(is_kept & self.is_job).tolist():
            sequences, clock = self._clocks(marker, pooled=False)
            cycles = np.round(
                np.diff(clock)[sequences[1:] == sequences[:-1]] / self.periods[marker]
            )
            chances[marker] = (np.count_nonzero(cycles) + self.fills[marker]) / (cycles.sum() + 1)
        return Schedules(self.periods * is_kept, self.jitters + self.tick / 4, chances)

    def exposure_ratios(self, target: int, events: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """[bins] the mean density of a periodic target's phase, at each delay after these events.
        With negative `bounds`, it is that before them."""
        events = events[:: 1 + len(events) // _MOST_SOURCES]
        sequences = self.log.sequences[events]
        clock = self.log.origins[sequences] + self.log.times[events]
        groups = np.zeros_like(sequences) if self.is_pooled[target] else sequences
        # Half a tick further, so that a delay that occurs lies well inside its bin.
        delays = bounds + np.sign(bounds[-1]) * self.tick / 2
        return _mean_densities(self._blocks[target], groups, clock, delays)

    def edge_ratios(self, source: int, target: int, bounds: np.ndarray) -> np.ndarray:
        """The `exposure_ratios` after the events of a source. A fit asks for them repeatedly."""
        key = source, target, bounds.tobytes()
        if key not in self._ratios:
            self._ratios[key] = self.exposure_ratios(target, self.log.events_of(source), bounds)
        return self._ratios[key]

    def _clocks(self, marker: int, pooled: bool) -> tuple[np.ndarray, np.ndarray]:
        """The group and the time of a marker's events, in order. A group is a sequence, or all."""
        events = self.log.events_of(marker)
        sequences = self.log.sequences[events]
        clock = self.log.origins[sequences] + self.log.times[events]
        return (np.zeros_like(sequences), np.sort(clock)) if pooled else (sequences, clock)

    def _find_own_periods(self) -> None:
        """Each sequence may have its own phase. Where sequences have too few of a marker's events
        to show it, they can still share one."""
        for marker in np.flatnonzero(self.log.counts > _FEWEST_GAPS).tolist():
            sequences, clock = self._clocks(marker, pooled=False)
            gaps = np.diff(clock)[sequences[1:] == sequences[:-1]]
            own, hosts = _best_period(gaps, self.tick), len(clock) - len(gaps)
            is_thin = len(clock) < _CYCLES_IN_BLOCK / 2 * hosts
            if hosts > 1 and (is_thin or not own.gain):
                common = _best_period(np.diff(np.sort(clock)), self.tick)
                if common.gain and common.share >= 0.8 * own.share:
                    self._adopt(marker, common, is_pooled=True)
                    continue
            if own.gain:
                self._adopt(marker, own, is_pooled=False)

    def _adopt(self, marker: int, found: _Period, is_pooled: bool) -> None:
        """Sharpen the period on ever longer spans, and keep it if enough cycles show it."""
        groups, clock = self._clocks(marker, is_pooled)
        period, lag, reach = found.period, 1, min(1.5 * found.width, found.period / 6)
        while lag < len(clock) / 2:
            spans = (clock[lag:] - clock[:-lag])[groups[lag:] == groups[:-lag]]
            for _ in range(3):
                cycles = np.round(spans / period)
                misses = spans - cycles * period
                close = cycles * (np.abs(misses) <= reach)
                period += close @ misses / max(close @ cycles, 1)
            lag *= 4
        gaps = np.diff(clock)
        cycles = np.round(gaps / period) * (groups[1:] == groups[:-1])
        on_time = (cycles > 0) & (np.abs(gaps - cycles * period) <= reach)
        if len(np.unique(clock[1:][on_time] // period)) < _FEWEST_CYCLES:
            return
        chance = 2 * reach / period
        share = (on_time.sum() / np.count_nonzero(cycles) - chance) / (1 - chance)
        if share < _SCHEDULED and found.width > _SHARP * period:
            return  # It tells its period too roughly. Another marker may still tell it.
        self.periods[marker], self.is_pooled[marker] = period, is_pooled
        self.jitters[marker] = np.sqrt(np.mean((gaps - cycles * period)[on_time] ** 2))
        self.shares[marker] = share
        self.fills[marker] = 1 / np.quantile(cycles[on_time], 0.5)
        if is_pooled and self.log.is_stream:
            self.fills[marker] /= len(np.unique(self.log.sequences[self.log.events_of(marker)]))

    def _drop_lone_leanings(self) -> None:
        """A marker that keeps to a period with a few of its gaps may just repeat itself after a
        fixed delay. Allowing for that costs its edges evidence, and is only needed if another
        marker keeps step with it."""
        periods = self.periods[self.periods > 0]
        for marker in np.flatnonzero((self.periods > 0) & (self.shares < _SCHEDULED)).tolist():
            ratios = np.maximum(periods / self.periods[marker], self.periods[marker] / periods)
            is_in_step = (np.abs(ratios - np.round(ratios)) < _SAME_PERIOD * ratios) & (
                ratios < 100
            )
            if is_in_step.sum() < 2:
                self.periods[marker] = self.shares[marker] = self.fills[marker] = 0

    def _try_shared_periods(self) -> None:
        """A marker that keeps to a period with only some of its events hides that in its gaps.
        It shows as a sharp peak in its phases, once the period is known."""
        found = np.sort(self.periods[self.periods > 0])
        kinds = np.cumsum(np.diff(found, prepend=0) > _SAME_PERIOD * found) - 1
        commonest = np.argsort(-np.bincount(kinds), kind="stable")[:_SHARED_PERIODS]
        periods = [float(np.median(found[kinds == kind])) for kind in commonest]
        trials = [
            (period, np.zeros(bins))
            for period in (*periods, *(_CALENDAR if self.log.dated else ()))
            for bins in _PHASE_BINS
            if 4 * bins * self.tick <= period
        ]
        for marker in np.flatnonzero(
            (self.log.counts > _LEAST_GAIN) & (self.periods == 0)
        ).tolist():
            if not trials:
                break
            _, clock = self._clocks(marker, pooled=True)
            gain, period = max((_peak_gain(clock, *trial), trial[0]) for trial in trials)
            if gain >= _LEAST_GAIN and np.ptp(clock) >= _FEWEST_CYCLES * period:
                self.periods[marker], self.is_pooled[marker] = period, True

    @cached_property
    def _blocks(self) -> dict[int, _Blocks]:
        return {marker: self._blocks_of(marker) for marker in np.flatnonzero(self.periods).tolist()}

    def _blocks_of(self, marker: int) -> _Blocks:
        period, is_pooled = float(self.periods[marker]), self.is_pooled[marker]
        groups, clock = self._clocks(marker, is_pooled)
        # The cycles that have events are shared out evenly among their group's blocks.
        opens = np.diff((groups, clock // period), prepend=-np.inf).any(axis=0)
        cycles = np.bincount(groups, opens, 1 if is_pooled else len(self.log)).astype(np.int64)
        counts = np.where(cycles > 0, np.maximum(cycles // _CYCLES_IN_BLOCK, 1), 0)
        nth = np.cumsum(opens) - 1 - offsets_of(cycles)[groups]
        blocks = offsets_of(counts)[groups] + nth * counts[groups] // cycles[groups]
        phase_offsets, phases = offsets_of(np.bincount(blocks)), clock % period
        starts, phases = clock[phase_offsets[:-1]], phases[np.lexsort((phases, blocks))]
        return _Blocks(period, offsets_of(counts), starts, phase_offsets, phases)


def _tick(clock: np.ndarray) -> float:
    """The least step of the clock, but for the noise of floating point."""
    steps = np.diff(np.sort(clock[:: 1 + len(clock) // 200_000]))
    noise = 8 * np.spacing(np.abs(clock).max())
    return float(steps[steps > noise].min(initial=np.ptp(clock) + noise))


def _best_period(gaps: np.ndarray, tick: float) -> _Period:
    """The period that fits these gaps best, with no gain if none does."""
    gaps, best = np.sort(gaps[gaps > 1.5 * tick]), np.zeros(len(_Period._fields))
    if len(gaps) >= _FEWEST_GAPS:
        # Every one of the shortest gaps, since they pin the period down for the longer ones.
        rest = gaps[2 * _SHORTEST :: 1 + len(gaps) // _MOST_GAPS]
        _search(np.concatenate([gaps[: 2 * _SHORTEST], rest]), tick, np.zeros(_WIDTHS + 2), best)
    return _Period(*best)


@compiled(error_model="numpy")
def _search(gaps: np.ndarray, tick: float, counts: np.ndarray, best: np.ndarray) -> None:
    """Try whole fractions of some of the ascending gaps, and keep the fields of the `best`."""
    for index in range(_SHORTEST + _QUANTILES):
        place = (index - _SHORTEST + 0.5) / _QUANTILES * len(gaps)
        gap = gaps[index if index < _SHORTEST else int(place)]
        for cycles in range(1, 1 + (_MOST_CHECKS if index < _SHORTEST else _MOST_SKIPPED)):
            period = _refined(gaps, gap / cycles) if gap / cycles > 1.9 * tick else 0.0
            if period > 0:
                _judge(gaps, period, tick, counts, best)
    found = best[1]
    for multiple in range(2, 6 if found else 0):
        _judge(gaps, multiple * found, tick, counts, best)


@compiled(error_model="numpy")
def _refined(gaps: np.ndarray, period: float) -> float:
    """Least squares over the ascending gaps that lie near a multiple, each judged by the period
    that the shorter ones gave. Zero if no more lie near one than chance would put there."""
    tried = near = 0
    weighted, weight = period, 1.0
    for gap in gaps:
        cycles = np.rint(gap / period)
        if cycles == 0:
            continue
        tried += 1
        if abs(gap - cycles * period) < period / 10:
            near, weighted, weight = near + 1, weighted + cycles * gap, weight + cycles**2
            period = weighted / weight
        elif tried >= 24 and near < 0.27 * tried:
            return 0.0
    return period


@compiled(error_model="numpy")
def _judge(
    gaps: np.ndarray, period: float, tick: float, counts: np.ndarray, best: np.ndarray
) -> None:
    """Find the window around the period's multiples that holds the most surprising number of gaps.

    Working hours are no timer. So the window must be sharp, and stand out from one nine times as
    wide, unless the marker comes about once in every period.
    Windows are an odd number of ticks, so that a coarse clock fills them no more than a fine one.
    """
    is_every_slot = gaps[len(gaps) // 5] > period / 2 and gaps[len(gaps) // 2] < 2.5 * period
    narrowest = tick
    while narrowest * 3**_WIDTHS < period:
        narrowest *= 3
    counts[:] = 0
    total, widest = 0.0, narrowest * 3.0 ** len(counts)
    for gap in gaps:
        cycles = np.rint(gap / period)
        if cycles > 0:
            level, width, miss = len(counts), widest, gap - cycles * period
            while level > 0 and abs(miss) <= width / 6:
                level, width = level - 1, width / 3
                counts[level] += 1
            total += 1
    for level in range(_WIDTHS):
        width = narrowest * 3.0**level
        if total == 0 or width > period / 1.9:
            break
        hits, around = counts[level], counts[level + 2]
        is_sharp = width < period / 27 and _binomial_gain(hits, around, 2 / 9) >= _LEAST_GAIN
        is_exact = width == tick and _binomial_gain(hits, counts[1], 1 / 2) >= _LEAST_GAIN / 2
        is_regular = is_every_slot and hits > _SCHEDULED * total
        gain = _binomial_gain(hits, total, width / period)
        if (is_sharp or is_exact or is_regular) and gain > max(best[0], _LEAST_GAIN):
            best[0], best[1], best[2], best[3] = gain, period, width, hits / total


@compiled(error_model="numpy")
def _binomial_gain(hits: float, trials: float, chance: float) -> float:
    """The log-likelihood that a higher chance gains."""
    if hits <= chance * trials:
        return 0.0
    misses = max(trials - hits, 1e-9)
    return hits * np.log(hits / trials / chance) + misses * np.log(misses / trials / (1 - chance))


@compiled(error_model="numpy")
def _peak_gain(clock: np.ndarray, period: float, counts: np.ndarray) -> float:
    """How far the fullest bin of these ascending times' phases stands out from the nine around it.
    Events in one bin of one cycle count once."""
    counts[:] = 0
    bins, latest, peak = len(counts), 0, 0
    for time in clock:
        place = int(np.floor(time / period * bins))
        counts[place % bins] += place != latest
        latest = place
        if counts[place % bins] > counts[peak]:
            peak = place % bins
    around = 0.0
    for shift in range(-4, 5):
        around += counts[(peak + shift) % bins]
    return _binomial_gain(counts[peak], around, 1.25 / 9)  # a bin may hold one tick more


@compiled(error_model="numpy")
def _mean_densities(
    blocks: _Blocks, groups: np.ndarray, clock: np.ndarray, delays: np.ndarray
) -> np.ndarray:
    period, phases = blocks.period, blocks.phases
    bins = 0
    while bins < len(delays) - 1 and abs(delays[bins]) < _LONGEST_DELAY * period:
        bins += 1
    passed, events = np.zeros(bins + 1), 0  # the cycles' worth of phases up to each delay
    for at, now in enumerate(clock):
        first, stop = blocks.offsets[groups[at]], blocks.offsets[groups[at] + 1]
        if first == stop:
            continue
        block = bisect(blocks.starts, first + 1, stop, now) - 1
        low, high = blocks.phase_offsets[block], blocks.phase_offsets[block + 1]
        events, own_phase = events + 1, now % period
        place = low
        for b in range(bins + 1):
            cycles = np.floor((own_phase + delays[b]) / period)
            phase = own_phase + delays[b] - cycles * period
            if place < high and phases[place] < phase:  # Mostly, it is where it was.
                place = bisect(phases, place, high, phase)
            elif place > low and phases[place - 1] >= phase:
                place = bisect(phases, low, place, phase)
            passed[b] += cycles + (place - low) / (high - low)
    ratios = np.ones(len(delays) - 1)
    for b in range(bins if events else 0):
        ratios[b] = (
            max((passed[b + 1] - passed[b]) * period / (delays[b + 1] - delays[b]), 0) / events
        )
    return ratios
