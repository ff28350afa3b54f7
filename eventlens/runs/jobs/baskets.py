"""A run on an order history: training it, and the lists that it hands out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa

import mmrnn_core
from eventlens.findings.orders import NO_ITEMS
from eventlens.intake import Report
from eventlens.intake.imported import catalogue
from eventlens.runs.files import StoreError, reading
from eventlens.runs.jobs.history import last_day, refreshes, transactions
from eventlens.runs.queue import Placement, Tracker, resolve_device
from eventlens.runs.run import Run
from eventlens.runs.settings import admit
from eventlens_base import progress
from mmrnn_core.contacts import customer_attributes
from mmrnn_core.data.fees import Fees, without_items
from mmrnn_core.data.guests import guest_totals
from mmrnn_core.data.history import choose_level
from mmrnn_core.data.returns import net_of_returns
from mmrnn_core.data.table import parse_day, until
from mmrnn_core.results import OutlookResults, Results

_BASKETS, _BY_GAP, _OUTLOOK = "next_baskets.parquet", "error_by_gap.csv", "outlook"
_NEW_ITEMS = "new_items.parquet"
_OUTLOOK_ENDS, _TRAINING_ENDS = 0.15, 0.85  # on the progress bar; the forecast has the rest


@dataclass(frozen=True)
class BasketsResults:
    """What a finished run on an order history measured."""

    baskets: Results | None  # None where the orders name no items
    outlook: OutlookResults | None  # also None in an older run, which learns one when it is opened
    why_no_outlook: str = ""  # such as that the orders have no dates


def train_baskets(run: Run, placement: Placement, tracker: Tracker) -> None:
    """Fit the run's models where `placement` says, and store them with their forecasts.

    A table without items gets only the outlook, and one without dates only the baskets.
    """
    _release_memory()  # that of reading the files
    shop, report = Shop.as_trained(run), run.dataset.report
    table, today = shop.orders if shop.is_backtest else shop.known, shop.today
    settings = run.config | {"level": choose_level(table, run.config["level"])}
    config = mmrnn_core.Config(**admit(run.kind, table, settings))
    model, outlook, tables, metrics = None, None, {}, {}
    with progress.reporting(tracker.follow, "Preparing the orders"):
        # The outlook comes first, so that its peak of memory does not add to what the baskets hold.
        try:
            with progress.part(0, _OUTLOOK_ENDS if has_baskets(run) else 1):
                with progress.part(0, 0.85):
                    outlook = _fit_outlook(run, shop.transactions)
                with progress.part(0.85, 1):
                    tables["outlook.csv"] = outlook.predict(table, as_of=today)
            metrics["outlook"] = outlook.metrics
        except mmrnn_core.DataError as error:
            metrics["outlook"] = {"missing": str(error)}
        if has_baskets(run):
            device = resolve_device(placement.device)
            with progress.part(_OUTLOOK_ENDS, _TRAINING_ENDS):
                model = mmrnn_core.fit(table, config, device=device, checkpoint=run.checkpoint)
            _release_memory()
            names = item_names(model.results, table, report)
            with progress.part(_TRAINING_ENDS, 1, "Forecasting next baskets"):
                with progress.part(0, 0.75):
                    baskets = model.next_baskets(table, as_of=today)
                _release_memory()
                with progress.part(0.75, 1):
                    new_items = model.new_items(table, as_of=today)
            tables["next_baskets.csv"] = tables[_BASKETS] = named(baskets, names)
            tables["new_items.csv"] = tables[_NEW_ITEMS] = named(new_items, names)
            tables[_BY_GAP], metrics = model.error_by_gap, model.metrics | metrics

    tracker.report("Saving the results")
    with run.changing():
        if model:
            run.write_model(model.save)
        if outlook:
            run.write(_OUTLOOK, outlook.save)
        for name, result in tables.items():
            run.write_table(name, result)
        run.write_metrics(metrics)


def results(run: Run) -> BasketsResults:
    """The results of a finished run, of any format, without opening its models."""
    with reading(run.folder / "metrics.json"):
        stored = run.metrics()
        outlook = stored.pop("outlook", None)
        baskets = Results.from_json(stored) if stored else None
        if outlook is None:
            return BasketsResults(baskets, None)
        if "missing" in outlook:
            return BasketsResults(baskets, None, outlook["missing"])
        return BasketsResults(baskets, OutlookResults.from_json(outlook))


def has_baskets(run: Run) -> bool:
    """Whether the run's orders name items, so that it has a basket model."""
    return bool(run.dataset.report.counts.get("items"))


