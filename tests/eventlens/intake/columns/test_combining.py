"""Several files become one table."""

import json

from eventlens.intake import read

CLEAN = "sequence,time,marker\n007,1.5,Café\n007,2.25,NA\n1E3,3,Zoë\n"
ROWS = [["007", 1.5, "Café"], ["007", 2.25, "NA"], ["1E3", 3, "Zoë"]]
EASYTPP = json.dumps({"time_since_start": [1, 2], "type_event": ["a", "b"], "seq_idx": 0})


def test_several_files_are_one_data_set(file):
    other = file("Marker;Time;Sequence\nlate;9;007\n", "more.csv")
    assert read([file(CLEAN), other], "events").table.to_numpy().tolist() == [
        *ROWS,
        ["007", 9, "late"],
    ]


def test_olists_tables_are_joined_and_those_about_other_things_are_named(file):
    files = {
        "orders": "order_id,customer_id,order_purchase_timestamp\n"
        "o1,c1,2024-03-13\no2,c2,2024-03-14",
        "customers": "customer_id,customer_unique_id\nc1,7\nc2,7",
        "items": "order_id,order_item_id,product_id\no1,1,p\no1,2,p\no2,1,p",
        "products": "product_id,product_category_name\np,chá",
        "translation": "product_category_name,product_category_name_english\nchá,tea",
        "payments": "order_id,payment_type\no1,card\no1,voucher",
    }
    imported = read([file(text, f"{name}.csv") for name, text in files.items()], "orders")
    assert imported.table[["customer_id", "category"]].to_numpy().tolist() == [["7", "tea"]] * 3
    assert "no id joins them to the rest: “payments.csv”" in imported.report.text()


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
    paths = [file(text, f"{name}.csv") for name, text in files.items()]
    imported = read(paths, "orders")
    table = imported.table
    assert imported.report.title(paths) == "Instacart"
    assert table[["order_id", "time", "item", "category"]].to_numpy().tolist() == [
        ["10", 0, "Tea", "drinks"],
        ["10", 0, "Rye", "bread"],
        ["30", 12, "Tea", "drinks"],
    ]


def test_easytpps_files_number_their_sequences_from_0_again(file):
    files = [file(EASYTPP, name) for name in ("train.json", "test.json")]
    assert set(read(files, "events").table["sequence_id"]) == {"train.json/0", "test.json/0"}
