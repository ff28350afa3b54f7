"""`eventlens simulate`: synthetic data with a known answer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from typer import Option

from eventlens.cli import flags
from eventlens.cli.messages import say
from eventlens.intake import write_csv
from eventlens.runs import Home, StoreError
from eventlens.runs.files import write_json
from eventlens_base.files import remove_leftovers, write_together

app = typer.Typer(help="Write synthetic data with a known answer.", no_args_is_help=True)

Out = Annotated[Path, Option(help="The folder to write to.")]


@app.command()
def events(
    out: Out,
    markers: Annotated[int, Option(min=2, help="Nodes of the network.")] = 100,
    sequences: Annotated[int, Option(min=1, help="Cascades to draw.")] = 2000,
    degree: Annotated[int, Option(min=1, help="Descendants of each marker.")] = 3,
    length: Annotated[int, Option(min=1, help="Events in a cascade.")] = 6,
    seed: flags.Seed = 0,
    replace: flags.Replace = False,
) -> None:
    """Cascades on a random network with Rayleigh delays: events.csv, and edges.csv as the truth."""
    from lantern_core import simulate_events

    paths = _free_paths(out, ["events.csv", "edges.csv"], replace)
    tables = simulate_events(
        markers=markers, sequences=sequences, degree=degree, length=length, seed=seed
    )
    _write(dict(zip(paths, tables, strict=True)))


@app.command()
def stream(
    out: Out,
    markers: Annotated[int, Option(min=3, help="Kinds of alarm.")] = 15,
    sequences: Annotated[int, Option(min=1, help="Hosts, each with a stream.")] = 10,
    days: Annotated[int, Option(min=1, help="How long the log runs.")] = 30,
    incidents: Annotated[int, Option(min=1, help="Events that nothing caused.")] = 10_000,
    flapping: Annotated[float, Option(min=0, max=1, help="The share of markers that do.")] = 0.2,
    storms: Annotated[int, Option(min=0, help="Bursts with an unlogged cause.")] = 0,
    crossing: Annotated[
        float, Option(min=0, max=1, help="The chance that an effect is on a neighbouring host.")
    ] = 0.0,
    changes: Annotated[int, Option(min=0, help="Edges that appear or vanish.")] = 0,
    seed: flags.Seed = 0,
    replace: flags.Replace = False,
) -> None:
    """Alarms in seconds with their true incidents: events.csv, edges.csv and topology.csv."""
    from lantern_core import ring_topology, simulate_stream

    paths = _free_paths(out, ["events.csv", "edges.csv", "topology.csv"], replace)
    log, edges = simulate_stream(
        markers=markers,
        sequences=sequences,
        days=days,
        events=incidents,
        flapping=flapping,
        storms=storms,
        crossing=crossing,
        changes=changes,
        seed=seed,
    )
    log = log.rename(columns={"incident": "true_incident"})
    _write(dict(zip(paths, (log, edges, ring_topology(sequences)), strict=True)))


@app.command()
def orders(
    out: Out,
    customers: Annotated[int, Option(min=1, help="Customers of the shop.")] = 500,
    orders: Annotated[int, Option(min=1, help="Orders of a customer, on average.")] = 15,
    items: Annotated[int, Option(min=2, help="Items in the catalogue.")] = 200,
    categories: Annotated[int, Option(min=1, help="Categories that they fall into.")] = 20,
    kappa: Annotated[float, Option(min=0, help="How fast the customers' memory fades.")] = 0.5,
    seed: flags.Seed = 0,
    replace: flags.Replace = False,
) -> None:
    """A shop with tastes and a fading memory: orders.csv, and planted.json as the truth."""
    from mmrnn_core import simulate_orders

    paths = _free_paths(out, ["orders.csv", "planted.json"], replace)
    size = {"customers": customers, "orders": orders, "items": items, "categories": categories}
    planted: dict[str, Any] = {"kappa": kappa, **size, "seed": seed}
    truth = planted | {"t0": 1.0, "gap_matters": kappa > 0}
    _write(dict(zip(paths, (simulate_orders(**planted), truth), strict=True)))


def _free_paths(out: Path, names: list[str], replace: bool) -> list[Path]:
    paths = [out / name for name in names]
    for path in paths:
        if path.exists() and not replace:
            raise StoreError(f"{path} exists. Choose another --out, or add --replace.")
    remove_leftovers(out)
    return paths


def _write(files: Mapping[Path, pd.DataFrame | dict[str, Any]]) -> None:
    """Write all or none, tables as CSV. What they replace goes to the trash."""

    def write(path: Path, scratch: Path) -> None:
        if isinstance(content := files[path], dict):
            write_json(scratch, content)
        else:
            write_csv(content, scratch)

    replaced = [Home().trash.keep_file(path) for path in files if path.is_file()]
    write_together(list(files), write)
    for path, content in files.items():
        what = "what was planted" if isinstance(content, dict) else f"{len(content):,} rows"
        say(f"Wrote {what} to {path}")
    for item in replaced:
        say(item.notice)
