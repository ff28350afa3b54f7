"""The Network and Cascades pages."""

import re

import networkx as nx
import pandas as pd
from playwright.sync_api import expect

from tests.browser.driving import (
    click_marker,
    enter,
    pick,
    press,
    switch_tab,
    visit,
)


def test_a_click_shows_a_markers_edges_and_the_link_reopens_it_in_another_tab(page, alerts):
    visit(page, f"/network?run={alerts.id}")
    click_marker(page, "shipping")
    edges = pd.read_csv(alerts.folder / "edges.csv").query("significant and source == 'shipping'")
    expect(page.get_by_text(f"Effects ({len(edges)})")).to_be_visible()
    pick(page, "Example sequences", f"shipping → {edges['target'].iloc[0]}")
    expect(page.locator("td:has-text('incident-')").first).to_be_attached()

    other = page.context.new_page()
    visit(other, page.url)
    expect(other.get_by_role("heading", name="shipping")).to_be_visible()
    expect(other.locator("td:has-text('incident-')").first).to_be_attached()
    pick(other, "Marker", "login")
    expect(other.get_by_role("heading", name="login")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="shipping")).to_be_visible()


def test_filters_truth_tables_and_downloads(page, alerts):
    visit(page, f"/network?run={alerts.id}&edges=10")
    expect(page.locator(".network")).to_have_attribute("data-edges", "10")
    with page.expect_download() as download:
        press(page, "GraphML")
    assert nx.parse_graphml(download.value.path().read_text()).number_of_edges() == 10
    page.get_by_text("Colour by the truth").click()
    expect(page.locator(".network .legend")).to_have_text("rightwrongmissed")
    expect(page.locator(".network")).to_have_attribute("data-edges", "52")
    for tab, shown in {
        "Edges": "th:text('Support')",
        "Markers": "td:text('main-db')",
        "Matrix": ".heatmaplayer image",
        "True network": ".legendtext:text('Random pairs')",
        "Training": ".legendtext:text('Validation')",
    }.items():
        switch_tab(page, tab)
        expect(page.locator(shown).first).to_be_attached()


def test_a_large_network_says_what_is_hidden_and_noise_is_marked(page, trained):
    noise = pd.DataFrame({"marker": range(300)}).sample(3000, replace=True, random_state=0)
    noise = noise.assign(time=range(3000), sequence=[row // 5 for row in range(3000)])
    visit(page, f"/network?run={trained('network', noise, 'Noise', '--model', 'structure').id}")
    expect(
        page.get_by_text("No edge among these 300 markers is better than chance")
    ).to_be_visible()
    expect(
        page.get_by_text(re.compile("230 markers and .* hidden.*none is better"))
    ).to_be_visible()


def test_cascades(page, alerts):
    visit(page, f"/cascades?run={alerts.id}")
    pick(page, "Source", "fraud")
    expect(page.locator(".textpoint").first).to_have_text("fraud")
    page.get_by_text("▶ Play").click(force=True)
    expect(page.locator(".textpoint")).to_have_count(1)
    switch_tab(page, "Real against generated")
    expect(page.locator(".legendtext:text('Real, held out')")).to_have_count(3)
    switch_tab(page, "A real sequence")
    expect(page.get_by_text(re.compile("The next event was .*: guess number"))).to_be_visible()
    switch_tab(page, "Your own sequence")
    enter(page, "Events so far", "login, 0\nnovel, 0,5")
    expect(page.get_by_text("so they trigger nothing: novel.")).to_be_visible()
    expect(page.locator("td:text('main-db')")).to_be_attached()
    switch_tab(page, "Reach")
    pick(page, "Remove markers", "login")
    expect(page.get_by_text("Removing them takes the average reach from")).to_be_visible()
    expect(page.get_by_text("not proof of cause")).to_be_visible()
    page.keyboard.press("Escape")
    switch_tab(page, "Prediction quality")
    expect(page.locator(".legendtext:text('Median gap')")).to_be_visible()
