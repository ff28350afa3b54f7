"""No verdict on orders hides a baseline that won."""

from eventlens.findings import finding, findings, ranking_finding


def metrics(intervals):
    return {
        "model": "mm-rnn",
        "best_simple": "population-mean",
        "data": {"test_orders": 100},
        "errors": [{"model": name, "error": 0.2} for name in ("mm-rnn", *intervals)],
        "comparisons": [
            {"against": name, "low": low, "high": high} for name, (low, high) in intervals.items()
        ],
    }


def test_an_average_that_validation_passed_over_is_named_if_it_won():
    ahead = {"population-mean": (-2, -1), "decayed-mean": (-2, -1)}
    assert finding("baskets", metrics(ahead)).beats_baseline
    behind = finding("baskets", metrics(ahead | {"decayed-mean": (1, 2)}))
    assert not behind.beats_baseline
    assert "above Decayed personal mean" in behind.text
    assert not finding("baskets", metrics(ahead | {"decayed-mean": (-1, 1)})).beats_baseline


def test_the_average_that_did_best_on_the_test_is_named_even_if_it_lost():
    figures = metrics({"population-mean": (-2, -1), "decayed-mean": (-2, -1)})
    figures["errors"][1]["error"] = 0.3
    text = finding("baskets", figures).text
    assert "below the best simple average, the decayed personal mean (0.2000)" in text
    assert "below the population mean, which validation chose (0.3000)" in text


def test_each_measure_of_baskets_has_its_own_best_baseline():
    rows = [
        ("ranker", "model", 0.4, 0.5),
        ("a", "baseline", 0.3, 0.1),
        ("b", "baseline", 0.2, 0.45),
    ]
    names = ("method", "role", "recall_at_10", "ndcg_at_10")
    text = ranking_finding({"ranking": [dict(zip(names, row, strict=True)) for row in rows]})
    assert "30.0% (a)" in text
    assert "0.450 (b)" in text


def test_a_sweep_says_whether_the_gap_matters(home, released):
    figures = next(run for run in home.runs() if run.kind == "sweep").metrics()
    assert findings("sweep", figures)[1].text == figures["recommendation"]["gap_statement"]
