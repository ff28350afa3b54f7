"""The marker and the sequence of an event log, which are scored as a pair.

A marker comes again all over the log, and is no state or level. A sequence has several markers.
"""

import re

import numpy as np

from eventlens.intake.columns.choosing import NO_COLUMN, OWN_NAMES, Chooser, Scores
from eventlens.intake.columns.contents import ENOUGH_ROWS, Contents
from eventlens.intake.columns.hints import (
    FAINT,
    LIKELY,
    PLAIN,
    hint,
    names_an_id,
    names_something_else,
)
from eventlens.intake.columns.recognition import (
    CLEARED,
    COMPLETED,
    RAISED,
    STARTED,
    holds,
    key,
    known_as,
)

_STATES = f"{RAISED}|{CLEARED}|{STARTED}|{COMPLETED}"
_LEVELS = "trace|debug|info.*|notice|normal|warn(ing)?|err(or)?|fatal|critical|major|minor|severe"
_LEVELS += "|low|medium|average|high|urgent|success|fail(ure|ed)|alarm|fault|status|system"
_NAMED_LIKE_A_STATE = re.compile("typ|stat|etat|estado|^event$|^action$")
# What a form says for a column whose header does not: markers are words more often than not.
_AS_MARKER = {"words": 0, "code": -0.35, "email": -0.55, "whole": -1.1}
_AS_SEQUENCE = {"words": 1.2, "code": 1.25, "email": 1.25, "whole": 0.85}
_CONTRADICTED = PLAIN + 1.5  # Contents that lose this much outweigh any header.
_HOPELESS = -4.2
_FINALISTS, _MOST_STAGES = 6, 4


def choose_log_columns(chooser: Chooser, *, by_owner: bool) -> None:
    """With `by_owner`, a host or an unnamed column may be the sequence, and not only a case."""
    if chooser.layout and chooser.layout.marker:
        chooser.columns.setdefault("marker", known_as(chooser.layout.marker, chooser.free()))
    markers = {name: _as_marker(chooser, name) for name in chooser.candidates("marker")}
    markers = _finalists(chooser, "marker", markers)
    sequences = {it: _as_sequence(chooser, it, by_owner) for it in chooser.candidates("sequence")}
    sequences = _finalists(chooser, "sequence", sequences)
    if "sequence" not in chooser.columns:
        sequences[NO_COLUMN] = 0
    beside = {
        marker: {
            name: score + _together(chooser, marker, name)
            for name, score in sequences.items()
            if name != marker or not name
        }
        for marker in markers
    }
    readings = {name: markers[name] + max(beside[name].values()) for name in markers}
    chooser.choose("marker", readings | {NO_COLUMN: -np.inf})
    chooser.choose("sequence", beside.get(chooser.name_of("marker"), sequences), "owner")


def is_a_process(markers: Contents, sequences: Contents) -> bool:
    """Whether the sequences are cases, which mostly begin with the same marker."""
    usual = markers.cells.uses().max(initial=0) / len(markers.cells)
    if not sequences.is_local or usual >= 0.5 or usual ** (sequences.values - 1) > 0.02:
        return False
    for step in (1, -1):  # The newest row may come first.
        _, firsts = np.unique(sequences.cells.codes[::step], return_index=True)
        if markers.cells[::step][firsts].uses().max(initial=0) > 0.7 * len(firsts):
            return True
    return False


def _finalists(chooser: Chooser, role: str, scores: Scores) -> Scores:
    if role in chooser.columns:
        return {chooser.name_of(role): 0}
    names = sorted((it for it in scores if scores[it] > _HOPELESS), key=lambda it: -scores[it])
    coarse = chooser.coarse(name for name in names[:_FINALISTS] if scores[name] > -0.5)
    return {
        name: scores[name] - (1 if name in coarse and chooser.hint(name, role) < LIKELY else 0)
        for name in names[:_FINALISTS]
    }


