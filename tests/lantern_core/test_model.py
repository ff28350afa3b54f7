"""What every model promises, whichever method is behind it."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from lantern_core import Config, DataError, fit, load, score_network
from lantern_core.models import MODEL_TABLE

pytestmark = pytest.mark.slow

VARIANTS = {name: {"model": name} for name in MODEL_TABLE} | {"walk": {"parent_rule": "walk"}}


@pytest.fixture(scope="module", params=VARIANTS)
def model(request, log):
    return fit(log, Config(epochs=3, adversarial_steps=2, **VARIANTS[request.param]))


def share_true(pairs, truth):
    return pd.MultiIndex.from_frame(pairs).isin(pd.MultiIndex.from_frame(truth)).mean()


def sequence(*markers):
    return pd.DataFrame({"sequence_id": "s", "time": np.arange(len(markers)), "marker": markers})


@pytest.mark.parametrize("ranking", ["score", "generator_score"])
def test_the_best_edges_are_the_planted_ones(model, truth, ranking):
    assert score_network(model.edges, truth, by=ranking)["true_share_of_best"] > 0.85


def test_significant_edges_are_true(model, truth):
    scores = score_network(model.edges, truth)
    assert scores["significant_precision"] > 0.9
    assert scores["significant_recall"] > 0.5


def test_edges_come_best_first_with_the_planted_delay(model):
    edges = model.edges
    assert edges["score"].is_monotonic_decreasing
    assert (edges["source"] != edges["target"]).all()
    assert edges["probability"].between(0, 1).all()
    # The Rayleigh median is 0.83, and cascades that end after six events cut off the long delays.
    assert 0.5 < edges.loc[edges["significant"], "median_delay"].median() < 0.85


def test_it_beats_popularity_on_held_out_sequences(model):
    methods = {row["method"]: row for row in json.loads(json.dumps(model.metrics))["next_event"]}
    own = next(row for row in methods.values() if row["role"] == "model")
    assert own["hits_at_1"] > 2 * methods["Popularity"]["hits_at_1"]
    assert own["log_likelihood"] > methods["Popularity"]["log_likelihood"]


def test_the_next_marker_is_a_descendant_and_the_chances_sum_to_one(model, truth):
    source = truth["source"].mode()[0]
    guesses = model.next(sequence(source), top=1000)
    assert guesses["marker"][0] in set(truth.loc[truth["source"] == source, "target"])
    assert guesses["probability"].sum() == pytest.approx(1, abs=1e-4)
    assert source not in set(guesses["marker"])
    assert (guesses["expected_time"] > 0).all()


def test_an_unseen_marker_is_handled(model, truth):
    events = sequence(truth["source"][0], "never seen")
    assert list(model.next(events, top=3)["rank"]) == [1, 2, 3]
    assert list(model.causes(events)["marker"]) == list(events["marker"])


def test_generated_cascades_are_trees_along_true_edges(model, truth):
    cascades = model.generate(300, seed=1)
    steps = cascades.dropna(subset="parent")
    starts = cascades.reset_index().groupby("sequence_id")["index"].transform("min")
    parents = cascades.iloc[starts[steps.index] + steps["parent_event"].astype(int)]
    assert list(parents["marker"]) == list(steps["parent"])
    assert (parents["time"].to_numpy() <= steps["time"].to_numpy()).all()
    assert not cascades.duplicated(["sequence_id", "marker"]).any()
    assert share_true(steps[["parent", "marker"]], truth) > 0.8


def test_the_seed_decides_the_cascades(model):
    assert_frame_equal(model.generate(20, seed=1), model.generate(20, seed=1))
    assert not model.generate(20, seed=1).equals(model.generate(20, seed=2))


def test_continuations_start_with_what_was_observed(model, log):
    seen = log[log["sequence_id"] == "0"].head(2)
    futures = model.continue_sequence(seen, 30)
    assert list(futures.loc[futures["observed"], "marker"]) == list(seen["marker"]) * 30
    assert futures.loc[~futures["observed"], "time"].min() >= seen["time"].max()


def test_likely_causes_are_true_edges(model, log, truth):
    causes = model.causes(log).dropna(subset="parent")
    assert len(causes) > 0.7 * len(log)
    assert share_true(causes[["parent", "marker"]], truth) > 0.95


def test_removing_a_sources_descendants_ends_its_reach(model, truth):
    source = truth["source"].mode()[0]
    descendants = truth.loc[truth["source"] == source, "target"]
    whole, cut = (model.reach([source], without=gone).iloc[0] for gone in ([], descendants))
    assert 0.5 < whole["low"] <= whole["reach"] <= whole["high"]
    assert cut["reach"] < 0.2 * whole["reach"]


def test_a_saved_model_answers_alike(model, log, tmp_path):
    model.save(tmp_path)
    loaded = load(tmp_path)
    assert (loaded.metrics, loaded.results) == (model.metrics, model.results)
    assert_frame_equal(loaded.edges, model.edges)
    assert_frame_equal(loaded.next(log.head(20)), model.next(log.head(20)))
    assert_frame_equal(loaded.generate(10), model.generate(10))


def test_an_unknown_source_is_named(model):
    with pytest.raises(DataError, match="no marker 'nowhere'"):
        model.generate(1, source="nowhere")


def test_the_docstring_lists_the_columns_that_the_tables_have(model):
    prose = " ".join(model.__doc__.split())
    for table, following in (("edges", "and with a topology"), ("markers", "A model of format")):
        text = prose.split(f"{table}: ")[1].split(following)[0].split("first: ")[-1]
        assert re.findall(r"\w+", text) == list(getattr(model, table).columns)
