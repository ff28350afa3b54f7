"""Ids and names, which are text however much they look like numbers."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.errors import listed, quoted
from eventlens.intake.options import several
from eventlens.intake.raw_table import Field, TextColumn, matches, text_array
from eventlens.intake.report import Message, warning
from eventlens.wording import counted

# Soft hyphens, spaces of no width and marks of direction. Joiners are not: they shape letters.
INVISIBLE = "[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
_ADDRESS = r"[^@\s]+@[^@\s]+\.[^@\s]+"
_GUEST = (
    r"[(<\[]?(guests?|walk[- _]?ins?|cash|counter|anon(ym(ous|e)?)?|unknown|unregistered|unassigned"
    r"|no[- _]?(name|customer)|not (set|specified|available|provided)|non[- ]?member|one[- ]time"
    r"|gast|laufkund(e|schaft)|bar(verkauf|kunde)|diverse( kunden)?|unbekannt"
    r"|(client )?(invité|inconnu|anonyme|comptoir|de passage|divers)"
    r"|(cliente )?(invitado|anónimo|desconocido|(de )?(contado|mostrador))|consumidor final"
    r"|público (en )?general)([- _](customer|client|checkout|user|sale|guest)s?)?[)>\]]?"
    r"|(retail|default|general|pos) customer|(guest|none|unknown|no[-_]?(e?mail|reply))@.*"
    r"|#?n/a|\\n|<na>|-1|[-?.]+|0+(-0+)+"
)
_MAYBE_GUEST = "0+|9{4,}|na|nan|null|none"  # Each may be somebody, too.
_FEWEST_OTHERS = 3  # customers, to compare one with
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


def as_markers(column: TextColumn, files: TextColumn) -> TextColumn:
    """As `as_ids`, unless one file has both `1` and `1.0`: a program writes all in one way."""
    ids = as_ids(column)
    if len(ids.categories) == len(column.categories):
        return ids
    return column if files.join(ids, "/").one_per_group(column).mixed.any() else ids


def as_customers(column: TextColumn, guests: str | Sequence[str] | None = None) -> TextColumn:
    """One spelling for each customer, and a blank for each of `guests_among` them."""
    column = as_ids(column)
    if matches(column.texts, r".*\pL.*").any():
        addresses = matches(column.texts, _ADDRESS)
        column = column.rewrite(pc.if_else(addresses, pc.utf8_lower(column.texts), column.texts))
        capitalised = matches(column.texts, r"(?-i:\p{Lu}.*\p{Ll}.*)")
        column, _ = _merged(column, _customer_keys(column.categories), capitalised)
    return column.without(guests_among(column, guests))


def guests_among(column: TextColumn, named: str | Sequence[str] | None) -> list[str]:
    """The ids that stand for nobody: the usual ones and those `named`, or none if "" is named.

    Customer 0 is somebody where the ids count from 0, unless it has far more rows than any other.
    """
    if several(named) == [""]:
        return []
    ids, texts = column.categories, column.texts
    nobody = matches(texts, _GUEST) | ids.isin(several(named))
    doubtful = matches(texts, _MAYBE_GUEST) & ~nobody
    if doubtful.any():
        uses, others = column.uses(), ~nobody & ~doubtful
        numbers = pd.to_numeric(ids[others], errors="coerce")
        if others.sum() >= _FEWEST_OTHERS:
            nobody |= doubtful & (uses > 2 * uses[others].max())
            nobody |= doubtful & ~matches(texts, r"\d+") & numbers.notna().all()
        counting = not others.any() or (numbers.min() == 1 and numbers.max() < 1.2 * len(numbers))
        nobody |= matches(texts, "0+") & (not counting)
    return list(ids[nobody])


def spelt_like(column: TextColumn, known: pd.Index) -> TextColumn:
    """These ids, each with the spelling that it has among the `known` ones, if it is one.

    A spreadsheet may have dropped its leading zeros.
    """
    ours, theirs = _customer_keys(column.categories), _customer_keys(known)
    unpadded = pc.index_in(ours, pc.replace_substring_regex(theirs, r"^0+(\d+)$", r"\1"))
    places = pc.coalesce(
        pc.index_in(column.texts, text_array(known)), pc.index_in(ours, theirs), unpadded
    )
    return column.rewrite(pc.coalesce(text_array(known).take(places), column.texts))


def _customer_keys(names: pd.Index) -> pa.Array:
    """Equal for names that people type in any letter case. In a generated id, the case counts."""
    texts = text_array(names)
    folded = pc.replace_substring_regex(pc.utf8_lower(texts), "  +", " ")
    return pc.if_else(matches(texts, r"\D*\d*|.*[ @].*"), folded, texts)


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
    looks = look_alike(column.categories)
    return _merged(column, text_array(looks), np.asarray(looks == column.categories))


def _merged(
    column: TextColumn, keys: pa.Array, preferred: np.ndarray
) -> tuple[TextColumn, list[str]]:
    """Values with one key take one spelling: a `preferred` one, or else the commonest."""
    groups = TextColumn.from_codes(column.codes, keys)
    if len(groups.categories) == len(column.categories):
        return column, []
    best = groups.commonest(
        column.with_codes(np.where(column.spread(preferred, False), column.codes, -1))
    )
    kept = np.where(best >= 0, best, groups.commonest(column))
    mixed = groups.one_per_group(column).mixed
    merged = column.with_codes(groups.spread(kept, -1))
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
