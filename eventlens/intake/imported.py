"""The result of an import, the figures that describe it, and what is known of its items."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from eventlens.intake.clock import OFFSET, local_times, time_text
from eventlens.intake.errors import listed, shortened
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.options import Kind
from eventlens.intake.raw_table import TextColumn
from eventlens.intake.report import Drop, Example, Histogram, Message, Report, warning
from eventlens.intake.templates import Template, kept_templates, template_table
from eventlens.intake.values.ids import as_ids, look_alike
from eventlens.wording import counted
from mmrnn_core.data.fees import find_fees
from mmrnn_core.data.guests import guest_totals, without_personal_data
from mmrnn_core.data.item_names import latest_names
from mmrnn_core.data.returns import is_foreign_return, with_set_aside
from mmrnn_core.data.table import append_lines, has_amounts, is_coded, is_purchase

DIGEST = "sha256:"
NAMED = {"events": "marker", "orders": "item"}
OWNER = {"events": "sequence_id", "orders": "customer_id"}
RESERVED = ("order_number", OFFSET)  # The models act on whatever column has such a name.
MAIN_COLUMNS = {
    "events": ("sequence_id", "time", "marker"),
    "orders": (
        "customer_id",
        "order_id",
        "time",
        "item",
        "category",
        "quantity",
        "order_number",
        "amount",
    ),
}
ORIGIN = ["_file", "_line"]  # The columns in which a row that is set aside has its origin.
_BINS = 30
_EXAMPLES = 3  # of each reason for dropping rows
_LONG = 100  # events in a sequence
_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_COUNTED = {
    "events": {"sequences": "sequence_id", "markers": "marker"},
    "orders": {
        "customers": "customer_id",
        "orders": "order_id",
        "items": "item",
        "categories": "category",
    },
}


@dataclass(frozen=True, eq=False)
class Imported:
    """Files as they were understood.

    Attributes:
        kind: "events" or "orders".
        table: The rows that were kept, in the order of the files.
        report: What was read, and what was dropped and why.
        dropped: All other rows, each with its file, line and reason.
        origins: The `file` and `line` of each row of the table, if they are known.
        aside: What `transactions` needs beyond the table.
    """

    kind: Kind
    table: pd.DataFrame
    report: Report
    dropped: pd.DataFrame
    origins: pd.DataFrame | None = None  # The `file` and `line` of each row of the table.
    aside: pd.DataFrame | None = None

    @property
    def transactions(self) -> pd.DataFrame:
        """The order lines as they were made, with returns, cancelled lines and those of guests."""
        return transactions_of(self.table, self.aside)

    @property
    def guests(self) -> pd.DataFrame | None:
        """The guests' orders and revenue by day, if there are any."""
        return None if self.aside is None else guest_totals(self.aside)

    @property
    def main_columns(self) -> list[str]:
        """The columns that the models use. The table's others are the files' own, for slicing."""
        names = [name for name in MAIN_COLUMNS[self.kind] if name in self.table]
        return [name for name in names if name != "amount" or has_amounts(self.table)]

    @property
    def templates(self) -> pd.DataFrame | None:
        """Each template with its count and examples, if the markers are templates of messages."""
        column = self.report.message_column
        return template_table(self.table["marker"], self.table[column]) if column else None

    def kept_only(self) -> "Imported":
        """A copy that holds nothing of the rows that were dropped or left out, for a run to keep.

        Its report counts those rows but quotes none. `read_like` still leaves out the same names.
        Returns stay with the purchases that they take back, and guests' orders without any name.
        """
        table, aside = _compact(self.table), self.aside
        if aside is not None:
            lines = append_lines(table.filter(["customer_id", "time", "item", "quantity"]), aside)
            is_foreign = is_foreign_return(lines)[len(table) :]
            aside = without_personal_data(aside[~is_foreign])
            aside = _compact(aside[aside["quantity"] != 0])
        report, dropped = kept_report(self.report, table), self.dropped.iloc[:0].astype("str")
        return Imported(self.kind, table, report, dropped, self.origins, aside)


