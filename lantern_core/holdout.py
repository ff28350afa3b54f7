"""A fit that never sees the held-out events, and its figures beside those of the baselines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from eventlens_base.arrays import Arrays
from eventlens_base.checkpoint import Checkpoint
from eventlens_base.devices import Device, within_memory
from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from lantern_core import stages
from lantern_core.config import Config
from lantern_core.data.log import EventLog
from lantern_core.data.split import Split, folds
from lantern_core.evaluation.prediction import Evaluator
from lantern_core.evaluation.realism import cascade_realism, stream_realism
from lantern_core.models.baselines import marker_baselines
from lantern_core.models.forecast import Process, TopMarkers
from lantern_core.models.generator.features import descendant_arrays
from lantern_core.models.hawkes.network import HawkesFit
from lantern_core.models.hawkes.process import HawkesProcess

if TYPE_CHECKING:
    from lantern_core.models.generator.generator import Generator


@dataclass(frozen=True)
class HeldOutFit:
    config: Config
    split: Split
    fit_network: Callable[[EventLog, Span], HawkesFit]
    device: Device
    spans: dict[str, Span]
    checkpoint: Checkpoint

    def run(self) -> tuple[dict[str, Any], "Generator | None"]:
        """The held-out figures, and the generator that they are of, if the model has one."""
        config, train, test = self.config, self.split.train, self.split.test
        top_markers = TopMarkers(train.popularity, train.recurrence)
        evaluator = Evaluator(train, test, top_markers)
        of_baselines, of_fit, of_network = self.spans[stages.BASELINES].parts(3)
        baselines = marker_baselines(train, self.split.validation, top_markers)
        for (name, baseline), span in zip(baselines, of_baselines.parts(4), strict=False):
            evaluator.evaluate(name, "baseline", baseline, span)

        fitted = self.fit_network(train, of_fit)
        hawkes, generator = HawkesProcess.of(fitted, train), None
        if config.spec.generator:
            evaluator.evaluate("Network alone", "stage", hawkes, of_network)
            descendants = descendant_arrays(fitted, train)
            del fitted  # the largest thing in memory, and training fits more networks
            generator = self._train_generator(descendants, evaluator)

        model: Process = generator or hawkes
        evaluator.evaluate(config.spec.title, "model", model, self.spans[stages.TESTING])
        rng = stream(config.seed, "realism")
        if train.is_stream and test.since is not None:
            realism = stream_realism(hawkes, test.log, test.since, rng)
        else:
            realism = cascade_realism(model, train, test, rng)
        return evaluator.figures(stream(config.seed, "bootstrap")) | {"realism": realism}, generator

    def _train_generator(self, descendants: Arrays, evaluator: Evaluator) -> "Generator":
        # Torch takes seconds to import, and the other models never need it.
        from lantern_core.models.generator.adversarial import adversarial_stage
        from lantern_core.models.generator.generator import LESS_MEMORY, Generator
        from lantern_core.models.generator.likelihood import likelihood_stage
        from lantern_core.models.generator.training import Trainer

        config, train, spans = self.config, self.split.train, self.spans
        tables = self._fold_tables() if config.epochs else []

        def train_in_batches(shrink: int) -> Generator:
            generator = Generator.untrained(config, train, descendants, self.device)
            trainer, steps = (
                Trainer.of(generator, self.split.validation, config, self.checkpoint),
                0,
            )
            if config.epochs:
                stage = likelihood_stage(generator, tables, config.epochs, shrink)
                steps = trainer.run(stage, spans[stages.LIKELIHOOD])
            if config.adversarial_steps:
                span = spans[stages.IMITATION]
                evaluator.evaluate(
                    "Generator before imitation", "stage", generator, span.part(0, 0)
                )
                trainer.run(adversarial_stage(generator, train, config, shrink), span, steps)
            return generator

        return within_memory(train_in_batches, self.device, LESS_MEMORY)

    def _fold_tables(self) -> list[tuple[EventLog, Arrays]]:
        """Parts of the training log, each with a table built without it. The table memorises: on
        its own sequences it looks far better than it is, and a generator would trust it blindly."""
        parts = folds(self.split.train, stream(self.config.seed, "folds"))
        spans = self.spans[stages.FOLDING].parts(len(parts))
        return [
            (own, descendant_arrays(self.fit_network(rest, span), rest))
            for (own, rest), span in zip(parts, spans, strict=True)
        ]
