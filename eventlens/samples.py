"""The synthetic samples in `data/`. `python -m eventlens.samples` writes them again.

Each event sample is drawn from a table of causes below, which is also its true network.
"""

import heapq
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import mmrnn_core
from eventlens import DASHBOARD
from eventlens.intake import Kind, write_csv


@dataclass(frozen=True)
class Sample:
    """A data set that the Start page trains with one click, with the tables that go with it."""

    name: str
    kind: Kind
    story: str  # what was planted, for a newcomer to check against the result
    file: Path
    truth: Path | None = None
    topology: Path | None = None


_DATA = DASHBOARD / "data"
ALERTS = Sample(
    "Service alerts (synthetic)",
    "events",
    "In an online shop, each failing service takes down those that depend on it. Look for the "
    "chain storage → main-db → accounts → login → cart → checkout. Although login often fails "
    "after main-db, no edge joins them: accounts is in between.",
    _DATA / "service-alerts" / "events.csv",
    _DATA / "service-alerts" / "edges.csv",
)
STREAM = Sample(
    "Network alarms (synthetic)",
    "events",
    "On eight routers, Fan failure → Overheating → Card reset → Link down. From 17 March, after a "
    "firmware fix, Overheating no longer resets cards. Logs rotated follows Backup started every "
    "night, but no edge joins them: both are on timers.",
    _DATA / "network-alarms" / "events.csv",
    _DATA / "network-alarms" / "edges.csv",
    _DATA / "network-alarms" / "topology.csv",
)
CLAIMS = Sample(
    "Expense claims (synthetic)",
    "events",
    "One claim in five is approved automatically, within a minute. The rest are checked, and a "
    "quarter of the checks ask for a receipt and start again. The slow step is payment, about "
    "nine days after approval.",
    _DATA / "expense-claims" / "events.csv",
    _DATA / "expense-claims" / "edges.csv",
)
GROCERY = Sample(
    "Grocery shop (synthetic)",
    "orders",
    "Each of 250 customers has lasting tastes, and a memory of recent orders that fades with "
    "κ = 0.5. So the longer the gap, the further the model leads the plain LSTM. About three in "
    "ten have stopped coming.",
    _DATA / "grocery-shop" / "orders.csv",
)

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_FIRST_DAY = pd.Timestamp("2025-03-03")


class _Cause(NamedTuple):
    source: str
    target: str
    probability: float
    delay: float  # the median
    crossing: float = 0.0  # the chance that the effect is on a neighbouring host
    start: float = 0.0  # of the time in which it is at work
    end: float = np.inf


_OUTAGES = 2500
_FIRST_TO_FAIL = {"storage": 4, "dns": 4, "main-db": 3, "cache": 3, "queue": 3, "fraud": 3}  # or 1
_DEPENDENCIES = [  # Delays are in minutes.
    _Cause("storage", "main-db", 0.7, 2),
    _Cause("storage", "images", 0.6, 3),
    _Cause("main-db", "accounts", 0.8, 1),
    _Cause("main-db", "orders", 0.6, 1.5),
    _Cause("main-db", "replica-db", 0.5, 4),
    _Cause("replica-db", "reports", 0.7, 5),
    _Cause("replica-db", "search", 0.5, 2),
    _Cause("cache", "sessions", 0.7, 0.5),
    _Cause("cache", "catalogue", 0.6, 1),
    _Cause("images", "catalogue", 0.4, 2),
    _Cause("catalogue", "search", 0.6, 1),
    _Cause("dns", "gateway", 0.8, 0.5),
    _Cause("dns", "email", 0.5, 4),
    _Cause("gateway", "login", 0.5, 1),
    _Cause("gateway", "payments", 0.5, 2),
    _Cause("accounts", "login", 0.8, 1),
    _Cause("sessions", "login", 0.6, 1.5),
    _Cause("login", "cart", 0.6, 2),
    _Cause("cart", "checkout", 0.7, 1),
    _Cause("fraud", "payments", 0.7, 1),
    _Cause("payments", "checkout", 0.8, 0.5),
    _Cause("payments", "invoices", 0.5, 4),
    _Cause("orders", "invoices", 0.5, 3),
    _Cause("orders", "shipping", 0.6, 3),
    _Cause("queue", "shipping", 0.6, 2),
    _Cause("queue", "email", 0.7, 1),
    _Cause("shipping", "tracking", 0.7, 2),
]

