"""Which networks are drawn as a process, and that the map can be read."""

from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from eventlens.charts.clock import Clock
from eventlens.charts.network import selection
from eventlens.charts.network.export import to_svg
from eventlens.charts.network.process import find_process, process_scene

CASES = SimpleNamespace(stream=False, stepwise=True)
NAMES = pd.Index(["Paid", "<a & b>", "Opened", "Checked by the head of the office", "Rare"])
STEPS = [(2, 3, 100), (3, 0, 80), (3, 1, 25), (1, 3, 20), (2, 0, 0.3)]  # tail, head, support


def markers(starts=(0, 0, 100, 0, 0), ends=(90, 10, 0, 0, 0), names=NAMES):
    return pd.DataFrame({"marker": names, "starts": starts, "ends": ends, "influence": 1.0})


def edges(steps=STEPS, names=NAMES):
    tail, head, support = map(np.array, zip(*steps, strict=True))
    table = pd.DataFrame({"source": names[tail], "target": names[head], "support": support})
    table = table.assign(probability=support / 100, delay=support / 60, followed=np.nan)
    table = table.assign(significant=True, standing="triggers", unproven="", cause_group="")
    return selection.numbered(table, names)


def scene_of(own_markers, own_edges, **look):
    process = find_process(CASES, own_markers, own_edges)
    return process_scene(process, own_markers, own_edges, Clock("hours", 3600), **look)


@pytest.mark.parametrize(
    ("log", "own_markers", "steps"),
    [
        (SimpleNamespace(stream=True), markers(), STEPS),
        (CASES, markers(starts=20), STEPS),
        (CASES, markers(), [*STEPS, (0, 3, 70), (3, 2, 60)]),
        (CASES, markers(ends=np.nan), STEPS),
    ],
    ids=["a stream", "cascades that start anywhere", "steps both ways", "an older run"],
)
def test_what_is_no_process(log, own_markers, steps):
    assert find_process(log, own_markers, edges(steps)) is None


def test_steps_run_from_left_to_right_with_shares_waits_starts_and_ends():
    scene = scene_of(markers(), edges())
    paid, asked, opened, checked, rare = scene["nodes"]
    assert opened["x"] < checked["x"] < paid["x"] == asked["x"]
    assert rare["y"] > max(it["y"] for it in (paid, asked, opened, checked))
    assert [it["name"] for it in scene["nodes"] if it["unlinked"]] == ["Rare"]
    assert (opened["starts"], opened["ends"], paid["ends"]) == ("100% start", "", "90% end")
    first, *_, back, rarest = scene["edges"]
    assert (first["caption"], rarest["caption"]) == (["100%", "1.7 h"], ["<1%", "18 s"])
    assert {key["label"]: key["colour"] for key in scene["legend"]}["goes back"] == back["colour"]
    assert [it["colour"] for it in scene["edges"]].count(back["colour"]) == 1
    texts = set(ElementTree.fromstring(to_svg(scene)).itertext())
    assert {"<a & b>", "80%", "1.3 h", "100% start", "10% end"} <= texts


def test_the_step_that_returns_closes_a_loop_even_if_it_is_the_busier():
    steps = [(2, 3, 100), (3, 0, 90), (4, 3, 22), (3, 1, 21), (1, 4, 20)]
    _, asked, opened, checked, sent = scene_of(markers(), edges(steps))["nodes"]
    assert opened["x"] < checked["x"] < asked["x"] < sent["x"]


def test_a_map_with_no_edge_left_still_has_its_steps():
    process = find_process(CASES, markers(), edges())
    assert "100% start" in to_svg(process_scene(process, markers(), edges().head(0), Clock()))


def test_a_missed_true_edge_is_drawn_within_a_column_and_to_a_marker_with_no_other():
    missed = edges([(0, 1, 1), (4, 2, 1)])[["source", "target", "tail", "head"]]
    scene = scene_of(markers(), edges(), truth=missed, missed=missed)
    assert to_svg(scene).count('class="edge"') == len(STEPS) + 2
    assert not any(node["unlinked"] for node in scene["nodes"])


@pytest.mark.parametrize("seed", range(3))
def test_no_step_meets_another_step_a_label_or_a_line(seed):
    rng, names = np.random.default_rng(seed), pd.Index(["step " * (1 + n) for n in range(12)])
    pairs = rng.permutation(list(combinations(range(12), 2)))[:24]
    steps = [(*pair, rng.uniform(20, 99)) for pair in pairs] + [(*pairs[0][::-1], 5)]
    scene = scene_of(markers(np.eye(12)[0], 1, names), edges(steps, names))
    boxes = [(it["x"], it["y"], it["width"], it["height"]) for it in scene["nodes"]]
    labels = [(*it["at"], 40, 32) for it in scene["edges"]]
    bends = [(*point, 0, 0) for it in scene["edges"] for point in it["route"][1:-1]]
    pairs = [*combinations(boxes + labels, 2), *((box, bend) for box in boxes for bend in bends)]
    for (x, y, width, height), other in pairs:
        assert (
            2 * abs(x - other[0]) >= width + other[2] or 2 * abs(y - other[1]) >= height + other[3]
        )
