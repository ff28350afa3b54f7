"""Logs with several rows for one event: an activity's start and end, an alarm's raising and end.

What gives such stages away, in any words or codes, is that they come in turns.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from eventlens.intake.columns.recognition import (
    CLEARED,
    COMPLETED,
    LIFECYCLES,
    RAISED,
    STARTED,
    holds,
    key,
    known_as,
)
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import listed, quoted
from eventlens.intake.options import Options, several
from eventlens.intake.raw_table import TextColumn
from eventlens.intake.tables.builder import TableBuilder
from eventlens.intake.tables.row_kinds import (
    few_valued,
    keep_as_told,
    keep_kinds,
    values_matching,
    which_kind,
)
from eventlens.wording import counted

_SAMPLED_ROWS = 200_000
_MOST_STAGES = 4
# These are hardly ever outcomes, even where most events lack their second row.
_SWITCH = ("on|raised?|active|firing|set|gekommen|kommt", "off|clear(ed)?|inactive|gegangen|geht")
_NAMED_FOR_STAGES = re.compile("stat[eou]|etat|estado|zustand|typ|kind|transition|active|event")


class _Cycle(NamedTuple):
    """Values that come in turns."""

    opening: str
    is_brief: bool  # Whether the others follow it much sooner than it comes again.


class _Turns:
    """The rows of each marker in each sequence, in order of time. Of a long log, the first."""

    def __init__(
        self, sequences: TextColumn, markers: TextColumn, times: np.ndarray, kept: np.ndarray
    ) -> None:
        rows = np.sort(np.argpartition(times, min(_SAMPLED_ROWS, len(times) - 1))[:_SAMPLED_ROWS])
        rows = rows[kept[rows]] if kept[rows].any() else rows
        pairs = sequences.codes[rows].astype(np.int64) * (len(markers.categories) + 1)
        pairs += markers.codes[rows]
        order = np.lexsort((times[rows], pairs))
        self.rows = rows[order]
        self.goes_on = np.diff(pairs[order]) == 0
        self.waits = np.diff(times[self.rows]).astype(float)

    def share(self, cells: TextColumn, first: list[str], last: list[str], main: list[str]) -> float:
        """How often `last` follows `first`: always for stages, and less for separate outcomes."""
        cells = cells[self.rows]
        most = max(1, cells.isin(main).sum(), *cells.uses()[cells.categories.isin(first + last)])
        return float(np.sum(cells.isin(first)[:-1] & cells.isin(last)[1:] & self.goes_on) / most)

    def cycle(self, cells: TextColumn) -> _Cycle | None:
        """None unless one value opens each round, in which no other comes twice."""
        codes, firsts = cells.codes[self.rows], np.r_[True, ~self.goes_on]
        by_chance = 1 - np.sum((cells.uses() / len(cells)) ** 2)
        if (codes < 0).any() or by_chance ** self.goes_on.sum() > 0.05:
            return None
        opening = np.bincount(codes[firsts]).argmax()
        rounds = np.cumsum(firsts | (codes == opening))
        sizes = np.bincount(rounds)[1:]
        repeats = pd.Series(rounds * _MOST_STAGES + codes).duplicated()
        if repeats.mean() > 0.1 or np.mean(sizes > 1) < 0.8:
            return None
        again = codes[1:] == opening
        between, within = (self.waits[self.goes_on & each] for each in (again, ~again))
        is_brief = not len(between) or np.median(between) > 2 * np.median(within)
        return _Cycle(cells.categories[opening], bool(is_brief))


def keep_one_stage(
    builder: TableBuilder,
    roles: Roles,
    options: Options,
    sequences: TextColumn,
    markers: TextColumn,
    times: np.ndarray,
) -> None:
    """Keep an activity's row when it is complete, and an alarm's when it is raised.

    Asks where rows come in turns, and neither their words nor their codes say which one counts.
    """
    wishes = several(options.row_kind)
    turns = cache(lambda: _Turns(sequences, markers, times, builder.kept))
    columns = dict(few_valued(builder.raw, roles)) if len(times) else {}
    doubtful = []
    for name, cells in columns.items():
        if (kinds := _counting_words(name, cells, turns)) is None:
            kinds = _counting_codes(name, cells, turns)
            if kinds and not wishes:  # A later file may be too short to show the turns.
                builder.settings["row_kind"] = kinds
        if kinds:
            keep_kinds(builder, name, wishes or kinds, blanks=True)
            return _warn_of_lost_markers(builder, markers)
        if kinds is not None:
            doubtful.append(name)
    if doubtful and not wishes:
        stages = columns[doubtful[0]].categories[:8]
        cause = f"since {quoted(doubtful[0])} goes through {listed(stages)}"
        raise which_kind(f"An event seems to have several rows, {cause}. Which rows count?", stages)
    for name in [*doubtful, *(name for name in columns if _NAMED_FOR_STAGES.search(key(name)))]:
        if wishes and set(wishes) <= set(columns[name].categories):
            return keep_kinds(builder, name, wishes, blanks=False)
    return keep_as_told(builder, roles, options)


def _counting_words(name: str, cells: TextColumn, turns: Callable[[], _Turns]) -> list[str] | None:
    """The values that count. Empty if that is in doubt, and None if the column has no stages."""
    named, paired = bool(known_as(LIFECYCLES, [name])), 0.0
    for counting, other in ((COMPLETED, STARTED), (RAISED, CLEARED)):
        main, rest = values_matching(cells, counting), values_matching(cells, other)
        if main and rest:
            first, last = (rest, main) if counting == COMPLETED else (main, rest)
            paired = max(paired, turns().share(cells, first, last, main))
        if main and (paired > 0.6 or (named and (rest or counting == COMPLETED))):
            return main if named else values_matching(cells, other, matching=False)
    is_switch = all(values_matching(cells, it) for it in _SWITCH) and paired > 0.2
    return [] if paired >= 0.5 or is_switch or (named and len(cells.categories) > 1) else None


def _counting_codes(name: str, cells: TextColumn, turns: Callable[[], _Turns]) -> list[str] | None:
    """The same for codes and unknown words. Of coded states, the one that opens is the raising."""
    if not 1 < len(cells.categories) <= _MOST_STAGES or not (cycle := turns().cycle(cells)):
        return None
    named = bool(_NAMED_FOR_STAGES.search(key(name)))
    if named and cycle.is_brief and holds(cells, r"\d\d?|true|false", 0.99):
        return [cycle.opening]
    return [] if named or cycle.is_brief else None


def _warn_of_lost_markers(builder: TableBuilder, markers: TextColumn) -> None:
    lost = markers.categories[(markers[builder.kept].uses() == 0) & (markers.uses() > 0)]
    if len(lost):
        builder.warn(
            f"No row of the kind that counts is left of {listed(lost, 5)}.",
            summary=f"No row of the kind that counts is left of {counted(len(lost), 'marker')}.",
        )
