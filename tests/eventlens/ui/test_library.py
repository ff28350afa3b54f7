"""The Runs page: what is deleted, saved and compared is what the user saw."""

import json
import shutil

import pandas as pd
import pytest

from eventlens.runs import Run
from eventlens.runs.archive import import_folder
from eventlens.runs.files import Label, read_json, write_json
from eventlens.runs.settings import differences, why_incomparable
from tests.visiting import control, said, visit


def copy_of(run, home, **settings):
    folder = shutil.copytree(run.folder, home.new_run_folder())
    write_json(
        folder / "run.json", read_json(folder / "run.json") | {"config": run.config | settings}
    )
    return Run(folder)


def test_a_rerun_does_not_differ_by_a_default_spelt_out_or_a_new_name(home, released):
    rerun = copy_of(released["basic"], home, level="category")
    Label("Renamed").write(rerun.dataset.folder)
    runs = {"first": released["basic"], "second": Run(rerun.folder)}
    assert (differences(runs).empty, why_incomparable(runs)) == (True, [])


def test_errors_of_items_and_of_categories_are_not_compared(home, released):
    runs = {"first": released["basic"], "second": copy_of(released["basic"], home, level="item")}
    assert differences(runs).to_dict("index") == {
        "Predict": {"first": "Categories", "second": "Items"}
    }
    assert why_incomparable(runs) == ["One predicts items and another categories"]


def test_errors_with_and_without_pooled_items_are_not_compared(home, released):
    pooled = copy_of(released["topic"], home)
    pooled.write_metrics(pooled.metrics() | {"data": pooled.metrics()["data"] | {"pooled": True}})
    (reason,) = why_incomparable({"first": released["topic"], "second": pooled})
    assert "pools rare items" in reason


def test_two_files_of_one_name_differ(home, released):
    other = copy_of(released["structure"], home)
    other.dataset.fingerprint = "0" * 64
    runs = {"first": released["structure"], "second": other}
    assert differences(runs).loc["Data"].nunique() == 2
    assert why_incomparable(runs) == ["They are on different data"]


@pytest.mark.slow
def test_a_second_tab_cannot_delete_another_run_and_a_deletion_is_undone(home, released):
    doomed = released["topic"]
    first, second = (visit(f"runs?runs={doomed.id}") for _ in range(2))
    control(first, "Search").set_value("sweep").run()  # The ticked run is no longer listed.
    for tab in (first, second):
        control(tab, "Yes, delete it").click().run()
        assert not tab.exception
    assert {run.name for run in home.runs()} == released.keys() - {"topic"}
    control(second, "Undo").click().run()
    assert len(home.runs()) == len(released)


@pytest.mark.slow
def test_a_second_tab_cannot_delete_another_data_set(home, released):
    for run in released.values():
        home.delete_run(run.id)
    kept, doomed = home.datasets()
    for tab in [visit(f"datasets?dataset={doomed.id}&tab=Rename or delete") for _ in range(2)]:
        control(tab, "Yes, delete it").click().run()
    assert [dataset.id for dataset in home.datasets()] == [kept.id]
    control(visit("runs?tab=Trash"), "Restore").click().run()
    assert len(home.datasets()) == 2


@pytest.mark.slow
def test_a_data_set_in_use_names_its_runs_in_place_of_asking(home, released):
    run = home.runs()[0]
    page = visit("datasets", dataset=run.dataset.id, tab="Rename or delete")
    assert f"first delete its runs: “{run.name}”" in said(page)


@pytest.mark.slow
def test_training_lists_only_the_settings_that_took_effect(home, released):
    words = said(visit("network", run=released["structure"].id, tab="Training"))
    assert "Hold out: Whole sequences" in words
    assert "Epochs" not in words


@pytest.mark.slow
def test_a_note_saved_after_someone_elses_is_kept_on_screen(released):
    run = released["sweep"]
    mine, theirs = (visit(f"runs?runs={run.id}") for _ in range(2))
    for tab, text in ((theirs, "Theirs"), (mine, "Mine")):
        control(tab, "Note").set_value(text)
        control(tab, "Save").click().run()
    assert any("Theirs" in warning.value for warning in mine.warning)
    assert (control(mine, "Note").value, Label.read(run.folder).note) == ("Mine", "Theirs")
    control(mine, "Save").click().run()
    assert Label.read(run.folder).note == control(theirs.run(), "Note").value == "Mine"


@pytest.mark.slow
def test_compared_sweeps_have_a_line_for_each_t0(home, released):
    wider = copy_of(released["sweep"], home)
    Label("wider").write(wider.folder)
    trials = wider.read_table("sweep.csv")
    more = trials[trials["kappa"] == 0.5].assign(t0=5, error=0.9)
    wider.write_table("sweep.csv", pd.concat([trials, more]))
    wider.amend(grid=wider.grid | {"t0s": [1, 5]})
    page = visit(f"runs?runs={released['sweep'].id}&runs={wider.id}")
    lines = json.loads(page.get("plotly_chart")[0].proto.spec)["data"]
    assert [line["name"] for line in lines] == ["sweep, t0 = 1", "wider, t0 = 1", "wider, t0 = 5"]
    assert lines[0]["y"] == lines[1]["y"] != lines[2]["y"]


@pytest.mark.slow
def test_export_says_what_it_holds_or_why_it_is_refused(format_2):
    run = format_2["stream"]
    page = visit(f"runs?runs={run.id}")
    assert "1,208 events of 4 sequences, with the columns sequence_id, time, marker." in said(page)
    (run.folder / "edges.csv").write_text("edited")
    assert control(page.run(), "Export").disabled
    assert "edges.csv is damaged" in said(page)


@pytest.mark.slow
def test_reruns_and_imported_copies_are_told_apart(home, format_2):
    run = format_2["stream"]
    import_folder(home, run.folder)
    home.add_run(run.name, run.kind, run.dataset, run.config | {"seed": 7})
    table = visit("runs?search=stream").dataframe[0].value
    assert ["(imported " in name for name in table["name"]] == [False, True, False]
    assert table["name"].nunique() == 3
    assert list(table["model"]) == ["structure · Seed: 7", "structure", "structure"]
