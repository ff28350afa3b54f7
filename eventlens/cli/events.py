"""The commands for event logs: `network`, `next` and `generate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eventlens.cli import flags
from eventlens.cli.intake_flags import with_intake_flags
from eventlens.intake import Options, read, read_edges, write_csv
from eventlens.runs import Run
from eventlens.runs.results import TRUTH
from lantern_core.models import MODEL_TABLE

MOST_CASCADES = 10_000_000


@with_intake_flags
def network(
    files: flags.Files,
    intake: Options,
    out: flags.Out = None,
    truth: Annotated[
        Path | None, Option(metavar="EDGES", help="A true network, used for scoring only.")
    ] = None,
    model: Annotated[str | None, flags.model(MODEL_TABLE)] = None,
    parent_rule: Annotated[str | None, Option(help="attention (the default) or walk.")] = None,
    repeats: Annotated[
        bool | None,
        Option(help="Whether a marker can recur in a sequence. By default the log decides."),
    ] = None,
    epochs: flags.Epochs = None,
    adversarial_steps: Annotated[int | None, Option(help="Steps of imitation.")] = None,
    look_back: Annotated[int | None, Option(help="How many events back a cause can be.")] = None,
    seed: flags.Seed = 0,
    device: flags.Device = "auto",
    name: flags.Name = None,
    replace: flags.Replace = False,
) -> None:
    """Recover who triggers whom from an event log."""
    from eventlens.cli.training import open_run, say, train
    from eventlens.findings import truth_finding
    from eventlens.runs.jobs.truth import check_truth, truth_warning
    from eventlens.runs.placement import Placement

    placement = Placement(device)
    imported = read(files, "events", intake)
    say(imported.report.text())
    inputs = {TRUTH: read_edges(truth)} if truth else {}
    if truth:
        check_truth(inputs[TRUTH], imported.table)
        if warning := truth_warning(inputs[TRUTH], imported.table):
            say(f"Warning: {warning}")
    settings = flags.given(
        model=model,
        parent_rule=parent_rule,
        repeats=repeats,
        epochs=epochs,
        adversarial_steps=adversarial_steps,
        look_back=look_back,
        seed=seed,
    )
    run = open_run(
        "network", files, imported, settings, out=out, name=name, replace=replace, inputs=inputs
    )
    train(run, placement)
    if truth:
        say(truth_finding(run.metrics()["truth"]))


@with_intake_flags
def next_events(
    run: flags.RunFolder,
    file: Annotated[Path, Argument(help="Partial sequences, as an event log.")],
    intake: Options,
    top: flags.Top = 10,
) -> None:
    """Predict what follows each sequence in FILE, and when. CSV on stdout."""
    from eventlens.cli.training import say
    from eventlens.runs.jobs.network import load_network

    model = load_network(Run(run))
    imported = read([file], "events", intake)
    if len(imported.dropped):
        say(imported.report.text())
    write_csv(model.next(imported.table, top), sys.stdout)


def generate(
    run: flags.RunFolder,
    count: Annotated[int, Option(min=1, max=MOST_CASCADES, help="How many cascades.")],
    source: Annotated[
        str | None,
        Option(metavar="MARKER", help="Where they start. By default, drawn as in the log."),
    ] = None,
    seed: flags.Seed = 0,
) -> None:
    """Generate cascades from a trained network. CSV on stdout."""
    from eventlens.runs.jobs.network import load_network

    write_csv(load_network(Run(run)).generate(count, source=source, seed=seed), sys.stdout)
