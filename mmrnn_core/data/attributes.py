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
_STEADY = 0.75  # of returning customers have a single value; some move house
_JUDGES = 2000  # returning customers by whom a column is judged


def customer_attributes(orders: pd.DataFrame) -> pd.DataFrame:
    """Each customer's latest values as text, indexed by `customer_id`."""
    names = list(orders.columns.difference(_OF_A_LINE, sort=False))
    firsts = orders.drop_duplicates(["customer_id", "order_id"]).sort_values("time", kind="stable")
    by_customer = firsts.groupby("customer_id", observed=True)[names]
    is_repeated = by_customer.count() > 1  # [customers, columns]: filled in on two orders or more
    judges = is_repeated.index[is_repeated.any(axis=1)][:_JUDGES]
    lines = orders[orders["customer_id"].isin(judges)]
    values = lines.groupby("customer_id", observed=True)[names].nunique().where(is_repeated)
    steady = [name for name in names if (values[name].dropna() == 1).mean() >= _STEADY]
    latest = by_customer.last()[steady].astype("str")
    return latest.set_axis(latest.index.astype("str"))
