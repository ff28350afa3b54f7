"""The two tests of an edge. Neither draws at random.

Is there a link? `gains` measures how much less likely the log is without the edge, once the
target's other rates have adapted. Does it run one way? `asymmetry` measures whether the target
follows the source more often than it precedes it. `judge_edges` turns both into a verdict.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, log_ndtr

from eventlens_base.arrays import Arrays
from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.em import OWN_MIXTURE
from lantern_core.models.hawkes.network import HawkesFit
from lantern_core.models.hawkes.observation import bisect
from lantern_core.models.hawkes.pairs import Batch, Pairs, Scan
from lantern_core.models.hawkes.timers import Timers

FALSE_DISCOVERY_RATE = 0.05
RELATIONS = ("", "together", "triggers")
_MIXED_FROM = 3.5  # the support from which a link with no direction would show both orders
_UNDIRECTED_PRIOR = 10  # links that are taken to have no direction, besides those that look so
_LEAST_ASYMMETRY = 1.0  # however many other links run one way
_REFIT_ROUNDS = 8
_WORTH_A_REFIT = 0.5  # a refit only lowers a gain, and a smaller one is no evidence anyway
_STEPS_PER_ROW = 8000  # bounds the work for a target with very many sources
_SCALES_OF_POLL = 2.5  # beyond which the smooth weight of a polled pair is nothing
_DOUBT_OF_JOBS = 1.15  # when two jobs stop and start together, the nearer order gains a little
_BLOCK = 20.0  # times the delay within which nearly all of the curve's evidence lies


class Shares(NamedTuple):
    """The chance that each live edge caused each row."""

    offsets: np.ndarray  # [live edges + 1]
    row: np.ndarray
    share: np.ndarray

    def total(self, values: np.ndarray) -> np.ndarray:
        """[live edges] the sum of values that are laid out like `share`."""
        return np.add.reduceat(values, self.offsets[:-1])


class _Compared(NamedTuple):
    """The edges whose two orders are compared."""

    offsets: np.ndarray  # [targets + 1]
    source: np.ndarray  # [edges]
    weights: np.ndarray  # [edges, bins] of a pair at each delay
    lengths: np.ndarray  # [edges] of a block
    balances: np.ndarray  # [edges] the factor on the weight of a pair in the reverse order
    polls: np.ndarray  # [edges, 2] the periods at which the source and the target are polled
    scales: np.ndarray  # [edges] of the smooth weights that replace `weights` then; else zero


class _Differences(NamedTuple):
    """[edges] the sums of d and of its square over the finished blocks, and d in the last one."""

    sums: np.ndarray
    squares: np.ndarray
    last: np.ndarray
    floors: np.ndarray  # the variance that polls alone give the sums


def judge_edges(fit: HawkesFit, marker_count: int) -> Arrays:
    """Each candidate's `q_value` for a link, and if it has one, its `direction_q_value`; and its
    `relation`, as a place in `RELATIONS`."""
    gain = np.where(fit.source == fit.target, 0.0, fit.tests["gain"])
    tested = np.flatnonzero(gain > 0)
    # Pairs that never occurred in order were tried too. Half of all gains are zero by chance.
    possible = len(fit.curves) * marker_count * (marker_count - 1)
    link_q = np.ones(len(gain), np.float32)
    chances = chdtrc(fit.tests["freedom"][tested].astype(np.float64), 2 * gain[tested]) / 2
    link_q[tested] = q_values(chances, possible)

    linked = np.flatnonzero(link_q <= FALSE_DISCOVERY_RATE)
    freedom, z = (fit.tests[name][linked].astype(np.float64) for name in ("freedom", "asymmetry"))
    cut = FALSE_DISCOVERY_RATE * len(linked) / max(possible, 1)
    margin = np.maximum(np.sqrt(2 * gain[linked]) - np.sqrt(chdtri(freedom, 2 * cut)), 0)
    direction_q = np.full(len(gain), np.nan, np.float32)
    undirected = _undirected_share(z[fit.support[linked] >= _MIXED_FROM])
    corrected = q_values(_one_way_chance(z, margin), undirected * len(linked))
    direction_q[linked] = np.where(z >= _LEAST_ASYMMETRY, corrected, 1.0)

    relation = (link_q <= FALSE_DISCOVERY_RATE).astype(np.int8)
    relation += direction_q <= FALSE_DISCOVERY_RATE
    return {"q_value": link_q, "direction_q_value": direction_q, "relation": relation}


def q_values(p_values: np.ndarray, hypotheses: float) -> np.ndarray:
    """Benjamini and Hochberg's: the least false discovery rate at which each would pass."""
    order, q = np.argsort(p_values)[::-1], np.empty(len(p_values))
    ranks = np.arange(len(order), 0, -1)
    q[order] = np.minimum.accumulate(p_values[order] * hypotheses / ranks)
    return np.minimum(q, 1.0)


