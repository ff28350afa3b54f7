"""What a column is known by: its name, the export that it belongs to, and what it holds.

A role is what a column means to Eventlens, and a field of `Options`. Names are compared by `key`,
and listed best first, in English and then in German, French and Spanish. A new name goes last, so
that a file which was read keeps its meaning. What a column holds is judged by a sample.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from eventlens.intake.options import Kind
from eventlens.intake.raw_table import TextColumn, matches

_DECORATION = re.compile(r"(?<=.)[(\[][^()\[\]]*[)\]]\s*$|:(token|float)(_seq)?$|[\W_]")


def _and_ids(nouns: str) -> str:
    return " ".join(f"{noun} {noun}name {noun}id" for noun in nouns.split())


PEOPLE = _and_ids("user customer visitor account patient member actor")
_PEOPLE_ABROAD = _and_ids("benutzer nutzer kunde utilisateur usuario cliente")
HOSTS = _and_ids("host device server machine equipment asset sensor ne node computer instance") + (
    " networkelement alarmsource managedobject rechner gerat gerateid maschine anlage hote "
    "appareil equipement serveur dispositivo equipo servidor maquina"
)
_TIME = (
    "time timestamp timetimestamp datetime eventtime eventtimestamp date eventdate starttime "
    "starttimestamp completetimestamp occurredat createdat created ts t unixtime epoch day year"
)
_OTHER_TIMES = (
    "startdate dateandtime timecreated timegenerated occurredon firstoccurrence firstoccurred "
    "raisedat raisedtime alarmtime startsat zeitstempel zeitpunkt datumunduhrzeit datum zeit "
    "uhrzeit horodatage dateheure dateetheure heure fechahora fechayhora marcadetiempo fecha hora "
    "tiempo createdon timestamps times arrivaltimes"
)
_TIME_OF_DAY = (
    "timeofday time ordertime eventtime transactiontime clock uhrzeit zeit heure hora hour "
    "hhmm hhmmss ora"
)
ITEM_NAMES = (
    "item itemname productname product itemdescription productdescription producttitle "
    "lineitemname article description"
)
_OTHER_ITEM_NAMES = (
    "artikelbezeichnung artikelname artikel produktname produkt bezeichnung nomduproduit produit "
    "designation libelle nombredelproducto producto articulo descripcion itemtitle productservice "
    "artikeltext produktbezeichnung nomproduit nomarticle libelleproduit libellearticle "
    "nombreproducto nombredeproducto nombredelarticulo"
)
ITEM_CODES = (
    "itemid productid articleid sku stockcode itemcode productcode lineitemsku itemno itemnumber "
    "asin listingid ean upc barcode artikelnummer artikelnr produktid codeproduit codearticle "
    "refproduit idproduit codigoproducto codigodeproducto idproducto artnr "
    "produktnummer referenceproduit referencearticle iddeproducto codigoarticulo"
)
# The stages of an activity, as values.
COMPLETED = "complete[d]?|end(ed)?|finish(ed)?|stop(ped)?|done|succe(ss|eded)"
COMPLETED += "|ende|beendet|abgeschlossen|fertig|fin|terminée?|(termin|finaliz|complet)ad[oa]"
STARTED = "start(ed)?|begin|scheduled?|assign(ed)?|suspend(ed)?|resumed?|running|queued"
STARTED += "|in[ _-]?progress|beginn|gestartet|begonnen|début|démarrée?|en cours|inici(o|ad[oa])"
# And those of an alarm.
RAISED = "raised?|firing|problem|active|set|triggered|alarm|alm|open(ed)?|critical|major|minor"
RAISED += "|warning|on|down|gekommen|kommt|ein|apparition"
CLEARED = "clear(ed)?|resolved|recover(y|ed)|ok|closed?|ack(nowledged)?|rtn|inactive|normal|off|up"
CLEARED += "|gegangen|geht|quittiert|aus|disparition"
# Lists of items. Under the same names, exports also count them.
BASKETS = (
    "products items lineitems itemlist productlist basket produkte produits articles productos "
    "itemids productids skus productnames itemsordered itemspurchased positionen articulos"
)

COMMON: Mapping[Kind, Mapping[str, str]] = {
    # A user is the marker of a cascade, and the sequence of a click log. So the marker is
    # detected first, and takes the user only if nothing else will do.
    "events": {
        "time": f"{_TIME} {_OTHER_TIMES}",
        "time_of_day": _TIME_OF_DAY,
        "marker": "marker markername markerid mark activity activityname conceptname eventtype "
        f"eventname event {_and_ids('node action alert alarm service page item product')} "
        f"url site host state type {PEOPLE} eventid eventaction eventcode alarmtype alarmcode "
        "alerttype alertgroup probablecause problem errorcode task taskname aktivitat "
        "ereignis ereignistyp aktion meldung activite evenement typedevenement alarme alerte "
        f"actividad evento tipodeevento accion alarma alerta eventtemplate templateid "
        f"message {_PEOPLE_ABROAD} workflowmodelelement marks types tatigkeit arbeitsschritt "
        "nomdelactivite tache tarea nombredelaactividad msg logmessage rawmessage logline content",
        "sequence": "sequenceid sequence seqid caseconceptname "
        + " ".join(f"{noun}id {noun}" for noun in ("cascade", "case", "session", "trace"))
        + f" seq {_and_ids('incident episode thread policy meme ticket journey')} {PEOPLE} seqidx "
        "usersession fallid fall fallnummer vorgang vorgangsnummer sitzung sitzungsid idcas cas "
        f"dossier idsession idcaso caso sesion idsesion expediente {_PEOPLE_ABROAD} "
        "processinstanceid processinstance vorgangsid identifiantducas numerodedossier iddelcaso "
        "iddecaso",
    },
    "orders": {
        # Olist's `customer_id` changes with every order.
        "customer": "customeruniqueid customerid customer customerno customernumber customerkey "
        "custid userid user householdid householdkey household membernumber memberid member "
        "clientid client shopperid buyerid buyer accountid customeremail email billingemail "
        "customername buyeruserid buyeremail visitorid kundennummer kundennr kundenid kunde "
        "kundenname idclient numeroclient numerodeclient noclient nclient codeclient idcliente "
        "iddecliente iddelcliente clienteid codigocliente numerodecliente cliente kdnr "
        "buyerusername kaufer nomduclient identifiantclient acheteur nocliente ncliente "
        "nombredelcliente",
        "time": "orderdate invoicedate transactiondate purchasedate ordertimestamp "
        f"transactiontimestamp orderedat {_TIME} ordertime orderpurchasetimestamp saledate "
        "bestelldatum rechnungsdatum kaufdatum datedecommande datecommande datedachat "
        f"fechadepedido fechadelpedido fechapedido fechadecompra {_OTHER_TIMES}",
        "time_of_day": _TIME_OF_DAY,
        "order": "orderid order invoiceno invoice invoiceid invoicenumber basketid basket "
        "transactionid transaction transactionno receiptid receipt receiptno orderno ordernumber "
        "bestellnummer bestellnr bestellung auftragsnummer rechnungsnummer numerodecommande "
        "numerocommande nodecommande ndecommande ncommande idcommande commande facture "
        "numerodepedido numeropedido nodepedido idpedido iddepedido pedido factura bestnr "
        "nopedido npedido",
        "item": f"{ITEM_NAMES} itemid productid articleid sku stockcode {_OTHER_ITEM_NAMES} "
        f"{ITEM_CODES} {BASKETS}",
        "category": "category categoryname productcategory itemcategory aisle commoditydesc "
        "producttype department subcategory categoryid aisleid kategorie warengruppe categorie "
        "rayon categoria",
        "quantity": "quantity qty itemquantity lineitemquantity units quantityordered "
        "quantitypurchased qtyordered orderquantity orderqty menge anzahl stuckzahl quantite qte "
        "cantidad unidades uds",
        "price": "unitprice price lineitemprice itemprice itemcost priceeach priceperunit rate "
        "salesprice unitpricetaxincl einzelpreis preis prixunitaire prix preciounitario precio",
        "amount": "linetotal lineamount rowtotal itemtotal salesvalue amount sales netsales "
        "revenue value betrag umsatz montant importe",
        "total": "ordertotal total totalprice grandtotal totalamount ordertotalamount gesamt",
        "discount": "lineitemdiscount discountamount discount rabatt remise descuento",
        "refunded": "refundedamount amountrefunded",
        "currency": "currency currencycode ordercurrency wahrung devise moneda",
        "order_number": "ordernumber ordernum",
        "days_since_prior": "dayssincepriororder dayssinceprior dayssincepreviousorder "
        "dayssincelastorder gapdays",
    },
}
# The roles that go with an item, each with the names under which the item itself then stands.
ITEM_LABELS = {
    "item_code": (ITEM_CODES, f"{ITEM_NAMES} {_OTHER_ITEM_NAMES} title"),
    "item_name": (f"{ITEM_NAMES} {_OTHER_ITEM_NAMES} title", ITEM_CODES),
}
# When an alarm ended.
CLEAR_TIMES = (
    "cleared clearedat clearedon clearedtime cleartime cleartimestamp clearedtimestamp cleardate "
    "timecleared clearancetime timeoff offtime resolved resolvedat resolvedon resolvedtime "
    "resolutiontime recovered recoveredat recoverytime resettime rtntime endtimestamp timestampend "
    "endtime timeend enddatetime endsat endedat ended end enddate stoptime closedat closed "
    "gegangen zeitgegangen endzeit ende disparition datedefin heuredefin fechafin fechadefin fin"
)
# Where no common name is there, the only header with one of these words takes the role.
WORDS = {
    "time": "u?date|datetime|u?time|timestamp|dt|dat|[a-z]*(datum|zeit)|fecha",
    "quantity": "quantity|qty",
    "category": "category",
}
# But not with one of these.
OTHER_WORDS = {
    "time": "birth|signup|regist|joined",
    "quantity": "stock|onhand|available|return|refund|cancel",
}
EDGE_ENDS = {
    "source": "source src from fromnodeid sourceid sourcenode parent cause u",
    "target": "target dst to tonodeid targetid targetnode destination child effect v",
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
    unpaid: str | None = None  # A pattern for statuses that mean "not paid" in this export only.
    marker: str | None = None  # The columns that make a marker together.


def _woocommerce(signature: str) -> Layout:
    names = {
        "customer": "email billingemail customeremail customerid customeruser customeruserid",
        "order": "orderid ordernumber",
    }
    return Layout("WooCommerce", "orders", signature, names, guest="0", unpaid=_HELD)


def _event_viewer(time: str, marker: str) -> Layout:
    return Layout("Event Viewer", "events", f"{time} {marker}", {"time": time}, marker=marker)


_HELD = "pending|on[- ]hold"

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

_HALF = "[ \xa0\u202f]?([ap]\\.?[ \xa0]?m\\.?)?"
CLOCK = rf"\d\d?(:\d\d(:\d\d([.,:]\d+)?)?| ?[ap]m){_HALF} ?([a-z]{{1,4}})?([+-]\d\d:?\d\d)?"
NUMBER = r"[-+]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?"
DATE = r".*(\d[-/.]\d\d?[-/.]\d|\d[-/. ]+[a-zäçéû]{3,}[-/. ]+\d|[a-zäçéû]{3,}\.? +\d\d?,? +\d|年).*"
_MONTH, _DAY = r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
SHORT_DAY = rf"\d?\d{_MONTH}{_DAY}|{_DAY}{_MONTH}\d\d|{_MONTH}{_DAY}\d\d|[1-9]{_DAY}\d\d"
DAY_AS_DIGITS = rf"(19|20)\d\d{_MONTH}{_DAY}|{SHORT_DAY}"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_NAME, _NTH = r"[a-zäçéû]{3,}\.?", r"\d\d?(?:st|nd|rd|th|\.)?"
YEARLESS = (
    rf"^{WEEKDAY}(?P<day>{_NAME} +{_NTH}|{_NTH}[-/ ]{_NAME}|\d\d?[-/.]\d\d?\.?)"
    r"(?P<rest>[ ,@]+(?:at )?\d\d?[:.-]\d\d?(?:[:.,-]\d+)*(?: ?[a-z.]+)*(?: ?[+-][\d:]+)?|)$"
)
DOTTED_CLOCK = r"([01]?\d|2[0-4])(([.h-]| h )[0-5]\d([.-][0-5]\d([.,]\d+)?)?| ?h| uhr)"
# Workbooks and databases give a midnight to dates that have no time.
MIDNIGHT = r"[ T](00?:00(:00)?[.0]*|12:00(:00)? AM)$"

_SAMPLE, _SAMPLED_ROWS = 1000, 50_000
_UNIX_TIME = r"\d{9,19}([.,]\d+)?"
_MOMENT = r"\d{8}[t_]\d+z?|.*時.*|.{5,}\d:\d\d.*|.{8,}[ t_-]\d\d([.-]\d\d){2}.*"
_TIMELY = re.compile(r"date|time|stamp|datum|zeit|fecha|hora|heure|created|^(ts|t|day|year)$")

# Columns that say what kind of row each is.
LIFECYCLES = "lifecycletransition lifecycle transition eventlifecycle"
BEHAVIOURS = (
    "eventtype eventname event behavior behaviour behaviortype behaviourtype action actiontype "
    "interaction interactiontype ereignis ereignistyp aktion evenement typedevenement evento "
    "tipodeevento accion"
)


@lru_cache(4096)
def key(name: str) -> str:
    """A header without its case, accents, spacing, punctuation, bracketed unit and RecBole type."""
    return _DECORATION.sub("", unicodedata.normalize("NFKD", name).casefold().replace("#", "no"))


def known_as(names: str, columns: Iterable[str], nested: bool = False) -> list[str]:
    """The columns that have one of the names, best first. `nested` finds `labels.host` last."""
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(names.split()))}
    found = {}
    for column in columns:
        if key(column) in ranks:
            found[column] = ranks[key(column)]
        elif nested and (last := key(column.rpartition(".")[2])) in ranks:
            found[column] = len(ranks) + ranks[last]
    return sorted(found, key=found.__getitem__)


def layout_of(columns: Iterable[str], kind: Kind) -> Layout | None:
    """The well-known export of this kind that has these columns, if there is one."""
    keys = set(map(key, columns))
    fitting = (each for each in LAYOUTS if keys.issuperset(each.signature.split()))
    return next((each for each in fitting if each.kind == kind), None)


def holds(column: TextColumn, pattern: str, share: float = 0.5) -> bool:
    """Whether more than this share of the values have the pattern."""
    found = matches(column.texts[:_SAMPLE], pattern)
    return bool(found.sum() > share * len(found))


def mostly(column: TextColumn, pattern: str, share: float = 0.5) -> bool:
    """Whether more than this share of the rows that are not blank have the pattern."""
    sample = column[:: len(column) // _SAMPLED_ROWS + 1]
    sample = sample.compact() if sample.notna().any() else column
    uses = sample.uses()
    return bool(uses[matches(sample.texts, pattern)].sum() > share * uses.sum())


def holds_times(column: TextColumn) -> bool:
    """Whether most values are numbers, dates or times of day."""
    return holds(column, f"{NUMBER}|{DATE}|{CLOCK}")


def holds_dates(column: TextColumn) -> bool:
    """Whether most values are dates."""
    return holds(column, rf"{DATE}|(19|20)\d\d{_MONTH}{_DAY}")


def holds_moments(column: TextColumn) -> bool:
    """Whether the values say both the day and the time of day."""
    bare = pc.replace_substring_regex(column.texts[:_SAMPLE], MIDNIGHT, "")
    found = matches(bare, f"{_MOMENT}|{_UNIX_TIME}")
    return bool(2 * np.sum(found & ~matches(bare, CLOCK)) > len(bare))


def holds_bare_clocks(column: TextColumn) -> bool:
    """Whether the values could be times of day, though they have no colons."""
    dotted = holds(column, DOTTED_CLOCK, 0.99)
    return dotted or holds_day_fractions(column) or bool(digits_of_clock(column))


def holds_padded_clocks(column: TextColumn) -> bool:
    """As SAP writes them, under names such as ERZET. Few other numbers look like 091500."""
    return holds(column, r"([01]\d|2[0-3])([0-5]\d){2}", 0.999) and holds(column, "0[6-9].*", 0)


def holds_day_fractions(column: TextColumn) -> bool:
    """Whether the values are times of day as Excel stores them: 0.5 is noon."""
    return holds(column, r"0([.,]\d+)?", 0.999) and holds(column, r"0[.,]\d{3,}", 0)


def digits_of_clock(column: TextColumn) -> int:
    """4 where 915 is 09:15, 6 where 91500 is, 9 with milliseconds, and 0 for other numbers."""
    if not holds(column, r"\d{1,6}(\.\d+)?|\d{7,9}", 0.99) or not holds(column, r"\d{3,}.*", 0):
        return 0
    sample = column.texts[:: len(column.categories) // _SAMPLED_ROWS + 1]
    whole = pc.replace_substring_regex(sample, r"\..*", "")
    width = next((it for it in (4, 6) if pc.max(pc.utf8_length(whole)).as_py() <= it), 9)
    if width == 4 and holds(column, r".*\.\d*[1-9]\d*", 0):
        return 0
    clock = r"([01]\d|2[0-4])[0-5]\d([0-5]\d(\d{3})?)?"
    return width if matches(pc.utf8_lpad(whole, width, "0"), clock).mean() > 0.99 else 0


def is_named_like_a_time(name: str) -> bool:
    """Whether the name has a word for a date or a time in it."""
    return bool(_TIMELY.search(key(name)))


def is_of_kinds(name: str) -> bool:
    """Whether a column of this name says what kind or state a row is of."""
    named = re.search("statu[st]|^etat|^estado|level|severity|priority|message", key(name))
    return bool(named or known_as(f"{LIFECYCLES} {BEHAVIOURS}", [name]))
