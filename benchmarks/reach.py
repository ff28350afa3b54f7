"""Reach on planted networks, against the mean size of many more cascades from each source."""

from itertools import product

import pandas as pd

from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from lantern_core import Config, fit, simulate_events

_MARKERS, _SOURCES, _NETWORKS = 40, 10, 3
_CHANCES = {2: 0.4, 3: 0.4}  # of crossing an edge, by the mean number of a marker's edges
_SEQUENCES = (500, 2000, 8000)
_CASCADES_FOR_TRUTH = 200_000


def run(sets: Sets, device: str) -> None:
    """The estimate over the truth, and how often the interval holds the truth."""
    show("Reach", (_row(*each) for each in product(_CHANCES, _SEQUENCES)), digits=2)


def _row(degree: int, sequences: int) -> Row:
    found = pd.concat(_measure(degree, sequences, seed) for seed in range(_NETWORKS))
    return {
        "Edges of a marker": degree,
        "Sequences": sequences,
        "True reach": found["true"].mean(),
        "Estimate ÷ truth": found["reach"].sum() / found["true"].sum(),
        "Upper end ÷ truth": found["high"].sum() / found["true"].sum(),
        "Covered": found["true"].between(found["low"], found["high"]).mean(),
        "True edges that trigger": found["proven"].mean(),
    }


def _measure(degree: int, sequences: int, seed: int) -> pd.DataFrame:
    def simulated(count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        return simulate_events(
            markers=_MARKERS,
            sequences=count,
            degree=degree,
            length=_MARKERS,
            chance=_CHANCES[degree],
            seed=seed,
        )

    (log, edges), (cascades, _) = simulated(sequences), simulated(_CASCADES_FOR_TRUTH)
    markers = cascades.groupby("sequence_id")["marker"]
    true = (markers.size() - 1).groupby(markers.first()).mean().head(_SOURCES)
    model = fit(log, Config(model="structure"))
    proven = len(edges.merge(model.edges.query("relation == 'triggers'"))) / len(edges)
    return model.reach(true.index).assign(true=true.to_numpy(), proven=proven)
