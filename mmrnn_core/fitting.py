"""A whole fit: the chosen model, the models that it is judged against, and the ranker."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from eventlens_base.progress import OnProgress, Span
from eventlens_base.storage import Checkpoint
from mmrnn_core.config import Config
from mmrnn_core.evaluation.baskets import backtest, evaluate_ranker
from mmrnn_core.evaluation.errors import HeldOut
from mmrnn_core.evaluation.scoring import Score, fit_and_score, stage_name
from mmrnn_core.model import Contents, Model
from mmrnn_core.models import LSTM, named
from mmrnn_core.models.costs import training_seconds
from mmrnn_core.models.predictor import HasKappa, Predictor, offered
from mmrnn_core.models.preparation import Prepared, encode_table
from mmrnn_core.models.ranker.training import RankerTraining

_PREPARATION_SHARE = 0.08  # of the progress bar; the rest is divided once the data is known


def fit(
    table: pd.DataFrame,
    config: Config = Config(),
    *,
    device: str | torch.device = "cpu",
    on_progress: OnProgress | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Fit a model to order lines, and measure it on held-out orders beside the baselines.

    An exception raised by `on_progress` cancels the fit. Given the same `checkpoint` folder again,
    the fit resumes from its last finished epoch and ends as an unbroken one would have.
    """
    whole = Span.whole(on_progress)
    reading = whole.part(0, _PREPARATION_SHARE, "Preparing the orders")
    prepared, encoded = encode_table(table, config, reading)
    contestants = _contestants(config)
    stages = whole.part(_PREPARATION_SHARE, 1).stages(_stage_costs(prepared, contestants))
    *training, ranking, measuring = stages.values()

    orders = prepared.orders
    baskets = orders.baskets.indptr, orders.baskets.indices, orders.baskets.data
    kept = Checkpoint(checkpoint, config, orders.starts, orders.days, *baskets)
    predictors, scores = {}, {}
    for settings, span in zip(contestants, training, strict=True):
        fitted = fit_and_score(prepared, settings, torch.device(device), span, kept)
        predictors[settings.model], scores[settings.model], _ = fitted
    if config.is_plain_lstm:
        scores[LSTM] = scores[config.model]

    chosen = predictors[config.model]
    ranker = RankerTraining(prepared, encoded, chosen, torch.device(device))
    measured = ranker.to_measure(ranking)
    held_out = HeldOut.of(prepared.orders, prepared.split.test)
    metrics = _metrics(prepared, len(encoded.items), chosen, scores, held_out)
    metrics |= evaluate_ranker(measured, encoded, prepared.split.test, measuring.part(0, 0.3))
    proposer, scorer = ranker.to_use(measured, measuring.part(0.3, 0.9))
    curves = {name: held_out.by_gap(it.errors, scores[LSTM].errors) for name, it in scores.items()}
    error_by_gap = pd.concat(curves, names=["model"]).reset_index("model").reset_index(drop=True)
    model = Model(Contents(config, metrics, error_by_gap, proposer, scorer))
    if config.as_of is not None:
        scoring = measuring.part(0.9, 1)
        baskets = model.next_baskets(
            table, as_of=config.as_of, on_progress=lambda at: scoring.report(at.fraction)
        )
        model.metrics["backtest"] = backtest(baskets, table, config.as_of, prepared.level)
    whole.part(1, 1, measuring.stage).report(1)
    return model


def _contestants(config: Config) -> list[Config]:
    """The chosen model first, then each baseline that it is not already."""
    covered = {config.model, LSTM} if config.is_plain_lstm else {config.model}
    baselines = [name for name in named("baseline", "average") if name not in covered]
    return [config, *(replace(config, model=name, learn_kappa=False) for name in baselines)]


def _stage_costs(prepared: Prepared, contestants: list[Config]) -> dict[str, float]:
    orders, topics, lines = prepared.orders, prepared.topics, prepared.orders.baskets.nnz
    components = (orders.baskets if topics is None else topics).shape[1]
    models = {stage_name(it): training_seconds(len(orders), components, it) for it in contestants}
    ranker = 0.2 + min(lines * 1e-4, 30) + lines * 1e-7
    ranking = {"Training the next-basket ranker": ranker, "Measuring next baskets": ranker / 2}
    return models | ranking


def _metrics(
    prepared: Prepared, items: int, chosen: Predictor, scores: dict[str, Score], held_out: HeldOut
) -> dict[str, Any]:
    name, fading = prepared.config.model, offered(chosen, HasKappa)
    return {
        "data": {
            "customers": len(prepared.orders.customers),
            "orders": len(prepared.orders),
            "items": items,
            "level": prepared.level,
            "pooled": bool(prepared.catalogue.items["column"].duplicated().any()),
            "test_orders": len(prepared.split.test),
            "validation_orders": len(prepared.split.validation),
        },
        "model": name,
        "architecture": prepared.architecture,
        "kappa": float(fading.kappa) if fading else None,
        "errors": [
            {"model": model, "validation_error": score.validation_error, "error": score.error}
            for model, score in scores.items()
        ],
        "comparisons": [
            {"against": other, **held_out.compare(scores[name].errors, score.errors)}
            for other, score in scores.items()
            if other != name
        ],
        "best_simple": min(named("average"), key=lambda average: scores[average].validation_error),
    }
