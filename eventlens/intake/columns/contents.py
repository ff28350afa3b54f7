"""What a column holds, judged by a sample."""

import re

import pyarrow.compute as pc

from eventlens.intake import coded
from eventlens.intake.coded import Coded

CLOCK = r"\d{1,2}:\d\d(:\d\d([.,:]\d+)?)? ?([ap]\.?m\.?)? ?([a-z]{1,4})?([+-]\d\d:?\d\d)?"
NUMBER = r"[-+]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?"
DATE = r".*(\d[-/.]\d\d?[-/.]\d|\d[-/. ]+\pL{3,}[-/. ]+\d|\pL{3,}\.? +\d\d?,? +\d|年).*"
_MONTH, _DAY = r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
SHORT_DAY = rf"\d?\d{_MONTH}{_DAY}|{_DAY}{_MONTH}\d\d|{_MONTH}{_DAY}\d\d|[1-9]{_DAY}\d\d"
DAY_AS_DIGITS = rf"(19|20)\d\d{_MONTH}{_DAY}|{SHORT_DAY}"
# Workbooks and databases give a midnight to dates that have no time.
MIDNIGHT = r"[ T](00?:00(:00)?[.0]*|12:00(:00)? AM)$"

_SAMPLE, _SAMPLED_ROWS = 1000, 50_000
_UNIX_TIME = r"\d{9,19}([.,]\d+)?"
_TIMELY = re.compile(r"date|time|stamp|datum|zeit|fecha|hora|heure|created|^(ts|t|day|year)$")


def holds(column: Coded, pattern: str, share: float = 0.5) -> bool:
    """Whether more than this share of the values have the pattern."""
    found = coded.matches(coded.distinct(column)[:_SAMPLE], pattern)
    return bool(found.sum() > share * len(found))


def mostly(column: Coded, pattern: str, share: float = 0.5) -> bool:
    """Whether more than this share of the rows that are not blank have the pattern."""
    sample = column[:: len(column) // _SAMPLED_ROWS + 1]
    sample = coded.compact(sample) if sample.notna().any() else column
    uses = coded.uses(sample)
    return bool(uses[coded.matches(coded.distinct(sample), pattern)].sum() > share * uses.sum())


def holds_times(column: Coded) -> bool:
    return holds(column, f"{NUMBER}|{DATE}|{CLOCK}")


def holds_moments(column: Coded) -> bool:
    """Whether the values say both the day and the time of day."""
    texts = coded.distinct(column)[:_SAMPLE]
    bare = coded.encode(pc.replace_substring_regex(texts, MIDNIGHT, ""))
    return holds(bare, rf".{{5,}}\d:\d\d.*|{_UNIX_TIME}") and not holds(bare, CLOCK)


def holds_digit_clocks(column: Coded) -> bool:
    """915 for 09:15, or 91500 for 09:15:00."""
    texts = coded.distinct(column)
    if not holds(column, r"\d{1,6}(\.0)?", 0.99) or not holds(column, r"\d{3,}.*", 0):
        return False
    seconds = r"[0-5]\d" * holds(column, r"\d{5,}.*", 0)
    whole = pc.utf8_lpad(pc.replace_substring(texts, ".0", ""), 6 if seconds else 4, "0")
    return bool(coded.matches(whole, rf"([01]\d|2[0-4])[0-5]\d{seconds}").mean() > 0.99)


def is_named_like_a_time(key: str) -> bool:
    return bool(_TIMELY.search(key))
