"""Finding the header below title rows."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_low

from eventlens.intake.layouts import KNOWN, key

SEARCHED_ROWS = 100
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")


def score(row: Sequence[str]) -> int:
    """How much a row looks like a header."""
    return len(KNOWN.intersection(key(cell[:100]) for cell in row)) - _values(row)


def locate(rows: Sequence[Sequence[str]]) -> tuple[int, bool]:
    """The index of the table's first row, and whether it is a header. No row may be empty."""
    scores = [score(row) for row in rows]
    if max(scores) >= 2:
        return scores.index(max(scores)), True
    # Index columns have no name, so a header's first cell counts even when it is blank.
    widths = [1 + sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    usual = max(median_low(widths), min(2, max(widths)))
    first = next(index for index, width in enumerate(widths) if width >= usual)
    return first, not _values(rows[first])


def column_names(cells: Sequence[str]) -> list[str]:
    """A distinct name for every column."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for place, cell in enumerate(cells, start=1):
        name = stem = cell or unnamed(place)
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)


def unnamed(place: int) -> str:
    return f"column {place}"


def _values(row: Sequence[str]) -> int:
    return sum(bool(_NUMBER_OR_DATE.fullmatch(cell.strip())) for cell in row)
