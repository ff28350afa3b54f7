"""Sweeps over kappa, t0 and seeds: prepare once, run trials anywhere, summarise at any time."""

from mmrnn_core.preparation import Prepared
from mmrnn_core.sweep.outcome import Outcome
from mmrnn_core.sweep.running import estimate_seconds, prepare, run_trial
from mmrnn_core.sweep.summary import Summary, summarise
from mmrnn_core.sweep.trials import Trial, plan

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
