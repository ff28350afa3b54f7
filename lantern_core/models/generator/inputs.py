"""What the generator reads, as tensors: a log in padded windows, and the table of descendants."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from eventlens_base.arrays import Arrays, ranges
from eventlens_base.devices import Device
from lantern_core.data.log import EventLog
from lantern_core.models.generator.features import LogStatistics
from lantern_core.models.hawkes.network import find_edges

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
    busyness: Tensor | None = None  # [..., 2] where the log has a rhythm


@dataclass(frozen=True)
class Batch:
    """Windows of sequences. Every tensor is [windows, length]."""

    events: Events
    places: Tensor  # in the log; padding repeats a window's last event
    scored: Tensor  # false for padding, and for events that are only there as context
    last: Tensor  # nothing follows this event
    next_markers: Tensor
    next_gaps: Tensor
    windowed: "WindowedLog"


class WindowedLog:
    """A sequence of more than `2 * context` events is cut into windows that overlap by `context`,
    so that each of the events to score, given in ascending order, has its context before it."""

    def __init__(
        self,
        log: EventLog,
        events: np.ndarray,
        stats: LogStatistics,
        context: int,
        device: torch.device,
    ) -> None:
        self.log, self.events, self.device = log, events, device
        pieces = np.maximum(np.ceil(log.sizes / context).astype(int) - 1, 1)
        sequence = np.repeat(np.arange(len(log)), pieces)
        piece = ranges(np.zeros_like(pieces), pieces)
        starts = log.offsets[sequence] + piece * context
        stops = np.minimum(starts + 2 * context, log.offsets[sequence + 1])
        bounds = np.stack([starts, starts + np.where(piece > 0, context, 0), stops])
        first, beyond = np.searchsorted(events, bounds[1:])
        # [3, windows] where each starts, where its scored events start, and where it stops
        self._bounds = bounds[:, beyond > first]
        self.is_cut = len(piece) > len(log)

        self._markers = self._put(log.markers)
        self._times = self._put(log.times / stats.unit)
        self._gaps = self._put((log.gaps / stats.unit).astype(np.float32))
        self._positions = self._put(log.positions)
        self._busyness = None if (busy := stats.busyness(log)) is None else self._put(busy)
        self._last = self._put(np.append(log.positions[1:] == 0, True))
        self._wanted = self._put(np.bincount(events, minlength=len(log.times)) > 0)
        self._totals: Tensor | None = None

    def plan(self, size: int, rng: np.random.Generator | None = None) -> list[np.ndarray]:
        """The windows of each batch, which holds at most `size` events with its padding, unless
        one window is longer. They are shuffled if there is an `rng`."""
        lengths = self._bounds[2] - self._bounds[0]
        windows = np.arange(len(lengths)) if rng is None else rng.permutation(len(lengths))
        windows, batches = windows[np.argsort(-lengths[windows], kind="stable")], []
        while len(windows):
            batch, windows = np.split(windows, [max(size // lengths[windows[0]], 1)])
            batches.append(batch)
        return batches

    def gather(self, windows: np.ndarray) -> Batch:
        """One batch of these `windows`, as `plan` lists them."""
        bounds = self._bounds[:, windows]
        start, scored_from, stop = self._put(bounds).unsqueeze(-1)
        places = start + torch.arange(int((bounds[2] - bounds[0]).max()), device=self.device)
        scored = (places >= scored_from) & (places < stop)
        places = places.minimum(stop - 1)
        scored &= self._wanted[places]
        following = self.following(places)
        columns = self._markers, self._times, self._gaps, self._positions, self._busyness
        events = Events(*(column[places] for column in columns if column is not None))
        next_markers, next_gaps = self._markers[following], self._gaps[following]
        return Batch(events, places, scored, self._last[places], next_markers, next_gaps, self)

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

    def came_before(self, batch: Batch, markers: Tensor) -> Tensor:
        """Whether each of `markers` [windows, ...] occurred in its sequence before its window."""
        start, (known, places) = batch.places[:, :1], self._first_keys
        keys = (start - batch.events.positions[:, :1]) * (self.log.marker_count + 2)
        keys = keys + markers.flatten(1)
        at = torch.searchsorted(known, keys).clamp(max=len(known) - 1)
        return ((known[at] == keys) & (places[at] < start)).view_as(markers)

    def running_total(self, batch: Batch, by_marker: Callable[[Tensor], Tensor]) -> Tensor:
        """A sum over the different markers of each event's sequence, up to and including it.
        A log serves one table, so `by_marker` is the same at every call."""
        if self._totals is None:
            self._totals = F.pad((by_marker(self._markers) * self.firsts).cumsum(0), (1, 0))
        return self._totals[batch.places + 1] - self._totals[batch.places - batch.events.positions]

    def _put(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def known_steps(log: EventLog) -> np.ndarray:
    """The events after which it is known what happened: another event, or the sequence's end.
    A sequence that was cut off, as all those of a stream are, has not been seen to end."""
    ended = (log.ends == log.durations) & (not log.is_stream)
    return np.flatnonzero(ended[log.sequences] | np.append(log.positions[1:] > 0, False))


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

    @classmethod
    def from_arrays(cls, arrays: Arrays, device: Device) -> "DescendantTable":
        """The table on a `device`, from the `arrays` of `descendant_arrays` or `to_arrays`."""
        return cls(*(torch.as_tensor(arrays[name], device=device) for name in _STORED))

    def to_arrays(self) -> Arrays:
        """The table as it is stored."""
        tensors = zip(_STORED, (getattr(self, it.name) for it in fields(self)), strict=True)
        return {name: tensor.numpy(force=True) for name, tensor in tensors}

    @property
    def padding(self) -> int:
        """The number of the edge that pads short rows."""
        return len(self.targets) - 1

    @cached_property
    def total_frequency(self) -> Tensor:
        """The sum of all markers' `frequency`."""
        return self.frequency.sum()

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
