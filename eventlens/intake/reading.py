"""The whole way from files to an import, for a first file and for the later files of a run.

`open_tables` reads the cells, `combine` makes one table for each system that they come from,
`interpret` gives the columns their roles, parses and stacks them, and `refine` slices the result.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from itertools import chain, combinations, product
from operator import call
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from eventlens.intake.columns.combining import Combined, combine
from eventlens.intake.columns.kind import likely_kind
from eventlens.intake.columns.recognition import key
from eventlens.intake.columns.roles import (
    OPTIONAL,
    ROLES,
    assign_roles,
    notes_on_roles,
    passed_over,
    require_roles,
)
from eventlens.intake.columns.stand_ins import with_stand_ins
from eventlens.intake.columns.unnesting import openings, unnest
from eventlens.intake.errors import IntakeError, Question, concerning, flag, listed, quoted
from eventlens.intake.formats import Opener, open_tables
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.history import as_one_history, require_rows, settled, with_moved_orders
from eventlens.intake.imported import NAMED, Imported, count_drops
from eventlens.intake.options import (
    OPENING,
    Kind,
    Options,
    Refinement,
    given_options,
    is_called,
    several,
)
from eventlens.intake.raw_table import RawTable
from eventlens.intake.report import Message, Report, warning
from eventlens.intake.slices import meeting, present, refine, refine_transactions, renamed
from eventlens.intake.stacking import stacked, systems_of, with_order_prefix
from eventlens.intake.tables.builder import TableBuilder
from eventlens.intake.tables.events import event_table
from eventlens.intake.tables.orders import UNREADABLE_GAP, order_table
from eventlens.intake.tables.revenue import money_like, require_same_money
from eventlens.intake.templates import Template

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]

Settings = dict[str, Any]

_SPELLING = ("date_order", "decimal_mark", "time_format")
_MONEY_OPTIONS = ("revenue_in", "exchange_rate", "money_unit", "discount_unit")
_ROW_OPTIONS = ("keep_cancelled", "row_kind", "guest", "unsold")
_MEANING = ("idle_gap", "item_separator", "year", "time_zone", *_ROW_OPTIONS, *_MONEY_OPTIONS)
_UNREADABLE = ("unreadable time", "unreadable quantity", "unreadable order number", UNREADABLE_GAP)
_REPEATING = ("customer", "sequence", "marker")  # Roles whose values come many times.
_MOST_MISFITS = 2  # stored settings that may be given up
_HALF_A_YEAR = pd.Timedelta(days=183)


def read(paths: Paths, kind: Kind, options: Options = Options()) -> Imported:
    """Read one file, or several as one data set.

    Args:
        paths: A path, or several. Each file's format is found from its content. Files with
            different columns are each read in their own way, and stacked.
        kind: "events" for an event log, or "orders" for an order history.
        options: What you know about the files. Whatever it leaves unsaid is worked out from them.

    Returns:
        The checked table, the import report, and the rows that were dropped.

    Raises:
        IntakeError: If the files cannot be read, or can be read in several ways that differ.
    """
    if kind not in ROLES:
        raise IntakeError(f"The kind is {quoted(kind)}; it may be “events” or “orders”.")
    raws, options = _opened(paths, options)
    return refine(interpret(combine(raws, kind, options), kind), options.refinement)


def read_as_likely(paths: Paths, options: Options) -> Imported:
    """`read`, with the kind that `likely_kind` finds."""
    raws, options = _opened(paths, options)
    kind = likely_kind(raws, options)
    report = f"It seems to be {'an event log' if kind == 'events' else 'an order history'}."
    try:
        imported = interpret(combine(raws, kind, options), kind)
    except IntakeError as error:
        raise IntakeError(str(error), f"{report} --as says otherwise.") from error
    imported.report.messages.insert(0, Message(report, flags="--as says otherwise."))
    return refine(imported, options.refinement)


def read_like(
    paths: Paths, report: Report, options: Options = Options(), *, same_slice: bool = False
) -> Imported:
    """Read later files in the way that an earlier import was read.

    A setting that does not fit the new files is worked out again, and `options` override both.
    The earlier import's names and left-out markers or items apply. Its period never does.

    Args:
        paths: A path, or several.
        report: The report of the earlier import.
        options: As for `read`.
        same_slice: Whether the earlier import's slice by columns applies too.

    Returns:
        The import of the new files.

    Raises:
        IntakeError: As `read` does, and if the slice applies but the files lack its column.
    """
    systems = systems_of(report)
    raws, options = _opened(paths, options, partial(_open_like, systems))
    likest = [max(systems, key=partial(_likeness, [raw])) for raw in raws]
    tables = []
    for system in systems:
        if own := [raw for raw, each in zip(raws, likest, strict=True) if each is system]:
            fitted = _options_like(system, own, options)
            tables += [(combined, system) for combined in combine(own, report.kind, fitted)]
    parts = []
    for combined, system in tables:
        with concerning(combined.files if len(tables) > 1 else []):
            parts.append(_part_like(system, combined))
    return _refine_like(stacked(parts, options.count_once), options, report.settings, same_slice)


def interpret(systems: Sequence[Combined], kind: Kind) -> Imported:
    """Give the columns their roles and parse them: what a correction of the columns repeats."""
    parts = []
    for combined in systems:
        with concerning(combined.files if len(systems) > 1 else []):
            parts.append(_unsettled(combined, kind, combined.options))
        if len(systems) > 1:  # By which a later file's system is known.
            parts[-1].report.settings["header"] = list(combined.raw.columns)
    return require_rows(settled(stacked(parts, systems[0].options.count_once)))


def _unsettled(
    combined: Combined, kind: Kind, options: Options, templates: Sequence[Template] = ()
) -> Imported:
    """`templates` are those of an earlier file, for a log of messages."""
    if not len(combined.raw):  # No column can be judged, so say what became of the rows.
        TableBuilder(combined.raw).check(options.if_most_fail)
    combined = unnest(combined, kind, options)
    raw = combined.raw
    roles = assign_roles(raw, kind, replace(options, item=combined.basket or options.item))
    require_roles(raw, roles, options)
    if len(customers := roles.columns.get("customer", [])) > 1:
        raw = with_stand_ins(raw, customers, roles.get("order", ""), options.guest)
    builder = TableBuilder(raw)
    builder.messages += notes_on_roles(raw, roles, options)
    if kind == "events":
        table = event_table(builder, roles, options, templates)
    else:
        table = order_table(combined, builder, roles, options)
    layout = roles.layout.title if roles.layout else ""
    messages = [Message(f"The layout is that of {layout}.")] if layout else []
    messages += [each for each in combined.messages if not each.is_warning]
    messages += builder.messages + [each for each in combined.messages if each.is_warning]
    columns = {role: names if names[1:] else names[0] for role, names in roles.columns.items()}
    columns |= dict.fromkeys(passed_over(kind, raw.columns.keys() - roles.used(), columns), "")
    dropped = builder.dropped()
    report = Report(
        counts={},
        files=raw.forms,
        columns=roles.columns,
        messages=messages,
        layout=layout,
        drops=count_drops(dropped),
        end_time=builder.end,
        message_column=builder.message_column,
        currency=builder.currency,
        settings=builder.settings | given_options(options) | columns,
    )
    return as_one_history(
        Imported(kind, table, report, dropped, builder.origins()), options.count_once
    )


def _opened(
    paths: Paths, options: Options, trying: Callable[[Opener, Options], list[RawTable]] = call
) -> tuple[list[RawTable], Options]:
    """The tables, and the options with each file of `per_file` under its name, not its path."""
    files = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    names = dict(zip(files, column_names([file.name for file in files]), strict=True))
    per_file = {names.get(Path(wish), wish): own for wish, own in options.per_file.items()}
    options = replace(options, per_file=per_file)
    raws = open_tables(files, options, trying=trying)
    for wish in per_file:
        if not any(is_called(raw.name, wish) for raw in raws):
            there = listed(raw.name for raw in raws)
            raise IntakeError(f"No file is called {quoted(wish)}. There are {there}.")
    return raws, options


def _options_like(old: Report, raws: Sequence[RawTable], options: Options) -> Options:
    """The options with the columns of `old` that these tables have, its money and its markers."""
    stored = {name: it for name, it in old.settings.items() if name not in given_options(options)}
    options = money_like(old, replace(options, **_fitting_columns(raws, old.kind, options, stored)))
    if options.messages == "auto":  # Whatever this file looks like, it needs the run's markers.
        options = replace(options, messages="templates" if "templates" in stored else "text")
    return options


def _part_like(old: Report, combined: Combined) -> Imported:
    """One system's later files, with the settings of `old` that fit and no option overrides."""
    kind, options = old.kind, combined.options
    stored = {name: it for name, it in old.settings.items() if name not in given_options(options)}
    if "sequence" in assign_roles(combined.raw, kind, options) and "sequence" not in old.columns:
        stored.pop("idle_gap", None)  # A file that brings sequences of its own is not cut again.
    imported, used = _interpret_like(combined, kind, options, stored)
    if "year" in used and _is_a_year_behind(imported.report, old):
        stored["year"] += 1
        imported, used = _interpret_like(combined, kind, options, stored)
    if "order_prefix" in stored:
        imported = with_order_prefix(imported, stored["order_prefix"])
    return replace(imported, report=_compared_with(old, imported.report, options, used))


