"""Taking a run from queued to one of its ends, at once or in the background.

The command line calls `mark_queued` and `execute` itself. The dashboard leaves both to `QUEUE`,
which has one thread and one line of waiting runs for each device.
"""

import atexit
import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from threading import Event, Lock, Thread

from eventlens.failures import EXPECTED, describe
from eventlens.runs.placement import Placement
from eventlens.runs.run import Run, State, Status
from eventlens.runs.tracker import Halt, Tracker
from eventlens_base.files import naming, remove_leftovers
from eventlens_base.storage import is_outdated

_RESERVE_BYTES = 1 << 20


def mark_queued(run: Run, placement: Placement) -> None:
    """Store that a claimed run, new or resumed, waits for its placement, and how it will start."""
    run.cancel_flag.unlink(missing_ok=True)
    remove_leftovers(run.folder)
    run.stamp_release()
    status, restart = run.status(), ""
    if is_outdated(run.checkpoint):
        run.clear_checkpoint()
        status = Status()
        restart = "It restarts from its stored data, as its checkpoint is from an earlier release."
    elif any(run.folder.glob("trials/*.safetensors")):
        restart = "It resumes, and keeps its finished trials."
    elif run.checkpoints():
        restart = "It resumes from its last checkpoint."
    elif status.seconds:
        status = Status()
        restart = "It restarts from its stored data, as it stopped before its first checkpoint."
    status = replace(status, state=State.QUEUED, device=placement.name, error="")
    run.write_status(replace(status, remark=placement.notice, restart=restart))


def execute(
    run: Run,
    placement: Placement,
    stopping: Event,
    on_status: Callable[[Status], None] = lambda _: None,
) -> Status:
    """Train a run that the caller has claimed, from its checkpoint if it has one.

    Setting `stopping` interrupts it, and `on_status` gets each status as it is stored. Returns the
    last one, which says whether the run finished, failed or was stopped.
    """
    tracker = Tracker(run, stopping, on_status)
    # Space that is given back at the end, so that even a full disk can be reported as the cause.
    reserve = run.folder / ".reserve"
    state, cause = State.FINISHED, ""
    try:
        with naming(run.folder):
            reserve.write_bytes(bytes(_RESERVE_BYTES))
        tracker.report("Reading the data")
        # Only this kind's job is imported, since the others may bring in torch.
        job = resolve_name(f"eventlens.runs.jobs.{run.kind}:train_{run.kind}")
        job(run, placement, tracker)
    except Halt as halt:
        state = halt.state
    except KeyboardInterrupt:
        state = State.INTERRUPTED
    except Exception as error:
        if not isinstance(error, EXPECTED):
            logging.getLogger(__name__).exception("The run %s failed", run.id)
        state, cause = State.FAILED, describe(error)
    reserve.unlink(missing_ok=True)
    run.cancel_flag.unlink(missing_ok=True)
    status = tracker.end(state, cause)
    if state is State.FINISHED:
        run.clear_checkpoint()
    return status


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
