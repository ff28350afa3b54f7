"""Whatever a user presses, there is no traceback, and the address holds what the page shows.

For a longer walk, or another one, set WANDER_STEPS (on each tab) and WANDER_SEED.
"""

import os
from random import Random

import pytest

from tests.browser.driving import enter, settle, switch_tab, visit
from tests.browser.wandering import assert_same_view, wander

# These tabs have no control of their own, so `test_every_tab.py` is enough for them.
_STILL = {
    *("Report", "Rows", "Markers", "Training", "Real against generated", "Prediction quality"),
    *("Root markers", "Flapping", "New markers", "Next baskets", "Topics", "Backtest"),
    *("Add later orders", "Import a run", "Data sets"),
}


def test_every_tab_of_every_page_equals_its_own_address_opened_afresh(page, library):
    random, trail = Random(int(os.environ.get("WANDER_SEED", "0"))), []
    fresh = page.context.new_page()
    visit(page, "/")
    for place in _places(page, random):
        for _ in range(int(os.environ.get("WANDER_STEPS", "1"))):
            trail.append(f"{place}, at {page.url}: {wander(page, random)}")
            visit(fresh, page.url)
            assert_same_view(page, fresh, "\n".join(trail[-12:]))
    seen = {step.partition(",")[0] for step in trail}
    assert seen >= {f"network {it}" for it in ("Graph", "Change", "Compare", "Leaders")}
    assert seen >= {"incidents Incidents", "customers Whom to contact", "runs Runs"}


def test_a_value_that_misses_the_address_is_noticed(page, alerts):
    visit(page, f"/cascades?run={alerts.id}")
    page.evaluate("() => { history.pushState = history.replaceState = () => {}; }")
    enter(page, "Seed", "3")
    visit(fresh := page.context.new_page(), page.url)
    with pytest.raises(AssertionError, match="leads to"):
        assert_same_view(page, fresh, "", patience_ms=0)


def _places(page, random):
    """Go to each tab of each page in turn. Runs comes last, where the others' runs may go."""
    *links, runs = page.get_by_test_id("stSidebarNavLink").all()
    for link in [*random.sample(links, len(links)), runs]:
        link.click()
        settle(page)
        start = page.url
        tabs = [tab for tab in page.get_by_role("tab").all_inner_texts() if tab not in _STILL]
        path = start.partition("?")[0]
        for tab in random.sample(tabs, len(tabs)) or [""]:
            has_tab = page.get_by_role("tab", name=tab, exact=True).count()
            if tab and not (has_tab and page.url.startswith(path)):  # The last step led away.
                visit(page, start)
            if tab:
                switch_tab(page, tab)
            yield f"{path.rpartition('/')[2]} {tab}"
