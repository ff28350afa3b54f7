"""The HTML report of each kind of run, from this release and from the first."""

import re
from html.parser import HTMLParser

import pandas as pd
import pytest
from plotly.offline import get_plotlyjs

from eventlens.findings import finding
from eventlens.intake import write_csv
from eventlens.reports import html_report
from eventlens.runs.files import Label
from eventlens.runs.jobs.history import refreshes
from eventlens.runs.run import State, Status
from lantern_core import simulate_events

pytestmark = pytest.mark.slow
MARKUP = "</script><img src=x onerror=alert(1)>"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += "" if self.cdata_elem else f"{data}\n"


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("lantern", ["Who triggers whom", "An earlier release", "NeurIPS, 2019", "Epochs: 2"]),
        ("topic", ["Next baskets", "Mixed membership recurrent", "Model: MM-RNN, topics"]),
        ("sweep", ["Error by κ", "the gap matters", "κ values: 0, 0.5"]),
    ],
)
def test_a_run_of_format_1(released, name, phrases):
    run = released[name]
    report = Parsed(html_report(run))
    assert finding(run).text in report.text
    assert [phrase for phrase in phrases if phrase not in report.text] == []
    assert {"figure", "table"} <= set(report.tags)
    assert report.addresses == ["data:,"]


@pytest.mark.parametrize(
    ("release", "name", "model"),
    [
        ("released", "basic", "the paper’s basic MM-RNN, with a base from"),
        ("released", "sweep", "the paper’s MM-RNN"),
        ("format_2", "shop", "Eventlens’s default MM-RNN"),
        ("format_2", "sweep", "Eventlens’s default MM-RNN"),
    ],
)
def test_the_model_is_named_and_rho_0_is_drawn(request, release, name, model, monkeypatch):
    drawn = []
    monkeypatch.setattr("eventlens.reports.orders.chart", lambda it: drawn.extend(it.data) or "")
    assert f"The model is {model}" in html_report(request.getfixturevalue(release)[name])
    assert "Exchangeable (ρ = 0)" in [trace.name for trace in drawn]


def test_names_stay_text_and_an_existing_file_stays(eventlens, tmp_path):
    names = [f"{MARKUP}{number}" for number in range(6)]
    log, truth = simulate_events(names=names, degree=2, sequences=300)
    write_csv(log, log_file := tmp_path / "a&amp;b.csv")
    write_csv(truth, tmp_path / "truth.csv")
    flags = ("--model", "netrate", "--truth", tmp_path / "truth.csv")
    eventlens("network", log_file, "--out", run := tmp_path / "run", *flags)
    Label(MARKUP, MARKUP).write(run)
    assert "exists" in eventlens("report", run, "--out", log_file, status=2).err
    part = run / "edges.csv"
    assert "part of the run" in eventlens("report", run, "--out", part, "--replace", status=2).err
    eventlens("report", run, "--out", tmp_path / "report.html")
    report = Parsed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert ("img" in report.tags, report.addresses) == (False, ["data:,"])
    for phrase in (f"Note: {MARKUP}", names[0], "a&amp;b.csv", "Gomez-Rodriguez", "true network"):
        assert phrase in report.text


def test_an_order_history_has_its_outlook_and_uploads_and_names_no_customer(home, format_2):
    run = format_2["shop"]  # Its stored import report quotes rows, and the filter.
    html = html_report(run).replace(get_plotlyjs(), "")
    text = Parsed(html).text
    assert f"{run.metrics()['outlook']['backtest']['methods'][0]['auc']:.3f}" in text
    assert "Fader" in text
    assert "Warning: 1 of 704 rows cannot be used.\n" in text
    (upload,) = refreshes(run)
    assert f"1 upload added {upload.orders} orders" in text
    assert f"as of {upload.last_day}" in text
    shop = pd.read_csv(home.folder / "files" / "shop.csv", dtype=str)
    values = {*shop[["customer_id", "Name", "Phone", "Country"]].to_numpy().flat, "Maria"}
    assert [value for value in values if re.search(rf"(?<![\w#]){re.escape(value)}\b", html)] == []


def test_an_unfinished_run_has_none(eventlens, released):
    released["basic"].write_status(Status(State.CANCELLED))
    assert "not finished" in eventlens("report", released["basic"].folder, status=2).err