def _compared_with(old: Report, new: Report, options: Options, used: Settings) -> Report:
    """The report `new`, which tells what it has in common with `old`, and what it lacks."""
    messages = [*new.messages, *require_same_money(old, new)]
    if all(new.columns.get(role) == old.columns.get(role) for role in _REPEATING):
        # These columns have proved right, and in a week's file nothing need come twice.
        messages = [message for message in messages if message.topic != "no repeats"]
    reused = [f"{flag(name)} {quoted(', '.join(several(it)))}" for name, it in used.items()]
    if any(names == old.columns.get(role) for role, names in new.columns.items()):
        reused.insert(0, "its columns")
    if reused:
        note = Message("Read like the run’s own file.", flags=f"Reused: {'; '.join(reused)}.")
        messages = [note, *messages]
    if "sequence" in old.columns and "sequence" not in new.columns and options.sequence is None:
        lack = warning(
            f"The run’s sequences came from the column {quoted(old.columns['sequence'][0])}, which "
            "this file lacks. Events of different sequences will be taken for causes of each other."
        )
        messages = [*messages, lack]
    return replace(new, messages=messages)


def _open_like(systems: Sequence[Report], opener: Opener, options: Options) -> list[RawTable]:
    """In a system's stored form, unless the file shows the run's columns better without it."""
    free = [name for name in OPENING if name not in given_options(options)]
    forms = [{name: it.settings[name] for name in free if name in it.settings} for it in systems]
    if not any(forms):
        return opener(options)
    plain, readings = [], []
    with suppress(IntakeError):
        plain = opener(options)
    for system, form in zip(systems, forms, strict=True):
        if plain and plain[0].encoding.startswith("utf"):
            form.pop("encoding", None)  # Text in another encoding is hardly ever valid UTF-8.
        with suppress(IntakeError):
            readings.append((opener(replace(options, **form)) if form else plain, system))
    readings = [each for each in (*readings, *product([plain], systems)) if each[0]]
    return max(readings, key=lambda each: _likeness(*each))[0] if readings else opener(options)


