"""The settings of a fit."""

from dataclasses import dataclass

from lantern_core.models import MODEL_TABLE, ModelSpec

MODELS = tuple(MODEL_TABLE)
PARENT_RULES = ("attention", "walk")

_SMALLEST = {"seed": 0, "epochs": 1, "adversarial_steps": 0, "look_back": 1, "context": 1}


@dataclass(frozen=True)
class Config:
    """What to fit. The defaults are meant for every log: none of them depends on its time unit."""

    model: str = "lantern"
    parent_rule: str = "attention"  # how the generator picks the event that causes the next one
    seed: int = 0
    repeats: bool | None = None  # may a marker recur in a sequence? None reads it from the log
    epochs: int = 10  # rounds of the generator's training by likelihood
    adversarial_steps: int = 40  # policy-gradient steps after that; 0 leaves the stage out
    look_back: int = 256  # how many earlier events may explain an event in the network
    context: int = 64  # how many recent events the generator attends to

    @property
    def spec(self) -> ModelSpec:
        return MODEL_TABLE[self.model]

    def __post_init__(self) -> None:
        for name, choices in (("model", MODEL_TABLE), ("parent_rule", PARENT_RULES)):
            if (value := getattr(self, name)) not in choices:
                raise ValueError(
                    f"Unknown {name.replace('_', ' ')} {value!r}. "
                    f"Choose one of: {', '.join(choices)}."
                )
        for name, smallest in _SMALLEST.items():
            if type(value := getattr(self, name)) is not int or value < smallest:
                raise ValueError(
                    f"The setting '{name.replace('_', ' ')}' must be a whole number of at least "
                    f"{smallest}, not {value!r}."
                )
        if not isinstance(self.repeats, bool | None):
            raise ValueError(
                f"The setting 'repeats' must be true, false or left empty, not {self.repeats!r}."
            )
