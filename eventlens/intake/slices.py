"""New tables from an imported one: with names and attributes, less some markers, or a slice."""

import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake.clock import OFFSET, local_times, read_period, time_text, typed
from eventlens.intake.columns.recognition import DATE, NUMBER, holds, key
from eventlens.intake.columns.roles import find_column
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats import open_tables
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.history import reopened, require_rows, settled
from eventlens.intake.imported import (
    DIGEST,
    NAMED,
    OWNER,
    RESERVED,
    Imported,
    digests,
    without_rows,
)
from eventlens.intake.options import Kind, Options, Refinement, several
from eventlens.intake.raw_table import Field, RawTable, TextColumn
from eventlens.intake.report import Message, Report, warning
from eventlens.intake.values.dates import NOT_A_TIME, read_dates
from eventlens.intake.values.ids import as_ids, look_alike, spelt_like
from eventlens.intake.values.numbers import read_numbers
from eventlens.intake.values.times import strays
from eventlens.wording import counted
from mmrnn_core.data.returns import is_credit
from mmrnn_core.data.table import is_return

_ID_COLUMNS = {
    "events": ("sequence_id", "marker"),
    "orders": ("customer_id", "item", "order_id", "category"),
}

SIGNS = {"!=": "is not", "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least"}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def refine(imported: Imported, refinement: Refinement) -> Imported:
    """Make a new import from one: with names or more columns, or with fewer rows.

    Args:
        imported: It stays as it is.
        refinement: The changes.

    Returns:
        The new import. The rows that go join `dropped`, so its report accounts for every row.

    Raises:
        IntakeError: If a column or a value is not there, a table does not fit, or no row is left.
    """
    if refinement == Refinement():
        return require_rows(imported)
    return require_rows(settled(refine_transactions(reopened(imported), refinement)))


def refine_transactions(imported: Imported, refinement: Refinement) -> Imported:
    """`refine`, for an import that is not settled."""
    if refinement == Refinement():
        return imported
    kind, table, old = imported.kind, imported.table.copy(deep=False), imported.report
    report = replace(old, messages=[], settings=dict(old.settings))
    if refinement.attributes:
        report.messages.append(Message(_add_attributes(table, kind, Path(refinement.attributes))))
    if refinement.names:
        target, names, note = _read_names(table, kind, Path(refinement.names))
        table[target] = renamed(table[target], names)
        report.messages.append(Message(note))
        _remember(report, "names", [[target, names]])
    if left_out := several(refinement.leave_out):
        summary = f"Left out: {counted(len(left_out), NAMED[kind])}."
        report.messages.append(Message(f"Left out: {listed(left_out)}.", summary))
        _remember(report, "leave_out", left_out)
    unwanted = holding(table[NAMED[kind]], left_out)
    chosen = _by_columns(table, refinement, report)
    if kind == "orders":  # A return's own row need not say what its purchase's does.
        chosen |= is_return(table) & ~is_credit(table)
    chosen &= ~unwanted
    kept = chosen & _by_time(table, OWNER[kind], chosen, refinement, report)
    if not kept.any():
        raise IntakeError(f"No row is left. {' '.join(report.notes)}")

    reasons = {"left out": unwanted, "outside the slice": ~kept}
    imported = without_rows(replace(imported, table=table, report=report), reasons)
    table = imported.table
    messages = old.messages if kept.all() else _still_true(old, table)
    end = _end(table, old, refinement)
    report = replace(imported.report, messages=messages + report.messages, end_time=end)
    return replace(imported, report=report)


def present(column: pd.Series, values: Sequence[str], salt: str) -> list[str]:
    """The column's values that are among `values`, which may be texts or their digests."""
    if not values:
        return []
    known = _texts(TextColumn.from_pandas(column))
    found = known.isin(look_alike(pd.Index(values, dtype="str")))
    if any(value.startswith(DIGEST) for value in values):
        found |= pd.Index(digests(list(known), salt)).isin(values)
    return list(known[found])


