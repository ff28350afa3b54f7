"""A cell that holds several things, such as a basket or a sequence, becomes a row for each."""

import json
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from eventlens.intake.columns.combining import Combined
from eventlens.intake.columns.hints import BASKETS
from eventlens.intake.columns.recognition import holds, key, known_as
from eventlens.intake.columns.roles import ROLES, Roles, assign_roles
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.formats.records import DECODER, flat
from eventlens.intake.formats.tabulating import column_names, tidy
from eventlens.intake.options import Kind, Options
from eventlens.intake.raw_table import RawTable, TextColumn
from eventlens.intake.report import Message
from eventlens.wording import counted
from eventlens_base.arrays import offsets_of, ranges

_ITEM_SEPARATORS = ("|", ";", "\n", ",")
_NO_SEPARATOR = "none"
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

# For each distinct value of a column, the texts that it holds.
Parts = list[list[str]]

_LIST, _LIST_OF_RECORDS = r"""\[(\s*["'{].*|[^\]]*)\]""", r"\[\s*(\{.*\})?\s*\]"
# As in "Product: Tea, Qty: 2|Product: Mug, Qty: 1".
_PACKED_LINES = r"[a-z][\w ]{0,30}[:=].*[,;|\n][\w ]{0,20}(qty|quantity|menge|price) ?[:=].*"
_LABEL = re.compile(r"(?:^|[,;|\n])\s*([^\W\d][\w ]{0,30}?) ?[:=]")
_NUMBERED = re.compile(r"(?P<before>\D+?)[ _#.-]*(?P<number>\d\d?)[ _.:-]*(?P<after>\D*)")
_ITEM = re.compile("(line)?(item|product|artikel|article|produit|producto)(name|title)?|sku")
_TRIAL_ROWS = 200


def unnest(combined: Combined, kind: Kind, options: Options) -> Combined:
    """The table with a row for each thing in a cell that holds several.

    Only lists that hold what the table needs are opened. Others, such as tags, stay text.
    """
    combined = open_records(combined, kind, options)
    raw = combined.raw
    roles = assign_roles(raw, kind, options)
    role = "time" if kind == "events" else "item"
    if role not in roles or (kind == "orders" and options.item_separator in ("", _NO_SEPARATOR)):
        return combined
    if holds(raw.columns[roles[role]], _LIST, 0.9):
        opened = _open_lists(combined, roles, roles[role])
        return replace(opened, basket=roles[role]) if kind == "orders" else opened
    if kind == "orders" and (baskets := _split_baskets(raw, roles, options.item_separator)):
        return replace(_open_baskets(combined, roles, *baskets), basket=roles[role])
    return combined


def open_records(combined: Combined, kind: Kind, options: Options) -> Combined:
    """The part of `unnest` that brings new columns."""
    for _ in range(2):  # Customers hold orders, which hold lines.
        if name := _needed_records(combined.raw, kind, options):
            combined = _open_records(combined, name)
    is_told = options.item in ("", *combined.raw.columns)
    return combined if kind == "events" or is_told else _open_numbered(combined)


def openings(raw: RawTable) -> dict[str, RawTable]:
    """For each column with lists of records, the first rows as they would be with it opened."""
    nested = [name for name, cells in raw.columns.items() if _holds_records(cells)]
    if not nested:
        return {}
    top = Combined(raw.take(np.arange(min(len(raw), _TRIAL_ROWS))))
    return {name: _open_records(top, name).raw for name in nested}


class _Baskets(NamedTuple):
    """For each distinct cell, its items, and their counts if the cells have any."""

    items: Parts
    counts: Parts | None


