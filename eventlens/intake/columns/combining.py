"""From the tables of the files to one table for each system that they come from.

Tables with like columns are stacked, and tables of ids are joined on.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eventlens.intake import limits
from eventlens.intake.columns.layouts import layout_of
from eventlens.intake.columns.recognition import holds, key
from eventlens.intake.columns.roles import ROLES, Roles, assign_roles
from eventlens.intake.columns.wide import lengthen_wide
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.options import OPENING, Kind, Options, given_options, options_for, several
from eventlens.intake.raw_table import RawTable, TextColumn
from eventlens.intake.report import Message, warning
from eventlens.intake.values.ids import as_ids
from eventlens.intake.values.money import header_currency
from eventlens.wording import counted

_ID = re.compile(
    r".*(id|key|no|number|code)|sku|sequence|cascade|case|customer|order|item|marker|.*categoryname"
)


@dataclass
class Combined:
    """One table made of several, and what there is to tell of how."""

    raw: RawTable
    # Each joined table, with its row for every row of `raw`, or -1.
    joined: list[tuple[RawTable, np.ndarray]] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    basket: str | None = None  # The column that was opened into items, which may now be numbers.
    options: Options = field(default_factory=Options)  # Those that concern these files.

    @property
    def files(self) -> list[str]:
        """The names of the files whose rows it has, without the joined ones."""
        return list(self.raw.files.categories)


def combine(raws: Sequence[RawTable], kind: Kind, options: Options) -> list[Combined]:
    """One table for each system that these come from, each with the options that concern it.

    Tables with like columns are stacked, and a table of ids is joined to those that refer to it.
    """
    if kind == "events":
        layouts = ((raw, options_for(raw.forms, options).wide_rows) for raw in raws)
        raws = [raw if rows == "events" else lengthen_wide(raw, rows) for raw, rows in layouts]
    if len(raws) == 1:
        return [Combined(raws[0], options=options_for(raws[0].forms, options))]
    tables = [_stack(group) for group in _alike(raws, kind, options)]
    whole = [it for it in tables if _is_whole(it, kind, _fitted(options, it, raws))]
    shared = [it for it in tables if it not in whole]  # Each system may refer to these.
    systems, waiting = [], tables
    while waiting:
        mains = [it for it in waiting if it in whole and whole[1:]]
        plans = [(it, _plan(it, shared if mains else waiting, kind)) for it in mains or waiting]
        main, plan = max(plans, key=lambda each: (len(each[1]), len(each[0])))
        combined = Combined(main)
        for table, own_id, their_id in plan:
            _join(combined, table, own_id, their_id)
        combined.options = _fitted(options, combined.raw, raws)
        systems.append((tables.index(main), combined))
        reached = [main, *(table for table, _, _ in plan)]
        waiting = [table for table in waiting if table not in reached]
        is_known = plan and layout_of(combined.raw.columns, kind)
        if waiting and not whole and is_known and _is_whole(combined.raw, kind, options):
            # A well-known export comes with tables of its own that say nothing about the lines.
            unread = listed(table.name for table in waiting)
            told = warning(f"Not read, since no id joins them to the rest: {unread}.")
            combined.messages.append(told)
            break
    return [combined for _, combined in sorted(systems, key=lambda each: each[0])]


def _fitted(options: Options, table: RawTable, raws: Sequence[RawTable]) -> Options:
    """The table's own options, less the columns named for all files that only others have."""
    others = {key(name) for raw in raws for name in raw.columns} - set(map(key, table.columns))
    fitting: dict[str, Any] = {}
    for role in {*ROLES["events"], *ROLES["orders"]}:
        wishes = several(getattr(options, role))
        if len(names := [name for name in wishes if key(name) not in others]) < len(wishes):
            fitting[role] = names or None
    return options_for(table.forms, replace(options, **fitting))


def _is_whole(raw: RawTable, kind: Kind, options: Options) -> bool:
    """Whether the table has all that a data set can have, so that it is no table of ids."""
    roles = _roles(raw, kind, options)
    grouped = "item" if kind == "orders" else "sequence" if options.idle_gap is None else "time"
    return roles is not None and grouped in roles


def _roles(raw: RawTable, kind: Kind, options: Options) -> Roles | None:
    """None unless the table could be read on its own."""
    with suppress(IntakeError):
        if not (roles := assign_roles(raw, kind, options).named()).missing():
            return roles
    return None


