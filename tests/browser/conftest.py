"""A real server on loopback and a real Chromium, for tests that use the pages as a person does."""

import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from eventlens.cli import app
from eventlens.intake import write_csv
from eventlens.runs import Home, Run
from eventlens.samples import ALERTS, STREAM
from lantern_core import simulate_events
from tests.browser.driving import Server, find_chromium, launch_chromium, open_window
from tests.browser.names import MARKDOWN, NAMES
from tests.eventlens.pages.conftest import FORMAT_1


@pytest.fixture(scope="session")
def browser():
    if not find_chromium():
        if os.environ.get("CI"):
            pytest.fail("CI must run the browser tests, and chromium is not on the PATH")
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    """One dashboard for all tests. `server.home` is its home folder."""
    with Server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture(scope="session")
def window(browser, server):
    """Its first tab stays open, and with it the process that has compiled the pages' scripts."""
    context = open_window(browser, server.url)
    context.new_page().goto("/_stcore/health")
    return context


@pytest.fixture
def page(window, server):
    """A new tab, for `page.goto("/upload")`. No request may leave the server's own address."""
    tab, requests = window.new_page(), []
    tab.on("request", lambda request: requests.append(request.url))
    yield tab
    tracebacks = tab.get_by_test_id("stException").all_inner_texts()
    for each in window.pages[1:]:
        each.close()
    assert not tracebacks
    assert [url for url in requests if not url.startswith((server.url, "data:", "blob:"))] == []


@pytest.fixture(scope="session")
def trained(server, tmp_path_factory):
    """Trains on the command line, into the home folder that the dashboard is serving."""

    def train(command, table, name, *flags):
        write_csv(table, file := tmp_path_factory.mktemp("input") / "input.csv")
        folder = Home(server.home).new_run_folder()
        arguments = [command, file, "--out", folder, "--name", name, "--epochs", 2, *flags]
        app(list(map(str, arguments)), standalone_mode=False)
        return Run(folder)

    return train


@pytest.fixture(scope="session")
def alerts(trained):
    log = pd.read_csv(ALERTS.file)
    return trained("network", log, "Alerts", "--adversarial-steps", 1, "--truth", ALERTS.truth)


@pytest.fixture(scope="session")
def alarms(trained):
    flags = ("--model", "structure", "--topology", STREAM.topology, "--truth", STREAM.truth)
    return trained("network", pd.read_csv(STREAM.file).head(4000), "Alarms", *flags)


@pytest.fixture(scope="session")
def awkward_log():
    return simulate_events(names=NAMES, degree=2, sequences=300, length=4)[0]


@pytest.fixture(scope="session")
def awkward(trained, awkward_log):
    return trained("network", awkward_log, MARKDOWN, "--model", "structure")


@pytest.fixture(scope="session")
def baskets(trained, shop):
    flags = ("--model", "topic", "--level", "item", "--topics", 3, "--kappa", 0.5)
    return trained("baskets", shop, "Baskets", *flags)


@pytest.fixture
def library(server, alerts, alarms, baskets, tmp_path):
    """Runs of every kind, old and new, that may be lost, and nothing that other tests left."""
    for shelf in list(server.home.glob("*/")):
        shutil.move(shelf, tmp_path)
    shutil.unpack_archive(FORMAT_1, server.home)
    for run in (alerts, alarms, baskets):
        shutil.copytree(tmp_path / "runs" / run.id, run.folder)
    yield Home(server.home)
    for shelf in list(server.home.glob("*/")):
        shutil.rmtree(shelf)
    for shelf in list(tmp_path.glob("*/")):
        shutil.move(shelf, server.home)


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
