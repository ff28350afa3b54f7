"""Logs whose entries are not events as they stand: OCEL, Prometheus's answers and Nagios's log.

Each becomes records with a `sequence_id`, a `time` and a `marker`.
"""

import math
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats.sources import chosen_sheets
from eventlens.intake.options import Options
from eventlens.intake.raw_table import Sheets

NAGIOS = re.compile(r"\[\d{10}\] ([A-Z ]+: |Nagios|Icinga|Naemon|Auto-save|Warning: |Caught SIG)")
_NAGIOS_ALERT = re.compile(
    r"\[(?P<time>\d+)\] (?:SERVICE|HOST) ALERT: (?P<host>[^;]*);(?:(?P<service>[^;]*);)?"
    r"(?P<state>[A-Z]+);HARD;"
)


class NoEvent(NamedTuple):
    """An entry that is sound, but of another kind."""

    text: str


Entry = dict[str, Any] | NoEvent


class Export(NamedTuple):
    """A document's form in words, its entries, and the types of object to choose among."""

    form: str
    entries: list[Entry]
    sheets: Sheets = Sheets()


def exported_events(document: Any, file: str, options: Options) -> Export | None:
    """The events of this JSON document, if it is OCEL or from Prometheus."""
    match document:
        case {"objects": list(objects), "events": list(events), "objectTypes": _}:
            types = {each["id"]: each["type"] for each in objects}
            return _flattened([_ocel_2(each) for each in events], types, file, options)
        case {"ocel:objects": dict(objects), "ocel:events": dict(events)}:
            types = {name: each["ocel:type"] for name, each in objects.items()}
            return _flattened([_ocel_1(each) for each in events.values()], types, file, options)
        case {"data": {"resultType": _, "result": list(series)}} if all(
            "metric" in each for each in series
        ):
            if not series or not all(
                "alertname" in it["metric"] and "values" in it for it in series
            ):
                raise IntakeError(
                    f"{quoted(file)} is an answer of Prometheus, but not about alerts over time. "
                    "Ask its /api/v1/query_range for the series ALERTS."
                )
            return Export("Prometheus, with an event each time an alert starts", _firings(series))
    return None


def nagios_events(lines: Iterable[str]) -> list[Entry]:
    """An entry for each line. A HARD problem is an event, which its recovery clears."""
    entries: list[Entry] = []
    active: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for line in lines:
        entries.append(NoEvent(line.strip()))
        if not (alert := _NAGIOS_ALERT.match(line)):
            continue
        host, service, state = alert.group("host", "service", "state")
        if state in ("OK", "UP"):
            for event in active.pop((host, service), []):
                event["cleared"] = alert["time"]
        else:
            marker = service or f"Host {state}"
            event = {"sequence_id": host, "time": alert["time"], "marker": marker, "level": state}
            entries[-1] = event
            active.setdefault((host, service), []).append(event)
    return entries


def _ocel_1(event: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    main = {"time": event["ocel:timestamp"], "marker": event["ocel:activity"]}
    return event.get("ocel:vmap", {}) | main, event["ocel:omap"]


def _ocel_2(event: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    attributes = {each["name"]: each["value"] for each in event.get("attributes", [])}
    objects = [each["objectId"] for each in event.get("relationships", [])]
    return attributes | {"time": event["time"], "marker": event["type"]}, objects


def _flattened(
    events: list[tuple[dict[str, Any], list[str]]],
    types: dict[str, str],
    file: str,
    options: Options,
) -> Export:
    """Each object of the chosen types is a sequence, with every event that concerns it."""
    titles = list(dict.fromkeys(types.values()))
    sheets = chosen_sheets(file, "type of OCEL object", titles, titles, options)
    entries: list[Entry] = []
    for event, objects in events:
        own = [name for name in dict.fromkeys(objects) if types.get(name) in sheets.chosen]
        entries += [event | {"sequence_id": name, "object_type": types[name]} for name in own]
        if not own:
            entries.append(NoEvent(f"{event['time']} | {event['marker']}"))
    return Export(f"OCEL, with a sequence for each {listed(sheets.chosen)}", entries, sheets)


def _firings(series: list[dict[str, Any]]) -> list[Entry]:
    """An alert has a sample at every step while it fires, so one after a gap is a new start."""
    times = [[float(time) for time, _ in each["values"]] for each in series]
    step = min((late - early for own in times for early, late in pairwise(own)), default=0)
    starts: list[tuple[float, Entry]] = []
    for each, own in zip(series, times, strict=True):
        labels = dict(each["metric"])
        labels.pop("__name__", None)
        host = labels.pop("instance", "no instance")
        main = {"sequence_id": host, "marker": labels.pop("alertname")}
        is_firing = labels.pop("alertstate", "firing") == "firing"
        for before, time in pairwise([-math.inf, *own]):
            if time - before > 1.5 * step:
                event = labels | main | {"time": f"{time:.3f}".removesuffix(".000")}
                pending = NoEvent(f"{host} | {main['marker']} | pending")
                starts.append((time, event if is_firing else pending))
    return [entry for _, entry in sorted(starts, key=lambda start: start[0])]
