"""What a run found about items that are new to customers, and which items it set aside."""

from collections.abc import Sequence

import pandas as pd

from eventlens.intake.errors import listed
from eventlens.wording import Column, Finding, counted, percent
from mmrnn_core.results import NewItemsTest

NO_NEW_ITEMS = "This run is older than the forecast of new items. Train it again to get them."
NEW_ITEMS_COLUMNS = {
    "method": Column("Method"),
    "hit_rate": Column("Hit rate", ".1%", "The share of customers who bought one of their ten."),
    "bought": Column("Offers bought", ".1%", "The share of all the items offered."),
}
_STANDINGS = {
    "above": "ahead of",
    "below": "behind",
    "level": "level with",
    "unknown": "on too few customers to compare with",
}


def new_items_finding(test: NewItemsTest | None) -> Finding:
    """The hit rate of the items that were new to each customer, beside that of best sellers."""
    if test is None:
        return Finding("New items are untested: nobody who came back could be offered any.", False)
    customers = counted(test.customers, "customer")
    tested = f"In the held-out last orders of {customers}"
    if test.as_of:
        tested = f"In the next order of {customers} who came back after {test.as_of}"
    text = (
        f"{tested}, {percent(test.model.hit_rate)} bought one of the ten new items offered to "
        f"them: {_STANDINGS[test.lead.verdict]} {_baseline(test)} "
        f"({percent(test.best_sellers.hit_rate)})."
    )
    if not (is_ahead := test.lead.verdict == "above"):
        text += " The new items have not been shown to beat best sellers on this data."
    return Finding(text, is_ahead)


def new_items_warning(test: NewItemsTest | None) -> str:
    """For a list that holds new items: their finding, unless they beat best sellers."""
    found = new_items_finding(test)
    return "" if found.beats_baseline else found.text


def new_items_table(test: NewItemsTest) -> pd.DataFrame:
    """The model and its baseline in `NEW_ITEMS_COLUMNS`."""
    methods = ["New items", _baseline(test).capitalize()]
    return pd.DataFrame([test.model, test.best_sellers]).assign(method=methods)


def new_items_note(test: NewItemsTest) -> str:
    """How the baseline was chosen, and whether the stated chances came true."""
    counting = "first-time buyers" if test.by_first_purchases else "orders"
    if test.half_life:
        counting += f", with a sale counting half after {test.half_life:g} days"
    return (
        f"Both lists hold only what the customer had never bought. Best sellers are ranked by "
        f"{counting}, which did best on earlier orders. The new items were given a chance of "
        f"{percent(test.stated)} on average, and {percent(test.model.bought)} were bought."
    )


def fees_summary(fees: Sequence[str], most: int = 12) -> str:
    """Which items are set aside, naming the `most` commonest."""
    if not fees:
        return "No item is set aside as postage or a fee."
    return f"Set aside as postage, fees or the like: {listed(fees, most)}."


def _baseline(test: NewItemsTest) -> str:
    return "recent best sellers" if test.half_life else "best sellers"
