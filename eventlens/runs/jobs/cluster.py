"""Running a sweep's trials on a Dask cluster."""

import pickle
import secrets
import time
import warnings
from collections.abc import Callable, Generator
from importlib.util import find_spec

from eventlens.runs.placement import Placement, resolve_device
from mmrnn_core.sweep import Outcome, Prepared, Trial, run_trial

_CONNECT_SECONDS = 5
_POLL_SECONDS = 0.2


def run_on_cluster(
    prepared: Prepared, trials: list[Trial], placement: Placement, report: Callable[[float], None]
) -> Generator[Outcome]:
    """Yield outcomes as the workers finish them. No disk is shared with the cluster."""
    if find_spec("distributed") is None:
        raise ValueError("A cluster needs Dask. Install it with: pip install 'eventlens[cluster]'")
    from distributed import Client, as_completed

    try:
        client = Client(placement.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at “{placement.scheduler}”: {error}") from None
    with client, warnings.catch_warnings(action="ignore", category=UserWarning):
        # Sent once, as a task. The scheduler keeps a task, whereas scattered data would be lost
        # with the workers that hold it. Dask warns about the size of such a task.
        data = client.submit(pickle.loads, pickle.dumps(prepared), pure=False)
        sweep = secrets.token_hex(4)
        pending = as_completed(
            [
                client.submit(
                    _run, data, trial, placement.device, key=(f"trial-{sweep}", trial.key)
                )
                for trial in trials
            ],
            loop=client.loop,
        )
        while not pending.is_empty():
            report(0.0)
            if client.status != "running":
                raise ValueError(f"The connection to “{placement.scheduler}” was lost.")
            for future in pending.next_batch(block=False):
                yield future.result()
            time.sleep(_POLL_SECONDS)


def _run(prepared: Prepared, trial: Trial, device: str) -> Outcome:
    return run_trial(prepared, trial, device=resolve_device(device))
