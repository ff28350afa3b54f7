"""Every page address of version 0.1.0 still opens its view, on what that version stored."""

import shutil
from pathlib import Path
from urllib.parse import parse_qs

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Widget

from eventlens.runs import Home

ROOT = Path(__file__).parents[2]
NETWORK, BASKETS = "20261226-075427-ce0447", "20261226-075430-084256"
SWEEP, STRUCTURE = "20261226-075431-dd1242", "20261226-075429-fd5882"
TOPICS = "20261226-075430-363d61"
EVENTS, ORDERS = "20261226-075427-09a0d9", "20261226-075427-1e2c3b"

TABS = {
    f"network?run={NETWORK}": "Graph, Edges, Markers, Matrix, True network, Training",
    f"cascades?run={NETWORK}": "Generate, Real against generated, A real sequence, "
    "Your own sequence, Reach, Prediction quality",
    f"orders?run={BASKETS}": "Error by gap, One customer, Next baskets, Training",
    f"orders?run={TOPICS}": "Topics",
    f"datasets?dataset={EVENTS}": "Report, Rows, Slice, Add a table, Rename or delete",
}
# An address, and the parameters that its controls take. No value is its control's default.
CONTROLS = {
    f"network?run={NETWORK}": "top=4&rank=The generator’s view&edges=2&marker=7&depth=3&truth=true",
    f"network?run={NETWORK}&marker=7": "edge=2 → 7",
    f"network?run={NETWORK}&tab=Edges": "all=true&candidates=6",
    f"cascades?run={NETWORK}": "source=7&count=9&seed=11&cascade=8",
    f"cascades?run={NETWORK}&tab=A real sequence": "sequence=1&cut=3",
    f"cascades?run={NETWORK}&tab=Your own sequence": "events=2, 0.5&seed=11",
    f"cascades?run={NETWORK}&tab=Reach": "sources=2&sources=3&without=7",
    f"orders?run={BASKETS}": "baselines=Last order&difference=true",
    f"orders?run={BASKETS}&tab=One customer": "customer=C03&days=41&path=Their base",
    f"kappa?run={SWEEP}": "on=Validation orders",
    "network?": f"run={NETWORK}",
    "orders?": f"run={BASKETS}",
    "datasets?": f"dataset={EVENTS}",
}

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def stored(home_folder):
    shutil.unpack_archive(ROOT / "tests/eventlens/runs/format-1.zip", Home().folder)
    truth = pd.DataFrame({"source": ["2"], "target": ["7"]})
    truth.to_parquet(Home().folder / "runs" / NETWORK / "truth.parquet")


def visit(address):
    page, _, query = address.partition("?")
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120)
    app.query_params = parse_qs(query)
    app.switch_page(f"pages/{page}.py").run()
    assert not app.exception
    assert not app.error
    assert not [notice.value for notice in app.warning if notice.icon == ":material/link_off:"]
    return app


def choices(app):
    """What the controls hold, as values and as the labels that stand for them."""
    for control in app.main:
        if isinstance(control, Widget) and control.value is not None:
            for value in control.value if isinstance(control.value, list) else [control.value]:
                yield str(value).lower()
                yield str(getattr(control, "format_func", str)(value)).lower()


@pytest.mark.parametrize("page", ["start", "upload", "train", "runs", f"kappa?dataset={ORDERS}"])
def test_pages(page):
    assert visit(page).header


@pytest.mark.parametrize(
    ("address", "tab"), [(address, tab) for address in TABS for tab in TABS[address].split(", ")]
)
def test_tabs(address, tab):
    app = visit(f"{address}&tab={tab}")
    assert [each.label for each in app.tabs if each.children][:1] == [tab]


@pytest.mark.parametrize(("address", "parameters"), CONTROLS.items())
def test_controls(address, parameters):
    asked = {value.lower() for values in parse_qs(parameters).values() for value in values}
    assert asked <= set(choices(visit(f"{address}&{parameters}")))


def test_settings_like_those_of_a_run():
    plain, like = (visit(f"train?dataset={EVENTS}{more}") for more in ("", f"&like={NETWORK}"))
    assert "2" in set(choices(like)) - set(choices(plain))  # its epochs


def test_a_comparison_of_runs():
    app = visit(f"runs?runs={NETWORK}&runs={STRUCTURE}")
    assert any({"lantern", "structure"} <= set(table.value.columns) for table in app.dataframe)
