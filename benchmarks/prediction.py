"""LANTERN's defaults on every public log, half over five seeds: the next event, and cascades."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from benchmarks.seeds import over_seeds, spread
from benchmarks.sets import Sets
from benchmarks.tables import show
from eventlens.intake import read
from lantern_core import Config, fit, score_network

WITH_TRUTH = ("snap-netinf", "kronecker", "syn-small", "syn-large", "memetracker-583")
CASCADES = (*WITH_TRUTH, "memetracker-4709", "stackexchange", "us-state-policies")
STREAMS = ("alarms-wireless", "alarms-microwave")
_ONE_SEED = ("kronecker", "syn-large", "memetracker-4709", "stackexchange", "alarms-microwave")
_WITHOUT_IMITATION = ("us-state-policies",)
_MEASURES = {"Hits@1": "hits_at_1", "Hits@10": "hits_at_10", "Log-likelihood": "log_likelihood"}
_STAGES = ("Network alone", "Generator before imitation", "Generator alone", "LANTERN")
_GENERATED = 1000


def run(sets: Sets, device: str) -> None:
    fits = {(name, True): Config() for name in (*CASCADES, *STREAMS)}
    fits |= {(name, False): Config(adversarial_steps=0) for name in _WITHOUT_IMITATION}
    found = over_seeds(
        {key: partial(measure, sets, key[0], config, device) for key, config in fits.items()},
        once=[(name, True) for name in _ONE_SEED],
    )
    logs = {name: seeds for (name, imitates), seeds in found.items() if imitates}

    def beside_baseline(seeds: pd.DataFrame, column: str) -> str:
        return f"{spread(seeds[column])} ({seeds[f'baseline {column}'].mean():.3f})"

    def next_event(seeds: pd.DataFrame) -> dict[str, Any]:
        return (
            {title: beside_baseline(seeds, key) for title, key in _MEASURES.items()}
            | {
                f"{name.capitalize()} error ratio": spread(seeds[name])
                for name in ("squared", "absolute")
            }
            | {"Ahead": f"{seeds['ahead'].sum()} of {len(seeds)}"}
        )

    def realism(name: str, seeds: pd.DataFrame) -> dict[str, Any]:
        without = found.get((name, False))
        return {
            "Sizes": beside_baseline(seeds, "size"),
            "Sizes without imitation": None if without is None else spread(without["size"]),
            "Gaps": beside_baseline(seeds, "gap"),
            "Steps on true edges": spread(seeds["on true edges"]),
        }

    show("The next event", ({"Log": name} | next_event(it) for name, it in logs.items()))
    stages = ({"Log": name} | it[list(_STAGES)].mean().to_dict() for name, it in logs.items())
    show("Log-likelihood after each stage", stages)
    show("Generated events", ({"Log": name} | realism(name, it) for name, it in logs.items()))


def measure(sets: Sets, name: str, config: Config, device: str, seed: int) -> dict[str, Any]:
    file = sets.file(f"events/{name}/Alarm.csv*") if name in STREAMS else sets.log_file(name)
    model = fit(read(file, "events").table, replace(config, seed=seed), device=device)
    metrics, methods = model.metrics, pd.DataFrame(model.metrics["next_event"]).set_index("method")
    figures = methods["log_likelihood"].to_dict() | {"on true edges": None}
    for key in _MEASURES.values():
        figures[key] = methods[key].iloc[0]
        figures[f"baseline {key}"] = methods.loc[methods["role"] == "baseline", key].max()
    for key in ("size", "gap"):
        figures[key] = metrics["realism"][f"{key}_ks"]
        figures[f"baseline {key}"] = metrics["realism"][f"baseline_{key}_ks"]
    if name in WITH_TRUTH:
        pairs = model.generate(_GENERATED).dropna(subset="parent")[["parent", "marker"]]
        true = pd.MultiIndex.from_frame(truth := sets.truth(name))
        figures["on true edges"] = pd.MultiIndex.from_frame(pairs).isin(true).mean()
        scores = score_network(model.edges, truth, by="generator_score")
        figures["average precision"] = scores["average_precision"]
    ratios = {kind: errors["ratio"] for kind, errors in metrics["time"].items()}
    return figures | ratios | {"ahead": int((metrics["verdict"]["low"] or 0) > 0)}
