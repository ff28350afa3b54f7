"""OCEL, Prometheus and Nagios."""

import json

import pytest

from eventlens.intake import IntakeError

EVENTS = [("Order", 1, ["o1", "p1", "p2"]), ("Pack", 2, ["p2"]), ("Pay", 3, ["o1"])]
TYPES = {"o1": "order", "p1": "parcel", "p2": "parcel"}
OCEL_1 = {
    "ocel:objects": {name: {"ocel:type": it} for name, it in TYPES.items()},
    "ocel:events": {
        name: {"ocel:activity": name, "ocel:timestamp": time, "ocel:omap": objects}
        for name, time, objects in EVENTS
    },
}
OCEL_2 = {
    "objectTypes": [],
    "objects": [{"id": name, "type": it} for name, it in TYPES.items()],
    "events": [
        {"type": name, "time": time, "relationships": [{"objectId": it} for it in objects]}
        for name, time, objects in EVENTS
    ],
}


def rows(imported):
    return " ".join(f"{it.sequence_id}:{it.marker}" for it in imported.table.itertuples())


def answer(*series):
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}})


@pytest.mark.parametrize("log", [OCEL_1, OCEL_2])
def test_ocel_is_read_by_one_type_of_object(imports, log):
    with pytest.raises(IntakeError, match=r"OCEL.*--sheet order or --sheet parcel"):
        imports(json.dumps(log))
    parcels = imports(json.dumps(log), sheet="parcel")
    assert rows(parcels) == "p1:Order p2:Order p2:Pack"
    assert [(drop.reason, drop.rows) for drop in parcels.report.drops] == [
        ("another kind of row", 1)
    ]


def test_an_alert_of_prometheus_is_an_event_when_it_starts_to_fire(imports):
    def alert(name, state, *times):
        labels = {"alertname": name, "alertstate": state, "instance": "db"}
        return {"metric": labels, "values": [[time, "1"] for time in times]}

    series = [alert("Disk", "firing", 30, 60, 120), alert("Load", "firing", 90)]
    imported = imports(answer(*series, alert("Load", "pending", 30, 60)))
    assert rows(imported) == "db:Disk db:Load db:Disk"
    assert list(imported.table["time"]) == [30, 90, 120]


def test_a_hard_problem_of_nagios_is_an_event_until_it_recovers(imports):
    imported = imports(
        "[1700000000] Nagios 4.4.6 starting... (PID=7)\n"
        "[1700000010] SERVICE ALERT: web;Disk;CRITICAL;SOFT;1;full\n"
        "[1700000020] SERVICE ALERT: web;Disk;CRITICAL;HARD;2;full; 99%\n"
        "[1700000020] SERVICE NOTIFICATION: ann;web;Disk;CRITICAL;mail;full\n"
        "[1700000030] HOST ALERT: db;DOWN;HARD;3;no ping\n"
        "[1700000080] SERVICE ALERT: web;Disk;OK;HARD;1;fine\n"
    )
    table = imported.table
    assert rows(imported) == "web:Disk db:Host DOWN"
    assert list((table["cleared"] - table["time"]).dt.total_seconds().fillna(0)) == [60, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (answer({"metric": {"job": "db"}, "values": [[1, "7"]]}), "Prometheus.*ALERTS"),
        ("<log><object-types/><events/></log>", "OCEL in XML.*JSON"),
        ("[1700000000] LOG ROTATION: DAILY\n", "Nagios.*no HARD alert"),
    ],
)
def test_what_holds_no_events_is_named(imports, content, message):
    with pytest.raises(IntakeError, match=message):
        imports(content)
