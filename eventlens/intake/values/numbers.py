"""Text -> numbers, with either decimal mark and any usual grouping of thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.errors import Question
from eventlens.intake.options import DecimalMark
from eventlens.intake.raw_table import Field, matches

_PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_RESPELLINGS = (
    ("\N{MINUS SIGN}", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([^-]+)-$", r"-\1"),
    (r"(\d)[ '’](\d{3})\b", r"\1\2"),
    (r"(\d)[ '’](\d{3})\b", r"\1\2"),  # Matches cannot overlap, so every other group was left.
)
_WRITTEN_WITH = {
    "point": rf"{_PLAIN}|[-+]?[1-9]\d{{0,2}}(,\d{{2,3}})*,\d{{3}}(\.\d*)?",
    "comma": r"[-+]?((\d+,?\d*|,\d+)(e[-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d*)?)",
}


def read_numbers(field: Field, mark: DecimalMark) -> np.ndarray:
    """A number for each distinct value of the column, or NaN."""
    texts = field.cells.texts
    if mark != "comma" and not field.raw.semicolons and matches(texts, _PLAIN).all():
        return _floats(texts)
    texts = pc.utf8_normalize(texts, "NFKC")
    for pattern, replacement in _RESPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    point, comma = _read(texts, "point"), _read(texts, "comma")
    if mark == "auto":
        mark = _decimal_mark(field, texts, point, comma)
    first, second = (comma, point) if mark == "comma" else (point, comma)
    return np.where(np.isnan(first), second, first)


def _decimal_mark(
    field: Field, texts: pa.Array, point: np.ndarray, comma: np.ndarray
) -> DecimalMark:
    """The values that read in only one way decide for those, like 1,234, that read in two."""
    by_point, by_comma = ~np.isnan(point), ~np.isnan(comma)
    unclear = by_point & by_comma & (point != comma)
    points, commas = (by_point & ~by_comma).any(), (by_comma & ~by_point).any()
    if points != commas or not unclear.any():
        return "comma" if commas else "point"
    if not (commas or field.raw.semicolons or matches(texts, ".*,.*")[unclear].any()):
        return "point"
    example = np.flatnonzero(unclear)[0]
    readings = {"point": point[example], "comma": comma[example]}
    raise Question(
        f"{field.cite(np.arange(len(texts)) == example)} may be {readings['point']:g} or "
        f"{readings['comma']:g}. Which is the decimal mark?",
        "decimal_mark",
        {mark: f"A {mark}: it is {value:g}" for mark, value in readings.items()},
    )


def _read(texts: pa.Array, mark: str) -> np.ndarray:
    texts = pc.if_else(matches(texts, _WRITTEN_WITH[mark]), texts, None)
    ungrouped = pc.replace_substring(texts, "," if mark == "point" else ".", "")
    return _floats(pc.replace_substring(ungrouped, ",", "."))


def _floats(texts: pa.Array) -> np.ndarray:
    values = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.abs(values) < 1e100, values, np.nan)
