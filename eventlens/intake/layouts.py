"""The names under which columns arrive: those of well-known exports, and common ones.

A role is what a column means to Eventlens, and a field of `Options`. Names are compared by `key`,
and listed best first.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

from eventlens.intake.options import Kind


def key(name: str) -> str:
    """A header without its case, spacing, punctuation and bracketed unit."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$|[\W_]", "", folded.replace("#", "no"))


def _and_ids(nouns: str) -> str:
    return " ".join(f"{noun} {noun}name {noun}id" for noun in nouns.split())


_PEOPLE = _and_ids("user customer visitor account patient member actor")
_TIME = (
    "time timestamp timetimestamp datetime eventtime eventtimestamp date eventdate starttime "
    "starttimestamp completetimestamp occurredat createdat created ts t unixtime epoch day year"
)
_TIME_OF_DAY = "timeofday time ordertime eventtime transactiontime clock"

COMMON: Mapping[Kind, Mapping[str, str]] = {
    # A user is the marker of a cascade, and the sequence of a click log. So the marker is
    # guessed first, and takes the user only if nothing else will do.
    "events": {
        "time": _TIME,
        "time_of_day": _TIME_OF_DAY,
        "marker": "marker markername markerid mark activity activityname conceptname eventtype "
        f"eventname event {_and_ids('node action alert alarm service page item product')} "
        f"url site host state type {_PEOPLE} eventid",
        "sequence": "sequenceid sequence seqid caseconceptname "
        + " ".join(f"{noun}id {noun}" for noun in ("cascade", "case", "session", "trace"))
        + f" seq {_and_ids('incident episode thread policy meme ticket journey')} {_PEOPLE}",
    },
    "orders": {
        "customer": "customerid customer customerno customernumber customerkey custid userid user "
        "householdid householdkey household membernumber memberid member clientid client "
        "shopperid buyerid buyer accountid customeremail email billingemail customername",
        "time": "orderdate invoicedate transactiondate purchasedate ordertimestamp "
        f"transactiontimestamp orderedat {_TIME} ordertime",
        "time_of_day": _TIME_OF_DAY,
        "order": "orderid order invoiceno invoice invoiceid invoicenumber basketid basket "
        "transactionid transaction transactionno receiptid receipt receiptno orderno ordernumber",
        "item": "item itemname productname product itemdescription productdescription "
        "producttitle lineitemname article description itemid productid articleid sku stockcode",
        "category": "category categoryname productcategory itemcategory aisle commoditydesc "
        "producttype department subcategory categoryid aisleid",
        "quantity": "quantity qty itemquantity lineitemquantity units",
        "order_number": "ordernumber ordernum",
        "days_since_prior": "dayssincepriororder dayssinceprior dayssincepreviousorder "
        "dayssincelastorder gapdays",
    },
}
# Where no common name is there, the only header with one of these words takes the role.
WORDS = {
    "time": "date|datetime|time|timestamp",
    "quantity": "quantity|qty",
    "category": "category",
}
EDGE_ENDS = {
    "source": "source src from fromnodeid sourceid sourcenode parent cause u",
    "target": "target dst to tonodeid targetid targetnode destination child effect v",
}
STATUS_COLUMNS = "status orderstatus financialstatus poststatus"
# The reason for dropping an order -> the columns that say so, and what they then hold.
UNSOLD = {
    "cancelled": {
        STATUS_COLUMNS: "(wc-)?(cancell?ed|void(ed)?|failed|trash)",
        "cancelledat canceledat": r".*[1-9].*",
    },
    "a return": {STATUS_COLUMNS: "(wc-)?(refunded|returned)"},
}


@dataclass(frozen=True)
class Layout:
    """An export that is known by its `signature`. Its `names` go before the common ones."""

    title: str
    kind: Kind
    signature: str
    names: Mapping[str, str] = field(default_factory=dict)
    cancelled_order: str | None = None  # A pattern for the ids of cancelled orders.
    guest: str | None = None  # The customer id that stands for nobody.


_WOOCOMMERCE = {
    "customer": "email billingemail customeremail customerid customeruser customeruserid",
    "order": "orderid ordernumber",
}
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
    Layout("WooCommerce", "orders", "ordernumber orderstatus itemname", _WOOCOMMERCE, guest="0"),
    Layout("WooCommerce", "orders", "orderid billingemail", _WOOCOMMERCE, guest="0"),
    Layout("dunnhumby", "orders", "householdkey basketid productid"),
    Layout("dunnhumby", "orders", "householdid basketid productid"),
    Layout("Superstore", "orders", "orderid customerid shipmode subcategory"),
    Layout("process mining", "events", "caseconceptname conceptname"),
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
