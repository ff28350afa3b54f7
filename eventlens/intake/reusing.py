"""Reading next week's file like the one that a run was trained on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from eventlens.intake import slices
from eventlens.intake.columns.combining import Combined, combine
from eventlens.intake.columns.names import key
from eventlens.intake.columns.roles import ROLES, assign
from eventlens.intake.columns.unnesting import openings
from eventlens.intake.errors import IntakeError, flag, quoted
from eventlens.intake.formats import open_sheets
from eventlens.intake.imported import NAMED, Imported
from eventlens.intake.options import OPENING, Kind, Options, Refinement, said, several
from eventlens.intake.reading import Paths, as_paths, interpret
from eventlens.intake.report import Message, Report, warning
from eventlens.intake.sheet import Sheet
from eventlens.intake.slices import refine
from eventlens.intake.tables.orders import UNREADABLE_GAP

Settings = dict[str, Any]

_SPELLING = ("date_order", "decimal_mark", "time_format")
_MEANING = ("idle_gap", "keep_cancelled", "item_separator", "year", "time_zone", "row_kind")
_UNREADABLE = ("unreadable time", "unreadable quantity", "unreadable order number", UNREADABLE_GAP)
_MOST_MISFITS = 2
_HALF_A_YEAR = pd.Timedelta(days=183)


def read_like(
    paths: Paths, report: Report, options: Options = Options(), *, same_slice: bool = False
) -> Imported:
    """Read files with the settings behind `report` where they fit, unless `options` differ.

    The earlier period is never applied, and the earlier slice by columns only with `same_slice`.
    """
    kind = report.kind
    stored = {name: it for name, it in report.settings.items() if name not in said(options)}
    sheets = _open(as_paths(paths), options, stored, report)
    columns = _fitting_columns(sheets, kind, options, stored)
    options = replace(options, **columns)
    combined = combine(sheets, kind, options)
    if "sequence" in assign(combined.sheet, kind, options) and "sequence" not in report.columns:
        stored.pop("idle_gap", None)  # A file that brings sequences of its own is not cut again.
    imported, used = _interpret(combined, kind, options, stored)
    if "year" in used and _is_a_year_behind(imported.report, report):
        imported, used = _interpret(combined, kind, options, stored | {"year": used["year"] + 1})
    if columns or used:
        imported.report.messages.insert(0, _reuse_note(bool(columns), used))
    lost = report.columns.get("sequence") if "sequence" not in imported.report.columns else None
    if lost and "sequence" not in said(options):
        imported.report.messages.append(
            warning(
                f"The run’s sequences came from the column {quoted(lost[0])}, which this file "
                "lacks. Events of different sequences will be taken for causes of each other."
            )
        )
    return _refine(imported, options.refinement, stored, same_slice)


def _reuse_note(same_columns: bool, used: Settings) -> Message:
    reused = ["its columns"] if same_columns else []
    reused += [f"{flag(name)} {quoted(', '.join(several(it)))}" for name, it in used.items()]
    return Message("Read like the run’s own file.", flags=f"Reused: {'; '.join(reused)}.")


def _open(files: Sequence[Path], options: Options, stored: Settings, report: Report) -> list[Sheet]:
    """With the stored form, unless the files show the run's columns better without it."""
    wanted = {key(name) for names in report.columns.values() for name in names}
    form = {name: stored[name] for name in OPENING if name in stored}
    if not form:
        return open_sheets(files, options)
    readings = []
    with suppress(IntakeError):
        readings.append(plain := open_sheets(files, options))
        if all("UTF-" in each for sheet in plain for each in sheet.forms.values()):
            form.pop("encoding", None)  # Text in another encoding is hardly ever valid UTF-8.
    with suppress(IntakeError):
        readings.insert(0, open_sheets(files, replace(options, **form)))
    if not readings:
        return open_sheets(files, options)
    return max(readings, key=lambda sheets: len(wanted & _keys(sheets)))


def _keys(sheets: Sequence[Sheet]) -> set[str]:
    opened = [each for sheet in sheets for each in openings(sheet).values()]
    return {key(name) for sheet in (*sheets, *opened) for name in sheet.columns}