def _alike(raws: Sequence[RawTable], kind: Kind, options: Options) -> list[list[RawTable]]:
    """The groups of tables that stack. Columns without a role may come and go between exports."""
    by_size = sorted(raws, key=len)  # The largest table with a header speaks for the others.
    largest = {frozenset(map(key, raw.columns)): raw for raw in by_size}
    roles = {it: _roles(raw, kind, _fitted(options, raw, raws)) for it, raw in largest.items()}
    groups: dict[object, list[RawTable]] = {}
    for raw in raws:
        columns = {key(name): cells for name, cells in raw.columns.items()}
        found = roles[frozenset(columns)]
        time = columns.get(key(found.get("time", ""))) if found else None
        has_numbers = time is not None and holds(time, r"[\d.]+")
        used = frozenset(map(key, found.used()) if found else columns)
        told = given_options(options_for(raw.forms, options))
        meaning = repr([each for each in told.items() if each[0] not in OPENING])
        currencies = frozenset(map(header_currency, raw.columns)) - {""}
        groups.setdefault((used, has_numbers, meaning, currencies), []).append(raw)
    # An export of a quiet day has only its header, and is no system of its own.
    filled = [group for group in groups.values() if any(map(len, group))]
    empty = [raw for group in groups.values() if group not in filled for raw in group]
    return [filled[0] + empty, *filled[1:]] if filled else [empty]


def _stack(raws: list[RawTable]) -> RawTable:
    if len(raws) == 1:
        return raws[0]
    names: dict[str, str] = {}  # The first spelling of each column.
    renamed = []
    for raw in raws:
        keys = [key(name) for name in raw.columns]
        renamed.append(
            {
                names.setdefault(each if keys.count(each) == 1 else name, name): column
                for each, (name, column) in zip(keys, raw.columns.items(), strict=True)
            }
        )
    limits.check_shape(sum(map(len, raws)), len(names), "The input")
    columns = {
        name: TextColumn.stack(
            [
                part[name] if name in part else TextColumn.constant("", len(raw))
                for part, raw in zip(renamed, raws, strict=True)
            ]
        )
        for name in names.values()
    }
    return replace(
        raws[0],
        columns=columns,
        files=TextColumn.stack([raw.files for raw in raws]),
        lines=np.concatenate([raw.lines for raw in raws]),
        skipped=[row for raw in raws for row in raw.skipped],
        forms={file: form for raw in raws for file, form in raw.forms.items()},
        semicolons=any(raw.semicolons for raw in raws),
    )


def _plan(main: RawTable, tables: list[RawTable], kind: Kind) -> list[tuple[RawTable, str, str]]:
    """The tables that can be joined on in turn, each with the id's name on both sides."""
    known = {key(name): name for name in main.columns}
    waiting, plan = [table for table in tables if table is not main], []
    if _roles(main, kind, Options()) and any(_roles(it, kind, Options()) for it in waiting):
        # Each of two logs may number its own rows, and neither refers to the other by that.
        known = {it: name for it, name in known.items() if not _is_key(main.columns[name])}
    while links := [
        (table, known[key(name)], name)
        for table in waiting
        for name, column in table.columns.items()
        if key(name) in known and _ID.fullmatch(key(name)) and _is_key(column)
    ]:
        plan.append(links[0])
        waiting = [table for table in waiting if table is not links[0][0]]
        known = {key(name): name for name in links[0][0].columns} | known
    return plan


def _is_key(column: TextColumn) -> bool:
    return len(column.categories) == len(column)


def _join(combined: Combined, table: RawTable, own: str, theirs: str) -> None:
    raw = combined.raw
    rows = as_ids(raw.columns[own]).find_in(as_ids(table.columns[theirs]))
    present = {key(name) for name in raw.columns}
    added = {
        name: column.take(rows)
        for name, column in table.columns.items()
        if key(name) not in present
    }
    limits.check_shape(len(raw), len(raw.columns) + len(added), "The joined input")
    combined.raw = replace(
        raw,
        columns=raw.columns | added,
        skipped=raw.skipped + table.skipped,
        forms=raw.forms | table.forms,
        semicolons=raw.semicolons or table.semicolons,
    )
    combined.joined.append((table, rows))
    unused = len(table) - np.count_nonzero(np.bincount(rows[rows >= 0]))
    note = f"{quoted(table.name)} is joined on by {quoted(theirs)}"
    if unused:
        note += f"; nothing refers to {unused:,} of its {len(table):,} rows"
    combined.messages.append(Message(f"{note}."))
    if unknown := np.count_nonzero((rows < 0) & (raw.columns[own].codes >= 0)):
        lack = f"{quoted(table.name)} lacks the {quoted(own)} of {counted(unknown, 'row')}."
        combined.messages.append(warning(lack))
