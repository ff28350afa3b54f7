"""How long order lines take to read: as Instacart's tables, and as one file with dates."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import eventlens
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.intake import write_csv

SIZES = (3_000_000, 30_000_000)
_ITEMS, _CATEGORIES = 50_000, 134


def run(sets: Sets, device: str) -> None:
    show("Reading order lines", _rows())


def _rows() -> Iterator[Row]:
    for lines in SIZES:
        with TemporaryDirectory() as scratch:
            layouts = write_shop(Path(scratch), lines).items()
            costs = {title: eventlens("read", *files, "--as", "orders") for title, files in layouts}
        yield {"Lines": lines, **costs}


def write_shop(folder: Path, lines: int) -> dict[str, list[Path]]:
    """Ten lines to an order, and sixteen orders to a customer. Returns each layout's files."""
    draw, count = np.random.default_rng(0), lines // 10
    customers = pd.Series(np.sort(draw.integers(count // 16, size=count)))
    numbers = customers.groupby(customers).cumcount() + 1
    orders = np.sort(draw.integers(count, size=lines))
    items, catalogue = (draw.random(lines) ** 3 * _ITEMS).astype(int), np.arange(_ITEMS)
    names = pd.Categorical([f"Product number {item}" for item in catalogue])
    times = np.datetime64("2022-01-01T00:00:00") + draw.integers(70_000_000, size=count)
    tables = {
        "orders": {
            "order_id": np.arange(count),
            "user_id": customers,
            "order_number": numbers,
            "days_since_prior_order": pd.Series(draw.integers(31, size=count)).where(numbers > 1),
        },
        "order_products": {"order_id": orders, "product_id": items, "reordered": items % 2},
        "products": {
            "product_id": catalogue,
            "product_name": names,
            "aisle": catalogue % _CATEGORIES,
        },
        "dated": {
            "customer_id": customers.to_numpy()[orders],
            "order_id": orders,
            "date": times[orders],
            "item": names[items],
            "category": items % _CATEGORIES,
            "quantity": 1 + items % 3,
        },
    }
    paths = [folder / f"{name}.csv" for name in tables]
    for path, columns in zip(paths, tables.values(), strict=True):
        write_csv(pd.DataFrame(columns), path)
    return {"Tables joined by ids": paths[:-1], "One file with dates": paths[-1:]}
