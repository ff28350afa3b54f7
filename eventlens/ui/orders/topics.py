"""The topics of a topic model, with their top items."""

import streamlit as st

from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.launch import rerun_with_changes
from eventlens.ui.tables import download_table, show_table


def show_topics(run: Run) -> None:
    topics = loaded.baskets(run).topics(top=8)
    if topics.empty:
        st.info(
            "This run’s model has no topics. To get them, train again and choose the model "
            "“MM-RNN, topics”."
        )
        if st.button("Rerun with changes", help="Open the Train page with this run’s settings."):
            rerun_with_changes(run)
        return
    st.caption("A topic is a set of things that are bought together. Orders are mixes of topics.")
    weight = st.column_config.ProgressColumn(
        "Weight", format="percent", min_value=0, max_value=float(topics["weight"].max()), width=110
    )
    columns = st.columns(2)
    for index, (topic, items) in enumerate(topics.groupby("topic", sort=False)):
        with columns[index % len(columns)]:
            st.write(f"**Topic {topic}**")
            show_table(items, {"item": "Item", "weight": weight}, row_height=26)
    download_table("Topics", loaded.baskets(run).topics(top=50), run.name, "topics.csv")
