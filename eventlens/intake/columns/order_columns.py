"""The columns of an order history, found by how they nest.

An order's lines share a customer and a day. A customer comes in several orders, and an item varies
within one. An item has one code and one category.
"""

from functools import reduce

import numpy as np

from eventlens.intake.columns.choosing import NAMES, NO_COLUMN, Chooser, Scores
from eventlens.intake.columns.contents import ENOUGH_ROWS, Contents, is_sorted
from eventlens.intake.columns.hints import (
    BASKETS,
    FAINT,
    LIKELY,
    PLAIN,
    hint,
    is_unclaimed,
    names_an_id,
)
from eventlens.intake.columns.recognition import holds, key, known_as

# What a form says for a column whose header does not.
_AS_CUSTOMER = {"email": 2.5, "words": 1, "code": 1, "whole": 0.6}
_AS_ITEM = {"words": 1.3, "code": 0.9, "whole": 0.5}
_COUNT = r"\d+(,0+|\.\d+)?"
_DOUBTFUL = 0.3  # of its score is left to a header that the contents speak against


def choose_order_columns(chooser: Chooser) -> None:
    """Give out the roles that say who bought what. `chooser` has the time already."""
    gaps = [name for name in chooser.free() if hint(name, "days_since_prior") >= PLAIN]
    chooser.columns.setdefault("days_since_prior", gaps[:1])
    if "customer" not in chooser.columns:
        # The order shows who the customer is, and the customer then shows what is an order.
        orders = {NO_COLUMN: 0} | _order_scores(chooser)
        _choose_customer(chooser, max(orders, key=orders.__getitem__))
    chooser.choose("order", _order_scores(chooser))
    numbered = [name for name in chooser.raw.columns if hint(name, "order_number") >= PLAIN]
    chooser.columns.setdefault("order_number", numbered[:1])
    may_swap = not {"item", "item_code", "item_name"} & set(chooser.columns)
    chooser.choose("item", _item_scores(chooser))
    _choose_label(chooser, may_swap)
    chooser.choose("category", _category_scores(chooser))


def lines_together(chooser: Chooser) -> Contents | None:
    """What the lines of one order share: a customer, and the order's id or else its time."""
    order, customer = chooser.of("order"), chooser.of("customer")
    visit = order or chooser.when
    return customer.with_(visit) if customer and visit else order


def _order_scores(chooser: Chooser) -> Scores:
    if "order" in chooser.columns:
        return dict.fromkeys(chooser.columns["order"], PLAIN)
    customer, visits = chooser.of("customer"), lines_together(chooser)
    pieces = [chooser[name].days for name in chooser.columns["time"]]
    days = reduce(Contents.with_, pieces) if pieces else None
    # A customer seldom orders twice in a day, and hardly ever twice at one time.
    has_lines = visits and visits.repeats > (0.1 if chooser.has_clock else 0.15)
    scores = {}
    for name, hinted in chooser.candidates("order").items():
        held = chooser[name]
        is_basket = known_as(BASKETS, [name]) and holds(held.cells, ".*[,;|].*", 0.2)
        is_line_id = has_lines and held.never_repeats and not held.repeats
        # Under a plain header, the numbers may start again for each customer.
        owned = customer.with_(held) if customer and hinted >= PLAIN else held
        if held.fill < 0.25 or is_basket or (days and owned.fixes(days) is False):
            continue
        if is_line_id:  # Without a clock, a header may yet be right, if nothing fits better.
            scores[name] = 0.1 * hinted if hinted >= LIKELY and not chooser.has_clock else -1
        elif hinted >= LIKELY or (days and _looks_like_order_id(chooser, name, days)):
            scores[name] = hinted + (1.5 if held.repeats else 1) + 0.1 * (1 - held.repeats)
    return scores


def _looks_like_order_id(chooser: Chooser, name: str, days: Contents) -> bool:
    """Whether the column has a value for each visit, and that is no name and no sum of money."""
    held, customer = chooser[name], chooser.of("customer")
    if held.form not in ("whole", "code") or held.fill < 0.9:
        return False
    if not (hint(name, "order") or is_unclaimed(name)):
        return False
    if held.may_be_a_measure and not is_sorted(held.numbers, 0.9):
        return False
    if held.values < 0.9 * (customer.with_(days) if customer else days).values:
        return False
    if not held.repeats:  # A row for each order, unless this only counts the file's rows.
        counts_rows = held.form == "whole" and np.nanmin(held.numbers) <= 1
        return held.never_repeats and (names_an_id(name) or not counts_rows)
    return bool(held.fixes(days)) and not (customer and held.fixes(customer) is False)


