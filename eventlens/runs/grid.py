"""What a sweep varies."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import mmrnn_core
from eventlens.runs.run import Run
from mmrnn_core.sweep import Trial, plan

MOST_TRIALS = 10_000


def parse_numbers(text: str, what: str) -> list[float]:
    """Read a list as people type it: `0, 0.1, 0.5`."""
    try:
        return sorted({float(word) for word in text.replace(",", " ").split()})
    except ValueError:
        raise ValueError(
            f"“{text}” is not a list of {what} values. Separate them with commas: 0, 0.1, 0.5."
        ) from None


@dataclass(frozen=True)
class Grid:
    kappas: Sequence[float]
    t0s: Sequence[float]
    seeds: int
    paper_baselines: bool = False

    def __post_init__(self) -> None:
        if not (self.kappas and self.t0s and self.seeds > 0):
            raise ValueError("A sweep needs at least one κ, one t0 and one seed.")
        if (size := len(self.kappas) * len(self.t0s) * self.seeds) > MOST_TRIALS:
            raise ValueError(f"The sweep has {size:,} trials; the limit is {MOST_TRIALS:,}.")
        for kappa in self.kappas:
            for t0 in self.t0s:
                mmrnn_core.Config(kappa=kappa, t0=t0)

    def trials(self) -> list[Trial]:
        return plan(self.kappas, self.t0s, self.seeds, paper_baselines=self.paper_baselines)

    def joined(self, other: "Grid") -> "Grid":
        return Grid(
            kappas=sorted({*self.kappas, *other.kappas}),
            t0s=sorted({*self.t0s, *other.t0s}),
            seeds=max(self.seeds, other.seeds),
            paper_baselines=self.paper_baselines or other.paper_baselines,
        )


def widen(run: Run, more: Grid) -> None:
    """Add settings to a claimed sweep. Its finished trials are kept."""
    run.write_grid(asdict(Grid(**run.grid).joined(more)))
