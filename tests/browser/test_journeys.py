"""From a file to a result, as a new user goes."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from eventlens.runs import Home
from eventlens.samples import ALERTS, GROCERY, STREAM
from tests.browser.driving import (
    Server,
    enter,
    open_window,
    pick,
    press,
    switch_tab,
    upload,
    visit,
)


@pytest.mark.parametrize(
    ("sample", "picture"),
    [(ALERTS, ".network[data-markers='23']"), (GROCERY, ".legendtext:text('Exchangeable')")],
    ids=["events", "orders"],
)
def test_upload_to_result_with_a_refresh_during_training(page, server, sample, picture):
    visit(page, "/")
    press(page, "Upload your own file")
    upload(page, sample.file)
    expect(page.get_by_text(re.compile(r"Kept ([\d,]+) of \1 rows"))).to_be_visible()
    enter(page, "Name", f"My {sample.kind}")
    page.get_by_role("button", name="Save data set").dblclick(delay=60)
    page.get_by_text("Advanced settings").click()
    enter(page, "Epochs", "1")
    page.get_by_role("button", name="Start training").dblclick(delay=60)
    page.get_by_role("button", name="Cancel").wait_for()
    page.reload()
    expect(page.locator(picture)).to_be_visible()
    assert [run.name for run in Home(server.home).runs()].count(f"My {sample.kind}") == 1


def test_a_sample_starts_once_on_a_double_click_and_can_be_cancelled_and_resumed(page, server):
    visit(page, "/")
    page.get_by_role("button", name="Try the service alerts sample").dblclick(delay=60)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("This run was cancelled.")).to_be_visible()
    page.get_by_role("button", name="Resume", exact=True).click()
    page.get_by_text(re.compile(r"Training the .* on (cpu|cuda)")).wait_for()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("This run was cancelled.")).to_be_visible()
    assert [run.name for run in Home(server.home).runs()].count(ALERTS.name) == 1


def test_an_unclear_file_is_corrected_saved_and_sliced(page, tmp_path):
    (file := tmp_path / "shop.csv").write_text(
        "Wer;Date;Item;Land\n1;01.02.2024;Tea;DE\n2;03.02.2024;Mug;AT\n2;;Mug;AT\n"
    )
    visit(page, "/upload")
    expect(page.get_by_role("button", name="Template")).to_have_count(3)
    upload(page, file)
    page.get_by_text("An order history", exact=True).click()
    expect(page.get_by_text("was recognised as the customer")).to_be_visible()
    pick(page, "Customer", "Wer")
    page.keyboard.press("Escape")
    press(page, "Day first: 1 February 2024")
    expect(page.get_by_text("Kept 2 of 3 rows, from 2024-02-01 to 2024-02-03")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Dropped rows")
    assert pd.read_csv(download.value.path())[["line", "reason"]].to_numpy().tolist() == [
        [4, "no time"]
    ]
    press(page, "Save data set")
    press(page, "Start training")
    expect(page.get_by_text("Too little data")).to_be_visible()

    page.get_by_role("link", name="Data sets").click()
    switch_tab(page, "Slice")
    pick(page, "Keep rows by", "Land")
    pick(page, "Values", "AT")
    page.keyboard.press("Escape")
    press(page, "Save as a new data set")
    expect(page.get_by_text("Kept 1 of 3 rows")).to_be_visible()


def test_next_weeks_alarms_are_grouped_with_nothing_in_the_way(page, alarms):
    visit(page, f"/incidents?run={alarms.id}")
    press(page, "Upload a new file")
    upload(page, STREAM.file)
    expect(page.get_by_role("combobox", name="Events")).to_have_value(STREAM.file.name)
    expect(page.get_by_test_id("stPopoverBody")).to_be_hidden()


def test_a_cold_deep_link_opens_the_page_with_its_navigation(browser, server, alerts):
    with Server(server.home) as fresh:
        page = open_window(browser, fresh.url).new_page()
        page.goto(f"/network?run={alerts.id}&marker=login")
        expect(page.get_by_role("heading", name="login")).to_be_visible()
        expect(page.get_by_role("link", name="Compare κ")).to_be_visible()
        page.context.close()
