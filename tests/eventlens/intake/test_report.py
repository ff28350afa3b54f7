"""The report accounts for every row, through an import and through later slices."""

import json

import pytest

from eventlens.intake import IntakeError, Refinement, Report, read_like, refine
from eventlens.runs.upgrade import import_report

MESSY = """customer,date,item,quantity,status,country
1,2024-03-01,Tea,1,paid,UK
1,2024-03-31 18:00,Postage,1,paid,UK
2,2024-04-01,Tea,1,paid,FR
2,2024-04-02,Mug,1,paid,FR
,2024-03-02,Tea,1,paid,UK
1,someday,Tea,1,paid,UK
1,2024-03-03,Jam,-1,paid,UK
1,2024-03-04,Tea,1,cancelled,UK
1,2024-03-05,Tea, green,1,paid,UK
"""


@pytest.fixture
def messy(imports):
    return imports(MESSY, "orders")


def test_every_dropped_row_has_its_line_and_reason(messy):
    reasons = ["no customer", "unreadable time", "a return", "cancelled", "ragged"]
    assert messy.dropped[["line", "reason"]].to_numpy().tolist() == [
        [line, reason] for line, reason in enumerate(reasons, start=6)
    ]
    assert (messy.report.kept, messy.report.rows) == (4, 9)
    assert "input.csv, line 7: 1 | someday" in messy.report.text()
    assert Report.from_dict(messy.report.to_dict()) == messy.report


def test_counts_span_ties_and_thinness(imports):
    report = imports("sequence,time,marker\na,1,x\na,1,y\na,4,x\nb,9,x\n").report
    assert report.headline() == "4 events, 2 sequences, 2 markers"
    assert (report.first_time, report.last_time, report.tie_share) == ("1", "9", 0.25)
    assert (report.lengths.counts, report.gaps.median) == ([1, 0, 1], 3)
    assert report.warnings[0].startswith("Thin data")


@pytest.mark.parametrize(
    ("refinement", "items"),
    [
        (Refinement(leave_out=["Postage"]), ["Tea", "Tea", "Mug"]),
        (Refinement(where={"country": ["FR"]}), ["Tea", "Mug"]),
        (Refinement(until="2024-03-31"), ["Tea", "Postage"]),
        (Refinement(since="2024-04-02"), ["Mug"]),
    ],
)
def test_slices(messy, refinement, items):
    sliced = refine(messy, refinement)
    assert list(sliced.table["item"]) == items
    assert sliced.report.rows == 9


def test_a_mistyped_value_is_refused_with_a_hint(messy):
    with pytest.raises(IntakeError, match="Similar: “Postage”"):
        refine(messy, Refinement(leave_out=["postage"]))


def test_tables_give_names_and_attributes(imports, file):
    log = imports("sequence,time,marker\na,1,1\na,2,2\na,3,3\nb,1,1\n")
    refinement = Refinement(
        names=file("node,name\n1,Ohio\n2,Georgia\n3,Georgia\n", "names.csv"),
        attributes=file("sequence,topic\na,health\nb,tax\n", "topics.csv"),
        where={"topic": ["health"]},
    )
    assert list(refine(log, refinement).table["marker"]) == ["Ohio", "Georgia (2)", "Georgia (3)"]


# Every name and remark holds "secret", and each row sets off another message.
TELLING = """customer,order,date,item,quantity,status,country,phone
secret-ann,secret-1,2024-03-01,secret tea,1,paid,secret-fr,secret-555
secret-ann,secret-2,2024-03-02,Secret Tea,1,secret-state,secret-fr,secret-555
secret bob,secret-2,2024-03-03,secret\u00a0tea,1,paid,secret-fr,secret-556
secret\u00a0bob,secret-3,2024-03-04,Shipping - secret,1,paid,secret-fr,secret-556
"[""secret""]",secret-4,1900-01-01,secret tea,1,paid,secret-fr,secret-557
secret-eve,secret-5,secret day,secret tea,1,paid,secret-fr,secret-558
secret-eve,secret-6,2024-03-05,secret tea,1,cancelled,secret-fr,secret-558
secret-gone,secret-7,2024-03-05,secret mug,1,paid,secret-es,secret-559
secret-ragged,1
"""
STAGES = (
    "case,time,event,lifecycle\n1,1,secret a,start\n1,2,secret b,complete\n1,3,Secret B,complete\n"
)