def _choose_customer(chooser: Chooser, order: str) -> None:
    """Without a header's support it asks, unless the column is finer than a shop or a clerk is."""
    orders = chooser[order] if order else chooser.when if chooser.has_clock else None
    scores, unnamed, can_tell = {}, [], len(chooser.raw) >= ENOUGH_ROWS
    for name, hinted in chooser.candidates("customer").items():
        held = chooser[name]
        is_once = orders and orders.values >= ENOUGH_ROWS and held.is_twin_of(orders)
        nests = orders.fixes(held) if orders else None
        if name == order:
            continue
        if hinted >= LIKELY:
            is_doubtful = is_once or held.is_constant or held.fill < 0.1 or held.form == "flag"
            # Two people may share a name, and one may have two addresses.
            safety = -0.2 if "nam" in key(name) or "nom" in key(name) else 0
            safety += -0.1 if "mail" in key(name) else 0.01 if names_an_id(name) else 0
            scores[name] = (hinted + safety) * (_DOUBTFUL if is_doubtful else 1)
        elif is_once or held.values < 2 or nests is False or (held.is_count and not nests):
            continue
        elif hinted or (can_tell and is_unclaimed(name) and held.repeats > 0.2):
            unnamed.append(name)
    most = max((chooser[name].values for name in scores if scores[name] > FAINT), default=0)
    for name in [name for name in scores if 4 * chooser[name].values < most]:
        scores[name] *= _DOUBTFUL  # Such as the few users who entered the orders.
    if not most:
        scores |= _by_fineness(chooser, unnamed, "customer", _AS_CUSTOMER)
    chooser.choose("customer", scores)
    if "customer" not in chooser.guessed or not (best := chooser.of("customer")):
        return
    is_fine = orders and orders.fixes(best) and best.values > 0.1 * orders.values
    if not is_fine and best.form != "email":
        chooser.doubts.setdefault("customer", sorted(scores, key=lambda it: -scores[it])[:3])


def _by_fineness(chooser: Chooser, names: list[str], role: str, forms: Scores) -> Scores:
    """More values score more. A column that only groups another, as a town does, scores least."""
    coarse, most = chooser.coarse(names), max((chooser[it].values for it in names), default=1)
    fineness = {name: -1 if name in coarse else chooser[name].values / most for name in names}
    return {name: forms[chooser[name].form] + hint(name, role) + fineness[name] for name in names}


def _item_scores(chooser: Chooser) -> Scores:
    orders, customer = lines_together(chooser), chooser.of("customer")
    scores, unnamed = {}, []
    for name, hinted in chooser.candidates("item", (*NAMES, "list", "decimal")).items():
        held, is_plural = chooser[name], bool(known_as(BASKETS, [name]))
        # Under a plural, "12,55" is two items, and "3" says how many there are.
        is_number = holds(held.cells, _COUNT, 0.9) if is_plural else held.form == "decimal"
        if (is_number and hinted < PLAIN) or (orders and orders.fixes(held)):
            continue
        if hinted >= LIKELY:
            is_line_id = held.never_repeats and held.form in ("whole", "code")
            is_doubtful = is_line_id or held.fill < 0.25 or held.numbers_lines_of(orders)
            scores[name] = hinted - (0.3 if hint(name, "item_code") else 0)
            scores[name] *= _DOUBTFUL if is_doubtful else 1
        elif held.form not in _AS_ITEM or held.is_count or held.numbers_lines_of(orders):
            continue
        elif held.repeats > 0.1 and held.values > 1 and held.fill > 0.5:
            varies = not chooser.is_familiar or (orders and orders.fixes(held) is False)
            is_attribute = customer and customer.fixes(held)  # Such as a town.
            if hinted or (varies and is_unclaimed(name) and not is_attribute):
                unnamed.append(name)
    if max(scores.values(), default=0) > FAINT:
        return scores
    return scores | _by_fineness(chooser, unnamed, "item", _AS_ITEM)


def _choose_label(chooser: Chooser, may_swap: bool) -> None:
    """The item's code beside its name, or its name beside its code. The name is then the item."""
    if not (items := chooser.of("item")):
        return
    item = chooser.name_of("item")
    is_code = hint(item, "item_code") or (items.form != "words" and hint(item, "item") < LIKELY)
    scores: Scores = {NO_COLUMN: 0}
    for name, hinted in chooser.candidates("item" if is_code else "item_code").items():
        held = chooser[name]
        is_line_id = items.repeats and not held.repeats
        if is_line_id or (is_code and (hint(name, "item_code") or items.fixes(held) is False)):
            continue
        if hinted >= LIKELY or (hinted and items.fixes(held)):
            scores[name] = hinted + held.fill - (0.5 if key(name) == "itemid" else 0)
        elif held.form in (("words",) if is_code else ("whole", "code")):
            is_twin = items.fixes(held) and held.is_twin_of(items) and not held.may_be_a_measure
            if is_twin and is_unclaimed(name) and (is_code or not chooser.is_familiar):
                scores[name] = FAINT
    best = max(scores, key=scores.__getitem__)
    if is_code and best and may_swap:
        chooser.columns |= {"item": [best], "item_code": [item]}
    elif best:
        chooser.columns.setdefault("item_name" if is_code else "item_code", [best])


def _category_scores(chooser: Chooser) -> Scores:
    items, scores = chooser.of("item"), {}
    for name, hinted in chooser.candidates("category", (*NAMES, "blank")).items():
        held = chooser[name]
        if hinted:
            scores[name] = hinted + 2 * held.fill - (0.3 if names_an_id(name) else 0)
            scores[name] += 0.1 if "english" in key(name) else 0
        elif items and not chooser.is_familiar and held.form == "words" and items.fixes(held):
            scores[name] = FAINT if held.values < items.values else 0
    # A category changes no result by much, so it is never a question.
    return {name: scores[name] for name in sorted(scores, key=lambda it: -scores[it])[:1]}
