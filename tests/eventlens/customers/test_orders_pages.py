"""The Orders and Compare κ pages show what belongs to the chosen run and customer."""

import json
import shutil

import pytest

from eventlens.runs.jobs.baskets import Shop
from tests.eventlens.customers.visiting import sound, visit
from tests.visiting import control

pytestmark = pytest.mark.slow


@pytest.fixture
def sweep(home, released):
    return next(run for run in home.runs() if run.kind == "sweep")


@pytest.mark.parametrize("which", ["first", "backtest", "released"])
def test_each_customer_is_shown_as_in_the_download(request, stored, which):
    run = request.getfixturevalue(which)
    run = run if which == "released" else stored(run)
    shop = Shop.as_trained(run)
    fewest = shop.known.groupby("customer_id", observed=True)["order_id"].nunique().idxmin()
    app = visit(run, "tab=One customer&days=77", page="orders")
    for customer in (shop.ids[1], fewest):
        sound(control(app, "Customer").select(customer).run())
        wanted = shop.baskets[shop.baskets["customer_id"] == customer]
        assert app.slider[0].value == round(wanted["gap_days"].iloc[0])
        shown = app.dataframe[0].value["probability"].tolist()
        assert shown == pytest.approx((100 * wanted["probability"]).tolist(), abs=0.06)


def test_the_baskets_tab_keeps_the_two_kinds_of_test_apart(stored, backtest):
    app = visit(stored(backtest), "tab=Next baskets", page="orders")
    assert ["calendar" in it.value for it in app.subheader] == [True, False]
    assert ["usual items" in set(it.value["method"]) for it in app.dataframe] == [True, False]


def test_a_difference_without_an_interval_says_so(run):
    manifest = json.loads((path := run.folder / "model/model.json").read_text())
    manifest["metrics"]["comparisons"][0] |= {"low": None, "high": None}
    path.write_text(json.dumps(manifest))
    assert visit(run, page="orders").dataframe[0].value["against"].str.contains("too few").any()


@pytest.mark.parametrize("typo", ["0, 0,5", "0.1, x"])
def test_a_typo_in_kappa_keeps_the_rest_of_the_form(sweep, typo):
    app = visit(sweep, f"dataset={sweep.dataset.id}&seeds=7&name=Mine&epochs=4", page="kappa")
    control(app, "κ values").set_value(typo).run()
    assert len(app.error) == 1
    assert control(app, "Start the sweep").disabled
    assert [control(app, it).value for it in ("Seeds", "Epochs")] == [7, 4]
    assert control(app, "Run name").value == "Mine"


def test_a_new_sweep_opens_on_the_data_of_an_imported_one(home, sweep):
    shutil.rmtree(home.folder / "datasets" / sweep.dataset.id)
    app = visit(sweep, page="kappa")
    sound(control(app, "New sweep").click().run())
    chosen = control(app, "Data set").value
    assert home.find_dataset(sweep.dataset.fingerprint).id == chosen
