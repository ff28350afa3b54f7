"""The commands about customers: `outlook`, `customers` and `refresh`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Option

from eventlens.cli import flags
from eventlens.cli.intake_flags import with_intake_flags
from eventlens.cli.messages import say
from eventlens.findings import customers as findings
from eventlens.intake import Options, Report, read_like, write_csv
from eventlens.intake.errors import listed, quoted
from eventlens.runs import Run
from eventlens.runs.jobs import refresh as stored
from eventlens.runs.jobs.baskets import load_outlook
from eventlens.runs.jobs.shop import Shop
from mmrnn_core.analysis.statuses import STATUSES
from mmrnn_core.data.calendar import day_text, parse_day
from mmrnn_core.outlook import HORIZON, LONGEST_HORIZON

Days = Annotated[int, Option(min=1, max=LONGEST_HORIZON, help="The horizon.")]
Today = Annotated[
    str | None,
    Option(metavar="DATE", help="Forecast from the end of this day. Later orders are not used."),
]
WithHistory = Annotated[
    bool,
    Option("--with-history", help="Join FILE to the orders that the run holds, each order once."),
]


@with_intake_flags
def outlook(
    run: flags.RunFolder,
    files: flags.Files,
    intake: Options,
    days: Days = HORIZON,
    as_of: Today = None,
    with_history: WithHistory = False,
) -> None:
    """Each customer's status and chance of ordering, without retraining. CSV on stdout."""
    model = load_outlook(opened := Run(run))
    orders, last_day = read_orders(opened, files, intake, with_history)
    today = day_text(parse_day(as_of)) if as_of else last_day
    table = model.predict(orders, days=days, as_of=today)
    say(findings.outlook_summary(table, today, days))
    warn(findings.horizon_warning(model.metrics, days))
    if today and last_day:
        warn(findings.date_warning(model.metrics, today, last_day))
        if model.metrics["as_of"] <= today < last_day:
            say(findings.calendar_finding(model.backtest(orders, as_of=today, days=days)).text)
    write_csv(table, sys.stdout)


def customers(
    run: flags.RunFolder,
    days: Days = HORIZON,
    status: Annotated[
        list[str] | None, Option(help=f"Keep only these: {', '.join(STATUSES)}. Repeatable.")
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="ATTRIBUTE=VALUE", help="Keep only such customers. Repeatable."),
    ] = None,
    item: Annotated[
        str | None, Option(help="List the likeliest buyers of this item, by code or name.")
    ] = None,
    top: Annotated[int, Option(min=1, max=10, help="How many items to list for each.")] = 3,
    all_items: Annotated[
        bool, Option("--all-items", help="Also suggest postage, fees and the like.")
    ] = False,
) -> None:
    """A mailing list from the run's history and its refreshes, a row a customer. CSV on stdout."""
    shop = Shop.of(Run(run))
    if unknown := set(status or ()) - set(STATUSES):
        raise ValueError(f"There is no status {quoted(min(unknown))}. Choose {listed(STATUSES)}.")
    if isinstance(shop.outlook, str) and status:
        raise ValueError(shop.outlook)
    chosen = shop.select(shop.customers(days), status or (), _conditions(shop, where or []))
    if item is None:
        listing = shop.mailing(chosen, top, goods_only=not all_items)
    else:
        listing = shop.buyers(chosen, shop.item_chances(_find(item, shop.items)))
    if isinstance(shop.outlook, str):
        say(shop.outlook)
    else:
        summary = findings.outlook_summary if item is None else findings.buyers_summary
        say(summary(listing, shop.today, days))
        warn(findings.horizon_warning(shop.outlook.metrics, days))
    write_csv(listing, sys.stdout)


@with_intake_flags
def refresh(run: flags.RunFolder, files: flags.Files, intake: Options) -> None:
    """Add later orders to the run's history, each once, for `customers` and the Customers page."""
    (opened := Run(run)).require_finished("baskets")
    imported = read_like(files, opened.dataset.report, intake, same_slice=True)
    say(_reading(imported.report))
    _report(stored.add_refresh(opened, imported))


def read_orders(
    run: Run, files: list[Path], intake: Options, with_history: bool
) -> tuple[pd.DataFrame, str | None]:
    """The orders to apply a run to, read as its own were, and their last day."""
    report = run.dataset.report
    imported = read_like(files, report, intake, same_slice=with_history)
    if len(imported.dropped):
        say(_reading(imported.report))
    else:
        for warning in stored.reading_warnings(imported.report):
            warn(warning)
    if with_history:
        orders, last_day, added = stored.with_history(run, imported)
        _report(added)
        return orders, last_day
    if last := stored.last_day(imported.table, imported.report):
        warn(findings.part_warning(report, imported.report))
    return imported.table, last


def warn(text: str) -> None:
    if text:
        say(f"Warning: {text}")


def _reading(report: Report) -> str:
    return replace(report, warnings=stored.reading_warnings(report)).text()


def _report(added: stored.Refresh) -> None:
    say(findings.refresh_summary(added))
    for warning in findings.refresh_warnings(added):
        warn(warning)


def _conditions(shop: Shop, asked: list[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for name, _, value in (map(str.strip, condition.partition("=")) for condition in asked):
        if name not in shop.attributes:
            known = listed(shop.attributes.columns) or "none"
            raise ValueError(f"Customers have no attribute {quoted(name)}. They have {known}.")
        if value not in (values := shop.attributes[name].value_counts().index):
            raise ValueError(f"Nobody’s {quoted(name)} is {quoted(value)}. Try {listed(values)}.")
        where.setdefault(name, []).append(value)
    return where


def _find(wish: str, items: pd.DataFrame) -> str:
    for column in ("item", "item_code", "item_name"):
        if len(found := items.loc[items[column] == wish, "item"]):
            return found.iloc[0]
    near = items["item_name"][items["item_name"].str.contains(wish, case=False, regex=False)]
    hint = f" Similar: {listed(near, most=5)}." if len(near) else ""
    raise ValueError(f"The run has no item {quoted(wish)}.{hint}")
