"""All that the pages need of Streamlit beyond its public interface.

A new version of Streamlit may move these. `tests/browser/test_state.py` then fails.
"""

from typing import Any

from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

Container = DeltaGenerator  # The type of `st.container()`, of a column and of a tab.


def came_by_history() -> bool:
    """Whether the browser's Back or Forward button started this run of the page."""
    context: Any = get_script_run_ctx()
    return context.is_history_navigation


def browser_holds(key: str) -> bool:
    """Whether the browser has reported a value for the control with this `key`.

    It has none for a control that it has not drawn yet, such as one in a closed popover.
    """
    context: Any = get_script_run_ctx()
    session = context.session_state._state
    return session._get_widget_id(key) in session._new_widget_state
