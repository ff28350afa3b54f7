"""The time in which a source could have caused a target: its total, less sparse corrections."""

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.batch import Batch
from lantern_core.models.hawkes.windows import watched_until


def edge_exposure(batch: Batch, edge_offsets: np.ndarray, source: np.ndarray) -> np.ndarray:
    """[edges, bins] for the edges into each target, which start at its offset."""
    return _exposures(batch, edge_offsets, source)[0]


def activity_exposure(batch: Batch) -> np.ndarray:
    """[targets, channels * bins] to events of any marker."""
    no_edges = np.zeros(len(batch.targets) + 1, np.int64), np.zeros(0, np.int64)
    return _exposures(batch, *no_edges)[1].reshape(len(batch.targets), -1)


def _exposures(
    batch: Batch, edge_offsets: np.ndarray, source: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    observation, log = batch.observation, batch.observation.log
    of_edges = observation.exposure[source]
    of_any = np.tile(observation.channel_exposure, (len(batch.targets), 1, 1))
    _close(
        (log.offsets, log.times, log.markers, observation.bounds),
        (batch.offsets, batch.closing, observation.ends[batch.sequences]),
        (observation.links, batch.windows),
        (edge_offsets, source, np.zeros(len(observation.exposure), np.int32)),
        (of_edges, of_any),
    )
    return np.maximum(of_edges, 0, out=of_edges), np.maximum(of_any, 0)


@compiled(error_model="numpy")
def _close(events: tuple, rows: tuple, around: tuple, edges: tuple, out: tuple) -> None:
    """Take out the time after each closing row, for the events around it."""
    (offsets, times, markers, bounds), (row_offsets, closing, ends) = events, rows
    (links, windows), (edge_offsets, source, slots), (of_edges, of_any) = around, edges, out
    marker_count = len(slots) // links.channels
    for target in range(len(row_offsets) - 1):
        for edge in range(edge_offsets[target], edge_offsets[target + 1]):
            slots[source[edge]] = edge + 1
        for row in range(row_offsets[target], row_offsets[target + 1]):
            if closing[row] == 0:
                continue
            for window in range(windows.offsets[row], windows.offsets[row + 1]):
                link, cuts = windows.links[window], windows.cuts[window]
                stop, end = offsets[links.others[link] + 1], ends[row] + links.shifts[link]
                channel, depth = links.crosses[link], links.depths[link]
                for parent in range(cuts[0], min(cuts[3], cuts[1] + 2 * depth)):
                    since = windows.now[window] - times[parent]
                    until = watched_until(times, parent, stop, depth, end) - times[parent]
                    edge = slots[channel * marker_count + markers[parent]] - 1
                    for b in range(len(bounds) - 1):
                        time = max(min(until, bounds[b + 1]) - max(since, bounds[b]), 0.0)
                        of_any[target, channel, b] -= closing[row] * time
                        if edge >= edge_offsets[target]:
                            of_edges[edge, b] -= closing[row] * time
