"""Declaring a setting once, as a field of a core's `Config`.

    @dataclass(frozen=True)
    class Config:
        epochs: int = setting(10, "Epochs", "The most passes over the data.", least=1)

Its check, its flag (`eventlens/cli/flags.py`), its control (`eventlens/ui/settings.py`) and its
wording in reports (`eventlens/runs/settings.py`) all follow from that line.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, get_args


@dataclass(frozen=True)
class Setting:
    """All that is known of one field of a `Config`."""

    name: str
    annotation: Any  # such as `int`, `int | None` or `Sequence[float]`
    default: Any
    label: str
    help: str
    # Each value that it may take, with its label or, for a model, its line of the table of models.
    choices: Mapping[Any, Any] = field(default_factory=dict)
    least: float = 0  # of a number
    above_least: bool = False  # whether `least` itself is refused
    is_date: bool = False
    when_none: str = ""  # what None means, where the annotation allows it
    offered: Literal["first", "advanced", "in Python alone"] = "advanced"

    @property
    def kind(self) -> type:
        """`int`, `float`, `bool` or `str`."""
        kinds = get_args(self.annotation) or [self.annotation]
        return next(kind for kind in kinds if kind is not NoneType)

    def check(self, value: Any) -> None:
        """Raise `ValueError` unless the setting may take `value`."""
        if value is None and NoneType in get_args(self.annotation):
            return
        if self.kind is bool:
            fits, wanted = isinstance(value, bool), "true or false"
        elif self.choices:
            fits, wanted = value in list(self.choices), f"one of {', '.join(self.choices)}"
        elif self.kind is int:
            is_whole = isinstance(value, Integral) and not isinstance(value, bool)
            fits, wanted = is_whole and self._is_in_range(value), f"a whole number {self._range}"
        elif self.kind is float:
            fits = isinstance(value, Real) and self._is_in_range(value)
            wanted = f"a number {self._range}"
        else:
            return  # A date is checked against the data.
        if not fits:
            raise ValueError(f"{self.name.replace('_', ' ')} must be {wanted}, not {value!r}.")

    def in_words(self, value: Any) -> str:
        """`value` as a form or a report shows it."""
        if value is None:
            return self.when_none
        if isinstance(value, list | tuple):
            return ", ".join(map(self.in_words, value)) or "None"
        if value in self.choices:
            choice = self.choices[value]
            return choice if isinstance(choice, str) else choice.title
        if self.kind is bool:
            return "Yes" if value else "No"
        return f"{value:.10g}" if self.kind is float else str(value)

    @property
    def _range(self) -> str:
        return f"above {self.least}" if self.above_least else f"from {self.least} up"

    def _is_in_range(self, number: Any) -> bool:
        if self.above_least:
            return self.least < number < math.inf
        return self.least <= number < math.inf


def setting(default: Any, label: str, help: str, **details: Any) -> Any:
    """A dataclass field that declares a setting. `details` are further fields of `Setting`."""
    return field(default=default, metadata={"label": label, "help": help, **details})


def declared(config: Any) -> dict[str, Setting]:
    """The settings of a `Config`, or of its class, by name."""
    return {
        each.name: Setting(each.name, each.type, each.default, **each.metadata)
        for each in fields(config)
    }


def check_settings(config: Any) -> None:
    """Raise `ValueError` for the first field of `config` whose value its declaration refuses."""
    for name, declaration in declared(config).items():
        value = getattr(config, name)
        declaration.check(value)
        if hasattr(value, "item"):  # A NumPy number, which could not be saved as JSON.
            object.__setattr__(config, name, value.item())
