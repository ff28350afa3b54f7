"""Arguments and flags that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Files = Annotated[list[Path], Argument(metavar="FILE...", help="One data set.", show_default=False)]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.", show_default=False)]
Out = Annotated[
    Path | None,
    Option(help="The run folder. Without it, the run goes where the dashboard finds it."),
]
Name = Annotated[str | None, Option(help="The run's name in the dashboard.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite what an earlier command left there.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Epochs = Annotated[int | None, Option(help="The most passes over the training data.")]
Top = Annotated[int, Option(min=1, help="How many to list for each.")]
Scheduler = Annotated[
    str, Option(metavar="ADDRESS", help="Send a sweep's trials to this Dask scheduler.")
]


def model(table: Mapping[str, Any]) -> Any:
    """The flag that picks from a core's table of models, whose first is the default."""
    listed = "; ".join(f"{name}: {spec.summary}" for name, spec in table.items())
    return Option(help=f"By default the first of these. {listed}.")


def given(**flags: object) -> dict[str, Any]:
    """The flags that the user set. The others keep the model's defaults."""
    return {name: value for name, value in flags.items() if value is not None}
