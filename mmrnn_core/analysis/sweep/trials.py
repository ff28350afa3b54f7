"""The runs that make up a sweep."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from mmrnn_core.config import Config, require_count
from mmrnn_core.models import DEFAULT, LSTM, named


@dataclass(frozen=True)
class Trial:
    """One model to train. Only `mm-rnn` has a kappa and a t0."""

    model: str
    kappa: float | None = None
    t0: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self.settings(Config())  # rejects what a fit would

    @property
    def key(self) -> str:
        """A name that is unique to the trial, and safe as a file name."""
        fading = {"kappa": self.kappa, "t0": self.t0}
        parts = [f"{name}-{float(value)}" for name, value in fading.items() if value is not None]
        key = "_".join([self.model, *parts, f"seed-{self.seed}"])
        return key.replace(".", "p").replace("+", "")

    def settings(self, config: Config) -> Config:
        """The sweep's settings, with this trial's in their place."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return replace(config, **given, learn_kappa=False)


def plan(
    kappas: Iterable[float], t0s: Iterable[float], seeds: int, *, paper_baselines: bool = False
) -> list[Trial]:
    """Every setting for one seed before the next seed, so that a partial sweep compares fairly.

    kappa = 0 is always there, with the first t0 only, since t0 then has no effect. The simple
    averages need no seed and run once.
    """
    require_count("seeds", seeds, least=1)
    offsets = list(dict.fromkeys(map(float, t0s)))
    if not offsets:
        raise ValueError("A sweep needs at least one value of t0.")
    fading = [(kappa, t0) for kappa in sorted(set(map(float, kappas)) - {0}) for t0 in offsets]
    others = named("control", "baseline") + named("rival") * paper_baselines
    trials = [Trial(model) for model in named("average")]
    for seed in range(seeds):
        trials += [Trial(DEFAULT, kappa, t0, seed) for kappa, t0 in [(0.0, offsets[0]), *fading]]
        trials += [Trial(model, seed=seed) for model in others if model != LSTM]
    return trials
