"""The synthetic samples in `data/`. `python -m eventlens.samples` writes them again."""

from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pandas as pd

import lantern_core
import mmrnn_core
from eventlens import DASHBOARD
from eventlens.intake import Kind, write_csv


@dataclass(frozen=True)
class Sample:
    """A data set that the Start page trains with one click, with the tables that go with it."""

    name: str
    kind: Kind
    file: Path
    truth: Path | None = None
    topology: Path | None = None


_DATA = DASHBOARD / "data"
_ALERT_EDGES = _DATA / "service-alerts" / "edges.csv"
ALERTS = Sample(
    "Service alerts (synthetic)", "events", _DATA / "service-alerts" / "events.csv", _ALERT_EDGES
)
_ALARM_FILES = [
    _DATA / "network-alarms" / f"{name}.csv" for name in ("events", "edges", "topology")
]
STREAM = Sample("Network alarms (synthetic)", "events", *_ALARM_FILES)
GROCERY = Sample("Grocery shop (synthetic)", "orders", _DATA / "grocery-shop" / "orders.csv")

_SERVICES = """
    gateway, login, sessions, accounts, search, catalogue, pricing, stock, cart, checkout, payments,
    fraud, invoices, ledger, orders, shipping, tracking, returns, reviews, images, email, sms,
    cache, queue, main-db, replica-db, scheduler, reports, dns, storage
"""
_ALARMS = """
    Power failure, Fan failure, Overheating, Card reset, Optical loss, Link down, Route flap,
    Session lost, Packet loss, High latency, Queue full, Service timeout
"""  # from causes to symptoms
_ROUTERS = 8
_LEAVING = 0.3  # of the shop's customers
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
    """Simulate every sample, and write its files."""
    catalogue = {shelf: _names(items) for shelf, items in _SHELVES.items()}
    orders = mmrnn_core.simulate_orders(
        customers=250, orders=12, kappa=0.5, seed=1, catalogue=catalogue
    )
    paths = [ALERTS.file, _ALERT_EDGES, *_ALARM_FILES, GROCERY.file]
    for path, table in zip(paths, [*_alerts(), *_alarms(), _still_open(orders)], strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_csv(table, path)


def _still_open(orders: pd.DataFrame) -> pd.DataFrame:
    """Move each customer's history, gaps and all, so that most go on to the file's last days."""
    rng, times = np.random.default_rng(1), orders.groupby("customer_id", observed=True)["time"]
    usual_gap = (times.max() - times.min()).dt.days / times.nunique()
    has_left = rng.random(len(usual_gap)) < _LEAVING
    days = np.where(has_left, rng.uniform(40, 200, len(usual_gap)), rng.exponential(usual_gap))
    shifts = orders["time"].max() - pd.to_timedelta(days // 1, unit="D") - times.max()
    return orders.assign(time=orders["time"] + shifts[orders["customer_id"]].to_numpy())


def _alerts() -> tuple[pd.DataFrame, pd.DataFrame]:
    events, edges = lantern_core.simulate_events(
        sequences=2500, degree=2, length=15, chance=0.6, seed=1, names=_names(_SERVICES)
    )
    events["sequence_id"] = [f"incident-{1 + it}" for it in pd.factorize(events["sequence_id"])[0]]
    return events.round({"time": 3}), edges


def _alarms() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Four weeks of a ring of routers: the alarms, their true network, and the ring."""
    kinds = _names(_ALARMS)
    events, edges = lantern_core.simulate_stream(
        markers=len(kinds),
        sequences=_ROUTERS,
        days=28,
        events=4000,
        degree=1.2,
        seed=1,
        flapping=0.25,
        storms=4,
        crossing=0.3,
        changes=2,
    )
    causes = {it: edges.loc[edges["target"] == it, "source"] for it in events["marker"].unique()}
    names = dict(zip(TopologicalSorter(causes).static_order(), kinds, strict=True))
    ring = lantern_core.ring_topology(_ROUTERS)
    routers = {host: f"router-{1 + number}" for number, host in enumerate(ring["source"])}
    sites = {host: "North" if n < _ROUTERS / 2 else "South" for n, host in enumerate(routers)}
    columns = {
        "time": pd.Timestamp("2025-03-03") + pd.to_timedelta(events["time"].round(), unit="s"),
        "host": events["sequence_id"].map(routers),
        "alarm": events["marker"].map(names),
        "site": events["sequence_id"].map(sites),
    }
    alarms = pd.DataFrame(columns).sort_values("time", kind="stable")
    return alarms, edges[["source", "target"]].replace(names), ring.replace(routers)


def _names(listing: str) -> list[str]:
    return [name.strip() for name in listing.split(",")]


if __name__ == "__main__":
    write_samples()
