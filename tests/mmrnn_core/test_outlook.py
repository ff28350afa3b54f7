import numpy as np
import pandas as pd
import pytest

from mmrnn_core import DataError, fit_outlook, load_outlook
from mmrnn_core.data.history import read_visits
from mmrnn_core.data.table import until
from mmrnn_core.models.timing import BgNbd
from mmrnn_core.statuses import Norms
from tests.mmrnn_core.regulars import purchases, regulars

CUT, TODAY = "2024-10-31", "2024-12-30"


def kept_pace(gap, since, orders):
    return 364 - since - gap * np.arange(orders)


CASES = purchases(
    {
        "just came": kept_pace(30, 2, 8),
        "due": kept_pace(30, 28, 8),
        "late": kept_pace(7, 11, 20),
        "left": kept_pace(7, 200, 20),
        "first order": [361],
        "came once long ago": [100],
    }
)


@pytest.fixture(scope="module")
def orders():
    return regulars(300)


@pytest.fixture(scope="module")
def outlook(orders):
    return fit_outlook(orders, as_of=CUT)


def by_method(backtest, measure):
    return {row["method"]: row[measure] for row in backtest["methods"]}


def test_planted_customers_get_their_status_and_chance(outlook):
    week = outlook.predict(CASES, days=7, as_of=TODAY).set_index("customer_id")
    assert week["status"].to_dict() == {
        "just came": "on schedule",
        "due": "due",
        "late": "overdue",
        "left": "probably gone",
        "first order": "new",
        "came once long ago": "bought once",
    }
    assert week.loc["due", "probability"] > 0.4
    assert week.loc[["just came", "left"], "probability"].max() < 0.1
    assert week.loc["due", ["days_since", "usual_gap"]].tolist() == [28, 30]
    assert week.loc["due", "last_order"] == pd.Timestamp("2024-12-02")
    assert np.isnan(week.loc["first order", "usual_gap"])


def test_a_long_silence_means_gone_even_if_nobody_left_in_training():
    loyal = fit_outlook(regulars(60, leaving=0, jitter=0.02), as_of=CUT)
    left = loyal.predict(CASES, as_of=TODAY).set_index("customer_id").loc["left"]
    assert left["status"] == "probably gone"
    assert left["probability"] < 0.15


def test_a_short_history_still_gives_everybody_90_days_to_come_back():
    norms = Norms.of(read_visits(purchases({f"c{it}": range(it, 60, 3) for it in range(9)})))
    assert (norms.long_gap, norms.return_rate) == (90, 1)


def test_it_beats_its_baselines_and_its_chances_come_true(outlook):
    backtest = outlook.metrics["backtest"]
    assert all(row["high"] < 0 for row in backtest["comparisons"])
    assert by_method(backtest, "auc")["outlook"] > 0.9
    assert backtest["expected_orders"] == pytest.approx(backtest["orders"], rel=0.15)
    stated = sum(row["customers"] * row["stated"] for row in backtest["statuses"])
    assert stated == pytest.approx(backtest["ordered"], rel=0.1)


def test_the_backtest_agrees_with_a_count_by_hand(outlook, orders):
    stated = outlook.predict(orders, as_of=CUT).set_index("customer_id")["probability"]
    came = stated.index.isin(orders.query("'2024-11-01' <= time <= '2024-11-30'")["customer_id"])
    backtest = outlook.metrics["backtest"]
    assert backtest["ordered"] == came.sum()
    assert by_method(backtest, "brier")["outlook"] == pytest.approx(((stated - came) ** 2).mean())
    assert outlook.backtest(orders, as_of=CUT) == backtest


def test_nothing_after_the_date_reaches_the_model(outlook, orders):
    other_future = pd.concat([until(orders, CUT), purchases({"c1": range(310, 330)})])
    other = fit_outlook(other_future, as_of=CUT)
    pd.testing.assert_frame_equal(
        other.predict(until(orders, CUT)), outlook.predict(orders, as_of=CUT)
    )


@pytest.mark.slow
def test_without_a_date_the_test_is_of_a_model_that_missed_the_last_days(orders):
    assert (
        fit_outlook(orders).metrics["backtest"]
        == fit_outlook(orders, as_of="2024-11-30").metrics["backtest"]
    )


def test_chances_grow_with_the_horizon_and_statuses_stay(outlook, orders):
    tables = [
        outlook.predict(orders, days=d).set_index("customer_id") for d in (1, 7, 30, 90, 3650)
    ]
    chances = pd.concat([table["probability"] for table in tables], axis=1).to_numpy()
    assert (np.diff(chances) >= 0).all()
    assert ((chances >= 0) & (chances <= 1)).all()
    assert all((table["expected_orders"] >= table["probability"]).all() for table in tables)
    assert tables[0]["status"].to_dict() == tables[-1]["status"].to_dict()


def test_a_customers_row_does_not_depend_on_the_others_or_on_saving(outlook, orders, tmp_path):
    outlook.save(tmp_path)
    some = orders[orders["customer_id"].isin(["c3", "c4"])].sample(frac=1, random_state=0)
    whole = outlook.predict(orders).query("customer_id in ['c3', 'c4']").reset_index(drop=True)
    pd.testing.assert_frame_equal(load_outlook(tmp_path).predict(some, as_of=TODAY), whole)


def test_a_day_is_the_shops_own(outlook):
    evening = CASES.assign(time=CASES["time"] + pd.Timedelta(hours=26), utc_offset=-300)
    pd.testing.assert_frame_equal(outlook.predict(evening), outlook.predict(CASES))
    assert len(until(evening, "2024-12-02")) == len(until(CASES, "2024-12-02"))


def test_bg_nbd_recovers_the_chances_of_its_own_process():
    rng, days = np.random.default_rng(0), {}
    for customer in range(3000):
        gaps = rng.exponential(1 / rng.gamma(2, 1 / 80), min(rng.geometric(rng.beta(1, 6)), 80))
        times = rng.uniform(0, 200) + np.cumsum(np.append(0, gaps))
        days[str(customer)] = times[times < 425]
    visits = read_visits(purchases(days))
    cut = visits.end - 60
    fitted = BgNbd.fit(known := visits.until(cut))
    assert fitted.r / fitted.alpha == pytest.approx(2 / 80, rel=0.1)
    assert fitted.a / (fitted.a + fitted.b) == pytest.approx(1 / 7, rel=0.25)
    stated, came = fitted.chances(known, 60), visits.following(cut, 60)[1] > 0
    thirds = pd.Series(stated - came).groupby(pd.qcut(stated, 3, labels=False)).mean()
    assert thirds.abs().max() < 0.04


@pytest.mark.parametrize(
    ("change", "asked", "cause"),
    [
        (lambda it: it.assign(time=np.arange(len(it))), {}, "have no dates"),
        (lambda it: it.drop_duplicates("customer_id"), {}, "two different days"),
        (lambda it: it, {"as_of": "2023-01-01"}, "Nobody had ordered"),
        (lambda it: it, {"as_of": TODAY}, "nothing to test against"),
        (lambda it: it, {"as_of": "31/10/2024"}, "not a date"),
        (lambda it: it, {"days": 0}, "days must be"),
        (lambda it: it, {"days": 10**6}, "at most 3,650"),
    ],
)
def test_refusals_name_the_cause(orders, change, asked, cause):
    with pytest.raises(ValueError, match=cause):
        fit_outlook(change(orders), **asked)


def test_a_model_is_not_tested_on_days_that_it_saw(outlook, orders):
    with pytest.raises(DataError, match=f"learned from orders up to {CUT}"):
        outlook.backtest(orders, as_of="2024-09-01")
