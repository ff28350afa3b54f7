"""Runs that earlier releases stored answer every question as they did then.

Each release recorded its own answers, with the function here that asks the questions.
"""

import io
import json
import shutil
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import lantern_core
import mmrnn_core
from eventlens.cli import main

HERE = Path(__file__).parent
STORED = HERE.parent / "eventlens" / "runs"
ROWS = 12
# Storms, ties and copies now join incidents too, as the changelog says.
REGROUPED = ["incident", "is_root", "parent_event", "confidence"]
COMMANDS = [
    "next runs/lantern files/log.csv --top 3",
    "incidents runs/lantern files/log.csv",
    "generate runs/lantern --count 5 --seed 1",
    "next runs/stream files/stream.csv --top 3",
    "incidents runs/stream files/stream.csv",
    "generate runs/stream --span 172800 --count 1",
    "forecast runs/shop files/shop.csv --top 3",
    "forecast runs/shop files/later.csv --with-history --top 3",
    "outlook runs/shop files/shop.csv",
    "customers runs/shop",
]


def format_1_answers(folder):
    for run in sorted(folder.glob("runs/*/model/..")):
        name = json.loads((run / "label.json").read_text())["name"]
        table = pd.read_parquet(run / "data" / "table.parquet")
        if "marker" in table:
            model = lantern_core.load(run / "model")
            yield f"{name} edges", model.edges
            yield f"{name} next", model.next(table, top=3)
            yield f"{name} causes", model.causes(table)
            yield f"{name} generate", model.generate(5, seed=1)
        else:
            model = mmrnn_core.load(run / "model")
            customer = table[table["customer_id"] == table["customer_id"].iloc[0]]
            yield f"{name} baskets", model.next_baskets(table, gap_days=9, top=3)
            yield f"{name} explain", model.explain(customer, gap_days=9)
            yield f"{name} path", model.path(customer)


def format_2_answers(folder):
    for command in COMMANDS:
        printed = io.StringIO()
        with chdir(folder), redirect_stdout(printed), pytest.raises(SystemExit, match="0"):
            main(command.split())
        answer = pd.read_csv(io.StringIO(printed.getvalue()))
        yield command, answer.assign(rows=len(answer))
    for name in ("lantern", "stream"):
        run = folder / "runs" / name
        model, table = lantern_core.load(run / "model"), pd.read_parquet(run / "data/table.parquet")
        best = model.edges.iloc[0]
        yield f"{name} edges", model.edges
        yield f"{name} markers", model.markers
        yield f"{name} causes", model.causes(table)
        yield f"{name} evidence", model.evidence(table, best["source"], best["target"])
    run = folder / "runs" / "shop"
    model, table = mmrnn_core.load(run / "model"), pd.read_parquet(run / "data/table.parquet")
    customer = table[table["customer_id"] == "C01"]
    yield "shop explain", model.explain(customer, gap_days=9)
    yield "shop path", model.path(customer)
    yield "shop chances", model.item_chances(table, "Item 01")


def first_rows(table):
    return json.loads(table.head(ROWS).to_json(orient="split", index=False, date_format="iso"))


def assert_still_together(now, then):
    assert now.groupby(then).nunique().max() == 1
    assert now.nunique() > then.nunique() / 2


@pytest.mark.parametrize(("number", "answers"), [(1, format_1_answers), (2, format_2_answers)])
def test_stored_runs_give_the_same_answers(tmp_path, number, answers):
    shutil.unpack_archive(STORED / f"format-{number}.zip", tmp_path)
    expected = json.loads((HERE / f"answers-format-{number}.json").read_text(encoding="utf-8"))
    found = dict(answers(tmp_path))
    assert found.keys() == expected.keys()
    for name, answer in expected.items():
        then = pd.DataFrame(**answer)
        now = pd.DataFrame(**first_rows(found[name][answer["columns"]]))
        if name.startswith("incidents"):
            assert_still_together(now["incident"], then["incident"])
            now, then = (it.drop(columns=REGROUPED) for it in (now, then))
        assert_frame_equal(now, then, atol=1e-4, obj=name)
