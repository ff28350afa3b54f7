"""What surrounds every page: the navigation, the title, and messages in place of tracebacks."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from eventlens.failures import EXPECTED, describe
from eventlens.ui import display, state
from eventlens.ui.internals import Container
from eventlens.ui.text import plain

# Without an icon of the app's own, the browser would fetch each page's from a font server.
_ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" stroke="#0072B2">
<circle cx="13" cy="13" r="10" fill="none" stroke-width="4"/>
<path d="M20 20 30 30" stroke-width="5"/>
<circle cx="13" cy="13" r="4" fill="#E69F00" stroke="none"/></svg>"""
_MARGINS = "[data-testid=stMainBlockContainer] {padding: 3.8rem min(2.5rem, 3.5vw) 4rem}"
_ROOM_AROUND_MESSAGES = ".stAlert {scroll-margin: 5rem 0 2rem}"  # The top bar covers the page.
# A page that has just been opened still grows, so follow the message until the user takes over.
_SCROLL_HERE = """{
const here = document.currentScript.closest("[data-testid=stVerticalBlock]");
const following = new ResizeObserver(() => here.isConnected
    ? here.querySelector(".stAlert")?.scrollIntoView({block: "nearest"})
    : following.disconnect());
following.observe(here.closest("[data-testid=stMainBlockContainer]") ?? here);
for (const action of ["wheel", "pointerdown", "keydown"])
    addEventListener(action, () => following.disconnect(), {once: true, capture: true});
}"""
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


def page(title: str) -> Container:
    """Open the page called `title`, and return the space beside that. Every page starts so."""
    if "navigated" not in st.session_state:
        # When a server's first request is for a page's own address, Streamlit runs that page
        # without app.py. Declaring the navigation makes it use app.py from then on.
        navigation()
        st.rerun()
    st.set_page_config(page_title=f"{title} · Eventlens")
    st.html(f"<style>{_MARGINS}{_ROOM_AROUND_MESSAGES}{display.STYLE}</style>")
    heading, beside = st.columns(2, vertical_alignment="bottom")
    heading.header(title, anchor=False)
    state.open_page(_SCRIPTS.get(title, title))
    return beside


@contextmanager
def messages() -> Iterator[None]:
    """Show bad input, a damaged file or a full disk as a refusal, and go on after the block."""
    try:
        yield
    except EXPECTED as error:
        show_refusal(plain(describe(error)))


def show_refusal(markdown: str) -> None:
    """Say here why something cannot be done, and scroll the page just enough to show it.

    The page scrolls when the message appears or changes, and not at each later click. Users' text
    in `markdown` must have gone through `plain`.
    """
    with st.container(gap=None):
        st.error(markdown, icon=":material/error:")
        # The browser runs the script again only if its text changes.
        script = f"<script>/* {hash(markdown)} */{_SCROLL_HERE}</script>"
        st.html(script, unsafe_allow_javascript=True)
