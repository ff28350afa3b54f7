"""What a header suggests about its column. It is only a hint, which the contents can overrule.

A header is taken apart into a noun and affixes, so `Rechnungsnr.`, `N° facture` and `id_invoice`
need no entry of their own. Nouns are patterns for a `key`, listed best first.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from eventlens.intake.columns.recognition import key

PLAIN, LIKELY, FAINT = 3, 2, 1  # How strongly a header suggests a role.
MAIN_ROLES = ("time", "marker", "sequence", "owner", "customer", "order", "item", "quantity")
SUMS = ("price", "amount", "total")

_IDS = "id|no?|nb?r|num(ber|mer|ero?)?|code?|codigo|codice|key|clave|ref(erence)?|g?u?uid"
_IDS += "|番号|编号|号|コード"
_NAMES = "name?n?|nome?|nombre|naam|title|titel|label|libelle|desc(ription)?|text|bezeichnung|名称?"
_LINKS = "d[eaiou]?l?|la?|of"
_TIMES = "date?|datum|fecha|data|time|timestamp|dt|zeit(punkt|stempel)?|日時|时间|日期"
_OF_MONEY = "net|sales?|(inc|ex)c?l?(tax|vat)?|ht|ttc|netto|usd|eur|gbp|line(item)?|item|(in)?cents"

_PEOPLE = "user customer visitor account patient subject member actor person benutzer nutzer kunde"
_PEOPLE += " utilisateur usuario cliente?"
_HOSTS = "host device server machine equipe?ment asset sensor ne node computer instance turbine"
_HOSTS += " vehicle networkelement alarmsource managedobject rechner gerat maschine anlage hote"
_HOSTS += " appareil serveur dispositivo equipo servidor maquina macchina"
_ORDERS = "order invoice basket receipt bill voucher bestel(l|lung)? best(?=nr) auftrag rechnung"
_ORDERS += " commande fact?t?uu?r[ae]? pedido ordine 注文 订单 заказ"
_GOODS = "(line)?item product article? artikel produkte? produit producto articulo produto"
_GOODS += " prodotto articolo 商品 товар"
_ITEM_CODES = "(lineitem)?sku stockcode asin listing ean upc barcode plu art(?=n[or])"
_STARTS = "created? processed placed start(ed|s)? raised occurred first(occurr(ed|ence))? opened"
_STARTS += " generated alarm arrival logged gekommen apparition"
_ENDS = "clear(ed|ance)? off(?=time) timeoff resol(ved|ution) recover(ed|y) reset(?=time) rtn"
_ENDS += " end(ed|s|e)? stop(?=time) closed gegangen disparition fin"
# Lists of items. Under the same names, exports also count them.
BASKETS = (
    "products items lineitems itemlist productlist basket produkte produits articles productos "
    "itemids productids skus productnames itemsordered itemspurchased positionen articulos"
)


class _Headers(NamedTuple):
    """The nouns for one role, by how strongly they suggest it, and what may stand around them."""

    affixes: str
    plain: str
    likely: str = ""
    faint: str = ""


_HEADERS: Mapping[str, _Headers] = {
    "marker": _Headers(
        f"{_IDS}|{_NAMES}|{_LINKS}|type?|tipo",
        "marker mark activity conceptname event alert alarm aktivitat ereignis activite evenement "
        "all?arme alerte actividad evento alarma alerta atividade attivita",
        "action service page item product url eventaction alertgroup probablecause problem "
        "reason fault failure error task step stage operation aktion meldung melde(?=text) storung "
        "accion workflowmodelelement tatigkeit arbeitsschritt tache tarea defaut template message "
        "msg (log|raw)message logline content",
        "stat(e|u[st]) etat estado site source tag descri.{3,5} types? name title",
    ),
    "owner": _Headers(f"{_IDS}|{_NAMES}|{_LINKS}|login|full", f"{_HOSTS} {_PEOPLE}"),
    "sequence": _Headers(
        f"{_IDS}|{_NAMES}|{_LINKS}|idx|identifiant",
        "sequence seq caseconcept cascade case (user)?session trace incident episode journey "
        "ticket fall vorgang sitzung cas dossier caso sesion expediente proc(ess)?inst(ance)?",
        f"thread policy meme {_PEOPLE} issue incidencia claim job order",
    ),
    "customer": _Headers(
        f"{_IDS}|{_NAMES}|{_LINKS}|user|identifiant",
        "customerunique customer cust user household member client shopper buyer account(?=id) "
        "visitor reviewer kunde? kd cliente kaufer acheteur klant 顧客 客户 клиент "
        "(customer|billing|buyer)?email(address)?",
        "party contact patron payer debite?[ou]+r tiers ra[a-z]+social?e? heading "
        "(sold|bill|billed)to",
        "name company account card patient (billing)?phone",
    ),
    "order": _Headers(
        f"{_IDS}|{_LINKS}",
        f"{_ORDERS} transaction",
        "ticket sale document beleg bon num",
        "id name number",
    ),
    "item": _Headers(
        f"{_IDS}|{_NAMES}|{_LINKS}|service",
        f"{_GOODS} description bezeichnung designation libelle descri(pcion|cao|zione)",
        f"{_ITEM_CODES} {BASKETS}",
        "name title",
    ),
    "item_code": _Headers(_IDS, f"{_ITEM_CODES} ({_IDS})({_LINKS})?({_GOODS}) ({_GOODS})({_IDS})"),
    "category": _Headers(
        f"{_IDS}|{_NAMES}|{_LINKS}|item|product|english",
        "categor(y|i[ea]) aisle commodity producttype department subcategory kategorie warengruppe "
        "rayon",
    ),
    "quantity": _Headers(
        "(line)?item|product|order(ed)?|sold|purchased|shipped",
        "quantity qty units pcs pieces menge anzahl stuckzahl quantit[ae] qte cantidad unidades "
        "uds quantidade aa?ntal 数量 количество",
    ),
    "price": _Headers(
        f"{_OF_MONEY}|unit(aire|ario)?|each|per|einzel|stuck|product|selling",
        "price unitamount itemcost rate preis prix precio prezzo preco prijs 単価 单价 цена",
        "unitcost soldfor pu each mrp",
    ),
    "amount": _Headers(
        f"{_OF_MONEY}|purchase",
        "(line(item)?|row|item)total amount sales revenue ext(ended)?price betrag bedrag umsatz "
        "montant import[eo] 金額 金额 сумма subtotal",
        "value turnover gmv net paid spen[dt] sum(me)? valor",
    ),
    "total": _Headers(
        f"{_OF_MONEY}|order|grand|amount|price|paid|spent", "total gesamt(betrag|preis)?"
    ),
    "discount": _Headers(
        f"{_OF_MONEY}|amount|total|promotion|order|cart|pct|percent(age)?|rate|value",
        "discounts? rabatt remise descuento",
    ),
    "refunded": _Headers("amount|total|order", "refund(ed)?(amount|total) (amount|total)refunded"),
    "currency": _Headers("code|order", "currency wahrung devise moneda"),
    "order_number": _Headers("", "ordernum(ber)?"),
    "days_since_prior": _Headers("order", "dayssince(prior|previous|last) gapdays"),
    "sale_time": _Headers(
        f"{_TIMES}|{_LINKS}|at", f"{_ORDERS} transaction purchase ordered sale kauf"
    ),
    "time": _Headers(
        "",
        "time timestamp timetimestamp datetime event(time|timestamp) date eventdate dateandtime "
        "zeitstempel zeitpunkt datum(unduhrzeit)? (uhr)?zeit horodatage date(et)?heure heure "
        "fecha(y?hora)? hora",
        f"({_TIMES})?({_STARTS})({_TIMES}|at|on)?s? completetimestamp ts t unixtime epoch day year "
        "times(tamps)? timesincestart",
    ),
    "time_of_day": _Headers(
        "",
        "timeofday time (order|event|transaction)time clock uhrzeit zeit heure hora hour "
        "hhmm(ss)? ora",
    ),
    "cleared": _Headers(f"{_TIMES}|{_LINKS}|at|on", _ENDS),
}
# Headers that name something which has no role, however its contents look.
_OTHER_THINGS = re.compile(
    "stock(?!code)|onhand|availab|return|refund|cancel|(?<!incl)(?<!inc)(?<!ex)(?<!excl)(tax|vat)"
    "(?!.?(in|ex)cl)|fee|shipping|freight|(?<!after)discount|compare|cost|profit|margin|balance"
    "|weight|rating|score|^age$|zip|postal|city|country|payment|employee|staff|cashier|seller"
    "|vendor|supplier|store|severity|priority|behavio|level|version|duration|acknowledg|assign"
    "|birth|^dob$|geburt|signup|regist|joined|due|expir"
)
_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
_LONGEST = 100  # letters of a header that are looked at


@lru_cache(1 << 16)
def hint(header: str, role: str) -> float:
    """0, or a little over `FAINT`, `LIKELY` or `PLAIN`: the more, the earlier the noun is listed.

    A header that only ends in a noun, as `sales_order` does, counts one step less. One that has a
    plain noun elsewhere, as `activity_en` does, is a faint hint.
    """
    whole = _match(header := header[-_LONGEST:], role)
    if whole or names_something_else(header):
        return whole
    words = _WORD.findall(header)
    ending = max((_match("".join(words[it:]), role) for it in range(1, len(words))), default=0)
    if ending >= LIKELY:
        return ending - 1
    return FAINT if any(_match(word, role) >= PLAIN for word in words) else 0


def names_an_id(header: str) -> bool:
    """Whether the header has a word such as "id" or "no" at either end."""
    words = _WORD.findall(header[-_LONGEST:])
    at_an_end = any(re.fullmatch(_IDS, key(word)) for word in words[:1] + words[-1:])
    return at_an_end or bool(re.search("(..id|nr|nummer|code|number|番号)$", key(header)))


def names_something_else(header: str) -> bool:
    """Whether the header speaks of such things as tax, stock, a rating or a birthday."""
    return bool(_OTHER_THINGS.search(key(header)))


def is_unclaimed(header: str) -> bool:
    """Whether the header says nothing, so that the contents alone may give it an order's role."""
    roles = ("customer", "order", "item", "category", "quantity", "marker", *SUMS)
    is_other = names_something_else(header) or hint(header, "sequence") >= PLAIN
    return not is_other and all(hint(header, it) < LIKELY for it in roles)


