"""Runs and data sets that an earlier release stored, in today's form.

They are upgraded in memory as they are opened, so that no other module needs to know about formats,
and opening one never rewrites it. Each core does the same for its own saved models and figures.

Format 2 added `contents.json`, with a checksum for each file, and the reading settings.
Format 3 keeps dropped rows out of a run's copy of its data, keeps an import report's messages as
fields, and splits the notice of a status in two.
"""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow.parquet as pq

import lantern_core
import mmrnn_core
from eventlens.intake.columns.hints import LIKELY, hint
from eventlens.intake.columns.roles import passed_over
from eventlens.intake.imported import MAIN_COLUMNS
from eventlens.intake.options import Kind
from eventlens.intake.report import Message, Report, Topic
from eventlens.runs.files import FORMAT, Json, StoreError, read_json, reading

if TYPE_CHECKING:
    from eventlens.runs.run import Run

# The files that format 1 wrote for every run, and for each kind.
_FORMAT_1_FILES = (
    "run.json label.json status.json metrics.json data/dataset.json data/label.json "
    "data/report.json data/table.parquet data/dropped.parquet"
)
_FORMAT_1_RESULTS = {
    "network": "edges.csv first_edges.parquet truth.parquet model/model.json "
    "model/edges.parquet model/markers.parquet model/weights.safetensors",
    "baskets": "error_by_gap.csv next_baskets.csv model/model.json model/*.safetensors "
    "model/columns.parquet model/customers.parquet model/items.parquet model/error_by_gap.parquet",
    "sweep": "sweep.csv error_by_gap.csv objective.csv methods.csv trials/*_seed-*.safetensors",
}
# What the name of the default order model meant in format 1.
_FORMAT_1_ORDER_MODEL = "paper"
_RESTART_IN_NOTICE = re.compile(r"It re(sumes|starts)\b.*")
# How a sentence of an old report begins -> what it is about.
_REPORT_TOPICS: dict[str, Topic] = {
    "Thin data: ": "thin data",
    "The first and last time": "time span",
    "A stray time: ": "stray time",
}
# A sentence or a last clause that names a flag. A user's text, which is in quotes, is never one.
_FLAG_ADVICE = re.compile(r"(?<=[.;] )[^.;“”]*--[a-z][^“”]*$| \(--[a-z][^()“”]*\)")
_FROM_FIRST_QUOTE = re.compile(r"(?s)(^|(?<=\. ))((?!\. )[^“])*“.*")  # from its sentence's start


def run_manifest(stored: Json) -> Json:
    """The content of a `run.json`, with today's default for each setting that it lacks."""
    core = lantern_core if stored["kind"] == "network" else mmrnn_core
    defaults = json.loads(json.dumps(asdict(core.Config())))  # with lists for tuples, as stored
    manifest = stored | {"config": defaults | stored["config"]}
    if stored["kind"] == "sweep" and _first_format(stored) == 1:
        manifest |= {"trial_model": _FORMAT_1_ORDER_MODEL, "trials_may_pool": True}
    return manifest


def status(stored: Json) -> Json:
    """The content of a `status.json`, with today's keys."""
    upgraded = dict(stored)
    if notice := upgraded.pop("notice", ""):
        upgraded["remark"] = _RESTART_IN_NOTICE.sub("", notice).strip()
    return upgraded


def unlisted_files(folder: Path) -> list[str]:
    """The files that Eventlens wrote in a run folder which has no `contents.json`."""
    kind = read_json(folder / "run.json")["kind"]
    patterns = f"{_FORMAT_1_FILES} {_FORMAT_1_RESULTS[kind]}".split()
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return [path.relative_to(folder).as_posix() for path in paths]


def entries_to_train_on(stored: Json) -> Json:
    """What must change in a `run.json` before this release trains on in its folder."""
    if stored["format"] == FORMAT:
        return {}
    return {"format": FORMAT, "first_format": _first_format(stored)}


def remove_dropped_rows(run: "Run") -> None:
    """Rewrite a copy of a run, for an export or an import, so that it holds only the kept rows."""
    if run.dataset.is_kept_only:
        return
    run.dataset.hide_left_out(run.label).write(run.folder)
    with run.changing():
        run.write("data", run.dataset.write_kept_rows)
        if (refreshes := run.read_table("refreshes.parquet")) is not None:
            run.write_table("refreshes.parquet", refreshes.assign(warnings=""))  # They quote rows.


def check_files_without_checksums(run: "Run") -> None:
    """Raise a `StoreError` if a file is damaged that its release stored without a checksum."""
    stored = read_json(run.folder / "run.json")
    if stored["format"] > 1:
        read_json(run.folder / "contents.json")  # Without it, the run would pass for format 1.
    if _first_format(stored) > 1:
        return
    data = run.dataset.imported()
    _require(len(data.table) == data.report.kept, run, "data/table.parquet")
    if stored["format"] == 1 and run.is_finished():
        _check_results_of_format_1(run, data.table)


def _first_format(stored: Json) -> int:
    """The format in which a run was made, even if a later release has trained on in it."""
    return int(stored.get("first_format") or stored["format"])


