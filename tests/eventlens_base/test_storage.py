import numpy as np
import torch

from eventlens_base.storage import Checkpoint, is_outdated
from eventlens_base.tensors import restore, snapshot

DATA = np.arange(5)


def test_work_is_reused_only_by_the_same_fit(tmp_path):
    Checkpoint(tmp_path, "settings", DATA).write("stage", {"x": np.array(1)})
    assert Checkpoint(tmp_path, "settings", DATA).once("stage", dict) == {"x": 1}
    assert Checkpoint(tmp_path, "others", DATA).read("stage") is None
    assert Checkpoint(tmp_path, "settings", DATA[::-1]).read("stage") is None


def test_damaged_work_is_done_again(tmp_path):
    checkpoint = Checkpoint(tmp_path, "settings", DATA)
    checkpoint.write("stage", {"x": np.array(1)})
    next(tmp_path.iterdir()).write_bytes(b"half")
    assert checkpoint.once("stage", lambda: {"x": np.array(2)}) == {"x": 2}


def test_another_layout_is_outdated_until_work_is_kept_anew(tmp_path):
    assert not is_outdated(tmp_path)
    (tmp_path / "mm-rnn.safetensors").touch()
    assert is_outdated(tmp_path)
    Checkpoint(tmp_path, "settings").write("stage", {"x": DATA})
    assert not is_outdated(tmp_path)


def test_training_goes_on_from_a_snapshot_as_if_unbroken():
    def learner():
        layer = torch.nn.Linear(3, 1)
        return layer, torch.optim.Adam(layer.parameters(), lr=0.1)

    def step(layer, optimiser):
        optimiser.zero_grad()
        layer(torch.eye(3)).square().sum().backward()
        optimiser.step()
        return layer.weight.tolist()

    unbroken, resumed = learner(), learner()
    step(*unbroken)
    restore(snapshot(*unbroken), *resumed)
    assert step(*resumed) == step(*unbroken)
