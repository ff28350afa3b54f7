"""A new data set from a stored one: a slice, less some markers, or with a table joined on."""

from typing import Any, NoReturn

import streamlit as st

from eventlens.intake import Imported, IntakeError, Refinement, refine
from eventlens.intake.imported import NOT_GOODS
from eventlens.runs import Dataset
from eventlens.runs.label import LONGEST_NAME
from eventlens.ui import loaded, state
from eventlens.ui.importing import held
from eventlens.ui.importing.filters import choose_filters, choose_left_out, choose_period
from eventlens.ui.importing.report import worded
from eventlens.ui.importing.stored import store
from eventlens.ui.text import plain

_TABLES = {"names": "Names for ids", "attributes": "Columns to slice by"}
_MOST_PREVIEWED = 1_000_000  # rows


def show_slicing(dataset: Dataset) -> None:
    table = loaded.table(dataset)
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
    parts = [
        *(
            ", ".join(its) if sign == "=" else f"{name} {sign} {', '.join(its)}"
            for name, sign, its in filters
        ),
        *(f"{word} {time}" for word, time in (("from", since), ("until", until)) if time),
        *(
            [f"no {name}" for name in left_out]
            if len(left_out) < 3
            else [f"{len(left_out)} left out"]
        ),
    ]
    ready = bool(parts) and (len(table) > _MOST_PREVIEWED or _preview(dataset, refinement))
    suggestion = f"{dataset.name}: {', '.join(parts)}" if parts else ""
    if name := _confirmed("name", suggestion, ready):
        _save(name, refine(dataset.imported(), refinement))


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
        state.change("table", held.hold([upload]))
        st.rerun()
    for path in (files := held.files(key)):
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
        st.error(worded(error.cause), icon=":material/error:")
        return False
    st.caption(plain(f"It keeps {report.headline()}."))
    for warning in report.warnings:
        if warning not in dataset.report.warnings and not warning.startswith(NOT_GOODS):
            st.warning(worded(warning), icon=":material/warning:")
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
