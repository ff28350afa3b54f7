"""Which column plays which role: as the user says, or else as its name suggests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from eventlens.intake.columns import contents, time_columns, wide
from eventlens.intake.columns.layouts import Layout, layout_of
from eventlens.intake.columns.names import (
    BASKETS,
    COMMON,
    COMPLETED,
    HOSTS,
    ITEM_LABELS,
    OTHER_WORDS,
    PEOPLE,
    STARTED,
    WORDS,
    key,
    known_as,
)
from eventlens.intake.errors import IntakeError, Question, flag, listed, quoted
from eventlens.intake.options import Kind, Options, several
from eventlens.intake.sheet import Sheet

ROLES = {"events": [*COMMON["events"]], "orders": [*COMMON["orders"], *ITEM_LABELS]}
# An order's number may be its only id, and the columns of a marker may have other uses too.
_SHARING = ("order_number", "marker", *ITEM_LABELS)
_TYPED = "eventtype event type action state"  # Each may be the marker, or the stage of another.


@dataclass(frozen=True)
class Roles:
    kind: Kind
    columns: dict[str, list[str]]  # Only the roles that are filled; some may take several.
    layout: Layout | None

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> str:
        return self.columns[role][0]

    def get(self, role: str, otherwise: str) -> str:
        return self.columns.get(role, [otherwise])[0]

    def used(self) -> set[str]:
        """The columns that make the table's main ones."""
        main = (names for role, names in self.columns.items() if role not in ITEM_LABELS)
        return {name for names in main for name in names}

    def missing(self) -> list[str]:
        by_gaps = "days_since_prior" in self and "time" not in self
        needed = ["customer", "order_number" if by_gaps else "time"]
        needed = ["time", "marker"] if self.kind == "events" else needed
        return [role for role in needed if role not in self]


def assign(sheet: Sheet, kind: Kind, options: Options) -> Roles:
    roles = _assign(sheet, kind, options)
    if (
        kind == "events"
        and "sequence" not in roles
        and options.sequence is options.idle_gap is None
    ):
        # A host is the marker of a cascade, but in a log without cascades it has its own stream.
        for name in known_as(f"{HOSTS} {PEOPLE}", sheet.columns, nested=True):
            if name not in several(options.marker) and len(sheet.columns[name].categories):
                by_host = _assign(sheet, kind, replace(options, sequence=name))
                if "marker" in by_host and name not in by_host.columns["marker"]:
                    return by_host
    return roles


def _assign(sheet: Sheet, kind: Kind, options: Options) -> Roles:
    roles = Roles(kind, {}, layout_of(sheet.columns, kind))
    for role in ROLES[kind]:
        if (wish := getattr(options, role)) is not None:
            names = filter(None, several(wish))
            roles.columns[role] = [
                find_column([*sheet.columns], name, sheet.name) for name in names
            ]
    for role in ROLES[kind]:
        if role not in roles:
            roles.columns[role] = _guess(sheet, role, roles)
    columns = roles.columns
    if columns["time"] and kind == "orders":
        columns["days_since_prior"] = []
    if columns["time"] == columns["time_of_day"] or not columns["time"]:
        columns["time_of_day"] = []
    return replace(roles, columns={role: names for role, names in columns.items() if names})


def require(sheet: Sheet, roles: Roles, options: Options) -> None:
    """Refuse a sheet that lacks a needed column, or has two by its name."""
    if missing := roles.missing():
        raise _missing_columns(sheet, roles.kind, missing)
    for role, names in roles.columns.items():
        twin = f"{names[0]} (2)"
        if twin in sheet.columns and getattr(options, role) is None:
            raise IntakeError(
                f"{quoted(sheet.name)} has two columns called {quoted(names[0])}.",
                f"Choose {quoted(names[0])} or {quoted(twin)} with {flag(role)}.",
            )
    single = [names[0] for role, names in roles.columns.items() if role not in _SHARING]
    if len(marker := roles.columns.get("marker", [])) == 1:
        single += marker
    for name in single:
        if single.count(name) > 1 and name != roles.get("category", ""):
            raise IntakeError(f"The column {quoted(name)} is chosen for two roles.")


