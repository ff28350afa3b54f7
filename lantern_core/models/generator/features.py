"""What the generator takes from a fitted network: each marker's best edges, and their features."""

import numpy as np

from eventlens_base.arrays import Arrays
from eventlens_base.ragged import offsets_of, ranges
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.network import HawkesFit

EDGE_FEATURES = 6
MARKER_FEATURES = 3
WIDEST = 64
_MERIT_KEPT = 0.995  # rows are cut to the least width that keeps this much of their merit
_STREAM_DOUBT = 0.05
_ONE_OFF = 2.0  # events of support


def descendant_arrays(fit: HawkesFit, log: EventLog) -> Arrays:
    """The arrays of a `DescendantTable`."""
    markers = log.marker_count
    kept = _best_edges(fit, log.is_stream)
    kept = kept[np.argsort(fit.source[kept] * np.int64(markers) + fit.target[kept])]
    source, target = fit.source[kept], fit.target[kept]
    support, closeness = fit.support[kept], fit.closeness[kept]
    count, events = fit.count[kept], log.counts[source]
    frequency = 2 * np.bincount(log.markers[log.positions > 0], minlength=markers) + 1
    edge_features = np.zeros((len(kept) + 1, EDGE_FEATURES), np.float32)
    columns = edge_features[:-1].T
    columns[0] = np.log((support + 0.1) / (events + 1))
    columns[1] = np.log(closeness / (events + 3))
    columns[2] = np.log(count / (events + 3))
    columns[3] = np.log(frequency / frequency.mean())[target]
    columns[4] = np.log1p(support)
    columns[5] = np.log1p(closeness)
    counts = np.append(log.counts, 0)
    lengths = np.bincount(source, minlength=markers + 1)
    marker_features = (
        np.log((counts + 1) / (counts.mean() + 1)),
        np.log((np.bincount(source, support, markers + 1) + 0.5) / (counts + 1)),
        np.log1p(lengths) / 2,
    )
    return {
        "offsets": offsets_of(lengths),
        "slots": np.arange(max(lengths.max(), 1)),
        "targets": np.append(target, markers + 1).astype(np.int64),
        "edge_features": edge_features,
        "logits": np.zeros(len(kept) + 1, np.float32),
        "marker_features": np.stack(marker_features, 1, dtype=np.float32),
        "tickets": np.append(frequency, 0),
        "delays": np.append(fit.median_delay[kept], 0).astype(np.float32),
    }


def _best_edges(fit: HawkesFit, is_stream: bool) -> np.ndarray:
    """The more of the support lies in one-off edges, the less it says about new sequences, and
    the more mere closeness counts. So a thin log gets wide rows, and a clear network short ones.
    In a stream, closeness also stands for what a sequence is apt to raise."""
    support = fit.support
    doubt = support[support < _ONE_OFF].sum() / max(support.sum(), 1e-12)
    doubt = max(doubt, _STREAM_DOUBT * is_stream)
    merit = (support + doubt * fit.closeness).astype(np.float32)
    # A positive float's bits sort as it does, so one integer key orders by source, then merit.
    order = np.argsort((fit.source.astype(np.int64) << 32) - merit.view(np.int32), kind="stable")
    lengths = np.bincount(fit.source)
    rank = ranges(0 * lengths, lengths)
    held = np.cumsum(np.bincount(rank, merit[order], minlength=1))
    width = 1 + np.searchsorted(held, _MERIT_KEPT * held[-1])
    return order[rank < min(width, WIDEST)]
