"""The commands for event logs: `network`, `next`, `open-sequences` and `generate`."""

import sys
from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Argument, BadParameter, Option

from eventlens.charts.clock import Clock
from eventlens.cli import flags
from eventlens.cli.flags import read_later, with_intake_flags, with_setting_flags
from eventlens.cli.messages import say, warn
from eventlens.cli.training import open_run, train
from eventlens.findings.endings import backtest_finding, listing_note, open_count
from eventlens.findings.events import truth_finding, unknown_warning
from eventlens.findings.evidence import log_notes
from eventlens.intake import Options, read_edges, read_topology, write_csv
from eventlens.intake.clock import read_span
from eventlens.periods import with_file_clock
from eventlens.runs import Run
from eventlens.runs.jobs.network import (
    check_topology,
    check_truth,
    load_network,
    results,
    topology_warning,
    truth_warning,
)
from eventlens.runs.queue import Placement
from eventlens.runs.run import TOPOLOGY, TRUTH, Inputs, Settings
from eventlens.runs.settings import settings_of
from lantern_core.analysis.endings import TIME_COLUMNS

_MOST_CASCADES = 10_000_000


@with_intake_flags
@with_setting_flags(settings_of("network"))
def network(
    files: flags.Files,
    intake: Options,
    settings: Settings,
    out: flags.Out = None,
    truth: Annotated[
        Path | None, Option(metavar="EDGES", help="A true network, used for scoring only.")
    ] = None,
    topology: Annotated[
        Path | None,
        Option(metavar="LINKS", help="source,target: sequences between which events can spread."),
    ] = None,
    device: flags.Device = "auto",
    name: flags.Name = None,
    replace: flags.Replace = False,
) -> None:
    """Recover who triggers whom from an event log."""
    placement = Placement(device)
    run = open_run(
        "network",
        files,
        intake,
        settings,
        out=out,
        name=name,
        replace=replace,
        read_inputs=lambda log: _read_inputs(log, truth, topology),
    )
    train(run, placement)
    model = load_network(run)
    for note in log_notes(model, Clock.suiting(model.results.log.dated, 1)):
        say(note)
    if truth and (scores := results(run).truth):
        say(truth_finding(scores))


@with_intake_flags
def next_events(
    run: flags.RunFolder,
    file: Annotated[Path, Argument(help="Partial sequences, as an event log.")],
    intake: Options,
    top: flags.Top = 10,
    from_last_event: Annotated[
        bool,
        Option(
            "--from-last-event",
            help="Predict as at each sequence's last event, and not as at the end of FILE.",
        ),
    ] = False,
) -> None:
    """Predict what follows each sequence in FILE, and when. CSV on stdout."""
    model = load_network(stored := Run(run))
    imported = read_later([file], stored.dataset.report, intake)
    table, end = imported.table, imported.report.end
    warn(unknown_warning(model.unknown_share(table)))
    until = end if isinstance(end, pd.Timestamp) else None
    likeliest = model.next(table, top, from_last_event=from_last_event, until=until)
    ends = likeliest.pop("ends")  # It is the newest column, so it follows the file's clock too.
    likeliest = with_file_clock(likeliest, table, "expected_time", "next_event_time")
    write_csv(likeliest.assign(ends=ends), sys.stdout)


@with_intake_flags
def open_sequences(run: flags.RunFolder, files: flags.Files, intake: Options) -> None:
    """List the open sequences of FILE, with the likely next step and the end. CSV on stdout."""
    model = load_network(stored := Run(run))
    endings = model.endings(stored.dataset.table(), until=stored.dataset.report.end)
    imported = read_later(files, stored.dataset.report, intake)
    log = imported.table
    warn(unknown_warning(model.unknown_share(log)))
    table = model.open_sequences(log, endings, until=imported.report.end)
    write_csv(with_file_clock(table, log, *TIME_COLUMNS), sys.stdout)
    say(open_count(len(table), log["sequence_id"].nunique(), endings.has_common_clock))
    say(backtest_finding(endings.backtest, model.results.log.dated).text)
    if endings.backtest:
        say(listing_note(endings.backtest))


def generate(
    run: flags.RunFolder,
    count: Annotated[
        int | None,
        Option(min=1, max=_MOST_CASCADES, help="How many cascades or, with --span, futures."),
    ] = None,
    source: Annotated[
        str | None,
        Option(metavar="MARKER", help="Where they start. By default, drawn as in the log."),
    ] = None,
    seed: flags.Seed = 0,
    span: Annotated[
        str | None,
        Option(metavar="TIME", help="Continue the run's streams for so long, as in 2h or 2.5."),
    ] = None,
) -> None:
    """Generate cascades from a trained network, or continue its streams. CSV on stdout."""
    if span is None:
        if count is None:
            raise BadParameter("Give --count for cascades, or --span to continue a stream.")
        write_csv(load_network(Run(run)).generate(count, source=source, seed=seed), sys.stdout)
        return
    if source is not None:
        raise BadParameter("A stream goes on from its own events, so --span takes no --source.")
    model = load_network(stored := Run(run))
    length = read_span(span, model.results.log.dated, "span")
    seconds = length.total_seconds() if isinstance(length, pd.Timedelta) else length
    table = stored.dataset.table()
    futures = model.continue_stream(table, seconds, count=count or 1, seed=seed)
    write_csv(with_file_clock(futures, table, "time"), sys.stdout)


def _read_inputs(log: pd.DataFrame, truth: Path | None, topology: Path | None) -> Inputs:
    inputs = {}
    if truth:
        inputs[TRUTH] = read_edges(truth)
        check_truth(inputs[TRUTH], log)
        warn(truth_warning(inputs[TRUTH], log))
    if topology:
        inputs[TOPOLOGY] = read_topology(topology)
        check_topology(inputs[TOPOLOGY], log)
        warn(topology_warning(inputs[TOPOLOGY], log))
    return inputs
