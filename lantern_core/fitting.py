"""A whole fit, from the user's table to a model. `fit` reads from top to bottom.

The three stages of LANTERN, and the paper's equations (Wu et al., NeurIPS 2019), are in `models/`:

    hawkes/fit.py            stage 1, the network, which gives Equation 2's descendants
    generator/encoder.py     the generator's state: Equation 1
    generator/network.py     its next marker: Equation 3, and Theorem 2's walk
    generator/timing.py      the gap before that, and the end
    generator/training.py    stage 2, likelihood, and stage 3, imitation: Equations 4 to 7
    generator/sampler.py     new cascades: Algorithm 1
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numba import config as numba_config

from eventlens_base import progress
from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.devices import Device, within_memory
from eventlens_base.randomness import stream
from eventlens_base.storage import Checkpoint
from lantern_core.analysis.change import Strengths
from lantern_core.analysis.edges import (
    count_edges,
    count_frame,
    describe_edges,
    edge_frame,
    marker_frame,
    provisional_edges,
    schedule_frame,
)
from lantern_core.analysis.next_events import Waits
from lantern_core.config import Config
from lantern_core.data.floods import thin_floods
from lantern_core.data.log import (
    EventLog,
    NamedLog,
    read_log,
    read_topology,
    stray_times,
    with_recurrence,
)
from lantern_core.data.split import Split, folds, is_stream
from lantern_core.evaluation import (
    Evaluator,
    cascade_realism,
    cascades_to_generate,
    end_verdict,
    stream_realism,
)
from lantern_core.limits import check, count_pairs, fits_at_once
from lantern_core.model import Model, ModelState
from lantern_core.models.baselines import marker_baselines
from lantern_core.models.blend import Blend
from lantern_core.models.ends import EndBlend, EndCounts
from lantern_core.models.forecast import LONGEST_COMPARED, Forecaster, TopMarkers
from lantern_core.models.generator.features import descendant_arrays
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.models.silence import Silence
from lantern_core.results import (
    EdgeCounts,
    EndVerdict,
    LogSummary,
    NetworkShares,
    Results,
    SplitSummary,
    TopologySummary,
)

if TYPE_CHECKING:
    from lantern_core.models.generator.sampler import Generator

# The stages of the progress bar, as the user sees them.
READING = "Reading the log"
NETWORK = "Finding the network"
BASELINES = "Testing the network and the baselines"
LIKELIHOOD = "Training the generator"
IMITATION = "Imitating real cascades"
TESTING = "Testing the model"
CREDITING = "Crediting events to edges"

_MOST_THREADS = 16
_UNKNOWN_NAMES_LISTED = 20


def fit(
    table: pd.DataFrame,
    config: Config = Config(),
    *,
    topology: pd.DataFrame | None = None,
    device: Device = "cpu",
    on_progress: progress.OnProgress | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Fit a model to an event log, and test it beside simple baselines on held-out events.

    Args:
        table: The events: `sequence_id`, `time` and `marker`. Without a `sequence_id` they are
            one stream. Times are numbers, or dates without a time zone.
        config: The model and its settings.
        topology: Pairs of neighbouring sequences, as `source` and `target`. An event can cause
            one in a neighbouring sequence, in either direction.
        device: Where the generator is trained. The network is always fitted on the CPU.
        on_progress: Called with a `Progress` at least once a second, sometimes from another
            thread. To cancel the fit, raise an exception in it.
        checkpoint: A folder for finished work. Given that of an interrupted fit, this one
            resumes. On the CPU, it ends with the same result.

    Returns:
        The model, with the network of the whole log.

    Raises:
        DataError: If no model can be fitted to the table.
    """
    with progress.reporting(on_progress, READING):
        strays = stray_times(table)
        table = table[~strays] if strays.any() else table
        table, copies = thin_floods(table)
        check(table, config)
        topology = None if topology is None else read_topology(topology)
        # Tied events are shuffled alike for every seed, so that the edges never depend on it.
        named = read_log(table, seed=0).with_topology(topology)
        named = named.as_stream(config.repeats is not False and is_stream(named.log))
        progress.report(0, edges=provisional_edges(named.log, named.marker_names))
        log = with_recurrence(named.log, config.repeats)
        split = Split.of(log, config.split, stream(config.seed, "split"))
        split = replace(split, train=with_recurrence(split.train, config.repeats))
        stages = progress.stages(_expected_seconds(log, config))
        links = () if log.neighbours is None else log.neighbours.nonzero()
        saved = Checkpoint(checkpoint, config, log.offsets, log.clock, log.markers, *links)

        # Stage 1. The user sees the network of the whole log, and that of its training part is
        # tested on the held-out events.
        with stages[NETWORK]:
            networks = _fit_networks(log, split.train, config, saved)
        whole, edges = networks.whole, unnest("edges", networks.whole)
        trained = HawkesProcess.from_arrays(unnest("hawkes", networks.train))
        top_markers = TopMarkers(split.train.popularity, split.train.recurrence)
        with stages[BASELINES]:
            evaluator = Evaluator(split.train, split.test, top_markers)
            with progress.part(0, 0.5):
                evaluator.evaluate_baselines(
                    marker_baselines(split.train, split.validation, top_markers)
                )
            if config.spec.generator:
                with progress.part(0.5, 1):
                    evaluator.evaluate("Network alone", "stage", trained)

        # Stages 2 and 3, which see only the training part too.
        generator = None
        if config.spec.generator:
            generator = _train_generator(networks, split, config, device, saved, evaluator, stages)

        with stages[TESTING]:
            forecaster: Forecaster = trained
            shares, network_shares = None, None
            if generator:
                with progress.part(0, 0.3):
                    evaluator.evaluate("Generator alone", "stage", generator)
                with progress.part(0.3, 0.4):
                    forecaster = Blend.tuned(
                        generator, trained, evaluator.baselines, top_markers, split.validation
                    )
                shares = forecaster.shares
                network_shares = NetworkShares(shares.of_markers[1], shares.of_gaps[0, 1])
            with progress.part(0.4, 0.7):
                evaluator.evaluate(config.spec.title, "model", forecaster)
            rng = stream(config.seed, "realism")
            if split.train.is_stream and split.test.since is not None:
                realism = stream_realism(trained, split.test.log, split.test.since, rng)
            else:
                simulator = generator.up_to(LONGEST_COMPARED) if generator else trained
                realism = cascade_realism(simulator, split.train, split.test, rng)
                del simulator  # It would keep the training part's network in memory.
            rng = stream(config.seed, "bootstrap")
            end_blend, ends = _blend_and_test_ends(generator, split, config, rng)
            results = Results(
                log=_summarise_log(named, log, split, whole, int(strays.sum()), int(copies.sum())),
                split=_summarise_split(named, split),
                topology=_summarise_topology(named, topology),
                network=EdgeCounts(**count_edges(edges)),
                next_event=evaluator.method_scores(),
                verdict=evaluator.verdict(rng),
                time=evaluator.time_verdicts(rng),
                ends=ends,
                by_observed_share=evaluator.by_observed_share(),
                network_shares=network_shares,
                realism=realism,
            )
        test_sequences = named.sequence_ids[split.test_sequences].tolist()
        del networks, split, evaluator, trained, forecaster  # a third of a large fit's memory

        # The generator moves to the network of the whole log, and credits its events to edges.
        credit = edges["support"]
        if generator:
            with stages[CREDITING]:
                generator = generator.on_table(unnest("descendants", whole), log)
                places = generator.table.find(edges["source"], edges["target"])
                credit = generator.attribute(log)[places]

        # The tables that the user sees, with each edge's change and each marker's rank.
        hawkes, waits = HawkesProcess.from_arrays(unnest("hawkes", whole)), Waits.of(log)
        silence = Silence.of(log)
        edge_table = edge_frame(edges, credit, named.marker_names)
        marker_table = marker_frame(named.log, edges, named.marker_names)
        marker_table["events"] += copies.reindex(named.marker_names, fill_value=0).to_numpy()
        counts = count_frame(edges, named.marker_names)
        del whole, edges, credit, log
        strengths = Strengths(hawkes, named, edge_table)
        changes = strengths.changes()[["change_time", "change_q_value"]]
        leaders = strengths.leaders()[["rank", "set_off", "set_off_low", "set_off_high"]]
        state = ModelState(
            config=config,
            edges=edge_table.join(changes).join(counts),
            markers=marker_table.join(leaders).join(schedule_frame(named.log, hawkes)),
            test_sequences=test_sequences,
            results=results,
            hawkes=hawkes,
            generator=generator,
            attributes=named.attributes(table),
            topology=topology,
            waits=waits,
            silence=silence,
            shares=shares,
            end_blend=end_blend,
        )
        return Model(state)


