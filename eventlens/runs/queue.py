"""Background training: one thread and one line of waiting runs for each device."""

import atexit
import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from threading import Event, Lock, Thread

from eventlens.runs.execution import execute, mark_queued
from eventlens.runs.placement import Placement
from eventlens.runs.run import Run
from eventlens.runs.status import State


@dataclass(frozen=True)
class _Entry:
    run: Run
    placement: Placement
    claim: ExitStack


class Queue:
    """Holds each run's claim from `submit` to its end, so other processes see it as active."""

    def __init__(self) -> None:
        self._guard = Lock()
        self._waiting: list[_Entry] = []
        self._workers: dict[str, Thread] = {}
        self._stopping = Event()
        atexit.register(self.shutdown)

    def submit(
        self, run: Run, placement: Placement, prepare: Callable[[], None] = lambda: None
    ) -> None:
        """Queue a new or unfinished run. `prepare` may change it once it is claimed."""
        with ExitStack() as claim:
            claim.enter_context(run.claimed())
            prepare()
            mark_queued(run, placement := placement.suiting(run))
            with self._guard:
                self._waiting.append(_Entry(run, placement, claim.pop_all()))
                if (lane := placement.name) not in self._workers:
                    # A daemon, because Python joins other threads before it calls `shutdown`.
                    self._workers[lane] = Thread(target=self._work, args=[lane], daemon=True)
                    self._workers[lane].start()

    def cancel(self, run: Run) -> None:
        """Stop a run, whichever process trains it."""
        with self._guard:
            entry = self._take(lambda entry: entry.run.folder == run.folder)
        if entry:
            with entry.claim:
                run.write_status(replace(run.status(), state=State.CANCELLED))
        else:
            run.cancel_flag.touch()

    def join(self) -> None:
        """Wait until every run submitted so far has ended."""
        for worker in list(self._workers.values()):
            worker.join()

    def shutdown(self) -> None:
        """Interrupt every run, keeping its checkpoint, and wait for the threads."""
        self._stopping.set()
        self.join()

    def _take(self, matches: Callable[[_Entry], bool]) -> _Entry | None:
        if entry := next(filter(matches, self._waiting), None):
            self._waiting.remove(entry)
        return entry

    def _work(self, lane: str) -> None:
        while True:
            with self._guard:
                entry = self._take(lambda entry: entry.placement.name == lane)
                if entry is None:
                    del self._workers[lane]
                    return
            try:
                with entry.claim:
                    execute(entry.run, entry.placement, self._stopping)
            except Exception:
                logging.getLogger(__name__).exception("Could not store the end of %s", entry.run.id)


# A module's object outlives Streamlit's sessions and caches.
QUEUE = Queue()
