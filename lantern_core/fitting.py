"""A whole fit, from the user's table to a model."""

from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numba import config as numba_config

from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.devices import Device, within_memory
from eventlens_base.progress import OnProgress, Span, in_threads
from eventlens_base.randomness import stream
from eventlens_base.storage import Checkpoint
from lantern_core.analysis.change import Strengths
from lantern_core.analysis.edges import (
    count_edges,
    describe_edges,
    edge_frame,
    marker_frame,
    provisional_edges,
)
from lantern_core.analysis.next_events import Waits
from lantern_core.config import Config
from lantern_core.data.log import EventLog, NamedLog, read_log, read_topology, with_recurrence
from lantern_core.data.split import Split, folds, is_stream
from lantern_core.evaluation import Evaluator, cascade_realism, cascades_to_generate, stream_realism
from lantern_core.limits import check, count_pairs, fits_at_once
from lantern_core.model import Model, ModelState
from lantern_core.models.baselines import marker_baselines
from lantern_core.models.forecast import Blend, Forecaster, TopMarkers
from lantern_core.models.generator.features import descendant_arrays
from lantern_core.models.hawkes.process import HawkesProcess

# MERGED stages
# The stages of a fit as the user sees them, and roughly how long each takes.

READING = "Reading the log"
NETWORK = "Finding the network"
BASELINES = "Testing the network and the baselines"
LIKELIHOOD = "Training the generator"
IMITATION = "Imitating real cascades"
TESTING = "Testing the model"
CREDITING = "Crediting events to edges"


def expected_seconds(log: EventLog, config: Config) -> dict[str, float]:
    """Rough timings on one CPU core. Only their proportions matter."""
    events, pairs = len(log.times), count_pairs(log.sizes, config.look_back)
    table = config.spec.slowness * (0.01 + 0.5e-6 * pairs + 2e-6 * events)
    generated = cascades_to_generate(log) * log.sizes.mean()
    seconds = {
        NETWORK: (5 if config.spec.generator else 2) * table,
        BASELINES: 0.2 + 0.4e-6 * pairs + 2e-6 * events,
    }
    if not config.spec.generator:
        return seconds | {TESTING: 3e-6 * generated}
    forward = 3e-6 + 0.3e-6 * min(pairs / events, config.context)  # for one event
    return seconds | {
        LIKELIHOOD: config.epochs * (0.2 + 2 * forward * min(events, 200_000)),
        IMITATION: 0.05
        * (min(config.adversarial_steps, 10) if config.epochs else config.adversarial_steps),
        TESTING: forward * (0.2 * events + 2 * generated),
        CREDITING: forward * events,
    }


# MERGED networks
# All the networks that one fit needs. None depends on another, so they are fitted side by side.

_MOST_THREADS = 16


