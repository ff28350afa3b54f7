"""What a sweep varies."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import mmrnn_core
from eventlens.runs.run import Run
from mmrnn_core.sweep import Trial, plan

MOST_TRIALS = 10_000


def parse_numbers(text: str, what: str) -> list[float]:
    """Read a list as people type it: `0, 0.1, 0.5` or `0,0.1,0.5`."""
    # Where spaces or semicolons part the values, a bare comma may be a decimal one.
    decimal_comma = re.search(r"(?<![.\d])\d+,\d+(?![.\d])", text)
    if re.search(r"[\s;]", text.strip()) and decimal_comma:
        raise ValueError(
            f"“{decimal_comma[0]}” could be one {what} value or two. Write decimals with a point, "
            "and separate the values with commas: 0, 0.1, 0.5."
        )
    try:
        return sorted({float(word) for word in re.findall(r"[^\s,;]+", text)})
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
    """Add settings to a claimed sweep. A finished one keeps its results until all have run."""
    stored = Run(run.folder)  # Another tab may have widened it since `run` was opened.
    wider = asdict(Grid(**stored.grid).joined(more))
    if stored.wider_grid or stored.is_finished():
        run.amend(grid=stored.grid, wider_grid=wider)
    else:
        run.amend(grid=wider)
