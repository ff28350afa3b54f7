"""Invented rows in the columns of other systems' exports, each given as `header=contents, ...`."""

from functools import cache

import numpy as np
import pandas as pd

START = pd.Timestamp("2025-03-13")
FIRST = ["Ada", "Ben", "Cleo", "Dev", "Eva", "Finn", "Gus", "Hana", "Ivo"]
LAST = ["Reed", "Shaw", "Tran", "Uhl", "Voss", "Webb", "Young"]
GOODS = [f"{a} {b}" for a in ("Green", "Black", "Wild", "Plain") for b in ("tea", "jam", "rice")]
TOWNS = ["Leeds", "York", "Bath", "Hull"]
STEPS = ["Register", "Check papers", "Ask for more", "Assess", "Decide", "Notify", "Archive"]
ALARMS = ["Link down", "Fan failed", "High CPU", "Power lost", "Door open", "Disk full", "No sync"]


def _pick(values, places):
    return np.array(values)[np.asarray(places) % len(values)]


def _codes(numbers, salt=1):
    return [f"{(it + 1) * salt * 0x9E3779B97F4A7C15 % 16**12:012x}" for it in map(int, numbers)]


def _times(moments, rng):
    later = moments + pd.to_timedelta(rng.integers(60, 3000, len(moments)), "s")
    return {
        "moment": moments,
        "day": moments.strftime("%Y-%m-%d"),
        "dotted": moments.strftime("%d.%m.%Y"),
        "packed": moments.strftime("%Y%m%d"),
        "clock": moments.strftime("%H:%M:%S"),
        "unix": moments.as_unit("s").astype(int),
        "millis": moments.as_unit("ms").astype(int),
        "later": later,
        "latest": later + pd.Timedelta(hours=3),
        "shipped": (moments + pd.to_timedelta(rng.integers(1, 5, len(moments)), "D")).date,
        "due": (moments + pd.Timedelta(days=30)).date,
        "exported": pd.Timestamp("2025-12-01 08:00"),
        "blank": "",
        "null": "NULL",
        "zero": 0,
        "one": 1,
        "same": "Main",
    }


