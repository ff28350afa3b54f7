"""Starting the dashboard and working its controls. The benchmarks and screenshots use it too."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from weakref import WeakKeyDictionary

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

PATIENCE_MS = 120_000
DEBOUNCE_MS = 220  # Sliders and tables hold a change back for up to 200 ms.
APP = Path(__file__).parents[2] / "app.py"
# On the page's own clock, so that however busy the machine is, the page's earlier timers go first.
_PAUSE = "ms => new Promise((done) => setTimeout(done, ms))"
_FRAME = "() => new Promise(requestAnimationFrame)"
_scripts = WeakKeyDictionary()  # Of each page: "asked", "running" or "ended".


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


def find_chromium():
    """The headless shell opens a tab in half the time of the whole browser."""
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


def launch_chromium(playwright):
    flags = [
        "--disable-gpu",  # Emulating one costs more than drawing without.
        "--process-per-site",  # A new tab then reuses the scripts that an open one has compiled.
    ]
    return playwright.chromium.launch(executable_path=find_chromium(), args=flags)


def open_window(browser, url, theme="light", height=900):
    """Its tabs share a cache, so only the first fetches the dashboard's scripts."""
    context = browser.new_context(
        base_url=url,
        viewport={"width": 1280, "height": height},
        color_scheme=theme,
        reduced_motion="reduce",
    )
    context.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    context.on("page", _follow_scripts)
    return context


def _follow_scripts(page):
    """The page itself looks idle until the server has begun, so listen to what the two say."""

    def sent(frame):
        message = BackMsg.FromString(frame)
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            _scripts[page] = "asked"

    def received(frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("new_session"):
            _scripts[page] = "running"
        elif message.HasField("script_finished") and _scripts[page] == "running":
            again = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
            _scripts[page] = "asked" if again else "ended"

    def listen(connection):
        connection.on("framesent", sent)
        connection.on("framereceived", received)

    _scripts[page] = "asked"
    page.on("websocket", listen)


def settle(page, pause=30):
    """Wait until the script that the last action started has ended, and its controls are drawn."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    page.evaluate(_PAUSE, pause)
    while _scripts[page] != "ended":
        assert time.monotonic() < deadline, f"the script of {page.url} did not end"
        page.evaluate(_PAUSE, 30)
    page.evaluate(_FRAME)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stSkeleton").filter(visible=True)).to_have_count(0)
    assert not page.get_by_test_id("stException").all_inner_texts()


def pick(page, label, option):
    """Choose an option of a select box or a multi-select."""
    box = page.get_by_role("combobox", name=label)
    box.scroll_into_view_if_needed()
    settle(page, DEBOUNCE_MS)  # A list that opens while the page still scrolls closes again.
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