@pytest.mark.parametrize(
    ("content", "kind", "refinement"),
    [
        (TELLING, "orders", Refinement()),
        (TELLING, "orders", Refinement(where={"country": ["secret-fr"]}, leave_out=["secret mug"])),
        (TELLING, "orders", Refinement(conditions=[("customer", "!=", "secret-gone")])),
        (STAGES, "events", Refinement()),
    ],
    ids=["whole", "slice", "condition", "stages"],
)
def test_a_report_without_values_quotes_no_cell_and_pages_get_no_flag(
    imports, content, kind, refinement
):
    imported = imports(content, kind, refinement=refinement, unsold="none")
    report = imported.report
    assert "secret" in report.text()
    for shared in (report.without_values(), imported.kept_only().report):
        assert "secret" not in json.dumps(shared.to_dict()).lower()
        assert (shared.kept, shared.rows) == (report.kept, report.rows)
        assert len(shared.warnings) == len(report.warnings)
    assert "--" not in " ".join(message.on_page for message in report.messages)


def test_what_a_run_keeps_has_no_row_that_went_yet_reads_a_later_file_alike(imports, file):
    orders = "customer,date,item,land\n1,1,7,FR\n1,2,8,FR\n2,1,7,Spain\n3,1,7,FR\n"
    names = file("customer,name\n1,Anne\n2,Pablo\n3,Zoe\n", "names.csv")
    refinement = Refinement(
        names=names,
        leave_out=["8"],
        where={"land": ["FR"]},
        conditions=[("customer_id", "!=", "Zoe")],
    )
    kept = imports(orders, "orders", refinement=refinement).kept_only().kept_only()
    everything = (
        json.dumps(kept.report.to_dict()) + kept.dropped.to_csv() + repr(kept.table.dtypes.tolist())
    )
    assert [name for name in ("Anne", "Pablo", "Spain", "Zoe") if name in everything] == ["Anne"]
    assert refine(kept, Refinement(since="1")).report.rows == 4
    later = read_like(file(orders), kept.report, same_slice=True).table
    assert later[["customer_id", "item"]].to_numpy().tolist() == [["Anne", "7"]]


def test_a_slice_tells_of_its_own_times_only(imports):
    days = ["1900-01-01", *(f"2024-03-0{day}" for day in range(1, 8))]
    whole = imports("time,event\n" + "".join(f"{day},a\n" for day in days))
    assert "A stray time" in whole.report.text()
    sliced = refine(whole, Refinement(since="2024-03-02", until="2024-03-05"))
    text = sliced.report.text()
    assert "Time: 2024-03-02 to 2024-03-05" in text
    assert [day for day in ("1900", "2024-03-07") if day in repr(sliced.report.messages)] == []


def test_a_report_of_format_1_gets_its_facts_from_its_sentences(imports, file, tmp_path):
    header = "customer,date,StockCode,Description\n"
    first = imports(header + "1,13/02/2024,7,Tea\n", "orders")
    first.table.to_parquet(table := tmp_path / "table.parquet")
    new_keys = ("messages", "layout", "settings", "end_time")
    stored = {key: it for key, it in first.report.to_dict().items() if key not in new_keys}
    del stored["columns"]["item_code"]
    stored["notes"] = [
        "The layout is that of Shopify.",
        "Dates are read day first.",
        "Left out: “secret”.",
    ]
    stored["warnings"] = [
        "Not goods: “secret” fee” would be forecast like any item. "
        "Consider leaving it out (--leave-out).",
        "Every quantity is 1. If “n” is the quantity, choose it (--quantity).",
    ]
    report = Report.from_dict(import_report(stored, table))
    assert (report.layout, report.columns["item_code"]) == ("Shopify", ["StockCode"])
    assert [each.text for each in report.warning_messages(about_training=False)] == [
        "Every quantity is 1. If “n” is the quantity, choose it."
    ]
    shared = json.dumps(report.without_values().to_dict())
    assert [text for text in ("secret", "fee", "--") if text in shared] == []
    later = read_like(file(header + "1,01/03/2024,7,Tea\n1,01/03/2024,8,secret\n"), report)
    assert (later.report.first_time, list(later.table["item"])) == ("2024-03-01", ["Tea"])
