"""Refusing a run that cannot work, before anything is stored or trained."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import psutil

from eventlens.runs.run import RunKind, Settings
from eventlens.runs.settings import complete_settings, core_of

_TO_REDUCE = {
    "network": "Shorten the look-back, choose the model “structure”, or train on a slice.",
    "baskets": "Train at category level, with fewer topics, or on a slice of the orders.",
}


def admit(kind: RunKind, table: pd.DataFrame, settings: Settings) -> Settings:
    """Check the settings, the data and the memory. Returns the config with its defaults filled."""
    core = core_of(kind)
    config = core.Config(**settings)
    if kind != "network" and table["item"].isna().all():
        if kind == "sweep":
            raise ValueError("A sweep compares forecasts of items, and these orders name none.")
        core.check_outlook(table, as_of=config.as_of)
        return complete_settings(kind, asdict(config))
    core.check(table, config)
    needed, present = core.memory_needed(table, config), memory_present()
    if needed > present:
        raise ValueError(
            f"This run needs about {needed / 1e9:,.1f} GB of memory, and the machine has "
            f"{present / 1e9:,.1f} GB. {_TO_REDUCE.get(kind, _TO_REDUCE['baskets'])}"
        )
    return complete_settings(kind, asdict(config))


def memory_present() -> int:
    """The machine's memory or, inside a container, the container's share of it."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # The file is missing, or says "max".
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total
