"""A run on an order history: training it, adding later orders, and the lists that it hands out.

Later orders join the run's history without retraining, and its own data never changes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from functools import cached_property

import pandas as pd

import mmrnn_core
from eventlens.findings.orders import NO_ITEMS
from eventlens.intake import Imported, Report
from eventlens.intake.imported import catalogue
from eventlens.runs.dataset import new_id
from eventlens.runs.files import StoreError, reading
from eventlens.runs.queue import Placement, Tracker, resolve_device
from eventlens.runs.run import Run
from eventlens.runs.settings import admit
from eventlens_base import progress
from mmrnn_core.contacts import customer_attributes
from mmrnn_core.data.fees import Fees, without_items
from mmrnn_core.data.history import choose_level
from mmrnn_core.data.table import append_lines, is_dated, join_orders, local_times, until
from mmrnn_core.results import OutlookResults, Results

_LINES, _REFRESHES = "later_orders.parquet", "refreshes.parquet"
_BASKETS, _BY_GAP, _OUTLOOK = "next_baskets.parquet", "error_by_gap.csv", "outlook"
_NEW_ITEMS = "new_items.parquet"
_TRAINING_ENDS, _FORECAST_ENDS = 0.87, 0.95  # shares of the progress bar; the outlook has the rest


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
    table, report = run.dataset.table(), run.dataset.report
    settings = run.config | {"level": choose_level(table, run.config["level"])}
    config = mmrnn_core.Config(**admit(run.kind, table, settings))
    today = config.as_of or last_day(table, report)
    model, outlook, tables, metrics = None, None, {}, {}
    with progress.reporting(tracker.follow, "Preparing the orders"):
        if has_baskets(run):
            device = resolve_device(placement.device)
            with progress.part(0, _TRAINING_ENDS):
                model = mmrnn_core.fit(table, config, device=device, checkpoint=run.checkpoint)
            with progress.part(_TRAINING_ENDS, _FORECAST_ENDS, "Forecasting next baskets"):
                with progress.part(0, 0.75):
                    baskets = model.next_baskets(table, as_of=today)
                with progress.part(0.75, 1):
                    new_items = model.new_items(table, as_of=today)
            names = item_names(model.results, table, report)
            tables["next_baskets.csv"] = tables[_BASKETS] = named(baskets, names)
            tables["new_items.csv"] = tables[_NEW_ITEMS] = named(new_items, names)
            tables[_BY_GAP], metrics = model.error_by_gap, model.metrics
        try:
            with progress.part(_FORECAST_ENDS if model else 0, 1):
                outlook = _fit_outlook(run, table)
            with progress.part(1, 1, "Saving the results"):
                tables["outlook.csv"] = outlook.predict(table, as_of=today)
            metrics["outlook"] = outlook.metrics
        except mmrnn_core.DataError as error:
            metrics["outlook"] = {"missing": str(error)}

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
        return _fit_outlook(run, run.dataset.table())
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
class Refresh:
    """One upload of later orders, in counts."""

    id: str
    added: str  # when, in ISO
    files: str
    first_day: str
    last_day: str
    lines: int  # those that the history lacked
    orders: int
    known_orders: int  # those that it had already
    customers: int
    new_customers: int
    days_missing: int  # between the history's last day and the files' first
    dropped: int  # rows, such as returns
    warnings: str  # of the reader, one to a line, quoting no cell


def refreshes(run: Run) -> list[Refresh]:
    """The run's uploads of later orders, oldest first."""
    stored = run.read_table(_REFRESHES)
    return [] if stored is None else [Refresh(*row) for row in stored.itertuples(index=False)]


def history(run: Run) -> tuple[pd.DataFrame, str | None]:
    """All the orders that a run knows, and the last day that they cover."""
    table, later = run.dataset.table(), run.read_table(_LINES)
    day = last_day(table, run.dataset.report)
    if day is None or later is None:
        return table, day
    return append_lines(table, later), max(day, *(each.last_day for each in refreshes(run)))


def last_day(table: pd.DataFrame, report: Report) -> str | None:
    """The shop's own date at the end of its files, which a slice's last order may lie before."""
    if not is_dated(table):
        return None
    last = table["time"].max()
    quiet = max(report.end or last, last) - last
    return str((pd.Timestamp(local_times(table).max()) + quiet).date())


