"""The tab “Add later orders”."""

from dataclasses import asdict

import pandas as pd
import streamlit as st

from eventlens.findings.orders import (
    refresh_summary,
    refresh_warnings,
)
from eventlens.runs import Run
from eventlens.runs.jobs.history import add_refresh, refreshes, undo_refresh
from eventlens.ui import state
from eventlens.ui.customers.shop import open_shop
from eventlens.ui.display import (
    download_table,
    number,
    show_table,
)
from eventlens.ui.frame import messages
from eventlens.ui.text import plain
from eventlens.ui.uploads import read_upload


def show_refresh(run: Run) -> None:
    """Uploads of later orders, which join the run's history."""
    stored = refreshes(run)
    uploads = st.file_uploader(
        "Later orders, in the form of the first file",
        accept_multiple_files=True,
        help="They join this run’s history. Exports may overlap: an order that the history has "
        "becomes what the upload says, even if that is cancelled. The budget follows them.",
        key=state.key("later orders", [each.id for each in stored]),  # A change empties it.
    )
    if uploads and (imported := read_upload(uploads, run.dataset.report, same_slice=True)):
        with messages(), st.spinner("Adding the orders"):
            if (added := add_refresh(run, imported)).changes_history:
                st.rerun()
            st.info(refresh_summary(added))
    if not stored:
        return

    latest = stored[-1]
    st.success(plain(f"{refresh_summary(latest)} The lists are as of {open_shop(run).today}."))
    for warning in (*latest.warnings.splitlines(), *refresh_warnings(latest)):
        st.warning(plain(warning))
    columns = {
        "files": "Upload",
        "first_day": "From",
        "last_day": "To",
        "orders": number("New orders", "localized"),
        "known_orders": number("Already there", "localized"),
        "changed_orders": number("Changed", "localized", "Of those that were already there."),
        "removed_orders": number("Removed", "localized", "Such as orders that were cancelled."),
        "returns": number("Returns", "localized", "Lines that take back a purchase."),
        "new_customers": number("New customers", "localized"),
        "dropped": number("Other rows", "localized", "Such as returns, or rows of guests."),
    }
    show_table(pd.DataFrame(map(asdict, stored[::-1])), columns)
    with st.container(horizontal=True):
        download_table("The whole history", open_shop(run).orders, run.name, "orders.csv")
        with st.popover("Remove the latest upload", key=state.key("undo", latest.id)):
            st.write(plain(f"The history will be as it was before {latest.files} was added."))
            if st.button("Yes, remove them", key=state.key("confirm", latest.id)):
                with messages():
                    undo_refresh(run, latest.id)
                    st.rerun()
