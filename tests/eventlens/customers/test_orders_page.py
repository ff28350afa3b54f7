"""The Orders page shows what belongs to the chosen run and customer."""

import json

import pytest

from eventlens.runs.jobs.baskets import Shop
from tests.eventlens.customers.visiting import sound, visit
from tests.visiting import control

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("which", ["first", "backtest", "released"])
def test_each_customer_is_shown_as_in_the_download(request, stored, which):
    run = request.getfixturevalue(which)
    run = run if which == "released" else stored(run)
    shop = Shop.as_trained(run)
    fewest = shop.known.groupby("customer_id", observed=True)["order_id"].nunique().idxmin()
    app = visit(run, "tab=One customer&days=77", page="orders")
    for customer in (shop.ids[1], fewest):
        sound(control(app, "Customer").select(customer).run())
        wanted = shop.baskets[shop.baskets["customer_id"] == customer]
        assert app.slider[0].value == round(wanted["gap_days"].iloc[0])
        shown = app.dataframe[0].value["probability"].tolist()
        assert shown == pytest.approx((100 * wanted["probability"]).tolist(), abs=0.06)


def test_the_baskets_tab_keeps_the_two_kinds_of_test_apart(stored, backtest):
    app = visit(stored(backtest), "tab=Next baskets", page="orders")
    assert ["calendar" in it.value for it in app.subheader] == [True, False, False]
    methods = [set(it.value["method"]) for it in app.dataframe]
    assert ["usual items" in each for each in methods] == [True, False, False]
    assert "New items" in methods[2]


def test_a_difference_without_an_interval_says_so(run):
    manifest = json.loads((path := run.folder / "model/model.json").read_text())
    manifest["metrics"]["comparisons"][0] |= {"low": None, "high": None}
    path.write_text(json.dumps(manifest))
    assert visit(run, page="orders").dataframe[0].value["against"].str.contains("too few").any()


def test_only_a_model_with_topics_offers_them(run, stored, undated):
    tabs = [[tab.label for tab in visit(it, page="orders").tabs] for it in (run, stored(undated))]
    assert ["Topics" in labels for labels in tabs] == [False, True]


def test_topics_come_in_order_when_columns_are_stacked(stored, undated):
    app = visit(stored(undated), "tab=Topics", page="orders")
    stacked = [text.value for column in app.columns for text in column.markdown]
    assert [it for it in stacked if "Topic" in it] == [f"**Topic {n}**" for n in range(1, 6)]


def test_an_order_without_a_date_is_said_to_be_on_a_numbered_day(run, stored, undated):
    def when(run):
        history = visit(run, "tab=One customer", page="orders").dataframe[-1]
        return json.loads(history.proto.columns)["time"].get("type_config", {}).get("format", "")

    assert when(stored(undated)).startswith("day %")
    assert not when(run)