def _fitting_columns(
    sheets: Sequence[Sheet], kind: Kind, options: Options, stored: Settings
) -> Settings:
    wide = {"wide_rows": stored["wide_rows"]} if "wide_rows" in stored else {}
    if wide and not assign(sheets[0], kind, options).missing():
        wide = {}
    taken = {key(name) for role in ROLES[kind] for name in several(getattr(options, role))}
    free = _keys(sheets) - taken
    fitting = {
        role: stored[role]
        for role in ROLES[kind]
        if stored.get(role) and free.issuperset(map(key, several(stored[role])))
    }
    if "time" not in fitting:
        fitting.pop("time_of_day", None)
    if all(role in fitting for role in ROLES[kind] if stored.get(role)):
        fitting |= {role: "" for role in ROLES[kind] if role in stored and not stored[role]}
    return wide or fitting


def _interpret(
    combined: Combined, kind: Kind, options: Options, stored: Settings
) -> tuple[Imported, Settings]:
    """With as many of the stored settings as leave the most rows readable."""
    wanted = [name for name in _SPELLING + _MEANING if name in stored]
    errors = []
    for count in range(len(wanted), -1, -1)[: _MOST_MISFITS + 1]:
        for names in combinations(wanted, count):
            try:
                best = _reading(combined, kind, options, stored, names)
            except IntakeError as error:
                errors.append(error)
                continue
            if _unreadable(best[0]) and set(names) & set(_SPELLING):
                with suppress(IntakeError):
                    rest = [name for name in names if name not in _SPELLING]
                    other = _reading(combined, kind, options, stored, rest)
                    best = min(best, other, key=lambda reading: _unreadable(reading[0]))
            return best
    raise errors[0]


def _reading(
    combined: Combined, kind: Kind, options: Options, stored: Settings, names: Sequence[str]
) -> tuple[Imported, Settings]:
    used = {name: stored[name] for name in names}
    return interpret(combined, kind, replace(options, **used)), used


def _unreadable(imported: Imported) -> int:
    return sum(drop.rows for drop in imported.report.drops if drop.reason in _UNREADABLE)


def _is_a_year_behind(new: Report, old: Report) -> bool:
    """Whether a file without years, such as January's after December's, is of the next year."""
    if not isinstance(new.end, pd.Timestamp) or "year" not in new.settings:
        return False
    return bool(pd.Timestamp(old.first_time) - new.end > _HALF_A_YEAR)


def _refine(imported: Imported, own: Refinement, stored: Settings, same_slice: bool) -> Imported:
    table, salt = imported.table.copy(deep=False), stored.get("salt", "")
    for target, names in [] if own.names else stored.get("names", []):
        table[target] = slices.renamed(table[target], names)
    joins = Refinement(names=own.names, attributes=own.attributes)
    imported = refine(replace(imported, table=table), joins)
    table, own = imported.table, replace(own, names=None, attributes=None)
    if not own.leave_out:
        own = replace(
            own,
            leave_out=slices.present(
                table[NAMED[imported.kind]], stored.get("leave_out", []), salt
            ),
        )
    if same_slice and not own.where and not own.conditions:
        where, conditions = stored.get("where", []), stored.get("conditions", [])
        for name in {each[0] for each in where + conditions}.difference(table.columns):
            imported.report.messages.append(
                warning(
                    f"The run’s data is a slice by {quoted(name)}, which this file lacks. No row "
                    "is left out for it."
                )
            )
        own = replace(
            own,
            where=_fitting_where(table, where, salt),
            conditions=_fitting_conditions(table, conditions, salt),
        )
    return refine(imported, own)


def _fitting_where(table: pd.DataFrame, where: list[list[Any]], salt: str) -> dict[str, list[str]]:
    """A slice of a slice may name one column twice, and then a value must be in both."""
    fitting: dict[str, list[str]] = {}
    for name, values in where:
        if name in table:
            found = slices.present(table[name], values, salt)
            fitting[name] = [value for value in found if value in fitting.get(name, found)]
    return fitting


def _fitting_conditions(
    table: pd.DataFrame, conditions: list[list[str]], salt: str
) -> tuple[tuple[str, str, str], ...]:
    """Those that leave out some row of this table."""
    fitting = []
    for name, sign, value in conditions:
        if name in table and sign == "!=":
            fitting += [(name, sign, found) for found in slices.present(table[name], [value], salt)]
        elif name in table and not slices.meeting(table, name, sign, value).all():
            fitting.append((name, sign, value))
    return tuple(fitting)
