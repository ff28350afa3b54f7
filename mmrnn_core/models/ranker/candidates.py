"""The items worth scoring for a next order: the customer's own, and the best new ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eventlens_base.ragged import chunks, offsets_of
from mmrnn_core.data.catalogue import Catalogue, Encoded
from mmrnn_core.data.orders import Orders
from mmrnn_core.models.predictor import Predictor
from mmrnn_core.models.ranker.habits import find_habits
from mmrnn_core.models.ranker.popularity import FOLDS, POPULARITY_FEATURES

NEW_ITEMS = 20  # the model's best new items for each customer
BEST_SELLERS = 10  # always candidates
_SHORTLIST = 3000  # new items come from this many best sellers
_CHUNK_LINES = 400_000


@dataclass(frozen=True)
class Candidates:
    """One row for each candidate item of each sequence."""

    sequences: np.ndarray
    items: np.ndarray
    predicted: np.ndarray  # the model's share of the order for this item
    features: pd.DataFrame

    def ranks(self, scores: np.ndarray) -> np.ndarray:
        """Each row's place among its sequence's candidates, from 0. Ties go to popular items."""
        order = np.lexsort([-self.features["popularity"].to_numpy(), -scores, self.sequences])
        return np.argsort(order) - offsets_of(np.bincount(self.sequences))[self.sequences]


@dataclass(frozen=True)
class Proposer:
    """Finds candidates and their features, from earlier orders only."""

    catalogue: Catalogue
    predictor: Predictor
    popularity: np.ndarray  # [folds, items + 1, features]
    typical_gap: float  # stands in for the median gap of a customer with one order

    def chunks(
        self, orders: Orders, sequences: np.ndarray, lengths: np.ndarray
    ) -> list[np.ndarray]:
        """Groups of sequences small enough to be proposed for at once."""
        prediction_cost = 50 + len(self.catalogue.columns) // 50
        return chunks(orders.lines(sequences, lengths) + prediction_cost, _CHUNK_LINES)

    def propose(
        self, encoded: Encoded, history: Orders, gaps: np.ndarray | None, new_items: int = NEW_ITEMS
    ) -> Candidates:
        """Candidates for the order `gaps` days after each sequence; by default, its median gap."""
        usual_gaps = history.median_gaps(self.typical_gap)
        gaps = usual_gaps if gaps is None else gaps
        owners, own_items, of_item, of_customer = find_habits(history, gaps, usual_gaps)
        prediction = self.predictor.predict_last(encoded.pooled(history).with_next(gaps))

        known = len(self.catalogue.items)
        sold = np.full(len(encoded.items), 0.5)  # an unseen item counts as half a sale
        sold[:known] = self.catalogue.items["orders"]
        by_column = np.bincount(self.catalogue.items["column"], sold[:known], encoded.width)
        in_column = sold / by_column.clip(1)[encoded.columns]

        shortlist = np.argsort(-sold[:known], kind="stable")
        shortlist = shortlist[: max(_SHORTLIST, 2 * new_items)]
        scores = prediction[:, encoded.columns[shortlist]] * in_column[shortlist].astype(np.float32)
        places = pd.Index(shortlist).get_indexer(own_items)
        owned = owners[places >= 0], places[places >= 0]
        new_sequences, new_places = _best_new(scores, owned, new_items)

        sequences = np.concatenate([owners, new_sequences])
        items = np.concatenate([own_items, shortlist[new_places]])
        columns = encoded.columns[items]
        shares = prediction[sequences, columns]
        popularity = self.popularity[history.customers[sequences] % FOLDS, items.clip(max=known)]
        features = {
            **{name: np.pad(own, (0, len(new_places))) for name, own in of_item.items()},
            **{name: values[sequences] for name, values in of_customer.items()},
            **dict(zip(POPULARITY_FEATURES, popularity.T, strict=True)),
            # Relative to the population's, so that it does not give away an item's training count.
            "log_probability": np.log(
                (shares + 1e-6) / (self.catalogue.population[columns] + 1e-6)
            ),
        }
        table = pd.DataFrame(features, dtype=np.float32)
        return Candidates(sequences, items, shares * in_column[items], table)


def _best_new(
    scores: np.ndarray, owned: tuple[np.ndarray, np.ndarray], count: int
) -> tuple[np.ndarray, ...]:
    """Rows and columns of each row's best scores, and of the best sellers, that are not owned."""
    scores[owned] = -1
    count = min(count, scores.shape[1])
    chosen = np.zeros(scores.shape, dtype=bool)
    np.put_along_axis(chosen, np.argpartition(-scores, count - 1)[:, :count], True, axis=1)
    chosen[:, :BEST_SELLERS] = True
    chosen[owned] = False
    return np.nonzero(chosen)
