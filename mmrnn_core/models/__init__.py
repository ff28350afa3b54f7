"""The table of models. It names their code without importing it, so it is quick to read."""

from dataclasses import dataclass, replace
from typing import Literal

# A fit is judged against the baselines and the averages. A sweep adds the control, which shows
# whether the gap matters, and on request the paper's rivals.
Role = Literal["model", "baseline", "control", "rival", "average"]
_TRAINER = f"{__name__}.recurrent.training"
_TRAINING = ("loss", "topics", "hidden", "epochs")
_SETTINGS = {"model": ("base", "kappa", "t0", "learn_kappa"), "rival": ()}


@dataclass(frozen=True)
class ModelSpec:
    """A model's line in the table."""

    title: str
    summary: str
    build: str  # "module:function", from (config, catalogue, topics) to an untrained Predictor
    role: Role
    train: str | None = None  # "module:function", if it has weights; those are what is stored
    settings: tuple[str, ...] = ()  # the fields of Config that it reads, beyond those that all do
    slowness: float = 0.0  # of its training, as a multiple of the MM-RNN's
    # Its baselines share it. "paper" is "basic" or "topic", to suit the catalogue's size.
    architecture: Literal["own items", "basic", "topic", "paper"] = "own items"


def _network(title: str, summary: str, variant: str, role: Role, slowness: float) -> ModelSpec:
    build, train = f"{_TRAINER}:{variant}", f"{_TRAINER}:train"
    settings = (*_TRAINING, *_SETTINGS.get(role, ["base"]))
    return ModelSpec(title, summary, build, role, train, settings, slowness)


def _average(title: str, summary: str, function: str) -> ModelSpec:
    return ModelSpec(title, summary, f"{__name__}.averages:{function}", "average")


DEFAULT, LSTM, EXCHANGEABLE = "mm-rnn", "lstm", "exchangeable"
_MM_RNN = _network("MM-RNN", "keeps each customer’s own items", "MM_RNN", "model", 1)
_PAPER = replace(_MM_RNN, summary="as in the paper", architecture="paper")
_LSTM = _network("LSTM (κ = 0)", "the memory alone", "LSTM", "baseline", 0.5)
MODEL_TABLE = {
    DEFAULT: _MM_RNN,
    "basic": replace(_PAPER, title="MM-RNN, basic", architecture="basic"),
    "topic": replace(_PAPER, title="MM-RNN, topics", architecture="topic"),
    "paper": replace(
        _PAPER, title="MM-RNN, paper", summary="basic or topic, to suit the catalogue"
    ),
    LSTM: replace(_LSTM, settings=_TRAINING),
    EXCHANGEABLE: _network("Exchangeable (ρ = 0)", "the base alone", "BASE", "baseline", 0.4),
    "constant-rho": _network("Constant ρ", "ignores the gap", "CONSTANT", "control", 1),
    "impute-mean": _network("Impute Mean", "idle days hold the mean order", "MEAN", "rival", 5),
    "impute-forward": _network("Impute Forward", "idle days repeat", "FORWARD", "rival", 5),
    "impute-zero": _network("Impute Zero", "idle days are empty", "ZERO", "rival", 5),
    "gru-d": _network("GRU-D", "a GRU that decays over the gap", "GRU_D", "rival", 2.5),
    "population-mean": _average("Population mean", "everyone's mean order", "population"),
    "last-order": _average("Last order", "the same again", "last_order"),
    "personal-mean": _average("Personal mean", "the customer's mean order", "personal"),
    "decayed-mean": _average("Decayed personal mean", "recent orders weigh more", "decayed"),
}


def named(*roles: Role) -> list[str]:
    """The names of the models with these roles, role by role."""
    return [name for role in roles for name, spec in MODEL_TABLE.items() if spec.role == role]
