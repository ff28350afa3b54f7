"""The events of some target markers. Each target's rate is fitted by itself, a batch at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eventlens_base.arrays import Arrays
from eventlens_base.parallel import in_threads
from eventlens_base.progress import Span
from eventlens_base.ragged import chunks, offsets_of, ranges
from lantern_core.models.hawkes.observation import Observation
from lantern_core.models.hawkes.windows import Windows, windows_of

_PAIRS_AT_ONCE = 40_000  # fewer would leave the time to Python; more, leave the cache


@dataclass(frozen=True)
class Batch:
    """Its events are called rows. They are in order of target, and then as in the log."""

    observation: Observation
    targets: np.ndarray  # [targets] markers
    offsets: np.ndarray  # [targets + 1] where each one's rows start
    events: np.ndarray  # [rows] places in the log
    groups: np.ndarray  # [rows] places in `targets`
    sequences: np.ndarray  # [rows]
    weights: np.ndarray  # [rows] zero for an event that is given, not explained
    windows: Windows

    @classmethod
    def of(cls, observation: Observation, targets: np.ndarray) -> "Batch":
        log, (by_marker, starts) = observation.log, observation.by_marker
        counts = log.counts[targets]
        events = by_marker[ranges(starts[targets], counts)]
        return cls(
            observation,
            targets,
            offsets_of(counts),
            events,
            np.repeat(np.arange(len(targets)), counts),
            log.sequences[events],
            observation.event_weights[events],
            windows_of(log, observation.links, events),
        )

    @property
    def closing(self) -> np.ndarray:
        """[rows] how much of the rest of its sequence each takes from its marker's exposure. Once
        a marker that does not recur has come, there is no chance to see it come."""
        log = self.observation.log
        if (recurrence := log.recurrence[self.targets]).min(initial=1) == 1:
            return np.zeros(len(self.events))
        weights = self.observation.weights[self.sequences] * log.firsts[self.events]
        return (1 - recurrence)[self.groups] * weights

    @property
    def copies(self) -> np.ndarray:
        """[rows] how many events of its marker share each one's sequence and time."""
        keys = self.groups, self.observation.log.moments[self.events]
        runs = np.cumsum(np.diff(keys, prepend=-1).any(axis=0))
        return np.bincount(runs)[runs]

    def sum_by_target(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups, values, len(self.targets)).astype(np.float64)


def fit_in_batches(
    observation: Observation, fit: Callable[[Batch], Arrays], span: Span, threads: int
) -> list[Arrays]:
    """The fits of runs of markers, in order. They do not depend on the number of threads."""

    def fit_run(targets: np.ndarray, span: Span) -> Arrays:
        span.report(0)
        return fit(Batch.of(observation, targets))

    costs = observation.costs
    runs = chunks(costs, _PAIRS_AT_ONCE)
    works = [partial(fit_run, targets) for targets in runs]
    return in_threads(works, [1 + costs[it].sum() for it in runs], min(threads, len(runs)), span)
