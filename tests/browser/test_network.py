"""What only a browser shows of the Network and Cascades pages: the canvas, and charts' buttons."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.driving import click_marker, pick, settle, visit


def test_a_clicked_marker_and_edge_show_within_sight_on_a_laptop(page, alerts):
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(page, f"/network?run={alerts.id}")
    click_marker(page, "shipping")
    edges = pd.read_csv(alerts.folder / "edges.csv").query("significant and source == 'shipping'")
    expect(page.get_by_text(f"Effects ({len(edges)})")).to_be_in_viewport()
    expect(page.get_by_test_id("stDataFrame").last).to_be_in_viewport()

    click_marker(page, edge := f"shipping → {edges['target'].iloc[0]}")
    expect(page.get_by_role("heading", name=edge)).to_be_in_viewport()
    expect(page.locator(".legendtext:text('Background')")).to_be_in_viewport()
    with page.expect_download() as download:
        page.locator(".modebar-btn[data-title^=Download]").click()
    assert download.value.suggested_filename == "edge-evidence.svg"
    assert "Background" in ElementTree.parse(download.value.path()).getroot().itertext()


def test_a_process_map_takes_clicks_and_its_plain_times_show_cleanly(page, trained):
    waits = np.random.default_rng(0).lognormal([8, 6], 0.5, (200, 2)).round()
    times = 6_714_900 - np.c_[waits.sum(axis=1), waits[:, 1], np.zeros(200)]
    log = pd.DataFrame(times, columns=["opened", "<b>checked", "closed"])
    log = log.melt(var_name="marker", value_name="time", ignore_index=False)
    run = trained("network", log.reset_index(names="case"), "Process", "--model", "structure")
    assert run.metrics()["network"]["significant"] == 2
    visit(page, f"/network?run={run.id}")
    page.locator(".network .edge", has_text="<b>checked → closed").locator("text").first.click()
    expect(page.get_by_role("heading", name="<b>checked → closed")).to_be_visible()
    expect(page.locator("td", has_text="6714900").first).to_have_text("6714900")
    page.locator(".network .node", has_text="opened").click()
    expect(page.get_by_text("Effects (1)")).to_be_visible()


def test_the_truth_colours_the_graph(page, alerts):
    visit(page, f"/network?run={alerts.id}&edges=10")
    expect(page.locator(".network")).to_have_attribute("data-edges", "10")
    page.get_by_text("Colour by the truth").click()
    expect(page.locator(".network .legend")).to_have_text("rightwrongmissed")
    expect(page.locator(".network")).to_have_attribute("data-edges", "27")


def test_a_cascade_plays_and_its_button_shows_in_the_dark(page, alerts):
    page.emulate_media(color_scheme="dark")
    visit(page, f"/cascades?run={alerts.id}")
    pick(page, "Source", "fraud")
    expect(page.locator(".textpoint").first).to_have_text("fraud")
    expect(page.get_by_text("▶ Play")).to_have_css("fill", "rgb(49, 51, 63)")
    expect(page.locator(".updatemenu-item-rect")).to_have_css("fill", "rgb(240, 242, 246)")
    page.get_by_text("▶ Play").click(force=True)
    expect(page.locator(".textpoint")).to_have_count(1)


def test_the_period_slider_keeps_the_focus_from_step_to_step(page, alarms):
    visit(page, f"/network?run={alarms.id}&tab=Leaders&within=Period")
    page.locator("input[type=range]").first.focus()
    for _ in range(2):
        before = page.url
        page.keyboard.press("ArrowRight")
        expect(page).not_to_have_url(before)
        settle(page)
