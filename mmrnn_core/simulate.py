"""A shop whose customers have tastes, and a memory that fades with a chosen kappa."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from eventlens_base.arrays import offsets_of
from mmrnn_core.config import Config, require_count
from mmrnn_core.models.predictor import rho

_OPENING_DAY = np.datetime64("2024-01-01", "s")
_SEGMENTS = 8  # kinds of household, whose members have like tastes
_FAVOURITES = 2  # items that a customer keeps to in each category
_PULL = 9.0  # in log-odds: how hard an order draws the next one to the categories that follow it


class _Habits(NamedTuple):
    """The arguments of `simulate_orders` that say how customers buy."""

    kappa: float
    basket: float
    gap_days: float
    taste: float
    loyalty: float


def simulate_orders(
    *,
    customers: int = 300,
    orders: float = 14,
    items: int = 80,
    categories: int = 12,
    kappa: float = 0.3,
    seed: int = 0,
    catalogue: Mapping[str, Sequence[str]] | None = None,
    basket: float = 11,
    gap_days: float = 7,
    taste: float = 1,
    loyalty: float = 0.7,
) -> pd.DataFrame:
    """Draw an order history from the paper's basic model, with t0 = 1.

    Args:
        customers: How many there are.
        orders: The mean number of orders of a customer.
        items: How many the shop sells.
        categories: How many the items are divided into.
        kappa: How fast an order's pull on the next one fades with the gap.
        seed: The same seed gives the same table.
        catalogue: Item names by category, in place of `items` and `categories`.
        basket: The mean number of picks in an order. Picking an item twice raises its quantity.
        gap_days: About how many days a typical customer leaves between orders.
        taste: How strongly customers differ in the categories that they like. At 0 they do not.
        loyalty: The chance that a pick is one of the customer's two favourites in its category.

    Returns:
        Order lines, with the columns customer_id, order_id, time, item, category and quantity.
    """
    Config(kappa=kappa, seed=seed)  # rejects what a fit would
    require_count("customers", customers, least=1)
    if not (orders >= 1 and basket >= 1):
        raise ValueError(f"orders and basket must be at least 1, not {orders} and {basket}.")
    if not (gap_days > 0 and taste >= 0 and 0 <= loyalty <= 1):
        raise ValueError("gap_days must be above 0, taste from 0 up, and loyalty from 0 to 1.")
    catalogue = _numbered_catalogue(items, categories) if catalogue is None else catalogue
    category_sizes = np.array([len(names) for names in catalogue.values()])
    if not len(category_sizes) or not category_sizes.all():
        raise ValueError("The catalogue needs at least one category, and an item in each.")

    rng = np.random.default_rng(seed)
    lengths = 1 + rng.negative_binomial(4, 4 / (3 + orders), customers)
    habits = _Habits(kappa, basket, gap_days, taste, loyalty)
    days, (order, item, quantity) = _draw_orders(rng, lengths, category_sizes, habits)
    item_codes, item_names = pd.factorize(pd.Index([n for it in catalogue.values() for n in it]))
    owners = np.repeat(np.arange(customers, dtype=np.int32), lengths)
    category_of = np.repeat(np.arange(len(category_sizes), dtype=np.int32), category_sizes)
    table = {
        "customer_id": pd.Categorical.from_codes(owners[order], _numbered("C", customers)),
        "order_id": pd.Categorical.from_codes(order, _numbered("O", len(days))),
        "time": (_OPENING_DAY + days.astype("timedelta64[D]"))[order],
        "item": pd.Categorical.from_codes(item_codes[item], item_names),
        "category": pd.Categorical.from_codes(category_of[item], list(catalogue)),
        "quantity": quantity,
    }
    return pd.DataFrame(table, copy=False)


def _draw_orders(
    rng: np.random.Generator, lengths: np.ndarray, category_sizes: np.ndarray, habits: _Habits
) -> tuple[np.ndarray, np.ndarray]:
    """Each order's day, and the lines as [3, lines]: order, item and quantity."""
    kappa, basket, gap_days, taste, loyalty = habits
    customers, width, items = len(lengths), len(category_sizes), category_sizes.sum()
    first_orders, first_items = offsets_of(lengths), offsets_of(category_sizes)
    bias = rng.normal(0, 0.4, width)
    segments = rng.normal(0, 1.0, (_SEGMENTS, width))
    tastes = segments[rng.integers(_SEGMENTS, size=customers)]
    tastes = taste * (tastes + rng.normal(0, 0.8, (customers, width)))
    follows = rng.permutation(width)  # buying category follows[c] leads to category c
    favourites = rng.random((customers, width, _FAVOURITES), dtype=np.float32)
    pace = rng.lognormal(np.log(gap_days), 0.3, customers)

    today, previous = rng.integers(60, size=customers), np.zeros((customers, width))
    days, lines = np.zeros(lengths.sum(), dtype=np.int64), []
    for position in range(lengths.max()):
        who = np.flatnonzero(lengths > position)
        gaps = np.ceil(pace[who] * rng.lognormal(-0.2, 1.0, len(who))).astype(np.int64)
        today[who] += gaps
        days[first_orders[who] + position] = today[who]
        weight = rho(gaps.astype(float), kappa, 1.0)[:, None] * (position > 0)
        logits = bias + weight * _PULL * previous[who][:, follows] + (1 - weight) * tastes[who]
        counts = rng.multinomial(1 + rng.poisson(basket - 1, len(who)), softmax(logits, axis=1))

        row, category = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), width)
        favourite = favourites[who[row], category, rng.integers(_FAVOURITES, size=len(row))]
        quantile = np.where(rng.random(len(row)) < loyalty, favourite, rng.random(len(row)))
        sizes = category_sizes[category]
        rank = ((sizes + 1) ** quantile).astype(np.int64) - 1  # Zipf's law within a category
        item = first_items[category] + np.minimum(rank, sizes - 1)
        keys, picks, quantity = np.unique(row * items + item, return_index=True, return_counts=True)
        order = first_orders[who[keys // items]] + position
        lines.append(np.stack([order, keys % items, quantity], dtype=np.int32))

        bought = np.bincount(row[picks] * width + category[picks], minlength=counts.size)
        bought = bought.reshape(counts.shape)
        previous[who] = bought / bought.sum(axis=1, keepdims=True)
    joined = np.concatenate(lines, axis=1)
    return days, joined[:, np.argsort(joined[0], kind="stable")]


def _numbered_catalogue(items: int, categories: int) -> dict[str, Sequence[str]]:
    require_count("categories", categories, least=1)
    require_count("items", items, least=categories)
    groups = np.array_split(_numbered("Item ", items).to_numpy(), categories)
    return dict(zip(_numbered("Category ", categories), map(list, groups), strict=True))


def _numbered(prefix: str, count: int) -> pd.Index:
    return prefix + pd.RangeIndex(1, count + 1).astype(str).str.zfill(len(str(count)))
