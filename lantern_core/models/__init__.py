"""The table of models. Nothing else in the project tells one model from another by its name."""

from dataclasses import dataclass
from functools import partial


@dataclass(frozen=True)
class Variant:
    """A form of the paper's generator."""

    recurrent: bool = False  # a GRU in place of attention
    heuristic_reward: bool = False  # closeness to a real sequence in place of the discriminator


@dataclass(frozen=True)
class ModelSpec:
    """How one model is named and fitted."""

    title: str
    summary: str
    # A function (log, look_back, tested, threads) -> HawkesFit, imported on first use.
    fit: str = "hawkes.fit:fit_hawkes"
    generator: Variant | None = None  # trained on top of that network
    # A function (log, look_back) -> a `prior` for `fit`, which the generator's folds share.
    prior: str = ""
    slowness: float = 1  # the time of `fit`, beside that of `fit_hawkes`
    bytes_per_candidate: int = 220  # of peak memory, from the scalability benchmark
    source: str = ""  # the paper to cite, for a `fit` other than the Hawkes process

    @property
    def settings(self) -> tuple[str, ...]:
        """The fields of `Config` that it reads, besides the model and the seed."""
        of_generator = ("parent_rule", "epochs", "adversarial_steps", "context")
        return ("repeats", "look_back", "split", *(of_generator if self.generator else ()))


_lantern = partial(ModelSpec, prior="hawkes.fit:Prior.of")

MODEL_TABLE = {
    "lantern": _lantern("LANTERN", "the whole model", generator=Variant()),
    "lantern-rnn": _lantern(
        "LANTERN-RNN", "a GRU in place of attention", generator=Variant(recurrent=True)
    ),
    "lantern-pr": _lantern(
        "LANTERN-PR", "a fixed reward for imitation", generator=Variant(heuristic_reward=True)
    ),
    "structure": ModelSpec("Network alone", "the same edges, in seconds"),
    "netrate": ModelSpec(
        "NetRate",
        "a competitor with one rate an edge",
        "competitors:fit_netrate",
        slowness=8,
        bytes_per_candidate=600,
        source="M. Gomez-Rodriguez, D. Balduzzi and B. Schölkopf. Uncovering the temporal dynamics "
        "of diffusion networks. ICML, 2011.",
    ),
    "kernel-cascade": ModelSpec(
        "KernelCascade",
        "a competitor with free delays",
        "competitors:fit_kernel_cascade",
        slowness=6,
        bytes_per_candidate=600,
        source="N. Du, L. Song, A. J. Smola and M. Yuan. Learning networks of heterogeneous "
        "influence. NIPS, 2012.",
    ),
}
