"""The commands for order histories: training, forecasts, lists of customers, and sweeps."""

import sys
from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Option

import mmrnn_core
from eventlens.cli import flags
from eventlens.cli.flags import read_later, with_intake_flags, with_setting_flags
from eventlens.cli.messages import say, say_how_read, warn
from eventlens.cli.training import open_run, train
from eventlens.findings import orders as findings
from eventlens.findings.budget import (
    budget_finding,
    budget_note,
    budget_summary,
    win_back_summary,
)
from eventlens.findings.items import new_items_finding, new_items_warning
from eventlens.intake import Options, read_like, write_csv
from eventlens.intake.errors import listed, quoted
from eventlens.intake.history import require_rows
from eventlens.runs import Run
from eventlens.runs.jobs import baskets as stored
from eventlens.runs.jobs import history
from eventlens.runs.jobs.baskets import Shop, item_names, load_baskets, load_outlook, named
from eventlens.runs.queue import Placement
from eventlens.runs.run import Settings
from eventlens.runs.settings import GRID_SETTINGS, Grid, settings_of, widen
from mmrnn_core.budget import HORIZONS
from mmrnn_core.config import PAPER_SETTINGS
from mmrnn_core.data.item_names import find_item
from mmrnn_core.data.returns import net_of_returns
from mmrnn_core.data.table import append_lines, day_text, has_items, parse_day
from mmrnn_core.forecasts import HORIZON, LONGEST_HORIZON
from mmrnn_core.statuses import STATUSES

_KAPPAS, _T0S, _SEEDS, _RIVALS, _PAPER = GRID_SETTINGS.values()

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
@with_setting_flags(settings_of("baskets"))
def baskets(
    files: flags.Files,
    intake: Options,
    settings: Settings,
    out: flags.Out = None,
    device: flags.Device = "auto",
    name: flags.Name = None,
    replace: flags.Replace = False,
) -> None:
    """Learn who orders when and what. Forecasts every customer's outlook and next basket."""
    placement = Placement(device)
    run = open_run("baskets", files, intake, settings, out=out, name=name, replace=replace)
    train(run, placement)


@with_intake_flags
def forecast(
    run: flags.RunFolder,
    files: flags.Files,
    intake: Options,
    gap_days: Annotated[
        float | None,
        Option(
            min=0,
            help="Days from a customer's last order to their next. By default their usual gap, "
            "lengthened for the days that have passed.",
        ),
    ] = None,
    top: flags.Top = 10,
    as_of: Today = None,
    with_history: WithHistory = False,
    new_items: Annotated[
        bool, Option("--new-items", help="List only items that the customer has never bought.")
    ] = False,
) -> None:
    """Predict the next basket of each customer in FILE, without retraining. CSV on stdout."""
    if new_items and gap_days is not None:
        raise ValueError("New items do not depend on the gap. Leave out --gap-days.")
    model = load_baskets(opened := Run(run))
    lines, last_day = _read_orders(opened, files, intake, with_history)
    orders = net_of_returns(lines, parse_day(as_of) if as_of else None)
    if not has_items(orders):
        raise ValueError(f"{findings.NO_ITEMS} Name their column with --item.")
    warn(findings.unknown_warning(model.unknown_share(orders)))
    if as_of is None and last_day:
        trained = stored.results(opened).outlook
        as_of = max(last_day, trained.as_of) if trained else last_day
    if new_items:
        baskets = model.new_items(orders, top=top, as_of=as_of)
        say(new_items_finding(model.results.new_items).text)
    else:
        baskets = model.next_baskets(orders, gap_days=gap_days, top=top, as_of=as_of)
    # New items come from the run's own catalogue, which a week's file need not name.
    lines = orders if with_history else append_lines(opened.dataset.table(), orders)
    write_csv(named(baskets, item_names(model.results, lines, opened.dataset.report)), sys.stdout)


