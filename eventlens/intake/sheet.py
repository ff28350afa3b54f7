"""A file's rows as columns of text, whatever its format, with the line that each came from."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from eventlens.intake import coded, limits
from eventlens.intake.coded import Coded
from eventlens.intake.errors import quoted


class Skipped(NamedTuple):
    """A line that is not a row of the table."""

    file: str
    line: int
    reason: str
    text: str


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, Coded]
    files: Coded
    lines: np.ndarray
    skipped: list[Skipped] = field(default_factory=list)
    forms: dict[str, str] = field(default_factory=dict)  # File -> how it is written.
    has_header: bool = True
    semicolons: bool = False  # Where they separate cells, 1.234 may well be over a thousand.

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> "Sheet":
        columns = {name: coded.compact(column[rows]) for name, column in self.columns.items()}
        return replace(self, columns=columns, files=self.files[rows], lines=self.lines[rows])

    def repeat(self, counts: np.ndarray) -> "Sheet":
        """Each row as often as `counts` says, for rows that stand for several."""
        limits.check_shape(int(counts.sum()), len(self.columns), quoted(self.name))
        return self.take(np.repeat(np.arange(len(self)), counts))

    def with_columns(self, columns: dict[str, Coded]) -> "Sheet":
        return replace(self, columns=self.columns | columns)

    def head(self, count: int) -> pd.DataFrame:
        """The first rows as they are written, indexed by line."""
        cells = {name: coded.compact(column[:count]) for name, column in self.columns.items()}
        return pd.DataFrame(cells, index=pd.Index(self.lines[:count], name="line")).astype("str")

    def field(self, name: str) -> "Field":
        return Field(name, self.columns[name], self)


@dataclass(frozen=True)
class Field:
    """A column that can say where its values stand."""

    name: str
    cells: Coded
    sheet: Sheet
    pieces: tuple[str, ...] = ()  # The sheet's columns, where `cells` were respelt from them.

    def written(self, row: int) -> str:
        columns = [self.sheet.columns[name] for name in self.pieces] or [self.cells]
        return " ".join(column[row] for column in columns if pd.notna(column[row]))

    def cite(self, values: np.ndarray) -> str:
        """Quote the first cell that holds one of the marked distinct values."""
        return self.cite_row(int(coded.spread(self.cells, values, False).argmax()))

    def cite_row(self, row: int) -> str:
        place = f"line {self.sheet.lines[row]:,} of {quoted(self.sheet.files[row])}"
        shown = quoted(text) if (text := self.written(row)) else "a blank"
        return f"{shown} (column {quoted(self.name)}, {place})"
