"""Tables on a page, and files to download."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.theme import BLUE, GREY, faded
from eventlens.intake import csv_bytes
from eventlens.ui import state
from eventlens.ui.text import file_stem

# MERGED tables
# Tables on a page, and files to download.

MOST_ROWS = 5000


def number(label: str, pattern: str, meaning: str | None = None) -> Any:
    """A column's heading. `pattern` is printf's, or `percent`, or `localized`."""
    return st.column_config.NumberColumn(label, format=pattern, help=meaning)


def moment(label: str, times: pd.Series) -> Any:
    """The heading of a column of dates, or of times that are plain numbers."""
    if times.dtype.kind == "M":
        return st.column_config.DatetimeColumn(label, width=150)
    return number(label, "plain")


def span(label: str, clock: Clock, meaning: str | None = None) -> Any:
    """The heading of a column of `clock.spans`."""
    return number(f"{label} ({clock.unit})", "%.3g", meaning)


def show_table(table: pd.DataFrame, columns: dict[str, Any], **options: Any) -> None:
    """The `columns` of a table, in that order, each under its heading. A heading click sorts."""
    shown = table.head(MOST_ROWS)[list(columns)]
    # A categorical column would take every name in the log to the browser.
    shown = shown.astype(dict.fromkeys(shown.select_dtypes("category"), "str"))
    columns = dict(columns)
    for name, column in columns.items():
        if isinstance(column, dict) and column["type_config"].get("format") == "percent":
            shown[name], columns[name] = _in_percent(shown[name], column)
    st.dataframe(shown, column_config=columns, hide_index=True, placeholder="", **options)
    if len(table) > MOST_ROWS:
        st.caption(f"The first {MOST_ROWS:,} of {len(table):,} rows. The download has them all.")


def _in_percent(shares: pd.Series, column: dict[str, Any]) -> tuple[pd.Series, dict[str, Any]]:
    """Streamlit's own percentages are cut off, where sentences round them."""
    look = column["type_config"] | {"format": "%.1f%%"}
    look |= {end: 100 * look[end] for end in ("min_value", "max_value") if look.get(end)}
    return shares.astype(float).map(lambda it: round(100 * it, 1)), column | {"type_config": look}


def choose_rows(
    table: pd.DataFrame,
    columns: dict[str, Any],
    ids: Sequence[str],
    name: str,
    several: bool = False,
    **options: Any,
) -> list[str]:
    """A table whose ticks belong to the `ids` of its rows. Those of unlisted rows are kept."""
    ticked, ids = state.value(name, [], lambda it: isinstance(it, str)), list(ids)[:MOST_ROWS]
    key = state.key(name, hash(tuple(ids)))

    @state.while_open
    def tick() -> None:
        unlisted = [each for each in ticked if several and each not in ids]
        rows = st.session_state[key]["selection"]["rows"]
        state.change(name, [*unlisted, *(ids[row] for row in rows)] or None)

    rows = [ids.index(each) for each in ticked if each in ids][: None if several else 1]
    st.session_state[key] = {"selection": {"rows": rows}}
    mode = "multi-row" if several else "single-row"
    show_table(table, columns, key=key, on_select=tick, selection_mode=mode, **options)
    return ticked


def download(
    label: str, make: Callable[[], bytes | str], owner: str, file: str, meaning: str
) -> None:
    """A button for a file that is made when it is asked for, and named after its `owner`."""
    name = f"{file_stem(owner)}-{file}"
    st.download_button(
        label, make, name, on_click="ignore", icon=":material/download:", help=meaning
    )


def download_table(label: str, table: pd.DataFrame, owner: str, file: str) -> None:
    download(label, lambda: csv_bytes(table), owner, file, "A CSV file, safe to open in Excel.")


# MERGED figures
# Charts on a page, each with a button that downloads it as SVG.

# Plotly's own button is a bare camera, in the corner where the legend ends.
STYLE = """
.stElementContainer:has(.stPlotlyChart), .js-plotly-plot {overflow: visible !important}
.stPlotlyChart .modebar {top: auto !important; bottom: -14px}
.stPlotlyChart .modebar-container {height: 100%; pointer-events: none}
.stPlotlyChart .modebar-btn {pointer-events: auto}
.stPlotlyChart .modebar-btn[data-title^=Download] {width: 52px; justify-content: start; gap: 3px}
.stPlotlyChart .modebar-btn[data-title^=Download]:not(:hover)::after {
    all: unset; content: "SVG"; margin-left: 3px; font-size: 11px; color: #8C8C8C}
"""


def show_wide_chart(chart: go.Figure, name: str, least_width: int) -> None:
    """On a narrow screen it scrolls sideways, where its labels would overprint."""
    scrolls = ".st-key-wide {overflow-x: auto; padding-bottom: 16px}"
    st.html(f"<style>{scrolls} .st-key-wide > * {{min-width: {least_width}px}}</style>")
    with st.container(key="wide"):
        show_chart(chart, name)


def show_chart(chart: go.Figure, name: str) -> None:
    """`name` is that of the file, and tells equal charts on one page apart."""
    config = {
        "displayModeBar": True,
        "modeBarButtons": [["resetScale2d", "toImage"]],
        "toImageButtonOptions": {"format": "svg", "filename": file_stem(name)},
    }
    buttons = {"bgcolor": faded(GREY, 0), "color": GREY, "activecolor": BLUE}
    st.plotly_chart(chart.update_layout(meta=name, modebar=buttons), config=config)
