import json
from io import StringIO

import pandas as pd
import pytest

from eventlens.runs import StoreError
from eventlens.runs.jobs.history import history, refreshes, undo_refresh

pytestmark = pytest.mark.slow

COLUMNS = "customer_id,last_order,days_since,usual_gap,probability,expected_orders,status"


def table(printed):
    return pd.read_csv(StringIO(printed.out))


def test_the_stored_outlook_is_that_of_the_file_read_without_flags(eventlens, exports, first):
    printed = eventlens("outlook", first, exports / "first.csv")
    assert printed.out == (first / "outlook.csv").read_text()
    assert printed.out.startswith(COLUMNS + ",past_revenue,expected_revenue\n")
    assert "Warning" not in printed.err
    baskets = eventlens("forecast", first, exports / "first.csv")
    assert baskets.out == (first / "next_baskets.csv").read_text()
    offers = eventlens("forecast", first, exports / "first.csv", "--new-items")
    assert offers.out == (first / "new_items.csv").read_text()
    assert "best sellers" in offers.err


@pytest.mark.parametrize("command", ["outlook", "forecast"])
def test_a_week_stands_alone_unless_it_joins_the_history(eventlens, exports, first, command):
    alone = eventlens(command, first, exports / "week.csv")
    assert set(table(alone)["customer_id"]) == set(pd.read_csv(exports / "week.csv")["Who"])
    assert "--with-history" in alone.err
    joined = eventlens(command, first, exports / "week.csv", "--with-history")
    pd.testing.assert_frame_equal(
        table(joined), table(eventlens(command, first, exports / "whole.csv"))
    )


def test_a_backtest_forecasts_as_a_run_that_never_had_the_later_orders(backtest, first, stored):
    assert (backtest / "outlook.csv").read_text() == (first / "outlook.csv").read_text()
    baskets = [pd.read_csv(each / "next_baskets.csv") for each in (backtest, first)]
    pd.testing.assert_frame_equal(*baskets)
    metrics = stored(backtest).metrics()
    assert metrics["backtest"]["as_of"] == metrics["outlook"]["backtest"]["as_of"] == "2024-04-30"
    assert metrics["outlook"]["backtest"]["days"] == 7


@pytest.mark.parametrize(
    ("as_of", "said"),
    [
        ("2024-04-30", "ordered in the 7 days after 2024-04-30"),
        ("2024-04-01", "this is no test of it"),
        ("2024-06-01", "nobody is taken to have ordered since"),
    ],
)
def test_an_outlook_as_of_a_date_says_what_it_is_worth(eventlens, exports, first, as_of, said):
    printed = eventlens("outlook", first, exports / "whole.csv", "--as-of", as_of, "--days", 7)
    assert said in printed.err
    outlook = table(printed)
    days = pd.to_datetime(outlook["last_order"]) + pd.to_timedelta(outlook["days_since"], "D")
    assert set(days) == {pd.Timestamp(as_of)}


def test_a_refresh_counts_each_order_once_and_can_be_undone(eventlens, exports, run):
    before = eventlens("customers", run.folder).out
    orders = {name: set(pd.read_csv(exports / f"{name}.csv")["Ref"]) for name in ("first", "week")}
    added = eventlens("refresh", run.folder, exports / "week.csv")
    assert f"{len(orders['week'] - orders['first'])} new orders" in added.err
    assert "nothing was added" in eventlens("refresh", run.folder, exports / "whole.csv").err
    assert len(history(run)[0]) == len(pd.read_csv(exports / "whole.csv"))
    whole = table(eventlens("outlook", run.folder, exports / "whole.csv"))
    pd.testing.assert_frame_equal(table(eventlens("customers", run.folder))[list(whole)], whole)

    (refresh,) = refreshes(run)
    undo_refresh(run, refresh.id)
    assert eventlens("customers", run.folder).out == before
    with pytest.raises(StoreError, match="no longer the latest"):
        undo_refresh(run, refresh.id)


def test_the_budget_is_the_customers_sum_after_the_months_before(eventlens, exports, first):
    printed = eventlens("budget", first, "--days", 45)
    assert "In the 45 days after 2024-04-30" in printed.err
    totals = table(printed).set_index("customers")
    customers = table(eventlens("customers", first, "--days", 45))
    assert totals.loc["known", "revenue"] == pytest.approx(
        customers["expected_revenue"].sum(), 1e-3
    )
    lines = pd.read_csv(exports / "first.csv")
    assert customers["past_revenue"].sum() == lines["Amount"].sum()
    past = table(eventlens("budget", first, "--periods")).query("~is_forecast")
    april = past.query("first_day == '2024-04-01' and customers == 'all'")
    assert april["revenue"].item() == lines.loc[lines["When"].str.contains("/04/"), "Amount"].sum()
    lapsed = table(eventlens("customers", first, "--win-back"))
    assert lapsed["revenue_at_risk"].is_monotonic_decreasing
    assert 0 < len(lapsed) < len(customers)


