"""A fitted model, in the user's terms: tables in, tables out."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eventlens_base.devices import Device
from lantern_core import storage
from lantern_core.data.cascades import NO_PARENT, Cascades, lone_sources
from lantern_core.data.reading import DataError, NamedLog, look_up, read_log
from lantern_core.models.forecast import Process, TopMarkers


class Model:
    """What `fit` and `load` return. It never changes, so threads can share it.

    edges: every candidate pair, best first: source, target, score, significant, support,
        probability, median_delay, generator_score
    markers: marker, events, starts, influence
    test_sequences: the ids of the sequences that `metrics` was measured on
    metrics: held-out figures, ready for JSON
    """

    def __init__(self, state: storage.ModelState) -> None:
        self.config, self.metrics = state.config, state.metrics
        self.edges, self.markers = state.edges, state.markers
        self.test_sequences = state.test_sequences
        self._state = state
        self._process: Process = state.generator or state.hawkes
        self._names = pd.Index(state.markers["marker"])
        self._starts = state.markers["starts"].to_numpy()
        self._top_markers = TopMarkers(state.hawkes.popularity, state.hawkes.repeats)

    def next(self, events: pd.DataFrame, top: int = 10) -> pd.DataFrame:
        """The likeliest next markers of each sequence, and the expected time of its next event,
        given that there is one: sequence_id, rank, marker, probability, expected_time."""
        _require_positive(top=top)
        named = self._read(events)
        pieces = []
        for forecast in self._process.forecast(named.log, named.log.offsets[1:] - 1):
            ranking = self._top_markers.rank(named.log, forecast, top)
            row, rank = np.nonzero(ranking.markers >= 0)
            found = ranking.markers[row, rank], ranking.probabilities[row, rank]
            pieces.append((forecast.events[row], rank + 1, *found, forecast.gap[row]))
        last, rank, marker, probability, gap = map(np.concatenate, zip(*pieces, strict=True))
        columns = {
            "sequence_id": named.sequence_ids[named.log.sequences[last]],
            "rank": rank,
            "marker": self._names[marker],
            "probability": probability,
            "expected_time": named.after(last, gap),
        }
        return pd.DataFrame(columns).take(np.lexsort((rank, last))).reset_index(drop=True)

    def generate(self, count: int, *, source: str | None = None, seed: int = 0) -> pd.DataFrame:
        """New cascades, numbered from 0: sequence_id, time, marker, parent, parent_event.

        Times count from the source, in seconds if the log was dated. Without a `source`, sources
        are drawn as in the log. The parent is blank for a source or a background event.
        """
        _require_positive(count=count)
        rng, chances = np.random.default_rng(seed), self._starts / self._starts.sum()
        if source is None:
            cascades = self._spread_from(rng.choice(len(chances), count, p=chances), 1, rng)
        else:
            cascades = self._spread_from(self._known([source]), count, rng)
        log = cascades.log
        return _tree_frame(cascades, log.sequences, log.times, self._names[log.markers])

    def continue_sequence(self, events: pd.DataFrame, count: int, *, seed: int = 0) -> pd.DataFrame:
        """`count` ways in which one sequence may go on, or end: the columns of `generate`, and
        `observed`. Each starts with the observed events, attached to their likeliest causes."""
        _require_positive(count=count)
        named = self._read(events)
        if len(named.log) > 1:
            raise DataError(f"Give one sequence to continue; this table has {len(named.log):,}.")
        cascades = self._process.sample(named.log, count, np.random.default_rng(seed))
        log, given = cascades.log, len(named.log.times)
        observed, latest = log.positions < given, np.minimum(log.positions, given - 1)
        causes, _ = self._state.hawkes.causes(named.log)
        cascades = Cascades(log, np.where(observed, causes.parents[latest], cascades.parents))
        names = self._names.append(pd.Index(named.labels).astype("str"))
        markers = names[np.where(observed, len(self._names) + latest, log.markers)]
        times = named.after(latest, log.times - named.log.times[latest])
        return _tree_frame(cascades, log.sequences, times, markers).assign(observed=observed)

    def causes(self, events: pd.DataFrame) -> pd.DataFrame:
        """Each event's likeliest cause: sequence_id, event, time, marker, parent, parent_event,
        probability. Where the parent is blank, the probability is that of having none."""
        named = self._read(events)
        cascades, probabilities = self._state.hawkes.causes(named.log)
        ids, markers = named.sequence_ids[named.log.sequences], pd.Index(named.labels).astype("str")
        frame = _tree_frame(cascades, ids, named.clock, markers)
        frame.insert(1, "event", named.log.positions)
        return frame.assign(probability=probabilities)

    def reach(
        self,
        sources: Iterable[str],
        *,
        without: Iterable[str] = (),
        count: int = 200,
        seed: int = 0,
    ) -> pd.DataFrame:
        """How many other markers a cascade from each source reaches: marker, reach, low, high.

        The mean of `count` simulations, with its 95% interval. Markers in `without` are cut out of
        the same simulations, with all that descends from them.
        """
        _require_positive(count=count)
        markers, removed = self._known(sources), self._known(without)
        reached = np.zeros((len(markers), count))
        if len(markers):
            cascades = self._spread_from(markers, count, np.random.default_rng(seed))
            reached = cascades.reach(removed).reshape(reached.shape)
        mean, margin = reached.mean(axis=1), 1.96 * reached.std(axis=1) / max(count - 1, 1) ** 0.5
        bounds = {"low": np.maximum(mean - margin, 0.0), "high": mean + margin}
        return pd.DataFrame({"marker": self._names[markers], "reach": mean, **bounds})

    def save(self, folder: str | Path) -> None:
        storage.write(self._state, Path(folder))

    def _read(self, events: pd.DataFrame) -> NamedLog:
        return read_log(events, self.config.seed, self._names)

    def _known(self, names: Iterable[str]) -> np.ndarray:
        wanted = pd.Index([names] if isinstance(names, str) else list(names)).astype("str")
        markers = look_up(wanted, self._names)
        if len(unknown := wanted[markers == len(self._names)]):
            raise DataError(f"The log has no marker {unknown[0]!r}. Check its spelling.")
        return markers

    def _spread_from(self, markers: np.ndarray, count: int, rng: np.random.Generator) -> Cascades:
        return self._process.sample(lone_sources(markers, len(self._names)), count, rng)


def load(folder: str | Path, device: Device = "cpu") -> Model:
    """Open a saved model on any device. Raises ValueError if it is damaged or of a newer format."""
    return Model(storage.read(Path(folder), device))


def _tree_frame(cascades: Cascades, ids: Any, times: np.ndarray, markers: pd.Index) -> pd.DataFrame:
    orphan = cascades.parents == NO_PARENT
    parents = markers.array.take(np.where(orphan, -1, cascades.parent_events), allow_fill=True)
    return pd.DataFrame(
        {
            "sequence_id": ids,
            "time": times,
            "marker": markers,
            "parent": parents,
            "parent_event": pd.arrays.IntegerArray(cascades.parents, orphan),
        }
    )


def _require_positive(**numbers: int) -> None:
    for name, number in numbers.items():
        if number < 1:
            raise DataError(f"The {name} must be at least 1, not {number}.")
