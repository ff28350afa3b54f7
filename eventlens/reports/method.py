"""How a run's results came about, in a paragraph that can be quoted, with its sources."""

from collections.abc import Iterator

import lantern_core
import mmrnn_core
from eventlens.reports.blocks import Html, heading, numbered_list, paragraph
from eventlens.runs import Run
from eventlens.runs.jobs import baskets, network
from eventlens.runs.run import TOPOLOGY
from eventlens.wording import counted

_HAWKES = (
    "A. G. Hawkes. Point spectra of some mutually exciting point processes. Journal of the "
    "Royal Statistical Society B, 1971."
)
_LANTERN = (
    "Q. Wu, Z. Zhang, X. Gao, J. Yan and G. Chen. Learning latent process from high-dimensional "
    "event sequences via efficient sampling. NeurIPS, 2019."
)
_FALSE_DISCOVERIES = (
    "Y. Benjamini and Y. Hochberg. Controlling the false discovery rate. Journal of the Royal "
    "Statistical Society B, 1995."
)
_MM_RNN = "G. Fazelnia et al. Mixed membership recurrent neural networks. 2018."
_BG_NBD = (
    "P. S. Fader, B. G. S. Hardie and K. L. Lee. “Counting your customers” the easy way. "
    "Marketing Science, 2005."
)


class _Sources(list[str]):
    """The works that have been cited, in that order."""

    def cite(self, source: str) -> str:
        """Add a work, and return its number in brackets."""
        self.append(source)
        return f"[{len(self)}]"


def describe(run: Run) -> Iterator[Html]:
    """The Method section of a finished run's report."""
    sentences = {"network": _network, "baskets": _baskets, "sweep": _sweep}[run.kind]
    sources = _Sources()
    yield heading("Method")
    yield paragraph(" ".join(sentences(run, sources)))
    yield numbered_list(sources)


def _network(run: Run, sources: _Sources) -> Iterator[str]:
    spec, results = lantern_core.Config(**run.config).spec, network.results(run)
    if spec.source:
        yield f"The network was fitted by {spec.title} {sources.cite(spec.source)}, {spec.summary}."
    else:
        yield (
            f"The network is a multivariate Hawkes process {sources.cite(_HAWKES)}, fitted by EM: "
            "an event raises the rates of other markers for a while, above a background."
        )
    if TOPOLOGY in run.inputs():
        yield "An event could also cause one in a neighbouring sequence of the given topology."
    if results.is_older:
        yield (
            "An earlier release made this run. It compared each edge with those of copies of the "
            "log with shuffled markers, which rhythms and bursts can mislead. Train again for "
            "today’s test."
        )
    else:
        yield (
            "An edge triggers if the log is clearly less likely without it, and if its effect "
            "follows its cause more than it precedes it. One that passes only the first test is "
            "“together”. Each test allows 5% of false discoveries "
            f"{sources.cite(_FALSE_DISCOVERIES)}."
        )
    if results.log.stream:
        yield (
            "An incident is an event that nothing in the log caused, with all its descendants, or "
            "a whole storm: events that come far faster than their sequence’s calm rate."
        )
    if not results.is_older:
        yield (
            "A change is the best single cut of an edge’s history, tested with an allowance for "
            "that search."
        )
    if spec.generator:
        paper = sources.cite(_LANTERN)
        yield f"Next events come from the generator of {spec.title} {paper}, on that network."
    by_time = results.split.by == "time"
    yield (
        f"Predictions were tested on {'a last stretch of time' if by_time else 'whole sequences'} "
        "that the fit did not see, and compared with the baselines’ by a bootstrap. The network "
        "shown was then fitted on everything. Timing alone cannot prove a cause."
    )


def _baskets(run: Run, sources: _Sources) -> Iterator[str]:
    config, results = mmrnn_core.Config(**run.config), baskets.results(run)
    if results.baskets:
        yield _memory(sources)
        if config.spec.role != "model":
            yield f"This run trained one of its baselines, {config.spec.title}."
        yield "A ranker turns the prediction and the customer’s habits into a basket."
        if results.baskets.new_items:
            yield "New items are scored by their sales, and by what they are bought with."
        if config.as_of:
            yield f"Only the orders up to {config.as_of} were learned from."
        yield _held_out(config.held_out)
    if results.outlook and results.outlook.backtest:
        yield (
            "The outlook is a daily hazard of the next order, in which an open gap is censored. "
            f"It was tested on the calendar, beside BG/NBD {sources.cite(_BG_NBD)} and recency: "
            "each learned from the orders before a date, and was scored on those after it."
        )
    if results.outlook:
        yield (
            "The budget adds new customers and guests to the sum of the known ones. Its intervals "
            "allow for how far the shop’s weekly totals have drifted, and not only for chance."
        )


def _sweep(run: Run, sources: _Sources) -> Iterator[str]:
    yield _memory(sources)
    if run.grid.get("paper"):
        yield (
            "Its basic model and its topic model were trained with a fitted base and squared loss, "
            "from equations that were rebuilt from its prose. A large catalogue’s rare items are "
            "pooled."
        )
    yield (
        f"Each setting was trained with {counted(run.grid['seeds'], 'seed')}. The one with the "
        "lowest error on validation orders is recommended."
    )
    yield _held_out(run.config["held_out"])


def _memory(sources: _Sources) -> str:
    return (
        f"The Mixed Membership RNN {sources.cite(_MM_RNN)} blends an LSTM’s memory of a customer’s "
        "recent orders with their lasting taste. The memory weighs (t0 + days since the last "
        "order) to the power −κ."
    )


def _held_out(orders: int) -> str:
    last = "order" if orders == 1 else f"{orders} orders"
    return (
        f"Errors are squared errors on each customer’s last {last}, which no "
        "model saw, and intervals come from a bootstrap over customers. Such a test lets one "
        "customer’s future train another’s past, and does not count customers who left."
    )
