"""Decimal marks."""

import pytest

from eventlens.intake.errors import Question


def log_at(*times):
    return "sequence\ttime\tmarker\n" + "".join(f"s\t{time}\tm\n" for time in times)


def test_an_ambiguous_number_is_a_question(imports):
    with pytest.raises(Question, match="--decimal-mark"):
        imports(log_at("1,234"))
    assert list(imports(log_at("1,234", "2,5")).table["time"]) == [1.234, 2.5]
    assert list(imports(log_at("1,234"), decimal_mark="point").table["time"]) == [1234]
