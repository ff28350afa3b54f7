"""Tables, charts and download buttons, as every page shows them."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from eventlens.charts.clock import Clock
from eventlens.charts.theme import BLUE, GREY, faded
from eventlens.intake import csv_bytes
from eventlens.ui import state
from eventlens.ui.text import file_stem
from eventlens.wording import Column

MOST_ROWS = 5000

# Plotly's own download button is a bare camera, in the corner where the legend ends.
STYLE = """
.stElementContainer:has(.stPlotlyChart), .js-plotly-plot {overflow: visible !important}
.stPlotlyChart .modebar {top: auto !important; bottom: -14px}
.stPlotlyChart .modebar-container {height: 100%; pointer-events: none}
.stPlotlyChart .modebar-btn {pointer-events: auto}
.stPlotlyChart .modebar-btn[data-title^=Download] {width: 52px; justify-content: start; gap: 3px}
.stPlotlyChart .modebar-btn[data-title^=Download]:not(:hover)::after {
    all: unset; content: "SVG"; margin-left: 3px; font-size: 11px; color: #8C8C8C}
"""


def show_table(table: pd.DataFrame, columns: Mapping[str, Any], **options: Any) -> None:
    """Show the `columns` of `table` in that order, and no others.

    Each maps to its heading: text, a `Column`, a result of `number` or `st.column_config`, or None
    for the column's own name. The `options` go to `st.dataframe`.
    """
    shown = table.head(MOST_ROWS)[list(columns)]
    # A categorical column would take every name in the log to the browser.
    shown = shown.astype(dict.fromkeys(shown.select_dtypes("category"), "str"))
    headings = {name: _heading(name, heading) for name, heading in columns.items()}
    for name, heading in headings.items():
        if (
            isinstance(heading, dict)
            and (heading.get("type_config") or {}).get("format") == "percent"
        ):
            shown[name], headings[name] = _in_percent(shown[name], heading)
    spelt = {
        name: heading.form
        for name, heading in columns.items()
        if isinstance(heading, Column) and callable(heading.form)
    }
    # As text, these columns would sort by the alphabet.
    cells = shown.reset_index(drop=True).style.format(spelt, na_rep="") if spelt else shown
    st.dataframe(cells, column_config=headings, hide_index=True, placeholder="", **options)
    if len(table) > MOST_ROWS:
        st.caption(f"The first {MOST_ROWS:,} of {len(table):,} rows. The download has them all.")


def choose_rows(
    table: pd.DataFrame,
    columns: Mapping[str, Any],
    ids: Sequence[str],
    name: str,
    several: bool = False,
    **options: Any,
) -> list[str]:
    """Like `show_table`, with a box to tick one row, or `several`. Returns the ticked `ids`.

    The address keeps them under `name`, also those whose rows are not listed just now.
    """
    ticked, ids = state.value(name, [], lambda it: isinstance(it, str)), list(ids)[:MOST_ROWS]
    key = state.key(name, hash(tuple(ids)))

    @state.while_open
    def tick() -> None:
        unlisted = [each for each in ticked if several and each not in ids]
        rows = st.session_state[key]["selection"]["rows"]
        state.change(name, [*unlisted, *(ids[row] for row in rows)] or None)

    rows = [ids.index(each) for each in ticked if each in ids]
    st.session_state[key] = {"selection": {"rows": rows if several else rows[:1]}}
    mode = "multi-row" if several else "single-row"
    show_table(table, columns, key=key, on_select=tick, selection_mode=mode, **options)
    return ticked


def number(label: str, pattern: str, meaning: str | None = None) -> Any:
    """The heading of a column of numbers, with its `meaning` as a tooltip.

    `pattern` is printf's, or `percent`, or `localized`.
    """
    return st.column_config.NumberColumn(label, format=pattern, help=meaning)


def moment(label: str, times: pd.Series) -> Any:
    """The heading of a column of `times`, which are dates or plain numbers."""
    if times.dtype.kind == "M":
        return st.column_config.DatetimeColumn(label, width=150)
    return number(label, "%.15g")  # Streamlit's "plain" makes 6714900 into 6714900.000000001.


def span(label: str, clock: Clock, meaning: str | None = None) -> Any:
    """The heading of a column of `clock.spans`, which names their unit."""
    return number(f"{label} ({clock.unit})", "%.3g", meaning)


def show_chart(chart: go.Figure, name: str) -> None:
    """Show `chart`, with a button that saves it as `name`.svg. No two on a page share a name."""
    config = {
        "displayModeBar": True,
        "modeBarButtons": [["resetScale2d", "toImage"]],
        "toImageButtonOptions": {"format": "svg", "filename": file_stem(name)},
    }
    buttons = {"bgcolor": faded(GREY, 0), "color": GREY, "activecolor": BLUE}
    st.plotly_chart(chart.update_layout(meta=name, modebar=buttons), config=config)


def show_wide_chart(chart: go.Figure, name: str, least_width: int) -> None:
    """Like `show_chart`. On a screen of under `least_width` pixels, it scrolls sideways."""
    scrolls = ".st-key-wide {overflow-x: auto; padding-bottom: 16px}"
    st.html(f"<style>{scrolls} .st-key-wide > * {{min-width: {least_width}px}}</style>")
    with st.container(key="wide"):
        show_chart(chart, name)


def download(
    label: str, make: Callable[[], bytes | str], owner: str, file: str, meaning: str
) -> None:
    """A button that calls `make` when it is clicked, and saves the result as `owner`-`file`.

    A CSV file gets a byte-order mark, without which Excel does not read it as UTF-8.
    """

    def contents() -> bytes | str:
        made = make()
        if not file.endswith(".csv"):
            return made
        return codecs.BOM_UTF8 + (made.encode() if isinstance(made, str) else made)

    name = f"{file_stem(owner)}-{file}"
    st.download_button(
        label, contents, name, on_click="ignore", icon=":material/download:", help=meaning
    )


def download_table(label: str, table: pd.DataFrame, owner: str, file: str) -> None:
    """Like `download`, for a `table` as CSV."""
    download(label, lambda: csv_bytes(table), owner, file, "A CSV file, safe to open in Excel.")


def _heading(name: str, heading: Any) -> Any:
    if not isinstance(heading, Column):
        return heading or str(name)  # Streamlit would hide a column whose heading is None.
    if callable(heading.form) or not heading.form:
        return st.column_config.Column(heading.label, help=heading.meaning)
    pattern = "percent" if heading.form.endswith("%") else f"%{heading.form}"
    return number(heading.label, pattern, heading.meaning)


def _in_percent(shares: pd.Series, heading: dict[str, Any]) -> tuple[pd.Series, dict[str, Any]]:
    """Streamlit's own percentages are cut off, where sentences round them."""
    look = heading["type_config"] | {"format": "%.1f%%"}
    look |= {end: 100 * look[end] for end in ("min_value", "max_value") if look.get(end)}
    percents = shares.astype(float).map(lambda it: round(100 * it, 1))
    return percents, heading | {"type_config": look}
