"""The paper's experiments, and the tables behind its figures."""

import numpy as np
import pytest

from mmrnn_core import Config, paper, sweep
from mmrnn_core.evaluation.errors import HeldOut, Score
from mmrnn_core.results import Epoch

HELD_OUT = HeldOut(np.arange(40), np.full(40, 3), None)
# By seed. The second is closest to the mean, and the first is the best.
NOISE = (0.0, 0.004, 0.01)


def outcomes_of(trials, validation, test):
    """With these errors by kappa, and 0.5 for a model that has none."""
    return [
        sweep.Outcome(
            it,
            Score(
                validation.get(it.kappa, 0.5), np.full(40, test.get(it.kappa, 0.5) + NOISE[it.seed])
            ),
            HELD_OUT,
            [Epoch(1.0, 1.0, 1.0, 1.0)],
        )
        for it in trials
    ]


def test_both_experiments_train_the_papers_models_whatever_was_asked(shop):
    both = paper.experiments(Config(loss="poisson", topics=3, epochs=1), [0.1], [1, 10], seeds=1)
    prepared = [sweep.prepare(shop, it.config) for it in both]
    assert [(it.architecture, it.level) for it in prepared] == [
        ("basic", "category"),
        ("topic", "item"),
    ]
    trained = [it.settings(config) for config, trials in both for it in trials]
    assert {(it.base, it.loss, it.keeps_own_items) for it in trained} == {
        ("fitted", "squared", False)
    }


def test_the_figures_take_a_typical_seed_and_choose_kappa_on_validation_orders(shop):
    validation, test = {0: 0.1, 0.1: 0.3, 0.5: 0.2}, {0: 0.4, 0.1: 0.2, 0.5: 0.3}
    both = paper.experiments(Config(), [0.1, 0.5], [1, 10], seeds=3)
    basic, topic = (outcomes_of(it.trials, validation, test) for it in both)
    by_item = sweep.prepare(shop, Config(level="item", base="fitted"))
    figures = paper.figures(basic, topic, by_item)

    assert figures.figure_4["mean_error"].tolist() == pytest.approx([0.404, 0.204, 0.504])
    assert figures.figure_4["model"].tolist() == ["mm-rnn", "mm-rnn", "exchangeable"]
    assert figures.table_1["kappa"].dropna().tolist() == [0, 0.5]
    rivals = {"impute-mean", "impute-forward", "impute-zero", "gru-d", "decayed-mean"}
    assert rivals < set(figures.table_1["model"])
    items = figures.figure_5["error"] / figures.figure_5["error_per_item"]
    assert items.to_numpy() == pytest.approx(len(by_item.catalogue.columns))
    assert set(figures.figure_3["t0"].dropna()) == {1, 10}
    assert figures.figure_6["seed"].tolist() == [0, 1, 2]
