"""What a finished run found, in plain sentences and a few figures, beside its baselines."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from eventlens.findings import events, orders
from eventlens.wording import Figures, Finding

if TYPE_CHECKING:
    from eventlens.runs import Run


class _Wording(NamedTuple):
    """Each function takes the typed results of one kind of run."""

    findings: Callable[[Any], list[Finding]]
    figures: Callable[[Any], Figures]
    headline: Callable[[Any], str]


_BY_KIND = {
    "network": _Wording(events.network_findings, events.network_figures, events.network_headline),
    "baskets": _Wording(orders.baskets_findings, orders.baskets_figures, orders.baskets_headline),
    "sweep": _Wording(orders.kappa_findings, orders.kappa_figures, orders.kappa_headline),
}


def finding(run: "Run") -> Finding:
    """The main finding of `run`."""
    return findings(run)[0]


def findings(run: "Run") -> list[Finding]:
    """The main finding of `run`, and then its further ones."""
    return _BY_KIND[run.kind].findings(_results(run))


def headline_figures(run: "Run") -> Figures:
    """The few figures of `run` by which runs of its kind are compared."""
    return _BY_KIND[run.kind].figures(_results(run))


def headline(run: "Run") -> str:
    """The result of `run` in a few words, for lists."""
    return _BY_KIND[run.kind].headline(_results(run))


def _results(run: "Run") -> Any:
    """The job is imported on first use, because it imports a core, and this package too."""
    return resolve_name(f"eventlens.runs.jobs.{run.kind}:results")(run)
