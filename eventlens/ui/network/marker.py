"""One marker's causes and effects."""

import pandas as pd
import streamlit as st

from eventlens.ui import loaded
from eventlens.ui.network.listings import edge_figures
from eventlens.ui.tables import show_table
from eventlens.ui.text import plain
from eventlens.wording import counted

_ROW_HEIGHT, _ROWS_IN_SIGHT = 26, 4


def show_marker(network: loaded.Network, edges: pd.DataFrame, focus: int) -> None:
    """Short enough to stand beside the graph. Edges that did not pass have tables of their own."""
    st.subheader(plain(network.names[focus]), anchor=False)
    figures = edge_figures(network)
    columns = {"other": "Marker", "probability": figures["probability"], "delay": figures["delay"]}
    causes, effects = edges[edges["head"] == focus], edges[edges["tail"] == focus]
    causes, effects = causes.assign(other=causes["source"]), effects.assign(other=effects["target"])
    both = pd.concat([causes, effects]).sort_values("strength", ascending=False)
    lists = {
        "Causes": causes.query("standing == 'triggers'"),
        "Effects": effects.query("standing == 'triggers'"),
        "Together with": both.query("standing == 'together'").drop_duplicates("other"),
        "Causes that may be chance": causes.query("standing == 'candidate'"),
        "Effects that may be chance": effects.query("standing == 'candidate'"),
    }
    with st.container(gap="xsmall"):
        for title, rows in lists.items():
            if len(rows) or title in ("Causes", "Effects"):
                st.write(f"**{title}** ({len(rows):,})")
            if len(rows):
                height = 38 + round(_ROW_HEIGHT * min(len(rows), _ROWS_IN_SIGHT + 0.5))
                show_table(rows, columns, height=height, row_height=_ROW_HEIGHT)
    own = network.edges[(network.edges[["tail", "head"]] == focus).any(axis=1)]
    passed, shown = ((it["standing"] != "candidate").sum() for it in (own, both))
    if passed > shown:
        st.caption(f"The slider and the filters hide {counted(passed - shown, 'more link')}.")
