"""Which column plays which role: as the user says, or else as its contents and header suggest.

A role is what a column means to Eventlens, and a field of `Options`. Where two readings of a table
are about as likely, the better one is given, and `require_roles` asks.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from eventlens.intake.columns.choosing import Chooser
from eventlens.intake.columns.contents import contents_of
from eventlens.intake.columns.hints import PLAIN, hint, names_an_id, names_something_else
from eventlens.intake.columns.layouts import Layout, layout_of
from eventlens.intake.columns.log_columns import choose_log_columns
from eventlens.intake.columns.money_columns import choose_money_columns
from eventlens.intake.columns.order_columns import choose_order_columns
from eventlens.intake.columns.recognition import key
from eventlens.intake.columns.stand_ins import stand_ins
from eventlens.intake.columns.time_columns import choose_times
from eventlens.intake.columns.wide import may_be_wide
from eventlens.intake.errors import IntakeError, Question, flag, listed, quoted
from eventlens.intake.options import Kind, Options, several
from eventlens.intake.raw_table import RawTable
from eventlens.intake.report import Message, Topic, warning
from eventlens.wording import counted

_LABELS = ("item_code", "item_name")
_MONEY = ("price", "amount", "total", "discount", "refunded", "currency")
_OF_LINES = ("customer", "time", "time_of_day", "order", "item", "category", "quantity")
ROLES = {
    "events": ("time", "time_of_day", "marker", "sequence", "cleared"),
    "orders": (*_OF_LINES, *_MONEY, "order_number", "days_since_prior", *_LABELS),
}
OPTIONAL = ("sequence", "order", "item", "quantity", "time_of_day")
# An order's number may be its only id, and the columns of a marker may have other uses too.
_SHARING = ("order_number", "marker", *_LABELS)
_WORTH_A_NOTE = {"events": ("time", "sequence", "marker"), "orders": ("customer", "order", "item")}
_IN_ANSWERS = ("time", "marker", "sequence", "customer", "order", "item", "quantity")
_MEANINGS = {"marker": ", which says what happened", "sequence": ", such as a case or a device"}
_BESIDE = ("cleared", *_MONEY, *_LABELS)  # Their columns also stay in the table as written.


@dataclass(frozen=True)
class Roles:
    """The columns of each role. `roles["time"]` is the first of that role's."""

    kind: Kind
    columns: dict[str, list[str]]  # Only the roles that are filled; some may take several.
    layout: Layout | None
    doubts: dict[str, list[str]] = field(default_factory=dict)  # A role -> its likeliest columns.
    guessed: Sequence[str] = ()  # The roles that no header suggested.

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> str:
        return self.columns[role][0]

    def get(self, role: str, otherwise: str) -> str:
        """The role's first column, or `otherwise` if it has none."""
        return self.columns.get(role, [otherwise])[0]

    def used(self) -> set[str]:
        """The columns that make the table's main ones."""
        main = (names for role, names in self.columns.items() if role not in _BESIDE)
        return {name for names in main for name in names}

    def named(self) -> "Roles":
        """Only the roles that the user or a header supports."""
        columns = {role: it for role, it in self.columns.items() if role not in self.guessed}
        return replace(self, columns=columns)

    def missing(self) -> list[str]:
        """The roles without which the table cannot be read, and that have no column."""
        by_gaps = "days_since_prior" in self and "time" not in self
        needed = ["customer", "order_number" if by_gaps else "time"]
        needed = ["time", "marker"] if self.kind == "events" else needed
        return [role for role in needed if role not in self]


def assign_roles(raw: RawTable, kind: Kind, options: Options) -> Roles:
    """The roles of the columns: those that `options` name, and the others as they score best."""
    named = {
        role: [find_column([*raw.columns], name, raw.name) for name in several(wish) if name]
        for role in ROLES[kind]
        if (wish := getattr(options, role)) is not None
    }
    chooser = Chooser(raw, layout_of(raw.columns, kind), named)
    choose_times(chooser, kind)
    if kind == "events":
        choose_log_columns(chooser, by_owner=options.idle_gap is None)
    else:
        choose_order_columns(chooser)
        choose_money_columns(chooser)
        if options.customer is None:
            chooser.columns["customer"] += stand_ins(chooser, options.guest)
        if chooser.columns["time"]:
            chooser.columns["days_since_prior"] = []
    columns = {role: chooser.columns[role] for role in ROLES[kind] if chooser.columns.get(role)}
    return Roles(kind, columns, chooser.layout, chooser.doubts, chooser.guessed)


def require_roles(raw: RawTable, roles: Roles, options: Options) -> None:
    """Refuse a table that lacks a needed column, or has two by its name. Ask of a doubt."""
    if missing := roles.missing():
        raise _missing_columns(raw, roles.kind, missing)
    if "marker" in roles.guessed and "sequence" not in roles and may_be_wide(raw):
        raise _missing_columns(raw, roles.kind, ["marker"])
    if roles.doubts:
        raise _which_column(raw, roles, options, next(iter(roles.doubts)))
    for role, names in roles.columns.items():
        twin = f"{names[0]} (2)"
        if twin in raw.columns and getattr(options, role) is None:
            raise IntakeError(
                f"{quoted(raw.name)} has two columns called {quoted(names[0])}.",
                f"Choose {quoted(names[0])} or {quoted(twin)} with {flag(role)}.",
            )
    single = [names[0] for role, names in roles.columns.items() if role not in _SHARING]
    if len(marker := roles.columns.get("marker", [])) == 1:
        single += marker
    for name in single:
        if single.count(name) > 1 and name != roles.get("category", ""):
            raise IntakeError(f"The column {quoted(name)} is chosen for two roles.")


