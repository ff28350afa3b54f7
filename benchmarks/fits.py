"""Whole default fits, to compare one device with another."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import pandas as pd

import lantern_core
import mmrnn_core
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens_base.progress import Progress

LOGS = ("syn-small", "syn-large", "memetracker-4709")


def run(sets: Sets, device: str) -> None:
    lantern, mmrnn = (partial(core.fit, device=device) for core in (lantern_core, mmrnn_core))
    # The first fit of a process loads compiled code.
    lantern(sets.log("snap-netinf"))
    mmrnn(mmrnn_core.simulate_orders(customers=80))
    show(f"LANTERN on {device}", (stage_seconds(name, lantern, sets.log(name)) for name in LOGS))
    shops = {"online-retail": sets.orders("online-retail"), "20,000 customers": simulated_shop()}
    show(f"The MM-RNN on {device}", (stage_seconds(name, mmrnn, shops[name]) for name in shops))


def simulated_shop() -> pd.DataFrame:
    return mmrnn_core.simulate_orders(customers=20_000, orders=16, items=36_000, categories=134)


def stage_seconds(name: str, fit: Callable[..., object], table: pd.DataFrame) -> Row:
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
