"""A fitted model, in the user's terms: tables in, tables out."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from eventlens_base.arrays import nest, unnest
from eventlens_base.devices import Device
from eventlens_base.storage import open_model, save_model
from lantern_core.analysis import reach
from lantern_core.analysis.change import Strengths, differences
from lantern_core.analysis.edges import delay_counts
from lantern_core.analysis.incidents import (
    continuation_frame,
    future_frame,
    incident_frame,
    tree_frame,
)
from lantern_core.analysis.next_events import Waits, next_events
from lantern_core.config import Config
from lantern_core.data.log import Cascades, DataError, NamedLog, lone_sources, look_up, read_log
from lantern_core.models.branching import Branching, as_cascades
from lantern_core.models.forecast import Blend, Process, Simulator, TopMarkers
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.results import Results

# MERGED storage
# What a fitted model consists of, and its folder on disk.

if TYPE_CHECKING:
    from lantern_core.models.generator.sampler import Generator

FORMAT = 2


@dataclass(frozen=True)
class ModelState:
    config: Config
    edges: pd.DataFrame
    markers: pd.DataFrame
    test_sequences: list[str]
    metrics: dict[str, Any]
    hawkes: HawkesProcess
    generator: "Generator | None"
    attributes: pd.DataFrame
    topology: pd.DataFrame | None
    waits: Waits | None  # Format 1 gave all markers one waiting time, and still does.


def write(state: ModelState, folder: Path) -> None:
    manifest = {"format": FORMAT, "config": asdict(state.config)}
    manifest |= {"metrics": state.metrics, "test_sequences": state.test_sequences}
    manifest |= {"has_topology": state.topology is not None}
    arrays = nest("rates", state.hawkes.to_arrays())
    if state.waits:
        arrays |= nest("waits", vars(state.waits))
    if state.generator:
        arrays |= nest("generator", state.generator.to_arrays())
    tables = {"edges": state.edges, "markers": state.markers, "attributes": state.attributes}
    if state.topology is not None:
        tables["topology"] = state.topology
    save_model(folder, manifest, tables, {"weights": arrays})


def read(folder: Path, device: Device) -> ModelState:
    with open_model(folder, FORMAT) as saved:
        manifest, arrays, generator = saved.manifest, saved.arrays("weights"), None
        config = Config(**manifest["config"])
        if config.spec.generator:
            from lantern_core.models.generator.sampler import Generator  # which imports torch

            generator = Generator.from_arrays(unnest("generator", arrays), config, device)
        tables = saved.table("edges"), saved.table("markers")
        figures = manifest["test_sequences"], manifest["metrics"]
        hawkes = HawkesProcess.from_arrays(unnest("rates", arrays))
        attributes = saved.table("attributes") if manifest["format"] > 1 else pd.DataFrame()
        topology = saved.table("topology") if manifest.get("has_topology") else None
        waits = Waits(**kept) if (kept := unnest("waits", arrays)) else None
        return ModelState(config, *tables, *figures, hawkes, generator, attributes, topology, waits)


# MERGED model
# A fitted model, in the user's terms: tables in, tables out.

_EVENTS_IN_CONTINUATION = 20  # of a stream's sequence, on average


class Model:
    """What `fit` and `load` return. It never changes, so threads can share it.

    edges: every candidate pair, best first: source, target, score, significant, support,
        probability, median_delay, generator_score, q_value, relation, direction_q_value,
        probability_low, probability_high, and with a topology, crossing. Format 1 stops
        at generator_score
    markers: marker, events, starts, influence
    test_sequences: the ids of the sequences that `metrics` was measured on
    metrics: held-out figures, ready for JSON
    attributes: by sequence id, the log's further columns that are constant in each sequence
    topology: the links between sequences that it was given, if any
    is_stream: whether the sequences were histories, and not cascades
    """

    def __init__(self, state: ModelState) -> None:
        self.config, self.metrics = state.config, state.metrics
        self.results = Results.from_json(state.metrics)
        self.edges, self.markers = state.edges, state.markers
        self.test_sequences = state.test_sequences
        self.attributes, self.topology = state.attributes, state.topology
        self.is_stream: bool = state.metrics["log"].get("stream", False)
        self._state = state
        self._process: Process = state.generator or state.hawkes
        self._names = pd.Index(state.markers["marker"])
        self._top_markers = TopMarkers(state.hawkes.popularity, self._process.recurrence)
        shares = state.metrics.get("network_shares", {})
        self._forecaster = Blend(self._process, state.hawkes, self._top_markers, **shares)
        # A stream never ends, so its cascades are what single events set off in the network.
        links = state.metrics.get("topology", {}).get("links", 0)
        self._branching = Branching(state.hawkes, 2 * links / state.metrics["log"]["sequences"])
        self._simulator: Simulator = self._branching if self.is_stream else self._process
        self._starts = state.markers["events" if self.is_stream else "starts"].to_numpy()

    def next(self, events: pd.DataFrame, top: int = 10) -> pd.DataFrame:
        """The likeliest next markers of each sequence, given that it goes on: sequence_id, rank,
        marker, probability, expected_time, next_event_time.

        `expected_time` is when that marker comes if it is next, and `next_event_time` is when the
        next event comes, whichever it is. In a model of format 1 they are the same.
        """
        _require_positive(top=top)
        named = self._read(events)
        guesses = next_events(
            named.log, self._forecaster, self._top_markers, self._state.waits, top
        )
        last = guesses["event"].to_numpy()
        columns = {
            "sequence_id": named.sequence_ids[named.log.sequences[last]],
            "rank": guesses["rank"],
            "marker": self._names[guesses["marker"]],
            "probability": guesses["probability"],
            "expected_time": named.after(last, guesses["wait"].to_numpy()),
            "next_event_time": named.after(last, guesses["gap"].to_numpy()),
        }
        return pd.DataFrame(columns)

    def unknown_share(self, events: pd.DataFrame) -> float:
        """The share of these events whose marker the model has never seen."""
        counts = events["marker"].value_counts()
        unknown = look_up(counts.index.astype("str"), self._names) == len(self._names)
        return float(counts[unknown].sum() / max(counts.sum(), 1))

    def generate(self, count: int, *, source: str | None = None, seed: int = 0) -> pd.DataFrame:
        """New cascades, numbered from 0: sequence_id, time, marker, parent, parent_event.

        Times count from the source, in seconds if the log was dated. Without a `source`, sources
        are drawn as in the log. The parent is blank for a source or a background event. In a
        stream, a cascade is what one event sets off.
        """
        _require_positive(count=count)
        rng, chances = np.random.default_rng(seed), self._starts / self._starts.sum()
        if source is None:
            cascades = self._spread_from(rng.choice(len(chances), count, p=chances), 1, rng)
        else:
            cascades = self._spread_from(self._known([source]), count, rng)
        log = cascades.log
        return tree_frame(cascades, log.sequences, log.times, self._names[log.markers])

    def continue_sequence(self, events: pd.DataFrame, count: int, *, seed: int = 0) -> pd.DataFrame:
        """`count` ways in which one sequence may go on, or end: the columns of `generate`, and
        `observed`. Each starts with the observed events, attached to their likeliest causes."""
        _require_positive(count=count)
        named = self._read(events)
        if len(named.log) > 1:
            raise DataError(f"Give one sequence to continue; this table has {len(named.log):,}.")
        rng = np.random.default_rng(seed)
        if self.is_stream:
            watched = named.log.durations[0] + 1 / self._state.hawkes.background
            span = _EVENTS_IN_CONTINUATION * watched / len(named.rows)
            future = self._branching.continue_stream(named.log, span, count, rng)
            cascades = as_cascades(named.log, count, future)
        else:
            cascades = self._process.sample(named.log, count, rng)
        return continuation_frame(named, self._state.hawkes.causes(named.log)[0], cascades)

    def continue_stream(
        self, events: pd.DataFrame, span: float, *, count: int = 1, seed: int = 0
    ) -> pd.DataFrame:
        """`count` futures in which all the sequences of `events` go on from its last time for a
        `span`, in the log's unit or in seconds: the columns of `generate`, and `future`.

        `parent_event` counts the rows of a future. It is blank if the parent is one of `events`.
        """
        _require_positive(count=count)
        if not 0 < span < np.inf:
            raise DataError(f"The span must be a length of time above 0, not {span}.")
        if not self.metrics["log"]["repeats"]:
            raise DataError(
                "This run's sequences are cascades, in which a marker comes once, so there is no "
                "stream to continue. Generate whole cascades, without a span."
            )
        named = self._read(events)
        new = self._branching.continue_stream(named.log, span, count, np.random.default_rng(seed))
        return future_frame(named, new)

    def causes(self, events: pd.DataFrame) -> pd.DataFrame:
        """Each event's likeliest cause: sequence_id, event, time, marker, parent, parent_event,
        probability, tied. Where the parent is blank, the probability is that of having none.
        A `tied` event shares its time with another of its sequence, and their order is random."""
        named = self._read(events)
        cascades, probabilities = self._state.hawkes.causes(named.log)
        ids, markers = named.sequence_ids[named.log.sequences], pd.Index(named.labels).astype("str")
        frame = tree_frame(cascades, ids, named.clock, markers)
        frame.insert(1, "event", named.log.positions)
        moments = named.log.moments
        return frame.assign(probability=probabilities, tied=np.bincount(moments)[moments] > 1)

    def evidence(self, events: pd.DataFrame, source: str, target: str) -> pd.DataFrame:
        """How often the target comes at each delay from the source, beside what its background
        alone would give: start, end, observed, expected. Delays before the source are negative."""
        ends = self._known([source, target])
        return delay_counts(self._read(events).log, self._state.hawkes, *ends)

    def incidents(self, events: pd.DataFrame) -> pd.DataFrame:
        """A row for each of these, in their order: sequence_id, time, marker, incident, is_root,
        parent_event, confidence, is_new. `parent_event` is a row of this table, from 0."""
        return incident_frame(self._state.hawkes, self._read_alike(events), self.edges)

    def strengths(self, events: pd.DataFrame) -> Strengths:
        """How strong the linked edges are in these events: over time, and in any part of them."""
        return Strengths(self._state.hawkes, self._read_alike(events), self.edges)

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
        rng = np.random.default_rng(seed)
        (_, reached), _ = reach.simulate(
            self._simulator, markers, len(self._names), removed, count, rng
        )
        error = reached.std(axis=1) / max(count - 1, 1) ** 0.5
        figures = reach.with_interval(reached.mean(axis=1), error)
        return pd.DataFrame({"marker": self._names[markers], **figures})

    def rank_reach(
        self,
        sources: Iterable[str] | None = None,
        *,
        top: int = 12,
        without: Iterable[str] = (),
        seed: int = 0,
    ) -> pd.DataFrame:
        """These sources by their reach, or else the `top` of all markers: the columns of `reach`,
        and simulations, settled, reach_without.

        It simulates until the order is certain or a budget is spent. A row is `settled` if it is
        clearly above all that follow. Only `reach_without` depends on `without`.
        """
        _require_positive(top=top)
        if sources is None:
            markers = reach.shortlist(self._state.hawkes, max(reach.SHORTLIST, 2 * top))
        else:
            markers = np.unique(self._known(sources))
            top = len(markers)
        rng, removed = np.random.default_rng(seed), self._known(without)
        ranked = reach.rank(self._simulator, markers, len(self._names), removed, top, rng)
        return ranked.assign(marker=self._names[ranked["marker"]])

    def save(self, folder: str | Path) -> None:
        write(self._state, Path(folder))

    def _read(self, events: pd.DataFrame) -> NamedLog:
        named = read_log(events, self.config.seed, self._names)
        return named.with_topology(self.topology).as_stream(self.is_stream)

    def _read_alike(self, events: pd.DataFrame) -> NamedLog:
        if (named := self._read(events)).log.dated != self.metrics["log"]["dated"]:
            raise DataError(
                "One log has dates and the other plain numbers, so their delays cannot be matched."
            )
        return named

    def _known(self, names: Iterable[str]) -> np.ndarray:
        wanted = pd.Index([names] if isinstance(names, str) else list(names)).astype("str")
        markers = look_up(wanted, self._names)
        if len(unknown := wanted[markers == len(self._names)]):
            raise DataError(f"The log has no marker {unknown[0]!r}. Check its spelling.")
        return markers

    def _spread_from(self, markers: np.ndarray, count: int, rng: np.random.Generator) -> Cascades:
        return self._simulator.sample(lone_sources(markers, len(self._names)), count, rng)


def load(folder: str | Path, device: Device = "cpu") -> Model:
    """Open a saved model on any device. Raises ValueError if it is damaged or of a newer format."""
    return Model(read(Path(folder), device))


def _require_positive(**numbers: int) -> None:
    for name, number in numbers.items():
        if number < 1:
            raise DataError(f"The {name} must be at least 1, not {number}.")


# MERGED comparison
# Which edges differ between two fitted logs by more than noise.


def compare_networks(
    first: Model, first_events: pd.DataFrame, second: Model, second_events: pd.DataFrame
) -> pd.DataFrame:
    """Each edge that is linked in either model, with its strength in either log: source, target,
    first, second, q_value, differs. The surest difference comes first.

    An edge is measured in both logs by the model that has it, so two fits of one log never
    differ. It is the stronger in that model's log by selection alone, so the correction counts
    every candidate that could have been selected.
    """
    if not first.markers["marker"].isin(second.markers["marker"]).any():
        raise DataError("The two logs have no marker in common, so they share no edge.")
    forth = first.strengths(first_events).against(first.strengths(second_events))
    back = second.strengths(second_events).against(second.strengths(first_events))
    back = back.rename(columns={"first": "second", "second": "first"})
    both = pd.concat([forth, back]).sort_values("p_value", ascending=False, kind="stable")
    candidates = max(len(first.edges), len(second.edges))
    return differences(both.drop_duplicates(["source", "target"]), candidates)
