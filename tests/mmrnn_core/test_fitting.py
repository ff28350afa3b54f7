"""Whole fits: no leak from held-out orders, the ranker, stopping part of the way, and devices."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

from mmrnn_core import Config, DataError, fit, load, simulate_orders
from mmrnn_core.models.ranker import training as ranker
from mmrnn_core.models.recurrent import training
from mmrnn_core.models.recurrent.batches import Batches

QUICK = Config(epochs=2, topics=5)
KINDS = [{}, {"model": "topic", "level": "item", "base": "fitted"}]


class Stop(Exception):
    pass


def weights_of(model):
    return model._proposer.predictor.state_dict(), model._scorer.layers.state_dict()


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_changing_held_out_orders_changes_no_weight_and_no_prediction_of_them(shop, kind):
    by_customer = shop.groupby("customer_id")["time"]
    is_test = (shop["time"] == by_customer.transform("max")) & (
        by_customer.transform("nunique") > 2
    )
    # With dates, the ranker goes on to learn from these orders once it has been measured.
    shop = shop.assign(time=(shop["time"] - shop["time"].min()).dt.days)
    changed = shop.astype({"item": str, "category": str})
    changed.loc[is_test, ["item", "category"]] = shop[["item", "category"]].iloc[0].tolist()
    first, second = (fit(table, replace(QUICK, **kind)) for table in (shop, changed))
    assert first.metrics["errors"] != second.metrics["errors"]
    torch.testing.assert_close(weights_of(first), weights_of(second), rtol=0, atol=0)
    customer = shop["customer_id"] == shop["customer_id"].mode()[0]
    paths = [first.path(table[customer]) for table in (shop, changed)]
    both = paths[0].merge(paths[1], on=["order", "component"])
    # The last bit of a sum depends on the length of its array, which the held-out order changes.
    np.testing.assert_allclose(both["prediction_x"], both["prediction_y"], rtol=1e-6)


@pytest.mark.slow
def test_with_dates_the_ranker_that_is_measured_has_not_seen_the_test_orders(shop, monkeypatch):
    measured = []

    def note(ranker, *_):
        proposer, scorer = ranker.proposer, ranker.scorer
        measured.append((scorer.state_dict(), proposer.market.sales.toarray(), proposer.directions))
        raise Stop

    monkeypatch.setattr("mmrnn_core.fitting.evaluate_ranker", note)
    times = shop.groupby("customer_id")["time"]
    is_test = (shop["time"] == times.transform("max")) & (times.transform("nunique") > 2)
    for table in (shop, shop.assign(item=shop["item"].mask(is_test, shop["item"].iloc[0]))):
        with pytest.raises(Stop):
            fit(table, replace(QUICK, level="item"))
    torch.testing.assert_close(*measured, rtol=0, atol=0)


@pytest.mark.slow
def test_row_order_quantities_and_repeated_lines_change_nothing(shop):
    messy = pd.concat([shop, shop.head(50)]).sample(frac=1, random_state=0).assign(quantity=80_000)
    assert fit(messy, QUICK).metrics == fit(shop, QUICK).metrics


@pytest.mark.slow
def test_the_ranker_is_calibrated_and_heeds_the_gap():
    table = simulate_orders(customers=1000, kappa=0.5)
    model = fit(table, Config(level="item", kappa=0.5, epochs=6))
    ndcg = {row["method"]: row["ndcg_at_10"] for row in model.metrics["ranking"]}
    assert ndcg["ranker"] > ndcg["customer's most-bought items"] > ndcg["best sellers"]
    bands = pd.DataFrame(model.metrics["calibration"]).query("items > 300")
    assert len(bands) > 4
    np.testing.assert_allclose(bands["observed"], bands["predicted"], atol=0.06)
    customer = table[table["customer_id"] == "C0001"]
    soon, late = (model.explain(customer, gap_days=gap) for gap in (0, 10**9))
    np.testing.assert_allclose(soon["prediction"], soon["sequential"], atol=1e-4)
    np.testing.assert_allclose(late["prediction"], late["base"], atol=1e-4)
    assert not model.next_baskets(customer, gap_days=1).equals(
        model.next_baskets(customer, gap_days=60)
    )


def test_topics_gather_what_is_bought_together():
    rng = np.random.default_rng(0)
    lines = [
        (order % 40, order, order // 40, f"{meal} {item}")
        for order, meal in enumerate(rng.choice(["breakfast", "dinner"], 400))
        for item in rng.choice(8, 4, replace=False)
    ]
    table = pd.DataFrame(lines, columns=["customer_id", "order_id", "time", "item"])
    topics = fit(table, Config(model="topic", topics=2, epochs=3)).topics(top=8)
    meals = topics["item"].str.split().str[0].groupby(topics["topic"]).unique()
    assert sorted(map(list, meals)) == [["breakfast"], ["dinner"]]


@pytest.mark.slow
def test_a_large_catalogue_and_long_histories_get_topics_by_default():
    table = simulate_orders(customers=6, orders=300, items=70_000, categories=20)
    model = fit(table, Config(level="item", epochs=1))
    assert model.metrics["architecture"] == "own items"
    assert model.topics()["topic"].nunique() == 25
    assert set(model.next_baskets(table)["item"]) <= set(table["item"])


def test_a_capped_gap_is_labelled(shop):
    orders = shop.drop_duplicates("order_id").set_index("order_id")
    gaps = pd.Series(
        np.random.default_rng(0).integers(1, 50, len(orders)).clip(max=30), orders.index
    )
    days = gaps.groupby(orders["customer_id"]).cumsum()
    capped = shop.assign(time=days[shop["order_id"]].to_numpy())
    assert fit(capped, QUICK).error_by_gap["label"].iloc[-1] == "30+"


@pytest.mark.slow
def test_it_can_be_cancelled_in_every_stage(shop):
    config, reports = replace(QUICK, model="topic", epochs=1), []
    fit(shop, config, on_progress=reports.append)
    assert [report.fraction for report in reports] == sorted(report.fraction for report in reports)
    for stage in {report.stage for report in reports}:

        def cancel(progress, stage=stage):
            if progress.stage == stage:
                raise Stop

        with pytest.raises(Stop):
            fit(shop, config, on_progress=cancel)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_resumed_fit_skips_finished_epochs_and_ends_alike(shop, kind, tmp_path):
    def stop(progress):
        if progress.train_loss is not None:
            raise Stop

    config, reports = replace(QUICK, **kind), []
    with pytest.raises(Stop):
        fit(shop, config, on_progress=stop, checkpoint=tmp_path)
    resumed = fit(shop, config, on_progress=reports.append, checkpoint=tmp_path)
    assert [report.step for report in reports if report.train_loss is not None] == [2]
    assert resumed.metrics == fit(shop, config).metrics


@pytest.mark.slow
def test_the_global_random_state_is_left_alone(shop):
    before = torch.get_rng_state()
    fit(shop, QUICK).next_baskets(shop)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_loss_that_is_not_finite_is_reported(shop, monkeypatch):
    monkeypatch.setattr(training, "LEARNING_RATE", float("inf"))
    with pytest.raises(FloatingPointError, match="finite number"):
        fit(shop, QUICK)


@pytest.mark.slow
def test_running_out_of_device_memory_tries_smaller_batches_then_says_so(shop, monkeypatch):
    descend, needed = training.Trainer.descend, [4]

    def within_room(trainer, *arguments):
        if trainer.shrink < needed[0]:
            raise torch.OutOfMemoryError
        return descend(trainer, *arguments)

    monkeypatch.setattr(training.Trainer, "descend", within_room)
    assert fit(shop, QUICK).metrics["errors"][0]["error"] < 0.2
    needed[0] = 1000
    with pytest.raises(MemoryError, match="even with small batches"):
        fit(shop, QUICK)


@pytest.mark.slow
def test_scoring_forecasting_and_the_ranker_survive_a_full_device(shop, monkeypatch):
    expected, failed = fit(shop, QUICK), set()

    def full_at_first(owner, name):
        work = getattr(owner, name)

        def attempt(*arguments):
            if arguments[-1] == 1:
                failed.add(name)
                raise torch.OutOfMemoryError
            return work(*arguments)

        monkeypatch.setattr(owner, name, attempt)

    monkeypatch.setattr("gc.collect", lambda: 0)  # which is slow in a process of many tests
    full_at_first(Batches, "each")
    full_at_first(ranker, "_train_scorer")
    model = fit(shop, QUICK)
    assert len(failed) == 2
    assert model.results.test_errors == pytest.approx(expected.results.test_errors)
    np.testing.assert_allclose(
        *(it.next_baskets(shop)["probability"] for it in (model, expected)), atol=1e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [{}, {"model": "topic"}, {"model": "gru-d"}, {"model": "impute-mean"}, {"learn_kappa": True}],
    ids=str,
)
def test_no_tensor_is_made_without_a_device(shop, kind, tmp_path):
    config = replace(QUICK, **kind)
    with torch.device("meta"):  # A tensor that names no device is unusable here.
        fit(shop, config).save(tmp_path)
        baskets = load(tmp_path).next_baskets(shop)
    assert_frame_equal(baskets, fit(shop, config).next_baskets(shop))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_cuda_agrees_with_the_cpu(cuda, shop, kind, tmp_path):
    on_cpu, on_cuda = (fit(shop, replace(QUICK, **kind), device=device) for device in ("cpu", cuda))
    errors = [model.metrics["errors"][0]["error"] for model in (on_cpu, on_cuda)]
    assert errors[1] == pytest.approx(errors[0], rel=0.02)
    on_cuda.save(tmp_path)
    chances = [
        model.next_baskets(shop)["probability"] for model in (on_cuda, load(tmp_path, "cpu"))
    ]
    np.testing.assert_allclose(*chances, atol=2e-3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda shop: shop.drop(columns="item"), "columns too: item"),
        (lambda shop: shop.head(0), "no order lines"),
        (lambda shop: shop.head(30), "Too little data"),
        (lambda shop: shop.assign(item="x"), "same item"),
        (lambda shop: shop.assign(time="soon"), "must hold dates"),
    ],
)
def test_unusable_tables_are_explained(shop, spoil, message):
    with pytest.raises(DataError, match=message):
        fit(spoil(shop))
