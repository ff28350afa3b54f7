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
from dataclasses import replace
from importlib.util import find_spec

import mmrnn_core
from eventlens.runs.files import reading
from eventlens.runs.queue import Placement, Tracker, resolve_device
from eventlens.runs.run import Run
from eventlens.runs.settings import Grid, admit
from eventlens_base.devices import gpus
from eventlens_base.progress import Progress
from mmrnn_core.results import SweepResults
from mmrnn_core.sweep import Outcome, Prepared, Trial, prepare, run_trials, stacks, summarise

_CONNECT_SECONDS = 5
_POLL_SECONDS = 0.2
# The summary is rewritten as trials come in, in at most this share of the sweep's time.
_SUMMARY_SHARE = 0.1


def train_sweep(run: Run, placement: Placement, tracker: Tracker) -> None:
    """Run the trials that the sweep lacks where `placement` says, and summarise them all."""
    trials = Grid(**run.wider_grid or run.grid).trials()
    outcomes = {
        it: _load_trial(run, it) for it in trials if (run.folder / _trial_file(it)).exists()
    }
    tracker.skip_to(len(outcomes) / len(trials))

    def report(running: int = 1, done: float = 0.0) -> None:
        """So many trials are `running`, of which this share is `done`."""
        first, last = (min(len(outcomes) + it, len(trials)) for it in (1, running))
        stage = f"Trials {first} to {last}" if last > first else f"Trial {first}"
        tracker.report(f"{stage} of {len(trials)}", (len(outcomes) + running * done) / len(trials))

    def write_summary() -> None:
        _write_summary(run, [outcomes[trial] for trial in trials if trial in outcomes])

    table = run.dataset.table()
    config = mmrnn_core.Config(**admit(run.kind, table, run.config))
    config = replace(config, model=run.trial_model)
    like = next(iter(outcomes.values()), None)
    prepared = prepare(table, config, like=like, on_progress=lambda at: tracker.report(at.stage))
    missing = [trial for trial in trials if trial not in outcomes]
    runner = _run_on_cluster if placement.scheduler else _run_here
    summary_due = 0.0
    shows_progress = not run.wider_grid  # A finished sweep's summary stands until all have run.
    try:
        with closing(runner(prepared, missing, placement, report)) as results:
            for stack in results:
                for outcome in stack:
                    run.write(_trial_file(outcome.trial), outcome.save)
                    outcomes[outcome.trial] = outcome
                if shows_progress and (started := time.monotonic()) > summary_due:
                    write_summary()
                    summary_due = started + (time.monotonic() - started) / _SUMMARY_SHARE
    finally:
        if len(outcomes) == len(trials) or (outcomes and shows_progress):
            write_summary()


def results(run: Run) -> SweepResults:
    """What a sweep recommends so far. It has results once its first trial has ended."""
    with reading(run.folder / "metrics.json"):
        return SweepResults.from_json(run.metrics())


def trials_being_added(run: Run) -> int:
    """How many trials a finished sweep was asked for, beyond those that its results are of."""
    return len(Grid(**run.wider_grid or run.grid).trials()) - len(Grid(**run.grid).trials())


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


def _trial_file(trial: Trial) -> str:
    return f"trials/{trial.key}.safetensors"


def _load_trial(run: Run, trial: Trial) -> Outcome:
    with reading(run.folder / _trial_file(trial)) as path:
        return Outcome.load(path)


def _write_summary(run: Run, outcomes: list[Outcome]) -> None:
    summary = summarise(outcomes)
    with run.changing():
        run.write_table("sweep.csv", summary.trials)
        run.write_table("error_by_gap.csv", summary.error_by_gap)
        run.write_table("objective.csv", summary.objective)
        run.write_table("methods.csv", summary.methods)
        run.write_metrics(summary.results.to_json())
        if run.wider_grid:
            run.amend(grid=run.wider_grid)
