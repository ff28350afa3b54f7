"""A run's settings: which apply, whether they can work, and how several runs' differ.

Each setting is declared in its core's `Config`. What a sweep varies is a `Grid`. The order models
are imported where they are used, so that a run on an event log does not load them.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pandas as pd
import psutil

import lantern_core
import mmrnn_core
from eventlens.runs.dataset import Dataset, fingerprint
from eventlens.runs.run import TOPOLOGY, TRUTH, Run, RunKind, Settings
from eventlens.wording import counted
from eventlens_base.settings import Setting, declared, setting
from mmrnn_core.config import PAPER_KAPPA, PAPER_T0S

if TYPE_CHECKING:
    from mmrnn_core.paper import Experiment

_SET_BY_A_SWEEP = ("model", "kappa", "t0", "learn_kappa", "seed", "as_of")
_OF_THE_OUTLOOK = ("seed", "as_of")  # all that is read for orders that name no items
_MOST_TRIALS = 10_000
# What describes a run besides the fields of its `Config` and its `Grid`.
_OTHER_LABELS = {
    "data": "Data",
    "edge_test": "Test of edges",
    "rare_items": "Rare items",
    TOPOLOGY: "Topology",
    TRUTH: "True network",
}
# Runs that differ in one of these have figures that measure different things.
_REASONS_NOT_TO_COMPARE = {
    "data": "They are on different data",
    "level": "One predicts items and another categories",
    "held_out": "They hold out different orders",
    "as_of": "They are tested on different periods",
    "split": "They hold out different events",
    "repeats": "They differ in whether a marker can recur",
    "rare_items": "One pools rare items into one, which changes the errors",
    "edge_test": "An older check flagged one run’s edges",
}


def core_of(kind: RunKind) -> ModuleType:
    """The package that trains this kind of run."""
    return lantern_core if kind == "network" else mmrnn_core


def settings_of(kind: RunKind) -> dict[str, Setting]:
    """The settings that can be given to this kind of run, by name."""
    settings = declared(core_of(kind).Config)
    if kind == "sweep":
        return {name: each for name, each in settings.items() if name not in _SET_BY_A_SWEEP}
    return settings


def complete_settings(kind: RunKind, settings: Settings) -> Settings:
    """`settings` with the defaults of the others, as a run of this kind stores them."""
    return json.loads(json.dumps(asdict(core_of(kind).Config()) | settings))


def settings_in_use(kind: RunKind, settings: Settings, dataset: Dataset) -> list[str]:
    """The names of those of the complete `settings` that the chosen model reads, on this data."""
    if kind != "network" and not dataset.report.counts["items"]:
        return list(_OF_THE_OUTLOOK)
    models = core_of(kind).models.MODEL_TABLE
    unread = {name for spec in models.values() for name in spec.settings}
    unread -= set(models[settings["model"]].settings)
    if kind != "network" and not _has_topics(settings, dataset):
        unread.add("topics")
    return [name for name in settings_of(kind) if name not in unread]


def admit(kind: RunKind, table: pd.DataFrame, settings: Settings) -> Settings:
    """Refuse a run that cannot work, before anything is stored or trained.

    Returns the complete settings. Raises `ValueError` for a setting out of range, for a `table`
    with too little data, or where the machine has too little memory.
    """
    core = core_of(kind)
    config = fitted = core.Config(**settings)
    if kind != "network" and config.level is None:
        from mmrnn_core.data.history import choose_level

        # In a stored run, no level means categories where there are any, as in a sweep.
        fitted = replace(config, level=choose_level(table, None))
        if kind == "baskets" and fitted.level == "category":
            config = fitted = replace(config, level="item")
    if kind == "network" or table["item"].notna().any():
        core.check(table, fitted)
        _check_memory(kind, core.memory_needed(table, fitted))
    elif kind == "sweep":
        raise ValueError("A sweep compares forecasts of items, and these orders name none.")
    else:
        core.check_outlook(table, as_of=config.as_of)
    return complete_settings(kind, asdict(config))


def resolved_settings(run: Run) -> Settings:
    """The settings that a finished run read, with what the data decided where it was left to."""
    settings = dict(run.config)
    if run.kind == "network":
        settings["split"] = lantern_core.Results.from_json(run.metrics()).split.by
    else:
        settings["level"] = _level(settings, run.dataset)
        settings["epochs"] = settings["epochs"] or _epochs_trained(run)
    return {name: settings[name] for name in settings_in_use(run.kind, settings, run.dataset)}


def settings_in_words(run: Run) -> list[str]:
    """A finished run's settings for a page or a report, as in “Epochs: 10”."""
    labels = _labels(run.kind)
    return [f"{labels[name]}: {text}" for name, text in _setting_texts(run).items()]


