"""NetRate and KernelCascade, the methods that the paper compares itself with.

Both maximise one survival likelihood, in which an edge's hazard is a weighted sum of fixed shapes.
The problem is convex and separate for each target, and is solved here by multiplicative updates.
A pair that never occurs in order has weight zero at the optimum, so only candidate edges are held.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtr

from eventlens_base import progress
from eventlens_base.arrays import Arrays
from lantern_core.data.log import EventLog
from lantern_core.models.hawkes.fit import fit_hawkes
from lantern_core.models.hawkes.look_back import LookBack
from lantern_core.models.hawkes.network import DEAD, HawkesFit, edge_arrays
from lantern_core.models.hawkes.observation import Observation
from lantern_core.models.hawkes.pairs import Batch, find_pairs, fit_in_batches

_BINS = 24  # the shapes are held as step functions
_ROUNDS = 60
_GAUSSIANS = 8
_GROUP_PENALTY = 1.0  # in units of the exposure that one average event brings
_SAMPLED_EDGES, _SAMPLED_EVENTS = 100_000, 50_000  # on which NetRate's form is chosen


def fit_netrate(log: EventLog, look_back: int, tested: bool = False, threads: int = 1) -> HawkesFit:
    """NetRate (Gomez-Rodriguez et al. 2011): one transmission rate for each edge.

    Of its exponential, power-law and Rayleigh models, the one with the best likelihood is kept.
    The arguments and the result are those of `fit_hawkes`.
    """
    observation = _observe(log, look_back)
    middles = (observation.bounds[:-1] + observation.bounds[1:]) / 2 / observation.bounds[-1]
    sample = Batch.of(observation, observation.sample(_SAMPLED_EDGES, _SAMPLED_EVENTS))
    forms = np.array([np.ones_like(middles), 1 / middles, middles])[:, None]
    best = max(forms, key=lambda shapes: _maximise(sample, shapes, 0.0)[0])
    return _fit(observation, best, 0.0, tested, threads)


def fit_kernel_cascade(
    log: EventLog, look_back: int, tested: bool = False, threads: int = 1
) -> HawkesFit:
    """KernelCascade (Du et al. 2012): each edge's own sum of Gaussians, under a group lasso.

    The arguments and the result are those of `fit_hawkes`.
    """
    observation = _observe(log, look_back)
    bounds = observation.bounds
    centres, spacing = np.linspace(0, bounds[-1], _GAUSSIANS, retstep=True)
    mass = np.diff(ndtr((bounds - centres[:, None]) / spacing))  # [shapes, bins]
    return _fit(observation, spacing * mass / np.diff(bounds), _GROUP_PENALTY, tested, threads)


def _observe(log: EventLog, look_back: int) -> Observation:
    """Both methods take every cascade to be watched for the same time: here, the longest's."""
    return Observation.of(
        log, LookBack.plain(log, look_back), _BINS, np.full(len(log), log.durations.max())
    )


def _fit(
    observation: Observation, shapes: np.ndarray, penalty: float, tested: bool, threads: int
) -> HawkesFit:
    log = observation.log
    with progress.part(0, 0.8):
        parts = fit_in_batches(
            observation, lambda batch: _maximise(batch, shapes, penalty)[1], threads
        )
    # Neither model has a background. A faint one leaves no next marker impossible.
    faint = 0.01 * len(log.times) / (len(log) * observation.bounds[-1])
    fit = HawkesFit.of(observation, parts, faint)
    if not tested:
        return fit
    # So neither can tell an edge from a rhythm, and the tests are those of the Hawkes process.
    with progress.part(0.8, 1):
        hawkes = fit_hawkes(log, fit.look_back.depth, True, threads)
    own, its = (
        pd.Index(it.target * np.int64(log.marker_count) + it.source) for it in (fit, hawkes)
    )
    places = its.get_indexer(own)  # -1 for a pair that lay beyond its look-back, which has no gain
    tests = {name: np.append(it, it.dtype.type(0))[places] for name, it in hawkes.tests.items()}
    return replace(fit, tests=tests)


def _maximise(batch: Batch, shapes: np.ndarray, penalty: float) -> tuple[float, Arrays]:
    """The log-likelihood, and a part of a `HawkesFit`."""
    pairs, unit = find_pairs(batch), batch.observation.bounds[-1]
    (edges, bins), shapes = pairs.exposure.shape, shapes.astype(np.float32)
    # `touches` counts how often each bin of each edge could have caused each event.
    cells = np.repeat(np.arange(edges) * bins, np.diff(pairs.cell_offsets)) + pairs.bin
    touches = csr_array(
        (pairs.parents, pairs.row, pairs.pair_offsets), (len(cells), len(batch.events))
    )
    of_cells, edge_of = shapes.T[pairs.bin], cells // bins
    by_edge = csr_array(
        (np.ones(len(cells), np.float32), np.arange(len(cells)), pairs.cell_offsets),
        (edges, len(cells)),
    )
    typical = float((shapes @ batch.observation.mean_exposure).mean() / unit)
    cost = pairs.exposure / np.float32(unit) @ shapes.T + np.float32(1e-6 * typical)
    weights, counts = np.full_like(cost, 0.1 / typical), batch.weights.astype(np.float32)
    by_row = touches.T
    for _ in range(_ROUNDS):
        rates = by_row @ np.einsum("cs,cs->c", weights[edge_of], of_cells) + np.float32(1e-12)
        gradient = by_edge @ (of_cells * (touches @ (counts / rates))[:, None])
        norms = np.sqrt(np.einsum("es,es->e", weights, weights))[:, None]
        weights *= gradient / (cost + penalty * typical * weights / norms)
        np.maximum(weights, 1e-12 / typical, out=weights)  # stay clear of slow denormal numbers

    hazards = np.einsum("cs,cs->c", weights[edge_of], of_cells).astype(np.float64)
    rates = by_row @ hazards + 1e-30
    likelihood = batch.weights @ np.log(rates) - (weights * cost).sum(dtype=np.float64)
    arrays = edge_arrays(batch, pairs, hazards, rates)
    is_live = arrays["support"] > DEAD
    curves = weights[is_live] @ shapes / np.float32(unit)
    return float(likelihood), arrays | {
        "score": arrays["support"],
        "is_live": is_live,
        "curves": curves,
    }
