"""The columns of an order's quantities and money.

A header says that a column is money, and its contents say of what: an order has one total, an item
has one price, and a line's amount grows with its quantity.
"""

import numpy as np

from eventlens.intake.columns.choosing import Chooser, Scores
from eventlens.intake.columns.contents import Contents
from eventlens.intake.columns.hints import (
    FAINT,
    LIKELY,
    PLAIN,
    SUMS,
    hint,
    is_unclaimed,
    names_an_id,
)
from eventlens.intake.columns.order_columns import lines_together
from eventlens.intake.columns.recognition import holds, key

_WITH_A_SIGN = r".*\p{Sc}.*"


def choose_money_columns(chooser: Chooser) -> None:
    """Give out the quantity and the roles of money. `chooser` has all others already."""
    for role in ("currency", "discount", "refunded"):
        named = [name for name in chooser.free() if hint(name, role) >= PLAIN]
        if role != "currency":
            named = [name for name in named if chooser[name].form in ("whole", "decimal", "code")]
        # An order's includes its lines', unless it is blank or 0 throughout.
        named.sort(key=lambda name: (-min(chooser[name].values, 2), "item" in key(name)))
        chooser.columns.setdefault(role, named[:1])
    orders = lines_together(chooser)
    chooser.choose("quantity", _quantity_scores(chooser, orders))
    named_sums: dict[str, Scores] = {role: {} for role in SUMS}
    unnamed: dict[str, list[str]] = {role: [] for role in SUMS}
    for name in _sums(chooser):
        held, hints = chooser[name], {role: hint(name, role) for role in SUMS}
        if holds(held.cells, _WITH_A_SIGN, 0.9):
            hints["amount"] = max(hints["amount"], FAINT)
        role = max(hints, key=hints.__getitem__)
        level = (
            "total" if _is_total(held, orders) else _level(chooser, held, chooser.of("quantity"))
        )
        if not level and role == "total" and orders and orders.fixes(held) is False:
            level = "amount"
        if hints[role] >= LIKELY or (hints[role] and (level or held.form == "decimal")):
            named_sums[level or role][name] = hints[role] + 0.5 * hints[level or role] + held.fill
        elif level:
            unnamed[level].append(name)
    if not any(named_sums.values()):
        _guess_money(chooser, unnamed["amount"], unnamed["price"])
    for role, scores in named_sums.items():
        chooser.columns.setdefault(role, sorted(scores, key=lambda name: -scores[name])[:1])


def _quantity_scores(chooser: Chooser, orders: Contents | None) -> Scores:
    sums, scores = _sums(chooser), {}
    owners = [each for each in (orders, chooser.of("item"), chooser.of("customer")) if each]
    for name, hinted in chooser.candidates("quantity", ("whole", "decimal")).items():
        held, others = chooser[name], [other for other in sums if other != name]
        if hinted >= PLAIN:  # "Units" may be kg and litres.
            scores[name] = hinted if holds(held.cells, r".*\d.*", 0) else 0
        elif any(owner.fixes(held) for owner in owners) or held.numbers_lines_of(orders):
            continue
        elif hinted:
            scores[name] = hinted + 1
        elif key(name) == "amount":  # Beside a price, an "amount" of 1, 2 or 3 says how many.
            scores[name] = FAINT if held.is_count and any(hint(it, "price") for it in others) else 0
        elif held.form == "whole" and is_unclaimed(name) and not names_an_id(name):
            growing = [
                other for other in others if _level(chooser, chooser[other], held) == "amount"
            ]
            mostly_one = np.sum(held.numbers == 1) == held.cells.uses().max()
            if held.is_count:
                is_likely = mostly_one or not chooser.is_familiar
                scores[name] = (0.9 if is_likely else 0.5) + (1 if growing else 0)
            elif any(hint(other, "amount") or hint(other, "total") for other in growing):
                scores[name] = FAINT
    return {name: score for name, score in scores.items() if score}


def _sums(chooser: Chooser) -> list[str]:
    """The free columns that may hold what was paid."""
    named = [name for role in SUMS for name, it in chooser.candidates(role, ()).items() if it]
    numbers = [
        name
        for name in chooser.candidates("amount", ("whole", "decimal"))
        if any(hint(name, role) for role in SUMS) or (is_unclaimed(name) and not names_an_id(name))
    ]
    named = [name for name in named if holds(chooser[name].cells, r"\D{0,6}\d[\d.,' ]*\D{0,6}")]
    return [name for name in chooser.free() if name in {*named, *numbers}]


def _is_total(money: Contents, orders: Contents | None) -> bool:
    """Whether each order has one sum, on its first line or on all."""
    if not orders or orders.repeats <= 0.1:
        return False
    return 0.9 < money.fill / (1 - orders.repeats) <= 1.001 or bool(orders.fixes(money))


def _level(chooser: Chooser, money: Contents, quantity: Contents | None) -> str | None:
    """Whether a sum is a line's "amount" or a unit's "price", by the lines of one item."""
    if not (item := chooser.of("item")) or not quantity:
        return None
    earlier, later = item.neighbours
    counts, sums = quantity.numbers, money.numbers
    positive = (counts > 0) & (sums > 0)
    telling = positive[earlier] & positive[later] & (counts[earlier] != counts[later])
    if telling.sum() < 3:
        return None
    growths = (np.log(each[later[telling]] / each[earlier[telling]]) for each in (sums, counts))
    slope = np.median(np.divide(*growths))
    return "amount" if abs(slope - 1) < 0.3 else "price" if abs(slope) < 0.3 else None


def _guess_money(chooser: Chooser, amounts: list[str], prices: list[str]) -> None:
    """Without a header, the amount is the largest sum that grows with the quantity, unlike tax.

    A price that it does not bear out could be a weight or a cost, so that is a question.
    """
    quantity = chooser.of("quantity")
    prices = [name for name in prices if chooser[name].form == "decimal"]
    if amounts and quantity:
        amount = max(amounts, key=lambda name: np.nanmedian(chooser[name].numbers))
        each = np.nanmedian(chooser[amount].numbers / np.maximum(quantity.numbers, 1e-9))
        if all(np.nanmedian(chooser[name].numbers) < 2 * each for name in prices):
            chooser.choose("amount", {amount: FAINT})
            return
    if not chooser.is_familiar:
        chooser.choose("price", dict.fromkeys(prices, 0.5))