_ROUTERS, _DAYS = 8, 28
_FIRMWARE_FIX, _SHORTER_TIMEOUTS = 14 * _DAY, 9 * _DAY
_FAULTS = [
    _Cause("Fan failure", "Overheating", 0.8, 10 * _MINUTE),
    _Cause("Overheating", "Card reset", 0.6, 4 * _MINUTE, end=_FIRMWARE_FIX),
    _Cause("Power failure", "Card reset", 0.9, 20),
    _Cause("Card reset", "Link down", 0.8, 8),
    _Cause("Optical loss", "Link down", 0.5, 5),
    _Cause("Link down", "Session lost", 0.7, 30, crossing=0.7),
    _Cause("Link down", "Route flap", 0.5, 45, crossing=0.3),
    _Cause("Route flap", "Packet loss", 0.4, 20),
    _Cause("Queue full", "High latency", 0.7, 40),
    _Cause("Session lost", "Service timeout", 0.5, _MINUTE),
    _Cause("High latency", "Service timeout", 0.5, 90, start=_SHORTER_TIMEOUTS),
]
_UNCAUSED = {  # how many of each alarm nothing in the log sets off
    "Fan failure": 260,
    "Overheating": 140,
    "Power failure": 120,
    "Card reset": 80,
    "Optical loss": 380,
    "Link down": 120,
    "Session lost": 200,
    "Route flap": 200,
    "Queue full": 380,
    "Packet loss": 380,
    "High latency": 380,
    "Service timeout": 200,
}
_FLAPS = [_Cause(alarm, alarm, 0.5, 15) for alarm in ("Optical loss", "Route flap")]
_NIGHTLY = {"Backup started": 2 * _HOUR, "Logs rotated": 2 * _HOUR + 5 * _MINUTE}
_STORMS, _STORM_ALARMS = 4, 30  # An unlogged cause raises alarms of all kinds on one router.

_CLAIMS, _CLAIM_DAYS = 900, 365
_STEPS = [  # A claim takes one of the steps that lead on from where it is.
    _Cause("Submitted", "Approved", 0.2, 30),
    _Cause("Submitted", "Checked", 0.8, 5 * _HOUR),
    _Cause("Checked", "Approved", 0.65, _DAY),
    _Cause("Checked", "Receipt requested", 0.25, 20 * _MINUTE),
    _Cause("Checked", "Rejected", 0.1, 2 * _HOUR),
    _Cause("Receipt requested", "Receipt sent", 0.8, 3 * _DAY),
    _Cause("Receipt requested", "Withdrawn", 0.2, 14 * _DAY),
    _Cause("Receipt sent", "Checked", 1.0, 8 * _HOUR),
    _Cause("Approved", "Paid", 1.0, 9 * _DAY),
]

