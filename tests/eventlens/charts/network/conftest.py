import pandas as pd
import pytest

from eventlens.charts.network import selection

NAMES = pd.Index(["<a & b>", "bell\a", "c", "d", "e"])


@pytest.fixture
def edges():
    ends = [(0, 1), (3, 4), (0, 2), (2, 3)]
    table = pd.DataFrame([NAMES[list(pair)] for pair in ends], columns=["source", "target"])
    figures = dict.fromkeys(["score", "support", "probability", "median_delay"], (4.0, 3, 2, 1))
    table = table.assign(
        significant=True, standing="triggers", **{name: list(it) for name, it in figures.items()}
    )
    return selection.ranked(selection.numbered(table, NAMES), "score", ("triggers",))
