"""What a fitted model consists of, and its folder on disk."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from safetensors.numpy import load_file

from lantern_core.checkpoint import nest, unnest, write_arrays
from lantern_core.config import GENERATOR_MODELS, Config
from lantern_core.generator.generator import Generator
from lantern_core.network.rates import Rates

FORMAT = 1
_MANIFEST = "model.json"
_EDGES, _MARKERS, _ARRAYS = _FILES = ("edges.parquet", "markers.parquet", "weights.safetensors")


@dataclass(frozen=True)
class Parts:
    config: Config
    edges: pd.DataFrame
    markers: pd.DataFrame
    test_sequences: list[str]
    metrics: dict[str, Any]
    rates: Rates
    generator: Generator | None


def write(parts: Parts, folder: Path) -> None:
    """The manifest comes last and holds the other files' checksums, so half a save never loads."""
    folder.mkdir(parents=True, exist_ok=True)
    parts.edges.to_parquet(folder / _EDGES)
    parts.markers.to_parquet(folder / _MARKERS)
    arrays = nest("rates", parts.rates.to_arrays())
    if parts.generator:
        arrays |= nest("generator", parts.generator.to_arrays())
    write_arrays(folder / _ARRAYS, arrays)
    manifest = {
        "format": FORMAT,
        "config": asdict(parts.config),
        "metrics": parts.metrics,
        "test_sequences": parts.test_sequences,
        "checksums": _checksums(folder),
    }
    (folder / _MANIFEST).write_text(json.dumps(manifest, allow_nan=False), encoding="utf-8")


def read(folder: Path, device: torch.device) -> Parts:
    try:
        manifest = json.loads((folder / _MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] <= FORMAT:
            return _read_parts(folder, manifest, device)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"The model in {folder} is missing or damaged ({error}). Fit it again."
        ) from error
    raise ValueError(
        f"The model in {folder} has format {manifest['format']}, which is newer than this "
        f"version reads (up to {FORMAT}). Upgrade to open it."
    )


def _read_parts(folder: Path, manifest: dict[str, Any], device: torch.device) -> Parts:
    for name, checksum in _checksums(folder).items():
        if checksum != manifest["checksums"][name]:
            raise ValueError(f"{name} has changed since it was saved")
    config, arrays = Config(**manifest["config"]), load_file(folder / _ARRAYS)
    generator = None
    if config.model in GENERATOR_MODELS:
        generator = Generator.from_arrays(unnest("generator", arrays), config, device)
    return Parts(
        config,
        pd.read_parquet(folder / _EDGES),
        pd.read_parquet(folder / _MARKERS),
        manifest["test_sequences"],
        manifest["metrics"],
        Rates.from_arrays(unnest("rates", arrays)),
        generator,
    )


def _checksums(folder: Path) -> dict[str, int]:
    return {name: zlib.crc32((folder / name).read_bytes()) for name in _FILES}
