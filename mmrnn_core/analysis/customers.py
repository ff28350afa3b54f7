"""Whom to contact about what: the outlook's "when" joined to the baskets' "what"."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mmrnn_core.config import require_count
from mmrnn_core.data.history import Visits
from mmrnn_core.models.timing import Features, HazardModel

# MERGED contacts
# Whom to contact about what: the outlook's "when" joined to the baskets' "what".

_CLASH = "_in_file"  # ends the name of an attribute that is called like one of our columns
_OF_AN_ITEM = {
    "item": "",
    "item_code": "_code",
    "item_name": "_name",
    "probability": "_probability",
    "new": "_new",
    "reason": "_reason",
}


def contact_list(
    outlook: pd.DataFrame,
    baskets: pd.DataFrame | None = None,
    *,
    attributes: pd.DataFrame | None = None,
    top: int = 3,
) -> pd.DataFrame:
    """The outlook's rows, with each customer's `attributes` and the `top` items of their basket.

    An item's columns are item_1, item_1_probability, item_1_new and item_1_reason, and so on.
    """
    require_count("top", top, least=1)
    contacts = outlook
    if attributes is not None:
        contacts = contacts.merge(attributes, "left", "customer_id", suffixes=("", _CLASH))
    if baskets is None:
        return contacts
    items = baskets.assign(new=(~baskets["repeat"]).astype("boolean")).set_index("customer_id")
    places = items.groupby("customer_id", observed=True).cumcount()
    items = items.filter(list(_OF_AN_ITEM))
    for place in range(min(top, places.max() + 1 if len(places) else 0)):
        names = {column: f"item_{place + 1}{ending}" for column, ending in _OF_AN_ITEM.items()}
        chosen = items[places.to_numpy() == place].rename(columns=names)
        contacts = contacts.merge(chosen, "left", "customer_id", suffixes=(_CLASH, ""))
    return contacts


def likely_buyers(outlook: pd.DataFrame, chances: pd.DataFrame) -> pd.DataFrame:
    """The outlook's rows with `Model.item_chances`, those likeliest to buy the item first.

    `buy_probability` is for the whole horizon: an order must come, and it or one of those that
    follow, a Poisson number, must hold the item. `in_next_order` is the chance given an order.
    """
    item = chances.rename(columns={"probability": "in_next_order"}).assign(new=~chances["repeat"])
    item = item.drop(columns=["repeat", "gap_days"])
    buyers = outlook.merge(item, on="customer_id", suffixes=(_CLASH, ""))
    if "probability" not in outlook:
        return buyers.sort_values("in_next_order", ascending=False, ignore_index=True)
    ordering, each = buyers["probability"], buyers["in_next_order"]
    further = (buyers["expected_orders"] / ordering - 1).fillna(0)
    buyers["buy_probability"] = ordering * (1 - (1 - each) * np.exp(-further * each))
    return buyers.sort_values("buy_probability", ascending=False, kind="stable", ignore_index=True)


# MERGED statuses
# Where each customer stands, in plain words that do not depend on the horizon.

STATUSES = ("new", "on schedule", "due", "overdue", "probably gone")
_DUE, _OVERDUE = 0.75, 1.25  # of the usual gap
_SEASON = 90  # days; even a shop of daily customers has not lost one who is back within these


@dataclass(frozen=True)
class Norms:
    """What is usual in a shop."""

    first_gap: float  # the median days from a first visit to a second
    long_gap: int  # 19 finished gaps in 20 are no longer; a season at least
    return_rate: float  # the share of visits that another follows within the long gap

    @classmethod
    def of(cls, visits: Visits) -> "Norms":
        first_gap = np.median(visits.gaps[visits.positions == 1])
        long_gap = int(np.quantile(visits.gaps[visits.positions > 0], 0.95))
        long_gap = max(long_gap, min(_SEASON, visits.period // 3))
        ahead = np.append(visits.gaps[1:], 0)
        returned = ((ahead > 0) & (ahead <= long_gap))[visits.days <= visits.end - long_gap]
        return cls(float(first_gap), long_gap, float(returned.mean()))

    def statuses(self, model: HazardModel, features: Features) -> np.ndarray:
        """docs/customers.md defines each."""
        own = features.visits.usual_gaps()
        usual = np.where(np.isnan(own), self.first_gap, own)
        waited = features.visits.days_since / usual
        overdue = waited > _OVERDUE
        patience = np.where(overdue, np.maximum(self.long_gap, 2 * usual), 0).astype(int)
        unlikely = model.chances(features, patience) < self.return_rate / 2
        # Where nobody has left before, the model knows nothing of such a silence.
        gone = overdue & (unlikely | (features.visits.days_since > 2 * patience))
        new, on_schedule, due, late, probably_gone = STATUSES
        return np.select(
            [gone, overdue, np.isnan(own), waited >= _DUE],
            [probably_gone, late, new, due],
            on_schedule,
        )