def differences(runs: Mapping[str, Run]) -> pd.DataFrame:
    """What differs between finished `runs` of one kind, which are given by name.

    There is a row for each such setting or input, under its label, and a column for each run. Data
    is told apart by its content. A cell is missing where a run's model has no such setting.
    """
    table = _differing(runs)
    if "data" in table.index:
        table.loc["data"] = [
            f"{run.dataset.name}: {run.dataset.report.headline()} ({run.dataset.fingerprint[:8]})"
            for run in runs.values()
        ]
    return table.rename(index=_labels(next(iter(runs.values())).kind))


def why_incomparable(runs: Mapping[str, Run]) -> list[str]:
    """The reasons, if any, that the figures of these `runs` cannot be set against each other."""
    differing = _differing(runs).index
    return [reason for name, reason in _REASONS_NOT_TO_COMPARE.items() if name in differing]


def parse_numbers(text: str, what: str) -> list[float]:
    """The distinct numbers in `text`, in order, as people type them: `0, 0.1` or `0,0.1`.

    `what` names the values in a refusal.
    """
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
    """What a sweep varies: every κ with every t0, each with so many seeds."""

    kappas: Sequence[float] = setting(
        (0, 0.1, 0.5), "κ values", "Values of κ, with commas. 0, the plain LSTM, always runs."
    )
    t0s: Sequence[float] = setting(
        (1,), "t0 values", "Days added to every gap, with commas. Larger flattens the curve."
    )
    seeds: int = setting(3, "Seeds", "Repeats of each setting, to show what is noise.", least=1)
    paper_baselines: bool = setting(
        False,
        "Also the paper’s baselines",
        "Also train Impute Mean, Impute Forward, Impute Zero and GRU-D. They are slow.",
    )
    paper: bool = setting(
        False,
        "The paper’s own set-up",
        "Train the paper’s basic and topic models, with a fitted base and squared loss, and draw "
        "its Figures 3 to 6 and Table 1 for this data.",
    )

    def __post_init__(self) -> None:
        if not (self.kappas and self.t0s and self.seeds > 0):
            raise ValueError("A sweep needs at least one κ, one t0 and one seed.")
        if (size := len(self.kappas) * len(self.t0s) * self.seeds) > _MOST_TRIALS:
            raise ValueError(f"The sweep has {size:,} trials; the limit is {_MOST_TRIALS:,}.")
        settings = declared(mmrnn_core.Config)
        for kappa in self.kappas:
            settings["kappa"].check(kappa)
        for t0 in self.t0s:
            settings["t0"].check(t0)

    @classmethod
    def parse(cls, kappas: str, t0s: str, seeds: int, paper_baselines: bool, paper: bool) -> "Grid":
        """The grid whose values of κ and t0 were typed as text. `paper` adds the paper's."""
        typed = cls(parse_numbers(kappas, "κ"), parse_numbers(t0s, "t0"), seeds, paper_baselines)
        return typed.joined(_OF_THE_PAPER) if paper else typed

    @property
    def size(self) -> int:
        """How many trials it has, the baselines included."""
        return sum(len(it.trials) for it in self.experiments(mmrnn_core.Config()))

    def experiments(self, config: mmrnn_core.Config) -> list["Experiment"]:
        """Everything to train with these settings: one experiment, or the paper's two."""
        from mmrnn_core import paper, sweep

        if self.paper:
            return paper.experiments(config, self.kappas, self.t0s, self.seeds)
        trials = sweep.plan(self.kappas, self.t0s, self.seeds, paper_baselines=self.paper_baselines)
        return [paper.Experiment(config, trials)]

    def joined(self, other: "Grid") -> "Grid":
        """The grid that holds all of this one and of `other`."""
        return Grid(
            kappas=sorted({*self.kappas, *other.kappas}),
            t0s=sorted({*self.t0s, *other.t0s}),
            seeds=max(self.seeds, other.seeds),
            paper_baselines=self.paper_baselines or other.paper_baselines,
            paper=self.paper or other.paper,
        )


