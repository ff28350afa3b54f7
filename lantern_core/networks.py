"""All the networks that one fit needs. None depends on another, so they are fitted side by side."""

from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name

from numba import config as numba_config

from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.checkpoint import Checkpoint
from eventlens_base.parallel import in_threads
from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from lantern_core.analysis.edges import describe_edges
from lantern_core.config import Config
from lantern_core.data.log import EventLog
from lantern_core.data.split import folds
from lantern_core.limits import fits_at_once
from lantern_core.models.generator.features import descendant_arrays
from lantern_core.models.hawkes.process import HawkesProcess

_MOST_THREADS = 16


@dataclass(frozen=True)
class Networks:
    """Each network has the groups of arrays `hawkes` and, for a generator, `descendants`."""

    whole: Arrays  # of the whole log, with its tested `edges`: the one that the user sees
    train: Arrays  # of the training part, for the held-out figures
    # Parts of that, each with a table built without it. The table memorises: on its own sequences
    # it looks far better than it is, and a generator trained there would trust it blindly.
    folds: list[tuple[EventLog, Arrays]]

    @classmethod
    def fit(
        cls, log: EventLog, train: EventLog, config: Config, span: Span, checkpoint: Checkpoint
    ) -> "Networks":
        def kept(name: str, part: EventLog, span: Span) -> Arrays:
            work = partial(_fit_network, part, config, span, part is log, -(-cores // at_once))
            return checkpoint.once(name, work)

        needs_folds = config.spec.generator and config.epochs
        parts = folds(train, stream(config.seed, "folds")) if needs_folds else []
        logs = {"network": log, "train": train}
        logs |= {f"fold-{number}": rest for number, (_, rest) in enumerate(parts)}
        cores = min(numba_config.NUMBA_NUM_THREADS, _MOST_THREADS)
        at_once = min(cores, len(logs), fits_at_once(train, config, cores)) if parts else 1
        whole, of_train, *of_folds = in_threads(
            [partial(kept, *named) for named in logs.items()],
            [len(part.times) for part in logs.values()],
            at_once,
            span,
        )
        tables = (unnest("descendants", arrays) for arrays in of_folds)
        return cls(whole, of_train, list(zip((own for own, _ in parts), tables, strict=True)))


def _fit_network(log: EventLog, config: Config, span: Span, tested: bool, threads: int) -> Arrays:
    fit_model = resolve_name(f"lantern_core.models.{config.spec.fit}")
    fitted = fit_model(log, config.look_back, span, tested, threads)
    return (
        nest("edges", describe_edges(fitted, log.marker_count) if tested else {})
        | nest("hawkes", HawkesProcess.of(fitted, log).to_arrays())
        | nest("descendants", descendant_arrays(fitted, log) if config.spec.generator else {})
    )
