"""The sums of `shares.py` and their gradients, as loops over each line's pairs."""

import numpy as np

from eventlens_base.compiling import compiled
from mmrnn_core.models.own_items.purchases import LONGEST_WAIT

_WAITS = np.arange(LONGEST_WAIT, dtype=np.float32)
_LOG_WAITS = np.log1p(_WAITS)
_ZERO, _ONE, _TWO = np.arange(3, dtype=np.float32)  # a plain number would widen the arithmetic
_FUSED = {"contract", "reassoc"}


@compiled(fastmath=_FUSED)
def sum_pairs(
    mixture: np.ndarray,
    curves: np.ndarray,
    drift: np.ndarray,
    scales: np.ndarray,
    rows: np.ndarray,
    spans: np.ndarray,
    back: np.ndarray,
    groups: np.ndarray,
    within: np.ndarray,
    is_steered: bool,
) -> tuple[np.ndarray, ...]:
    """The fields of `Sums`, and each pair's recent weight, which `pass_back` needs again."""
    bought, final = np.empty_like(within), np.empty_like(within)
    totals, squares = np.zeros_like(scales[0]), np.zeros_like(scales[0])
    recents, drifts = np.empty(spans.sum(), np.float32), np.exp(drift * _WAITS)
    pair = np.uint64(0)  # unsigned indices need no check for a negative one
    for line in range(len(rows)):
        row, group, own = np.uint64(rows[line]), np.uint64(groups[line]), _ZERO
        bought[line] = mixture[row, group] * within[line]
        if back[line]:
            bought[line] += final[line - back[line]]
        recent, fade, bend = curves[0, line], curves[1, line], curves[2, line]
        lasting, shared = np.exp(curves[3, line]), _TWO * within[line]
        for wait in range(spans[line]):
            row += np.uint64(1)
            recents[pair] = np.exp(recent + fade * _WAITS[wait] + bend * _LOG_WAITS[wait])
            own = scales[0, row] * recents[pair] + scales[1, row] * lasting * drifts[wait]
            own *= mixture[row, group] if is_steered else _ONE
            totals[row] += own
            squares[row] += own * (own + shared * mixture[row, group])
            pair += np.uint64(1)
        final[line] = own
    return bought, totals, squares, recents


@compiled(fastmath=_FUSED)
def pass_back(
    mixture: np.ndarray,
    curves: np.ndarray,
    drift: np.ndarray,
    scales: np.ndarray,
    rows: np.ndarray,
    spans: np.ndarray,
    back: np.ndarray,
    groups: np.ndarray,
    within: np.ndarray,
    is_steered: bool,
    recents: np.ndarray,
    d_bought: np.ndarray,
    d_totals: np.ndarray,
    d_squares: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """From the gradients d of the sums, those of the first four arguments."""
    d_mixture, d_scales = np.zeros_like(mixture), np.zeros_like(scales)
    d_curves, d_final, d_drift = np.empty_like(curves), np.zeros_like(within), 0.0
    for line in range(len(rows)):
        if back[line]:
            d_final[line - back[line]] = d_bought[line]
    pair, drifts = np.uint64(0), np.exp(drift * _WAITS)
    for line in range(len(rows)):
        row, group, last = np.uint64(rows[line]), np.uint64(groups[line]), spans[line] - 1
        d_mixture[row, group] += d_bought[line] * within[line]
        level = np.exp(curves[3, line])
        d_recent = d_fade = d_bend = d_lasting = d_drifted = _ZERO
        for wait in range(spans[line]):
            row += np.uint64(1)
            recent, lasting, mixed = recents[pair], level * drifts[wait], mixture[row, group]
            weight = scales[0, row] * recent + scales[1, row] * lasting
            steering, d_square = mixed if is_steered else _ONE, _TWO * d_squares[row]
            d_own = d_totals[row] + d_square * (weight * steering + mixed * within[line])
            d_own += d_final[line] if wait == last else _ZERO
            d_mixed = d_square * steering * within[line] + (d_own if is_steered else _ZERO)
            d_mixture[row, group] += d_mixed * weight
            recent, lasting = recent * d_own * steering, lasting * d_own * steering
            d_scales[0, row] += recent
            d_scales[1, row] += lasting
            recent, lasting = recent * scales[0, row], lasting * scales[1, row]
            d_recent, d_lasting = d_recent + recent, d_lasting + lasting
            d_fade, d_bend = d_fade + recent * _WAITS[wait], d_bend + recent * _LOG_WAITS[wait]
            d_drifted += lasting * _WAITS[wait]
            pair += np.uint64(1)
        d_curves[0, line], d_curves[1, line] = d_recent, d_fade
        d_curves[2, line], d_curves[3, line] = d_bend, d_lasting
        d_drift += float(d_drifted)
    return d_mixture, d_curves, np.array(d_drift, np.float32), d_scales
