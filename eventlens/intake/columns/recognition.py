"""The spellings that every part of the reader knows: of headers, times, numbers and stages."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from eventlens.intake.raw_table import TextColumn, matches

_DECORATION = re.compile(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$|:(token|float)(_seq)?$|[\W_]")


# The stages of an activity, as values.
COMPLETED = "complete[d]?|end(ed)?|finish(ed)?|stop(ped)?|done|succe(ss|eded)"
COMPLETED += "|ende|beendet|abgeschlossen|fertig|fin|terminée?|(termin|finaliz|complet)ad[oa]"
STARTED = "start(ed)?|begin|scheduled?|assign(ed)?|suspend(ed)?|resumed?|running|queued"
STARTED += "|in[ _-]?progress|beginn|gestartet|begonnen|début|démarrée?|en cours|inici(o|ad[oa])"
# And those of an alarm.
RAISED = "raised?|firing|problem|active|set|triggered|alarm|alm|open(ed)?|critical|major|minor"
RAISED += "|warning|on|down|gekommen|kommt|ein|apparition"
CLEARED = "clear(ed)?|resolved|recover(y|ed)|ok|closed?|ack(nowledged)?|rtn|inactive|normal|off|up"
CLEARED += "|gegangen|geht|quittiert|aus|disparition"
EDGE_ENDS = {
    "source": "source src from fromnodeid sourceid sourcenode parent cause u",
    "target": "target dst to tonodeid targetid targetnode destination child effect v",
}


_HALF = "[ \xa0\u202f]?([ap]\\.?[ \xa0]?m\\.?)?"
CLOCK = rf"\d\d?(:\d\d(:\d\d([.,:]\d+)?)?| ?[ap]m){_HALF} ?([a-z]{{1,4}})?([+-]\d\d:?\d\d)?"
NUMBER = r"[-+]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?"
DATE = r".*(\d[-/.]\d\d?[-/.]\d|\d[-/. ]+[a-zäçéû]{3,}[-/. ]+\d|[a-zäçéû]{3,}\.? +\d\d?,? +\d|年).*"
_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
SHORT_DAY = rf"\d?\d{_MONTH}{_DAY}|{_DAY}{_MONTH}\d\d|{_MONTH}{_DAY}\d\d|[1-9]{_DAY}\d\d"
COMPACT_DAY = rf"(?:19|20)\d\d{_MONTH}{_DAY}"
DAY_AS_DIGITS = f"{COMPACT_DAY}|{SHORT_DAY}"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_NAME, _NTH = r"[a-zäçéû]{3,}\.?", r"\d\d?(?:st|nd|rd|th|\.)?"
YEARLESS = (
    rf"^{WEEKDAY}(?P<day>{_NAME} +{_NTH}|{_NTH}[-/ ]{_NAME}|\d\d?[-/.]\d\d?\.?)"
    r"(?P<rest>[ ,@]+(?:at )?\d\d?[:.-]\d\d?(?:[:.,-]\d+)*(?: ?[a-z.]+)*(?: ?[+-][\d:]+)?|)$"
)
DOTTED_CLOCK = r"([01]?\d|2[0-4])(([.h-]| h )[0-5]\d([.-][0-5]\d([.,]\d+)?)?| ?h| uhr)"
# Workbooks and databases give a midnight to dates that have no time.
MIDNIGHT = r"[ T](00?:00(:00)?[.0]*|12:00(:00)? AM)$"

_SAMPLE, _SAMPLED_ROWS = 1000, 50_000
_UNIX_TIME = r"\d{9,19}([.,]\d+)?"
_MOMENT = r"\d{8}[t_]\d+z?|.*時.*|.{5,}\d:\d\d.*|.{8,}[ t_-]\d\d([.-]\d\d){2}.*"
_TIMELY = re.compile(r"date|time|stamp|datum|zeit|fecha|hora|heure|created|^(ts|t|day|year)$")

# Columns that say what kind of row each is.
LIFECYCLES = "lifecycletransition lifecycle transition eventlifecycle"
BEHAVIOURS = (
    "eventtype eventname event behavior behaviour behaviortype behaviourtype action actiontype "
    "interaction interactiontype ereignis ereignistyp aktion evenement typedevenement evento "
    "tipodeevento accion"
)


@lru_cache(4096)
def key(name: str) -> str:
    """A header without its case, accents, spacing, punctuation, bracketed unit and RecBole type."""
    return _DECORATION.sub("", unicodedata.normalize("NFKD", name).casefold().replace("#", "no"))


def known_as(names: str, columns: Iterable[str]) -> list[str]:
    """The columns that have one of the names, best first."""
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(names.split()))}
    return sorted((name for name in columns if key(name) in ranks), key=lambda it: ranks[key(it)])


def holds(column: TextColumn, pattern: str, share: float = 0.5) -> bool:
    """Whether more than this share of the values have the pattern."""
    found = matches(column.texts[:_SAMPLE], pattern)
    return bool(found.sum() > share * len(found))


def mostly(column: TextColumn, pattern: str, share: float = 0.5) -> bool:
    """Whether more than this share of the rows that are not blank have the pattern."""
    sample = column[:: len(column) // _SAMPLED_ROWS + 1]
    sample = sample.compact() if sample.notna().any() else column
    uses = sample.uses()
    return bool(uses[matches(sample.texts, pattern)].sum() > share * uses.sum())


def holds_times(column: TextColumn) -> bool:
    """Whether most values are numbers, dates or times of day."""
    return holds(column, f"{NUMBER}|{DATE}|{CLOCK}")


def holds_dates(column: TextColumn) -> bool:
    """Whether most values are dates."""
    return holds(column, f"{DATE}|{COMPACT_DAY}")


def holds_moments(column: TextColumn) -> bool:
    """Whether the values say both the day and the time of day."""
    bare = pc.replace_substring_regex(column.texts[:_SAMPLE], MIDNIGHT, "")
    found = matches(bare, f"{_MOMENT}|{_UNIX_TIME}")
    return bool(2 * np.sum(found & ~matches(bare, CLOCK)) > len(bare))


def holds_bare_clocks(column: TextColumn) -> bool:
    """Whether the values could be times of day, though they have no colons."""
    dotted = holds(column, DOTTED_CLOCK, 0.99)
    return dotted or holds_day_fractions(column) or bool(digits_of_clock(column))


def holds_padded_clocks(column: TextColumn) -> bool:
    """As SAP writes them, under names such as ERZET. Few other numbers look like 091500."""
    return holds(column, r"([01]\d|2[0-3])([0-5]\d){2}", 0.999) and holds(column, "0[6-9].*", 0)


def holds_day_fractions(column: TextColumn) -> bool:
    """Whether the values are times of day as Excel stores them: 0.5 is noon."""
    return holds(column, r"0([.,]\d+)?", 0.999) and holds(column, r"0[.,]\d{3,}", 0)


def digits_of_clock(column: TextColumn) -> int:
    """4 where 915 is 09:15, 6 where 91500 is, 9 with milliseconds, and 0 for other numbers."""
    if not holds(column, r"\d{1,6}(\.\d+)?|\d{7,9}", 0.99) or not holds(column, r"\d{3,}.*", 0):
        return 0
    sample = column.texts[:: len(column.categories) // _SAMPLED_ROWS + 1]
    whole = pc.replace_substring_regex(sample, r"\..*", "")
    width = next((it for it in (4, 6) if pc.max(pc.utf8_length(whole)).as_py() <= it), 9)
    if width == 4 and holds(column, r".*\.\d*[1-9]\d*", 0):
        return 0
    clock = r"([01]\d|2[0-4])[0-5]\d([0-5]\d(\d{3})?)?"
    return width if matches(pc.utf8_lpad(whole, width, "0"), clock).mean() > 0.99 else 0


def is_named_like_a_time(name: str) -> bool:
    """Whether the name has a word for a date or a time in it."""
    return bool(_TIMELY.search(key(name)))