def is_known(header: str) -> bool:
    """Whether the header names any of the main roles, or an end of an edge."""
    is_end = key(header) in ("source", "target", "src", "dst")
    return is_end or any(_match(header[:_LONGEST], role) >= LIKELY for role in MAIN_ROLES)


def _match(text: str, role: str) -> float:
    for strength, pattern in _patterns(role).items():
        if found := pattern.fullmatch(key(text)):
            rank = int(str(found.lastgroup).removeprefix("noun"))
            return strength + 0.05 - 0.001 * rank
    return 0


@cache
def _patterns(role: str) -> dict[int, re.Pattern[str]]:
    affixes, *tiers = map(_unaccented, _HEADERS[role])
    around = f"(?:{affixes}){{0,3}}"
    patterns = {}
    for strength, tier in zip((PLAIN, LIKELY, FAINT), tiers, strict=True):
        if nouns := "|".join(f"(?P<noun{rank}>{it})" for rank, it in enumerate(_nouns(tier))):
            patterns[strength] = re.compile(f"{around}?(?:{nouns})(?:e?[sn](?=.))?{around}")
    return patterns


def _nouns(tier: str) -> list[str]:
    """Spaces part the nouns. Within brackets, they part the choices for one."""
    nouns: list[str] = []
    for word in tier.split():
        if nouns and nouns[-1].count("(") > nouns[-1].count(")"):
            nouns[-1] += f"|{word}"
        else:
            nouns.append(word)
    return nouns


def _unaccented(pattern: str) -> str:
    """As `key` leaves letters. No group captures, so that a match's last group is its noun."""
    letters = (it for it in unicodedata.normalize("NFKD", pattern) if not unicodedata.combining(it))
    return re.sub(r"\((?!\?)", "(?:", "".join(letters))
