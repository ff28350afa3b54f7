"""Streams: how they are told from cascades, held out, predicted and continued."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_array

from lantern_core import (
    Config,
    DataError,
    fit,
    load,
    ring_topology,
    simulate_events,
    simulate_stream,
)
from lantern_core.data import split
from lantern_core.models.branching import Branching

DAY = 86_400
START = pd.Timestamp("2025-01-06")
STRUCTURE = Config(model="structure")


@pytest.fixture(scope="module")
def stream():
    table, _ = simulate_stream(markers=8, sequences=5, days=20, events=2000, crossing=0.5)
    table["site"] = np.where(table["sequence_id"] < "host-3", "north", "south")
    return table.assign(time=START + pd.to_timedelta(table["time"], unit="s"))


@pytest.fixture(scope="module")
def model(stream):
    topology = pd.concat([ring_topology(5), pd.DataFrame({"source": ["host-1"], "target": ["x"]})])
    return fit(stream, STRUCTURE, topology=topology)


@pytest.fixture(scope="module")
def single():
    return simulate_stream(markers=8, sequences=1, days=20, events=2000)[0][["time", "marker"]]


@pytest.mark.slow
def test_a_stream_is_tested_on_its_last_tenth(stream, model):
    held_out = model.metrics["split"]
    assert model.is_stream
    assert (held_out["by"], held_out["units"] >= 10) == ("time", True)
    assert (stream["time"] >= held_out["test_from"]).mean() == pytest.approx(0.1, abs=0.01)


def test_the_split_can_be_chosen(stream, log, single):
    def split_of(table, by):
        return fit(table, Config(model="structure", split=by)).metrics["split"]["by"]

    assert split_of(stream.groupby("sequence_id").head(60), "sequence") == "sequence"
    assert [split_of(log.head(300), by) for by in ("auto", "time")] == ["sequence", "time"]
    with pytest.raises(DataError, match="Split it by time"):
        split_of(single, "sequence")
    with pytest.raises(DataError, match="Split it by sequence"):
        split_of(log.assign(time=log["time"].round()), "time")


def test_a_few_long_cascades_are_split_by_time_and_are_no_stream():
    model = fit(simulate_events(markers=40, sequences=8, degree=5, length=30)[0], STRUCTURE)
    assert (model.metrics["split"]["by"], model.is_stream) == ("time", False)


def test_a_long_stream_is_tested_on_its_latest_part(single, monkeypatch):
    monkeypatch.setattr(split, "MOST_STREAM_EVENTS", 500)
    model = fit(single, STRUCTURE)
    assert model.metrics["log"]["test_events"] == pytest.approx(50, abs=2)
    assert model.markers["events"].sum() == len(single)


def test_the_topology_and_the_attributes_are_kept(model, tmp_path):
    assert model.metrics["topology"] == {"links": 5, "unknown": ["x"], "unknown_count": 1}
    model.save(tmp_path)
    loaded = load(tmp_path)
    assert_frame_equal(loaded.topology, model.topology)
    assert loaded.attributes.to_dict("list") == {"site": 2 * ["north"] + 3 * ["south"]}


@pytest.mark.slow
def test_the_default_model_predicts_one_stream_better_than_the_baselines(single):
    model = fit(single, Config(epochs=3, adversarial_steps=1, context=16))
    own, *others = model.metrics["next_event"]
    baselines = [row for row in others if row["role"] == "baseline"]
    assert own["log_likelihood"] > max(row["log_likelihood"] for row in baselines)
    assert list(model.next(single, top=1)["sequence_id"]) == ["stream"]


def test_a_continued_stream_keeps_its_span_its_rates_and_its_edges(stream, model):
    future, end = model.continue_stream(stream, 10 * DAY, count=2), stream["time"].max()
    assert future["time"].between(end, end + pd.Timedelta(days=10)).all()
    for column in ("sequence_id", "marker"):
        counts = future[column].value_counts().sort_index()
        np.testing.assert_allclose(counts, stream[column].value_counts().sort_index(), rtol=0.3)

    first = future[future["future"] == 0]
    caused = first.dropna(subset="parent_event")
    parents = first.iloc[caused["parent_event"].astype(int)]
    assert list(parents["marker"]) == list(caused["parent"])
    assert (parents["time"].to_numpy() <= caused["time"].to_numpy()).all()


def test_a_future_keeps_the_rhythm_and_stays_bounded_among_many_links(stream, model):
    future = model.continue_stream(stream, 10 * DAY)
    by_day = [it["time"].dt.hour.between(8, 15).mean() for it in (future, stream)]
    assert by_day[0] == pytest.approx(by_day[1], abs=0.1)

    log = model._read(stream).log
    crowded = replace(log, neighbours=csr_array(~np.eye(5, dtype=bool)))
    process = replace(model._state.hawkes, crossing=20 * model._state.hawkes.crossing)
    new = Branching(process).continue_stream(crowded, 20 * DAY, 1, np.random.default_rng(0))
    assert len(new) == pytest.approx(len(stream), rel=0.3)


def test_one_sequence_of_a_stream_goes_on_after_what_was_observed(stream, model):
    seen = stream.head(50)
    futures = model.continue_sequence(seen, 20)
    assert futures["observed"].sum() == 20 * 50
    assert futures.loc[~futures["observed"], "time"].min() >= seen["time"].max()
    assert 5 < (~futures["observed"]).sum() / 20 < 40


@pytest.mark.parametrize(("span", "words"), [(0, "above 0"), (1e6 * DAY, "shorter span")])
def test_a_span_out_of_bounds_is_refused(stream, model, span, words):
    with pytest.raises(DataError, match=words):
        model.continue_stream(stream, span)


def test_cascades_cannot_be_continued_as_a_stream(log):
    with pytest.raises(DataError, match="without a span"):
        fit(log.head(300), STRUCTURE).continue_stream(log, 1.0)