def find_column(names: Sequence[str], wish: str, table: str) -> str:
    if wish in names:
        return wish
    similar = [name for name in names if key(name) == key(wish)]
    if len(similar) != 1:
        raise IntakeError(
            f"{quoted(table)} has no column {quoted(wish)}. Its columns are {listed(names)}."
        )
    return similar[0]


def _guess(sheet: Sheet, role: str, roles: Roles) -> list[str]:
    taken, layout = roles.used(), roles.layout
    free = [name for name in sheet.columns if name not in taken or role == "order_number"]
    own = layout.names.get(role, "") if layout else ""
    if role in ITEM_LABELS:
        names, of_items = ITEM_LABELS[role]
        ranked = (
            known_as(f"{own} {names}", free) if known_as(of_items, roles.columns["item"]) else []
        )
        return [name for name in ranked if len(sheet.columns[name].categories)][:1]
    if role == "marker" and layout and layout.marker:
        return known_as(layout.marker, free)
    ranked = known_as(f"{own} {COMMON[roles.kind][role]}", free)
    ranked = ranked or known_as(COMMON[roles.kind][role], free, nested=True)
    if role in WORDS:
        ranked += _worded(sheet, role, [name for name in free if name not in ranked], roles)
    if role == "time":
        return time_columns.guess_time(sheet, roles.kind, ranked, free)
    if role == "time_of_day":
        return time_columns.guess_time_of_day(sheet, roles.columns["time"], ranked, free)
    for name in known_as(BASKETS, ranked):  # Each may be a list of items, a count, or an id.
        cells = sheet.columns[name]
        if (
            contents.holds(cells, r"\d+([.,]0+|\.\d+)?", 0.9)
            if role == "item"
            else contents.holds(cells, ".*[,;|].*", 0.2)
        ):
            ranked.remove(name)
    named = bool({*ranked} - {*known_as(f"{PEOPLE} {HOSTS}", ranked)} - {*known_as(_TYPED, ranked)})
    return sorted(ranked, key=lambda name: _unfitness(sheet, name, role, named))[:1]


def _worded(sheet: Sheet, role: str, free: list[str], roles: Roles) -> list[str]:
    """The only column whose name has one of the role's words."""
    word = re.compile(rf"(?i)(?<![a-z])({WORDS[role]})(?![a-z])")
    worded = [name for name in free if word.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))]
    gaps = known_as(COMMON[roles.kind].get("days_since_prior", ""), free)
    if role == "quantity" or (role == "time" and gaps):
        worded = [name for name in worded if not re.search(OTHER_WORDS[role], key(name))]
    if role == "time" and worded[1:]:
        worded = [name for name in worded if contents.holds_dates(sheet.columns[name])]
    return worded if len(worded) == 1 else []


def _unfitness(sheet: Sheet, name: str, role: str, has_activity: bool) -> int:
    """An empty column comes last, and before it a marker that is a row's number or its stage."""
    cells = sheet.columns[name]
    if not len(cells.categories):
        return 2
    if role != "marker":
        return 0
    numbering = key(name) in ("alarmid", "alertid") and len(cells.categories) == len(sheet) > 3
    typed = has_activity and bool(known_as(_TYPED, [name]))
    return int(numbering or (typed and contents.holds(cells, f"{COMPLETED}|{STARTED}", 0.99)))


def _missing_columns(sheet: Sheet, kind: Kind, missing: list[str]) -> IntakeError:
    roles = " or the ".join(role.replace("_", " ") for role in missing)
    cause = f"No column of {quoted(sheet.name)} was recognised as the {roles}."
    if not sheet.has_header:
        cause += " The file seems to have no header."
    cause += f" Its columns are {listed(sheet.columns)}."
    flags = f"Name {'them' if missing[1:] else 'it'} with {' and '.join(map(flag, missing))}."
    if kind == "events" and wide.is_likely(sheet, 0.3):
        cause += " If it is a wide table, with a time in each cell: what is a row?"
        answers = {
            "markers": "A row is a marker, and a column a sequence",
            "sequences": "A row is a sequence, and a column a marker",
        }
        return Question(cause, "wide_rows", answers, f"If it is not wide: {flags}")
    if kind == "orders" and "time" in missing:
        flags += " Without dates, pass --order-number and --days-since-prior."
    return IntakeError(cause, flags)