def holding(column: pd.Series, wishes: Sequence[str]) -> np.ndarray:
    """Which rows have one of the values. One that no row has is refused as a typo."""
    if not wishes:
        return np.zeros(len(column), bool)
    cells = TextColumn.from_pandas(column)
    known, values = _texts(cells), look_alike(pd.Index(wishes, dtype="str"))
    for value in values.difference(known):
        close = known[known.str.casefold().str.contains(value.casefold(), regex=False)]
        hint = f" Similar: {listed(close, most=5)}." if len(close) else ""
        raise IntakeError(f"No row has {quoted(value)} as its {column.name}.{hint}")
    return cells.spread(known.isin(values), False)


def meeting(table: pd.DataFrame, name: str, sign: str, value: str) -> np.ndarray:
    """Which rows meet a condition. A blank is unequal to everything, and neither more nor less."""
    if sign not in SIGNS:
        raise IntakeError(f"{quoted(sign)} is no comparison; it may be {listed(SIGNS)}.")
    if name == "time":
        if sign == "!=":
            return meeting(table, name, "<", value) | meeting(table, name, ">", value)
        return _compared(table["time"].to_numpy(), local_times(table).to_numpy(), sign, value)
    if sign == "!=":
        return ~holding(table[name], [value])
    values = _ordered(table[name])
    try:
        return _compared(values, values, sign, value)
    except IntakeError as error:
        sort = "dates, such as 2024-03-31" if values.dtype.kind == "M" else "numbers"
        cause = f"{quoted(name)} holds {sort}, and {quoted(typed(value))} is not one."
        raise IntakeError(cause) from error


def renamed(column: pd.Series, names: Mapping[str, str]) -> pd.Categorical:
    """The column with each text that is a key of `names` replaced by its value."""
    cells = TextColumn.from_pandas(column)
    texts = [names.get(text, text) for text in cells.categories]
    return TextColumn.from_codes(cells.codes, pa.array(texts, pa.large_string())).to_pandas()


def _lookup(
    table: pd.DataFrame, targets: Sequence[str], path: Path
) -> tuple[RawTable, str, np.ndarray]:
    """The table at `path`, the column whose ids are in its first column, and each row's match."""
    raw = open_tables([path], Options())[0]
    if len(raw.columns) < 2:
        raise IntakeError(f"{quoted(raw.name)} needs a column of ids, then at least one more.")
    columns = {name: TextColumn.from_pandas(table[name]) for name in targets}
    if any(next(iter(raw.columns)) in cells.categories for cells in columns.values()):
        raw = open_tables([path], Options(header_line=0))[0]  # What seemed a header is an id.
    raw = raw.take(next(iter(raw.columns.values())).codes >= 0)  # A blank id names nothing.
    heading, cells = next(iter(raw.columns.items()))
    if broken := [row for row in raw.skipped if row.reason == "ragged"]:
        raise IntakeError(
            f"Line {broken[0].line:,} of {quoted(raw.name)} has more or fewer cells than the "
            "header. A name with a comma needs quotation marks."
        )
    keys = dict.fromkeys(targets, as_ids(cells))
    if "customer_id" in keys:
        keys["customer_id"] = spelt_like(keys["customer_id"], columns["customer_id"].categories)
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
            f"The first column of {quoted(raw.name)} holds none of the data set's ids: it has "
            f"{listed(cells.categories, 3)}, and the data set {listed(own, 3)}."
        )
    different = raw.with_columns({heading: keys[target]}).head(len(raw)).drop_duplicates()[heading]
    if (twice := different[different.duplicated() & different.notna()]).size:
        raise IntakeError(f"{quoted(raw.name)} has different rows for {quoted(twice.iloc[0])}.")
    return raw, target, columns[target].find_in(keys[target])


def _add_attributes(table: pd.DataFrame, kind: Kind, path: Path) -> str:
    """Add the columns of the table at `path` to `table`, in place. Returns a note."""
    raw, target, rows = _lookup(table, _ID_COLUMNS[kind], path)
    _, *attributes = raw.columns
    names = column_names([*table.columns, *RESERVED, *attributes])[-len(attributes) :]
    for place, attribute in enumerate(attributes):
        if kind == "orders" and key(attribute) == "category" and table["category"].isna().all():
            names[place] = "category"
        table[names[place]] = raw.columns[attribute].take(rows).compact().to_pandas()
    return (
        f"{quoted(raw.name)} gives {listed(names)} by {target} to "
        f"{np.count_nonzero(rows >= 0):,} of {len(rows):,} rows."
    )


