"""Tables of ids, which give an imported table its names or more columns."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns.names import key
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats import open_sheets
from eventlens.intake.formats.header import column_names
from eventlens.intake.imported import NAMED, RESERVED
from eventlens.intake.options import Kind, Options
from eventlens.intake.sheet import Sheet
from eventlens.intake.values.ids import as_customers, as_ids

_ID_COLUMNS = {
    "events": ("sequence_id", "marker"),
    "orders": ("customer_id", "item", "order_id", "category"),
}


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
    sheet = sheet.take(next(iter(sheet.columns.values())).codes >= 0)  # A blank id names nothing.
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


def add_attributes(table: pd.DataFrame, kind: Kind, path: Path) -> str:
    sheet, target, rows = _lookup(table, _ID_COLUMNS[kind], path)
    _, *attributes = sheet.columns
    names = column_names([*table.columns, *RESERVED, *attributes])[-len(attributes) :]
    for place, attribute in enumerate(attributes):
        if kind == "orders" and key(attribute) == "category" and table["category"].isna().all():
            names[place] = "category"
        table[names[place]] = coded.compact(sheet.columns[attribute].take(rows, allow_fill=True))
    return (
        f"{quoted(sheet.name)} gives {listed(names)} by {target} to "
        f"{np.count_nonzero(rows >= 0):,} of {len(rows):,} rows."
    )


def read_names(table: pd.DataFrame, kind: Kind, path: Path) -> tuple[str, dict[str, str], str]:
    """The column that the table at `path` names, the name of each id, and a note."""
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
    names = dict(zip(old[given.notna()], new[given.notna()], strict=True))
    note = f"{quoted(sheet.name)} names {len(names):,} of the {len(old):,} values of {target}."
    return target, names, note


def renamed(column: pd.Series, names: Mapping[str, str]) -> Coded:
    cells = column.astype("category").array
    texts = [names.get(text, text) for text in cells.categories]
    return coded.from_codes(cells.codes, pa.array(texts, pa.large_string()))
