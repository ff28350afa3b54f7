"""Results as Markdown tables."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real

Row = Mapping[str, object]


def show(title: str, rows: Iterable[Row], digits: int = 3) -> None:
    """Each row is printed as soon as it is known. The first one's keys are the headings."""
    print(f"\n### {title}\n", flush=True)
    for index, row in enumerate(rows):
        if index == 0:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(_cell(value, digits) for value in row.values())} |", flush=True)


def _cell(value: object, digits: int) -> str:
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return f"{value:,.{digits}f}".replace("nan", "")
    return "" if value is None else str(value)
