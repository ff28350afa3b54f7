"""Where a run stands: its state, its progress and its loss curves."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

# The first moments of a run go on reading and compiling, and say little about the rest.
_FRACTION_TO_ESTIMATE_FROM = 0.03


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    FAILED = "failed"

    @property
    def active(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class LossPoint:
    stage: str
    step: int
    train: float | None
    validation: float | None


@dataclass(frozen=True)
class Status:
    state: State = State.QUEUED
    device: str = ""
    stage: str = ""
    fraction: float = 0.0
    seconds: float = 0.0
    seconds_left: float | None = None
    error: str = ""
    losses: list[LossPoint] = field(default_factory=list)
    notice: str = ""  # what else the user should know, such as that the run was restarted

    def as_finished_before(self) -> "Status":
        """The status of a finished sweep, however an attempt to add trials to it has ended."""
        if self.state is State.FINISHED:
            return self
        ending = f"failed. {self.error}" if self.error else f"was {self.state}."
        notice = (
            f"Adding trials {ending} The sweep is as it was. Trials that ended meanwhile are "
            "kept, in case you add them again."
        )
        return replace(self, state=State.FINISHED, fraction=1.0, error="", notice=notice)


def estimate_seconds_left(seconds: float, progress: float, fraction: float) -> float | None:
    """Extrapolate from the `progress` made in `seconds`, which brought the run to `fraction`."""
    if progress < _FRACTION_TO_ESTIMATE_FROM:
        return None
    return seconds * (1 - fraction) / progress


def duration(seconds: float) -> str:
    """A span of time in the largest unit that suits it."""
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
