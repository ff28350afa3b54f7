"""The network view as a Streamlit component that reports clicks."""

from collections.abc import Callable

import streamlit as st

from eventlens.charts.network import view
from eventlens.charts.network.scene import Scene

_MOUNT = """
export default ({ parentElement, data, setTriggerValue }) => {
  const root = parentElement.querySelector(".network");
  drawScene(root, data, (name) => setTriggerValue("clicked", name));
  return () => root.querySelector(".map").network.destroy();
};
"""


def show_scene(scene: Scene, on_click: Callable[[str], None] = lambda _: None) -> None:
    component = st.components.v2.component(
        "network", html=view.MARKUP, css=view.STYLE, js=view.script() + _MOUNT
    )
    component(
        data=scene,
        key="canvas",
        on_clicked_change=lambda: on_click(st.session_state["canvas"]["clicked"]),
    )