def shares_by_row(pairs: Pairs, live: np.ndarray, hazards: np.ndarray, rates: np.ndarray) -> Shares:
    """The shares of the `live` edges, given the cells' hazards and the rows' whole rates."""
    room = len(pairs.row)
    shares = Shares(np.zeros(len(live) + 1, np.int64), np.empty(room, np.int32), np.zeros(room))
    _gather(pairs, live, hazards, rates, shares)
    used = slice(shares.offsets[-1])
    return Shares(shares.offsets, shares.row[used], shares.share[used])


def gains(
    batch: Batch, pairs: Pairs, live: np.ndarray, shares: Shares, priors: np.ndarray
) -> np.ndarray:
    """[live edges] the loss of log-likelihood when each is dropped and the other rates adapt.
    `priors` [targets] are the least events by which each one's background is held."""
    found, offsets = np.zeros(len(live)), np.searchsorted(live, pairs.edge_offsets)
    # An event of a process has one possible cause, so there is no rival to adapt.
    least = np.inf if batch.observation.look_back.stepwise else _WORTH_A_REFIT
    _ablate(batch.offsets, batch.weights, offsets, shares, priors, least, found)
    return found


def asymmetry(
    batch: Batch,
    pairs: Pairs,
    edges: np.ndarray,
    curves: np.ndarray,
    earlier: np.ndarray,
    timers: Timers,
) -> np.ndarray:
    """[edges] z-scores, given their `curves` [edges, bins] and the rows' `earlier` events.

    A pair in either order is weighed by the share that the curve would have of the target's usual
    rate at that delay from an event. Their difference d is taken in each block: one sequence, for
    a time much longer than the curve. A shared cause raises both orders alike, so each d is then
    as likely to be negative as positive, however the events cluster.

    Periods break that symmetry, and are allowed for in two ways. Where a job's phase makes one
    order likelier, the other is weighed up to match. Where a marker is polled, a pair is weighed
    by its delay between the middles of the two intervals in which the events happened, under a
    flat-topped bell. That has a mean of zero whichever check runs first.
    """
    observation, log = batch.observation, batch.observation.log
    if observation.look_back.stepwise and log.neighbours is None:
        return _asymmetry_of_steps(batch, pairs, edges)
    bounds, source, exposure = observation.bounds, pairs.source[edges], observation.kind_exposure
    targets = np.searchsorted(pairs.edge_offsets, edges, side="right") - 1
    usual = np.add.reduceat(np.pad(earlier, ((0, 1), (0, 0))), batch.offsets[:-1])
    usual = (usual.reshape(-1, *exposure.shape) + 1) / (exposure + observation.mean_exposure)
    weights = curves / (curves + usual[targets, observation.kinds[source]])
    evidence = np.cumsum(weights * curves * np.diff(bounds), axis=1)
    lengths = _BLOCK * bounds[1 + (evidence < 0.9 * evidence[:, -1:]).sum(axis=1)]
    ends = np.stack([source % log.marker_count, batch.targets[targets]], axis=1)
    # The effects of a job keep to its period, and are not polled for that.
    is_job = timers.is_job[ends]
    cycles = timers.periods[ends[:, 0]] / np.maximum(timers.periods[ends[:, 1]], 1e-300)
    polls = (timers.periods * timers.is_polled)[ends]
    polls[is_job[:, 0] & (np.abs(cycles - 1) < 0.01)] = 0
    typical = bounds[1 + (evidence < 0.5 * evidence[:, -1:]).sum(axis=1)]
    scales = 2 * np.maximum(polls.max(axis=1), typical) * polls.any(axis=1)
    lengths = np.maximum(lengths, _BLOCK * scales / 2)
    balances = np.ones(len(edges))
    for edge in np.flatnonzero((timers.periods[ends[:, 1]] > 0) & (scales == 0)):
        if is_job[edge, 0]:  # The reverse order is a whole period away, and must be in reach.
            cycle = np.searchsorted(bounds, timers.periods[ends[edge]].max())
            weights[edge, :cycle] = weights[edge].max()
            lengths[edge] = max(lengths[edge], _BLOCK * timers.periods[ends[edge]].max() / 4)
        cause, effect = ends[edge].tolist()
        forth, back = (timers.edge_ratios(cause, effect, it) for it in (bounds, -bounds))
        mass = weights[edge] * np.diff(bounds)
        balances[edge] = np.clip((mass @ forth + 1e-300) / (mass @ back + 1e-300), 1e-3, 1e3)
        balances[edge] *= _DOUBT_OF_JOBS if is_job[edge].all() else 1

    sums, squares, last, floors = np.zeros((4, len(edges)))
    offsets = np.searchsorted(edges, pairs.edge_offsets)
    compared = _Compared(offsets, source, weights, lengths, balances, polls, scales)
    slots = np.zeros(len(observation.exposure), np.int32)
    _compare(batch.scan, compared, slots, _Differences(sums, squares, last, floors))
    return (sums + last) / np.sqrt(np.maximum(squares + last**2, floors) + 1e-300)


