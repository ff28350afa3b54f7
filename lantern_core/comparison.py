"""Which edges differ between two fitted logs by more than noise."""

import pandas as pd

from lantern_core.analysis.strengths import differences
from lantern_core.data.reading import DataError
from lantern_core.model import Model


def compare_networks(
    first: Model, first_events: pd.DataFrame, second: Model, second_events: pd.DataFrame
) -> pd.DataFrame:
    """Each edge that is linked in either model, with its strength in either log: source, target,
    first, second, q_value, differs. The surest difference comes first.

    An edge is measured in both logs by the model that has it, so two fits of one log never
    differ. It is the stronger in that model's log by selection alone, so the correction counts
    every candidate that could have been selected.
    """
    if not first.markers["marker"].isin(second.markers["marker"]).any():
        raise DataError("The two logs have no marker in common, so they share no edge.")
    forth = first.strengths(first_events).against(first.strengths(second_events))
    back = second.strengths(second_events).against(second.strengths(first_events))
    back = back.rename(columns={"first": "second", "second": "first"})
    both = pd.concat([forth, back]).sort_values("p_value", ascending=False, kind="stable")
    candidates = max(len(first.edges), len(second.edges))
    return differences(both.drop_duplicates(["source", "target"]), candidates)
