"""Reports that are laid out for the eye: with totals, heading rows, and blanks for "as above"."""

import re
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pyarrow as pa

from eventlens.intake.columns.recognition import (
    DATE,
    NUMBER,
    holds,
    holds_dates,
    holds_moments,
    is_named_like_a_time,
)
from eventlens.intake.errors import Question, listed, quoted
from eventlens.intake.formats.tabulating import (
    HEADING,
    RAGGED,
    TOTALS,
    column_names,
    set_aside,
    unnamed,
)
from eventlens.intake.options import BlankCells
from eventlens.intake.raw_table import RawTable, TextColumn

_TOTAL = (
    r"(grand |sub-? ?|sous-)?totals?( general| général)?:?|sum:?|(zwischen|gesamt)?summe:?|gesamt:?"
    r"|totaa?le?"
)
_TOTAL_OF = rf"(?:{_TOTAL})( .*)?|.* (?:{_TOTAL}|ergebnis)"  # As in "Total for Alder Cafe".
_FIGURE = r"[-+(\d\s.,$€£¥₹%)]*"
_MONEY = r"\D*[\d.,]+[.,]\d\d\D*"
_TIME = f"{NUMBER}|{DATE}"
_LAST_ROWS = 5
_FEWEST_GROUPS = 3


def flatten(raw: RawTable, blank_cells: BlankCells) -> RawTable:
    """The table with all that concerns a row on that row, and without rows that only sum up."""
    times = [
        name
        for name, cells in raw.columns.items()
        if holds_dates(cells) or (is_named_like_a_time(name) and holds(cells, _TIME, 0.1))
    ]
    raw = _without_totals(raw, times)
    if len(raw) and blank_cells == "as-above":
        return _filled_from_above(_under_headings(raw), times, is_told=True)
    if len(raw) and blank_cells == "auto" and times:  # A table of names or edges has no outline.
        return _filled_from_above(_under_headings(raw), times, is_told=False)
    return raw


def _without_totals(raw: RawTable, times: list[str]) -> RawTable:
    """A total has a word for it and then only figures. It has no time, or else it comes last."""
    timeless = np.full(len(raw), bool(times))
    for name in times:
        timeless &= raw.columns[name].isna() | raw.columns[name].rows_matching(rf"\D*|{_TOTAL_OF}")
    rows = np.union1d(np.flatnonzero(timeless), np.arange(len(raw))[1:][-_LAST_ROWS:])
    totals, begun = np.zeros((2, len(rows)), bool)
    for place, (name, column) in enumerate(raw.columns.items(), start=1):
        cells = column[rows].compact()
        labels = cells.rows_matching(_TOTAL)
        if labels.any():
            labels &= timeless[rows] | (column.spread(column.uses(), 0)[rows] == 1)
        if place == 1 or name in times:  # Further right, "Total Care" is a product.
            named = timeless & column.rows_matching(_TOTAL_OF)
            labels |= (named if name in times else named & ~_are_lines(raw, named, timeless))[rows]
        totals = np.where(begun, totals & (cells.isna() | cells.rows_matching(_FIGURE)), labels)
        begun |= cells.notna()
    totals &= timeless[rows] | np.logical_and.accumulate(totals[::-1])[::-1]
    skipped = [
        row._replace(reason=TOTALS)
        if row.reason == RAGGED and re.fullmatch(_TOTAL_OF, row.text.split(" | ")[0].strip(), re.I)
        else row
        for row in raw.skipped
    ]
    return set_aside(replace(raw, skipped=skipped), {TOTALS: rows[totals]})


def _are_lines(raw: RawTable, named: np.ndarray, timeless: np.ndarray) -> np.ndarray:
    """Which of the rows that are `named` like totals are an order's later lines, of "Total Care".

    Their first cell stands beside a time elsewhere. Or other lines lack a time too, and they
    neither name a group, as "Ann Total" does, nor come last.
    """
    first, *others = raw.columns.values()
    if not named.any():
        return named
    is_timed = first.spread(first[~timeless].uses() > 0, False)
    has_more = np.any([cells.notna() for cells in others], axis=0)
    if not (timeless & first.notna() & has_more & ~named).any():
        return is_timed
    rest = first.respell(f"(?i)^({_TOTAL})( (for|of|für|de|du))? | ({_TOTAL}|ergebnis)$|:$", "")
    is_group = np.any([rest.find_in(cells) >= 0 for cells in others], axis=0)
    is_bare = first.rows_matching(_TOTAL)
    return is_timed | ~(is_group | is_bare | np.logical_and.accumulate(named[::-1])[::-1])


