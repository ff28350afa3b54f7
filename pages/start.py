"""What Eventlens does, and one click to see it on a sample."""

import streamlit as st

from eventlens.samples import ALERTS, CLAIMS, GROCERY, STREAM, Sample
from eventlens.ui.frame import page
from eventlens.ui.session import home
from eventlens.ui.text import plain
from eventlens.ui.training import launch_sample, page_of

page("Eventlens")
st.write(
    "Find the hidden structure in a time-stamped log. Every result stands beside a simple "
    "baseline on held-out data, and says so when nothing was found."
)
meaning = "CSV, Excel, Parquet, JSON Lines and more, as they were exported."
if st.button("Upload your own file", type="primary", icon=":material/upload_file:", help=meaning):
    st.switch_page("pages/upload.py")


def card(question: str, answer: str, sample: Sample, icon: str, opens: str | None = None) -> None:
    """What one kind of log can tell, and a button that trains its `sample`."""
    st.markdown(f"#### {question}", anchors=False)
    st.write(answer)
    st.caption(f"**The sample.** {plain(sample.story)}")
    st.space("stretch")
    name = sample.file.parent.name.replace("-", " ")
    meaning = "Train a model on this synthetic sample, and open the result."
    if st.button(f"Try the {name} sample", icon=f":material/{icon}:", help=meaning):
        launch_sample(sample, opens)


events, streams, cases, orders = (
    column.container(border=True, height="stretch") for _ in range(2) for column in st.columns(2)
)
with events:
    card(
        "Who triggers whom?",
        "From an **event log** (sequence, time, marker), recover the network along which things "
        "spread, and predict what comes next.",
        ALERTS,
        "hub",
    )
with streams:
    card(
        "Which alarms belong together?",
        "From a **stream of alarms** (time, host, alarm), get the incidents and their roots, the "
        "alarms that flap, and what changed.",
        STREAM,
        "notifications_active",
        opens="incidents",
    )
with cases:
    card(
        "Where do cases go, and wait?",
        "From the **steps of a process** (case, time, activity), draw its map, with the share of "
        "cases and the wait on each step.",
        CLAIMS,
        "conversion_path",
    )
with orders:
    card(
        "Who will buy, and what?",
        "From an **order history** (customer, date, item), see who is due, overdue or gone, and "
        "predict each customer’s next basket.",
        GROCERY,
        "shopping_basket",
    )

if runs := home().runs()[:5]:
    st.subheader("Recent runs", anchor=False)
    for run in runs:
        st.page_link(
            f"pages/{page_of(run)}.py",
            label=plain(f"{run.name} · {run.status().state} · {run.created:%d %b %H:%M}"),
            icon=":material/arrow_forward:",
            query_params={"run": run.id},
        )
