"""Independent pieces of work on threads, behind one stretch of the progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TypeVar

import numpy as np

from eventlens_base.progress import Progress, Span

T = TypeVar("T")
_PAUSE = 0.1  # seconds between reports


def in_threads(
    works: Sequence[Callable[[Span], T]], costs: Sequence[float], threads: int, span: Span
) -> list[T]:
    """The results, in order. If one piece fails or the job is cancelled, the others stop at
    their next report."""
    if threads == 1:  # Memory that another thread has freed would not be used again by this one.
        parts = span.stages({str(index): cost for index, cost in enumerate(costs)}).values()
        return [
            work(replace(part, stage=span.stage)) for work, part in zip(works, parts, strict=True)
        ]
    fractions, stopping = np.zeros(len(works)), False

    def run(index: int) -> T:
        def follow(progress: Progress) -> None:
            if stopping:
                raise CancelledError
            fractions[index] = progress.fraction

        own = Span.whole(follow)
        own.report(0)
        result = works[index](own)
        own.report(1)
        return result

    with ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(run, index) for index in range(len(works))]
        try:
            waiting = set(futures)
            while waiting:
                span.report(float(np.average(fractions, weights=costs)))
                done, waiting = wait(waiting, _PAUSE, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            stopping = True
    return [future.result() for future in futures]
