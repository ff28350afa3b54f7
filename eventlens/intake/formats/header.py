"""Finding the header below title rows."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_low

from eventlens.intake.columns.contents import CLOCK
from eventlens.intake.columns.layouts import KNOWN, layout_of
from eventlens.intake.columns.names import key

SEARCHED_ROWS = 100
_MONTH = r"(?:jan|fe[bv]|m[aä][ry]|a[pvb]r|mai|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_NUMBER_OR_DATE = re.compile(
    rf"(?i)[-+]?\d[\d.,:/ TZ+-]*|(.*\W)?{CLOCK}( \d+)?|\d\d?\W+{_MONTH}\W+\d+|{_MONTH} +\d\d?,? \d+"
)


def score(row: Sequence[str]) -> int:
    """How much a row looks like a header."""
    return len(KNOWN.intersection(key(cell[:100]) for cell in row)) - _values(row)


def locate(rows: Sequence[Sequence[str]]) -> tuple[int, bool]:
    """The index of the table's first row, and whether it is a header. No row may be empty."""
    typed = _typed_places(rows)
    scores = [0 if _is_data(row, typed) else score(row) for row in rows]
    if max(scores) >= 2:
        return scores.index(max(scores)), True
    # Index columns have no name, so a header's first cell counts even when it is blank.
    widths = [1 + sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    usual = max(median_low(widths), min(2, max(widths)))
    first = next(index for index, width in enumerate(widths) if width >= usual)
    return first, not _values(rows[first])


def completed(cells: list[str], below: Sequence[Sequence[str]]) -> list[str]:
    """With the name that Event Viewer omits for its message, and R for its row numbers.

    The logs of IIS and Zeek have a cell too many instead.
    """
    if cells[0].lower() in ("#fields", "#fields:"):
        return cells[1:]
    longer = [row for row in below if len(row) == len(cells) + 1]
    layout = layout_of(cells, "events")
    if longer and layout and layout.title == "Event Viewer":
        return [*cells, "Message"]
    numbered = [row[0] for row in longer] == [str(place + 1) for place in range(len(below))]
    return ["", *cells] if longer and numbered and all(row[-1] for row in longer) else cells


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


def _typed_places(rows: Sequence[Sequence[str]]) -> list[int]:
    """The columns in which most of the last rows hold a number or a date."""
    last = rows[len(rows) // 2 :]
    places = Counter(place for row in last for place, cell in enumerate(row) if _is_value(cell))
    return [place for place, count in places.items() if 2 * count > len(last)]


def _is_data(row: Sequence[str], typed: list[int]) -> bool:
    """A header has words above the numbers and dates, whatever words a row of data has."""
    cells = [row[place] for place in typed if place < len(row)]
    return 2 * sum(bool(cell.strip()) and not _is_value(cell) for cell in cells) < min(
        len(cells), 2 + len(cells) // 2
    )


def _is_value(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell.strip()[:100]))


def _values(row: Sequence[str]) -> int:
    return sum(map(_is_value, row))
