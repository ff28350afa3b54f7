"""Small planted data with a known answer, and a home folder that no test shares with a user."""

import os
from unittest.mock import patch

import pytest
import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

from lantern_core import simulate_events
from mmrnn_core import simulate_orders

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Models this small are faster on one thread, here and in the processes that tests start.
torch.set_num_threads(1)
threadpool_limits(1)
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(autouse=True)
def home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENTLENS_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session", autouse=True)
def no_search_for_components():
    """Each `AppTest` would search every installed package, which is most of a visit's time."""
    with patch("streamlit.components.v2.manifest_scanner.scan_component_manifests", list):
        yield


@pytest.fixture(scope="session")
def planted():
    return simulate_events(markers=30, sequences=500, degree=2.5, seed=3)


@pytest.fixture(scope="session")
def log(planted):
    return planted[0]


@pytest.fixture(scope="session")
def truth(planted):
    return planted[1]


@pytest.fixture(scope="session")
def shop():
    return simulate_orders(customers=80, orders=9, items=40, categories=8, kappa=0.5, seed=2)


@pytest.fixture
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    return "cuda"
