"""The columns of well-known exports, of plain logs and of wide tables."""

import pandas as pd
import pytest

from eventlens.intake import IntakeError, Options, read
from eventlens.intake.columns.kind import likely_kind
from eventlens.intake.formats import open_tables

DAY = pd.Timestamp("2024-03-13")
ORDERS = {
    "Online Retail": """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,CustomerID
        1,85A,Tea,5,2024-03-13,7.0
        C2,85A,Tea,-3,2024-03-14,7.0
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


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (
            "amazon-order-id,purchase-date,buyer-email,sku,product-name,quantity-shipped",
            "1,D,7,s,Tea,2",
        ),
        (
            "Sale Date,Item Name,Buyer,Quantity,Transaction ID,Listing ID,Order ID",
            "D,Tea,7,2,t,l,1",
        ),
        (
            "id,Created date (UTC),Amount,Amount Refunded,Description,Status,Customer ID",
            "1,D,9,0,Tea,Paid,7|2,D,9,0,Mug,Failed,7",
        ),
        (
            "order_id,customer_id,customer_unique_id,order_status,order_purchase_timestamp,product_id",
            "1,c,7,delivered,D,Tea|2,d,7,unavailable,D,Mug",
        ),
        (
            "event_date,event_timestamp,event_name,user_id,user_pseudo_id,"
            "ecommerce.transaction_id,items.item_name,items.quantity",
            "20240313,1710288000000000,purchase,,7,1,Tea,2|20240313,1710288000000000,view_item,,7,,Mug,",
        ),
        ("user_id:token,order_id:token,item_id:token,timestamp:float", "7,1,Tea,1710288000"),
        ("Kundennummer,Bestellnummer,Bestelldatum,Artikel,Menge", "7,1,D,Tea,2"),
        ("Client,N° de commande,Date de commande,Produit,Quantité", "7,1,D,Tea,2"),
        ("ID Cliente,Número de pedido,Fecha,Artículo,Cantidad", "7,1,D,Tea,2"),
    ],
)
def test_more_order_exports(file, header, rows):
    path = file(f"{header}\n" + rows.replace("|", "\n").replace("D,", "2024-03-13,"))
    table = read(path, "orders").table
    assert table.iloc[:, :4].to_numpy().tolist() == [["7", "1", DAY, "Tea"]]
    assert likely_kind(open_tables([path], Options())) == "orders"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("alarm_id,device_id,start_timestamp,end_timestamp", "m,s,1,2"),
        ("Severity,Alarm Name,Alarm Source,Occurred On,Cleared On", "Major,m,s,1,2"),
        ("Node,AlertGroup,FirstOccurrence,LastOccurrence", "s,m,1,2"),
        ("startsAt,labels.alertname,labels.instance", "1,m,s"),
        ("Time,Severity,Recovery time,Host,Problem", "1,High,2,s,m"),
        ("time,host,service", "1,s,m"),
        ("time,hostname,message", "1,s,m"),
        ("@timestamp,host.name,event.code,event.type", "1,s,m,info"),
        ("TimeCreated,Id,LevelDisplayName,ProviderName,MachineName", "1,,Error,m,s"),
        ("event_timestamp,event_name,user_pseudo_id", "1,m,s"),
        ("user_id:token,item_id:token,timestamp:float,session_id:token", "u,m,1,s"),
        ("Fall-ID,Zeitstempel,Aktivität", "s,1,m"),
        ("Dossier,Horodatage,Événement", "s,1,m"),
        ("Caso,Fecha y hora,Actividad", "s,1,m"),
        ("cascade,time,host", "s,1,m"),
        ("user,time,host", "s,1,m"),
    ],
)
def test_more_logs(file, header, row):
    path = file(f"{header}\n{row}\n")
    assert read(path, "events").table.iloc[0].tolist()[:3] == ["s", 1, "m"]
    assert likely_kind(open_tables([path], Options())) == "events"


def test_an_idle_gap_keeps_its_meaning_beside_a_host(imports):
    table = imports("time,host,alarm\n1,a,x\n2,b,y\n", idle_gap=5).table
    assert list(table["sequence_id"]) == ["1", "1"]


@pytest.mark.parametrize(
    ("rows", "first"), [("markers", "belts Ohio"), ("sequences", "Ohio belts")]
)
def test_a_wide_table(imports, rows, first):
    text = "state,region,belts,lottery\nOhio,N,1986,1974\nUtah,W,1985,\nIowa,N,NA,-\n"
    with pytest.raises(IntakeError, match="--wide-rows markers"):
        imports(text)
    table = imports(text, wide_rows=rows).table
    assert list(table["time"]) == [1986, 1974, 1985]
    assert f"{table['sequence_id'][0]} {table['marker'][0]}" == first


def test_read_guesses_the_kind_from_the_content_and_says_so(eventlens, file):
    path = file("Wer,Wann,Was\n7,2024-03-13,12.50 €\n")
    printed = eventlens("read", path, "--customer", "Wer", "--time", "Wann")
    assert printed.out.startswith("customer_id")
    assert "It seems to be an order history" in printed.err


def test_a_number_beside_the_dates_of_a_wide_table_is_no_time(imports):
    imported = imports("Patient,Age,In,Out\np,40,2024-03-13,2024-03-14", wide_rows="sequences")
    assert imported.table[["marker", "Age"]].to_numpy().tolist() == [["In", "40"], ["Out", "40"]]