def with_history(run: Run, imported: Imported) -> tuple[pd.DataFrame, str, Refresh]:
    """The history with the files' orders, each once; its last day; and what the files added."""
    known, known_until = history(run)
    kept = imported.kept_only()  # A run holds nothing of the rows that were left out.
    new = kept.table
    whole = join_orders(known, new)
    first = pd.Timestamp(local_times(new).min()).normalize()
    new_until = last_day(new, imported.report)
    assert known_until and new_until, "only tables with dates can be joined"
    orders = _count_orders(whole) - _count_orders(known)
    warnings = kept.report.warning_messages(about_training=False)
    refresh = Refresh(
        id=new_id(),
        added=datetime.now(UTC).isoformat(timespec="seconds"),
        files=", ".join(imported.report.files),
        first_day=str(first.date()),
        last_day=new_until,
        lines=len(whole) - len(known),
        orders=orders,
        known_orders=_count_orders(new) - orders,
        customers=new["customer_id"].nunique(),
        new_customers=whole["customer_id"].nunique() - known["customer_id"].nunique(),
        days_missing=max(0, (first - pd.Timestamp(known_until)).days - 1),
        dropped=len(imported.dropped),
        warnings="\n".join(warning.text for warning in warnings),
    )
    return whole, max(known_until, new_until), refresh


def add_refresh(run: Run, imported: Imported) -> Refresh:
    """Store the files' orders, and say what they added. Nothing new changes nothing."""
    with run.claimed():
        whole, _, refresh = with_history(run, imported)
        if refresh.lines:
            _store(run, whole.iloc[run.dataset.report.kept :], [*refreshes(run), refresh])
    return refresh


def undo_refresh(run: Run, refresh_id: str) -> None:
    """Remove the upload with this id, which must be the latest.

    Removing an earlier one would lose the orders that it shares with a later one.
    """
    with run.claimed():
        stored, lines = refreshes(run), run.read_table(_LINES)
        if lines is None or stored[-1].id != refresh_id:
            raise StoreError("That upload is no longer the latest, so nothing was removed.")
        _store(run, lines.iloc[: -stored[-1].lines], stored[:-1])


@dataclass(frozen=True)
class Shop:
    """A finished run's models, applied to its history. Each is opened when it is first needed."""

    run: Run
    orders: pd.DataFrame  # for a backtest, also those that followed `today`
    today: str | None  # None without dates
    is_refreshed: bool

    @classmethod
    def of(cls, run: Run) -> "Shop":
        """The run with its later orders. Without any, a backtest stays at its own date."""
        run.require_finished("baskets")
        if refreshes(run):
            return cls(run, *history(run), is_refreshed=True)
        return cls.as_trained(run)

    @classmethod
    def as_trained(cls, run: Run) -> "Shop":
        """The run without its later orders."""
        orders = run.dataset.table()
        today = run.config["as_of"] or last_day(orders, run.dataset.report)
        return cls(run, orders, today, is_refreshed=False)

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
        return load_outlook(self.run)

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
        return until(self.orders, self.today) if self.today and self.is_backtest else self.orders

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

    def mailing(self, customers: pd.DataFrame, top: int, goods_only: bool) -> pd.DataFrame:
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


def _store(run: Run, lines: pd.DataFrame, kept: list[Refresh]) -> None:
    listing = pd.DataFrame(map(asdict, kept), columns=[each.name for each in fields(Refresh)])
    # A column's categories would keep the names in an upload that has been removed.
    names = lines.select_dtypes("category")
    lines = lines.assign(**{name: it.cat.remove_unused_categories() for name, it in names.items()})
    with run.changing():
        for name, table in ((_LINES, lines), (_REFRESHES, listing)):
            if kept:
                run.write_table(name, table)
            else:
                run.remove(name)


def _count_orders(table: pd.DataFrame) -> int:
    return int((~table.duplicated(["customer_id", "order_id"])).sum())


def _fit_outlook(run: Run, table: pd.DataFrame) -> "mmrnn_core.Outlook":
    config = mmrnn_core.Config(**run.config)
    return mmrnn_core.fit_outlook(table, as_of=config.as_of, seed=config.seed)
