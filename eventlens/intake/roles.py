"""Which column plays which role: as the user says, or else as its name suggests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from eventlens.intake import coded
from eventlens.intake.errors import IntakeError, flag, listed, quoted
from eventlens.intake.layouts import COMMON, LAYOUTS, WORDS, Layout, key
from eventlens.intake.options import Kind, Options
from eventlens.intake.sheet import Sheet

CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)? ?(z|utc|gmt)?([+-]\d\d:?\d\d)?"
# An order's number may be its only id, and the columns of a marker may have other uses too.
_SHARING = ("order_number", "marker")


@dataclass(frozen=True)
class Roles:
    kind: Kind
    columns: dict[str, list[str]]  # Only the roles that are filled; a marker may take several.
    layout: Layout | None

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> str:
        return self.columns[role][0]

    def used(self) -> set[str]:
        return {name for names in self.columns.values() for name in names}

    def missing(self, options: Options) -> list[str]:
        if self.kind == "events":
            needed = ["time", "marker"] + ["sequence"] * (options.idle_gap is None)
        else:
            by_gaps = "days_since_prior" in self and "time" not in self
            needed = ["customer", "item", "order_number" if by_gaps else "time"]
        return [role for role in needed if role not in self]


def assign(sheet: Sheet, kind: Kind, options: Options) -> Roles:
    keys = {key(name) for name in sheet.columns}
    layouts = (each for each in LAYOUTS if each.kind == kind)
    layout = next((each for each in layouts if keys.issuperset(each.signature.split())), None)
    wishes = {role: getattr(options, role) for role in COMMON[kind]}
    columns = {
        role: [find_column(list(sheet.columns), name, sheet.name) for name in _names(wish)]
        for role, wish in wishes.items()
        if wish is not None
    }
    for role, common in COMMON[kind].items():
        if role not in columns:
            taken = Roles(kind, columns, layout).used()
            free = [name for name in sheet.columns if name not in taken or role == "order_number"]
            known = f"{layout.names.get(role, '') if layout else ''} {common}".split()
            columns[role] = _guess(sheet, role, known, free)
    if columns.get("time") and kind == "orders":
        columns["days_since_prior"] = []
    if columns["time"] == columns["time_of_day"] or not columns["time"]:
        columns["time_of_day"] = []
    return Roles(kind, {role: names for role, names in columns.items() if names}, layout)


def require(sheet: Sheet, roles: Roles, options: Options) -> None:
    """Refuse a sheet that lacks a needed column, or has two by its name."""
    if missing := roles.missing(options):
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
        if single.count(name) > 1 and name != roles.columns.get("category", [""])[0]:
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


def likely_kind(sheets: Sequence[Sheet]) -> Kind:
    """Orders where the files name customers and items, and nothing that only events have."""
    found = {role for sheet in sheets for role in assign(sheet, "orders", Options()).columns}
    keys = {key(name) for sheet in sheets for name in sheet.columns}
    eventful = keys & {"sequenceid", "sessionid", "cascadeid", "marker", "event", "eventtype"}
    return "orders" if found >= {"customer", "item"} and not eventful else "events"


def _names(wish: str | Sequence[str]) -> list[str]:
    return [name for name in ([wish] if isinstance(wish, str) else wish) if name]


def _guess(sheet: Sheet, role: str, known: list[str], free: list[str]) -> list[str]:
    ranked = sorted(
        (name for name in free if key(name) in known), key=lambda name: known.index(key(name))
    )
    if role in WORDS:
        word = re.compile(rf"(?i)(?<![a-z])({WORDS[role]})(?![a-z])")
        worded = [name for name in free if word.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))]
        worded = [name for name in worded if name not in ranked]
        ranked += worded if len(worded) == 1 else []
    if role == "time_of_day":
        return [name for name in ranked if _holds_clocks(sheet, name)][:1]
    if role == "time":
        ranked.sort(key=lambda name: _holds_clocks(sheet, name))
    # A column with nothing in it comes last.
    return sorted(ranked, key=lambda name: not len(sheet.columns[name].categories))[:1]


def _holds_clocks(sheet: Sheet, name: str) -> bool:
    clocks = coded.matches(coded.distinct(sheet.columns[name])[:1000], CLOCK)
    return bool(2 * clocks.sum() > len(clocks))


def _missing_columns(sheet: Sheet, kind: Kind, missing: list[str]) -> IntakeError:
    roles = " or the ".join(role.replace("_", " ") for role in missing)
    cause = f"No column of {quoted(sheet.name)} was recognised as the {roles}."
    if not sheet.has_header:
        cause += " The file seems to have no header."
    cause += f" Its columns are {listed(sheet.columns)}."
    flags = f"Name {'them' if missing[1:] else 'it'} with {' and '.join(map(flag, missing))}."
    if "sequence" in missing:
        flags += " A log without sequences can be split at its pauses with --idle-gap."
    if kind == "orders" and "time" in missing:
        flags += " Without dates, pass --order-number and --days-since-prior."
    return IntakeError(cause, flags)
