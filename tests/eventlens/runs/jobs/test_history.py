"""A history that refreshes built equals one that is read from the final export."""

import numpy as np
import pandas as pd
import pytest

from eventlens.intake import Options, Refinement, read, read_like
from eventlens.runs import Run
from eventlens.runs.dataset import NewData
from eventlens.runs.jobs.history import add_refresh, refreshes, transactions, undo_refresh
from mmrnn_core import guest_totals, join_orders, net_of_returns

START, WEEKS = pd.Timestamp("2024-01-01"), 3
HEAD = "email,order,date,item,status,town\n"


def weekly_exports(seed, numbered):
    """Each week's export goes back ten days. Its orders may have been edited since the last one.

    Returns the exports, and the final one of all orders.
    """
    rng, orders, exports = np.random.default_rng(seed), {}, []
    names = {f"S{n}": f"Item {n}" for n in range(12)}

    def line(sku):
        quantity, price = int(rng.integers(1, 4)), 2.5 + int(sku[1:])
        return {"sku": sku, "product name": names[sku], "quantity": quantity, "price": price}

    def export(since):
        rows = [
            {"order": key} | order | each
            for key, order in orders.items()
            for each in order["lines"]
            if order["date"] >= since
        ]
        table = pd.DataFrame(rows).drop(columns="lines")
        return table if numbered else table.drop(columns="order")

    for week in range(WEEKS):
        end = START + pd.Timedelta(days=14 + 7 * week)
        since = end - pd.Timedelta(days=10) if week else START
        editable = [it for it in orders.values() if it["date"] > since + pd.Timedelta(days=2)]
        for order in rng.permutation(editable[1:])[:3]:
            edits = [
                {"status": "cancelled"},
                {"status": "paid"},
                {"email": f"new{week}@shop.example"},
                {"email": ""},
                {"date": order["date"] + pd.Timedelta(days=int(rng.choice([-1, 2])))},
                {"lines": [*order["lines"][:-1], line(rng.choice(list(names)))]},
            ]
            if order["lines"][0]["quantity"] > 0:
                order |= edits[rng.integers(len(edits))]
        names[rng.choice(list(names))] = f"Item {rng.integers(14)}"
        for hour in range(7 * 24 if week else 14 * 24, 0, -3):
            date = end - pd.Timedelta(hours=hour)
            email = f"c{rng.integers(15)}@shop.example" if rng.random() < 0.9 else ""
            lines = [line(it) for it in rng.choice(list(names), rng.integers(1, 4), replace=False)]
            status = "unpaid" if rng.random() < 0.1 and hour > 3 else "paid"
            if orders and rng.random() < 0.15 and hour > 3:
                earlier = orders[rng.choice(list(orders))]
                email, status, lines = (
                    earlier["email"],
                    "paid",
                    [earlier["lines"][0] | {"quantity": -1}],
                )
            orders[len(orders) + 100] = {
                "email": email,
                "date": date,
                "status": status,
                "lines": lines,
            }
        exports.append(export(since))
    return exports, export(START)


def happened(lines):
    net = net_of_returns(lines)[["customer_id", "order_id", "time", "item", "quantity", "amount"]]
    return sorted(map(tuple, net.to_numpy())), guest_totals(lines).to_numpy().tolist()


@pytest.fixture
def new_run(tmp_path):
    def create(path, **options):
        data = NewData("shop", read(path, "orders", Options(**options)))
        return Run.create(tmp_path / "run", "shop", "baskets", data, {})

    return create


def refresh(run, path):
    return add_refresh(run, read_like(path, run.dataset.report, same_slice=True))


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "numbered"), [(0, True), (1, False)])
def test_edited_exports_give_the_final_one_however_they_are_joined(file, new_run, seed, numbered):
    exports, final = weekly_exports(seed, numbered)
    paths = [file(it.to_csv(index=False), f"{week}.csv") for week, it in enumerate(exports)]
    whole = read(file(final.to_csv(index=False), "final.csv"), "orders")
    expected = happened(whole.transactions)
    assert happened(read(paths[::-1], "orders").transactions) == expected

    run = new_run(paths[0])
    joined = read(paths[0], "orders").transactions
    for path in paths[1:]:
        before = happened(transactions(run)[0])
        later = read_like(path, run.dataset.report)
        add_refresh(run, later)
        joined = join_orders(joined, later.transactions)
    lines, today = transactions(run)
    assert happened(lines) == happened(joined) == expected
    assert today == str(whole.report.end.date())
    assert not add_refresh(run, whole).changes_history
    undo_refresh(run, refreshes(run)[-1].id)
    assert happened(transactions(run)[0]) == before


def days_of_orders(first, last):
    days = pd.date_range(first, last)
    return "".join(f"c{it.day % 9},{it.day_of_year},{it.date()},Tea,paid,Oslo\n" for it in days)


def test_a_mistyped_year_does_not_move_today_and_can_be_corrected(file, new_run):
    run = new_run(file(HEAD + days_of_orders("2024-03-01", "2024-03-31")))
    alone = refresh(run, file(HEAD + "c1,500,2025-04-01,Tea,paid,Oslo\n"))
    week = refresh(
        run,
        file(HEAD + days_of_orders("2024-04-01", "2024-04-02") + "c2,501,2025-04-02,Tea,paid,Oslo"),
    )
    assert [(it.today, it.stray_orders) for it in (alone, week)] == [
        ("2024-03-31", 1),
        ("2024-04-02", 1),
    ]
    assert refresh(run, file(HEAD + "c1,500,2024-04-01,Tea,paid,Oslo\n")).changed_orders == 1
    assert refresh(run, file(HEAD + "c1,502,2024-04-20,Tea,paid,Oslo\n")).today == "2024-04-20"
    assert refresh(run, file(HEAD + "c1,502,2024-04-03,Tea,paid,Oslo\n")).today == "2024-04-03"


def test_a_return_from_before_the_history_is_no_news_in_any_later_export(file, new_run):
    first = "customer,order,date,item,quantity\na,1,2024-03-01,Tea,2\n"
    first += "a,2,2024-03-02,Tea,-1\na,2,2024-03-02,Mug,-1\n"
    run = new_run(file(first))
    assert refresh(run, whole := file(first + "b,3,2024-03-03,Mug,1\n")).returns == 0
    assert not refresh(run, whole).changes_history


def test_an_order_goes_that_is_cancelled_or_leaves_the_slice_and_nothing_of_it_is_stored(
    file, new_run
):
    first = file(
        HEAD + days_of_orders("2024-03-01", "2024-03-05") + "x,9,2024-03-01,Tea,paid,Bergen"
    )
    run = new_run(first, refinement=Refinement(where={"town": ["Oslo"]}))
    later = "c1,61,2024-03-01,Tea,cancelled,Oslo\nc2,62,2024-03-02,Tea,paid,Bergen\n"
    assert refresh(run, file(HEAD + later)).removed_orders == 2
    assert transactions(run)[0]["order_id"].tolist() == ["63", "64", "65"]
    assert run.read_table("later_orders.parquet").empty
