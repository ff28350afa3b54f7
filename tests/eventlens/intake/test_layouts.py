"""Well-known exports are recognised without help. All rows here are invented."""

import pandas as pd
import pytest

from eventlens.intake import read

DAY = pd.Timestamp("2024-03-13")
ORDERS = {
    "Online Retail": """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,CustomerID
        1,85A,Tea,2,2024-03-13,7.0
        C2,85A,Tea,-2,2024-03-14,7.0
        3,85A,Tea,1,2024-03-15,""",
    "Shopify": """Name,Email,Created at,Lineitem quantity,Lineitem name,Cancelled at
        1,7,2024-03-13 01:00:00 +0100,2,Tea,
        2,7,2024-03-14 01:00:00 +0100,1,Tea,2024-03-15 09:00:00 +0100
        2,,,1,Mug,""",
    "WooCommerce": """Order Number,Order Status,Order Date,Email (Billing),Item Name,Quantity
        1,Completed,2024-03-13 00:00,7,Tea,2
        2,Cancelled,2024-03-14 00:00,7,Mug,1""",
    "dunnhumby": """household_id,basket_id,product_id,quantity,transaction_timestamp
        7,1,Tea,2,2024-03-13 00:00:00""",
    "Superstore": """Order ID,Order Date,Ship Date,Ship Mode,Customer ID,Customer Name,\
Sub-Category,Product Name,Quantity
        1,3/13/2024,3/15/2024,First Class,7,Customer Seven,Drinks,Tea,2""",
}


@pytest.mark.parametrize("layout", ORDERS)
def test_order_exports(imports, layout):
    imported = imports(ORDERS[layout], "orders")
    columns = ["customer_id", "order_id", "time", "item", "quantity"]
    assert imported.table[columns].to_numpy().tolist() == [["7", "1", DAY, "Tea", 2]]
    assert f"The layout is that of {layout}." in imported.report.notes


def test_an_orders_later_lines_take_its_customer_and_time(imports):
    table = imports(
        "Name,Email,Created at,Lineitem name\n"
        "#1,A@example.com,2024-03-13,Tea\n#1,,,Mug\n#2,a@example.com,2024-03-20,Tea\n",
        "orders",
    ).table
    assert list(table["customer_id"]) == ["a@example.com"] * 3
    assert list(table["time"].dt.day) == [13, 13, 20]


def test_instacarts_six_files_are_joined_and_time_passes_over_empty_orders(file):
    files = {
        "orders": "order_id,user_id,eval_set,order_number,days_since_prior_order\n"
        "30,1,train,3,5.0\n10,1,prior,1,\n20,1,prior,2,7.0\n",
        "order_products__prior": "order_id,product_id,reordered\n10,1,0\n10,2,0\n",
        "order_products__train": "order_id,product_id,reordered\n30,1,1\n",
        "products": "product_id,product_name,aisle_id,department_id\n1,Tea,4,9\n2,Rye,5,9\n",
        "aisles": "aisle_id,aisle\n4,drinks\n5,bread\n",
        "departments": "department_id,department\n9,food\n",
    }
    table = read([file(text, f"{name}.csv") for name, text in files.items()], "orders").table
    assert table[["order_id", "time", "item", "category"]].to_numpy().tolist() == [
        ["10", 0, "Tea", "drinks"],
        ["10", 0, "Rye", "bread"],
        ["30", 12, "Tea", "drinks"],
    ]


def test_without_an_order_id_a_customers_day_is_an_order(imports):
    text = "member,date,item\n1,2024-03-13 09:00,a\n1,2024-03-13 18:00,b\n2,2024-03-13 09:00,a\n"
    assert list(pd.factorize(imports(text, "orders").table["order_id"])[0]) == [0, 0, 1]


@pytest.mark.parametrize(
    "header",
    [
        "cascade,timestamp,user",
        "Case ID,Timestamp,Activity",
        "session,time,node",
        "trace_id,ts,event",
        "user_id,timestamp,page",
        "case:concept:name,time:timestamp,concept:name",
    ],
)
def test_event_columns(imports, header):
    assert imports(f"{header}\ns,1,m\n").table.to_numpy().tolist() == [["s", 1, "m"]]


def test_a_marker_of_several_columns_in_a_log_split_at_pauses(imports):
    text = """time,host,alarm
        2024-03-13 09:00,db,slow
        2024-03-13 11:00,db,down
        2024-03-13 09:20,web,slow"""
    table = imports(text, marker=["host", "alarm"], idle_gap="30min").table
    assert list(table["marker"]) == ["db · slow", "db · down", "web · slow"]
    assert list(table["sequence_id"]) == ["1", "2", "1"]
