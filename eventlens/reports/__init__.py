"""A finished run as one HTML file, which needs nothing else to open."""

from collections.abc import Iterator

import pandas as pd

from eventlens.findings import findings
from eventlens.intake import Report
from eventlens.reports import method, network, orders
from eventlens.reports.blocks import Html, heading, note, page, paragraph, table, verdict
from eventlens.runs import Run
from eventlens.runs.run import duration
from eventlens.runs.settings import settings_in_words
from eventlens.wording import counted

_RESULTS = {
    "network": network.results,
    "baskets": orders.results_orders,
    "sweep": orders.results_sweep,
}


def html_report(run: Run) -> str:
    run.require_finished(run.kind)
    return page(run.name, _blocks(run))


def _blocks(run: Run) -> Iterator[Html]:
    yield note(f"{run.dataset.name}: {run.dataset.report.headline()}. {run.created:%d %B %Y}.")
    yield from map(verdict, findings(run.kind, run.metrics()))
    if run.label.note:
        yield paragraph(f"Note: {run.label.note}")
    yield from _RESULTS[run.kind](run)
    yield from _data(run.dataset.report)
    yield from method.describe(run)
    yield from _settings(run)


def _data(report: Report) -> Iterator[Html]:
    yield heading("Data")
    yield paragraph(
        f"Kept {report.kept:,} of {counted(report.rows, 'row')} from {', '.join(report.files)}, "
        f"with times from {report.first_time} to {report.last_time}."
    )
    if columns := [f"{role}: {', '.join(names)}" for role, names in report.columns.items()]:
        yield note(f"Columns: {'; '.join(columns)}. {' '.join(report.notes)}")
    if report.drops:
        drops = pd.DataFrame({"reason": drop.reason, "rows": drop.rows} for drop in report.drops)
        yield table(drops, {"reason": "Left out because of", "rows": ("Rows", ",d")})
    yield from (paragraph(f"Warning: {warning}") for warning in report.warnings)


def _settings(run: Run) -> Iterator[Html]:
    yield heading("Settings")
    yield paragraph("; ".join(settings_in_words(run)))
    status, versions = run.status(), ", ".join(map(" ".join, run.versions.items()))
    yield note(
        f"Trained in {duration(status.seconds)} with {versions}. The data’s fingerprint is "
        f"{run.dataset.fingerprint[:16]}."
    )
