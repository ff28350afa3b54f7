"""A file's rows as columns of text, whatever its format, with the line that each came from."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake import options
from eventlens.intake.errors import quoted

# MERGED coded
# Columns of text, held as codes into their distinct values.
#
# Cleaning and parsing look at each distinct value once, so their cost hardly grows with the rows.
# A blank cell is a missing value, with the code -1. What is here, pandas' `Categorical` lacks
# (categories that merge), or does by sorting the rows or by way of Python strings.

Coded: TypeAlias = pd.Categorical


def encode(texts: pa.Array) -> Coded:
    return from_codes(np.arange(len(texts), dtype=np.int32), texts)


def from_codes(codes: np.ndarray, texts: pa.Array) -> Coded:
    """The column `texts[codes]`, in which equal texts share a code."""
    texts = texts.cast(pa.large_string())
    merged = pc.if_else(pc.equal(texts, ""), None, texts).dictionary_encode()
    new_codes = np.append(merged.indices.fill_null(-1).to_numpy(), np.int32(-1))
    return from_distinct(new_codes[codes], merged.dictionary)


def from_distinct(codes: np.ndarray, texts: pa.Array) -> Coded:
    """For texts that all differ and are not blank. pandas' public constructor would check that by
    way of Python strings, which takes longer than reading a column of millions of times."""
    dtype = pd.CategoricalDtype._from_fastpath(pd.Index(texts, dtype="str"), ordered=False)
    return Coded.from_codes(codes, dtype=dtype, validate=False)


def constant(text: str, rows: int) -> Coded:
    return from_codes(np.zeros(rows, np.int8), pa.array([text]))


def text_array(names: pd.Index) -> pa.Array:
    texts = pa.array(names, pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def distinct(column: Coded) -> pa.Array:
    return text_array(column.categories)


def rewrite(column: Coded, texts: pa.Array) -> Coded:
    """Replace each distinct value by the text at its place."""
    return column if texts.equals(distinct(column)) else from_codes(column.codes, texts)


def respell(column: Coded, pattern: str, replacement: str) -> Coded:
    return rewrite(column, pc.replace_substring_regex(distinct(column), pattern, replacement))


def where(rows: np.ndarray, these: Coded, others: Coded) -> Coded:
    """The text of `these` in the marked rows, and of `others` elsewhere."""
    shifted = np.where(others.codes < 0, -1, others.codes + np.int32(len(these.categories)))
    texts = pa.concat_arrays([distinct(these), distinct(others)])
    return compact(from_codes(np.where(rows, these.codes, shifted), texts))


def spread(column: Coded, per_value: np.ndarray, blank: object) -> np.ndarray:
    """From one result for each distinct value to one for each row."""
    return np.append(per_value, np.array(blank, per_value.dtype))[column.codes]


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts the pattern describes from start to end, in any letter case."""
    return np.asarray(pc.match_substring_regex(texts, f"(?is)^(?:{pattern})$"), dtype=bool)


def rows_matching(column: Coded, pattern: str) -> np.ndarray:
    return spread(column, matches(distinct(column), pattern), False)


def uses(column: Coded) -> np.ndarray:
    """The number of rows that hold each distinct value."""
    return np.bincount(column.codes[column.codes >= 0], minlength=len(column.categories))


def compact(column: Coded) -> Coded:
    """Only the values in use, in the order of their first rows."""
    highest = np.maximum.accumulate(column.codes)
    if (
        len(column)
        and highest[0] <= 0
        and highest[-1] == len(column.categories) - 1
        and (np.diff(highest) <= 1).all()
    ):
        return column  # As a file's columns mostly are, and seeing so is much cheaper than hashing.
    codes, used = pd.factorize(column)
    return Coded.from_codes(codes, column.categories[used.codes], validate=False)


def select(column: Any, rows: np.ndarray | slice) -> Any:
    """These rows of a column of any type. Text keeps only the values that they use."""
    return compact(column[rows]) if isinstance(column, pd.Categorical) else column[rows]


def glue(left: Coded, right: Coded, between: str) -> Coded:
    """Both texts of each row, or the one that is not blank."""
    width = len(right.categories) + 1
    codes, pairs = pd.factorize((left.codes.astype(np.int64) + 1) * width + right.codes + 1)
    halves = [_texts(left, pairs // width - 1), _texts(right, pairs % width - 1)]
    both = pc.binary_join_element_wise(*halves, pa.scalar(between, pa.large_string()))
    return from_codes(codes, pc.coalesce(both, *halves))


def one_per_group(groups: Coded, cells: Coded) -> tuple[np.ndarray, np.ndarray]:
    """For each group, the last code that its rows hold (or -1), and whether they hold others."""
    known = (groups.codes >= 0) & (cells.codes >= 0)
    group_codes, cell_codes = groups.codes[known], cells.codes[known]
    codes = np.full(len(groups.categories), -1, cells.codes.dtype)
    codes[group_codes] = cell_codes
    mixed = np.zeros(len(codes), bool)
    mixed[group_codes[codes[group_codes] != cell_codes]] = True
    return codes, mixed


def commonest(groups: Coded, cells: Coded) -> np.ndarray:
    """For each group, the code that most of its rows hold, or -1. Ties go to the first text."""
    codes, mixed = one_per_group(groups, cells)
    if mixed.any():
        rows = spread(groups, mixed, False) & (cells.codes >= 0)
        pairs = pd.DataFrame({"group": groups.codes[rows], "code": cells.codes[rows]})
        counts = pairs.value_counts().reset_index()
        counts["text"] = cells.categories[counts["code"]]
        best = counts.sort_values(["count", "text"], ascending=[False, True]).drop_duplicates(
            "group"
        )
        codes[best["group"]] = best["code"]
    return codes


def find(column: Coded, keys: Coded) -> np.ndarray:
    """For each row, the first row of `keys` with the same text, or -1."""
    rows = pc.index_in(distinct(column), _texts(keys, keys.codes))
    return spread(column, rows.fill_null(-1).to_numpy(), -1)


def _texts(column: Coded, codes: np.ndarray) -> pa.Array:
    return distinct(column).take(pa.array(codes, mask=codes < 0))


# MERGED sheet
# A file's rows as columns of text, whatever its format, with the line that each came from.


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
        columns = {name: compact(column[rows]) for name, column in self.columns.items()}
        return replace(self, columns=columns, files=self.files[rows], lines=self.lines[rows])

    def repeat(self, counts: np.ndarray) -> "Sheet":
        """Each row as often as `counts` says, for rows that stand for several."""
        options.check_shape(int(counts.sum()), len(self.columns), quoted(self.name))
        return self.take(np.repeat(np.arange(len(self)), counts))

    def with_columns(self, columns: dict[str, Coded]) -> "Sheet":
        return replace(self, columns=self.columns | columns)

    def head(self, count: int) -> pd.DataFrame:
        """The first rows as they are written, indexed by line."""
        cells = {name: compact(column[:count]) for name, column in self.columns.items()}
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
        return self.cite_row(int(spread(self.cells, values, False).argmax()))

    def cite_row(self, row: int) -> str:
        place = f"line {self.sheet.lines[row]:,} of {quoted(self.sheet.files[row])}"
        shown = quoted(text) if (text := self.written(row)) else "a blank"
        return f"{shown} (column {quoted(self.name)}, {place})"