def _split_baskets(raw: RawTable, roles: Roles, separator: str | None) -> _Baskets | None:
    """Tell a whole basket in a cell from a name that has a comma. Asks if the cells do not."""
    name = roles["item"]
    cells = raw.columns[name]
    plural = bool(known_as(BASKETS, [name]))
    orders = raw.columns[roles["order"]] if "order" in roles else None
    has_lines = orders is not None and orders.notna().sum() > len(orders.categories)
    if has_lines and not (separator or plural):
        return None
    if with_counts := _by_counts(cells, plural):
        return with_counts
    if not (sign := (separator or "").replace("\\n", "\n") or _likely_sign(cells, plural)):
        return None
    baskets = _without_counts(
        [
            [it.strip() for it in _without_braces(text).split(sign) if it.strip()]
            for text in cells.categories
        ]
    )
    if separator:
        return baskets
    sample = [[item.casefold() for item in items] for items in baskets.items[:_SAMPLE]]
    if _mix_freely(sample) and (plural or holds(cells, _having(sign), 0.2)):
        return baskets
    if plural and (sign != "," or baskets.counts or holds(cells, r"[\d, ]+|\{.*", 0.9)):
        return baskets
    if sign == "," and (not plural or has_lines or _have_variants(baskets.items[:_SAMPLE])):
        return None
    alone = {items[0] for items in sample if len(items) == 1}
    if plural and any(len(items) > 3 or (items[1:] and alone & {*items}) for items in sample):
        return baskets
    example = quoted(next(text for text in cells.categories if sign in text))
    sign = sign.replace("\n", "\\n")
    raise Question(
        f"Is {example} in the column {quoted(name)} one item, or several?",
        "item_separator",
        {_NO_SEPARATOR: "One item", sign: f"Several, split at {quoted(sign)}"},
    )


def _by_counts(cells: TextColumn, plural: bool) -> _Baskets | None:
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
            return _Baskets(items, counts)
    return None


def _having(sign: str) -> str:
    return f".*{re.escape(sign)}.*"


def _likely_sign(cells: TextColumn, plural: bool) -> str:
    """One that many cells have, or else one that joins what other cells hold alone."""
    if plural and holds(cells, r"\d+( \d+)*", 0.99) and holds(cells, ".* .*", 0):
        return " "
    texts = set(cells.categories[:_SAMPLE])
    common = (it for it in _ITEM_SEPARATORS if holds(cells, _having(it), 0.2))
    signs = (*_ITEM_SEPARATORS, " + ", " / ") if plural else _ITEM_SEPARATORS
    joining = (
        sign
        for sign in signs
        for text in texts
        if sign in text and texts.issuperset(map(str.strip, text.split(sign)))
    )
    return next(chain(common, joining), "")


def _without_counts(items: list[list[str]]) -> _Baskets:
    """A number is a count if all items have one, or if "2 x Tea" stands beside a plain "Tea"."""
    texts = set(chain(*items))
    for pattern in _WITH_COUNT:
        found = {text: it for text in texts if (it := pattern.fullmatch(text))}
        beside = pattern is not _WITH_COUNT[-1] and any(
            it["item"].strip() in texts for it in found.values()
        )
        if beside or len(found) > 0.9 * len(texts):
            return _Baskets(
                [[found[it]["item"] if it in found else it for it in each] for each in items],
                [[found[it]["count"] if it in found else "1" for it in each] for each in items],
            )
    return _Baskets(items, None)


def _without_braces(text: str) -> str:
    """PostgreSQL writes a list as {milk,"rye bread"}, and JSON counts as {"milk": 2}."""
    return text[1:-1].replace('"', "") if text[0] + text[-1] == "{}" else text


def _has_several(cells: TextColumn, entry: re.Pattern[str]) -> bool:
    return any(len(entry.findall(text)) > 1 for text in cells.categories[:_SAMPLE])


def _mix_freely(cut: Parts) -> bool:
    """In "Chair, black" and "Desk, black", no part both leads and follows. In baskets many do."""
    leading = {it for parts in cut for it in parts[:1]}
    following = {it for parts in cut for it in parts[1:]}
    uses = Counter(chain(*cut))
    recurring = sum(count for count in uses.values() if count > 1) >= 0.5 * uses.total()
    return recurring and len(leading & following) >= 0.3 * min(len(leading), len(following)) > 0


def _have_variants(cut: Parts) -> bool:
    """In "Chair, black" and "Desk, oak", a word in small letters describes the name before it."""
    split = [parts for parts in cut if parts[1:]]
    return all(len(it) == 2 and it[0][0].isupper() and not it[1][0].isupper() for it in split)


def _needed_records(raw: RawTable, kind: Kind, options: Options) -> str | None:
    lacks = {name: _lacks(opened, kind, options) for name, opened in openings(raw).items()}
    best = min(lacks, key=lacks.__getitem__, default=None)
    return best if best and lacks[best] < _lacks(raw, kind, options) else None


def _lacks(raw: RawTable, kind: Kind, options: Options) -> int:
    plain = {name: it for name, it in raw.columns.items() if not _holds_records(it)}
    with suppress(IntakeError):
        roles = assign_roles(replace(raw, columns=plain), kind, options).named()
        return len(roles.missing()) + (kind == "orders" and "item" not in roles)
    return len(ROLES[kind])


