"""A whole fit, from the user's table to a model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lantern_core import stages
from lantern_core.checkpoint import Arrays, Checkpoint, nest, unnest
from lantern_core.config import GENERATOR_MODELS, Config
from lantern_core.evaluation.baselines import baselines
from lantern_core.evaluation.prediction import Examiner
from lantern_core.evaluation.realism import realism
from lantern_core.evaluation.split import Split
from lantern_core.forecast import Ranker
from lantern_core.generator.adversarial import adversarial_course
from lantern_core.generator.generator import Generator
from lantern_core.generator.likelihood import likelihood_course, make_folds
from lantern_core.generator.policy import Facts
from lantern_core.generator.rows import Rows
from lantern_core.generator.training import Trainer
from lantern_core.limits import check
from lantern_core.log import EventLog
from lantern_core.model import Model
from lantern_core.network.competitors import fit_kernel_cascade, fit_netrate
from lantern_core.network.edges import describe_edges, edge_frame, marker_frame, provisional_edges
from lantern_core.network.rates import Rates
from lantern_core.network.significance import significant_edges
from lantern_core.network.table import Table, fit_table
from lantern_core.process import Process
from lantern_core.progress import Progress, Reporter, Tick, part
from lantern_core.reading import NamedLog, read_log
from lantern_core.storage import Parts

_COMPETITORS = {"netrate": fit_netrate, "kernel-cascade": fit_kernel_cascade}
_TITLES = {
    "lantern": "LANTERN",
    "lantern-rnn": "LANTERN-RNN",
    "lantern-pr": "LANTERN-PR",
    "structure": "Network alone",
    "netrate": "NetRate",
    "kernel-cascade": "KernelCascade",
}
_SHRINKS = (1, 8)  # a fit that runs out of GPU memory tries again with batches this much smaller


def fit(
    table: pd.DataFrame,
    config: Config = Config(),
    *,
    device: str | torch.device = "cpu",
    on_progress: Callable[[Progress], object] | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Fit a model to a table of `sequence_id`, `time` and `marker`.

    `on_progress` is called at least once a second, sometimes from another thread. To cancel the
    fit, raise an exception in it. A fit that is given the `checkpoint` folder of an interrupted
    one resumes, and ends with the same result.
    """
    with Reporter(on_progress, stages.READING) as reporter:
        check(table, config)
        named = read_log(table, config.seed)
        reporter.show(provisional_edges(named.log, named.marker_names))
        for shrink in _SHRINKS:
            try:
                run = _Fit(named, config, torch.device(device), reporter, checkpoint, shrink)
                return Model(run.parts())
            except torch.OutOfMemoryError:
                continue
        raise MemoryError(
            f"The device {device} ran out of memory, even with small batches. "
            "Lower the setting 'context', free the device, or run on the CPU."
        )


