"""Each value on a page belongs to its subject, and the address holds it."""

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from eventlens.runs import Home
from tests.browser.driving import (
    DEBOUNCE_MS,
    click_marker,
    enter,
    pick,
    press,
    settle,
    switch_tab,
    visit,
)


def test_a_value_survives_a_visit_elsewhere_and_goes_with_its_run(page, alerts, awkward):
    visit(page, f"/network?run={alerts.id}&edges=10")
    pick(page, "Marker", "login")
    address = page.url
    page.get_by_role("link", name="Cascades").click()
    switch_tab(page, "Prediction quality")
    page.get_by_role("link", name="Network").click()
    expect(page.get_by_role("heading", name="login")).to_be_visible()
    expect(page).to_have_url(address)
    pick(page, "Run", awkward.name)
    expect(page).to_have_url(f"/network?run={awkward.id}")
    page.go_back()
    expect(page.get_by_role("heading", name="login")).to_be_visible()
    settle(page)  # The other run's graph stays until the script has ended.
    expect(page.locator(".network")).to_have_attribute("data-edges", "10")


def _use_filters(page, click=None):
    press(page, "Filters")
    expect(page.get_by_role("spinbutton", name="Top K per marker")).to_have_value("1")
    if click:
        page.get_by_text(click).click()
    page.keyboard.press("Escape")
    expect(page.get_by_test_id("stPopoverBody")).to_be_hidden()
    settle(page)


def test_controls_in_a_closed_popover_keep_their_values_and_follow_back(page, alerts):
    address = f"/network?run={alerts.id}&tab=Graph&top=1"
    visit(page, address)
    click_marker(page, "login")
    _use_filters(page)
    pick(page, "Marker", "shipping")
    expect(page).to_have_url(f"{address}&marker=shipping")

    _use_filters(page, "Include edges that may be chance")
    page.go_back()
    settle(page)
    pick(page, "Marker", "login")
    expect(page).to_have_url(f"{address}&marker=login")


def test_a_refusal_below_the_screen_is_brought_into_view(page, server, alerts):
    dataset = Home(server.home).add_dataset("Refused", alerts.dataset.imported())
    visit(page, f"/train?dataset={dataset.id}&name={'x' * 300}")
    page.set_viewport_size({"width": 1280, "height": 400})
    button = page.get_by_role("button", name="Start training")
    button.evaluate("it => it.scrollIntoView({block: 'end'})")
    button.click()
    expect(page.get_by_test_id("stAlert").filter(has_text="300")).to_be_in_viewport(ratio=1)
    visit(page, f"/datasets?dataset={dataset.id}&tab=Slice&from=soon")
    expect(page.get_by_test_id("stAlert").filter(has_text="soon")).to_be_in_viewport(ratio=1)


def test_two_quick_changes_both_hold_and_drop_what_belonged_to_them(page, alerts):
    visit(page, f"/cascades?run={alerts.id}&cascade=7")
    for label, text in (("Count", "5"), ("Seed", "3")):
        page.get_by_role("spinbutton", name=label).fill(text)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"/cascades?run={alerts.id}&count=5&seed=3")


def test_a_tick_stays_with_its_run_when_a_search_moves_the_rows(page, alerts, awkward):
    visit(page, "/runs")
    enter(page, "Search", alerts.id)
    page.get_by_test_id("stDataFrame").first.click(position={"x": 15, "y": 52})
    settle(page, DEBOUNCE_MS)
    enter(page, "Search", awkward.id)
    expect(page.get_by_role("textbox", name="Name")).to_have_value(alerts.name)
    page.get_by_test_id("stDataFrame").first.click(position={"x": 15, "y": 52})
    expect(page).to_have_url(f"/runs?search={awkward.id}&runs={alerts.id}&runs={awkward.id}")


