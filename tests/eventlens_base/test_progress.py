import threading

import pytest

from eventlens_base.progress import Span


def test_parts_and_stages_map_their_own_share_onto_the_whole():
    told = []
    stages = Span.whole(told.append).part(0.2, 1).stages({"Reading": 1, "Training": 3})
    stages["Reading"].report(0.5)
    stages["Training"].parts(2)[1].report(0.5, step=7, train_loss=1.5)
    stages["Training"].report(1)
    assert [(it.stage, it.step, it.train_loss) for it in told] == [
        ("Reading", 0, None),
        ("Training", 7, 1.5),
        ("Training", 7, None),
    ]
    assert [it.fraction for it in told] == pytest.approx([0.3, 0.85, 1])


def test_the_bar_never_goes_back():
    told = []
    span = Span.whole(told.append)
    span.report(0.6)
    span.part(0, 1, "Again, with smaller batches").report(0.1)
    assert [it.fraction for it in told] == [0.6, 0.6]


def test_a_cancel_during_a_long_step_stops_the_job_at_its_next_report():
    cancelled = threading.Event()

    def cancel(progress):
        if threading.current_thread() is not threading.main_thread():
            cancelled.set()
            raise InterruptedError

    with pytest.raises(InterruptedError), Span.whole(cancel).heartbeat() as span:
        assert cancelled.wait(30)
        span.report(0.5)
