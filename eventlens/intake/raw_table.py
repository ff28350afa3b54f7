"""A file's rows as columns of text, whatever its format, with the line that each came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, overload

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake import limits
from eventlens.intake.errors import quoted


class TextColumn:
    """A column of text, held as `codes` into its distinct values, the `categories`.

    Cleaning and parsing look at each distinct value once, so their cost hardly grows with the rows.
    A blank cell has the code -1. This is pandas' `Categorical`, except that categories can merge,
    and that they are not checked for duplicates at each step: pandas does that by way of Python
    strings, which takes longer than reading a column of millions of times.
    """

    def __init__(self, codes: np.ndarray, categories: pd.Index) -> None:
        """The `categories` must all differ, and none may be blank."""
        self.codes = codes.astype(np.min_scalar_type(-len(categories) - 2), copy=False)
        self.categories = categories

    @classmethod
    def from_codes(cls, codes: np.ndarray, texts: pa.Array) -> "TextColumn":
        """The column `texts[codes]`. Equal texts share a code, and empty ones are blank."""
        texts = texts.cast(pa.large_string())
        merged = pc.if_else(pc.equal(texts, ""), None, texts).dictionary_encode()
        new_codes = np.append(merged.indices.fill_null(-1).to_numpy(), np.int32(-1))
        return cls(new_codes[codes], pd.Index(merged.dictionary, dtype="str"))

    @classmethod
    def from_texts(cls, texts: pa.Array) -> "TextColumn":
        """The column with one row for each text."""
        return cls.from_codes(np.arange(len(texts), dtype=np.int32), texts)

    @classmethod
    def from_pandas(cls, column: pd.Series) -> "TextColumn":
        """A column of a finished table. If it holds numbers or times, so do the categories."""
        values = column.astype("category").array
        return cls(values.codes, values.categories)

    @classmethod
    def constant(cls, text: str, rows: int) -> "TextColumn":
        """The column with this text in each of so many rows."""
        return cls.from_codes(np.zeros(rows, np.int8), pa.array([text]))

    @classmethod
    def stack(cls, columns: Sequence["TextColumn"]) -> "TextColumn":
        """The rows of these columns, one below the other."""
        codes, start = [], 0
        for column in columns:
            codes.append(np.where(column.codes < 0, -1, column.codes + np.int32(start)))
            start += len(column.categories)
        texts = pa.concat_arrays([column.texts for column in columns])
        return cls.from_codes(np.concatenate(codes), texts)

    def to_pandas(self) -> pd.Categorical:
        """As a column of a finished table."""
        return pd.Categorical.from_codes(self.codes, self.categories, validate=False)

    def to_text(self) -> pd.Series:
        """As a column of plain text. It is several times as fast as `astype`."""
        return pd.Series(self._texts_at(self.codes), dtype="str")

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts_at(self.codes).fill_null("").to_pylist())

    @overload
    def __getitem__(self, rows: int) -> str: ...
    @overload
    def __getitem__(self, rows: slice | np.ndarray) -> "TextColumn": ...
    def __getitem__(self, rows: int | slice | np.ndarray) -> "str | TextColumn":
        """One row's text, which is empty for a blank, or the column of several rows."""
        if isinstance(rows, slice | np.ndarray):
            return self.with_codes(self.codes[rows])
        return str(self.categories[self.codes[rows]]) if self.codes[rows] >= 0 else ""

    @property
    def texts(self) -> pa.Array:
        """The distinct values, for Arrow's functions."""
        return text_array(self.categories)

    def with_codes(self, codes: np.ndarray) -> "TextColumn":
        """Another column of the same distinct values."""
        return TextColumn(codes, self.categories)

    def take(self, rows: np.ndarray) -> "TextColumn":
        """The column of the rows at these places, where -1 gives a blank."""
        return self.with_codes(np.append(self.codes, np.int8(-1))[rows])

    def isna(self) -> np.ndarray:
        """Which rows are blank."""
        return self.codes < 0

    def notna(self) -> np.ndarray:
        """Which rows are not blank."""
        return self.codes >= 0

    def isin(self, texts: Sequence[str]) -> np.ndarray:
        """Which rows hold one of these texts."""
        return self.spread(self.categories.isin(texts), False)

    def rows_matching(self, pattern: str) -> np.ndarray:
        """Which rows the pattern describes from start to end, in any letter case."""
        return self.spread(matches(self.texts, pattern), False)

    def spread(self, per_value: np.ndarray, blank: object) -> np.ndarray:
        """From one result for each distinct value to one for each row. Blank rows get `blank`."""
        return np.append(per_value, np.array(blank, per_value.dtype))[self.codes]

    def uses(self) -> np.ndarray:
        """The number of rows that hold each distinct value."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.categories))

    def compact(self) -> "TextColumn":
        """The same rows with only the values in use, in the order of their first rows."""
        highest = np.maximum.accumulate(self.codes)
        if (
            len(self)
            and highest[0] <= 0
            and highest[-1] == len(self.categories) - 1
            and (np.diff(highest) <= 1).all()
        ):
            return self  # A file's columns mostly are, and seeing so is much cheaper than hashing.
        used = pd.unique(self.codes)
        used = used[used >= 0]
        new_codes = np.full(len(self.categories), -1, np.int32)
        new_codes[used] = np.arange(len(used))
        return TextColumn(self.spread(new_codes, -1), self.categories[used])

    def rewrite(self, texts: pa.Array) -> "TextColumn":
        """The column with each distinct value replaced by the text at its place."""
        return self if texts.equals(self.texts) else TextColumn.from_codes(self.codes, texts)

    def respell(self, pattern: str, replacement: str) -> "TextColumn":
        """The column with each match of the pattern replaced."""
        return self.rewrite(pc.replace_substring_regex(self.texts, pattern, replacement))

    def without(self, texts: Sequence[str]) -> "TextColumn":
        """The column with a blank in place of each of these texts."""
        return self.rewrite(pc.if_else(self.categories.isin(texts), "", self.texts))

    def where(self, rows: np.ndarray, others: "TextColumn") -> "TextColumn":
        """This column's text in the marked rows, and that of `others` elsewhere."""
        shifted = np.where(others.codes < 0, -1, others.codes + np.int32(len(self.categories)))
        texts = pa.concat_arrays([self.texts, others.texts])
        return TextColumn.from_codes(np.where(rows, self.codes, shifted), texts).compact()

    def join(self, right: "TextColumn", between: str) -> "TextColumn":
        """Both texts of each row with `between` between them, or the one that is not blank."""
        width = len(right.categories) + 1
        codes, pairs = pd.factorize((self.codes.astype(np.int64) + 1) * width + right.codes + 1)
        halves = [self._texts_at(pairs // width - 1), right._texts_at(pairs % width - 1)]
        both = pc.binary_join_element_wise(*halves, pa.scalar(between, pa.large_string()))
        return TextColumn.from_codes(codes, pc.coalesce(both, *halves))

    def one_per_group(self, cells: "TextColumn") -> "GroupValues":
        """What `cells` holds in the rows of each of this column's distinct values."""
        known = (self.codes >= 0) & (cells.codes >= 0)
        groups, cell_codes = self.codes[known], cells.codes[known]
        codes = np.full(len(self.categories), -1, cells.codes.dtype)
        codes[groups] = cell_codes
        mixed = np.zeros(len(codes), bool)
        mixed[groups[codes[groups] != cell_codes]] = True
        return GroupValues(codes, mixed)

    def commonest(self, cells: "TextColumn") -> np.ndarray:
        """For each distinct value, the code of `cells` that most of its rows hold, or -1.

        A tie goes to the first text in the alphabet.
        """
        codes, mixed = self.one_per_group(cells)
        if mixed.any():
            rows = self.spread(mixed, False) & (cells.codes >= 0)
            pairs = pd.DataFrame({"group": self.codes[rows], "code": cells.codes[rows]})
            counts = pairs.value_counts().reset_index()
            counts["text"] = cells.categories[counts["code"]]
            counts = counts.sort_values(["count", "text"], ascending=[False, True])
            best = counts.drop_duplicates("group")
            codes[best["group"]] = best["code"]
        return codes

    def find_in(self, keys: "TextColumn") -> np.ndarray:
        """For each row, the first row of `keys` with the same text, or -1."""
        rows = pc.index_in(self.texts, keys._texts_at(keys.codes))
        return self.spread(rows.fill_null(-1).to_numpy(), -1)

    def _texts_at(self, codes: np.ndarray) -> pa.Array:
        return self.texts.take(pa.array(codes, mask=codes < 0))


class GroupValues(NamedTuple):
    """For each group of rows, what another column holds in them."""

    codes: np.ndarray  # That of the last row which is not blank, or -1.
    mixed: np.ndarray  # Whether other rows have other codes.


class Skipped(NamedTuple):
    """A line that is not a row of the table."""

    file: str
    line: int
    reason: str
    text: str


class Sheets(NamedTuple):
    """The parts of a file that can be read one by one, as a workbook's sheets can."""

    file: str = ""
    titles: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class RawTable:
    """The cells of one file or several, before anything is known of what they mean."""

    name: str
    columns: dict[str, TextColumn]
    files: TextColumn  # Each row's file, and its line there.
    lines: np.ndarray
    skipped: list[Skipped] = field(default_factory=list)
    forms: dict[str, str] = field(default_factory=dict)  # File -> how it is written.
    has_header: bool = True
    encoding: str = "utf-8"
    sheets: Sheets = field(default_factory=Sheets)
    semicolons: bool = False  # Where they separate cells, 1.234 may well be over a thousand.

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> "RawTable":
        """The table of these rows, given by a mask or by their places."""
        columns = {name: column[rows].compact() for name, column in self.columns.items()}
        return replace(self, columns=columns, files=self.files[rows], lines=self.lines[rows])

    def repeat(self, counts: np.ndarray) -> "RawTable":
        """Each row as often as `counts` says, for rows that stand for several."""
        limits.check_shape(int(counts.sum()), len(self.columns), quoted(self.name))
        return self.take(np.repeat(np.arange(len(self)), counts))

    def with_columns(self, columns: dict[str, TextColumn]) -> "RawTable":
        """The table with these columns added, or put in the place of those of their names."""
        return replace(self, columns=self.columns | columns)

    def head(self, count: int) -> pd.DataFrame:
        """The first `count` rows as they are written, indexed by line."""
        cells = {name: each[:count].to_text().array for name, each in self.columns.items()}
        return pd.DataFrame(cells, index=pd.Index(self.lines[:count], name="line"))

    def field(self, name: str) -> "Field":
        """The column of this name, able to cite its cells."""
        return Field(name, self.columns[name], self)


@dataclass(frozen=True)
class Field:
    """A column that can say where its values stand in the files."""

    name: str
    cells: TextColumn
    raw: RawTable
    pieces: tuple[str, ...] = ()  # The table's columns, where `cells` were respelt from them.

    def written(self, row: int) -> str:
        """The row's text as the file has it."""
        columns = [self.raw.columns[name] for name in self.pieces] or [self.cells]
        return " ".join(column[row] for column in columns if column[row])

    def cite(self, values: np.ndarray) -> str:
        """Quote the first cell that holds one of the marked distinct values."""
        return self.cite_row(int(self.cells.spread(values, False).argmax()))

    def cite_row(self, row: int) -> str:
        """Quote a row's cell, with its column, line and file."""
        place = f"line {self.raw.lines[row]:,} of {quoted(self.raw.files[row])}"
        shown = quoted(text) if (text := self.written(row)) else "a blank"
        return f"{shown} (column {quoted(self.name)}, {place})"


def text_array(names: pd.Index) -> pa.Array:
    """These names as one array of Arrow's."""
    texts = pa.array(names, pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts the pattern describes from start to end, in any letter case."""
    return np.asarray(pc.match_substring_regex(texts, f"(?is)^(?:{pattern})$"), dtype=bool)
