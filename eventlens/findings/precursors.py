"""What warns of a target, in the sentences that the command and the tab share."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from eventlens.charts.clock import Clock
from eventlens.intake.clock import time_text
from eventlens.periods import on_file_clock
from eventlens.wording import Finding, counted, percent

if TYPE_CHECKING:
    from lantern_core import Precursors

_FEW_FAILURES = 10
_NO_NOTICE = 0.01  # of the horizon
CHANCE_REASONS = {
    "rate": "the usual rate of failures",
    "timing": "the target’s own timing",
    "storms": "storms and busy times",
    "rhythm": "a daily or weekly rhythm",
}


def span_text(span: float, dated: bool) -> str:
    """A `span` of the log's own unit, or of seconds if it is `dated`, in words."""
    return Clock.suiting(dated, 0).worded(span)


def precursor_finding(found: "Precursors") -> Finding:
    """The best rule beside chance and the best single marker, or that nothing beats chance."""
    rules, single, dated = found.rules, found.best_single, found.dated
    task = f"“{found.target}” within {span_text(found.within, dated)}"
    failures = int(found.failures["is_later"].sum())
    if rules.empty:
        parts = [f"Nothing beats chance as a warning of {task}."]
        if found.lead >= found.within:
            parts.append("The horizon is no longer than one round of the log’s checks.")
        elif single is None:
            parts.append("No marker came that shortly before two of the earlier failures.")
        else:
            parts.append(f"The best single marker, “{single['markers']}”, {_record(single)}.")
    else:
        best = rules.iloc[0]
        window = "" if pd.isna(best["window"]) else f" within {span_text(best['window'], dated)}"
        verb = "beats" if len(rules) == 1 else "beat"
        parts = [
            f"{counted(len(rules), 'rule')} {verb} chance as a warning of {task}.",
            f"“{best['markers']}”{window} {_record(best)}, with a median lead of "
            f"{span_text(best['median_lead'], dated)}.",
        ]
        if single is not None and single["markers"] == best["markers"]:
            parts.append("It is also the best single marker.")
        elif single is not None:
            parts.append(f"The best single marker, “{single['markers']}”, {_record(single)}.")
        if best["median_lead"] < _NO_NOTICE * found.within:
            parts.append(
                "So short a lead may be the failure itself beginning: ask for a least lead."
            )
    if failures < _FEW_FAILURES:
        parts.append(f"With only {failures} failures to score on, these figures are rough.")
    return Finding(" ".join(parts), not rules.empty)


def cut_on_file_clock(found: "Precursors", log: pd.DataFrame) -> pd.Timestamp | float | None:
    """The time from which rules were scored, as the file of the `log` would write it."""
    return None if found.cut is None else on_file_clock(pd.Series([found.cut]), log).iloc[0]


def counting_note(found: "Precursors", log: pd.DataFrame) -> str:
    """On which part of the `log` the rules were chosen and scored, and what counted."""
    cut = ""
    if (time := cut_on_file_clock(found, log)) is not None:
        cut = time_text(pd.Timestamp(time).floor("s") if found.dated else float(f"{time:.10g}"))
    later = int(found.failures["is_later"].sum())
    earlier = counted(len(found.failures) - later, "failure")
    parts = [
        f"Rules were chosen on the {earlier} up to {cut}, and scored on the {later:,} after that."
        if cut
        else f"The sequences all start at one time, so rules were chosen on the {earlier} of a "
        f"random part of them, and scored on the {later:,} of the rest."
    ]
    if math.isinf(found.quiet):
        parts.append("Nothing in a sequence counts after its failure.")
    else:
        quiet = span_text(found.quiet, found.dated)
        parts.append(f"Events of the target up to {quiet} apart are one failure.")
    if found.is_polled:
        parts.append("The log’s checks run in rounds, within which their order means nothing.")
    if found.lead:
        parts.append(f"A warning must come at least {span_text(found.lead, found.dated)} ahead.")
    return " ".join(parts)


def _record(rule: pd.Series) -> str:
    warned = (
        f"warned of {round(rule['recall'] * rule['failures']):,} of {rule['failures']:,} failures"
    )
    if not rule["warnings"]:
        return f"raised no warning that could be judged, and {warned}"
    right = rule["warnings"] - rule["false_warnings"]
    return (
        f"was right in {right:,} of {counted(rule['warnings'], 'warning')} "
        f"({percent(rule['precision'])}, against {percent(rule['chance_precision'])} by chance), "
        f"and {warned}"
    )
