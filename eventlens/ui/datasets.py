"""A stored data set: its report, its rows, and renaming or deleting it."""

from typing import Any, NoReturn

import pandas as pd
import streamlit as st

from eventlens.intake import Imported, IntakeError, Refinement, refine
from eventlens.intake.clock import OFFSET, typed
from eventlens.intake.imported import NAMED, OWNER, not_goods
from eventlens.intake.slices import SIGNS
from eventlens.runs import Dataset
from eventlens.runs.dataset import fingerprint
from eventlens.runs.files import LONGEST_NAME
from eventlens.ui import session, state, uploads
from eventlens.ui.chooser import choose_names
from eventlens.ui.display import download_table
from eventlens.ui.labels import edit_label, offer_deletion
from eventlens.ui.session import home
from eventlens.ui.text import plain
from eventlens.ui.uploads import show_figures, show_rows, show_warnings

# MERGED stored
# A stored data set: its report, its rows, and renaming or deleting it.

_ROWS_SHOWN = 200


def store(name: str, imported: Imported) -> Dataset:
    """A second click finds what the first has saved."""
    with st.spinner("Saving"):
        for each in home().datasets():
            same = each.name == name and each.report.text() == imported.report.text()
            if same and each.fingerprint == fingerprint(imported.table):
                return each
        return home().add_dataset(name, imported)


def show_stored_report(dataset: Dataset) -> None:
    show_warnings(dataset.report)
    show_figures(dataset.report, dataset.dropped, dataset.name)
    files = "; ".join(f"{name}: {form}" for name, form in dataset.report.files.items())
    st.caption(plain(f"Read from {files}"))


def show_table_start(dataset: Dataset) -> None:
    table = session.table(dataset)
    show_rows(table, _ROWS_SHOWN)
    st.caption(f"The first {min(len(table), _ROWS_SHOWN):,} of {len(table):,} rows.")
    download_table("The whole table", table, dataset.name, "table.csv")


def show_managing(dataset: Dataset) -> None:
    edit_label(dataset)
    if offer_deletion(dataset):
        st.switch_page("pages/datasets.py")


# MERGED filters
# The controls that choose a slice's rows.

Filter = tuple[str, str, list[str]]  # A column, a sign, and values.

_SIGNS = {"=": "is", **SIGNS}
_MOST_FILTERS = 6


def choose_left_out(dataset: Dataset, table: pd.DataFrame) -> list[str]:
    named = NAMED[dataset.kind]
    meaning = "Such as postage or a heartbeat, which say nothing about the rest."
    if not len(names := _values(table[named])):
        return []
    left_out = choose_names(f"Leave out {named}s", names, "leave", meaning, blank="None")
    extras = not_goods(table, dataset.report) if dataset.kind == "orders" else []
    if more := [name for name in extras if name not in left_out]:
        st.button(
            "Leave out what is not goods",
            help=plain(", ".join(more)),
            on_click=state.change,
            args=["leave", left_out + more],
        )
    return left_out


def choose_filters(table: pd.DataFrame) -> list[Filter]:
    """Each filter that is filled in brings a row for another."""
    columns = table.columns[table.notna().any()].drop(["time", OFFSET], errors="ignore")
    filters = []
    for place in range(_MOST_FILTERS):
        suffix, (left, middle, right) = str(place or ""), st.columns([2, 1, 2])
        by = f"by{suffix}"
        column = left.selectbox(
            "And by" if place else "Keep rows by",
            index=None,
            placeholder="Any column",
            help="Such as a country or a topic. “Add a table” brings in more columns.",
            **state.one_of(by, columns, None),
        )
        values: list[str] = []
        if column:
            meaning = "Numbers and dates can be compared."
            sign: Any = middle.selectbox(
                "Which", help=meaning, **state.one_of(f"sign{suffix}", _SIGNS, of=by)
            )
            with right:
                values = _choose_values(table[column], sign, suffix)
            filters += [(column, sign, values)] * bool(values)
        if not values and not any(
            state.value(f"by{it}", None) for it in range(place + 1, _MOST_FILTERS)
        ):
            break
    return filters


def _choose_values(column: pd.Series, sign: str, suffix: str) -> list[str]:
    if sign in ("=", "!="):
        meaning = f"Rows with any of these values are {'kept' if sign == '=' else 'dropped'}."
        names, name = _values(column), f"values{suffix}"
        return choose_names("Values", names, name, meaning, blank="Choose", of=f"by{suffix}")
    meaning = "A number, or a date such as 2024-03-31."
    bound = st.text_input(
        "Value", help=meaning, **state.linked(f"bound{suffix}", "", of=f"by{suffix}")
    )
    return [typed(bound)] if typed(bound) else []


