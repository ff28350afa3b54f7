"""NetRate and KernelCascade, the methods that the paper compares itself with.

Both maximise one survival likelihood, in which an edge's hazard is a weighted sum of fixed shapes.
The problem is convex, and is solved here by multiplicative updates. A pair that never occurs in
order has weight zero at the optimum, so only candidate edges are held.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from eventlens_base.progress import SILENT, Span
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.em import HawkesFit, sum_by_edge
from lantern_core.models.hawkes.pairs import Pairs, delay_bounds, find_pairs

BINS = 20  # the shapes are held as step functions
ROUNDS = 60
GAUSSIANS = 8
GROUP_PENALTY = 1.0  # in units of the exposure that one average event brings


def fit_netrate(log: EventLog, repeats: bool, look_back: int, span: Span = SILENT) -> HawkesFit:
    """NetRate (Gomez-Rodriguez et al. 2011): one transmission rate for each edge.

    Of its exponential, power-law and Rayleigh models, the one with the best likelihood is kept.
    """
    pairs = _watched_pairs(log, repeats, look_back)
    middles = (pairs.bounds[:-1] + pairs.bounds[1:]) / 2 / log.typical_gap
    hazards = (np.ones_like(middles), 1 / middles, middles)
    fits = (
        _maximise(log, pairs, hazard[None], 0.0, part)
        for hazard, part in zip(hazards, span.parts(len(hazards)), strict=True)
    )
    return max(fits, key=lambda fit: fit[0])[1]


def fit_kernel_cascade(
    log: EventLog, repeats: bool, look_back: int, span: Span = SILENT
) -> HawkesFit:
    """KernelCascade (Du et al. 2012): each edge's own sum of Gaussians, under a group lasso."""
    pairs = _watched_pairs(log, repeats, look_back)
    centres, spacing = np.linspace(0, pairs.bounds[-1], GAUSSIANS, retstep=True)
    mass = np.diff(ndtr((pairs.bounds - centres[:, None]) / spacing))  # [shapes, bins]
    return _maximise(log, pairs, spacing * mass / np.diff(pairs.bounds), GROUP_PENALTY, span)[1]


def _watched_pairs(log: EventLog, repeats: bool, look_back: int) -> Pairs:
    """Both methods take every cascade to be watched for the same time: here, the longest's."""
    bounds = delay_bounds(log, look_back, BINS)
    return find_pairs(log, repeats, look_back, bounds, window=float(log.durations.max()))


def _maximise(
    log: EventLog, pairs: Pairs, shapes: np.ndarray, penalty: float, span: Span
) -> tuple[float, HawkesFit]:
    """Returns the log-likelihood and the table, which ranks edges by the norm of their weights."""
    edges, bins = pairs.exposure.shape
    shapes = (shapes / log.typical_gap).astype(np.float32)
    # A cell is an (edge, bin); `touches` counts how often each cell could have caused each event.
    cells = np.repeat(np.arange(edges) * bins, np.diff(pairs.offsets)) + pairs.bin
    touches = csr_array(
        (np.ones(len(cells), np.float32), (pairs.child, cells)), (len(log.times), edges * bins)
    )
    typical = float((shapes @ pairs.mean_exposure).mean()) or 1.0
    cost = pairs.exposure @ shapes.T + np.float32(1e-6 * typical)  # [edges, shapes]
    weights = np.full_like(cost, 0.1 / typical)
    for _ in span.each(range(ROUNDS)):
        rates = touches @ (weights @ shapes).ravel() + np.float32(1e-12 / log.typical_gap)
        pull = ((1 / rates) @ touches).reshape(edges, bins) @ shapes.T
        norms = np.sqrt(np.einsum("es,es->e", weights, weights))[:, None]
        weights *= pull / (cost + penalty * typical * weights / norms)
        np.maximum(weights, 1e-12 / typical, out=weights)  # stay clear of slow denormal numbers

    hazards = (weights @ shapes).ravel()[cells].astype(np.float64)
    rates = np.bincount(pairs.child, hazards, len(log.times))
    shares = hazards / rates[pairs.child]
    likelihood = float(np.log(rates[rates > 0]).sum() - (weights * cost).sum(dtype=np.float64))
    # Neither model has a background. A faint one leaves no next marker impossible.
    background = 0.01 * len(log.times) / (len(log) * pairs.bounds[-1])
    score = np.linalg.norm(weights, axis=1).astype(np.float64)
    support = sum_by_edge(pairs, shares)
    return likelihood, HawkesFit(pairs, weights, shapes, background, shares, support, score)
