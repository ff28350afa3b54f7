"""What Eventlens does, and one click to see it on a sample."""

import streamlit as st

from eventlens.samples import ALERTS, GROCERY, STREAM
from eventlens.ui.frame import page
from eventlens.ui.launch import launch_sample, page_of
from eventlens.ui.session import home
from eventlens.ui.text import plain

page("Eventlens")
st.write(
    "Find the hidden structure in a time-stamped log. Every result stands beside a simple "
    "baseline on held-out data, and says so when nothing was found."
)

events, streams, orders = st.columns(3, border=True)
events.subheader("Who triggers whom?", anchor=False)
events.write(
    "From an **event log**, recover the network along which things spread, predict the next "
    "event and generate cascades."
)
events.code("sequence,time,marker\nincident-1,0.0,main-db\nincident-1,1.4,checkout", language=None)
meaning = "Synthetic alerts that spread through a company’s services."
if events.button("Try the service alerts sample", icon=":material/hub:", help=meaning):
    launch_sample(ALERTS)

streams.subheader("Which alarms belong together?", anchor=False)
streams.write(
    "From a **stream of alarms**, get the incidents and their roots, the alarms that flap, and "
    "what changed."
)
streams.code("time,host,alarm\n03:40:37,r1,Link down\n03:40:42,r2,Session lost", language=None)
meaning = "Four synthetic weeks of alarms from a ring of routers."
icon = ":material/notifications_active:"
if streams.button("Try the network alarms sample", icon=icon, help=meaning):
    launch_sample(STREAM, "incidents")

orders.subheader("What will they buy next?", anchor=False)
orders.write(
    "From an **order history**, predict each customer’s next basket, and see how the days "
    "since their last order change it."
)
orders.code("customer,date,item\nC-17,2025-03-02,Milk\nC-17,2025-03-09,Coffee", language=None)
meaning = "A synthetic shop whose customers have tastes and a fading memory."
if orders.button("Try the grocery shop sample", icon=":material/shopping_basket:", help=meaning):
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
            query_params={"run": run.id},
        )
