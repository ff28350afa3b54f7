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
    if _is_outlook_alone(metrics):
        return orders.outlook_finding(metrics["outlook"])
    kinds = {"network": events.finding, "baskets": orders.finding, "sweep": orders.sweep_finding}
    return kinds[kind](metrics)


def findings(kind: str, metrics: Metrics) -> list[Finding]:
    """The main finding, and a run's further ones."""
    found = [finding(kind, metrics)]
    if kind == "sweep" and (best := metrics["recommendation"]):
        gap = best["against_constant_rho"]
        found.append(Finding(best["gap_statement"], bool(gap) and (gap["high"] or 0) < 0))
    if "outlook" in metrics and not _is_outlook_alone(metrics):
        found += filter(None, [orders.backtest_finding(metrics)])
        found.append(orders.outlook_finding(metrics["outlook"]))
    return found


def headline_figures(kind: str, metrics: Metrics) -> Figures:
    """The few figures by which runs of one kind are compared."""
    outlook = orders.outlook_figures(metrics["outlook"]) if "outlook" in metrics else {}
    if _is_outlook_alone(metrics):
        return outlook
    kinds = {"network": events.figures, "baskets": orders.figures, "sweep": orders.sweep_figures}
    return kinds[kind](metrics) | outlook


def headline(kind: str, metrics: Metrics) -> str:
    """A result in a few words, for lists."""
    figures = headline_figures(kind, metrics)
    if kind == "network":
        return f"{figures['Significant edges']:,} significant edges"
    if _is_outlook_alone(metrics):
        return "" if (auc := figures["Outlook’s AUC"]) is None else f"outlook only, AUC {auc:.3f}"
    if kind == "baskets":
        simple = figures["Error of the best simple average"]
        return f"error {figures['Error']:.4f}, simple {simple:.4f}"
    return "" if figures["Recommended κ"] is None else f"κ = {figures['Recommended κ']:g}"


def _is_outlook_alone(metrics: Metrics) -> bool:
    """As for orders that name no items."""
    return metrics.keys() == {"outlook"}
