"""Early warnings: planted rules, the counting against a naive one, and logs with no warning."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from benchmarks.precursors import hidden_rule
from benchmarks.scenarios import DAY, HOUR, scenario
from lantern_core import DataError
from lantern_core.analysis.precursors import find_precursors
from lantern_core.analysis.watch import Rule, Terms, Watch


def find(log, target="fail", within=10, lead=0, is_stream=True):
    return find_precursors(log, target, within, lead, is_stream=is_stream)


def around_failures(count=60, **offsets):
    """One stream with noise, in which each marker comes at these offsets from each failure."""
    rng = np.random.default_rng(0)
    failures = np.cumsum(100 + rng.exponential(400, count)).round()
    parts = [pd.DataFrame({"time": rng.uniform(0, failures[-1] + 50, 600), "marker": "noise"})]
    for marker, own in ({"fail": [0]} | offsets).items():
        parts.append(pd.DataFrame({"time": np.add.outer(failures, own).ravel(), "marker": marker}))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def both_needed():
    return scenario("both-needed", 0).log


def test_two_markers_that_are_both_needed_are_the_one_rule(both_needed):
    (rule,) = find(both_needed, "m8", 2 * DAY).rules.itertuples()
    assert (rule.markers, rule.best_single) in (("m0 & m1", "m0"), ("m0 & m1", "m1"))
    assert rule.precision >= 0.9 > 0.5 > rule.best_single_precision > 0.1 > rule.chance_precision
    assert rule.recall >= 0.95
    assert 1800 <= rule.window <= 2 * HOUR
    assert rule.median_lead == pytest.approx(DAY, rel=0.02)
    assert list(find(both_needed, "m9", 2 * DAY).rules["markers"]) == ["m2"]


@pytest.mark.parametrize("years", [-55, 55])
def test_a_row_whose_clock_was_not_set_changes_nothing(years):
    log = around_failures(sign=[-5])
    stray = pd.DataFrame({"time": [years * 365 * DAY], "marker": "noise"})
    clean, found = find(log), find(pd.concat([stray, log], ignore_index=True))
    assert list(found.rules["markers"]) == ["sign"]
    pd.testing.assert_frame_equal(found.rules, clean.rules)
    assert found.cut == clean.cut


def test_dates_and_the_order_of_rows_change_nothing(both_needed):
    dates = pd.Timestamp("2025-01-01") + pd.to_timedelta(both_needed["time"], "s")
    dated = find(both_needed.assign(time=dates)[::-1], "m9", timedelta(days=2))
    plain = find(both_needed, "m9", 2 * DAY)
    columns = ["markers", "precision", "recall", "median_lead", "false_warnings"]
    pd.testing.assert_frame_equal(dated.rules[columns], plain.rules[columns])
    assert (dated.cut - pd.Timestamp("2025-01-01")).total_seconds() == pytest.approx(plain.cut)


@pytest.mark.parametrize(("size", "failures"), [(3, 60), (2, 12)])
def test_a_rule_is_found_whose_markers_say_little_alone(size, failures):
    found = find(hidden_rule(0, size, failures, events=10_000), within=DAY)
    assert list(found.rules["markers"]) == [" & ".join(["m0", "m1", "m2"][:size])]


@pytest.mark.parametrize(
    ("name", "within"),
    [
        ("null-daily", HOUR),
        ("null-flapping", 120),
        ("null-storms", HOUR),
        ("null-own-times", 600),
        ("null-timers", 120),
        ("null-nightly", HOUR),
        ("null-polled", 120),
    ],
)
def test_nothing_beats_chance_where_nothing_warns(name, within):
    for seed, target in enumerate(("m3", "m6")):
        log = scenario(name, seed).log
        assert find(log, target, within, is_stream=name != "null-own-times").rules.empty


def test_checks_that_run_in_rounds_give_no_lead_but_rounded_times_do():
    log = around_failures(sign=[-1])
    rounded = log.assign(time=log["time"].round() * 60)
    assert list(find(rounded, within=600).rules["median_lead"]) == [60]
    phases = log["marker"].map({"fail": 0, "noise": 25, "sign": 50})
    polled = find(rounded.assign(time=rounded["time"] + phases), within=600)
    assert (polled.is_polled, polled.lead, len(polled.rules)) == (True, 60, 0)


def test_bursts_count_once_and_the_lead_is_from_their_first_events():
    log = around_failures(sign=[-5, -4.9, -4.8, 0.3], fail=[0, 0.2, 0.4, 0.6])
    found = find(log)
    (rule,) = found.rules.itertuples()
    assert len(found.failures) == 60
    assert (rule.markers, rule.precision, rule.recall, rule.median_lead) == ("sign", 1, 1, 5)
    assert rule.warnings == rule.failures


def test_a_tie_or_a_warning_after_the_least_lead_is_no_warning():
    log = around_failures(twin=[0], late=[-1], early=[-10])
    assert find(log[log["marker"].isin(["fail", "twin", "noise"])]).rules.empty
    assert list(find(log, lead=2).rules["markers"]) == ["early"]
    assert list(find(log, within=9).rules["markers"]) == ["late"]
    assert list(find(log, within=9, lead=1).rules["median_lead"]) == [1]
    assert find(log, within=9, lead=2).rules.empty


def test_copies_are_left_out_but_another_cause_is_not():
    first = around_failures(a=[-5], copy=[-4.5])
    second = around_failures(50, b=[-5]).assign(time=lambda it: it["time"] * 1.2)
    log = pd.concat([first.assign(sequence_id=1), second.assign(sequence_id=2)])
    assert [it.replace("copy", "a") for it in find(log).rules["markers"]] == ["a", "b"]


def test_later_time_scores_rules_and_never_chooses_them():
    log = around_failures(old=[-5], new=[-3])
    cut = find(log).cut
    is_over = (log["marker"] == "old") & (log["time"] > cut)
    log.loc[is_over, "time"] -= 30
    found = find(log[(log["marker"] != "new") | (log["time"] > cut + 100)])
    assert found.rules.empty
    assert found.scored[["markers", "precision"]].to_numpy().tolist() == [["old", 0]]


def test_a_warning_that_the_log_ends_too_soon_for_is_not_false():
    log = around_failures(sign=[-5])
    log.loc[len(log)] = [log["time"].max() + 20, "sign"]
    found = find(log)
    assert list(found.rules["false_warnings"]) == [0]
    assert found.warnings["outcome"].iloc[-1] == "open"


def test_one_outage_of_many_sequences_is_not_many_successes():
    def outages(times):
        rows = [(host, at, "fail") for host, at in enumerate(times)]
        rows += [(host, at - 5, "sign") for host, at in enumerate(times)]
        rows += [(host, at, "noise") for host in range(len(times)) for at in (0, 1000)]
        return pd.DataFrame(rows, columns=["sequence_id", "time", "marker"])

    earlier = np.linspace(50, 650, 30)
    assert len(find(outages([*earlier, *np.linspace(720, 980, 10)])).rules) == 1
    assert find(outages([*earlier, *[800] * 10, 900]).query("time != 895")).rules.empty


@pytest.mark.parametrize("has_one_clock", [True, False])
def test_cases_fail_once_and_may_all_start_at_zero(has_one_clock):
    rng, rows = np.random.default_rng(0), []
    for case in range(300):
        start, at = 7.0 * case * has_one_clock, rng.uniform(1, 30)
        steps = [(0, "open"), (at, "check"), (at + 20, "close")]
        if case % 3 == 0:
            steps += [(at + 1, "doubt"), (at + 4, "fail"), (at + 9, "doubt")]
        rows += [(case, start + time, marker) for time, marker in steps]
    found = find(pd.DataFrame(rows, columns=["sequence_id", "time", "marker"]), is_stream=False)
    assert found.rules[["markers", "precision", "recall"]].to_numpy().tolist() == [["doubt", 1, 1]]
    assert (found.cut is not None) == has_one_clock


@pytest.mark.parametrize("seed", range(10))
def test_warnings_are_those_of_a_plain_count(seed):
    rng, horizon, quiet = np.random.default_rng(seed), 10, 3
    sequences = np.repeat([0, 1], 150)
    times = np.sort(rng.integers(600, size=(2, 150))).ravel().astype(float)
    markers = rng.integers(4, size=300)
    rule = [Rule((1,)), Rule((1, 2), 6), Rule((1, 2, 3), 30)][seed % 3]
    expected = []
    for sequence in (0, 1):
        own = list(zip(times[sequences == sequence], markers[sequences == sequence], strict=True))
        bursts = []
        for time in (time for time, marker in own if marker == 0):
            if bursts and time - bursts[-1][1] <= quiet:
                bursts[-1][1] = time
            else:
                bursts.append([time, time])
        window = np.nan_to_num(rule.window)
        firings = [
            time
            for time, marker in own
            if marker in rule.markers
            and {it for at, it in own if time - window <= at <= time} >= set(rule.markers)
            and not any(start <= time <= end + 1 for start, end in bursts)
        ]
        starts = [start for start, _ in bursts]
        for since, failure in zip([-1, *starts], [*starts, np.inf], strict=True):
            raised, between = [], [it for it in firings if since < it < failure]
            for time in between:
                if not raised or time - raised[-1] > horizon:
                    raised.append(time)
            leads = [failure - it for it in between if failure - it <= horizon]
            expected += [(time, np.nan) for time in raised]
            if leads:
                expected[-1] = (raised[-1], max(leads))
    terms = Terms(0, horizon, 0, quiet, is_final=False, has_own_rates=True, dated=False)
    found = Watch(sequences, times, markers, 600, terms).warnings(rule)
    np.testing.assert_allclose(np.column_stack([times[found.events], found.leads]), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "FAIL "}, "Did you mean “fail”"),
        ({"target": "zzz"}, "no marker “zzz”. Check"),
        ({"target": "once"}, "too few failures"),
        ({"within": 0}, "above 0"),
        ({"within": float("nan")}, "above 0"),
        ({"within": 1e9}, "too long for this log"),
        ({"within": "2d"}, "must be a number"),
        ({"within": timedelta(days=2)}, "must be a number"),
        ({"lead": 10}, "shorter than the horizon"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(arguments, message):
    log = around_failures()
    log.loc[len(log)] = [5, "once"]
    with pytest.raises(DataError, match=message):
        find(log, **arguments)
