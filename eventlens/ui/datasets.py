"""The tabs of the Data sets page: a data set's report and rows, and new data sets made from it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import pandas as pd
import streamlit as st

from eventlens.charts.profile import histogram
from eventlens.intake import Imported, IntakeError, Refinement, Report, csv_bytes, refine
from eventlens.intake.clock import OFFSET, typed
from eventlens.intake.imported import NAMED, OWNER
from eventlens.intake.slices import SIGNS
from eventlens.intake.templates import template_table
from eventlens.runs import Dataset
from eventlens.runs.dataset import fingerprint
from eventlens.runs.files import LONGEST_NAME
from eventlens.ui import session, state, uploads
from eventlens.ui.chooser import choose_names
from eventlens.ui.display import download, download_table, number, show_chart, show_table
from eventlens.ui.frame import messages, show_refusal
from eventlens.ui.labels import edit_label, offer_deletion
from eventlens.ui.session import home
from eventlens.ui.text import plain

_ROWS_SHOWN = 200
_MOST_PREVIEWED = 1_000_000  # rows
_MOST_FILTERS = 6
_SIGNS = {"=": "is", **SIGNS}
_TABLES = {"names": "Names for ids", "attributes": "Columns to slice by"}


class _Filter(NamedTuple):
    column: str
    sign: str
    values: list[str]


def store(name: str, imported: Imported) -> Dataset:
    """Save an import under this name, and return it. A second click finds what the first saved."""
    with st.spinner("Saving"):
        for each in home().datasets():
            same = each.name == name and each.report.text() == imported.report.text()
            if same and each.fingerprint == fingerprint(imported.table):
                return each
        return home().add_dataset(name, imported)


def show_stored_report(dataset: Dataset) -> None:
    """The Report tab."""
    uploads.show_warnings(dataset.report)
    dropped = dataset.dropped if dataset.has_dropped_rows else None
    show_figures(dataset.report, dropped, dataset.name)
    if column := dataset.report.message_column:
        table = session.table(dataset)
        show_message_templates(template_table(table["marker"], table[column]), dataset.name)
    files = "; ".join(f"{name}: {form}" for name, form in dataset.report.files.items())
    st.caption(plain(f"Read from {files}"))


def show_figures(report: Report, dropped: Callable[[], pd.DataFrame] | None, owner: str) -> None:
    """A report's counts, notes, drops and charts.

    `dropped` gives the dropped rows, if they were kept, for a download named after `owner`.
    """
    with st.container(horizontal=True, gap="medium"):
        for noun, count in report.counts.items():
            if count:
                st.metric(noun.capitalize(), f"{count:,}", width="content")
    if report.kind == "events":
        steps, wholes, lengths = "events", "Sequences", "Events in a sequence"
    else:
        steps, wholes, lengths = "orders", "Customers", "Orders of a customer"
    # As code, a time is copied exactly as Slice takes it.
    st.write(
        f"Kept {report.kept:,} of {report.rows:,} rows, from `{report.first_time}` to "
        f"`{report.last_time}`. {report.tie_share:.1%} of {steps} have the same time as the one "
        "before."
    )
    notes = [message for message in report.messages if not message.is_warning]
    st.write("\n".join(f"- {plain(note.on_page)}" for note in notes))
    if report.drops:
        _show_drops(report)
    if report.drops and dropped:
        meaning = "Every row that was not kept, with its line and the reason."
        download("Dropped rows", lambda: csv_bytes(dropped()), owner, "dropped.csv", meaning)
    left, right = st.columns(2)
    with left:
        show_chart(histogram(report.lengths, lengths, wholes), "lengths")
    with right:
        if report.gaps.counts:
            gaps = f"Gap between {steps} ({report.gap_unit or 'the file’s own unit'})"
            show_chart(histogram(report.gaps, gaps, "Gaps"), "gaps")


def show_message_templates(templates: pd.DataFrame, owner: str) -> None:
    """A table of `template_table`, with a download that is named after `owner`."""
    st.write("**The messages’ templates**")
    st.caption(plain("Each is a marker. <*> stands for what varies, such as an id or a name."))
    text = partial(st.column_config.TextColumn, width="large")
    columns = {
        "events": number("Events", "localized"),
        "template": text("Template"),
        "example_1": text("For example"),
        "example_2": text("Or"),
        "example_3": text("Or"),
        "texts": number("Different texts", "localized"),
    }
    show_table(templates, columns, row_height=28)
    download_table("Templates", templates, owner, "templates.csv")


def _show_drops(report: Report) -> None:
    """Each reason with its count, beside the first of its examples."""
    rows: list[dict[str, object]] = []
    for drop in report.drops:
        count: dict[str, object] = {"reason": drop.reason, "rows": drop.rows}
        for example in drop.examples:
            rows.append(count | {"place": example.place, "text": example.text})
            count = {}
        if not drop.examples:
            rows.append(count)
    table = pd.DataFrame(rows)
    columns = {"reason": "Dropped because", "rows": number("Rows", "localized")}
    if "text" in table:
        columns["place"] = "For example"
        columns["text"] = st.column_config.TextColumn("Which reads", width="large")
    show_table(table, columns, row_height=28)


def show_table_start(dataset: Dataset) -> None:
    """The Rows tab."""
    table = session.table(dataset)
    show_rows(table, _ROWS_SHOWN)
    st.caption(f"The first {min(len(table), _ROWS_SHOWN):,} of {len(table):,} rows.")
    download_table("The whole table", table, dataset.name, "table.csv")


def show_rows(table: pd.DataFrame, count: int) -> None:
    """The first `count` rows of a table, without the columns that are blank in them."""
    first = table.head(count).dropna(axis="columns", how="all")
    show_table(first, dict.fromkeys(first.columns), row_height=28)


def show_slicing(dataset: Dataset) -> None:
    """The Slice tab."""
    table = session.table(dataset)
    st.write("Make a data set from part of this one, to clean it or to compare runs between parts.")
    left_out, filters = _choose_left_out(dataset, table), _choose_filters(table)
    since, until, by_start = _choose_period(dataset)
    refinement = Refinement(
        leave_out=tuple(left_out),
        where=_kept_values(filters),
        conditions=tuple(
            (each.column, each.sign, value)
            for each in filters
            if each.sign != "="
            for value in each.values
        ),
        since=since or None,
        until=until or None,
        by_start=by_start,
    )
    title = _slice_title(refinement)
    ready = bool(title) and (len(table) > _MOST_PREVIEWED or _preview(dataset, refinement))
    if name := _confirmed("name", f"{dataset.name}: {title}" if title else "", ready):
        with messages():
            _open(store(name, refine(dataset.imported(), refinement)))


def _choose_left_out(dataset: Dataset, table: pd.DataFrame) -> list[str]:
    named = NAMED[dataset.kind]
    meaning = "Such as a test item or a heartbeat, which say nothing about the rest."
    if not len(names := _values(table[named])):
        return []
    return choose_names(f"Leave out {named}s", names, "leave", meaning, blank="None")


def _choose_filters(table: pd.DataFrame) -> list[_Filter]:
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
            if values:
                filters.append(_Filter(column, sign, values))
        later = (state.value(f"by{other}", None) for other in range(place + 1, _MOST_FILTERS))
        if not values and not any(later):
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


def _values(column: pd.Series) -> pd.Index:
    """The commonest first."""
    counts = column.value_counts()
    values = counts.index[counts > 0]
    return values.map("{:.15g}".format) if column.dtype.kind in "iuf" else values.astype(str)


def _choose_period(dataset: Dataset) -> tuple[str, str, bool]:
    """The first and the last time as typed, and whether they go by when a sequence began."""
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


def _kept_values(filters: list[_Filter]) -> dict[str, list[str]]:
    """For each column, the values that all its "is" filters allow."""
    kept: dict[str, list[str]] = {}
    for column, sign, values in filters:
        if sign == "=":
            kept[column] = [value for value in kept.get(column, values) if value in values]
    return kept


def _slice_title(refinement: Refinement) -> str:
    """It goes into the names of runs and their reports, so it holds no value of a filter."""
    columns = [*refinement.where, *(column for column, _, _ in refinement.conditions)]
    parts = [f"by {column}" for column in columns]
    if refinement.since:
        parts.append(f"from {refinement.since}")
    if refinement.until:
        parts.append(f"until {refinement.until}")
    if refinement.leave_out:
        parts.append(f"{len(refinement.leave_out):,} left out")
    return ", ".join(dict.fromkeys(parts))


def _preview(dataset: Dataset, refinement: Refinement) -> bool:
    """Say what the slice keeps, or why it cannot be made."""
    try:
        report = refine(dataset.imported(), refinement).report
    except IntakeError as error:
        show_refusal(plain(error.cause))
        return False
    st.caption(plain(f"It keeps {report.headline()}."))
    for warning in report.warning_messages():
        if warning not in dataset.report.messages:
            st.warning(plain(warning.on_page), icon=":material/warning:")
    return True


def show_joining(dataset: Dataset) -> None:
    """The "Add a table" tab. A table is kept only once it has been found to fit."""
    st.write("Bring a table whose first column holds ids of this data set.")
    gives: Any = st.radio(
        "It gives",
        horizontal=True,
        help="Names replace the ids in every result. Columns, such as a sequence’s topic or a "
        "customer’s region, can be sliced by.",
        **state.one_of("gives", _TABLES),
    )
    key = state.value("table", None)
    held = uploads.files(key)
    meaning = "In any format of Upload’s."
    if upload := st.file_uploader("Table", help=meaning, key=state.key("table", key)):
        with messages(), uploads.saved([upload]) as [path]:
            _joined(dataset, gives, path)
            uploads.release(held)
            state.change("table", uploads.hold([upload]))
            st.rerun()
    for path in held:
        meaning = "Remove this file."
        st.button(
            plain(path.name), icon=":material/close:", help=meaning, on_click=_remove, args=[path]
        )
    if name := _confirmed("joined", f"{dataset.name}, with {gives}", bool(held)):
        with messages():
            joined = store(name, _joined(dataset, gives, held[0]))
            _remove(held[0])
            _open(joined)


def _joined(dataset: Dataset, gives: str, table: Path) -> Imported:
    refinement = Refinement(names=table) if gives == "names" else Refinement(attributes=table)
    return refine(dataset.imported(), refinement)


def _remove(table: Path) -> None:
    uploads.release([table])
    state.change("table", None)


def _confirmed(key: str, suggestion: str, ready: bool) -> str | None:
    """The new data set's name, once the button is pressed."""
    suggestion = suggestion[:LONGEST_NAME]
    meaning = "The rows that go are listed in its report." if ready else "Make a choice above."
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "New name", help="This one stays as it is.", **state.linked(key, suggestion)
        )
        pressed = st.button(
            "Save as a new data set", type="primary", disabled=not ready, help=meaning
        )
    return (name.strip() or suggestion) if pressed and ready else None


def _open(dataset: Dataset) -> NoReturn:
    st.switch_page("pages/datasets.py", query_params={"dataset": dataset.id})


def show_managing(dataset: Dataset) -> None:
    """The "Rename or delete" tab."""
    edit_label(dataset)
    if offer_deletion(dataset):
        st.switch_page("pages/datasets.py")
