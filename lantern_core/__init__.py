"""LANTERN: from event sequences to their hidden network, next events and new cascades.

events, truth = simulate_events()
model = fit(events)
score_network(model.edges, truth)
"""

# ruff: noqa: F401
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from lantern_core.config import Config

# These load on first use, so that the command line reads the settings without pandas or Numba.
_SOURCES = {
    "DataError": "lantern_core.data.log",
    "IncidentSummary": "lantern_core.analysis.incident_summary",
    "Model": "lantern_core.model",
    "Precursors": "lantern_core.analysis.precursors",
    "Progress": "eventlens_base.progress",
    "Results": "lantern_core.results",
    "Strengths": "lantern_core.analysis.change",
    "check": "lantern_core.limits",
    "compare_networks": "lantern_core.model",
    "fit": "lantern_core.fitting",
    "load": "lantern_core.model",
    "memory_needed": "lantern_core.limits",
    "ring_topology": "lantern_core.simulate",
    "score_network": "lantern_core.truth",
    "simulate_events": "lantern_core.simulate",
    "simulate_stream": "lantern_core.simulate",
}
__all__ = ["Config", *_SOURCES]

if TYPE_CHECKING:
    from eventlens_base.progress import Progress
    from lantern_core.analysis.change import Strengths
    from lantern_core.analysis.incident_summary import IncidentSummary
    from lantern_core.analysis.precursors import Precursors
    from lantern_core.data.log import DataError
    from lantern_core.fitting import fit
    from lantern_core.limits import check, memory_needed
    from lantern_core.model import Model, compare_networks, load
    from lantern_core.results import Results
    from lantern_core.simulate import ring_topology, simulate_events, simulate_stream
    from lantern_core.truth import score_network
else:

    def __getattr__(name: str) -> object:
        if name not in _SOURCES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return resolve_name(f"{_SOURCES[name]}:{name}")
