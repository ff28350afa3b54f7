"""A user who presses whatever a page offers, and a record of what that page then shows."""

import time

from tests.browser.driving import DEBOUNCE_MS, PATIENCE_MS, click_marker, press, settle

_MAIN = "[data-testid=stMain]"
_PANEL = "[role=tabpanel]"
_CLICK_ALL = "all => all.forEach((it) => it.click())"
_SHOWN = """main => {
    const all = (css) => [...main.querySelectorAll(css)].filter((it) => it.checkVisibility());
    return [
        ...all("h2, h3, p, [data-testid=stMetricValue], [data-testid=stMultiSelect]")
            .map((it) => it.innerText),
        ...all("input:not([type=file]), textarea").map((it) => `${it.value} ${it.checked}`),
        ...all("[role=tab], [role=radio]").map((it) => `${it.ariaSelected} ${it.ariaChecked}`),
        ...all(".js-plotly-plot").map((it) => JSON.stringify(it.data?.map(({ x, y }) => [x, y]))),
        ...all("[data-testid=stDataFrame]").map((it) =>
            `${it.querySelector("table")?.ariaRowCount} ${it.querySelector("td")?.textContent}`),
        ...all("[data-testid=stBidiComponentIsolated]")
            .map((it) => JSON.stringify(it.shadowRoot.querySelector(".network")?.dataset)),
    ];
}"""


def assert_same_view(page, fresh, trail, patience_ms=PATIENCE_MS):
    """In words, controls' values, charts' points, the graph's size, and tables' length and start.

    Charts and tables are drawn a moment after the script ends, so a difference must last.
    """
    deadline = time.monotonic() + patience_ms / 1000
    while True:
        for each in (page, fresh):  # Whether an expander is open is no part of the view.
            each.locator("details:not([open]) > summary").evaluate_all(_CLICK_ALL)
        seen, afresh = (each.locator(_MAIN).evaluate(_SHOWN) for each in (page, fresh))
        if seen == afresh or time.monotonic() > deadline:
            break
        page.wait_for_timeout(100)
    assert seen == afresh, f"{trail}\nleads to {page.url}"


def wander(page, random):
    """Take one step, and say what it was."""
    offers = [
        (move, weight, found.all())
        for move, weight, selector in _MOVES
        if (found := page.locator(selector).filter(visible=True)).count()
    ]
    move, _, targets = random.choices(offers, [weight for _, weight, _ in offers])[0]
    target = random.choice(targets)
    label = target.get_attribute("aria-label") or target.inner_text()[:30]
    move(page, target, random)
    if move is not _tick:  # Escape closes what the move opened, but in a table it unticks.
        page.keyboard.press("Escape")
    page.mouse.move(0, 0)
    settle(page)
    return f"{move.__name__.strip('_')} {label!r}"


def _click(page, target, random):
    target.click()


def _choose(page, box, random):
    box.scroll_into_view_if_needed()
    settle(page, DEBOUNCE_MS)
    box.click()
    box.press("ArrowDown")
    options = page.get_by_role("option")
    settle(page)
    if options.count():
        options.nth(random.randrange(min(options.count(), 5))).click()


def _slide(page, slider, random):
    slider.press(random.choice(["ArrowLeft", "ArrowRight", "End", "Home"]))
    settle(page, DEBOUNCE_MS)


def _type(page, box, random):
    box.fill(random.choice(["", "1", "alerts", "login"]))
    box.blur()


def _tick(page, table, random):
    table.click(position={"x": 15, "y": 52 + 35 * random.randrange(2)})
    settle(page, DEBOUNCE_MS)


def _delete(page, button, random):
    button.click()
    press(page, "Yes, delete it")


def _filter(page, button, random):
    button.click()
    choices = page.locator(
        "[data-testid=stPopoverBody] :is(.stCheckbox label, .stRadio label:has(input))"
    )
    choices.first.wait_for()
    random.choice(choices.all()).click()


def _point(page, graph, random):
    names = graph.evaluate("map => map.network.body.data.nodes.get().map((it) => it.name)")
    page.get_by_role("button", name="Fit").click()
    click_marker(page, random.choice(names))


def _back(page, _, random):
    if page.evaluate("navigation.canGoBack"):
        page.go_back()


_MOVES = (
    (_click, 0.5, "[data-testid=stSidebarNavLink]"),
    (_click, 1, "[role=tab]"),
    (_click, 2, f"{_MAIN} [data-testid=stCheckbox] label:not(:has(:disabled))"),
    (_click, 1, f"{_MAIN} [role=radio]:enabled"),
    (_click, 1, "[data-testid=stNumberInputStepUp]:enabled"),
    (_choose, 2, f"{_MAIN} input[role=combobox]:enabled"),
    (_choose, 4, f"{_PANEL} input[role=combobox]:enabled"),
    (_slide, 2, f"{_MAIN} input[type=range]:enabled"),
    (_type, 2, f"{_MAIN} :is(.stTextInput input, .stTextArea textarea):not(.stForm *)"),
    (_tick, 2, "[data-testid=stDataFrame]"),
    (_delete, 2, "button[data-testid=stPopoverButton]:enabled:has-text('Delete')"),
    (_filter, 2, "button[data-testid=stPopoverButton]:has-text('Filters')"),
    (_point, 2, ".network[data-markers] .map"),
    (_back, 1, "h2"),
)
