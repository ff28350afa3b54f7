"""Telling the caller how far a fit has come, and letting the caller stop it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

Tick = Callable[[float], None]  # takes the share of some piece of work that is done

_SHORTEST_PAUSE = 0.1  # seconds between reports that carry nothing but a new fraction
_LONGEST_PAUSE = 0.5


@dataclass(frozen=True)
class Progress:
    stage: str  # in plain words
    fraction: float  # of the whole fit
    step: int = 0  # training steps so far
    train_loss: float | None = None  # the losses are set where they make a point of a curve
    validation_loss: float | None = None
    edges: pd.DataFrame | None = None  # set once, early: a provisional network, best edge first


def silent(done: float) -> None:
    """The tick of work that nobody watches."""


def part(tick: Tick, index: float, count: float) -> Tick:
    """The tick for one of `count` equal parts of the work."""
    return lambda done: tick((index + done) / count)


class Reporter:
    """Turns the ticks of each stage into `Progress` for the whole fit.

    One sort of a huge log, or Numba's first compilation, can take seconds. Meanwhile a thread
    repeats the last report, and what the callback raises there is raised again at the next tick.
    The callback never runs twice at once.
    """

    def __init__(self, on_progress: Callable[[Progress], object] | None, first_stage: str) -> None:
        self._on_progress = on_progress or (lambda progress: None)
        self._now = Progress(first_stage, 0.0)
        self._spans: dict[str, tuple[float, float]] = {first_stage: (0.0, 0.0)}
        self._sent_at = time.monotonic()
        self._raised: BaseException | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, name="lantern-progress", daemon=True)

    def __enter__(self) -> Self:
        self._send()
        self._heartbeat.start()
        return self

    def __exit__(self, error_type: type | None, *details: object) -> None:
        self._closed.set()
        self._heartbeat.join()
        if error_type is None:
            self._now = replace(self._now, fraction=1.0)
            self._send()

    def plan(self, costs: dict[str, float]) -> None:
        """Share the whole among these stages, in their order, by the time that each should take."""
        start, total = 0.0, sum(costs.values())
        for stage, cost in costs.items():
            self._spans[stage] = (start / total, cost / total)
            start += cost

    def begin(self, stage: str) -> None:
        self._now = Progress(stage, self._spans[stage][0], self._now.step)
        self._send()

    def tick(self, done: float) -> None:
        start, width = self._spans[self._now.stage]
        fraction = min(max(start + width * done, self._now.fraction), 1.0)
        self._now = replace(self._now, fraction=fraction)
        if self._raised or time.monotonic() - self._sent_at > _SHORTEST_PAUSE:
            self._send()

    def losses(self, step: int, train: float | None, validation: float) -> None:
        self._now = replace(self._now, step=step)
        self._send(train_loss=train, validation_loss=validation)

    def show(self, edges: pd.DataFrame) -> None:
        self._send(edges=edges)

    def _send(self, **news: Any) -> None:
        with self._lock:
            if self._raised:
                raise self._raised
            try:
                self._on_progress(replace(self._now, **news))
            except BaseException as error:
                self._raised = error
                raise
            self._sent_at = time.monotonic()

    def _beat(self) -> None:
        while not self._closed.wait(_LONGEST_PAUSE / 2):
            if time.monotonic() - self._sent_at > _LONGEST_PAUSE:
                try:
                    self._send()
                except BaseException:
                    return  # `_send` has kept it for the fit's own thread
