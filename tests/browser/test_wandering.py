"""Whatever a user presses, there is no traceback, and the address holds what the page shows.

For a longer walk, or another one, set WANDER_STEPS (for each page) and WANDER_SEED.
"""

import os
import shutil
from random import Random

import pytest

from eventlens.runs import Home
from tests.browser.driving import settle, visit
from tests.browser.wandering import assert_same_view, wander
from tests.eventlens.pages.conftest import FORMAT_1


@pytest.fixture
def library(server, alerts, alarms, baskets):
    """Runs of every kind, old and new, in a home folder that may lose any of them."""
    shutil.move(server.home / "runs", kept := server.home / "kept")
    shutil.unpack_archive(FORMAT_1, server.home)
    for run in (alerts, alarms, baskets):
        shutil.copytree(kept / run.id, run.folder)
    yield Home(server.home)
    shutil.rmtree(server.home / "runs")
    shutil.move(kept, server.home / "runs")


def test_every_page_equals_its_own_address_opened_afresh(page, library):
    random, trail = Random(int(os.environ.get("WANDER_SEED", "0"))), []
    fresh = page.context.new_page()
    visit(page, "/")
    links = page.get_by_test_id("stSidebarNavLink").all()
    for link in random.sample(links, len(links)):
        link.click()
        settle(page)
        for _ in range(int(os.environ.get("WANDER_STEPS", "2"))):
            trail.append(f"{page.url}: {wander(page, random)}")
            visit(fresh, page.url)
            assert_same_view(page, fresh, "\n".join(trail[-12:]))
