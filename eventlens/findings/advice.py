"""What would help a log in which no edge passes."""

import pandas as pd

from eventlens.wording import counted

_FEW_EVENTS_PER_MARKER = 50
_MANY_TIES = 0.2
_SHORT_SEQUENCES = 3


def what_would_help(log: pd.DataFrame, together: int, may_cross: bool) -> list[str]:
    """The likeliest obstacles first. `may_cross` is for streams that have no topology yet."""
    typical = round(log.groupby("marker", observed=True).size().median())
    length = len(log) / log["sequence_id"].nunique()
    ties = log.duplicated(["sequence_id", "time"]).mean()
    advice = {
        f"Finer times. {ties:.0%} of the events share a time with an earlier one of their "
        "sequence, and a tie shows no direction.": ties > _MANY_TIES,
        f"Longer sequences. They average {length:.1f} events, so few events follow another. "
        "Check the sequence column, or split at a longer pause.": length < _SHORT_SEQUENCES,
        f"Fewer, broader markers. The typical marker has {counted(typical, 'event')}, and an edge "
        "needs a dozen or so that it explains.": typical < _FEW_EVENTS_PER_MARKER,
        f"A log of the shared cause. {counted(together, 'link')} showed no direction, as when "
        "something unlogged sets off both markers.": together > 0,
        "A topology, on the Train page, if an event on one host can cause one on its "
        "neighbour.": may_cross,
        "A longer stretch of the log. If that finds nothing either, these markers probably do not "
        "trigger each other.": True,
    }
    return [text for text, applies in advice.items() if applies]
