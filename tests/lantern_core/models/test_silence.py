"""What a silence says, on a planted log and against a naive count."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lantern_core.data.log import read_log
from lantern_core.models.silence import Silence, after_silence


@pytest.fixture(scope="module")
def tickets():
    """Half of the tickets get an answer, after 5 to 15 days. Most were opened in the last five."""
    rng = np.random.default_rng(0)
    opened = np.r_[rng.uniform(0, 80, 400), rng.uniform(95, 100, 600)]
    answered = opened + np.where(rng.random(1000) < 0.5, rng.uniform(5, 15, 1000), np.inf)
    columns = {"time": np.r_[opened, answered], "marker": np.repeat(["ask", "reply"], 1000)}
    table = pd.DataFrame({"sequence_id": np.tile(np.arange(1000), 2), **columns})
    return read_log(table[table["time"] < 100], seed=0).log


def test_sequences_open_at_the_end_of_the_log_do_not_count_as_ended(tickets):
    silence, ask = Silence.of(tickets), np.zeros(3, int)
    assert (tickets.sizes == 1).mean() > 0.75
    chances = after_silence(
        silence.end_chances[ask], silence.lasting(ask, np.array([0.0, 10.0, 30.0]))
    )
    np.testing.assert_allclose(chances, [1 / 2, 2 / 3, 1], atol=0.06)


def test_what_is_left_of_the_gaps_equals_a_plain_count(tickets):
    silences, gaps = np.array([0.0, 7.0, 12.0]), tickets.gaps[tickets.positions > 0]
    left = Silence.of(replace(tickets, until=np.inf)).between(
        np.zeros(3, int), np.ones(3, int), silences
    )
    beyond = gaps - silences[:, None]
    np.testing.assert_allclose(left.share, (beyond > 0).mean(axis=1), rtol=1e-4)
    np.testing.assert_allclose(left.excess, beyond.clip(0).mean(axis=1), rtol=1e-4)
