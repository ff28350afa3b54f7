"""Opening the dashboard's pages without a browser."""

import base64
import json
from pathlib import Path
from urllib.parse import parse_qs

import numpy as np
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Widget


def visit(address, **more):
    page, _, query = address.partition("?")
    app = AppTest.from_file(Path(__file__).parents[1] / "app.py", default_timeout=120)
    app.query_params = parse_qs(query) | more
    app.switch_page(f"pages/{page}.py").run()
    assert not app.exception
    return app


def control(app, label):
    return next(each for each in app.main if isinstance(each, Widget) and each.label == label)


def said(app):
    """The page's words, less the marks that keep Markdown from rewriting them."""
    parts = (*app.markdown, *app.caption, *app.success, *app.info, *app.warning, *app.error)
    return "\n".join(part.value for part in parts).replace("\\", "").replace("\N{WORD JOINER}", "")


def charts(app):
    """The traces of each chart, by its name."""

    def unpacked(it):
        if "bdata" not in it:
            return it
        return np.frombuffer(base64.b64decode(it["bdata"]), it["dtype"]).tolist()

    specs = [json.loads(it.proto.spec, object_hook=unpacked) for it in app.get("plotly_chart")]
    return {spec["layout"]["meta"]: spec["data"] for spec in specs}


def headings(table):
    """What stands above each column of one of `app.dataframe`."""
    columns = json.loads(table.proto.columns)
    return [columns[name]["label"] for name in table.value]
