"""Log messages: whether a column holds them, and the values in them that their form gives away.

Numbers, addresses, paths and the like are masked here. Values that are plain words, such as a
user's name, show only when messages are compared, which `intake/templates.py` does.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.raw_table import TextColumn, matches

MASK = "\N{OBJECT REPLACEMENT CHARACTER}"  # Where a value stood. It is shown as `WILDCARD`.
WILDCARD = "<*>"
CODE = r"[a-z]+[-_]?\d{1,5}"  # Alone in a cell, this is a name and not a value.

_MOST_WORDS = 60  # The rest of a message, such as a stack trace, is not compared.
_SAMPLE = 5000

_SIGN = r"[\w\p{Latin}\p{Cyrillic}\p{Greek}/\\@%+~$#&*^-]"  # What a value is made of, but dots.
_PATH = rf"(?:\b[A-Za-z]:\\|\B/){_SIGN}*(?:\.{_SIGN}+)*(?:\?[^\s\"']+)?"
_URL = r"\b[a-z][a-z0-9+]*://[^\s\"'<>)\]]*"
_WITH_DIGIT = rf"(?:{_SIGN}+\.)*{_SIGN}*(?:[\d\\@]|/{_SIGN}+[/.]\w){_SIGN}*(?:\.{_SIGN}+)*"
_VALUE = rf"<\*>|\B\*{{3,}}\B|{_URL}|{_PATH}|{_WITH_DIGIT}"

_ENDINGS = (
    "com|net|org|edu|gov|info|biz|[a-z]{2}|local|localdomain|lan|internal|corp|"
    "log|txt|csv|json|xml|ya?ml|conf|cfg|ini|tmp|dat|exe|dll|jar|php|html?|pdf|docx|xlsx|"
    "zip|png|jpg"
)
_HOST_OR_FILE = rf"[a-z][a-z_-]*(?:\.[a-z_-]+){{2,}}|[\w-]+(?:\.[\w-]+)*\.(?:{_ENDINGS})"
_CALENDAR = (
    "(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|Jan(?:uary)?|Feb(?:ruary)?|"
    "Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:tember)?|Oct(?:ober)?|"
    "(?:Nov|Dec)(?:ember)?"
)
_UNIT = (
    "(?i:[kmgtp]i?b(?:/s|ps)?|b|bytes?|[nuµm]?s|[mu]?secs?|(?:milli|micro|nano)?seconds?|mins?|"
    "minutes?|h|hrs?|hours?|days?|weeks?|[ap]m)|UTC|GMT|[ECMP][SD]T|CES?T|[a-f]{2}|[A-F]{2}"
)
_HEX = "[a-fA-F]{1,4}"
_BYTE = "[acef][a-f]|[bd][a-df]"  # "be" and "de" are words.
_ENTRY = rf"(?:[\w.-]+|{MASK})"
_QUOTED_ENTRY = rf"""['"]?{_ENTRY}['"]?"""
# What is left of values once `_VALUE` is masked -> what stands in its place.
_MASKS = {
    rf"\b(?:{_HOST_OR_FILE})([^\w.(-]|\.?$|\. )": rf"{MASK}\1",
    rf"\b(?:[a-f]{{6,}}|[A-F]{{6,}}|localhost)\b|(?:\b{_HEX}:+)*{MASK}(?::+{_HEX}\b)*": MASK,
    rf"(?:\b(?:{_CALENDAR}|{_BYTE}),? +)*{MASK}(?: +(?:{_UNIT}|{_CALENDAR})\b)*": MASK,
    r"(= ?)(?i:true|false|null|none)\b": rf"\1{MASK}",
    # Lists: in brackets, of three entries after a colon or without spaces, and of four anywhere.
    rf"([\[({{])(?:{_QUOTED_ENTRY}(?:, ?{_QUOTED_ENTRY})+)?([\]}}])": rf"\1{MASK}\2",
    rf"([:=] ?){_ENTRY}(?:, ?{_ENTRY}){{2,}}($|[;)])": rf"\1{MASK}\2",
    rf"( ){_ENTRY}(?:(?:,{_ENTRY}){{2,}}|(?:, {_ENTRY}){{3,}})": rf"\1{MASK}",
    rf"{MASK}(?:(?:[\s,:./*+-]|\(\))*(?:{MASK}|\({MASK}\)))+": MASK,
}
_PUNCTUATION = r"""[,;:=()\[\]{}<>"'|!?·]"""
_WORD = r"[^\s\p{Han}\p{Hiragana}\p{Katakana}]+|[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}"
_IDENTIFIER = r".*(\d{5}|\d\.\d+\.\d|0x\w|/\w+/).*"


def may_be_free_text(column: TextColumn) -> bool:
    """Whether the values look like messages, and not like the names in a fixed vocabulary.

    The more often new values come, and the more they hold ids, the fewer values are enough.
    """
    uses = column.uses()
    distinct = np.count_nonzero(uses)
    if distinct < 20:
        return False
    seen_once = np.count_nonzero(uses == 1) / uses.sum()
    sample = column.texts.take(np.flatnonzero(uses)[:: distinct // _SAMPLE + 1])
    words = pc.count_substring_regex(sample, _WORD).to_numpy()
    if np.mean(words >= 4) < 0.2:
        return bool(np.mean(words >= 2) > 0.5 and distinct > 1000 and seen_once > 0.5)
    is_open = seen_once >= 0.1 or matches(sample, _IDENTIFIER).mean() > 0.25
    return bool(distinct > 1000 or (distinct > 50 and is_open) or seen_once >= 0.7)


def masked(messages: TextColumn) -> TextColumn:
    """The messages with `MASK` for each value, or run of values, that is known by its form."""
    messages = messages.respell(_VALUE, MASK)  # Few distinct texts are left after this, as a rule.
    texts = pc.replace_substring_regex(messages.texts, r"\s\s+|[\t\n\r\f]", " ")
    for pattern, replacement in _MASKS.items():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    texts = pc.replace_substring_regex(texts, rf"^((?:[^ ]+ ){{{_MOST_WORDS}}}).+", r"\1…")
    return messages.rewrite(texts)


def words_of(texts: pa.Array) -> pa.Array:
    """Masked texts without punctuation: their words and masks, with one space between."""
    texts = pc.replace_substring_regex(texts, rf"\.*{_PUNCTUATION}+\.*|\.\.+|\.( |$)", " ")
    run = rf"{MASK}(?:[ ./*+#%-]*{MASK})*(?:[./*+#%-]+| [ *-]+ )?"
    texts = pc.replace_substring_regex(texts, run, f" {MASK} ")
    return pc.utf8_trim(pc.replace_substring_regex(texts, "  +", " "), " ")
