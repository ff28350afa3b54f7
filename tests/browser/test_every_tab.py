"""Tables and charts are drawn in the browser, so only a browser can tell that they are blank."""

import time
from collections import Counter

from eventlens.samples import GROCERY
from tests.browser.driving import PATIENCE_MS, settle, switch_tab, upload, visit

# A table is a canvas, behind which the cells in sight stand as HTML for screen readers.
_CONTENTS = """main => {
    const all = (css) => [...main.querySelectorAll(css)].filter((it) => it.checkVisibility());
    const hasText = (table, css) =>
        [...table.querySelectorAll(css)].some((it) => it.textContent.trim());
    const marks = ".cartesianlayer :is(.point, .js-line, .textpoint, path.box, .hm image)";
    return [
        ...all(".stDataFrame").map((it) => ["table", hasText(it, "th") && hasText(it, "td")]),
        ...all(".stPlotlyChart").map((it) => ["chart", it.querySelector(marks) !== null]),
        ...all("[data-testid=stBidiComponentIsolated]")
            .map((it) => ["graph", it.shadowRoot?.querySelector(".network")?.dataset.edges > 0]),
    ];
}"""


def test_every_table_has_headings_and_cells_and_every_chart_has_marks(
    page, library, alerts, alarms, baskets
):
    sweep = next(run for run in library.runs() if run.kind == "sweep")
    dataset = library.keep(alarms.dataset)
    subjects = {
        "": "",
        "upload": "",
        "datasets": f"dataset={dataset.id}",
        "train": f"dataset={dataset.id}",
        "network": f"run={alarms.id}",
        "incidents": f"run={alarms.id}",
        "cascades": f"run={alerts.id}",
        "orders": f"run={baskets.id}",
        "customers": f"run={baskets.id}",
        "kappa": f"run={sweep.id}",
        "runs": f"runs={alerts.id}&runs={alarms.id}",
    }
    seen = {}
    for name, subject in subjects.items():
        visit(page, f"/{name}?{subject}")
        if name == "upload":
            upload(page, GROCERY.file)
            page.get_by_text("The table as understood").wait_for()
            settle(page)
        for place, tab in enumerate(page.get_by_role("tab").all_inner_texts() or [""]):
            if place:
                switch_tab(page, tab)
            seen[name, tab] = _count_filled(page)

    links = page.get_by_test_id("stSidebarNavLink").evaluate_all("all => all.map((a) => a.href)")
    assert {link.rpartition("/")[2] for link in links} == set(subjects)
    assert seen["datasets", "Rows"] == {"table": 1}
    assert seen["upload", ""]["table"] >= 2
    assert seen["network", "Graph"] == {"graph": 1}
    assert seen["network", "True network"] == {"table": 2, "chart": 1}
    assert {name for (name, _), found in seen.items() if found} == set(subjects) - {"", "train"}


def _count_filled(page):
    """The open tab's tables, charts and graphs. They fill a moment after the script has ended."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while True:
        contents = page.get_by_test_id("stMain").evaluate(_CONTENTS)
        if all(filled for _, filled in contents):
            return Counter(kind for kind, _ in contents)
        assert time.monotonic() < deadline, f"something is blank at {page.url}: {contents}"
        page.wait_for_timeout(50)
