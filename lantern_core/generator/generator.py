"""A policy and its rows as a process: NumPy in, NumPy out."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from lantern_core.checkpoint import Arrays, nest, unnest, with_scalars
from lantern_core.config import Config
from lantern_core.forecast import Forecast
from lantern_core.generator.batches import Corpus
from lantern_core.generator.layers import TINY, initialise, to_arrays, to_tensors
from lantern_core.generator.policy import Facts, Policy
from lantern_core.generator.rows import Rows
from lantern_core.generator.sampler import Sampler
from lantern_core.log import EventLog
from lantern_core.process import Cascades
from lantern_core.progress import Tick


@dataclass(frozen=True)
class Generator:
    policy: Policy
    rows: Rows

    @classmethod
    def untrained(
        cls, config: Config, facts: Facts, rows: Rows, rng: np.random.Generator
    ) -> "Generator":
        with rows.targets.device:
            policy = Policy(config, facts)
        initialise(policy, rng)
        return cls(policy, rows)

    def to_arrays(self) -> Arrays:
        facts = {name: np.asarray(value) for name, value in asdict(self.policy.facts).items()}
        weights = to_arrays(self.policy.state_dict())
        return nest("facts", facts) | nest("policy", weights) | nest("rows", self.rows.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays, config: Config, device: torch.device) -> "Generator":
        facts = with_scalars(unnest("facts", arrays))
        with device:
            policy = Policy(config, Facts(**facts))
        policy.load_state_dict(to_tensors(unnest("policy", arrays)))
        return cls(policy, Rows.from_arrays(unnest("rows", arrays), device))

    @property
    def device(self) -> torch.device:
        return self.rows.targets.device

    @property
    def events_at_once(self) -> int:
        """The size of a batch that needs no gradient."""
        return 2048 if self.device.type == "cpu" else 32_768

    def corpus(self, log: EventLog) -> Corpus:
        return Corpus(log, self.policy.facts.unit, self.policy.context, self.device)

    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        most_new = self.policy.facts.longest - 1
        return Sampler(self.policy, self.rows, rng).sample(starts, copies, most_new)

    @torch.no_grad()
    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        wanted = torch.zeros(len(log.times), dtype=torch.bool, device=self.device)
        wanted[torch.as_tensor(events, device=self.device)] = True
        for batch in self.corpus(log).batches(self.events_at_once, holding=events):
            outlook = self.policy(batch, self.rows)
            asked = batch.scored & wanted[batch.places]
            count, length = asked.shape
            # A sparse product adds up the parents' rows: [asked, events] @ [events, markers].
            places = torch.arange(count * length, device=self.device).view(count, 1, length)
            weights = _sparse(
                outlook.weights[asked], places.expand(-1, length, -1)[asked], count * length
            )
            row = outlook.descendants
            rows = _sparse(
                row.probabilities.flatten(0, 1), row.targets.flatten(0, 1), log.marker_count
            )
            chances = weights @ rows
            if outlook.spent is not None:
                closed = (outlook.weights @ outlook.spent.mT).tril(-1)[asked]
                markers = batch.next_markers.unsqueeze(1).expand(-1, length, -1)[asked]
                chances = (chances - _sparse(closed, markers, log.marker_count)).maximum(0)
            gap = outlook.timing.mean_gap(self.policy.longest_gap)[asked].double()
            yield Forecast(
                batch.places[asked].numpy(force=True),
                chances,
                outlook.background[asked].numpy(force=True),
                gap.numpy(force=True) * self.policy.facts.unit,
            )

    @torch.no_grad()
    def attribute(self, log: EventLog, tick: Tick) -> np.ndarray:
        """[edges + 1] how many of the log's events the generator puts down to each edge."""
        totals = torch.zeros(len(self.rows.targets), dtype=torch.float64, device=self.device)
        corpus = self.corpus(log)
        plan = corpus.plan(self.events_at_once)
        for done, windows in enumerate(plan):
            tick(done / len(plan))
            batch = corpus.gather(windows)
            outlook = self.policy(batch, self.rows)
            counted = (batch.scored & ~batch.last) / (outlook.next_chance + TINY)
            shares = outlook.next_by_parent * counted.unsqueeze(-1)
            edges = outlook.descendants.edges.gather(-1, outlook.next_slots.mT)
            totals.index_add_(0, edges.flatten(), shares.mT.flatten().double())
        totals[self.rows.padding] = 0.0
        return totals.numpy(force=True)


def _sparse(values: torch.Tensor, columns: torch.Tensor, width: int) -> csr_array:
    """The matrix with these values [rows, slots] in these columns, leaving out the zeros."""
    kept = values > 0
    offsets = torch.nn.functional.pad(kept.sum(-1).cumsum(0), (1, 0))
    parts = tuple(part.numpy(force=True) for part in (values[kept], columns[kept], offsets))
    return csr_array(parts, (len(values), width))
