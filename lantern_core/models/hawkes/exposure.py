"""The time in which a source could have caused a target: its total, less sparse corrections."""

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.batch import Batch
from lantern_core.models.hawkes.windows import watched_until


def edge_exposure(batch: Batch, edge_offsets: np.ndarray, source: np.ndarray) -> np.ndarray:
    """[edges, bins] for the edges into each target, which start at its offset."""
    observation = batch.observation
    totals = observation.exposure[source]
    return _corrected(batch, edge_offsets, source, totals, observation.log.markers)


def activity_exposure(batch: Batch) -> np.ndarray:
    """[targets, channels * bins] to events of any marker: the same, were they all of one."""
    observation, count = batch.observation, len(batch.targets)
    channels, log = observation.links.channels, observation.log
    source = np.tile(np.arange(channels) * log.marker_count, count)
    totals = np.tile(observation.channel_exposure.astype(np.float32), (count, 1))
    edge_offsets, one_marker = channels * np.arange(count + 1), np.zeros(len(log.markers), np.int64)
    return _corrected(batch, edge_offsets, source, totals, one_marker).reshape(count, -1)


def _corrected(
    batch: Batch,
    edge_offsets: np.ndarray,
    source: np.ndarray,
    totals: np.ndarray,
    markers: np.ndarray,
) -> np.ndarray:
    observation, log = batch.observation, batch.observation.log
    _close(
        (log.offsets, log.times, markers, observation.bounds),
        (batch.offsets, batch.closing, observation.ends[batch.sequences]),
        (observation.links, batch.windows),
        (edge_offsets, source, np.zeros(len(observation.exposure), np.int32)),
        totals,
    )
    return np.maximum(totals, 0, out=totals)


@compiled(error_model="numpy")
def _close(events: tuple, rows: tuple, around: tuple, edges: tuple, exposure: np.ndarray) -> None:
    """Take out the time after each closing row, for the events around it."""
    (offsets, times, markers, bounds), (row_offsets, closing, ends) = events, rows
    (links, windows), (edge_offsets, source, slots) = around, edges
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
                    edge = slots[channel * marker_count + markers[parent]] - 1
                    if edge < edge_offsets[target]:
                        continue
                    since = windows.now[window] - times[parent]
                    until = watched_until(times, parent, stop, depth, end) - times[parent]
                    for b in range(len(bounds) - 2, -1, -1):
                        if bounds[b + 1] <= since:
                            break
                        time = min(until, bounds[b + 1]) - max(since, bounds[b])
                        exposure[edge, b] -= closing[row] * max(time, 0.0)
