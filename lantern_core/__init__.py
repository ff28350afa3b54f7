"""LANTERN: from event sequences to their hidden network, next events and new cascades.

events, truth = simulate_events()
model = fit(events)
score_network(model.edges, truth)
"""

from lantern_core.config import MODELS, PARENT_RULES, Config
from lantern_core.fitting import fit
from lantern_core.limits import check, memory_needed
from lantern_core.model import Model, load
from lantern_core.progress import Progress
from lantern_core.reading import DataError
from lantern_core.scoring import score_network
from lantern_core.simulate import simulate_events

__all__ = [
    "MODELS",
    "PARENT_RULES",
    "Config",
    "DataError",
    "Model",
    "Progress",
    "check",
    "fit",
    "load",
    "memory_needed",
    "score_network",
    "simulate_events",
]
