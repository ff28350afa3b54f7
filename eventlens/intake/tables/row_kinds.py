"""Rows that are not what they seem: the start of an activity, or a view among purchases."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.columns.contents import holds
from eventlens.intake.columns.names import COMPLETED, STARTED, key, known_as
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.options import Options, several
from eventlens.intake.sheet import Sheet
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.values.ids import look_alike

EVERY_KIND = "*"
_MOST_KINDS = 60
_LIFECYCLES = "lifecycletransition lifecycle transition eventlifecycle"
# What counts, and what only says more about the same event.
_STAGES = (
    (COMPLETED, STARTED),
    (
        "raised?|firing|problem|active|set|triggered|alarm|open(ed)?",
        "clear(ed)?|resolved|recover(y|ed)|ok|closed?|ack(nowledged)?",
    ),
)
_BEHAVIOURS = (
    "eventtype eventname event behavior behaviour behaviortype behaviourtype action actiontype "
    "interaction interactiontype"
)
_BOUGHT = (
    "([a-z]+[ _])?purchased?s?|buy|bought|transaction|orders?|ordered|sale|kauf|achat|compra"
    "|order[ _]?(completed|placed)|(completed|placed)[ _]?order"
)
_BROWSED = (
    r"(.*[ _])?(page)?(view(ed|s)?|click(ed|s)?|cart(s|ed)?|wishlist)([ _].*)?|pv|fav(ou?rite)?"
    r"|add(ed)?[ _-]?to[ _-]?(cart|basket)|impression|detail|search|browse|ansicht|warenkorb|panier"
)


def is_of_kinds(name: str) -> bool:
    named = re.search("status|level|severity|priority|message", key(name))
    return bool(named or known_as(f"{_LIFECYCLES} {_BEHAVIOURS}", [name]))


def keep_one_stage(
    ledger: Ledger, roles: Roles, options: Options, sequences: Coded, markers: Coded
) -> None:
    """An activity counts when it is complete, and an alarm when it is raised."""
    for name, cells in _few_valued(ledger.sheet, roles):
        named = bool(known_as(_LIFECYCLES, [name]))
        for counting, other in _STAGES:
            main, rest = coded.rows_matching(cells, counting), coded.rows_matching(cells, other)
            if main.any() and (named or (rest.any() and _paired(sequences, markers, main, rest))):
                usual = _values(cells, counting) if named else _values(cells, other, False)
                _keep(ledger, name, several(options.row_kind) or usual, blanks=True)
                _warn_of_lost_markers(ledger, markers)
                return
        if named and len(cells.categories) > 1 and options.row_kind is None:
            ledger.warnings.append(
                f"Every row counts as an event, whether its {quoted(name)} is "
                f"{listed(cells.categories, 5)}. If these are stages of one, choose (--row-kind)."
            )
    _keep_as_told(ledger, roles, options)


def keep_purchases(ledger: Ledger, roles: Roles, options: Options) -> None:
    columns = dict(_few_valued(ledger.sheet, roles))
    for name, cells in columns.items():
        named = known_as(_BEHAVIOURS, [name]) and len(cells.categories) > 1
        if (bought := _values(cells, _BOUGHT)) and (named or holds(cells, _BROWSED, 0)):
            return _keep(ledger, name, several(options.row_kind) or bought, blanks=False)
    for name in known_as(_BEHAVIOURS, columns) if options.row_kind is None else ():
        kinds = columns[name].categories
        coded_kinds = key(name).endswith("type") or holds(columns[name], r"\d")
        if holds(columns[name], _BROWSED, 0) or (len(kinds) > 1 and coded_kinds):
            raise Question(
                f"{quoted(name)} seems to say what kind of row each is: {listed(kinds)}. Which are "
                "purchases?",
                "row_kind",
                {kind: f"Only {quoted(kind)}" for kind in kinds[:8]} | {EVERY_KIND: "All of them"},
            )
    return _keep_as_told(ledger, roles, options)


def _few_valued(sheet: Sheet, roles: Roles) -> Iterator[tuple[str, Coded]]:
    """The columns without a role that may hold kinds, those named like it first."""
    for name in dict.fromkeys(
        [*known_as(f"{_LIFECYCLES} {_BEHAVIOURS}", sheet.columns), *sheet.columns]
    ):
        if name not in roles.used() and len(sheet.columns[name].categories) <= _MOST_KINDS:
            yield name, sheet.columns[name]


def _values(cells: Coded, pattern: str, matching: bool = True) -> list[str]:
    texts = coded.text_array(look_alike(cells.categories))
    return list(cells.categories[coded.matches(texts, rf"({pattern})\.?") == matching])


def _paired(sequences: Coded, markers: Coded, main: np.ndarray, rest: np.ndarray) -> bool:
    """Whether the two stages come in turn, and are not two outcomes of separate events."""
    pairs = sequences.codes.astype(np.int64) * (len(markers.categories) + 1) + markers.codes
    counts = pd.DataFrame({"main": main, "rest": rest}).groupby(pairs).sum()
    return bool(counts.min(axis="columns").sum() >= 0.6 * counts.max(axis="columns").sum())


def _keep_as_told(ledger: Ledger, roles: Roles, options: Options) -> None:
    if (wishes := several(options.row_kind)) in ([], [EVERY_KIND]):
        return None
    for name, cells in _few_valued(ledger.sheet, roles):
        if cells.categories.str.casefold().isin([wish.casefold() for wish in wishes]).any():
            return _keep(ledger, name, wishes, blanks=False)
    raise IntakeError(f"No column says that a row is of the kind {listed(wishes)}.")


def _keep(ledger: Ledger, name: str, kinds: list[str], blanks: bool) -> None:
    if EVERY_KIND in kinds:
        return
    cells = ledger.sheet.columns[name]
    wanted = cells.categories.str.casefold().isin([kind.casefold() for kind in kinds])
    if not wanted.any():
        raise IntakeError(f"{quoted(name)} holds {listed(cells.categories)}, not {listed(kinds)}.")
    if (others := ~coded.spread(cells, wanted, blanks)).any():
        ledger.drop(others, "another kind of row")
        rest = listed(cells.categories[~wanted]) or "blank"
        ledger.notes.append(
            f"Only rows whose {quoted(name)} is {listed(cells.categories[wanted])} count, not "
            f"{rest}. --row-kind chooses others, or * for all."
        )


def _warn_of_lost_markers(ledger: Ledger, markers: Coded) -> None:
    lost = markers.categories[(coded.uses(markers[ledger.kept]) == 0) & (coded.uses(markers) > 0)]
    if len(lost):
        ledger.warnings.append(f"No row of the kind that counts is left of {listed(lost, 5)}.")
