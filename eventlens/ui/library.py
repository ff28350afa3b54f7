"""The Runs page: find, compare, rename, export, import, delete and restore what is stored."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from urllib.parse import quote

import numpy as np
import pandas as pd
import streamlit as st

from eventlens.charts.cascades import by_observed_share
from eventlens.charts.kappa import error_by_kappa
from eventlens.charts.losses import compared_losses
from eventlens.charts.orders import Curve, error_by_gap
from eventlens.charts.theme import colour
from eventlens.failures import EXPECTED, describe
from eventlens.findings import finding, headline, headline_figures
from eventlens.runs import Run, StoreError
from eventlens.runs.archive import (
    check_whole,
    describe_export,
    export_run,
    import_archive,
    import_folder,
)
from eventlens.runs.jobs import network
from eventlens.runs.jobs.baskets import has_baskets
from eventlens.runs.settings import (
    GRID_SETTINGS,
    complete_settings,
    differences,
    settings_of,
    why_incomparable,
)
from eventlens.runs.trash import KEPT_FOR
from eventlens.ui import session, state
from eventlens.ui.display import choose_rows, download, show_chart, show_table
from eventlens.ui.frame import messages
from eventlens.ui.internals import Container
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
from eventlens.wording import counted

_CREATED = st.column_config.DatetimeColumn("Created", format="D MMM, HH:mm")
_OPEN = st.column_config.LinkColumn("", display_text="Open", width=55)
_DOUBLE_CLICK_SECONDS = 3


@dataclass
class _LastImport:
    """A browser tab's latest import: what was chosen, the run that it became, and when."""

    source: str = ""
    run: Run | None = None
    ended: float = 0.0
    lock: Lock = field(default_factory=Lock)


def choose_runs(search: str) -> list[Run]:
    """Show the runs that match `search`. Returns the selected ones, which the address keeps."""
    runs = {run.id: run for run in home().runs()}
    if not runs:
        st.info("There are no runs yet. Try a sample on the Start page, or import a run.")
        return []
    names = distinct_names(list(runs.values()))
    table = _matching(pd.DataFrame([_row(run, names[run.id]) for run in runs.values()]), search)
    if table.empty:
        st.caption("No run matches the search.")

    columns = {
        "open": _OPEN,
        "name": "Run",
        "data": "Data set",
        "model": "Model and settings",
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
        **state.some_of("runs", names),
    )
    return [runs[each] for each in chosen]


def show_datasets(search: str) -> None:
    """Show the data sets that match `search`."""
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
    """Show each folder that cannot be opened, with the reason and a way to delete it."""
    for folder, reason in home().unreadable().items():
        message, action = st.columns([6, 1], vertical_alignment="center")
        message.warning(plain(reason), icon=":material/broken_image:")
        with action:
            question = f"Delete this folder? {TRASH_NOTE}"
            if confirm_deletion(question, "It cannot be opened.", key=str(folder)):
                home().trash.put(folder)
                st.rerun()


def show_trash() -> None:
    """Show what was deleted or replaced, each with a way back."""
    st.caption(f"What you delete or replace stays here for {KEPT_FOR.days} days.")
    if not (items := home().trash.items()):
        st.info("The trash is empty.")
    for item in items:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            fate = "replaced" if item.was_replaced else "deleted"
            line = f"The {item.noun} “{item.name}”, {fate} on {item.when:%d %b at %H:%M}"
            st.markdown(plain(line), width="stretch")
            offer_restoring(item, "Restore")
            question, label = f"Delete “{item.name}” for good?", "Delete for good"
            if confirm_deletion(question, "Frees its space.", key=item.folder.name, label=label):
                home().trash.destroy(item)
                st.rerun()


def _row(run: Run, name: str) -> dict[str, object]:
    try:
        result = headline(run) if run.is_finished() else ""
    except StoreError as error:
        result = str(error)
    return {
        "id": run.id,
        "open": f"{page_of(run)}?run={quote(run.id)}",
        "name": name,
        "data": run.dataset.name,
        "model": _model_and_settings(run),
        "state": str(run.status().state),
        "result": result,
        "created": run.created,
        "note": run.label.note,
    }


def _model_and_settings(run: Run) -> str:
    """With the settings that are not the defaults, which is what tells a rerun from its model."""
    defaults = complete_settings(run.kind, {})
    changed = [
        f"{setting.label}: {setting.in_words(run.config[name])}"
        for name, setting in settings_of(run.kind).items()
        if name != "model" and run.config[name] != defaults[name]
    ]
    model = run.config["model"]
    if run.kind == "sweep":
        kappas = GRID_SETTINGS["kappas"].in_words(run.grid["kappas"])
        sweep = "the paper’s set-up" if run.grid.get("paper") else "sweep"
        model = f"{sweep} · κ: {kappas} · {counted(run.grid['seeds'], 'seed')}"
    return " · ".join([model, *changed])


def _matching(table: pd.DataFrame, search: str) -> pd.DataFrame:
    """The rows that hold every word of the search."""
    shown = table.drop(columns=["open", "created"]).astype(str).fillna("")
    text = shown.agg(" ".join, axis=1).str.casefold()
    return table[[all(word in row for word in search.casefold().split()) for row in text]]


