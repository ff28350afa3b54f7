"""Models that version 0.1.0 stored answer every question as they did then."""

import json
import shutil
from pathlib import Path

import pandas as pd
from pandas.testing import assert_frame_equal

import lantern_core
import mmrnn_core

HERE = Path(__file__).parent
FORMAT_1 = HERE.parent / "eventlens" / "runs" / "format-1.zip"
ROWS = 12


def answers(folder):
    shutil.unpack_archive(FORMAT_1, folder)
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


def first_rows(table):
    return json.loads(table.head(ROWS).to_json(orient="split", index=False, date_format="iso"))


def test_format_1_models_give_the_same_answers(tmp_path):
    expected = json.loads((HERE / "answers-0.1.0.json").read_text(encoding="utf-8"))
    found = dict(answers(tmp_path))
    assert found.keys() == expected.keys()
    for name, then in expected.items():
        now = first_rows(found[name][then["columns"]])
        assert_frame_equal(pd.DataFrame(**now), pd.DataFrame(**then), atol=1e-4, obj=name)
