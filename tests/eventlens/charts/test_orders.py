import pandas as pd
import pytest

from eventlens.charts.orders import Curve, error_by_gap, outlook_calibration
from eventlens.wording import signed
from mmrnn_core.results import ChanceCalibration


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


def test_thin_tenths_are_pooled_and_nobody_is_left_out():
    tenths = [(100, 0.05, 0.0), (5, 0.15, 1.0), (15, 0.25, 0.0), (30, 0.5, 0.5), (10, 0.9, 0.9)]
    rows = [ChanceCalibration("outlook", *tenth) for tenth in tenths]
    (line,) = outlook_calibration(rows).select_traces({"name": "Outlook"})
    assert list(line.customdata) == [100, 20, 40]
    assert list(line.y) == pytest.approx([0, 0.25, 0.6])
