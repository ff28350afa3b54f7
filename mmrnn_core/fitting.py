"""A whole fit: the chosen model, the models that it is judged against, and the ranker.

To follow one, read `fit`, and then:

1. `models/preparation.py`: from the table to orders, their split and their columns
2. `models/recurrent/training.py`: building a network, and the epochs that train it
3. `models/recurrent/network.py`: the paper's equations; `own_items/network.py` for the default
4. `evaluation/errors.py`: its errors on held-out orders, beside the baselines'
5. `models/ranker/training.py`: from predicted shares to the chance of each item
6. `models/new_items/training.py`: the items that a customer has never bought
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
import torch

from eventlens_base import progress
from eventlens_base.progress import OnProgress
from eventlens_base.storage import Checkpoint
from mmrnn_core.config import Config
from mmrnn_core.data.fees import Fees, without_items
from mmrnn_core.data.orders import Split
from mmrnn_core.evaluation.baskets import NextOrders, backtest, evaluate_ranker
from mmrnn_core.evaluation.errors import HeldOut, Score, fit_and_score, stage_name
from mmrnn_core.evaluation.new_items import backtest_new_items, evaluate_new_items
from mmrnn_core.model import Model
from mmrnn_core.models import LSTM, named
from mmrnn_core.models.new_items.offers import NewItems
from mmrnn_core.models.new_items.training import fit_new_items
from mmrnn_core.models.predictor import HasKappa, Predictor, offered
from mmrnn_core.models.preparation import Prepared, encode_table, training_seconds
from mmrnn_core.models.ranker.training import RankerTraining
from mmrnn_core.results import Comparison, DataSize, ModelError, Results

_PREPARING = "Preparing the orders"
_RANKING = "Training the next-basket ranker"
_MEASURING = "Measuring next baskets"
_PREPARATION_SHARE = 0.08  # of the progress bar; the rest is divided once the data is known


def fit(
    table: pd.DataFrame,
    config: Config = Config(),
    *,
    device: str | torch.device = "cpu",
    on_progress: OnProgress | None = None,
    checkpoint: Path | None = None,
) -> Model:
    """Fit a model to order lines, and measure it on held-out orders beside the baselines.

    Args:
        table: A row for each line of an order, with the columns customer_id, order_id, time and
            item, and perhaps category. A time is a date, or a number of days.
        config: What to fit.
        device: Where to train, such as "cpu" or "cuda".
        on_progress: Called with a `Progress` as the fit goes on. Raise in it to cancel.
        checkpoint: A folder for finished epochs. Given the same one again, the fit resumes. On
            the CPU, it ends as an unbroken one would have.

    Returns:
        The fitted model, with its results.

    Raises:
        DataError: If the table cannot be used, saying why.
    """
    config = replace(config, level=config.level or "item")
    with progress.reporting(on_progress, _PREPARING):
        with progress.part(0, _PREPARATION_SHARE, _PREPARING):
            prepared, encoded = encode_table(table, config)
        with progress.part(_PREPARATION_SHARE, 1):
            stages = progress.stages(_stage_costs(prepared))

        chosen, scores = _fit_models(prepared, torch.device(device), checkpoint, stages)
        # The ranker has no part in the curve, so it keeps the curve orders to learn from.
        for_ranker = replace(prepared, split=Split.of(prepared.orders, config.held_out))
        ranker = RankerTraining(for_ranker, encoded, chosen, torch.device(device))
        with stages[_RANKING]:
            measured = ranker.to_measure()
        with stages[_MEASURING]:
            with progress.part(0, 0.3):
                ranking, calibration = evaluate_ranker(measured, encoded, prepared.split.test)
            with progress.part(0.3, 0.75):
                proposer, scorer = ranker.to_use(measured)
            del measured
            with progress.part(0.75, 0.9):
                names = encoded.items[: len(prepared.catalogue.items)]
                new_items, rounds = fit_new_items(
                    encoded.orders, proposer.market, names, config.seed
                )

            fees = Fees.of(table, config.set_aside, config.keep)
            held_out = HeldOut.of(prepared.orders, prepared.split)
            fading = offered(chosen, HasKappa)
            results = Results(
                data=_data_size(prepared, len(encoded.items)),
                model=config.model,
                architecture=prepared.architecture,
                kappa=float(fading.kappa) if fading else None,
                errors=[
                    ModelError(name, it.validation_error, it.error) for name, it in scores.items()
                ],
                comparisons=_comparisons(config.model, scores, held_out),
                best_simple=min(named("average"), key=lambda name: scores[name].validation_error),
                ranking=ranking,
                calibration=calibration,
                new_items=None if config.as_of else evaluate_new_items(rounds, config.seed),
                fees=list(fees.items),
            )
            by_gap = _error_by_gap(scores, held_out)
            model = Model(config, results, by_gap, proposer, scorer, new_items, fees)
            if config.as_of is None:
                return model
            with progress.part(0.9, 1):
                return _backtested(model, new_items, without_items(table, fees.items), config.as_of)


def _backtested(model: Model, new_items: NewItems, table: pd.DataFrame, as_of: str) -> Model:
    """The model, with the results of its forecasts as of that day against the later orders."""
    later, weights = NextOrders.of(table, as_of, model.results.data.level), new_items.weights
    baseline = replace(model, _new_items=replace(new_items, weights=weights.of_best_sellers))
    with progress.part(0, 0.6):
        baskets = backtest(model.next_baskets(table, as_of=as_of), later)
    with progress.part(0.6, 1):
        offers, sellers = (
            it.new_items(table, as_of=as_of) for it in progress.each([model, baseline])
        )
    tested = backtest_new_items(offers, sellers, weights, later)
    return replace(model, results=replace(model.results, backtest=baskets, new_items=tested))


def _contestants(config: Config) -> list[Config]:
    """The chosen model first, then each baseline that it is not already."""
    covered = {config.model, LSTM} if config.is_plain_lstm else {config.model}
    baselines = [name for name in named("baseline", "average") if name not in covered]
    return [config, *(replace(config, model=name, learn_kappa=False) for name in baselines)]


def _stage_costs(prepared: Prepared) -> dict[str, float]:
    """About how many seconds each stage after the preparation takes, by its name."""
    orders, lines = prepared.orders, prepared.orders.baskets.nnz
    models = {
        stage_name(config): training_seconds(len(orders), prepared.components, config)
        for config in _contestants(prepared.config)
    }
    ranker = 0.2 + min(lines * 1e-4, 10) + lines * 7e-7
    return models | {_RANKING: ranker, _MEASURING: ranker / 2}


def _fit_models(
    prepared: Prepared,
    device: torch.device,
    folder: Path | None,
    stages: Mapping[str, AbstractContextManager[None]],
) -> tuple[Predictor, dict[str, Score]]:
    """The chosen model, and its score and each baseline's by name. `folder` keeps their epochs."""
    config, orders = prepared.config, prepared.orders
    lines = orders.baskets.indptr, orders.baskets.indices, orders.baskets.data
    histories = orders.starts, orders.days, prepared.split.train_lengths
    checkpoint = Checkpoint(folder, config, *histories, *lines)
    predictors, scores = {}, {}
    for contestant in _contestants(config):
        with stages[stage_name(contestant)]:
            [(predictor, score, _)] = fit_and_score(prepared, [contestant], device, checkpoint)
        predictors[contestant.model], scores[contestant.model] = predictor, score
    if config.is_plain_lstm:
        scores[LSTM] = scores[config.model]
    return predictors[config.model], scores


def _data_size(prepared: Prepared, items: int) -> DataSize:
    return DataSize(
        customers=len(prepared.orders.customers),
        orders=len(prepared.orders),
        items=items,
        level=prepared.level,
        pooled=bool(prepared.catalogue.items["column"].duplicated().any()),
        test_orders=len(prepared.split.test),
        validation_orders=len(prepared.split.validation),
    )


def _comparisons(chosen: str, scores: dict[str, Score], held_out: HeldOut) -> list[Comparison]:
    return [
        Comparison(name, **asdict(held_out.compare(scores[chosen].errors, score.errors)))
        for name, score in scores.items()
        if name != chosen
    ]


def _error_by_gap(scores: dict[str, Score], held_out: HeldOut) -> pd.DataFrame:
    lstm = scores[LSTM].all_errors
    curves = {name: held_out.by_gap(it.all_errors, lstm) for name, it in scores.items()}
    return pd.concat(curves, names=["model"]).reset_index("model").reset_index(drop=True)