def _under_headings(raw: RawTable) -> RawTable:
    """Where the rows stand in groups, each below a row with only its name, that is a column."""
    columns = list(raw.columns.values())
    width = 2 if len(columns) > 3 else 1  # A heading may be a code and a name.
    blanks = [cells.isna() for cells in columns[width:]]
    bare: np.ndarray = np.logical_and.reduce(blanks or [np.zeros(len(raw), bool)])
    texts = reduce(partial(TextColumn.join, between=" "), (it[bare] for it in columns[:width]))
    short = [row for row in raw.skipped if row.reason == RAGGED and " | " not in row.text]
    found = dict(zip(raw.lines[bare], texts, strict=True)) | {it.line: it.text for it in short}
    lines = sorted(found)
    if bare.all() or not lines or lines[0] > raw.lines[~bare][0]:
        return raw
    groups = np.searchsorted(lines, raw.lines[~bare]) - 1
    only_one = groups[0] == groups[-1] and columns[0][~bare].notna().any()
    if only_one or any((it[bare].uses() * it[~bare].uses()).any() for it in columns[:width]):
        return raw  # These are broken rows.
    label, names = _labelled([found[line].strip() for line in lines])
    skipped = [it._replace(reason=HEADING) if it.line in found else it for it in raw.skipped]
    raw = set_aside(replace(raw, skipped=skipped), {HEADING: np.flatnonzero(bare)})
    (first, cells), *others = raw.columns.items()
    if cells.notna().any():
        others.insert(0, (first, cells))
    elif first != unnamed(1):
        label = first
    label = column_names([*dict(others), label])[-1]
    headings = TextColumn.from_codes(groups, pa.array(names)).compact()
    raw = replace(raw, columns={label: headings} | dict(others))
    return _noting(raw, f"with heading rows as the column {quoted(label)}")


def _labelled(headings: list[str]) -> tuple[str, list[str]]:
    """Headings such as "Customer: Alder Cafe" say what they are."""
    label = headings[0].partition(":")[0]
    if label[-1:].isalpha() and all(each.startswith(f"{label}:") for each in headings):
        return label, [each.partition(":")[2].strip() for each in headings]
    return "heading", headings


def _filled_from_above(raw: RawTable, times: list[str], is_told: bool) -> RawTable:
    """Outlines leave their first columns blank, the outermost first, wherever they would repeat."""
    # A row of units may stand between the header and the first row with a time.
    first = min((raw.columns[it][:2].rows_matching(".*\\d.*").argmax() for it in times), default=0)
    heads, is_outermost = np.arange(len(raw)) == first, True
    filled: dict[str, TextColumn] = {}
    for name, cells in raw.columns.items():
        stated = cells.notna()
        if name in filled or not stated.any():
            continue
        if stated.all():
            is_outermost &= name == "heading" or len(cells.categories) in (1, len(raw)) or is_told
            continue
        if not is_outermost and (filled or any(raw.columns[it].notna().all() for it in times)):
            break
        # What concerns the whole group is blank wherever this column is. Its sums stay single.
        together = [
            other
            for other, own in raw.columns.items()
            if other not in filled and own.isna()[first:][~stated[first:]].all()
            if 2 * own.notna().sum() > stated.sum() and (other in times or not holds(own, _MONEY))
        ]
        if not stated[heads].all():
            break
        if filled:
            fits = name in times or _never_repeats(cells) or _lack_times(raw, together, times)
        elif not is_outermost:  # Behind a line's own columns, it takes the order's id too.
            fits = len(together) > 2 and _lack_times(raw, together, times)
            fits &= any(_never_repeats(raw.columns[it]) for it in together if it not in times)
        else:
            fits = is_told or _lack_times(raw, together, times) or _is_grouped(raw, name, times)
        if not fits:
            break
        above = np.maximum.accumulate(np.where(stated, np.arange(len(raw)), 0))
        filled |= {other: raw.columns[other][above] for other in together}
        heads = stated
    if not filled:
        return raw
    return _noting(raw.with_columns(filled), f"with blanks for “as above” in {listed(filled, 5)}")


def _lack_times(raw: RawTable, together: list[str], times: list[str]) -> bool:
    """Rows that lack their time and more at once are the later lines of the row above."""
    if len(together) < 2 or not set(times).intersection(together):
        return False
    later = raw.columns[together[0]].isna()
    timed = any(raw.columns[name].notna()[later].all() for name in times)
    return not timed and (later.sum() > 1 or len(together) > 2)


def _never_repeats(cells: TextColumn) -> bool:
    return bool(cells.notna().sum() == len(cells.categories))


def _is_grouped(raw: RawTable, name: str, times: list[str]) -> bool:
    """Each value stands once, in sorted order, above blanks. Guests' blanks are not so tidy.

    Asks if the groups are long, but not sorted by name.
    """
    cells = raw.columns[name]
    count = len(cells.categories)
    if not _never_repeats(cells) or not _FEWEST_GROUPS <= count <= 0.6 * len(cells):
        return False
    if name in times:
        return holds_dates(cells) and not holds_moments(cells)
    # Zeros in front put "case 9" before "case 10".
    names = cells.compact().categories.str.casefold()
    padded = names.str.replace(r"\d+", lambda number: number[0].zfill(20), regex=True)
    if names.is_monotonic_increasing or padded.is_monotonic_increasing:
        return True
    if 3 * count > len(cells) or holds(cells, _MONEY):
        return False
    raise Question(
        f"Each value of {quoted(name)} stands once, above blanks. What does a blank mean there?",
        "blank_cells",
        {"as-above": "The same as above", "missing": "That the value is missing"},
    )


def _noting(raw: RawTable, remark: str) -> RawTable:
    return replace(raw, forms={file: f"{form}, {remark}" for file, form in raw.forms.items()})
