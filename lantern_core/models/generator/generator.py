"""A policy and its descendant table as a process: NumPy in, NumPy out."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from scipy.sparse import csr_array

from eventlens_base.arrays import Arrays, nest, unnest, with_scalars
from eventlens_base.devices import Device, free_memory, within_memory
from eventlens_base.progress import SILENT, Span
from eventlens_base.seeds import stream
from eventlens_base.tensors import to_arrays, to_tensors
from lantern_core.config import Config
from lantern_core.data.cascades import Cascades
from lantern_core.data.log import EventLog
from lantern_core.models.forecast import Forecast
from lantern_core.models.generator.batches import Batch, WindowedLog, known_steps
from lantern_core.models.generator.descendants import DescendantTable
from lantern_core.models.generator.layers import TINY, initialise
from lantern_core.models.generator.policy import Policy
from lantern_core.models.generator.sampler import Sampler
from lantern_core.models.generator.statistics import LogStatistics

T = TypeVar("T")
LESS_MEMORY = "Lower the setting 'context', free the device, or run on the CPU."
_EVENTS_ON_A_CPU = 2048  # in a batch, which then stays in the processor's cache
_MOST_EVENTS_ON_A_GPU = 131_072
_MOST_CREDITED = 500_000  # events of a stream; a longer one is credited from a sample


@dataclass(frozen=True)
class Generator:
    policy: Policy
    table: DescendantTable

    @classmethod
    def untrained(
        cls, config: Config, log: EventLog, descendants: Arrays, device: Device
    ) -> "Generator":
        with torch.device(device):
            policy = Policy(config, LogStatistics.of(log))
        initialise(policy, stream(config.seed, "weights"))
        return cls(policy, DescendantTable.from_arrays(descendants, device))

    def to_arrays(self) -> Arrays:
        stats = {name: np.asarray(value) for name, value in asdict(self.policy.stats).items()}
        weights = to_arrays(self.policy.state_dict())
        return nest("facts", stats) | nest("policy", weights) | nest("rows", self.table.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays, config: Config, device: Device) -> "Generator":
        stats = with_scalars(unnest("facts", arrays))
        if "repeats" in stats:  # format 1 had one switch for all markers
            stats["recurrence"] = np.full(len(stats["words"]) - 2, float(stats.pop("repeats")))
        with torch.device(device):
            policy = Policy(config, LogStatistics(**stats))
        policy.load_state_dict(to_tensors(unnest("policy", arrays)))
        return cls(policy, DescendantTable.from_arrays(unnest("rows", arrays), device))

    @property
    def device(self) -> torch.device:
        return self.table.targets.device

    @property
    def recurrence(self) -> np.ndarray:
        return self.policy.stats.recurrence

    def events_at_once(self) -> int:
        """The size of a batch that needs no gradient. On a GPU it takes up to half of the free
        memory: an event holds about 30 numbers for each place in its window and in its row."""
        if self.device.type != "cuda":
            return _EVENTS_ON_A_CPU
        event_bytes = 4 * 30 * (2 * self.policy.context + len(self.table.slots))
        return int(np.clip(free_memory(self.device) / 2 / event_bytes, 128, _MOST_EVENTS_ON_A_GPU))

    def windowed(self, log: EventLog, events: np.ndarray | None = None) -> WindowedLog:
        """By default, all the events that there is something to learn from."""
        events = known_steps(log) if events is None else events
        return WindowedLog(log, events, self.policy.stats, self.policy.context, self.device)

    def over_batches(
        self, work: Callable[[Batch], T], windowed: WindowedLog, span: Span = SILENT
    ) -> Iterator[T]:
        """Apply `work` without a gradient. A batch that the device has no room for is split."""

        @torch.no_grad()
        def in_parts(windows: np.ndarray, shrink: int) -> list[T]:
            parts = np.array_split(windows, min(shrink, len(windows)))
            return [work(windowed.gather(part)) for part in parts]

        for windows in span.each(windowed.plan(self.events_at_once())):
            yield from within_memory(partial(in_parts, windows), self.device, LESS_MEMORY)

    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        sampler, most_new = Sampler(self.policy, self.table, rng), self.policy.stats.longest - 1
        return within_memory(
            lambda shrink: sampler.sample(
                starts, copies, most_new, self.events_at_once() // shrink
            ),
            self.device,
            LESS_MEMORY,
        )

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        return self.over_batches(self._forecast, self.windowed(log, events))

    def _forecast(self, batch: Batch) -> Forecast:
        expected, marker_count = self.policy(batch, self.table), batch.windowed.log.marker_count
        asked, (count, length) = batch.scored.nonzero(as_tuple=True), batch.scored.shape
        # A sparse product adds up the parents' rows: [asked, events] @ [events, markers].
        places = torch.arange(count * length, device=self.device).view(count, length)
        weights = _sparse(expected.weights[asked], places[asked[0]], count * length)
        row = expected.descendants
        rows = _sparse(row.probabilities.flatten(0, 1), row.targets.flatten(0, 1), marker_count)
        chances = weights @ rows
        if expected.spent is not None:
            closed = (expected.weights @ expected.spent.mT).tril(-1)[asked]
            chances = chances - _sparse(closed, batch.next_markers[asked[0]], marker_count)
            chances = chances.maximum(0)
        timing, longest = expected.timing, self.policy.longest_gap
        gaps = torch.stack([timing.mean_gap(longest)[asked], timing.median_gap(longest)[asked]])
        return Forecast(
            batch.places[asked].numpy(force=True),
            chances,
            expected.background[asked].numpy(force=True),
            gaps.double().numpy(force=True) * self.policy.stats.unit,
        )

    def on_table(self, arrays: Arrays) -> "Generator":
        """The same policy on another table, with what was learned about the edges of both."""
        table = DescendantTable.from_arrays(arrays, self.device)
        shared = torch.as_tensor(self.table.find(*table.ends()), device=self.device)
        table.logits[:-1] = self.table.logits.detach()[shared]
        return Generator(self.policy, table)

    def attribute(self, log: EventLog, span: Span) -> np.ndarray:
        """[edges + 1] how many of the log's events the generator puts down to each edge."""

        def credits(batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
            expected = self.policy(batch, self.table)
            counted = batch.scored / (expected.next_chance + TINY)
            shares = expected.next_by_parent * counted.unsqueeze(-1)
            return expected.descendants.edges.gather(-1, expected.next_slots.mT), shares.mT

        events = log.followed
        every = -(-len(events) // _MOST_CREDITED) if log.is_stream else 1
        windowed = self.windowed(log, events[events // 1024 % every == 0])
        totals = torch.zeros(len(self.table.targets), dtype=torch.float64, device=self.device)
        for edges, shares in self.over_batches(credits, windowed, span):
            totals.index_add_(0, edges.flatten(), shares.flatten().double(), alpha=every)
        totals[self.table.padding] = 0.0
        return totals.numpy(force=True)


def _sparse(values: torch.Tensor, columns: torch.Tensor, width: int) -> csr_array:
    """The matrix with these values [rows, slots] in these columns, leaving out the zeros."""
    kept = values > 0
    offsets = torch.nn.functional.pad(kept.sum(-1).cumsum(0), (1, 0))
    at = kept.nonzero(as_tuple=True)
    parts = tuple(part.numpy(force=True) for part in (values[at], columns[at], offsets))
    return csr_array(parts, (len(values), width))
