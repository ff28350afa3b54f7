import pandas as pd
import pytest

from eventlens.charts.orders import Curve, error_by_gap
from eventlens.wording import signed


def curve(*days):
    figures = dict.fromkeys(["mean_error", "std", "difference", "difference_se"], 0.1)
    rows = pd.DataFrame({"gap_days": days, "label": map(str, days), "orders": 500} | figures)
    return Curve("Run", rows, "#0072B2")


def test_one_runs_orders_do_not_stand_for_another_runs_or_cut_its_curve_short():
    same, other = (error_by_gap([curve(1, 5), it]) for it in (curve(1, 5), curve(1, 300)))
    assert [trace.type for trace in same.data] == ["scatter", "scatter", "bar"]
    assert [trace.type for trace in other.data] == ["scatter", "scatter"]
    assert other.layout.xaxis.range is None


@pytest.mark.parametrize(
    ("difference", "text"), [(0.01234, "+0.0123"), (-0.000032, "-0.00003"), (0, "0")]
)
def test_a_small_difference_does_not_read_as_zero(difference, text):
    assert signed(difference) == text
