"""`eventlens app`."""

from typing import Annotated

import typer

from eventlens.bundle import DASHBOARD


def serve(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default the first free one from 8501.")
    ] = None,
) -> None:
    """Open the dashboard in a browser."""
    from streamlit.web.cli import main as streamlit

    flags = ["--server.port", str(port)] if port else []
    streamlit(["run", str(DASHBOARD / "app.py"), *flags], prog_name="streamlit")
