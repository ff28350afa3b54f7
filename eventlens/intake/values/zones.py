"""Time zones: by abbreviation, by name, or as the user says."""

import re
import zoneinfo
from datetime import timedelta, timezone, tzinfo
from functools import cache

import numpy as np
import pandas as pd

from eventlens.intake.errors import IntakeError, quoted

_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1}
_HOURS |= {"mesz": 2, "eet": 2, "eest": 3, "msk": 3, "sast": 2, "hkt": 8, "sgt": 8, "jst": 9}
_HOURS |= {"kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3, "hst": -10}
_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
# Each has other meanings: China's and Bangladesh's.
LIKELIEST = {"cst": "North America's Central Standard Time", "bst": "British Summer Time"}
PATTERN = rf"[a-z]+/[a-z_/-]*[a-z]|{'|'.join(_HOURS)}|[a-z]{{1,4}}t"


def written(text: str) -> tzinfo | None:
    """The zone that a time names in lower case, or None if that may be any of several."""
    if text in _HOURS:
        return timezone(timedelta(hours=_HOURS[text]))
    return zoneinfo.ZoneInfo(_names()[text]) if "/" in text and text in _names() else None


def chosen(text: str) -> tzinfo:
    wish = text.strip().lower()
    if found := re.fullmatch(r"(?:utc|gmt)?([+-])([01]?\d)(?::?([0-5]\d))?", wish):
        size = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(size if found[1] == "+" else -size)
    if wish not in LIKELIEST and (zone := written(wish)):
        return zone
    raise IntakeError(
        f"{quoted(text)} does not name one time zone. Write it like Asia/Kolkata or +05:30."
    )


def to_utc(local: np.ndarray, zone: tzinfo) -> np.ndarray:
    """An hour that the clock showed twice is taken as the first."""
    summer = np.ones(len(local), bool)
    aware = pd.DatetimeIndex(local).tz_localize(zone, summer, nonexistent=timedelta(hours=1))
    return aware.tz_convert(None).to_numpy("M8[us]")


def to_local(utc: np.ndarray, zone: tzinfo) -> np.ndarray:
    return pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy("M8[us]")


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}
