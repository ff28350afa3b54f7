"""The paper's system: Algorithm 1 and Theorem 2, and imitation alone."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from lantern_core import Config, score_network, simulate_events
from lantern_core.data.log import EventLog, lone_sources, read_log, with_recurrence
from lantern_core.models.forecast import TopMarkers
from lantern_core.models.generator import features
from lantern_core.models.generator.features import EDGE_FEATURES, MARKER_FEATURES, descendant_arrays
from lantern_core.models.generator.sampler import Generator, Sampler
from lantern_core.models.generator.training import adversarial_stage
from lantern_core.models.hawkes.fit import fit_hawkes


def blank_generator(log, rule, repeats):
    """Every pair of markers is an edge, and only the edges' own logits tell them apart."""
    count = log.marker_count
    targets = np.nonzero(~np.eye(count, dtype=bool))[1]
    arrays = {
        "offsets": np.append(np.arange(count + 1), count) * (count - 1),
        "slots": np.arange(count - 1),
        "targets": np.append(targets, count + 1),
        "edge_features": np.zeros((len(targets) + 1, EDGE_FEATURES), np.float32),
        "logits": np.zeros(len(targets) + 1, np.float32),
        "marker_features": np.zeros((count + 1, MARKER_FEATURES), np.float32),
        "delays": np.zeros(len(targets) + 1, np.float32),
        "tickets": np.append(np.ones(count, np.int64), 0),
    }
    config = Config(parent_rule=rule)
    generator = Generator.untrained(config, with_recurrence(log, repeats), arrays, "cpu")
    with torch.no_grad():
        for layer in (
            generator.policy.row_query,
            generator.policy.gate,
            generator.policy.clock[-1],
        ):
            layer.weight.zero_()
            layer.bias.zero_()
        generator.policy.gate.bias -= 40  # No background events,
        generator.policy.clock[-1].bias[0] = -20  # and no ending.
    return generator


def walk_naively(table, steps, rng):
    """The paper's walk: start at the source, and follow edges until one leads out of the tree."""
    markers, parents, children = [0], [], {}
    for _ in range(steps):
        event = 0
        while (event, target := rng.choice(len(table), p=table[markers[event]])) in children:
            event = children[event, target]
        children[event, target] = len(markers)
        markers.append(target)
        parents.append(event)
    return (*markers[1:], *parents)


@pytest.mark.slow
def test_the_fast_sampler_draws_from_the_walks_distribution():
    table = np.array([[0, 0.8, 0.2], [0.3, 0, 0.7], [0.5, 0.5, 0]])
    log = read_log(simulate_events(markers=3, degree=2, sequences=20)[0], seed=0).log
    generator = blank_generator(log, "walk", repeats=True)
    generator.table.logits[:-1] = torch.tensor(table[table > 0]).log()
    rng, count = np.random.default_rng(0), 10_000
    sampler = Sampler(generator, rng)
    drawn = sampler.sample(lone_sources(np.array([0]), 3), count, most_new=3)
    columns = [each.reshape(count, 4)[:, 1:] for each in (drawn.log.markers, drawn.parents)]
    fast = Counter(map(tuple, np.hstack(columns).tolist()))
    naive = Counter(walk_naively(table, 3, rng) for _ in range(count))
    assert fast.keys() == naive.keys()
    assert (fast - naive).total() / count < 0.03


@pytest.mark.parametrize("decimals", [-1, 1, None])
def test_generated_times_are_as_coarse_as_the_logs_clock(decimals):
    table = simulate_events(markers=3, degree=2, sequences=100)[0]
    if decimals:
        table["time"] = (table["time"] * 5 / 10**decimals).round(decimals)
    generator = blank_generator(read_log(table, seed=0).log, "attention", repeats=True)
    cascades = generator.sample(lone_sources(np.array([0]), 3), 200, np.random.default_rng(0))
    times = cascades.log.times
    assert len(np.unique(times)) > 5
    assert (times == times.round(decimals or 6)).all() == bool(decimals)


