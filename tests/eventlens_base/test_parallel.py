"""Work on threads: its order, its progress, and how it stops."""

import pytest

from eventlens_base.progress import SILENT, Span, in_threads


def endless(span):
    while True:
        span.report(0.5)


def test_results_come_in_the_order_of_the_work():
    works = [lambda span, number=number: number for number in range(5)]
    assert in_threads(works, [1] * 5, 3, SILENT) == [0, 1, 2, 3, 4]


def test_a_failure_stops_the_other_work():
    with pytest.raises(ZeroDivisionError):
        in_threads([endless, lambda span: 1 / 0], [1, 1], 2, SILENT)


def test_progress_is_weighed_by_cost_and_can_cancel():
    def cancel(progress):
        if progress.fraction == (0.5 * 3 + 1) / 4:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        in_threads([endless, lambda span: None], [3, 1], 2, Span.whole(cancel))
