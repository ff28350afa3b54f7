"""One job function for each kind of run."""

from pkgutil import resolve_name

from eventlens.runs.placement import Placement
from eventlens.runs.run import Run
from eventlens.runs.tracker import Tracker


def run_job(run: Run, placement: Placement, tracker: Tracker) -> None:
    """Only this kind's job is imported, since the others may bring in torch."""
    resolve_name(f"{__name__}.{run.kind}:train_{run.kind}")(run, placement, tracker)