def _read_names(table: pd.DataFrame, kind: Kind, path: Path) -> tuple[str, dict[str, str], str]:
    """The column that the table at `path` names, the name of each id, and a note."""
    targets = dict.fromkeys([NAMED[kind], *_ID_COLUMNS[kind]])
    raw, target, rows = _lookup(table, list(targets), path)
    _, *others = raw.columns
    heading = next((name for name in others if re.search("name|label|title", key(name))), others[0])
    cells = TextColumn.from_pandas(table[target])
    row_of_id = np.full(len(cells.categories) + 1, -1)
    row_of_id[cells.codes] = rows
    old = pd.Series(cells.categories)
    given = pd.Series(raw.columns[heading].take(row_of_id[:-1]).to_pandas()).astype("str")
    new = given.fillna(old)
    # Two ids with one name stay two things.
    new = new.mask(new.duplicated(keep=False) & given.notna(), new + " (" + old + ")")
    names = dict(zip(old[given.notna()], new[given.notna()], strict=True))
    note = f"{quoted(raw.name)} names {len(names):,} of the {len(old):,} values of {target}."
    return target, names, note


def _texts(cells: TextColumn) -> pd.Index:
    """The distinct values as a user would type them."""
    is_number = cells.categories.dtype.kind in "iuf"
    values = cells.categories.map("{:.15g}".format) if is_number else cells.categories
    return look_alike(values.astype("str"))


def _compared(utc: np.ndarray, local: np.ndarray, sign: str, value: str) -> np.ndarray:
    """A date stands for its whole day, on the file's clock unless it names a zone."""
    first, last = read_period(value, utc.dtype.kind == "M")
    bound = first if sign in ("<", ">=") else last
    if not isinstance(bound, pd.Timestamp):
        return _COMPARISONS[sign](utc, bound)
    return _COMPARISONS[sign](utc if bound.tz else local, bound.to_datetime64())


def _ordered(column: pd.Series) -> np.ndarray:
    """The numbers or dates that a column of text holds."""
    if column.dtype.kind in "iufM":
        return column.to_numpy()
    cells = TextColumn.from_pandas(column)
    lines = np.arange(1, len(cells) + 1)
    raw = RawTable("the data set", {}, TextColumn.constant("the data set", len(cells)), lines)
    field = Field(str(column.name), cells, raw)
    if holds(cells, DATE):
        with suppress(IntakeError):
            return cells.spread(read_dates(field, "auto").local, NOT_A_TIME)
    elif holds(cells, NUMBER):
        with suppress(IntakeError):
            return cells.spread(read_numbers(field, "auto"), np.nan)
    raise IntakeError(
        f"{quoted(column.name)} has values such as {listed(cells.categories[:3])}, which are not "
        "clearly numbers or dates. It can be compared with = and != only."
    )


def _still_true(old: Report, table: pd.DataFrame) -> list[Message]:
    """Its messages, but those about times that the slice, `table`, may no longer have."""
    outdated = ["time span"]
    if any(message.topic == "stray time" for message in old.messages):
        times, uses = np.unique(table["time"].to_numpy(), return_counts=True)
        if not strays(times, uses).any() and not (table["time"] > old.end).any():
            outdated.append("stray time")
    return [message for message in old.messages if message.topic not in outdated]


def _table_column(table: pd.DataFrame, report: Report, wish: str) -> str:
    """A column by its name in the table, or by the one that it had in the file."""
    if wish not in table and wish.endswith(("!", "<", ">")):
        raise IntakeError(f"{quoted(wish)} is no column. Comparisons go under `conditions`.")
    for role, names in report.columns.items():
        if wish not in table and [key(wish)] == [key(name) for name in names]:
            places = (name for name in (role, f"{role}_id") if name in table)
            return next(places, None) or find_column(list(table.columns), wish, "the data set")
    return find_column(list(table.columns), wish, "the data set")


