"""What every model promises, from the population's mean to the topic MM-RNN."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mmrnn_core import Config, fit, load
from mmrnn_core.models import MODEL_TABLE, ModelSpec

pytestmark = pytest.mark.slow

VARIANTS = {name: {"model": name} for name in MODEL_TABLE} | {
    "fitted base": {"base": "fitted"},
    "learned kappa": {"learn_kappa": True},
    "squared topics": {"model": "topic", "loss": "squared"},
    "poisson topics": {"model": "topic", "loss": "poisson"},
}


@pytest.fixture(scope="module", params=VARIANTS)
def model(request, shop):
    return fit(shop, Config(level="item", epochs=4, topics=6, **VARIANTS[request.param]))


@pytest.fixture(scope="module")
def regular(shop):
    return shop[shop["customer_id"] == shop["customer_id"].mode()[0]]


def test_it_is_measured_beside_the_baselines_on_the_same_orders(model):
    metrics = json.loads(json.dumps(model.metrics, allow_nan=False))
    errors = {row["model"]: row["error"] for row in metrics["errors"]}
    assert errors.keys() >= {model.config.model, "lstm", "exchangeable", "decayed-mean"}
    (on_curve,) = model.error_by_gap.groupby("model")["orders"].sum().unique()
    assert on_curve > metrics["data"]["test_orders"]
    if model.config.model not in ("population-mean", "last-order"):
        assert errors[model.config.model] < errors["population-mean"]


def test_every_customer_gets_ten_different_items_by_falling_chance(model, shop):
    baskets = model.next_baskets(shop)
    assert set(baskets["customer_id"]) == set(shop["customer_id"])
    assert (baskets.groupby("customer_id")["item"].nunique() == 10).all()
    assert baskets.groupby("customer_id")["probability"].is_monotonic_decreasing.all()
    assert baskets["probability"].between(0, 1).all()


def test_a_new_customer_with_one_order_of_a_new_item_gets_a_basket(model):
    line = {"customer_id": "new", "order_id": "1", "time": pd.Timestamp("2026-01-01")}
    basket = model.next_baskets(pd.DataFrame([line | {"item": "Novelty"}]), top=50)
    assert list(basket.loc[basket["repeat"], "item"]) == ["Novelty"]
    assert len(basket) > 10


def test_a_customers_mixes_sum_to_one(model, regular):
    tolerance = 0.1 if model.config.loss != "cross-entropy" else 1e-3  # These leave B's scale free.
    shares = model.explain(regular)[["base", "sequential", "prediction"]].sum()
    np.testing.assert_allclose(shares, 1, atol=tolerance)
    observed = model.path(regular).groupby("order")["observed"].sum()
    assert len(observed) == regular["order_id"].nunique()
    np.testing.assert_allclose(observed, 1, atol=1e-3)


def test_a_saved_model_answers_alike(model, shop, tmp_path):
    model.save(tmp_path)
    loaded = load(tmp_path)
    assert loaded.metrics == model.metrics
    assert_frame_equal(loaded.next_baskets(shop), model.next_baskets(shop))
    assert_frame_equal(loaded.topics(), model.topics())
    assert loaded.has_topics == (len(model.topics()) > 0) == (model.config.model == "topic")


def test_a_new_model_takes_one_file_and_one_line(shop, regular, monkeypatch, tmp_path):
    line = ModelSpec("Uniform", "a toy", "tests.mmrnn_core.toy_model:Uniform", "rival")
    monkeypatch.setitem(MODEL_TABLE, "uniform", line)
    fit(shop, Config(model="uniform", epochs=1)).save(tmp_path)
    model = load(tmp_path)
    errors = {row["model"]: row["error"] for row in model.metrics["errors"]}
    assert errors["uniform"] > errors["population-mean"]
    assert model.metrics["kappa"] is None
    assert model.explain(regular)["prediction"].nunique() == 1
    assert len(model.next_baskets(regular, top=3)) == 3


def test_answering_changes_nothing_so_threads_may_share_a_model(shop, regular, tmp_path):
    fit(shop, Config(level="item", epochs=1)).save(tmp_path / "before")
    model, later = load(tmp_path / "before"), regular.assign(time=pd.Timestamp("2030-01-01"))
    tables = [shop, regular, later.assign(item="Novelty")] * 2
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(model.next_baskets, tables))
    for table, baskets in zip(tables, together, strict=True):
        assert_frame_equal(baskets, model.next_baskets(table))
    model.metrics["data"]["level"] = "category"
    model.save(tmp_path / "after")
    before, after = ((tmp_path / it / "model.json").read_text() for it in ("before", "after"))
    assert before == after  # The manifest holds every file's digest.
