import pytest

from eventlens.charts.clock import Clock


@pytest.mark.parametrize(
    ("clock", "amount", "words"),
    [
        (Clock("minutes", 60), 5 / 60, "5 seconds"),
        (Clock("minutes", 60), 90, "1.5 hours"),
        (Clock("hours", 3600), 1 / 60, "1 minute"),
        (Clock("seconds"), 0.25, "0.25 seconds"),
        (Clock("days", 86_400), 1234.5, "1,230 days"),
        (Clock(), 13_333, "13,300 time units"),
        (Clock(), 1 / 12, "0.0833 time units"),
    ],
)
def test_a_span_is_worded_in_the_unit_that_suits_it(clock, amount, words):
    assert clock.worded(amount) == words


def test_a_brief_span_has_two_figures_and_a_short_unit():
    spans = [Clock("minutes", 60).brief(it) for it in (0.433, 1, 90, 1440, 44_000)]
    assert spans == ["26 s", "1 min", "1.5 h", "1 day", "31 days"]
    assert Clock().brief(13_333) == "13,000"
