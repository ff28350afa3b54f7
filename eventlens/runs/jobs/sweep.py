"""Train every setting of a grid, storing each trial as it ends, so that a sweep can go on later."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace

import mmrnn_core
from eventlens.runs.admission import admit
from eventlens.runs.files import reading
from eventlens.runs.grid import Grid
from eventlens.runs.jobs.cluster import run_on_cluster
from eventlens.runs.placement import Placement, resolve_device
from eventlens.runs.run import Run
from eventlens.runs.tracker import Tracker
from mmrnn_core.models import FORMAT_1_DEFAULT
from mmrnn_core.sweep import Outcome, Prepared, Trial, prepare, run_trial, summarise

# The summary is rewritten as trials come in, in at most this share of the sweep's time.
_SUMMARY_SHARE = 0.1


def train_sweep(run: Run, placement: Placement, tracker: Tracker) -> None:
    trials = Grid(**run.wider_grid or run.grid).trials()
    outcomes = {it: _load(run, it) for it in trials if (run.folder / _name(it)).exists()}

    def report(share_of_trial: float) -> None:
        stage = f"Trial {min(len(outcomes) + 1, len(trials))} of {len(trials)}"
        tracker.report(stage, (len(outcomes) + share_of_trial) / len(trials))

    def write_summary() -> None:
        _write_summary(run, [outcomes[trial] for trial in trials if trial in outcomes])

    table = run.dataset.table()
    config = mmrnn_core.Config(**admit(run.kind, table, run.config))
    if run.first_format == 1:  # New trials must be of the same network as its stored ones.
        config = replace(config, model=FORMAT_1_DEFAULT)
    prepared = prepare(table, config, on_progress=lambda at: tracker.report(at.stage))
    missing = [trial for trial in trials if trial not in outcomes]
    runner = run_on_cluster if placement.scheduler else _run_here
    summary_due = 0.0
    shows_progress = not run.wider_grid  # A finished sweep's summary stands until all have run.
    try:
        with closing(runner(prepared, missing, placement, report)) as results:
            for outcome in results:
                run.write(_name(outcome.trial), outcome.save)
                outcomes[outcome.trial] = outcome
                if shows_progress and (started := time.monotonic()) > summary_due:
                    write_summary()
                    summary_due = started + (time.monotonic() - started) / _SUMMARY_SHARE
    finally:
        if len(outcomes) == len(trials) or (outcomes and shows_progress):
            write_summary()


def _run_here(
    prepared: Prepared, trials: list[Trial], placement: Placement, report: Callable[[float], None]
) -> Generator[Outcome]:
    device = resolve_device(placement.device)
    for trial in trials:
        report(0.0)
        yield run_trial(prepared, trial, device=device, on_progress=lambda at: report(at.fraction))


def _name(trial: Trial) -> str:
    return f"trials/{trial.key}.safetensors"


def _load(run: Run, trial: Trial) -> Outcome:
    with reading(run.folder / _name(trial)) as path:
        return Outcome.load(path)


def _write_summary(run: Run, outcomes: list[Outcome]) -> None:
    summary = summarise(outcomes)
    with run.changing():
        run.write_table("sweep.csv", summary.trials)
        run.write_table("error_by_gap.csv", summary.error_by_gap)
        run.write_table("objective.csv", summary.objective)
        run.write_table("methods.csv", summary.methods)
        run.write_metrics({"recommendation": summary.recommendation})
        if run.wider_grid:
            run.amend(grid=run.wider_grid)
