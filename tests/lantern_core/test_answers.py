"""What a model's figures mean: waits, repeats and ties."""

import numpy as np
import pandas as pd
import pytest

from lantern_core import Config, fit
from lantern_core.data.log import read_log, with_recurrence

STRUCTURE = Config(model="structure")
QUICK = Config(epochs=3, adversarial_steps=0)
BOTH = [STRUCTURE, pytest.param(QUICK, marks=pytest.mark.slow)]


def table_of(sequences):
    rows = [(n, *event) for n, events in enumerate(sequences) for event in events]
    return pd.DataFrame(rows, columns=["sequence_id", "time", "marker"])


def flapping(log, marker, events):
    burst = {"sequence_id": "flapping", "time": 0.1 * np.arange(events), "marker": marker}
    return pd.concat([log, pd.DataFrame(burst)])


def recurrence(table):
    named = read_log(table, seed=0)
    return pd.Series(with_recurrence(named.log, None).recurrence, named.marker_names)


@pytest.mark.parametrize("config", BOTH, ids=["structure", "lantern"])
def test_each_marker_has_its_own_wait(config):
    rng = np.random.default_rng(0)
    effects = ([(rng.uniform(0.5, 1.5), "fast"), (rng.uniform(40, 60), "slow")] for _ in range(300))
    table = table_of([(0, "start"), *both[n % 2 :]] for n, both in enumerate(effects))
    guesses = fit(table, config).next(table.head(1)).set_index("marker")
    assert guesses["expected_time"]["slow"] > 10 * guesses["expected_time"]["fast"]
    mean = guesses["probability"] @ guesses["expected_time"]
    assert guesses["next_event_time"].tolist() == pytest.approx([mean, mean], rel=1e-3)


def test_a_marker_that_flaps_everywhere_recurs_and_the_others_do_not(log):
    again = log[log["marker"] == "7"].assign(time=lambda it: it["time"] + 1e-3)
    factors = recurrence(pd.concat([log, again]))
    assert factors["7"] == 1
    assert factors.drop("7").median() < 0.1


def test_recurrence_rises_with_the_evidence_and_has_no_cliff(log):
    ends = log[log["sequence_id"].isin(log.loc[log["marker"] == "7", "sequence_id"])]
    again = ends.groupby("sequence_id").tail(1).assign(marker="7", time=20.0)
    factors = [recurrence(pd.concat([log, again.head(count)]))["7"] for count in range(6)]
    assert factors[0] == 0
    assert ((np.diff(factors) > 0) & (np.diff(factors) < 0.25)).all()


@pytest.mark.slow
@pytest.mark.parametrize("config", BOTH, ids=["structure", "lantern"])
def test_one_sequence_of_repeats_leaves_the_first_guess_on_the_others(log, config):
    position = log.groupby("sequence_id").cumcount()
    actual = log[position == 3].set_index("sequence_id")["marker"]

    def first_guess_right(table):
        guesses = fit(table, config).next(log[position < 3], top=1).set_index("sequence_id")
        return (guesses["marker"][actual.index] == actual).mean()

    assert first_guess_right(flapping(log, "7", 60)) > first_guess_right(log) - 0.03


def test_tied_events_are_marked_and_never_explain_each_other():
    table = table_of([[(0, "a"), (1, "b"), (1, "c")]] * 40)
    model = fit(table, STRUCTURE)
    assert set(model.edges["source"] + model.edges["target"]) == {"ab", "ac"}
    assert list(model.causes(table.head(3))["tied"]) == [False, True, True]
    assert model.unknown_share(table.replace({"marker": {"a": "new"}})) == pytest.approx(1 / 3)
