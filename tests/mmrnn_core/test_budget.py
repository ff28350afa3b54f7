"""Revenue, the budget and the win-back list, on shops whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import hyp2f1

from mmrnn_core import fit_outlook, load_outlook
from mmrnn_core.data.history import read_visits
from mmrnn_core.data.table import GUEST, until
from mmrnn_core.models.pace import Pace
from mmrnn_core.models.spending import gamma_gamma
from mmrnn_core.models.timing import BgNbd
from tests.mmrnn_core.regulars import purchases
from tests.mmrnn_core.shops import planted_shop

CUT = "2025-10-31"


@pytest.fixture(scope="module")
def orders():
    """November and December are twice as busy, and two guests spend 10 each on every day."""
    shop = planted_shop(1000, christmas=2).astype({"customer_id": "str", "order_id": "str"})
    guests = purchases({GUEST: np.repeat(np.arange(730), 2)}).assign(amount=10.0)
    return pd.concat([shop, guests], ignore_index=True)


@pytest.fixture(scope="module")
def outlook(orders):
    return fit_outlook(orders, as_of=CUT)


def test_a_second_christmas_is_foreseen(outlook):
    test = outlook.results.backtests[-1]
    total = test.total("all", "revenue")
    assert (test.days, total.expected > 1.5 * total.before) == (60, True)
    assert total.expected == pytest.approx(total.actual, rel=0.2)
    assert test.revenue[0].rmse < min(it.rmse for it in test.revenue[1:])


def test_the_backtest_agrees_with_sums_by_hand(outlook, orders):
    stated = outlook.predict(orders, as_of=CUT).set_index("customer_id")["expected_revenue"]
    months = {
        name: orders.query(days).groupby("customer_id")["amount"].sum()
        for name, days in {
            "came": "'2025-11-01' <= time <= '2025-11-30'",
            "before": "'2025-10-02' <= time <= '2025-10-31'",
        }.items()
    }
    came, before = (it.reindex(stated.index, fill_value=0) for it in months.values())
    test = outlook.results.backtest
    errors = {it.method: it.rmse for it in test.revenue}
    assert errors["outlook"] == pytest.approx(((stated - came) ** 2).mean() ** 0.5, rel=1e-4)
    assert errors["period-before"] == pytest.approx(((before - came) ** 2).mean() ** 0.5)
    actual = [test.total(line, "revenue").actual for line in ("known", "guests", "all")]
    assert actual == pytest.approx([came.sum(), 600, months["came"].sum()])
    assert (
        test.total("new", "buyers").actual == len(months["came"].index.difference(stated.index)) - 1
    )


def test_the_lines_and_the_periods_add_up_to_the_totals(outlook, orders):
    budget = outlook.budget(orders, as_of=CUT)
    revenue = budget.totals.pivot(index="days", columns="customers", values="revenue")
    assert revenue["guests"].tolist() == pytest.approx([600, 1800, 3600], rel=0.02)
    assert revenue["all"].tolist() == pytest.approx(
        revenue.drop(columns="all").sum(axis=1), abs=0.1
    )
    months = budget.periods.query("is_forecast and customers == 'all'")["revenue"]
    assert months.cumsum().iloc[[0, 2, 5]].tolist() == pytest.approx(revenue["all"], abs=0.1)
    assert months.iloc[1] > 1.4 * months.iloc[3]  # December and February


def test_a_mistyped_early_year_is_not_the_shops_opening(outlook, orders):
    recent = orders[orders["time"] >= "2025-03-01"]
    mistyped = pd.concat([recent, purchases({"typo": [-3000]}).assign(amount=40.0)])
    clean, budget = (outlook.budget(it, as_of=CUT) for it in (recent, mistyped))
    assert budget.periods["first_day"].min() == clean.periods["first_day"].min()
    for column in ("revenue", "revenue_high"):
        assert budget.totals[column].tolist() == pytest.approx(clean.totals[column], rel=0.01)


def test_revenue_is_net_of_the_returns_that_were_known(outlook):
    lines = purchases({"ann": [600, 630, 660, 680]}).assign(item="tea", quantity=[1, 1, 1, -1])
    lines["amount"] = 30.0 * lines["quantity"]
    past = [outlook.predict(lines, as_of=day)["past_revenue"].item() for day in (CUT, "2025-12-01")]
    assert past == [90, 60]


def test_the_win_back_list_puts_the_large_lapsed_regular_first(outlook):
    weekly = np.arange(400, 550, 7)
    days = {"large": weekly, "small": weekly, "twice": [400, 420], "once": [400]}
    lines = purchases(days | {"active": np.arange(400, 670, 7), "new": [668]})
    lines["amount"] = np.where(lines["customer_id"] == "large", 400.0, 40.0)
    lapsed = outlook.win_back(lines, as_of=CUT).set_index("customer_id")
    assert lapsed["group"].to_dict() == {
        "large": "lapsed regular",
        "small": "lapsed regular",
        "twice": "bought twice",
        "once": "bought once",
    }
    assert lapsed.index[:2].tolist() == ["large", "small"]
    risk = lapsed["revenue_at_risk"]
    assert risk["large"] / risk["small"] == pytest.approx(10, rel=0.15)


def test_each_status_is_checked_against_who_came_back(outlook, orders):
    then = outlook.predict(orders, as_of=CUT)
    came = then["customer_id"].isin(orders.loc[orders["time"] > CUT, "customer_id"])
    shares = {it.status: it.actual for it in outlook.results.backtests[-1].statuses}
    assert shares == pytest.approx(came.groupby(then["status"], observed=True).mean().to_dict())
    assert shares["probably gone"] < 0.25 < shares["overdue"] < shares["on schedule"]


def test_a_refresh_follows_the_shops_pace_and_only_the_whole_shops(tmp_path):
    shop = planted_shop(300, days=240)
    before = until(shop, "2024-06-30")
    fit_outlook(before).save(tmp_path)
    outlook = load_outlook(tmp_path)
    slump = shop[(shop["time"] <= "2024-06-30") | (shop["order_id"] % 3 == 0)]
    stale, fresh = (it.predict(slump) for it in (outlook, outlook.refreshed(slump)))
    usual = outlook.predict(before)["expected_revenue"].sum()
    assert fresh["expected_revenue"].sum() == pytest.approx(usual / 3, rel=0.35)
    assert fresh["probability"].sum() < 0.75 * stale["probability"].sum()
    assert outlook.refreshed(slump[slump["customer_id"].astype("str") < "c2"]) is outlook

    # Another horizon is tested by the saved model that missed enough days.
    retested = outlook.retest(before, days=45)
    assert (retested.as_of, retested.days) == (outlook.results.backtests[1].as_of, 45)


@pytest.mark.parametrize("growth", [0.3, 3])
def test_a_steady_trend_is_carried_on(growth):
    rates = 30 * growth ** (np.arange(490) / 365)
    counts = np.random.default_rng(0).poisson(rates[:400])
    assert Pace.fit(counts, counts).daily(90).sum() == pytest.approx(rates[400:].sum(), rel=0.08)


def test_gamma_gamma_finds_the_true_posterior_means():
    rng, (p, q, gamma) = np.random.default_rng(0), (6, 4, 15)
    counts = rng.integers(1, 6, 3000)
    lines = purchases({f"{it:04}": range(count) for it, count in enumerate(counts)})
    lines["amount"] = rng.gamma(p, 1 / np.repeat(rng.gamma(q, 1 / gamma, 3000), counts))
    totals = lines.groupby("customer_id")["amount"].sum().to_numpy()
    true = p * (gamma + totals) / (p * counts + q - 1)
    assert gamma_gamma(read_visits(lines)) == pytest.approx(true, rel=0.08)


def test_bg_nbds_expected_visits_are_those_of_its_closed_form():

    model, days = BgNbd(r=0.8, alpha=30, a=1.5, b=4), 90
    visits = read_visits(purchases({"a": [0], "b": [0, 40, 70], "c": range(0, 200, 10)}))
    r, alpha, a, b, x = model.r, model.alpha, model.a, model.b, np.array([0, 2, 19])
    age, last = 190, np.array([0, 70, 190])
    rest = hyp2f1(r + x, b + x, a + b + x - 1, days / (alpha + age + days))
    rest *= ((alpha + age) / (alpha + age + days)) ** (r + x)
    exact = model.alive(x, last, age) * (a + b + x - 1) / (a - 1) * (1 - rest)
    assert model.expected_visits(visits, days) == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("amounts", [0.0, np.nan, -5.0])
def test_a_tiny_shop_with_odd_amounts_has_a_finite_budget(amounts):
    lines = purchases({f"c{it}": [it, it + 3, it + 9] for it in range(8)}).assign(amount=amounts)
    lines.loc[0, "amount"] = 0
    totals = fit_outlook(lines).budget(lines, as_of="2024-01-21")
    assert np.isfinite(totals.totals.drop(columns="customers")).all(axis=None)
