"""A fitted model as a folder of safetensors, Parquet and JSON."""

import hashlib
import io
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from mmrnn_core.averages import Average
from mmrnn_core.catalogue import Catalogue
from mmrnn_core.config import AVERAGES, Config
from mmrnn_core.files import write_atomically
from mmrnn_core.network.mmrnn import Network
from mmrnn_core.predictor import Predictor
from mmrnn_core.ranker.baskets import Ranker
from mmrnn_core.ranker.candidates import Proposer
from mmrnn_core.ranker.scorer import Scorer

FORMAT = 1
_MANIFEST = "model.json"
_TABLES = ("items", "columns", "customers", "error_by_gap")
_WEIGHTS = ("network", "scorer", "popularity")


@dataclass(frozen=True)
class Contents:
    """All that a fit leaves behind. The ranker holds the catalogue and the chosen model."""

    config: Config
    metrics: dict[str, Any]
    error_by_gap: pd.DataFrame
    ranker: Ranker


def write_contents(contents: Contents, folder: Path) -> None:
    proposer = contents.ranker.proposer
    catalogue, predictor = proposer.catalogue, proposer.predictor
    tables = (catalogue.items, catalogue.columns, catalogue.customers, contents.error_by_gap)
    weights = (
        _on_cpu(predictor) if isinstance(predictor, Network) else {},
        _on_cpu(contents.ranker.scorer),
        {"by_fold": torch.from_numpy(proposer.popularity)},
    )
    files = {f"{name}.parquet": it.to_parquet() for name, it in zip(_TABLES, tables, strict=True)}
    for name, tensors in zip(_WEIGHTS, weights, strict=True):
        files[f"{name}.safetensors"] = safetensors.torch.save(tensors)
    manifest = {
        "format": FORMAT,
        "config": asdict(contents.config),
        "metrics": contents.metrics,
        "typical_gap": proposer.typical_gap,
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    files[_MANIFEST] = json.dumps(
        manifest, indent=1
    ).encode()  # last, so that it vouches for the rest
    for name, content in files.items():
        write_atomically(folder / name, content)


def read_contents(folder: Path, device: torch.device) -> Contents:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        contents = _read(folder, manifest) if manifest["format"] <= FORMAT else None
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise ValueError(f"The model in {folder} is damaged: {error}. Train it again.") from error
    if contents is None:
        raise ValueError(
            f"The model in {folder} has format {manifest['format']}, newer than the {FORMAT} "
            "that this version reads. Upgrade Eventlens to open it."
        )
    if isinstance(network := contents.ranker.proposer.predictor, Network):
        network.to(device)
    return contents


def _read(folder: Path, manifest: dict[str, Any]) -> Contents:
    def checked(name: str) -> bytes:
        content = (folder / name).read_bytes()
        if hashlib.sha256(content).hexdigest() != manifest["sha256"][name]:
            raise ValueError(f"{name} has changed since it was saved")
        return content

    *tables, error_by_gap = (
        pd.read_parquet(io.BytesIO(checked(f"{it}.parquet"))) for it in _TABLES
    )
    network, scoring, popularity = (
        safetensors.torch.load(checked(f"{name}.safetensors")) for name in _WEIGHTS
    )
    config, catalogue = Config(**manifest["config"]), Catalogue(*tables)
    scorer = Scorer(len(scoring["centre"]))
    scorer.load_state_dict(scoring)
    predictor = _predictor(config, catalogue, network)
    proposer = Proposer(
        catalogue, predictor, popularity["by_fold"].numpy(), manifest["typical_gap"]
    )
    return Contents(config, manifest["metrics"], error_by_gap, Ranker(proposer, scorer))


def _predictor(config: Config, catalogue: Catalogue, weights: dict[str, Tensor]) -> Predictor:
    if config.model in AVERAGES:
        return Average(config.model, catalogue.population)
    topics = weights["head.topics"].numpy() if "head.topics" in weights else None
    network = Network(config, catalogue.population, topics, len(catalogue.customers))
    network.load_state_dict(weights)
    return network


def _on_cpu(module: nn.Module) -> dict[str, Tensor]:
    return {name: value.to("cpu", copy=True) for name, value in module.state_dict().items()}
