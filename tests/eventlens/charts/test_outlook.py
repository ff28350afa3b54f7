import pytest

from eventlens.charts.orders import calibration_outlook


def test_thin_tenths_are_pooled_and_nobody_is_left_out():
    tenths = [(100, 0.05, 0.0), (5, 0.15, 1.0), (15, 0.25, 0.0), (30, 0.5, 0.5), (10, 0.9, 0.9)]
    rows = [
        {"method": "outlook", "customers": customers, "stated": stated, "actual": actual}
        for customers, stated, actual in tenths
    ]
    (line,) = calibration_outlook({"calibration": rows}).select_traces({"name": "Outlook"})
    assert list(line.customdata) == [100, 20, 40]
    assert list(line.y) == pytest.approx([0, 0.25, 0.6])
