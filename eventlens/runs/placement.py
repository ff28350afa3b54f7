"""Where a run trains: a device of this machine or, for a sweep, a Dask cluster."""

from dataclasses import dataclass, replace

from eventlens.runs.run import Run
from eventlens_base.devices import gpus
from lantern_core.models import MODEL_TABLE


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
