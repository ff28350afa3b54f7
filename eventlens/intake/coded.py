"""Columns of text, held as codes into their distinct values.

Cleaning and parsing look at each distinct value once, so their cost hardly grows with the rows.
A blank cell is a missing value, with the code -1.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Coded: TypeAlias = pd.Categorical


def encode(texts: pa.Array | Sequence[str]) -> Coded:
    texts = pa.array(texts, pa.large_string())
    return from_codes(np.arange(len(texts), dtype=np.int32), texts)


def from_codes(codes: np.ndarray, texts: pa.Array) -> Coded:
    """The column `texts[codes]`, in which equal texts share a code."""
    texts = texts.cast(pa.large_string())
    merged = pc.if_else(pc.equal(texts, ""), None, texts).dictionary_encode()
    new_codes = np.append(merged.indices.fill_null(-1).to_numpy(), np.int32(-1))
    categories = pd.Index(merged.dictionary, dtype="str")
    return Coded.from_codes(new_codes[codes], categories, validate=False)


def constant(text: str, rows: int) -> Coded:
    return from_codes(np.zeros(rows, np.int8), pa.array([text]))


def distinct(column: Coded) -> pa.Array:
    texts = pa.array(column.categories, pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def rewrite(column: Coded, texts: pa.Array) -> Coded:
    """Replace each distinct value by the text at its place."""
    return column if texts.equals(distinct(column)) else from_codes(column.codes, texts)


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
    used = pd.unique(column.codes)
    used = used[used >= 0]
    if np.array_equal(used, np.arange(len(column.categories))):
        return column
    new_codes = np.full(len(column.categories) + 1, -1, column.codes.dtype)
    new_codes[used] = np.arange(len(used))
    return Coded.from_codes(new_codes[column.codes], column.categories[used], validate=False)


def select(column: Any, rows: np.ndarray | slice) -> Any:
    """These rows of a column of any type. Text keeps only the values that they use."""
    return compact(column[rows]) if isinstance(column, pd.Categorical) else column[rows]


def stack(columns: Sequence[Coded]) -> Coded:
    starts = np.cumsum([0, *(len(column.categories) for column in columns)], dtype=np.int32)
    codes = [
        np.where(column.codes < 0, -1, column.codes + start)
        for column, start in zip(columns, starts, strict=False)
    ]
    return from_codes(np.concatenate(codes), pa.concat_arrays(list(map(distinct, columns))))


def pair_codes(left: Coded, right: Coded) -> np.ndarray:
    """One number for each row, equal where both columns are."""
    return (left.codes.astype(np.int64) + 1) * (len(right.categories) + 1) + right.codes + 1


def glue(left: Coded, right: Coded, between: str) -> Coded:
    """Both texts of each row, or the one that is not blank."""
    codes, pairs = pd.factorize(pair_codes(left, right))
    halves = [
        distinct(column).take(pa.array(places - 1, mask=places == 0))
        for column, places in zip(
            (left, right), np.divmod(pairs, len(right.categories) + 1), strict=True
        )
    ]
    both = pc.binary_join_element_wise(*halves, pa.scalar(between, pa.large_string()))
    return from_codes(codes, pc.coalesce(both, *halves))


def find(column: Coded, keys: Coded) -> np.ndarray:
    """For each row, the first row of `keys` with the same text, or -1."""
    known = distinct(keys).take(pa.array(keys.codes, mask=keys.codes < 0))
    return spread(column, pc.index_in(distinct(column), known).fill_null(-1).to_numpy(), -1)