def _asymmetry_of_steps(batch: Batch, pairs: Pairs, edges: np.ndarray) -> np.ndarray:
    """By the counts of the two orders. Steps that run side by side come once each, in either order.
    A step there and back, as in a loop of rework, is no evidence against either way. A marker that
    is no step has no direction."""
    log, lanes = batch.observation.log, batch.observation.look_back.lanes
    kept = np.flatnonzero(lanes[log.markers] == 0)
    sequences, markers = log.sequences[kept], log.markers[kept]
    is_pair = (np.diff(sequences) == 0) & (np.diff(log.times[kept]) > 0)
    returns = np.pad((sequences[2:] == sequences[:-2]) & (markers[2:] == markers[:-2]), 1)
    is_once = is_pair & ~returns[:-1] & ~returns[1:]
    steps = markers[:-1] * log.marker_count + markers[1:]

    source = pairs.source[edges]
    target = batch.targets[np.searchsorted(pairs.edge_offsets, edges, side="right") - 1]
    own, reverse = source * log.marker_count + target, target * log.marker_count + source
    forth = _occurrences(steps[is_pair], own)
    back = np.minimum(*(_occurrences(steps[is_once], it) for it in (own, reverse)))
    return (forth - back) / np.sqrt(np.maximum(forth + back, 1))


