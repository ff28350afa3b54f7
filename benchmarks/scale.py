"""The papers' full sizes on simulated files, each beside a file a tenth as large."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import eventlens
from benchmarks.sets import Sets
from benchmarks.tables import Row, show


def run(sets: Sets, device: str) -> None:
    show("Full scale, from file to stored run", _networks(device))
    show("Full scale, from file to everyone's next basket", _shops(device))


def _networks(device: str) -> Iterator[Row]:
    for markers in (100_000, 1_000_000):
        with TemporaryDirectory() as scratch:
            sizes = ("--markers", markers, "--sequences", round(1.01 * markers), "--length", 5)
            eventlens("simulate", "events", "--out", scratch, *sizes)
            file = Path(scratch, "events.csv")
            cost = eventlens("network", file, "--out", Path(scratch, "run"), "--device", device)
            yield {"Markers": markers, "Events": _rows_in(file), "Cost": str(cost)}


def _shops(device: str) -> Iterator[Row]:
    for customers in (20_600, 206_000):
        with TemporaryDirectory() as scratch:
            sizes = ("--customers", customers, "--items", 50_000, "--categories", 134)
            eventlens("simulate", "orders", "--out", scratch, "--orders", 17, *sizes)
            file = Path(scratch, "orders.csv")
            row: dict[str, object] = {"Customers": customers, "Lines": _rows_in(file)}
            for level in ("category", "item"):
                flags = ("--out", Path(scratch, level), "--level", level, "--device", device)
                row[f"By {level}"] = str(eventlens("baskets", file, *flags))
            yield row


def _rows_in(file: Path) -> int:
    with file.open("rb") as lines:
        return sum(1 for _ in lines) - 1
