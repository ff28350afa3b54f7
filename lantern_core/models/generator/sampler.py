"""The generator at work: predicting the next event, and generating cascades by Algorithm 1.

The paper keeps ρ, the chance of each open edge, up to date as events arrive. Here ρ is held in two
factors: an event's weight (for the walk, its path's probability b_k) and its row's open chances.
"""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional as F

from eventlens_base import progress
from eventlens_base.arrays import Arrays, nest, unnest, with_scalars
from eventlens_base.devices import Device, free_memory, within_memory
from eventlens_base.randomness import stream
from eventlens_base.tensors import to_arrays, to_tensors
from lantern_core.config import Config
from lantern_core.data.log import NO_PARENT, Cascades, EventLog
from lantern_core.models.forecast import Forecast
from lantern_core.models.generator.counts import ChoiceCounts
from lantern_core.models.generator.features import LogStatistics
from lantern_core.models.generator.inputs import (
    Batch,
    DescendantTable,
    Events,
    WindowedLog,
    known_steps,
)
from lantern_core.models.generator.layers import TINY, draw, fadings, initialise
from lantern_core.models.generator.network import FADINGS, ChoiceInputs, Policy, PossibleParents
from lantern_core.models.generator.timing import Noise, Timing, size_band

_CELLS_FOR_AN_EVENT = 512  # of cascades x recent events x row width: as large as one in a batch

T = TypeVar("T")
LESS_MEMORY = "Lower the setting 'context', free the device, or run on the CPU."
_EVENTS_ON_A_CPU = 2048  # in a batch, which then stays in the processor's cache
_CHOICES_ON_A_CPU = 1 << 19  # events x choices, likewise
_MOST_EVENTS_ON_A_GPU = 131_072
_ROUNDING = 1e-5  # of a chance, that is left to it so that no sum of floats falls below zero
_MOST_CREDITED = 500_000  # events of a stream; a longer one is credited from a sample
_CREDITED_RUN = 1024  # consecutive events in that sample


