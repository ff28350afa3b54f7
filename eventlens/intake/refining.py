"""New tables from an imported one: with names and attributes, less some markers, or a slice."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import coded
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats import open_sheets
from eventlens.intake.formats.header import column_names
from eventlens.intake.imported import Imported, described
from eventlens.intake.layouts import key
from eventlens.intake.options import Kind, Options, Refinement
from eventlens.intake.roles import find_column
from eventlens.intake.sheet import Sheet
from eventlens.intake.values.ids import as_customers, as_ids

NAMED = {"events": "marker", "orders": "item"}
_ID_COLUMNS = {
    "events": ("sequence_id", "marker"),
    "orders": ("customer_id", "item", "order_id", "category"),
}
_ISO_TIME = r"\d{4}(-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?)?)?"


def refine(imported: Imported, refinement: Refinement) -> Imported:
    """The rows that go are added to `dropped`, so the report still accounts for every row."""
    if refinement == Refinement():
        return imported
    kind, table, notes = imported.kind, imported.table.copy(deep=False), []
    if refinement.attributes:
        notes.append(_add_attributes(table, kind, Path(refinement.attributes)))
    if refinement.names:
        notes.append(_give_names(table, kind, Path(refinement.names)))

    unwanted = _holding(table[NAMED[kind]], refinement.leave_out)
    if unwanted.any():
        notes.append(f"Left out: {listed(_several(refinement.leave_out))}.")
    inside = np.ones(len(table), bool)
    for wish, values in refinement.where.items():
        name = _column(table, imported, wish)
        inside &= _holding(table[name], values)
        notes.append(f"A slice where {quoted(name)} is {listed(_several(values))}.")
    for word, bound in (("from", refinement.since), ("until", refinement.until)):
        if bound is not None:
            inside &= _within(table["time"], str(bound).strip(), word)
            notes.append(f"A slice {word} {bound}.")
    if not (kept := inside & ~unwanted).any():
        raise IntakeError(f"No row is left. {' '.join(notes)}")

    gone = _rows(table, ~kept).astype("str")
    gone.columns = column_names(["file", "line", "reason", "text", *gone.columns])[4:]
    gone["reason"] = np.where(unwanted[~kept], "left out", "outside the slice")
    dropped = pd.concat([imported.dropped, gone], ignore_index=True)
    told = replace(imported.report, notes=imported.report.notes + notes)
    return described(kind, _rows(table, kept), dropped, told)


def _rows(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({name: coded.select(column.array, rows) for name, column in table.items()})


def _several(values: Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(map(str, values))


def _column(table: pd.DataFrame, imported: Imported, wish: str) -> str:
    """A column by its name in the table, or by the one that it had in the file."""
    for role, names in imported.report.columns.items():
        if wish not in table and [key(wish)] == [key(name) for name in names]:
            return next((name for name in (role, f"{role}_id") if name in table), names[0])
    return find_column(list(table.columns), wish, "the data set")


def _holding(column: pd.Series, wishes: Sequence[str]) -> np.ndarray:
    """Which rows have one of the values. A value that no row has is a typing error."""
    if column.dtype.kind in "iuf":
        column = column.map("{:.15g}".format)
    cells = column.astype("category").array
    known, values = cells.categories.astype("str"), _several(wishes)
    for value in values:
        if value not in known:
            close = known[known.str.casefold().str.contains(value.casefold(), regex=False)]
            hint = f" Similar: {listed(close, most=5)}." if len(close) else ""
            raise IntakeError(f"No row has {quoted(value)} as its {column.name}.{hint}")
    return coded.spread(cells, known.isin(values), False)


def _within(times: pd.Series, bound: str, word: str) -> np.ndarray:
    dates = times.dtype.kind == "M"
    try:
        if not dates:
            return np.asarray(times >= float(bound) if word == "from" else times <= float(bound))
        if re.fullmatch(_ISO_TIME, bound):
            start = np.datetime64(bound)  # Its unit is the last one written: a year, a day, ...
            values = times.to_numpy()
            return values >= start if word == "from" else values < start + 1
    except ValueError:
        pass
    form = "a date such as 2024-03-31" if dates else "a number, as the times are"
    raise IntakeError(f"The slice cannot run {word} {quoted(bound)}: that must be {form}.")


def _lookup(
    table: pd.DataFrame, targets: Sequence[str], path: Path
) -> tuple[Sheet, str, np.ndarray]:
    """The table at `path`, the column whose ids are in its first column, and each row's match."""
    sheet = open_sheets([path], Options())[0]
    if len(sheet.columns) < 2:
        raise IntakeError(f"{quoted(sheet.name)} needs a column of ids, then at least one more.")
    columns = {name: table[name].astype("category").array for name in targets}
    if any(next(iter(sheet.columns)) in cells.categories for cells in columns.values()):
        sheet = open_sheets([path], Options(header_line=0))[0]  # What seemed a header is an id.
    heading, cells = next(iter(sheet.columns.items()))
    if broken := [row for row in sheet.skipped if row.reason == "ragged"]:
        raise IntakeError(
            f"Line {broken[0].line:,} of {quoted(sheet.name)} has more or fewer cells than the "
            "header. A name with a comma needs quotation marks."
        )
    keys = {name: (as_customers if name == "customer_id" else as_ids)(cells) for name in targets}
    shares = {
        name: float(columns[name].categories.isin(keys[name].categories).sum())
        / max(len(columns[name].categories), 1)
        for name in targets
    }
    # Numbered ids fit several columns, so the header decides where it can.
    stem = key(heading).replace("product", "item").replace("node", "marker")
    named = [name for name in targets if shares[name] and stem.startswith(name.split("_")[0])]
    target = max(named or targets, key=shares.__getitem__)
    if not shares[target]:
        own = columns[target].categories
        raise IntakeError(
            f"The first column of {quoted(sheet.name)} holds none of the data set's ids: it has "
            f"{listed(cells.categories, 3)}, and the data set {listed(own, 3)}."
        )
    different = pd.DataFrame(sheet.columns | {heading: keys[target]}).drop_duplicates()[heading]
    if (twice := different[different.duplicated() & different.notna()]).size:
        raise IntakeError(f"{quoted(sheet.name)} has different rows for {quoted(twice.iloc[0])}.")
    return sheet, target, coded.find(columns[target], keys[target])


