"""The Compare κ page: its forms, and what it says of a sweep that is being widened."""

import shutil
from dataclasses import replace

import pytest

from eventlens.runs.run import State
from eventlens.runs.settings import Grid, widen
from tests.eventlens.customers.visiting import sound, visit
from tests.visiting import control, said

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("typo", ["0, 0,5", "0.1, x"])
def test_a_typo_in_kappa_keeps_the_rest_of_the_form(sweep, typo):
    app = visit(sweep, f"dataset={sweep.dataset.id}&seeds=7&name=Mine&epochs=4", page="kappa")
    control(app, "κ values").set_value(typo).run()
    assert len(app.error) == 1
    assert control(app, "Start the sweep").disabled
    assert [control(app, it).value for it in ("Seeds", "Epochs")] == [7, 4]
    assert control(app, "Run name").value == "Mine"


def test_a_new_sweep_opens_on_the_data_of_an_imported_one(home, sweep):
    shutil.rmtree(home.folder / "datasets" / sweep.dataset.id)
    app = visit(sweep, page="kappa")
    sound(control(app, "New sweep").click().run())
    chosen = control(app, "Data set").value
    assert home.find_dataset(sweep.dataset.fingerprint).id == chosen


def test_a_method_that_ran_once_has_no_spread(sweep):
    methods = visit(sweep, page="kappa").dataframe[-1].value
    assert set(methods["seeds"]) == {1}
    assert methods["std"].isna().all()


def test_while_trials_are_added_the_results_are_said_to_be_of_the_earlier_ones(sweep):
    with sweep.claimed():
        widen(sweep, Grid([0.5], [1], seeds=3))
        sweep.write_status(replace(sweep.status(), state=State.RUNNING, stage="Trial 10 of 16"))
        text = said(visit(sweep, page="kappa"))
    assert "of the earlier 8 trials. They will change once the 8 that were added" in text
    assert "8 of 8" not in text
    assert "The sweep is as it was" in said(visit(sweep, page="kappa"))


def test_a_sweep_whose_added_trials_have_all_run_has_no_notice(sweep):
    sweep.amend(wider_grid=sweep.grid)
    assert not visit(sweep, page="kappa").info
