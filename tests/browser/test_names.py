"""Users' names appear as typed."""

from playwright.sync_api import expect

from mmrnn_core import simulate_orders
from tests.browser.driving import (
    click_marker,
    enter,
    point_at,
    press,
    switch_tab,
    visit,
)
from tests.browser.names import MARKDOWN, NAMES, TAG, as_seen


def test_in_the_graph_its_tooltips_the_matrix_and_the_offline_page(page, awkward):
    visit(page, f"/network?run={awkward.id}")
    for name in NAMES:
        point_at(page, name)
        expect(page.locator(".vis-tooltip")).to_contain_text(name)
    with page.expect_download() as download:
        press(page, "HTML")
    click_marker(page, MARKDOWN)
    page.get_by_text("Causes (").wait_for()
    assert as_seen(page.get_by_role("heading", level=3)) == MARKDOWN
    switch_tab(page, "Matrix")
    for name in NAMES[1:]:
        expect(page.locator(".ytick").get_by_text(name, exact=True)).to_be_attached()

    assert download.value.suggested_filename == "bold-a-b-x-1-network.html"
    requests = []
    page.goto("about:blank")
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(download.value.path().read_text())
    expect(page.get_by_role("heading")).to_have_text(MARKDOWN)
    point_at(page, TAG)
    expect(page.locator(".vis-tooltip")).to_contain_text(TAG)
    assert not requests


def test_in_cascades_and_messages(page, awkward):
    visit(page, f"/cascades?run={awkward.id}&tab=Your own sequence")
    strangers = [f"{name}!" for name in (*NAMES[:-1], "www.example.com a@example.com -> :red[x]")]
    enter(page, "Events so far", "\n".join([TAG, *(f"{name}, 1" for name in strangers)]))
    expect(page.locator(".textpoint").first).to_have_text(TAG)
    message = as_seen(page.get_by_test_id("stAlert"))
    assert all(name in message for name in strangers)
    expect(page.get_by_test_id("stAlert").locator("a, img, strong")).to_have_count(0)


def test_in_baskets(page, trained):
    shop = simulate_orders(customers=20, catalogue={"all": NAMES})
    run = trained("baskets", shop, "Awkward shop", "--level", "item")
    visit(page, f"/orders?run={run.id}&tab=One customer")
    labels = page.locator(".js-plotly-plot").first.locator(".annotation-text")
    expect(labels).to_have_count(len(NAMES))
    assert sorted(labels.all_text_contents()) == sorted(NAMES)
