"""Chances given on one day, against the orders that really followed it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from eventlens_base.randomness import paired_bootstrap, stream
from mmrnn_core.data.history import local_times, parse_day

_CONTACTED = 0.1  # the share of customers, likeliest first, whose response is reported


def score_outlook(
    outlook: pd.DataFrame, baselines: dict[str, np.ndarray], orders: np.ndarray
) -> dict[str, Any]:
    """`orders` are those that each customer of the outlook then placed within its horizon."""
    came = orders > 0
    chances = {"outlook": outlook["probability"].to_numpy(), **baselines}
    errors = {method: (stated - came) ** 2 for method, stated in chances.items()}
    everyone = np.arange(len(came))
    statuses = outlook.assign(came=came).groupby("status", observed=True)
    by_status = statuses.agg(
        customers=("came", "size"), stated=("probability", "mean"), actual=("came", "mean")
    )
    return {
        "customers": len(came),
        "ordered": int(came.sum()),
        "orders": int(orders.sum()),
        "expected_orders": float(outlook["expected_orders"].sum()),
        "methods": [
            {
                "method": method,
                "auc": float(roc_auc_score(came, stated)) if 0 < came.mean() < 1 else None,
                "brier": float(errors[method].mean()),
                "top_tenth": _response(stated, came),
            }
            for method, stated in chances.items()
        ],
        "comparisons": [
            {
                "against": method,
                **paired_bootstrap(errors["outlook"] - errors[method], everyone, stream(0, method)),
            }
            for method in baselines
        ],
        "calibration": [
            {"method": method, **tenth}
            for method, stated in chances.items()
            for tenth in _calibration(stated, came)
        ],
        "statuses": by_status.reset_index().to_dict("records"),
    }


def _response(stated: np.ndarray, came: np.ndarray) -> float:
    """The share who ordered among the likeliest. Customers who tie count as their average."""
    tied = pd.Series(came).groupby(stated).transform("mean").to_numpy()
    return float(tied[np.argsort(-stated)[: max(1, int(_CONTACTED * len(came)))]].mean())


def _calibration(stated: np.ndarray, came: np.ndarray) -> list[dict[str, Any]]:
    """Stated against actual, for chances of 0 to 10%, 10 to 20% and so on."""
    customers = pd.DataFrame({"stated": stated, "came": came})
    tenths = customers.groupby(np.minimum(stated * 10, 9).astype(int))
    return tenths.agg(
        customers=("came", "size"), stated=("stated", "mean"), actual=("came", "mean")
    ).to_dict("records")


def score_buyers(
    buyers: pd.DataFrame, lines: pd.DataFrame, as_of: str, days: int, top: int
) -> dict[str, float]:
    """How many of the first of `likely_buyers` bought the item, whose `lines` are given.

    The baseline takes those who had bought it in the most orders, and the latest among equals.
    """
    after = local_times(lines).astype("datetime64[D]").astype(int) - parse_day(as_of)
    ids = buyers["customer_id"]
    bought = ids.isin(lines.loc[(after > 0) & (after <= days), "customer_id"].astype("str"))
    earlier = lines[after <= 0].astype({"customer_id": "str"}).groupby("customer_id")
    habits = earlier.agg(orders=("order_id", "nunique"), last=("time", "max"))
    # Where too few ever bought it, the baseline goes on with those likeliest to order at all.
    rivals = buyers[["customer_id", "probability"]].join(habits, "customer_id")
    usual = rivals.sort_values(["orders", "last", "probability"], ascending=False).index[:top]
    return {
        "contacted": len(usual),
        "stated": float(buyers["buy_probability"].head(top).sum()),
        "bought": int(bought.head(top).sum()),
        "usual_buyers_bought": int(bought[usual].sum()),
    }
