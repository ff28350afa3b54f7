"""A whole fit: the chosen model, the models that it is judged against, and the ranker."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from mmrnn_core import costs
from mmrnn_core.averages import Average
from mmrnn_core.comparison import HeldOut, Score
from mmrnn_core.config import AVERAGES, MM_RNNS, Config
from mmrnn_core.model import Model
from mmrnn_core.network.checkpoint import Checkpoint, Epoch
from mmrnn_core.network.training import train
from mmrnn_core.predictor import Predictor
from mmrnn_core.preparation import Prepared, encode_table
from mmrnn_core.progress import OnProgress, Span
from mmrnn_core.ranker.evaluation import evaluate_ranker
from mmrnn_core.ranker.training import train_ranker
from mmrnn_core.storage import Contents

_PREPARATION_SHARE = 0.08  # of the progress bar; the rest is divided once the data is known
_TITLES = {
    "mm-rnn": "the MM-RNN",
    "basic": "the basic MM-RNN",
    "topic": "the topic MM-RNN",
    "lstm": "the plain LSTM",
    "gru-d": "GRU-D",
}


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
    *training, ranking, measuring = stages

    fingerprint = _fingerprint(prepared) if checkpoint else ""
    predictors, scores = {}, {}
    for settings, span in zip(contestants, training, strict=True):
        name = settings.model
        kept = (
            Checkpoint(Path(checkpoint, f"{name}.safetensors"), fingerprint) if checkpoint else None
        )
        predictors[name], scores[name], _ = fit_one(
            prepared, settings, torch.device(device), span, kept, report_losses=settings is config
        )
    if config.is_plain_lstm:
        scores["lstm"] = scores[config.model]

    chosen = predictors[config.model]
    ranker, ablations = train_ranker(prepared, encoded, chosen, ranking)
    held_out = HeldOut.of(prepared.orders, prepared.split.test)
    metrics = _metrics(prepared, len(encoded.items), chosen, scores, held_out)
    metrics |= evaluate_ranker(ranker, ablations, encoded, prepared.split.test, measuring)
    curves = {
        name: held_out.by_gap(it.errors, scores["lstm"].errors) for name, it in scores.items()
    }
    error_by_gap = pd.concat(curves, names=["model"]).reset_index("model").reset_index(drop=True)
    whole.part(1, 1, measuring.stage).report(1)
    return Model(Contents(config, metrics, error_by_gap, ranker))


def fit_one(
    prepared: Prepared,
    config: Config,
    device: torch.device,
    span: Span,
    checkpoint: Checkpoint | None = None,
    *,
    report_losses: bool = True,
) -> tuple[Predictor, Score, list[Epoch]]:
    """Fit and score any one of the models."""
    span.report(0)
    if config.model in AVERAGES:
        average = Average(config.model, prepared.catalogue.population)
        return average, Score.of(average, prepared, span), []
    network, epochs = train(
        prepared,
        config,
        device,
        span.part(0, 0.96),
        checkpoint=checkpoint,
        report_losses=report_losses,
    )
    return network, Score.of(network, prepared, span.part(0.96, 1)), epochs


def stage_name(model: str) -> str:
    if model in AVERAGES:
        return f"Scoring the {model.replace('-', ' ')}"
    return f"Training {_TITLES.get(model, f'the {model} model')}"


def _contestants(config: Config) -> list[Config]:
    """The chosen model first, then each baseline that it is not already."""
    covered = {config.model, "lstm"} if config.is_plain_lstm else {config.model}
    baselines = [name for name in ("lstm", "exchangeable", *AVERAGES) if name not in covered]
    return [config, *(replace(config, model=name, learn_kappa=False) for name in baselines)]


def _stage_costs(prepared: Prepared, contestants: list[Config]) -> dict[str, float]:
    orders, topics = prepared.orders, prepared.topics
    components = (orders.baskets if topics is None else topics).shape[1]
    ranker = costs.ranker_seconds(orders.baskets.nnz)
    return {
        **{
            stage_name(config.model): costs.training_seconds(len(orders), components, config)
            for config in contestants
        },
        "Training the next-basket ranker": ranker,
        "Measuring next baskets": ranker / 5,
    }


def _fingerprint(prepared: Prepared) -> str:
    orders, digest = prepared.orders, hashlib.sha256(repr(prepared.config).encode())
    baskets = orders.baskets
    for array in (orders.starts, orders.days, baskets.indptr, baskets.indices, baskets.data):
        digest.update(array.data)
    return digest.hexdigest()


def _metrics(
    prepared: Prepared, items: int, chosen: Predictor, scores: dict[str, Score], held_out: HeldOut
) -> dict[str, Any]:
    name = prepared.config.model
    return {
        "data": {
            "customers": len(prepared.orders.customers),
            "orders": len(prepared.orders),
            "items": items,
            "level": prepared.level,
            "test_orders": len(prepared.split.test),
            "validation_orders": len(prepared.split.validation),
        },
        "model": name,
        "architecture": "basic" if prepared.topics is None else "topic",
        "kappa": chosen.kappa if name in (*MM_RNNS, "lstm") else None,
        "errors": [
            {"model": model, "validation_error": score.validation_error, "error": score.error}
            for model, score in scores.items()
        ],
        "comparisons": [
            {"against": other, **held_out.compare(scores[name].errors, score.errors)}
            for other, score in scores.items()
            if other != name
        ],
        "best_simple": min(AVERAGES, key=lambda average: scores[average].validation_error),
    }
