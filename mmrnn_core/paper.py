"""The paper's own two experiments on any order history, and its Figures 3 to 6 and Table 1.

Each experiment is a sweep, with a fitted base and squared loss. Only running one imports torch.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from eventlens_base import progress
from eventlens_base.progress import OnProgress
from mmrnn_core import sweep
from mmrnn_core.config import PAPER_KAPPA, PAPER_SETTINGS, PAPER_T0S, Config
from mmrnn_core.models import DEFAULT, EXCHANGEABLE, named
from mmrnn_core.results import SweepResults
from mmrnn_core.sweep import Outcome, Prepared, Trial

if TYPE_CHECKING:
    import torch


class Experiment(NamedTuple):
    """One sweep: what its trials share, and the trials."""

    config: Config
    trials: list[Trial]


@dataclass(frozen=True)
class PaperFigures:
    """The tables behind the paper's figures. Errors are squared, and on held-out orders.

    Attributes:
        figure_3: The basic model's error, with a row for each trial.
        figure_4: Its error by gap at kappa = 0, at kappa = 0.1 and at rho = 0. Each is of the seed
            whose error is closest to the mean over seeds.
        table_1: The topic model beside the LSTM, the Impute models, GRU-D and the simple averages.
            Its kappa is the one above 0 that did best on validation orders.
        figure_5: The topic model's error, with a row for each trial.
        figure_6: Its objective by epoch, at kappa = 0.1.
        results: What each experiment recommends.
    """

    figure_3: pd.DataFrame
    figure_4: pd.DataFrame
    table_1: pd.DataFrame
    figure_5: pd.DataFrame
    figure_6: pd.DataFrame
    results: SweepResults

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The five tables, by name."""
        return {name: table for name, table in vars(self).items() if name != "results"}


def run_paper(
    table: pd.DataFrame,
    config: Config = Config(),
    *,
    kappas: Iterable[float] = (0, 0.1, 0.5),
    seeds: int = 3,
    device: "str | torch.device" = "cpu",
    on_progress: OnProgress | None = None,
) -> PaperFigures:
    """Run the paper's set-up: its basic model by category, and its topic model by item.

    Args:
        table: Order lines, as for `fit`. Without categories, the basic model predicts items.
        config: The other settings, such as the epochs. Its model, base and loss are not used.
        kappas: The values of kappa. 0 and the paper's 0.1 are always added.
        seeds: How often each setting is trained. The paper has 50.
        device: Where to train, such as "cpu" or "cuda".
        on_progress: Called with a `Progress` as training goes on. Raise in it to cancel.

    Returns:
        The tables behind its Figures 3 to 6 and its Table 1.
    """
    outcomes, both = [], experiments(config, [PAPER_KAPPA, *kappas], PAPER_T0S, seeds)
    with progress.reporting(on_progress, "Preparing the orders"):
        for settings, trials in progress.each(both):
            with progress.part(0, 0.05):
                prepared = sweep.prepare(table, settings)
            with progress.part(0.05, 1):
                outcomes.append(sweep.run_trials(prepared, trials, device=device))
    basic, topic = outcomes
    return figures(basic, topic, prepared)


def experiments(
    config: Config, kappas: Sequence[float], t0s: Sequence[float], seeds: int
) -> list[Experiment]:
    """The basic model's, at the `config`'s level, and then the topic model's, by item."""
    config = replace(config, **PAPER_SETTINGS)  # type: ignore[arg-type]
    with_rivals = sweep.plan(kappas, PAPER_T0S[:1], seeds, paper_baselines=True)
    return [
        Experiment(replace(config, model="basic"), sweep.plan(kappas, t0s, seeds)),
        Experiment(
            replace(config, level="item"),
            [it for it in with_rivals if it.model not in named("baseline", "control")],
        ),
    ]


def figures(basic: Sequence[Outcome], topic: Sequence[Outcome], by_item: Prepared) -> PaperFigures:
    """From the outcomes of both `experiments`, and what the second was trained on."""
    items = len(by_item.catalogue.columns)
    of_basic, of_topic = sweep.summarise(basic), sweep.summarise(topic)
    shown = _lstm(basic), Trial(DEFAULT, PAPER_KAPPA, PAPER_T0S[0]), Trial(EXCHANGEABLE)
    typical = [
        _closest_to_mean([it for it in basic if replace(it.trial, seed=0) == setting])
        for setting in shown
    ]
    methods, objective = of_topic.methods, of_topic.objective
    fading = methods[methods["kappa"] > 0]
    table_1 = methods.drop(fading.index.drop(fading["validation_error"].idxmin()))
    return PaperFigures(
        figure_3=of_basic.trials,
        figure_4=sweep.summarise(typical).error_by_gap,
        table_1=_per_item(table_1, items),
        figure_5=_per_item(of_topic.trials, items),
        figure_6=objective[objective["kappa"] == PAPER_KAPPA].reset_index(drop=True),
        results=replace(of_basic.results, topic_recommendation=of_topic.results.recommendation),
    )


def _lstm(outcomes: Iterable[Outcome]) -> Trial:
    """Its t0 is whichever came first in the sweep."""
    return next(replace(it.trial, seed=0) for it in outcomes if it.trial.kappa == 0)


def _closest_to_mean(outcomes: list[Outcome]) -> Outcome:
    mean = sum(it.score.error for it in outcomes) / len(outcomes)
    return min(outcomes, key=lambda it: (abs(it.score.error - mean), it.trial.seed))


def _per_item(table: pd.DataFrame, items: int) -> pd.DataFrame:
    """The paper gives the topic model's error as a mean over items."""
    return table.assign(error_per_item=table["error"] / items).reset_index(drop=True)
