"""Which orders are held out, and that no model learns from them or is chosen on them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from eventlens_base.arrays import offsets_of
from mmrnn_core import Config, sweep
from mmrnn_core.data.orders import Orders, Split


def orders_of(lengths):
    count = sum(lengths)
    baskets = sparse.csr_array((count, 1))
    return Orders(np.arange(len(lengths)), offsets_of(np.array(lengths)), np.zeros(count), baskets)


def test_only_customers_with_many_orders_give_more_for_the_curve():
    orders = orders_of([1, 3, 9, 10, 20, 500])
    split, plain = Split.of(orders, 1, curve_orders=True), Split.of(orders, 1)
    assert np.bincount(orders.sequences[split.curve]).tolist() == [0, 0, 0, 1, 3, 9]
    assert split.test.tolist() == plain.test.tolist()
    parts = np.zeros(len(orders), int)
    parts[split.validation], parts[split.curve], parts[split.test] = 1, 2, 3
    assert (np.diff(parts)[orders.positions[1:] > 0] >= 0).all()
    assert (parts == 0).sum() == split.train_lengths.sum()


@pytest.mark.parametrize(("customers", "more"), [(1500, 500), (2000, 0)])
def test_no_more_are_held_out_than_the_curve_needs(customers, more):
    assert len(Split.of(orders_of([30] * customers), 1, curve_orders=True).curve) == more


@pytest.mark.slow
@pytest.mark.parametrize("kind", [{}, {"model": "topic", "base": "fitted", "topics": 3}], ids=str)
def test_changing_the_curves_orders_changes_nothing_that_is_fitted_or_chosen(shop, kind):
    config, trial = Config(level="item", epochs=2, **kind), sweep.Trial("mm-rnn", 0.5, 1)
    prepared = sweep.prepare(shop, config)
    ids = shop["order_id"].cat.codes  # The simulator numbers them as `Orders` does.
    is_curve = ids.isin(prepared.split.curve)
    changed = shop.assign(
        item=shop["item"].mask(is_curve, shop["item"].iloc[0]),
        time=shop["time"] + np.timedelta64(6, "h") * is_curve.astype(int),
    )
    first, second = (sweep.run_trial(sweep.prepare(it, config), trial) for it in (shop, changed))
    assert (first.score.curve_errors != second.score.curve_errors).mean() > 0.9
    assert first.epochs == second.epochs
    assert first.score.validation_error == pytest.approx(second.score.validation_error, rel=1e-6)


@pytest.mark.slow
def test_the_curves_orders_are_predicted_without_the_orders_after_them(shop):
    config, trial = Config(level="item", epochs=1), sweep.Trial("mm-rnn", 0.5, 1)
    is_test = shop["order_id"].cat.codes.isin(sweep.prepare(shop, config).split.test)
    changed = shop.assign(item=shop["item"].mask(is_test, shop["item"].iloc[0]))
    first, second = (sweep.run_trial(sweep.prepare(it, config), trial) for it in (shop, changed))
    assert (first.score.errors != second.score.errors).mean() > 0.9
    assert len(first.score.curve_errors) > 30
    np.testing.assert_allclose(first.score.curve_errors, second.score.curve_errors, atol=1e-6)


def test_trials_that_join_those_of_an_earlier_release_hold_out_the_same_orders(shop):
    today = sweep.run_trial(sweep.prepare(shop, Config()), sweep.Trial("last-order"))
    earlier = replace(today, score=replace(today.score, curve_errors=np.empty(0)))
    splits = [sweep.prepare(shop, Config(), like=it).split for it in (today, earlier)]
    assert [len(it.curve) for it in splits] == [len(today.score.curve_errors), 0] != [0, 0]
