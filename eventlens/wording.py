"""The forms in which results are put into words: findings, columns of tables, and figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

Figures = dict[str, float | None]  # by their label

_MOST_NAMED = 8


@dataclass(frozen=True)
class Finding:
    """A result in a sentence or a few. It is shown as good news only if it `beats_baseline`."""

    text: str
    beats_baseline: bool


@dataclass(frozen=True)
class Column:
    """How a page and the report both head and format one column of a table."""

    label: str
    # Of a number: a pattern for Python's `format`, such as ".1%" or ",d", or a function.
    form: str | Callable[[float], str] = ""
    meaning: str | None = None

    def spell(self, value: Any) -> str:
        """One `value` of the column, as a reader sees it."""
        return self.form(value) if callable(self.form) else format(value, self.form)


def counted(count: SupportsFloat, noun: str, plural: str | None = None) -> str:
    """The `count` with its `noun`: `1 day`, and `1,200 days`. Give the `plural` if irregular."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """A `share` of 1 as a percentage with one decimal, in sentences and tables alike."""
    return f"{share:.1%}"


def signed(difference: float) -> str:
    """A `difference` to four decimals, or to as many more as it takes not to read as zero."""
    decimals = next((it for it in range(4, 9) if round(difference, it)), None)
    return f"{difference:+.{decimals}f}" if decimals else "0"


def listed(names: Sequence[str], total: int | None = None) -> str:
    """The first few `names`, and how many more there are. Give the `total` if they are a part."""
    more = (total or len(names)) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
