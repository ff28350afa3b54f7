"""Opening the dashboard's pages without a browser."""

from pathlib import Path
from urllib.parse import parse_qs

from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Widget


def visit(address):
    page, _, query = address.partition("?")
    app = AppTest.from_file(Path(__file__).parents[1] / "app.py", default_timeout=120)
    app.query_params = parse_qs(query)
    app.switch_page(f"pages/{page}.py").run()
    assert not app.exception
    return app


def control(app, label):
    return next(each for each in app.main if isinstance(each, Widget) and each.label == label)
