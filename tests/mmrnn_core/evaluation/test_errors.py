import numpy as np
import pandas as pd
import pytest

from eventlens.charts.orders import Curve, error_by_gap
from mmrnn_core.evaluation.errors import HeldOut


def held_out(count, cap=None):
    rng = np.random.default_rng(0)
    days = rng.exponential(12 if cap else 70, count).astype(int).clip(max=cap)
    errors, lstm = rng.random((2, count))
    table = HeldOut(np.arange(count), days, cap).by_gap(errors, lstm)
    return table, pd.DataFrame({"day": days, "error": errors, "difference": errors - lstm})


@pytest.mark.parametrize(("count", "cap"), [(40, None), (600, 30), (3000, None)])
def test_a_pooled_point_is_that_of_its_orders(count, cap):
    table, orders = held_out(count, cap)
    assert table["orders"].sum() == count
    assert table["orders"].min() >= 30
    for point in table.itertuples():
        ends = [int(day) for day in point.label.rstrip("+").split("–")]
        own = orders[orders["day"].between(ends[0], ends[-1])]
        spreads = [own["error"].std(), own["error"].sem(), own["difference"].sem()]
        assert (point.orders, point.gap_days) == (len(own), round(own["day"].mean(), 1))
        assert [point.mean_error, point.difference] == pytest.approx(own.mean().tolist()[1:])
        assert [point.std, point.error_se, point.difference_se] == pytest.approx(spreads)


def test_each_day_with_orders_enough_has_a_point():
    assert held_out(200_000, 30)[0]["label"].tolist() == [*map(str, range(30)), "30+"]
    days = np.repeat([1, 2, 3, 4, 9, 20], [30, 50, 10, 25, 30, 5])
    table = HeldOut(np.arange(150), days, None).by_gap(np.ones(150), None)
    assert table["label"].tolist() == ["1", "2", "3–4", "9–20"]


def test_copies_of_a_customers_order_do_not_narrow_the_band():
    def band(copies):
        errors = np.repeat(np.random.default_rng(0).random(40), copies)
        customers = np.repeat(np.arange(40), copies)
        table = HeldOut(customers, np.ones_like(customers), None).by_gap(errors, None)
        assert table.loc[0, ["orders", "customers"]].tolist() == [40 * copies, 40]
        return list(error_by_gap([Curve("Model", table, "#0072B2", band=True)]).data[0].y)

    assert band(5) == pytest.approx(band(1))


def test_a_table_of_an_earlier_release_is_drawn_with_its_band():
    figures = {"orders": 400, "mean_error": 0.2, "std": 0.1, "difference": 0, "difference_se": 0}
    stored = pd.DataFrame({"gap_days": range(5), "label": range(5)} | figures)
    band, _, bars = error_by_gap([Curve("Model", stored, "#0072B2", band=True)]).data
    assert max(band.y) == pytest.approx(0.21, abs=0.0002)
    assert (sum(bars.y), sum(bars.width)) == (2000, 5)