def basket_results(run: Run) -> Results:
    """A finished run's figures of its basket model. Raises StoreError where it has none."""
    run.require_finished("baskets")
    if measured := results(run).baskets:
        return measured
    raise StoreError(f"{NO_ITEMS} The run “{run.name}” has only an outlook.")


def error_by_gap(run: Run) -> pd.DataFrame:
    """That table of a finished run's basket model, without opening it, which loads torch."""
    with reading(run.folder / _BY_GAP) as path:
        return pd.read_csv(path)


def load_baskets(run: Run) -> "mmrnn_core.Model":
    """A finished run's basket model. Raises StoreError where the orders name no items."""
    basket_results(run)
    return run.read_model("baskets", mmrnn_core.load)


def load_outlook(run: Run) -> "mmrnn_core.Outlook":
    """A finished run's outlook. Raises DataError, saying why, where there is none."""
    run.require_finished("baskets")
    measured = results(run)
    if measured.why_no_outlook:
        raise mmrnn_core.DataError(measured.why_no_outlook)
    if measured.outlook is None:
        return _fit_outlook(run, run.dataset.transactions())
    return run.load(_OUTLOOK, mmrnn_core.load_outlook)


def item_names(measured: Results, orders: pd.DataFrame, report: Report) -> pd.DataFrame | None:
    """The catalogue of the orders, unless the model forecasts categories."""
    return catalogue(orders, report) if measured.data.level == "item" else None


def named(items: pd.DataFrame, names: pd.DataFrame | None) -> pd.DataFrame:
    """The `items` with the columns item_code and item_name, from the catalogue `names`.

    An item that the catalogue lacks is its own name.
    """
    if names is None:
        return items.assign(item_code=pd.Series(dtype="str"), item_name=items["item"])
    known = items.merge(names[["item", "item_code", "item_name"]], "left", "item")
    return known.fillna({"item_name": known["item"]})