class _Fit:
    def __init__(
        self,
        named: NamedLog,
        config: Config,
        device: torch.device,
        reporter: Reporter,
        folder: Path | None,
        shrink: int,
    ) -> None:
        self.named, self.config, self.device, self.shrink = named, config, device, shrink
        self.log, self.repeats = named.log.settle_repeats(config.repeats)
        self.split = Split.of(self.log, self.rng("split"))
        self.examiner = Examiner(self.split.test, Ranker(self.split.train.popularity, self.repeats))
        self.checkpoint = Checkpoint(folder and Path(folder), self.log, config)
        self.reporter, self.tick = reporter, reporter.tick
        self.has_generator = config.model in GENERATOR_MODELS
        reporter.plan(stages.expected_seconds(self.log, config))

    def parts(self) -> Parts:
        """The network comes from all sequences. Held-out figures come from a second fit, which
        never sees the test sequences; its generator then moves to the network of all of them."""
        network = self.checkpoint.once("network", self.find_network)
        edges = unnest("edges", network)
        process = self.fit_held_out()

        self.reporter.begin(stages.TESTING)
        self.examiner.examine(_TITLES[self.config.model], "model", process, part(self.tick, 0, 2))
        figures = self.examiner.figures(self.rng("bootstrap"))
        figures["realism"] = realism(
            process, self.split.train, self.split.test, self.rng("realism")
        )

        generator, credit = None, edges["support"]
        if isinstance(process, Generator):
            self.reporter.begin(stages.CREDITING)
            rows = Rows.from_arrays(unnest("rows", network), self.device)
            rows.adopt_logits(process.rows)
            generator = Generator(process.policy, rows)
            credit = generator.attribute(self.log, self.tick)
            credit = credit[rows.find(edges["source"], edges["target"])]

        names = self.named.marker_names
        return Parts(
            self.config,
            edge_frame(edges, credit, names),
            marker_frame(self.named.log, edges, names),
            self.named.sequence_ids[self.split.test_sequences].tolist(),
            self.summary(edges) | figures,
            Rates.from_arrays(unnest("rates", network)),
            generator,
        )

    def find_network(self) -> Arrays:
        self.reporter.begin(stages.NETWORK)
        table = self.fit_table(self.log, self.tick)
        arrays = nest("rates", self.rates(table, self.log).to_arrays())
        if self.has_generator:
            arrays |= nest("rows", Rows.of(table, self.log, torch.device("cpu")).to_arrays())

        self.reporter.begin(stages.SHUFFLES)
        rng = self.rng("shuffles")
        passed = significant_edges(self.log, self.repeats, table, self.fit_table, rng, self.tick)
        return arrays | nest("edges", describe_edges(self.log, table, passed))

    def fit_held_out(self) -> Process:
        train = self.split.train
        self.reporter.begin(stages.BASELINES)
        for index, (name, baseline) in enumerate(baselines(train)):
            self.examiner.examine(name, "baseline", baseline, part(self.tick, index, 9))
        table = self.fit_table(train, part(self.tick, 1, 3))
        rates = self.rates(table, train)
        if not self.has_generator:
            return rates
        self.examiner.examine(_TITLES["structure"], "stage", rates, part(self.tick, 2, 3))
        rows = Rows.of(table, train, self.device)
        del table, rates  # the largest things in memory, and training makes more tables
        return self.train_generator(rows)

    def train_generator(self, rows: Rows) -> Generator:
        config, train = self.config, self.split.train
        self.reporter.begin(stages.FOLDING)
        facts = Facts.of(train, self.repeats)
        generator = Generator.untrained(config, facts, rows, self.rng("weights"))
        folds = make_folds(generator, train, self.fit_table, self.rng("folds"), self.tick)
        validation = generator.corpus(self.split.validation)
        trainer = Trainer(generator, validation, config.seed, self.checkpoint, self.reporter)

        self.reporter.begin(stages.LIKELIHOOD)
        steps = trainer.run(likelihood_course(generator, folds, config.epochs, self.shrink))
        if config.adversarial_steps:
            self.reporter.begin(stages.IMITATION)
            self.examiner.examine(
                "Generator before imitation", "stage", generator, part(self.tick, 0, 99)
            )
            heuristic, rng = config.model == "lantern-pr", self.rng("discriminator")
            course = adversarial_course(
                generator, train, config.adversarial_steps, heuristic, rng, self.shrink
            )
            trainer.run(course, steps)
        return generator

    def summary(self, edges: Arrays) -> dict[str, dict[str, int]]:
        return {
            "log": {
                "sequences": len(self.log),
                "events": len(self.named.log.times),
                "markers": self.log.marker_count,
                "repeats": self.repeats,
                "dated": self.named.dated,
                "test_sequences": len(self.split.test),
                "test_events": len(self.split.test.times),
            },
            "network": {
                "candidates": len(edges["source"]),
                "significant": int(edges["significant"].sum()),
            },
        }

    def fit_table(self, log: EventLog, tick: Tick) -> Table:
        fit_model = _COMPETITORS.get(self.config.model, fit_table)
        return fit_model(log, self.repeats, self.config.look_back, tick)

    def rates(self, table: Table, log: EventLog) -> Rates:
        return Rates.of(table, log, self.repeats, self.config.look_back)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that work skipped on resuming shifts no other."""
        return np.random.default_rng([self.config.seed, *purpose.encode()])
