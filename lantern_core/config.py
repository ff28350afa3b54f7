"""The settings of a fit."""

from dataclasses import dataclass

from eventlens_base.settings import check_settings, setting
from lantern_core.models import MODEL_TABLE, ModelSpec


@dataclass(frozen=True, kw_only=True)
class Config:
    """What to fit. The defaults are meant for every log: none of them depends on its time unit.

    Each argument is described where it is declared, below.

    Raises:
        ValueError: A setting is out of its range, or the generator would not be trained at all.
    """

    model: str = setting(
        "lantern",
        "Model",
        "The first suits most data. The others are there to compare.",
        choices=MODEL_TABLE,
        offered="first",
    )
    parent_rule: str = setting(
        "attention",
        "Parent rule",
        "How the generator picks the event that causes the next one.",
        choices={"attention": "Attention", "walk": "Walk"},
    )
    seed: int = setting(0, "Seed", "The same seed gives the same result on the CPU.")
    repeats: bool | None = setting(
        None,
        "Markers recur in a sequence",
        "Whether a marker can recur in a sequence. By default the log decides, for each marker.",
        when_none="As the log shows",
    )
    epochs: int = setting(
        10,
        "Epochs",
        "The most passes over the training data. The best is kept. 0 is the paper’s recipe.",
    )
    adversarial_steps: int = setting(
        40,
        "Adversarial steps",
        "The most steps of learning to imitate real cascades, after the epochs. 0 leaves that out.",
    )
    look_back: int = setting(256, "Look-back", "How many events back a cause can be.", least=1)
    context: int = setting(
        64,
        "Context",
        "How many recent events the generator attends to.",
        least=1,
        offered="in Python alone",
    )
    split: str = setting(
        "auto",
        "Hold out",
        "What the model is tested on. Streams and a few long sequences are split by time.",
        choices={
            "auto": "As suits the log",
            "sequence": "Whole sequences",
            "time": "The latest events",
        },
    )

    def __post_init__(self) -> None:
        check_settings(self)
        if self.spec.generator and not (self.epochs or self.adversarial_steps):
            raise ValueError(
                "With 0 epochs and 0 adversarial steps the generator would learn nothing. "
                "Raise one of them, or choose the model “Network alone” (structure)."
            )

    @property
    def spec(self) -> ModelSpec:
        """The model's line of the table of models."""
        return MODEL_TABLE[self.model]
