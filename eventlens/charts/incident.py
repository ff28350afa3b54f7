"""One incident as a timeline, with a line from each event to its parent, and as a tree."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.clock import Clock
from eventlens.charts.theme import BLUE, GREY, ORANGE, SKY, escape, faded, figure, name_rows

_MOST_EVENTS = 1500
_MOST_LANES = 30  # A lane is one marker in one sequence.
_KINDS = {
    "Root": (ORANGE, "diamond", 15),
    "Linked": (BLUE, "circle", 11),
    "Repeat": (SKY, "circle", 7),
    "By timing": (GREY, "circle", 9),
}


def drawable(events: pd.DataFrame) -> pd.DataFrame:
    """The start of an incident, as far as it fits a chart. Its rows are numbered as in the whole
    table, and each comes after its parent."""
    family = nx.DiGraph(zip(events["parent_event"].fillna(-1), events.index, strict=True))
    depths = pd.Series(nx.single_source_shortest_path_length(family, -1))
    # An event that was logged late can lie before its parent.
    due = events["time"].clip(lower=events.loc[events["is_root"], "time"].min())
    events = events.assign(depth=depths, due=due).sort_values(["due", "depth"], kind="stable")
    lanes = events.groupby(["sequence_id", "marker"], observed=True, sort=False).ngroup()
    return events[lanes.cummax() < _MOST_LANES].head(_MOST_EVENTS)


def timeline(events: pd.DataFrame, dated: bool) -> go.Figure:
    """A chart of `drawable` events, with a lane for each marker in each sequence, in order of
    appearance. `dated` says whether their times are dates."""
    lanes = _lanes(events)
    y, names = pd.factorize(lanes)
    waits = Clock().spans(events["time"] - events["time"].min())
    clock = Clock.suiting(dated, waits.max() / 3)
    events = events.assign(x=clock.spans(waits), y=y, lane=lanes)
    parents = events.reindex(events["parent_event"].fillna(-1)).set_axis(events.index)

    chart = figure(f"Since the root ({clock.unit})", height=130 + 34 * max(len(names), 3))
    is_repeat = parents["marker"] == events["marker"]
    kinds = np.select([events["is_root"], events["link"] == "edge", is_repeat], [0, 1, 2], 3)
    for dash, joined in (("solid", kinds != 3), ("dot", kinds == 3)):
        x, y = (
            np.column_stack([parents[axis], events[axis], np.full(len(events), np.nan)])[joined]
            for axis in "xy"
        )
        chart.add_scatter(
            x=x.ravel(),
            y=y.ravel(),
            mode="lines",
            line={"color": faded(GREY, 0.7), "width": 1.5, "dash": dash},
            hoverinfo="skip",
            showlegend=False,
        )
    for kind, (name, (colour, symbol, size)) in enumerate(_KINDS.items()):
        rows, causes = events[kinds == kind], parents.loc[kinds == kind, "lane"]
        chart.add_scatter(
            x=rows["x"],
            y=rows["y"],
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": size},
            hovertext=[
                f"{escape(row.lane)}<br>{row.time}<br>"
                f"{'no cause in the log' if row.is_root else f'after {escape(cause)}'}"
                f" · {row.confidence:.0%}"
                for row, cause in zip(rows.itertuples(), causes, strict=True)
            ],
            hoverinfo="text",
        )
    return name_rows(chart, list(names)).update_layout(showlegend=True)


def outline(events: pd.DataFrame) -> str:
    """The tree of `drawable` events as text. Each lane stands once, under the one that first set
    it off, with the number of its events."""
    lanes = _lanes(events)
    firsts, counts = lanes.drop_duplicates(), lanes.value_counts()
    causes = lanes.reindex(events.loc[firsts.index, "parent_event"].fillna(-1)).to_numpy()

    def branch(lane: str, first: str, later: str) -> Iterator[str]:
        line = first + " ".join(lane.split())
        yield f"{line}  × {counts[lane]:,}" if counts[lane] > 1 else line
        effects = firsts[causes == lane].tolist()
        for effect in effects:
            joint, rail = ("└─ ", "   ") if effect == effects[-1] else ("├─ ", "│  ")
            yield from branch(effect, later + joint, later + rail)

    return "\n".join(branch(firsts.iloc[0], "", ""))


def _lanes(events: pd.DataFrame) -> pd.Series:
    markers, sequences = (events[name].astype("str") for name in ("marker", "sequence_id"))
    return markers + " · " + sequences if sequences.nunique() > 1 else markers
