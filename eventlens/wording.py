"""Figures in sentences."""

from collections.abc import Sequence

_MOST_NAMED = 8


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """`1 day`, and `1,200 days`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """To one decimal, in sentences and tables alike."""
    return f"{share:.1%}"


def signed(difference: float) -> str:
    """To four decimals, or to as many more as it takes not to read as zero."""
    decimals = next((it for it in range(4, 9) if round(difference, it)), None)
    return f"{difference:+.{decimals}f}" if decimals else "0"


def listed(names: Sequence[str], total: int | None = None) -> str:
    """The first few names, and how many more there are."""
    more = (total or len(names)) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
