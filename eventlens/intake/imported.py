"""The result of an import, and the figures that describe it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eventlens.intake.clock import OFFSET, local_times, time_text
from eventlens.intake.errors import counted, listed, shortened
from eventlens.intake.items import not_goods
from eventlens.intake.options import Kind
from eventlens.intake.report import Drop, Example, Histogram, Report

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
