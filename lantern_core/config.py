"""The settings of a fit."""

from dataclasses import dataclass

from lantern_core.models import MODEL_TABLE, ModelSpec

MODELS = tuple(MODEL_TABLE)
PARENT_RULES = ("attention", "walk")
SPLITS = ("auto", "sequence", "time")

_SMALLEST = {"seed": 0, "epochs": 0, "adversarial_steps": 0, "look_back": 1, "context": 1}


@dataclass(frozen=True)
class Config:
    """What to fit. The defaults are meant for every log: none of them depends on its time unit."""

    model: str = "lantern"
    parent_rule: str = "attention"  # how the generator picks the event that causes the next one
    seed: int = 0
    repeats: bool | None = None  # may a marker recur in a sequence? None learns it for each
    epochs: int = 10  # rounds of the generator's training by likelihood; 0 is the paper's recipe
    adversarial_steps: int = 40  # the most policy-gradient steps after that; 0 leaves the stage out
    look_back: int = 256  # how many earlier events may explain an event in the network
    context: int = 64  # how many recent events the generator attends to
    split: str = "auto"  # what is held out: whole sequences, or the latest stretch of time

    @property
    def spec(self) -> ModelSpec:
        return MODEL_TABLE[self.model]

    def __post_init__(self) -> None:
        named = {"model": MODEL_TABLE, "parent_rule": PARENT_RULES, "split": SPLITS}
        for name, choices in named.items():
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
        if self.spec.generator and not (self.epochs or self.adversarial_steps):
            raise ValueError(
                "With 0 epochs and 0 adversarial steps the generator would learn nothing. "
                "Raise one of them, or choose the model 'structure'."
            )
        if not isinstance(self.repeats, bool | None):
            raise ValueError(
                f"The setting 'repeats' must be true, false or left empty, not {self.repeats!r}."
            )
