"""The Train page: what a run is given is what the page showed."""

import pandas as pd
import pytest

from eventlens.runs.queue import QUEUE
from eventlens.runs.run import TOPOLOGY, TRUTH
from tests.visiting import control, said, visit

pytestmark = pytest.mark.slow


@pytest.fixture
def start(home):
    def press(page):
        known = {run.id for run in home.runs()}
        control(page, "Start training").click().run()
        QUEUE.join()
        (run,) = (run for run in home.runs() if run.id not in known)
        assert run.is_finished()
        return run

    return press


def test_a_rerun_keeps_the_true_network_unless_it_is_removed(home, cascades, start):
    address = {"dataset": home.keep(cascades.dataset).id, "like": cascades.id}
    rerun = start(visit("train", **address))
    pd.testing.assert_frame_equal(rerun.inputs()[TRUTH], cascades.inputs()[TRUTH])
    assert rerun.metrics()["truth"] == cascades.metrics()["truth"]
    page = control(visit("train", **address), "Remove the true network").click().run()
    assert start(page).inputs() == {}


def test_a_topology_survives_a_refresh_and_reaches_the_run(home, cascades, start):
    page = visit("train", dataset=home.keep(cascades.dataset).id, model="structure", split="time")
    page.file_uploader[0].set_value(("t.csv", b"source,target\na,b\n", "text/csv")).run()
    assert "It must name sequences" in said(page)
    assert control(page, "Start training").disabled
    assert not list(home.folder.rglob("t.csv"))

    page.file_uploader[0].set_value(("t.csv", b"source,target\n1,2\n2,far\n", "text/csv")).run()
    page = visit("train", **page.query_params)
    assert "1 of the topology’s names: far" in said(page)
    run = start(page)
    assert len(run.inputs()[TOPOLOGY]) == 2
    assert (run.metrics()["topology"]["links"], run.metrics()["split"]["by"]) == (1, "time")


def test_a_link_to_a_deleted_run_says_whose_settings_these_are(home, cascades):
    page = visit("train", dataset=home.keep(cascades.dataset).id, like="gone")
    assert "There is no run “gone” to start from" in said(page)
