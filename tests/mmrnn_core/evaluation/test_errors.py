import numpy as np
import pandas as pd
import pytest

from eventlens.charts.orders import Curve, error_by_gap
from mmrnn_core.evaluation.errors import HeldOut, pool_gaps


def held_out(count, cap=None):
    rng = np.random.default_rng(0)
    days = rng.exponential(12 if cap else 70, count).astype(int).clip(max=cap)
    errors, lstm = rng.random((2, count))
    table = HeldOut(np.arange(count), days, cap).by_gap(errors, lstm)
    return table, pd.DataFrame({"day": days, "error": errors, "difference": errors - lstm})


@pytest.mark.parametrize(("count", "cap"), [(1, None), (40, None), (600, 30), (3000, None)])
def test_a_pooled_point_is_that_of_its_orders(count, cap):
    table, orders = held_out(count, cap)
    assert table["orders"].sum() == count
    for point in table.itertuples():
        ends = [int(day) for day in point.label.rstrip("+").split("–")]
        own = orders[orders["day"].between(ends[0], ends[-1])]
        spreads = np.nan_to_num([own["error"].std(), own["difference"].sem()])
        assert (point.orders, point.gap_days) == (len(own), round(own["day"].mean(), 1))
        assert [point.mean_error, point.difference] == pytest.approx(own.mean().tolist()[1:])
        assert [point.std, point.difference_se] == pytest.approx(spreads)
    pd.testing.assert_frame_equal(pool_gaps(table), table)


def test_there_are_as_many_points_as_the_orders_support():
    points = [len(held_out(count)[0]) for count in (100, 3000, 200_000)]
    assert 2 <= points[0] <= 3 < 12 <= points[1] <= 18 < points[2] <= 32
    assert held_out(200_000, 30)[0]["label"].tolist() == [*map(str, range(30)), "30+"]


def test_a_stored_table_of_many_points_is_drawn_pooled_with_ticks_that_fit():
    days = np.arange(55)
    figures = {"orders": 40, "mean_error": 0.2, "std": 0.1, "difference": 0, "difference_se": 0}
    stored = pd.DataFrame({"gap_days": days, "label": days} | figures)
    chart = error_by_gap([Curve("Model", stored, "#0072B2")])
    line, bars = chart.data
    assert (len(line.x), sum(bars.y), sum(bars.width)) == (13, 2200, 55)
    assert chart.layout.xaxis.tickvals is None
