"""Progress reports, and the division of a job into stages."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
QUIET_SECONDS = 0.1  # the least time between two reports that carry no news but the fraction


@dataclass(frozen=True)
class Progress:
    """Where a job stands. The losses are set once an epoch, for the chosen model only."""

    stage: str
    fraction: float  # of the whole job
    step: int = 0  # epochs that the chosen model has finished
    train_loss: float | None = None
    validation_loss: float | None = None


OnProgress = Callable[[Progress], None]


class _Listener:
    """The caller's callback, spared from reports that come faster than anyone can read."""

    def __init__(self, callback: OnProgress | None) -> None:
        self.callback = callback
        self.latest = Progress("", 0.0)
        self.told_at = 0.0

    def tell(self, progress: Progress) -> None:
        news = progress.stage != self.latest.stage or progress.train_loss is not None
        due = time.monotonic() - self.told_at >= QUIET_SECONDS or progress.fraction == 1
        if self.callback and (news or due):
            self.latest, self.told_at = progress, time.monotonic()
            self.callback(progress)


@dataclass(frozen=True)
class Span:
    """A stretch of a job's progress bar. Work reports its own share, from 0 to 1."""

    listener: _Listener
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    @classmethod
    def whole(cls, callback: OnProgress | None = None, stage: str = "") -> "Span":
        return cls(_Listener(callback), stage)

    def report(self, done: float) -> None:
        self.listener.tell(Progress(self.stage, self._fraction(done), self.listener.latest.step))

    def report_losses(self, epoch: int, train: float, validation: float) -> None:
        self.listener.tell(Progress(self.stage, self._fraction(1), epoch, train, validation))

    def part(self, start: float, end: float, stage: str | None = None) -> "Span":
        return Span(self.listener, stage or self.stage, self._at(start), self._at(end))

    def stages(self, costs: Mapping[str, float]) -> list["Span"]:
        """One named part for each cost, as long as its share of the total."""
        total, done, parts = sum(costs.values()), 0.0, []
        for stage, cost in costs.items():
            parts.append(self.part(done / total, (done + cost) / total, stage))
            done += cost
        return parts

    def each(self, steps: Sequence[T]) -> Iterator[T]:
        """Yield the steps, reporting before each."""
        for done, step in enumerate(steps):
            self.report(done / len(steps))
            yield step

    def _at(self, done: float) -> float:
        return self.start + done * (self.end - self.start)

    def _fraction(self, done: float) -> float:
        return min(1.0, max(self._at(done), self.listener.latest.fraction))
