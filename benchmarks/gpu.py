"""A GPU against the CPU on simulated data: the same results, in how much less time?"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import fmean, median
from unittest.mock import patch

import pandas as pd
import torch
from torch.optim import Adam, AdamW, Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.profiler import ProfilerActivity, profile, record_function

import lantern_core
import mmrnn_core
from benchmarks.tables import Row, show
from eventlens.runs.queue import resolve_device
from eventlens.runs.settings import Grid
from eventlens_base.progress import OnProgress, Progress
from lantern_core.fitting import IMITATION, LIKELIHOOD
from lantern_core.models.generator.network import Policy
from mmrnn_core import sweep
from mmrnn_core.models.recurrent.training import Trainer

_MOST_DIFFERENCE = 0.02  # between the devices' results, as a share of the CPU's
_COUNTED_STEPS = 12
_THREADS = 2  # of torch, since the targets compare a GPU with two cores


@dataclass(frozen=True)
class Work:
    name: str
    figure: str  # the name of what `run` returns
    run: Callable[[str, OnProgress], float]  # given a device
    is_neural: Callable[[str], bool]  # given a stage
    target: int  # how many times as fast as two cores a GPU should be


@dataclass(frozen=True)
class Measured:
    seconds: float
    neural_seconds: float
    figure: float


def run(_: object, device: str) -> None:
    """Measure the CPU, and the GPU that is named or else the first that works."""
    gpu = resolve_device("auto" if device == "cpu" else device)
    torch.set_num_threads(min(_THREADS, torch.get_num_threads()))
    devices = list(dict.fromkeys(["cpu", gpu]))
    print(f"torch {torch.__version__}, on {torch.get_num_threads()} threads of the CPU")
    print("No GPU works here, so only the CPU is measured." if gpu == "cpu" else _name(gpu))
    for each in devices:  # The first fits of a process load compiled code, and start CUDA.
        _lantern(lantern_core.simulate_events(sequences=100)[0], each, None)
        _baskets(mmrnn_core.simulate_orders(customers=80), each, None)
    show("Operations in a step of training", list(_operations(gpu)), digits=2)
    show("Seconds and results", (_compared(work, devices) for work in _works()), digits=1)


def _name(gpu: str) -> str:
    return f"The GPU is {gpu}, {torch.cuda.get_device_name(gpu)}."


def _works() -> Iterator[Work]:
    def is_training(stage: str) -> bool:
        return stage.startswith("Training")

    name = "The default sweep of a shop like `instacart-592`"
    yield Work(name, "error", partial(_sweep, _small_shop()), is_training, 10)
    shop = mmrnn_core.simulate_orders(customers=10_000, orders=17, items=50_000, categories=134)
    name = f"`mmrnn_core.fit` by item, {len(shop):,} lines"
    yield Work(name, "error", partial(_baskets, shop), is_training, 8)
    log, _ = lantern_core.simulate_events(markers=1000, sequences=170_000)
    name = f"`lantern_core.fit`, {len(log):,} events"
    yield Work(name, "Hits@10", partial(_lantern, log), {LIKELIHOOD, IMITATION}.__contains__, 5)


def _small_shop() -> pd.DataFrame:
    """As many customers, orders, categories and categories in an order as `instacart-592` has."""
    return mmrnn_core.simulate_orders(
        customers=592, orders=26, items=14_000, categories=134, basket=8
    )


def _sweep(table: pd.DataFrame, device: str, on_progress: OnProgress) -> float:
    prepared = sweep.prepare(table, mmrnn_core.Config(), on_progress=on_progress)
    trials = Grid().experiments(prepared.config)[0].trials
    outcomes = sweep.run_trials(prepared, trials, device=device, on_progress=on_progress)
    return sweep.summarise(outcomes).trials["error"].mean()


def _baskets(table: pd.DataFrame, device: str, on_progress: OnProgress | None) -> float:
    config = mmrnn_core.Config(level="item")
    results = mmrnn_core.fit(table, config, device=device, on_progress=on_progress).results
    return results.test_errors[results.model]


def _lantern(table: pd.DataFrame, device: str, on_progress: OnProgress | None) -> float:
    model = lantern_core.fit(table, device=device, on_progress=on_progress)
    return model.results.model_scores.hits_at_10 or 0.0


def _compared(work: Work, devices: list[str]) -> Row:
    cpu, *others = (_measure(work, device) for device in devices)
    row: dict[str, object] = {
        "Work": work.name,
        "CPU": cpu.seconds,
        "Its neural stages": cpu.neural_seconds,
        "Its result": f"{work.figure} {cpu.figure:.4f}",
    }
    for gpu in others:
        agrees = abs(gpu.figure - cpu.figure) <= _MOST_DIFFERENCE * cpu.figure
        row |= {
            "GPU": gpu.seconds,
            "GPU's result": f"{gpu.figure:.4f}" + ("" if agrees else ", **which disagrees**"),
            "Times as fast": cpu.seconds / gpu.seconds,
            "In the neural stages": cpu.neural_seconds / gpu.neural_seconds,
        }
    return row | ({} if others else {"GPU": "untested"}) | {"Target, times as fast": work.target}


def _measure(work: Work, device: str) -> Measured:
    seconds: dict[str, float] = defaultdict(float)
    stage, since = "", time.perf_counter()

    def note(progress: Progress) -> None:
        nonlocal stage, since
        now = time.perf_counter()
        seconds[stage] += now - since
        stage, since = progress.stage, now

    figure = work.run(device, note)
    neural = sum(spent for name, spent in seconds.items() if work.is_neural(name))
    return Measured(sum(seconds.values()), neural, figure)


def _operations(device: str) -> Iterator[Row]:
    def row(name: str, count: int, rows: float, most: float) -> Row:
        return {
            f"Step on {device}": name,
            "Operations": count,
            "Rows": round(rows),
            "For 100 rows": 100 * count / rows,
            "Target, at most": 100 * most,
        }

    log, _ = lantern_core.simulate_events(markers=1000, sequences=10_000)
    with patch.object(Policy, "log_probs", autospec=True, side_effect=Policy.log_probs) as scoring:
        count = _operations_in_a_step(partial(lantern_core.fit, log, device=device))
    batches = [call.args[1] for call in scoring.call_args_list[-_COUNTED_STEPS:]]
    events = fmean(int(batch.scored.sum()) for batch in batches)
    yield row("LANTERN, by likelihood", count, events, 510 / 781 / 2)

    prepared = sweep.prepare(_small_shop(), mmrnn_core.Config())
    for name, members in {"MM-RNN": 1, "MM-RNN, a stack of six trials": 6}.items():
        trainer = Trainer(prepared, [prepared.config] * members, torch.device(device))
        trainer.descend(0)  # which makes the batches
        orders = members * prepared.split.train_lengths.sum() / len(trainer.training)
        yield row(name, _operations_in_a_step(partial(trainer.descend, 1)), orders, 250 / 437 / 2)


class _Counted(Exception):
    """Stops training once enough steps have been seen."""


def _operations_in_a_step(train: Callable[[], object]) -> int:
    """The median number of torch's operations from one step of Adam to the next.

    Views are left out, since they launch nothing, and so are the operations inside another.
    """
    steps = 0

    def mark(optimiser: Optimizer, *_: object) -> None:
        nonlocal steps
        if not isinstance(optimiser, Adam | AdamW):  # LANTERN has another, for its matrices.
            return
        with record_function("stepped"):
            steps += 1
        if steps > _COUNTED_STEPS:
            raise _Counted

    with (
        register_optimizer_step_post_hook(mark),
        profile(activities=[ProfilerActivity.CPU]) as profiler,
        suppress(_Counted),
    ):
        train()
    counts, busy_until = [0], 0.0
    for event in sorted(profiler.events(), key=lambda event: event.time_range.start):
        if event.name == "stepped":
            counts.append(0)
        elif event.time_range.start >= busy_until and _computes(event.name):
            counts[-1] += 1
            busy_until = event.time_range.end
    return round(median(counts[1:-1]))


def _computes(name: str) -> bool:
    library, _, operation = name.partition("::")
    if library != "aten":
        return False
    overloads = getattr(torch.ops.aten, operation)
    return not any(getattr(overloads, it).is_view for it in overloads.overloads())