def show_comparison(runs: list[Run]) -> None:
    """Show finished runs of one kind side by side: their settings, figures and curves."""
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
        st.dataframe(differing, placeholder="unused")
    else:
        st.caption("None.")
    st.write("**Held-out figures**")
    figures = {name: headline_figures(run) for name, run in named.items()}
    figures_table = pd.DataFrame(figures, dtype=float).dropna(how="all")
    st.dataframe(figures_table.round(4), placeholder="")

    by_kind = {"network": _compare_networks, "baskets": _compare_baskets, "sweep": _compare_sweeps}
    by_kind[runs[0].kind](named)
    show_panels(compared_losses({name: run.status().losses for name, run in named.items()}))


def _compare_networks(named: dict[str, Run]) -> None:
    if len(named) == 2:
        st.write("**Edges**")
        show_run_differences(*named.values())
    rows = []
    for name, run in named.items():
        results = network.results(run)
        own = (it for it in results.by_observed_share if it.method == results.model_scores.method)
        rows += [replace(row, method=name) for row in own]
    if rows:
        show_chart(
            by_observed_share(pd.DataFrame(rows), "accuracy", "First guess is right"), "first-guess"
        )


def _compare_baskets(named: dict[str, Run]) -> None:
    curves = []
    if not (named := {name: run for name, run in named.items() if has_baskets(run)}):
        return
    for index, (name, run) in enumerate(named.items()):
        model = session.baskets(run)
        own = model.error_by_gap[model.error_by_gap["model"] == model.results.model]
        curves.append(Curve(name, own, colour(index), band=True))
    show_chart(error_by_gap(curves), "error-by-gap")


def _compare_sweeps(named: dict[str, Run]) -> None:
    """A line for each sweep and t0. At κ = 0, where t0 makes no difference, they meet."""
    lines = {}
    for name, run in named.items():
        trials = pd.DataFrame(run.read_table("sweep.csv")).dropna(subset="kappa")
        for t0 in run.grid["t0s"]:
            is_on_line = np.isclose(trials["t0"], t0) | (trials["kappa"] == 0)
            lines[f"{name}, t0 = {t0:g}"] = trials[is_on_line]
    show_chart(error_by_kappa(lines), "error-by-kappa")
    st.caption("Held-out error, averaged over seeds.")


def show_run(run: Run) -> None:
    """Show one run's finding, what can be done with it, and its name and note."""
    st.subheader(plain(run.name), anchor=False)
    if run.is_finished():
        with messages():
            show_finding(finding(run))
    buttons, below = st.container(horizontal=True), st.container()
    with buttons:
        if st.button("Open", type="primary", help="See its results, or its progress."):
            go_to(run)
        if st.button("Rerun with changes", help="Start a new run from these settings."):
            rerun_with_changes(run)
        offer_report(run)
        _offer_export(run, below)
        if offer_deletion(run):
            state.change("runs", None)
            st.rerun()
    edit_label(run)


def _offer_export(run: Run, below: Container) -> None:
    """Show the Export button, and `below` it what the export holds, or why there can be none."""
    try:
        if run.status().state.active:
            raise StoreError("It is queued or training. Cancel it, or wait for it to end.")
        files = [(name, (run.folder / name).stat().st_mtime_ns) for name in run.own_files()]
        holds = _checked_export(run, files)
    except EXPECTED as error:
        st.button("Export", icon=":material/download:", disabled=True, help="See why below.")
        below.warning(plain(f"This run cannot be exported. {describe(error)}"))
        return
    meaning = "One zip file with the kept rows, the weights and the results."
    download("Export", lambda: _archive(run), run.name, "run.zip", meaning)
    below.caption(plain(holds))


@st.cache_data(max_entries=20, show_spinner=False, hash_funcs={Run: session.identity})
def _checked_export(run: Run, files: list[tuple[str, int]]) -> str:
    """A download that fails cannot say why, so the run is checked whenever `files` change."""
    check_whole(run)
    return describe_export(run)


def _archive(run: Run) -> bytes:
    export_run(run, packed := io.BytesIO())
    return packed.getvalue()


def show_import() -> None:
    """Show the form that brings in an archive or a run folder, and go to the run once it is in."""
    st.write("Bring in a run from another machine or from the command line. It is copied here.")
    with st.form("import"):
        archive = st.file_uploader(
            "Archive", type="zip", help="An exported run, or a run folder that you zipped."
        )
        typed = st.text_input("Or a run folder on this machine", help="The one given as --out.")
        folder = typed.strip().strip('"')
        if not st.form_submit_button("Import"):
            return
        with messages():
            if archive:
                go_to(_import_once(archive.file_id, lambda: import_archive(home(), archive)))
            if folder:
                path = Path(folder).expanduser()
                go_to(_import_once(folder, lambda: import_folder(home(), path)))
            st.warning("Choose an archive, or type a folder, first.")


def _import_once(source: str, do_import: Callable[[], Run]) -> Run:
    """The second half of a double click starts a second script, which gets the first one's run."""
    last = st.session_state.setdefault("last import", _LastImport())
    with last.lock:
        is_repeat = source == last.source and time.monotonic() - last.ended < _DOUBLE_CLICK_SECONDS
        if not (is_repeat and last.run):
            last.run = do_import()
            last.source, last.ended = source, time.monotonic()
        return last.run
