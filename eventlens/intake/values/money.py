"""Text -> amounts of money, in one currency."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.columns.recognition import holds
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.options import Options, several
from eventlens.intake.raw_table import Field, TextColumn
from eventlens.intake.values.numbers import read_numbers

NO_MONEY = "none"

_CODES = {
    "EUR": "€ euro euros",
    "GBP": "£",
    "USD": "us$ $us",
    "CAD": "c$ ca$",
    "AUD": "a$ au$",
    "BRL": "r$",
    "INR": "₹",
    "RUB": "₽",
    "PLN": "zł",
    "CZK": "kč",
    "JPY": "円",
    "KRW": "₩ 원",
}
_CODE_OF = {sign: code for code, signs in _CODES.items() for sign in signs.split()}
# A sign that several currencies have, and how their codes are written.
_SHARED_SIGNS = {"$": r"..D|MXN|ARS|CLP|COP|.+\$", "¥": "JPY|CNY", "kr": "[SND][EOK]K|ISK"}
_WITHOUT_CENTS = ("JPY", "KRW", "VND", "CLP")
_UNIT = r"(?:(?:\pL{3} ?|\pL{0,2})\p{Sc}(?: ?\pL{2,3})?|\pL{1,5}\.?|%)"
_WRITTEN = (
    rf"^(?P<sign>[-+−(]?)\s*(?P<before>{_UNIT})?\s*(?P<number>[-+−(]?[.,]?\d(?:[\d.,'’ ]*\d)?"
    rf"(?:[eE][-+]?\d+)?)(?:[.,][-–]+|[.,])?\)?\s*(?P<after>{_UNIT})?\s*(?P<last>[-)]?)$"
)
# What a spreadsheet or a price list puts around an amount, and its ways of writing 0.
_AROUND = r"""(?i)^'|^="|"$| ?(/ ?\pL+\.?|per \pL+|each|ea\.?|(in|ex)c?l?\.? (vat|tax))$"""
_NOTHING = r"(?i)^(\p{Sc}?) *(?:[-–]|free|gratis|gratuit|kostenlos) *(\p{Sc}?)$"
_CENTS = {"p": "£", "¢": "$", "c": "", "ct": ""}
_IN_HEADER = re.compile(r"[€£$¥₹]|(?<![a-z])(eur|usd|gbp|chf|cad|aud|jpy|inr|sek|pln)(?![a-z])")
_IN_CENTS = re.compile(r"(?i)(?<!per)cents?\b|pence|minor|^cents|money[ _.]?amount$|\(p\)")


def read_money(
    field: Field, currencies: TextColumn | None, options: Options
) -> tuple[np.ndarray, TextColumn]:
    """Each row's amount, or NaN, and its currency.

    The currency is that of the header, or else of the column of `currencies`, or else of the cell.
    """
    texts = pc.replace_substring_regex(pc.utf8_normalize(field.cells.texts, "NFKC"), _AROUND, "")
    parts = pc.extract_regex(pc.replace_substring_regex(texts, _NOTHING, r"\1 0\2"), _WRITTEN)
    sign, before, number, after, last = (each.fill_null("") for each in parts.flatten())
    is_credit = pc.equal(pc.utf8_lower(after), "cr")
    marks = pc.binary_join_element_wise(sign, number, last, pa.scalar("", sign.type))
    is_negative = np.asarray(pc.or_(pc.match_substring_regex(marks, r"^\+?[-−(]|-$"), is_credit))
    own = pc.binary_join_element_wise(
        before, pc.if_else(is_credit, "", after), pa.scalar(" ", sign.type)
    )
    digits = field.cells.rewrite(pc.utf8_ltrim(number, "-+−("))
    values = digits.spread(_numbers(replace(field, cells=digits), own, options), np.nan)
    values[field.cells.spread(is_negative, False)] *= -1

    units = field.cells.rewrite(pc.utf8_trim(own, " "))
    values[units.isin(list(_CENTS))] /= 100
    if currencies is not None:
        units = currencies.where(currencies.notna(), units)
    if in_header := header_currency(field.name):
        named = TextColumn.constant(in_header, len(units))
        units = units.where(units.notna(), named) if in_header in _SHARED_SIGNS else named
    units = _as_codes(units.compact())
    if is_in_cents(field, currencies, options):
        values /= np.where(units.isin(_WITHOUT_CENTS), 1, 100)
    return values, units


