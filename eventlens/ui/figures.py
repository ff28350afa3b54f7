"""Charts on a page, each with a button that downloads it as SVG."""

import plotly.graph_objects as go
import streamlit as st

from eventlens.charts.theme import BLUE, GREY, faded
from eventlens.ui.text import file_stem

# Plotly's own button is a bare camera, in the corner where the legend ends.
STYLE = """
.stElementContainer:has(.stPlotlyChart), .js-plotly-plot {overflow: visible !important}
.stPlotlyChart .modebar {top: auto !important; bottom: -14px}
.stPlotlyChart .modebar-container {height: 100%; pointer-events: none}
.stPlotlyChart .modebar-btn {pointer-events: auto}
.stPlotlyChart .modebar-btn[data-title^=Download] {width: 52px; justify-content: start; gap: 3px}
.stPlotlyChart .modebar-btn[data-title^=Download]:not(:hover)::after {
    all: unset; content: "SVG"; margin-left: 3px; font-size: 11px; color: #8C8C8C}
"""


def show_wide_chart(chart: go.Figure, name: str, least_width: int) -> None:
    """On a narrow screen it scrolls sideways, where its labels would overprint."""
    scrolls = ".st-key-wide {overflow-x: auto; padding-bottom: 16px}"
    st.html(f"<style>{scrolls} .st-key-wide > * {{min-width: {least_width}px}}</style>")
    with st.container(key="wide"):
        show_chart(chart, name)


def show_chart(chart: go.Figure, name: str) -> None:
    """`name` is that of the file, and tells equal charts on one page apart."""
    config = {
        "displayModeBar": True,
        "modeBarButtons": [["resetScale2d", "toImage"]],
        "toImageButtonOptions": {"format": "svg", "filename": file_stem(name)},
    }
    buttons = {"bgcolor": faded(GREY, 0), "color": GREY, "activecolor": BLUE}
    st.plotly_chart(chart.update_layout(meta=name, modebar=buttons), config=config)
