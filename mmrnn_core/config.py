"""The settings of a fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from mmrnn_core.models import DEFAULT, LSTM, MODEL_TABLE, ModelSpec

MODELS = tuple(MODEL_TABLE)
LOSSES = ("cross-entropy", "squared", "poisson")
BASES = ("history", "fitted")
LEVELS = ("item", "category")


@dataclass(frozen=True)
class Config:
    """What to fit. One set of defaults serves every data set."""

    model: str = DEFAULT
    level: str | None = None  # None picks "category" where the table has categories
    kappa: float = 0.1  # how fast memory fades with the gap; 0 is the plain LSTM
    t0: float = 1.0  # days added to each gap before it fades
    learn_kappa: bool = False  # learn kappa by gradient, starting from the value above
    loss: str = "cross-entropy"  # the paper's is "squared"
    base: str = "history"  # the paper's is "fitted", a free vector for each customer
    topics: int = 25  # used by the topic model only
    hidden: int = 32  # the size of the recurrent state
    epochs: int | None = None  # None is 20, or fewer beyond a million orders
    held_out: int = 1  # test orders for each customer, and as many again for validation
    seed: int = 0
    as_of: str | None = None  # a date: train up to its end, and score against what followed

    def __post_init__(self) -> None:
        _require_choice("model", self.model, list(MODEL_TABLE))
        _require_choice("loss", self.loss, LOSSES)
        _require_choice("base", self.base, BASES)
        if self.level is not None:
            _require_choice("level", self.level, LEVELS)
        if not (isinstance(self.kappa, Real) and 0 <= self.kappa < math.inf):
            raise ValueError(f"kappa must be a number from 0 up, not {self.kappa!r}.")
        if not (isinstance(self.t0, Real) and 0 < self.t0 < math.inf):
            raise ValueError(f"t0 must be a number of days above 0, not {self.t0!r}.")
        if self.learn_kappa and "learn_kappa" not in self.spec.settings:
            raise ValueError(f"{self.model} has no kappa to learn. Choose the model mm-rnn.")
        require_count("topics", self.topics, least=2)
        require_count("hidden", self.hidden, least=1)
        require_count("held_out", self.held_out, least=1)
        require_count("seed", self.seed, least=0)
        if self.epochs is not None:
            require_count("epochs", self.epochs, least=1)

    @property
    def spec(self) -> ModelSpec:
        return MODEL_TABLE[self.model]

    @property
    def has_base(self) -> bool:
        return "base" in self.spec.settings and not self.is_plain_lstm

    @property
    def is_plain_lstm(self) -> bool:
        """Whether these settings amount to the LSTM, by name or through kappa = 0."""
        never_fades = "kappa" in self.spec.settings and self.kappa == 0 and not self.learn_kappa
        return never_fades or self.model == LSTM


def require_count(name: str, value: object, *, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")


def _require_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"There is no {name} {value!r}. Choose from {', '.join(choices)}.")
