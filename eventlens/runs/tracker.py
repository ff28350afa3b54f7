"""Following a job: storing its progress, and stopping it when that is asked for."""

import time
from collections.abc import Callable
from dataclasses import replace
from threading import Event

from eventlens.runs.run import LossPoint, Run, State, Status
from eventlens_base.progress import Progress

_SECONDS_BETWEEN_WRITES = 0.5
# The first moments of a run go on reading and compiling, and say little about the rest.
_FRACTION_TO_ESTIMATE_FROM = 0.03


class Halt(BaseException):
    """Ends a job early, leaving its run in `state`."""

    def __init__(self, state: State) -> None:
        self.state = state


class Tracker:
    """Stores a run's status as its job reports, and passes each one to `on_status`."""

    def __init__(self, run: Run, stopping: Event, on_status: Callable[[Status], None]) -> None:
        self._run, self._stopping, self._on_status = run, stopping, on_status
        earlier = run.status()
        self._losses = {(point.stage, point.step): point for point in earlier.losses}
        self._earlier_seconds, self._earlier_fraction = earlier.seconds, earlier.fraction
        self._status = replace(earlier, state=State.RUNNING, stage="")
        self._started = self._written = time.monotonic()
        self._pace_since = (self._started, 0.0)

    def follow(self, progress: Progress) -> None:
        """Take a core's report of its progress, with any losses in it."""
        if progress.train_loss is not None or progress.validation_loss is not None:
            self._losses[progress.stage, progress.step] = LossPoint(
                progress.stage, progress.step, progress.train_loss, progress.validation_loss
            )
        self.report(progress.stage, progress.fraction)

    def report(self, stage: str, fraction: float | None = None) -> None:
        """Note where the job is. Raises `Halt` if it was cancelled or the program is closing."""
        if self._stopping.is_set():
            raise Halt(State.INTERRUPTED)
        now = time.monotonic()
        if fraction is None:
            fraction = self._status.fraction
        elif fraction <= self._earlier_fraction:
            # What a resumed run reads from its checkpoint says nothing about its pace.
            self._pace_since = (now, self._earlier_fraction)
        is_due = stage != self._status.stage or now - self._written > _SECONDS_BETWEEN_WRITES
        self._status = replace(self._status, stage=stage, fraction=fraction)
        if self._run.cancel_flag.exists():
            raise Halt(State.CANCELLED)
        if is_due:
            self._write(self._seconds_left())

    def end(self, state: State, error: str = "") -> Status:
        """Store and return the last status, with the cause if the run failed."""
        fraction = 1.0 if state is State.FINISHED else self._status.fraction
        self._status = replace(self._status, state=state, error=error, fraction=fraction)
        return self._write(seconds_left=None)

    def _seconds_left(self) -> float | None:
        """Extrapolated from the pace of this attempt."""
        since, start = self._pace_since
        progress = self._status.fraction - start
        if progress < _FRACTION_TO_ESTIMATE_FROM:
            return None
        return (time.monotonic() - since) * (1 - self._status.fraction) / progress

    def _write(self, seconds_left: float | None) -> Status:
        self._written = time.monotonic()
        status = replace(
            self._status,
            seconds=self._earlier_seconds + self._written - self._started,
            seconds_left=seconds_left,
            losses=list(self._losses.values()),
        )
        self._run.write_status(status)
        self._on_status(status)
        return status
