"""The network view as a Streamlit component that reports clicks."""

import streamlit as st

from eventlens.charts.network import view
from eventlens.charts.network.scene import Scene
from eventlens.ui import state

_MOUNT = """
export default ({ parentElement, data, setTriggerValue }) => {
  const root = parentElement.querySelector(".network");
  drawScene(root, data, (clicked) => setTriggerValue("clicked", clicked));
  return () => root.querySelector(".map").network.destroy();
};
"""


def show_scene(scene: Scene, *, clickable: bool = True) -> None:
    """A click puts the `marker` or the `edge` in the address."""

    def on_click() -> None:
        for name, value in st.session_state["canvas"]["clicked"].items() if clickable else ():
            state.change(name, value)

    component = st.components.v2.component(
        "network", html=view.MARKUP, css=view.STYLE, js=view.script() + _MOUNT
    )
    component(data=scene, key="canvas", on_clicked_change=on_click)
