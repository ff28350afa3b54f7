"""What one trial measured, and its file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mmrnn_core.comparison import HeldOut, Score
from mmrnn_core.files import write_atomically
from mmrnn_core.network.checkpoint import Epoch
from mmrnn_core.sweep.trials import Trial

FORMAT = 1


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    score: Score
    held_out: HeldOut
    epochs: list[Epoch]

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, atomically."""
        held_out = self.held_out
        arrays = {
            "errors": self.score.errors,
            "customers": held_out.customers,
            "days": held_out.days,
        }
        notes = {
            "format": FORMAT,
            "trial": asdict(self.trial),
            "validation_error": self.score.validation_error,
            "cap": held_out.cap,
            "epochs": [asdict(epoch) for epoch in self.epochs],
        }
        write_atomically(Path(path), save(arrays, {"outcome": json.dumps(notes)}))

    @classmethod
    def load(cls, path: str | Path) -> "Outcome":
        """Raises ValueError if the file is damaged or of a newer format."""
        try:
            with safe_open(path, "numpy") as file:
                notes = json.loads(file.metadata()["outcome"])
                if notes["format"] <= FORMAT:
                    return cls(
                        Trial(**notes["trial"]),
                        Score(notes["validation_error"], file.get_tensor("errors")),
                        HeldOut(
                            file.get_tensor("customers"), file.get_tensor("days"), notes["cap"]
                        ),
                        [Epoch(**epoch) for epoch in notes["epochs"]],
                    )
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise ValueError(f"The trial in {path} is damaged: {error}. Run it again.") from error
        raise ValueError(f"The trial in {path} has a newer format. Upgrade Eventlens to open it.")
