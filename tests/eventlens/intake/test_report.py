"""The report accounts for every row, through an import and through later slices."""

import pytest

from eventlens.intake import IntakeError, Refinement, Report, refine

MESSY = """customer,date,item,quantity,status,country
1,2024-03-01,Tea,1,paid,UK
1,2024-03-31 18:00,Postage,1,paid,UK
2,2024-04-01,Tea,1,paid,FR
2,2024-04-02,Mug,1,paid,FR
,2024-03-02,Tea,1,paid,UK
1,someday,Tea,1,paid,UK
1,2024-03-03,Tea,-1,paid,UK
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
