"""Eventlens: the dashboard, the command line, and all else that the two cores need around them."""

from pathlib import Path

__version__ = "0.2.0"

_PACKAGE = Path(__file__).parent
# The folder of app.py, pages/ and data/: in the package when installed, beside it in a checkout.
DASHBOARD = _PACKAGE / "dashboard" if (_PACKAGE / "dashboard").is_dir() else _PACKAGE.parent
