"""A setting's check and wording follow from its declaration."""

import json
import math
import re
from dataclasses import asdict, dataclass

import numpy as np
import pytest

from eventlens_base.settings import check_settings, declared, setting


@dataclass(frozen=True)
class Config:
    look_back: int = setting(5, "Look-back", "", least=1)
    epochs: int | None = setting(None, "Epochs", "", when_none="To suit the data")
    t0: float = setting(1.0, "t0", "", above_least=True)
    kappa: float = setting(0.1, "κ", "")
    learn: bool = setting(False, "Learn", "")
    split: str = setting("auto", "Split", "", choices={"auto": "As suits", "time": "By time"})

    def __post_init__(self):
        check_settings(self)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("look_back", 0, "look back must be a whole number from 1 up, not 0."),
        ("look_back", None, "a whole number from 1 up, not None."),
        ("epochs", 2.5, "a whole number from 0 up, not 2.5."),
        ("epochs", True, "a whole number from 0 up, not True."),
        ("t0", 0, "t0 must be a number above 0, not 0."),
        ("kappa", math.nan, "a number from 0 up, not nan."),
        ("kappa", math.inf, "a number from 0 up, not inf."),
        ("kappa", "1", "a number from 0 up, not '1'."),
        ("learn", "no", "learn must be true or false, not 'no'."),
        ("split", "x", "split must be one of auto, time, not 'x'."),
    ],
)
def test_a_refusal_says_what_is_wanted(name, value, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Config(**{name: value})


def test_the_least_values_and_numpys_numbers_are_taken_and_can_be_saved():
    config = Config(look_back=np.int64(1), epochs=0, kappa=np.float32(0))
    assert json.dumps(asdict(config)).startswith(
        '{"look_back": 1, "epochs": 0, "t0": 1.0, "kappa": 0'
    )


def test_values_in_words():
    values = asdict(Config(kappa=0.1 + 0.2))
    words = [each.in_words(values[name]) for name, each in declared(Config).items()]
    assert words == ["5", "To suit the data", "1", "0.3", "No", "As suits"]
