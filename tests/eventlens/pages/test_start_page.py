"""The Start page's samples."""

import pytest

from eventlens.runs import State
from eventlens.runs.files import Label
from eventlens.runs.run import Status
from tests.visiting import control, visit

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("ending", "runs"), [(State.FINISHED, 1), (State.FAILED, 2)])
def test_a_second_click_opens_the_sample_unless_it_did_not_finish(home, monkeypatch, ending, runs):
    def end_at_once(run, placement):
        run.write_status(Status(ending))
        Label("Renamed").write(run.folder)

    opened = []
    monkeypatch.setattr("eventlens.ui.training.QUEUE.submit", end_at_once)
    monkeypatch.setattr("eventlens.ui.training.go_to", lambda run, page: opened.append(run.id))
    page = visit("start")
    for _ in range(2):
        control(page, "Try the network alarms sample").click().run()
    assert (len(opened), len(set(opened))) == (2, runs)
    assert (len(home.runs()), len(home.datasets())) == (runs, 1)
