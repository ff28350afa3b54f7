"""TRANSITION: import these from eventlens.wording."""

from typing import Any

from eventlens.wording import Figures, Finding

__all__ = ["Figures", "Finding", "Metrics"]
Metrics = dict[str, Any]