@with_intake_flags
def outlook(
    run: flags.RunFolder,
    files: flags.Files,
    intake: Options,
    days: Days = HORIZON,
    as_of: Today = None,
    with_history: WithHistory = False,
) -> None:
    """Each customer in FILE: status, chance of ordering and revenue to expect. CSV on stdout."""
    model = load_outlook(opened := Run(run))
    lines, last_day = _read_orders(opened, files, intake, with_history)
    orders = net_of_returns(lines, parse_day(as_of) if as_of else None)
    today = day_text(parse_day(as_of)) if as_of else last_day
    model = model.refreshed(orders, as_of=today)
    table = model.predict(orders, days=days, as_of=today)
    say(findings.outlook_summary(table, today, days, opened.dataset.report.currency))
    warn(findings.horizon_warning(model.results, days))
    if today and last_day:
        warn(findings.date_warning(model.results, today, last_day))
        if model.results.as_of <= today < last_day:
            say(findings.calendar_finding(model.score(orders, as_of=today, days=days)).text)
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
    win_back: Annotated[
        bool, Option("--win-back", help="List those who have lapsed, by the revenue at risk.")
    ] = False,
    top: Annotated[int, Option(min=1, max=10, help="How many items to list for each.")] = 3,
    all_items: Annotated[
        bool, Option("--all-items", help="Also suggest postage, fees and the like.")
    ] = False,
) -> None:
    """A mailing list from the run's history and its refreshes, a row a customer. CSV on stdout."""
    shop = Shop.of(Run(run))
    if unknown := set(status or ()) - set(STATUSES):
        raise ValueError(f"There is no status {quoted(min(unknown))}. Choose {listed(STATUSES)}.")
    if shop.why_no_outlook and (status or win_back):
        raise ValueError(shop.why_no_outlook)
    everyone = shop.forecasts.win_back(days) if win_back else shop.customers(days)
    chosen = shop.select(everyone, status or (), _conditions(shop, where or []))
    if item is None:
        listing = shop.mailing(chosen, top, goods_only=not all_items)
        if shop.new_items is not None:
            warn(new_items_warning(stored.basket_results(shop.run).new_items))
    else:
        item = _find_item(item, shop)
        if item in stored.basket_results(shop.run).fees and not all_items:
            raise ValueError(f"{quoted(item)} is set aside as postage or a fee. Add --all-items.")
        listing = shop.buyers(chosen, shop.item_chances(item))
    if shop.why_no_outlook:
        say(shop.why_no_outlook)
    else:
        if item is not None:
            say(findings.buyers_summary(listing, shop.today, days))
        elif win_back:
            say(win_back_summary(chosen, shop.today, shop.currency))
        else:
            say(findings.outlook_summary(chosen, shop.today, days, shop.currency))
        warn(findings.horizon_warning(shop.outlook.results, days))
    write_csv(listing, sys.stdout)


def budget(
    run: flags.RunFolder,
    days: Annotated[
        list[int] | None,
        Option(min=1, max=LONGEST_HORIZON, help="Instead of 30, 90 and 180. Repeatable."),
    ] = None,
    periods: Annotated[
        bool, Option("--periods", help="Write each 30 days instead, past and coming.")
    ] = False,
) -> None:
    """The whole shop's buyers, orders and revenue to come, with intervals. CSV on stdout."""
    shop = Shop.of(Run(run))
    made, results = shop.forecasts.budget(days or HORIZONS, shop.guests), shop.outlook.results
    for sentence in budget_summary(made, shop.today, shop.currency):
        say(sentence)
    say(budget_note(made, results))
    say(budget_finding(results).text)
    write_csv(made.periods if periods else made.totals, sys.stdout)


