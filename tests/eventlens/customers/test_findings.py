"""No verdict on orders hides a baseline that won."""

from dataclasses import replace

import pytest

from eventlens.findings.budget import budget_finding
from eventlens.findings.orders import (
    calendar_finding,
    error_finding,
    kappa_findings,
    ranking_summary,
)
from eventlens.runs.jobs import baskets
from eventlens.runs.jobs.sweep import results as sweep_results
from mmrnn_core.results import Comparison, DataSize, ModelError, Ranking, Results, StatusOutcome

AHEAD = {"population-mean": (-2, -1), "decayed-mean": (-2, -1)}


def results(intervals):
    return Results(
        data=DataSize(100, 400, 10, "item", False, 100, 100),
        model="mm-rnn",
        architecture="own items",
        kappa=0.1,
        errors=[ModelError(name, 0.2, 0.2) for name in ("mm-rnn", *intervals)],
        comparisons=[Comparison(name, 0, *bounds) for name, bounds in intervals.items()],
        best_simple="population-mean",
        ranking=[],
        calibration=[],
    )


def test_an_average_that_validation_passed_over_is_named_if_it_won():
    assert error_finding(results(AHEAD)).beats_baseline
    behind = error_finding(results(AHEAD | {"decayed-mean": (1, 2)}))
    assert not behind.beats_baseline
    assert "above Decayed personal mean" in behind.text
    assert not error_finding(results(AHEAD | {"decayed-mean": (-1, 1)})).beats_baseline


def test_the_average_that_did_best_on_the_test_is_named_even_if_it_lost():
    measured = results(AHEAD)
    measured.errors[1] = ModelError("population-mean", 0.2, 0.3)
    text = error_finding(measured).text
    assert "below the best simple average, the decayed personal mean (0.2000)" in text
    assert "below the population mean, which validation chose (0.3000)" in text


def test_each_measure_of_baskets_has_its_own_best_baseline():
    ranking = [
        Ranking("ranker", "model", 0.4, 0.5),
        Ranking("a", "baseline", 0.3, 0.1),
        Ranking("b", "baseline", 0.2, 0.45),
    ]
    text = ranking_summary(replace(results(AHEAD), ranking=ranking))
    assert "30.0% (a)" in text
    assert "0.450 (b)" in text


def test_a_sweep_says_whether_the_gap_matters(sweep):
    measured = sweep_results(sweep)
    assert kappa_findings(measured)[1].text.startswith("There is no sign that the gap matters")


@pytest.mark.parametrize(
    ("changed", "is_green", "said"),
    [
        ({}, True, "better than BG/NBD"),
        ({"decayed-count": (0.01, 0.02)}, False, "worse than a decayed count"),
        ({"same-for-all": (-0.01, 0.01)}, False, "has not been shown"),
        ({"recency": (None, None)}, False, "too few customers"),
    ],
)
def test_the_verdict_hides_no_baseline_that_won(run, changed, is_green, said):
    backtest = baskets.results(run).outlook.backtest
    comparisons = [
        Comparison(row.against, 0, *changed.get(row.against, (-0.02, -0.01)))
        for row in backtest.comparisons
    ]
    found = calendar_finding(replace(on_target(backtest), comparisons=comparisons))
    assert (found.beats_baseline, said in found.text) == (is_green, True)


def on_target(backtest):
    """As if it had beaten every baseline, and hit every total."""
    return replace(
        backtest,
        ordered=943,
        statuses=[StatusOutcome("due", 1886, 0.5, 0.5)],
        expected_orders=backtest.orders,
        totals=[replace(it, expected=1000, actual=1000) for it in backtest.totals],
        comparisons=[Comparison(it.against, -1, -2, -1) for it in backtest.comparisons],
        revenue_comparisons=[Comparison("bg-nbd", -1, -2, -1)],
    )


def test_no_verdict_is_green_beside_a_total_that_was_clearly_off(run):
    outlook = replace(baskets.results(run).outlook, longer_backtests=[])
    good = on_target(outlook.backtest)

    def verdicts(**changes):
        test = replace(good, **changes)
        return calendar_finding(test), budget_finding(replace(outlook, backtest=test))

    def revenue_of(actual):
        return [replace(it, actual=actual) if it.measure == "revenue" else it for it in good.totals]

    assert [it.beats_baseline for it in verdicts(totals=revenue_of(1050))] == [True, True]
    assert [it.beats_baseline for it in verdicts(totals=revenue_of(1250))] == [False, False]
    assert "20% too low over 30 days" in verdicts(totals=revenue_of(1250))[1].text
    few, _ = verdicts(statuses=[StatusOutcome("due", 1540, 0.5, 0.5)])
    assert (few.beats_baseline, "770 buyers where 943 came" in few.text) == (False, True)
    _, beaten = verdicts(revenue_comparisons=[Comparison("period-before", 1, 1, 2)])
    assert (beaten.beats_baseline, "above the period before" in beaten.text) == (False, True)
