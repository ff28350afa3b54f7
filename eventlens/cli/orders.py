"""The commands for order histories: `baskets`, `forecast` and `sweep`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Option

from eventlens.cli import flags
from eventlens.cli.flags import with_intake_flags
from eventlens.cli.messages import say
from eventlens.cli.training import open_run, train
from eventlens.findings import orders as findings
from eventlens.findings.orders import NO_ITEMS, unknown_warning
from eventlens.intake import Options, Report, read, read_like, write_csv
from eventlens.intake.errors import listed, quoted
from eventlens.runs import Run
from eventlens.runs.jobs import baskets as stored
from eventlens.runs.jobs.baskets import Shop, item_names, load_baskets, load_outlook, named
from eventlens.runs.placement import Placement
from mmrnn_core.analysis.customers import STATUSES
from mmrnn_core.data.history import append_lines, day_text, has_items, parse_day
from mmrnn_core.models import MODEL_TABLE
from mmrnn_core.outlook import HORIZON, LONGEST_HORIZON

# MERGED customers
# The commands about customers: `outlook`, `customers` and `refresh`.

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


# MERGED orders
# The commands for order histories: `baskets`, `forecast` and `sweep`.

Level = Annotated[
    str | None, Option(help="item or category. By default category, where there are categories.")
]
Loss = Annotated[str | None, Option(help="cross-entropy (the default), squared or poisson.")]
Base = Annotated[str | None, Option(help="A customer's base: history (the default) or fitted.")]
Topics = Annotated[int | None, Option(help="How many topics the topic model has.")]
HeldOut = Annotated[int | None, Option(help="How many of each customer's last orders are tested.")]


@with_intake_flags
def baskets(
    files: flags.Files,
    intake: Options,
    out: flags.Out = None,
    level: Level = None,
    model: Annotated[str | None, flags.model(MODEL_TABLE)] = None,
    kappa: Annotated[float | None, Option(help="How fast memory fades with the gap.")] = None,
    t0: Annotated[float | None, Option(help="Days added to every gap.")] = None,
    learn_kappa: Annotated[bool, Option("--learn-kappa", help="Learn κ by gradient.")] = False,
    loss: Loss = None,
    base: Base = None,
    topics: Topics = None,
    epochs: flags.Epochs = None,
    held_out: HeldOut = None,
    as_of: Annotated[
        str | None,
        Option(
            metavar="DATE",
            help="A backtest: train on the orders to the end of this day, forecast from there, "
            "and score that against what followed.",
        ),
    ] = None,
    seed: flags.Seed = 0,
    device: flags.Device = "auto",
    name: flags.Name = None,
    replace: flags.Replace = False,
) -> None:
    """Learn who orders when and what. Forecasts every customer's outlook and next basket."""

    placement = Placement(device)
    imported = read(files, "orders", intake)
    say(imported.report.text())
    settings = flags.given(
        model=model,
        level=level,
        kappa=kappa,
        t0=t0,
        learn_kappa=learn_kappa,
        loss=loss,
        base=base,
        topics=topics,
        epochs=epochs,
        held_out=held_out,
        as_of=as_of,
        seed=seed,
    )
    run = open_run("baskets", files, imported, settings, out=out, name=name, replace=replace)
    del imported  # The job reads the run's own copy, and a large table is not worth holding twice.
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
) -> None:
    """Predict the next basket of each customer in FILE, without retraining. CSV on stdout."""
    model = load_baskets(opened := Run(run))
    orders, last_day = read_orders(opened, files, intake, with_history)
    if not has_items(orders):
        raise ValueError(f"{NO_ITEMS} Name their column with --item.")
    warn(unknown_warning(model.unknown_share(orders)))
    if as_of is None and last_day:
        as_of = max(last_day, opened.metrics().get("outlook", {}).get("as_of", ""))
    baskets = model.next_baskets(orders, gap_days=gap_days, top=top, as_of=as_of)
    # New items come from the run's own catalogue, which a week's file need not name.
    lines = orders if with_history else append_lines(opened.dataset.table(), orders)
    write_csv(named(baskets, item_names(model, lines, opened.dataset.report)), sys.stdout)


@with_intake_flags
def sweep(
    files: flags.Files,
    intake: Options,
    out: flags.Out = None,
    kappa: Annotated[str, Option(help="The values of κ. 0 is always included.")] = "0,0.1,0.5",
    t0: Annotated[str, Option(help="The values of t0.")] = "1",
    seeds: Annotated[int, Option(min=1, help="How many seeds each setting is trained with.")] = 3,
    paper_baselines: Annotated[
        bool, Option("--paper-baselines", help="Also train the Impute models and GRU-D.")
    ] = False,
    level: Level = None,
    loss: Loss = None,
    base: Base = None,
    topics: Topics = None,
    epochs: flags.Epochs = None,
    held_out: HeldOut = None,
    device: flags.Device = "auto",
    scheduler: flags.Scheduler = "",
    name: flags.Name = None,
    replace: flags.Replace = False,
) -> None:
    """Compare settings of κ over seeds. The same --out with more values adds them."""
    from eventlens.runs.settings import Grid, parse_numbers, widen

    placement = Placement(device, scheduler)
    grid = Grid(parse_numbers(kappa, "κ"), parse_numbers(t0, "t0"), seeds, paper_baselines)
    imported = read(files, "orders", intake)
    say(imported.report.text())
    settings = flags.given(
        level=level, loss=loss, base=base, topics=topics, epochs=epochs, held_out=held_out
    )
    run = open_run(
        "sweep", files, imported, settings, out=out, name=name, replace=replace, grid=grid
    )
    del imported
    train(run, placement, lambda: widen(run, grid))