@dataclass(frozen=True)
class _Networks:
    """All the networks of one fit, each as the groups of arrays that a checkpoint keeps: `hawkes`
    for a `HawkesProcess` and, for a generator, `descendants` for its `DescendantTable`."""

    whole: Arrays  # of the whole log, with its tested `edges`
    train: Arrays  # of the training part
    # Parts of that, each with a table built without it. The table memorises: on its own sequences
    # it looks far better than it is, and a generator trained there would trust it blindly.
    folds: list[tuple[EventLog, Arrays]]


def _fit_networks(log: EventLog, train: EventLog, config: Config, saved: Checkpoint) -> _Networks:
    """Stage 1. No network depends on another, so they are fitted side by side."""
    needs_folds = config.spec.generator and config.epochs
    parts = folds(train, stream(config.seed, "folds")) if needs_folds else []
    logs = {"train": train, "network": log}  # In this order, the larger result is held less long.
    logs |= {f"fold-{number}": rest for number, (_, rest) in enumerate(parts)}
    cores = min(numba_config.NUMBA_NUM_THREADS, _MOST_THREADS)
    at_once = min(cores, len(logs), fits_at_once(train, config, cores)) if parts else 1

    # For LANTERN, the table of models names `fit_hawkes` and `Prior.of` in models/hawkes/fit.py.
    fit_whole = fit_part = resolve_name(f"lantern_core.models.{config.spec.fit}")
    # Most of a small fit's time goes into its prior. With a topology, a fold may have no links.
    if parts and config.spec.prior and train.neighbours is None:
        fit_prior = resolve_name(f"lantern_core.models.{config.spec.prior}")
        with progress.part(0, 0):
            fit_part = partial(fit_whole, prior=fit_prior(train, config.look_back))

    def fit_network(name: str) -> Arrays:
        part = replace(logs[name])  # a copy, so that what it caches is freed afterwards
        is_whole = name == "network"  # Only this one's edges are tested.
        fit_model = fit_whole if is_whole else fit_part
        fitted = fit_model(part, config.look_back, is_whole, math.ceil(cores / at_once))
        arrays = nest("edges", describe_edges(fitted, part)) if is_whole else {}
        if config.spec.generator:
            arrays |= nest("descendants", descendant_arrays(fitted, part))
        if name in ("network", "train"):
            arrays |= nest("hawkes", HawkesProcess.of(fitted, part).to_arrays())
        return arrays

    works = [partial(saved.once, name, partial(fit_network, name)) for name in logs]
    costs = [len(part.times) for part in logs.values()]
    of_train, of_whole, *of_folds = progress.parallel(works, costs, at_once)
    tables = (unnest("descendants", arrays) for arrays in of_folds)
    return _Networks(of_whole, of_train, list(zip((own for own, _ in parts), tables, strict=True)))


