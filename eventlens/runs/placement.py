"""Where a run trains: a device of this machine or, for a sweep, a Dask cluster."""

from dataclasses import dataclass

import torch


def devices() -> list[str]:
    """This machine's devices, the preferred one first."""
    return [*(f"cuda:{index}" for index in range(torch.cuda.device_count())), "cpu"]


def resolve_device(wish: str) -> str:
    present = devices()
    device = {"auto": present[0], "cuda": "cuda:0"}.get(wish, wish)
    if device not in present:
        raise ValueError(
            f"There is no device “{wish}” on this machine. Choose auto or {' or '.join(present)}."
        )
    return device


@dataclass(frozen=True)
class Placement:
    """Chosen each time a run starts and never stored, so that no imported run can name a host."""

    device: str = "auto"
    scheduler: str = ""

    def __post_init__(self) -> None:
        if not self.scheduler:
            resolve_device(self.device)

    @property
    def name(self) -> str:
        """Runs whose placements have the same name take turns."""
        return f"cluster at {self.scheduler}" if self.scheduler else resolve_device(self.device)
