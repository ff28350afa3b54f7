"""The settings of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from eventlens_base.settings import check_settings, setting
from mmrnn_core.models import DEFAULT, LSTM, MODEL_TABLE, ModelSpec

# The paper's own set-up. Its Figures 4 to 6 have the first t0, and 4 and 6 have this kappa.
PAPER_SETTINGS = {"model": "topic", "base": "fitted", "loss": "squared"}
PAPER_KAPPA, PAPER_T0S = 0.1, (1.0, 10.0)


@dataclass(frozen=True, kw_only=True)
class Config:
    """What to fit. One set of defaults serves every data set.

    Each argument is described where it is declared, below.

    Raises:
        ValueError: A setting is out of its range, or the model has no κ to learn.
    """

    model: str = setting(
        DEFAULT,
        "Model",
        "The first suits most data. The others are there to compare.",
        choices=MODEL_TABLE,
        offered="first",
    )
    level: str | None = setting(
        None,
        "Predict",
        "By default items, so that lists name products. A sweep takes categories where there are "
        "any, since they train fastest.",
        choices={"item": "Items", "category": "Categories"},
        when_none="The default",
        offered="first",
    )
    kappa: float = setting(
        0.1,
        "κ, how fast memory fades",
        "Recent orders weigh (t0 + gap) to the power −κ. 0 is the plain LSTM.",
        offered="first",
    )
    t0: float = setting(1.0, "t0", "Days that are added to every gap.", above_least=True)
    learn_kappa: bool = setting(False, "Learn κ", "Fit κ by gradient, from its given value.")
    loss: str = setting(
        "cross-entropy",
        "Loss",
        "What training minimises. The paper’s is squared. Reported errors are always squared.",
        choices={"cross-entropy": "Cross-entropy", "squared": "Squared", "poisson": "Poisson"},
    )
    base: str = setting(
        "history",
        "Customer’s base",
        "Their history of orders or, as in the paper, a vector that is fitted for each customer.",
        choices={"history": "History", "fitted": "Fitted"},
    )
    topics: int = setting(
        25,
        "Topics",
        "How many topics the topic model has, or a large catalogue is grouped into.",
        least=2,
    )
    hidden: int = setting(
        32, "Hidden units", "The size of the recurrent state.", least=1, offered="in Python alone"
    )
    epochs: int | None = setting(
        None,
        "Epochs",
        "The most passes over the training data. The best is kept. By default 20, and fewer for "
        "a large file.",
        least=1,
        when_none="To suit the data",
    )
    held_out: int = setting(
        1,
        "Held-out orders per customer",
        "How many of each customer’s last orders are tested. As many again are for validation. "
        "More smooths the errors, and trains on less.",
        least=1,
    )
    seed: int = setting(0, "Seed", "The same seed gives the same result on the CPU.")
    as_of: str | None = setting(
        None,
        "Backtest as of",
        "Train on the orders to the end of this day, forecast from there, and score that against "
        "what followed.",
        is_date=True,
        when_none="No backtest",
    )
    set_aside: Sequence[str] = setting(
        (),
        "Also set aside",
        "An item never to forecast, beside those whose names say postage, a fee or the like.",
    )
    keep: Sequence[str] = setting(
        (), "Keep as products", "An item to forecast although its name suggests postage or a fee."
    )

    def __post_init__(self) -> None:
        for name in ("set_aside", "keep"):
            given = getattr(self, name) or ()
            items = (given,) if isinstance(given, str) else tuple(map(str, given))
            object.__setattr__(self, name, items)
        if both := set(self.set_aside) & set(self.keep):
            raise ValueError(f"{min(both)!r} cannot be both set aside and kept.")
        check_settings(self)
        if self.learn_kappa and "learn_kappa" not in self.spec.settings:
            raise ValueError(f"{self.model} has no kappa to learn. Choose the model {DEFAULT}.")

    @property
    def spec(self) -> ModelSpec:
        """The model's line of the table of models."""
        return MODEL_TABLE[self.model]

    @property
    def has_base(self) -> bool:
        """Whether the memory fades towards a base of each customer's own."""
        return "base" in self.spec.settings and not self.is_plain_lstm

    @property
    def keeps_own_items(self) -> bool:
        """The paper's models do not, and nor does one that is given the paper's fitted base."""
        return self.spec.architecture == "own items" and self.base != "fitted"

    @property
    def is_plain_lstm(self) -> bool:
        """Whether these settings amount to the LSTM, by name or through kappa = 0."""
        never_fades = "kappa" in self.spec.settings and self.kappa == 0 and not self.learn_kappa
        return never_fades or self.model == LSTM


def require_count(name: str, value: object, *, least: int) -> None:
    """Raise `ValueError` unless the argument `name` has a whole `value` of `least` or more."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")
