"""A finished run's models, applied to its history: the lists that pages and commands hand out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

import mmrnn_core
from eventlens.runs.jobs.baskets import (
    BASKETS,
    has_baskets,
    item_names,
    load_baskets,
    load_outlook,
    named,
)
from eventlens.runs.jobs.refresh import history, last_day, refreshes
from eventlens.runs.run import Run
from mmrnn_core.data.attributes import customer_attributes
from mmrnn_core.data.calendar import until


@dataclass(frozen=True)
class Shop:
    """Each model is opened when it is first needed."""

    run: Run
    orders: pd.DataFrame  # for a backtest, also those that followed `today`
    today: str | None  # None without dates
    is_refreshed: bool

    @classmethod
    def of(cls, run: Run) -> "Shop":
        """A backtest stays at its date until later orders are added."""
        run.require_finished("baskets")
        return cls(run, *history(run), True) if refreshes(run) else cls.as_trained(run)

    @classmethod
    def as_trained(cls, run: Run) -> "Shop":
        orders = run.dataset.table()
        return cls(
            run, orders, run.config.get("as_of") or last_day(orders, run.dataset.report), False
        )

    @property
    def is_backtest(self) -> bool:
        return bool(self.run.config.get("as_of")) and not self.is_refreshed

    @cached_property
    def model(self) -> "mmrnn_core.Model":
        return load_baskets(self.run)

    @cached_property
    def outlook(self) -> "mmrnn_core.Outlook | str":
        """The outlook, or why there is none."""
        try:
            return load_outlook(self.run)
        except mmrnn_core.DataError as error:
            return str(error)

    @cached_property
    def known(self) -> pd.DataFrame:
        return until(self.orders, self.today) if self.today and self.is_backtest else self.orders

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.known["customer_id"].unique()).astype("str")

    @cached_property
    def attributes(self) -> pd.DataFrame:
        return customer_attributes(self.known)

    @cached_property
    def items(self) -> pd.DataFrame:
        """Best sellers first. Columns: item, item_code, item_name, is_goods."""
        level = self.model.metrics["data"]["level"]
        sales = self.known[level].value_counts()
        items = pd.DataFrame({"item": sales.index[sales > 0].astype("str")})
        others = [] if self._names is None else self._names.query("~is_goods")["item"]
        return self.named(items.assign(is_goods=~items["item"].isin(others)))

    def customers(self, days: int) -> pd.DataFrame:
        """The outlook, or without one the ids alone."""
        if isinstance(self.outlook, str):
            return pd.DataFrame({"customer_id": self.ids})
        return self.outlook.predict(self.orders, days=days, as_of=self.today)

    def select(
        self, customers: pd.DataFrame, statuses: Sequence[str], where: Mapping[str, Sequence[str]]
    ) -> pd.DataFrame:
        """Those who have one of the statuses and, for each attribute, one of its values."""
        if statuses:
            customers = customers[customers["status"].isin(statuses)]
        for name, values in where.items():
            having = self.attributes.index[self.attributes[name].isin(values)]
            customers = customers[customers["customer_id"].isin(having)]
        return customers

    def suggestions(self, customers: pd.DataFrame, goods_only: bool) -> pd.DataFrame | None:
        """These customers' likeliest items, if the orders have items."""
        if not has_baskets(self.run):
            return None
        baskets = self.baskets[self.baskets["customer_id"].isin(customers["customer_id"])]
        others = self.items.loc[~self.items["is_goods"], "item"] if goods_only else []
        return baskets[~baskets["item"].isin(others)]

    def mailing(self, customers: pd.DataFrame, top: int, goods_only: bool) -> pd.DataFrame:
        """One row for each, with attributes and items."""
        baskets = self.suggestions(customers, goods_only)
        return mmrnn_core.contact_list(customers, baskets, attributes=self.attributes, top=top)

    def item_chances(self, item: str) -> pd.DataFrame:
        return self.named(self.model.item_chances(self.orders, item, as_of=self.today))

    def buyers(self, customers: pd.DataFrame, chances: pd.DataFrame) -> pd.DataFrame:
        contacts = mmrnn_core.contact_list(customers, attributes=self.attributes)
        return mmrnn_core.likely_buyers(contacts, chances)

    @cached_property
    def baskets(self) -> pd.DataFrame:
        stored = None if self.is_refreshed else self.run.read_table(BASKETS)
        if stored is not None:
            return stored
        return self.named(self.model.next_baskets(self.orders, as_of=self.today))

    def named(self, items: pd.DataFrame) -> pd.DataFrame:
        return named(items, self._names)

    @cached_property
    def _names(self) -> pd.DataFrame | None:
        return item_names(self.model, self.orders, self.run.dataset.report)