def _remember(report: Report, setting: str, values: list) -> None:
    report.settings[setting] = [*report.settings.get(setting, []), *values]


def _by_columns(table: pd.DataFrame, refinement: Refinement, report: Report) -> np.ndarray:
    """Which rows meet the filters on columns. `report` gets their notes and settings."""
    inside = np.ones(len(table), bool)
    for wish, values in refinement.where.items():
        name = _table_column(table, report, wish)
        if not values:
            raise IntakeError(f"No row is left: none has a value of {quoted(name)} that is kept.")
        inside &= holding(table[name], several(values))
        text = f"A slice where {quoted(name)} is {listed(several(values))}."
        report.messages.append(Message(text, summary=f"A slice by {quoted(name)}."))
        _remember(report, "where", [[name, several(values)]])
    for wish, sign, value in refinement.conditions:
        name = _table_column(table, report, wish)
        inside &= meeting(table, name, sign, str(value))
        text = f"A slice where {quoted(name)} {SIGNS[sign]} {quoted(value)}."
        report.messages.append(Message(text, summary=f"A slice by {quoted(name)}."))
        if name != "time":  # A later file is of a later time.
            _remember(report, "conditions", [[name, sign, str(value)]])
    return inside


def _by_time(
    table: pd.DataFrame, owner: str, chosen: np.ndarray, refinement: Refinement, report: Report
) -> np.ndarray:
    """Which rows are in the period. `chosen` marks those that the other filters keep."""
    owners = TextColumn.from_pandas(table[owner])
    noun = owner.removesuffix("_id")
    inside, cut = np.ones(len(table), bool), {}
    for word, sign, bound in (("from", ">=", refinement.since), ("until", "<=", refinement.until)):
        if bound is None:
            continue
        within = meeting(table, "time", sign, str(bound))
        if refinement.by_start:
            firsts = table["time"].groupby(owners.codes).transform("idxmin").to_numpy()
            within = within[firsts]
        whose = f" of the {noun}s that began" if refinement.by_start else ""
        report.messages.append(Message(f"A slice{whose} {word} {typed(bound)}."))
        cut[word] = owners[chosen & ~within].uses() > 0
        inside &= within
    if refinement.by_start and not cut:
        raise IntakeError("A slice by start needs a period.", "Give --since or --until.")
    if cut and noun == "sequence" and len(owners.categories) > 1:
        _warn_of_cuts(cut, owners[chosen & inside].uses() > 0, report)
    return inside


def _warn_of_cuts(cut: dict[str, np.ndarray], kept: np.ndarray, report: Report) -> None:
    harm = {
        "from": "their start, so late events look like first ones",
        "until": "their end",
    }
    losses = [f"{count:,} lost {harm[word]}" for word in cut if (count := np.sum(cut[word] & kept))]
    if losses:
        total = np.sum(np.any(list(cut.values()), axis=0) & kept)
        report.messages.append(
            warning(
                f"The slice cuts {total:,} of its {counted(kept.sum(), 'sequence')} in the middle: "
                f"{'; '.join(losses)}.",
                flags="To keep them whole, slice by when each began (--by-start).",
                controls="To keep them whole, slice by when each began.",
            )
        )


def _end(table: pd.DataFrame, old: Report, refinement: Refinement) -> str:
    """Observation ends with the file, or with a slice in time."""
    bounds = [
        str(value) for name, sign, value in refinement.conditions if (name, sign) == ("time", "<=")
    ]
    if refinement.until is not None and not refinement.by_start:
        bounds.append(str(refinement.until))
    if (end := old.end) is None:
        return ""
    times = table["time"]
    latest = times[times <= end].max() if (times <= end).any() else times.max()
    if any((name, sign) == ("time", "<") for name, sign, _ in refinement.conditions):
        end = latest
    for bound in bounds:
        last = read_period(bound, isinstance(end, pd.Timestamp))[1]
        if isinstance(last, pd.Timestamp):
            minutes = table[OFFSET][table["time"].idxmax()] if OFFSET in table else 0
            last = last.tz_convert(None) if last.tz else last - pd.Timedelta(minutes=int(minutes))
        end = min(end, last)
    return time_text(max(end, latest))
