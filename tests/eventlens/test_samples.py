"""What the Start page says of each event sample is what a fit with the defaults finds."""

from itertools import pairwise

import pandas as pd
import pytest

from eventlens.intake import read, read_topology
from eventlens.samples import ALERTS, CLAIMS, STREAM
from lantern_core import Config, fit

pytestmark = pytest.mark.slow
ENDS = ["source", "target"]


def fitted(sample):
    log = read(sample.file, "events").table
    topology = sample.topology and read_topology(sample.topology)
    model = fit(log, Config(model="structure"), topology=topology)
    found = model.edges[model.edges["significant"]].set_index(ENDS)
    planted = pd.read_csv(sample.truth, index_col=ENDS)
    assert set(found.index) == set(planted.index)
    found = found.loc[planted.index]
    assert list(found["median_delay"]) == pytest.approx(list(planted["delay"]), rel=0.25)
    return model, log, found


def assert_chain_is_told_and_found(sample, found, *chain):
    assert " → ".join(chain) in sample.story
    assert set(pairwise(chain)) <= set(found.index)


def test_the_service_alerts():
    _, _, found = fitted(ALERTS)
    chain = ["storage", "main-db", "accounts", "login", "cart", "checkout"]
    assert_chain_is_told_and_found(ALERTS, found, *chain)
    assert ("main-db", "login") not in found.index


def test_the_network_alarms():
    model, log, found = fitted(STREAM)
    chain = ["Fan failure", "Overheating", "Card reset", "Link down"]
    assert_chain_is_told_and_found(STREAM, found, *chain)
    changes = model.strengths(log).changes().query("change != ''").set_index(ENDS)
    assert changes["change"].to_dict() == {
        ("Overheating", "Card reset"): "vanished",
        ("High latency", "Service timeout"): "appeared",
    }
    fix = changes.loc[("Overheating", "Card reset"), "change_time"]
    assert abs(fix - pd.Timestamp("2025-03-17")) < pd.Timedelta(hours=12)
    timers = model.markers.query("schedule == 'timer'").set_index("marker")["period"]
    assert timers.to_dict() == {"Backup started": 86_400, "Logs rotated": 86_400}
    pair = model.edges.set_index(ENDS).loc["Backup started", "Logs rotated"]
    assert (pair["relation"], pair["unproven"]) == ("", "background")


def test_the_expense_claims():
    model, _, found = fitted(CLAIMS)
    assert model.results.log.stepwise
    automatic, payment = found.loc["Submitted", "Approved"], found.loc["Approved", "Paid"]
    assert automatic["probability"] == pytest.approx(1 / 5, abs=0.03)
    assert automatic["median_delay"] < 60
    receipts = found.loc[("Checked", "Receipt requested"), "probability"]
    assert receipts == pytest.approx(1 / 4, abs=0.03)
    assert round(payment["median_delay"] / 86_400) == 9
