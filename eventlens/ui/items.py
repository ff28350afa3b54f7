"""What the Orders and Customers pages both show: the test of new items, and the fees set aside."""

from collections.abc import Sequence

import streamlit as st

from eventlens.findings import items as findings
from eventlens.runs import Run
from eventlens.ui.display import show_table
from eventlens.ui.result import show_finding
from eventlens.ui.text import plain
from eventlens.ui.training import rerun_with_changes
from mmrnn_core.results import NewItemsTest

_MOST_FEES = 50  # that are named


def show_new_items_test(test: NewItemsTest | None, *, in_full: bool = True) -> None:
    """How the new items did beside best sellers. Unless `in_full`, the table is folded away."""
    show_finding(findings.new_items_finding(test))
    if test is None:
        return
    with st.container() if in_full else st.expander("The test"):
        show_table(findings.new_items_table(test), findings.NEW_ITEMS_COLUMNS, height="content")
        st.caption(findings.new_items_note(test))


def show_fees(run: Run, fees: Sequence[str]) -> None:
    """Which items are set aside, and the way to correct that."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(findings.fees_summary(fees, _MOST_FEES)), width="content")
        meaning = "Train again, with items to set aside or to keep under “Advanced settings”."
        if st.button("Correct this", type="tertiary", icon=":material/edit:", help=meaning):
            rerun_with_changes(run)
