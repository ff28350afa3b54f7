"""What Eventlens does, and one click to see it on a sample."""

import streamlit as st

from eventlens.samples import ALERTS, GROCERY, STREAM
from eventlens.ui.frame import page
from eventlens.ui.session import home
from eventlens.ui.text import plain
from eventlens.ui.training import launch_sample, page_of

page("Eventlens")
st.write(
    "Find the hidden structure in a time-stamped log. Every result stands beside a simple "
    "baseline on held-out data, and says so when nothing was found."
)


def card(question: str, answer: str, example: str) -> None:
    st.markdown(f"#### {question}", anchors=False)
    st.write(answer)
    st.space("stretch")
    st.code(example, language=None)


events, streams, orders = (it.container(border=True, height="stretch") for it in st.columns(3))
with events:
    card(
        "Who triggers whom?",
        "From an **event log**, recover the network along which things spread, predict the next "
        "event and generate cascades.",
        "sequence,time,marker\nincident-1,0.0,main-db\nincident-1,1.4,checkout",
    )
    meaning = "Synthetic alerts that spread through a company’s services."
    if st.button("Try the service alerts sample", icon=":material/hub:", help=meaning):
        launch_sample(ALERTS)
with streams:
    card(
        "Which alarms belong together?",
        "From a **stream of alarms**, get the incidents and their roots, the alarms that flap, "
        "and what changed.",
        "time,host,alarm\n03:40:37,r1,Link down\n03:40:42,r2,Session lost",
    )
    meaning = "Four synthetic weeks of alarms from a ring of routers."
    icon = ":material/notifications_active:"
    if st.button("Try the network alarms sample", icon=icon, help=meaning):
        launch_sample(STREAM, "incidents")
with orders:
    card(
        "Who will buy, and what?",
        "From an **order history**, see who is due, overdue or gone, and predict each "
        "customer’s next basket.",
        "customer,date,item\nC-17,2025-03-02,Milk\nC-17,2025-03-09,Coffee",
    )
    meaning = "A synthetic shop whose customers have tastes and a fading memory."
    if st.button("Try the grocery shop sample", icon=":material/shopping_basket:", help=meaning):
        launch_sample(GROCERY)

meaning = "CSV, Excel, Parquet, JSON Lines and more, as they were exported."
if st.button("Upload your own file", type="primary", icon=":material/upload_file:", help=meaning):
    st.switch_page("pages/upload.py")

if runs := home().runs()[:5]:
    st.subheader("Recent runs", anchor=False)
    for run in runs:
        st.page_link(
            f"pages/{page_of(run)}.py",
            label=plain(f"{run.name} · {run.status().state} · {run.created:%d %b %H:%M}"),
            icon=":material/arrow_forward:",
            query_params={"run": run.id},
        )