GRID_SETTINGS = declared(Grid)
_OF_THE_PAPER = Grid([PAPER_KAPPA], PAPER_T0S, seeds=1, paper_baselines=True, paper=True)


def widen(run: Run, more: Grid) -> None:
    """Add `more` to a claimed sweep. A finished one keeps its results until all have run."""
    stored = Run(run.folder)  # Another tab may have widened it since `run` was opened.
    wider = asdict(Grid(**stored.grid).joined(more))
    if stored.wider_grid or stored.is_finished():
        run.amend(grid=stored.grid, wider_grid=wider)
    else:
        run.amend(grid=wider)


def _level(settings: Settings, dataset: Dataset) -> str:
    return settings["level"] or ("category" if dataset.report.counts["categories"] else "item")


def _epochs_trained(run: Run) -> int | None:
    """From the run's own curves, since releases differ in how many they give a large file."""
    if run.kind == "sweep" and (objective := run.read_table("objective.csv")) is not None:
        return max(objective["epoch"], default=None)
    return max((point.step for point in run.status().losses), default=None)


def _has_topics(settings: Settings, dataset: Dataset) -> bool:
    """Most models have topics only where the catalogue is large."""
    from mmrnn_core.models.preparation import uses_topics

    level = _level(settings, dataset)
    size = dataset.report.counts["categories" if level == "category" else "items"]
    return uses_topics(mmrnn_core.Config(model=settings["model"]), level, size)


def _check_memory(kind: RunKind, needed: int) -> None:
    if needed <= (present := _memory_present()):
        return
    advice = "Predict categories, use fewer topics, or train on a slice of the orders."
    if kind == "network":
        advice = (
            "Shorten the look-back, choose the model “Network alone” (structure), or train on a "
            "slice."
        )
    raise ValueError(
        f"This run needs about {needed / 1e9:,.1f} GB of memory, and the machine has "
        f"{present / 1e9:,.1f} GB. {advice}"
    )


def _memory_present() -> int:
    """The machine's memory or, inside a container, the container's share of it."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # The file is missing, or says "max".
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def _labels(kind: RunKind) -> dict[str, str]:
    settings = settings_of(kind) | GRID_SETTINGS
    return {name: each.label for name, each in settings.items()} | _OTHER_LABELS


def _setting_texts(run: Run) -> dict[str, str]:
    settings, values = settings_of(run.kind) | GRID_SETTINGS, resolved_settings(run)
    if run.kind == "sweep":
        values |= asdict(Grid(**run.grid)) | {"kappas": sorted({0, *run.grid["kappas"]})}
    return {name: settings[name].in_words(value) for name, value in values.items()}


def _differing(runs: Mapping[str, Run]) -> pd.DataFrame:
    table = pd.DataFrame({name: _description(run) for name, run in runs.items()})
    return table[table.nunique(axis=1) > 1]


def _description(run: Run) -> dict[str, str]:
    """All that shaped a run's figures."""
    texts = {"data": run.dataset.fingerprint} | _setting_texts(run)
    if run.kind == "network":
        is_older = lantern_core.Results.from_json(run.metrics()).is_older
        texts["edge_test"] = "Older" if is_older else "Today’s"
    elif "level" in texts:
        texts["rare_items"] = "Pooled" if _pools_rare_items(run) else "Kept"
    inputs = run.inputs()
    for file in (TOPOLOGY, TRUTH):
        texts[file] = "None"
        if file in inputs:
            texts[file] = f"{counted(len(inputs[file]), 'link')} ({fingerprint(inputs[file])[:8]})"
    return texts


def _pools_rare_items(run: Run) -> bool:
    if run.kind == "sweep":
        return run.trials_may_pool and _has_topics(run.config, run.dataset)
    return mmrnn_core.Results.from_json(run.metrics()).data.pooled
