"""One shop, trained once on its first months, in files as a shop would export them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from eventlens.cli import main
from eventlens.runs import Run
from mmrnn_core import simulate_orders

HEADINGS = {"customer_id": "Who", "order_id": "Ref", "time": "When", "item": "What"}
FLAGS = ["--customer", "Who", "--order", "Ref", "--time", "When", "--date-order", "day-first"]


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    """The columns need flags, and the week's file overlaps the first by three days."""
    lines = simulate_orders(customers=60, orders=14, items=24, categories=4, basket=4, seed=4)
    lines = lines[list(HEADINGS)].astype({"item": str}).query("time <= '2024-05-07'")
    lines = pd.concat([lines, lines.drop_duplicates("order_id").assign(item="Postage")])
    lines["Town"] = ["Oslo" if name < "C21" else "=Bergen" for name in lines["customer_id"]]
    lines["Amount"] = 5
    parts = {
        "first": lines.query("time <= '2024-04-30'"),
        "week": lines.query("time >= '2024-04-28'"),
        "whole": lines,
        "itemless": lines.drop(columns=["item", "Amount"]).drop_duplicates(),
    }
    folder = tmp_path_factory.mktemp("exports")
    for name, part in parts.items():
        part = part.rename(columns=HEADINGS)
        part.to_csv(folder / f"{name}.csv", index=False, date_format="%d/%m/%Y")
    return folder


def _trained(exports, name, *flags):
    with pytest.raises(SystemExit, match="0"):
        command = ["baskets", exports / f"{name}.csv", "--out", exports / name, *FLAGS, *flags]
        main([str(part) for part in (*command, "--epochs", 1)])
    return exports / name


@pytest.fixture(scope="session")
def first(exports):
    return _trained(exports, "first", "--item", "What")


@pytest.fixture(scope="session")
def backtest(exports):
    return _trained(exports, "whole", "--item", "What", "--as-of", "2024-04-30")


@pytest.fixture(scope="session")
def itemless(exports):
    return _trained(exports, "itemless")


@pytest.fixture
def stored(home):
    """Puts a copy of a run where the dashboard finds it."""
    return lambda folder: Run(shutil.copytree(folder, home.new_run_folder()))


@pytest.fixture
def run(stored, first):
    return stored(first)


@pytest.fixture
def released(home):
    shutil.unpack_archive(Path(__file__).parents[1] / "runs/format-1.zip", home.folder)
    return next(run for run in home.runs() if run.kind == "baskets")


@pytest.fixture(scope="session")
def oslo(exports):
    """Without items, and of one town's customers only."""
    folder = exports / "oslo"
    folder.mkdir()
    lines = pd.read_csv(exports / "first.csv").drop(columns=["What", "Amount"]).drop_duplicates()
    lines.to_csv(folder / "shop.csv", index=False)
    return _trained(folder, "shop", "--where", "Town=Oslo")


@pytest.fixture(scope="session")
def undated(exports, shop):
    """Days as bare numbers, and a model with five topics."""
    days = (shop["time"] - shop["time"].min()).dt.days
    lines = shop.assign(time=days)[list(HEADINGS)].rename(columns=HEADINGS).head(1500)
    lines.to_csv(exports / "undated.csv", index=False)
    return _trained(exports, "undated", "--item", "What", "--model", "topic", "--topics", 5)


@pytest.fixture
def sweep(home, released):
    return next(run for run in home.runs() if run.kind == "sweep")
