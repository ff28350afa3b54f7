"""Time and memory: at everyday sizes, stage by stage, and at the papers' full sizes."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import pandas as pd
import torch
from torch import nn

import lantern_core
import mmrnn_core
from benchmarks.measuring import eventlens, timed
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens_base.progress import Progress
from eventlens_base.storage import Checkpoint
from mmrnn_core.models.recurrent.network import Network
from mmrnn_core.models.recurrent.training import batch_size, train
from mmrnn_core.sweep import Prepared, prepare

_CASCADES = 200_000
_EPOCHS = 3

_LOGS = ("syn-small", "syn-large", "memetracker-4709")


def speed(sets: Sets, device: str) -> None:
    """Time, memory and throughput at everyday sizes."""
    with TemporaryDirectory() as scratch:
        show("LANTERN's speed", _lantern(sets, device, Path(scratch)))
    show("The MM-RNN's speed", _mmrnn(torch.device(device)))


def fits(sets: Sets, device: str) -> None:
    """The stages of whole default fits, to compare one device with another."""
    lantern, mmrnn = (partial(core.fit, device=device) for core in (lantern_core, mmrnn_core))
    # The first fit of a process loads compiled code.
    lantern(sets.log("snap-netinf"))
    mmrnn(mmrnn_core.simulate_orders(customers=80))
    show(f"LANTERN on {device}", (_stage_seconds(name, lantern, sets.log(name)) for name in _LOGS))
    shops = {"online-retail": sets.orders("online-retail"), "20,000 customers": _large_shop()}
    show(f"The MM-RNN on {device}", (_stage_seconds(name, mmrnn, shops[name]) for name in shops))


def scale(sets: Sets, device: str) -> None:
    """The papers' full sizes on simulated files, each beside a file a tenth as large."""
    show("Full scale, from file to stored run", _full_networks(device))
    show("Full scale, from file to everyone's next basket", _full_shops(device))


def _lantern(sets: Sets, device: str, scratch: Path) -> Iterator[Row]:
    structure, kronecker = lantern_core.Config(model="structure"), sets.log("kronecker")
    lantern_core.fit(sets.log("snap-netinf"), structure)  # Numba compiles once for an installation.
    seconds = timed(lambda: lantern_core.fit(kronecker, structure))
    yield _row("`structure` fit of kronecker, edge tests included", f"{seconds:.1f} s", "4 s")
    for name, budget in (("syn-small", "60 s"), ("syn-large", "5 min, 4 GB")):
        cost = eventlens(
            "network", sets.log_file(name), "--out", scratch / name, "--device", device
        )
        yield _row(f"`eventlens network` on {name}", str(cost), budget)
    model = lantern_core.load(scratch / "syn-small" / "model", device)
    rate = _CASCADES / timed(lambda: model.generate(_CASCADES))
    yield _row("Generating cascades of 6 events", f"{rate:,.0f} a second", "50,000")


def _mmrnn(device: torch.device) -> Iterator[Row]:
    shop = _large_shop()
    by_category = prepare(shop, mmrnn_core.Config(level="category", epochs=_EPOCHS))
    _training_rate(by_category, device)  # The first steps load kernels.
    rate, bare = _training_rate(by_category, device), _bare_rate(by_category, device)
    measured = f"{rate:,.0f} orders a second, {rate / bare:.2f} of a bare LSTM's {bare:,.0f}"
    yield _row("Training, 134 categories", measured, "0.4")
    by_item = prepare(shop, mmrnn_core.Config(level="item", epochs=_EPOCHS))
    measured = f"{_training_rate(by_item, device):,.0f} orders a second"
    yield _row("Training, 36,000 items in 25 topics", measured, "50,000")


def _training_rate(prepared: Prepared, device: torch.device) -> float:
    """Whole epochs: validation and the update of the topics count too."""
    seconds = timed(lambda: train(prepared, [prepared.config], device, Checkpoint(None, None)))
    return _EPOCHS * int(prepared.split.train_lengths.sum()) / seconds


def _bare_rate(prepared: Prepared, device: torch.device) -> float:
    """An LSTM and readout of the same sizes, on one dense batch with no padding."""
    width, hidden, length, steps = len(prepared.catalogue.columns), prepared.config.hidden, 16, 100
    customers = batch_size(prepared, cast(Network, prepared.build(prepared.config))) // length
    with device:
        lstm, readout = nn.LSTM(width, hidden, batch_first=True), nn.Linear(hidden, width)
        orders = torch.rand(customers, length, width).softmax(-1)
    optimiser = torch.optim.Adam([*lstm.parameters(), *readout.parameters()], fused=True)

    def descend() -> float:
        for _ in range(steps):
            optimiser.zero_grad()
            loss = -(orders * readout(lstm(orders)[0]).log_softmax(-1)).sum()
            loss.backward()
            optimiser.step()
        return loss.item()

    descend()
    return steps * customers * length / timed(descend)


def _row(work: str, measured: str, budget: str) -> Row:
    return {"Work": work, "Measured": measured, "Target": budget}


def _large_shop() -> pd.DataFrame:
    return mmrnn_core.simulate_orders(customers=20_000, orders=16, items=36_000, categories=134)


def _stage_seconds(name: str, fit: Callable[..., object], table: pd.DataFrame) -> Row:
    reports: list[tuple[str, float]] = []

    def note(progress: Progress) -> None:
        reports.append((progress.stage, time.perf_counter()))

    started = time.perf_counter()
    fit(table, on_progress=note)
    ended = time.perf_counter()
    seconds: dict[str, float] = defaultdict(float)
    for (stage, since), (_, until) in zip(reports, [*reports[1:], ("", ended)], strict=True):
        seconds[stage] += until - since
    return {"Data": name, "Whole fit": ended - started, **seconds}


def _full_networks(device: str) -> Iterator[Row]:
    for markers in (100_000, 1_000_000):
        with TemporaryDirectory() as scratch:
            sizes = ("--markers", markers, "--sequences", round(1.01 * markers), "--length", 5)
            eventlens("simulate", "events", "--out", scratch, *sizes)
            file = Path(scratch, "events.csv")
            cost = eventlens("network", file, "--out", Path(scratch, "run"), "--device", device)
            yield {"Markers": markers, "Events": _rows_in(file), "Cost": str(cost)}


def _full_shops(device: str) -> Iterator[Row]:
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
