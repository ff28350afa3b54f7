"""What a column holds, and how it nests in the others, judged by a sample of its rows.

The sample is a few runs of neighbouring rows, so that an order's lines stay together.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from eventlens.intake.columns.recognition import CLOCK, COMPACT_DAY, WEEKDAY
from eventlens.intake.raw_table import TextColumn, matches
from eventlens.intake.values.dates import MONTH

Form = Literal[
    "blank", "date", "clock", "flag", "whole", "decimal", "email", "list", "code", "words"
]

ENOUGH_ROWS = 8  # In fewer, it says nothing that a column has one value, or repeats none.
_RUNS, _RUN, _EXAMPLES = 4, 5000, 60
_MISSING = r"null|none|nan|n/a|\\n|<na>|#n/a|-+"
_DAY = (
    rf"\d{{4}}[-/.年] ?\d\d?[-/.月] ?\d\d?日?|\d\d?[-/.] ?\d\d?[-/.] ?(\d\d|\d{{4}})|{COMPACT_DAY}"
    rf"|\d\d?\.?[-/ ]*(de )?({MONTH})[-/., ]*(de )?\d{{2,4}}|({MONTH})\.? +\d\d?(st|nd|rd|th)?,?"
)
_SIGN = r"([$€£¥₹]|[a-z]{3} | [a-z]{3})"
_POWER = r"(e-\d+|e\+?0\d?)?"  # With a higher one, it is a code or a rounded id.
_FORMS: dict[Form, str] = {
    "date": rf"\[?{WEEKDAY}({_DAY})([ t,_:]+[\d@a].{{0,40}})?",
    "clock": CLOCK,
    "flag": "true|false|yes|no|y|n|ja|nein|oui|non",
    "whole": r"[-+]?\d+([.,]0+)?|-?\d(e0|(\.0+)?e\+0\d|\.\d0*e\+01)",
    "decimal": rf"[-+(]?{_SIGN}? ?-?(\d{{1,3}}([ ,.']\d{{3}})+|\d+)([.,]\d+)?{_POWER} ?{_SIGN}?\)?",
    "email": r"[^@\s]+@[^@\s]+\.[^@\s]+",
    "list": r"""\[\s*(["'{\d].*)?\]|\[["'{].*|\{.*""",
    "code": r"\S*\d\S*",
}
_PATTERNS = {form: re.compile(f"(?is){pattern}") for form, pattern in _FORMS.items()}


@dataclass(frozen=True, eq=False)
class Contents:
    """A sample of one column. Cells such as NULL count as blank."""

    cells: TextColumn
    repeats: float  # The share of the whole column's filled rows whose value came before.

    @property
    def values(self) -> int:
        """The number of different values."""
        return len(self.cells.categories)

    @cached_property
    def fill(self) -> float:
        """The share of rows that are not blank."""
        return np.count_nonzero(self.cells.notna()) / max(1, len(self.cells))

    @cached_property
    def examples(self) -> list[str]:
        """Some of the values, from all over the sample."""
        texts = self.cells.texts[:: self.values // _EXAMPLES + 1].to_pylist()
        return [text[:200] for text in texts]

    @cached_property
    def form(self) -> Form:
        """What most values look like. A code has a digit and no space."""
        forms: Counter[Form] = Counter(
            next((form for form, it in _PATTERNS.items() if it.fullmatch(text)), "words")
            for text in self.examples
        )
        if not forms:
            return "blank"
        if forms["decimal"] and forms["decimal"] + forms["whole"] > 0.8 * forms.total():
            return "decimal"
        return forms.most_common(1)[0][0]

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each row's number, roughly: the last mark before one or two digits is the decimal one."""
        texts = self.cells.categories.str.replace(r",(\d\d?)\D*$", r".\1", regex=True)
        texts = texts.str.replace(r"(\d[eE][-+]?\d+$|\d)|[^\d.-]|\.(\d{3}\.)", r"\1\2", regex=True)
        return self.cells.spread(pd.to_numeric(texts, errors="coerce").to_numpy(float), np.nan)

    @property
    def is_constant(self) -> bool:
        """Whether enough rows have one and the same value."""
        return self.values == 1 and len(self.cells) >= ENOUGH_ROWS

    @property
    def never_repeats(self) -> bool:
        """Whether enough rows have each a value of their own, as with a line's id."""
        return self.repeats < 0.05 and self.values >= ENOUGH_ROWS

    @cached_property
    def is_local(self) -> bool:
        """Whether each value lives in a short stretch of the file, as a case does and no marker."""
        earlier, later = self.neighbours
        uses = self.cells.uses()
        by_chance = len(self.cells) * np.sum((uses - 1) / (uses + 1))
        return bool(self.repeats > 0.4 and np.sum(later - earlier) < 0.6 * by_chance)

    @property
    def may_be_a_measure(self) -> bool:
        """Whether these are whole numbers of several lengths. Ids tend to have one."""
        return self.form == "whole" and len({len(text) for text in self.examples}) > 1

    @cached_property
    def is_count(self) -> bool:
        """Whether the values are small whole numbers, among which 1 is common."""
        if self.form != "whole" or self.values < 2:
            return False
        numbers = self.numbers[self.cells.notna()]
        has_ones = np.sum(numbers == 1) >= 0.3 * self.cells.uses().max()
        return bool(has_ones and np.median(numbers) <= 6 and np.mean(numbers > 0) > 0.9)

    def numbers_lines_of(self, orders: "Contents | None") -> bool:
        """Whether the values are 1, 2, 3 or 10, 20, 30 within each order."""
        if self.form != "whole" or not orders or len(orders.neighbours[0]) < 3:
            return False
        earlier, later = (self.numbers[rows] for rows in orders.neighbours)
        first = np.nanmin(self.numbers)
        never_twice = len(earlier) > 20 and first == 1 and not orders.with_(self).repeats
        return bool(never_twice or np.mean(later - earlier == first) > 0.8)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of rows: each row whose value comes again, and the next that has it."""
        return _pairs(self.cells.codes, np.arange(len(self.cells)))

    @cached_property
    def _mates(self) -> tuple[np.ndarray, np.ndarray]:
        """Such pairs at random. Neighbours in a sorted file have much in common anyway."""
        return _pairs(self.cells.codes, np.random.default_rng(0).permutation(len(self.cells)))

    def fixes(self, other: "Contents") -> bool | None:
        """Whether rows that share this column's value share the other's, as an order's customer.

        None where too few rows can tell, or they are in between.
        """
        earlier, later = (other.cells.codes[rows] for rows in self._mates)
        same = (earlier == later)[(earlier >= 0) & (later >= 0)]
        if len(same) < 3 or other.values < 2:
            return None
        uses = other.cells.uses()
        by_chance = np.sum((uses / uses.sum()) ** 2)
        beyond_chance = (same.mean() - by_chance) / (1 - by_chance)
        if beyond_chance < 0.7:
            return False
        return True if beyond_chance >= 0.9 and by_chance ** len(same) < 0.05 else None

    def is_twin_of(self, other: "Contents") -> bool:
        """Whether both group the rows alike, as an id and its name do."""
        pairs = self.with_(other).values
        return pairs <= 1.05 * min(self.values, other.values)

    def with_(self, other: "Contents") -> "Contents":
        """The pairs of both columns' values."""
        return _sampled(self.cells.join(other.cells, "\n"))

    @cached_property
    def days(self) -> "Contents":
        """Dates without their time of day."""
        return _sampled(self.cells.respell(r"[ T,_]+\d\d?:\d\d.*", ""))


def _pairs(codes: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = rows[codes[rows] >= 0]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    same = np.diff(codes[rows]) == 0
    return rows[:-1][same], rows[1:][same]


def is_sorted(numbers: np.ndarray, share: float) -> bool:
    """Whether this share of the steps from row to row go one way."""
    signs = np.sign(np.diff(numbers[~np.isnan(numbers)]))
    return max(np.sum(signs > 0), np.sum(signs < 0)) >= max(1, share * np.count_nonzero(signs))


_KNOWN: WeakKeyDictionary[TextColumn, Contents] = WeakKeyDictionary()


def contents_of(column: TextColumn) -> Contents:
    """The column's sample. Columns of one length are sampled at the same rows."""
    if column not in _KNOWN:
        starts = np.linspace(0, len(column) - _RUN, _RUNS).astype(int)
        rows = (starts[:, None] + np.arange(_RUN)).ravel()
        cells = column[rows if len(column) > len(rows) else slice(None)].compact()
        if (missing := matches(cells.texts, _MISSING)).any():
            cells = cells.with_codes(np.where(cells.spread(missing, True), -1, cells.codes))
        sample = _sampled(cells.compact())
        # In a large file that is not sorted, a value's other rows lie outside the sample.
        repeats = 1 - len(column.categories) / max(1, sample.fill * len(column))
        _KNOWN[column] = Contents(sample.cells, max(sample.repeats, repeats))
    return _KNOWN[column]


def _sampled(cells: TextColumn) -> Contents:
    filled = np.count_nonzero(cells.notna())
    return Contents(cells, 1 - len(cells.categories) / filled if filled else 0)
