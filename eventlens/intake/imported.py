"""The result of an import, and the figures that describe it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eventlens.intake import sheet
from eventlens.intake.clock import OFFSET, local_times, time_text
from eventlens.intake.columns.names import ITEM_LABELS, known_as
from eventlens.intake.errors import counted, listed, shortened
from eventlens.intake.options import Kind
from eventlens.intake.report import Drop, Example, Histogram, Report
from eventlens.intake.sheet import Coded
from eventlens.intake.values.ids import as_ids

# MERGED items
# What is known of each item: its code, its name, and whether it is goods at all.

# Whole names only: a "postage stamp album" and a "delivery van" are goods.
_NOT_GOODS = (
    r"((dotcom|standard|express|priority|free|flat[- ]rate|next[- ]day|international|uk|extra) )*"
    r"(postage|shipping|delivery|carriage|freight|handling|packing|p ?& ?p)"
    r"(( (and|&) (packing|packaging|handling))| (fee|charge|cost|protection|insurance)s?)?"
    r"( \(.*\)| - .*)?"
    r"|([a-z]+ ){0,2}(fee|surcharge|commission)s?|(bank|service|bag) charges?"
    r"|discount|coupon|rounding|tips?|gratuity|(sales )?tax|vat|manual|samples|gift ?wrap(ping)?"
    r"|adjust(ment| bad debt)|(bottle )?deposit"
    r"|versand(kosten)?|porto|rabatt|pfand|frais de (port|livraison)|livraison|remise"
    r"|(gastos de )?envío|descuento"
)


def catalogue(table: pd.DataFrame, report: Report) -> pd.DataFrame:
    """`item`, `item_code`, `item_name` and `is_goods`, with a row for each item.

    An item has its commonest code, and a code its commonest name.
    """
    items = table["item"].astype("category").array
    codes, names = (_label(table, report, role) for role in ("item_code", "item_name"))
    own = pd.Categorical.from_codes(range(len(items.categories)), dtype=items.dtype)
    code, name = sheet.constant("", len(own)), own
    if names is not None:
        code, name = own, Coded.from_codes(sheet.commonest(items, names), dtype=names.dtype)
    elif codes is not None:
        code = Coded.from_codes(sheet.commonest(items, codes), dtype=codes.dtype)
        places = sheet.spread(code, sheet.commonest(codes, items), -1)
        name = Coded.from_codes(places, dtype=items.dtype)
    found = pd.DataFrame({"item": own, "item_code": code, "item_name": name}).astype("str")
    found["item_name"] = found["item_name"].fillna(found["item"])
    found["is_goods"] = ~sheet.matches(sheet.text_array(pd.Index(found["item_name"])), _NOT_GOODS)
    return found[sheet.uses(items) > 0].reset_index(drop=True)


def not_goods(table: pd.DataFrame, report: Report) -> list[str]:
    """The items that are postage, fees and the like, the commonest first."""
    named = _label(table, report, "item_name")
    names = table["item"].astype("category").array if named is None else named
    if not (rows := sheet.rows_matching(names, _NOT_GOODS)).any():
        return []
    return list(table["item"][rows].astype("str").value_counts().index)


def _label(table: pd.DataFrame, report: Report, role: str) -> Coded | None:
    found = report.columns.get(role, [])
    names, of_items = ITEM_LABELS[role]
    if not report.settings and known_as(of_items, report.columns.get("item", [])):
        found = known_as(names, table.columns.drop("item"))  # Format 1 has no such roles.
    return as_ids(table[found[0]].astype("category").array) if found and found[0] in table else None


# MERGED imported
# The result of an import, and the figures that describe it.

THIN, NOT_GOODS = "Thin data: ", "Not goods: "
NAMED = {"events": "marker", "orders": "item"}
OWNER = {"events": "sequence_id", "orders": "customer_id"}
RESERVED = ("order_number", OFFSET)  # The models act on whatever column has such a name.
MAIN_COLUMNS = {
    "events": ("sequence_id", "time", "marker"),
    "orders": ("customer_id", "order_id", "time", "item", "category", "quantity", "order_number"),
}
_BINS = 30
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
    """`table` has the kept rows in the order of the files; `dropped` has all the others."""

    kind: Kind
    table: pd.DataFrame
    report: Report
    dropped: pd.DataFrame
    origins: pd.DataFrame | None = None  # The `file` and `line` of each row of the table.

    @property
    def main_columns(self) -> list[str]:
        """The columns that the models use. The table's others are the files' own, for slicing."""
        return [name for name in MAIN_COLUMNS[self.kind] if name in self.table]


def described(
    kind: Kind,
    table: pd.DataFrame,
    dropped: pd.DataFrame,
    told: Report,
    origins: pd.DataFrame | None,
) -> Imported:
    """Complete what is `told` about the files with the figures of the table."""
    counts = {"events" if kind == "events" else "lines": len(table)}
    counts |= {noun: int(table[column].nunique()) for noun, column in _COUNTED[kind].items()}
    steps = table[[OWNER[kind], "time"]]
    if kind == "orders":
        steps = steps[~table["order_id"].duplicated()]
    owners, times = steps.iloc[:, 0].astype("category").array.codes, steps["time"].to_numpy()
    order = np.lexsort((times, owners))
    gaps, unit = _in_unit(np.diff(times[order])[np.diff(owners[order]) == 0], kind)
    lengths, ties = np.bincount(owners), float(np.sum(gaps == 0) / len(times))
    warnings = [warning for warning in told.warnings if not warning.startswith((THIN, NOT_GOODS))]
    if kind == "orders" and (extras := not_goods(table, told)):
        warnings.append(
            f"{NOT_GOODS}{listed(extras, 8)} would be forecast like any item. Consider leaving "
            f"{'them' if extras[1:] else 'it'} out (--leave-out)."
        )
    local = local_times(table)
    report = replace(
        told,
        counts=counts,
        warnings=warnings + [THIN + why for why in _thinness(kind, counts, lengths, ties)],
        drops=_drops(dropped),
        first_time=time_text(local.min()),
        last_time=time_text(local.max()),
        tie_share=ties,
        lengths=_histogram(lengths[lengths > 0]),
        gaps=_histogram(gaps[gaps > 0]),
        gap_unit=unit,
    )
    return Imported(kind, table, report, dropped, origins)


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
    rows, whole, steps, least, name = {
        "events": ("events", "sequence", "events", 2, "marker"),
        "orders": ("lines", "customer", "orders", 3, "item"),
    }[kind]
    useful, uses = int(np.sum(lengths >= least)), counts[rows] / max(counts[f"{name}s"], 1)
    reasons = []
    is_stream = kind == "events" and counts[rows] >= _LONG * len(
        lengths
    )  # It teaches by its length.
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


def _drops(dropped: pd.DataFrame) -> list[Drop]:
    counts = dropped["reason"].value_counts()
    drops = {reason: Drop(reason, int(rows), []) for reason, rows in counts.items()}
    for file, line, reason, *cells in dropped.groupby("reason").head(3).itertuples(index=False):
        text = shortened(" | ".join(str(cell) for cell in cells if pd.notna(cell)), 120)
        example = Example(None, None, text) if pd.isna(line) else Example(file, int(line), text)
        drops[reason].examples.append(example)
    return list(drops.values())
