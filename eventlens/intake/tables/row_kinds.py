"""Rows that are not what they seem.

An order line may never have been sold: it was cancelled, returned, unpaid, a draft or a test. It
may be a view among purchases.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from eventlens.intake.columns.recognition import (
    BEHAVIOURS,
    DATE,
    LIFECYCLES,
    holds,
    key,
    known_as,
)
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.options import Options, several
from eventlens.intake.raw_table import RawTable, TextColumn, matches, text_array
from eventlens.intake.tables.builder import TableBuilder
from eventlens.intake.values.ids import look_alike

_OF_PAYMENT = "payment|financial|charge|zahl|paiement|pago"
_STATUS = re.compile(
    rf"(display|current)?({_OF_PAYMENT}|zahlungs|order|post|invoice|transaction|sales?|purchase"
    r"|return|bestell|auftrags|rechnungs|liefer|versand|positions|booking"
    r"|(order)?(line|item|lineitem)|(lineitem)?fulfill?ment|shipment|shipping|delivery|courier)?"
    r"(status|state)(name|code|label|text|desc(ription)?)?"
    r"|(statut|etat|estado)(d[eu].*|commande|pedido|paiement|pago)?"
)
_TYPE = re.compile("(transaction|order|line|record|document|event)?type|belegart")
_SALE = "sales?( receipt)?|order|invoice|purchase|charge|payment|rechnung"
_OF_OTHERS = "customer|member|account|subscri|last|previous|prior|return|refund|warranty"
YES, NO = "true|yes|y|t|1|ja|oui|s[ií]", "false|no|n|f|0|nein|non"
# The reason for dropping a line -> the statuses that say so.
_UNSOLD = {
    "cancelled": "cancel(l?ed|lation)?|void(ed)?|failed|unsuccessful|trash|declined|rejected|denied"
    "|(suspected[ _])?fraud(ulent)?|deleted|reversed|(cancell?ed[ _])?reversal|aborted|refused"
    "|storn(o|iert)|abgebrochen|fehlgeschlagen|abgelehnt|annulée?|échouée?|refusée?"
    "|erreur de paiement|(cancel|anul|fall|rechaz)[ai]d[oa]",
    "a return": "refund(ed)?|return(ed)?|credit[ _](note|memo)|(rück)?erstattet|retour(e|niert)"
    "|charge[d]?[ _-]?back|dispute[ _]lost|rücklastschrift|contracargo|rto"
    "|gutschrift|remboursée?|retournée?|reembolsad[oa]|devuelt[oa]",
    "unpaid or a draft": r"((auto|checkout)[ _-])?draft|quot(e|ation)|estimate|unpaid|not[ _]paid"
    r"|abandoned|incomplete|(pending|awaiting|requires)[ _-]pay.*|payment[ _-](pending|failed)"
    "|entwurf|angebot|unbezahlt|nicht bezahlt|zahlung ausstehend|brouillon|devis|impayée?"
    "|non payée?|(en )?attente (d[eu] )?paiement.*|borrador|pendiente de pago|(no |im)pagad[oa]",
    "a test order": "test(ing)?|sandbox",
}
_PENDING = "pending|offen|ausstehend|en attente|pendiente"
# What may stand around a status, as in "Shipped - Returned to Seller".
_BEFORE = r"(wc-|(order|item|payment|fully|buyer|seller|customer)[ _-]|.* - )?"
_AFTER = r"([ _](by|to|before|after|par|por)[ _].*| \(.*\)|[ _](completed?|receipt|order))?\.?"
# The same, for columns that say it by their name.
_FLAGS = {
    "cancelled": {
        "cancell?ed(at|on|date)": ".*[1-9].*",
        "(is)?(cancell?ed|void(ed)?)|storniert": YES,
    },
    "a return": {"(is)?(refund|return)(ed)?": YES},
    "unpaid or a draft": {"(is)?paid|bezahlt": NO, "(is)?draft": YES},
    "a test order": {
        "(is)?test(order|mode)|istest|(is)?sandbox": YES,
        "test": "true|yes",
        "livemode": NO,
        "paymentmethod|(payment)?gateway(names?)?": r".*\bbogus\b.*|test( (gateway|payment|mode))?",
        "(order)?tags": "(.*, ?)?test([ _-]order)?(,.*)?",
    },
}
_SOLD = (
    r".*(paid|complete|shipp|deliver|fulfill|process|succe|approved|authori[sz]ed|invoiced|closed"
    r"|confirm|dispatch|partial|transit|sale|sold|done|abgeschlossen|bezahlt|versandt|versendet"
    "|bearbeitung|livr|termin|pay[ée]|expédi|en cours|pagad|entregad|enviad|geliefert).*|ok"
)
# Placed, and on its way to being sold.
_UNDER_WAY = (
    r"(wc-)?(new|open|active|placed|created|received|accepted|booked|submitted|ordered|sent|final"
    r"|(on[ _-]?)?hold(ed)?|waiting|scheduled|assigned|captured|settled|charged|posted|locked|due"
    r"|overdue|finished|finalized|collected|served|printed|archived|valid|disputed|exchanged"
    r"|neu|eingegangen|erledigt|gebucht|nouvelle|nuevo)([ _]order)?"
    r"|.*(pick|pack|prepar|ready|progress|production|back[ _-]?order|pre[ _-]?order|review|verif"
    rf"|billed|to[ _](bill|invoice)|versand|zugestellt|expedi|prépar|camino|proces|{_PENDING}).*"
)
_AWAITING_PAYMENT = (
    rf".*({_PENDING}|awaiting|on[ -]hold|unpaid|not[ _]paid|bezahlt|payée?|pagad.).*"
)
_HANDED_OVER = (
    "fulfilled|delivered|shipped|completed|versandt|versendet|geliefert|livrée?|entregad[oa]"
    "|enviad[oa]"
)
_DOUBTFUL = (
    r"(not|non?|nicht)[ _].*|un(deliver|succe|confirm|approv|author).*|.*(refund|return|cancel).*"
)
_RETURN = "return|refund|rma|retoure?|erstattung|remboursement|devoluci[oó]n|reembolso"
_REFUSED = "rejected|denied|declined|refused|failed|abgelehnt|(refus|rejet)ée?|rechazad[oa]"
_CALLED_OFF = f"{_REFUSED}|cancell?ed|withdrawn"
_NO_RETURN = f"({_RETURN})([ _-]request)?[ _:-]*({_CALLED_OFF})|({_CALLED_OFF})[ _-]({_RETURN})"
_STILL_SOLD = f"partial.*|not[ _](returned|refunded|cancell?ed|(yet )?shipped)|{_NO_RETURN}"

EVERY_KIND = "*"
_MOST_KINDS = 60
_SAMPLED_ROWS = 200_000
_MAYBE_BEHAVIOURS = "type kind activity activitytype metric typ tipo"
_PURCHASE_FLAGS = "purchased ispurchased ispurchase bought isbought"
_THING = "([ _]?(product|item|order|page|detail|content|category|list|promotion|screen|ad))*[ _]?"
_BOUGHT = (
    f"(ecommerce|completed?|in[ _]app)?{_THING}(purchased?s?|buy|bought|ordered){_THING}"
    "|transaction|orders?|order[ _]?(completed|placed)|(completed|placed)[ _]?order"
    "|(ge)?kauft?|bestell(t|ung)|achat|achetée?|commande|compra(d[oa])?|pedido"
)
_VIEWED = (
    f"{_THING}(view(ed|s)?|click(ed|s)?){_THING}|pv|impression|detail|browse"
    "|ansicht|angesehen|klick|vue?|clic|vist[ao]"
)
_CARTED = (
    f"{_THING}((add|remove|view|in den|ajout|añad|agreg).*)?"
    "(cart(s|ed)?|basket|wishlist|warenkorb|panier|carrito)([ _](add|remove).*)?"
    "|product[ _](added|removed)"
)
_ACCOUNTED = "sales?|payment|charge|refund|return"  # These are left to the statuses.
# A till's export has rows for a sale's lines, and others for the sale and its payment.
_LINE, _PAYMENT = "((sales?|order)[ _]?)?(line[ _]?)?(line|item)", "payment|tender|transaction"
_BROWSED = f"{_VIEWED}|{_CARTED}|fav(ou?rite)?|search"


def drop_unsold(builder: TableBuilder, roles: Roles, options: Options) -> None:
    """Drop the lines whose status or flag says that they were not sold. Asks of unknown ones."""
    columns, deciding = builder.raw.columns, []
    if roles.layout and roles.layout.cancelled_order and "order" in roles:
        cancelled = columns[roles["order"]].rows_matching(roles.layout.cancelled_order)
        builder.drop(cancelled, "cancelled")

    def drop(rows: np.ndarray, reason: str, name: str) -> None:
        if (rows & builder.kept).any():
            builder.drop(rows, reason)
            deciding.append(name)

    statuses = [name for name in columns if _is_status(name) and name not in roles.used()]
    handed_over = np.zeros(len(builder.raw), bool)
    for name in statuses:
        handed_over |= columns[name].rows_matching(_HANDED_OVER)
    signs = {name: _signs(name, cells, roles) for name, cells in columns.items()}
    for reason in _UNSOLD:
        for name in (name for name in columns if reason in signs[name]):
            rows = columns[name].rows_matching(signs[name][reason])
            if reason == "unpaid or a draft":  # Cash on delivery, and bills that are due later.
                rows &= ~(handed_over & columns[name].rows_matching(_AWAITING_PAYMENT))
            drop(rows, reason, name)
    for name in statuses:
        drop(columns[name].isin(_told_unsold(builder, name, roles, options)), "cancelled", name)
    if deciding:
        builder.note(
            f"Lines that were not sold, by {listed(dict.fromkeys(deciding))}, are dropped.",
            flags="--keep-cancelled keeps them.",
            controls="“Keep cancelled” on Upload keeps them.",
        )


def keep_purchases(builder: TableBuilder, roles: Roles, options: Options) -> None:
    """Drop views, carts and the like. Asks if it cannot tell which kinds are purchases."""
    columns = dict(few_valued(builder.raw, roles))
    for name, cells in columns.items():
        if bought := _purchases(name, cells):
            return keep_kinds(builder, name, several(options.row_kind) or bought, blanks=False)
    for name, cells in columns.items() if options.row_kind is None else ():
        kinds, named = cells.categories, bool(known_as(BEHAVIOURS, [name]))
        maybe = named or bool(known_as(_MAYBE_BEHAVIOURS, [name]))
        browsed = [bool(values_matching(cells, each)) for each in (_VIEWED, _CARTED)]
        numbered = len(kinds) > 1 and maybe and holds(cells, r"\d")
        unknown = named and len(kinds) > 1 and not holds(cells, _ACCOUNTED, 0.99)
        is_clear = all(browsed) or (maybe and any(browsed)) or (named and numbered)
        if is_clear or (
            unknown and (holds(cells, _ACCOUNTED, 0) or _repeats_items(builder.raw, roles, cells))
        ):
            cause = f"{quoted(name)} seems to say what kind of row each is: {listed(kinds)}."
            raise which_kind(f"{cause} Which are purchases?", kinds)
    return keep_as_told(builder, roles, options)


def refused_returns(raw: RawTable, roles: Roles) -> np.ndarray:
    """The rows that, if they are returns, have a status which says that nothing came back.

    A plain "cancelled" does not: it is how tills mark the line that undoes a sale.
    """
    rows = np.zeros(len(raw), bool)
    for name, cells in few_valued(raw, roles):
        if re.search(_RETURN, key(name)):
            rows |= cells.rows_matching(f"{_NO_RETURN}|{_CALLED_OFF}")
        elif _is_status(name) or _holds_statuses(name, cells):
            rows |= cells.rows_matching(f"{_NO_RETURN}|{_BEFORE}({_REFUSED}){_AFTER}")
    return rows


def is_of_whole_order(name: str) -> bool:
    """Whether a column of this name is the status of an order, and not of one line."""
    return bool(re.fullmatch(rf"({_OF_PAYMENT}|order|post)status|cancell?ed(at|on)", key(name)))


def _is_status(name: str) -> bool:
    whose, _, own = name.rpartition(".")
    nested = _STATUS.fullmatch(key(own)) and key(whose) in ("attributes", "data", "fields", "node")
    return bool(_STATUS.fullmatch(key(name)) or nested)


def _sold(cells: TextColumn) -> np.ndarray:
    sold, doubtful, still = (matches(cells.texts, each) for each in (_SOLD, _DOUBTFUL, _STILL_SOLD))
    return (sold & ~doubtful) | still


def _holds_statuses(name: str, cells: TextColumn) -> bool:
    """Under any name, a few values that all say whether a line was sold."""
    if not 1 < len(cells.categories) < 10 or re.search(_OF_OTHERS, key(name)):
        return False
    if _TYPE.fullmatch(key(name)):  # Beside sales, a type "draft" is no beer.
        return holds(cells, _SALE, 0)
    sold = _sold(cells)
    unsold = matches(cells.texts, "|".join([*_UNSOLD.values(), _PENDING]))
    cancelled = holds(cells, "cancel.*|storniert|an+ul.*", 0)  # Reviews too can be "rejected".
    return cancelled and bool(sold.any() and (sold | unsold).all())


def _signs(name: str, cells: TextColumn, roles: Roles) -> dict[str, str]:
    """For each reason that this column can give, the pattern of its values."""
    if name in roles.used():
        return {}
    if not _is_status(name) and not _holds_statuses(name, cells):
        signs = {
            reason: values
            for reason, flags in _FLAGS.items()
            for names, values in flags.items()
            if re.fullmatch(names, key(name))
        }
        # "Paid" and "Returned" may hold amounts.
        return signs if signs and holds(cells, rf"{DATE}|\d{{9,}}|\D+|[01]", 0.7) else {}
    signs = dict(_UNSOLD)
    if re.search(_RETURN, key(name)):  # It is the return that was called off, not the sale.
        del signs["cancelled"]
    # Elsewhere "pending" may mean paid for, and waiting to be sent.
    if re.search(_OF_PAYMENT, key(name)) or holds(cells, "paid|bezahlt|payée?|pagad[oa]", 0):
        signs["unpaid or a draft"] += f"|{_PENDING}"
    if _sold(cells).any():  # Elsewhere it may be a membership that has.
        signs["unpaid or a draft"] += "|expired"
    if roles.layout and roles.layout.unpaid and "fulfil" not in key(name):
        signs["unpaid or a draft"] += f"|{roles.layout.unpaid}"
    return {reason: f"{_BEFORE}({pattern}){_AFTER}" for reason, pattern in signs.items()}


def _told_unsold(builder: TableBuilder, name: str, roles: Roles, options: Options) -> list[str]:
    """The values of a status column that the options call unsold. Without any, it may ask."""
    cells, wishes = builder.raw.columns[name], [it.casefold() for it in several(options.unsold)]
    values = cells.categories
    doubtful = matches(cells.texts, _DOUBTFUL)
    known = _sold(cells) | (matches(cells.texts, _UNDER_WAY) & ~doubtful)
    known |= matches(cells.texts, f"{_AWAITING_PAYMENT}|(not?|un)[ _]?(yet )?(shipped|delivered)")
    unknown = ~known & (cells[builder.kept].uses() > 0)
    if len(values) < 2 or re.search("fulfil|state|return|shipping|shipment|delivery", key(name)):
        unknown[:] = False
    elif key(name) in ("status", "statut", "etat", "estado") and not known.any():
        # Such as "gold" and "silver", or a province, where each customer has only one.
        unknown &= builder.raw.columns[roles["customer"]].one_per_group(cells).mixed.any()
    sliced = [*options.refinement.where, *(each[0] for each in options.refinement.conditions)]
    if unknown.any() and not wishes and key(name) not in map(key, sliced):
        raise Question(
            f"Some lines have {listed(values[unknown], 8)} as their {quoted(name)}. Which of these "
            "mean that nothing was sold?",
            "unsold",
            {"none": "All were sold"}
            | {value: f"Only {quoted(value)} was not sold" for value in values[unknown][:8]}
            | ({EVERY_KIND: "None was sold"} if unknown.sum() > 1 else {}),
            "Repeat --unsold for several.",
        )
    unsold = values.str.casefold().isin(wishes) | (unknown & (EVERY_KIND in wishes))
    if len(sold := values[unknown & ~unsold]):
        text = f"Lines whose {quoted(name)} is {listed(sold, 5)} count as sold."
        builder.note(text, summary=f"Lines whose {quoted(name)} is no known status count as sold.")
    return list(values[unsold])


def _purchases(name: str, cells: TextColumn) -> list[str]:
    """The values that say "bought", if the column says what kind of row each is."""
    if known_as(_PURCHASE_FLAGS, [name]) and holds(cells, f"{YES}|{NO}", 0.99):
        return values_matching(cells, YES)
    if key(name).endswith("type") and all(values_matching(cells, it) for it in (_LINE, _PAYMENT)):
        return values_matching(cells, f"{_LINE}|(refund|return).*")
    if values_matching(cells, _BROWSED):
        return values_matching(cells, f"{_BOUGHT}|sale")
    return (
        values_matching(cells, _BOUGHT)
        if known_as(BEHAVIOURS, [name]) and cells.categories[1:].size
        else []
    )


def which_kind(question: str, kinds: pd.Index) -> Question:
    """The question, with an answer for each of these kinds of row and one for all."""
    answers = {kind: f"Only {quoted(kind)}" for kind in kinds[:8]} | {EVERY_KIND: "All of them"}
    return Question(question, "row_kind", answers)


def _repeats_items(raw: RawTable, roles: Roles, kinds: TextColumn) -> bool:
    """Whether a customer has one item under several kinds, as on the way to buying it."""
    whose = [raw.columns[roles[role]] for role in ("customer", "item") if role in roles]
    pairs = whose[0][:_SAMPLED_ROWS].join(whose[-1][:_SAMPLED_ROWS], "/")
    return bool(pairs.one_per_group(kinds[:_SAMPLED_ROWS]).mixed.any())


def few_valued(raw: RawTable, roles: Roles) -> Iterator[tuple[str, TextColumn]]:
    """The columns without a role that may hold kinds, those named like it first."""
    for name in dict.fromkeys([*known_as(f"{LIFECYCLES} {BEHAVIOURS}", raw.columns), *raw.columns]):
        if name not in roles.used() and len(raw.columns[name].categories) <= _MOST_KINDS:
            yield name, raw.columns[name]


def values_matching(cells: TextColumn, pattern: str, matching: bool = True) -> list[str]:
    """The column's values that have the pattern, or without `matching` the others."""
    texts = text_array(look_alike(cells.categories))
    return list(cells.categories[matches(texts, rf"({pattern})\.?") == matching])


