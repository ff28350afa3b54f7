"""Tables on a page, and files to download."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from eventlens.intake import csv_bytes
from eventlens.ui import state

_MOST_ROWS = 5000


def number(label: str, pattern: str, meaning: str | None = None) -> Any:
    """A column's heading. `pattern` is printf's, or `percent`, or `localized`."""
    step = 0.001 if pattern == "percent" else None  # One decimal, so that a column lines up.
    return st.column_config.NumberColumn(label, format=pattern, step=step, help=meaning)


def show_table(table: pd.DataFrame, columns: dict[str, Any], **options: Any) -> None:
    """The `columns` of a table, in that order, each under its heading. A heading click sorts."""
    shown = table.head(_MOST_ROWS)[list(columns)]
    # A categorical column would take every name in the log to the browser.
    shown = shown.astype(dict.fromkeys(shown.select_dtypes("category"), "str"))
    st.dataframe(shown, column_config=columns, hide_index=True, placeholder="", **options)
    if len(table) > _MOST_ROWS:
        st.caption(f"The first {_MOST_ROWS:,} of {len(table):,} rows. The download has them all.")


def choose_rows(
    table: pd.DataFrame,
    columns: dict[str, Any],
    ids: Sequence[str],
    name: str,
    several: bool = False,
    **options: Any,
) -> list[str]:
    """A table whose ticks belong to the `ids` of its rows. Those of unlisted rows are kept."""
    ticked, ids = state.value(name, [], lambda it: isinstance(it, str)), list(ids)[:_MOST_ROWS]
    key = state.key(name, hash(tuple(ids)))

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
    stem = "-".join(re.findall(r"\w+", owner))[:60] or "eventlens"
    st.download_button(
        label, make, f"{stem}-{file}", on_click="ignore", icon=":material/download:", help=meaning
    )


def download_table(label: str, table: pd.DataFrame, owner: str, file: str) -> None:
    download(label, lambda: csv_bytes(table), owner, file, "A CSV file, safe to open in Excel.")
