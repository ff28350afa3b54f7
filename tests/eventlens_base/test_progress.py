"""Where reports land on the bar, how work on threads adds up, and how a job is cancelled."""

import threading

import pytest

from eventlens_base import progress


@pytest.fixture
def told(monkeypatch):
    """Every report of a job that is open for the whole test."""
    monkeypatch.setattr(progress, "_SHORTEST_PAUSE", -1)
    monkeypatch.setattr(progress, "_LONGEST_PAUSE", 60)
    reports = []
    with progress.reporting(reports.append, "Starting"):
        reports.clear()
        yield reports


def fractions(reports):
    return pytest.approx([report.fraction for report in reports])


def endless():
    while True:
        progress.report(0.5)


def test_parts_and_stages_map_their_own_share_onto_the_whole(told):
    with progress.part(0.2, 1):
        stages = progress.stages({"Reading": 1, "Training": 3})
    with stages["Reading"]:
        progress.report(0.5)
    with stages["Training"]:
        with progress.part(0.5, 1):
            progress.report(0.5, step=7, train_loss=1.5)
        progress.report(1)
    assert [(it.stage, it.step, it.train_loss) for it in told] == [
        ("Reading", 0, None),
        ("Training", 7, 1.5),
        ("Training", 7, None),
    ]
    assert fractions(told) == [0.3, 0.85, 1]


def test_an_inner_loop_fills_the_share_of_the_outer_step(told):
    for _ in progress.each("ab"):
        for _ in progress.each("ab"):
            pass
    assert fractions(told) == [0, 0, 0.25, 0.5, 0.5, 0.75]


def test_a_loop_that_is_left_early_gives_its_part_back(told):
    for _ in progress.each("abcd"):
        break
    progress.report(0.9)
    assert fractions(told) == [0, 0.9]


def test_the_bar_never_goes_back(told):
    progress.report(0.6)
    with progress.part(0, 1, "Again, with smaller batches"):
        progress.report(0.1)
    assert fractions(told) == [0.6, 0.6]


def test_another_thread_does_not_report_to_this_job(told):
    other = threading.Thread(target=progress.report, args=[0.5])
    other.start()
    other.join()
    assert told == []


def test_a_cancel_during_a_long_step_stops_the_job_at_its_next_report():
    cancelled = threading.Event()

    def cancel(report):
        if threading.current_thread() is not threading.main_thread():
            cancelled.set()
            raise InterruptedError

    with pytest.raises(InterruptedError), progress.reporting(cancel):
        assert cancelled.wait(30)
        progress.report(0.5)


@pytest.mark.parametrize("threads", [1, 3])
def test_results_come_in_the_order_of_the_work(threads):
    works = [lambda number=number: number for number in range(5)]
    assert progress.parallel(works, [1] * 5, threads) == [0, 1, 2, 3, 4]


def test_a_failure_stops_the_other_work():
    with pytest.raises(ZeroDivisionError):
        progress.parallel([endless, lambda: 1 / 0], [1, 1], 2)


def test_progress_on_threads_is_weighed_by_cost_and_can_cancel():
    def cancel(report):
        if report.fraction == (0.5 * 3 + 1) / 4:
            raise InterruptedError

    with pytest.raises(InterruptedError), progress.reporting(cancel):
        progress.parallel([endless, lambda: None], [3, 1], 2)
