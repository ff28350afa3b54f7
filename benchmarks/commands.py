"""What each command and each Python method costs on a finished run, small and large."""

import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import lantern_core
import mmrnn_core
from benchmarks.measuring import eventlens
from benchmarks.sets import Sets
from benchmarks.tables import show
from eventlens.runs import Run

# Kind of data -> the files of a small and of a large set.
FILES = {
    "cascades": ("events/stackexchange/events.csv*", "events/syn-large/events.csv*"),
    "stream": ("events/wind-turbines/events.csv*", "events/alarms-wireless/Alarm.csv*"),
    "orders": ("orders/groceries/*.csv*", "orders/online-retail/orders.csv*"),
}
TRAINING = {
    "cascades": ("network", "--epochs", 1, "--adversarial-steps", 1),
    "stream": ("network", "--epochs", 1, "--adversarial-steps", 1),
    "orders": ("baskets", "--epochs", 1),
}
Methods = dict[str, Callable[[], object]]


def run(sets: Sets, device: str) -> None:
    for kind, patterns in FILES.items():
        commands, methods = {}, {}
        for file in map(sets.file, patterns):
            with TemporaryDirectory() as scratch:
                eventlens(*TRAINING[kind], file, "--out", folder := Path(scratch) / "run")
                commands[file.parent.name] = dict(time_commands(kind, Run(folder), file))
                methods[file.parent.name] = dict(time_methods(kind, Run(folder)))
        for title, costs in (("Command", commands), ("Method", methods)):
            rows = pd.DataFrame(costs).reset_index(names=title).to_dict("records")
            show(f"{title}s on {kind}, in CPU seconds", rows, digits=2)


def time_commands(kind: str, run: Run, file: Path) -> Iterator[tuple[str, str]]:
    """From start to exit. Those that take a later file are given the run's own again."""
    table = run.dataset.table()
    commonest = table["item" if kind == "orders" else "marker"].mode()[0]
    unit = "s" if table["time"].dtype.kind == "M" else ""
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(run.folder, Path(scratch) / "run")
        own: dict[str, dict[str, tuple[object, ...]]] = {
            "cascades": {
                "next": (copy, file),
                "open-sequences": (copy, file),
                "generate": (copy, "--count", 1000),
            },
            "stream": {
                "incidents": (copy,),
                "precursors": (copy, "--target", commonest, "--within", f"600{unit}"),
                "generate": (copy, "--span", f"3600{unit}"),
                "refresh": (copy, file),
            },
            "orders": {
                "forecast": (copy, file),
                "outlook": (copy, file),
                "customers": (copy,),
                "budget": (copy,),
                "customers --item": (commonest, copy),
                "refresh": (copy, file),
            },
        }
        shared = {
            "read": (file,),
            "report": (copy, "--out", Path(scratch) / "report.html"),
            "export": (copy, "--out", Path(scratch) / "run.zip"),
        }
        for command, arguments in (shared | own[kind]).items():
            cost = eventlens(*command.split(), *arguments)
            yield command, f"{cost.cpu_seconds:.1f}, {cost.gigabytes:.1f} GB"


def time_methods(kind: str, run: Run) -> Iterator[tuple[str, float]]:
    """The first call of each, which for the first data set includes loading compiled code."""
    methods = {"cascades": _of_cascades, "stream": _of_a_stream, "orders": _of_orders}[kind]
    for name, call in methods(run.folder, run.dataset.table()).items():
        started = time.process_time()
        call()
        yield name, time.process_time() - started


def _of_cascades(folder: Path, log: pd.DataFrame) -> Methods:
    model = lantern_core.load(folder / "model")
    source, target = model.edges.iloc[0][["source", "target"]]
    one = log[log["sequence_id"] == log["sequence_id"].iloc[0]].head(2)
    return {
        "load": lambda: lantern_core.load(folder / "model"),
        "causes": lambda: model.causes(log),
        "evidence": lambda: model.evidence(log, source, target),
        "unknown_share": lambda: model.unknown_share(log),
        "next": lambda: model.next(log),
        "open_sequences": lambda: model.open_sequences(log, model.endings(log)),
        "continue_sequence": lambda: model.continue_sequence(one, 1000),
        "generate": lambda: model.generate(1000),
        "reach": lambda: model.reach([source], without=[target]),
        "rank_reach": model.rank_reach,
        "leaders": lambda: model.strengths(log).leaders(),
        "changes": lambda: model.strengths(log).changes(),
    }


def _of_a_stream(folder: Path, log: pd.DataFrame) -> Methods:
    model, late = lantern_core.load(folder / "model"), log["time"] > log["time"].median()
    return {
        "incidents": lambda: lantern_core.IncidentSummary(model.incidents(log)).incidents,
        "precursors": lambda: model.precursors(log, target=log["marker"].mode()[0], within=600),
        "continue_stream": lambda: model.continue_stream(log, span=3600, count=1),
        "over_time": lambda: model.strengths(log).over_time(),
        "compare": lambda: model.strengths(log).compare(late),
    }


def _of_orders(folder: Path, lines: pd.DataFrame) -> Methods:
    model, outlook = mmrnn_core.load(folder / "model"), mmrnn_core.load_outlook(folder / "outlook")
    regular = lines[lines["customer_id"] == lines["customer_id"].mode()[0]]
    return {
        "load": lambda: mmrnn_core.load(folder / "model"),
        "next_baskets": lambda: model.next_baskets(lines),
        "next_baskets, one customer": lambda: model.next_baskets(regular),
        "item_chances": lambda: model.item_chances(lines, lines["item"].mode()[0]),
        "unknown_share": lambda: model.unknown_share(lines),
        "explain": lambda: model.explain(regular),
        "path": lambda: model.path(regular),
        "topics": model.topics,
        "join_orders": lambda: mmrnn_core.join_orders(lines, lines.tail(1000)),
        "predict": lambda: outlook.predict(lines),
        "budget": lambda: outlook.budget(lines),
        "fit_outlook": lambda: mmrnn_core.fit_outlook(lines),
    }
