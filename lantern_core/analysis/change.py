"""The strength of each edge in any part of a log: changes, comparisons and leaders.

All three rest on `_Offspring`, which is what each event set off along each edge.

A difference in strength must pass two tests. The first compares the events put down to the edge,
as Poisson counts whose variance is inflated to what whole blocks of the log show. Coincidences
count there too, and a storm or a busier target makes more of them. They are as common just before
the source as just after it, so the second test compares what is left once the same count with
time running backwards, the mirror image, is taken away.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import gammaincinv, ndtr, ndtri, stdtr, xlogy

from eventlens_base.arrays import offsets_of, ranges
from lantern_core.data.log import DataError, EventLog, NamedLog, look_up
from lantern_core.models.hawkes.observation import watch_ends
from lantern_core.models.hawkes.process import HawkesProcess, Rates
from lantern_core.models.hawkes.significance import q_values

_MOST_ROWS = 4_000_000  # beyond these, only every nth event of a frequent source gets a row
_LEAST_SURENESS = 0.25  # dividing by less would mostly magnify noise
_FEWEST_ROWS = 500  # that are left to an edge even then

_LEVEL = 0.05  # the share of false findings that a list of differences may hold
_SLICES = 60  # of the clock; bursts and storms mostly fall within one
_TINY = 1e-9
_TOLERANCE = 1.2  # a ratio this small is no difference: rival causes and flapping bring as much
# An edge counts as absent where it is under this strength, and under this share of its other one.
_ABSENT, _ABSENT_SHARE = 0.05, 0.15

_SHORTEST = 0.05  # the least share of an edge's chances that lies on either side of a cut

_ENDS = ["source", "target"]


class Strengths:
    """How strong the linked edges are in a log. `Model.strengths` returns it.

    A strength is the chance that an event of the source sets off the target. In a process, it is
    the share whose next step is the target. A part of the log is true or false for each row of its
    table.

    Attributes:
        edges: The linked edges, which are the ones that are followed: source, target, significant.
            Tables with a row for each of them keep the index of `Model.edges`.
        has_clock: False where all sequences count from one start, so that none is later than
            another.
    """

    def __init__(self, process: HawkesProcess, named: NamedLog, edges: pd.DataFrame) -> None:
        edges = edges[edges["significant"] | (edges["relation"] == "together")]
        found = process.find(*(look_up(edges[it], named.marker_names) for it in _ENDS))
        self.edges = edges.loc[found >= 0, [*_ENDS, "significant"]]
        self._named, self._log = named, named.log
        self.has_clock = named.log.is_stream or bool(np.ptp(named.log.origins))
        self._offspring, self._set_off = _find_offspring(
            process, named.log, found[found >= 0], self.edges["significant"].to_numpy()
        )

    def changes(self) -> pd.DataFrame:
        """Test each edge for one change, at its likeliest time.

        Returns:
            source, target, change_time, change_q_value, change (appeared, vanished, stronger or
            weaker), and the strength before and after. The time and the kind of change are blank
            unless it exceeds noise.
        """
        # A clock that stands still has no cut.
        clock = self._log.clock if self.has_clock else np.zeros(len(self._log.times))
        found = _find_changes(self._offspring, clock, self._blockings())
        q = np.full(len(self.edges), np.nan)
        if self.has_clock:
            q = q_values(found.p_values, len(self.edges))
        times = pd.Series(self._named.clock[found.events], self.edges.index)
        return self._by_edge(
            change_time=times.where(q <= _LEVEL),
            change_q_value=q,
            change=_name_changes(found.before, found.after, q),
            before=found.before,
            after=found.after,
        )

    def over_time(self, periods: int = 20) -> pd.DataFrame:
        """Follow each edge through the log.

        Args:
            periods: Into how many periods of equal length the log is cut. Stray times, far
                outside the rest, count to the first or the last.

        Returns:
            A row for each edge and period: source, target, start, end, strength, and the low and
            high of a 95% interval for a Poisson count.
        """
        offspring, clock = self._offspring, self._log.clock
        shares = np.linspace(0, 1, periods + 1)
        bounds = clock.min() + shares * np.ptp(clock)
        cells = np.searchsorted(bounds[1:-1], clock[offspring.events]) * len(offspring)
        caused, expected = (
            np.bincount(cells + offspring.edges, it, periods * len(offspring)).reshape(periods, -1)
            for it in (offspring.caused, offspring.expected)
        )
        low, high = _count_interval(caused)
        counts = {"strength": caused, "low": low, "high": high}
        moments = self._named.on_clock(bounds)
        return self.edges.loc[self.edges.index.repeat(periods), _ENDS].assign(
            start=np.tile(moments[:-1], len(offspring)),
            end=np.tile(moments[1:], len(offspring)),
            **{name: offspring.strengths(it, expected).T.ravel() for name, it in counts.items()},
        )

    def within(self, part: ArrayLike) -> pd.DataFrame:
        """Measure each edge in a part of the log.

        Args:
            part: Its rows.

        Returns:
            source, target, strength, and `usual`, the strength in the whole log. The strength is
            blank where the part has no event of the source.
        """
        offspring = self._offspring
        rows = self._events(part)[offspring.events]
        caused, expected = offspring.caused, offspring.expected
        return self._by_edge(
            strength=offspring.strengths(
                offspring.total(caused * rows), offspring.total(expected * rows)
            ),
            usual=offspring.strengths(offspring.total(caused), offspring.total(expected)),
        )

    def compare(self, part: ArrayLike, other: ArrayLike | None = None) -> pd.DataFrame:
        """Test whether each edge differs between two parts of the log.

        Args:
            part: The rows of the first.
            other: The rows of the second, which must not overlap. By default, all the rest.

        Returns:
            source, target, the strength in the `first` and in the `second`, q_value, differs. The
            surest difference comes first.
        """
        first = self._events(part)
        second = ~first if other is None else self._events(other)
        if (first & second).any():
            raise DataError("The two parts share events. Compare parts that do not overlap.")
        sequences = self._log.sequences
        blockings = self._blockings(not np.isin(sequences[first], sequences[second]).any())
        sides = [self._tally(side, blockings) for side in (first, second)]
        return differences(self._contrast(*sides), len(self.edges))

    def against(self, other: "Strengths") -> pd.DataFrame:
        """Test whether each edge differs in another log, with no correction for the many tests.

        Args:
            other: The same model's strengths in that log.

        Returns:
            source, target, the strength in this log as `first` and in that as `second`, p_value.
        """
        sides = [it._tally(it._events(None), it._blockings()) for it in (self, other)]
        return self._contrast(*sides)

    def leaders(self, part: ArrayLike | None = None, *, together: bool = False) -> pd.DataFrame:
        """Rank the markers by the events of other markers that theirs set off directly.

        Args:
            part: The rows to count. By default, all.
            together: Whether links with no known direction count, besides the edges that trigger.

        Returns:
            marker, rank, set_off, set_off_low, set_off_high, events, starts; the leader first.
        """
        set_off = self._set_off.sum(axis=1) if together else self._set_off[:, 1]
        table = _rank_leaders(self._log, set_off, self._events(part), self._blockings()[-1])
        table.insert(0, "marker", self._named.marker_names)
        return table.sort_values(["set_off", "starts", "events"], ascending=False, kind="stable")

    @cached_property
    def _slices(self) -> np.ndarray:
        return time_slices(self._log)

    def _blockings(self, whole_sequences: bool = False) -> list[np.ndarray]:
        """Ways to cut the log into blocks that are nearly independent. Streams are few and long,
        so they are blocks only where it is whole ones that are compared."""
        if whole_sequences or not self._log.is_stream:
            return [self._slices, self._log.sequences]
        return [self._slices]

    def _events(self, part: ArrayLike | None) -> np.ndarray:
        rows = self._named.rows
        mask = np.ones(len(rows), bool) if part is None else np.asarray(part)
        if mask.dtype != bool or mask.shape != rows.shape:
            raise DataError(f"A part is true or false for each of the table's {len(rows):,} rows.")
        return mask[rows]

    def _tally(self, events: np.ndarray, blockings: list[np.ndarray]) -> "_Tally":
        return _Tally.of(self._offspring, events[self._offspring.events], blockings)

    def _contrast(self, first: "_Tally", second: "_Tally") -> pd.DataFrame:
        return self._by_edge(
            first=self._offspring.strengths(first.caused, first.expected),
            second=self._offspring.strengths(second.caused, second.expected),
            p_value=2 * ndtr(-_difference_scores(first, second)),
        )

    def _by_edge(self, **columns: ArrayLike) -> pd.DataFrame:
        return self.edges[_ENDS].assign(**columns)


def differences(compared: pd.DataFrame, tests: int) -> pd.DataFrame:
    """The `compared` edges with their `p_value` turned into `q_value` and `differs`, the surest
    first. `tests` is the number of edges that they were picked from."""
    q = q_values(compared["p_value"].to_numpy(), tests)
    table = compared.assign(q_value=q, differs=q <= _LEVEL).sort_values("p_value", kind="stable")
    return table.drop(columns="p_value").reset_index(drop=True)


def first_shares(log: EventLog) -> np.ndarray:
    """The share that each event of the `log` has in coming first in its sequence. Tied events split
    it evenly."""
    first = log.times == 0
    return first / np.bincount(log.sequences, first)[log.sequences]


def time_slices(log: EventLog, count: int = _SLICES) -> np.ndarray:
    """For each event of the `log`, which of up to `count` stretches of time it lies in. They are
    alike in the product of their events and their length, so neither a storm nor a silence takes up
    many."""
    moments, of_event, events = np.unique(log.clock, return_inverse=True, return_counts=True)
    running = np.cumsum(np.sqrt(events * np.diff(moments, prepend=moments[0])))
    return np.searchsorted(np.unique(running[-1] * np.arange(1, count) / count), running)[of_event]


@dataclass(frozen=True)
class _Offspring:
    """A row for each edge and each event of its source: edge after edge, each in time order."""

    offsets: np.ndarray  # [edges + 1] where each edge's rows start
    events: np.ndarray  # [rows] the source's event
    caused: np.ndarray  # [rows] the chance that it caused the target; once, however that flaps
    expected: np.ndarray  # [rows] how much it would cause if the edge were always the same
    mirrored: np.ndarray  # [rows] `caused` with time running backwards, which is coincidence

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def edges(self) -> np.ndarray:
        """The edge of each row."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def total(self, values: np.ndarray) -> np.ndarray:
        """[rows] -> [edges]"""
        return np.bincount(self.edges, values, len(self))

    def scatter(self, residuals: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        """The variance of each edge's total, if whole `blocks` of events are independent."""
        shape = len(self), blocks.max() + 1
        sums = csr_array((residuals, blocks[self.events], self.offsets), shape, copy=True)
        sums.sum_duplicates()
        return sums.power(2).sum(axis=1)

    def strengths(self, caused: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """From totals [..., edges] to the chance that an event of the source sets off the target.
        It is blank where the source had no chance to.

        Events are credited as if the edge were always the same, so a part of the log shows only
        some of its departure from that: as much as the credit is sure. The rest is put back.
        """
        rows, credit = np.maximum(np.diff(self.offsets), 1), self.total(self.caused)
        credited = self.total(self.expected) * caused / np.where(expected > 0, expected, np.nan)
        sureness = (self.total(self.caused**2) / credit.clip(1e-9)).clip(_LEAST_SURENESS)
        return ((credit + (credited - credit) / sureness) / rows).clip(0, 1)


def _find_offspring(
    process: HawkesProcess, log: EventLog, edges: np.ndarray, triggers: np.ndarray
) -> tuple[_Offspring, np.ndarray]:
    """The offspring along these `edges` of the process, in any log. Also [events, 2]: how many
    events each one set off along the other edges, and along those marked as `triggers`."""
    by_marker = np.lexsort((log.clock, log.markers))
    starts = offsets_of(np.bincount(log.markers, minlength=log.marker_count))
    place = np.empty_like(by_marker)  # of each event among those of its marker
    place[by_marker] = np.arange(len(place)) - starts[log.markers[by_marker]]

    source = process.sources[edges]
    counts = np.diff(starts)[source]
    most = _MOST_ROWS if counts.sum() <= _MOST_ROWS else max(_MOST_ROWS // len(edges), _FEWEST_ROWS)
    steps = np.ceil(counts / most).astype(int).clip(1)
    counts = np.ceil(counts / steps).astype(int)
    offsets, edge_of_row = offsets_of(counts), np.repeat(np.arange(len(edges)), counts)
    nth = ranges(np.zeros_like(counts), counts) * steps[edge_of_row]
    events = by_marker[starts[source][edge_of_row] + nth]

    number = np.full(len(process.targets), -1)
    number[edges] = np.arange(len(edges))

    def credit(pairs: Rates, real: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By row and by event, for the pairs of a log whose events stand for these `real` ones."""
        parents, edge, shares = real[pairs.parents], number[pairs.edges], _shares(pairs)
        row, skipped = np.divmod(place[parents], steps[edge])
        missed = np.log1p(-np.minimum(shares * (skipped == 0), 1 - 1e-9))
        by_row = -np.expm1(np.bincount(offsets[edge] + row, missed, len(events)))
        by_event = np.bincount(2 * parents + triggers[edge], shares, 2 * len(real))
        return by_row, by_event.reshape(-1, 2)

    pairs = process.rates(log, number >= 0)
    caused, set_off = credit(pairs, np.arange(len(place)))
    if process.stepwise:
        taken, expected = _steps_taken(process, log, events, edges[edge_of_row])
        return _Offspring(offsets, events, taken, expected, np.zeros(len(events))), set_off

    # In the mirror image each event keeps its real background, which knows the time of day.
    mirror, backwards = _mirror(log)
    rest = pairs.rest[backwards]
    del pairs  # This is the peak of a large fit's memory.
    mirrored, _ = credit(process.rates(mirror, number >= 0)._replace(rest=rest), backwards)

    expected = _expected(process, log, events, edges[edge_of_row])
    return _Offspring(offsets, events, caused, expected, mirrored), set_off


def _steps_taken(
    process: HawkesProcess, log: EventLog, events: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In a process, whether each edge's target was the next step after its event; and the share of
    that edge's waits for which the log went on long enough.

    These are plain counts. Credit by rates would take a step that became slower for a rarer one.
    """
    stride = log.marker_count + 1
    # Complex keys sort by their real part, and then by time.
    keys = np.append(np.sort(log.sequences * stride + log.markers + 1j * log.times), np.inf)
    own = log.sequences[events] * stride + process.targets[edges] + 1j * log.times[events]
    apart = keys[np.searchsorted(keys, own, side="right")] - own
    taken = (apart.real == 0) & (apart.imag <= process.watched(log, events))
    if not np.ptp(log.origins):
        return taken.astype(float), np.ones(len(events))
    waits = np.sort(edges[taken] + 1j * apart.imag[taken])
    first, stop = np.searchsorted(waits, [edges, edges + 1])
    seen = np.searchsorted(waits, edges + 1j * (log.clock.max() - log.clock[events]), side="right")
    return taken.astype(float), (seen - first + 1) / (stop - first + 1)


def _shares(pairs: Rates) -> np.ndarray:
    """Each pair's share of its later event's whole rate."""
    children = np.repeat(np.arange(len(pairs.rest)), np.diff(pairs.offsets))
    whole = pairs.rest + np.bincount(children, pairs.rates, len(pairs.rest))
    return pairs.rates / whole[children]


def _mirror(log: EventLog) -> tuple[EventLog, np.ndarray]:
    """Each sequence from its last event to its first, and the order of events that makes it so."""
    order = log.offsets[log.sequences + 1] - 1 - log.positions
    times = log.durations[log.sequences] - log.times[order]
    window = {"origins": -(log.origins + log.durations), "ends": log.durations}
    return replace(log, times=times, markers=log.markers[order], **window), order


def _expected(
    process: HawkesProcess, log: EventLog, events: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """The area under each edge's curve for as long as its event was watched. Once the target has
    come, the rest counts only as far as that marker repeats."""
    sequences, targets = log.sequences[events], process.targets[edges]
    watched = (log.ends if log.is_stream else watch_ends(log))[sequences] - log.times[events]
    watched = np.minimum(watched, process.watched(log, events))
    expected = _area(process.hazard, process.bounds, edges, watched)

    stride = log.marker_count + 1
    keys, firsts = np.unique(log.sequences * stride + log.markers, return_index=True)
    found = np.searchsorted(keys, sequences * stride + targets).clip(max=len(keys) - 1)
    comes = keys[found] == sequences * stride + targets
    until = np.where(comes, (log.times[firsts[found]] - log.times[events]).clip(0), watched)
    before = _area(process.hazard, process.bounds, edges, np.minimum(until, watched))
    expected = before + process.recurrence[targets] * (expected - before)

    if log.neighbours is not None and process.crossing is not None:
        around = np.diff(log.neighbours.indptr)[sequences]
        expected += around * _area(process.crossing, process.bounds, edges, watched)
    return expected


def _area(
    curves: np.ndarray, bounds: np.ndarray, edges: np.ndarray, delays: np.ndarray
) -> np.ndarray:
    edges, used = pd.factorize(edges)  # In a large network, these are few of all.
    curves = curves[used]
    whole_bins = np.cumsum(curves * np.diff(bounds), axis=1)
    delays = delays.clip(0, bounds[-1])
    bins = np.searchsorted(bounds[1:], delays)
    return (whole_bins[edges, bins] - curves[edges, bins] * (bounds[bins + 1] - delays)).clip(0)


@dataclass(frozen=True)
class _Tally:
    """Totals by edge over one side of a comparison, and their variances."""

    expected: np.ndarray
    caused: np.ndarray
    caused_variance: np.ndarray
    net: np.ndarray  # `caused` less its mirror image
    net_variance: np.ndarray

    @classmethod
    def of(cls, offspring: _Offspring, rows: np.ndarray, blockings: list[np.ndarray]) -> "_Tally":
        """Over the `rows` of this mask. Of several ways to block events, the noisiest counts."""
        expected = offspring.total(offspring.expected * rows)
        shares = offspring.expected * rows / np.maximum(expected, _TINY)[offspring.edges]
        figures = []
        for values in (offspring.caused * rows, (offspring.caused - offspring.mirrored) * rows):
            total = offspring.total(values)
            residuals = values - shares * total[offspring.edges]
            variances = [offspring.scatter(residuals, blocks) for blocks in blockings]
            figures += [total, np.max(variances, axis=0)]
        return cls(expected, *figures)


def _deviance(
    caused: np.ndarray, expected: np.ndarray, all_caused: np.ndarray, all_expected: np.ndarray
) -> np.ndarray:
    """Twice the log likelihood that Poisson counts gain when a part has a rate of its own."""

    def fit(count: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        return xlogy(count.clip(0), count.clip(_TINY) / exposure.clip(_TINY))

    rest = fit(all_caused - caused, all_expected - expected)
    return 2 * (fit(caused, expected) + rest - fit(all_caused, all_expected)).clip(0)


def _difference_scores(first: _Tally, second: _Tally) -> np.ndarray:
    """For each edge, the lesser of the two tests as a standard normal score, from zero up."""
    way = np.sign(first.caused * second.expected - second.caused * first.expected)
    first = replace(first, expected=first.expected * np.where(way > 0, _TOLERANCE, 1))
    second = replace(second, expected=second.expected * np.where(way < 0, _TOLERANCE, 1))

    caused, expected = first.caused + second.caused, first.expected + second.expected
    dispersion = (first.caused_variance + second.caused_variance) / caused.clip(_TINY)
    counts = np.sqrt(_deviance(first.caused, first.expected, caused, expected) / dispersion.clip(1))

    # Both differences of rates are multiplied through by the two exposures.
    counts *= way * (first.caused * second.expected - second.caused * first.expected) > 0
    net = first.net * second.expected - second.net * first.expected
    variance = first.net_variance * second.expected**2 + second.net_variance * first.expected**2
    score = np.minimum(counts, way * net / np.sqrt(variance.clip(_TINY))).clip(0)
    return -ndtri(stdtr(_SLICES - 2, -score).clip(1e-300))  # the variances are estimates


def _name_changes(before: np.ndarray, after: np.ndarray, q_values: np.ndarray) -> np.ndarray:
    """appeared, vanished, stronger or weaker; blank where the difference may be noise."""
    kinds = {
        "": ~(q_values <= _LEVEL),
        "appeared": before < np.minimum(_ABSENT_SHARE * after, _ABSENT),
        "vanished": after < np.minimum(_ABSENT_SHARE * before, _ABSENT),
        "stronger": before < after,
    }
    return np.select(list(kinds.values()), list(kinds), "weaker")


@dataclass(frozen=True)
class _Changes:
    """Each edge's best single cut of the log's clock."""

    events: np.ndarray  # [edges] the source's first event after the cut; -1 if there is no cut
    p_values: np.ndarray  # [edges] which allow for the search
    before: np.ndarray  # [edges] the strength on either side
    after: np.ndarray


def _find_changes(
    offspring: _Offspring, clock: np.ndarray, blockings: list[np.ndarray]
) -> _Changes:
    cuts = _best_cuts(offspring, clock)
    late = np.arange(len(offspring.events)) >= cuts[offspring.edges]
    before, after = _Tally.of(offspring, ~late, blockings), _Tally.of(offspring, late, blockings)
    return _Changes(
        np.append(offspring.events, -1)[cuts],
        _tail_of_best(_difference_scores(before, after)),
        offspring.strengths(before.caused, before.expected),
        offspring.strengths(after.caused, after.expected),
    )


def _best_cuts(offspring: _Offspring, clock: np.ndarray) -> np.ndarray:
    """Each edge's first row after its likeliest change, or else the number of all rows."""
    edges = offspring.edges

    def so_far(values: np.ndarray) -> np.ndarray:
        running = np.cumsum(values) - values
        return running - running[offspring.offsets[edges]]

    expected, all_expected = so_far(offspring.expected), offspring.total(offspring.expected)[edges]
    central = np.abs(expected - all_expected / 2) < (0.5 - _SHORTEST) * all_expected
    rows = np.flatnonzero(central & (np.diff(clock[offspring.events], prepend=np.inf) > 0))
    all_caused = offspring.total(offspring.caused)[edges[rows]]
    gains = _deviance(
        so_far(offspring.caused)[rows], expected[rows], all_caused, all_expected[rows]
    )

    best, cuts = np.zeros(len(offspring)), np.full(len(offspring), len(edges))
    np.maximum.at(best, edges[rows], gains)
    rows = rows[gains == best[edges[rows]]]
    np.minimum.at(cuts, edges[rows], rows)
    return cuts


def _tail_of_best(scores: np.ndarray) -> np.ndarray:
    """The chance that the best of all cuts scores as high with no change (Miller and Siegmund,
    1982). The formula is for high scores, and passes 1 on its way down to a score of 1."""
    z = scores.clip(1)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    tail = density * ((z - 1 / z) * 2 * np.log(1 / _SHORTEST - 1) + 4 / z)
    return np.where(scores > 1, tail.clip(max=1), 1.0)


def _count_interval(
    counts: np.ndarray, dispersion: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of counts whose variance is `dispersion` times their mean."""
    low = np.nan_to_num(gammaincinv(counts / dispersion, 0.025))
    return dispersion * low, dispersion * gammaincinv(counts / dispersion + 1, 0.975)


def _rank_leaders(
    log: EventLog, set_off: np.ndarray, chosen: np.ndarray, blocks: np.ndarray
) -> pd.DataFrame:
    """Over the `chosen` events, a row for each marker: rank, set_off, set_off_low, set_off_high,
    events, starts.

    The 95% interval is that of a Poisson count, widened by as much as the `blocks` of events
    differ. A rank counts the markers whose interval lies wholly above, so a tie is shared.
    """
    count = log.marker_count
    chosen = chosen & (log.markers < count)
    markers, sizes = log.markers[chosen], np.bincount(blocks, chosen)
    by_block = csr_array((set_off[chosen], (markers, blocks[chosen])), (count, len(sizes)))
    totals, weights = by_block.sum(axis=1), sizes / max(sizes.sum(), 1)
    # The sum over blocks of (its count - its part of the total)², without the empty cells.
    variances = by_block.power(2).sum(axis=1) - 2 * totals * (by_block @ weights)
    variances += totals**2 * (weights @ weights)
    low, high = np.zeros((2, count))
    some = totals > 0
    low[some], high[some] = _count_interval(totals[some], (variances[some] / totals[some]).clip(1))
    columns = {
        "rank": 1 + count - np.searchsorted(np.sort(low), high, side="right"),
        "set_off": totals,
        "set_off_low": low,
        "set_off_high": high,
        "events": np.bincount(markers, minlength=count),
        "starts": np.bincount(markers, first_shares(log)[chosen], count),
    }
    return pd.DataFrame(columns)
