"""The form in which every kind of run states its result."""

from dataclasses import dataclass
from typing import Any

Metrics = dict[str, Any]
Figures = dict[str, float | None]


@dataclass(frozen=True)
class Finding:
    text: str
    beats_baseline: bool
