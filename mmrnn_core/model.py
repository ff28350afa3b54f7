"""A fitted model: its held-out figures, and its answers about customers."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from eventlens_base.progress import SILENT, OnProgress, Span
from eventlens_base.storage import open_model, save_model
from eventlens_base.tensors import to_arrays, to_tensors
from mmrnn_core.analysis.baskets import next_baskets
from mmrnn_core.config import Config, require_count
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.data.history import DataError, History, read_history, read_until
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import HasTopics, offered
from mmrnn_core.models.ranker.candidates import Proposer
from mmrnn_core.models.ranker.market import Market
from mmrnn_core.models.ranker.training import FORMAT_1_FEATURES, Scorer
from mmrnn_core.results import Results

# MERGED storage
# A fitted model as a folder of safetensors, Parquet and JSON.

FORMAT = 2
_CATALOGUE = ("items", "columns", "customers")


@dataclass(frozen=True)
class Contents:
    """All that a fit leaves behind. The proposer holds the catalogue and the chosen model."""

    config: Config
    metrics: dict[str, Any]
    error_by_gap: pd.DataFrame
    proposer: Proposer
    scorer: Scorer


def write_contents(contents: Contents, folder: Path) -> None:
    proposer, predictor = contents.proposer, contents.proposer.predictor
    manifest = {"format": FORMAT, "config": asdict(contents.config), "metrics": contents.metrics}
    tables = {name: getattr(proposer.catalogue, name) for name in _CATALOGUE}
    arrays = {
        "network": to_arrays(predictor.state_dict()) if isinstance(predictor, nn.Module) else {},
        "scorer": to_arrays(contents.scorer.state_dict()),
        "popularity": {"by_fold": proposer.popularity},
    }
    tables["error_by_gap"], manifest["typical_gap"] = contents.error_by_gap, proposer.typical_gap
    manifest |= {"features": contents.scorer.names, "dated": bool(proposer.market)}
    if proposer.directions is not None:
        arrays["popularity"]["directions"] = proposer.directions
    if proposer.market:
        arrays["market"] = proposer.market.arrays()
    save_model(folder, manifest, tables, arrays)


def read_contents(folder: Path, device: torch.device) -> Contents:
    with open_model(folder, FORMAT) as saved:
        manifest, weights, scoring = saved.manifest, saved.arrays("network"), saved.arrays("scorer")
        config, catalogue = Config(**manifest["config"]), Catalogue(*map(saved.table, _CATALOGUE))
        predictor = resolve_name(config.spec.build)(config, catalogue, weights.get("head.topics"))
        if weights:
            predictor.load_state_dict(to_tensors(weights))
        scorer = Scorer(
            manifest.get("features", FORMAT_1_FEATURES.split()), len(scoring["layers.0.bias"])
        )
        scorer.load_state_dict(to_tensors(scoring))
        popularity = saved.arrays("popularity")
        market = Market.from_arrays(saved.arrays("market")) if manifest.get("dated") else None
        proposer = Proposer(
            catalogue,
            predictor,
            popularity["by_fold"],
            manifest["typical_gap"],
            market,
            popularity.get("directions"),
        )
        errors = saved.table("error_by_gap")
    if weights:  # outside the block, since a fault of the device is no damage to the folder
        predictor.to(device)
    return Contents(config, manifest["metrics"], errors, proposer, scorer)


# MERGED model
# A fitted model: its held-out figures, and its answers about customers.


class Model:
    """Made by `fit` or `load`. Its methods change nothing, so threads may share it."""

    def __init__(self, contents: Contents) -> None:
        self.config: Config = contents.config
        self.metrics: dict[str, Any] = contents.metrics
        self.error_by_gap: pd.DataFrame = contents.error_by_gap
        self._contents = contents
        self._level = contents.metrics["data"]["level"]
        self._catalogue = contents.proposer.catalogue
        self._predictor = contents.proposer.predictor
        topical = offered(self._predictor, HasTopics)
        self._topics = topical.topic_matrix if topical else None

    @property
    def results(self) -> Results:
        return Results.from_json(self.metrics)

    def next_baskets(
        self,
        orders: pd.DataFrame,
        *,
        gap_days: float | None = None,
        top: int = 10,
        as_of: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> pd.DataFrame:
        """The likeliest items of every customer's next order, `gap_days` after their last.

        Today is the end of `as_of`, or else the last moment in these orders or in training. The
        gap defaults to the customer's median, lengthened for the days that have passed by today.
        Customers and items need not have been in training.
        Columns: customer_id, rank, item, probability, repeat, gap_days, reason.
        """
        _require_gap(gap_days)
        require_count("top", top, least=1)
        span = Span.whole(on_progress, "Forecasting next baskets")
        baskets = self._baskets(orders, as_of, gap_days, top, span)
        span.report(1)
        return baskets

    def item_chances(
        self, orders: pd.DataFrame, item: str, *, as_of: str | None = None
    ) -> pd.DataFrame:
        """For every customer, the chance that their next order holds this item, in the columns of
        `next_baskets` without the rank."""
        return self._baskets(orders, as_of, None, 1, SILENT, item).drop(columns="rank")

    def unknown_share(self, orders: pd.DataFrame) -> dict[str, float]:
        """The share of lines whose item, and of customers whose name, the model has never seen."""
        encoded = self._catalogue.encode(read_history(orders, self._level, SILENT)).orders
        lines = encoded.baskets
        return {
            "items": float(
                np.average(lines.indices >= len(self._catalogue.items), weights=lines.data)
            ),
            "customers": float(np.mean(encoded.customers < 0)),
        }

    def explain(self, orders: pd.DataFrame, *, gap_days: float | None = None) -> pd.DataFrame:
        """One customer's next order as shares: from the base alone, the memory alone, and both.

        Columns: item, base, sequential, prediction; the largest prediction comes first.
        """
        _require_gap(gap_days)
        history, today = self._one_customer(orders)
        usual = self._contents.proposer.expected_gaps(history, today)
        gaps = usual if gap_days is None else np.array([gap_days])
        trace, topics = self._predictor.trace(history.with_next(gaps)), self._topics
        table = pd.DataFrame({"item": self._catalogue.columns["name"]})
        for view in ("base", "sequential", "prediction"):
            mixture = getattr(trace, view)[-1].astype(float)
            table[view] = mixture if topics is None else topics @ mixture
        table = table[(self._catalogue.population > 0) | (history.baskets.sum(axis=0) > 0)]
        return table.sort_values("prediction", ascending=False, kind="stable", ignore_index=True)

    def path(self, orders: pd.DataFrame) -> pd.DataFrame:
        """One customer's mix at each of their orders, beside what was predicted for it.

        A component is a topic or, without topics, an item or category that the customer has bought.
        Columns: order, time, component, observed, base, prediction.
        """
        history, _ = self._one_customer(orders)
        trace = self._predictor.trace(history)
        if self._topics is None:
            shown = np.unique(history.baskets.indices)
            names = self._catalogue.columns["name"].to_numpy()[shown]
        else:
            shown = np.arange(self.config.topics)
            names = np.array([f"Topic {topic + 1}" for topic in shown])
        dated = pd.api.types.is_datetime64_dtype(orders["time"])
        times = pd.to_datetime(history.days, unit="D").round("ms") if dated else history.days
        table = {
            "order": np.repeat(np.arange(len(history)) + 1, len(shown)),
            "time": np.repeat(times, len(shown)),
            "component": np.tile(names, len(history)),
        }
        for view in ("observed", "base", "prediction"):
            table[view] = getattr(trace, view)[:, shown].ravel().astype(float)
        return pd.DataFrame(table)

    def topics(self, top: int = 10) -> pd.DataFrame:
        """Each topic's heaviest items, if there are topics. Columns: topic, rank, item, weight."""
        require_count("top", top, least=1)
        columns, numbers, topics = (
            self._catalogue.columns,
            np.arange(self.config.topics) + 1,
            self._topics,
        )
        if "topic" in columns:
            topics = (columns[["topic"]].to_numpy() + 1 == numbers) * columns[["share"]].to_numpy()
        if topics is None:
            return pd.DataFrame(columns=["topic", "rank", "item", "weight"])
        weights = pd.DataFrame(topics, columns["name"], numbers, float).pipe(
            lambda it: it / it.sum()
        )
        items = weights[columns["pool"].isna().to_numpy()].iloc[:-1]  # pools are not items
        best = pd.concat({it: items[it].nlargest(top) for it in numbers}, names=["topic", "item"])
        table = best[best > 0].reset_index(name="weight")
        table.insert(1, "rank", table.groupby("topic").cumcount() + 1)
        return table

    def save(self, folder: str | Path) -> None:
        write_contents(self._contents, Path(folder))

    def _baskets(
        self,
        orders: pd.DataFrame,
        as_of: str | None,
        gap: float | None,
        top: int,
        span: Span,
        item: str | None = None,
    ) -> pd.DataFrame:
        history = read_until(orders, self._level, as_of, span.part(0, 0.15))
        today = self._today(history) if as_of is None else history.end
        ranker = self._contents.proposer, self._contents.scorer
        return next_baskets(*ranker, history, today, gap, top, span.part(0.15, 1), item)

    def _today(self, history: History) -> float | None:
        market = self._contents.proposer.market
        return max(history.end, market.end) if market and history.end is not None else None

    def _one_customer(self, orders: pd.DataFrame) -> tuple[Orders, float | None]:
        history = read_history(orders, self._level, SILENT)
        if len(history.customers) != 1:
            raise DataError(f"Pass one customer's orders, not those of {len(history.customers)}.")
        encoded = self._catalogue.encode(history)
        return encoded.pooled(encoded.orders), self._today(history)


def load(folder: str | Path, device: str | torch.device = "cpu") -> Model:
    """Open a saved model on any device. Raises ValueError if it is damaged or of a newer format."""
    return Model(read_contents(Path(folder), torch.device(device)))


def _require_gap(gap_days: float | None) -> None:
    if gap_days is not None and not 0 <= gap_days < math.inf:
        raise ValueError(f"The gap must be a number of days from 0 up, not {gap_days!r}.")
