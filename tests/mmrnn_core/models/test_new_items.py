"""Items that are new to the customer, and fees, in whole fits of shops with planted tastes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mmrnn_core import Config, DataError, check, fit, load
from mmrnn_core.data.history import read_history
from mmrnn_core.data.table import REQUIRED_COLUMNS
from mmrnn_core.evaluation.new_items import evaluate_new_items
from mmrnn_core.models.new_items.links import Links
from mmrnn_core.models.new_items.training import fit_new_items
from mmrnn_core.models.ranker.market import Market

CUT = "2024-05-15"
QUICK = Config(model="decayed-mean", epochs=1, as_of=CUT)


def hobbyists(hobbies):
    """Each keeps to one hobby's items, the first of which sell best, and always pays postage."""
    rng, size = np.random.default_rng(0), 120 // hobbies
    chances = 1 / np.arange(3, size + 3)
    lines = [
        (f"c{customer}", f"{customer}/{day}", day, item)
        for customer in range(160)
        for day in rng.choice(180, 5, replace=False)
        for items in [rng.choice(size, 3, replace=False, p=chances / chances.sum())]
        for item in ["Postage", *(f"{customer % hobbies}-{it}" for it in items)]
    ]
    table = pd.DataFrame(lines, columns=["customer_id", "order_id", "time", "item"])
    return table.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(table["time"], "D"))


def replayed(table, dated=True):
    history = read_history(table.query("item != 'Postage'"), "item")
    orders = history.orders
    market = Market.of(orders, np.ones(len(orders), bool), orders.days.max()) if dated else None
    return fit_new_items(orders, market, history.items, seed=0)[1]


@pytest.fixture(scope="module")
def table():
    return hobbyists(4)


@pytest.fixture(scope="module")
def model(table):
    return fit(table, QUICK)


def test_offers_are_new_follow_the_hobby_and_name_an_own_item(model, table):
    offers, known = model.new_items(table, as_of=CUT), table[table["time"] <= CUT]
    assert offers.merge(known, on=["customer_id", "item"]).empty
    assert offers.groupby("customer_id")["probability"].is_monotonic_decreasing.all()
    assert (
        offers["item"].str[0].astype(int) == offers["customer_id"].str[1:].astype(int) % 4
    ).all()
    partners = offers.assign(item=offers["reason"].str.removeprefix("often bought with "))
    partners = partners[partners["item"] != "popular now"]
    assert (
        len(partners.merge(known[["customer_id", "item"]].drop_duplicates())) == len(partners) > 0
    )


def test_the_backtest_is_that_of_the_offers(model, table):
    later = table[table["time"] > CUT]
    firsts = later[later["time"] == later.groupby("customer_id")["time"].transform("min")]
    hits = model.new_items(table, as_of=CUT).merge(firsts, on=["customer_id", "item"])
    test = model.results.new_items
    assert test.model.hit_rate == pytest.approx(hits["customer_id"].nunique() / test.customers)
    assert test.model.hit_rate > 1.5 * test.best_sellers.hit_rate
    assert test.stated == pytest.approx(test.model.bought, abs=0.03)


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(("hobbies", "verdict"), [(4, "above"), (1, "level")])
def test_it_beats_best_sellers_only_where_tastes_differ(hobbies, verdict, dated):
    test = evaluate_new_items(replayed(hobbyists(hobbies), dated), seed=0)
    assert (test.lead.verdict, test.as_of is not None) == (verdict, dated)


def test_a_round_knows_nothing_of_the_orders_that_it_is_scored_on(table):
    first = replayed(table)[0]
    is_later = table["time"] >= pd.Timestamp(first.day, unit="D")
    second = replayed(table.assign(item=table["item"].mask(is_later, "0-0")))[0]
    np.testing.assert_array_equal(first.features.lifts, second.features.lifts)
    np.testing.assert_allclose(first.features.shelf.sales, second.features.shelf.sales, atol=1e-5)
    assert first.bought.sum() > second.bought.sum()


def test_later_orders_bring_a_launch_and_one_customer_alone_gets_the_same(model, table, tmp_path):
    model.save(tmp_path)
    everyone = load(tmp_path).new_items(table, as_of=CUT)
    alone = model.new_items(table.query("customer_id == 'c0'"), as_of=CUT)
    assert_frame_equal(alone, everyone.query("customer_id == 'c0'"), atol=1e-5)
    hobby = table[table["item"].str.startswith("0-")]
    launch = hobby[hobby["time"] > "2024-06-01"].drop_duplicates("order_id").assign(item="Kite")
    offered = model.new_items(pd.concat([table, launch])).query("item == 'Kite'")
    assert len(offered) > 5
    assert offered["customer_id"].isin(hobby["customer_id"]).all()
    assert not offered["customer_id"].isin(launch["customer_id"]).any()


def test_fees_are_set_aside_unless_asked_for(model, table, tmp_path):
    model.save(tmp_path)
    tipped = pd.concat([table, table.drop_duplicates("order_id").assign(item="Tip")])
    assert model.results.fees == ["Postage"]
    assert model.results.data.items == 120
    assert_frame_equal(load(tmp_path).next_baskets(tipped), model.next_baskets(table))
    assert not model.next_baskets(table)["item"].eq("Postage").any()
    assert model.with_fees().next_baskets(table, top=3)["item"].eq("Postage").mean() > 0.2
    with pytest.raises(DataError, match="set aside"):
        model.item_chances(table, "Postage")


def test_the_user_corrects_what_is_set_aside(table):
    model = fit(table, replace(QUICK, as_of=None, set_aside="0-0", keep=["Postage"]))
    assert model.results.fees == ["0-0"]
    assert {"Postage", "0-0"} & set(model.next_baskets(table)["item"]) == {"Postage"}
    with pytest.raises(DataError, match="Similar: “Postage”"):
        check(table, Config(keep=["POSTAGE"]))


def test_items_are_linked_by_orders_by_rare_words_and_by_what_their_buyers_go_on_to():
    baskets = [["Red mug", "Red kite"], ["Red tea pot"]] * 3 + [["Red tea cosy"], ["Red rug"]] * 3
    lines = [(at // 2, at, at % 2, item) for at, items in enumerate(baskets) for item in items]
    history = read_history(pd.DataFrame(lines, columns=REQUIRED_COLUMNS), "item")
    links = Links.of(history.orders, None, history.items)
    names = history.items[links.items].str.removeprefix("Red ")
    by_order, by_name, by_buyers = (
        pd.DataFrame(it, names, names) for it in links.towards(links.items)
    )
    assert list(names[by_order.loc["mug"] > 0]) == ["kite"]
    assert list(names[by_name.loc["tea pot"] > 0]) == ["tea cosy"]
    assert list(names[by_buyers.loc["tea cosy"] > 0]) == ["rug"]


def test_a_shop_that_has_fallen_quiet_is_tested_on_its_busier_days(table):
    stragglers = table.head(4).assign(order_id="late", time=pd.Timestamp("2024-09-30"))
    assert len(replayed(pd.concat([table, stragglers]))[0].bought) > 30


def test_where_nobody_tries_anything_new_the_chances_say_so(table):
    subscribed = table.assign(item=table["customer_id"].str[-1])
    test = evaluate_new_items(replayed(subscribed), seed=0)
    assert (test.model.bought, test.lead.verdict) == (0, "level")
    assert test.stated < 0.01


def test_one_product_with_postage_is_refused_for_that_reason(table):
    with pytest.raises(DataError, match="postage or a fee"):
        check(table.assign(item=table["item"].where(table["item"] == "Postage", "Box")), Config())
