"""The Compare κ page: its forms, and what it says of a sweep that is being widened."""

import shutil
from dataclasses import replace

import pytest

from eventlens.cli import main
from eventlens.reports import html_report
from eventlens.runs.queue import QUEUE
from eventlens.runs.run import State
from eventlens.runs.settings import Grid, widen
from tests.eventlens.customers.visiting import sound, visit
from tests.visiting import charts, control, said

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


def test_one_switch_draws_the_papers_figures_and_more_values_join_them(home, sweep):
    form = visit(sweep, f"dataset={sweep.dataset.id}&seeds=1&epochs=1&loss=poisson", page="kappa")
    control(form, "The paper’s own set-up").set_value(True).run()
    control(form, "κ values").set_value("0").run()
    assert "Loss" not in [it.label for it in form.selectbox]
    assert "**19 trials**" in said(form)
    control(form, "Start the sweep").click().run()
    QUEUE.join()
    run = home.runs()[0]
    assert (run.config["base"], run.config["loss"]) == ("fitted", "squared")
    first = run.read_table("figure_5.csv")

    page = visit(run, page="kappa")
    control(page, "κ values").set_value("0.5").run()
    control(page, "Add to this sweep").click().run()
    QUEUE.join()
    page, report = visit(run, page="kappa"), html_report(home.runs()[0])
    drawn = {name: [it.get("name") for it in traces] for name, traces in charts(page).items()}
    assert drawn["figure-5"][:3] == ["κ = 0", "κ = 0.1", "κ = 0.5"]
    assert {"κ = 0", "κ = 0.1, t0 = 1", "Exchangeable (ρ = 0)"} < set(drawn["figure-4-mean"])
    assert {"GRU-D", "Impute Mean", "LSTM (κ = 0)"} < set(page.dataframe[0].value["method"])
    assert set(first["error"]) < set(run.read_table("figure_5.csv")["error"])
    for words in ("Figure 3.", "Table 1.", "Figure 6.", "are the paper’s own", "s topic model:"):
        assert words in said(page)
        assert words in report
    like = visit(run, f"dataset={run.dataset.id}&like={run.id}&paper=false", page="kappa")
    assert control(like, "Loss").value == "cross-entropy"


def test_the_papers_set_up_refuses_another_loss(shop_file, capsys):
    with pytest.raises(SystemExit):
        main(["sweep", str(shop_file), "--paper", "--loss", "poisson"])
    assert "--paper sets --loss to squared" in capsys.readouterr().err
