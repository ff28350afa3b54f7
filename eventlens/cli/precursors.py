"""The command `precursors`: the rules that warn of a marker."""

import sys
from typing import Annotated

from typer import Option

from eventlens.cli import flags
from eventlens.cli.messages import say
from eventlens.findings.precursors import counting_note, precursor_finding
from eventlens.intake import write_csv
from eventlens.intake.clock import read_span
from eventlens.runs import Run
from eventlens.runs.jobs.network import results
from eventlens.runs.jobs.stream import with_later_events
from lantern_core.analysis.precursors import find_precursors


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
    table = with_later_events(stored)
    found = find_precursors(table, target, horizon, least, is_stream=log.stream)
    write_csv(found.rules, sys.stdout)
    say(precursor_finding(found).text)
    say(counting_note(found, table))
