"""A whole fit, from the user's table to a model."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from eventlens_base.arrays import Arrays, nest, unnest
from eventlens_base.checkpoint import Checkpoint
from eventlens_base.devices import Device, within_memory
from eventlens_base.progress import OnProgress, Span
from eventlens_base.seeds import stream
from lantern_core import stages
from lantern_core.analysis.edges import describe_edges, edge_frame, marker_frame, provisional_edges
from lantern_core.analysis.significance import significant_edges
from lantern_core.config import Config
from lantern_core.data.log import EventLog
from lantern_core.data.reading import read_log
from lantern_core.data.split import Split
from lantern_core.evaluation.prediction import Evaluator
from lantern_core.evaluation.realism import realism
from lantern_core.limits import check
from lantern_core.model import Model
from lantern_core.models.baselines import baselines
from lantern_core.models.forecast import Process, TopMarkers
from lantern_core.models.generator.features import descendant_arrays
from lantern_core.models.hawkes.em import HawkesFit
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.storage import ModelState

if TYPE_CHECKING:
    from lantern_core.models.generator.generator import Generator

_LESS_MEMORY = "Lower the setting 'context', free the device, or run on the CPU."


def fit(
    table: pd.DataFrame,
    config: Config = Config(),
    *,
    device: Device = "cpu",
    on_progress: OnProgress | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Fit a model to a table of `sequence_id`, `time` and `marker`.

    `on_progress` is called at least once a second, sometimes from another thread. To cancel the
    fit, raise an exception in it. A fit that is given the `checkpoint` folder of an interrupted
    one resumes, and ends with the same result.
    """
    with Span.whole(on_progress, stages.READING).heartbeat() as whole:
        check(table, config)
        named = read_log(table, config.seed)
        whole.report(0, edges=provisional_edges(named.log, named.marker_names))
        log, repeats = named.log.settle_repeats(config.repeats)
        split = Split.by_sequence(log, stream(config.seed, "split"))
        spans = whole.stages(stages.expected_seconds(log, config))
        saved = Checkpoint(checkpoint, config, log.offsets, log.times, log.markers)
        job = _Job(config, repeats, split, device, spans, saved)

        # The network that the user sees comes from all sequences.
        network = saved.once("network", lambda: _find_network(job, log))
        edges = unnest("edges", network)

        # Held-out figures come from a second fit, which never sees the test sequences.
        figures, generator = within_memory(partial(_fit_and_test, job), device, _LESS_MEMORY)

        # That fit's generator then moves to the network of all sequences.
        credit = edges["support"]
        if generator:
            generator = generator.on_table(unnest("descendants", network))
            credit = generator.attribute(log, spans[stages.CREDITING])
            credit = credit[generator.table.find(edges["source"], edges["target"])]

        found = {"candidates": len(credit), "significant": int(edges["significant"].sum())}
        return Model(
            ModelState(
                config,
                edge_frame(edges, credit, named.marker_names),
                marker_frame(named.log, edges, named.marker_names),
                named.sequence_ids[split.test_sequences].tolist(),
                {"log": _log_figures(job, named.log), "network": found} | figures,
                HawkesProcess.from_arrays(unnest("hawkes", network)),
                generator,
            )
        )


@dataclass(frozen=True)
class _Job:
    config: Config
    repeats: bool
    split: Split
    device: Device
    spans: dict[str, Span]
    checkpoint: Checkpoint

    def fit_network(self, log: EventLog, span: Span) -> HawkesFit:
        fit_model = resolve_name(f"lantern_core.models.{self.config.spec.fit}")
        return fit_model(log, self.repeats, self.config.look_back, span)

    def as_process(self, fitted: HawkesFit, log: EventLog) -> HawkesProcess:
        return HawkesProcess.of(fitted, log, self.repeats, self.config.look_back)

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.config.seed, purpose)


def _find_network(job: _Job, log: EventLog) -> Arrays:
    fitted = job.fit_network(log, job.spans[stages.NETWORK])
    rng, span = job.rng("shuffles"), job.spans[stages.SHUFFLES]
    passed = significant_edges(log, job.repeats, fitted, job.fit_network, rng, span)
    return (
        nest("edges", describe_edges(log, fitted, passed))
        | nest("hawkes", job.as_process(fitted, log).to_arrays())
        | nest("descendants", descendant_arrays(fitted, log) if job.config.spec.generator else {})
    )


def _fit_and_test(job: _Job, shrink: int) -> tuple[dict[str, Any], "Generator | None"]:
    train, test = job.split.train, job.split.test
    evaluator = Evaluator(test, TopMarkers(train.popularity, job.repeats))
    of_baselines, of_fit, of_network = job.spans[stages.BASELINES].parts(3)
    for (name, baseline), span in zip(baselines(train), of_baselines.parts(3), strict=True):
        evaluator.evaluate(name, "baseline", baseline, span)

    fitted = job.fit_network(train, of_fit)
    model: Process = job.as_process(fitted, train)
    generator = None
    if job.config.spec.generator:
        evaluator.evaluate("Network alone", "stage", model, of_network)
        descendants = descendant_arrays(fitted, train)
        del fitted, model  # the largest things in memory, and training fits more networks
        model = generator = _train_generator(job, descendants, evaluator, shrink)

    evaluator.evaluate(job.config.spec.title, "model", model, job.spans[stages.TESTING])
    figures = evaluator.figures(job.rng("bootstrap"))
    return figures | {"realism": realism(model, train, test, job.rng("realism"))}, generator


def _train_generator(
    job: _Job, descendants: Arrays, evaluator: Evaluator, shrink: int
) -> "Generator":
    # Torch takes seconds to import, and the other models never need it.
    from lantern_core.models.generator import adversarial, likelihood
    from lantern_core.models.generator.generator import Generator
    from lantern_core.models.generator.training import Trainer

    config, train, spans = job.config, job.split.train, job.spans
    generator = Generator.untrained(config, train, job.repeats, descendants, job.device)
    trainer = Trainer(
        generator, generator.windowed(job.split.validation), config.seed, job.checkpoint
    )
    folds = likelihood.make_folds(
        generator, train, job.fit_network, job.rng("folds"), spans[stages.FOLDING]
    )
    stage = likelihood.likelihood_stage(generator, folds, config.epochs, shrink)
    steps = trainer.run(stage, spans[stages.LIKELIHOOD])
    if config.adversarial_steps:
        span = spans[stages.IMITATION]
        evaluator.evaluate("Generator before imitation", "stage", generator, span.part(0, 0))
        trainer.run(adversarial.adversarial_stage(generator, train, config, shrink), span, steps)
    return generator


def _log_figures(job: _Job, log: EventLog) -> dict[str, int]:
    sizes = {"sequences": len(log), "events": len(log.times), "markers": log.marker_count}
    held_out = {"test_sequences": len(job.split.test), "test_events": len(job.split.test.times)}
    return sizes | {"repeats": job.repeats, "dated": log.dated} | held_out
