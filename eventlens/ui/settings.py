"""Controls for the models' settings. Each starts from `start`, and returns the user's choices."""

import os

import streamlit as st

import lantern_core
import mmrnn_core
from eventlens.findings import METHOD_NAMES
from eventlens.runs import Dataset
from eventlens.runs.placement import Placement, devices
from eventlens.runs.run import Settings

_NETWORK_MODELS = {
    "lantern": "LANTERN: the whole model",
    "structure": "Structure: the network alone, in seconds",
    "lantern-rnn": "LANTERN-RNN: a recurrent encoder in place of attention",
    "lantern-pr": "LANTERN-PR: a fixed reward in place of the discriminator",
    "netrate": "NetRate: a competitor with one rate for each edge",
    "kernel-cascade": "KernelCascade: a competitor with flexible delays",
}
_REPEATS = {None: "As the log shows", True: "Yes", False: "No"}
_SEED_HELP = "The same seed gives the same result on the CPU."


def choose_placement(cluster: bool = False) -> Placement:
    device = st.selectbox(
        "Device", devices(), help="Each device trains one run at a time. A GPU is listed first."
    )
    scheduler = cluster and st.text_input(
        "Dask scheduler",
        os.environ.get("EVENTLENS_SCHEDULER", ""),
        placeholder="tcp://host:8786",
        help="Send the trials to a cluster whose workers have Eventlens. Empty trains here.",
    )
    return Placement(scheduler=scheduler.strip()) if scheduler else Placement(device)


def network_basics(start: Settings) -> Settings:
    meaning = "LANTERN suits most logs. Choose Structure for a first look at a large one."
    return {"model": _select("Model", _NETWORK_MODELS, start["model"], meaning)}


def network_advanced(start: Settings) -> Settings:
    left, right = st.columns(2)
    with left:
        rule = _select(
            "Parent rule",
            {rule: rule.capitalize() for rule in lantern_core.PARENT_RULES},
            start["parent_rule"],
            "How the model picks the earlier event that triggers the next: by learned attention, "
            "or by the paper’s random walk.",
        )
        repeats = _select(
            "Can a marker recur in a sequence?",
            _REPEATS,
            start["repeats"],
            "By default it cannot, if under 1% of the log’s events repeat a marker.",
        )
        look_back = _count("Look-back", start["look_back"], "How many events back a cause can be.")
    with right:
        epochs = _epochs(start)
        steps = _count(
            "Adversarial steps",
            start["adversarial_steps"],
            "Steps in which the generator learns to imitate real cascades.",
            least=0,
        )
        seed = _count("Seed", start["seed"], _SEED_HELP, least=0)
    return {
        "parent_rule": rule,
        "repeats": repeats,
        "look_back": look_back,
        "epochs": epochs,
        "adversarial_steps": steps,
        "seed": seed,
    }


def order_level(start: Settings, dataset: Dataset) -> Settings:
    levels = {"category": "Categories", "item": "Items"}
    if not dataset.report.counts["categories"]:
        del levels["category"]
    meaning = "Categories train fastest and show the effect of the gap best. Items name the basket."
    return {"level": _select("Predict", levels, start["level"], meaning)}


def basket_basics(start: Settings) -> Settings:
    kappa = st.number_input(
        "κ, how fast memory fades",
        min_value=0.0,
        value=float(start["kappa"]),
        step=0.1,
        format="%g",
        help="The weight on recent orders is (t0 + days since the last order) to the power −κ. "
        "0 is a plain LSTM. Compare κ finds the best value.",
    )
    return {"kappa": kappa}


def basket_advanced(start: Settings) -> Settings:
    left, right = st.columns(2)
    with left:
        model = _select(
            "Model",
            {name: METHOD_NAMES[name] for name in mmrnn_core.MODELS},
            start["model"],
            "MM-RNN picks its basic or topic form to suit the catalogue. The rest are baselines.",
        )
        seed = _count("Seed", start["seed"], _SEED_HELP, least=0)
    t0 = right.number_input(
        "t0", value=float(start["t0"]), format="%g", help="Days that are added to every gap."
    )
    learn = right.toggle(
        "Learn κ", start["learn_kappa"], help="Fit κ by gradient, from the value above."
    )
    return {"model": model, "seed": seed, "t0": t0, "learn_kappa": learn}


def order_advanced(start: Settings) -> Settings:
    """What single runs and sweeps share."""
    left, right = st.columns(2)
    with left:
        loss = _select(
            "Loss",
            {loss: loss.capitalize() for loss in mmrnn_core.LOSSES},
            start["loss"],
            "What training minimises. The reported error is always the squared error.",
        )
        base = _select(
            "Customer’s base",
            {base: base.capitalize() for base in mmrnn_core.BASES},
            start["base"],
            "History averages the customer’s earlier orders. Fitted is the paper’s free vector.",
        )
        topics = _count("Topics", start["topics"], "How many topics the topic model has.")
    with right:
        epochs = _epochs(start)
        held_out = _count(
            "Held-out orders per customer",
            start["held_out"],
            "More gives a smoother error curve, and leaves less to train on.",
        )
    return {"loss": loss, "base": base, "topics": topics, "epochs": epochs, "held_out": held_out}


def _select(label: str, names: dict, start: object, meaning: str) -> object:
    values = {name: value for value, name in names.items()}
    index = list(names).index(start) if start in names else 0
    return values[st.selectbox(label, list(values), index, help=meaning)]


def _count(label: str, start: int | None, meaning: str, least: int = 1) -> int | None:
    return st.number_input(
        label, min_value=least, value=start, step=1, placeholder="To suit the data", help=meaning
    )


def _epochs(start: Settings) -> int | None:
    meaning = "The most passes over the training data. The best pass on validation data is kept."
    return _count("Epochs", start["epochs"], meaning)
