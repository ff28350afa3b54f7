"""The commands `incidents` and `precursors`, and what `refresh` does for a run on an event log."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eventlens.cli import flags
from eventlens.cli.flags import read_later, with_intake_flags
from eventlens.cli.messages import say, warn
from eventlens.findings import incidents as findings
from eventlens.findings.events import event_noun
from eventlens.findings.precursors import counting_note, precursor_finding
from eventlens.intake import Options, write_csv
from eventlens.intake.clock import read_span
from eventlens.runs import Run
from eventlens.runs.files import StoreError
from eventlens.runs.jobs import stream
from eventlens.runs.jobs.network import load_network, results
from lantern_core.analysis.precursors import find_precursors


@with_intake_flags
def incidents(
    run: flags.RunFolder,
    intake: Options,
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE...]", help="By default, the run's whole stream."),
    ] = None,
    alone: Annotated[
        bool, Option("--alone", help="Do not continue the run's stream: number from 1.")
    ] = False,
) -> None:
    """Group the events of FILE into incidents, each with its root. CSV on stdout."""
    model = load_network(stored := Run(run))
    if not files:
        grouping = stream.stored_stream(stored, model)
    elif alone:
        grouping = stream.group_alone(model, read_later(files, stored.dataset.report, intake).table)
    else:
        grouping = stream.group_later(
            stored, model, read_later(files, stored.dataset.report, intake).table
        )
    write_csv(grouping.events, sys.stdout)
    warn(findings.new_marker_warning(grouping.summary))
    say(findings.incident_finding(grouping.summary, event_noun(stored.dataset.report)).text)
    if standing := findings.standing_note(grouping.summary):
        say(standing)
    if grouping.is_other_log:
        say(findings.OTHER_LOG)
    elif (added := grouping.addition) and added.events:
        say(f"{findings.addition_summary(added)} To store them in the run, use `refresh`.")
        warn(findings.gap_warning(added))


def precursors(
    run: flags.RunFolder,
    target: Annotated[str, Option(metavar="MARKER", help="The failure to warn of.")],
    within: Annotated[
        str,
        Option(metavar="TIME", help="The horizon, as in 2d, or a plain number without dates."),
    ],
    lead: Annotated[
        str | None,
        Option(metavar="TIME", help="Count only warnings that come at least so long ahead."),
    ] = None,
) -> None:
    """Find the few rules that best warn of a marker in the run's log. CSV on stdout."""
    (stored := Run(run)).require_finished("network")
    log = results(stored).log  # Loading the model would take longer than the search.
    horizon = read_span(within, log.dated, "horizon")
    least = 0 if lead is None else read_span(lead, log.dated, "lead")
    table = stream.with_later_events(stored)
    found = find_precursors(table, target, horizon, least, is_stream=log.stream)
    write_csv(found.rules, sys.stdout)
    say(precursor_finding(found).text)
    say(counting_note(found, table))


def refresh_stream(run: Run, files: list[Path], intake: Options) -> None:
    """Add the events of later `files`, read with the options `intake`, to the stream of `run`."""
    model = load_network(run)
    if not model.is_stream:
        raise StoreError(f"The sequences of “{run.name}” are cascades, so it has no stream.")
    imported = read_later(files, run.dataset.report, intake, same_slice=True)
    later = stream.add_to_stream(run, model, imported)
    if later.is_other_log:
        raise StoreError(
            "These events fall before the end of the run’s stream, and are mostly not in it, so "
            "nothing was added. To group another log, use `incidents`."
        )
    if not later.addition:
        say("These are the events that the run was trained on, so nothing was added.")
        return
    say(findings.addition_summary(later.addition))
    warn(findings.gap_warning(later.addition))
