"""Whether tables hold an event log or an order history."""

from collections.abc import Sequence

from eventlens.intake.columns.choosing import Chooser
from eventlens.intake.columns.hints import LIKELY, PLAIN, SUMS, hint
from eventlens.intake.columns.log_columns import is_a_process
from eventlens.intake.columns.order_columns import lines_together
from eventlens.intake.columns.roles import ROLES, Roles, assign_roles
from eventlens.intake.columns.unnesting import openings
from eventlens.intake.errors import Question, quoted
from eventlens.intake.options import Kind, Options, given_options
from eventlens.intake.raw_table import RawTable

KINDS: dict[Kind, str] = {"events": "An event log", "orders": "An order history"}
# What speaks for each kind, and how much.
_OF_A_LOG = {"layout": 5, "marker": 3, "process": 4, "sequence": 2, "cleared": 1}
_OF_SALES: dict[str, float] = {"counted items": 6, "layout": 4, "baskets": 2}
_OF_SALES |= {"customer": 1, "item": 1, "money": 1, "order": 0.5, "quantity": 0.5}
_ENOUGH = 1.5  # for an order history. It takes twice as much where nobody buys.


def likely_kind(raws: Sequence[RawTable], options: Options = Options()) -> Kind:
    """The kind whose roles the options name, or else the one that the tables show more signs of.

    Asks where neither the headers nor the contents tell.
    """
    shared = set(ROLES["events"]) & set(ROLES["orders"])
    told = [kind for kind in KINDS if (set(ROLES[kind]) - shared) & set(given_options(options))]
    if len(told) == 1:
        return told[0]
    raws = [*raws, *(opened for raw in raws for opened in openings(raw).values())]
    logs, shops = ([(raw, assign_roles(raw, kind, Options())) for raw in raws] for kind in KINDS)
    of_a_log = {sign for each in logs for sign in _signs_of_a_log(*each)}
    of_sales = {sign for each in shops for sign in _signs_of_sales(*each)}
    for_log = sum(_OF_A_LOG[sign] for sign in of_a_log)
    for_sales = sum(_OF_SALES[sign] for sign in of_sales)
    has_buyers = any("customer" in roles and "customer" not in roles.doubts for _, roles in shops)
    if "process" in of_a_log and "customer" not in of_sales:
        return "events"
    if for_sales > for_log and for_sales >= (_ENOUGH if has_buyers else 2 * _ENOUGH):
        return "orders"
    (raw, as_log), (_, as_shop) = logs[0], shops[0]
    as_sales = Chooser(raw, None, as_shop.columns)
    is_unknown = "marker" in as_log.guessed and not as_sales.is_familiar
    may_be_sales = (is_unknown or "item" in of_sales) and not as_shop.missing() and not for_log
    if may_be_sales and ((is_unknown and for_sales) or not as_sales.has_clock):
        cause = f"Does {quoted(raw.name)} list events, or what customers bought?"
        raise Question(cause, "kind", {str(kind): title for kind, title in KINDS.items()})
    return "events"


def _signs_of_a_log(raw: RawTable, roles: Roles) -> list[str]:
    chooser = Chooser(raw, None, roles.columns)
    markers, sequences, times = chooser.of("marker"), chooser.of("sequence"), chooser.when
    takes_time = sequences and times and sequences.fixes(times) is False
    signs = {
        "layout": bool(roles.layout),
        "process": bool(takes_time and markers and sequences and is_a_process(markers, sequences)),
    }
    for role in ("marker", "sequence", "cleared"):
        signs[role] = hint(roles.get(role, ""), role) >= PLAIN
    return [sign for sign, shows in signs.items() if shows]


def _signs_of_sales(raw: RawTable, roles: Roles) -> list[str]:
    chooser = Chooser(raw, None, roles.columns)
    signs = {it: hint(roles.get(it, ""), it) >= LIKELY for it in ("customer", "item", "order")}
    orders, items = lines_together(chooser), chooser.of("item")
    has_lines = bool(orders and items and orders.repeats > 0.1 and orders.fixes(items) is False)
    at_once = not (orders and chooser.when and orders.fixes(chooser.when) is False)
    is_bought = "order" in roles or "quantity" in roles or signs["customer"]
    signs |= {
        "layout": bool(roles.layout),
        "counted items": "item" in roles.named()
        and hint(roles.get("quantity", ""), "quantity") > 0,
        "baskets": has_lines and at_once and is_bought,
        "money": any(role in roles for role in SUMS),
        "quantity": "quantity" in roles,
    }
    return [sign for sign, shows in signs.items() if shows]