@with_intake_flags
def refresh(run: flags.RunFolder, files: flags.Files, intake: Options) -> None:
    """Add later orders, or a stream's later events, to the run's history, each once."""
    opened = Run(run)
    if opened.kind == "network":
        from eventlens.cli.incidents import refresh_stream  # It loads the other core.

        refresh_stream(opened, files, intake)
        return
    opened.require_finished("baskets")
    imported = read_later(files, opened.dataset.report, intake, same_slice=True)
    _say_added(history.add_refresh(opened, imported))


@with_intake_flags
@with_setting_flags(settings_of("sweep"))
def sweep(
    files: flags.Files,
    intake: Options,
    settings: Settings,
    out: flags.Out = None,
    kappa: Annotated[str, Option(help=_KAPPAS.help)] = _KAPPAS.in_words(_KAPPAS.default),
    t0: Annotated[str, Option(help=_T0S.help)] = _T0S.in_words(_T0S.default),
    seeds: Annotated[int, Option(min=_SEEDS.least, help=_SEEDS.help)] = _SEEDS.default,
    paper_baselines: Annotated[bool, Option("--paper-baselines", help=_RIVALS.help)] = False,
    paper: Annotated[bool, Option("--paper", help=_PAPER.help)] = False,
    device: flags.Device = "auto",
    scheduler: flags.Scheduler = "",
    name: flags.Name = None,
    replace: flags.Replace = False,
) -> None:
    """Compare settings of κ over seeds. The same --out with more values adds them."""
    placement = Placement(device, scheduler)
    grid = Grid.parse(kappa, t0, seeds, paper_baselines, paper)
    if paper:
        for setting, own in PAPER_SETTINGS.items():
            if settings.get(setting, own) not in (own, getattr(mmrnn_core.Config, setting)):
                raise ValueError(f"--paper sets --{setting} to {own}. Leave out one of the two.")
        settings = settings | PAPER_SETTINGS
    run = open_run("sweep", files, intake, settings, out=out, name=name, replace=replace, grid=grid)
    train(run, placement, lambda: widen(run, grid))


def _read_orders(
    run: Run, files: list[Path], intake: Options, with_history: bool
) -> tuple[pd.DataFrame, str | None]:
    """The transactions to apply a run to, read as its own were, and their last day."""
    report = run.dataset.report
    imported = read_like(files, report, intake, same_slice=with_history)
    if len(imported.dropped):
        say_how_read(imported.report)
    else:
        for warning in imported.report.warning_messages(about_training=False):
            warn(warning.in_terminal)
    if with_history:
        joined = history.with_history(run, imported)
        _say_added(joined.refresh)
        return joined.transactions, joined.refresh.today
    require_rows(imported)
    if last := history.last_day(imported.table, imported.report):
        warn(findings.part_warning(report, imported.report))
    return imported.transactions, last


def _say_added(added: history.Refresh) -> None:
    say(findings.refresh_summary(added))
    for warning in findings.refresh_warnings(added):
        warn(warning)


def _conditions(shop: Shop, asked: list[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for condition in asked:
        name, _, value = map(str.strip, condition.partition("="))
        if name not in shop.attributes:
            known = listed(shop.attributes.columns) or "none"
            raise ValueError(f"Customers have no attribute {quoted(name)}. They have {known}.")
        if value not in (values := shop.attributes[name].value_counts().index):
            raise ValueError(f"Nobody’s {quoted(name)} is {quoted(value)}. Try {listed(values)}.")
        where.setdefault(name, []).append(value)
    return where


def _find_item(wish: str, shop: Shop) -> str:
    """The item that has this code or name, or once had it."""
    items = shop.items
    if (item := find_item(shop.known, wish)) and item in items["item"].array:
        return item
    for column in ("item", "item_code", "item_name"):
        if len(found := items.loc[items[column] == wish, "item"]):
            return found.iloc[0]
    near = items["item_name"][items["item_name"].str.contains(wish, case=False, regex=False)]
    hint = f" Similar: {listed(near, most=5)}." if len(near) else ""
    raise ValueError(f"The run has no item {quoted(wish)}.{hint}")
