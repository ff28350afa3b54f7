"""The file's own clock, and times and spans as a user types them."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from eventlens.intake.errors import IntakeError, quoted
from eventlens.intake.values.ids import INVISIBLE

OFFSET = "utc_offset"  # The table's column of minutes ahead of UTC, where any time has some.
_ISO_TIME = re.compile(
    r"(?P<local>\d{4}(-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?)?)?)"
    r"(?P<zone>(?<=:\d\d) ?[+-]\d\d:?\d\d|(?<=\.\d{3}) ?[+-]\d\d:?\d\d| ?Z| UTC)?"
)


def local_times(table: pd.DataFrame) -> pd.Series:
    """The times as the file's clock showed them, which says what day and hour it was."""
    if OFFSET not in table or table[OFFSET].dtype.kind != "i":
        return table["time"]
    return table["time"] + table[OFFSET].to_numpy().astype("m8[m]")


def typed(text: object) -> str:
    """What a user typed, without the unseen characters that copying from a page adds."""
    return " ".join(re.sub(INVISIBLE, "", str(text)).split())


def read_time(text: str, dated: bool) -> pd.Timestamp | float:
    """The start of an ISO time, which has a zone only if the text does; or a number."""
    return read_period(text, dated)[0]


def read_period(text: str, dated: bool) -> tuple[pd.Timestamp, pd.Timestamp] | tuple[float, float]:
    """The first and the last moment that the text stands for: 2024-03 is all of March."""
    with suppress(ValueError):
        if not dated and np.isfinite(number := float(typed(text))):
            return number, number
        if dated and (found := _ISO_TIME.fullmatch(typed(text))):
            start = np.datetime64(found["local"])  # Its unit is the last one written.
            zone = pd.Timestamp(f"2000-01-01 00:00{found['zone'] or ''}").tz
            first, after = (each.astype("M8[us]") for each in (start, start + 1))
            return pd.Timestamp(first, tz=zone), pd.Timestamp(after - 1, tz=zone)
    form = (
        "a date such as 2024-03-31 or 2024-03-31 18:30" if dated else "a number, as the times are"
    )
    raise IntakeError(f"{quoted(typed(text))} is not a time here: it must be {form}.")


def read_span(text: str, dated: bool, what: str = "idle gap") -> float | pd.Timedelta:
    """A length of time as a user types it: "30min" if the times are `dated`, or else a number.

    `what` names it in the message that refuses it.
    """
    # pandas reads a bare number as nanoseconds, and knows neither plurals nor weeks in full.
    spelt = re.sub(r"(?<=[cnr])s$|(?<=w)eeks?$", "", typed(text).lower())
    spelt = re.sub(r"[dw]$", lambda unit: unit[0].upper(), f"0{spelt}".replace(",", "."))
    with suppress(ValueError, OverflowError):
        if re.match(r"0\.?\d", spelt) and spelt[-1].isalpha() == dated:
            return pd.Timedelta(spelt) if dated else float(spelt)
    need = (
        "The times are dates, so it needs a unit, as in 90s, 30min, 2h or 1d."
        if dated
        else "The times are plain numbers, so it must be a plain number in their unit."
    )
    raise IntakeError(f"The {what} {quoted(text)} cannot be used. {need}")


def time_text(time: pd.Timestamp | float) -> str:
    """A time as reports show it: a date without its midnight, or a number to 15 digits."""
    return str(time).removesuffix(" 00:00:00") if isinstance(time, pd.Timestamp) else f"{time:.15g}"