def test_a_strange_file_is_warned_of(eventlens, file, run):
    strange = file("Who,Ref,When,What,Town\nZ1,1,01/07/2024,Kite,Oslo\n")
    assert "100" in eventlens("forecast", run.folder, strange).err
    said = eventlens("refresh", run.folder, strange).err
    assert "no order in the 61 days before 2024-07-01" in said
    assert "knew none of the customers" in said


def test_a_mailing_list_is_filtered_and_offers_goods(eventlens, first):
    everyone = table(eventlens("customers", first, "--all-items", "--top", 10))
    assert (everyone.filter(regex="^item") == "Postage").any(axis=1).mean() > 0.9
    assert "Postage" not in (first / "next_baskets.csv").read_text()
    assert "set aside" in eventlens("customers", first, "--item", "Postage", status=2).err
    asked = ["--status", "due", "--status", "overdue", "--where", "Town==Bergen", "--top", 2]
    some = table(eventlens("customers", first, *asked))
    wanted = everyone.query("status in ['due', 'overdue'] and customer_id >= 'C21'")
    assert some["customer_id"].tolist() == wanted["customer_id"].tolist() != []
    assert set(some["Town"]) == {"'=Bergen"}
    assert some["item_1"].str.startswith("Item").all()
    assert some["item_2_reason"].notna().all()
    assert "item_3" not in some
    offers = pd.read_csv(first / "new_items.csv").query("rank == 2").set_index("customer_id")
    assert some["new_item_2"].tolist() == offers["item"][some["customer_id"]].tolist()


def test_an_items_buyers_are_everyone_and_new_is_true(eventlens, exports, first):
    buyers = table(said := eventlens("customers", first, "--item", "Item 03"))
    assert f"about {buyers['buy_probability'].sum():.0f} of {len(buyers)} customers" in said.err
    lines = pd.read_csv(exports / "first.csv")
    assert set(buyers["customer_id"]) == set(lines["Who"])
    assert set(buyers.query("~new")["customer_id"]) == set(lines.query("What == 'Item 03'")["Who"])
    assert buyers["buy_probability"].is_monotonic_decreasing
    assert (buyers["buy_probability"] <= buyers["probability"]).all()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--status", "late"], "no status “late”"),
        (["--where", "City=Oslo"], "They have “Town”"),
        (["--where", "Town=oslo"], "“Oslo”"),
        (["--item", "item 03"], "Similar: “Item 03”"),
    ],
)
def test_a_mistyped_filter_names_what_there_is(eventlens, first, flags, cause):
    assert cause in eventlens("customers", first, *flags, status=2).err


def test_purchases_without_items_have_an_outlook_alone(eventlens, exports, itemless, tmp_path):
    assert list(table(eventlens("customers", itemless))) == [*COLUMNS.split(","), "Town"]
    assert not (itemless / "next_baskets.csv").exists()
    assert "no items" in eventlens("forecast", itemless, exports / "week.csv", status=2).err
    eventlens("export", itemless, "--out", tmp_path / "run.zip")
    eventlens("import", tmp_path / "run.zip")


def test_gaps_without_dates_say_why_there_is_no_outlook(eventlens, shop, tmp_path):
    gaps = shop.assign(time=shop.groupby("customer_id")["time"].rank(method="dense"))
    gaps = gaps.rename(columns={"time": "order_number"}).assign(days_since_prior_order=3)
    gaps.head(1500).to_csv(path := tmp_path / "gaps.csv", index=False)
    said = eventlens("baskets", path, "--out", out := tmp_path / "run", "--epochs", 1).err
    assert "have no dates" in said
    assert not (out / "outlook.csv").exists()
    for command in (["outlook"], ["refresh"], ["forecast", "--with-history"]):
        assert " dates" in eventlens(*command, out, path, status=2).err
    for command in (["budget"], ["customers", "--win-back"]):
        assert " dates" in eventlens(*command, out, status=2).err
    assert table(eventlens("customers", out))["item_1"].notna().all()


def test_a_run_of_the_first_release_has_lists_too(eventlens, released):
    listed = table(eventlens("customers", released.folder))
    assert set(listed["customer_id"]) == set(released.dataset.table()["customer_id"])
    assert listed[["probability", "item_1"]].notna().all(axis=None)


def test_a_simulated_shop_records_what_was_planted(eventlens, tmp_path):
    eventlens("simulate", "orders", "--out", tmp_path, "--customers", 9, "--kappa", 0.25)
    planted = json.loads((tmp_path / "planted.json").read_text())
    assert (planted["kappa"], planted["t0"], planted["customers"]) == (0.25, 1, 9)
