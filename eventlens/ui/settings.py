"""Controls for the models' settings. The tables of models say which of them a form shows."""

import os

import streamlit as st

import lantern_core
import mmrnn_core
from eventlens.runs import Dataset
from eventlens.runs.placement import Placement, devices, gpu_faults
from eventlens.runs.run import RunKind, Settings
from eventlens.runs.settings import core_of, settings_in_use
from eventlens.ui import state
from eventlens.ui.text import plain

# Field of a `Config` -> its label, its choices or its least value or a switch, and its meaning.
_CONTROLS: dict[str, tuple[str, object, str]] = {
    "model": ("Model", None, "The first suits most data. The others are there to compare."),
    "level": ("Predict", None, "Categories train fastest. Items name the basket."),
    "kappa": ("κ, how fast memory fades", 0.0, "Recent orders weigh (t0 + gap) to the power −κ."),
    "t0": ("t0", 0.0, "Days that are added to every gap."),
    "learn_kappa": ("Learn κ", bool, "Fit κ by gradient, from the value above."),
    "parent_rule": ("Parent rule", lantern_core.PARENT_RULES, "How an event’s cause is picked."),
    "repeats": (
        "Can a marker recur in a sequence?",
        {None: "As the log shows", True: "Yes", False: "No"},
        "By default this is learned from the log, for each marker.",
    ),
    "split": (
        "Hold out",
        {"auto": "As suits the log", "sequence": "Whole sequences", "time": "The latest events"},
        "What the model is tested on. Streams and a few long sequences are split by time.",
    ),
    "look_back": ("Look-back", 1, "How many events back a cause can be."),
    "loss": ("Loss", mmrnn_core.LOSSES, "What training minimises. Errors are always squared."),
    "base": ("Customer’s base", mmrnn_core.BASES, "Their earlier orders, or the paper’s vector."),
    "topics": ("Topics", 2, "How many topics the topic model has."),
    "held_out": ("Held-out orders per customer", 1, "More smooths the errors, and trains on less."),
    "epochs": ("Epochs", 0, "The most passes over the training data. The best is kept."),
    "adversarial_steps": ("Adversarial steps", 0, "Steps of learning to imitate real cascades."),
    "as_of": (
        "Backtest as of",
        str,
        "Train on the orders to the end of this day, and score the forecasts on what followed.",
    ),
    "seed": ("Seed", 0, "The same seed gives the same result on the CPU."),
}
_BASIC = ("model", "level", "kappa")


def basic_settings(kind: RunKind, start: Settings, dataset: Dataset) -> Settings:
    """The first controls of a form. Returns `start` with the user's choices."""
    models = core_of(kind).models.MODEL_TABLE
    levels = {"category": "Categories"} if dataset.report.counts.get("categories") else {}
    choices = {
        "model": {name: f"{spec.title}: {spec.summary}" for name, spec in models.items()},
        "level": levels | {"item": "Items"},
    }
    chosen = dict(start)
    for name in _BASIC:
        if name in _asked(kind, chosen):
            chosen[name] = _control(name, start[name], choices.get(name))
    return chosen


def advanced_settings(kind: RunKind, chosen: Settings) -> Settings:
    """The rest. A setting that the chosen model does not read is left to its default."""
    asked, columns = _asked(kind, chosen), st.columns(2)
    settings = {name: it for name, it in chosen.items() if name in asked or name not in _CONTROLS}
    for place, name in enumerate(name for name in asked if name not in _BASIC):
        with columns[place % 2]:
            settings[name] = _control(name, chosen[name])
    return settings


def choose_placement(cluster: bool = False) -> Placement:
    meaning = "Each device trains one run at a time. A GPU is listed first."
    device = str(st.selectbox("Device", help=meaning, **state.one_of("device", devices())))
    if faults := gpu_faults():
        st.warning(plain(faults))
    if not cluster:
        return Placement(device)
    # Not in the address, where a link could name a host to send the data to.
    scheduler = st.text_input(
        "Dask scheduler",
        os.environ.get("EVENTLENS_SCHEDULER", ""),
        placeholder="tcp://host:8786",
        help="Send the trials to a cluster whose workers have Eventlens. Empty trains here.",
    ).strip()
    return Placement(scheduler=scheduler) if scheduler else Placement(device)


def _asked(kind: RunKind, settings: Settings) -> list[str]:
    return [name for name in _CONTROLS if name in settings_in_use(kind, settings)]


def _control(name: str, start: object, choices: dict | None = None) -> object:
    label, values, meaning = _CONTROLS[name]
    if values is bool:
        return st.toggle(label, help=meaning, **state.linked(name, start))
    if values is str:
        day = state.linked(name, start or "")
        return st.text_input(label, placeholder="YYYY-MM-DD", help=meaning, **day).strip() or None
    if isinstance(values, tuple):
        values = {value: value.capitalize() for value in values}
    if isinstance(values := choices or values, dict):
        start = start if start in values else next(iter(values))
        return st.selectbox(label, help=meaning, **state.one_of(name, values, start))
    look = {"step": 0.1, "format": "%g"} if isinstance(values, float) else {"step": 1}
    number = look | state.between(name, values, None, start)
    return st.number_input(label, placeholder="To suit the data", help=meaning, **number)
