"""The command `open-sequences`."""

import sys

from eventlens.cli import flags
from eventlens.cli.flags import read_later, with_intake_flags
from eventlens.cli.messages import say, warn
from eventlens.findings.endings import backtest_finding, listing_note, open_count
from eventlens.findings.events import unknown_warning
from eventlens.intake import Options, write_csv
from eventlens.periods import with_file_clock
from eventlens.runs import Run
from eventlens.runs.jobs.network import load_network
from lantern_core.analysis.endings import TIME_COLUMNS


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
