"""Sweeps over kappa, t0 and seeds: prepare once, run trials anywhere, summarise at any time."""

from mmrnn_core.analysis.sweep.outcome import Outcome
from mmrnn_core.analysis.sweep.running import estimate_seconds, prepare, run_trial
from mmrnn_core.analysis.sweep.summary import Summary, summarise
from mmrnn_core.analysis.sweep.trials import Trial, plan
from mmrnn_core.models.preparation import Prepared

__all__ = [
    "Outcome",
    "Prepared",
    "Summary",
    "Trial",
    "estimate_seconds",
    "plan",
    "prepare",
    "run_trial",
    "summarise",
]
