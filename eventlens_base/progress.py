"""Telling the caller how far a job has come, and letting the caller stop it by raising.

A job's entry point opens `reporting`, and gives each of its steps a `part` of the progress bar.
A loop that takes time goes through `each`, and so fills whichever part it is running in:

    with progress.reporting(on_progress, "Reading"):
        with progress.part(0.2, 1, "Training"):
            for batch in progress.each(batches):
                ...

The current part is a context variable, so no function needs an argument for it. Outside
`reporting`, nothing is reported.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")
_SHORTEST_PAUSE = 0.1  # seconds between reports that carry nothing but a new fraction
_LONGEST_PAUSE = 0.5  # after which the last report is repeated


@dataclass(frozen=True)
class Progress:
    stage: str  # in plain words
    fraction: float  # of the whole job
    step: int = 0  # training steps or epochs so far
    train_loss: float | None = None  # the losses are set where they make a point of a curve
    validation_loss: float | None = None
    edges: pd.DataFrame | None = None  # set once by LANTERN: a provisional network, best first


OnProgress = Callable[[Progress], object]


@contextmanager
def reporting(on_progress: OnProgress | None, stage: str = "") -> Iterator[None]:
    """Send the progress of the block to `on_progress`, from 0 to 1, beginning in `stage`.

    While one step takes seconds, such as a huge sort or Numba's first compilation, a thread
    repeats the last report. What the callback raises there is raised again at the block's next
    report. Without a callback, the block reports to the job that it runs in, if there is one.
    """
    if on_progress is None:
        yield
        return
    listener = _Listener(on_progress, stage)
    with Part(listener, stage):
        report(0)
        with listener.repeating():
            yield
    listener.advance(listener.now.stage, 1, None)


def part(start: float, end: float, stage: str | None = None) -> "Part":
    """Give the block the stretch from `start` to `end` of the current part, and a new `stage`.

    In `part(0, 0)` the bar stands still, and the job can still be cancelled.
    """
    outer = _current_part()
    return Part(outer.listener, stage or outer.stage, outer.at(start), outer.at(end))


def stages(costs: Mapping[str, float]) -> dict[str, "Part"]:
    """A `part` for each named stage, as long as its share of the `costs`."""
    bounds = _bounds(list(costs.values()))
    return {stage: part(*bounds[index], stage) for index, stage in enumerate(costs)}


def each(steps: Sequence[T]) -> Iterator[T]:
    """Yield the steps, reporting before each. They share the current part equally, and what the
    body of the loop reports falls within its own step's share."""
    # The part is narrowed in place, because a generator that is left early by an exception is
    # closed at some later time, when it must not reset the context variable.
    current = _current_part()
    whole = replace(current)
    try:
        for done, step in enumerate(steps):
            current.start = whole.at(done / len(steps))
            current.end = whole.at((done + 1) / len(steps))
            current.report(0)
            yield step
    finally:
        current.start, current.end = whole.start, whole.end


def report(done: float, *, step: int | None = None, **news: Any) -> None:
    """Say that the share `done` of the current part is done, and raise if the job is cancelled.

    `step` and `news` are further fields of `Progress`. News reach the caller once and at once.
    """
    _current_part().report(done, step, **news)


def parallel(works: Sequence[Callable[[], T]], costs: Sequence[float], threads: int) -> list[T]:
    """Call the `works` on up to `threads` threads, and return their results in order.

    They share the current part by their `costs`. If one fails or the job is cancelled, the others
    stop at their next report.
    """
    if threads == 1:  # Memory that another thread has freed would not be used again by this one.
        results = []
        for work, (start, end) in zip(works, _bounds(costs), strict=True):
            with part(start, end):
                report(0)
                results.append(work())
        return results
    fractions, stopping = np.zeros(len(works)), False

    def run(index: int) -> T:
        def follow(progress: Progress) -> None:
            if stopping:
                raise CancelledError
            fractions[index] = progress.fraction

        with Part(_Listener(follow, "")):
            report(0)
            result = works[index]()
            report(1)
        return result

    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(run, index) for index in range(len(works))]
        try:
            waiting = set(futures)
            while waiting:
                report(float(np.average(fractions, weights=costs)))
                done, waiting = wait(waiting, _SHORTEST_PAUSE, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            stopping = True
    return [future.result() for future in futures]


class _Listener:
    """The caller's callback. It never runs twice at once, nor again after it has raised."""

    def __init__(self, callback: OnProgress | None, stage: str) -> None:
        self._callback = callback or (lambda progress: None)
        self._lock = threading.Lock()
        self._raised: BaseException | None = None
        self.now = Progress(stage, 0.0)
        self.told_at = -_LONGEST_PAUSE

    def advance(self, stage: str, fraction: float, step: int | None, **news: Any) -> None:
        before, fraction = self.now, min(1.0, max(fraction, self.now.fraction))
        self.now = Progress(stage, fraction, before.step if step is None else step)
        is_due = time.monotonic() - self.told_at > _SHORTEST_PAUSE
        if is_due or news or self._raised or stage != before.stage or fraction == 1:
            self.tell(**news)

    def tell(self, **news: Any) -> None:
        with self._lock:
            if self._raised:
                raise self._raised
            try:
                self._callback(replace(self.now, **news))
            except BaseException as error:
                self._raised = error
                raise
            self.told_at = time.monotonic()

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """Repeat the last report from a thread whenever the block is silent for too long."""
        closed = threading.Event()

        def repeat() -> None:
            while not closed.wait(_LONGEST_PAUSE / 2):
                if time.monotonic() - self.told_at > _LONGEST_PAUSE:
                    try:
                        self.tell()
                    except BaseException:  # `tell` has kept it for the job's own thread.
                        return

        thread = threading.Thread(target=repeat, name="progress", daemon=True)
        thread.start()
        try:
            yield
        finally:
            closed.set()
            thread.join()


@dataclass
class Part:
    """A stretch of a job's progress bar. It is the current one inside `with`."""

    listener: _Listener | None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def __enter__(self) -> None:
        self._token = _CURRENT.set(replace(self))  # a copy, since `each` narrows it

    def __exit__(self, *error: object) -> None:
        _CURRENT.reset(self._token)

    def at(self, done: float) -> float:
        """The fraction of the whole job at which the share `done` of this part is reached."""
        return self.end if done == 1 else self.start + done * (self.end - self.start)

    def report(self, done: float, step: int | None = None, **news: Any) -> None:
        """As the function `report`, for this part."""
        if self.listener:
            self.listener.advance(self.stage, self.at(done), step, **news)


_CURRENT: ContextVar[Part] = ContextVar("part of the progress bar")


def _current_part() -> Part:
    return _CURRENT.get(Part(None))


def _bounds(costs: Sequence[float]) -> list[tuple[float, float]]:
    """Where each cost starts and ends, as shares of their total."""
    total = sum(costs)
    return list(pairwise(done / total for done in accumulate(costs, initial=0)))
