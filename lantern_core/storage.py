"""What a fitted model consists of, and its folder on disk."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from eventlens_base.arrays import nest, unnest
from eventlens_base.devices import Device
from eventlens_base.manifest import open_model, save_model
from lantern_core.config import Config
from lantern_core.models.hawkes.process import HawkesProcess
from lantern_core.models.waits import Waits

if TYPE_CHECKING:
    from lantern_core.models.generator.generator import Generator

FORMAT = 2


@dataclass(frozen=True)
class ModelState:
    config: Config
    edges: pd.DataFrame
    markers: pd.DataFrame
    test_sequences: list[str]
    metrics: dict[str, Any]
    hawkes: HawkesProcess
    generator: "Generator | None"
    attributes: pd.DataFrame
    topology: pd.DataFrame | None
    waits: Waits | None  # Format 1 gave all markers one waiting time, and still does.


def write(state: ModelState, folder: Path) -> None:
    manifest = {"format": FORMAT, "config": asdict(state.config)}
    manifest |= {"metrics": state.metrics, "test_sequences": state.test_sequences}
    manifest |= {"has_topology": state.topology is not None}
    arrays = nest("rates", state.hawkes.to_arrays())
    if state.waits:
        arrays |= nest("waits", vars(state.waits))
    if state.generator:
        arrays |= nest("generator", state.generator.to_arrays())
    tables = {"edges": state.edges, "markers": state.markers, "attributes": state.attributes}
    if state.topology is not None:
        tables["topology"] = state.topology
    save_model(folder, manifest, tables, {"weights": arrays})


def read(folder: Path, device: Device) -> ModelState:
    with open_model(folder, FORMAT) as saved:
        manifest, arrays, generator = saved.manifest, saved.arrays("weights"), None
        config = Config(**manifest["config"])
        if config.spec.generator:
            from lantern_core.models.generator.generator import Generator  # which imports torch

            generator = Generator.from_arrays(unnest("generator", arrays), config, device)
        tables = saved.table("edges"), saved.table("markers")
        figures = manifest["test_sequences"], manifest["metrics"]
        hawkes = HawkesProcess.from_arrays(unnest("rates", arrays))
        attributes = saved.table("attributes") if manifest["format"] > 1 else pd.DataFrame()
        topology = saved.table("topology") if manifest.get("has_topology") else None
        waits = Waits(**kept) if (kept := unnest("waits", arrays)) else None
        return ModelState(config, *tables, *figures, hawkes, generator, attributes, topology, waits)
