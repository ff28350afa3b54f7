"""The download of a run's report."""

from eventlens.runs import Run
from eventlens.ui.tables import download


def offer_report(run: Run) -> None:
    def make() -> str:
        from eventlens.reports import html_report  # which loads both cores

        return html_report(run)

    if run.is_finished():
        meaning = "One HTML file to hand on: the finding, figures, tables, method and settings."
        download("Report", make, run.name, "report.html", meaning)