def _as_marker(chooser: Chooser, name: str) -> float:
    held, score = chooser[name], chooser.hint(name, "marker")
    if name in OWN_NAMES.values():
        return score or -np.inf
    if not score and (names_something_else(name) or hint(name, "sequence") >= PLAIN):
        return -np.inf
    if score < LIKELY and hint(name, "owner") >= LIKELY:
        score = FAINT + 0.1 * hint(name, "owner")  # As in a cascade among users or sites.
    elif not score and (held.repeats < 0.2 or held.values < 2):
        return -np.inf
    elif score < LIKELY:
        score += _AS_MARKER.get(held.form, 0)
    if names_an_id(name):  # A name says more than its code.
        score -= 0.3
    says_little = held.fill < 0.5 or held.is_constant
    if held.never_repeats or (names_an_id(name) and not held.repeats and held.values > 3):
        score -= 1.5 if held.form == "words" else _CONTRADICTED  # Messages have templates.
    elif held.form in ("flag", "date", "clock") or says_little or _numbers_occurrences(held):
        score -= _CONTRADICTED
    if held.values <= 6 and holds(held.cells, _LEVELS, 0.99):
        return score - 2.25
    return min(score, -4) if _is_state(chooser, name) else score


def _numbers_occurrences(held: Contents) -> bool:
    """Whether each value is an id that only the few rows of one alarm share."""
    is_id = held.form != "words" and held.values >= ENOUGH_ROWS
    return is_id and held.is_local and held.cells.uses().max() <= _MOST_STAGES


def _is_state(chooser: Chooser, name: str) -> bool:
    """Whether the column says at which stage each row is, of something that another one names."""
    held = chooser[name]
    if not 1 < held.values <= _MOST_STAGES or not holds(held.cells, rf"{_STATES}|\d", 0.99):
        return False
    others = [it for it in chooser.free() if it != name and hint(it, "sequence") < PLAIN]
    is_named = held.form != "whole" and _NAMED_LIKE_A_STATE.search(key(name))
    return any(
        (is_named and hint(it, "marker")) or _takes_turns(held, chooser[it]) for it in others
    )


def _takes_turns(states: Contents, owner: Contents) -> bool:
    earlier, later = (states.cells.codes[rows] for rows in owner.neighbours)
    by_chance = (1 - 1 / states.values) ** len(earlier)
    return by_chance < 0.02 and owner.form in _AS_MARKER and bool(np.mean(earlier != later) > 0.9)


def _as_sequence(chooser: Chooser, name: str, by_owner: bool) -> float:
    held, hinted = chooser[name], chooser.hint(name, "sequence")
    if name in OWN_NAMES.values():
        return hinted or -np.inf
    times = chooser.of("time")
    if hinted >= PLAIN and (chooser.layout or (times and times.form == "list")):
        return hinted  # A row may be a whole sequence.
    if held.never_repeats or held.fill < 0.5:
        return -np.inf
    if hinted >= LIKELY:
        return hinted + (1.35 if hinted >= PLAIN else 0.35)
    if by_owner and hint(name, "owner") >= LIKELY:
        return LIKELY + 0.1 * hint(name, "owner")
    is_claimed = names_something_else(name) or hint(name, "marker") >= LIKELY
    if not by_owner or is_claimed or held.values < 2 or held.repeats < 0.3:
        return -np.inf
    is_number = held.may_be_a_measure or (held.form == "whole" and held.values == 2)
    if is_number and not names_an_id(name) and not held.is_local:
        return -np.inf
    if holds(held.cells, f"{_LEVELS}|{_STATES}", 0.99):
        return -np.inf
    # No case takes up much of a log, and few have a single event.
    uses = held.cells.uses()
    is_case = held.is_local and uses.max() < 0.4 * uses.sum() and np.median(uses) > 1
    score = _AS_SEQUENCE[held.form] + (1 + 0.1 * held.values / len(held.cells) if is_case else 0)
    if hinted or not chooser.is_familiar:
        return score
    if hint(name, "marker"):
        return -np.inf
    is_code = held.form in ("code", "email") and len(held.cells) >= ENOUGH_ROWS
    if is_code or names_an_id(name) or (is_case and held.form == "whole"):
        return score
    return 0.5 if is_case and held.values >= ENOUGH_ROWS else -np.inf  # So close to none, it asks.


def _together(chooser: Chooser, marker: str, sequence: str) -> float:
    """What speaks for or against the two as a pair."""
    if not marker or not sequence or len(chooser.columns.get("marker", [])) > 1:
        return 0
    markers, sequences = chooser[marker], chooser[sequence]
    is_named = max(chooser.hint(sequence, "sequence"), hint(sequence, "owner")) >= LIKELY
    if sequences.fixes(markers) or (not is_named and markers.fixes(sequences)):
        return -_CONTRADICTED
    return 1.75 if is_a_process(markers, sequences) else 0
