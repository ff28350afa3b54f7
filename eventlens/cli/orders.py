"""The commands for order histories: `baskets`, `forecast` and `sweep`."""

import sys
from typing import Annotated

from typer import Option

from eventlens.cli import flags
from eventlens.cli.intake_flags import with_intake_flags
from eventlens.intake import Options, read, write_csv
from eventlens.runs import Run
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
    seed: flags.Seed = 0,
    device: flags.Device = "auto",
    name: flags.Name = None,
    replace: flags.Replace = False,
) -> None:
    """Measure error by days since the last order, and predict every customer's next basket."""
    from eventlens.cli.training import open_run, say, train
    from eventlens.runs.placement import Placement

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
        Option(min=0, help="Days until the next order. By default each customer's median gap."),
    ] = None,
    top: flags.Top = 10,
) -> None:
    """Predict the next basket of each customer in FILE, without retraining. CSV on stdout."""
    from eventlens.cli.training import say
    from eventlens.runs.jobs.baskets import load_baskets

    model = load_baskets(Run(run))
    imported = read(files, "orders", intake)
    if len(imported.dropped):
        say(imported.report.text())
    write_csv(model.next_baskets(imported.table, gap_days=gap_days, top=top), sys.stdout)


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
    from eventlens.cli.training import open_run, say, train
    from eventlens.runs.grid import Grid, parse_numbers, widen
    from eventlens.runs.placement import Placement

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