def header_currency(name: str) -> str:
    """The currency that a header such as "Price (£)" names, or nothing."""
    return _code(found[0]) if (found := _IN_HEADER.search(name.casefold())) else ""


def exchange_rates(units: TextColumn, options: Options) -> tuple[str, np.ndarray]:
    """The currency of revenue, and what each row's is worth in it, or NaN. Asks if they differ."""
    uses = units.uses()
    found = [units.categories[it] for it in np.argsort(-uses, kind="stable") if uses[it]]
    written = " ".join(several(options.exchange_rate))
    rates = dict(_rate(it) for it in re.split(r"(?<=\d)[,; ]+(?=[^\d,; ])", written) if it)
    unrated = [name for name in found if name not in rates]
    if options.revenue_in is None and len(unrated) > 1:
        answers = {name: f"Count only the revenue in {name}" for name in unrated[:6]}
        raise Question(
            f"The amounts are in {listed(found)}, which cannot be added up. Which currency is the "
            "revenue in?",
            "revenue_in",
            answers | {NO_MONEY: "Ignore money"},
            f"To convert another, add its rate, as in --exchange-rate {found[-1]}=1.1.",
        )
    main = _code(options.revenue_in) if options.revenue_in else next(iter(unrated), "")
    usual = {name: 1 if same_currency(name, main) else np.nan for name in units.categories}
    worth = [1 if name == main else rates.get(name, usual[name]) for name in units.categories]
    return main, units.spread(np.array(worth, float), 1)


def same_currency(one: str, other: str) -> bool:
    """Whether two labels may mean the same, as "$" and "USD" do. A blank may mean any."""
    pairs = ((one, other), (other, one))
    return one == other or any(
        not sign or re.fullmatch(_SHARED_SIGNS.get(sign, ""), code) for sign, code in pairs
    )


def _numbers(field: Field, units: pa.Array, options: Options) -> np.ndarray:
    """Money has two decimals at most, so a mark before three digits separates thousands."""
    mark, cells = options.decimal_mark, field.cells
    if mark == "auto" and holds(cells, r"\d{1,3}|[1-9]\d{0,2}(,\d{3})+", 0.999):
        mark = "point"
    elif mark == "auto" and holds(cells, r"\d{1,3}|[1-9]\d{0,2}(\.\d{3})+", 0.999):
        is_foreign = pc.any(pc.invert(pc.match_substring_regex(units, "^[$£]? $"))).as_py()
        mark = "comma" if is_foreign or field.raw.semicolons else "point"
    return read_numbers(field, mark)


def is_in_cents(field: Field, currencies: TextColumn | None, options: Options) -> bool:
    """Programs that write cents, such as Stripe, also write the currency in lower case."""
    if options.money_unit != "auto":
        return options.money_unit == "minor"
    codes = [] if currencies is None else currencies.categories
    by_program = len(codes) > 0 and all(re.fullmatch("[a-z]{3}", code) for code in codes)
    is_likely = _IN_CENTS.search(field.name) or (
        by_program and holds(field.cells, r"0|-?\d{3,}", 0.5)
    )
    return bool(is_likely) and holds(field.cells, r"-?\d+", 0.999)


def _as_codes(units: TextColumn) -> TextColumn:
    """Signs become codes. One such as "$" does so if the file has a single code that it fits."""
    codes = [_code(text) for text in units.categories]
    return units.rewrite(pa.array([_sole_fit(code, codes) for code in codes], pa.large_string()))


def _sole_fit(sign: str, codes: Iterable[str]) -> str:
    fitting = {code for code in codes if code != sign and same_currency(sign, code)}
    return fitting.pop() if sign in _SHARED_SIGNS and len(fitting) == 1 else sign


def _code(text: str) -> str:
    text = text.strip(" .").casefold()
    text = re.sub(r"^(?:\w?[$£€¥] *([a-z]{3})|([a-z]{3}) *[$£€¥])$", r"\1\2", text)  # "$ CAD"
    text = _CENTS.get(text, text)
    return _CODE_OF.get(text, text if text in _SHARED_SIGNS else text.upper())


def _rate(text: str) -> tuple[str, float]:
    found = re.fullmatch(r"\s*([^=]+?)\s*=\s*(\d*[.,]?\d+)\s*", text)
    if not found or not (rate := float(found[2].replace(",", "."))):
        raise IntakeError(f"{quoted(text)} is no exchange rate. Write it like EUR=0.85.")
    return _code(found[1]), rate
