"""Open sequences in planted processes, whose remaining times are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lantern_core import Config, DataError, fit
from lantern_core.analysis.endings import kaplan_meier_quantiles

NOW = pd.Timestamp("2026-01-01")
DAY = pd.Timedelta(days=1)
STRUCTURE = Config(model="structure")


def tickets(ages, waits):
    """Each was opened so many days ago, is taken a day later, and closed after its wait."""
    days = np.column_stack([0 * ages, 0 * ages + 1, 1 + waits]) - ages[:, None]
    columns = {
        "sequence_id": np.arange(len(ages)).repeat(3).astype(str),
        "time": NOW + pd.to_timedelta(days.ravel(), "D").round("s"),
        "marker": ["opened", "taken", "closed"] * len(ages),
    }
    return pd.DataFrame(columns)


def so_far(log):
    return log[log["time"] < NOW]


def days_left(model, endings, silence):
    ticket = so_far(tickets(np.array([1 + silence]), np.array([1e4])))
    (row,) = model.open_sequences(ticket, endings, until=NOW).itertuples()
    return [(it - NOW) / DAY for it in (row.end_low, row.end_time, row.end_high)]


@pytest.fixture(scope="module")
def whole():
    rng = np.random.default_rng(0)
    return tickets(rng.uniform(0, 300, 1500), rng.uniform(0, 20, 1500))


@pytest.fixture(scope="module")
def model(whole):
    return fit(so_far(whole), STRUCTURE)


@pytest.fixture(scope="module")
def endings(model, whole):
    return model.endings(so_far(whole))


def test_the_open_ones_are_listed_with_their_next_steps(model, endings, whole):
    table = model.open_sequences(so_far(whole), endings, until=NOW).set_index("sequence_id")
    coming = whole[whole["time"] >= NOW].groupby("sequence_id")["marker"].first()
    assert set(table.index) == set(coming.index)
    assert (table["next_marker"] == coming[table.index]).mean() > 0.9
    assert table["end_time"].is_monotonic_increasing
    assert (table["end_low"] >= NOW).all()


def test_a_file_of_finished_ones_lists_none(model, endings, whole):
    assert model.open_sequences(whole, endings).empty


@pytest.mark.parametrize("silence", [0.5, 10, 16])
def test_the_silence_shortens_a_bounded_wait(model, endings, silence):
    expected = (20 - silence) * np.array([0.1, 0.5, 0.9])
    assert days_left(model, endings, silence) == pytest.approx(expected, abs=0.1 * (20 - silence))


def test_a_silence_longer_than_any_gap_still_ends_in_the_future(model, endings):
    low, median, high = days_left(model, endings, 22)
    assert 0 < low < median < high


def test_tickets_that_are_still_open_are_censored(model):
    """Most of this young log is open. Its finished tickets alone would give a median of 6 days."""
    rng = np.random.default_rng(0)
    young = so_far(tickets(rng.exponential(10, 6000), rng.uniform(0, 20, 6000)))
    assert days_left(model, model.endings(young), 0.01) == pytest.approx([2, 10, 18], abs=1.3)


def test_the_backtest_finds_the_planted_error_and_coverage(endings):
    backtest = endings.backtest
    assert backtest.went_on == backtest.listed > 300
    assert backtest.missed == 0
    # What is left is uniform on up to 20 days, by a length that averages two thirds of that.
    assert backtest.error / 86_400 == pytest.approx(20 * 2 / 3 / 4, rel=0.15)
    assert 0.75 < backtest.coverage < 0.87
    assert backtest.high < 0


def test_the_backtest_does_not_know_what_follows_a_cut(model):
    """Work gets ever slower, so an honest interval is too early."""
    ages = np.random.default_rng(0).uniform(0, 300, 1000)
    slowing = so_far(tickets(ages, 30 - ages / 10))
    assert model.endings(slowing).backtest.coverage < 0.3


def test_sequences_on_clocks_of_their_own_have_no_silence(whole):
    start = whole.groupby("sequence_id")["time"].transform("min")
    log = whole.assign(time=(whole["time"] - start) / DAY)
    model = fit(log, STRUCTURE)
    endings = model.endings(log)
    (row,) = model.open_sequences(log.head(5), endings).itertuples()
    assert (row.sequence_id, row.end_time) == ("1", pytest.approx(11, abs=1))
    assert 0.75 < endings.backtest.coverage < 0.87


def test_a_small_log_is_not_tested_and_numbers_are_not_dates(model, endings, whole):
    assert model.endings(whole.head(15)).backtest is None
    with pytest.raises(DataError, match="dates and the other plain numbers"):
        model.open_sequences(whole.assign(time=1.0), endings)


def test_weighted_quantiles_are_those_of_repeated_rows():
    rng = np.random.default_rng(0)
    times, weights, finished = rng.random(60), rng.integers(1, 4, 60), rng.random(60) < 0.7
    sample = stats.CensoredData.right_censored(times.repeat(weights), ~finished.repeat(weights))
    curve, levels = stats.ecdf(sample).cdf, np.array([0.1, 0.5, 0.7])
    expected = curve.quantiles[np.searchsorted(curve.probabilities, levels)]
    assert list(kaplan_meier_quantiles(times, weights, finished, levels)) == list(expected)
