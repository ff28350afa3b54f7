"""New tables from an imported one: with names and attributes, less some markers, or a slice."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from eventlens.intake import coded, lookups
from eventlens.intake.clock import OFFSET, read_period, time_text, typed
from eventlens.intake.columns.names import key
from eventlens.intake.columns.roles import find_column
from eventlens.intake.errors import IntakeError, counted, listed, quoted
from eventlens.intake.formats.header import column_names
from eventlens.intake.imported import NAMED, OWNER, Imported, described
from eventlens.intake.options import Refinement, several
from eventlens.intake.report import Report
from eventlens.intake.slicing import SIGNS, holding, meeting


def refine(imported: Imported, refinement: Refinement) -> Imported:
    """The rows that go are added to `dropped`, so the report still accounts for every row."""
    if refinement == Refinement():
        return imported
    kind, table, old = imported.kind, imported.table.copy(deep=False), imported.report
    told = replace(old, notes=[], warnings=list(old.warnings), settings=old.reading_settings())
    if refinement.attributes:
        told.notes.append(lookups.add_attributes(table, kind, Path(refinement.attributes)))
    if refinement.names:
        target, names, note = lookups.read_names(table, kind, Path(refinement.names))
        table[target] = lookups.renamed(table[target], names)
        told.notes.append(note)
        _remember(told, "names", [[target, names]])
    if left_out := several(refinement.leave_out):
        told.notes.append(f"Left out: {listed(left_out)}.")
        _remember(told, "leave_out", left_out)
    unwanted = holding(table[NAMED[kind]], left_out)
    chosen = _by_columns(table, refinement, told) & ~unwanted
    kept = chosen & _by_time(table, OWNER[kind], chosen, refinement, told)
    if not kept.any():
        raise IntakeError(f"No row is left. {' '.join(told.notes)}")

    gone = _rows(table, ~kept).astype("str")
    gone.columns = column_names(["file", "line", "reason", "text", *gone.columns])[4:]
    gone["reason"] = np.where(unwanted[~kept], "left out", "outside the slice")
    # A program may have put a table of its own in the import.
    origins = imported.origins
    origins = origins if origins is not None and len(origins) == len(table) else None
    if origins is not None:
        gone = gone.join(_rows(origins, ~kept).astype({"file": "str", "line": "Int64"}))
        origins = _rows(origins, kept)
    dropped = pd.concat([imported.dropped, gone], ignore_index=True)
    table = _rows(table, kept)
    told = replace(told, notes=old.notes + told.notes, end_time=_end(table, old, refinement))
    return described(kind, table, dropped, told, origins)


def table_column(table: pd.DataFrame, report: Report, wish: str) -> str:
    """A column by its name in the table, or by the one that it had in the file."""
    if wish not in table and wish.endswith(("!", "<", ">")):
        raise IntakeError(f"{quoted(wish)} is no column. Comparisons go under `conditions`.")
    for role, names in report.columns.items():
        if wish not in table and [key(wish)] == [key(name) for name in names]:
            places = (name for name in (role, f"{role}_id") if name in table)
            return next(places, None) or find_column(list(table.columns), wish, "the data set")
    return find_column(list(table.columns), wish, "the data set")


def _rows(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({name: coded.select(column.array, rows) for name, column in table.items()})


def _remember(told: Report, setting: str, values: list) -> None:
    told.settings[setting] = [*told.settings.get(setting, []), *values]


def _by_columns(table: pd.DataFrame, refinement: Refinement, told: Report) -> np.ndarray:
    inside = np.ones(len(table), bool)
    for wish, values in refinement.where.items():
        name = table_column(table, told, wish)
        inside &= holding(table[name], several(values)) if values else False
        told.notes.append(f"A slice where {quoted(name)} is {listed(several(values))}.")
        _remember(told, "where", [[name, several(values)]])
    for wish, sign, value in refinement.conditions:
        name = table_column(table, told, wish)
        inside &= meeting(table, name, sign, str(value))
        told.notes.append(f"A slice where {quoted(name)} {SIGNS[sign]} {quoted(value)}.")
        _remember(told, "conditions", [[name, sign, str(value)]] * (name != "time"))
    return inside


def _by_time(
    table: pd.DataFrame, owner: str, chosen: np.ndarray, refinement: Refinement, told: Report
) -> np.ndarray:
    owners = table[owner].astype("category").array
    noun = owner.removesuffix("_id")
    inside, cut = np.ones(len(table), bool), {}
    for word, sign, bound in (("from", ">=", refinement.since), ("until", "<=", refinement.until)):
        if bound is None:
            continue
        within = meeting(table, "time", sign, str(bound))
        if refinement.by_start:
            firsts = table["time"].groupby(owners.codes).transform("idxmin").to_numpy()
            within = within[firsts]
        whose = f" of the {noun}s that began" * refinement.by_start
        told.notes.append(f"A slice{whose} {word} {typed(bound)}.")
        cut[word] = coded.uses(owners[chosen & ~within]) > 0
        inside &= within
    if refinement.by_start and not cut:
        raise IntakeError("A slice by start needs a period.", "Give --since or --until.")
    if cut and noun == "sequence" and len(owners.categories) > 1:
        _warn_of_cuts(cut, coded.uses(owners[chosen & inside]) > 0, told)
    return inside


def _warn_of_cuts(cut: dict[str, np.ndarray], kept: np.ndarray, told: Report) -> None:
    harm = {
        "from": "their start, so late events look like first ones",
        "until": "their end",
    }
    losses = [f"{count:,} lost {harm[word]}" for word in cut if (count := np.sum(cut[word] & kept))]
    if losses:
        total = np.sum(np.any(list(cut.values()), axis=0) & kept)
        told.warnings.append(
            f"The slice cuts {total:,} of its {counted(kept.sum(), 'sequence')} in the middle: "
            f"{'; '.join(losses)}. To keep them whole, slice by when each began (--by-start)."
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
    if any((name, sign) == ("time", "<") for name, sign, _ in refinement.conditions):
        end = table["time"].max()
    for bound in bounds:
        last = read_period(bound, isinstance(end, pd.Timestamp))[1]
        if isinstance(last, pd.Timestamp):
            minutes = table[OFFSET][table["time"].idxmax()] if OFFSET in table else 0
            last = last.tz_convert(None) if last.tz else last - pd.Timedelta(minutes=int(minutes))
        end = min(end, last)
    return time_text(max(end, table["time"].max()))
