"""The descendant table as the generator reads it: each marker's best edges, as tensors."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from lantern_core.checkpoint import Arrays
from lantern_core.log import EventLog, offsets_of
from lantern_core.network.table import Table

EDGE_FEATURES = 6
MARKER_FEATURES = 3
WIDEST = 64
_MERIT_KEPT = 0.995  # rows are cut to the least width that keeps this much of their merit
_ONE_OFF = 2.0  # events of support


@dataclass(frozen=True)
class Rows:
    """Tensors by marker have one more entry, for the unknown marker: its row is empty.

    Tensors by edge have one more too: the padding of short rows, whose target is no marker.
    """

    offsets: Tensor  # [markers + 2]
    slots: Tensor  # [width] 0, 1, ... up to the longest row
    targets: Tensor  # [edges + 1] ascending within a row
    edge_features: Tensor  # [edges + 1, EDGE_FEATURES]
    logits: Tensor  # [edges + 1] each edge's own logit, which only stage 3 moves from zero
    marker_features: Tensor  # [markers + 1, MARKER_FEATURES]
    tickets: Tensor  # [markers + 1] popularity in whole numbers, so that sums of it are exact

    @classmethod
    def of(cls, table: Table, log: EventLog, device: torch.device) -> "Rows":
        pairs, markers = table.pairs, log.marker_count
        kept = _best_edges(table)
        kept = kept[np.argsort(pairs.source[kept] * np.int64(markers) + pairs.target[kept])]
        source, target = pairs.source[kept], pairs.target[kept]
        support, closeness = table.support[kept], pairs.closeness[kept]
        count, events = np.diff(pairs.offsets)[kept], log.counts[source]
        tickets = 2 * np.bincount(log.markers[log.positions > 0], minlength=markers) + 1
        edge_features = (
            np.log((support + 0.1) / (events + 1)),
            np.log(closeness / (events + 3)),
            np.log(count / (events + 3)),
            np.log(tickets[target] / tickets.mean()),
            np.log1p(support),
            np.log1p(closeness),
        )
        counts = np.append(log.counts, 0)
        lengths = np.bincount(source, minlength=markers + 1)
        marker_features = (
            np.log((counts + 1) / (counts.mean() + 1)),
            np.log((np.bincount(source, support, markers + 1) + 0.5) / (counts + 1)),
            np.log1p(lengths) / 2,
        )
        arrays = {
            "offsets": offsets_of(lengths),
            "slots": np.arange(max(lengths.max(), 1)),
            "targets": np.append(target, markers + 1).astype(np.int64),
            "edge_features": np.pad(np.stack(edge_features, 1, dtype=np.float32), ((0, 1), (0, 0))),
            "logits": np.zeros(len(kept) + 1, np.float32),
            "marker_features": np.stack(marker_features, 1, dtype=np.float32),
            "tickets": np.append(tickets, 0),
        }
        return cls.from_arrays(arrays, device)

    @classmethod
    def from_arrays(cls, arrays: Arrays, device: torch.device) -> "Rows":
        return cls(**{name: torch.as_tensor(a, device=device) for name, a in arrays.items()})

    def to_arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name).numpy(force=True) for field in fields(self)}

    @property
    def padding(self) -> int:
        return len(self.targets) - 1

    def edges_of(self, markers: Tensor) -> Tensor:
        """[...] -> [..., width]"""
        edges = self.offsets[markers].unsqueeze(-1) + self.slots
        return edges.masked_fill_(edges >= self.offsets[markers + 1].unsqueeze(-1), self.padding)

    def find(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The edge of each pair of markers, or the padding where the rows lack it."""
        span = np.int64(len(self.offsets))
        sources, targets = self.ends()
        keys, wanted = np.append(sources * span + targets, span**2), source * span + target
        edges = np.searchsorted(keys, wanted)
        return np.where(keys[edges] == wanted, edges, self.padding)

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's source and target."""
        lengths = np.diff(self.offsets.numpy(force=True))
        return np.repeat(np.arange(len(lengths)), lengths), self.targets[:-1].numpy(force=True)

    def adopt_logits(self, other: "Rows") -> None:
        """Take over what was learned about the edges that both tables have."""
        shared = torch.as_tensor(other.find(*self.ends()), device=self.logits.device)
        self.logits[:-1] = other.logits.detach()[shared]


def _best_edges(table: Table) -> np.ndarray:
    """The more of the support lies in one-off edges, the less it says about new sequences, and
    the more mere closeness counts. So a thin log gets wide rows, and a clear network short ones."""
    pairs, support = table.pairs, table.support
    doubt = support[support < _ONE_OFF].sum() / max(support.sum(), 1e-12)
    merit = (support + doubt * pairs.closeness).astype(np.float32)
    # A positive float's bits sort as it does, so one integer key orders by source, then merit.
    order = np.argsort((pairs.source.astype(np.int64) << 32) - merit.view(np.int32), kind="stable")
    rank = np.arange(len(order)) - offsets_of(np.bincount(pairs.source))[pairs.source]
    held = np.cumsum(np.bincount(rank, merit[order], minlength=1))
    width = 1 + np.searchsorted(held, _MERIT_KEPT * held[-1])
    return order[rank < min(width, WIDEST)]
