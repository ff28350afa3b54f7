"""Well-known exports, each known by a few of its columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from eventlens.intake.columns.names import COMMON, EDGE_ENDS, key
from eventlens.intake.options import Kind


@dataclass(frozen=True)
class Layout:
    """An export that is known by its `signature`. Its `names` go before the common ones."""

    title: str
    kind: Kind
    signature: str
    names: Mapping[str, str] = field(default_factory=dict)
    cancelled_order: str | None = None  # A pattern for the ids of cancelled orders.
    guest: str | None = None  # The customer id that stands for nobody.
    unpaid: str | None = None  # A pattern for statuses that mean "not paid" in this export only.
    marker: str | None = None  # The columns that make a marker together.


_HELD = "pending|on[- ]hold"


def _woocommerce(signature: str) -> Layout:
    names = {
        "customer": "email billingemail customeremail customerid customeruser customeruserid",
        "order": "orderid ordernumber",
    }
    return Layout("WooCommerce", "orders", signature, names, guest="0", unpaid=_HELD)


def _event_viewer(time: str, marker: str) -> Layout:
    return Layout("Event Viewer", "events", f"{time} {marker}", {"time": time}, marker=marker)


_AMAZON = {"order": "amazonorderid", "quantity": "quantitypurchased quantityshipped"}
_WOO_API = {"order": "id", "time": "datecreated"}
_STRIPE = {"order": "id", "time": "createddate created"}
_GA4 = {"time": "eventtimestamp", "order": "ecommercetransactionid", "marker": "eventname"}
_ELASTIC = {"time": "timestamp", "marker": "eventaction eventcode", "sequence": "traceid"}
LAYOUTS = (
    Layout("Instacart", "orders", "userid orderid productid dayssincepriororder"),
    Layout("Online Retail", "orders", "invoiceno stockcode", cancelled_order=r"C\d+"),
    Layout("Online Retail II", "orders", "invoice stockcode", cancelled_order=r"C\d+"),
    Layout(
        "Shopify",
        "orders",
        "name lineitemname",
        {"customer": "email", "order": "name", "time": "createdat", "item": "lineitemname"},
    ),
    Layout("Shopify", "orders", "id financialstatus createdat email", {"order": "id"}),
    Layout("WooCommerce", "orders", "id orderkey datecreated", _WOO_API, guest="0", unpaid=_HELD),
    _woocommerce("ordernumber orderstatus itemname"),
    _woocommerce("orderid billingemail"),
    _woocommerce("orderno customertype netsales"),
    Layout("dunnhumby", "orders", "householdkey basketid productid"),
    Layout("dunnhumby", "orders", "householdid basketid productid"),
    Layout("Superstore", "orders", "orderid customerid shipmode subcategory"),
    Layout("Amazon", "orders", "purchasedate amazonorderid", _AMAZON, unpaid="pending"),
    Layout("Amazon", "orders", "purchasedate buyeremail orderid", _AMAZON, unpaid="pending"),
    Layout(
        "Amazon's purchase histories",
        "orders",
        "surveyresponseid asinisbn",
        {"customer": "surveyresponseid", "item": "title", "item_code": "asinisbn"},
    ),
    Layout(
        "Amazon's reviews",
        "orders",
        "reviewerid asin unixreviewtime",
        {"customer": "reviewerid", "time": "unixreviewtime"},
    ),
    Layout("Etsy", "orders", "saledate listingid", {"time": "saledate", "item_code": "listingid"}),
    Layout("Etsy", "orders", "saledate buyeruserid", {"customer": "buyeruserid"}),
    Layout("Stripe", "orders", "id amount amountrefunded", _STRIPE, unpaid="pending|uncaptured"),
    Layout(
        "Olist",
        "orders",
        "orderid orderpurchasetimestamp",
        {"category": "productcategorynameenglish productcategoryname"},
        unpaid="created|unavailable",
    ),
    Layout("GA4", "orders", "userpseudoid eventtimestamp", _GA4 | {"customer": "userpseudoid"}),
    Layout("process mining", "events", "caseconceptname conceptname", {"time": "timetimestamp"}),
    Layout(
        "GA4", "events", "userpseudoid eventname", _GA4 | {"sequence": "sessionid userpseudoid"}
    ),
    Layout("Elastic's common schema", "events", "timestamp eventaction", _ELASTIC),
    Layout("Elastic's common schema", "events", "timestamp eventcode hostname", _ELASTIC),
    Layout(
        "EasyTPP",
        "events",
        "timesincestart typeevent",
        {"time": "timesincestart", "marker": "typeevent"},
    ),
    Layout("Get-WinEvent", "events", "timecreated providername id", marker="providername id"),
    Layout(
        "Get-EventLog",
        "events",
        "timegenerated machinename source eventid",
        {"sequence": "machinename"},
        marker="source eventid",
    ),
    Layout("Netcool", "events", "node alertgroup firstoccurrence", {"marker": "alertgroup"}),
    _event_viewer("dateandtime", "source eventid"),
    _event_viewer("datumunduhrzeit", "quelle ereignisid"),
    _event_viewer("dateetheure", "source iddelevenement"),
    _event_viewer("fechayhora", "origen iddelevento"),
    _event_viewer("dataeora", "origine idevento"),
)

KNOWN = frozenset(
    " ".join(
        [
            *(names for roles in COMMON.values() for names in roles.values()),
            *(layout.signature for layout in LAYOUTS),
            *EDGE_ENDS.values(),
        ]
    ).split()
)


def layout_of(columns: Iterable[str], kind: Kind) -> Layout | None:
    keys = set(map(key, columns))
    fitting = (each for each in LAYOUTS if keys.issuperset(each.signature.split()))
    return next((each for each in fitting if each.kind == kind), None)
