"""Ends and silences, on tickets that were planted and then cut at a date."""

import numpy as np
import pandas as pd
import pytest

from lantern_core import Config, fit

START, DAY = pd.Timestamp("2025-01-01"), pd.Timedelta(days=1)
CONFIGS = {"structure": Config(model="structure"), "lantern": Config(epochs=4, adversarial_steps=0)}


@pytest.fixture(scope="module", params=CONFIGS)
def model(request):
    """A question is answered within a day (30%), escalated after 8 to 12 (40%), or dropped (30%).
    A tenth were logged an hour before they were asked, and none stops there.
    Half of the tickets were opened in the log's last week, so many are still open at its end."""
    rng, count = np.random.default_rng(0), 1200
    asked = np.where(np.arange(count) % 2, rng.uniform(0, 100, count), rng.uniform(93, 100, count))
    outcome = rng.choice(["answer", "escalate", "none"], count, p=[0.3, 0.4, 0.3])
    waits = np.where(outcome == "answer", rng.uniform(0.5, 1, count), rng.uniform(8, 12, count))
    days, markers = np.r_[asked, asked + waits], np.r_[["ask"] * count, outcome]
    columns = {"sequence_id": np.tile(np.arange(count), 2), "time": START + days * DAY}
    table = pd.DataFrame({**columns, "marker": markers})[(days < 100) & (markers != "none")]
    logged = table.head(count // 10).assign(marker="log", time=lambda it: it["time"] - DAY / 24)
    return fit(pd.concat([logged, table]), CONFIGS[request.param])


@pytest.fixture
def file():
    rows = [("new", 50, "ask"), ("waiting", 45, "ask"), ("forgotten", 10, "ask")]
    rows += [("closed", 49, "ask"), ("closed", 49.7, "answer")]
    table = pd.DataFrame(rows, columns=["sequence_id", "time", "marker"])
    return table.assign(time=START + table["time"] * DAY)


def test_open_tickets_are_not_learned_as_ends(model, file):
    ends = model.next(file, top=1, from_last_event=True).set_index("sequence_id")["ends"]
    assert ends["closed"] > 0.9
    assert ends["forgotten"] == pytest.approx(0.3, abs=0.1)  # Half of the log's stop at "ask".


def test_a_silence_moves_chance_to_slow_markers_and_then_to_the_end(model, file):
    guesses = model.next(file, top=1).set_index("sequence_id")
    assert (guesses[["expected_time", "next_event_time"]] > file["time"].max()).all(axis=None)
    assert guesses["marker"]["waiting"] == "escalate"
    assert guesses["probability"]["waiting"] > 0.9
    assert guesses["ends"]["new"] + 0.08 < guesses["ends"]["waiting"] < 0.65  # The truth is 3/7.
    assert (guesses["expected_time"]["waiting"] - START) / DAY == pytest.approx(55, abs=2)
    assert guesses["ends"]["forgotten"] > 0.95


def test_a_later_end_of_the_file_counts_as_silence(model, file):
    alone = file[file["sequence_id"] == "waiting"]
    assert model.next(alone).equals(model.next(alone, from_last_event=True))
    assert model.next(alone, until=START + 90 * DAY)["ends"][0] > 0.95


def test_an_overdue_ticket_stays_open_at_a_step_where_none_ever_ended(model):
    ticket = pd.DataFrame({"sequence_id": ["late"], "time": START, "marker": "log"})
    overdue, abandoned = (model.next(ticket, until=START + it * DAY) for it in (1 / 20, 30))
    assert overdue["ends"][0] < 0.5
    assert abandoned["ends"][0] > 0.95