def _occurrences(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return np.searchsorted(values, wanted, side="right") - np.searchsorted(values, wanted)


def _one_way_chance(z: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The p-value of an asymmetry, given that the edge was picked for its many forward pairs.

    With as many pairs in all, it would still have been picked down to a `z` that is lower by √2
    times its `margin` over the first test's cut, in standard errors.
    """
    return np.exp(log_ndtr(-z) - log_ndtr(np.sqrt(2) * margin - z))


def _undirected_share(z: np.ndarray) -> float:
    """Storey's estimate, on the cautious side: half of the links with no direction lean backwards.
    Where hardly any does, a few concordant cascades are enough for an edge."""
    return min(1.0, 2 * (_UNDIRECTED_PRIOR + np.count_nonzero(z <= 0)) / max(len(z), 1))


@compiled(error_model="numpy")
def _gather(
    pairs: Pairs, live: np.ndarray, hazards: np.ndarray, rates: np.ndarray, shares: Shares
) -> None:
    place, used = np.zeros(len(rates), np.int64), 0  # 1 + where each row's share was last written
    for index, edge in enumerate(live):
        for cell in range(pairs.cell_offsets[edge], pairs.cell_offsets[edge + 1]):
            for pair in range(pairs.pair_offsets[cell], pairs.pair_offsets[cell + 1]):
                row = pairs.row[pair]
                if place[row] <= shares.offsets[index]:
                    shares.row[used], place[row] = row, used + 1
                    used += 1
                shares.share[place[row] - 1] += hazards[cell] * pairs.parents[pair] / rates[row]
        shares.offsets[index + 1] = used


@compiled(error_model="numpy")
def _ablate(
    row_offsets: np.ndarray,
    weights: np.ndarray,
    edge_offsets: np.ndarray,
    shares: Shares,
    priors: np.ndarray,
    least_refitted: float,
    found: np.ndarray,
) -> None:
    """Rates are relative to the fitted ones, and each part costs what it supports. The fit is then
    exactly at rest, so all that a refit recovers is due to the dropped edge. The background is
    `held` towards its fitted level by its prior."""
    offsets, rows, share = shares.offsets, shares.row, shares.share
    rest, rates = np.ones(len(weights)), np.ones(len(weights))  # `rest` is the background's share
    support, scale = np.zeros(len(found)), np.ones(len(found))
    for edge in range(len(found)):
        for at in range(offsets[edge], offsets[edge + 1]):
            rest[rows[at]] = max(rest[rows[at]] - share[at], 1e-12)
            support[edge] += weights[rows[at]] * share[at]
            found[edge] -= weights[rows[at]] * (np.log(max(1 - share[at], 1e-12)) + share[at])

    for target in range(len(row_offsets) - 1):
        first, stop = edge_offsets[target], edge_offsets[target + 1]
        own_rows = range(row_offsets[target], row_offsets[target + 1])
        rest_support, total, refits = 1e-12, 0.0, 1
        for row in own_rows:
            rest_support += weights[row] * rest[row]
            total += weights[row]
        for edge in range(first, stop):
            refits += found[edge] > least_refitted
        steps = refits * (1 + offsets[stop] - offsets[first])
        rounds = max(1, min(_REFIT_ROUNDS, _STEPS_PER_ROW * len(own_rows) // steps))
        for dropped in range(first, stop):
            if found[dropped] <= least_refitted:
                continue
            rest_scale = 1.0
            held = max(rest_support * OWN_MIXTURE / (total + 1e-12), priors[target])
            for edge in range(first, stop):
                scale[edge] = edge != dropped
            for round_ in range(rounds + 1):
                for row in own_rows:
                    rates[row] = rest_scale * rest[row]
                for edge in range(first, stop):
                    for at in range(offsets[edge], offsets[edge + 1]):
                        rates[rows[at]] += scale[edge] * share[at]
                if round_ == rounds:
                    break
                gradient = 1e-12
                for row in own_rows:
                    rates[row] = weights[row] / rates[row]
                    gradient += rest[row] * rates[row]
                rest_scale = (rest_scale * gradient + held) / (rest_support + held)
                for edge in range(first, stop):
                    gradient = 0.0
                    for at in range(offsets[edge], offsets[edge + 1]):
                        gradient += share[at] * rates[rows[at]]
                    scale[edge] *= gradient / support[edge]
            loss = (rest_scale - 1) * (rest_support + held) - held * np.log(rest_scale)
            for edge in range(first, stop):
                loss += (scale[edge] - 1) * support[edge]
            for row in own_rows:
                loss -= weights[row] * np.log(rates[row])
            found[dropped] = max(min(loss, found[dropped]), 0.0)


@compiled(error_model="numpy")
def _compare(scan: Scan, edges: _Compared, slots: np.ndarray, out: _Differences) -> None:
    """Go through the events on both sides of each row, and add up each edge's differences."""
    times, markers, marker_count = scan.events.times, scan.events.markers, scan.events.marker_count
    bounds, sequences, windows, cuts = scan.bounds, scan.sequences, scan.windows, scan.windows.cuts
    source, weights, difference = edges.source, edges.weights, out.last
    block_sequence, block_end = np.zeros(len(source), np.int64), np.zeros(len(source))
    for target in range(len(scan.offsets) - 1):
        first_edge, reach = edges.offsets[target], 0.0  # beyond it, no edge has any weight
        for edge in range(first_edge, edges.offsets[target + 1]):
            slots[source[edge]] = edge + 1
            reach = max(reach, _SCALES_OF_POLL * edges.scales[edge])
            for b in range(weights.shape[1]):
                reach = max(reach, scan.limits[b] if weights[edge, b] > 0 else 0.0)
        if reach == 0:
            continue
        for row in range(scan.offsets[target], scan.offsets[target + 1]):
            age = windows.now[windows.offsets[row]]
            for window in range(windows.offsets[row], windows.offsets[row + 1]):
                link, now = windows.links[window], windows.now[window]
                channel, depth = marker_count * scan.links.crosses[link], scan.links.depths[link]
                first = bisect(times, cuts[window, 0], cuts[window, 1], now - reach)
                ties, later = cuts[window, 1], cuts[window, 2]
                skipped = max(later - ties - depth, 0)  # of a flood of ties
                for at in range(first, cuts[window, 3] - skipped):
                    other = np.uint64(at + skipped * (at >= later - skipped))
                    delay = now - times[other]
                    if delay < -reach:
                        break
                    edge = slots[np.uint64(channel + markers[other])] - 1
                    if edge < first_edge or (ties <= other < later and edges.scales[edge] == 0):
                        continue
                    if block_sequence[edge] != sequences[row] + 1 or age > block_end[edge]:
                        out.sums[edge] += difference[edge]
                        out.squares[edge] += difference[edge] ** 2
                        block_sequence[edge] = sequences[row] + 1
                        block_end[edge], difference[edge] = age + edges.lengths[edge], 0.0
                    if edges.scales[edge] > 0:
                        of_source, of_target = edges.polls[edge, 0], edges.polls[edge, 1]
                        x = (delay + (of_source - of_target) / 2) / edges.scales[edge]
                        bell = np.exp(-(x**4))
                        difference[edge] += x * bell
                        variance = (of_source**2 + of_target**2) / 12 / edges.scales[edge] ** 2
                        out.floors[edge] += variance * bell**2
                    else:
                        weight = weights[edge, bisect(bounds, 1, len(bounds) - 1, abs(delay)) - 1]
                        difference[edge] += weight if delay > 0 else -weight * edges.balances[edge]
