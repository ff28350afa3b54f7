"""The strength of each edge in any part of a log, in the user's terms."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from lantern_core.analysis.change import find_changes
from lantern_core.analysis.contrast import LEVEL, Tally, contrast, name_changes, time_slices
from lantern_core.analysis.leaders import count_interval, rank_leaders
from lantern_core.analysis.offspring import find_offspring
from lantern_core.analysis.significance import q_values
from lantern_core.data.reading import DataError, NamedLog, look_up
from lantern_core.models.hawkes.process import HawkesProcess

_ENDS = ["source", "target"]


class Strengths:
    """What `Model.strengths` returns. A strength is the chance that an event of the source sets
    off the target. A part of the log is a mask over the rows of its table.

    edges: the linked edges, which are the ones that are followed: source, target, significant.
        Tables with a row for each of them keep the index of `Model.edges`
    has_clock: false where all sequences count from one start, so that none is later than another
    """

    def __init__(self, process: HawkesProcess, named: NamedLog, edges: pd.DataFrame) -> None:
        edges = edges[edges["significant"] | (edges.get("relation", "") == "together")]
        found = process.find(*(look_up(edges[it], named.marker_names) for it in _ENDS))
        self.edges = edges.loc[found >= 0, [*_ENDS, "significant"]]
        self._named, self._log = named, named.log
        self.has_clock = named.log.is_stream or bool(np.ptp(named.log.origins))
        self._offspring, self._set_off = find_offspring(
            process, named.log, found[found >= 0], self.edges["significant"].to_numpy()
        )

    def changes(self) -> pd.DataFrame:
        """Each edge's likeliest change: source, target, change_time, change_q_value, change,
        before, after. The time and the kind of change are blank unless it exceeds noise."""
        clock = self._log.clock * self.has_clock  # A clock that stands still has no cut.
        found = find_changes(self._offspring, clock, self._blockings())
        q = (
            q_values(found.p_values, len(self.edges))
            if self.has_clock
            else np.full(len(self.edges), np.nan)
        )
        times = pd.Series(self._named.clock[found.events], self.edges.index)
        return self._by_edge(
            change_time=times.where(q <= LEVEL),
            change_q_value=q,
            change=name_changes(found.before, found.after, q),
            before=found.before,
            after=found.after,
        )

    def over_time(self, periods: int = 20) -> pd.DataFrame:
        """Each edge in each of so many periods of equal length: source, target, start, end,
        strength, and the low and high of a 95% interval for a Poisson count."""
        offspring, clock = self._offspring, self._log.clock
        shares = np.linspace(0, 1, periods + 1)
        bounds = clock.min() + shares * np.ptp(clock)
        cells = np.searchsorted(bounds[1:-1], clock[offspring.events]) * len(offspring)
        caused, expected = (
            np.bincount(cells + offspring.edges, it, periods * len(offspring)).reshape(periods, -1)
            for it in (offspring.caused, offspring.expected)
        )
        counts = dict(
            zip(("strength", "low", "high"), (caused, *count_interval(caused)), strict=True)
        )
        moments = self._named.clock.min() + shares * np.ptp(self._named.clock)
        return self.edges.loc[self.edges.index.repeat(periods), _ENDS].assign(
            start=np.tile(moments[:-1], len(offspring)),
            end=np.tile(moments[1:], len(offspring)),
            **{name: offspring.strengths(it, expected).T.ravel() for name, it in counts.items()},
        )

    def within(self, part: ArrayLike) -> pd.DataFrame:
        """Each edge in a part of the log: source, target, strength, and `usual`, its strength in
        the whole log. The strength is blank where the part has no event of the source."""
        offspring = self._offspring
        rows = self._events(part)[offspring.events]
        strength, usual = (
            offspring.strengths(
                *(offspring.total(it * mask) for it in (offspring.caused, offspring.expected))
            )
            for mask in (rows, True)
        )
        return self._by_edge(strength=strength, usual=usual)

    def compare(self, part: ArrayLike, other: ArrayLike | None = None) -> pd.DataFrame:
        """Each edge in a part of the log and in another, by default the rest: source, target,
        first, second, q_value, differs. The surest difference comes first."""
        first = self._events(part)
        second = ~first if other is None else self._events(other)
        if (first & second).any():
            raise DataError("The two parts share events. Compare parts that do not overlap.")
        sequences = self._log.sequences
        blockings = self._blockings(not np.isin(sequences[first], sequences[second]).any())
        sides = [self._tally(side, blockings) for side in (first, second)]
        return differences(self._contrast(*sides), len(self.edges))

    def against(self, other: "Strengths") -> pd.DataFrame:
        """The same model's edges in another log: source, target, first, second, p_value."""
        sides = [it._tally(it._events(None), it._blockings()) for it in (self, other)]
        return self._contrast(*sides)

    def leaders(self, part: ArrayLike | None = None, *, together: bool = False) -> pd.DataFrame:
        """The markers, by the events of other markers that theirs set off directly: marker, rank,
        set_off, set_off_low, set_off_high, events, starts. Only edges that trigger count, unless
        those that are `together` are asked for too."""
        set_off = self._set_off.sum(axis=1) if together else self._set_off[:, 1]
        table = rank_leaders(self._log, set_off, self._events(part), self._blockings()[-1])
        table.insert(0, "marker", self._named.marker_names)
        return table.sort_values(["set_off", "starts", "events"], ascending=False, kind="stable")

    @cached_property
    def _slices(self) -> np.ndarray:
        return time_slices(self._log)

    def _blockings(self, whole_sequences: bool = False) -> list[np.ndarray]:
        """Ways to cut the log into blocks that are nearly independent. Streams are few and long,
        so they are blocks only where it is whole ones that are compared."""
        by_sequence = whole_sequences or not self._log.is_stream
        return [self._slices, self._log.sequences][: 1 + by_sequence]

    def _events(self, part: ArrayLike | None) -> np.ndarray:
        rows = self._named.rows
        mask = np.ones(len(rows), bool) if part is None else np.asarray(part)
        if mask.dtype != bool or mask.shape != rows.shape:
            raise DataError(f"A part is true or false for each of the table's {len(rows):,} rows.")
        return mask[rows]

    def _tally(self, events: np.ndarray, blockings: list[np.ndarray]) -> Tally:
        return Tally.of(self._offspring, events[self._offspring.events], blockings)

    def _contrast(self, first: Tally, second: Tally) -> pd.DataFrame:
        return self._by_edge(
            first=self._offspring.strengths(first.caused, first.expected),
            second=self._offspring.strengths(second.caused, second.expected),
            p_value=2 * ndtr(-contrast(first, second)),
        )

    def _by_edge(self, **columns: ArrayLike) -> pd.DataFrame:
        return self.edges[_ENDS].assign(**columns)


def differences(compared: pd.DataFrame, tests: int) -> pd.DataFrame:
    """Turn the `p_value` of these edges, which were picked from `tests`, into a verdict."""
    q = q_values(compared["p_value"].to_numpy(), tests)
    table = compared.assign(q_value=q, differs=q <= LEVEL).sort_values("p_value", kind="stable")
    return table.drop(columns="p_value").reset_index(drop=True)
