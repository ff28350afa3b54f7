"""Postage, fees and other lines of an order that are no products, and so are never forecast.

They are recognised by their whole name: a "postage stamp album" and a "delivery van" are products.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mmrnn_core.data.table import DataError


def _any(*alternatives: str) -> str:
    return f"(?:{'|'.join(alternatives)})"


_CARRIER = _any("dhl|usps|fedex|dpd|gls|evri|royal mail|colissimo|postnl|correos")
_SERVICE = _any(
    _CARRIER,
    "ups|standard|express|expedited|priority|economy|ground|free|flat|rate|tracked|signed|recorded",
    "special|extra|additional|next|same|day|overnight|saturday|first|second|1st|2nd|class|local",
    "home|domestic|national|international|overseas|worldwide|uk|us|eu|europe|online|dotcom|route",
    "gratis|gratuite?|estándar|urgente|kostenloser|versicherter|à domicile|a domicilio",
)
_SHIPPING = _any(
    r"postage|shipping|delivery|carriage|freight|handling|courier|p ?[&+] ?p|s ?[&+] ?h",
    r"post (?:and|&) pack(?:ing|aging)|(?:package|order) protection",
    r"(?:standard|express)?versand(?:kosten|pauschale)?|versandkostenpauschale|lieferung",
    r"(?:liefer|porto|fracht|verpackungs)kosten|porto (?:und|&) verpackung",
    r"(?:frais d[e'’] ?)?(?:livraison|expédition|envoi)|frais de (?:port|transport)",
    r"(?:(?:gastos|costes?|costos?) de )?env[ií]o|portes|frete|(?:taxa|custos?) de entrega",
    r"(?:(?:spese|costi) di )?(?:spedizione|consegna)|verzend(?:ing|kosten)|bezorgkosten",
    r"frakt|fragt|wysyłka|dostawa|przesyłka|koszty? (?:wysyłki|dostawy)|kargo|доставка",
    r"送料|配送料|运费|運費|배송비",
)
_OF_SHIPPING = _any(
    _SERVICE,
    r"(?:and|&|\+) (?:packing|packaging|handling|delivery)|(?:charge|cost|fee)s?",
    "protection|insurance|upgrade",
)
_CHARGE = _any(
    r"(?:[\pL&/-]+ ){0,3}(?:fee|surcharge)s?",
    r"(?:(?:sales|agent|agency|bank|broker|booking|marketplace|platform|referral) )?commissions?",
    r"(?:bank|service|cover|card|admin|(?:carrier )?bag|packing|packaging|finance|late) charges?",
    r"(?:sales |state |import )?tax|vat|gst|customs(?: dut(?:y|ies))?|import dut(?:y|ies)",
    r"\pL*(?:gebühr(?:en)?|zuschlag)|mwst|frais (?:bancaires|de (?:service|dossier|gestion))|tva",
    r"comisi[oó]n|recargo|iva|commissioni|taxa de serviço|(?:transactie|service)kosten|btw",
    r"手数料|代引き?手数料|手续费",
)
_DISCOUNT = _any(
    r"(?:(?:staff|loyalty|order|volume|trade|member|student|manual|special) )?discounts?",
    r"(?:discount|promo|coupon|voucher) code(?: \S+)?|coupon|(?:mengen|treue)?rabatt|skonto",
    r"réduction|descuento|desconto|sconto|korting|rabat|скидка|値引き?|割引|折扣",
)
_ADJUSTMENT = _any(
    r"(?:(?:manual|price|balance|order|rounding|stock) )?adjustments?|adjust bad debt",
    r"rounding|refund|store credit|rundung|arrondi|redondeo|arrotondamento|afronding",
)
_TIP = _any(r"(?:driver|staff|courier) tips?|gratuity|trinkgeld|pourboire|propina|mancia|gorjeta")
_DEPOSIT = _any(
    r"(?:(?:bottle|can|crate|keg|container|pallet|security) )?deposits?",
    r"(?:flaschen|dosen|kisten|einweg|mehrweg)?pfand|leergut|statiegeld|cauzione|kaucja",
)
_GIFT_WRAP = _any(
    r"gift[ -]?wrap(?:ping)? (?:service|charge)|gift[ -]?wrapping|geschenkverpackung",
    r"emballage cadeau|envoltorio (?:de|para) regalo|confezione regalo|cadeauverpakking",
)
# These count only with nothing beside them: "Porto - Ruby" is a wine, "Gift wrap (red)" a paper.
_BARE = _any(r"manual|samples|tips?|fooi|packing|porto|remise|consigne|gift[ -]?wrap")
_AMOUNT = r"-?[$£€]? ?\d[\d.,]* ?(?:%|[$£€]|eur|usd|gbp)?"
_DETAIL = _any(r" ?[(\[].*[)\]]", r"(?: [-–—|] |: ).*", f" {_AMOUNT}")
_NAME = _any(
    rf"(?:{_SERVICE}[ -])*{_SHIPPING}(?: {_OF_SHIPPING})*(?: (?:to|via) [\pL ]+)?",
    rf"(?:{_CARRIER}|ups {_SERVICE})(?: (?:{_SERVICE}|paket|parcel))*",
    *(_CHARGE, _DISCOUNT, _ADJUSTMENT, _TIP, _DEPOSIT, _GIFT_WRAP),
)
_FEE = rf"(?i)^(?:(?:{_AMOUNT} )?{_NAME}{_DETAIL}*|{_BARE})\.?$"
_MOST_IN_CATEGORY = 10  # items; a larger category called "Shipping" holds boxes and tape


@dataclass(frozen=True)
class Fees:
    """The items that a model sets aside."""

    items: Sequence[str] = ()
    kept: Sequence[str] = ()  # products, whatever their names suggest
    by_name: bool = False  # whether those of a later table are recognised too

    @classmethod
    def of(
        cls, table: pd.DataFrame, set_aside: Sequence[str] = (), keep: Sequence[str] = ()
    ) -> "Fees":
        """Those that are recognised in the table, with the user's corrections."""
        if not {"customer_id", "item"} <= set(table):  # which a fit goes on to refuse
            return cls()
        found = [item for item in _recognised(table) if item not in keep]
        if _are_its_trade(table, found):
            return cls(list(set_aside))
        return cls(list(dict.fromkeys([*found, *set_aside])), list(keep), by_name=True)

    def among(self, table: pd.DataFrame) -> list[str]:
        """These items, and any that a later table adds to them."""
        more = _named(table) if self.by_name and "item" in table else []
        return [item for item in dict.fromkeys([*self.items, *more]) if item not in self.kept]


