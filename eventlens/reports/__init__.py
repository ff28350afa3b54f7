"""A finished run as one HTML file, which needs nothing else to open.

A report is handed on, so it tells of the data in counts: it quotes no row and no filter's value.
"""

from collections.abc import Iterator
from pkgutil import resolve_name

import pandas as pd

from eventlens.findings import findings
from eventlens.intake import Report
from eventlens.reports import method
from eventlens.reports.blocks import Html, heading, note, page, paragraph, table, verdict
from eventlens.runs import Run
from eventlens.runs.jobs import baskets
from eventlens.runs.run import duration
from eventlens.runs.settings import settings_in_words
from eventlens.wording import Column, counted

# Imported on first use, so that a report on orders loads nothing of a network's analyses.
_RESULTS = {
    "network": "network:results",
    "baskets": "orders:baskets_results",
    "sweep": "orders:sweep_results",
}
_UPLOAD_COLUMNS = {
    "first_day": Column("From"),
    "last_day": Column("To"),
    "orders": Column("Orders added", ",d"),
    "new_customers": Column("New customers", ",d"),
    "dropped": Column("Rows left out", ",d"),
}


def html_report(run: Run) -> str:
    """The report of a run, as HTML. Raises `StoreError` unless the run is finished."""
    run.require_finished(run.kind)
    return page(run.name, _blocks(run))


def _blocks(run: Run) -> Iterator[Html]:
    yield note(f"{run.dataset.name}: {run.dataset.report.headline()}. {run.created:%d %B %Y}.")
    yield from map(verdict, findings(run))
    if run.label.note:
        yield paragraph(f"Note: {run.label.note}")
    yield from resolve_name(f"{__name__}.{_RESULTS[run.kind]}")(run)
    yield from _data(run.dataset.report.without_values())
    yield from _later_uploads(run)
    yield from method.describe(run)
    yield from _settings(run)


def _data(report: Report) -> Iterator[Html]:
    yield heading("Data")
    yield paragraph(
        f"Kept {report.kept:,} of {counted(report.rows, 'row')} from {', '.join(report.files)}, "
        f"with times from {report.first_time} to {report.last_time}."
    )
    if columns := [f"{role}: {', '.join(names)}" for role, names in report.columns.items()]:
        notes = " ".join(each.text for each in report.messages if not each.is_warning)
        yield note(f"Columns: {'; '.join(columns)}. {notes}")
    if report.drops:
        drops = pd.DataFrame({"reason": drop.reason, "rows": drop.rows} for drop in report.drops)
        yield table(drops, {"reason": "Left out because of", "rows": Column("Rows", ",d")})
    for warning in report.warning_messages():
        yield paragraph(f"Warning: {warning.text}")


def _later_uploads(run: Run) -> Iterator[Html]:
    if not (uploads := baskets.refreshes(run)):
        return
    orders = counted(sum(upload.orders for upload in uploads), "order")
    use = " The outlook uses them." if baskets.results(run).outlook else ""
    yield paragraph(
        f"After training, {counted(len(uploads), 'upload')} added {orders}.{use} The tests above "
        "are of the data before them."
    )
    yield table(pd.DataFrame(uploads), _UPLOAD_COLUMNS, most=len(uploads))


def _settings(run: Run) -> Iterator[Html]:
    yield heading("Settings")
    yield paragraph("; ".join(settings_in_words(run)))
    status, versions = run.status(), ", ".join(map(" ".join, run.versions.items()))
    yield note(
        f"Trained in {duration(status.seconds)} with {versions}. The data’s fingerprint is "
        f"{run.dataset.fingerprint[:16]}."
    )
