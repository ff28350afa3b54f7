"""What the opening sentence of a network run says, and what it never leaves out."""

import pytest

from eventlens.findings.events import finding, prediction_finding, unknown_warning

ROW = {"hits_at_1": 0.3, "hits_at_10": 0.8, "log_likelihood": -2.0, "time_mse": 1.0}
EVEN = {"baseline": "the mean gap", "model": 1.0, "best": 1.0, "low": -0.1}


def metrics(time=None, **verdict):
    return {
        "next_event": [
            ROW | {"method": "LANTERN", "role": "model", "hits_at_1": 0.5},
            ROW | {"method": "Popularity", "role": "baseline"},
        ],
        "verdict": {"baseline": "Popularity", "guesses": 1, "low": 0.1, "high": 0.3} | verdict,
        "time": {"squared": EVEN | (time or {})},
    }


def test_a_clear_lead_is_called_one():
    found = prediction_finding(metrics())
    assert found.beats_baseline
    assert "50.0% of the time, ahead of the 30.0%" in found.text


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"low": None, "high": None}, "Too little was held out"),
        ({"low": -0.3, "high": -0.1}, "behind the 30.0%"),
        ({"lost_to": [{"baseline": "Markov", "measure": "hits_at_10"}]}, "Markov does clearly"),
        ({"time": {"model": 14.0}}, "squared error is 14.0 times that of the mean gap"),
        ({"time": {"model": 1.2, "low": 0.1}}, "1.20 times"),
        ({"time": {"best": 0.0, "low": 0.1}}, "far above"),
    ],
)
def test_a_loss_or_a_doubt_is_never_hidden(changes, words):
    found = prediction_finding(metrics(**changes))
    assert words in found.text
    assert not found.beats_baseline


def test_links_without_a_direction_are_counted_apart():
    def text(significant, together):
        network = {"significant": significant, "together": together}
        return finding(metrics() | {"network": network, "log": {"markers": 50}}).text

    assert "5 edges stand out from chance among 50 markers. 90 more edges join" in text(5, 90)
    assert "one triggers another. 1 edge joins" in text(0, 1)


def test_a_run_of_format_1_owns_up_to_its_times_too():
    old = metrics()
    del old["time"]
    old["next_event"][0]["time_mse"] = 14.0
    assert "14.0 times that of the median gap" in prediction_finding(old).text


@pytest.mark.parametrize(("share", "words"), [(1e-5, "0.1%"), (0.25, "25.0%"), (1.0, "none of")])
def test_the_share_of_unknown_markers_is_stated(share, words):
    assert words in unknown_warning(share)
    assert unknown_warning(0.0) is None
