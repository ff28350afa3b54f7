"""The imports of files from different systems, each read in its own way, as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from eventlens.intake.clock import OFFSET, time_text
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.history import as_one_history
from eventlens.intake.imported import OWNER, Imported, count_drops
from eventlens.intake.raw_table import TextColumn
from eventlens.intake.report import Message, Report, warning
from eventlens.intake.tables.revenue import NO_MONEY
from eventlens.intake.values.ids import spelt_like
from mmrnn_core.data.table import as_days, has_amounts, is_coded

_ALL_OR_NONE = ("order_number", "item_code", "item_name")  # No row may lack these columns.


def stacked(parts: Sequence[Imported], count_once: bool) -> Imported:
    """One import of these, which are not settled yet. Each row's `file` becomes a column.

    The settings hold each part's own under "systems", for `systems_of`.
    """
    if len(parts) == 1:
        return parts[0]
    _require_alike(parts)
    overlap = False
    if parts[0].kind == "orders":
        parts, overlap = _with_distinct_orders(_with_like_customers(parts))
    reports = [part.report for part in parts]
    message_column = next(filter(None, (report.message_column for report in reports)), "")
    table = _below_one_another(
        [part.table.rename(columns={part.report.message_column: message_column}) for part in parts]
    )
    origins = _below_one_another([part.origins for part in parts if part.origins is not None])
    table[column_names([*table, "file"])[-1]] = origins["file"]
    dropped = pd.concat([part.dropped for part in parts], ignore_index=True)
    columns: dict[str, list[str]] = {}
    for report in reports:
        for role, names in report.columns.items():
            columns[role] = list(dict.fromkeys([*columns.get(role, []), *names]))
    ends = [report.end for report in reports if report.end is not None]
    report = replace(
        reports[0],
        files={name: form for report in reports for name, form in report.files.items()},
        columns=columns,
        messages=list(_messages(parts)),
        layout="",
        drops=count_drops(dropped),
        end_time=time_text(max(ends)) if ends else "",
        message_column=message_column,
        currency=next(filter(None, (report.currency for report in reports)), ""),
        settings=_settings(reports),
    )
    whole = Imported(parts[0].kind, _with_agreed_codes(table), report, dropped, origins)
    return as_one_history(whole, count_once and overlap)


def systems_of(report: Report) -> list[Report]:
    """For each system that the files came from, the report with its own columns and settings."""
    systems = []
    for each in report.settings.get("systems", []):
        settings = dict(each["settings"])
        if each["has_templates"]:
            settings["templates"] = report.settings["templates"]
        files = {each["file"]: ""}
        systems.append(replace(report, files=files, columns=each["columns"], settings=settings))
    return systems or [report]


def with_order_prefix(part: Imported, prefix: str) -> Imported:
    """The import with this in front of each order's id, and in its settings."""
    ids = part.table["order_id"].cat.rename_categories(lambda name: f"{prefix}{name}")
    report = replace(part.report, settings=part.report.settings | {"order_prefix": prefix})
    return replace(part, table=part.table.assign(order_id=ids), report=report)


def _settings(reports: Sequence[Report]) -> dict[str, Any]:
    """The templates stand apart, since a run keeps only those of its kept rows."""
    systems = [
        {
            "file": next(iter(report.files)),
            "columns": report.columns,
            "settings": {name: it for name, it in report.settings.items() if name != "templates"},
            "has_templates": "templates" in report.settings,
        }
        for report in reports
    ]
    templates = {tuple(it): it for report in reports for it in report.settings.get("templates", [])}
    return {"systems": systems} | ({"templates": list(templates.values())} if templates else {})


def _name(part: Imported) -> str:
    return next(iter(part.report.files))


def _require_alike(parts: Sequence[Imported]) -> None:
    dated = {part.table["time"].dtype.kind == "M": quoted(_name(part)) for part in parts}
    if len(dated) > 1:
        raise IntakeError(
            f"{dated[True]} has dates, and {dated[False]} plain numbers, so they share no clock.",
            "Say what the numbers mean with --time-format.",
        )
    if parts[0].kind == "events":
        return
    with_items = {part.table["item"].notna().any(): quoted(_name(part)) for part in parts}
    if len(with_items) > 1:
        raise IntakeError(
            f"{with_items[True]} has items, and {with_items[False]} has none. Nor is that a table "
            "of the other's ids with each id once."
        )
    priced = {has_amounts(part.table): quoted(_name(part)) for part in parts}
    if len(priced) > 1:
        raise Question(
            f"{priced[True]} has prices or amounts, and {priced[False]} has none, so the revenue "
            "would be wrong. Name such a column of it, or do without money.",
            "revenue_in",
            {NO_MONEY: "Do without money"},
        )
    currencies = list(dict.fromkeys(filter(None, (part.report.currency for part in parts))))
    if currencies[1:]:
        raise Question(
            f"The files' revenue is in {listed(currencies)}. Which should count?",
            "revenue_in",
            {each: f"Count only the revenue in {each}" for each in currencies},
            "To convert the others, add their --exchange-rate.",
        )


