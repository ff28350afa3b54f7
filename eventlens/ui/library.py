"""The searchable tables of runs and data sets."""

import io
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.cascades import by_observed_share
from eventlens.charts.kappa import error_by_kappa
from eventlens.charts.losses import compared_losses
from eventlens.charts.orders import Curve, error_by_gap
from eventlens.charts.theme import colour
from eventlens.findings import finding, headline, headline_figures, model_method
from eventlens.runs import Run, StoreError
from eventlens.runs.archive import export_run, import_archive, import_folder
from eventlens.runs.jobs.baskets import has_baskets
from eventlens.runs.settings import differences, why_incomparable
from eventlens.runs.trash import KEPT_FOR
from eventlens.ui import session, state
from eventlens.ui.display import choose_rows, download, show_chart, show_table
from eventlens.ui.frame import messages
from eventlens.ui.labels import (
    TRASH_NOTE,
    confirm_deletion,
    edit_label,
    offer_deletion,
    offer_restoring,
)
from eventlens.ui.network.change import show_run_differences
from eventlens.ui.result import offer_report, show_finding
from eventlens.ui.session import distinct_names, home
from eventlens.ui.text import plain
from eventlens.ui.training import go_to, page_of, rerun_with_changes, show_panels

# MERGED listing
# The searchable tables of runs and data sets.

_CREATED = st.column_config.DatetimeColumn("Created", format="D MMM, HH:mm")
_OPEN = st.column_config.LinkColumn("", display_text="Open", width=55)


def choose_runs(search: str) -> list[Run]:
    """The table of runs, and the selection, which the address keeps."""
    runs = {run.id: run for run in home().runs()}
    if not runs:
        st.info("There are no runs yet. Try a sample on the Start page, or import a run.")
        return []
    table = _matching(pd.DataFrame([_row(run) for run in runs.values()]), search)
    if table.empty:
        st.caption("No run matches the search.")

    columns = {
        "open": _OPEN,
        "name": "Run",
        "data": "Data set",
        "model": "Model",
        "state": "State",
        "result": "Held-out result",
        "created": _CREATED,
        "note": "Note",
    }
    choose_rows(table, columns, table["id"], "runs", several=True)
    chosen = st.multiselect(
        "Selected runs",
        placeholder="One to rename, rerun, export or delete; several to compare",
        help="You can also tick rows at the left edge of the table.",
        **state.some_of("runs", distinct_names(list(runs.values()))),
    )
    return [runs[each] for each in chosen]


def show_datasets(search: str) -> None:
    users = [run.dataset.id for run in home().runs()]
    rows = [
        {
            "open": f"datasets?dataset={dataset.id}",
            "name": dataset.name,
            "size": dataset.report.headline(),
            "runs": users.count(dataset.id),
            "created": dataset.created,
            "note": dataset.label.note,
        }
        for dataset in home().datasets()
    ]
    if not rows:
        st.info("There are no data sets yet. Add one on the Upload page.")
        return
    columns = {"open": _OPEN, "name": "Data set", "size": "Size", "runs": "Runs"}
    show_table(
        _matching(pd.DataFrame(rows), search), columns | {"created": _CREATED, "note": "Note"}
    )
    st.caption("Open a data set to see its import report, and to slice, rename or delete it.")


def show_unreadable() -> None:
    for folder, reason in home().unreadable().items():
        message, action = st.columns([6, 1], vertical_alignment="center")
        message.warning(plain(reason), icon=":material/broken_image:")
        with action:
            question = f"Delete this folder? {TRASH_NOTE}"
            if confirm_deletion(question, "It cannot be opened.", key=str(folder)):
                home().trash.put(folder)
                st.rerun()


def show_trash() -> None:
    st.caption(f"What you delete stays here for {KEPT_FOR.days} days.")
    if not (items := home().trash.items()):
        st.info("The trash is empty.")
    for item in items:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            line = f"The {item.noun} “{item.name}”, deleted on {item.when:%d %b at %H:%M}"
            st.markdown(plain(line), width="stretch")
            offer_restoring(item, "Restore")
            question, label = f"Delete “{item.name}” for good?", "Delete for good"
            if confirm_deletion(question, "Frees its space.", key=item.folder.name, label=label):
                home().trash.destroy(item)
                st.rerun()


def _row(run: Run) -> dict[str, object]:
    try:
        result = headline(run.kind, run.metrics()) if run.is_finished() else ""
    except StoreError as error:
        result = str(error)
    return {
        "id": run.id,
        "open": f"{page_of(run)}?run={quote(run.id)}",
        "name": run.name,
        "data": run.dataset.name,
        "model": "sweep" if run.kind == "sweep" else run.config.get("model"),
        "state": str(run.status().state),
        "result": result,
        "created": run.created,
        "note": run.label.note,
    }


