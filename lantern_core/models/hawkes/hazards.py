"""The compiled loops of `HawkesProcess`. `network` is its (offsets, targets, hazard, bounds)."""

import heapq

import numpy as np

from eventlens_base.compiling import compiled
from lantern_core.models.hawkes.windows import bisect


@compiled(error_model="numpy", fastmath=True)
def next_event(network: tuple, rules: tuple, history: tuple, out: tuple) -> None:
    """After each event, which marker fires first, and when.

    The future is cut into `cells`, by whose end one is taken to fire, and the total rate is taken
    as constant within a cell. Writes the rows of a `Forecast`. The background's two rows are its
    steady part, and what the events add whatever their markers.
    """
    offsets, targets, hazard, bounds = network
    cells, steady_rates, activity, recurrence = rules
    times, markers, events, oldest, firsts, starts, stops = history
    weights, columns, row_offsets, background, gaps = out
    bins = len(bounds) - 1
    seen = np.zeros(len(offsets), np.int64)  # 1 + the latest row whose sequence had had each marker
    slot = np.zeros(len(offsets), np.int64)  # 1 + where each marker's weight was last written
    by_bin, by_cell = np.zeros(bins, np.float64), np.zeros(len(cells) - 1, np.float64)
    counts, used = np.zeros_like(by_cell), 0
    for row, event in enumerate(events):
        for first in firsts[starts[row] : stops[row]]:
            seen[markers[first]] = row + 1

        for cell in range(len(counts)):  # first, the expected number of events in each cell
            counts[cell] = steady_rates[row, cell] * (cells[cell + 1] - cells[cell])
        for parent in range(oldest[row], event + 1):
            for b in range(bins):
                by_bin[b] = activity[b]
            for edge in range(offsets[markers[parent]], offsets[markers[parent] + 1]):
                factor = recurrence[targets[edge]] if seen[targets[edge]] > row else 1.0
                if factor > 0:
                    for b in range(bins):
                        by_bin[b] += factor * hazard[edge, b]
            _carry(bounds, by_bin, times[event] - times[parent], cells, counts)

        alive = 1.0  # then the mean chance within each that nothing has fired
        for cell in range(len(counts)):
            count, width = counts[cell], cells[cell + 1] - cells[cell]
            fires = -np.expm1(-count)
            wait = cells[cell] + width * (1 / count - (1 - fires) / fires if count > 1e-4 else 0.5)
            gaps[0, row] += alive * fires * wait
            by_cell[cell] = alive * fires / count
            background[0, row] += steady_rates[row, cell] * width * by_cell[cell]
            alive *= 1 - fires
        gaps[0, row] /= 1 - alive
        gaps[1, row] = _reached(counts, cells, -np.log1p((alive - 1) / 2))

        for parent in range(oldest[row], event + 1):
            by_bin[:] = 0.0
            _carry(cells, by_cell, times[parent] - times[event], bounds, by_bin)
            for b in range(bins):
                background[1, row] += activity[b] * by_bin[b]
            for edge in range(offsets[markers[parent]], offsets[markers[parent] + 1]):
                target = targets[edge]
                if seen[target] <= row or recurrence[target] > 0:
                    if slot[target] <= row_offsets[row]:
                        columns[used], slot[target] = target, used + 1
                        used += 1
                    weight = 0.0
                    for b in range(bins):
                        weight += hazard[edge, b] * by_bin[b]
                    weights[slot[target] - 1] += weight
        row_offsets[row + 1] = used


@compiled(error_model="numpy")
def _reached(counts: np.ndarray, bounds: np.ndarray, count: float) -> float:
    """The time by which so many events are expected, given the number in each cell."""
    for cell in range(len(counts)):
        if count < counts[cell]:
            return bounds[cell] + (bounds[cell + 1] - bounds[cell]) * count / counts[cell]
        count -= counts[cell]
    return bounds[-1]


@compiled()
def _carry(
    bounds: np.ndarray, steps: np.ndarray, shift: float, bins: np.ndarray, integrals: np.ndarray
) -> None:
    """Add to each of the `bins` its integral of `f(t + shift)`, where f is a step function."""
    step = into = 0
    while step < len(steps) and into < len(integrals):
        step_end, into_end = bounds[step + 1] - shift, bins[into + 1]
        overlap = min(step_end, into_end) - max(bounds[step] - shift, bins[into])
        integrals[into] += steps[step] * max(overlap, 0.0)
        if step_end < into_end:
            step += 1
        else:
            into += 1


@compiled(error_model="numpy")
def simulate(
    network: tuple, rules: tuple, starts: tuple, horizons: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Simulate cascades: each event schedules its children, and the earliest of all comes next.

    Returns rows of (time, cascade, marker, parent's position).
    """
    offsets, targets, hazard, bounds = network
    background_rate, popularity_cdf, recurrence, most_new = rules
    start_offsets, times, markers, copies = starts
    seen = np.zeros(len(offsets), np.int64)  # 1 + the latest cascade that had each marker
    fired = [(0.0, 0, 0, 0) for _ in range(0)]
    for cascade, horizon in enumerate(horizons):
        first, stop = start_offsets[cascade // copies], start_offsets[cascade // copies + 1]
        now = times[stop - 1]
        waiting: list[tuple] = [(now - np.log1p(-rng.random()) / background_rate, -1, -1)]
        position = 0
        while position < stop - first + most_new:
            if first + position < stop:
                time, marker = times[first + position], markers[first + position]
            else:
                time, marker, parent = heapq.heappop(waiting)
                if time > horizon:
                    break
                if parent < 0:
                    wait = -np.log1p(-rng.random()) / background_rate
                    heapq.heappush(waiting, (time + wait, -1, -1))
                    marker = bisect(popularity_cdf, 0, len(popularity_cdf) - 1, rng.random())
                factor = recurrence[marker] if seen[marker] > cascade else 1.0
                if factor == 0 or (factor < 1 and rng.random() > factor):
                    continue
                fired.append((time, cascade, marker, parent))
            seen[marker] = cascade + 1
            for edge in range(offsets[marker], offsets[marker + 1]):
                delay, repeats = max(now - time, 0.0), recurrence[targets[edge]] > 0
                while repeats or seen[targets[edge]] <= cascade:
                    delay = _next_firing(hazard[edge], bounds, delay, -np.log1p(-rng.random()))
                    if time + delay > horizon:
                        break
                    heapq.heappush(waiting, (time + delay, np.int64(targets[edge]), position))
                    if not repeats:
                        break
            position += 1
    rows = np.zeros((len(fired), 4), np.float64)
    for row, (time, cascade, marker, parent) in enumerate(fired):
        rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] = time, cascade, marker, parent
    return rows


@compiled(error_model="numpy")
def _next_firing(hazard: np.ndarray, bounds: np.ndarray, delay: float, budget: float) -> float:
    """The delay by which the hazard, integrated from `delay` on, has used up the budget."""
    for b in range(len(hazard)):
        since = max(delay, bounds[b])
        spent = hazard[b] * max(bounds[b + 1] - since, 0.0)
        if spent > budget:
            return since + budget / hazard[b]
        budget -= spent
    return np.inf
