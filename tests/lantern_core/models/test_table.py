"""The table of models."""

import subprocess
import sys

import pytest

import lantern_core.models
from lantern_core import Config, fit, load, score_network
from lantern_core.models import MODEL_TABLE, ModelSpec

TOY = """
from lantern_core.models.hawkes.fit import fit_hawkes

def fit_toy(log, look_back, tested, threads):
    return fit_hawkes(log, 1, tested, threads)  # Only the latest event can be a cause.
"""
WITHOUT_TORCH = """
import sys, lantern_core
assert "pandas" not in sys.modules
log, _ = lantern_core.simulate_events(markers=10, sequences=30)
for name in ("structure", "netrate", "kernel-cascade"):
    lantern_core.fit(log, lantern_core.Config(model=name)).save(sys.argv[1])
    lantern_core.load(sys.argv[1]).generate(2)
assert "torch" not in sys.modules
"""


def test_a_new_model_is_one_file_and_one_line(log, truth, tmp_path, monkeypatch):
    (tmp_path / "toy.py").write_text(TOY)
    monkeypatch.setattr(
        lantern_core.models, "__path__", [*lantern_core.models.__path__, str(tmp_path)]
    )
    monkeypatch.setitem(MODEL_TABLE, "toy", ModelSpec("Toy", "a short memory", "toy:fit_toy"))
    fit(log, Config(model="toy")).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.metrics["next_event"][0]["method"] == "Toy"
    assert score_network(model.edges, truth)["true_share_of_best"] > 0.5
    assert len(model.edges) < len(fit(log, Config(model="structure")).edges)


@pytest.mark.slow
def test_models_without_a_generator_never_import_torch(tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, tmp_path], check=True)
