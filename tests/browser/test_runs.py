"""The Runs page."""

import pandas as pd
from playwright.sync_api import expect

from eventlens.runs import Home
from eventlens.samples import ALERTS
from tests.browser.driving import (
    enter,
    press,
    switch_tab,
    upload,
    visit,
)


def test_compare_rename_export_delete_and_import(page, server, trained, alerts, tmp_path):
    home = Home(server.home)
    quick = trained("network", pd.read_csv(ALERTS.file), "Quick", "--model", "structure")
    visit(page, f"/runs?runs={alerts.id}&runs={quick.id}")
    expect(page.get_by_text("none differs by more than noise")).to_be_visible()
    expect(page.locator("td:text-is('Model')")).to_be_attached()

    visit(page, f"/runs?runs={quick.id}")
    enter(page, "Name", "Renamed")
    enter(page, "Note", "zebra")
    press(page, "Save")
    enter(page, "Search", "ZEBRA")
    expect(page.locator("td:text-is('Renamed')")).to_have_count(1)
    expect(page.locator("td:text-is('Alerts')")).to_have_count(0)
    with page.expect_download() as download:
        press(page, "Export")
    download.value.save_as(archive := tmp_path / "run.zip")
    press(page, "Delete")
    assert quick.folder.exists()
    press(page, "Yes, delete it")
    expect(page.locator("td:text-is('Renamed')")).to_have_count(0)
    assert not quick.folder.exists()

    switch_tab(page, "Import a run")
    upload(page, archive)
    page.get_by_role("button", name="Import", exact=True).dblclick(delay=60)
    expect(page.locator(".network[data-markers]")).to_be_visible()
    assert [run.label.note for run in home.runs() if run.name == "Renamed"] == ["zebra"]


def test_a_rerun_starts_from_the_runs_settings(page, alerts):
    visit(page, f"/runs?runs={alerts.id}")
    press(page, "Rerun with changes")
    page.get_by_text("Advanced settings").click()
    expect(page.get_by_role("spinbutton", name="Adversarial steps")).to_have_value("1")


def test_a_damaged_run_is_named_and_the_others_are_listed(page, server, alerts):
    (damaged := server.home / "runs" / "damaged").mkdir()
    (damaged / "run.json").write_text("{")
    visit(page, "/runs")
    expect(page.get_by_text("run.json is damaged")).to_be_visible()
    expect(page.locator("td:text-is('Alerts')")).to_be_attached()
    press(page, "Delete")
    press(page, "Yes, delete it")
    expect(page.get_by_text("run.json is damaged")).to_have_count(0)
