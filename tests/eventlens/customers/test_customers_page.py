import re

import pandas as pd
import pytest

from eventlens.runs.jobs.baskets import Shop
from eventlens.runs.jobs.history import history, refreshes
from eventlens.ui.text import plain
from tests.eventlens.customers.visiting import sound, visit
from tests.visiting import said

pytestmark = pytest.mark.slow

TABS = ["Whom to contact", "Who will buy an item", "Add later orders", "Backtest"]


def contacts(run, query=""):
    return visit(run, f"tab={TABS[0]}&{query}")


def test_the_page_opens_with_the_budget_and_it_follows_an_upload(run, exports):
    app, budget = visit(run), Shop.of(run).budget.totals.query("customers == 'all'")
    assert [it.label for it in app.metric] == [
        f"Revenue in the {days} days after 2024-04-30" for days in (30, 90, 180)
    ]
    shown = [float(re.sub(r"\D", "", it.value)) for it in app.metric]
    assert shown == pytest.approx(budget["revenue"].tolist(), rel=0.005)
    assert {"Known customers", "New customers", "All"} == set(app.dataframe[0].value["customers"])
    assert "BG/NBD with Gamma-Gamma" in set(app.dataframe[2].value["method"])
    upload(run, (exports / "week.csv").read_text())
    assert visit(run, "measure=buyers").metric[0].label.endswith("2024-05-07")


def test_the_win_back_list_is_sorted_by_risk_and_filtered_by_group(run):
    everyone = visit(run, "tab=Win back").dataframe[0].value
    assert everyone["revenue_at_risk"].is_monotonic_decreasing
    assert everyone["last_order"].notna().all()
    some = visit(run, "tab=Win back&group=bought twice").dataframe[0].value
    assert set(some["group"]) < set(everyone["group"])


def test_the_list_is_the_stored_outlook_filtered_and_sorted(run):
    outlook = pd.read_csv(run.folder / "outlook.csv")
    assert (
        contacts(run).dataframe[0].value["customer_id"].tolist() == outlook["customer_id"].tolist()
    )
    asked = "status=overdue&status=due&by=Town&where.Town=Oslo&sort=days_since"
    shown = contacts(run, asked).dataframe[0].value
    wanted = outlook.query("status in ['due', 'overdue'] and customer_id < 'C21'")
    assert sorted(shown["customer_id"]) == sorted(wanted["customer_id"]) != []
    assert shown["days_since"].is_monotonic_decreasing


def test_a_ticked_customer_has_reasons_until_filtered_away(run):
    heading, first, *_ = (it.value for it in contacts(run, "customer=C07").markdown[1:])
    basket = pd.read_csv(run.folder / "next_baskets.csv").query("customer_id == 'C07'")
    item = basket.query("item != 'Postage'").iloc[0]
    assert "C07" in heading
    assert all(text in first for text in (item["item"], plain(item["reason"])))
    assert len(contacts(run, "customer=C07&search=C08").markdown) == 1


def test_the_horizon_reaches_both_lists(run):
    for tab, column in zip(TABS, ["probability", "buy_probability"], strict=False):
        week, month = (visit(run, f"tab={tab}&days={days}").dataframe[0].value for days in (7, 30))
        assert week[column].sum() < month[column].sum()


def test_one_upload_refreshes_the_lists_and_can_be_removed(run, exports):
    app = visit(run, f"tab={TABS[2]}")
    week = ("week.csv", (exports / "week.csv").read_bytes(), "text/csv")
    sound(app.file_uploader[0].set_value([week]).run())
    assert any("as of 2024" in it.value for it in app.success)
    sound(app.file_uploader[0].set_value([week]).run())
    assert "nothing was added" in app.info[0].value
    assert len(refreshes(run)) == 1
    assert plain("after 2024-05-07") in contacts(run).markdown[0].value

    sound(next(it for it in app.button if "remove" in it.label).click().run())
    assert refreshes(run) == []
    assert plain("after 2024-04-30") in contacts(run).markdown[0].value


def upload(run, text):
    app = visit(run, f"tab={TABS[2]}")
    return app.file_uploader[0].set_value([("later.csv", text.encode(), "text/csv")]).run()


def test_an_upload_stores_only_the_rows_that_the_runs_filter_keeps(stored, oslo):
    run = stored(oslo)
    rows = ["Ada,1,02/05/2024,Oslo,ada@x", "Zed,2,02/05/2024,Bergen,zed@x", "Yan,3,soon,Oslo,yan@x"]
    app = sound(upload(run, "\n".join(["Who,Ref,When,Town,Mail", *rows])))
    assert "Ada" in set(history(run)[0]["customer_id"])
    assert "--" not in said(app)
    for name in ("later_orders.parquet", "refreshes.parquet"):
        table = run.read_table(name)
        categories = [list(it.cat.categories) for _, it in table.select_dtypes("category").items()]
        held = table.to_csv() + str(categories)
        assert not [it for it in ("Zed", "zed@x", "Bergen", "Yan", "soon") if it in held]


@pytest.mark.parametrize(
    "text", ["Who,Ref,When,Town\nZed,2,02/05/2024,Bergen\n", "Colour,Size\nred,large\n"]
)
def test_a_refused_upload_is_not_stored_and_names_no_flag(home, stored, oslo, text):
    run = stored(oslo)
    visit(run)
    before = {path: path.read_bytes() for path in home.folder.rglob("[!.]*.*") if path.is_file()}
    app = upload(run, text)
    assert app.error
    assert "--" not in said(app)
    after = {path: path.read_bytes() for path in home.folder.rglob("[!.]*.*") if path.is_file()}
    assert after == before


def test_a_backtest_scores_the_outlook_the_baskets_and_an_items_buyers(stored, backtest):
    run = stored(backtest)
    app = visit(run, "tab=Backtest&days=5")
    assert {"BG/NBD", "Recency"} <= set(app.dataframe[0].value["method"])
    assert any("usual items" in it.value for it in (*app.success, *app.warning))
    assert "bought it most often" in visit(run, f"tab={TABS[1]}").caption[-1].value


@pytest.mark.parametrize("tab", ["Budget", "Win back", *TABS])
def test_a_run_of_the_first_release_opens(released, tab):
    assert [each.label for each in visit(released, f"tab={tab}").tabs if each.children] == [tab]


def test_a_run_without_items_opens_wherever_runs_are_shown(stored, itemless, run):
    bare = stored(itemless)
    assert [each.label for each in visit(bare).tabs] == ["Budget", TABS[0], "Win back", *TABS[2:]]
    assert "no price or amount" in said(visit(bare))
    assert "no items" in visit(bare, page="orders").info[0].value
    assert visit(bare, f"runs={bare.id}&runs={run.id}", page="runs").dataframe
    assert visit(bare, page="start").header


def test_new_items_are_the_stored_ones_beside_their_test(run):
    app = visit(run, "tab=New items&top=2&search=C07")
    stored = pd.read_csv(run.folder / "new_items.csv").query("customer_id == 'C07' and rank <= 2")
    assert app.dataframe[-1].value["item_name"].tolist() == stored["item"].tolist() != []
    assert "best sellers" in said(app)


def test_an_older_run_says_how_to_get_new_items(released):
    assert "Train it again" in said(visit(released, "tab=New items"))


def test_postage_is_named_as_set_aside_and_has_no_buyers(run):
    assert any("Set aside" in it.value and "Postage" in it.value for it in contacts(run).caption)
    items = visit(run, f"tab={TABS[1]}").selectbox[1].options
    assert sorted(items) == [f"Item {number:02}" for number in range(1, 25)]
