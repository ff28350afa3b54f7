"""How well messages are grouped into templates, and how long a million of them take."""

import resource
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measuring import eventlens
from benchmarks.messages import DEVELOPMENT, HELD_OUT, message_log
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from eventlens.intake import Options, read, read_like, write_csv

_LINES, _SEEDS, _MANY_LINES = 2000, 3, 1_000_000


def quality(sets: Sets, device: str) -> None:
    show("Templates of public logs", _public(sets))
    show("Templates of the logs used in development", _invented(DEVELOPMENT))
    show("Templates of held-out logs", _invented(HELD_OUT))


def speed(sets: Sets, device: str) -> None:
    show("A million different messages", _timed(), digits=1)


def grouping_accuracy(found: pd.Series, true: pd.Series) -> float:
    """The share of lines whose group has exactly the lines of their true one."""
    both = pd.DataFrame({"found": found.to_numpy(), "true": true.to_numpy()})
    sizes = [both.groupby(by).transform("size") for by in ("found", "true", ["found", "true"])]
    return float(((sizes[0] == sizes[2]) & (sizes[1] == sizes[2])).mean())


def _scores(log: pd.DataFrame) -> dict[str, float]:
    """The later file is the log's second half, read like its first."""
    half = len(log) // 2
    with TemporaryDirectory() as scratch:
        whole, first, second = (Path(scratch, f"{name}.csv") for name in "abc")
        for path, rows in ((whole, log), (first, log[:half]), (second, log[half:])):
            write_csv(rows[["time", "message"]], path)
        markers = read(whole, "events").table["marker"]
        earlier = read(first, "events", Options(messages="templates"))
        later = read_like(second, earlier.kept_only().report)
    halves = pd.concat([each.table["marker"].astype("str") for each in (earlier, later)])
    plainly = log["message"].str.replace(r"\S*[\d/]\S*", "<*>", regex=True)
    return {
        "True templates": log["template"].nunique(),
        "Found": markers.nunique(),
        "Eventlens": grouping_accuracy(markers, log["template"]),
        "In two files": grouping_accuracy(halves, log["template"]),
        "Masking": grouping_accuracy(plainly, log["template"]),
    }


def _public(sets: Sets) -> Iterator[Row]:
    for name in ("HDFS", "OpenStack"):
        lines = pd.read_csv(sets.file(f"events/logs/{name}_2k.log_structured.csv*"))
        log = {"time": lines["LineId"], "message": lines["Content"], "template": lines["EventId"]}
        yield {"Log": name, **_scores(pd.DataFrame(log))}


def _invented(texts: dict[str, str]) -> Iterator[Row]:
    means = []
    for name, text in texts.items():
        scores = [_scores(message_log(text, _LINES, seed)) for seed in range(_SEEDS)]
        means.append(pd.DataFrame(scores).mean())
        yield {"Log": name, **means[-1]}
    yield {"Log": "Mean", **pd.DataFrame(means).mean()}


def _timed() -> Iterator[Row]:
    draw = np.random.default_rng(0)

    def words(different: int) -> pd.Series:
        letters = draw.integers(ord("a"), ord("z") + 1, (different, 8), np.uint8)
        return pd.Series(draw.choice(letters.view("S8").ravel().astype(str), _MANY_LINES))

    styles = message_log("\n".join(DEVELOPMENT.values()), _MANY_LINES // 10, 0)["message"]
    numbers = pd.Series(np.arange(_MANY_LINES)).astype("str")
    logs = {
        "Ids and numbers": pd.concat([styles] * 10, ignore_index=True) + " request " + numbers,
        "Names without digits": "Copied " + words(10**6) + " from " + words(10**6) + " to the disk",
        "Random words": words(5000).str.cat([words(5000) for _ in range(9)], sep=" "),
    }
    for title, messages in logs.items():
        with TemporaryDirectory() as scratch:
            write_csv(pd.DataFrame({"time": numbers, "message": messages}), Path(scratch, "a.csv"))
            before = _cpu_seconds()
            cost = eventlens("read", Path(scratch, "a.csv"))
        yield {
            "Lines differ in": title,
            "CPU seconds": _cpu_seconds() - before,
            "GB": cost.gigabytes,
        }


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
