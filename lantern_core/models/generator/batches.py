"""A log on the device, cut into padded windows of similar length."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from eventlens_base.ragged import ranges
from lantern_core.data.log import EventLog


@dataclass(frozen=True)
class Events:
    """What is known of events when they happen, all in one shape. Times are in typical gaps."""

    markers: Tensor
    times: Tensor  # float64, so that lags stay exact late in a long sequence
    gaps: Tensor  # since the previous event
    positions: Tensor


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
    so that every event is scored once, with its context before it."""

    def __init__(self, log: EventLog, unit: float, context: int, device: torch.device) -> None:
        self.log, self.device = log, device
        pieces = np.maximum(-(-log.sizes // context) - 1, 1)
        sequence, piece = np.repeat(np.arange(len(log)), pieces), ranges(0 * pieces, pieces)
        self._starts = log.offsets[sequence] + piece * context
        self._stops = np.minimum(self._starts + 2 * context, log.offsets[sequence + 1])
        self._scored_from = self._starts + np.where(piece > 0, context, 0)
        self.is_cut = len(piece) > len(log)

        self._markers = self._put(log.markers)
        self._times = self._put(log.times / unit)
        self._gaps = self._put((log.gaps / unit).astype(np.float32))
        self._positions = self._put(log.positions)
        self._last = self._put(np.append(log.positions[1:] == 0, True))
        if self.is_cut:
            self._span = log.marker_count + 2
            keys = log.offsets[log.sequences] * self._span + log.markers
            self._keys, self._firsts = map(self._put, np.unique(keys, return_index=True))

    def plan(
        self, size: int, rng: np.random.Generator | None = None, holding: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """The windows of each batch of about `size` events: shuffled, if there is an `rng`; and
        only those that score the events `holding`, if those are given."""
        windows = np.arange(len(self._starts))
        if holding is not None:
            windows = np.unique(np.searchsorted(self._stops, holding, side="right"))
        if rng is not None:
            windows = rng.permutation(windows)
        lengths = (self._stops - self._starts)[windows]
        order = np.argsort(lengths, kind="stable")
        batch_of = (np.cumsum(lengths[order]) - 1) // size
        return np.split(windows[order], np.flatnonzero(np.diff(batch_of)) + 1)

    def gather(self, windows: np.ndarray) -> Batch:
        bounds = np.stack([self._starts[windows], self._scored_from[windows], self._stops[windows]])
        start, scored_from, stop = self._put(bounds).unsqueeze(-1)
        places = start + torch.arange(int((bounds[2] - bounds[0]).max()), device=self.device)
        scored = (places >= scored_from) & (places < stop)
        places = places.minimum(stop - 1)
        following = (places + 1).clamp(max=len(self._markers) - 1)
        events = Events(
            self._markers[places], self._times[places], self._gaps[places], self._positions[places]
        )
        next_markers, next_gaps = self._markers[following], self._gaps[following]
        return Batch(events, places, scored, self._last[places], next_markers, next_gaps, self)

    def came_before(self, batch: Batch, markers: Tensor) -> Tensor:
        """Whether each of `markers` [windows, ...] occurred in its sequence before its window."""
        start = batch.places[:, :1]
        keys = (start - batch.events.positions[:, :1]) * self._span + markers.flatten(1)
        at = torch.searchsorted(self._keys, keys).clamp(max=len(self._keys) - 1)
        return ((self._keys[at] == keys) & (self._firsts[at] < start)).view_as(markers)

    def running_total(self, batch: Batch, by_marker: Tensor) -> Tensor:
        """The sum of `by_marker` over each event's sequence, up to and including the event."""
        if not self.is_cut:
            return by_marker[batch.events.markers].cumsum(1)
        totals = torch.nn.functional.pad(by_marker[self._markers].cumsum(0), (1, 0))
        return totals[batch.places + 1] - totals[batch.places - batch.events.positions]

    def _put(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
