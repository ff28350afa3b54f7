"""A fitted model: its answers about customers, and saving and opening it."""

import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from eventlens_base import progress
from eventlens_base.storage import open_model, save_model
from eventlens_base.tensors import to_arrays, to_tensors
from mmrnn_core import upgrade
from mmrnn_core.config import Config, require_count
from mmrnn_core.data.catalogue import Catalogue, Encoded
from mmrnn_core.data.fees import Fees, without_items
from mmrnn_core.data.history import History, read_history, read_until
from mmrnn_core.data.item_names import find_item
from mmrnn_core.data.orders import Orders
from mmrnn_core.data.table import DataError, is_dated
from mmrnn_core.models.new_items.offers import NewItems, Offers
from mmrnn_core.models.predictor import HasTopics, offered
from mmrnn_core.models.ranker.candidates import NEW_ITEMS, Proposer
from mmrnn_core.models.ranker.habits import RECENT_ORDERS
from mmrnn_core.models.ranker.market import Market
from mmrnn_core.models.ranker.training import Scorer
from mmrnn_core.results import Results

_FORMAT = 2
_BEST_SELLERS = 30  # a new item among this many is explained as one of them


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted basket model, made by `fit` or `load`.

    No method changes it, so threads may share it. Each takes `orders`, a table of order lines as
    for `fit`, and knows a customer's history only from that table. Customers and items need not
    have been in training. Postage and fees are set aside: `results.fees` lists those of training.

    Attributes:
        config: The settings that it was fitted with.
        results: Its figures on held-out orders, beside the baselines'.
        error_by_gap: Its test error and each baseline's, by days since the previous order.
    """

    config: Config
    results: Results = field(repr=False)
    error_by_gap: pd.DataFrame = field(repr=False)
    _proposer: Proposer = field(repr=False)  # holds the catalogue and the chosen network
    _scorer: Scorer = field(repr=False)
    _new_items: NewItems | None = field(repr=False)  # None if an earlier release fitted it
    _fees: Fees = field(repr=False)

    @property
    def metrics(self) -> dict[str, Any]:
        """The `results` as a new dict, with the keys of metrics.json."""
        return self.results.to_json()

    def next_baskets(
        self,
        orders: pd.DataFrame,
        *,
        gap_days: float | None = None,
        top: int = 10,
        as_of: str | None = None,
    ) -> pd.DataFrame:
        """Forecast the likeliest items of every customer's next order.

        Args:
            orders: The customers' whole histories.
            gap_days: The days from each customer's last order to the next. By default it is their
                median gap, lengthened for the days that have passed by today.
            top: How many items to list for each customer.
            as_of: Today's date; later orders are not looked at. By default, today is the last
                moment in these orders or in training.

        Returns:
            The columns customer_id, rank, item, probability, repeat, gap_days and reason.
        """
        _require_gap(gap_days)
        require_count("top", top, least=1)
        return self._baskets(orders, as_of, gap_days, top)

    def new_items(
        self, orders: pd.DataFrame, *, top: int = 10, as_of: str | None = None
    ) -> pd.DataFrame:
        """Forecast, for every customer, the likeliest items that they have never bought.

        Args:
            orders: The customers' whole histories.
            top: How many items to list for each customer, if so many are new to them.
            as_of: As for `next_baskets`.

        Returns:
            The columns customer_id, rank, item, probability and reason. The probability is the
            chance that the item is in their next order.

        Raises:
            DataError: If an earlier release fitted the model.
        """
        require_count("top", top, least=1)
        if self._new_items is None:
            raise DataError("This model is older than the forecast of new items. Train it again.")
        with progress.part(0, 0.3):
            history, encoded, market, tomorrow = self._read(orders, as_of)
        with progress.part(0.3, 1):
            model, trained = self._new_items, self._proposer.market
            if market and trained and market.end > trained.end:
                model = model.refreshed(encoded.orders, encoded.items)
            sales = market.sales_before(tomorrow) if market else None
            chunks = model.offers(encoded.orders, sales, top)
            offers = Offers(*map(np.concatenate, zip(*chunks, strict=True)))
        reasons = [*("often bought with " + encoded.items), "popular now" if market else "popular"]
        table = {
            "customer_id": history.customers[offers.sequences],
            "rank": offers.ranks + 1,
            "item": encoded.items[offers.items],
            "probability": offers.chances,
            "reason": pd.Index(reasons, dtype="str")[offers.partners],
        }
        return pd.DataFrame(table)

    def with_fees(self) -> "Model":
        """The same model, but forecasting postage and fees like any item that it has not seen."""
        return replace(self, _fees=Fees())

    def item_chances(
        self, orders: pd.DataFrame, item: str, *, as_of: str | None = None
    ) -> pd.DataFrame:
        """Give every customer's chance that their next order holds one item.

        Args:
            orders: The customers' whole histories.
            item: Its name, a former name or its code. In a model of categories, a category.
            as_of: As for `next_baskets`.

        Returns:
            A row for each customer, in the columns of `next_baskets` without the rank.
        """
        if self.results.data.level == "item":
            item = find_item(orders, item) or item
        return self._baskets(orders, as_of, gap_days=None, top=1, item=item).drop(columns="rank")

    def unknown_share(self, orders: pd.DataFrame) -> dict[str, float]:
        """Measure how much of a table is new to the model.

        Args:
            orders: Any order lines.

        Returns:
            Under "items", the share of lines whose item it has never seen, and under "customers",
            the share of customers whose name it has never seen.
        """
        encoded = self._catalogue.encode(read_history(self._products(orders), self._level)).orders
        is_unknown = encoded.baskets.indices >= len(self._catalogue.items)
        return {
            "items": float(np.average(is_unknown, weights=encoded.baskets.data)),
            "customers": float(np.mean(encoded.customers < 0)),
        }

    def explain(self, orders: pd.DataFrame, *, gap_days: float | None = None) -> pd.DataFrame:
        """Split one customer's next order into what the base and the memory expect.

        Args:
            orders: That customer's history, and nobody else's.
            gap_days: As for `next_baskets`.

        Returns:
            Each item's share of the order, the largest prediction first. The columns are item,
            base (the base alone), sequential (the memory alone) and prediction (their blend).
        """
        _require_gap(gap_days)
        history, today = self._one_customer(orders)
        usual = self._proposer.expected_gaps(history, today)
        gaps = usual if gap_days is None else np.array([gap_days])
        trace, topics = self._proposer.predictor.trace(history.with_next(gaps)), self._topics
        table = pd.DataFrame({"item": self._catalogue.columns["name"]})
        for view in ("base", "sequential", "prediction"):
            mixture = getattr(trace, view)[-1].astype(float)
            table[view] = mixture if topics is None else topics @ mixture
        table = table[(self._catalogue.population > 0) | (history.baskets.sum(axis=0) > 0)]
        return table.sort_values("prediction", ascending=False, kind="stable", ignore_index=True)

    def path(self, orders: pd.DataFrame) -> pd.DataFrame:
        """Follow one customer from order to order.

        Args:
            orders: That customer's history, and nobody else's.

        Returns:
            The share of each component in each order, in the columns order, time, component,
            observed, base and prediction. A component is a topic of the paper's topic model, and
            otherwise an item or category that the customer has bought.
        """
        history, _ = self._one_customer(orders)
        trace = self._proposer.predictor.trace(history)
        if self._topics is None:
            shown = np.unique(history.baskets.indices)
            names = self._catalogue.columns["name"].to_numpy()[shown]
        else:
            shown = np.arange(self.config.topics)
            names = np.array([f"Topic {topic + 1}" for topic in shown])
        times = history.days
        if is_dated(orders):
            times = pd.to_datetime(times, unit="D").round("ms")
        table = {
            "order": np.repeat(np.arange(len(history)) + 1, len(shown)),
            "time": np.repeat(times, len(shown)),
            "component": np.tile(names, len(history)),
        }
        for view in ("observed", "base", "prediction"):
            table[view] = getattr(trace, view)[:, shown].ravel().astype(float)
        return pd.DataFrame(table)

    def topics(self, top: int = 10) -> pd.DataFrame:
        """List each topic's heaviest items.

        Args:
            top: How many items to list for each topic.

        Returns:
            The columns topic, rank, item and weight, with no rows if the model has no topics.
        """
        require_count("top", top, least=1)
        columns, topics = self._catalogue.columns, self._topics
        numbers = np.arange(self.config.topics) + 1
        if "topic" in columns:  # The default model's topics are groups, which share no items.
            is_member = columns[["topic"]].to_numpy() + 1 == numbers
            topics = np.where(is_member, columns[["share"]].to_numpy(), 0)
        if topics is None:
            return pd.DataFrame(columns=["topic", "rank", "item", "weight"])
        weights = pd.DataFrame(topics, columns["name"], numbers, float)
        weights = weights / weights.sum()
        items = weights[columns["pool"].isna().to_numpy()].iloc[:-1]  # pools are not items
        best = pd.concat({it: items[it].nlargest(top) for it in numbers}, names=["topic", "item"])
        table = best[best > 0].reset_index(name="weight")
        table.insert(1, "rank", table.groupby("topic").cumcount() + 1)
        return table

    def save(self, folder: str | Path) -> None:
        """Write the model to a `folder` of safetensors, Parquet and JSON, which `load` opens."""
        proposer, predictor = self._proposer, self._proposer.predictor
        manifest = {
            "format": _FORMAT,
            "config": asdict(self.config),
            "metrics": self.metrics,
            "typical_gap": proposer.typical_gap,
            "features": self._scorer.names,
            "dated": bool(proposer.market),
            "fees": asdict(self._fees),
            "has_new_items": self.has_new_items,
        }
        tables = {
            "items": self._catalogue.items,
            "columns": self._catalogue.columns,
            "customers": self._catalogue.customers,
            "error_by_gap": self.error_by_gap,
        }
        weights = predictor.state_dict() if isinstance(predictor, nn.Module) else {}
        arrays = {
            "network": to_arrays(weights),
            "scorer": to_arrays(self._scorer.state_dict()),
            "popularity": {"by_fold": proposer.popularity, "directions": proposer.directions},
        }
        if proposer.market:
            arrays["market"] = proposer.market.arrays()
        if self._new_items:
            arrays["new_items"] = self._new_items.arrays()
        save_model(Path(folder), manifest, tables, arrays)

    @property
    def has_topics(self) -> bool:
        """Whether `topics` has any rows."""
        return "topic" in self._catalogue.columns or self._topics is not None

    @property
    def has_new_items(self) -> bool:
        """Whether `new_items` can answer, which it cannot for a model of an earlier release."""
        return self._new_items is not None

    @property
    def _level(self) -> str:
        return self.results.data.level

    @property
    def _catalogue(self) -> Catalogue:
        return self._proposer.catalogue

    @property
    def _topics(self) -> np.ndarray | None:
        """The paper's B, if the network mixes topics."""
        topical = offered(self._proposer.predictor, HasTopics)
        return topical.topic_matrix if topical else None

    def _baskets(
        self,
        orders: pd.DataFrame,
        as_of: str | None,
        gap_days: float | None,
        top: int,
        item: str | None = None,
    ) -> pd.DataFrame:
        """Each customer's `top` items, or the one `item`."""
        with progress.part(0, 0.15):
            history, encoded, market, tomorrow = self._read(orders, as_of)
        today = self._today(history) if as_of is None else history.end
        proposer = self._proposer
        if item in self._fees.items and item not in encoded.items:
            raise DataError(f"{item!r} is set aside as postage or a fee, so it is not forecast.")
        if item is not None and item not in encoded.items:
            raise DataError(f"Neither the model nor these orders know an item called {item!r}.")
        only = None if item is None else encoded.items.get_loc(item)

        everyone, lengths = np.arange(len(history.customers)), encoded.orders.lengths
        selling, sales = None, self._catalogue.items["orders"]
        if market:
            selling = market.before(np.full(len(everyone), tomorrow))
            sales = pd.Series(selling.features["sales_this_week"][0])
        best_sellers = sales.nlargest(min(_BEST_SELLERS, len(sales) // 4)).index

        def forecast(customers: np.ndarray) -> pd.DataFrame:
            earlier = encoded.orders.take(customers, lengths[customers])
            if gap_days is None:
                gaps = proposer.expected_gaps(earlier, today)
            else:
                gaps = np.full(len(customers), gap_days, float)
            theirs = selling.take(customers) if selling else None
            found = proposer.propose(encoded, earlier, gaps, theirs, max(NEW_ITEMS, top), only)
            probabilities = self._scorer.probabilities(found.features)
            kept, ranks = found.best(probabilities, top)
            who, items = found.sequences[kept], found.items[kept]
            features = found.features.iloc[kept]
            is_best_seller = np.isin(items, best_sellers)
            basket = {
                "customer_id": history.customers[customers[who]],
                "rank": ranks + 1,
                "item": encoded.items[items],
                "probability": probabilities[kept].astype(float),
                "repeat": features["repeat"].to_numpy() > 0,
                "gap_days": gaps[who],
                "reason": _reasons(features, earlier.lengths[who], is_best_seller, bool(selling)),
            }
            return pd.DataFrame(basket)

        with progress.part(0.15, 1):
            chunks = progress.each(proposer.chunks(encoded.orders, everyone, lengths))
            return pd.concat([forecast(customers) for customers in chunks], ignore_index=True)

    def _read(
        self, orders: pd.DataFrame, as_of: str | None
    ) -> tuple[History, Encoded, Market | None, float]:
        """The orders' products, the market with what they add to it, and the day after today."""
        history = read_until(self._products(orders), self._level, as_of)
        encoded, market = self._catalogue.encode(history), self._proposer.market
        if market is None:
            return history, encoded, None, 0
        today = self._today(history) if as_of is None else history.end
        # Items beyond the catalogue are numbered differently in each table.
        joined = market.of_first(len(self._catalogue.items)).joined(encoded.orders)
        return history, encoded, joined, (market.end if today is None else today) // 1 + 1

    def _products(self, orders: pd.DataFrame) -> pd.DataFrame:
        products = without_items(orders, self._fees.among(orders))
        if products.empty and not orders.empty:
            raise DataError("These orders hold only postage or fees, which are not forecast.")
        return products

    def _today(self, history: History) -> float | None:
        market = self._proposer.market
        return max(history.end, market.end) if market and history.end is not None else None

    def _one_customer(self, orders: pd.DataFrame) -> tuple[Orders, float | None]:
        history = read_history(self._products(orders), self._level)
        if len(history.customers) != 1:
            raise DataError(f"Pass one customer's orders, not those of {len(history.customers)}.")
        encoded = self._catalogue.encode(history)
        return encoded.pooled(encoded.orders), self._today(history)


def load(folder: str | Path, device: str | torch.device = "cpu") -> Model:
    """Open a model that this release or an earlier one saved.

    Args:
        folder: Where `Model.save` wrote it.
        device: Where its network is to run, wherever it was trained.

    Returns:
        The model, which answers as it did when it was saved.

    Raises:
        ValueError: If it is missing, damaged or of a newer format.
    """
    with open_model(Path(folder), _FORMAT) as saved:
        manifest, popularity = upgrade.current_manifest(saved), upgrade.current_popularity(saved)
        config, items = Config(**manifest["config"]), upgrade.current_items(saved)
        catalogue = Catalogue(items, saved.table("columns"), saved.table("customers"))
        weights = saved.arrays("network")
        predictor = resolve_name(config.spec.build)(config, catalogue, weights.get("head.topics"))
        if weights:
            predictor.load_state_dict(to_tensors(weights))
        scorer_weights = saved.arrays("scorer")
        scorer = Scorer(manifest["features"], hidden=len(scorer_weights["layers.0.bias"]))
        scorer.load_state_dict(to_tensors(scorer_weights))
        proposer = Proposer(
            catalogue,
            predictor,
            popularity=popularity["by_fold"],
            typical_gap=manifest["typical_gap"],
            market=Market.from_arrays(saved.arrays("market")) if manifest["dated"] else None,
            directions=popularity["directions"],
        )
        results = Results.from_json(manifest["metrics"])
        has_new_items, fees = manifest["has_new_items"], Fees(**manifest["fees"])
        new_items = NewItems.from_arrays(saved.arrays("new_items")) if has_new_items else None
        by_gap = saved.table("error_by_gap")
        model = Model(config, results, by_gap, proposer, scorer, new_items, fees)
    if weights:  # outside the block, since a fault of the device is no damage to the folder
        predictor.to(torch.device(device))
    return model


def _reasons(
    features: pd.DataFrame, orders: np.ndarray, is_best_seller: np.ndarray, dated: bool
) -> pd.Index:
    """Why each item is listed, for customers who have placed this many `orders`."""

    def reason(repeat: int, count: int, among: int, is_all: int, ago: int, sells: int) -> str:
        if not repeat and not sells:
            return "new to them"
        if not repeat:
            return "new to them; a best seller now" if dated else "new to them; a best seller"
        if not count:
            return f"last bought {ago} orders ago"
        if among == 1:
            return "in their only order"
        return f"in {count} of their {'' if is_all else 'last '}{among} orders"

    among = orders.clip(max=RECENT_ORDERS)
    count = features["share_of_recent_orders"].to_numpy() * among
    ago = np.where(count == 0, np.exp(features["orders_since_last"]), 0)
    facts = [features["repeat"], count, among, orders == among, ago, is_best_seller]
    # Few of the rows differ, so each sentence is made once.
    table = np.array(facts).round().astype(int)
    keys = np.ravel_multi_index(tuple(table), table.max(axis=1, initial=0) + 1)
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return pd.Index([reason(*row) for row in table.T[firsts].tolist()], dtype="str")[codes]


def _require_gap(gap_days: float | None) -> None:
    if gap_days is not None and not 0 <= gap_days < math.inf:
        raise ValueError(f"The gap must be a number of days from 0 up, not {gap_days!r}.")
