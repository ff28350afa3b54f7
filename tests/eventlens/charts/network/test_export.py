import io

import networkx as nx
import pandas as pd

from eventlens.charts.network.export import to_graphml
from tests.eventlens.charts.network.conftest import NAMES


def test_graphml_holds_any_name(edges):
    markers = pd.DataFrame({"marker": NAMES, "events": 1, "influence": 1.0})
    graph = nx.read_graphml(io.BytesIO(to_graphml(edges, markers, {"nodes": []})))
    assert graph["<a & b>"]["bell\\x07"]["weight"] == 4
    assert graph.number_of_edges() == 4
