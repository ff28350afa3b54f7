"""Finding the places in a log where an edge is at work."""

import pandas as pd

import lantern_core

_SEQUENCES_EXPLAINED = 30
_EVENTS_EXPLAINED = 100_000
_EXCERPT_ENDS = 3


def examples(
    model: lantern_core.Model, log: pd.DataFrame, source: str, target: str, count: int = 8
) -> pd.DataFrame:
    """Where `target` follows `source`: sequence_id, time, delay, probability, excerpt.

    Those that the model puts down to the edge come first, from as many sequences as there are.
    """
    pairs = _pairs(log, source, target)
    if pairs.empty:
        return pairs.reindex(columns=["sequence_id", "time", "delay", "probability", "excerpt"])
    ids = pairs["sequence_id"].drop_duplicates().head(_SEQUENCES_EXPLAINED)
    part = log[log["sequence_id"].isin(ids)].sort_values("time", kind="stable")
    if len(part) > _EVENTS_EXPLAINED:
        part = part[part["time"] >= pairs["start"].min()].head(_EVENTS_EXPLAINED)
    explained = model.causes(part).astype({"sequence_id": str})
    by_edge = explained[(explained["parent"] == source) & (explained["marker"] == target)]
    place = ["sequence_id", "time"]
    pairs = _pairs(explained, source, target).drop_duplicates(place)
    pairs = pairs.merge(by_edge.drop_duplicates(place)[[*place, "probability"]], how="left")
    pairs = pairs.sort_values(["probability", "delay"], ascending=[False, True])
    pairs = pairs.assign(
        unlikely=pairs["probability"].isna(), turn=pairs.groupby("sequence_id").cumcount()
    )
    best = pairs.sort_values(["unlikely", "turn"], kind="stable").head(count)

    def excerpt(sequence: str, start: object, end: object) -> str:
        times = explained["time"]
        inner = (explained["sequence_id"] == sequence) & (times > start) & (times < end)
        names = [source, *explained.loc[inner, "marker"], target]
        if len(names) > 2 * _EXCERPT_ENDS + 1:
            names[_EXCERPT_ENDS:-_EXCERPT_ENDS] = [f"({len(names) - 2 * _EXCERPT_ENDS:,} more)"]
        return ", ".join(names)

    excerpts = [excerpt(row.sequence_id, row.start, row.time) for row in best.itertuples()]
    return best[[*place, "delay", "probability"]].assign(excerpt=excerpts)


def _pairs(log: pd.DataFrame, source: str, target: str) -> pd.DataFrame:
    """Each event of `target`, with the `start` of the last `source` before it in its sequence."""
    causes, effects = (
        log.loc[log["marker"] == marker, ["sequence_id", "time"]].sort_values("time")
        for marker in (source, target)
    )
    causes["start"] = causes["time"]
    pairs = pd.merge_asof(effects, causes, on="time", by="sequence_id", allow_exact_matches=False)
    return pairs.assign(delay=pairs["time"] - pairs["start"]).dropna()
