"""The six models, both parent rules and the paper's recipe, on one split of one real log."""

from benchmarks.prediction import measure
from benchmarks.sets import Sets
from benchmarks.tables import Row, show
from lantern_core import MODELS, Config

LOG = "memetracker-583"
VARIANTS = {name: Config(model=name) for name in MODELS} | {
    "lantern, walk": Config(parent_rule="walk"),
    "lantern, imitation alone": Config(epochs=0, adversarial_steps=200),
}
_MEASURES = {
    "Hits@10": "hits_at_10",
    "Log-likelihood": "log_likelihood",
    "Squared error ratio": "squared",
    "Sizes": "size",
    "Average precision": "average precision",
}


def run(sets: Sets, device: str) -> None:
    def row(name: str) -> Row:
        figures = measure(sets, LOG, VARIANTS[name], device, seed=0)
        return {"Model": name} | {title: figures[key] for title, key in _MEASURES.items()}

    show(f"Models on {LOG}", map(row, VARIANTS))
