"""Telling a whole basket in a cell from a name that has a comma."""

import re
from collections import Counter
from itertools import chain
from typing import NamedTuple

from eventlens.intake.coded import Coded
from eventlens.intake.columns.contents import holds
from eventlens.intake.columns.names import BASKETS, known_as
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import quoted
from eventlens.intake.sheet import Sheet

SEPARATORS = ("|", ";", "\n", ",")
_SAMPLE = 2000
_COUNT = r"(?P<count>-?\d+(?:\.\d+)?)"
# "2× Coffee, 1× Tea", and "Coffee x 2, Tea x 1". The counts show where a name with a comma ends.
_COUNTED = {
    r"-?\d+(\.\d+)? ?(×|x ).+": re.compile(
        rf"(?is){_COUNT} ?(?:×|x )(?P<item>.+?)(?:[,;|\n]\s*(?=-?[\d.]+ ?(?:×|x ))|$)"
    ),
    r".+( x|×) ?-?\d+(\.\d+)?\)?|.+\((x|qty:?)? ?\d{1,3}\)": re.compile(
        rf"(?is)(?P<item>.+?)(?: x|×|\((?:x|qty:?)?) ?{_COUNT}\)?\s*(?:[,;|\n]|$)"
    ),
}
# A count on an item that is already apart from the others.
_WITH_COUNT = (
    re.compile(rf"(?i){_COUNT} ?(?:×|x |\*|(?:stk|stück|pcs|uds)\.? )(?P<item>.+)"),
    re.compile(rf"(?i)(?P<item>.+?)(?: x|×|[:=*]) ?{_COUNT}"),
    re.compile(rf"{_COUNT} (?P<item>\D.*)"),
)


class Split(NamedTuple):
    """For each distinct cell, its items and their counts. None where the cells have none."""

    items: list[list[str]] | None
    counts: list[list[str]] | None
    warnings: list[str]


def split(sheet: Sheet, roles: Roles, separator: str | None) -> Split:
    name = roles["item"]
    cells = sheet.columns[name]
    plural = bool(known_as(BASKETS, [name]))
    whole_orders = "order" not in roles or sheet.columns[roles["order"]].notna().sum() == len(
        sheet.columns[roles["order"]].categories
    )
    if not (separator or plural or whole_orders):
        return Split(None, None, [])
    if counted := _by_counts(cells, plural):
        return counted
    sign = separator or _likely_sign(cells, plural)
    if not sign:
        return Split(None, None, [])
    example = quoted(next((text for text in cells.categories if sign in text), sign))
    items, counts = _without_counts(
        [
            [it.strip() for it in _without_braces(text).split(sign) if it.strip()]
            for text in cells.categories
        ]
    )
    if separator or plural or (holds(cells, _having(sign), 0.2) and _mix_freely(items[:_SAMPLE])):
        told = f"Cells like {example} are split into items. --item-separator says otherwise."
        return Split(items, counts, [] if separator else [told])
    told = f"{example} is kept as one item. If it is a basket, name its --item-separator."
    return Split(None, None, [told])


def _by_counts(cells: Coded, plural: bool) -> Split | None:
    for whole, entry in _COUNTED.items():
        # "12 x 330 ml" may be a name.
        if holds(cells, whole, 0.9) and (
            plural or holds(cells, r"\d+× .*") or _has_several(cells, entry)
        ):
            found = [
                [it.groupdict() for it in entry.finditer(text)] or [{"item": text, "count": "1"}]
                for text in cells.categories
            ]
            items, counts = (
                [[it[part] for it in each] for each in found] for part in ("item", "count")
            )
            return Split(items, counts, [])
    return None


def _having(sign: str) -> str:
    return f".*{re.escape(sign)}.*"


def _likely_sign(cells: Coded, plural: bool) -> str:
    """One that many cells have, or else one that joins what other cells hold alone."""
    if plural and holds(cells, r"\d+( \d+)*", 0.99) and holds(cells, ".* .*", 0):
        return " "
    texts = set(cells.categories[:_SAMPLE])
    common = (it for it in SEPARATORS if holds(cells, _having(it), 0.2))
    joining = (
        sign
        for sign in (*SEPARATORS, *[" + ", " / "] * plural)
        for text in texts
        if sign in text and texts.issuperset(map(str.strip, text.split(sign)))
    )
    return next(chain(common, joining), "")


def _without_counts(items: list[list[str]]) -> tuple[list[list[str]], list[list[str]] | None]:
    """A number is a count if all items have one, or if "2 x Tea" stands beside a plain "Tea"."""
    texts = set(chain(*items))
    for pattern in _WITH_COUNT:
        found = {text: it for text in texts if (it := pattern.fullmatch(text))}
        beside = pattern is not _WITH_COUNT[-1] and any(
            it["item"].strip() in texts for it in found.values()
        )
        if beside or len(found) > 0.9 * len(texts):
            return (
                [[found[it]["item"] if it in found else it for it in each] for each in items],
                [[found[it]["count"] if it in found else "1" for it in each] for each in items],
            )
    return items, None


def _without_braces(text: str) -> str:
    """PostgreSQL writes a list as {milk,"rye bread"}, and JSON counts as {"milk": 2}."""
    return text[1:-1].replace('"', "") if text[0] + text[-1] == "{}" else text


def _has_several(cells: Coded, entry: re.Pattern[str]) -> bool:
    return any(len(entry.findall(text)) > 1 for text in cells.categories[:_SAMPLE])


def _mix_freely(cut: list[list[str]]) -> bool:
    """In "Chair, black" and "Desk, black", no part both leads and follows. In baskets many do."""
    leading = {it for parts in cut for it in parts[:1]}
    following = {it for parts in cut for it in parts[1:]}
    uses = Counter(chain(*cut))
    recurring = sum(count for count in uses.values() if count > 1) >= 0.5 * uses.total()
    return recurring and len(leading & following) >= 0.3 * min(len(leading), len(following)) > 0
