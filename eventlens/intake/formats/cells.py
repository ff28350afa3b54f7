"""A column's texts, as any format gives them -> tidy codes."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake import coded, limits
from eventlens.intake.coded import Coded
from eventlens.intake.errors import quoted
from eventlens.intake.guard import unguard

PADDING = " \t\r\n\v\f\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


def to_column(chunks: pa.ChunkedArray, file: str, guarded: bool = False) -> Coded:
    """Dictionary-encoded text, tidied."""
    whole = chunks.combine_chunks()
    long = whole.dictionary.filter(pc.greater(pc.utf8_length(whole.dictionary), limits.CELL.most))
    if not coded.matches(long, r"\[.*\]").all():  # A list, such as a whole sequence, is many cells.
        raise limits.CELL.refusal(quoted(file))
    texts = unguard(tidy(whole.dictionary)) if guarded else tidy(whole.dictionary)
    codes = whole.indices.fill_null(-1).to_numpy()
    if texts.equals(whole.dictionary) and pc.all(pc.not_equal(texts, ""), skip_nulls=False).as_py():
        return coded.from_distinct(codes, texts)
    return coded.from_codes(codes, texts)


def tidy(texts: pa.Array) -> pa.Array:
    """Without the differences that nobody can see: padding, line ends and composed accents."""
    texts = pc.replace_substring(pc.utf8_trim(texts, PADDING), "\r\n", "\n")
    foreign = pc.invert(pc.string_is_ascii(texts))
    composed = [unicodedata.normalize("NFC", text) for text in texts.filter(foreign).to_pylist()]
    return pc.replace_with_mask(texts, foreign, pa.array(composed, texts.type))
