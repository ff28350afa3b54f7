"""The Mixed Membership RNN: order histories in; errors by gap, topics and next baskets out."""

from mmrnn_core import sweep
from mmrnn_core.config import BASES, LOSSES, MODELS, Config
from mmrnn_core.costs import memory_needed
from mmrnn_core.fitting import fit
from mmrnn_core.model import Model, load
from mmrnn_core.network.gates import rho
from mmrnn_core.progress import Progress
from mmrnn_core.simulator import simulate_orders
from mmrnn_core.table import DataError, check

__all__ = [
    "BASES",
    "LOSSES",
    "MODELS",
    "Config",
    "DataError",
    "Model",
    "Progress",
    "check",
    "fit",
    "load",
    "memory_needed",
    "rho",
    "simulate_orders",
    "sweep",
]