def _likeness(raws: Sequence[RawTable], system: Report) -> tuple[int, float]:
    """How many of the system's columns the tables have, and then how alike the files are named."""
    wanted = chain(system.settings.get("header", []), *system.columns.values())
    names = SequenceMatcher(a=raws[0].name, b=next(iter(system.files), ""))
    return len(_keys(raws).intersection(map(key, wanted))), names.ratio()


def _keys(raws: Sequence[RawTable]) -> set[str]:
    opened = [each for raw in raws for each in openings(raw).values()]
    return {key(name) for raw in (*raws, *opened) for name in raw.columns}


def _fitting_columns(
    raws: Sequence[RawTable], kind: Kind, options: Options, stored: Settings
) -> Settings:
    """The stored choices of columns that these tables have, and no option has taken."""
    wide = {"wide_rows": stored["wide_rows"]} if "wide_rows" in stored else {}
    if wide and not assign_roles(raws[0], kind, options).missing():
        wide = {}
    taken = {key(name) for role in ROLES[kind] for name in several(getattr(options, role))}
    free = _keys(raws) - taken
    fitting = {
        role: stored[role]
        for role in ROLES[kind]
        if stored.get(role) and free.issuperset(map(key, several(stored[role])))
    }
    if "time" not in fitting:
        fitting.pop("time_of_day", None)
    if all(role in fitting for role in ROLES[kind] if stored.get(role)):
        fitting |= {role: "" for role in ROLES[kind] if role in stored and not stored[role]}
        fitting |= dict.fromkeys(_still_lacking(raws, kind, options, stored), "")
    return wide or fitting


