"""Import reports that earlier releases stored."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from eventlens.intake.columns.recognition import ITEM_LABELS, known_as
from eventlens.intake.report import Message, Topic

# How a sentence of an old report begins -> what it is about.
_TOPICS: dict[str, Topic] = {
    "Thin data: ": "thin data",
    "Not goods: ": "not goods",
    "The first and last time": "time span",
    "A stray time: ": "stray time",
}
# A sentence or a last clause that names a flag. A user's text, which is in quotes, is never one.
_FLAG_ADVICE = re.compile(r"(?<=[.;] )[^.;“”]*--[a-z][^“”]*$| \(--[a-z][^()“”]*\)")


def upgraded_report(stored: dict[str, Any], table_columns: Sequence[str] = ()) -> dict[str, Any]:
    """Today's form of a `report.json`. Formats 1 and 2 kept their facts in sentences alone."""
    if "messages" in stored:
        return stored
    report = dict(stored)
    notes, warnings = report.pop("notes"), report.pop("warnings")
    report["messages"] = [_message(text, False) for text in notes]
    report["messages"] += [_message(text, True) for text in warnings]
    layouts = (re.fullmatch(r"The layout is that of (.*)\.", note) for note in notes)
    report["layout"] = next((found[1] for found in layouts if found), "")
    if not report.get("settings"):
        report["settings"] = _reading_settings(report["columns"], notes)
        report["columns"] = report["columns"] | _item_labels(report["columns"], table_columns)
    return report


def _message(sentence: str, is_warning: bool) -> dict[str, Any]:
    topic = next((it for start, it in _TOPICS.items() if sentence.startswith(start)), "reading")
    text = re.sub(r"; $", ".", _FLAG_ADVICE.sub("", sentence)).strip()
    # Values cannot be told from the names of columns, so all from the first quote to the last goes.
    summary = "" if topic == "time span" else re.sub("(?s)“.*”", "“…”", text)
    return asdict(Message(text, summary, topic=topic, is_warning=is_warning))


def _reading_settings(columns: dict[str, list[str]], notes: list[str]) -> dict[str, Any]:
    """Format 1 stored none, but its notes tell the main ones. It split no cell, dropped no kind."""
    settings: dict[str, Any] = {"row_kind": "*", "item_separator": ""}
    settings |= {role: names[0] if len(names) == 1 else names for role, names in columns.items()}
    for note in notes:
        if found := re.fullmatch(r"Dates are read (\w+) first\.", note):
            settings["date_order"] = f"{found[1]}-first"
        elif found := re.fullmatch(r"A pause of more than (.*) starts a new sequence\.", note):
            settings["idle_gap"] = found[1]
        elif note.startswith("Left out: "):
            settings["leave_out"] = settings.get("leave_out", []) + re.findall("“(.*?)”", note)
    return settings


def _item_labels(
    columns: dict[str, list[str]], table_columns: Sequence[str]
) -> dict[str, list[str]]:
    """Format 1 had no roles for an item's code and name, but kept their columns."""
    others = [name for name in table_columns if name != "item"]
    return {
        role: known_as(names, others)[:1]
        for role, (names, of_items) in ITEM_LABELS.items()
        if known_as(of_items, columns.get("item", [])) and known_as(names, others)
    }
