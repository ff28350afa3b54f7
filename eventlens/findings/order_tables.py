"""The tables of a run or a sweep on an order history that a page and the report both show."""

from collections.abc import Sequence

import pandas as pd

from eventlens.findings.budget import STANDINGS
from eventlens.findings.orders import METHOD_NAMES, OUTLOOK_METHODS
from eventlens.wording import Column, signed
from mmrnn_core.results import Comparison, Difference, OutlookBacktest, Ranking, Results

_ERRORS = {
    "error": Column("Held-out error", ".4f", "Squared error. Lower is better."),
    "validation_error": Column("Validation error", ".4f"),
}
ERROR_COLUMNS = {
    "method": Column("Method"),
    **_ERRORS,
    "against": Column(
        "This model minus it (95% interval)", meaning="On the same orders. Below zero is better."
    ),
}
SWEEP_COLUMNS = {
    "method": Column("Method"),
    "kappa": Column("κ", "g"),
    "t0": Column("t0", "g"),
    "seeds": Column("Seeds", ",d"),
    "validation_error": _ERRORS["validation_error"],
    "error": _ERRORS["error"],
    "std": Column(
        "Spread over seeds",
        ".4f",
        "The standard deviation of the held-out error. A method that ran once has none.",
    ),
}
OUTLOOK_COLUMNS = {
    "method": Column("Method"),
    "auc": Column("AUC", ".3f", "How often one who ordered ranks above one who did not."),
    "brier": Column("Brier score", ".3f", "The mean squared error of the chances: 0 is best."),
    "top_tenth": Column("Likeliest tenth", ".1%", "The share of them who ordered."),
    "standing": Column(
        "The outlook is", meaning="By Brier score, with a 95% interval over customers."
    ),
}
_RECALL = "The share of the order that was among the ten predictions."
_NDCG = "Like recall, but right answers count for more near the top."
RANKING_COLUMNS = {
    "method": Column("Method"),
    "role": Column("Kind"),
    "recall_at_10": Column("Recall@10", ".1%", _RECALL),
    "ndcg_at_10": Column("NDCG@10", ".3f", _NDCG),
}
REPEAT_AND_NEW_COLUMNS = {  # of the test on held-out orders; too many for a report's width
    "repeat_recall_at_10": Column("Repeat recall@10", ".1%", _RECALL),
    "repeat_ndcg_at_10": Column("Repeat NDCG@10", ".3f", _NDCG),
    "new_recall_at_10": Column("New recall@10", ".1%", _RECALL),
    "new_ndcg_at_10": Column("New NDCG@10", ".3f", _NDCG),
}
_ROLES = {"model": "This model", "ablation": "Variant", "baseline": "Baseline"}


def error_table(results: Results) -> pd.DataFrame:
    """The model and its baselines in `ERROR_COLUMNS`, the least test error first."""
    against = {
        row.against: f"{signed(row.difference)}  ({interval(row)})" for row in results.comparisons
    }
    errors = pd.DataFrame(results.errors).sort_values("error")
    names = errors["model"]
    return errors.assign(method=names.map(METHOD_NAMES), against=names.map(against))


def sweep_table(methods: pd.DataFrame) -> pd.DataFrame:
    """A sweep's methods.csv in `SWEEP_COLUMNS`, the least validation error first."""
    spread = methods["std"].where(methods["seeds"] > 1)
    titled = methods.assign(method=methods["model"].map(METHOD_NAMES), std=spread)
    return titled.sort_values("validation_error")


def outlook_table(backtest: OutlookBacktest) -> pd.DataFrame:
    """The outlook and its baselines in `OUTLOOK_COLUMNS`."""
    standings = {row.against: STANDINGS[row.verdict] for row in backtest.comparisons}
    titles = {method: name[0].upper() + name[1:] for method, name in OUTLOOK_METHODS.items()}
    methods = pd.DataFrame(backtest.methods)
    names = methods["method"]
    return methods.assign(method=names.map(titles), standing=names.map(standings))


def ranking_table(ranking: Sequence[Ranking]) -> pd.DataFrame:
    """The ways of choosing a basket in `RANKING_COLUMNS`, and any further figures of theirs."""
    return pd.DataFrame(ranking).replace({"role": _ROLES})


def interval(difference: Comparison | Difference) -> str:
    """The 95% interval of a difference, or that there is none."""
    if difference.low is None or difference.high is None:
        return "too few customers to tell"
    return f"{signed(difference.low)} to {signed(difference.high)}"
