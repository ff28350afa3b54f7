"""A shop whose customers keep a pace of their own, and some of whom leave."""

import numpy as np
import pandas as pd

OPENING = pd.Timestamp("2024-01-01")


def purchases(days_by_customer):
    rows = [(name, int(day)) for name, days in days_by_customer.items() for day in days]
    customers, days = zip(*rows, strict=True)
    table = {"customer_id": customers, "order_id": [f"o{row}" for row in range(len(rows))]}
    return pd.DataFrame(table).assign(time=OPENING + pd.to_timedelta(days, "D"))


def regulars(customers=150, leaving=0.3, jitter=0.2, seed=0):
    """One year, to day 364."""
    rng, days = np.random.default_rng(seed), {}
    for customer in range(customers):
        pace = rng.choice([7, 14, 30, 60])
        times = rng.uniform(-pace, 100) + np.cumsum(pace * rng.lognormal(0, jitter, 60))
        last = rng.uniform(100, 365) if rng.random() < leaving else 365
        days[f"c{customer}"] = times[(times >= 0) & (times < last)]
    return purchases(days | {"last": [364]})
