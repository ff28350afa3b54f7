"""Generated events beside real ones."""

import pandas as pd
import streamlit as st

from eventlens.charts import sequences
from eventlens.runs import Run
from eventlens.ui import loaded
from eventlens.ui.cascades.generated import generated
from eventlens.ui.figures import show_chart
from eventlens.ui.tables import number, show_table

_EVENTS_COMPARED = 20_000
_NAMES = {"real": "Real, held out", "generated": "Generated"}
_DISTANCE = "Kolmogorov-Smirnov distance from the held-out events: 0 is the same, 1 is no overlap."


def show_realism(run: Run) -> None:
    network = loaded.network(run)
    realism, log = network.model.metrics["realism"], network.model.metrics["log"]
    count = max(20, round(_EVENTS_COMPARED * log["sequences"] / log["events"]))
    if "sizes" in realism:
        sizes, gaps = (
            {label: pd.Series(realism[figure][key], dtype=float) for key, label in _NAMES.items()}
            for figure in ("sizes", "gaps")
        )
        note = "The generated events come from the model that never saw the held-out ones."
    else:
        logs = {"Real, whole log": loaded.data(run), "Generated": generated(run, count, None, 0)}
        sizes = {name: table["sequence_id"].value_counts() for name, table in logs.items()}
        gaps = {name: _gaps(table) for name, table in logs.items()}
        note = (
            "These charts are no test: this older run kept only the model that saw every "
            "sequence. The distances below were measured before it did."
        )
    left, right = st.columns(2)
    with left:
        whole = "a stretch of a sequence" if network.model.is_stream else "a sequence"
        show_chart(sequences.cumulative(sizes, f"Events in {whole}"), "sizes")
    with right:
        gaps = {name: network.clock.spans(sample) for name, sample in gaps.items()}
        show_chart(sequences.cumulative(gaps, f"Gap ({network.clock.unit})"), "gaps")
    st.caption(note)
    _show_distances(realism)
    if not network.model.is_stream:
        counts = {
            "Real, whole log": network.markers["events"].set_axis(network.names),
            "Generated": generated(run, count, None, 0)["marker"].astype(str).value_counts(),
        }
        show_chart(sequences.marker_shares(pd.DataFrame(counts)), "marker-shares")
        st.caption("This chart draws from the final model, which saw the whole log.")


def _show_distances(realism: dict) -> None:
    rows = [
        (name, realism[f"{prefix}size_ks"], realism[f"{prefix}gap_ks"])
        for name, prefix in (("This model", ""), ("Simple baseline", "baseline_"))
    ]
    columns = {
        "from": "Events from",
        "sizes": number("Distance in sizes", "%.3f", _DISTANCE),
        "gaps": number("Distance in gaps", "%.3f", _DISTANCE),
    }
    show_table(pd.DataFrame(rows, columns=list(columns)), columns)
    st.caption(_DISTANCE)


def _gaps(log: pd.DataFrame) -> pd.Series:
    return log.sort_values("time").groupby("sequence_id", observed=True)["time"].diff().dropna()
