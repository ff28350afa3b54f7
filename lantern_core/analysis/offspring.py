"""What each event set off along each edge: the material of changes, comparisons and leaders."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from eventlens_base.ragged import offsets_of, ranges
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.attribution import Rates
from lantern_core.models.hawkes.observation import watch_ends
from lantern_core.models.hawkes.process import HawkesProcess

_MOST_ROWS = 4_000_000  # beyond these, only every nth event of a frequent source gets a row
_LEAST_SURENESS = 0.25  # dividing by less would mostly magnify noise
_FEWEST_ROWS = 500  # that are left to an edge even then


@dataclass(frozen=True)
class Offspring:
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


def find_offspring(
    process: HawkesProcess, log: EventLog, edges: np.ndarray, triggers: np.ndarray
) -> tuple[Offspring, np.ndarray]:
    """The offspring along these `edges` of the process, in any log. Also [events, 2]: how many
    events each one set off along the other edges, and along those marked as `triggers`."""
    by_marker = np.lexsort((log.clock, log.markers))
    starts = offsets_of(np.bincount(log.markers, minlength=log.marker_count))
    place = np.empty_like(by_marker)  # of each event among those of its marker
    place[by_marker] = np.arange(len(place)) - starts[log.markers[by_marker]]

    source = process.sources[edges]
    counts = np.diff(starts)[source]
    most = _MOST_ROWS if counts.sum() <= _MOST_ROWS else max(_MOST_ROWS // len(edges), _FEWEST_ROWS)
    steps = np.maximum(-(-counts // most), 1)
    counts = -(-counts // steps)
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
    # In the mirror image each event keeps its real background, which knows the time of day.
    mirror, backwards = _mirror(log)
    pairs = process.rates(mirror, number >= 0)._replace(rest=pairs.rest[backwards])
    mirrored, _ = credit(pairs, backwards)

    expected = _expected(process, log, events, edges[edge_of_row])
    return Offspring(offsets, events, caused, expected, mirrored), set_off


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
    last = np.minimum(events + process.look_back, len(log.times) - 1)  # that it could cause
    is_cut = events + process.look_back < log.offsets[sequences + 1]
    watched = np.where(is_cut, log.times[last] - log.times[events], watched)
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
    whole_bins = np.cumsum(curves * np.diff(bounds), axis=1)
    delays = delays.clip(0, bounds[-1])
    bins = np.searchsorted(bounds[1:], delays)
    return (whole_bins[edges, bins] - curves[edges, bins] * (bounds[bins + 1] - delays)).clip(0)
