"""A fitted model as a folder of safetensors, Parquet and JSON."""

from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
import torch
from torch import nn

from eventlens_base.manifest import open_model, save_model
from eventlens_base.tensors import to_arrays, to_tensors
from mmrnn_core.config import Config
from mmrnn_core.data.catalogue import Catalogue
from mmrnn_core.models.ranker.candidates import Proposer
from mmrnn_core.models.ranker.market import Market
from mmrnn_core.models.ranker.scorer import FORMAT_1_FEATURES, Scorer

FORMAT = 2
_CATALOGUE = ("items", "columns", "customers")


@dataclass(frozen=True)
class Contents:
    """All that a fit leaves behind. The proposer holds the catalogue and the chosen model."""

    config: Config
    metrics: dict[str, Any]
    error_by_gap: pd.DataFrame
    proposer: Proposer
    scorer: Scorer


def write_contents(contents: Contents, folder: Path) -> None:
    proposer, predictor = contents.proposer, contents.proposer.predictor
    manifest = {"format": FORMAT, "config": asdict(contents.config), "metrics": contents.metrics}
    tables = {name: getattr(proposer.catalogue, name) for name in _CATALOGUE}
    arrays = {
        "network": to_arrays(predictor.state_dict()) if isinstance(predictor, nn.Module) else {},
        "scorer": to_arrays(contents.scorer.state_dict()),
        "popularity": {"by_fold": proposer.popularity},
    }
    tables["error_by_gap"], manifest["typical_gap"] = contents.error_by_gap, proposer.typical_gap
    manifest |= {"features": contents.scorer.names, "dated": bool(proposer.market)}
    if proposer.directions is not None:
        arrays["popularity"]["directions"] = proposer.directions
    if proposer.market:
        arrays["market"] = proposer.market.arrays()
    save_model(folder, manifest, tables, arrays)


def read_contents(folder: Path, device: torch.device) -> Contents:
    with open_model(folder, FORMAT) as saved:
        manifest, weights, scoring = saved.manifest, saved.arrays("network"), saved.arrays("scorer")
        config, catalogue = Config(**manifest["config"]), Catalogue(*map(saved.table, _CATALOGUE))
        predictor = resolve_name(config.spec.build)(config, catalogue, weights.get("head.topics"))
        if weights:
            predictor.load_state_dict(to_tensors(weights))
        scorer = Scorer(
            manifest.get("features", FORMAT_1_FEATURES.split()), len(scoring["layers.0.bias"])
        )
        scorer.load_state_dict(to_tensors(scoring))
        popularity = saved.arrays("popularity")
        market = Market.from_arrays(saved.arrays("market")) if manifest.get("dated") else None
        proposer = Proposer(
            catalogue,
            predictor,
            popularity["by_fold"],
            manifest["typical_gap"],
            market,
            popularity.get("directions"),
        )
        errors = saved.table("error_by_gap")
    if weights:  # outside the block, since a fault of the device is no damage to the folder
        predictor.to(device)
    return Contents(config, manifest["metrics"], errors, proposer, scorer)
