"""All the networks that one fit needs. None depends on another, so they are fitted side by side."""

from dataclasses import dataclass, replace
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
        needs_folds = config.spec.generator and config.epochs
        parts = folds(train, stream(config.seed, "folds")) if needs_folds else []
        logs = {"train": train, "network": log}  # the larger result is then held for less long
        logs |= {f"fold-{number}": rest for number, (_, rest) in enumerate(parts)}
        cores = min(numba_config.NUMBA_NUM_THREADS, _MOST_THREADS)
        at_once = min(cores, len(logs), fits_at_once(train, config, cores)) if parts else 1

        fit_whole = fit_part = resolve_name(f"lantern_core.models.{config.spec.fit}")
        # Most of a small fit's time goes into its prior. With a topology, a fold may have no links.
        if parts and config.spec.prior and train.neighbours is None:
            fit_prior = resolve_name(f"lantern_core.models.{config.spec.prior}")
            fit_part = partial(fit_whole, prior=fit_prior(train, config.look_back, span.part(0, 0)))

        def network(name: str, span: Span) -> Arrays:
            part, tested = replace(logs[name]), name == "network"  # a copy, whose caches are freed
            fit_model = fit_whole if tested else fit_part
            fitted = fit_model(part, config.look_back, span, tested, -(-cores // at_once))
            arrays = nest("edges", describe_edges(fitted, log.marker_count) if tested else {})
            if config.spec.generator:
                arrays |= nest("descendants", descendant_arrays(fitted, part))
            if name in ("network", "train"):
                arrays |= nest("hawkes", HawkesProcess.of(fitted, part).to_arrays())
            return arrays

        def kept(name: str, span: Span) -> Arrays:
            return checkpoint.once(name, partial(network, name, span))

        costs = [len(part.times) for part in logs.values()]
        works = [partial(kept, name) for name in logs]
        of_train, whole, *of_folds = in_threads(works, costs, at_once, span)
        tables = (unnest("descendants", arrays) for arrays in of_folds)
        return cls(whole, of_train, list(zip((own for own, _ in parts), tables, strict=True)))