def transactions_of(table: pd.DataFrame, aside: pd.DataFrame | None) -> pd.DataFrame:
    """`Imported.transactions`, from those two of its fields."""
    if aside is None:
        return table
    return with_set_aside(table, aside.drop(columns=ORIGIN, errors="ignore"))


def rows_of(table: pd.DataFrame, rows: np.ndarray | slice) -> pd.DataFrame:
    """These rows. A column of text keeps only the values that they use."""
    columns = {}
    for name, column in table.items():
        if column.dtype == "category":
            columns[name] = TextColumn.from_pandas(column)[rows].compact().to_pandas()
        else:
            columns[name] = column.array[rows]
    return pd.DataFrame(columns, copy=False)


def without_rows(imported: Imported, reasons: Mapping[str, np.ndarray]) -> Imported:
    """The import with the rows of each reason dropped. Those that are no purchases already were."""
    table, origins, report = imported.table, imported.origins, imported.report
    leaving = np.any(list(reasons.values()), axis=0)
    is_listed = leaving & is_purchase(table) if imported.kind == "orders" else leaving
    gone = rows_of(table, is_listed).astype("str")
    gone.columns = column_names(["file", "line", "reason", "text", *gone.columns])[4:]
    gone["reason"] = np.select([rows[is_listed] for rows in reasons.values()], list(reasons), "")
    # A program may have put a table of its own in the import.
    origins = origins if origins is not None and len(origins) == len(table) else None
    if origins is not None:
        gone = gone.join(rows_of(origins, is_listed).astype({"file": "str", "line": "Int64"}))
        origins = rows_of(origins, ~leaving)
    first = ["file", "line", "reason"]
    placed = gone.reindex(columns=[*first, *gone.columns.drop(first, errors="ignore")])
    report = replace(report, drops=count_drops(placed, report.drops))
    dropped = pd.concat([imported.dropped, gone], ignore_index=True)
    return Imported(imported.kind, rows_of(table, ~leaving), report, dropped, origins)


def described(imported: Imported) -> Imported:
    """The import with its report completed by its table's figures."""
    kind, table, report = imported.kind, imported.table, imported.report
    counts = {"events" if kind == "events" else "lines": len(table)}
    counts |= {noun: int(table[column].nunique()) for noun, column in _COUNTED[kind].items()}
    if table.empty:
        return replace(imported, report=replace(report, counts=counts))
    steps = table[[OWNER[kind], "time"]]
    if kind == "orders":
        steps = steps[~table["order_id"].duplicated()]
    owners, times = TextColumn.from_pandas(steps[OWNER[kind]]).codes, steps["time"].to_numpy()
    order = np.lexsort((times, owners))
    gaps, unit = _in_unit(np.diff(times[order])[np.diff(owners[order]) == 0], kind)
    lengths, ties = np.bincount(owners), float(np.sum(gaps == 0) / len(times))
    messages = [each for each in report.messages if each.topic not in ("thin data", "not goods")]
    if kind == "orders" and (fees := find_fees(table)):
        messages.append(_fees_note(fees))
    for reason in _thinness(kind, counts, lengths, ties):
        messages.append(warning(f"Thin data: {reason}", topic="thin data"))
    local = local_times(table)
    report = replace(
        report,
        counts=counts,
        messages=messages,
        first_time=time_text(local.min()),
        last_time=time_text(local.max()),
        tie_share=ties,
        lengths=_histogram(lengths[lengths > 0]),
        gaps=_histogram(gaps[gaps > 0]),
        gap_unit=unit,
    )
    return replace(imported, report=report)


