"""Figures in sentences."""


def counted(count: float, noun: str) -> str:
    """`1 day`, and `1,200 days`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