@dataclass(frozen=True)
class Shop:
    """A finished run's models, applied to its history. Each is opened when it is first needed."""

    run: Run
    orders: pd.DataFrame  # net of returns; for a backtest, also those that followed `today`
    transactions: pd.DataFrame  # the purchases as they were made, their returns, and the guests'
    today: str | None  # None without dates
    is_refreshed: bool

    @classmethod
    def of(cls, run: Run) -> "Shop":
        """The run with its later orders. Without any, a backtest stays at its own date."""
        run.require_finished("baskets")
        if refreshes(run):
            lines, today = transactions(run)
            return cls(run, net_of_returns(lines), lines, today, is_refreshed=True)
        return cls.as_trained(run)

    @classmethod
    def as_trained(cls, run: Run) -> "Shop":
        """The run without its later orders."""
        lines, as_of = run.dataset.transactions(), run.config["as_of"]
        orders = net_of_returns(lines, parse_day(as_of) if as_of else None)
        today = as_of or last_day(lines, run.dataset.report)
        return cls(run, orders, lines, today, is_refreshed=False)

    @property
    def currency(self) -> str:
        """That of the amounts, such as "GBP" or "$", or nothing if the files name none."""
        return self.run.dataset.report.currency

    @cached_property
    def guests(self) -> pd.DataFrame | None:
        """The guests' orders and revenue by day, if there are any."""
        return guest_totals(self.transactions)

    @property
    def is_backtest(self) -> bool:
        """Whether `orders` go on after `today`, so that a list can be scored."""
        return bool(self.run.config["as_of"]) and not self.is_refreshed

    @cached_property
    def model(self) -> "mmrnn_core.Model":
        """The basket model. Raises StoreError where the orders name no items."""
        return load_baskets(self.run)

    @cached_property
    def outlook(self) -> "mmrnn_core.Outlook":
        """Raises DataError where there is none: ask `why_no_outlook` first."""
        outlook = load_outlook(self.run)
        return outlook.refreshed(self.orders, as_of=self.today) if self.is_refreshed else outlook

    @cached_property
    def forecasts(self) -> "mmrnn_core.Forecasts":
        """The outlook, applied to the history."""
        return self.outlook.forecasts(self.orders, as_of=self.today)

    @cached_property
    def budget(self) -> "mmrnn_core.Budget":
        """The whole shop's totals over the usual horizons."""
        return self.forecasts.budget(guests=self.guests)

    @cached_property
    def why_no_outlook(self) -> str:
        """The reason that the run has no outlook, or nothing if it has one."""
        try:
            _ = self.outlook
        except mmrnn_core.DataError as error:
            return str(error)
        return ""

    @cached_property
    def known(self) -> pd.DataFrame:
        """The order lines up to `today`."""
        return until(self.orders, self.today) if self.today else self.orders

    @cached_property
    def ids(self) -> pd.Index:
        """The customers who had ordered by `today`."""
        return pd.Index(self.known["customer_id"].unique()).astype("str")

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """Each customer's further columns, such as a country, by id."""
        return customer_attributes(self.known)

    @cached_property
    def fees(self) -> list[str]:
        """The items that are postage or the like, which no list offers unless asked to."""
        config = self.run.config
        return list(Fees.of(self.known, config["set_aside"], config["keep"]).items)

    @cached_property
    def items(self) -> pd.DataFrame:
        """Best sellers first. Columns: item, item_code, item_name, is_goods."""
        level = basket_results(self.run).data.level
        sales = self.known[level].value_counts()
        items = pd.DataFrame({"item": sales.index[sales > 0].astype("str")})
        goods = without_items(self.known.filter({"item", level}), self.fees)[level].unique()
        return self.named(items.assign(is_goods=items["item"].isin(goods.astype("str"))))

    def customers(self, days: int) -> pd.DataFrame:
        """Everyone's outlook for the coming `days`, or without an outlook the ids alone."""
        if self.why_no_outlook:
            return pd.DataFrame({"customer_id": self.ids})
        return self.forecasts.customers(days)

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

    def suggestions(self, customers: pd.DataFrame, goods_only: bool = True) -> pd.DataFrame | None:
        """These customers' likeliest items, if the orders have items."""
        if not has_baskets(self.run):
            return None
        baskets = self.baskets if goods_only or not self.fees else self._baskets_with_fees
        baskets = baskets[baskets["customer_id"].isin(customers["customer_id"])]
        # The baskets of an earlier release hold fees too.
        others = self.items.loc[~self.items["is_goods"], "item"] if goods_only else []
        return baskets[~baskets["item"].isin(others)]

    def new_suggestions(self, customers: pd.DataFrame) -> pd.DataFrame | None:
        """These customers' rows of `new_items`."""
        if (items := self.new_items) is None:
            return None
        return items[items["customer_id"].isin(customers["customer_id"])]

    def mailing(self, customers: pd.DataFrame, top: int, goods_only: bool = True) -> pd.DataFrame:
        """A row for each of the `customers`, with their attributes, `top` items and new ones."""
        return mmrnn_core.contact_list(
            customers,
            self.suggestions(customers, goods_only),
            new_items=self.new_suggestions(customers),
            attributes=self.attributes,
            top=top,
        )

    def item_chances(self, item: str) -> pd.DataFrame:
        """Every customer's chance that their next order holds the `item`, even if it is a fee."""
        is_goods = self.items.loc[self.items["item"] == item, "is_goods"].all()
        model = self.model if is_goods else self.model.with_fees()
        return self.named(model.item_chances(self.orders, item, as_of=self.today))

    def buyers(self, customers: pd.DataFrame, chances: pd.DataFrame) -> pd.DataFrame:
        """The `customers` with their attributes, the likeliest buyer by `item_chances` first."""
        contacts = mmrnn_core.contact_list(customers, attributes=self.attributes)
        return mmrnn_core.likely_buyers(contacts, chances)

    @cached_property
    def baskets(self) -> pd.DataFrame:
        """Every customer's next basket."""
        stored = None if self.is_refreshed else self.run.read_table(_BASKETS)
        if stored is not None:
            return stored
        return self.named(self.model.next_baskets(self.orders, as_of=self.today))

    @cached_property
    def new_items(self) -> pd.DataFrame | None:
        """Every customer's likeliest new items. None without items, or in an older run."""
        stored = self.run.read_table(_NEW_ITEMS)
        if stored is None or not self.is_refreshed:
            return stored
        return self.named(self.model.new_items(self.orders, as_of=self.today))

    @cached_property
    def _baskets_with_fees(self) -> pd.DataFrame:
        return self.named(self.model.with_fees().next_baskets(self.orders, as_of=self.today))

    def named(self, items: pd.DataFrame) -> pd.DataFrame:
        """A table of `items`, with the columns item_code and item_name."""
        return named(items, self._names)

    @cached_property
    def _names(self) -> pd.DataFrame | None:
        return item_names(basket_results(self.run), self.orders, self.run.dataset.report)


def _fit_outlook(run: Run, table: pd.DataFrame) -> "mmrnn_core.Outlook":
    config = mmrnn_core.Config(**run.config)
    return mmrnn_core.fit_outlook(table, as_of=config.as_of, seed=config.seed)


def _release_memory() -> None:
    """Give the system what a stage has freed. The next one's large arrays would not fit in it."""
    pa.system_memory_pool().release_unused()
