"""Training a run on an order history."""

import pytest

from eventlens.intake import read
from eventlens.runs.queue import Tracker
from eventlens.runs.settings import admit
from mmrnn_core import simulate_orders


@pytest.mark.slow
def test_each_model_has_its_stretch_of_the_progress_bar(home, file, finish, monkeypatch):
    orders = simulate_orders(customers=80, items=2000).to_csv(index=False)
    dataset = home.add_dataset("Shop", read(file(orders), "orders"))
    config = admit("baskets", dataset.table(), {"epochs": 1, "level": "item"})
    starts = {}
    monkeypatch.setattr(Tracker, "follow", lambda _, it: starts.setdefault(it.stage, it.fraction))
    finish(home.add_run("A run", "baskets", dataset, config))
    assert starts["Learning when customers order"] < starts["Training the model “MM-RNN”"] < 0.25
    assert starts["Forecasting next baskets"] - starts["Training the next-basket ranker"] > 0.3
