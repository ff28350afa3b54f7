"""Tables on a page, and files to download."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from eventlens.intake import csv_bytes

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
