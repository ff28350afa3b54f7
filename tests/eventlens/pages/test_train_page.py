"""The Train page: what a run is given is what the page showed."""

import pandas as pd
import pytest

from eventlens.intake import read
from eventlens.runs.queue import QUEUE
from eventlens.runs.run import TOPOLOGY, TRUTH
from lantern_core.models import MODEL_TABLE, ModelSpec
from mmrnn_core.data.catalogue import BASIC_LIMIT
from tests.visiting import control, said, visit

pytestmark = pytest.mark.slow


@pytest.fixture
def start(home):
    def press(page):
        known = {run.id for run in home.runs()}
        control(page, "Start training").click().run()
        QUEUE.join()
        (run,) = (run for run in home.runs() if run.id not in known)
        assert run.is_finished()
        return run

    return press


def test_a_rerun_keeps_the_true_network_unless_it_is_removed(home, cascades, start):
    address = {"dataset": home.keep(cascades.dataset).id, "like": cascades.id}
    rerun = start(visit("train", **address))
    pd.testing.assert_frame_equal(rerun.inputs()[TRUTH], cascades.inputs()[TRUTH])
    assert rerun.metrics()["truth"] == cascades.metrics()["truth"]
    page = control(visit("train", **address), "Remove the true network").click().run()
    assert start(page).inputs() == {}


def test_a_topology_survives_a_refresh_and_reaches_the_run(home, cascades, start):
    page = visit("train", dataset=home.keep(cascades.dataset).id, model="structure", split="time")
    page.file_uploader[0].set_value(("t.csv", b"source,target\na,b\n", "text/csv")).run()
    assert "It must name sequences" in said(page)
    assert control(page, "Start training").disabled
    assert not list(home.folder.rglob("t.csv"))

    page.file_uploader[0].set_value(("t.csv", b"source,target\n1,2\n2,far\n", "text/csv")).run()
    page = visit("train", **(address := dict(page.query_params)))
    assert len(list(home.folder.rglob("t.csv"))) == 1
    assert "1 of the topology’s names: far" in said(page)
    run = start(page)
    assert len(run.inputs()[TOPOLOGY]) == 2
    assert (run.metrics()["topology"]["links"], run.metrics()["split"]["by"]) == (1, "time")
    control(visit("train", **address), "Remove the topology").click().run()
    assert not list(home.folder.rglob("t.csv"))


def test_a_link_to_a_deleted_run_says_whose_settings_these_are(home, cascades):
    page = visit("train", dataset=home.keep(cascades.dataset).id, like="gone")
    assert "There is no run “gone” to start from" in said(page)


def test_the_form_offers_a_new_model_with_only_the_settings_it_reads(home, log_file, monkeypatch):
    monkeypatch.setitem(MODEL_TABLE, "toy", ModelSpec("Toy", "small"))
    home.add_dataset("Alerts", read(log_file, "events"))
    form = visit("train")
    assert "Epochs" in [each.label for each in form.number_input]
    model = control(form, "Model")
    assert model.options[-1] == "Toy: small"
    model.set_value("toy").run()
    assert {"Epochs", "Look-back"} & {each.label for each in form.number_input} == {"Look-back"}


def asked(page):
    return {each.label for each in (*page.number_input, *page.selectbox, *page.text_input)}


def test_topics_are_offered_only_where_the_model_has_them(home, shop_file, monkeypatch):
    home.add_dataset("Shop", read(shop_file, "orders"))  # 40 items in 8 categories

    def has_topics(**address):
        return "Topics" in asked(visit("train", **address))

    assert (has_topics(), has_topics(model="topic")) == (False, True)
    monkeypatch.setitem(BASIC_LIMIT, "item", 30)
    assert has_topics(level="item")
    assert not has_topics(level="item", model="basic")


def test_orders_without_items_are_asked_only_what_the_outlook_reads(home, shop, file):
    orders = shop[["customer_id", "time"]].to_csv(index=False)
    home.add_dataset("Visits", read(file(orders), "orders"))
    assert asked(visit("train")) == {"Data set", "Run name", "Seed", "Backtest as of", "Device"}


def test_warnings_and_refusals_name_no_flag(home, file):
    days = ["1900-01-01", *(f"2024-01-{day:02}" for day in range(1, 29))]
    rows = "".join(f"{n // 2},{day},{it}\n" for n, day in enumerate(days) for it in ("Tea", "Jam"))
    dataset = home.add_dataset("Tiny", read(file(f"customer,date,item\n{rows}"), "orders"))
    assert "--since" in " ".join(dataset.report.warnings)
    page = control(visit("train"), "Start training").click().run()
    assert "A stray time" in said(page)
    assert "Too little data" in page.error[0].value
    assert "--" not in said(page)
    assert home.runs() == []
