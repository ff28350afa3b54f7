"""Keeping spreadsheets from running users' text as formulas, reversibly.

Text that could start a formula gets an apostrophe in front. So does such text behind apostrophes
of its own, which is why taking one off restores every name exactly.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"'*(?:[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r])"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"


def guard(texts: pa.Array) -> pa.Array:
    risky = pc.and_not(
        pc.match_substring_regex(texts, f"^{_FORMULA}"),
        pc.match_substring_regex(texts, _NEGATIVE_NUMBER),
    )
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unguard(texts: pa.Array) -> pa.Array:
    guarded = pc.match_substring_regex(texts, f"^'{_FORMULA}")
    return pc.if_else(guarded, pc.utf8_slice_codeunits(texts, 1), texts)
