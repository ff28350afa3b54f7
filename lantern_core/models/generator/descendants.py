"""The descendant table as the generator reads it: each marker's best edges, as tensors."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from eventlens_base.arrays import Arrays
from eventlens_base.devices import Device
from lantern_core.models.rows import find_edges

# The fields' names on disk, as format 1 has them.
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
class DescendantTable:
    """Tensors by marker have one more entry, for the unknown marker: its row is empty.

    Tensors by edge have one more too: the padding of short rows, whose target is no marker.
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
        arrays = {"delays": np.zeros_like(arrays["logits"])} | arrays  # which format 1 lacks
        return cls(*(torch.as_tensor(arrays[name], device=device) for name in _STORED))

    def to_arrays(self) -> Arrays:
        tensors = zip(_STORED, (getattr(self, it.name) for it in fields(self)), strict=True)
        return {name: tensor.numpy(force=True) for name, tensor in tensors}

    @property
    def padding(self) -> int:
        return len(self.targets) - 1

    @cached_property
    def total_frequency(self) -> Tensor:
        return self.frequency.sum()

    def edges_of(self, markers: Tensor) -> Tensor:
        """[...] -> [..., width]"""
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
