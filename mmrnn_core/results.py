"""What a fit, an outlook and a sweep measured. Each type's fields are the keys of its JSON.

Importing this needs no torch. A difference is always the model's figure minus the other's.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, Literal, Self

from mmrnn_core.models import named
from mmrnn_core.upgrade import current_metrics

Verdict = Literal["below", "above", "level", "unknown"]
RankingRole = Literal["model", "ablation", "baseline"]

MEASURES = ("buyers", "orders", "revenue")  # of a budget
RISK_DAYS = 180  # over which a lapsed customer may stay away, and their revenue is at risk


@cache
def _reader(kind: type) -> Callable[[dict[str, Any]], Any]:
    from pydantic import TypeAdapter  # slow to import, so only here

    return TypeAdapter(kind).validate_python


class _Stored:
    """A dataclass that is stored as JSON."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_json`. Raises ValueError if a key is missing or of the wrong type."""
        kind: type = cls
        return _reader(kind)(stored)

    def to_json(self: Any) -> dict[str, Any]:
        """The fields as plain dicts, lists, text and numbers."""
        return asdict(self)


class _Bounded:
    """A difference with a 95% interval, whose bounds are None where the customers are too few."""

    low: float | None
    high: float | None

    @property
    def verdict(self) -> Verdict:
        """Whether the interval lies "below" or "above" zero, includes it, or is "unknown"."""
        if self.low is None or self.high is None:
            return "unknown"
        if self.high < 0:
            return "below"
        return "above" if self.low > 0 else "level"


@dataclass(frozen=True)
class Difference(_Bounded):
    """Between two methods on the same customers."""

    difference: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Comparison(_Bounded):
    """Between the model and the method named `against`, on the same customers."""

    against: str
    difference: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Epoch:
    """The figures after one pass of training. Losses and the objective are per item bought."""

    objective: float
    train_loss: float
    validation_loss: float
    validation_error: float


@dataclass(frozen=True)
class DataSize:
    """What a model was fitted to."""

    customers: int
    orders: int
    items: int  # categories, at category level
    level: str
    pooled: bool  # whether rare items share a column, which changes what an error means
    test_orders: int
    validation_orders: int


@dataclass(frozen=True)
class ModelError:
    """A model's mean squared error on validation orders and on test orders."""

    model: str
    validation_error: float
    error: float


@dataclass(frozen=True)
class Ranking:
    """How well a method's ten items matched the next order."""

    method: str
    role: RankingRole
    recall_at_10: float
    ndcg_at_10: float


@dataclass(frozen=True)
class HeldOutRanking(Ranking):
    """Also judged on the items that the customer had bought before, and on the others."""

    repeat_recall_at_10: float
    repeat_ndcg_at_10: float
    new_recall_at_10: float
    new_ndcg_at_10: float


@dataclass(frozen=True)
class ItemCalibration:
    """Of the items that were given about this chance, the share that was bought."""

    predicted: float
    observed: float
    items: int


@dataclass(frozen=True)
class BasketBacktest:
    """Baskets forecast on one date, against each customer's first order after it."""

    as_of: str
    days: int  # from that date to the table's end
    forecast_customers: int
    customers: int  # those who came back; without any, the lists are empty
    offered_unsold_items: int  # customers who were offered something unsold for 60 days
    ranking: list[Ranking]
    comparisons: list[Comparison]  # of NDCG@10
    calibration: list[ItemCalibration]


@dataclass(frozen=True)
class NewItemsScore:
    """How one method's ten new items for each customer did in their next order."""

    hit_rate: float  # the share of customers who bought at least one
    bought: float  # the share of the items offered


@dataclass(frozen=True)
class NewItemsTest:
    """Items that were new to each customer, beside the best sellers that were."""

    as_of: str | None  # the last day known; None without dates, where last orders are held out
    customers: int
    model: NewItemsScore
    best_sellers: NewItemsScore
    lead: Difference  # in the hit rate
    stated: float  # the mean chance that the model gave
    by_first_purchases: bool  # how best sellers were counted, or else by orders
    half_life: float | None  # the days after which a sale counted half, if it ever did


