"""Whether a link runs one way: does the target follow the source more often than precede it?"""

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.batch import Batch
from lantern_core.models.hawkes.pairs import Pairs
from lantern_core.models.hawkes.windows import bisect

_BLOCK = 20.0  # times the delay within which nearly all of the curve's evidence lies


def asymmetry(
    batch: Batch, pairs: Pairs, edges: np.ndarray, curves: np.ndarray, earlier: np.ndarray
) -> np.ndarray:
    """[edges] z-scores, given their `curves` [edges, bins] and the rows' `earlier` events.

    A pair in either order is weighed by the share that the curve would have of the target's usual
    rate at that delay from an event. Their difference d is taken in each block: one sequence, for
    a time much longer than the curve. A shared cause raises both orders alike, so each d is then
    as likely to be negative as positive, however the events cluster.
    """
    observation, log = batch.observation, batch.observation.log
    bounds, source, exposure = observation.bounds, pairs.source[edges], observation.channel_exposure
    targets = np.searchsorted(pairs.edge_offsets, edges, side="right") - 1
    usual = np.add.reduceat(np.pad(earlier, ((0, 1), (0, 0))), batch.offsets[:-1])
    usual = (usual.reshape(-1, *exposure.shape) + 1) / (exposure + observation.mean_exposure)
    weights = curves / (curves + usual[targets, source // log.marker_count])
    evidence = np.cumsum(weights * curves * np.diff(bounds), axis=1)
    lengths = _BLOCK * bounds[1 + (evidence < 0.9 * evidence[:, -1:]).sum(axis=1)]
    sums, squares, last = np.zeros((3, len(edges)))
    _compare(
        (log.times, log.markers, log.marker_count, observation.links.crosses, bounds),
        (batch.offsets, batch.sequences, batch.windows),
        (np.searchsorted(edges, pairs.edge_offsets), source, weights, lengths),
        np.zeros(len(observation.exposure), np.int32),
        (sums, squares, last),
    )
    return (sums + last) / np.sqrt(squares + last**2 + 1e-300)


@compiled(error_model="numpy")
def _compare(scan: tuple, rows: tuple, edges: tuple, slots: np.ndarray, out: tuple) -> None:
    """Writes the sums of d and of its square over each edge's finished blocks, and its last d."""
    (times, markers, marker_count, crosses, bounds), (offsets, sequences, windows) = scan, rows
    (edge_offsets, source, weights, lengths), (sums, squares, difference) = edges, out
    window_offsets, links, nows, cuts = windows
    block_sequence, block_end = np.zeros(len(source), np.int64), np.zeros(len(source))
    for target in range(len(offsets) - 1):
        first_edge, bins = edge_offsets[target], 0  # beyond these bins, no edge has any weight
        for edge in range(first_edge, edge_offsets[target + 1]):
            slots[source[edge]] = edge + 1
            for b in range(bins, weights.shape[1]):
                bins = b + 1 if weights[edge, b] > 0 else bins
        if bins == 0:
            continue
        reach = bounds[bins] if bins < weights.shape[1] else np.inf
        for row in range(offsets[target], offsets[target + 1]):
            age = nows[window_offsets[row]]
            for window in range(window_offsets[row], window_offsets[row + 1]):
                channel, now = marker_count * crosses[links[window]], nows[window]
                for sign in (1, -1):
                    nearest = cuts[window, 1] - 1 if sign > 0 else cuts[window, 2]
                    count = cuts[window, 2 - sign] - cuts[window, 1 - sign]
                    for step in range(count):
                        other = np.uint64(nearest - sign * step)
                        delay = abs(now - times[other])
                        if delay > reach:
                            break
                        edge = slots[np.uint64(channel + markers[other])] - 1
                        if edge < first_edge:
                            continue
                        if block_sequence[edge] != sequences[row] + 1 or age > block_end[edge]:
                            sums[edge] += difference[edge]
                            squares[edge] += difference[edge] ** 2
                            block_sequence[edge] = sequences[row] + 1
                            block_end[edge], difference[edge] = age + lengths[edge], 0.0
                        b = bisect(bounds, 1, bins, delay) - 1
                        difference[edge] += sign * weights[edge, b]