def _check_results_of_format_1(run: "Run", data: pd.DataFrame) -> None:
    """Only its model has checksums, so its tables are compared with that and with the data."""
    if run.kind == "network":
        _check_table(run, "edges.csv", len(run.read_model(run.kind, lantern_core.load).edges))
        run.inputs()
        return
    if run.kind == "baskets":
        model = run.read_model(run.kind, mmrnn_core.load)
        _check_table(run, "error_by_gap.csv", len(model.error_by_gap))
        served = _check_table(run, "next_baskets.csv")["customer_id"].nunique()
        _require(served == data["customer_id"].nunique(), run, "next_baskets.csv")
        return
    with reading(run.folder / "trials") as trials:
        outcomes = [mmrnn_core.sweep.Outcome.load(it) for it in trials.glob("*.safetensors")]
        summary = mmrnn_core.sweep.summarise(outcomes)
    _check_table(run, "sweep.csv", len(summary.trials))
    for name in ("error_by_gap.csv", "objective.csv", "methods.csv"):
        _check_table(run, name)


def _check_table(run: "Run", name: str, rows: int | None = None) -> pd.DataFrame:
    with reading(run.folder / name) as path:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        _require(path.read_bytes().endswith(b"\n") and rows in (None, len(table)), run, name)
    return table


def _require(is_whole: bool, run: "Run", name: str) -> None:
    if not is_whole:
        raise StoreError(f"{run.folder / name} is damaged: it does not have all its rows.")


def import_report(stored: Json, table: Path) -> Json:
    """The content of the `report.json` of the table at this path, with today's keys.

    Formats 1 and 2 kept their facts in sentences alone. They warned that fees would be forecast,
    which no longer holds.
    """
    if "messages" in stored:
        return stored
    report = dict(stored)
    notes, warnings = report.pop("notes"), report.pop("warnings")
    warnings = [text for text in warnings if not text.startswith("Not goods: ")]
    report["messages"] = [_report_message(text, False) for text in notes]
    report["messages"] += [_report_message(text, True) for text in warnings]
    layouts = (re.fullmatch(r"The layout is that of (.*)\.", note) for note in notes)
    report["layout"] = next((found[1] for found in layouts if found), "")
    if report.get("settings") and any(
        it.startswith("Every row counts as an event") for it in warnings
    ):
        report["settings"] = {"row_kind": "*"} | report["settings"]
    if not report.get("settings"):
        report["settings"] = _reading_settings(report["columns"], notes)
        report["columns"] = report["columns"] | _item_labels(report["columns"], table)
    # A header that is known only now must not give a later file what the run's did without.
    kind: Kind = "orders" if "customer" in report["columns"] else "events"
    others = set(pq.read_schema(table).names) - set(MAIN_COLUMNS[kind])
    lacking = dict.fromkeys(passed_over(kind, others, report["columns"]), "")
    report["settings"] = report["settings"] | lacking
    return report


def order_lines(table: pd.DataFrame, report: Report) -> pd.DataFrame:
    """With `item_name`, by which fees are known. Formats 1 and 2 had only the file's own column."""
    names = [name for name in report.columns.get("item_name", []) if name in table]
    if "item_name" in table or not names:
        return table
    return table.assign(item_name=table[names[0]])


def _report_message(sentence: str, is_warning: bool) -> Json:
    topics = (it for start, it in _REPORT_TOPICS.items() if sentence.startswith(start))
    topic: Topic = next(topics, "reading")
    text = re.sub(r"; $", ".", _FLAG_ADVICE.sub("", sentence)).strip()
    text = re.sub(r"(?s)^(Read like the run’s own file):.*", r"\1.", text)
    # Values cannot be told from the names of columns, so the summary ends before the first quote.
    summary = "" if topic == "time span" else _FROM_FIRST_QUOTE.sub("", text).strip()
    return asdict(Message(text, summary, topic=topic, is_warning=is_warning))


def _reading_settings(columns: dict[str, list[str]], notes: list[str]) -> Json:
    """Format 1 stored none, but its notes tell the main ones. It split no cell, dropped no kind."""
    settings: Json = {"row_kind": "*", "item_separator": ""}
    settings |= {role: names[0] if len(names) == 1 else names for role, names in columns.items()}
    for note in notes:
        if found := re.fullmatch(r"Dates are read (\w+) first\.", note):
            settings["date_order"] = f"{found[1]}-first"
        elif found := re.fullmatch(r"A pause of more than (.*) starts a new sequence\.", note):
            settings["idle_gap"] = found[1]
        elif note.startswith("Left out: "):
            settings["leave_out"] = settings.get("leave_out", []) + re.findall("“(.*?)”", note)
    return settings


def _item_labels(columns: dict[str, list[str]], table: Path) -> dict[str, list[str]]:
    """Format 1 had no roles for an item's code and name, but kept their columns."""
    others = [name for name in pq.read_schema(table).names if name != "item"]
    is_code = any(hint(name, "item_code") for name in columns.get("item", []))
    codes = [name for name in others if hint(name, "item_code") > LIKELY]
    names = [name for name in others if hint(name, "item") > LIKELY and name not in codes]
    role, found = ("item_name", names) if is_code else ("item_code", codes)
    return {role: found[:1]} if found and "item" in columns else {}
