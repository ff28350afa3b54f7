"""What is known of an import's items."""

import pytest

from eventlens.intake import Refinement, refine
from eventlens.intake.imported import catalogue


def items(imported):
    return list(imported.table["item"])


@pytest.mark.parametrize("item", ["Description", "StockCode"])
def test_items_have_a_code_and_its_latest_name_and_postage_is_no_goods(imports, item):
    lines = ["A,Cup", "A,Cup", "A,Mug", "P,POSTAGE", "S,Postage stamp album"]
    text = "customer,date,StockCode,Description\n" + "".join(f"c,1,{line}\n" for line in lines)
    imported = imports(text, "orders", item=item)
    found = catalogue(imported.table, imported.report).drop(columns="item").drop_duplicates()
    assert found.to_numpy().tolist() == [
        ["A", "Mug"],
        ["P", "POSTAGE"],
        ["S", "Postage stamp album"],
    ]
    postage = items(imported)[3]
    assert f"Not goods: “{postage}” will count as revenue" in imported.report.text()
    assert "Not goods" not in refine(imported, Refinement(leave_out=[postage])).report.text()