def _still_lacking(
    raws: Sequence[RawTable], kind: Kind, options: Options, stored: Settings
) -> list[str]:
    """Roles that the run's file did without. Only a plain header gives a later file one of them.

    Nothing does for the order, since its id is how the history knows an order that it has.
    """
    lacking = {*OPTIONAL} & {*ROLES[kind]} - {*stored, *given_options(options)}
    named = set(passed_over(kind, _keys(raws), stored)) - {"order"}
    return sorted(lacking - named) if stored.keys() & {*ROLES[kind]} else []


def _interpret_like(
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
    templates = [Template(*each) for each in stored.get("templates", [])]
    return _unsettled(combined, kind, replace(options, **used), templates), used


def _unreadable(imported: Imported) -> int:
    return sum(drop.rows for drop in imported.report.drops if drop.reason in _UNREADABLE)


def _is_a_year_behind(new: Report, old: Report) -> bool:
    """Whether a file without years, such as January's after December's, is of the next year."""
    if not isinstance(new.end, pd.Timestamp) or "year" not in new.settings:
        return False
    return bool(pd.Timestamp(old.first_time) - new.end > _HALF_A_YEAR)


def _refine_like(
    imported: Imported, options: Options, stored: Settings, same_slice: bool
) -> Imported:
    """Apply the options' refinement, and the stored names and filters where it has none such."""
    own = options.refinement
    table, salt = imported.table.copy(deep=False), stored.get("salt", "")
    for target, names in [] if own.names else stored.get("names", []):
        table[target] = renamed(table[target], names)
    joins = Refinement(names=own.names, attributes=own.attributes)
    imported = refine_transactions(replace(imported, table=table), joins)
    table, own = imported.table, replace(own, names=None, attributes=None)
    is_runs_slice = same_slice and own == Refinement()
    if not own.leave_out:
        own = replace(
            own,
            leave_out=present(table[NAMED[imported.kind]], stored.get("leave_out", []), salt),
        )
    if same_slice and not own.where and not own.conditions:
        where, conditions = stored.get("where", []), stored.get("conditions", [])
        if lacking := sorted({each[0] for each in where + conditions}.difference(table.columns)):
            imported.report.messages.append(_without_filter(lacking, options))
        own = replace(
            own,
            where=_fitting_where(table, where, salt),
            conditions=_fitting_conditions(table, conditions, salt),
        )
    sliced = settled(refine_transactions(imported, own))
    if (
        is_runs_slice
        and (own.where or own.conditions or own.leave_out)
        and imported.kind == "orders"
    ):
        return with_moved_orders(imported, sliced)
    return sliced


def _without_filter(lacking: list[str], options: Options) -> Message:
    """Rows that the user filtered out would get into the run, unless the file has none."""
    cause = f"The run’s data is a slice by {listed(lacking)}, which this file lacks."
    if options.if_filter_missing == "stop":
        raise Question(
            f"{cause} So rows from outside the slice cannot be left out. Export it again with "
            f"{'those columns' if lacking[1:] else 'that column'}, unless all its rows belong.",
            "if_filter_missing",
            {"continue": "All rows of this file belong to the slice"},
            "If the column came from a table of ids, give --attributes again.",
        )
    return Message(f"{cause} All its rows are taken to belong to the slice.")


def _fitting_where(table: pd.DataFrame, where: list[list[Any]], salt: str) -> dict[str, list[str]]:
    """A slice of a slice may name one column twice, and then a value must be in both."""
    fitting: dict[str, list[str]] = {}
    for name, values in where:
        if name in table:
            found = present(table[name], values, salt)
            fitting[name] = [value for value in found if value in fitting.get(name, found)]
    return fitting


def _fitting_conditions(
    table: pd.DataFrame, conditions: list[list[str]], salt: str
) -> tuple[tuple[str, str, str], ...]:
    """Those that leave out some row of this table."""
    fitting = []
    for name, sign, value in conditions:
        if name in table and sign == "!=":
            fitting += [(name, sign, found) for found in present(table[name], [value], salt)]
        elif name in table and not meeting(table, name, sign, value).all():
            fitting.append((name, sign, value))
    return tuple(fitting)