def _with_like_customers(parts: Sequence[Imported]) -> Iterator[Imported]:
    """A customer whom two systems spell in different letter case is one."""
    known = pd.Index([], dtype="str")
    for part in parts:
        customers = spelt_like(TextColumn.from_pandas(part.table["customer_id"]), known)
        known = known.union(customers.categories, sort=False)
        yield replace(part, table=part.table.assign(customer_id=customers.to_pandas()))


def _with_agreed_codes(table: pd.DataFrame) -> pd.DataFrame:
    """Where each system has its own codes, an item is known by its name."""
    if not is_coded(table):
        return table
    pairs = table[["item", "item_code"]].drop_duplicates().dropna()
    if pairs["item"].is_unique and pairs["item_code"].is_unique:
        return table
    return table.drop(columns=["item_code", "item_name"], errors="ignore")


def _with_distinct_orders(parts: Iterable[Imported]) -> tuple[list[Imported], bool]:
    """Two shops may both have an order 1001, now or later. Also says if two have the same orders.

    A later file already has the prefix of its system.
    """
    distinct: list[Imported] = []
    overlap = False
    for part in parts:
        shares_orders = any(
            _repeats(part.table, it.table) or _have_same_orders(part, it) for it in distinct
        )
        if "order_prefix" not in part.report.settings:
            prefix = "" if shares_orders or not distinct else f"{_name(part)}/"
            part = with_order_prefix(part, prefix)
        distinct.append(part)
        overlap |= shares_orders
    return distinct, overlap


def _have_same_orders(one: Imported, other: Imported) -> bool:
    """Whether most of the order ids that both have go with the same customer and time."""
    ours, theirs = (
        each.table.drop_duplicates("order_id")[["order_id", "customer_id", "time"]].astype(
            {"order_id": "str", "customer_id": "str"}
        )
        for each in (one, other)
    )
    pairs = ours.merge(theirs, on="order_id")
    gaps = np.abs(as_days(pairs["time_x"]) - as_days(pairs["time_y"]))
    same = (pairs["customer_id_x"] == pairs["customer_id_y"]) & (gaps < 1)  # Zones differ by less.
    is_numbered = "order" in one.report.columns and "order" in other.report.columns
    return is_numbered and bool(same.mean() > 0.9)


def _repeats(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether a table has most of the other's lines of their common period, whatever their ids."""
    tables = (one, other)
    first, last = max(it["time"].min() for it in tables), min(it["time"].max() for it in tables)
    common = (
        it.loc[it["time"].between(first, last), ["customer_id", "time", "item"]] for it in tables
    )
    few, many = sorted((pd.util.hash_pandas_object(it, index=False) for it in common), key=len)
    return bool(few.isin(many).mean() > 0.5)


def _below_one_another(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A column of text stays compact, and gives way to numbers or times under its name."""
    typed = {name for table in tables for name in table.select_dtypes(exclude="category")}
    tables = [
        table.rename(
            columns={it: f"{it} (2)" for it in table.select_dtypes("category") if it in typed}
        )
        for table in tables
    ]
    whole = pd.concat([table.filter(typed) for table in tables], ignore_index=True)
    names = list(dict.fromkeys(name for table in tables for name in table))
    for name in names:
        if name not in typed:
            columns = [
                TextColumn.from_pandas(table[name])
                if name in table
                else TextColumn.constant("", len(table))
                for table in tables
            ]
            whole[name] = TextColumn.stack(columns).to_pandas()
    if OFFSET in whole:
        whole[OFFSET] = whole[OFFSET].fillna(0).astype("int16")
    partial = [name for name in _ALL_OR_NONE if not all(name in table for table in tables)]
    return whole[[name for name in names if name not in partial]]


def _messages(parts: Sequence[Imported]) -> Iterator[Message]:
    for part in parts:
        name = quoted(_name(part))
        yield Message(f"{name} has its own columns: {part.report.roles_in_words()}.")
        for each in part.report.messages:
            summary = each.summary and f"{name}: {each.summary}"
            yield replace(each, text=f"{name}: {each.text}", summary=summary)
        if prefix := part.report.settings.get("order_prefix"):
            yield Message(f"{name} has its own order ids, so {quoted(prefix)} is put in front.")
    zoned = {OFFSET in part.table: _name(part) for part in parts}
    if len(zoned) > 1:
        yield warning(
            f"{quoted(zoned[True])} has a time zone, and {quoted(zoned[False])} is taken to "
            "be in UTC.",
            flags="If it is not, name its zone (--per-file FILE:time-zone=ZONE).",
            controls="If it is not, name its “Time zone” on Upload.",
        )
    owners = [part.table[OWNER[part.kind]].cat.categories for part in parts]
    if parts[0].kind == "events" and owners[0].append(owners[1:]).is_unique:
        yield warning(
            "No sequence has events from more than one system, so no link between the systems can "
            "be found.",
            flags="To find such links, name columns with the same ids, or give --sequence ''.",
            controls="To find such links, choose columns with the same ids as “Sequence” on "
            "Upload, or none.",
        )
