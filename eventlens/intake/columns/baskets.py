"""Telling a whole basket in a cell from a name that has a comma."""

import re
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
    r".+( x|×) ?-?\d+(\.\d+)?\)?|.+\((x|qty:?)? ?\d+\)": re.compile(
        rf"(?is)(?P<item>.+?)(?: x|×|\((?:x|qty:?)?) ?{_COUNT}\)?\s*(?:[,;|\n]|$)"
    ),
}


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
    for whole, entry in _COUNTED.items():
        # "12 x 330 ml" and "Heat (1995)" may be names.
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
    sign = separator or next(
        (it for it in SEPARATORS if holds(cells, f".*{re.escape(it)}.*", 0.2)), ""
    )
    if not sign:
        return Split(None, None, [])
    example = quoted(next((text for text in cells.categories if sign in text), sign))
    if separator or plural or _mixes_freely(cells, sign):
        items = [
            [it for it in _without_braces(text).split(sign) if it.strip()]
            for text in cells.categories
        ]
        told = f"Cells like {example} are split into items. --item-separator says otherwise."
        return Split(items, None, [] if separator else [told])
    told = f"{example} is kept as one item. If it is a basket, name its --item-separator."
    return Split(None, None, [told])


def _without_braces(text: str) -> str:
    """PostgreSQL writes a list as {milk,"rye bread"}."""
    return text[1:-1].replace('"', "") if text[0] + text[-1] == "{}" else text


def _has_several(cells: Coded, entry: re.Pattern[str]) -> bool:
    return any(len(entry.findall(text)) > 1 for text in cells.categories[:_SAMPLE])


def _mixes_freely(cells: Coded, sign: str) -> bool:
    """In "Chair, black" and "Desk, black", no part both leads and follows. In baskets many do."""
    cut = [[part.strip() for part in text.split(sign)] for text in cells.categories[:_SAMPLE]]
    leading, following = {parts[0] for parts in cut}, {it for parts in cut for it in parts[1:]}
    return len(leading & following) >= 0.3 * min(len(leading), len(following)) > 0