def find_fees(orders: pd.DataFrame) -> list[str]:
    """Find the items that a fit sets aside as postage, fees, discounts and the like.

    Args:
        orders: Order lines, as for `fit`.

    Returns:
        The items, the commonest first. There are none if most customers bought nothing else,
        since such things are then what the business sells.
    """
    return list(Fees.of(orders).items)


def without_items(table: pd.DataFrame, items: Sequence[str]) -> pd.DataFrame:
    """The table without the lines of these items."""
    if not items or "item" not in table:
        return table
    lines = _lines_of(table, items)
    return table[~lines] if lines.any() else table


def products(table: pd.DataFrame, set_aside: Sequence[str], keep: Sequence[str]) -> pd.DataFrame:
    """The lines that a fit learns from.

    Raises DataError for a correction that names no item, or if fewer than two items are left.
    """
    if "item" in table and (corrected := [*set_aside, *keep]):
        items = _distinct(table["item"])
        for name in (name for name in corrected if name not in items):
            near = get_close_matches(
                name.casefold(), similar := {it.casefold(): it for it in items}
            )
            hint = f" Similar: {', '.join(f'“{similar[it]}”' for it in near)}." if near else ""
            raise DataError(f"The orders have no item “{name}” to set aside or keep.{hint}")
    lines = without_items(table, Fees.of(table, set_aside, keep).items)
    if len(lines) < len(table) and lines["item"].nunique() < 2:
        raise DataError(
            "Without what is set aside as postage or a fee, these orders have no choice of items, "
            "so there is no basket to predict. To learn only who orders when, read the file "
            "without its item column."
        )
    return lines


def is_fee(names: Iterable[str]) -> np.ndarray:
    """Whether each name is that of postage, a fee or the like, in any letter case."""
    texts = pc.utf8_normalize(pa.array(names, pa.large_string()), "NFKC")
    texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"[\s_]+", " "))
    return np.asarray(pc.match_substring_regex(texts, _FEE).fill_null(False))


def fee_lines(names: pd.Series) -> np.ndarray:
    """`is_fee` for a long column, in which each name is judged once."""
    column = names.astype("category").cat
    return np.append(is_fee(column.categories.astype("str")), False)[column.codes]


def _recognised(table: pd.DataFrame) -> list[str]:
    """The items with such a name, or in a small category with one; the commonest first."""
    found = _named(table)
    if "category" in table:
        for category in (names := _distinct(table["category"]))[is_fee(names)]:
            members = table.loc[table["category"] == category, "item"].dropna().unique()
            if len(members) <= _MOST_IN_CATEGORY:
                found += map(str, members)
    if not found:
        return []
    return list(table.loc[_lines_of(table, found), "item"].astype("str").value_counts().index)


def _named(table: pd.DataFrame) -> list[str]:
    """Where `item` holds codes, an item goes by the `item_name` of most of its lines."""
    items = _distinct(table["item"])
    found = list(items[is_fee(items)])
    if "item_name" in table and (is_named := fee_lines(table["item_name"])).any():
        shares = pd.Series(is_named, table.index).groupby(table["item"], observed=True).mean()
        found += map(str, shares.index[shares > 0.5])
    return found


def _are_its_trade(table: pd.DataFrame, items: list[str]) -> bool:
    """Whether most customers bought nothing else, as at a courier's or a bank."""
    if not items:
        return False
    customers = table["customer_id"]
    return customers[~_lines_of(table, items)].nunique() < customers.nunique() / 2


def _lines_of(table: pd.DataFrame, items: Sequence[str]) -> np.ndarray:
    """Items are given as text, whatever the column holds."""
    column = table["item"].astype("category").cat
    return np.append(column.categories.astype("str").isin(items), False)[column.codes]


def _distinct(column: pd.Series) -> pd.Index:
    return column.astype("category").cat.categories.astype("str")