def _add_attributes(table: pd.DataFrame, kind: Kind, path: Path) -> str:
    sheet, target, rows = _lookup(table, _ID_COLUMNS[kind], path)
    _, *attributes = sheet.columns
    names = column_names([*table.columns, "order_number", *attributes])[-len(attributes) :]
    for place, attribute in enumerate(attributes):
        if kind == "orders" and key(attribute) == "category" and table["category"].isna().all():
            names[place] = "category"
        table[names[place]] = coded.compact(sheet.columns[attribute].take(rows, allow_fill=True))
    return (
        f"{quoted(sheet.name)} gives {listed(names)} by {target} to "
        f"{np.count_nonzero(rows >= 0):,} of {len(rows):,} rows."
    )


def _give_names(table: pd.DataFrame, kind: Kind, path: Path) -> str:
    targets = dict.fromkeys([NAMED[kind], *_ID_COLUMNS[kind]])
    sheet, target, rows = _lookup(table, list(targets), path)
    _, *others = sheet.columns
    heading = next((name for name in others if re.search("name|label|title", key(name))), others[0])
    cells = table[target].astype("category").array
    row_of_id = np.full(len(cells.categories) + 1, -1)
    row_of_id[cells.codes] = rows
    old = pd.Series(cells.categories)
    given = pd.Series(sheet.columns[heading].take(row_of_id[:-1], allow_fill=True)).astype("str")
    new = given.fillna(old)
    # Two ids with one name stay two things.
    new = new.mask(new.duplicated(keep=False) & given.notna(), new + " (" + old + ")")
    table[target] = coded.from_codes(cells.codes, pa.array(new.tolist()))
    named = given.notna().sum()
    return f"{quoted(sheet.name)} names {named:,} of the {len(old):,} values of {target}."
