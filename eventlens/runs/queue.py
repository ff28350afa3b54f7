"""Where a run trains, and taking it from queued to one of its ends, at once or in the background.

The command line calls `mark_queued` and `execute` itself. The dashboard leaves both to `QUEUE`,
which has one thread and one line of waiting runs for each device. Either way, the job reports to a
`Tracker`, which stores its progress and stops it when that is asked for.
"""

import atexit
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from threading import Event, Lock, Thread

from eventlens.failures import EXPECTED, describe
from eventlens.runs.dataset import Dataset
from eventlens.runs.run import LossPoint, Run, RunKind, Settings, State, Status
from eventlens_base.devices import gpu_fault, gpus, has_driver_but_no_cuda
from eventlens_base.files import naming, remove_leftovers
from eventlens_base.progress import Progress
from eventlens_base.storage import is_outdated
from lantern_core.models import MODEL_TABLE

_RESERVE_BYTES = 1 << 20
_SECONDS_BETWEEN_WRITES = 0.5
# The first moments of a run go on reading and compiling, and say little about the rest.
_FRACTION_TO_ESTIMATE_FROM = 0.03
# Below this many events or orders, training is short and its steps are small, so starting CUDA and
# launching kernels would use up the gain. It is an estimate, which no GPU has confirmed.
_FEWEST_ROWS_FOR_A_GPU = 100_000
_NO_CUDA = (
    "This machine has NVIDIA’s driver, but its torch was built without CUDA. To use the GPU, "
    "install a CUDA build of torch from pytorch.org."
)


@dataclass(frozen=True)
class Placement:
    """A device of this machine or, for a sweep, a Dask cluster.

    It is chosen each time a run starts and never stored, so that no imported run can name a host.
    """

    device: str = "auto"
    scheduler: str = ""  # A Dask scheduler's address. The device is then that of its workers.
    spared: str = ""  # why `suiting` chose the CPU, if it did

    def __post_init__(self) -> None:
        if not self.scheduler and self.device != "auto":
            resolve_device(self.device)

    def suiting(self, kind: RunKind, settings: Settings, dataset: Dataset) -> "Placement":
        """This placement, or the CPU where a GPU would not help such a run. None is started."""
        report = dataset.report
        if kind == "network":
            model = MODEL_TABLE.get(settings["model"])
            is_neural, rows, unit = not model or bool(model.generator), report.kept, "events"
        else:
            is_neural, rows, unit = report.counts["items"] > 0, report.counts["orders"], "orders"
        if not is_neural:
            return replace(self, device="cpu", spared="Nothing in this run can use a GPU.")
        if self.device == "auto" and rows < _FEWEST_ROWS_FOR_A_GPU and (self.scheduler or gpus()):
            spared = f"A GPU is unlikely to be faster on under {_FEWEST_ROWS_FOR_A_GPU:,} {unit}."
            return replace(self, device="cpu", spared=spared)
        return self

    @property
    def name(self) -> str:
        """The device or the cluster. Runs whose placements have the same name take turns."""
        return f"cluster at {self.scheduler}" if self.scheduler else resolve_device(self.device)

    @property
    def notice(self) -> str:
        """What to repair, if `auto` fell back on the CPU on a machine with a GPU. Else blank."""
        return _gpu_faults(gpus()) if self.device == "auto" and self.name == "cpu" else ""

    @property
    def why_no_gpu(self) -> str:
        """Why this is the CPU. Blank if it is a GPU or a cluster."""
        if self.name != "cpu":
            return ""
        if self.device == "auto":
            return self.notice or "No GPU with CUDA was found."
        return self.spared or "The CPU was chosen."


def resolve_device(wish: str, start: int = 0) -> str:
    """The working device that `wish` (auto, cpu, cuda or cuda:N) stands for, or `ValueError`.

    For auto and cuda, the GPUs are tried in turn from number `start`, until one works.
    """
    if wish == "cpu":  # Looking for GPUs loads torch.
        return wish
    present = gpus()
    in_turn = [present[(start + step) % len(present)] for step in range(len(present))]
    wanted = [gpu for gpu in in_turn if wish in ("auto", "cuda", gpu)]
    if working := next((gpu for gpu in wanted if not gpu_fault(gpu)), None):
        return working
    if wish == "auto":
        return "cpu"
    cause = _gpu_faults(wanted) or f"There is no device “{wish}” on this machine."
    others = [gpu for gpu in present if gpu not in wanted]
    raise ValueError(f"{cause} Choose {' or '.join(['auto', *others, 'cpu'])}.")


def _gpu_faults(broken: list[str]) -> str:
    if has_driver_but_no_cuda():
        return _NO_CUDA
    return " ".join(f"The GPU {gpu} cannot be used: {gpu_fault(gpu)}." for gpu in broken)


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
    elif run.wider_grid:
        status = replace(status, fraction=0.0)
        restart = "It keeps its finished trials, and runs those that were added."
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

    def skip_to(self, fraction: float) -> None:
        """Note how much was done before this attempt, which says nothing about its pace."""
        self._earlier_fraction = fraction
        self._status = replace(self._status, fraction=fraction)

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
            placement = placement.suiting(run.kind, run.config, run.dataset)
            mark_queued(run, placement)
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
