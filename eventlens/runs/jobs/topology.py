"""Whether a topology fits the log that it is given with."""

import pandas as pd

from eventlens.runs.files import StoreError
from eventlens.wording import listed


def check_topology(topology: pd.DataFrame, log: pd.DataFrame) -> None:
    if not topology.isin(set(log["sequence_id"].unique())).all(axis=1).any():
        raise StoreError(
            "No link of the topology joins two sequences of the log. It must name sequences, "
            f"such as “{log['sequence_id'].iloc[0]}”, and not markers."
        )


def topology_warning(topology: pd.DataFrame, log: pd.DataFrame) -> str:
    """Which names the log lacks. Blank if it has them all."""
    known = topology.isin(set(log["sequence_id"].unique()))
    if not len(names := pd.unique(topology.to_numpy()[~known.to_numpy()])):
        return ""
    return (
        f"The log has no sequence for {len(names):,} of the topology’s names: {listed(names)}. So "
        f"{(~known.all(axis=1)).sum():,} of its {len(topology):,} links are not used. Check their "
        "spelling, unless they had no events."
    )
