"""One rule's warnings and the target's failures on one time line, with a lane for each sequence."""

import pandas as pd
import plotly.graph_objects as go

from eventlens.charts.theme import BLUE, GREEN, GREY, ORANGE, RED, escape, faded, figure, name_rows

MOST_LANES = 20
_MANY_POINTS = 3000  # beyond which the browser draws them faster on a canvas
# Name -> colour, symbol, and the place in the lane: warnings stand above the failures.
_KINDS = {
    "Right warning": (GREEN, "triangle-down", -0.18),
    "False warning": (ORANGE, "triangle-down-open", -0.18),
    "Too early to tell": (GREY, "triangle-down-open", -0.18),
    "Failure, warned of": (BLUE, "circle", 0.18),
    "Failure, missed": (RED, "x", 0.18),
}
_OUTCOMES = dict(zip(("right", "false", "open"), _KINDS, strict=False))


def marks(warnings: pd.DataFrame, failures: pd.DataFrame, rule: str) -> pd.DataFrame:
    """The `warnings` of one `rule` and all `failures` in time order, each with its `kind`."""
    own = warnings[warnings["markers"] == rule]
    warned = [
        "Failure, warned of" if rule in it else "Failure, missed" for it in failures["warned_by"]
    ]
    both = [own.assign(kind=own["outcome"].map(_OUTCOMES)), failures.assign(kind=warned)]
    table = pd.concat(both)[["sequence_id", "time", "kind", "lead", "is_later"]]
    return table.sort_values("time", kind="stable", ignore_index=True)


def busiest(marks: pd.DataFrame) -> list[str]:
    """The sequences of these `marks`, those with the most failures first."""
    counts = (
        marks["kind"].str.startswith("Failure").groupby(marks["sequence_id"]).agg(["sum", "size"])
    )
    return counts.sort_values(["sum", "size"], ascending=False, kind="stable").index.tolist()


def timeline(marks: pd.DataFrame, lanes: list[str], cut: pd.Timestamp | float | None) -> go.Figure:
    """A chart of the `marks` of the sequences in `lanes`. Time after the `cut` is shaded."""
    marks = marks[marks["sequence_id"].isin(lanes)]
    places = pd.Series(range(len(lanes)), index=lanes)
    chart = figure("Time", height=130 + 28 * max(len(lanes), 4))
    add = chart.add_scattergl if len(marks) > _MANY_POINTS else chart.add_scatter
    for kind, (colour, symbol, offset) in _KINDS.items():
        rows = marks[marks["kind"] == kind]
        add(
            x=rows["time"],
            y=places[rows["sequence_id"]].to_numpy() + offset,
            name=kind,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 9},
            hovertext=[
                f"{kind}<br>{escape(it.sequence_id)}<br>{it.time}" for it in rows.itertuples()
            ],
            hoverinfo="text",
        )
    if cut is not None and cut < (last := marks["time"].max()):
        chart.add_vrect(x0=cut, x1=last, fillcolor=faded(GREY), line_width=0, layer="below")
    return name_rows(chart, lanes).update_layout(showlegend=True)
