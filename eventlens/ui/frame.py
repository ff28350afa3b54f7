"""What surrounds every page: the navigation, the title, and messages in place of tracebacks."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eventlens.failures import EXPECTED, describe
from eventlens.ui import display, state
from eventlens.ui.text import plain

# Without an icon of the app's own, the browser would fetch each page's from a font server.
_ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" stroke="#0072B2">
<circle cx="13" cy="13" r="10" fill="none" stroke-width="4"/>
<path d="M20 20 30 30" stroke-width="5"/>
<circle cx="13" cy="13" r="4" fill="#E69F00" stroke="none"/></svg>"""
_MARGINS = "[data-testid=stMainBlockContainer] {padding: 3.8rem min(2.5rem, 3.5vw) 4rem}"
_SECTIONS = {
    "": [("start", "Start", "home")],
    "Data": [
        ("upload", "Upload", "upload_file"),
        ("datasets", "Data sets", "table"),
        ("train", "Train", "play_circle"),
    ],
    "Event logs": [
        ("network", "Network", "hub"),
        ("incidents", "Incidents", "notifications_active"),
        ("cascades", "Cascades", "account_tree"),
    ],
    "Order histories": [
        ("orders", "Orders", "shopping_basket"),
        ("customers", "Customers", "group"),
        ("kappa", "Compare κ", "tune"),
    ],
    "Library": [("runs", "Runs", "history")],
}
_SCRIPTS = {title: script for pages in _SECTIONS.values() for script, title, _ in pages}


def navigation() -> st.Page:
    """Draw the sidebar, and return the page that the address asks for."""
    st.set_page_config("Eventlens", _ICON, layout="wide", initial_sidebar_state=210)
    st.session_state["navigated"] = True
    return st.navigation(
        {
            section: [
                st.Page(f"pages/{script}.py", title=title, icon=f":material/{icon}:")
                for script, title, icon in pages
            ]
            for section, pages in _SECTIONS.items()
        },
        expanded=True,
    )


def page(title: str) -> DeltaGenerator:
    """The first call of every page. Returns the space beside the title."""
    if "navigated" not in st.session_state:
        # When a server's first request is for a page's own address, Streamlit runs that page
        # without app.py. Declaring the navigation makes it use app.py from then on.
        navigation()
        st.rerun()
    st.set_page_config(page_title=f"{title} · Eventlens")
    st.html(f"<style>{_MARGINS}{display.STYLE}</style>")
    heading, beside = st.columns(2, vertical_alignment="bottom")
    heading.header(title, anchor=False)
    state.open_page(_SCRIPTS.get(title, title))
    return beside


@contextmanager
def messages() -> Iterator[None]:
    """Show bad input, a damaged file or a full disk as a message."""
    try:
        yield
    except EXPECTED as error:
        st.error(plain(describe(error)), icon=":material/error:")
