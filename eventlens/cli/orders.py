"""The commands for order histories: `baskets`, `forecast` and `sweep`."""

import sys
from typing import Annotated

from typer import Option

from eventlens.cli import flags
from eventlens.cli.customers import Today, WithHistory, read_orders, warn
from eventlens.cli.intake_flags import with_intake_flags
from eventlens.cli.messages import say
from eventlens.cli.training import open_run, train
from eventlens.findings.customers import NO_ITEMS
from eventlens.findings.orders import unknown_warning
from eventlens.intake import Options, read, write_csv
from eventlens.runs import Run
from eventlens.runs.jobs.baskets import item_names, load_baskets, named
from eventlens.runs.placement import Placement
from mmrnn_core.data.joining import append_lines
from mmrnn_core.data.visits import has_items
from mmrnn_core.models import MODEL_TABLE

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
    from eventlens.runs.grid import Grid, parse_numbers, widen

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