def _own(function: Any, span: Span) -> list[Span]:
    """Until every fit reports through the context variable."""
    return [span] if "span" in signature(function).parameters else []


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
            fit_part = partial(fit_whole, prior=fit_prior(train, config.look_back))

        def network(name: str, span: Span) -> Arrays:
            part, tested = replace(logs[name]), name == "network"  # a copy, whose caches are freed
            fit_model = fit_whole if tested else fit_part
            fitted = fit_model(
                part, config.look_back, *_own(fit_model, span), tested, -(-cores // at_once)
            )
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


# MERGED holdout
# A fit that never sees the held-out events, and its figures beside those of the baselines.

if TYPE_CHECKING:
    from lantern_core.models.generator.sampler import Generator


@dataclass(frozen=True)
class HeldOutFit:
    config: Config
    split: Split
    networks: Networks
    device: Device
    spans: dict[str, Span]
    checkpoint: Checkpoint

    def run(self) -> tuple[dict[str, Any], "Generator | None"]:
        """The held-out figures, and the generator that they are of, if the model has one."""
        config, train, test = self.config, self.split.train, self.split.test
        top_markers = TopMarkers(train.popularity, train.recurrence)
        evaluator = Evaluator(train, test, top_markers)
        of_baselines, of_network = self.spans[BASELINES].parts(2)
        baselines = marker_baselines(train, self.split.validation, top_markers)
        for (name, baseline), span in zip(baselines, of_baselines.parts(4), strict=False):
            evaluator.evaluate(name, "baseline", baseline, span)

        hawkes, generator = HawkesProcess.from_arrays(unnest("hawkes", self.networks.train)), None
        figures: dict[str, Any] = {}
        model: Forecaster = hawkes
        testing = self.spans[TESTING].parts(3)
        if config.spec.generator:
            evaluator.evaluate("Network alone", "stage", hawkes, of_network)
            generator = self._train_generator(evaluator)
            evaluator.evaluate("Generator alone", "stage", generator, testing[0])
            model = Blend(generator, hawkes, top_markers).tuned(self.split.validation)
            figures["network_shares"] = {"of_markers": model.of_markers, "of_times": model.of_times}
        evaluator.evaluate(config.spec.title, "model", model, testing[1])

        rng = stream(config.seed, "realism")
        if train.is_stream and test.since is not None:
            figures["realism"] = stream_realism(hawkes, test.log, test.since, rng)
        else:
            figures["realism"] = cascade_realism(generator or hawkes, train, test, rng)
        return evaluator.figures(stream(config.seed, "bootstrap")) | figures, generator

    def _train_generator(self, evaluator: Evaluator) -> "Generator":
        # Torch takes seconds to import, and the other models never need it.
        from lantern_core.models.generator.imitation import adversarial_stage, imitate_sizes
        from lantern_core.models.generator.sampler import LESS_MEMORY, Generator
        from lantern_core.models.generator.training import Trainer, likelihood_stage

        config, train, spans = self.config, self.split.train, self.spans
        descendants = unnest("descendants", self.networks.train)

        def train_in_batches(shrink: int) -> Generator:
            generator = Generator.untrained(config, train, descendants, self.device)
            trainer, steps = (
                Trainer.of(generator, self.split.validation, config, self.checkpoint),
                0,
            )
            if config.epochs:
                stage = likelihood_stage(generator, self.networks.folds, config.epochs, shrink)
                steps = trainer.run(stage, spans[LIKELIHOOD])
            if config.adversarial_steps:
                span = spans[IMITATION]
                evaluator.evaluate(
                    "Generator before imitation", "stage", generator, span.part(0, 0)
                )
                of_steps, of_sizes = span.parts(2)
                trainer.run(adversarial_stage(generator, train, config, shrink), of_steps, steps)
                if not train.is_stream:
                    imitate_sizes(generator, train, stream(config.seed, "sizes"), of_sizes)
            return generator

        return within_memory(train_in_batches, self.device, LESS_MEMORY)


# MERGED fitting
# A whole fit, from the user's table to a model.

_UNKNOWN_NAMES_LISTED = 20


def fit(
    table: pd.DataFrame,
    config: Config = Config(),
    *,
    topology: pd.DataFrame | None = None,
    device: Device = "cpu",
    on_progress: OnProgress | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Fit a model to a table of `sequence_id`, `time` and `marker`.

    Without a `sequence_id` the table is one stream. A `topology` (source, target) names
    neighbouring sequences, between which an event can cause another in either direction.

    `on_progress` is called at least once a second, sometimes from another thread. To cancel the
    fit, raise an exception in it. A fit that is given the `checkpoint` folder of an interrupted
    one resumes, and ends with the same result.
    """
    with Span.whole(on_progress, READING).heartbeat() as whole:
        check(table, config)
        topology = None if topology is None else read_topology(topology)
        # Tied events are shuffled alike for every seed, so that the edges never depend on it.
        named = read_log(table, seed=0).with_topology(topology)
        named = named.as_stream(config.repeats is not False and is_stream(named.log))
        whole.report(0, edges=provisional_edges(named.log, named.marker_names))
        log = with_recurrence(named.log, config.repeats)
        split = Split.of(log, config.split, stream(config.seed, "split"))
        split = replace(split, train=with_recurrence(split.train, config.repeats))
        spans = whole.stages(expected_seconds(log, config))
        links = () if log.neighbours is None else log.neighbours.nonzero()
        saved = Checkpoint(checkpoint, config, log.offsets, log.clock, log.markers, *links)

        # The network that the user sees comes from the whole log.
        networks = Networks.fit(log, split.train, config, spans[NETWORK], saved)
        network, edges = networks.whole, unnest("edges", networks.whole)

        # Held-out figures come from a second fit, which never sees the held-out events.
        figures, generator = HeldOutFit(config, split, networks, device, spans, saved).run()
        described = _describe(named, log, split, topology)
        test_sequences = named.sequence_ids[split.test_sequences].tolist()
        del networks, split  # They hold a third of a large fit's memory.

        # That fit's generator then moves to the network of all sequences.
        credit = edges["support"]
        if generator:
            generator = generator.on_table(unnest("descendants", network))
            credit = generator.attribute(log, spans[CREDITING])
            credit = credit[generator.table.find(edges["source"], edges["target"])]

        hawkes = HawkesProcess.from_arrays(unnest("hawkes", network))
        edge_table = edge_frame(edges, credit, named.marker_names)
        markers, counts = marker_frame(named.log, edges, named.marker_names), count_edges(edges)
        waits = Waits.of(log)
        del network, edges, credit, log
        strengths = Strengths(hawkes, named, edge_table)
        changes = strengths.changes()[["change_time", "change_q_value"]]
        leaders = strengths.leaders()[["rank", "set_off", "set_off_low", "set_off_high"]]

        return Model(
            ModelState(
                config,
                edge_table.join(changes),
                markers.join(leaders),
                test_sequences,
                described | {"network": counts} | figures,
                hawkes,
                generator,
                named.attributes(table),
                topology,
                waits,
            )
        )


def _describe(
    named: NamedLog, log: EventLog, split: Split, topology: pd.DataFrame | None
) -> dict[str, Any]:
    """What was fitted, and how it was split."""
    start = split.test.since
    if start is not None:
        (start,) = named.on_clock(np.array([start]))
        start = pd.Timestamp(start).isoformat() if log.dated else float(start)
    figures: dict[str, Any] = {
        "log": {
            "sequences": len(log),
            "events": len(named.rows),
            "markers": log.marker_count,
            "repeats": log.repeats,
            "dated": log.dated,
            "stream": log.is_stream,
            "test_sequences": len(split.test_sequences),
            "test_events": split.test_events,
        },
        "split": {"by": split.by, "units": len(np.unique(split.test.units)), "test_from": start},
    }
    if topology is not None and log.neighbours is not None:
        unknown = pd.Index(topology.stack().unique()).difference(named.sequence_ids)
        figures["topology"] = {
            "links": log.neighbours.nnz // 2,
            "unknown": unknown[:_UNKNOWN_NAMES_LISTED].tolist(),
            "unknown_count": len(unknown),
        }
    return figures
