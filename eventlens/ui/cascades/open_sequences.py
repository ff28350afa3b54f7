"""The Open sequences tab: which of a file's sequences go on, with what, and when each will end."""

import pandas as pd
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.findings.endings import backtest_errors, backtest_finding, listing_note, open_count
from eventlens.findings.events import unknown_warning
from eventlens.periods import on_file_clock, with_file_clock
from eventlens.runs import Dataset, Run
from eventlens.ui import session
from eventlens.ui.display import download_table, number, show_table, span
from eventlens.ui.incidents import choose_file
from eventlens.ui.result import show_finding
from eventlens.ui.text import plain
from lantern_core.analysis.endings import TIME_COLUMNS, Backtest, Endings

_WITHOUT_HOURS = 5 * 86_400  # seconds: the usual interval beyond which dates are exact enough
_NEXT = "The chance of that step, if the sequence goes on."
_END = "If it goes on, it is as likely to end before this as after."
_INTERVAL = "If it goes on, it ends between these two times with a chance of 80%."


def show_open_sequences(run: Run) -> None:
    """The tab that lists the open sequences of the log of `run`, or of a later file."""
    model = session.network(run).model
    if model.is_stream:
        st.info(
            "This run’s sequences are streams, which do not end. For what comes next in one, see "
            "A real sequence."
        )
        return
    dataset, endings, dated = choose_file(run), _endings(run), model.results.log.dated
    if endings.has_common_clock or dataset.fingerprint != run.dataset.fingerprint:
        _show_file(run, dataset)
    else:
        st.info(
            "Each sequence of this log has a clock of its own, so all are taken as finished. "
            "Choose or upload a file of sequences that are under way."
        )
    with st.spinner("Testing at earlier cuts"):
        backtest = endings.backtest
    show_finding(backtest_finding(backtest, dated))
    if backtest:
        _show_backtest(backtest, dated)


def _show_file(run: Run, dataset: Dataset) -> None:
    log, table = session.table(dataset), _open_sequences(run, dataset)
    if warning := unknown_warning(session.network(run).model.unknown_share(log)):
        st.warning(plain(warning))
    st.write(open_count(len(table), log["sequence_id"].nunique(), _endings(run).has_common_clock))
    if len(table):
        _show_sequences(table, log)
        offered = with_file_clock(table, log, *TIME_COLUMNS)
        download_table("These sequences", offered, dataset.name, "open-sequences.csv")


def _show_sequences(table: pd.DataFrame, log: pd.DataFrame) -> None:
    times = {name: on_file_clock(table[name], log) for name in TIME_COLUMNS}
    widths = Clock().spans(table["end_high"] - table["end_low"])
    form = "YYYY-MM-DD" if widths.median() > _WITHOUT_HOURS else "YYYY-MM-DD HH:mm"

    def time(label: str, meaning: str) -> object:
        if log["time"].dtype.kind == "M":
            return st.column_config.DatetimeColumn(label, format=form, help=meaning)
        return number(label, "localized", meaning)

    columns = {
        "sequence_id": "Sequence",
        "last_marker": "Last step",
        "last_time": time("Since", "The time of the last step."),
        "open": number("Open", "percent", "The chance that another event follows."),
        "next_marker": "Likely next step",
        "probability": number("If it goes on", "percent", _NEXT),
        "end_time": time("Ends about", _END),
        "end_low": time("80% from", _INTERVAL),
        "end_high": time("80% to", _INTERVAL),
    }
    show_table(table.assign(**times), columns)
    st.caption(
        "The next step and the end are those if the sequence goes on. Eight in ten such sequences "
        "should end between the last two columns."
    )


def _show_backtest(backtest: Backtest, dated: bool) -> None:
    clock, errors = Clock.suiting(dated, backtest.error), backtest_errors(backtest)
    columns = {
        "method": "End time from",
        "error": span("Error", clock, "The mean absolute error of the end time."),
    }
    show_table(errors.assign(error=clock.spans(errors["error"])), columns, width="content")
    st.caption(listing_note(backtest))


@session.per_run
def _endings(run: Run) -> Endings:
    return session.network(run).model.endings(session.data(run), until=run.dataset.report.end)


@st.cache_resource(
    max_entries=3,
    show_spinner="Predicting",
    hash_funcs={Run: session.identity, Dataset: lambda it: (it.fingerprint, it.report.end_time)},
)
def _open_sequences(run: Run, dataset: Dataset) -> pd.DataFrame:
    model, log = session.network(run).model, session.table(dataset)
    return model.open_sequences(log, _endings(run), until=dataset.report.end)
