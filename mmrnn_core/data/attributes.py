"""Which of a table's further columns describe the customer, such as a country or an address."""

import pandas as pd

_OF_A_LINE = [
    "customer_id",
    "order_id",
    "time",
    "item",
    "category",
    "quantity",
    "order_number",
    "utc_offset",
]
_STEADY = 0.9  # of returning customers have a single value; a few move house


def customer_attributes(orders: pd.DataFrame) -> pd.DataFrame:
    """Each customer's latest values as text, indexed by `customer_id`."""
    names = list(orders.columns.difference(_OF_A_LINE, sort=False))
    firsts = orders.drop_duplicates(["customer_id", "order_id"]).sort_values("time", kind="stable")
    by_customer = firsts.groupby("customer_id", observed=True)[names]
    values = by_customer.nunique().where(by_customer.count() > 1)
    steady = [name for name in names if (values[name].dropna() == 1).mean() >= _STEADY]
    latest = by_customer.last()[steady].astype("str")
    return latest.set_axis(latest.index.astype("str"))