def _holds_records(cells: TextColumn) -> bool:
    return holds(cells, _LIST_OF_RECORDS, 0.9) or holds(cells, _PACKED_LINES, 0.9)


def _records(cells: TextColumn) -> list[list[dict[str, str]]]:
    """Those of each distinct cell. A packed line starts where a label comes again."""
    if holds(cells, _LIST_OF_RECORDS, 0.9):
        lists = map(_entries, cells.categories)
        return [[flat(it) for it in entries if isinstance(it, dict)] for entries in lists]
    sample = cells.categories[:_SAMPLE]
    uses = Counter(label for text in sample for label in set(_LABEL.findall(text)))
    # A rare label is part of a name, as in "Tea, Earl Grey: large", unless it is like the rest.
    like = uses.most_common(1)[0][0].split()[0] + " "
    labels = [it for it in uses if uses[it] > 0.5 * len(sample) or it.startswith(like)]
    pattern = re.compile(rf"(?:^|[,;|\n])\s*({'|'.join(map(re.escape, labels))}) ?[:=]")
    found = []
    for text in cells.categories:
        _, *pieces = pattern.split(text)
        records: list[dict[str, str]] = []
        for label, value in zip(pieces[::2], pieces[1::2], strict=True):
            if not records or label in records[-1]:
                records.append({})
            records[-1][label] = value
        found.append(records)
    return found


def _open_records(combined: Combined, name: str) -> Combined:
    raw = combined.raw
    cells = raw.columns[name]
    records = _records(cells)
    fields = list(dict.fromkeys(field for each in records for record in each for field in record))
    others = [other for other in raw.columns if other != name]
    taken = {*map(key, others), "id", "name", "title"}
    of_lines = key(name).endswith(("items", "products", "lines")) or holds(cells, _PACKED_LINES)
    stem = "item" if of_lines else name.removesuffix("s")
    names = [f"{stem} {field}" if key(field) in taken else field for field in fields]
    parts = {
        new: (cells, [[record.get(field, "") for record in each] for each in records])
        for new, field in zip(column_names([*others, *names])[len(others) :], fields, strict=True)
    }
    rest = replace(raw, columns={other: raw.columns[other] for other in others})
    return _with_opened_rows(replace(combined, raw=rest), _sizes(cells, records), parts, [name])


def _open_numbered(combined: Combined) -> Combined:
    """Order forms have "Item 1", "Qty 1", "Item 2" and so on. Each filled item becomes a row."""
    raw = combined.raw
    series: dict[str, dict[int, str]] = {}
    for name in raw.columns:
        if found := _NUMBERED.fullmatch(name):
            stem = " ".join(filter(None, found.group("before", "after")))
            series.setdefault(stem, {})[int(found["number"])] = name
    stem = next((it for it in series if _ITEM.fullmatch(key(it)) and {1, 2} <= {*series[it]}), "")
    if not stem or any(_ITEM.fullmatch(key(name)) for name in raw.columns):
        return combined
    numbers = sorted(series[stem])
    series = {stem: names for stem, names in series.items() if set(numbers) <= set(names)}
    filled = np.stack([raw.columns[series[stem][it]].notna() for it in numbers], axis=1)
    filled[:, 0] |= ~filled.any(axis=1)  # So that the report accounts for the row.
    rows, places = np.nonzero(filled)
    spent = {names[number] for names in series.values() for number in numbers}
    rest = {name: cells for name, cells in raw.columns.items() if name not in spent}
    opened = _with_opened_rows(
        replace(combined, raw=replace(raw, columns=rest)),
        filled.sum(1),
        {},
        [*series[stem].values()],
    )
    columns = {
        title: TextColumn.stack([raw.columns[names[it]] for it in numbers])[
            places * len(raw) + rows
        ]
        for title, names in zip(
            column_names([*rest, *series])[len(rest) :], series.values(), strict=True
        )
    }
    return replace(opened, raw=opened.raw.with_columns(columns))


