"""Shops that take money, with a planted trend, season or few huge customers.

Customers keep arriving, order at random at a rate of their own, and leave after a while. The
benchmarks use these too.
"""

import numpy as np
import pandas as pd

from tests.mmrnn_core.regulars import OPENING

_LIFETIME = 500  # days, on average
_GAP = 45  # days between a customer's orders, on average


def planted_shop(customers=500, days=730, growth=1.0, christmas=1.0, whales=False, seed=0):
    """The orders of `days` from 1 January 2024, when the shop has about `customers` already.

    Arrivals are multiplied by `growth` each year, and all rates by `christmas` in November and
    December. With `whales`, a hundredth of the customers brings about a third of the revenue.
    """
    rng, calendar = np.random.default_rng(seed), OPENING + pd.to_timedelta(np.arange(days), "D")
    season = np.where(calendar.month >= 11, christmas, 1)
    arrivals = rng.poisson(customers / _LIFETIME * growth ** (np.arange(days) / 365) * season)
    first = np.append(np.full(customers, -1), np.repeat(np.arange(days), arrivals))
    last = first + rng.exponential(_LIFETIME, len(first))
    rates = rng.gamma(1, 1 / _GAP, len(first))
    values = 40 * rng.lognormal(0, 0.5, len(first))
    if whales:
        rates[::100] = 6 / _GAP
        values[::100] *= 8

    day = np.arange(days)
    is_active = (day > first[:, None]) & (day < last[:, None])
    orders = is_active & (rng.random(is_active.shape) < rates[:, None] * season)
    who, when = np.nonzero(orders | (day == first[:, None]))
    columns = {
        "customer_id": pd.Categorical(np.char.add("c", who.astype(str))),
        "order_id": np.arange(len(who)),
        "time": calendar[when],
        "amount": (values[who] * rng.gamma(4, 1 / 4, len(who))).round(2),
    }
    return pd.DataFrame(columns)
