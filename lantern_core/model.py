"""A fitted model in the user's terms, tables in and tables out, and its folder on disk."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.devices import Device
from eventlens_base.storage import open_model, save_model
from lantern_core.analysis.change import Strengths, differences
from lantern_core.analysis.continuation import continue_incidents
from lantern_core.analysis.edges import delay_counts
from lantern_core.analysis.endings import Endings, Moment, observed_until, open_frame
from lantern_core.analysis.incidents import incident_frame
from lantern_core.analysis.next_events import Waits, next_events
from lantern_core.analysis.precursors import Precursors, find_precursors
from lantern_core.analysis.reach import Reach
from lantern_core.config import Config
from lantern_core.data.log import (
    NO_PARENT,
    Cascades,
    DataError,
    NamedLog,
    lone_sources,
    look_up,
    read_log,
    stray_times,
)
from lantern_core.models.blend import Blend, Shares
from lantern_core.models.branching import Branching, as_cascades
from lantern_core.models.ends import EndBlend
from lantern_core.models.forecast import Forecaster, Process, Simulator, TopMarkers
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.models.silence import Silence
from lantern_core.results import Results
from lantern_core.upgrade import current_tables, current_weights, with_current_checksums

if TYPE_CHECKING:
    from lantern_core.models.generator.sampler import Generator

FORMAT = 2

_EVENTS_IN_CONTINUATION = 20  # of a stream's sequence, on average


@dataclass(frozen=True)
class ModelState:
    """All that a fitted model consists of."""

    config: Config
    edges: pd.DataFrame
    markers: pd.DataFrame
    test_sequences: list[str]
    results: Results
    hawkes: HawkesProcess
    generator: "Generator | Arrays | None"  # Saved arrays become one on the CPU at first use.
    attributes: pd.DataFrame
    topology: pd.DataFrame | None
    waits: Waits | None  # Without them, all markers have one waiting time.
    silence: Silence | None  # Without it, predictions are as of each sequence's last event.
    shares: Shares | None  # of the blend, if there is one
    end_blend: EndBlend | None  # A stream has none.


class Model:
    """What `fit` and `load` return.

    No method changes it, so threads can share it as long as they leave its tables alone. Methods
    that take `events` take a table as `fit` does, and raise `DataError` if they cannot use it.
    Delays are in the log's own unit, or in seconds if it is dated.

    Attributes:
        config: The settings of the fit.
        edges: Every candidate pair of different markers, best first: source, target, score,
            significant, support, probability, median_delay, generator_score, q_value, relation,
            direction_q_value, probability_low, probability_high, change_time, change_q_value,
            within, source_events, followed, expected, unproven, cause_group, group_kind, and with
            a topology, crossing. A model of format 1 has relation, and those before q_value. In
            formats 1 and 2, the columns from within on are blank.
        markers: marker, events, starts, influence, rank, set_off, set_off_low, set_off_high,
            schedule, period, chatter, ends. A model of format 1 has the first four. In formats 1
            and 2, the last four are blank.
        results: The held-out figures. They come from a second fit, which never saw the held-out
            events, while `edges` and all answers come from the network of the whole log.
        metrics: The same figures as a dictionary, ready for JSON.
        test_sequences: The ids of the sequences that have a held-out event.
        attributes: By sequence id, the log's further columns that are constant in each sequence.
        topology: The links between sequences that the fit was given, or None.
        is_stream: Whether the sequences were histories, and not cascades.
    """

    def __init__(self, state: ModelState) -> None:
        self.config, self.results = state.config, state.results
        self.metrics = state.results.to_json()
        self.edges, self.markers = state.edges, state.markers
        self.test_sequences = state.test_sequences
        self.attributes, self.topology = state.attributes, state.topology
        self.is_stream = state.results.log.stream
        self._state = state
        self._names = pd.Index(state.markers["marker"])
        # A stream never ends, so its cascades are what single events set off in the network.
        links = state.results.topology.links if state.results.topology else 0
        self._branching = Branching(state.hawkes, 2 * links / state.results.log.sequences)
        self._starts = state.markers["events" if self.is_stream else "starts"].to_numpy()

    def next(
        self,
        events: pd.DataFrame,
        top: int = 10,
        *,
        from_last_event: bool = False,
        until: pd.Timestamp | None = None,
    ) -> pd.DataFrame:
        """Predict whether each sequence goes on and, if it does, what follows and when.

        With dates, a sequence is known to have been silent from its last event to the end of
        `events`, and the predictions allow for that. Those of a model of format 1 or 2 do not.

        Args:
            events: The sequences so far.
            top: How many markers to list for each.
            from_last_event: Predict as at each sequence's last event, whatever silence followed.
            until: The date up to which `events` are complete, if that is after their last one.

        Returns:
            sequence_id, rank, marker, probability, expected_time, next_event_time, ends. `ends` is
            the chance that no event follows, and `probability` that of the marker if one does.
            `expected_time` is when that marker comes if it is next, and `next_event_time` is when
            the next event comes, whichever it is. In a model of format 1 they are the same.
        """
        _require_positive(top=top)
        named, state = self._read(events), self._state
        silences = np.zeros(len(named.log))
        if named.log.dated and self.results.log.dated and not from_last_event:
            if until is None or until <= events["time"].max():
                until = events["time"][~stray_times(events)].max()
            silences = named.silences_at(until)
        likeliest = next_events(
            named.log,
            self._forecaster,
            self._top_markers,
            state.end_blend,
            state.waits,
            state.silence,
            silences,
            top,
        )
        last = likeliest["event"].to_numpy()
        columns = {
            "sequence_id": named.sequence_ids[named.log.sequences[last]],
            "rank": likeliest["rank"],
            "marker": self._names[likeliest["marker"]],
            "probability": likeliest["probability"],
            "expected_time": named.after(last, likeliest["wait"].to_numpy()),
            "next_event_time": named.after(last, likeliest["gap"].to_numpy()),
            "ends": likeliest["ends"],
        }
        return pd.DataFrame(columns)

    def endings(self, events: pd.DataFrame, *, until: Moment | None = None) -> Endings:
        """Learn when sequences end, for `open_sequences`.

        Args:
            events: A whole log, such as the one that was fitted, with its unfinished sequences.
            until: The time up to which it is complete, if that is after its last event.

        Returns:
            An object whose `backtest` says how well the ends were predicted at cuts of that log.

        Raises:
            DataError: If the model's sequences are streams.
        """
        if self.is_stream:
            raise DataError("This run's sequences are streams, which do not end.")
        log = self._read_alike(events[~stray_times(events)]).log
        return Endings(observed_until(log, events, until) if log.until < np.inf else log)

    def open_sequences(
        self, events: pd.DataFrame, endings: Endings, *, until: Moment | None = None
    ) -> pd.DataFrame:
        """List the sequences that are likelier to go on than to be over, and say when each ends.

        Args:
            events: The sequences so far.
            endings: What `endings` learned, from these events or from an earlier log.
            until: The time up to which `events` are complete, if that is after their last one.

        Returns:
            sequence_id, last_marker, last_time, open (the chance that it goes on), and if it does:
            next_marker, probability, end_time (the median), end_low, end_high (an 80% interval).
            The first to end come first.
        """
        named = self._read_alike(events)
        log = observed_until(named.log, events, until)
        now = pd.Timestamp(log.until, unit="s") if log.dated else None
        return open_frame(named, endings.predict(log), lambda: self.next(events, 1, until=now))

    def unknown_share(self, events: pd.DataFrame) -> float:
        """Tell how much of a log is new to the model.

        Args:
            events: A table with the column `marker`.

        Returns:
            The share of its rows, from 0 to 1, whose marker the model has never seen.
        """
        counts = events["marker"].value_counts()
        unknown = look_up(counts.index.astype("str"), self._names) == len(self._names)
        return float(counts[unknown].sum() / max(counts.sum(), 1))

    def generate(self, count: int, *, source: str | None = None, seed: int = 0) -> pd.DataFrame:
        """Generate new cascades. In a stream, a cascade is what one event sets off.

        Args:
            count: How many.
            source: The marker at which they start. By default, sources are drawn as in the log.
            seed: The same seed gives the same result.

        Returns:
            sequence_id (from 0), time (since the source), marker, parent, parent_event (the
            parent's place in its cascade, from 0). A source or a background event has no parent.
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
        """Generate ways in which one sequence may go on, or end.

        Args:
            events: The sequence so far.
            count: How many ways.
            seed: The same seed gives the same result.

        Returns:
            The columns of `generate`, with times on the clock of `events`, and `observed`. Each way
            starts with the observed events, attached to their likeliest causes.
        """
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
        return _continuation_frame(named, self._state.hawkes.causes(named.log)[0], cascades)

    def continue_stream(
        self, events: pd.DataFrame, span: float, *, count: int = 1, seed: int = 0
    ) -> pd.DataFrame:
        """Generate futures in which all the sequences go on from the last time of any of them.

        Args:
            events: The sequences so far.
            span: For how long they go on, in the log's unit or in seconds.
            count: How many futures.
            seed: The same seed gives the same result.

        Returns:
            The new events: the columns of `generate`, with the ids and the clock of `events`, and
            `future` (from 0). `parent_event` counts the rows of a future, and is blank if the
            parent is one of `events`.

        Raises:
            DataError: If the model's markers do not recur, or the span would hold too many events.
        """
        _require_positive(count=count)
        if not 0 < span < np.inf:
            raise DataError(f"The span must be a length of time above 0, not {span}.")
        if not self.results.log.repeats:
            raise DataError(
                "This run's sequences are cascades, in which a marker comes once, so there is no "
                "stream to continue. Generate whole cascades, without a span."
            )
        named = self._read(events)
        new = self._branching.continue_stream(named.log, span, count, np.random.default_rng(seed))
        return _future_frame(named, new)

    def causes(self, events: pd.DataFrame) -> pd.DataFrame:
        """Find each event's likeliest cause within its own sequence.

        Args:
            events: The sequences to explain.

        Returns:
            sequence_id, event, time, marker, parent, parent_event, probability, tied, by sequence
            and time. Where the parent is blank, the probability is that of having none. A `tied`
            event shares its time with another of its sequence. Their order is random, unless
            the log showed that the order of its rows is real.
        """
        named = self._read(events)
        cascades, probabilities = self._state.hawkes.causes(named.log)
        ids, markers = named.sequence_ids[named.log.sequences], pd.Index(named.labels).astype("str")
        frame = _tree_frame(cascades, ids, named.clock, markers)
        frame.insert(1, "event", named.log.positions)
        moments = named.log.moments
        return frame.assign(probability=probabilities, tied=np.bincount(moments)[moments] > 1)

    def evidence(self, events: pd.DataFrame, source: str, target: str) -> pd.DataFrame:
        """Count how often one marker comes at each delay from another.

        Args:
            events: The log to count in.
            source: The marker from which delays are measured.
            target: The marker that is counted.

        Returns:
            A row for each range of delays: start, end, observed, and what the target's background
            alone would give, expected. Delays before the source are negative.
        """
        ends = self._known([source, target])
        return delay_counts(self._read(events).log, self._state.hawkes, *ends)

    def incidents(self, events: pd.DataFrame, *, after: pd.DataFrame | None = None) -> pd.DataFrame:
        """Group events into incidents: a root with all that it set off, or a whole storm.

        Args:
            events: The log to group. It may have the time at which each event `cleared`, and a
                column of severities.
            after: An earlier result, which the events continue. Those that it has count once, and
                its rows keep their places and incidents. The others follow them.

        Returns:
            A row for each event, in their order: sequence_id, time, marker, incident, is_root,
            parent_event (a row of this table, from 0), confidence, is_new, link, root_chance,
            is_standing, and if the log has them, cleared and severity. See `IncidentSummary`.
        """
        if after is None:
            return incident_frame(self._state.hawkes, self._read_alike(events), self.edges, events)
        self._read_alike(events.head(1))
        return continue_incidents(after, events, self.incidents)

    def precursors(
        self,
        events: pd.DataFrame,
        target: str,
        within: float | timedelta,
        *,
        lead: float | timedelta = 0,
    ) -> Precursors:
        """Find the few rules that best warn of a marker: one other, or two or three in a window.

        Args:
            events: The log. Rules are chosen on its earlier part, and scored on its later part.
            target: The marker to warn of.
            within: The horizon. A warning is right if the target follows this soon.
            lead: Only warnings that come at least so long ahead count.

        Returns:
            An object whose `rules` are those that beat chance, best first.
        """
        return find_precursors(events, target, within, lead, is_stream=self.is_stream)

    def strengths(self, events: pd.DataFrame) -> Strengths:
        """Measure how strong the linked edges are in a log.

        Args:
            events: The log to measure in.

        Returns:
            An object that gives the strengths over time, and in any part of the log.
        """
        return Strengths(self._state.hawkes, self._read_alike(events), self.edges)

    def reach(
        self,
        sources: Iterable[str],
        *,
        without: Iterable[str] = (),
        count: int = 200,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Estimate how many other markers one event of each source sets off, directly or not.

        Args:
            sources: The markers at which cascades start.
            without: Markers that cannot occur. What follows them may still come by another route.
            count: The fewest cascades to simulate for each source. More follow until it is stable.
            seed: The same seed gives the same result.

        Returns:
            marker, reach, low, high: the mean of the simulations, with a 95% interval that allows
            for their error and for that of the edges. Only edges that trigger are followed.
        """
        _require_positive(count=count)
        markers = self._known(sources)
        figures = self._reach(seed).measure(markers, self._known(without), count)
        return pd.DataFrame({"marker": self._names[markers], **figures})

    def rank_reach(
        self,
        sources: Iterable[str] | None = None,
        *,
        top: int = 12,
        without: Iterable[str] = (),
        seed: int = 0,
    ) -> pd.DataFrame:
        """Rank markers by their reach.

        Args:
            sources: The markers to rank. By default, the likeliest leaders among all markers.
            top: How many to return, if no `sources` are given.
            without: Markers that cannot occur, for the last three columns alone.
            seed: The same seed gives the same result.

        Returns:
            The columns of `reach`, and simulations, settled, reach_without, low_without,
            high_without; furthest first. A row is `settled` if it is clearly above all that follow.
        """
        _require_positive(top=top)
        reach = self._reach(seed)
        if sources is None:
            markers = reach.contenders(top)
        else:
            markers = np.unique(self._known(sources))
            top = len(markers)
        ranked = reach.rank(markers, self._known(without), top)
        return ranked.assign(marker=self._names[ranked["marker"]])

    def save(self, folder: str | Path) -> None:
        """Store the model, for `load`.

        Args:
            folder: It is made if need be, and a model that is there is replaced.
        """
        state = self._state
        manifest = {
            "format": FORMAT,
            "config": asdict(state.config),
            "metrics": state.results.to_json(),
            "test_sequences": state.test_sequences,
            "has_topology": state.topology is not None,
        }
        arrays = nest("rates", state.hawkes.to_arrays())
        if state.waits:
            arrays |= nest("waits", vars(state.waits))
        if state.silence:
            arrays |= nest("silence", asdict(state.silence))
        if state.shares:
            arrays |= nest("blend", state.shares.to_arrays())
        if state.end_blend:
            arrays |= nest("ends", state.end_blend.to_arrays())
        if self._generator:
            arrays |= nest("generator", self._generator.to_arrays())
        tables = {"edges": state.edges, "markers": state.markers, "attributes": state.attributes}
        if state.topology is not None:
            tables["topology"] = state.topology
        save_model(Path(folder), manifest, tables, {"weights": arrays})

    @cached_property
    def _generator(self) -> "Generator | None":
        """Building one imports torch, which the network's own analyses do without."""
        stored = self._state.generator
        return _build_generator(stored, self.config, "cpu") if isinstance(stored, dict) else stored

    @property
    def _process(self) -> Process:
        return self._generator or self._state.hawkes

    @cached_property
    def _top_markers(self) -> TopMarkers:
        return TopMarkers(self._state.hawkes.popularity, self._process.recurrence)

    @cached_property
    def _forecaster(self) -> Forecaster:
        if shares := self._state.shares:
            return Blend(self._process, self._state.hawkes, self._top_markers, shares)
        return self._process

    def _read(self, events: pd.DataFrame) -> NamedLog:
        named = read_log(events, self.config.seed, self._names, self.results.log.ordered_ties)
        if self.results.log.strays:  # Its own log had some, and is what the pages hand in.
            named = named.with_strays_at_edge(stray_times(events))
        return named.with_topology(self.topology).as_stream(self.is_stream)

    def _read_alike(self, events: pd.DataFrame) -> NamedLog:
        if (named := self._read(events)).log.dated != self.results.log.dated:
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

    def _reach(self, seed: int) -> Reach:
        return Reach.of(self._branching, self.edges, self.markers, self.is_stream, seed)

    def _spread_from(self, markers: np.ndarray, count: int, rng: np.random.Generator) -> Cascades:
        simulator: Simulator = self._branching if self.is_stream else self._process
        return simulator.sample(lone_sources(markers, len(self._names)), count, rng)


def load(folder: str | Path, device: Device = "cpu") -> Model:
    """Open a model that this release or an earlier one saved.

    Args:
        folder: As given to `Model.save`. A run keeps its model in the subfolder `model`.
        device: Where the generator runs, wherever it was trained.

    Returns:
        The model.

    Raises:
        ValueError: If the folder is missing, damaged or of a newer format.
    """
    with open_model(Path(folder), FORMAT) as stored:
        saved = with_current_checksums(stored)
        tables, arrays = current_tables(saved), current_weights(saved)
        config = Config(**saved.manifest["config"])
        generator: Generator | Arrays | None = None
        if config.spec.generator:
            weights = unnest("generator", arrays)
            generator = weights if device == "cpu" else _build_generator(weights, config, device)
        waits, silence, shares = (unnest(name, arrays) for name in ("waits", "silence", "blend"))
        state = ModelState(
            config=config,
            edges=tables["edges"],
            markers=tables["markers"],
            test_sequences=saved.manifest["test_sequences"],
            results=Results.from_json(saved.manifest["metrics"]),
            hawkes=HawkesProcess.from_arrays(unnest("rates", arrays)),
            generator=generator,
            attributes=tables["attributes"],
            topology=tables.get("topology"),
            waits=Waits(**waits) if waits else None,
            silence=Silence(**silence) if silence else None,
            shares=Shares.from_arrays(shares) if shares else None,
            end_blend=EndBlend.from_arrays(ends) if (ends := unnest("ends", arrays)) else None,
        )
    return Model(state)


def compare_networks(
    first: Model, first_events: pd.DataFrame, second: Model, second_events: pd.DataFrame
) -> pd.DataFrame:
    """Find the edges that differ between two fitted logs by more than noise.

    An edge is measured in both logs by the model that has it, so two fits of one log never differ.
    It is the stronger in that model's log by selection alone, so the correction counts every
    candidate that could have been selected.

    Args:
        first: One model.
        first_events: The log that it was fitted to.
        second: The other model.
        second_events: Its log.

    Returns:
        Each edge that is linked in either model, the surest difference first: source, target, its
        strength in the `first` and in the `second` log, q_value, differs.

    Raises:
        DataError: If the logs share no marker, or only one of them is dated.
    """
    if not first.markers["marker"].isin(second.markers["marker"]).any():
        raise DataError("The two logs have no marker in common, so they share no edge.")
    forth = first.strengths(first_events).against(first.strengths(second_events))
    back = second.strengths(second_events).against(second.strengths(first_events))
    back = back.rename(columns={"first": "second", "second": "first"})
    both = pd.concat([forth, back]).sort_values("p_value", ascending=False, kind="stable")
    candidates = max(len(first.edges), len(second.edges))
    return differences(both.drop_duplicates(["source", "target"]), candidates)


def _build_generator(arrays: Arrays, config: Config, device: Device) -> "Generator":
    from lantern_core.models.generator.sampler import Generator  # which imports torch

    return Generator.from_arrays(arrays, config, device)


def _require_positive(**numbers: int) -> None:
    for name, number in numbers.items():
        if number < 1:
            raise DataError(f"The {name} must be at least 1, not {number}.")


def _tree_frame(cascades: Cascades, ids: Any, times: np.ndarray, markers: pd.Index) -> pd.DataFrame:
    """Events with their parents, as a table in the user's names and times."""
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


def _continuation_frame(named: NamedLog, causes: Cascades, futures: Cascades) -> pd.DataFrame:
    """Futures that each begin with the one sequence of `named`, whose `causes` are known."""
    log, given = futures.log, len(named.rows)
    observed, latest = log.positions < given, np.minimum(log.positions, given - 1)
    cascades = Cascades(log, np.where(observed, causes.parents[latest], futures.parents))
    names = named.marker_names.append(pd.Index(named.labels).astype("str"))
    markers = names[np.where(observed, len(named.marker_names) + latest, log.markers)]
    times = named.after(latest, log.times - named.log.times[latest])
    return _tree_frame(cascades, log.sequences, times, markers).assign(observed=observed)


def _future_frame(named: NamedLog, new: pd.DataFrame) -> pd.DataFrame:
    """The events by which `Branching` continued a stream, each future's in order of time."""
    markers = np.concatenate([named.log.markers, new["marker"], [-1]])
    new = new.sort_values(["copy", "clock"], kind="stable")
    rows = new.groupby("copy").cumcount().astype("Int64")
    return pd.DataFrame(
        {
            "sequence_id": named.sequence_ids[new["sequence"]],
            "time": named.on_clock(new["clock"].to_numpy()),
            "marker": named.marker_names[new["marker"]],
            "parent": named.marker_names.array.take(markers[new["parent"]], allow_fill=True),
            "parent_event": rows.reindex(new["parent"]).array,
            "future": new["copy"].to_numpy(),
        }
    )