def _open_lists(combined: Combined, roles: Roles, name: str) -> Combined:
    """Lists as long as those of column `name` are opened beside it, as in EasyTPP's layout."""
    raw = combined.raw
    lists = {
        other: (
            cells,
            [[flat({"": it}).get("", "") for it in _entries(text)] for text in cells.categories],
        )
        for other, cells in raw.columns.items()
        if holds(cells, _LIST, 0.9)
    }
    sizes = {other: _sizes(*each) for other, each in lists.items()}
    parts = {other: each for other, each in lists.items() if (sizes[other] == sizes[name]).all()}
    for other in roles.used().intersection(lists).difference(parts):
        row = int((sizes[other] != sizes[name]).argmax())
        raise IntakeError(f"{raw.field(other).cite_row(row)} is not as long as {listed([name])}.")
    if roles.kind == "events":
        raw = _with_sequences(raw, roles, parts)
    return _with_opened_rows(replace(combined, raw=raw), sizes[name], parts, list(parts))


def _with_sequences(raw: RawTable, roles: Roles, opened: Mapping[str, object]) -> RawTable:
    """Each row is a sequence. Files of one data set number theirs from 0 again."""
    name = roles.get("sequence", "sequence_id")
    if name in opened:
        return raw
    own = raw.columns.get(name, TextColumn.from_texts(pa.array(np.arange(len(raw)))))
    if own.one_per_group(raw.files).mixed.any():
        own = raw.files.join(own, "/")
    return raw.with_columns({name: own})


def _open_baskets(combined: Combined, roles: Roles, items: Parts, counts: Parts | None) -> Combined:
    raw, name = combined.raw, roles["item"]
    cells = raw.columns[name]
    sizes, parts = _sizes(cells, items), {name: (cells, items)}
    if counts is not None:
        parts[roles.get("quantity", "quantity")] = (cells, counts)
    for role in ("quantity", "category", "item_code", "item_name"):
        if role in roles and roles[role] not in parts and (sizes > 1).any():
            own = raw.columns[roles[role]]
            parts[roles[role]] = _beside(own, sizes, _shares if role == "quantity" else _copies)
    return _with_opened_rows(combined, sizes, parts, [name])


def _beside(
    cells: TextColumn, sizes: np.ndarray, otherwise: Callable[[str, int], list[str]]
) -> tuple[TextColumn, Parts]:
    """A column beside the baskets has a list as long as each, or one value for all of it."""
    both = TextColumn.from_codes(sizes, pa.array(np.arange(sizes.max() + 1))).join(cells, " ")
    parts = []
    for size, _, text in (each.partition(" ") for each in both.categories):
        splits = (text.split(sign) for sign in _ITEM_SEPARATORS)
        fitting = (split for split in splits if len(split) == int(size))
        parts.append(next(fitting, otherwise(text, int(size))))
    return both, parts


def _copies(text: str, size: int) -> list[str]:
    return [text] * size


def _shares(total: str, size: int) -> list[str]:
    """A basket's total says nothing of each item, but for being a return."""
    if size == 1 or total == "0":
        return [total] * size
    return ["-1" if total.startswith("-") else "1"] * size


def _sizes(cells: TextColumn, parts: Sequence[Sized]) -> np.ndarray:
    return cells.spread(np.array([len(each) for each in parts], int), 0)


def _with_opened_rows(
    combined: Combined,
    sizes: np.ndarray,
    parts: Mapping[str, tuple[TextColumn, Parts]],
    opened: list[str],
) -> Combined:
    """A row with an empty list stays as one with blanks, so that the report accounts for it."""
    counts = np.maximum(sizes, 1)
    raw = combined.raw.repeat(counts)
    columns = {}
    for name, (cells, texts) in parts.items():
        starts = cells.spread(offsets_of(np.array([len(each) for each in texts], int))[:-1], 0)
        codes = np.where(np.repeat(sizes, counts) > 0, ranges(starts, counts), -1)
        columns[name] = TextColumn.from_codes(
            codes, tidy(pa.array(chain(*texts), pa.large_string()))
        )
    note = (
        f"The cells of {listed(opened)} hold several things, so "
        f"{counted(len(sizes), 'row')} became {len(raw):,}."
    )
    joined = [(table, np.repeat(rows, counts)) for table, rows in combined.joined]
    messages = [*combined.messages, Message(note)]
    return replace(combined, raw=raw.with_columns(columns), joined=joined, messages=messages)


def _entries(text: str) -> list[Any]:
    """Of a list as JSON or Python writes it, or of one without quotes."""
    with suppress(ValueError, RecursionError):
        return found if isinstance(found := DECODER.decode(text), list) else [text]
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return list(DECODER.decode(json.dumps(literal_eval(text.replace("' '", "', '")))))
    return text.strip("[]").split(",")
