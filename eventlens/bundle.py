"""Where the dashboard's own files are: in the package when installed, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
DASHBOARD = _PACKAGE / "dashboard" if (_PACKAGE / "dashboard").is_dir() else _PACKAGE.parent