@pytest.fixture(scope="module")
def dated():
    """A log whose sequences begin an hour apart, and its descendants."""
    table, _ = simulate_events(markers=7, sequences=60, degree=3, seed=1)
    hours = table["time"] + table["sequence_id"].astype(int)
    log = read_log(table.assign(time=pd.to_datetime(hours, unit="h")), seed=0).log
    return log, descendant_arrays(fit_hawkes(with_recurrence(log, True), 8), log)


def opinionated(dated, variant, factors, monkeypatch):
    """An untrained generator, in which a direct choice among five markers changes much."""
    monkeypatch.setattr(features, "_MOST_CHOICES", 5)
    log = replace(dated[0], recurrence=np.resize(factors, 7))
    generator = Generator.untrained(Config(**variant), log, dated[1], "cpu")
    if generator.policy.choice:
        generator.policy.choice.query.weight.detach().mul_(8)
    return generator, TopMarkers(log.popularity, log.recurrence)


EVERY_KIND = pytest.mark.parametrize(
    "variant", [{}, {"parent_rule": "walk"}, {"model": "lantern-rnn"}, {"context": 2}], ids=str
)


@pytest.mark.parametrize("factors", [[0.0], [1.0], [0.0, 0.4, 0.7]], ids=str)
@EVERY_KIND
def test_the_cached_sampler_agrees_with_the_whole_forward_pass(
    dated, variant, factors, monkeypatch
):
    generator, top_markers = opinionated(dated, variant, factors, monkeypatch)
    markers = np.array([1, 2, 1, 4, 0] if any(factors) else [1, 2, 3, 4, 0])
    seen = EventLog.from_zero(np.array([0, 5]), 3600 * np.arange(5.0), markers, 7)
    seen = replace(seen, origins=np.array([100_000.0]), dated=True)
    (forecast,) = generator.forecast(seen, np.array([4]))
    ranking = top_markers.rank(seen, forecast, 2)
    drawn = Sampler(generator, np.random.default_rng(0)).sample(seen, 20_000, most_new=1)
    following = drawn.log.markers[drawn.log.positions == 5]
    shares = np.bincount(following, minlength=seen.marker_count) / len(following)
    np.testing.assert_allclose(shares[ranking.markers[0]], ranking.probabilities[0], atol=0.015)
    assert 1 - len(following) / 20_000 == pytest.approx(forecast.ends[0], abs=0.015)


@EVERY_KIND
def test_a_forecast_owes_nothing_to_later_events_or_to_its_row(dated, variant, monkeypatch):
    generator, top_markers = opinionated(dated, variant, [0.0, 0.4, 0.7], monkeypatch)
    log = dated[0].keep(dated[0].positions <= dated[0].sequences % 6)  # of all sizes

    def chances(generator, log, event, asked):
        forecast = next(it for it in generator.forecast(log, asked) if event in it.events)
        ranking = top_markers.rank(log, forecast, 7)
        return ranking.probabilities[list(forecast.events).index(event)]

    for event in (100, 104, 151):
        past = log.before(log.clock[event] + 1e-3)
        place = np.flatnonzero(past.clock == log.clock[event])
        in_company = chances(generator, log, event, np.arange(len(log.times)))
        np.testing.assert_allclose(in_company, chances(generator, past, place[0], place), atol=1e-5)


@pytest.mark.slow
def test_imitation_alone_recovers_a_planted_network_from_a_uniform_table():
    table, truth = simulate_events(markers=8, sequences=400, degree=1.5, length=3, seed=1)
    named = read_log(table, seed=0)
    generator, rng = blank_generator(named.log, "walk", repeats=False), np.random.default_rng(0)

    def true_share():
        source, target = (named.marker_names[end] for end in generator.table.ends())
        logits = generator.table.logits.detach()[:-1].numpy()
        edges = pd.DataFrame({"source": source, "target": target, "score": logits})
        return score_network(edges, truth)["true_share_of_best"]

    assert true_share() < 0.4
    stage = adversarial_stage(generator, named.log, Config(adversarial_steps=120), shrink=3)
    for round_ in range(stage.rounds):
        stage.run_round(round_, rng)
    assert true_share() > 0.85
