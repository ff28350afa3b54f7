"""One job function for each kind of run."""

from collections.abc import Callable

from eventlens.runs.jobs.baskets import train_baskets
from eventlens.runs.jobs.network import train_network
from eventlens.runs.jobs.sweep import train_sweep
from eventlens.runs.placement import Placement
from eventlens.runs.run import Run, RunKind
from eventlens.runs.tracker import Tracker

JOBS: dict[RunKind, Callable[[Run, Placement, Tracker], None]] = {
    "network": train_network,
    "baskets": train_baskets,
    "sweep": train_sweep,
}
