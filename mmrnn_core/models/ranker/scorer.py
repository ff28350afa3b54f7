"""The ranker's two-layer network, and its training."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import cast

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from eventlens_base.progress import Span
from eventlens_base.seeds import stream
from mmrnn_core.models.layers import materialise
from mmrnn_core.models.ranker.examples import Examples, as_matrix

HIDDEN = 96
MEMBERS = 3  # the hidden units are trained as this many separate networks, and then averaged
STEPS_PER_EPOCH = 100  # at most
FORMAT_1_FEATURES = (  # a scorer of that format does not name them
    "repeat count share share_decayed_slowly share_decayed_fast share_of_recent_days "
    "share_of_small_orders share_since_first orders_since_last orders_since_first days_since_last "
    "interval wait orders mean_size last_size loyalty usual_gap gap popularity buyers repeat_rate "
    "log_probability"
)
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.05
_ROWS_AT_ONCE = 50_000


class Scorer(nn.Module):
    """Features of a candidate -> the log-odds that it is in the order. It answers on the CPU."""

    centre: Tensor
    scale: Tensor  # zero for a feature that is left out
    calibration: Tensor  # slope and intercept, fitted on validation orders
    direct: Tensor  # weights of features that bypass the layers, fitted there too

    def __init__(self, names: Sequence[str], hidden: int = HIDDEN, seed: int = 0) -> None:
        super().__init__()
        self.names, features = list(names), len(names)
        self.layers = nn.Sequential(
            nn.Linear(features, hidden, device="meta"),
            nn.ReLU(),
            nn.Linear(hidden, 1, device="meta"),
        )
        materialise(self.layers, hidden**-0.5, seed)
        self.register_buffer("centre", torch.zeros(features, device="cpu"))
        self.register_buffer("scale", torch.ones(features, device="cpu"))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0], device="cpu"))
        self.register_buffer("direct", torch.zeros(features, device="cpu"))

    def forward(self, features: Tensor) -> Tensor:
        slope, intercept = self.calibration
        learned = self.layers((features - self.centre) * self.scale)[:, 0]
        return slope * learned + intercept + features @ self.direct

    @torch.no_grad()
    def probabilities(self, features: pd.DataFrame) -> np.ndarray:
        return self.logits(as_matrix(features[self.names])).sigmoid().numpy()

    def logits(self, features: np.ndarray) -> Tensor:
        return torch.cat([self(it) for it in torch.from_numpy(features).split(_ROWS_AT_ONCE)])


def train_scorer(
    examples: Examples,
    weights: np.ndarray,
    without: Collection[str],
    epochs: int,
    seed: int,
    device: torch.device,
    span: Span,
) -> Scorer:
    """Minimise the log loss on examples that are drawn in proportion to their weights."""
    span.report(0)
    count, scorer = len(examples), Scorer(list(examples.names), seed=seed)
    features = torch.from_numpy(examples.features)
    bought = torch.tensor(examples.bought, dtype=torch.float32, device="cpu")
    spread, scorer.centre = torch.std_mean(features[:: 1 + count // 100_000], 0, correction=0)
    used = torch.from_numpy(~examples.names.isin(without))
    scorer.scale = used * (spread > 1e-4) / spread.clamp(min=0.05)
    scorer.calibration[1] = bought.mean().logit(eps=1e-4)
    features, bought, scorer = features.to(device), bought.to(device), scorer.to(device)

    size = int(np.clip(count // 64, 256, 2048))
    steps, rng = epochs * min(STEPS_PER_EPOCH, -(-count // size)), stream(seed)
    drawn = np.repeat(np.arange(count), rng.multinomial(steps * size, weights / weights.sum()))
    batches = torch.from_numpy(rng.permutation(drawn)).view(steps, size).to(device)
    first, last = cast(list[nn.Linear], scorer.layers[::2])
    optimiser = torch.optim.AdamW(scorer.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    members = torch.eye(MEMBERS, device=device).repeat_interleave(HIDDEN // MEMBERS, dim=1)

    def descend(rows: Tensor) -> None:
        standard = features.index_select(0, rows).sub_(scorer.centre).mul_(scorer.scale)
        hidden = first(standard).relu_()
        logits = functional.linear(hidden, members * last.weight, last.bias + scorer.calibration[1])
        labels = bought.index_select(0, rows)[:, None].expand_as(logits)
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, labels).backward()
        optimiser.step()

    for step in span.each(range(steps)):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
        descend(batches[step])
    last.weight.detach().div_(MEMBERS)
    return scorer.cpu()


@torch.no_grad()
def calibrated(scorer: Scorer, examples: Examples, adding: Collection[str] = ()) -> Scorer:
    """A copy after Platt scaling, with the features `adding` as more terms of the same line.

    A prior leaves the log-odds alone where examples are few.
    """
    features, added = map(torch.from_numpy, (examples.features, examples.names.isin(adding)))
    logits, labels = scorer.logits(examples.features), examples.bought
    terms = torch.column_stack([logits, torch.ones_like(logits), features[:, added]])
    inputs, start = terms.double().numpy(), np.eye(terms.shape[1])[0]

    def objective(line: np.ndarray) -> tuple[float, np.ndarray]:
        scaled, change = inputs @ line, line - start
        loss = (np.logaddexp(0, scaled) - labels * scaled).sum() + 10 * change @ change
        gradient = (expit(scaled) - labels) @ inputs + 20 * change
        return loss / len(labels), gradient / len(labels)

    bounds = [(0.1, 10)] + [(-10, 10)] * (len(start) - 1)
    line = torch.from_numpy(minimize(objective, start, jac=True, bounds=bounds).x).float()
    scorer = deepcopy(scorer)
    scorer.calibration *= line[0]
    scorer.calibration[1] += line[1]
    scorer.direct *= line[0]
    scorer.direct[added] += line[2:]
    return scorer