def test_a_double_click_deletes_one_data_set_and_undo_leaves_no_dead_link(page, server, alerts):
    home = Home(server.home)
    older, newer = (home.add_dataset(it, alerts.dataset.imported()) for it in ("Older", "Newer"))
    visit(page, f"/datasets?dataset={older.id}&tab=Rename or delete")
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Yes, delete it").dblclick(delay=80)
    expect(page.get_by_text("“Older” was deleted")).to_be_visible()
    settle(page)
    assert (older.folder.exists(), newer.folder.exists()) == (False, True)
    press(page, "Undo")
    expect(page.get_by_role("tab", name="Report")).to_be_visible()
    assert older.folder.exists()


def _ends_a_page(message):
    ended = message.HasField("script_finished")
    return ended and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY


def _stall_between_two_pages(page):
    """Once the server has drawn a run's page, deliver its address, and the rest after a click."""

    def connect(browser):
        server, held = browser.connect_to_server(), []
        stage = "before"

        def to_browser(frame):
            nonlocal stage
            message = ForwardMsg.FromString(frame)
            if stage == "before" and "run=" in message.page_info_changed.query_string:
                stage = "drawing"
            (browser.send if stage in ("before", "after") else held.append)(frame)
            if stage == "drawing" and _ends_a_page(message):
                stage = "stalled"
                browser.send(held.pop(0))

        def to_server(frame):
            nonlocal stage
            server.send(frame)
            if stage == "stalled" and BackMsg.FromString(frame).HasField("rerun_script"):
                stage = "after"
                while held:
                    browser.send(held.pop(0))

        server.on_message(to_browser)
        browser.on_message(to_server)

    page.route_web_socket("**/stream", connect)


def test_a_second_click_that_falls_between_two_pages_starts_no_other_run(page, server, alerts):
    home = Home(server.home)
    dataset = home.add_dataset("Clicked twice", alerts.dataset.imported())
    _stall_between_two_pages(page)
    page.goto(f"/train?dataset={dataset.id}&model=structure&name=Once")
    page.get_by_role("button", name="Start training").click()
    page.wait_for_url("**/train?run=*")
    page.get_by_role("button", name="Start training").click()
    expect(page.locator(".network[data-markers]")).to_be_visible()
    assert [run.name for run in home.runs() if run.dataset.id == dataset.id] == ["Once"]
    page.go_back()
    expect(page.get_by_role("textbox", name="Run name")).to_have_value("Once")


def test_a_late_click_takes_no_tick_to_the_next_page(page, alerts):
    _stall_between_two_pages(page)
    visit(page, f"/runs?search={alerts.id}")
    page.get_by_test_id("stDataFrame").first.click(position={"x": 15, "y": 52})
    button = page.get_by_test_id("stButton").get_by_role("button", name="Open")
    button.click()
    page.wait_for_url("**/runs?run=*")
    button.click()
    expect(page.locator(".network[data-markers]")).to_be_visible()
    settle(page)
    assert page.url.endswith(f"/network?run={alerts.id}")


def test_a_tab_stays_open_for_a_run_that_has_other_tabs(page, alerts, alarms):
    visit(page, f"/incidents?run={alarms.id}&tab=Standing")
    for name, later_files in (("Alerts", 0), ("Alarms", 1)):
        pick(page, "Run", name)
        expect(page.get_by_role("tab", name="Later files")).to_have_count(later_files)
        expect(page.get_by_role("tab", selected=True)).to_have_text("Standing")


def test_a_dead_link_says_so_and_opens_nothing_else(page, alerts):
    for address in ("/datasets?dataset=gone", "/network?run=gone"):
        visit(page, address)
        expect(page.get_by_text("“gone” here. It may have been deleted.")).to_be_visible()
        expect(page.get_by_role("tab")).to_have_count(0)
    visit(page, f"/cascades?run={alerts.id}&tab=A real sequence&sequence=gone")
    expect(page.get_by_text("There is no “gone” here.")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(0)
    visit(page, f"/network?run={alerts.id}&edges=999&top=x&tab=Nothing")
    expect(page.get_by_text("which is not here, so it is ignored")).to_have_count(3)
    expect(page.locator(".network")).to_have_attribute("data-markers", "23")
