"""Orders and lines that were never sold: cancelled, returned, unpaid or drafts."""

import re

import numpy as np

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns.contents import DATE, holds
from eventlens.intake.columns.names import key
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import listed, quoted
from eventlens.intake.tables.ledger import Ledger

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
    "|fraud|storn(o|iert)|abgebrochen|fehlgeschlagen|abgelehnt|annulée?|échouée?|refusée?"
    "|erreur de paiement|(cancel|anul|fall|rechaz)[ai]d[oa]",
    "a return": "refund(ed)?|return(ed)?|credit[ _](note|memo)|(rück)?erstattet|retour(e|niert)"
    "|gutschrift|remboursée?|retournée?|reembolsad[oa]|devuelt[oa]",
    "unpaid or a draft": r"((auto|checkout)[ _-])?draft|quot(e|ation)|estimate|unpaid|not[ _]paid"
    r"|abandoned|incomplete|(pending|awaiting|requires)[ _-]pay.*|payment[ _-](pending|failed)"
    "|entwurf|angebot|unbezahlt|nicht bezahlt|zahlung ausstehend|brouillon|devis|impayée?"
    "|non payée?|(en )?attente (d[eu] )?paiement.*|borrador|pendiente de pago|(no |im)pagad[oa]",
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
}
_SOLD = (
    r".*(paid|complete|shipp|deliver|fulfill|process|succe|approved|authori[sz]ed|invoiced|closed"
    r"|confirm|dispatch|partial|transit|sale|sold|done|abgeschlossen|bezahlt|versandt|versendet"
    "|bearbeitung|livr|termin|pay[ée]|expédi|en cours|pagad|entregad|enviad|geliefert).*|ok"
)
_DOUBTFUL = (
    r"(not|non?|nicht)[ _].*|un(deliver|succe|confirm|approv|author).*|.*(refund|return|cancel).*"
)
_STILL_SOLD = "partial.*|not[ _](returned|refunded|cancell?ed|(yet )?shipped)"


def is_of_whole_order(name: str) -> bool:
    return bool(re.fullmatch(rf"({_OF_PAYMENT}|order|post)status|cancell?ed(at|on)", key(name)))


def drop_unsold(ledger: Ledger, roles: Roles) -> None:
    columns, kept, deciding = ledger.sheet.columns, int(ledger.kept.sum()), []
    if roles.layout and roles.layout.cancelled_order and "order" in roles:
        cancelled = coded.rows_matching(columns[roles["order"]], roles.layout.cancelled_order)
        ledger.drop(cancelled, "cancelled")
        kept = int(ledger.kept.sum())
    signs = {name: _signs(name, cells, roles) for name, cells in columns.items()}
    for reason in _UNSOLD:
        for name in (name for name in columns if reason in signs[name]):
            found = coded.matches(coded.distinct(columns[name]), signs[name][reason])
            if found.any():
                ledger.drop(coded.spread(columns[name], found, False), reason)
                deciding.append(name)
    if ledger.kept.sum() < kept:
        ledger.notes.append(
            f"Lines that were not sold, by {listed(dict.fromkeys(deciding))}, are dropped. "
            "--keep-cancelled keeps them."
        )
    for name in columns:
        if _is_status(name) and not re.search("fulfil|state|return", key(name)):
            _warn_of_unknown(ledger, name)


def _is_status(name: str) -> bool:
    whose, _, own = name.rpartition(".")
    nested = _STATUS.fullmatch(key(own)) and key(whose) in ("attributes", "data", "fields", "node")
    return bool(_STATUS.fullmatch(key(name)) or nested)


def _sold(cells: Coded) -> np.ndarray:
    sold, doubtful, still = (
        coded.matches(coded.distinct(cells), each) for each in (_SOLD, _DOUBTFUL, _STILL_SOLD)
    )
    return (sold & ~doubtful) | still


def _holds_statuses(name: str, cells: Coded) -> bool:
    """Under any name, a few values that all say whether a line was sold."""
    if not 1 < len(cells.categories) < 10 or re.search(_OF_OTHERS, key(name)):
        return False
    if _TYPE.fullmatch(key(name)):  # Beside sales, a type "draft" is no beer.
        return holds(cells, _SALE, 0)
    sold = _sold(cells)
    unsold = coded.matches(coded.distinct(cells), "|".join([*_UNSOLD.values(), _PENDING]))
    cancelled = holds(cells, "cancel.*|storniert|an+ul.*", 0)  # Reviews too can be "rejected".
    return cancelled and bool(sold.any() and (sold | unsold).all())


def _signs(name: str, cells: Coded, roles: Roles) -> dict[str, str]:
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
    # Elsewhere "pending" may mean paid for, and waiting to be sent.
    if re.search(_OF_PAYMENT, key(name)) or holds(cells, "paid|bezahlt|payée?|pagad[oa]", 0):
        signs["unpaid or a draft"] += f"|{_PENDING}"
    if _sold(cells).any():  # Elsewhere it may be a membership that has.
        signs["unpaid or a draft"] += "|expired"
    if roles.layout and roles.layout.unpaid and "fulfil" not in key(name):
        signs["unpaid or a draft"] += f"|{roles.layout.unpaid}"
    return {reason: f"{_BEFORE}({pattern}){_AFTER}" for reason, pattern in signs.items()}


def _warn_of_unknown(ledger: Ledger, name: str) -> None:
    cells = ledger.sheet.columns[name]
    unknown = ~_sold(cells)
    if len(cells.categories) > 1 and unknown.any():
        unknown = np.flatnonzero(unknown & (coded.uses(cells[ledger.kept]) > 0))
        if len(unknown):
            ledger.warnings.append(
                f"Lines whose {quoted(name)} is {listed(cells.categories[unknown], 5)} count as "
                "sold. If they were not, leave them out with a slice (--where COLUMN!=VALUE)."
            )
