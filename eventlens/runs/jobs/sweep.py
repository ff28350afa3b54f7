"""Train every setting of a grid, here or on a Dask cluster.

Trials train in stacks. Each is stored as its stack ends, so that a sweep can go on later, or be
given more values.
"""

import os
import pickle
import secrets
import time
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import asdict, replace
from importlib.util import find_spec

import pandas as pd

import mmrnn_core
from eventlens.runs.files import reading
from eventlens.runs.queue import Placement, Tracker, resolve_device
from eventlens.runs.run import Run
from eventlens.runs.settings import Grid, admit
from eventlens_base.devices import gpus
from eventlens_base.progress import OnProgress, Progress
from mmrnn_core import paper
from mmrnn_core.paper import Experiment, PaperFigures
from mmrnn_core.results import SweepResults
from mmrnn_core.sweep import Outcome, Prepared, Trial, prepare, run_trials, stacks, summarise

_CONNECT_SECONDS = 5
_POLL_SECONDS = 0.2
# The summary is rewritten as trials come in, in at most this share of the sweep's time.
_SUMMARY_SHARE = 0.1
_PREFIXES = ("", "topic_")  # of the trials' files, by experiment. Only the paper has a second.


class _Trials:
    """One experiment's trials: what they train on, and the outcomes that the run has of them."""

    def __init__(self, run: Run, experiment: Experiment, prefix: str) -> None:
        self._run, self._config = run, experiment.config
        self._files = {it: f"trials/{prefix}{it.key}.safetensors" for it in experiment.trials}
        self._ended: dict[Trial, Outcome] = {}
        for trial, file in self._files.items():
            if (run.folder / file).exists():
                with reading(run.folder / file) as path:
                    self._ended[trial] = Outcome.load(path)

    @property
    def outcomes(self) -> list[Outcome]:
        return [self._ended[trial] for trial in self._files if trial in self._ended]

    @property
    def missing(self) -> list[Trial]:
        return [trial for trial in self._files if trial not in self._ended]

    def prepare(self, table: pd.DataFrame, on_progress: OnProgress) -> Prepared:
        like = next(iter(self._ended.values()), None)
        return prepare(table, self._config, like=like, on_progress=on_progress)

    def add(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            self._run.write(self._files[outcome.trial], outcome.save)
            self._ended[outcome.trial] = outcome


def train_sweep(run: Run, placement: Placement, tracker: Tracker) -> None:
    """Run the trials that the sweep lacks where `placement` says, and summarise them all."""
    grid, table = Grid(**run.wider_grid or run.grid), run.dataset.table()
    experiments = grid.experiments(replace(mmrnn_core.Config(**run.config), model=run.trial_model))
    for experiment in experiments:
        admit(run.kind, table, asdict(experiment.config))
    parts = [_Trials(run, *each) for each in zip(experiments, _PREFIXES, strict=False)]
    total, ended = grid.size, sum(len(part.outcomes) for part in parts)
    tracker.skip_to(ended / total)

    def report(running: int = 1, done: float = 0.0) -> None:
        """So many trials are `running`, of which this share is `done`."""
        first, last = (min(ended + it, total) for it in (1, running))
        stage = f"Trials {first} to {last}" if last > first else f"Trial {first}"
        tracker.report(f"{stage} of {total}", (ended + running * done) / total)

    prepared = [part.prepare(table, lambda at: tracker.report(at.stage)) for part in parts]
    runner = _run_on_cluster if placement.scheduler else _run_here
    summary_due = 0.0
    shows_progress = not run.wider_grid  # A finished sweep's summary stands until all have run.
    try:
        for part, data in zip(parts, prepared, strict=True):
            with closing(runner(data, part.missing, placement, report)) as results:
                for stack in results:
                    part.add(stack)
                    ended += len(stack)
                    if shows_progress and (started := time.monotonic()) > summary_due:
                        _write_summary(run, parts[0].outcomes)
                        summary_due = started + (time.monotonic() - started) / _SUMMARY_SHARE
    finally:
        if ended == total and grid.paper:
            basic, topic = (part.outcomes for part in parts)
            _write_summary(run, basic, paper.figures(basic, topic, prepared[-1]))
        elif ended == total or (parts[0].outcomes and shows_progress):
            _write_summary(run, parts[0].outcomes)


def results(run: Run) -> SweepResults:
    """What a sweep recommends so far. It has results once its first trial has ended."""
    with reading(run.folder / "metrics.json"):
        return SweepResults.from_json(run.metrics())


def trials_being_added(run: Run) -> int:
    """How many trials a finished sweep was asked for, beyond those that its results are of."""
    return Grid(**run.wider_grid or run.grid).size - Grid(**run.grid).size


def _run_here(
    prepared: Prepared, trials: list[Trial], placement: Placement, report: Callable[..., None]
) -> Generator[list[Outcome]]:
    device = resolve_device(placement.device)

    def follow(at: Progress) -> None:
        report(len(stack), at.fraction)

    for stack in stacks(prepared, trials):
        yield run_trials(prepared, stack, device=device, on_progress=follow)


def _run_on_cluster(
    prepared: Prepared, trials: list[Trial], placement: Placement, report: Callable[..., None]
) -> Generator[list[Outcome]]:
    """Yield each stack's outcomes as a worker finishes it. No disk is shared with the cluster."""
    if find_spec("distributed") is None:
        raise ValueError("A cluster needs Dask. Install it with: pip install 'eventlens[cluster]'")
    from distributed import Client, as_completed

    try:
        client = Client(placement.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at “{placement.scheduler}”: {error}") from None
    with client, warnings.catch_warnings(action="ignore", category=UserWarning):
        # Sent once, as a task. The scheduler keeps a task, whereas scattered data would be lost
        # with the workers that hold it. Dask warns about the size of such a task.
        data = client.submit(pickle.loads, pickle.dumps(prepared), pure=False)
        name, threads = f"trials-{secrets.token_hex(4)}", sum(client.nthreads().values())
        pending = as_completed(
            [
                client.submit(_run_on_worker, data, stack, placement.device, key=(name, number))
                for number, stack in enumerate(stacks(prepared, trials, at_least=threads))
            ],
            loop=client.loop,
        )
        while not pending.is_empty():
            report()
            if client.status != "running":
                raise ValueError(f"The connection to “{placement.scheduler}” was lost.")
            for future in pending.next_batch(block=False):
                yield future.result()
            time.sleep(_POLL_SECONDS)


def _run_on_worker(prepared: Prepared, stack: list[Trial], device: str) -> list[Outcome]:
    """The workers of one machine share out its GPUs, unless each was told which are its own."""
    is_shared = device != "cpu" and len(gpus()) > 1 and "CUDA_VISIBLE_DEVICES" not in os.environ
    start = _place_on_machine() if is_shared else 0
    return run_trials(prepared, stack, device=resolve_device(device, start))


def _place_on_machine() -> int:
    """This worker's number, from 0, among those that its machine has now."""
    from distributed import get_client, get_worker
    from distributed.comm import get_address_host

    own = get_worker().contact_address or get_worker().address
    earlier = (address for address in get_client().nthreads() if address < own)
    return sum(get_address_host(address) == get_address_host(own) for address in earlier)


def _write_summary(run: Run, outcomes: list[Outcome], figures: PaperFigures | None = None) -> None:
    summary = summarise(outcomes)
    with run.changing():
        run.write_table("sweep.csv", summary.trials)
        run.write_table("error_by_gap.csv", summary.error_by_gap)
        run.write_table("objective.csv", summary.objective)
        run.write_table("methods.csv", summary.methods)
        for name, table in figures.tables.items() if figures else ():
            run.write_table(f"{name}.csv", table)
        run.write_metrics((figures or summary).results.to_json())
        if run.wider_grid:
            run.amend(grid=run.wider_grid)
