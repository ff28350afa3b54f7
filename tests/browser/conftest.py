"""A real server on loopback and a real Chromium, for tests that use the pages as a person does."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driving import PATIENCE_MS, Server, launch_chromium, open_tab


@pytest.fixture(scope="session")
def browser():
    if not shutil.which("chromium"):
        if os.environ.get("CI"):
            pytest.fail("CI must run the browser tests, and chromium is not on the PATH")
        pytest.skip("chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    """One dashboard for all tests. `server.home` is its home folder."""
    with Server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def page(browser, server):
    """A new tab, for `page.goto("/upload")`. No request may leave the server's own address."""
    tab = open_tab(browser, server.url)
    requests = []
    tab.context.on("request", lambda request: requests.append(request.url))
    yield tab
    tracebacks = tab.get_by_test_id("stException").all_inner_texts()
    tab.context.close()
    assert not tracebacks
    assert [url for url in requests if not url.startswith((server.url, "data:", "blob:"))] == []