def keep_as_told(builder: TableBuilder, roles: Roles, options: Options) -> None:
    """Keep the kinds of row that the options name, in whichever column has them."""
    if (wishes := several(options.row_kind)) in ([], [EVERY_KIND]):
        return None
    for name, cells in few_valued(builder.raw, roles):
        if cells.categories.str.casefold().isin([wish.casefold() for wish in wishes]).any():
            return keep_kinds(builder, name, wishes, blanks=False)
    raise IntakeError(f"No column says that a row is of the kind {listed(wishes)}.")


def keep_kinds(builder: TableBuilder, name: str, kinds: list[str], blanks: bool) -> None:
    """Keep the rows with one of these kinds in the column `name`, and with `blanks` those too."""
    if EVERY_KIND in kinds:
        return
    cells = builder.raw.columns[name]
    wanted = cells.categories.str.casefold().isin([kind.casefold() for kind in kinds])
    if not wanted.any():
        raise IntakeError(f"{quoted(name)} holds {listed(cells.categories)}, not {listed(kinds)}.")
    if (others := ~cells.spread(wanted, blanks)).any():
        builder.drop(others, "another kind of row")
        rest = listed(cells.categories[~wanted]) or "blank"
        builder.note(
            f"Only rows whose {quoted(name)} is {listed(cells.categories[wanted])} count, not "
            f"{rest}.",
            summary=f"Only some kinds of row count, by their {quoted(name)}.",
            flags="--row-kind chooses others, or * for all.",
            controls="“Row kind” on Upload chooses others, or * for all.",
        )
