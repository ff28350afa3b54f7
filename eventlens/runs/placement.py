"""Where a run trains: a device of this machine or, for a sweep, a Dask cluster."""

from dataclasses import dataclass, replace

from eventlens.runs.run import Run
from eventlens_base.devices import gpus
from lantern_core.models import MODEL_TABLE


@dataclass(frozen=True)
class Placement:
    """Chosen each time a run starts and never stored, so that no imported run can name a host."""

    device: str = "auto"
    scheduler: str = ""  # A Dask scheduler's address. The device is then that of its workers.

    def __post_init__(self) -> None:
        if not self.scheduler and self.device != "auto":
            resolve_device(self.device)

    def suiting(self, run: Run) -> "Placement":
        """This placement, or the CPU if `run` has no neural part: then no GPU is looked for."""
        model = MODEL_TABLE.get(run.config["model"]) if run.kind == "network" else None
        return replace(self, device="cpu") if model and not model.generator else self

    @property
    def name(self) -> str:
        """The device or the cluster. Runs whose placements have the same name take turns."""
        return f"cluster at {self.scheduler}" if self.scheduler else resolve_device(self.device)

    @property
    def notice(self) -> str:
        """Why `auto` fell back on the CPU. Blank if it did not."""
        return gpu_faults() if self.device == "auto" and self.name == "cpu" else ""


def resolve_device(wish: str) -> str:
    """The working device that `wish` (auto, cpu, cuda or cuda:N) stands for, or `ValueError`."""
    if wish == "cpu":  # Looking for GPUs loads torch.
        return wish
    present = devices()
    device = {"auto": present[0], "cuda": "cuda:0"}.get(wish, wish)
    if device in present:
        return device
    cause = gpu_faults() if device in gpus() else f"There is no device “{wish}” on this machine."
    raise ValueError(f"{cause} Choose auto or {' or '.join(present)}.")


def devices() -> list[str]:
    """This machine's working devices, the preferred one first."""
    return [*(name for name, fault in gpus().items() if not fault), "cpu"]


def gpu_faults() -> str:
    """Why the GPUs that torch counts but cannot use are left out. Blank if there are none."""
    faults = {name: fault.rstrip(".") for name, fault in gpus().items() if fault}
    return " ".join(f"The GPU {name} cannot be used: {fault}." for name, fault in faults.items())
