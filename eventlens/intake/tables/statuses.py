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

_OF_PAYMENT = "payment|financial|charge|zahlungs"
_STATUS = re.compile(
    rf"({_OF_PAYMENT}|order|post|invoice|transaction|sales?|purchase|return|bestell|auftrags"
    r"|(order)?(line|item|lineitem)|(lineitem)?fulfill?ment|shipment|shipping|delivery|courier)?"
    r"(status|state)|(statut|etat|estado)(de.*|commande|pedido)?"
)
_TYPE = re.compile("(transaction|order|line|record|document)?type")
_YES = "true|yes|y|t|1|ja|oui|s[ií]"
# The reason for dropping a line -> the statuses that say so.
_UNSOLD = {
    "cancelled": r"cancel(l?ed|lation)?([ _]by.*)?|void(ed)?|failed|trash|declined|rejected|fraud"
    "|storn(o|iert)|abgebrochen|fehlgeschlagen|annulée?|échouée?|(cancel|anul|fall)[ai]d[oa]",
    "a return": "(fully[ _])?refund(ed)?|return(ed)?|credit[ _](note|memo)|(rück)?erstattet|retoure"
    "|remboursée?|retournée?|reembolsad[oa]|devuelt[oa]",
    "unpaid or a draft": r"((auto|checkout)[ _-])?draft|quot(e|ation)|unpaid|not[ _]paid|abandoned"
    r"|expired|incomplete|(pending|awaiting|requires)[ _-]payment.*|payment[ _-](pending|failed)"
    "|entwurf|unbezahlt|zahlung ausstehend|brouillon|impayée?|(en )?attente (de )?paiement"
    "|borrador|pendiente de pago",
}
# The same, for columns that say it by their name.
_FLAGS = {
    "cancelled": {"cancell?ed(at|on|date)": ".*[1-9].*", "(is)?(cancell?ed|void(ed)?)": _YES},
    "a return": {"(is)?(refund|return)(ed)?": _YES},
    "unpaid or a draft": {"(is)?paid": "false|no|n|f|0", "(is)?draft": _YES},
}
_SOLD = (
    r".*(paid|complete|shipp|deliver|fulfill|process|succe|approved|authori[sz]ed|invoiced|closed"
    r"|confirm|dispatch|partial|transit|sale|sold|done|abgeschlossen|bezahlt|versandt|versendet"
    "|bearbeitung|livr|termin|pay[ée]|expédi|en cours|pagad|entregad|enviad|not returned).*|ok"
)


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
        if _STATUS.fullmatch(key(name)) and not re.search("fulfil|state|return", key(name)):
            _warn_of_unknown(ledger, name)


def _signs(name: str, cells: Coded, roles: Roles) -> dict[str, str]:
    """For each reason that this column can give, the pattern of its values."""
    if name in roles.used():
        return {}
    # Beside sales, a type "draft" is no beer.
    typed = _TYPE.fullmatch(key(name)) and holds(cells, "sales?|order|invoice|purchase|charge", 0)
    if not _STATUS.fullmatch(key(name)) and not typed:
        if len(cells.categories) > 3 and not holds(cells, rf"{DATE}|\d{{9,}}|\D+"):
            return {}  # "Paid" and "Returned" may hold amounts.
        return {
            reason: values
            for reason, flags in _FLAGS.items()
            for names, values in flags.items()
            if re.fullmatch(names, key(name))
        }
    signs = dict(_UNSOLD)
    # Elsewhere "pending" may mean paid for, and waiting to be sent.
    if re.match(_OF_PAYMENT, key(name)) or holds(cells, "paid", 0):
        signs["unpaid or a draft"] += "|pending"
    if roles.layout and roles.layout.unpaid and "fulfil" not in key(name):
        signs["unpaid or a draft"] += f"|{roles.layout.unpaid}"
    return {reason: rf"(wc-)?({pattern})\.?" for reason, pattern in signs.items()}


def _warn_of_unknown(ledger: Ledger, name: str) -> None:
    cells = ledger.sheet.columns[name]
    unknown = ~coded.matches(coded.distinct(cells), _SOLD)
    if len(cells.categories) > 1 and unknown.any():
        unknown = np.flatnonzero(unknown & (coded.uses(cells[ledger.kept]) > 0))
        if len(unknown):
            ledger.warnings.append(
                f"Lines whose {quoted(name)} is {listed(cells.categories[unknown], 5)} count as "
                "sold. If they were not, leave them out with a slice (--where COLUMN!=VALUE)."
            )
