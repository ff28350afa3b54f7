"""What the generator reads, as tensors: a log in padded windows, and the table of descendants."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from eventlens_base.arrays import Arrays, offsets_of, ranges
from eventlens_base.devices import Device
from lantern_core.data.log import EventLog
from lantern_core.models.generator.counts import ChoiceCounts
from lantern_core.models.generator.features import LogStatistics
from lantern_core.models.generator.layers import constant, distances
from lantern_core.models.hawkes.network import find_edges
from lantern_core.models.silence import Silence

_SHORTEST_ROW = 32  # events, unless no window is so long

# The names on disk of the fields of `DescendantTable`.
_STORED = (
    "offsets",
    "slots",
    "targets",
    "edge_features",
    "logits",
    "marker_features",
    "tickets",
    "delays",
)


@dataclass(frozen=True)
class Events:
    """What is known of events when they happen, all in one shape. Times are in typical gaps."""

    markers: Tensor
    times: Tensor  # float64, so that lags stay exact late in a long sequence
    gaps: Tensor  # since the previous event
    positions: Tensor
    clock: Tensor | None = None  # seconds since 1970, if the log is dated
    busyness: Tensor | None = None  # [..., 2] where the log has a rhythm


@dataclass(frozen=True)
class Batch:
    """Rows of windows of sequences. Every tensor is [rows, length], unless it says otherwise."""

    events: Events
    places: Tensor  # in the log
    depths: Tensor  # how many events of its window precede each; padding is a window of its own
    together: Tensor  # [rows, length, length] whether two events are in one window
    visible: Tensor  # [rows, k, n] whether n is among the `context` events of its window up to k
    scored: Tensor  # false for padding, and for events that are only there as context
    last: Tensor  # nothing follows this event in the log
    next_markers: Tensor
    next_gaps: Tensor
    windowed: "WindowedLog"


class WindowedLog:
    """A sequence of more than `2 * context` events is cut into windows that overlap by `context`,
    so that each of the events to score, given in ascending order, has its context before it.

    Windows lie in rows of a few fixed lengths. If they are `packed`, short ones share a row, so
    that a batch mixes sequences of all sizes and has little padding.
    """

    def __init__(
        self,
        log: EventLog,
        events: np.ndarray,
        stats: LogStatistics,
        context: int,
        device: torch.device,
        counts: ChoiceCounts | None = None,
        packed: bool = False,
    ) -> None:
        self.log, self.events, self.device = log, events, device
        self._stats, self._counts, self._context = stats, counts, context
        pieces = np.maximum(np.ceil(log.sizes / context).astype(int) - 1, 1)
        sequence = np.repeat(np.arange(len(log)), pieces)
        piece = ranges(np.zeros_like(pieces), pieces)
        starts = log.offsets[sequence] + piece * context
        stops = np.minimum(starts + 2 * context, log.offsets[sequence + 1])
        bounds = np.stack([starts, starts + np.where(piece > 0, context, 0), stops])
        first, beyond = np.searchsorted(events, bounds[1:])
        bounds = bounds[:, beyond > first]
        order, self._row_offsets, self._row_lengths = _rows(bounds[2] - bounds[0], packed)
        # [3, windows] where each starts, where its scored events start, and where it stops
        self._bounds = bounds[:, order]
        self.is_cut = len(piece) > len(log)

        self._markers = self._put(log.markers)
        self._times = self._put(log.times / stats.unit)
        self._gaps = self._put((log.gaps / stats.unit).astype(np.float32))
        self._positions = self._put(log.positions)
        self._clock = self._put(log.clock) if log.dated else None
        self._busyness = None if (busy := stats.busyness(log)) is None else self._put(busy)
        self._last = self._put(np.append(log.positions[1:] == 0, True))
        self._wanted = self._put(np.bincount(events, minlength=len(log.times)) > 0)
        self._totals: Tensor | None = None

    def plan(self, size: int) -> list[np.ndarray]:
        """The rows of each batch, which holds at most `size` events with its padding, unless one
        row is longer."""
        return [
            batch
            for length, rows in self._rows_by_length()
            for batch in np.array_split(rows, math.ceil(len(rows) / max(size // length, 1)))
        ]

    def shuffled_plan(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """The rows of batches of about `size` events, for training. All that have one length of
        row have one shape, for which a few rows come twice."""
        batches: list[np.ndarray] = []
        for length, rows in self._rows_by_length():
            count = int(np.clip(round(len(rows) * length / size), 1, len(rows)))
            batches.extend(np.resize(rng.permutation(rows), (count, math.ceil(len(rows) / count))))
        return batches

    def _rows_by_length(self) -> list[tuple[int, np.ndarray]]:
        lengths = self._row_lengths
        return [(length, np.flatnonzero(lengths == length)) for length in np.unique(lengths)]

    def gather(self, rows: np.ndarray) -> Batch:
        """One batch of these `rows`, as a plan lists them."""
        return self.batch(self._put(self.layout(rows)))

    def layout(self, rows: np.ndarray) -> np.ndarray:
        """[3, rows, length] for each place in these `rows`: its event, that event's depth in its
        window, and whether it lies past the window's context."""
        length = int(self._row_lengths[rows].max())
        counts = self._row_offsets[rows + 1] - self._row_offsets[rows]
        start, scored_from, stop = self._bounds[:, ranges(self._row_offsets[rows], counts)]
        sizes = stop - start
        filled = np.add.reduceat(sizes, offsets_of(counts)[:-1])
        slots, taken = ranges(np.arange(len(rows)) * length, filled), ranges(start, sizes)
        layout = np.zeros((3, len(rows) * length), np.int64)
        layout[:, slots] = taken, taken - start.repeat(sizes), taken >= scored_from.repeat(sizes)
        return layout.reshape(3, -1, length)

    def batch(self, layout: Tensor) -> Batch:
        """The batch of a `layout` that is on the device."""
        places, depths, scored = layout
        columns = self._markers, self._times, self._gaps, self._positions
        optional = (None if it is None else it[places] for it in (self._clock, self._busyness))
        events = Events(*(column[places] for column in columns), *optional)
        following, windows = self.following(places), (depths == 0).cumsum(1)
        together = windows.unsqueeze(1) == windows.unsqueeze(2)
        return Batch(
            events=events,
            places=places,
            depths=depths,
            together=together,
            visible=together & _within(self._context, places.shape[1], self.device),
            scored=scored.bool() & self._wanted[places],
            last=self._last[places],
            # A window whose sequence goes on fills its row.
            next_markers=torch.cat([events.markers[:, 1:], self._markers[following[:, -1:]]], 1),
            next_gaps=self._gaps[following],
            windowed=self,
        )

    @cached_property
    def log_lasting(self) -> Tensor:
        """[events] the log chance that a gap after the last event of each one's sequence would
        outlast the log, in which case a next event could not be seen."""
        log, lasting = self.log, np.zeros(len(self.log))
        if np.isfinite(log.until):
            lasting = Silence.of(log).lasting(log.markers[log.offsets[1:] - 1], log.silences)
        return self._put(np.log(lasting + 1e-20).astype(np.float32)[log.sequences])

    def activity(self, places: Tensor, columns: Tensor | None) -> Tensor:
        """[..., ACTIVITY_SPANS, columns] the activity just before the events at these `places`."""
        rows, lifts = self._activity
        return cells(lifts, rows[places], columns).movedim(0, -2)

    @cached_property
    def _activity(self) -> tuple[Tensor, Tensor]:
        assert self._counts is not None
        clock = self.log.clock
        activity = self._counts.activity(self.log, self._stats.columns, clock[self.events])
        return self._put(activity.rows(clock)), self._put(activity.lifts.swapaxes(0, 1).copy())

    def following(self, places: Tensor) -> Tensor:
        """The place after each of these `places`. The log's last event stands for its own
        successor."""
        return (places + 1).clamp(max=len(self._markers) - 1)

    @cached_property
    def firsts(self) -> Tensor:
        """[events] whether each is the first with its marker in its sequence."""
        return self._put(self.log.firsts)

    @cached_property
    def _first_keys(self) -> tuple[Tensor, Tensor]:
        """Each sequence's start and each of its markers in one sorted key, and where that came."""
        log, places = self.log, self.log.first_events
        keys = log.offsets[log.sequences[places]] * (log.marker_count + 2) + log.markers[places]
        order = np.argsort(keys)
        return self._put(keys[order]), self._put(places[order])

    def came_before(self, starts: Tensor, markers: Tensor) -> Tensor:
        """Whether each of `markers` [..., n] occurred in its sequence before the place in `starts`
        [...]."""
        starts, (known, places) = starts.unsqueeze(-1), self._first_keys
        keys = (starts - self._positions[starts]) * (self.log.marker_count + 2) + markers
        at = torch.searchsorted(known, keys).clamp(max=len(known) - 1)
        return (known[at] == keys) & (places[at] < starts)

    def running_total(self, batch: Batch, by_marker: Callable[[Tensor], Tensor]) -> Tensor:
        """A sum over the different markers of each event's sequence, up to and including it.
        A log serves one table, so `by_marker` is the same at every call."""
        if self._totals is None:
            self._totals = F.pad((by_marker(self._markers) * self.firsts).cumsum(0), (1, 0))
        return self._totals[batch.places + 1] - self._totals[batch.places - batch.events.positions]

    def _put(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def cells(matrices: Tensor, rows: Tensor, columns: Tensor | None) -> Tensor:
    """[matrices, ..., columns] these `rows` [...] of each, in these `columns` or in all."""
    if columns is not None:
        matrices = matrices.gather(2, columns.expand(*matrices.shape[:2], -1))
    return matrices.index_select(1, rows.flatten()).unflatten(1, rows.shape)


@constant
def _within(context: int, length: int, device: torch.device) -> Tensor:
    distance = distances(length, length, device)
    return (distance >= 0) & (distance < context)


def _rows(sizes: np.ndarray, packed: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lay windows of these `sizes` in rows. Returns the windows in their new order, where each
    row's start in it, and each row's length, which is a power of two or the largest size."""
    lengths = 2 ** np.ceil(np.log2(sizes)).astype(np.int64)
    lengths = np.minimum(np.maximum(lengths, _SHORTEST_ROW * packed), sizes.max(initial=0))
    if not packed:
        return np.arange(len(sizes)), np.arange(len(sizes) + 1), lengths
    waiting = deque(np.argsort(-sizes, kind="stable").tolist())
    order, offsets, size_of = [], [0], sizes.tolist()
    while waiting:  # The longest that is left opens a row, and the shortest fill it.
        order.append(waiting.popleft())
        room = lengths[order[-1]] - size_of[order[-1]]
        while waiting and size_of[waiting[-1]] <= room:
            order.append(waiting.pop())
            room -= size_of[order[-1]]
        offsets.append(len(order))
    windows = np.array(order, np.int64)
    return windows, np.array(offsets), lengths[windows[offsets[:-1]]]


def known_steps(log: EventLog) -> np.ndarray:
    """The events after which something is known: another event came, or none did until the log
    ended. A stream has no ends, so the last events of its sequences teach nothing."""
    return log.followed if log.is_stream else np.arange(len(log.times))


@dataclass(frozen=True)
class DescendantTable:
    """The paper's sets N_i: a row for each marker, with the edges to its descendants.

    Tensors by marker have one more entry, for the unknown marker, whose row is empty. Tensors by
    edge have one more too: the padding of short rows, whose target is no marker.
    """

    offsets: Tensor  # [markers + 2]
    slots: Tensor  # [width] 0, 1, ... up to the longest row
    targets: Tensor  # [edges + 1] ascending within a row
    edge_features: Tensor  # [edges + 1, EDGE_FEATURES]
    logits: Tensor  # [edges + 1] each edge's own logit, which only stage 3 moves from zero
    marker_features: Tensor  # [markers + 1, MARKER_FEATURES]
    frequency: Tensor  # [markers + 1] popularity in whole numbers, so that sums of it are exact
    delays: Tensor  # [edges + 1] each one's median, in the user's unit
    pairs: Tensor | None = None  # `ChoiceCounts.pair_tables` of the same log, for a direct choice

    @classmethod
    def from_arrays(cls, arrays: Arrays, device: Device) -> "DescendantTable":
        """The table on a `device`, from the `arrays` of `descendant_arrays` or `to_arrays`."""
        return cls(*(torch.as_tensor(arrays[name], device=device) for name in _STORED))

    def to_arrays(self) -> Arrays:
        """The table as it is stored."""
        tensors = zip(_STORED, (getattr(self, it.name) for it in fields(self)[:-1]), strict=True)
        return {name: tensor.numpy(force=True) for name, tensor in tensors}

    @property
    def padding(self) -> int:
        """The number of the edge that pads short rows."""
        return len(self.targets) - 1

    @cached_property
    def total_frequency(self) -> Tensor:
        """The sum of all markers' `frequency`."""
        return self.frequency.sum()

    @cached_property
    def popularity(self) -> Tensor:
        """[markers + 1] each one's share of that."""
        return self.frequency / self.total_frequency

    def edges_of(self, markers: Tensor) -> Tensor:
        """The padded rows [..., width] of these `markers` [...]."""
        edges = self.offsets[markers].unsqueeze(-1) + self.slots
        return edges.masked_fill_(edges >= self.offsets[markers + 1].unsqueeze(-1), self.padding)

    def find(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The edge of each pair of markers, or the padding where the rows lack it."""
        rows = self.offsets.numpy(force=True), self.targets[:-1].numpy(force=True)
        edges = find_edges(*rows, source, target)
        return np.where(edges >= 0, edges, self.padding)

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's source and target."""
        lengths = np.diff(self.offsets.numpy(force=True))
        return np.repeat(np.arange(len(lengths)), lengths), self.targets[:-1].numpy(force=True)
