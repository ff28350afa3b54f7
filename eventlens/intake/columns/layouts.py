"""The few exports that are known by their columns, for what neither headers nor contents tell."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from eventlens.intake.columns.recognition import key
from eventlens.intake.options import Kind


@dataclass(frozen=True)
class Layout:
    """An export that has all the headers of `signature`."""

    title: str
    kind: Kind
    signature: str
    names: Mapping[str, str] = field(default_factory=dict)  # A role -> its headers, best first.
    cancelled_order: str | None = None  # A pattern for the ids of cancelled orders.
    unpaid: str | None = None  # A pattern for statuses that mean "not paid" in this export only.
    marker: str | None = None  # The columns that make a marker together.


_HELD = "pending|on[- ]hold"
_BY_EMAIL = {"customer": "email billingemail customeremail"}
_GA4 = {"time": "eventtimestamp", "customer": "userpseudoid", "sequence": "sessionid userpseudoid"}
_EVENT_VIEWER = {
    "dateandtime": "source eventid",
    "datumunduhrzeit": "quelle ereignisid",
    "dateetheure": "source iddelevenement",
    "fechayhora": "origen iddelevento",
    "dataeora": "origine idevento",
}
_LAYOUTS = (
    Layout("Instacart", "orders", "userid orderid productid dayssincepriororder"),
    Layout("Online Retail", "orders", "invoiceno stockcode", cancelled_order=r"C\d+"),
    Layout("Online Retail II", "orders", "invoice stockcode", cancelled_order=r"C\d+"),
    Layout("Shopify", "orders", "name lineitemname", {"order": "name", "customer": "email"}),
    Layout("Shopify", "orders", "id financialstatus createdat email", {"order": "id"}),
    Layout("WooCommerce", "orders", "id orderkey datecreated", {"order": "id"}, unpaid=_HELD),
    Layout("WooCommerce", "orders", "ordernumber orderstatus itemname", _BY_EMAIL, unpaid=_HELD),
    Layout("WooCommerce", "orders", "orderid billingemail", _BY_EMAIL, unpaid=_HELD),
    Layout("WooCommerce", "orders", "orderno customertype netsales", _BY_EMAIL, unpaid=_HELD),
    Layout("Amazon", "orders", "purchasedate amazonorderid", unpaid="pending"),
    Layout("Amazon", "orders", "purchasedate buyeremail orderid", unpaid="pending"),
    Layout("Amazon", "orders", "surveyresponseid asinisbn", {"customer": "surveyresponseid"}),
    Layout(
        "Stripe", "orders", "id amount amountrefunded", {"order": "id"}, None, "pending|uncap.*"
    ),
    Layout("Olist", "orders", "orderid orderpurchasetimestamp", unpaid="created|unavailable"),
    Layout("GA4", "orders", "userpseudoid eventtimestamp", _GA4),
    Layout("GA4", "events", "userpseudoid eventname", _GA4),
    Layout("process mining", "events", "caseconceptname conceptname", {"time": "timetimestamp"}),
    Layout("EasyTPP", "events", "timesincestart typeevent"),
    Layout("Elastic's common schema", "events", "timestamp eventaction", {"marker": "eventaction"}),
    Layout("Get-WinEvent", "events", "timecreated providername id", marker="providername id"),
    Layout("Get-EventLog", "events", "timegenerated source eventid", marker="source eventid"),
    *(
        Layout("Event Viewer", "events", f"{time} {marker}", {"time": time}, marker=marker)
        for time, marker in _EVENT_VIEWER.items()
    ),
)


def layout_of(columns: Iterable[str], kind: Kind) -> Layout | None:
    """The well-known export of this kind that has these columns, if there is one."""
    keys = set(map(key, columns))
    fitting = (each for each in _LAYOUTS if keys.issuperset(each.signature.split()))
    return next((each for each in fitting if each.kind == kind), None)
