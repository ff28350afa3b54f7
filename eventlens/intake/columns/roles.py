"""Which column plays which role: as the user says, or else as its name and its values suggest.

A time may come in pieces, such as a year, a month and an hour. A wide table has a name in its
first column and a time in each cell beside it, so its header gives one of the roles.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from eventlens.intake.columns.recognition import (
    BASKETS,
    CLEAR_TIMES,
    CLOCK,
    COMMON,
    COMPLETED,
    DATE,
    DAY_AS_DIGITS,
    HOSTS,
    ITEM_LABELS,
    NUMBER,
    OTHER_WORDS,
    PEOPLE,
    STARTED,
    WORDS,
    YEARLESS,
    Layout,
    holds,
    holds_bare_clocks,
    holds_dates,
    holds_moments,
    holds_padded_clocks,
    holds_times,
    key,
    known_as,
    layout_of,
)
from eventlens.intake.errors import IntakeError, Question, flag, listed, quoted
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.options import Kind, Options, WideRows, several
from eventlens.intake.raw_table import RawTable, TextColumn

_MONTH_NAME = r"[a-zäçéû]{3,10}\.?"
_EXCEL_DAY = r"[345]\d{4}(\.0)?"
# A piece -> how its column's name ends, and what the column holds.
_TIME_PIECES = {
    "year": ("year|yr|yy|yyyy|jahr|annee|ano", r"\d\d(\d\d)?"),
    "month": ("month|mnth|mth|mon|mo|mm|monat|mois|mes", rf"0?[1-9]|1[0-2]|{_MONTH_NAME}"),
    "day": ("dayofmonth|day|dy|dd|date|tag|jour|dia", r"[012]?\d|3[01]"),
    "hour": ("hourofday|hours?|hr|hh|stunde|heure|hora", r"[01]?\d|2[0-4]"),
    "minute": ("minutes?|min|mi|mm|minuto", r"[0-5]?\d"),
    "millisecond": ("milliseconds?|millis|msec", r"\d{1,3}"),
    "second": ("seconds?|sec|ss|sekunde|seconde|segundo", r"[0-5]?\d(\.\d+)?"),
    "half": ("ampm|meridiem|period", r"[ap]\.?m\.?"),
    # These are never used, but named in the report.
    "period": (
        "week(ofyear|no|number)?|quarter|qtr|dayofyear|doy|woche|semaine|semana",
        r"[qw]?\d{1,3}",
    ),
    "fraction": ("ms|usecs?|nsecs?|micro(second)?s|nano(second)?s", r"\d{1,9}"),
    "zone": ("timezone|tz|(utc|gmt|tz)offset|zeitzone", r".*[1-9].*|\w+/.+|[a-z]{2,4}t"),
}
_CALENDAR, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second")
ENDINGS = ("millisecond", "half")  # These follow a clock, wherever that stands.
FINE = (*ENDINGS, "fraction", "zone")  # Even a whole time may lack these.
_OF_DAYS, _OF_CLOCKS = "date|datum|fecha", "time|clock|zeit|heure|hora|^ora|hour(?!s)|hhmm"
_FINER = re.compile("month|day|time|hour|minute|second|uhrzeit|stunde|heure|hora")

_NEVER = r"(?i)^(na|n/a|nan|null|none|never|[-–.]|inf)$"

ROLES = {"events": [*COMMON["events"], "cleared"], "orders": [*COMMON["orders"], *ITEM_LABELS]}
# An order's number may be its only id, and the columns of a marker may have other uses too.
_SHARING = ("order_number", "marker", *ITEM_LABELS)
# Their columns also stay in the table as they are written.
_BESIDE = ("cleared", "price", "amount", "total", "discount", "refunded", "currency", *ITEM_LABELS)
_TYPED = "eventtype event type action state"  # Each may be the marker, or the stage of another.


@dataclass(frozen=True)
class Roles:
    """The columns of each role. `roles["time"]` is the first of that role's."""

    kind: Kind
    columns: dict[str, list[str]]  # Only the roles that are filled; some may take several.
    layout: Layout | None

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

    def missing(self) -> list[str]:
        """The roles without which the table cannot be read, and that have no column."""
        by_gaps = "days_since_prior" in self and "time" not in self
        needed = ["customer", "order_number" if by_gaps else "time"]
        needed = ["time", "marker"] if self.kind == "events" else needed
        return [role for role in needed if role not in self]


