"""Events as a user types them: a marker, a comma and a time on each line."""

import math
from datetime import timezone
from typing import Any

import pandas as pd

from eventlens.charts.clock import Clock
from eventlens.intake.clock import OFFSET, local_times, read_time, typed

_MOST_LINES = 200
_FURTHEST = 3e9  # seconds from the first event, which is about a century


def parse_events(
    text: str, names: pd.Index, clock: Clock, typical_gap: float, log: pd.DataFrame
) -> pd.DataFrame:
    """Numbers are in the clock's unit. In a dated log they count from the earliest date typed, or
    from the log's last day, and a date without a zone is on the log's own clock."""
    lines = [_split(line.strip(), names) for line in text.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        raise ValueError(
            f"That is {len(lines):,} events, and the limit here is {_MOST_LINES}. "
            "For more, use the command “eventlens next”."
        )
    events = pd.DataFrame({"sequence_id": "typed", "marker": [marker for marker, _ in lines]})
    times: list[Any] = [_time(written, clock) if written else None for _, written in lines]
    if not clock.dated:
        return events.assign(time=_filled(times, typical_gap))

    last = log.iloc[[log["time"].argmax()]]
    offset = (local_times(last) - last["time"]).iloc[0]
    times = [
        it.tz_convert(timezone(offset)).tz_localize(None) if getattr(it, "tz", None) else it
        for it in times
    ]
    dates = [it for it in times if isinstance(it, pd.Timestamp)]
    origin = min(dates, default=local_times(last).iloc[0].normalize())
    times = [
        (it - origin).total_seconds() / clock.size if isinstance(it, pd.Timestamp) else it
        for it in times
    ]
    seconds = _filled(times, typical_gap) * clock.size
    if seconds.abs().max() > _FURTHEST:
        raise ValueError(f"These times span more than a century. Numbers are {clock.unit}.")
    events["time"] = origin - offset + pd.to_timedelta(seconds, unit="s").dt.round("us")
    return events.assign(**{OFFSET: last[OFFSET].iloc[0]}) if offset else events


def _filled(times: list, typical_gap: float) -> pd.Series:
    filled: list[float] = []
    for time in times:
        filled.append(time if time is not None else filled[-1] + typical_gap if filled else 0.0)
    return pd.Series(filled, dtype=float)


def _split(line: str, names: pd.Index) -> tuple[str, str]:
    """The longest known name wins, so a name may hold commas and a time a decimal comma."""
    cuts = [place for place, letter in enumerate(line) if letter in ",;\t"]
    if line in names or not cuts:
        return line, ""
    known = [place for place in reversed(cuts) if line[:place].strip() in names]
    timed = [place for place in cuts if math.isfinite(_number(line[place + 1 :]))]
    cut = (known or timed or cuts[::-1])[0]
    return line[:cut].strip(), line[cut + 1 :].strip()


def _time(written: str, clock: Clock) -> float | pd.Timestamp:
    number = _number(written)
    return number if math.isfinite(number) else read_time(written, clock.dated)


def _number(text: str) -> float:
    return float(pd.to_numeric(typed(text).replace(",", "."), errors="coerce"))
