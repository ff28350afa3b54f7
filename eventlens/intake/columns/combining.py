"""Several files -> one sheet: like files are stacked, and tables of ids are joined on."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from pandas.api.types import union_categoricals

from eventlens.intake import options as limits
from eventlens.intake import sheet as coded
from eventlens.intake.columns import roles as wide
from eventlens.intake.columns.names import key, layout_of
from eventlens.intake.columns.roles import Roles, assign
from eventlens.intake.errors import IntakeError, counted, listed, quoted
from eventlens.intake.options import Kind, Options
from eventlens.intake.report import Message, warning
from eventlens.intake.sheet import Sheet
from eventlens.intake.values.ids import as_ids

_ID = re.compile(
    r".*(id|key|no|number|code)|sku|sequence|cascade|case|customer|order|item|marker|.*categoryname"
)


@dataclass
class Combined:
    sheet: Sheet
    # Each joined table, with its row for every row of `sheet`, or -1.
    joined: list[tuple[Sheet, np.ndarray]] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    basket: str | None = None  # The column that was opened into items, which may now be numbers.


def combine(sheets: Sequence[Sheet], kind: Kind, options: Options) -> Combined:
    if kind == "events" and options.wide_rows != "events":
        sheets = [wide.lengthen(sheet, options.wide_rows) for sheet in sheets]
    if len(sheets) == 1:
        return Combined(sheets[0])
    groups: dict[object, list[Sheet]] = {}
    for sheet in sheets:
        groups.setdefault(_shape(sheet, kind, options), []).append(sheet)
    tables = [_stack(group) for group in groups.values()]
    if len(tables) == 1:
        return Combined(tables[0])
    whole = [table for table in tables if _is_whole(table, kind, options)]
    plans = [(main, _plan(main, tables)) for main in tables]
    main, plan = max(plans, key=lambda each: (len(each[1]), len(each[0])))
    reached = [main, *(table for table, _, _ in plan)]
    apart = [table for table in tables if not any(table is other for other in reached)]
    combined = Combined(main)
    for table, own, theirs in plan:
        _join(combined, table, own, theirs)
    if (
        apart
        and not whole
        and layout_of(combined.sheet.columns, kind)
        and _is_whole(combined.sheet, kind, options)
    ):
        # A well-known export comes with tables of its own that say nothing about the lines.
        unread = listed(table.name for table in apart)
        combined.messages.append(
            warning(f"Not read, since no id joins them to the rest: {unread}.")
        )
    elif apart or len(whole) > 1:
        one, other = (main, apart[0]) if apart else whole[:2]
        raise IntakeError(
            f"{quoted(one.name)} and {quoted(other.name)} have different columns, and neither is "
            f"a table of the other's ids with each id once. One has {listed(one.columns)}; the "
            f"other has {listed(other.columns)}."
        )
    return combined


def _is_whole(sheet: Sheet, kind: Kind, options: Options) -> bool:
    """Whether the sheet has all that a data set can have, so that it is no table of ids."""
    roles = _roles(sheet, kind, options)
    grouped = "item" if kind == "orders" else "sequence" if options.idle_gap is None else "time"
    return roles is not None and grouped in roles


def _roles(sheet: Sheet, kind: Kind, options: Options) -> Roles | None:
    """None unless the sheet could be read on its own."""
    with suppress(IntakeError):
        if not (roles := assign(sheet, kind, options)).missing():
            return roles
    return None


def _shape(sheet: Sheet, kind: Kind, options: Options) -> object:
    """Equal for sheets that stack. Columns without a role may come and go between exports."""
    roles = _roles(sheet, kind, options)
    return frozenset(map(key, roles.used() if roles else sheet.columns))


def _stack(sheets: list[Sheet]) -> Sheet:
    if len(sheets) == 1:
        return sheets[0]
    names: dict[str, str] = {}  # The first spelling of each column.
    renamed = []
    for sheet in sheets:
        keys = [key(name) for name in sheet.columns]
        renamed.append(
            {
                names.setdefault(each if keys.count(each) == 1 else name, name): column
                for each, (name, column) in zip(keys, sheet.columns.items(), strict=True)
            }
        )
    limits.check_shape(sum(map(len, sheets)), len(names), "The input")
    columns = {
        name: union_categoricals(
            [
                part[name] if name in part else coded.constant("", len(sheet))
                for part, sheet in zip(renamed, sheets, strict=True)
            ]
        )
        for name in names.values()
    }
    return replace(
        sheets[0],
        columns=columns,
        files=union_categoricals([sheet.files for sheet in sheets]),
        lines=np.concatenate([sheet.lines for sheet in sheets]),
        skipped=[row for sheet in sheets for row in sheet.skipped],
        forms={file: form for sheet in sheets for file, form in sheet.forms.items()},
        semicolons=any(sheet.semicolons for sheet in sheets),
    )


def _plan(main: Sheet, tables: list[Sheet]) -> list[tuple[Sheet, str, str]]:
    """The tables that can be joined on in turn, each with the id's name on both sides."""
    known = {key(name): name for name in main.columns}
    waiting, plan = [table for table in tables if table is not main], []
    while links := [
        (table, known[key(name)], name)
        for table in waiting
        for name, column in table.columns.items()
        if key(name) in known and _ID.fullmatch(key(name)) and len(column.categories) == len(table)
    ]:
        plan.append(links[0])
        waiting = [table for table in waiting if table is not links[0][0]]
        known = {key(name): name for name in links[0][0].columns} | known
    return plan


def _join(combined: Combined, table: Sheet, own: str, theirs: str) -> None:
    sheet = combined.sheet
    rows = coded.find(as_ids(sheet.columns[own]), as_ids(table.columns[theirs]))
    present = {key(name) for name in sheet.columns}
    added = {
        name: column.take(rows, allow_fill=True)
        for name, column in table.columns.items()
        if key(name) not in present
    }
    limits.check_shape(len(sheet), len(sheet.columns) + len(added), "The joined input")
    combined.sheet = replace(
        sheet,
        columns=sheet.columns | added,
        skipped=sheet.skipped + table.skipped,
        forms=sheet.forms | table.forms,
        semicolons=sheet.semicolons or table.semicolons,
    )
    combined.joined.append((table, rows))
    unused = len(table) - np.count_nonzero(np.bincount(rows[rows >= 0]))
    note = f"{quoted(table.name)} is joined on by {quoted(theirs)}"
    if unused:
        note += f"; nothing refers to {unused:,} of its {len(table):,} rows"
    combined.messages.append(Message(f"{note}."))
    if unknown := np.count_nonzero((rows < 0) & (sheet.columns[own].codes >= 0)):
        lack = f"{quoted(table.name)} lacks the {quoted(own)} of {counted(unknown, 'row')}."
        combined.messages.append(warning(lack))
