"""Cells that hold several things -> a row for each: a basket, or a whole sequence."""

import json
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from eventlens.intake import sheet as coded
from eventlens.intake.columns.combining import Combined
from eventlens.intake.columns.contents import holds
from eventlens.intake.columns.names import BASKETS, key, known_as
from eventlens.intake.columns.roles import ROLES, Roles, assign
from eventlens.intake.errors import IntakeError, counted, listed, quoted
from eventlens.intake.formats.json import DECODER, flat
from eventlens.intake.formats.tabulating import column_names, tidy
from eventlens.intake.options import Kind, Options
from eventlens.intake.report import Message, warning
from eventlens.intake.sheet import Coded, Sheet
from eventlens_base.arrays import offsets_of, ranges

# MERGED baskets
# Telling a whole basket in a cell from a name that has a comma.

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
    warnings: list[Message]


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
        told = warning(
            f"Cells like {example} are split into items.",
            summary=f"The cells of {quoted(name)} are split into items.",
            flags="--item-separator says otherwise.",
            controls="“Item separator” on Upload says otherwise.",
        )
        return Split(items, counts, [] if separator else [told])
    told = warning(
        f"{example} is kept as one item.",
        summary=f"Cells of {quoted(name)} that hold {quoted(sign)} are kept as one item.",
        flags="If it is a basket, name its --item-separator.",
        controls="If it is a basket, choose its “Item separator” on Upload.",
    )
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


# MERGED unnesting
# Cells that hold several things -> a row for each: a basket, or a whole sequence.

# For each distinct value of a column, the texts that it holds.
Parts = list[list[str]]

_LIST, _LIST_OF_RECORDS = r"""\[(\s*["'{].*|[^\]]*)\]""", r"\[\s*(\{.*\})?\s*\]"
_TRIAL_ROWS = 200


def unnest(combined: Combined, kind: Kind, options: Options) -> Combined:
    """Only lists that hold what the table needs are opened. Others, such as tags, stay text."""
    combined = open_records(combined, kind, options)
    sheet = combined.sheet
    roles = assign(sheet, kind, options)
    role = "time" if kind == "events" else "item"
    if role not in roles or (kind == "orders" and options.item_separator == ""):
        return combined
    if holds(sheet.columns[roles[role]], _LIST, 0.9):
        opened = _open_lists(combined, roles, roles[role])
        return replace(opened, basket=roles[role]) if kind == "orders" else opened
    if kind == "orders":
        parts, counts, warnings = split(sheet, roles, options.item_separator)
        combined = replace(combined, messages=combined.messages + warnings)
        if parts is not None:
            return replace(_open_baskets(combined, roles, parts, counts), basket=roles[role])
    return combined


def open_records(combined: Combined, kind: Kind, options: Options) -> Combined:
    """The part of `unnest` that brings new columns."""
    for _ in range(2):  # Customers hold orders, which hold lines.
        if name := _needed_records(combined.sheet, kind, options):
            combined = _open_records(combined, name)
    return combined


def openings(sheet: Sheet) -> dict[str, Sheet]:
    """For each column with lists of records, the first rows as they would be with it opened."""
    nested = [name for name, cells in sheet.columns.items() if holds(cells, _LIST_OF_RECORDS, 0.9)]
    top = Combined(sheet.take(np.arange(min(len(sheet), _TRIAL_ROWS) * bool(nested))))
    return {name: _open_records(top, name).sheet for name in nested}


def _needed_records(sheet: Sheet, kind: Kind, options: Options) -> str | None:
    lacks = {name: _lacks(opened, kind, options) for name, opened in openings(sheet).items()}
    best = min(lacks, key=lacks.__getitem__, default=None)
    return best if best and lacks[best] < _lacks(sheet, kind, options) else None


def _lacks(sheet: Sheet, kind: Kind, options: Options) -> int:
    plain = {name: it for name, it in sheet.columns.items() if not holds(it, _LIST_OF_RECORDS, 0.9)}
    with suppress(IntakeError):
        roles = assign(replace(sheet, columns=plain), kind, options)
        return len(roles.missing()) + (kind == "orders" and "item" not in roles)
    return len(ROLES[kind])


def _open_records(combined: Combined, name: str) -> Combined:
    sheet = combined.sheet
    cells = sheet.columns[name]
    records = [
        [flat(it) for it in _entries(text) if isinstance(it, dict)] for text in cells.categories
    ]
    fields = list(dict.fromkeys(field for each in records for record in each for field in record))
    others = [other for other in sheet.columns if other != name]
    taken = {*map(key, others), "id", "name", "title"}
    stem = "item" if key(name).endswith(("items", "products", "lines")) else name.removesuffix("s")
    names = [f"{stem} {field}" if key(field) in taken else field for field in fields]
    parts = {
        new: (cells, [[record.get(field, "") for record in each] for each in records])
        for new, field in zip(column_names([*others, *names])[len(others) :], fields, strict=True)
    }
    rest = replace(sheet, columns={other: sheet.columns[other] for other in others})
    sizes = coded.spread(cells, np.array([len(each) for each in records], int), 0)
    return _spread(replace(combined, sheet=rest), sizes, parts, [name])


