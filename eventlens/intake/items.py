"""What is known of each item: its code, its name, and whether it is goods at all."""

import pandas as pd

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns.names import ITEM_LABELS, known_as
from eventlens.intake.report import Report
from eventlens.intake.values.ids import as_ids

# Whole names only: a "postage stamp album" and a "delivery van" are goods.
_NOT_GOODS = (
    r"((dotcom|standard|express|priority|free|flat[- ]rate|next[- ]day|international|uk|extra) )*"
    r"(postage|shipping|delivery|carriage|freight|handling|packing|p ?& ?p)"
    r"(( (and|&) (packing|packaging|handling))| (fee|charge|cost|protection|insurance)s?)?"
    r"( \(.*\)| - .*)?"
    r"|([a-z]+ ){0,2}(fee|surcharge|commission)s?|(bank|service|bag) charges?"
    r"|discount|coupon|rounding|tips?|gratuity|(sales )?tax|vat|manual|samples|gift ?wrap(ping)?"
    r"|adjust(ment| bad debt)|(bottle )?deposit"
    r"|versand(kosten)?|porto|rabatt|pfand|frais de (port|livraison)|livraison|remise"
    r"|(gastos de )?envío|descuento"
)


def catalogue(table: pd.DataFrame, report: Report) -> pd.DataFrame:
    """`item`, `item_code`, `item_name` and `is_goods`, with a row for each item.

    An item has its commonest code, and a code its commonest name.
    """
    items = table["item"].astype("category").array
    codes, names = (_label(table, report, role) for role in ("item_code", "item_name"))
    own = pd.Categorical.from_codes(range(len(items.categories)), dtype=items.dtype)
    code, name = coded.constant("", len(own)), own
    if names is not None:
        code, name = own, Coded.from_codes(coded.commonest(items, names), dtype=names.dtype)
    elif codes is not None:
        code = Coded.from_codes(coded.commonest(items, codes), dtype=codes.dtype)
        places = coded.spread(code, coded.commonest(codes, items), -1)
        name = Coded.from_codes(places, dtype=items.dtype)
    found = pd.DataFrame({"item": own, "item_code": code, "item_name": name}).astype("str")
    found["item_name"] = found["item_name"].fillna(found["item"])
    found["is_goods"] = ~coded.matches(coded.text_array(pd.Index(found["item_name"])), _NOT_GOODS)
    return found[coded.uses(items) > 0].reset_index(drop=True)


def not_goods(table: pd.DataFrame, report: Report) -> list[str]:
    """The items that are postage, fees and the like, the commonest first."""
    named = _label(table, report, "item_name")
    names = table["item"].astype("category").array if named is None else named
    if not (rows := coded.rows_matching(names, _NOT_GOODS)).any():
        return []
    return list(table["item"][rows].astype("str").value_counts().index)


def _label(table: pd.DataFrame, report: Report, role: str) -> Coded | None:
    found = report.columns.get(role, [])
    names, of_items = ITEM_LABELS[role]
    if not report.settings and known_as(of_items, report.columns.get("item", [])):
        found = known_as(names, table.columns.drop("item"))  # Format 1 has no such roles.
    return as_ids(table[found[0]].astype("category").array) if found and found[0] in table else None
