"""Ids and names, which are text however much they look like numbers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from eventlens.intake.errors import listed, quoted
from eventlens.intake.raw_table import Field, TextColumn, matches, text_array
from eventlens.intake.report import Message, warning
from eventlens.wording import counted

# Soft hyphens, spaces of no width and marks of direction. Joiners are not: they shape letters.
INVISIBLE = "[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
_DOUBTS = {
    r"na|n/a|nan|null|none|\\n|<na>|#(n/a|ref!|value!|name\?|div/0!)": (
        "is kept as a name. If it means “missing”, blank those cells"
    ),
    r"\d[.,]\d+e\+\d\d": (
        "looks like a long id that a spreadsheet rounded, which merges different ids. "
        "Export the column as text"
    ),
    r'\[["\'{].*\]': "looks like a list, and is kept as one name. Give each entry its own row",
    r".*\n.*": "holds a line break. Look for a stray quotation mark there",
    r"(?-i:.*(Ã[\x{80}-\x{BF}]|â€|\x{FFFD}).*)": "looks garbled by a wrong encoding",
}


def as_ids(column: TextColumn) -> TextColumn:
    """`17850.0` is `17850`, unless the column also has values such as `2.1`."""
    texts = column.texts
    if not matches(texts, r"-?\d+[.,]0+").any():
        return column
    if matches(texts, r"-?\d+[.,]\d*[1-9]\d*").any():
        return column
    whole = pc.replace_substring_regex(texts, r"^(-?(?:0|[1-9]\d*))[.,]00?$", r"\1")
    return column.rewrite(whole)


def as_customers(column: TextColumn) -> TextColumn:
    """An e-mail address is the same in any letter case."""
    column = as_ids(column)
    texts = column.texts
    addresses = matches(texts, r"[^@\s]+@[^@\s]+\.[^@\s]+")
    return column.rewrite(pc.if_else(addresses, pc.utf8_lower(texts), texts))


def look_alike(names: pd.Index) -> pd.Index:
    """Equal for names that differ only in their kind of space or their Unicode form."""
    texts = pc.replace_substring_regex(text_array(names), INVISIBLE, "")
    texts = pc.replace_substring_regex(texts, r" *(?:\t|[^\PZ ])[\t\pZ]*", " ")
    texts = pc.utf8_normalize(texts, "NFKC")
    return pd.Index(pc.utf8_trim(texts, " "), dtype="str")


def without_twins(column: TextColumn) -> tuple[TextColumn, list[str]]:
    """Names that look alike take the plain spelling, or the commonest. Also gives those names."""
    if not matches(column.texts, r".*[^ -~].*").any():
        return column, []
    looks = TextColumn.from_codes(column.codes, text_array(look_alike(column.categories)))
    if len(looks.categories) == len(column.categories):
        return column, []
    plain = column.categories.get_indexer(looks.categories)
    mixed = looks.one_per_group(column).mixed
    kept = np.where(plain >= 0, plain, looks.commonest(column))
    merged = column.with_codes(looks.spread(kept, -1))
    return merged.compact(), list(column.categories[kept[mixed]])


def doubts_about_names(field: Field) -> Iterator[Message]:
    """Warnings about names that are kept as they are, but may not be meant so."""
    texts = field.cells.texts
    for pattern, doubt in _DOUBTS.items():
        if (found := matches(texts, pattern)).any():
            rows = counted(int(field.cells.uses()[found].sum()), "such row")
            yield warning(
                f"{field.cite(found)} {doubt} ({rows}).",
                summary=f"A value of {quoted(field.name)} {doubt} ({rows}).",
            )


def case_twins(name: str, column: TextColumn, *, warn: bool) -> Iterator[Message]:
    """A note, or with `warn` a warning, if names in the column `name` differ only in case."""
    lower = pc.replace_substring_regex(pc.utf8_lower(column.texts), "  +", " ")
    folded = lower.dictionary_encode().indices.to_numpy()
    if len(twins := np.flatnonzero(np.bincount(folded) > 1)):
        example = listed(column.categories[folded == twins[0]], most=3)
        apart = (
            f"Names in {quoted(name)} that differ only in letter case or doubled spaces are kept"
        )
        yield Message(f"{apart} apart: {example}.", f"{apart} apart.", is_warning=warn)
