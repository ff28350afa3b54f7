"""The two synthetic samples in `data/`. `python -m eventlens.samples` writes them again."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from eventlens.bundle import DASHBOARD
from eventlens.intake import Kind, write_csv
from lantern_core import simulate_events
from mmrnn_core import simulate_orders


@dataclass(frozen=True)
class Sample:
    name: str
    kind: Kind
    file: Path
    truth: Path | None = None


_DATA = DASHBOARD / "data"
_ALERT_EDGES = _DATA / "service-alerts" / "edges.csv"
ALERTS = Sample(
    "Service alerts (synthetic)", "events", _DATA / "service-alerts" / "events.csv", _ALERT_EDGES
)
GROCERY = Sample("Grocery shop (synthetic)", "orders", _DATA / "grocery-shop" / "orders.csv")

_SERVICES = """
    gateway, login, sessions, accounts, search, catalogue, pricing, stock, cart, checkout, payments,
    fraud, invoices, ledger, orders, shipping, tracking, returns, reviews, images, email, sms,
    cache, queue, main-db, replica-db, scheduler, reports, dns, storage
"""
_SHELVES = {
    "Fruit": "Apples, Bananas, Oranges, Grapes, Lemons, Pears, Strawberries",
    "Vegetables": "Carrots, Onions, Tomatoes, Potatoes, Spinach, Peppers, Broccoli",
    "Dairy": "Milk, Butter, Yoghurt, Cheddar, Cream, Eggs",
    "Bakery": "Sourdough, Bagels, Croissants, Rye bread, Tortillas",
    "Meat": "Chicken, Minced beef, Bacon, Sausages, Ham",
    "Fish": "Salmon, Cod, Prawns, Tuna",
    "Pantry": "Rice, Pasta, Olive oil, Flour, Lentils, Chickpeas",
    "Snacks": "Crisps, Chocolate, Biscuits, Almonds, Popcorn",
    "Drinks": "Coffee, Tea, Orange juice, Sparkling water, Lemonade",
    "Frozen": "Peas, Ice cream, Pizza, Fish fingers",
    "Household": "Washing-up liquid, Kitchen roll, Bin bags, Detergent",
    "Baby": "Nappies, Wipes, Baby food",
}


def write_samples() -> None:
    services = _names(_SERVICES)
    events, edges = simulate_events(
        markers=len(services), sequences=900, degree=2, length=6, seed=1, names=services
    )
    events["sequence_id"] = [
        f"incident-{1 + each}" for each in pd.factorize(events["sequence_id"])[0]
    ]
    catalogue = {shelf: _names(items) for shelf, items in _SHELVES.items()}
    orders = simulate_orders(customers=250, orders=12, kappa=0.5, seed=1, catalogue=catalogue)
    for path, table in (
        (ALERTS.file, events.round({"time": 3})),
        (_ALERT_EDGES, edges),
        (GROCERY.file, orders),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_csv(table, path)


def _names(listing: str) -> list[str]:
    return [name.strip() for name in listing.split(",")]


if __name__ == "__main__":
    write_samples()