@dataclass(frozen=True)
class Generator:
    """A policy on a table of descendants, as a `Process`: NumPy in, NumPy out."""

    policy: Policy
    table: DescendantTable
    counts: ChoiceCounts | None = None  # for a direct choice
    most_events: int | None = None  # in a generated cascade, if fewer than in the longest real one

    @classmethod
    def untrained(
        cls, config: Config, log: EventLog, descendants: Arrays, device: Device
    ) -> "Generator":
        """A generator for this training `log` and its `descendants`, with weights from the seed."""
        with torch.device(device):
            policy = Policy(config, LogStatistics.of(log, config))
        initialise(policy, stream(config.seed, "weights"))
        table = DescendantTable.from_arrays(descendants, device)
        return cls(policy, table).with_counts_of(log)

    def to_arrays(self) -> Arrays:
        """The generator as it is stored."""
        stats = {name: np.asarray(value) for name, value in asdict(self.policy.stats).items()}
        weights = to_arrays(self.policy.state_dict())
        arrays = nest("facts", stats) | nest("policy", weights)
        arrays |= nest("counts", vars(self.counts)) if self.counts else {}
        return arrays | nest("rows", self.table.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays, config: Config, device: Device) -> "Generator":
        """The generator that `to_arrays` stored, on any `device`."""
        stats = with_scalars(unnest("facts", arrays))
        with torch.device(device):
            policy = Policy(config, LogStatistics(**stats))
        policy.load_state_dict(to_tensors(unnest("policy", arrays)))
        generator = cls(policy, DescendantTable.from_arrays(unnest("rows", arrays), device))
        counts = unnest("counts", arrays)
        return generator._with_counts(ChoiceCounts(**counts)) if counts else generator

    def with_counts_of(self, log: EventLog) -> "Generator":
        """The generator whose direct choice, if it has one, draws on the counts of this `log`."""
        if not self.policy.choice:
            return self
        return self._with_counts(ChoiceCounts.of(log, self.policy.stats.columns))

    def _with_counts(self, counts: ChoiceCounts) -> "Generator":
        pairs = torch.as_tensor(counts.pair_tables(), device=self.device)
        return Generator(self.policy, replace(self.table, pairs=pairs), counts)

    def without_choice(self) -> "Generator":
        """A copy that leaves the chances of the descendants as they are."""
        policy = deepcopy(self.policy)
        policy.choice, policy.stats = None, replace(policy.stats, choices=policy.stats.choices[:0])
        return Generator(policy, replace(self.table, pairs=None))

    def up_to(self, events: int) -> "Generator":
        """The same generator, with its cascades cut short at so many `events`."""
        return replace(self, most_events=min(events, self.policy.stats.longest))

    @property
    def device(self) -> torch.device:
        """Where its tensors are."""
        return self.table.targets.device

    @property
    def recurrence(self) -> np.ndarray:
        """As `Process.recurrence`."""
        return self.policy.stats.recurrence

    def events_at_once(self, choices: int = 0) -> int:
        """The size of a batch that needs no gradient. On a GPU it takes up to half of the free
        memory: an event holds about 30 numbers for each place in its window and in its row, and
        for each of its `choices`."""
        if self.device.type != "cuda":
            return min(_EVENTS_ON_A_CPU, _CHOICES_ON_A_CPU // max(choices, 1))
        places = 2 * self.policy.context + len(self.table.slots) + choices
        event_bytes = 4 * 30 * places
        return int(np.clip(free_memory(self.device) / 2 / event_bytes, 128, _MOST_EVENTS_ON_A_GPU))

    def windowed(self, log: EventLog, events: np.ndarray | None = None) -> WindowedLog:
        """The `log` in windows that score these `events`: by default, all that there is something
        to learn from."""
        events = known_steps(log) if events is None else events
        policy = self.policy
        return WindowedLog(
            log,
            events,
            policy.stats,
            policy.context,
            self.device,
            self.counts,
            policy.packs_windows,
        )

    def over_batches(
        self, work: Callable[[Batch], T], windowed: WindowedLog, size: int = 0
    ) -> Iterator[T]:
        """Yield what `work` makes of each batch of `windowed`, without a gradient. A batch that the
        device has no room for is split."""

        @torch.no_grad()
        def in_parts(rows: np.ndarray, shrink: int) -> list[T]:
            parts = np.array_split(rows, min(shrink, len(rows)))
            return [work(windowed.gather(part)) for part in parts]

        size = size or self.events_at_once(len(self.policy.stats.choices))
        for rows in progress.each(windowed.plan(size)):
            yield from within_memory(partial(in_parts, rows), self.device, LESS_MEMORY)

    def sample(self, starts: EventLog, copies: int, rng: np.random.Generator) -> Cascades:
        """As `Simulator.sample`. A cascade grows by at most the length of the longest real one."""
        sampler, most_new = Sampler(self, rng), (self.most_events or self.policy.stats.longest) - 1
        return within_memory(
            lambda shrink: sampler.sample(
                starts, copies, most_new, self.events_at_once() // shrink
            ),
            self.device,
            LESS_MEMORY,
        )

    def forecast(self, log: EventLog, events: np.ndarray) -> Iterator[Forecast]:
        """As `Forecaster.forecast`."""
        return self.over_batches(self._forecast, self.windowed(log, events))

    def end_chances(self, log: EventLog, events: np.ndarray) -> np.ndarray:
        """The `ends` of a `forecast` for these `events`, at a fraction of its cost."""

        def of_batch(batch: Batch) -> tuple[Tensor, Tensor]:
            end_logits = self.policy(batch, self.table).timing.end_logit
            return batch.places[batch.scored], end_logits[batch.scored].sigmoid()

        pieces = self.over_batches(of_batch, self.windowed(log, events), self.events_at_once())
        places, chances = (torch.cat(it).numpy(force=True) for it in zip(*pieces, strict=True))
        return chances[np.argsort(places)]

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
        if self.policy.choice:
            markers, inputs = self.policy.choice_inputs(batch, self.table, expected, None)
            inputs = inputs.of(asked)
            chosen = self.policy.choose(expected.states[asked], markers, inputs, self.table).exp()
            chosen *= (inputs.chances * inputs.factors).sum(-1, keepdim=True)
            # A `Forecast` is of the chances before any marker is held back.
            chosen = (chosen / inputs.factors).maximum(_ROUNDING * inputs.chances)
            moved = (chosen - inputs.chances).where(inputs.factors > 0, 0.0)
            chances = chances + _dense(moved, markers, marker_count)
        timing, longest = expected.timing, self.policy.longest_gap
        gaps = torch.stack([timing.mean_gap(longest)[asked], timing.median_gap(longest)[asked]])
        return Forecast(
            batch.places[asked].numpy(force=True),
            chances,
            expected.background[asked].numpy(force=True),
            gaps.double().numpy(force=True) * self.policy.stats.unit,
            timing.end_logit[asked].sigmoid().numpy(force=True) if self.policy.knows_ends else None,
        )

    def on_table(self, arrays: Arrays, log: EventLog) -> "Generator":
        """The same policy on the table of another `log`, with what was learned about the edges of
        both."""
        table = DescendantTable.from_arrays(arrays, self.device)
        shared = torch.as_tensor(self.table.find(*table.ends()), device=self.device)
        table.logits[:-1] = self.table.logits.detach()[shared]
        return Generator(self.policy, table).with_counts_of(log)

    def attribute(self, log: EventLog) -> np.ndarray:
        """[edges + 1] how many of the log's events the generator puts down to each edge."""

        def credits(batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
            expected = self.policy(batch, self.table)
            counted = batch.scored / (expected.next_chance + TINY)
            shares = expected.next_by_parent * counted.unsqueeze(-1)
            return expected.descendants.edges.gather(-1, expected.next_slots.mT), shares.mT

        events = log.followed
        every = math.ceil(len(events) / _MOST_CREDITED) if log.is_stream else 1
        runs = events // _CREDITED_RUN
        windowed = self.windowed(log, events[runs % every == 0])
        totals = torch.zeros(len(self.table.targets), dtype=torch.float64, device=self.device)
        for edges, shares in self.without_choice().over_batches(credits, windowed):
            totals.index_add_(0, edges.flatten(), shares.flatten().double(), alpha=every)
        totals[self.table.padding] = 0.0
        return totals.numpy(force=True)


@dataclass
class _Frontier:
    """The growing cascades, along each tensor's first axis. `recent` is their last events."""

    ids: Tensor  # [cascades]
    history: Tensor  # [cascades, events] every marker so far; a repeat counts as unknown
    origins: Tensor  # [cascades] the absolute time at which each began
    state: Tensor  # [cascades, 1, WIDTH] the latest h_n
    memory: Tensor  # the encoder's cache
    markers: Tensor  # [cascades, recent]
    embedded: Tensor  # [cascades, recent, WIDTH]
    keys: Tensor  # [cascades, recent, ...]
    times: Tensor  # [cascades, recent]
    log_paths: Tensor  # [cascades, recent]
    first_edges: Tensor  # [cascades, recent] where each one's row starts in the table
    targets: Tensor  # [cascades, recent, width]
    probabilities: Tensor  # [cascades, recent, width] by Equation 3
    chances: Tensor  # [cascades, recent, width] the same, but zero once an edge is closed

    def select(self, cascades: Tensor) -> "_Frontier":
        return _Frontier(*(tensor.index_select(0, cascades) for tensor in vars(self).values()))


class _Activity(NamedTuple):
    """An `Activity` on the device."""

    rows: Tensor  # [cascades]
    lifts: Tensor


class _Step(NamedTuple):
    """One new event for each of some cascades."""

    cascades: Tensor
    times: Tensor  # in typical gaps
    markers: Tensor
    parents: Tensor  # positions in the cascade


class Sampler:
    """Algorithm 1 for many cascades at once, at a bounded cost for each event. It draws from a
    `Generator`, with a torch generator of its own that `rng` seeds."""

    def __init__(self, source: Generator, rng: np.random.Generator) -> None:
        self.policy, self.table, self.counts = source.policy, source.table, source.counts
        self.device, table = source.device, source.table
        self.generator = torch.Generator(self.device).manual_seed(int(rng.integers(1 << 62)))
        self.cumulative, self.unknown = table.frequency.cumsum(0), len(table.frequency) - 1

    @torch.no_grad()
    def sample(self, starts: EventLog, copies: int, most_new: int, size: int = 2048) -> Cascades:
        """Continue each of the `starts`, all of one length, `copies` times by up to `most_new`
        events. Cascades grow in groups that take about the memory of a batch of `size` events.

        Other sequences stay as active as they were at a start's last event. A start that is
        observed for longer than it lasts grows only until the end of that time.
        """
        begun = self._origins(starts, copies)
        origins = torch.as_tensor(begun, device=self.device)
        activity = self._activity(starts, begun + starts.durations.repeat(copies))
        ends = np.where(starts.ends > starts.durations, starts.ends, np.inf).repeat(copies)
        horizons = torch.as_tensor(ends / self.policy.stats.unit, device=self.device)
        markers = torch.as_tensor(starts.markers, device=self.device).view(len(starts), -1)
        times = torch.as_tensor(starts.times, device=self.device).view(len(starts), -1)
        firsts = torch.as_tensor(starts.firsts, device=self.device).view(len(starts), -1)
        recent = min(markers.shape[1] + most_new, self.policy.context, 16)
        cells = max(recent * len(self.table.slots), len(self.policy.choices))
        at_once = max(size * _CELLS_FOR_AN_EVENT // cells, 1)
        none = markers.new_zeros(0)
        new = [_Step(none, none.double(), none, none)]
        for ids in torch.arange(len(starts) * copies, device=self.device).split(at_once):
            given = ids // copies
            if markers.shape[1] > 1:  # The copies of a start share the work of reading it.
                given, copy_of = given.unique_consecutive(return_inverse=True)
                began = origins[given * copies]
            else:
                copy_of, began = ids - ids[0], origins[ids]
            ages = times[given] / self.policy.stats.unit
            frontier = self.observe(markers[given], firsts[given], ages, began)
            frontier = replace(frontier.select(copy_of), ids=ids)
            new += self._grow(frontier, most_new, horizons, activity)
        cascade, time, marker, parent = (
            torch.cat(c).numpy(force=True) for c in zip(*new, strict=True)
        )
        since = starts.durations[cascade // copies]
        time = np.maximum(time * self.policy.stats.unit, since)
        if self.policy.stats.tick:  # Gaps were added up in another unit, with rounding.
            time = since + self.policy.stats.in_whole_ticks(time - since)
        return Cascades.join(starts, copies, (cascade, time, marker, parent))

    def _origins(self, starts: EventLog, copies: int) -> np.ndarray:
        """[cascades] when each begins. A lone source has no time, and takes a real sequence's."""
        origins, real = starts.origins.repeat(copies), self.policy.stats.origins
        if starts.origins.any() or len(starts.times) > len(starts) or not real.any():
            return origins
        return real[(self._uniform(len(origins)) * len(real)).long().numpy(force=True)[:, 0]]

    def _activity(self, starts: EventLog, clock: np.ndarray) -> _Activity | None:
        if self.counts is None:
            return None
        activity = self.counts.activity(starts, self.policy.stats.columns, clock)
        parts = activity.rows(clock), activity.lifts
        return _Activity(*(torch.as_tensor(it, device=self.device) for it in parts))

    def observe(self, markers: Tensor, firsts: Tensor, times: Tensor, origins: Tensor) -> _Frontier:
        """The frontier after these events [cascades, events], each under its likeliest parent."""
        first = max(markers.shape[1] - 2 * self.policy.context, 0)
        gaps = times.diff(prepend=times[:, :1]).float()
        root = torch.zeros_like(gaps[:, 0])
        history = markers.where(firsts, self.unknown)
        opening = markers[:, first], times[:, first], gaps[:, first]
        frontier = self._add(None, origins, history[:, : first + 1], *opening, root)
        for at in range(first + 1, markers.shape[1]):
            matches = frontier.targets == markers[:, at, None, None]
            paths = frontier.log_paths.exp().unsqueeze(-1) * frontier.chances * matches
            best, edge = paths.flatten(1).max(-1)
            log_path = self._take(frontier, edge, best > 0)
            event = markers[:, at], times[:, at], gaps[:, at]
            frontier = self._add(frontier, origins, history[:, : at + 1], *event, log_path)
        return frontier

    def _weigh(self, frontier: _Frontier) -> tuple[Tensor, Tensor, Timing]:
        """The weight [cascades, recent + 1] of each parent and, last, of the background; how much
        of each is still open; and the timing."""
        open_mass = frontier.chances.sum(-1).unsqueeze(1)
        open_background = self._open_frequency(frontier.history) / self.cumulative[-1]
        candidates = PossibleParents(frontier.keys, frontier.times, frontier.log_paths)
        weights, background, timing = self.policy.weigh(
            frontier.state,
            candidates,
            open_mass,
            open_background.unsqueeze(-1),
            _all_visible(frontier.times),
        )
        still_open = torch.cat([open_mass[:, 0], open_background], -1)
        return torch.cat([weights[:, 0], background], -1), still_open, timing

    def _grow(
        self, frontier: _Frontier, most_new: int, horizons: Tensor, activity: _Activity | None
    ) -> list[_Step]:
        """Line 3 of Algorithm 1, the loop, and line 4, which draws a parent and its edge."""
        new = []
        for _ in range(most_new):
            weights, still_open, timing = self._weigh(frontier)
            by_parent = weights * still_open
            noise = timing.noise(self.generator)
            ended = timing.ends(
                noise, self.policy.end_offsets[size_band(frontier.history.shape[1])]
            )
            ended |= frontier.times[:, -1] > horizons[frontier.ids]
            gaps = timing.gaps(noise, self.policy.longest_gap)
            # The one wait for the device in a step: finished cascades leave the batch.
            going = (~ended & (by_parent.sum(-1) > 0)).nonzero().squeeze(-1)
            if len(going) == 0:
                break
            if len(going) < len(ended):
                frontier, by_parent, gaps = frontier.select(going), by_parent[going], gaps[going]
                weights, noise = weights[going], Noise(*(numbers[going] for numbers in noise))

            count, recent, width = frontier.chances.shape
            parent = draw(by_parent, self._uniform(count))
            caused, parent = parent < recent, parent.clamp(max=recent - 1)
            row = frontier.chances[torch.arange(count, device=self.device), parent]
            edge = parent * width + draw(row, self._uniform(count))
            target = frontier.targets.flatten(1).gather(1, edge.unsqueeze(-1)).squeeze(-1)
            marker = target.long().where(caused, self._draw_background(frontier.history))
            if activity:
                marker = self._choose(frontier, weights, marker, activity)
                edge, caused = self._attach(frontier, weights, marker)
            if self.policy.stats.has_own_gaps:
                timing = self._own_timing(frontier, marker, edge, caused)
                gaps = timing.gaps(noise, self.policy.longest_gap)
            if tick := self.policy.stats.tick / self.policy.stats.unit:
                gaps = tick * (gaps / tick).round().maximum(gaps.sign())
            time = frontier.times[:, -1] + gaps
            position = edge // width + frontier.history.shape[1] - recent
            new.append(_Step(frontier.ids, time, marker, position.where(caused, NO_PARENT)))

            again = (frontier.history == marker.unsqueeze(-1)).any(-1)
            history = torch.cat(
                [frontier.history, marker.masked_fill(again, self.unknown)[:, None]], 1
            )
            log_path = self._take(frontier, edge, caused)
            frontier = self._add(frontier, frontier.origins, history, marker, time, gaps, log_path)
        return new

    def _choose(
        self, frontier: _Frontier, weights: Tensor, drawn: Tensor, activity: _Activity
    ) -> Tensor:
        """The direct choice, in place of each `drawn` marker that is one of its own. Its inputs
        are those of `Policy.choice_inputs`."""
        policy, table, choices = self.policy, self.table, self.policy.choices
        assert table.pairs is not None

        def by_column(markers: Tensor, amounts: Tensor) -> Tensor:
            totals = amounts.new_zeros(len(drawn), len(choices) + 1)
            return totals.scatter_add_(1, policy.columns[markers], amounts)[:, :-1]

        by_edge = weights[:, :-1, None] * frontier.probabilities
        chances = by_column(frontier.targets.flatten(1), by_edge.flatten(1))
        chances += weights[:, -1:] * table.popularity[choices]
        has_come = by_column(frontier.history, torch.ones_like(frontier.history)) > 0
        recent = policy.columns[frontier.markers]
        *of_pairs, of_own = fadings(FADINGS, 1, recent.shape[1], self.device).expand(
            -1, *recent.shape
        )
        pairs = [
            F.embedding_bag(recent, counts, mode="sum", per_sample_weights=fading)
            for fading, counts in zip(of_pairs, table.pairs, strict=True)
        ]
        inputs = ChoiceInputs(
            chances=chances,
            factors=policy.recurrence[choices].where(has_come, 1.0),
            pairs=pairs,
            own=by_column(frontier.markers, of_own),
            activity=activity.lifts[activity.rows[frontier.ids]],
        )
        chosen = policy.choose(frontier.state[:, 0], choices, inputs, table).exp()
        chosen = choices[draw(chosen * (inputs.factors > 0), self._uniform(len(drawn)))]
        return chosen.where(policy.columns[drawn] < len(choices), drawn)

    def _attach(
        self, frontier: _Frontier, weights: Tensor, marker: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Draw the edge that led to each `marker`, and whether any did or the background."""
        leads_there = frontier.targets == marker[:, None, None]
        chances, slots = (frontier.probabilities * leads_there).max(-1)
        popularity = self.table.popularity[marker, None]
        parent = draw(weights * torch.cat([chances, popularity], -1), self._uniform(len(marker)))
        _, recent, width = leads_there.shape
        caused, parent = parent < recent, parent.clamp(max=recent - 1)
        return parent * width + slots.gather(1, parent.unsqueeze(-1)).squeeze(-1), caused

    def _uniform(self, count: int) -> Tensor:
        return torch.rand(count, 1, generator=self.generator, device=self.device)

    def _own_timing(
        self, frontier: _Frontier, marker: Tensor, edge: Tensor, caused: Tensor
    ) -> Timing:
        width = frontier.chances.shape[-1]
        parent, slot = (edge // width).unsqueeze(-1), (edge % width).unsqueeze(-1)
        edges = (frontier.first_edges.gather(1, parent) + slot).clamp(max=self.table.padding)
        lags = frontier.times[:, -1:] - frontier.times.gather(1, parent)
        delays = self.table.delays[edges]
        return self.policy.own_timing(
            frontier.state, marker[:, None], delays, lags, caused[:, None]
        )

    def _take(self, frontier: _Frontier, edge: Tensor, caused: Tensor) -> Tensor:
        """Lines 5 and 6 of Algorithm 1: close the edge, and return the new event's log b_k."""
        if not self.policy.rule.follows_paths:
            return frontier.log_paths[:, -1]
        edge, caused = edge.unsqueeze(-1), caused.unsqueeze(-1)
        chances, parent = frontier.chances.view(len(edge), -1), edge // frontier.chances.shape[-1]
        chance = chances.gather(1, edge)
        chances.scatter_(1, edge, chance * ~caused)
        return ((frontier.log_paths.gather(1, parent) + (chance + TINY).log()) * caused).squeeze(-1)

    def _add(
        self,
        old: _Frontier | None,
        origins: Tensor,
        history: Tensor,
        marker: Tensor,
        time: Tensor,
        gap: Tensor,
        log_path: Tensor,
    ) -> _Frontier:
        """Lines 7 and 8: the last event of `history` joins the frontier, with its row of edges."""
        marker, time, gap, log_path = (it.unsqueeze(-1) for it in (marker, time, gap, log_path))
        position = torch.full_like(marker, history.shape[1] - 1)
        policy = self.policy
        clock = origins.unsqueeze(-1) + time * policy.stats.unit
        event = Events(marker, time, gap, position, clock)

        def joined(name: str, newest: Tensor) -> Tensor:
            if old is None:
                return newest
            since = max(old.times.shape[1] + 1 - policy.context, 0)
            return torch.cat([getattr(old, name)[:, since:], newest], 1)

        newest = policy.embed(event, policy.words[marker], self.table, policy.stats.duration)
        embedded, times = joined("embedded", newest), joined("times", time)
        state, memory = policy.encoder(newest, _all_visible(times), old.memory if old else None)
        if policy.summary:
            state = policy.summary(state, embedded, times, _all_visible(times))
        row = self.policy.descendants(state, marker, self.table)
        targets, chances = row.targets.int(), row.probabilities
        if self.policy.holds_back:
            # Rows are sorted, so a seen marker has one place to be in; a miss goes past the end.
            width = targets.shape[-1]
            slots = torch.searchsorted(row.targets[:, 0], history.contiguous()).clamp(max=width - 1)
            slots = slots.where(row.targets[:, 0].gather(1, slots) == history, width)
            factors = self.policy.recurrence[history]
            scale = factors.new_ones(len(slots), width + 1).scatter_(1, slots, factors)
            chances = chances * scale[:, None, :-1]
            if old:
                is_new = old.targets == history[:, -1:, None].int()
                old.chances = torch.where(is_new, old.chances * factors[:, -1:, None], old.chances)

        recent = {
            "markers": marker,
            "keys": policy.rule.key(state, row.log_mass),
            "log_paths": log_path,
            "first_edges": row.edges[..., 0],
            "targets": targets,
            "probabilities": row.probabilities,
            "chances": chances,
        }
        return _Frontier(
            ids=old.ids if old else position[:, 0],
            history=history,
            origins=origins,
            state=state,
            memory=memory,
            embedded=embedded,
            times=times,
            **{name: joined(name, newest) for name, newest in recent.items()},
        )

    def _open_frequency(self, history: Tensor) -> Tensor:
        """[cascades, 1] the popularity of the markers that may still come."""
        held = history if self.policy.holds_back else history[:, :0]
        lost = self.policy.lost_frequency(self.table, held)
        return self.cumulative[-1] - lost.sum(-1, keepdim=True)

    def _draw_background(self, history: Tensor) -> Tensor:
        """A marker by popularity. The draw steps over what the seen markers have lost."""
        uniform = torch.rand(
            len(history), 1, generator=self.generator, device=self.device, dtype=torch.float64
        )
        drawn = (uniform * self._open_frequency(history)).long()
        if self.policy.holds_back:
            barred = history.sort(-1).values
            held = self.policy.lost_frequency(self.table, barred)
            open_before = self.cumulative[barred] - held.cumsum(-1)
            drawn += (held * (open_before <= drawn)).sum(-1, keepdim=True)
        return torch.searchsorted(self.cumulative, drawn.squeeze(-1), right=True)


def _all_visible(recent: Tensor) -> Tensor:
    """[cascades, 1, recent] the mask by which the latest event sees all the `recent` ones."""
    return torch.ones_like(recent, dtype=torch.bool).unsqueeze(1)


def _dense(values: Tensor, columns: Tensor, width: int) -> csr_array:
    """The matrix with these values [rows, columns], in the same columns in every row."""
    rows, count = values.shape
    indices = np.tile(columns.numpy(force=True), rows)
    offsets = np.arange(rows + 1) * count
    return csr_array((values.numpy(force=True).ravel(), indices, offsets), (rows, width))


def _sparse(values: torch.Tensor, columns: torch.Tensor, width: int) -> csr_array:
    """The matrix with these values [rows, slots] in these columns, leaving out the zeros."""
    kept = values > 0
    offsets = F.pad(kept.sum(-1).cumsum(0), (1, 0))
    at = kept.nonzero(as_tuple=True)
    parts = tuple(part.numpy(force=True) for part in (values[at], columns[at], offsets))
    return csr_array(parts, (len(values), width))