def find_column(names: Sequence[str], wish: str, table: str) -> str:
    """The one of `names` that the user means by `wish`. `table` is named in the refusal."""
    if wish in names:
        return wish
    similar = [name for name in names if key(name) == key(wish)]
    if len(similar) != 1:
        raise IntakeError(
            f"{quoted(table)} has no column {quoted(wish)}. Its columns are {listed(names)}."
        )
    return similar[0]


def passed_over(kind: Kind, headers: Collection[str], filled: Collection[str]) -> list[str]:
    """The optional roles that are not `filled`, though one of the headers names them plainly."""
    lacking = [role for role in OPTIONAL if role in ROLES[kind] and role not in filled]
    return [role for role in lacking if any(hint(name, role) >= PLAIN for name in headers)]


def notes_on_roles(raw: RawTable, roles: Roles, options: Options) -> Iterator[Message]:
    """Which columns were chosen without a header's support, or against one."""
    if guessed := [f"the {role} {quoted(roles[role])}" for role in roles.guessed if role in roles]:
        yield Message(f"Known by their contents alone: {', '.join(guessed)}.")
    if len(names := roles.columns.get("customer", [])) > 1:
        yield Message(f"Where {quoted(names[0])} names nobody, {listed(names[1:])} stands in.")
    chooser = Chooser(raw, roles.layout, roles.columns)
    for role in _WORTH_A_NOTE[roles.kind]:
        if getattr(options, role) is None and chooser.hint(roles.get(role, ""), role) < PLAIN:
            for name in [name for name in chooser.free() if hint(name, role) >= PLAIN][:3]:
                yield Message(
                    f"{quoted(name)} is named like the {role}, but its values do not fit."
                )


def suggesting(
    text: str, raw: RawTable, roles: Roles, role: str, topic: Topic = "reading"
) -> Message:
    """A warning with this text, which names the columns that might have the role instead."""
    chooser = Chooser(raw, None, roles.columns)
    names = [
        name
        for name in chooser.candidates(role)
        if chooser[name].values > 1 and chooser[name].repeats and not names_something_else(name)
        if chooser[name].form != "whole" or names_an_id(name) or hint(name, role)
    ]
    if not names:
        return warning(text, topic=topic)
    names.sort(key=lambda name: (hint(name, role), chooser[name].values), reverse=True)
    advice = f"If {' or '.join(map(quoted, names[:3]))} is the {role}, choose it"
    flags, controls = f"{advice} ({flag(role)}).", f"{advice} on Upload."
    return warning(text, flags=flags, controls=controls, topic=topic)


def _which_column(raw: RawTable, roles: Roles, options: Options, role: str) -> Question:
    """Each answer says what else follows from it, so that whole readings can be compared."""
    names = roles.doubts[role]
    wishes: list[dict[str, Any]] = [{role: name} for name in names]
    readings = [assign_roles(raw, roles.kind, replace(options, **wish)) for wish in wishes]
    differing = [
        other
        for other in _IN_ANSWERS
        if other != role and len({each.get(other, "") for each in readings}) > 1
    ]
    answers, samples = {}, []
    for name, reading in zip(names, readings, strict=True):
        parts = [
            f"{quoted(reading[each])} is the {each}" if each in reading else f"there is no {each}"
            for each in (role, *differing)
        ]
        text = ", and ".join(parts)
        answers[name] = text[0].upper() + text[1:]
        if name:
            cells = raw.columns[name]
            examples = listed(contents_of(cells).examples[:3])
            samples.append(
                f"{quoted(name)} has {counted(len(cells.categories), 'value')}, such as {examples}."
            )
    meaning = _MEANINGS.get(role, "")
    cause = f"Which column of {quoted(raw.name)} is the {role}{meaning}? {' '.join(samples)}"
    return Question(cause, role, answers, "Or name another column.", explained=True)


def _missing_columns(raw: RawTable, kind: Kind, missing: list[str]) -> IntakeError:
    roles = " or the ".join(role.replace("_", " ") for role in missing)
    cause = f"No column of {quoted(raw.name)} was recognised as the {roles}."
    if not raw.has_header:
        cause += " The file seems to have no header."
    cause += f" Its columns are {listed(raw.columns)}."
    flags = f"Name {'them' if missing[1:] else 'it'} with {' and '.join(map(flag, missing))}."
    if kind == "events" and may_be_wide(raw, 0.3):
        cause += " If it is a wide table, with a time in each cell: what is a row?"
        answers = {
            "markers": "A row is a marker, and a column a sequence",
            "sequences": "A row is a sequence, and a column a marker",
        }
        return Question(cause, "wide_rows", answers, f"If it is not wide: {flags}")
    if kind == "orders" and "time" in missing:
        flags += " Without dates, pass --order-number and --days-since-prior."
    return IntakeError(cause, flags)
