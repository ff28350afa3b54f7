"""The papers' full sizes on simulated files, each beside a file a tenth as large."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Cost, eventlens
from benchmarks.sets import Sets
from benchmarks.tables import Row, show


def run(sets: Sets, device: str) -> None:
    show("Full scale, from file to stored run", _rows(device))


def _rows(device: str) -> Iterator[Row]:
    networks = [_network(markers, device) for markers in (100_000, 1_000_000)]
    yield _row("1,000,000 markers, 5,000,000 events", *networks)
    for level in ("category", "item"):
        shops = [_shop(customers, level, device) for customers in (20_600, 206_000)]
        yield _row(f"206,000 customers, 3.4 million orders, by {level}", *shops)


def _network(markers: int, device: str) -> Cost:
    with TemporaryDirectory() as scratch:
        sizes = ("--markers", markers, "--sequences", round(1.08 * markers), "--length", 5)
        eventlens("simulate", "events", "--out", scratch, *sizes)
        return _train("network", Path(scratch, "events.csv"), "--device", device)


def _shop(customers: int, level: str, device: str) -> Cost:
    with TemporaryDirectory() as scratch:
        sizes = ("--customers", customers, "--orders", 17, "--items", 50_000, "--categories", 134)
        eventlens("simulate", "orders", "--out", scratch, *sizes)
        return _train("baskets", Path(scratch, "orders.csv"), "--level", level, "--device", device)


def _train(command: str, file: Path, *flags: str) -> Cost:
    return eventlens(command, file, "--out", file.with_name("run"), *flags)


def _row(work: str, tenth: Cost, whole: Cost) -> Row:
    return {
        "Work": work,
        "Measured": str(whole),
        "A tenth of it": str(tenth),
        "Growth in time": f"{whole.seconds / tenth.seconds:.1f}×",
        "Growth in memory": f"{whole.gigabytes / tenth.gigabytes:.1f}×",
    }