def assign_roles(raw: RawTable, kind: Kind, options: Options) -> Roles:
    """The roles of the columns: those that `options` name, and the others as they are detected."""
    roles = _assign_roles(raw, kind, options)
    if (
        kind == "events"
        and "sequence" not in roles
        and options.sequence is None
        and options.idle_gap is None
    ):
        # A host is the marker of a cascade, but in a log without cascades it has its own stream.
        for name in known_as(f"{HOSTS} {PEOPLE}", raw.columns, nested=True):
            if name not in several(options.marker) and len(raw.columns[name].categories):
                by_host = _assign_roles(raw, kind, replace(options, sequence=name))
                if "marker" in by_host and name not in by_host.columns["marker"]:
                    return by_host
    return roles


def require_roles(raw: RawTable, roles: Roles, options: Options) -> None:
    """Refuse a table that lacks a needed column, or has two by its name."""
    if missing := roles.missing():
        raise _missing_columns(raw, roles.kind, missing)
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


def _assign_roles(raw: RawTable, kind: Kind, options: Options) -> Roles:
    roles = Roles(kind, {}, layout_of(raw.columns, kind))
    for role in ROLES[kind]:
        if (wish := getattr(options, role)) is not None:
            names = filter(None, several(wish))
            roles.columns[role] = [find_column([*raw.columns], name, raw.name) for name in names]
    for role in ROLES[kind]:
        if role not in roles:
            roles.columns[role] = _detect(raw, role, roles)
    columns = roles.columns
    if columns["time"] and kind == "orders":
        columns["days_since_prior"] = []
    if columns["time"] == columns["time_of_day"] or not columns["time"]:
        columns["time_of_day"] = []
    return replace(roles, columns={role: names for role, names in columns.items() if names})


def _detect(raw: RawTable, role: str, roles: Roles) -> list[str]:
    taken, layout = roles.used(), roles.layout
    free = [name for name in raw.columns if name not in taken or role == "order_number"]
    own = layout.names.get(role, "") if layout else ""
    if role in ITEM_LABELS:
        names, of_items = ITEM_LABELS[role]
        ranked = (
            known_as(f"{own} {names}", free) if known_as(of_items, roles.columns["item"]) else []
        )
        return [name for name in ranked if len(raw.columns[name].categories)][:1]
    if role == "cleared":
        ranked = known_as(CLEAR_TIMES, free, nested=True)
        return [name for name in ranked if holds(raw.columns[name], f"{NUMBER}|{DATE}", 0)][:1]
    if role == "marker" and layout and layout.marker:
        return known_as(layout.marker, free)
    ranked = known_as(f"{own} {COMMON[roles.kind][role]}", free)
    ranked = ranked or known_as(COMMON[roles.kind][role], free, nested=True)
    if role in WORDS:
        ranked += _worded(raw, role, [name for name in free if name not in ranked], roles)
    if role == "time":
        return _detect_time(raw, roles.kind, ranked, free)
    if role == "time_of_day":
        return _detect_time_of_day(raw, roles.columns["time"], ranked, free)
    for name in known_as(BASKETS, ranked):  # Each may be a list of items, a count, or an id.
        cells = raw.columns[name]
        if role == "item":
            unfit = holds(cells, r"\d+([.,]0+|\.\d+)?", 0.9)
        else:
            unfit = holds(cells, ".*[,;|].*", 0.2)
        if unfit:
            ranked.remove(name)
    named = bool({*ranked} - {*known_as(f"{PEOPLE} {HOSTS}", ranked)} - {*known_as(_TYPED, ranked)})
    return sorted(ranked, key=lambda name: _unfitness(raw, name, role, named))[:1]


def _worded(raw: RawTable, role: str, free: list[str], roles: Roles) -> list[str]:
    """The only column whose name has one of the role's words."""
    word = re.compile(rf"(?i)(?<![a-z])({WORDS[role]})(?![a-z])")
    worded = [name for name in free if word.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))]
    gaps = known_as(COMMON[roles.kind].get("days_since_prior", ""), free)
    if role == "quantity" or (role == "time" and gaps):
        worded = [name for name in worded if not re.search(OTHER_WORDS[role], key(name))]
    if role == "time" and worded[1:]:
        worded = [name for name in worded if holds_dates(raw.columns[name])]
    return worded if len(worded) == 1 else []