def count_drops(dropped: pd.DataFrame, earlier: Sequence[Drop] = ()) -> list[Drop]:
    """The `earlier` drops and those of these rows, the commonest reason first."""
    drops = {drop.reason: replace(drop, examples=list(drop.examples)) for drop in earlier}
    for reason, rows in dropped["reason"].value_counts().items():
        drop = drops.get(reason, Drop(reason, 0, []))
        drops[reason] = replace(drop, rows=drop.rows + int(rows))
    first_rows = dropped.groupby("reason").head(_EXAMPLES)
    for file, line, reason, *cells in first_rows.itertuples(index=False):
        text = shortened(" | ".join(str(cell) for cell in cells if pd.notna(cell)), 120)
        example = Example(None, None, text) if pd.isna(line) else Example(file, int(line), text)
        if len(drops[reason].examples) < _EXAMPLES:
            drops[reason].examples.append(example)
    return sorted(drops.values(), key=lambda drop: -drop.rows)


def kept_report(report: Report, table: pd.DataFrame) -> Report:
    """`report.without_values()`, with the settings that `read_like` needs. `table` is its table.

    The values of filters become salted digests, and of names only those of kept rows stay.
    """
    return replace(report.without_values(), settings=_hidden_settings(report, table))


def digests(names: list[str], salt: str) -> list[str]:
    """For each name, a text by which it can be recognised in a later file, but not read."""
    return [
        name
        if name.startswith(DIGEST)
        else DIGEST + hashlib.sha256(f"{salt}{name}".encode()).hexdigest()
        for name in look_alike(pd.Index(names, dtype="str"))
    ]


def catalogue(table: pd.DataFrame, report: Report) -> pd.DataFrame:
    """`item`, `item_code` and `item_name`, with a row for each item.

    An item has its commonest code, and a code its latest name.
    """
    items = TextColumn.from_pandas(table["item"])
    codes, names = (_label(table, report, role) for role in ("item_code", "item_name"))
    found = pd.DataFrame({"item": items.categories, "item_code": None}).astype("str")
    if codes is not None:
        found["item_code"] = pd.Series(
            codes.with_codes(items.commonest(codes)).to_pandas(), dtype="str"
        )
    elif names is not None:
        found["item_code"] = found["item"]
    keys, names = (pd.Series((items if it is None else it).to_pandas()) for it in (codes, names))
    found["item_name"] = found["item_code"].map(latest_names(table, keys, names)).astype("str")
    found["item_name"] = found["item_name"].fillna(found["item"])
    return found[items.uses() > 0].reset_index(drop=True)


def _label(table: pd.DataFrame, report: Report, role: str) -> TextColumn | None:
    """The column of the role "item_code" or "item_name", if the table has it."""
    own = [role] if is_coded(table) and "item_code" in report.columns else []
    found = [name for name in (*own, *report.columns.get(role, [])) if name in table]
    return as_ids(TextColumn.from_pandas(table[found[0]])) if found else None


def _compact(table: pd.DataFrame) -> pd.DataFrame:
    """A column's categories would keep the names in rows that are gone."""
    table = table.copy(deep=False)
    for name, column in table.select_dtypes("category").items():
        if not TextColumn.from_pandas(column).uses().all():
            table[name] = column.cat.remove_unused_categories()
    return table


