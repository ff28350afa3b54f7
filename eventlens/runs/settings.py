"""A run's settings as they took effect, and how those of several runs differ."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from types import ModuleType
from typing import TYPE_CHECKING

import pandas as pd

import lantern_core
import mmrnn_core
from eventlens.runs.dataset import fingerprint
from eventlens.runs.run import TOPOLOGY, TRUTH, Run, RunKind, Settings
from eventlens.wording import counted

if TYPE_CHECKING:
    from mmrnn_core.sweep import Trial

# MERGED settings
# A run's settings as they took effect, and how those of several runs differ.

_SET_BY_A_SWEEP = ("model", "kappa", "t0", "learn_kappa", "seed", "as_of")
_FORMAT_1_POOLS_OVER = 500  # items
# Runs that differ in one of these have figures that measure different things.
_MEASURED = {
    "data": "They are on different data",
    "level": "One predicts items and another categories",
    "held_out": "They hold out different orders",
    "as_of": "They are tested on different periods",
    "split": "They hold out different events",
    "repeats": "They differ in whether a marker can recur",
    "rare items": "One pools rare items into one, which changes the errors",
    "edge test": "An older check flagged one run’s edges",
}


def core_of(kind: RunKind) -> ModuleType:
    return lantern_core if kind == "network" else mmrnn_core


def complete_settings(kind: RunKind, settings: Settings) -> Settings:
    """With the defaults of those that are not given, or that a run's release did not have."""
    return json.loads(json.dumps(asdict(core_of(kind).Config()) | settings))  # as a run stores them


def settings_in_use(kind: RunKind, settings: Settings) -> Settings:
    """Without those that only other models read, or that a sweep varies."""
    models = core_of(kind).models.MODEL_TABLE
    unread = {name for spec in models.values() for name in spec.settings}
    unread -= set(models[settings["model"]].settings)
    unread |= set(_SET_BY_A_SWEEP if kind == "sweep" else ())
    return {name: value for name, value in settings.items() if name not in unread}


def resolved_settings(run: Run) -> Settings:
    """Of a finished run, with what the data decided in place of “decide from the data”."""
    settings, counts = complete_settings(run.kind, run.config), run.dataset.report.counts
    if run.kind == "network":
        settings["split"] = run.metrics().get("split", {}).get("by", "sequence")
    else:
        from mmrnn_core.models.costs import epoch_count  # which imports torch

        settings["level"] = settings["level"] or ("category" if counts["categories"] else "item")
        settings["epochs"] = epoch_count(counts["orders"], mmrnn_core.Config(**settings))
    grid = {"kappas": sorted({0, *run.grid["kappas"]})} if run.grid else {}
    return settings_in_use(run.kind, settings) | run.grid | grid


def as_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    if isinstance(value, bool | None):
        return {True: "yes", False: "no", None: "not set"}[value]
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def worded(settings: Mapping[str, object]) -> list[str]:
    return [f"{name.replace('_', ' ')}: {as_text(value)}" for name, value in settings.items()]


def differences(runs: Mapping[str, Run]) -> pd.DataFrame:
    """A row for each setting or input that differs, and a column for each run.

    Data is told apart by its content. A cell is missing where a run's model has no such setting.
    """
    table = pd.DataFrame({name: _described(run) for name, run in runs.items()})
    table = table[table.nunique(axis=1) > 1]
    if "data" in table.index:
        table.loc["data"] = [
            f"{run.dataset.name}: {run.dataset.report.headline()} ({run.dataset.fingerprint[:8]})"
            for run in runs.values()
        ]
    return table


def why_incomparable(runs: Mapping[str, Run]) -> list[str]:
    """The reasons, if any, that one run's figures cannot be set against another's."""
    differing = differences(runs).index
    return [reason for name, reason in _MEASURED.items() if name in differing]


def _described(run: Run) -> dict[str, str]:
    described = {"data": run.dataset.fingerprint}
    described |= {name: as_text(value) for name, value in resolved_settings(run).items()}
    if run.kind == "network":
        described["edge test"] = "today’s" if "together" in run.metrics()["network"] else "older"
    else:
        described["rare items"] = "pooled" if _pools(run, described["level"]) else "kept"
    inputs = run.inputs()
    for file, name in ((TOPOLOGY, "topology"), (TRUTH, "true network")):
        described[name] = "none"
        if (links := inputs.get(file)) is not None:
            described[name] = f"{counted(len(links), 'link')} ({fingerprint(links)[:8]})"
    return described


def _pools(run: Run, level: str) -> bool:
    """Format 1 did not record it, and did so wherever there were many items."""
    is_large = level == "item" and run.dataset.report.counts["items"] > _FORMAT_1_POOLS_OVER
    return run.metrics().get("data", {}).get("pooled", run.first_format == 1 and is_large)


# MERGED grid
# What a sweep varies.

MOST_TRIALS = 10_000


def parse_numbers(text: str, what: str) -> list[float]:
    """Read a list as people type it: `0, 0.1, 0.5` or `0,0.1,0.5`."""
    # Where spaces or semicolons part the values, a bare comma may be a decimal one.
    decimal_comma = re.search(r"(?<![.\d])\d+,\d+(?![.\d])", text)
    if re.search(r"[\s;]", text.strip()) and decimal_comma:
        raise ValueError(
            f"“{decimal_comma[0]}” could be one {what} value or two. Write decimals with a point, "
            "and separate the values with commas: 0, 0.1, 0.5."
        )
    try:
        return sorted({float(word) for word in re.findall(r"[^\s,;]+", text)})
    except ValueError:
        raise ValueError(
            f"“{text}” is not a list of {what} values. Separate them with commas: 0, 0.1, 0.5."
        ) from None


@dataclass(frozen=True)
class Grid:
    kappas: Sequence[float]
    t0s: Sequence[float]
    seeds: int
    paper_baselines: bool = False

    def __post_init__(self) -> None:
        if not (self.kappas and self.t0s and self.seeds > 0):
            raise ValueError("A sweep needs at least one κ, one t0 and one seed.")
        if (size := len(self.kappas) * len(self.t0s) * self.seeds) > MOST_TRIALS:
            raise ValueError(f"The sweep has {size:,} trials; the limit is {MOST_TRIALS:,}.")
        for kappa in self.kappas:
            for t0 in self.t0s:
                mmrnn_core.Config(kappa=kappa, t0=t0)

    def trials(self) -> list["Trial"]:
        from mmrnn_core.sweep import plan  # which imports torch

        return plan(self.kappas, self.t0s, self.seeds, paper_baselines=self.paper_baselines)

    def joined(self, other: "Grid") -> "Grid":
        return Grid(
            kappas=sorted({*self.kappas, *other.kappas}),
            t0s=sorted({*self.t0s, *other.t0s}),
            seeds=max(self.seeds, other.seeds),
            paper_baselines=self.paper_baselines or other.paper_baselines,
        )


def widen(run: Run, more: Grid) -> None:
    """Add settings to a claimed sweep. A finished one keeps its results until all have run."""
    stored = Run(run.folder)  # Another tab may have widened it since `run` was opened.
    wider = asdict(Grid(**stored.grid).joined(more))
    if stored.wider_grid or stored.is_finished():
        run.amend(grid=stored.grid, wider_grid=wider)
    else:
        run.amend(grid=wider)
