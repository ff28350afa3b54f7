"""A policy and its descendant table as a process: NumPy in, NumPy out."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from eventlens_base.arrays import Arrays, nest, unnest, with_scalars
from eventlens_base.devices import Device
from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from eventlens_base.tensors import to_arrays, to_tensors
from lantern_core.config import Config
from lantern_core.data.cascades import Cascades
from lantern_core.data.log import EventLog
from lantern_core.models.forecast import Forecast
from lantern_core.models.generator.batches import WindowedLog
from lantern_core.models.generator.descendants import DescendantTable
from lantern_core.models.generator.layers import TINY, initialise
from lantern_core.models.generator.policy import LogStatistics, Policy
from lantern_core.models.generator.sampler import Sampler


@dataclass(frozen=True)
class Generator:
    policy: Policy
    table: DescendantTable

    @classmethod
    def untrained(
        cls, config: Config, log: EventLog, repeats: bool, descendants: Arrays, device: Device
    ) -> "Generator":
        with torch.device(device):
            policy = Policy(config, LogStatistics.of(log, repeats))
        initialise(policy, stream(config.seed, "weights"))
        return cls(policy, DescendantTable.from_arrays(descendants, device))

    def to_arrays(self) -> Arrays:
        stats = {name: np.asarray(value) for name, value in asdict(self.policy.stats).items()}
        weights = to_arrays(self.policy.state_dict())
        return nest("facts", stats) | nest("policy", weights) | nest("rows", self.table.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays, config: Config, device: Device) -> "Generator":
        with torch.device(device):
            policy = Policy(config, LogStatistics(**with_scalars(unnest("facts", arrays))))
        policy.load_state_dict(to_tensors(unnest("policy", arrays)))
        return cls(policy, DescendantTable.from_arrays(unnest("rows", arrays), device))

    @property
    def device(self) -> torch.device:
        return self.table.targets.device

    @property
    def events_at_once(self) -> int:
        """The size of a batch that needs no gradient."""
        return 2048 if self.device.type == "cpu" else 32_768

    def windowed(self, log: EventLog) -> WindowedLog:
        return WindowedLog(log, self.policy.stats.unit, self.policy.context, self.device)

    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        most_new = self.policy.stats.longest - 1
        return Sampler(self.policy, self.table, rng).sample(starts, copies, most_new)

    @torch.no_grad()
    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        wanted = torch.zeros(len(log.times), dtype=torch.bool, device=self.device)
        wanted[torch.as_tensor(events, device=self.device)] = True
        windowed = self.windowed(log)
        for batch in map(windowed.gather, windowed.plan(self.events_at_once, holding=events)):
            expected = self.policy(batch, self.table)
            asked = batch.scored & wanted[batch.places]
            count, length = asked.shape
            # A sparse product adds up the parents' rows: [asked, events] @ [events, markers].
            places = torch.arange(count * length, device=self.device).view(count, 1, length)
            weights = _sparse(
                expected.weights[asked], places.expand(-1, length, -1)[asked], count * length
            )
            row = expected.descendants
            rows = _sparse(
                row.probabilities.flatten(0, 1), row.targets.flatten(0, 1), log.marker_count
            )
            chances = weights @ rows
            if expected.spent is not None:
                closed = (expected.weights @ expected.spent.mT).tril(-1)[asked]
                markers = batch.next_markers.unsqueeze(1).expand(-1, length, -1)[asked]
                chances = (chances - _sparse(closed, markers, log.marker_count)).maximum(0)
            gap = expected.timing.mean_gap(self.policy.longest_gap)[asked].double()
            yield Forecast(
                batch.places[asked].numpy(force=True),
                chances,
                expected.background[asked].numpy(force=True),
                gap.numpy(force=True) * self.policy.stats.unit,
            )

    def on_table(self, arrays: Arrays) -> "Generator":
        """The same policy on another table, with what was learned about the edges of both."""
        table = DescendantTable.from_arrays(arrays, self.device)
        shared = torch.as_tensor(self.table.find(*table.ends()), device=self.device)
        table.logits[:-1] = self.table.logits.detach()[shared]
        return Generator(self.policy, table)

    @torch.no_grad()
    def attribute(self, log: EventLog, span: Span) -> np.ndarray:
        """[edges + 1] how many of the log's events the generator puts down to each edge."""
        totals = torch.zeros(len(self.table.targets), dtype=torch.float64, device=self.device)
        windowed = self.windowed(log)
        for windows in span.each(windowed.plan(self.events_at_once)):
            batch = windowed.gather(windows)
            expected = self.policy(batch, self.table)
            counted = (batch.scored & ~batch.last) / (expected.next_chance + TINY)
            shares = expected.next_by_parent * counted.unsqueeze(-1)
            edges = expected.descendants.edges.gather(-1, expected.next_slots.mT)
            totals.index_add_(0, edges.flatten(), shares.mT.flatten().double())
        totals[self.table.padding] = 0.0
        return totals.numpy(force=True)


def _sparse(values: torch.Tensor, columns: torch.Tensor, width: int) -> csr_array:
    """The matrix with these values [rows, slots] in these columns, leaving out the zeros."""
    kept = values > 0
    offsets = torch.nn.functional.pad(kept.sum(-1).cumsum(0), (1, 0))
    parts = tuple(part.numpy(force=True) for part in (values[kept], columns[kept], offsets))
    return csr_array(parts, (len(values), width))