def _open_lists(combined: Combined, roles: Roles, name: str) -> Combined:
    """Lists as long as those of column `name` are opened beside it, as in EasyTPP's layout."""
    sheet = combined.sheet
    lists = {
        other: (
            cells,
            [[flat({"": it}).get("", "") for it in _entries(text)] for text in cells.categories],
        )
        for other, cells in sheet.columns.items()
        if holds(cells, _LIST, 0.9)
    }
    sizes = {other: _sizes(*each) for other, each in lists.items()}
    parts = {other: each for other, each in lists.items() if (sizes[other] == sizes[name]).all()}
    for other in roles.used().intersection(lists).difference(parts):
        row = int((sizes[other] != sizes[name]).argmax())
        raise IntakeError(f"{sheet.field(other).cite_row(row)} is not as long as {listed([name])}.")
    if roles.kind == "events":
        sheet = _with_sequences(sheet, roles, parts)
    return _spread(replace(combined, sheet=sheet), sizes[name], parts, list(parts))


def _with_sequences(sheet: Sheet, roles: Roles, opened: Mapping[str, object]) -> Sheet:
    """Each row is a sequence. Files of one data set number theirs from 0 again."""
    name = roles.get("sequence", "sequence_id")
    if name in opened:
        return sheet
    own = sheet.columns.get(name, coded.encode(pa.array(np.arange(len(sheet)))))
    if coded.one_per_group(own, sheet.files)[1].any():
        own = coded.glue(sheet.files, own, "/")
    return sheet.with_columns({name: own})


def _open_baskets(combined: Combined, roles: Roles, items: Parts, counts: Parts | None) -> Combined:
    sheet, name = combined.sheet, roles["item"]
    cells = sheet.columns[name]
    sizes, parts = _sizes(cells, items), {name: (cells, items)}
    if counts is not None:
        parts[roles.get("quantity", "quantity")] = (cells, counts)
    for role in ("quantity", "category", "item_code", "item_name"):
        if role in roles and roles[role] not in parts and (sizes > 1).any():
            own = sheet.columns[roles[role]]
            parts[roles[role]] = _beside(own, sizes, _shares if role == "quantity" else _copies)
    return _spread(combined, sizes, parts, [name])


def _beside(
    cells: Coded, sizes: np.ndarray, otherwise: Callable[[str, int], list[str]]
) -> tuple[Coded, Parts]:
    """A column beside the baskets has a list as long as each, or one value for all of it."""
    both = coded.glue(coded.from_codes(sizes, pa.array(np.arange(sizes.max() + 1))), cells, " ")
    parts = []
    for size, _, text in (each.partition(" ") for each in both.categories):
        splits = (text.split(sign) for sign in SEPARATORS)
        fitting = (split for split in splits if len(split) == int(size))
        parts.append(next(fitting, otherwise(text, int(size))))
    return both, parts


def _copies(text: str, size: int) -> list[str]:
    return [text] * size


def _shares(total: str, size: int) -> list[str]:
    """A basket's total says nothing of each item, but for being a return."""
    return [total if size == 1 or total == "0" else "-1" if total.startswith("-") else "1"] * size


def _sizes(cells: Coded, parts: Parts) -> np.ndarray:
    return coded.spread(cells, np.array([len(each) for each in parts], int), 0)


def _spread(
    combined: Combined,
    sizes: np.ndarray,
    parts: Mapping[str, tuple[Coded, Parts]],
    opened: list[str],
) -> Combined:
    """A row with an empty list stays as one with blanks, so that the report accounts for it."""
    counts = np.maximum(sizes, 1)
    sheet = combined.sheet.repeat(counts)
    columns = {}
    for name, (cells, texts) in parts.items():
        starts = coded.spread(
            cells, offsets_of(np.array([len(each) for each in texts], int))[:-1], 0
        )
        codes = np.where(np.repeat(sizes, counts) > 0, ranges(starts, counts), -1)
        columns[name] = coded.from_codes(codes, tidy(pa.array(chain(*texts), pa.large_string())))
    note = (
        f"The cells of {listed(opened)} hold several things, so "
        f"{counted(len(sizes), 'row')} became {len(sheet):,}."
    )
    joined = [(table, np.repeat(rows, counts)) for table, rows in combined.joined]
    return Combined(sheet.with_columns(columns), joined, [*combined.messages, Message(note)])


def _entries(text: str) -> list[Any]:
    """Of a list as JSON or Python writes it, or of one without quotes."""
    with suppress(ValueError, RecursionError):
        return found if isinstance(found := DECODER.decode(text), list) else [text]
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return list(DECODER.decode(json.dumps(literal_eval(text.replace("' '", "', '")))))
    return text.strip("[]").split(",")
