"""The state of one network's training, kept on disk between epochs."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from mmrnn_core.files import write_atomically


@dataclass(frozen=True)
class Epoch:
    """The figures after one pass. Losses and the objective are per item bought."""

    objective: float
    train_loss: float
    validation_loss: float
    validation_error: float


@dataclass
class State:
    """Everything that the next epoch depends on."""

    network: nn.Module
    optimisers: list[Optimizer]
    epochs: list[Epoch]
    best: dict[str, Tensor]  # the weights with the least validation error so far


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the settings; a file with another one is ignored

    def write(self, state: State) -> None:
        tensors = {f"now/{name}": value for name, value in state.network.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in state.best.items()}
        for number, optimiser in enumerate(state.optimisers):
            for index, slots in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{slot}": value for slot, value in slots.items()}
        notes = {
            "fingerprint": self.fingerprint,
            "epochs": json.dumps([asdict(epoch) for epoch in state.epochs]),
        }
        copies = {name: value.to("cpu", copy=True) for name, value in tensors.items()}
        write_atomically(self.path, save(copies, notes))

    def restore(self, state: State) -> None:
        """Bring the state up to the file's, if there is a sound one from the same fit."""
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as file:
                notes = file.metadata() or {}
                for key in file.keys():  # noqa: SIM118 (the file is not a mapping)
                    group, _, name = key.rpartition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except (FileNotFoundError, SafetensorError):
            return
        if notes.get("fingerprint") != self.fingerprint:
            return
        state.epochs = [Epoch(**epoch) for epoch in json.loads(notes["epochs"])]
        state.best = groups["best"]
        state.network.load_state_dict(groups["now"])
        for number, optimiser in enumerate(state.optimisers):
            slots = {
                int(group.partition("/")[2]): values
                for group, values in groups.items()
                if group.startswith(f"{number}/")
            }
            optimiser.load_state_dict({**optimiser.state_dict(), "state": slots})