def _matching(table: pd.DataFrame, search: str) -> pd.DataFrame:
    """The rows that hold every word of the search."""
    shown = table.drop(columns=["open", "created"]).astype(str).fillna("")
    text = shown.agg(" ".join, axis=1).str.casefold()
    return table[[all(word in row for word in search.casefold().split()) for row in text]]


# MERGED comparison
# Several runs side by side.


def show_comparison(runs: list[Run]) -> None:
    if len({run.kind for run in runs}) > 1 or not all(run.is_finished() for run in runs):
        st.info("Choose finished runs of one kind to compare them.")
        return
    named = dict(zip(distinct_names(runs).values(), runs, strict=True))
    if reasons := why_incomparable(named):
        st.warning(
            f"These runs’ figures measure different things. {'. '.join(reasons)}. So compare each "
            "run with its own baseline, not with the others.",
            icon=":material/warning:",
        )
    st.write("**Settings that differ**")
    if len(differing := differences(named)):
        st.dataframe(differing.rename(index=lambda it: it.replace("_", " ")), placeholder="unused")
    else:
        st.caption("None.")
    st.write("**Held-out figures**")
    figures = {name: headline_figures(run.kind, run.metrics()) for name, run in named.items()}
    figures_table = pd.DataFrame(figures, dtype=float).dropna(how="all")
    st.dataframe(figures_table.round(4), placeholder="")

    {"network": _networks, "baskets": _baskets, "sweep": _sweeps}[runs[0].kind](named)
    show_panels(compared_losses({name: run.status().losses for name, run in named.items()}))


def _networks(named: dict[str, Run]) -> None:
    if len(named) == 2:
        st.write("**Edges**")
        show_run_differences(*named.values())
    rows = [
        row | {"method": name}
        for name, run in named.items()
        for row in run.metrics()["by_observed_share"]
        if row["method"] == model_method(run.metrics())
    ]
    if rows:
        show_chart(
            by_observed_share(pd.DataFrame(rows), "accuracy", "First guess is right"), "first-guess"
        )


def _baskets(named: dict[str, Run]) -> None:
    curves = []
    if not (named := {name: run for name, run in named.items() if has_baskets(run)}):
        return
    for index, (name, run) in enumerate(named.items()):
        table = session.baskets(run).error_by_gap
        own = table[table["model"] == run.metrics()["model"]]
        curves.append(Curve(name, own, colour(index), band=True))
    show_chart(error_by_gap(curves), "error-by-gap")


def _sweeps(named: dict[str, Run]) -> None:
    """A line for each sweep and t0. At κ = 0, where t0 makes no difference, they meet."""
    lines = {}
    for name, run in named.items():
        trials = pd.DataFrame(run.read_table("sweep.csv")).dropna(subset="kappa")
        for t0 in run.grid["t0s"]:
            is_on_line = np.isclose(trials["t0"], t0) | (trials["kappa"] == 0)
            lines[f"{name}, t0 = {t0:g}"] = trials[is_on_line]
    show_chart(error_by_kappa(lines), "error-by-kappa")
    st.caption("Held-out error, averaged over seeds.")


# MERGED managing
# Renaming, rerunning, exporting, deleting and importing runs.


def show_run(run: Run) -> None:
    active = run.status().state.active
    st.subheader(plain(run.name), anchor=False)
    if run.is_finished():
        with messages():
            show_finding(finding(run.kind, run.metrics()))
    with st.container(horizontal=True):
        if st.button("Open", type="primary", help="See its results, or its progress."):
            go_to(run)
        if st.button("Rerun with changes", help="Start a new run from these settings."):
            rerun_with_changes(run)
        offer_report(run)
        if not active:
            meaning = "One zip file with the data, the weights and the results."
            download("Export", lambda: _archive(run), run.name, "run.zip", meaning)
        if offer_deletion(run):
            state.change("runs", None)
            st.rerun()
    edit_label(run)


def show_import() -> None:
    st.write("Bring in a run from another machine or from the command line. It is copied here.")
    with st.form("import", clear_on_submit=True):
        archive = st.file_uploader(
            "Archive", type="zip", help="An exported run, or a run folder that you zipped."
        )
        typed = st.text_input("Or a run folder on this machine", help="The one given as --out.")
        folder = typed.strip().strip('"')
        if st.form_submit_button("Import"):
            with messages():
                if archive:
                    go_to(import_archive(home(), archive))
                if folder:
                    go_to(import_folder(home(), Path(folder).expanduser()))
                st.warning("Choose an archive, or type a folder, first.")


def _archive(run: Run) -> bytes:
    export_run(run, packed := io.BytesIO())
    return packed.getvalue()
