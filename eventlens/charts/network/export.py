"""The network as files for other programs."""

import html
import io
import json
import re

import networkx as nx
import numpy as np
import pandas as pd

from eventlens.charts.network import view
from eventlens.charts.network.scene import Scene

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_FIGURES = ["source", "target", "tail", "head", "strength", "place", "standing", "delay"]


def to_graphml(edges: pd.DataFrame, markers: pd.DataFrame) -> bytes:
    """For Gephi, which reads `label` and `weight`."""
    graph = nx.DiGraph()
    for row in markers.iloc[np.unique(edges[["tail", "head"]])].itertuples():
        name = xml_name(row.marker)
        graph.add_node(name, label=name, events=int(row.events), influence=float(row.influence))
    table = edges.drop(columns=_NOT_FIGURES, errors="ignore").assign(weight=edges["strength"])
    dates = table.select_dtypes(["datetime", "datetimetz"])
    figures = table.astype(dict.fromkeys(dates, "str")).to_dict("records")
    for source, target, figure in zip(edges["source"], edges["target"], figures, strict=True):
        known = {name: value for name, value in figure.items() if pd.notna(value) and value != ""}
        graph.add_edge(xml_name(source), xml_name(target), **known)
    nx.write_graphml(graph, file := io.BytesIO())
    return file.getvalue()


def to_html(scene: Scene, title: str) -> str:
    """One page that needs no network."""
    data = json.dumps(scene).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>
<style>{view.STYLE} body {{ --map-height: 82vh; font-family: sans-serif; }}</style>
<h3>{html.escape(title)}</h3>{view.MARKUP}
<script>{view.script()}
drawScene(document.querySelector(".network"), {data});
</script></html>
"""


def xml_name(name: str) -> str:
    """XML cannot hold control characters, so they are spelt out."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], name)
