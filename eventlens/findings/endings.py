"""A file's open sequences and the backtest of their ends, in sentences and as a table."""

from typing import TYPE_CHECKING

import pandas as pd

from eventlens.charts.clock import Clock
from eventlens.wording import Finding, counted

if TYPE_CHECKING:
    from lantern_core.analysis.endings import Backtest

_FAIR_COVERAGE = 0.7, 0.9  # of an 80% interval


def open_count(count: int, sequences: int, has_common_clock: bool) -> str:
    """How many of a file's `sequences` are open, and by what that is judged."""
    amount = f"{count:,}" if count else "None"
    text = f"{amount} of {counted(sequences, 'sequence')} {'are' if count > 1 else 'is'} likelier"
    if has_common_clock:
        return f"{text} open than over, by the last step and the silence up to the file’s end."
    return (
        f"{text} to go on than not, by the last step alone. The run’s sequences share no clock, so "
        "no silence is known, and each is read as of its own last event."
    )


def backtest_finding(backtest: "Backtest | None", dated: bool) -> Finding:
    """How well the ends were predicted in this `backtest`, beside the better baseline."""
    if backtest is None:
        return Finding(
            "The end times are untested: too few sequences were open at earlier cuts of the run’s "
            "log.",
            False,
        )
    clock = Clock.suiting(dated, backtest.error)
    own, best = (clock.worded(it / clock.size) for it in (backtest.error, backtest.baseline_error))
    rival = f"the {best} of the median remaining time by last step"
    if backtest.by_last_step_less_silence < backtest.by_last_step:
        rival += ", less the silence"
    is_ahead = backtest.high is not None and backtest.high < 0
    if backtest.low is None:
        verdict = f"beside {rival}. Too few were open to tell which is better"
    elif is_ahead:
        verdict = f"clearly less than {rival}"
    else:
        verdict = (
            f"clearly more than {rival}" if backtest.low > 0 else f"no clear change from {rival}"
        )
    text = (
        f"At {counted(backtest.cuts, 'cut')} of the run’s log, the predicted end was off by {own} "
        f"on average, {verdict}. The 80% interval held {backtest.coverage:.0%} of the ends"
    )
    least, most = _FAIR_COVERAGE
    if backtest.coverage < least:
        return Finding(f"{text}, so it is too narrow.", False)
    return Finding(f"{text}, so it is wide." if backtest.coverage > most else f"{text}.", is_ahead)


def backtest_errors(backtest: "Backtest") -> pd.DataFrame:
    """The `error` of each `method` in this `backtest`."""
    errors = {
        "This table": backtest.error,
        "Median remaining time by last step": backtest.by_last_step,
        "The same, less the silence so far": backtest.by_last_step_less_silence,
    }
    return pd.DataFrame(errors.items(), columns=["method", "error"])


def listing_note(backtest: "Backtest") -> str:
    """How well the `backtest` told open sequences from finished ones, and what its errors cover."""
    return (
        f"Over those cuts, {backtest.went_on:,} of the {backtest.listed:,} listed sequences did go "
        f"on, and the list missed {backtest.missed:,}. The errors are of "
        f"{backtest.scored:,} that were listed, went on and were seen to end. A sequence counts "
        "once at each cut, and nothing after a cut was used to predict at it."
    )
