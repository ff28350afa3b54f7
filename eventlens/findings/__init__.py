"""What a run found, in a plain sentence, beside its baseline."""

from eventlens.findings import events, orders
from eventlens.findings.events import model_method, prediction_finding, truth_finding
from eventlens.findings.orders import METHOD_NAMES, ranking_finding
from eventlens.findings.sentence import Figures, Finding, Metrics

__all__ = [
    "METHOD_NAMES",
    "Finding",
    "model_method",
    "prediction_finding",
    "ranking_finding",
    "truth_finding",
]


def finding(kind: str, metrics: Metrics) -> Finding:
    kinds = {"network": events.finding, "baskets": orders.finding, "sweep": orders.sweep_finding}
    return kinds[kind](metrics)


def headline_figures(kind: str, metrics: Metrics) -> Figures:
    """The few figures by which runs of one kind are compared."""
    kinds = {"network": events.figures, "baskets": orders.figures, "sweep": orders.sweep_figures}
    return kinds[kind](metrics)


def headline(kind: str, metrics: Metrics) -> str:
    """A result in a few words, for lists."""
    figures = headline_figures(kind, metrics)
    if kind == "network":
        return f"{figures['Significant edges']:,} significant edges"
    if kind == "baskets":
        simple = figures["Error of the best simple average"]
        return f"error {figures['Error']:.4f}, simple {simple:.4f}"
    return "" if figures["Recommended κ"] is None else f"κ = {figures['Recommended κ']:g}"