def _hidden_settings(report: Report, table: pd.DataFrame) -> dict[str, Any]:
    settings = dict(report.settings)
    renamings = settings.get("names", [])

    def with_ids(column: str, values: Iterable[str]) -> list[str]:
        # A later file has the ids, and they can no longer be turned into the names that are gone.
        found = dict.fromkeys(values)
        for target, names in reversed(renamings):
            if target == column:
                found |= {id_: None for id_, name in names.items() if name in found}
        return list(found)

    def hidden(column: str, values: list[str]) -> list[str]:
        return digests(with_ids(column, values), settings.setdefault("salt", secrets.token_hex(16)))

    if "templates" in settings:
        unwanted = [it for *test, it in settings.get("conditions", []) if test == ["marker", "!="]]
        templates = kept_templates(
            [Template(*each) for each in settings["templates"]],
            with_ids("marker", table["marker"].unique()),
            with_ids("marker", [*settings.get("leave_out", []), *unwanted]),
        )
        settings["templates"] = [list(template) for template in templates]
    if "leave_out" in settings:
        settings["leave_out"] = hidden(NAMED[report.kind], settings["leave_out"])
    if "where" in settings:
        settings["where"] = [[name, hidden(name, values)] for name, values in settings["where"]]
    if "conditions" in settings:
        settings["conditions"] = [
            [name, sign, each]
            for name, sign, value in settings["conditions"]
            for each in (hidden(name, [value]) if sign == "!=" else [value])
        ]
    if renamings:
        present = {target: set(table[target].unique()) for target, _ in renamings}
        settings["names"] = []
        for target, names in reversed(renamings):
            kept = {id_: name for id_, name in names.items() if name in present[target]}
            present[target].update(kept)
            settings["names"].insert(0, [target, kept])
    return settings


def _fees_note(items: list[str]) -> Message:
    fate = "will count as revenue, but by default will not be forecast"
    return Message(
        f"Not goods: {listed(items, 8)} {fate}.",
        summary=f"Not goods: {counted(len(items), 'item')}, such as postage or a fee, {fate}.",
        topic="not goods",
    )


def _in_unit(gaps: np.ndarray, kind: Kind) -> tuple[np.ndarray, str]:
    if gaps.dtype.kind != "m":
        return gaps, "days" if kind == "orders" else ""
    seconds = gaps / np.timedelta64(1, "s")
    usual = np.median(seconds[seconds > 0]) if seconds.any() else 0
    fitting = (unit for unit, size in _UNITS.items() if usual >= size or kind == "orders")
    unit = next(fitting, "seconds")
    return seconds / _UNITS[unit], unit


def _histogram(values: np.ndarray) -> Histogram:
    """Bins grow geometrically, since lengths and gaps have long tails."""
    if not len(values):
        return Histogram()
    low, high = float(values.min()), float(values.max())
    if (values % 1 == 0).all() and high < 2**52:
        edges = np.unique(np.round(np.geomspace(low, high + 1, _BINS + 1)))
        edges = np.arange(low, high + 2) if high - low < _BINS else edges
    else:
        edges = np.geomspace(low, high * 1.001, _BINS + 1)
    counts, _ = np.histogram(values, edges)
    return Histogram(edges.tolist(), counts.tolist(), float(np.median(values)))


def _thinness(kind: Kind, counts: dict[str, int], lengths: np.ndarray, ties: float) -> list[str]:
    """The reasons why a model could learn little from the data."""
    rows, whole, steps, least, name = {
        "events": ("events", "sequence", "events", 2, "marker"),
        "orders": ("lines", "customer", "orders", 3, "item"),
    }[kind]
    useful, uses = int(np.sum(lengths >= least)), counts[rows] / max(counts[f"{name}s"], 1)
    reasons = []
    # A log of long sequences teaches by their length, however few they are.
    is_stream = kind == "events" and counts[rows] >= _LONG * len(lengths)
    if useful < 30 and not is_stream:
        reasons.append(
            f"there {'is' if useful == 1 else 'are'} {counted(useful, whole)} with {least} or more "
            f"{steps}. A model needs dozens to learn from, and hundreds to be sure."
        )
    elif uses < 3:
        reasons.append(f"{name}s occur only {uses:.1f} times each. Broader ones would teach more.")
    if counts[f"{name}s"] == 1:
        reasons.append(f"all rows have the same {name}. Check that its column is the right one.")
    if ties > 0.5:
        reasons.append(
            f"{ties:.0%} of {steps} have the same time as the one before, so their order is "
            "unknown. Finer times would teach more."
        )
    return reasons
