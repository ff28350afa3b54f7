"""The six models, both parent rules and the paper's recipe on one real log, over five seeds."""

from functools import partial

from benchmarks.prediction import measure
from benchmarks.seeds import over_seeds, spread
from benchmarks.sets import Sets
from benchmarks.tables import show
from lantern_core import MODELS, Config

LOG = "memetracker-583"
VARIANTS = {name: Config(model=name) for name in MODELS} | {
    "lantern, walk": Config(parent_rule="walk"),
    "lantern, imitation alone": Config(epochs=0, adversarial_steps=200),
}
_MEASURES = {
    "Hits@10": "hits_at_10",
    "Squared error ratio": "squared",
    "Sizes": "size",
    "Average precision": "average precision",
    "Log-likelihood": "log_likelihood",
}


def run(sets: Sets, device: str) -> None:
    found = over_seeds(
        {name: partial(measure, sets, LOG, config, device) for name, config in VARIANTS.items()}
    )
    default = found[Config().model]["log_likelihood"]
    rows = (
        {"Model": name}
        | {title: spread(seeds[key]) for title, key in _MEASURES.items()}
        | {"Less the default's": spread(seeds["log_likelihood"] - default)}
        for name, seeds in found.items()
    )
    show(f"Models on {LOG}", rows)