@dataclass(frozen=True)
class Results(_Stored):
    """A fitted model on held-out orders, beside its baselines."""

    data: DataSize
    model: str
    architecture: str  # "own items", "basic" or "topic"
    kappa: float | None  # given or learned; None for a model that has none
    errors: list[ModelError]  # the model's first
    comparisons: list[Comparison]  # of the test error
    best_simple: str  # the average with the least error on validation orders
    ranking: list[HeldOutRanking]  # the model's first
    calibration: list[ItemCalibration]
    backtest: BasketBacktest | None = None  # for a fit with `as_of`
    new_items: NewItemsTest | None = None  # None if too little was bought to test them on
    fees: list[str] = field(default_factory=list)  # the items that were set aside

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Read the metrics of any release. Raises ValueError if they are damaged."""
        return super().from_json(current_metrics(stored))

    def to_json(self) -> dict[str, Any]:
        """The metrics, in which `backtest` stands only if there was one."""
        stored = asdict(self)
        if self.backtest is None:
            del stored["backtest"]
        return stored

    @property
    def test_errors(self) -> dict[str, float]:
        """Each model's test error, by its name."""
        return {row.model: row.error for row in self.errors}

    @property
    def best_average(self) -> str:
        """The average with the least test error, which need not be `best_simple`."""
        errors = self.test_errors
        return min((name for name in errors if name in named("average")), key=errors.__getitem__)


@dataclass(frozen=True)
class OutlookScore:
    """How well one method told who would order."""

    method: str
    auc: float | None  # None if everybody ordered, or nobody
    brier: float
    top_tenth: float  # the share who ordered, of the tenth that it found likeliest


@dataclass(frozen=True)
class ChanceCalibration:
    """Of the customers to whom a method gave about this chance, the share who ordered."""

    method: str
    customers: int
    stated: float
    actual: float


@dataclass(frozen=True)
class StatusOutcome:
    """The mean chance given to the customers of one status, and the share who ordered."""

    status: str
    customers: int
    stated: float
    actual: float


@dataclass(frozen=True)
class RevenueScore:
    """How well one method told what each known customer would spend."""

    method: str
    rmse: float  # the root of the mean squared error for a customer
    total: float  # that it forecast


@dataclass(frozen=True)
class TotalOutcome:
    """One figure of the budget, with its 80% interval, and what came."""

    customers: str  # "known", "new", "guests" or "all"
    measure: str  # one of MEASURES
    expected: float
    low: float
    high: float
    actual: float
    before: float | None  # for "all", the figure of as many days before, if the history has them


@dataclass(frozen=True)
class OutlookBacktest(_Stored):
    """Forecasts made on one day, against the orders of the `days` that followed."""

    as_of: str
    days: int
    customers: int
    ordered: int  # customers
    orders: int
    expected_orders: float
    methods: list[OutlookScore]  # the outlook's first
    comparisons: list[Comparison]  # of the Brier score
    calibration: list[ChanceCalibration]
    statuses: list[StatusOutcome]
    # The rest are empty in a run of an earlier release, and those of revenue without amounts.
    groups: list[StatusOutcome] = field(default_factory=list)  # of the win-back list
    revenue: list[RevenueScore] = field(default_factory=list)  # the outlook's first
    revenue_comparisons: list[Comparison] = field(default_factory=list)  # of the squared error
    totals: list[TotalOutcome] = field(default_factory=list)

    def total(self, customers: str, measure: str) -> TotalOutcome | None:
        """One of the `totals`, if it was tested."""
        wanted = (customers, measure)
        return next((it for it in self.totals if (it.customers, it.measure) == wanted), None)


@dataclass(frozen=True)
class OutlookResults(_Stored):
    """What an outlook learned from, what is usual in the shop, and the test on the calendar."""

    as_of: str  # the last day that it learned from
    history_days: int
    customers: int
    orders: int
    first_gap: float  # the median days from a first visit to a second
    long_gap: int  # days, which few finished gaps exceed
    return_rate: float  # the share of visits that another follows within the long gap
    backtest: OutlookBacktest | None  # None if too few customers came back early enough
    # Of the budget's longer horizons, as far as the history allows. An earlier release made none.
    longer_backtests: list[OutlookBacktest] = field(default_factory=list)

    @property
    def backtests(self) -> list[OutlookBacktest]:
        """All of them, the shortest first."""
        return [self.backtest, *self.longer_backtests] if self.backtest else []


@dataclass(frozen=True)
class Recommendation:
    """The setting with the least validation error, and its test error against the others'."""

    kappa: float
    t0: float
    against_lstm: Difference
    against_constant_rho: Difference | None  # None until those trials have ended
    against_simple: Difference | None
    best_simple: str | None
    statement: str  # all this in plain words
    gap_statement: str  # whether the gap matters


@dataclass(frozen=True)
class SweepResults(_Stored):
    """What a sweep recommends: nothing until kappa = 0 and one other kappa have been trained."""

    recommendation: Recommendation | None
    # With the paper's set-up, the first is of its basic model, and this of its topic model.
    topic_recommendation: Recommendation | None = None
