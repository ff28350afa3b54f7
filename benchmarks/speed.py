"""Time, memory and throughput at everyday sizes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import nn

import lantern_core
import mmrnn_core
from benchmarks.measuring import eventlens, timed
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens_base.progress import SILENT
from eventlens_base.storage import Checkpoint
from mmrnn_core.models.recurrent.training import Trainer, train
from mmrnn_core.sweep import Prepared, prepare

_CASCADES = 200_000
_EPOCHS = 3


def run(sets: Sets, device: str) -> None:
    with TemporaryDirectory() as scratch:
        show("LANTERN's speed", _lantern(sets, device, Path(scratch)))
    show("The MM-RNN's speed", _mmrnn(torch.device(device)))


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
    shop = mmrnn_core.simulate_orders(customers=20_000, orders=16, items=36_000, categories=134)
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
    seconds = timed(
        lambda: train(prepared, prepared.config, device, SILENT, Checkpoint(None, None))
    )
    return _EPOCHS * int(prepared.split.train_lengths.sum()) / seconds


def _bare_rate(prepared: Prepared, device: torch.device) -> float:
    """An LSTM and readout of the same sizes, on one dense batch with no padding."""
    width, hidden, length, steps = len(prepared.catalogue.columns), prepared.config.hidden, 16, 100
    customers = Trainer(prepared, prepared.config, device).batch_size // length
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
