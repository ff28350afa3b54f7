"""Fitting any one model from the table, and its errors on held-out orders."""

from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np
import torch

from eventlens_base.progress import Span
from eventlens_base.storage import Checkpoint
from mmrnn_core.config import Config
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.preparation import Prepared
from mmrnn_core.models.recurrent.training import Epoch


@dataclass(frozen=True)
class Score:
    """A model's squared errors on held-out orders."""

    validation_error: float
    errors: np.ndarray  # [test orders]

    @property
    def error(self) -> float:
        return float(self.errors.mean(dtype=float))


def fit_and_score(
    prepared: Prepared, config: Config, device: torch.device, span: Span, checkpoint: Checkpoint
) -> tuple[Predictor, Score, list[Epoch]]:
    span.report(0)
    if config.spec.train:
        train = resolve_name(config.spec.train)
        predictor, epochs = train(prepared, config, device, span.part(0, 0.96), checkpoint)
        span = span.part(0.96, 1)
    else:
        predictor, epochs = prepared.build(config), []
    split = prepared.split
    errors = predictor.errors(prepared.orders, np.concatenate([split.validation, split.test]), span)
    validation, test = np.split(errors.clip(min=0).astype(np.float32), [len(split.validation)])
    return predictor, Score(float(validation.mean(dtype=float)), test), epochs


def stage_name(config: Config) -> str:
    title = config.spec.title
    return f"Training the model “{title}”" if config.spec.train else f"Scoring the {title.lower()}"
