"""How a run's results came about, in a paragraph that can be quoted, with its sources."""

import re
from collections.abc import Iterator

from eventlens.reports.blocks import Html, heading, numbered_list, paragraph
from eventlens.runs import Run
from eventlens.runs.run import TOPOLOGY
from eventlens.runs.settings import core_of, resolved_settings
from eventlens.wording import counted

# A sentence cites a source by giving it in double brackets.
_HAWKES = (
    "[[A. G. Hawkes. Point spectra of some mutually exciting point processes. Journal of the "
    "Royal Statistical Society B, 1971.]]"
)
_LANTERN = (
    "[[Q. Wu, Z. Zhang, X. Gao, J. Yan and G. Chen. Learning latent process from high-dimensional "
    "event sequences via efficient sampling. NeurIPS, 2019.]]"
)
_FALSE_DISCOVERIES = (
    "[[Y. Benjamini and Y. Hochberg. Controlling the false discovery rate. Journal of the Royal "
    "Statistical Society B, 1995.]]"
)
_MM_RNN = "[[G. Fazelnia et al. Mixed membership recurrent neural networks. 2018.]]"
_BG_NBD = (
    "[[P. S. Fader, B. G. S. Hardie and K. L. Lee. “Counting your customers” the easy way. "
    "Marketing Science, 2005.]]"
)
_CITED = re.compile(r"\[\[(.*?)\]\]")
_MEMORY = (
    f"The Mixed Membership RNN {_MM_RNN} blends an LSTM’s memory of a customer’s recent orders "
    "with their lasting taste. The memory weighs (t0 + days since the last order) to the power −κ."
)


def describe(run: Run) -> Iterator[Html]:
    text = " ".join({"network": _network, "baskets": _baskets, "sweep": _sweep}[run.kind](run))
    sources = list(dict.fromkeys(_CITED.findall(text)))
    yield heading("Method")
    yield paragraph(_CITED.sub(lambda cited: f"[{sources.index(cited[1]) + 1}]", text))
    yield numbered_list(sources)


def _network(run: Run) -> Iterator[str]:
    spec, metrics = core_of(run.kind).Config(**run.config).spec, run.metrics()
    if spec.source:
        yield f"The network was fitted by {spec.title} [[{spec.source}]], {spec.summary}."
    else:
        yield (
            f"The network is a multivariate Hawkes process {_HAWKES}, fitted by EM: an event "
            "raises the rates of other markers for a while, above a background."
        )
    if TOPOLOGY in run.inputs():
        yield "An event could also cause one in a neighbouring sequence of the given topology."
    if "together" not in metrics["network"]:
        yield (
            "An earlier release made this run. It compared each edge with those of copies of the "
            "log with shuffled markers, which rhythms and bursts can mislead. Train again for "
            "today’s test."
        )
    else:
        yield (
            "An edge triggers if the log is clearly less likely without it, and if its effect "
            "follows its cause more than it precedes it. One that passes only the first test is "
            f"“together”. Each test allows 5% of false discoveries {_FALSE_DISCOVERIES}."
        )
    if metrics["log"].get("stream"):
        yield "An incident is an event that nothing in the log caused, with all its descendants."
    if "together" in metrics["network"]:
        yield (
            "A change is the best single cut of an edge’s history, tested with an allowance for "
            "that search."
        )
    if spec.generator:
        yield f"Next events come from the generator of {spec.title} {_LANTERN}, on that network."
    by_time = resolved_settings(run)["split"] == "time"
    yield (
        f"Predictions were tested on {'a last stretch of time' if by_time else 'whole sequences'} "
        "that the fit did not see, and compared with the baselines’ by a bootstrap. The network "
        "shown was then fitted on everything. Timing alone cannot prove a cause."
    )


def _baskets(run: Run) -> Iterator[str]:
    config, metrics = core_of(run.kind).Config(**run.config), run.metrics()
    if "errors" in metrics:
        yield _MEMORY
        if config.spec.role != "model":
            yield f"This run trained one of its baselines, {config.spec.title}."
        yield "A ranker turns the prediction and the customer’s habits into a basket."
        if config.as_of:
            yield f"Only the orders up to {config.as_of} were learned from."
        yield _held_out(config.held_out)
    if metrics.get("outlook", {}).get("backtest"):
        yield (
            "The outlook is a daily hazard of the next order, in which an open gap is censored. "
            f"It was tested on the calendar, beside BG/NBD {_BG_NBD} and recency: each learned "
            "from the orders before a date, and was scored on those after it."
        )


def _sweep(run: Run) -> Iterator[str]:
    yield _MEMORY
    yield (
        f"Each setting was trained with {counted(run.grid['seeds'], 'seed')}. The one with the "
        "lowest error on validation orders is recommended."
    )
    yield _held_out(run.config["held_out"])


def _held_out(orders: int) -> str:
    last = "order" if orders == 1 else f"{orders} orders"
    return (
        f"Errors are squared errors on each customer’s last {last}, which no "
        "model saw, and intervals come from a bootstrap over customers. Such a test lets one "
        "customer’s future train another’s past, and does not count customers who left."
    )
