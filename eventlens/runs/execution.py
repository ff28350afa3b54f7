"""Taking a run from queued to one of its ends. The queue and the command line both do it here."""

import logging
from collections.abc import Callable
from dataclasses import replace
from threading import Event

from eventlens.failures import EXPECTED, describe
from eventlens.runs.files import remove_leftovers
from eventlens.runs.jobs import run_job
from eventlens.runs.placement import Placement
from eventlens.runs.run import Run
from eventlens.runs.status import State, Status
from eventlens.runs.tracker import Halt, Tracker
from eventlens_base.checkpoint import is_outdated
from eventlens_base.files import naming

_RESERVE_BYTES = 1 << 20


def mark_queued(run: Run, placement: Placement) -> None:
    """The first step after claiming a run, new or resumed."""
    run.cancel_flag.unlink(missing_ok=True)
    remove_leftovers(run.folder)
    run.upgrade()
    status, start = run.status(), ""
    if is_outdated(run.checkpoint):
        run.clear_checkpoint()
        status = Status()
        start = "It restarts from its stored data, as its checkpoint is from an earlier release."
    elif any(run.folder.glob("trials/*.safetensors")):
        start = "It resumes, and keeps its finished trials."
    elif run.checkpoints():
        start = "It resumes from its last checkpoint."
    elif status.seconds:
        status = Status()
        start = "It restarts from its stored data, as it stopped before its first checkpoint."
    notice = f"{placement.notice} {start}".strip()
    run.write_status(
        replace(status, state=State.QUEUED, device=placement.name, error="", notice=notice)
    )


def execute(
    run: Run,
    placement: Placement,
    stopping: Event,
    on_status: Callable[[Status], None] = lambda _: None,
) -> Status:
    """Train a run that the caller has claimed, from its checkpoint if it has one."""
    tracker = Tracker(run, stopping, on_status)
    # Space that is given back at the end, so that even a full disk can be reported as the cause.
    reserve = run.folder / ".reserve"
    state, cause = State.FINISHED, ""
    try:
        with naming(run.folder):
            reserve.write_bytes(bytes(_RESERVE_BYTES))
        tracker.report("Reading the data")
        run_job(run, placement, tracker)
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