@cache
def shop(seed=0, orders=70):
    """A row for each order line."""
    rng = np.random.default_rng(seed)
    moments = START + pd.to_timedelta(np.sort(rng.integers(0, orders * 90_000, orders)), "s")
    who, numbers = rng.integers(0, min(60, orders // 4), orders), np.arange(orders)
    heads = pd.DataFrame(_times(moments, rng)).assign(
        order=5001 + numbers,
        invoice=[f"INV-{it:04}" for it in numbers],
        order_key=_codes(numbers),
        payment=_codes(numbers, 7),
        customer=301 + who,
        account=[f"C{it:04}" for it in who],
        first=_pick(FIRST, who),
        last=_pick(LAST, who),
        name=_pick(FIRST, who) + " " + _pick(LAST, who),
        email=[f"buyer{it}@example.com" for it in who],
        phone=[f"+1202555{it:04}" for it in who],
        town=_pick(TOWNS, who),
        zip=10_000 + 37 * (who % 11),
        age=20 + 7 * who % 40,
        born=(START - pd.to_timedelta(9000 + 211 * who, "D")).date,
        joined=(START - pd.to_timedelta(20 + 31 * who, "D")).date,
        clerk=rng.choice(["Kim", "Lou", "Max"], orders),
        store=rng.integers(1, 4, orders),
        method=rng.choice(["Card", "Cash", "PayPal"], orders),
        postage=rng.choice([0, 3.9, 4.9], orders),
        status="Completed",
        currency="EUR",
    )
    baskets = [rng.permutation(len(GOODS))[:size] for size in rng.integers(1, 5, orders)]
    what = np.concatenate(baskets)
    lines = heads.loc[np.repeat(numbers, [*map(len, baskets)])].reset_index(drop=True)
    quantity, price = rng.choice([1, 1, 1, 2, 2, 3, 6], len(what)), 2.5 + 1.25 * what
    lines = lines.assign(
        line=90_001 + lines.index,
        line_key=_codes(lines.index, 3),
        position=lines.groupby("order").cumcount() + 1,
        item=_pick(GOODS, what),
        sku=[f"SK-{100 + it}" for it in what],
        product=7001 + what,
        category=_pick(["Drinks", "Spreads", "Grains"], what),
        brand=_pick(["Acme", "Birch", "Cedar", "Dune"], what // 3),
        weight=0.25 + 0.1 * (what % 5),
        stock=40 + 13 * what,
        quantity=quantity,
        price=price,
        listed=price + 2,
        cost=(0.6 * price).round(2),
        amount=price * quantity,
        cents=(100 * price * quantity).astype(int),
        tax=(0.2 * price * quantity).round(2),
        margin=(0.4 * price * quantity).round(2),
    )
    total = lines.groupby("order")["amount"].transform("sum")
    return lines.assign(total=total, with_postage=total + lines["postage"])


@cache
def process(seed=0, cases=30):
    """A row for each step of a case. Cases overlap in time."""
    rng = np.random.default_rng(seed)
    paths = [[0, *np.flatnonzero(rng.random(6) < 0.7) + 1] for _ in range(cases)]
    step, case = np.concatenate(paths), np.repeat(np.arange(cases), [*map(len, paths)])
    seconds = 40_000 * case + 9000 * step + rng.integers(0, 9000, len(step))
    rows = pd.DataFrame(_times(START + pd.to_timedelta(seconds, "s"), rng)).assign(
        sequence=[f"R-{1000 + it}" for it in case],
        number=88_000 + case,
        marker=_pick(STEPS, step),
        code=10 * step + 10,
        previous=_pick(["", *STEPS], step),
        clerk=rng.choice(FIRST, len(step)),
        team=_pick(["Front", "Back"], step // 4),
        town=_pick(TOWNS, case),
        client=_pick(LAST, case),
        opened=START + pd.to_timedelta(40_000 * case, "s"),
        priority=_pick(["Low", "High", "Medium"], case),
        value=100 + 12.5 * (7 * case % 23),
        seconds=rng.integers(5, 4000, len(step)),
    )
    rows = rows.sort_values("moment", ignore_index=True)
    return rows.assign(row=rows.index + 1, key=_codes(rows.index))


@cache
def alarms(seed=0, count=150):
    """A row for each alarm of a device, or for each page that a user saw."""
    rng = np.random.default_rng(seed)
    moments = START + pd.to_timedelta(rng.integers(1, 9000, count).cumsum(), "s")
    what, where = rng.integers(0, len(ALARMS), count), rng.integers(0, 9, count)
    return pd.DataFrame(_times(moments, rng)).assign(
        row=np.arange(count) + 1,
        key=_codes(range(count)),
        sequence=[f"sw-{it:02}" for it in where],
        number=400 + where,
        address=[f"10.0.0.{it}" for it in where],
        town=_pick(TOWNS, where),
        marker=_pick(ALARMS, what),
        code=4100 + what,
        message=[f"{ALARMS[it]} on slot {rng.integers(999)} of rack 2" for it in what],
        severity=_pick(["Critical", "Major", "Minor"], what),
        level=what % 3 + 1,
        team=_pick(["Network", "Power"], what),
        clerk=rng.choice(FIRST[:3], count),
        value=rng.normal(50, 9, count).round(1),
        seconds=rng.integers(5, 4000, count),
        flag=rng.choice(["true", "false"], count),
    )


def export(rows, columns):
    """The table with these columns."""
    pairs = (each.strip().rsplit("=", 1) for each in columns.split(","))
    return pd.DataFrame({header: rows[contents] for header, contents in pairs})


SHOPS = {
    "Square": """Date=day, Time=clock, Category=category, Item=item, Qty=quantity,
        Price Point Name=same, SKU=sku, Modifiers Applied=blank, Gross Sales=amount, Discounts=zero,
        Net Sales=amount, Tax=tax, Transaction ID=order_key, Payment ID=payment, Device Name=same,
        Location=same, Customer ID=account, Customer Name=name, Customer Reference ID=blank,
        Count=quantity, Employee=clerk""",
    "Xero": """*ContactName=name, EmailAddress=email, POCity=town, *InvoiceNumber=invoice,
        Reference=blank, *InvoiceDate=day, *DueDate=due, Total=total, InventoryItemCode=sku,
        *Description=item, *Quantity=quantity, *UnitAmount=price, Discount=blank, *AccountCode=one,
        TaxAmount=tax, Currency=currency""",
    "eBay": """Sales Record Number=order, Order Number=invoice, Buyer Username=account,
        Buyer Name=name, Buyer City=town, Item Number=product, Item Title=item, Custom Label=sku,
        Quantity=quantity, Sold For=price, Shipping And Handling=postage, Total Price=with_postage,
        Sale Date=day, Paid On Date=day, Shipped On Date=shipped, Transaction ID=line""",
    "SAP": """VBELN=order, POSNR=position, ERDAT=packed, KUNNR=customer, MATNR=product, ARKTX=item,
        KWMENG=quantity, NETWR=amount, WAERK=currency, WERKS=store""",
    "Business Central": """Document No.=invoice, Line No.=position, Sell-to Customer No.=account,
        Type=same, No.=product, Description=item, Quantity=quantity, Unit Price=price,
        Line Amount=amount, Unit Cost=cost, Posting Date=day, Shipment Date=shipped""",
    "NetSuite": """Internal ID=order, Date=day, Document Number=invoice, Name=name, Item=item,
        Quantity=quantity, Item Rate=price, Amount=amount, Sales Rep=clerk""",
    "SAP Business One": """DocEntry=order, DocNum=invoice, DocDate=day, DocDueDate=due,
        CardCode=account, CardName=name, ItemCode=sku, Dscription=item, Quantity=quantity,
        Price=price, LineTotal=amount, DocTotal=total""",
    "Sage": """Account Ref=account, Invoice Number=order, Invoice Date=day, Stock Code=sku,
        Description=item, Qty Order=quantity, Net Amount=amount, Tax Amount=tax""",
    "Lightspeed": """Sale ID=order, Line ID=line, Completed Date=moment, Customer=name,
        Description=item, Qty=quantity, Retail=listed, Subtotal=amount, Cost=cost, Profit=margin""",
    "Salesforce": """Id=line_key, OrderId=order_key, Order.AccountId=account,
        Order.EffectiveDate=day, Product2Id=sku, Product2.Name=item, Quantity=quantity,
        ListPrice=listed, UnitPrice=price, CreatedDate=exported""",
    "AdventureWorks": """SalesOrderID=order, SalesOrderDetailID=line, OrderDate=day, DueDate=due,
        ShipDate=shipped, CustomerID=customer, SalesPersonID=store, ProductID=product,
        OrderQty=quantity, UnitPrice=price, UnitPriceDiscount=zero, LineTotal=amount,
        ModifiedDate=day""",
    "a warehouse": """sales_key=line, date_key=packed, customer_key=customer, product_key=product,
        store_key=store, ticket_number=order, Units Sold=quantity, ext_sales_price=amount""",
    "Wix": """Order number=order, Date created=day, Time=clock, Total order quantity=store,
        Contact email=email, Item=item, SKU=sku, Qty=quantity, Price=price, Weight=weight,
        Recipient name=name, Total=with_postage""",
    "Squarespace": """Order ID=order, Email=email, Paid at=later, Fulfilled at=shipped,
        Subtotal=total, Shipping=postage, Total=with_postage, Created at=moment,
        Lineitem quantity=quantity, Lineitem name=item, Lineitem price=price, Lineitem sku=sku,
        Billing Name=name""",
    "a malls' survey": """invoice_no=invoice, customer_id=account, age=age, category=category,
        product=item, quantity=quantity, price=amount, payment_method=method, invoice_date=day""",
    "a loyalty card": """CARD_NBR=customer, STORE_NBR=store, DATE=day, TXN_ID=order,
        PROD_NBR=product, PROD_NAME=item, PROD_QTY=quantity, TOT_SALES=amount""",
    "Ta-Feng": """TRANSACTION_DT=day, CUSTOMER_ID=customer, AGE_GROUP=age, PIN_CODE=zip,
        PRODUCT_ID=product, AMOUNT=quantity, ASSET=cost, SALES_PRICE=amount""",
    "a pharmacy": """Rx Number=line, Fill Date=day, Patient ID=customer, Date of Birth=born,
        Drug Name=item, NDC=product, Qty Dispensed=quantity, Total Price=amount""",
    "a club": """Member=name, Member since=joined, Visit=moment, Treatment=item, Therapist=clerk,
        Paid=amount""",
    "a wholesaler": """Ship Date=shipped, Booked=day, Sold To=name, Ship To City=town, SO #=order,
        Part=sku, Cases=quantity, Ext Price=amount, Rep=clerk""",
    "row numbers as ids": """order_id=line, basket_ref=invoice, user_id=customer, created=moment,
        sku=sku, qty=quantity, price_in_cents=cents""",
    "a name that is the shop's": """Name=same, Ref=invoice, Billed to=name, When=moment,
        Product=item, No. of units=quantity, Selling Price=price, MRP=listed""",
    "German": """Rechnungsnr.=order, Pos.=position, Belegdatum=dotted, Lieferdatum=shipped,
        Kd.-Nr.=customer, Firma=name, Art.-Nr.=product, Bezeichnung=item, Menge=quantity,
        Einzelpreis=price, Gesamtpreis=amount, MwSt.=tax""",
    "French": """N° facture=invoice, Date facture=day, Échéance=due, Code tiers=account,
        Réf. article=sku, Désignation=item, Qté=quantity, PU HT=price, Montant HT=amount,
        TVA=tax""",
    "Spanish": """Folio=order, Fecha de emisión=day, RFC=account, Razón social=name, Clave=sku,
        Concepto=item, Cant.=quantity, Valor unitario=price, Importe=amount, Vendedor=clerk""",
    "Dutch": """Factuurnummer=invoice, Factuurdatum=day, Debiteur=name, Omschrijving=item,
        Aantal=quantity, Bedrag=amount, Btw=tax""",
    "Polish": """Nr faktury=invoice, Data sprzedaży=day, Kontrahent=name, Towar=item,
        Ilość=quantity, Cena netto=price, Wartość netto=amount""",
    "Turkish": """Sipariş No=order, Sipariş Tarihi=moment, Müşteri=name, Şehir=town, Ürün=item,
        Adet=quantity, Birim Fiyat=price, Tutar=amount""",
    "Japanese": """伝票番号=order, 売上日=day, 得意先コード=customer, 商品名=item, 数量=quantity,
        単価=price, 金額=amount""",
}
PROCESSES = {
    "Celonis": """_CASE_KEY=sequence, ACTIVITY_EN=marker, EVENTTIME=moment, _SORTING=code,
        USER_NAME=clerk""",
    "Camunda": """ID_=key, PROC_DEF_KEY_=same, PROC_INST_ID_=sequence, ACT_ID_=code,
        ACT_NAME_=marker, ASSIGNEE_=clerk, START_TIME_=moment, END_TIME_=later,
        DURATION_=seconds""",
    "ServiceNow": """number=sequence, incident_state=marker, caller_id=client, opened_at=opened,
        sys_updated_by=clerk, sys_updated_at=moment, location=town, priority=priority,
        assignment_group=team""",
    "Jira's changes": """Issue key=sequence, Created=opened, Changed=moment, Author=clerk,
        Field=same, From=previous, To=marker, Priority=priority""",
    "Salesforce's history": """Id=key, OpportunityId=sequence, StageName=marker, Amount=value,
        CloseDate=due, CreatedById=clerk, CreatedDate=moment""",
    "an order's statuses": """history_id=row, order_id=number, status=marker, changed_by=clerk,
        date_added=moment""",
    "parcels": """Tracking Number=sequence, Scan Date=day, Scan Time=clock, Scan Description=marker,
        Facility=town, Weight=value""",
    "a factory": """Work Order=number, Operation=marker, Operator=clerk, Start=moment, Finish=later,
        Qty Completed=code, Part=client""",
    "a hospital": """ENCOUNTER=sequence, PATIENT=client, START=moment, STOP=later, CODE=code,
        DESCRIPTION=marker, BASE_COST=value""",
    "loans": """Application=sequence, Milestone=marker, Reached=moment, Officer=clerk,
        Loan amount=value, Branch=town""",
    "purchasing": """PO Number=number, Vendor=client, Activity=marker, Timestamp=moment,
        Amount=value, User=clerk""",
    "order to cash": """Order ID=number, Customer=client, Status=marker, Status Date=moment,
        Order Value=value""",
    "lots": """Lot=sequence, Step=marker, Equipment=clerk, Track In=moment, Track Out=later,
        Product=client, Qty=code""",
    "Airflow": """dag_id=same, task_id=marker, run_id=sequence, start_date=moment, end_date=later,
        duration=seconds, hostname=clerk""",
    "Swedish": "Ärende=number, Händelse=marker, Tidpunkt=moment, Handläggare=clerk, Ort=town",
}
ALARM_LISTS = {
    "a console": """Alarm ID=row, Severity=severity, Alarm Name=marker, NE Name=sequence,
        Raised On=moment, Cleared On=later, Acknowledged By=clerk, Site=town""",
    "Zabbix": """eventid=row, clock=unix, r_clock=blank, host=sequence, name=marker, severity=level,
        acknowledged=flag""",
    "Opsgenie": """Alert ID=key, TinyID=row, Alias=key, Message=marker, Status=same,
        Entity=sequence, CreatedAt=millis, UpdatedAt=later, Count=one, Owner=clerk, Teams=team""",
    "SolarWinds": """AlertHistoryID=row, EventType=zero, TimeStamp=moment, Name=marker,
        EntityCaption=sequence, Severity=level""",
    "FactoryTalk": """EventID=key, EventType=one, SourceName=sequence, ConditionName=marker,
        EventTimeStamp=moment, Severity=level, InputValue=value, Acked=flag""",
    "CloudTrail": """eventID=key, eventTime=moment, eventSource=team, eventName=marker,
        awsRegion=same, userIdentity.userName=sequence, eventType=same, readOnly=flag""",
    "Suricata": """timestamp=moment, flow_id=key, event_type=same, src_ip=address, src_port=seconds,
        alert.signature_id=code, alert.signature=marker, alert.severity=level""",
    "Moodle": """Time=moment, User full name=sequence, Affected user=blank, Component=team,
        Event name=marker, Description=message, Origin=same, IP address=address""",
    "Mixpanel": "event=marker, time=unix, distinct_id=sequence, $insert_id=key, $city=town",
    "Amplitude": """amplitude_id=number, event_id=row, event_type=marker, server_upload_time=later,
        event_time=moment, city=town, revenue=blank""",
    "downtime": """Line=sequence, Shift=clerk, Stopped=moment, Restarted=later,
        Downtime Reason=marker, Minutes=seconds, Cost=value""",
    "a fleet": """Unit=sequence, Fault Code=null, Fault Description=marker, Logged=moment,
        Odometer=seconds, Driver=clerk""",
    "badges": "Badge=number, Door=marker, Swiped=moment, Granted=flag, Department=town",
    "an empty time": """timestamp=blank, received=moment, device=sequence, type=same, text=marker,
        level=severity""",
    "Italian": """Progressivo=row, Inizio=moment, Fine=later, Macchina=sequence, Allarme=marker,
        Durata=seconds""",
}
