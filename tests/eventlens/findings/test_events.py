"""What the opening sentence of a network run says, and what it never leaves out."""

from dataclasses import replace

import pytest

from eventlens.findings.events import (
    end_finding,
    network_findings,
    prediction_finding,
    unknown_warning,
)
from lantern_core.results import (
    EdgeCounts,
    EndScores,
    EndVerdict,
    LogSummary,
    Loss,
    MethodScores,
    Realism,
    Results,
    SplitSummary,
    TimeVerdict,
    Verdict,
)

EVEN = TimeVerdict("the mean gap", 1.0, 1.0, ratio=1.0, difference=0.0, low=-0.1, high=0.1)
AHEAD = Verdict("Popularity", 0.2, low=0.1, high=0.3, guesses=1, lost_to=[])


def results(time=None, **verdict):
    return Results(
        log=LogSummary(100, 1000, 50, False, False, False, 10, 100),
        split=SplitSummary("sequence", 10, None),
        network=EdgeCounts(100, 5, 0),
        next_event=[
            MethodScores("LANTERN", "model", 0.5, 0.8, -2.0, 1.0, 1.0),
            MethodScores("Popularity", "baseline", 0.3, 0.8, -2.0, 1.0, 1.0),
        ],
        verdict=replace(AHEAD, **verdict),
        time={"squared": replace(EVEN, **(time or {}))},
        by_observed_share=[],
        realism=Realism(*[None] * 6),
    )


def test_a_clear_lead_is_called_one():
    found = prediction_finding(results())
    assert found.beats_baseline
    assert "50.0% of the time, ahead of the 30.0%" in found.text


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"low": None, "high": None}, "Too little was held out"),
        ({"low": -0.3, "high": -0.1}, "behind the 30.0%"),
        ({"lost_to": [Loss("Markov", "hits_at_10")]}, "Markov does clearly"),
        ({"time": {"model": 14.0}}, "squared error is 14.0 times that of the mean gap"),
        ({"time": {"model": 1.2, "low": 0.1}}, "1.20 times"),
        ({"time": {"best": 0.0, "low": 0.1}}, "far above"),
    ],
)
def test_a_loss_or_a_doubt_is_never_hidden(changes, words):
    found = prediction_finding(results(**changes))
    assert words in found.text
    assert not found.beats_baseline


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (None, None, "Too little was held out"),
        (-0.03, -0.01, "clearly less than"),
        (-0.01, 0.03, "about the same as"),
        (0.01, 0.03, "clearly more than"),
    ],
)
def test_ends_stand_beside_their_baseline(low, high, words):
    methods = [EndScores("LANTERN", "model", 0.1, 7, 2), EndScores("Counts", "baseline", 0.2, 5, 1)]
    ends = EndVerdict(100, 10, methods, "Counts", 0.02, low, high)
    assert "7 of 10 held-out ends, and took 2 of 90 other events" in end_finding(ends)
    assert words in end_finding(ends)
    found = prediction_finding(replace(results(), ends=ends))
    assert found.beats_baseline == ("more" not in words)


def test_links_without_a_direction_are_counted_apart():
    def text(significant, together):
        counted = replace(results(), network=EdgeCounts(100, significant, together))
        return network_findings(counted)[0].text

    assert "5 edges stand out from chance among 50 markers. 90 more edges join" in text(5, 90)
    assert "one triggers another. 1 edge joins" in text(0, 1)


def test_a_run_of_format_1_owns_up_to_its_times_too():
    old = results().to_json()
    del old["time"], old["split"]
    old["next_event"][0]["time_mse"] = 14.0
    assert "14.0 times that of the median gap" in prediction_finding(Results.from_json(old)).text


@pytest.mark.parametrize(("share", "words"), [(1e-5, "0.1%"), (0.25, "25.0%"), (1.0, "none of")])
def test_the_share_of_unknown_markers_is_stated(share, words):
    assert words in unknown_warning(share)
    assert unknown_warning(0.0) is None