_LEAVING = 0.3  # of the shop's customers
_SHELVES = {  # each item with its price
    "Fruit": "Apples 2.2, Bananas 1.1, Oranges 2.4, Grapes 2.8, Lemons 1.3, "
    "Pears 2.1, Strawberries 3.5",
    "Vegetables": "Carrots 0.7, Onions 1, Tomatoes 1.9, Potatoes 1.6, "
    "Spinach 1.5, Peppers 1.8, Broccoli 1.2",
    "Dairy": "Milk 1.4, Butter 2.6, Yoghurt 1.5, Cheddar 3.9, Cream 1.7, Eggs 2.9",
    "Bakery": "Sourdough 3.6, Bagels 1.9, Croissants 2.5, Rye bread 2.3, Tortillas 1.6",
    "Meat": "Chicken 6.5, Minced beef 4.9, Bacon 3.2, Sausages 3.8, Ham 2.7",
    "Fish": "Salmon 7.9, Cod 6.8, Prawns 5.5, Tuna 1.8",
    "Pantry": "Rice 1.9, Pasta 1.1, Olive oil 7.2, Flour 1.2, Lentils 1.5, Chickpeas 0.8",
    "Snacks": "Crisps 1.7, Chocolate 2.2, Biscuits 1.3, Almonds 3.4, Popcorn 1.4",
    "Drinks": "Coffee 5.9, Tea 2.8, Orange juice 2.4, Sparkling water 0.9, Lemonade 1.2",
    "Frozen": "Peas 1.5, Ice cream 4.2, Pizza 3.9, Fish fingers 3.1",
    "Household": "Washing-up liquid 1.8, Kitchen roll 2.9, Bin bags 2.4, Detergent 7.5",
    "Baby": "Nappies 8.9, Wipes 1.6, Baby food 1.3",
}


def write_samples() -> None:
    """Simulate every sample, and write its files."""
    routers = [_router(number) for number in range(_ROUTERS)]
    ring = pd.DataFrame({"source": routers, "target": np.roll(routers, -1)})
    tables = {
        ALERTS: [_alerts(np.random.default_rng(1)), _true_network(_DEPENDENCIES)],
        STREAM: [_alarms(np.random.default_rng(1)), _true_network(_FAULTS), ring],
        CLAIMS: [_claims(np.random.default_rng(1)), _true_network(_STEPS)],
        GROCERY: [_groceries()],
    }
    for sample, own in tables.items():
        sample.file.parent.mkdir(parents=True, exist_ok=True)
        paths = filter(None, (sample.file, sample.truth, sample.topology))
        for path, table in zip(paths, own, strict=True):
            write_csv(table, path)


def _groceries() -> pd.DataFrame:
    """Strong tastes and weak loyalty to items, so that the gap decides what predicts an order."""
    prices = {
        shelf: dict(entry.rsplit(" ", 1) for entry in entries.split(", "))
        for shelf, entries in _SHELVES.items()
    }
    orders = mmrnn_core.simulate_orders(
        customers=250,
        orders=16,
        kappa=0.5,
        seed=3,
        catalogue={shelf: list(items) for shelf, items in prices.items()},
        gap_days=6,
        taste=2,
        loyalty=0.4,
    )
    price = {item: float(text) for items in prices.values() for item, text in items.items()}
    return _still_open(orders.assign(price=orders["item"].astype(str).map(price)))