def _train_generator(
    networks: _Networks,
    split: Split,
    config: Config,
    device: Device,
    saved: Checkpoint,
    evaluator: Evaluator,
    stages: Mapping[str, progress.Part],
) -> "Generator":
    """Stages 2 and 3. If the device runs out of memory, they go on with smaller batches."""
    # Torch takes seconds to import, and the other models never need it.
    from lantern_core.models.generator import training
    from lantern_core.models.generator.sampler import LESS_MEMORY, Generator

    train, descendants = split.train, unnest("descendants", networks.train)

    def in_batches(shrink: int) -> Generator:
        generator = Generator.untrained(config, train, descendants, device)
        trainer = training.Trainer(generator, split.validation, config.seed, saved)
        if config.epochs:
            with stages[LIKELIHOOD]:
                trainer.run(training.likelihood_stage(generator, networks.folds, config, shrink))
                trainer.keep_choice_if_better()
                generator = trainer.generator
        if config.adversarial_steps:
            with stages[IMITATION]:
                with progress.part(0, 0):
                    evaluator.evaluate("Generator before imitation", "stage", generator)
                with progress.part(0, 0.5):
                    trainer.run(training.adversarial_stage(generator, train, config, shrink))
                if not train.is_stream:
                    with progress.part(0.5, 1):
                        training.imitate_sizes(generator, train, stream(config.seed, "sizes"))
        return generator

    return within_memory(in_batches, device, LESS_MEMORY)