def choose_period(dataset: Dataset) -> tuple[str, str, bool]:
    ends = {"From": dataset.report.first_time, "Until": dataset.report.last_time}
    since, until = (
        typed(
            place.text_input(
                label,
                placeholder=time,
                help=f"Written like `{time}`, on the file’s own clock, and included.",
                **state.linked(label.lower(), ""),
            )
        )
        for place, (label, time) in zip(st.columns(2), ends.items(), strict=True)
    )
    by_start = st.checkbox(
        f"Keep whole {OWNER[dataset.kind].removesuffix('_id')}s, by when they began",
        help="Otherwise a period cuts them in the middle, and late events look like first ones.",
        disabled=not (since or until),
        **state.linked("by_start", False),
    )
    return since, until, by_start and bool(since or until)


def _values(column: pd.Series) -> pd.Index:
    """The commonest first."""
    counts = column.value_counts()
    values = counts.index[counts > 0]
    return values.map("{:.15g}".format) if column.dtype.kind in "iuf" else values.astype(str)


# MERGED deriving
# A new data set from a stored one: a slice, less some markers, or with a table joined on.

_TABLES = {"names": "Names for ids", "attributes": "Columns to slice by"}
_MOST_PREVIEWED = 1_000_000  # rows


def show_slicing(dataset: Dataset) -> None:
    table = session.table(dataset)
    st.write("Make a data set from part of this one, to clean it or to compare runs between parts.")
    left_out, filters = choose_left_out(dataset, table), choose_filters(table)
    since, until, by_start = choose_period(dataset)
    where: dict[str, list[str]] = {}
    for column, sign, values in filters:
        if sign == "=":
            where.setdefault(column, []).extend(values)
    refinement = Refinement(
        leave_out=tuple(left_out),
        where=where,
        conditions=tuple(
            (name, sign, it) for name, sign, its in filters if sign != "=" for it in its
        ),
        since=since or None,
        until=until or None,
        by_start=by_start,
    )
    # The name goes into runs and their reports, so it tells nothing of the rows that go.
    parts = [_filter_title(*each) for each in filters]
    parts += [f"{word} {time}" for word, time in (("from", since), ("until", until)) if time]
    if left_out:
        parts.append(f"{len(left_out):,} left out")
    ready = bool(parts) and (len(table) > _MOST_PREVIEWED or _preview(dataset, refinement))
    suggestion = f"{dataset.name}: {', '.join(parts)}" if parts else ""
    if name := _confirmed("name", suggestion, ready):
        _save(name, refine(dataset.imported(), refinement))


def _filter_title(column: str, sign: str, values: list[str]) -> str:
    if sign == "=":
        return ", ".join(values)
    return f"by {column}" if sign == "!=" else f"{column} {sign} {values[0]}"


def show_joining(dataset: Dataset) -> None:
    st.write("Bring a table whose first column holds ids of this data set.")
    field: Any = st.radio(
        "It gives",
        horizontal=True,
        help="Names replace the ids in every result. Columns, such as a sequence’s topic or a "
        "customer’s region, can be sliced by.",
        **state.one_of("gives", _TABLES),
    )
    key = state.value("table", None)
    meaning = "In any format of Upload’s."
    if upload := st.file_uploader("Table", help=meaning, key=state.key("table", key)):
        state.change("table", uploads.hold([upload]))
        st.rerun()
    for path in (files := uploads.files(key)):
        st.button(
            plain(path.name),
            icon=":material/close:",
            help="Remove this file.",
            on_click=state.change,
            args=["table", None],
        )
    if name := _confirmed("joined", f"{dataset.name}, with {field}", bool(files)):
        table: dict[str, Any] = {field: files[0]}
        _save(name, refine(dataset.imported(), Refinement(**table)))


def _preview(dataset: Dataset, refinement: Refinement) -> bool:
    """Say what the slice keeps, or why it cannot be made."""
    try:
        report = refine(dataset.imported(), refinement).report
    except IntakeError as error:
        st.error(plain(error.cause), icon=":material/error:")
        return False
    st.caption(plain(f"It keeps {report.headline()}."))
    for warning in report.warning_messages():
        if warning not in dataset.report.messages and warning.topic != "not goods":
            st.warning(plain(warning.on_page), icon=":material/warning:")
    return True


def _confirmed(key: str, suggestion: str, ready: bool) -> str | None:
    """The new data set's name, once the button is pressed."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        named = state.linked(key, suggestion[:LONGEST_NAME])
        name = st.text_input("New name", help="This one stays as it is.", **named)
        meaning = "The rows that go are listed in its report." if ready else "Make a choice above."
        if (
            st.button("Save as a new data set", type="primary", disabled=not ready, help=meaning)
            and ready
        ):
            return name.strip() or suggestion[:LONGEST_NAME]
    return None


def _save(name: str, imported: Imported) -> NoReturn:
    st.switch_page("pages/datasets.py", query_params={"dataset": store(name, imported).id})
