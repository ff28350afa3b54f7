"""A column with the wrong role is given away, and rows that files share are found."""

import re

import pytest


def said(imported):
    return " ".join(imported.report.warnings)


@pytest.mark.parametrize(
    ("kind", "text", "warning"),
    [
        (
            "orders",
            "order,customer_id,date,item,city,phone\n1,a,1,x,P,55\n2,b,2,x,P,55\n3,c,3,y,P,77",
            "Nobody orders twice.*If “phone”",
        ),
        ("orders", "customer,date,Ware\na,1,Tea\na,2,Mug\nb,3,Tea", "No item.*If “Ware” is"),
        ("events", "case,time,event\na,9,x\na,2,y\na,5,z\nb,7,x\nb,1,y", "runs backwards"),
        ("events", "time,event,Lot\n1,x,j1\n2,y,j1\n3,x,j2", "one stream. If “Lot” is the seq"),
        ("events", "case,time,event,user\n1,1,x,u\n2,2,y,u\n3,3,x,v", "own “case”.*If “user”"),
    ],
)
def test_a_wrong_guess_is_given_away(imports, kind, text, warning):
    assert any(re.search(warning, it) for it in imports(text, kind).report.warnings)


def test_a_log_with_the_newest_first_is_no_wrong_guess(imports):
    assert "backwards" not in said(imports("case,time,event\na,9,x\na,8,y\nb,5,x\nb,1,y"))