def _blend_and_test_ends(
    generator: "Generator | None", split: Split, config: Config, rng: np.random.Generator
) -> tuple[EndBlend | None, EndVerdict | None]:
    if split.train.is_stream:
        return None, None
    counts = EndCounts(split.train)
    own = generator.end_chances if generator and config.epochs else counts.by_last_marker
    blend = EndBlend.tuned(own, counts, split.validation)
    return blend, end_verdict(config.spec.title, own, blend, counts, split.test, rng)


def _expected_seconds(log: EventLog, config: Config) -> dict[str, float]:
    """Rough timings of the stages on one CPU core. Only their proportions matter."""
    events, pairs = len(log.times), count_pairs(log.sizes, config.look_back)
    one_network = config.spec.slowness * (0.01 + 0.5e-6 * pairs + 2e-6 * events)
    generated = cascades_to_generate(log) * log.sizes.mean()
    seconds = {
        NETWORK: (5 if config.spec.generator else 2) * one_network,
        BASELINES: 0.2 + 0.4e-6 * pairs + 2e-6 * events,
    }
    if not config.spec.generator:
        return seconds | {TESTING: 3e-6 * generated}
    forward = 3e-6 + 0.3e-6 * min(pairs / events, config.context)  # for one event
    # After training by likelihood, imitation mostly stops at its first validation.
    steps = min(config.adversarial_steps, 10) if config.epochs else config.adversarial_steps
    return seconds | {
        LIKELIHOOD: config.epochs * (0.2 + 2 * forward * min(events, 200_000)),
        IMITATION: 0.05 * steps,
        TESTING: forward * (0.2 * events + 2 * generated),
        CREDITING: forward * events,
    }


def _summarise_log(
    named: NamedLog, log: EventLog, split: Split, network: Arrays, strays: int, thinned: int
) -> LogSummary:
    return LogSummary(
        sequences=len(log),
        events=len(named.rows) + thinned,
        markers=log.marker_count,
        repeats=log.repeats,
        dated=log.dated,
        stream=log.is_stream,
        test_sequences=len(split.test_sequences),
        test_events=split.test_events,
        ordered_ties=log.ordered_ties,
        stepwise=bool(network["hawkes.stepwise"]),
        strays=strays,
        thinned=thinned,
    )


def _summarise_split(named: NamedLog, split: Split) -> SplitSummary:
    test_from: str | float | None = None
    if split.test.since is not None:
        (start,) = named.on_clock(np.array([split.test.since]))
        test_from = pd.Timestamp(start).isoformat() if named.log.dated else float(start)
    return SplitSummary(split.by, len(np.unique(split.test.units)), test_from)


def _summarise_topology(named: NamedLog, topology: pd.DataFrame | None) -> TopologySummary | None:
    if topology is None or named.log.neighbours is None:
        return None
    unknown = pd.Index(topology.stack().unique()).difference(named.sequence_ids)
    listed = unknown[:_UNKNOWN_NAMES_LISTED].tolist()
    return TopologySummary(named.log.neighbours.nnz // 2, listed, len(unknown))
