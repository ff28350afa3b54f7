"""Starting the dashboard and working its controls. The benchmarks and screenshots use it too."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import expect

PATIENCE_MS = 120_000
APP = Path(__file__).parents[2] / "app.py"


class Server:
    """`streamlit run app.py` on a free loopback port, with a home folder of its own."""

    def __init__(self, home, command=(sys.executable, "-m", "streamlit", "run", APP)):
        self.home = home
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {
            "EVENTLENS_HOME": str(home),
            "STREAMLIT_SERVER_PORT": str(self.port),
            "STREAMLIT_SERVER_HEADLESS": "true",
        }
        self.process = subprocess.Popen(command, env=os.environ | settings, cwd=home)

    def __enter__(self):
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.1)
        self.process.kill()
        raise RuntimeError("the dashboard did not start")

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(timeout=30)
        finally:
            self.process.kill()


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"))


def open_tab(browser, url, theme="light", height=900):
    context = browser.new_context(
        base_url=url, viewport={"width": 1280, "height": height}, color_scheme=theme
    )
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def settle(page):
    """Wait until the script that the last action started has ended."""
    page.wait_for_timeout(300)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    assert not page.get_by_test_id("stException").all_inner_texts()


def pick(page, label, option):
    """Choose an option of a select box or a multi-select."""
    box = page.get_by_role("combobox", name=label)
    box.scroll_into_view_if_needed()
    settle(page)  # A list that opens while the page still scrolls closes again.
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def visit(page, address):
    page.goto(address)
    page.get_by_role("heading").first.wait_for()
    settle(page)


def switch_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).first.click()
    settle(page)


def enter(page, label, text):
    box = page.get_by_role("textbox", name=label).or_(page.get_by_role("spinbutton", name=label))
    box.first.fill(text)
    box.first.blur()
    settle(page)


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)
    settle(page)


def point_at(page, name):
    """Move the mouse to a marker of the graph, or to an edge `a → b`. They are on a canvas."""
    graph = page.locator(".network[data-markers] .map")
    graph.scroll_into_view_if_needed()
    place = graph.evaluate(
        """({ network }, name) => {
            const named = (all) => all.get({ filter: (it) => it.name === name })[0];
            const edge = named(network.body.data.edges);
            const line = edge && network.body.edges[edge.id].edgeType;
            return network.canvasToDOM(line ? line.getPoint(0.5) : named(network.body.data.nodes));
        }""",
        name,
    )
    graph.hover(position=place)


def click_marker(page, name):
    point_at(page, name)
    page.mouse.down()
    page.mouse.up()
    settle(page)
