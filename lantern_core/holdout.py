"""A fit that never sees the held-out events, and its figures beside those of the baselines."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from eventlens_base.arrays import unnest
from eventlens_base.checkpoint import Checkpoint
from eventlens_base.devices import Device, within_memory
from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from lantern_core import stages
from lantern_core.config import Config
from lantern_core.data.split import Split
from lantern_core.evaluation.prediction import Evaluator
from lantern_core.evaluation.realism import cascade_realism, stream_realism
from lantern_core.models.baselines import marker_baselines
from lantern_core.models.blend import Blend
from lantern_core.models.forecast import Forecaster, TopMarkers
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.networks import Networks

if TYPE_CHECKING:
    from lantern_core.models.generator.generator import Generator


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
        of_baselines, of_network = self.spans[stages.BASELINES].parts(2)
        baselines = marker_baselines(train, self.split.validation, top_markers)
        for (name, baseline), span in zip(baselines, of_baselines.parts(4), strict=False):
            evaluator.evaluate(name, "baseline", baseline, span)

        hawkes, generator = HawkesProcess.from_arrays(unnest("hawkes", self.networks.train)), None
        figures: dict[str, Any] = {}
        model: Forecaster = hawkes
        testing = self.spans[stages.TESTING].parts(3)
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
        from lantern_core.models.generator.adversarial import adversarial_stage
        from lantern_core.models.generator.generator import LESS_MEMORY, Generator
        from lantern_core.models.generator.likelihood import likelihood_stage
        from lantern_core.models.generator.sizes import imitate_sizes
        from lantern_core.models.generator.training import Trainer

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
                steps = trainer.run(stage, spans[stages.LIKELIHOOD])
            if config.adversarial_steps:
                span = spans[stages.IMITATION]
                evaluator.evaluate(
                    "Generator before imitation", "stage", generator, span.part(0, 0)
                )
                of_steps, of_sizes = span.parts(2)
                trainer.run(adversarial_stage(generator, train, config, shrink), of_steps, steps)
                if not train.is_stream:
                    imitate_sizes(generator, train, stream(config.seed, "sizes"), of_sizes)
            return generator

        return within_memory(train_in_batches, self.device, LESS_MEMORY)