def _unfitness(raw: RawTable, name: str, role: str, has_activity: bool) -> int:
    """An empty column comes last, and before it a marker that is a row's number or its stage."""
    cells = raw.columns[name]
    if not len(cells.categories):
        return 2
    if role != "marker":
        return 0
    numbering = key(name) in ("alarmid", "alertid") and len(cells.categories) == len(raw) > 3
    typed = has_activity and bool(known_as(_TYPED, [name]))
    return int(numbering or (typed and holds(cells, f"{COMPLETED}|{STARTED}", 0.99)))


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


def _detect_time(raw: RawTable, kind: Kind, ranked: list[str], free: list[str]) -> list[str]:
    """The best of the `ranked` columns that says the day, or else the pieces of a date."""
    columns, groups = raw.columns, _groups(raw, free)
    filled = [name for name in ranked if len(columns[name].categories)]
    stems = {_stem(raw, name) for name in filled if _is_clock(raw, name)}
    filled += [
        name for name in free if re.search(_OF_DAYS, key(name)) and _stem(raw, name) in stems
    ]
    days = sorted(
        (name for name in filled if _holds_days(raw, name)), key=lambda it: _is_clock(raw, it)
    )
    moments = [name for name in filled if holds_moments(columns[name])]
    moments = [name for name in moments if not days or not _is_clock(raw, name)]
    calendars = [
        [found[each] for each in _CALENDAR if each in found]
        for stem, found in groups.items()
        if "month" in found and ("day" in found or "year" in found)
        if not re.search("birth|geburt|naissance|nacimiento", stem)
    ]
    best = next((name for name in filled if not holds(columns[name], CLOCK)), None)
    if best is None or _piece(raw, best) or (_is_clock(raw, best) and best not in days[:1]):
        best = next(iter(moments + days), None if calendars else best)
    elif moments and holds(columns[best], _TIME_PIECES["hour"][1], 0.99):
        best = moments[0]
    if best is None:
        return calendars[0] if calendars else (filled or ranked)[:1]
    if kind == "events" and best in days:
        best = next((name for name in moments if _extends(raw, name, best)), best)
    year = groups.get("", {}).get("year")
    return [best, year] if year and holds(columns[best], YEARLESS) else [best]


def _detect_time_of_day(
    raw: RawTable, time: list[str], ranked: list[str], free: list[str]
) -> list[str]:
    if not time:
        return []
    stem, groups = _stem(raw, time[0]), _groups(raw, free)
    pieces = groups.get("", {}) | groups.get(stem, {})
    names: list[str] = []
    if not holds_moments(raw.columns[time[0]]):
        dated = len(time) > 1 or _holds_days(raw, time[0])
        siblings = [name for name in free if stem and _stem(raw, name) == stem]
        for name in siblings + ranked:
            if not names and (_is_clock(raw, name) if dated else holds(raw.columns[name], CLOCK)):
                names = [name]
        # Beside a whole date, "hours" are a duration.
        lasting = len(time) == 1 and key(pieces.get("hour", "")).endswith("hours")
        if not names and dated and "hour" in pieces and not lasting:
            names = [pieces[each] for each in _CLOCK if each in pieces]
    clock = raw.columns[(names or time)[0]]
    if "millisecond" in pieces and (len(names) == 3 or holds(clock, r".*\d:\d\d:\d\d")):
        names.append(pieces["millisecond"])
    if "half" in pieces and (names or holds(clock, r".*\d:\d\d")) and not holds(clock, ".*m", 0):
        names.append(pieces["half"])
    return names


def unused_pieces(raw: RawTable, kind: Kind, time: list[str], used: set[str]) -> Iterator[str]:
    """Of the columns without a role, those that look like part of the time."""
    known = known_as(f"{COMMON[kind]['time']} {COMMON[kind]['time_of_day']}", raw.columns)
    stems = ("", kind[:-1], _stem(raw, time[0]))
    lacks_day = _is_clock(raw, time[0]) or (len(time) < 3 and bool(_piece(raw, time[0])))
    coarse = _holds_days(raw, time[0]) or _piece(raw, time[0])
    for name, column in raw.columns.items():
        finer = _FINER.match(key(name)) and (lacks_day or not re.match("month|day", key(name)))
        named = name in known or (coarse and finer)
        if name not in used and (
            (named and holds_times(column))
            or ((found := _piece(raw, name)) and found[0] in stems)
            or _is_clock(raw, name)
            or holds_padded_clocks(column)
            or (lacks_day and (_holds_days(raw, name) or holds(column, DATE)))
        ):
            yield name


def piece_of(raw: RawTable, name: str) -> str:
    """Which piece of a time the column holds, such as "month", or nothing."""
    return found[1] if (found := _piece(raw, name)) else ""


