"""Where a run trains: a device of this machine or, for a sweep, a Dask cluster."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd
import psutil

from eventlens.runs.run import Run, RunKind, Settings
from eventlens.runs.settings import complete_settings, core_of
from eventlens_base.devices import gpus
from lantern_core.models import MODEL_TABLE

# MERGED placement
# Where a run trains: a device of this machine or, for a sweep, a Dask cluster.


def devices() -> list[str]:
    """This machine's working devices, the preferred one first."""
    return [*(name for name, fault in gpus().items() if not fault), "cpu"]


def gpu_faults() -> str:
    """Why the GPUs that torch counts but cannot use are left out."""
    faults = {name: fault.rstrip(".") for name, fault in gpus().items() if fault}
    return " ".join(f"The GPU {name} cannot be used: {fault}." for name, fault in faults.items())


def resolve_device(wish: str) -> str:
    if wish == "cpu":  # Looking for GPUs loads torch.
        return wish
    present = devices()
    device = {"auto": present[0], "cuda": "cuda:0"}.get(wish, wish)
    if device not in present:
        cause = (
            gpu_faults() if device in gpus() else f"There is no device “{wish}” on this machine."
        )
        raise ValueError(f"{cause} Choose auto or {' or '.join(present)}.")
    return device


@dataclass(frozen=True)
class Placement:
    """Chosen each time a run starts and never stored, so that no imported run can name a host."""

    device: str = "auto"
    scheduler: str = ""

    def __post_init__(self) -> None:
        if not self.scheduler and self.device != "auto":
            resolve_device(self.device)

    def suiting(self, run: Run) -> "Placement":
        """A model with no neural part has no use for a GPU, so none is looked for."""
        model = MODEL_TABLE.get(run.config["model"]) if run.kind == "network" else None
        return replace(self, device="cpu") if model and not model.generator else self

    @property
    def name(self) -> str:
        """Runs whose placements have the same name take turns."""
        return f"cluster at {self.scheduler}" if self.scheduler else resolve_device(self.device)

    @property
    def notice(self) -> str:
        """Why `auto` fell back on the CPU."""
        return gpu_faults() if self.device == "auto" and self.name == "cpu" else ""


# MERGED admission
# Refusing a run that cannot work, before anything is stored or trained.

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