def _still_open(orders: pd.DataFrame) -> pd.DataFrame:
    """Move each customer's history, gaps and all, so that most go on to the file's last days."""
    rng, times = np.random.default_rng(1), orders.groupby("customer_id", observed=True)["time"]
    usual_gap = (times.max() - times.min()).dt.days / times.nunique()
    has_left = rng.random(len(usual_gap)) < _LEAVING
    days = np.where(has_left, rng.uniform(40, 200, len(usual_gap)), rng.exponential(usual_gap))
    shifts = orders["time"].max() - pd.to_timedelta(days // 1, unit="D") - times.max()
    return orders.assign(time=orders["time"] + shifts[orders["customer_id"]].to_numpy())


def _alerts(rng: np.random.Generator) -> pd.DataFrame:
    """Outages, in minutes from their first alert. A service alerts once in each."""
    services = sorted({cause.source for cause in _DEPENDENCIES})
    weights = np.array([_FIRST_TO_FAIL.get(service, 1) for service in services])
    rows = [
        (f"incident-{number}", round(time, 2), service)
        for number, first in enumerate(rng.choice(services, _OUTAGES, p=weights / weights.sum()), 1)
        for time, _, service in _spread((0.0, 0, str(first)), _DEPENDENCIES, rng)
    ]
    return pd.DataFrame(rows, columns=["sequence_id", "time", "marker"])


def _alarms(rng: np.random.Generator) -> pd.DataFrame:
    """Four weeks of a ring of routers."""
    roots = [
        (time, int(rng.integers(_ROUTERS)), alarm)
        for alarm, count in _UNCAUSED.items()
        for time in _mostly_by_day(count, _DAYS, rng)
    ]
    roots += [
        (day * _DAY + time + rng.uniform(0, 20), router, job)
        for job, time in _NIGHTLY.items()
        for day in range(_DAYS)
        for router in range(_ROUTERS)
    ]
    for start in _mostly_by_day(_STORMS, _DAYS, rng):
        router = int(rng.integers(_ROUTERS))
        times = start + rng.gamma(1.5, 20 * _MINUTE, _STORM_ALARMS)
        roots += [(time, router, str(rng.choice(list(_UNCAUSED)))) for time in times]
    rows = sorted(event for root in roots for event in _spread(root, _FAULTS + _FLAPS, rng))
    alarms = pd.DataFrame(rows, columns=["time", "host", "alarm"])
    return alarms.assign(
        time=_dated(alarms["time"]),
        host=alarms["host"].map(_router),
        site=np.where(alarms["host"] < _ROUTERS / 2, "North", "South"),
    )


def _claims(rng: np.random.Generator) -> pd.DataFrame:
    """A year of claims, of which the latest are still open."""
    rows = []
    for number, time in enumerate(np.sort(_mostly_by_day(_CLAIMS, _CLAIM_DAYS, rng)), 1):
        activity = "Submitted"
        while time < _CLAIM_DAYS * _DAY:
            rows.append((f"claim-{number}", time, activity))
            if not (steps := [step for step in _STEPS if step.source == activity]):
                break
            step = steps[rng.choice(len(steps), p=[step.probability for step in steps])]
            time, activity = time + _delay(step, rng), step.target
    claims = pd.DataFrame(rows, columns=["case", "time", "activity"])
    return claims.assign(time=_dated(claims["time"]))


_Event = tuple[float, int, str]  # time, host, marker


def _spread(root: _Event, causes: list[_Cause], rng: np.random.Generator) -> list[_Event]:
    """The `root` and all that it sets off. A marker comes to a host once, unless it flaps."""
    due, events, reached = [(root, False)], [], set()
    while due:
        (time, host, marker), is_flap = heapq.heappop(due)
        if (host, marker) in reached and not is_flap:
            continue
        reached.add((host, marker))
        events.append((time, host, marker))
        for cause in causes:
            is_at_work = cause.source == marker and cause.start <= time < cause.end
            if is_at_work and rng.random() < cause.probability:
                step = rng.choice([-1, 1]) if rng.random() < cause.crossing else 0
                effect = (time + _delay(cause, rng), (host + step) % _ROUTERS, cause.target)
                heapq.heappush(due, (effect, cause.target == marker))
    return events


def _delay(cause: _Cause, rng: np.random.Generator) -> float:
    return cause.delay * rng.lognormal(sigma=0.4)


def _mostly_by_day(count: int, days: int, rng: np.random.Generator) -> np.ndarray:
    time_of_day = rng.vonmises(0.0, 2.0, count) / (2 * np.pi) + 0.5
    return (rng.integers(days, size=count) + time_of_day) * _DAY


def _dated(seconds: pd.Series) -> pd.Series:
    return _FIRST_DAY + pd.to_timedelta(seconds.round(), unit="s")


def _router(number: int) -> str:
    return f"router-{number + 1}"


def _true_network(causes: list[_Cause]) -> pd.DataFrame:
    return pd.DataFrame(causes)[["source", "target", "probability", "delay"]]


if __name__ == "__main__":
    write_samples()