def _piece(raw: RawTable, name: str) -> tuple[str, str] | None:
    """For a column such as `arrival_month`: what comes before the piece's name, and the piece."""
    if key(name) == "date" and holds(raw.columns[name], _MONTH_NAME, 0.9):
        return "", "month"  # As syslog is often split: "Dec", "10", "06:55:46".
    for each, (names, pattern) in _TIME_PIECES.items():
        found = re.fullmatch(f"(.*?)(?:{names})", key(name))
        if found and holds(raw.columns[name], rf"({pattern})(\.0)?", 0.9):
            return found[1], each
    return None


def _stem(raw: RawTable, name: str) -> str:
    """What `ship_date`, `ship_time` and `ship_hour` have in common."""
    found = _piece(raw, name)
    return found[0] if found else re.sub(f"uhrzeit|{_OF_DAYS}|{_OF_CLOCKS}", "", key(name))


def _groups(raw: RawTable, free: list[str]) -> dict[str, dict[str, str]]:
    """Pieces by what their names begin with, the shortest first."""
    found = sorted((each, name) for name in free if (each := _piece(raw, name)))
    groups: dict[str, dict[str, str]] = {}
    for (stem, part), name in found:
        groups.setdefault(stem, {}).setdefault(part, name)
    return groups


def _holds_days(raw: RawTable, name: str) -> bool:
    column = raw.columns[name]
    if holds(column, f"{DATE}|{YEARLESS}") and not holds(column, r"\d+\.\d+"):
        return not holds_moments(column)
    return bool(re.search(f"{_OF_DAYS}|day", key(name))) and holds(
        column, f"{DAY_AS_DIGITS}|{_EXCEL_DAY}"
    )


def _is_clock(raw: RawTable, name: str) -> bool:
    """Without colons, a clock needs a name that says so."""
    column = raw.columns[name]
    named = re.search(_OF_CLOCKS, key(name)) and not re.search(_OF_DAYS, key(name))
    return holds(column, CLOCK) or (bool(named) and holds_bare_clocks(column))


def _extends(raw: RawTable, longer: str, shorter: str) -> bool:
    pairs = zip(raw.columns[longer][:100], raw.columns[shorter][:100], strict=True)
    return all(moment.startswith(day) for moment, day in pairs)


def _without_nevers(column: TextColumn) -> TextColumn:
    return column.respell(_NEVER, "")


def _wide_time_columns(raw: RawTable) -> list[str]:
    return [
        name
        for name, column in list(raw.columns.items())[1:]
        if holds_times(_without_nevers(column))
    ]


def may_be_wide(raw: RawTable, share: float = 0.5) -> bool:
    """Whether over this share of the columns hold times, all dates or all numbers."""
    names = _wide_time_columns(raw)
    dated = {holds(raw.columns[name], DATE) for name in names}
    return len(names) > max(1, share * len(raw.columns)) and len(dated) == 1


def lengthen_wide(raw: RawTable, rows_are: WideRows) -> RawTable:
    """A row for each cell with a time. Other columns stay, to slice by."""
    if not raw.has_header and len(raw):  # The columns are named by numbers.
        headers = column_names(raw.head(1).fillna("").iloc[0].tolist())
        named = dict(zip(headers, raw.columns.values(), strict=True))
        raw = replace(raw, columns=named, has_header=True).take(np.arange(1, len(raw)))
    if not (names := _wide_time_columns(raw)):
        raise IntakeError(f"{quoted(raw.name)} is no wide table: no column holds times.")
    names = [name for name in names if holds(_without_nevers(raw.columns[name]), DATE)] or names
    columns = [_without_nevers(raw.columns[name]) for name in names]
    filled = np.column_stack([column.codes >= 0 for column in columns])
    rows, places = np.nonzero(filled)
    times = TextColumn.stack(columns)[places * len(raw) + rows].compact()
    texts = {name: column for name, column in raw.columns.items() if name not in names}
    long = replace(raw, columns=texts).repeat(filled.sum(axis=1))
    (_, labels), *others = long.columns.items()
    headings = TextColumn.from_codes(places, pa.array(names))
    markers, sequences = (labels, headings) if rows_are == "markers" else (headings, labels)
    return replace(
        long,
        columns=dict(others) | {"sequence_id": sequences, "time": times, "marker": markers},
        forms={file: f"{form}, wide with {rows_are} as rows" for file, form in raw.forms.items()},
    )
