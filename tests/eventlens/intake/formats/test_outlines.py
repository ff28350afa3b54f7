"""Reports laid out for the eye give the table that a plain export would."""

import pytest

HEADER = "customer,date,order,item,quantity\n"
LINES = [
    "Ann,2024-03-01,1,Tea,2",
    "Ann,2024-03-01,1,Total Care,1",
    "Ann,2024-03-15,4,Tea,1",
    "Bob,2024-03-01,2,Mug,3",
    "Bob,2024-03-01,2,Tea,1",
    "Cem,2024-03-14,3,Jam,1",
    "Cem,2024-03-14,3,Mug,1",
]
GROUPS = (
    "{0}Ann{1}\n{2}2024-03-01,1,Tea,2\n{2}2024-03-01,1,Total Care,1\n{2}2024-03-15,4,Tea,1\n"
    "Total for Ann{1}4\n{0}Bob{1}\n{2}2024-03-01,2,Mug,3\n{2}2024-03-01,2,Tea,1\nBob Total{1}4\n"
    "{0}Cem{1}\n{2}2024-03-14,3,Jam,1\n{2}2024-03-14,3,Mug,1\nSubtotal{1}2\nTOTAL{1}10\n"
)
FORMS = {
    "an order's first line": HEADER + "Ann,2024-03-01,1,Tea,2\n,,,Total Care,1\n"
    "Ann,2024-03-15,4,Tea,1\nBob,2024-03-01,2,Mug,3\n,,,Tea,1\nCem,2024-03-14,3,Jam,1\n,,,Mug,1\n",
    "a pivot table": HEADER + "Ann,2024-03-01,1,Tea,2\n,,,Total Care,1\n,2024-03-15,4,Tea,1\n"
    "Ann Total,,,,4\nBob,2024-03-01,2,Mug,3\n,,,Tea,1\nCem,2024-03-14,3,Jam,1\n,,,Mug,1\n",
    "headings in their own column": HEADER + GROUPS.format("", ",,,,", ","),
    "headings above the dates": HEADER[9:] + GROUPS.format("Customer: ", ",,,", ""),
}
FORMS["headings without separators"] = FORMS["headings in their own column"].replace(",,,,\n", "\n")


@pytest.mark.parametrize("form", FORMS)
def test_an_outline_gives_the_plain_table(imports, form):
    imported, plain = imports(FORMS[form], "orders"), imports(HEADER + "\n".join(LINES), "orders")
    assert imported.table.to_csv() == plain.table.to_csv()
    assert imported.report.rows == FORMS[form].count("\n") - 1
    assert {drop.reason for drop in imported.report.drops} <= {"heading row", "totals row"}


@pytest.mark.parametrize("customers", ["Ann _ Bob _ Ann _", "Cem _ Ann _ Bob _", "Ann Bob _ Cem"])
def test_a_guests_blank_is_not_as_above_unless_the_user_says_so(imports, customers):
    names = [name.strip("_") for name in customers.split()]
    text = "customer,date,item\n" + "".join(
        f"{it},2024-03-1{n},Tea\n" for n, it in enumerate(names)
    )
    assert list(imports(text, "orders").table["customer_id"]) == list(filter(None, names))
    assert len(imports(text, "orders", blank_cells="as-above").table) == len(names)


def test_an_orders_columns_may_stand_behind_those_of_its_lines(imports):
    text = FORMS["an order's first line"].replace("Total Care", "Soap")
    rows = (line.split(",") for line in text.splitlines())
    imported = imports("\n".join(",".join(row[3:] + row[:3]) for row in rows), "orders")
    assert list(imported.table["order_id"]) == list("1142233")


@pytest.mark.parametrize("product", ["Total Care", "Colgate Total"])
@pytest.mark.parametrize("totals", [("", ""), ("Total for Ann,4,,,\n", "Total sales,10,,,\n")])
def test_a_product_named_like_a_total_may_open_an_orders_later_line(imports, product, totals):
    text = (
        f"item,quantity,customer,date,order\nTea,2,Ann,2024-03-01,1\n{product},1,,,\n"
        f"Tea,1,Ann,2024-03-15,4\n{totals[0]}Mug,3,Bob,2024-03-01,2\nTea,1,,,\n"
        f"Jam,1,Cem,2024-03-14,3\nMug,1,,,\n{totals[1]}"
    )
    plain = HEADER + "\n".join(LINES).replace("Total Care", product)
    assert imports(text, "orders").table.to_csv() == imports(plain, "orders").table.to_csv()


def test_groups_that_are_not_sorted_by_name_are_a_question(imports):
    names = ["Cem", "", "", "Ann", "", "", "Bob", "", ""]
    text = "customer,date,item\n" + "".join(
        f"{name},2024-03-{13 + day},Tea\n" for day, name in enumerate(names)
    )
    with pytest.raises(ValueError, match="--blank-cells as-above"):
        imports(text, "orders")
    assert imports(text, "orders", blank_cells="as-above").report.counts["lines"] == 9


def test_a_row_of_units_hides_no_outline(imports):
    text = FORMS["an order's first line"].replace(HEADER, HEADER + ",day,,,pieces\n")
    assert imports(text, "orders").report.counts["lines"] == len(LINES)


def test_a_case_that_is_named_once_reaches_its_events(imports):
    text = "case,time,event\n9,1,a\n,2,b\n10,1,a\n,3,c\n11,2,a\n,3,b\n"
    assert list(imports(text).table["sequence_id"]) == ["9", "9", "10", "10", "11", "11"]
    assert len(imports(text, blank_cells="missing").table) == 3


def test_broken_rows_are_no_outline(imports):
    imported = imports("case,time,event\na,,\na,1,x\nb,,\nb,2,y\n,,z\nb,3,z\nb,4,z\n")
    assert list(imported.table["time"]) == [1, 2, 3, 4]
    assert list(imported.table) == ["sequence_id", "time", "marker"]
