"""Finding the sequences of a log that stand behind an edge."""

import pandas as pd

import lantern_core

_SEQUENCES_EXPLAINED = 30
_EXCERPT_ENDS = 3


def examples(
    model: lantern_core.Model, log: pd.DataFrame, source: str, target: str, count: int = 8
) -> pd.DataFrame:
    """Sequences where `target` follows `source`, those that the model puts down to it first."""

    def events_of(marker: str) -> pd.DataFrame:
        return log.loc[log["marker"] == marker, ["sequence_id", "time"]].sort_values("time")

    causes = events_of(source).assign(start=lambda table: table["time"])
    pairs = pd.merge_asof(
        events_of(target), causes, on="time", by="sequence_id", allow_exact_matches=False
    ).dropna()
    pairs = pairs.drop_duplicates("sequence_id").sort_index().head(_SEQUENCES_EXPLAINED)
    pairs = pairs.astype({"sequence_id": str}).assign(delay=pairs["time"] - pairs["start"])

    explained = model.causes(log[log["sequence_id"].isin(pairs["sequence_id"])])
    explained = explained.astype({"sequence_id": str})
    by_edge = explained[(explained["parent"] == source) & (explained["marker"] == target)]
    chances = by_edge.drop_duplicates(["sequence_id", "time"])[
        ["sequence_id", "time", "probability"]
    ]
    best = pairs.merge(chances, how="left").sort_values("probability", ascending=False).head(count)

    def excerpt(sequence: str, start: object, end: object) -> str:
        times = explained["time"]
        inner = (explained["sequence_id"] == sequence) & (times > start) & (times < end)
        names = [source, *explained.loc[inner, "marker"], target]
        if len(names) > 2 * _EXCERPT_ENDS + 1:
            names[_EXCERPT_ENDS:-_EXCERPT_ENDS] = [f"({len(names) - 2 * _EXCERPT_ENDS:,} more)"]
        return ", ".join(names)

    excerpts = [excerpt(row.sequence_id, row.start, row.time) for row in best.itertuples()]
    return best.assign(excerpt=excerpts)[["sequence_id", "delay", "probability", "excerpt"]]
