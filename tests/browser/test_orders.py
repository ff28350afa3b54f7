"""The Orders and Compare κ pages."""

import re

import pandas as pd
from playwright.sync_api import expect

from eventlens.runs import Home
from tests.browser.driving import (
    enter,
    pick,
    press,
    settle,
    switch_tab,
    visit,
)


def test_errors_a_customer_baskets_and_topics(page, baskets, shop):
    visit(page, f"/orders?run={baskets.id}")
    pick(page, "Baselines", "Last order")
    page.keyboard.press("Escape")
    expect(page.locator(".legendtext:text('Last order')")).to_be_visible()
    page.get_by_text("Difference from κ = 0").click()
    expect(page.get_by_text("Error minus that of κ = 0")).to_be_visible()

    switch_tab(page, "One customer")
    pick(page, "Customer", "C07")
    chart = page.locator(".js-plotly-plot").first
    before = chart.evaluate("plot => JSON.stringify(plot.data)")
    (slider := page.get_by_role("slider")).press("End")
    expect(page.get_by_text(f"{slider.get_attribute('max')} days after the last")).to_be_visible()
    settle(page)
    assert chart.evaluate("plot => JSON.stringify(plot.data)") != before

    switch_tab(page, "Next baskets")
    with page.expect_download() as download:
        press(page, "All customers’ next baskets")
    assert set(pd.read_csv(download.value.path())["customer_id"]) == set(shop["customer_id"])
    switch_tab(page, "Topics")
    expect(page.get_by_text(re.compile(r"^Topic \d$"))).to_have_count(3)


def test_a_sweep_is_started_read_and_widened(page, server, baskets):
    dataset = Home(server.home).keep(baskets.dataset)
    visit(page, f"/kappa?dataset={dataset.id}")
    enter(page, "κ values", "lots")
    expect(page.get_by_text("is not a list of κ values")).to_be_visible()
    enter(page, "κ values", "0.5")
    enter(page, "Seeds", "1")
    expect(page.locator(".legendtext")).to_have_text(["κ = 0", "κ = 0.5"])
    expect(page.get_by_text(re.compile("8 trials, baselines included: about"))).to_be_visible()
    press(page, "Start the sweep")
    expect(page.get_by_text("Does the gap matter?")).to_be_visible()
    expect(page.locator(".boxlayer .trace")).to_have_count(2)
    page.get_by_text("Validation orders", exact=True).click()  # A rerun while the form is closed.
    settle(page)
    page.get_by_text("Add more values or seeds").click()
    expect(page.get_by_role("textbox", name="κ values")).to_have_value(re.compile(r"0\.5"))
    expect(page.get_by_role("spinbutton", name="Seeds")).to_have_value("1")
    enter(page, "κ values", "0.5, 2")
    press(page, "Add to this sweep")
    expect(page.locator(".boxlayer .trace")).to_have_count(3)
    expect(page.get_by_text("Does the gap matter?")).to_be_visible()
    expect(page.get_by_text("It resumes")).to_have_count(0)
