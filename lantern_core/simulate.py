"""Synthetic logs with a known network, by the recipe of the paper's Section 3."""

import heapq
from collections.abc import Sequence

import numpy as np
import pandas as pd

from eventlens_base.compiling import compiled
from eventlens_base.ragged import offsets_of
from lantern_core.data.reading import DataError


def simulate_events(
    *,
    markers: int | None = None,
    sequences: int = 1000,
    degree: float = 3.0,
    length: int = 6,
    seed: int = 0,
    names: Sequence[str] | None = None,
    chance: float = 1.0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A log (sequence_id, time, marker) and its true network (source, target).

    Every pair of markers is an edge with the same chance, which gives a marker `degree`
    descendants on average. A cascade starts at a random marker that has some, and crosses each
    edge with this `chance`, after a Rayleigh delay. It reaches a marker once, and ends after
    `length` events or when it can go no further. `markers` defaults to the number of `names`, or
    to 100.
    """
    if markers is None:
        markers = 100 if names is None else len(names)
    if markers < 2 or sequences < 1 or length < 1 or seed < 0:
        raise DataError(
            "A simulation needs at least 2 markers, 1 sequence, a length of 1 and a seed of 0."
        )
    if not 0 < degree <= markers - 1:
        raise DataError(f"The degree must be above 0 and at most {markers - 1}, not {degree}.")
    if not 0 < chance <= 1:
        raise DataError(f"The chance must be above 0 and at most 1, not {chance}.")
    if names is not None and len(set(names[:markers])) < markers:
        raise DataError(f"{markers} markers need as many different names.")
    labels = pd.Index(np.arange(markers) if names is None else names[:markers]).astype("str")

    rng = np.random.default_rng(seed)
    pairs = markers * (markers - 1)
    edges = rng.choice(pairs, max(rng.binomial(pairs, degree / (markers - 1)), 1), replace=False)
    source, target = np.divmod(np.sort(edges), markers - 1)
    target += target >= source
    degrees = np.bincount(source, minlength=markers)

    times, reached = np.zeros((sequences, length)), np.full((sequences, length), -1)
    reached[:, 0] = rng.choice(np.flatnonzero(degrees), sequences)
    _spread(offsets_of(degrees), target, times, reached, chance, rng)
    happened = reached >= 0
    events = {
        "sequence_id": pd.RangeIndex(sequences).astype("str")[np.nonzero(happened)[0]],
        "time": times[happened],
        "marker": labels[reached[happened]],
    }
    return pd.DataFrame(events), pd.DataFrame({"source": labels[source], "target": labels[target]})


@compiled()
def _spread(
    offsets: np.ndarray,
    targets: np.ndarray,
    times: np.ndarray,
    reached: np.ndarray,
    chance: float,
    rng: np.random.Generator,
) -> None:
    """Fill each row of `times` and `reached` from its source: the earliest arrival comes next."""
    seen = np.zeros(len(offsets), np.int64)  # 1 + the latest cascade that reached each marker
    for cascade in range(len(times)):
        arrivals, size = [(0.0, reached[cascade, 0])], 0
        while arrivals and size < times.shape[1]:
            time, marker = heapq.heappop(arrivals)
            if seen[marker] <= cascade:
                seen[marker] = cascade + 1
                times[cascade, size], reached[cascade, size] = time, marker
                size += 1
                for target in targets[offsets[marker] : offsets[marker + 1]]:
                    delay = np.sqrt(-np.log1p(-rng.random()))  # Rayleigh with a = 0 and b = 1
                    if chance == 1 or rng.random() < chance:
                        heapq.heappush(arrivals, (time + delay, target))
