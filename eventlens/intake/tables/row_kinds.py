"""Rows that are not what they seem: the start of an activity, or a view among purchases."""

import re
from collections.abc import Callable, Iterator
from functools import cache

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
from eventlens.intake.tables.statuses import NO, YES
from eventlens.intake.values.ids import look_alike

EVERY_KIND = "*"
_MOST_KINDS = 60
_LIFECYCLES = "lifecycletransition lifecycle transition eventlifecycle"
# What counts, and what only says more about the same event.
_RAISED = (
    "raised?|firing|problem|active|set|triggered|alarm|alm|open(ed)?|critical|major|minor|warning"
    "|gekommen|kommt|apparition"
)
_CLEARED = (
    "clear(ed)?|resolved|recover(y|ed)|ok|closed?|ack(nowledged)?|rtn|inactive|gegangen|geht"
    "|quittiert|disparition"
)
_STAGES = ((COMPLETED, STARTED), (_RAISED, _CLEARED))
_SAMPLED_ROWS = 200_000
_BEHAVIOURS = (
    "eventtype eventname event behavior behaviour behaviortype behaviourtype action actiontype "
    "interaction interactiontype ereignis ereignistyp aktion evenement typedevenement evento "
    "tipodeevento accion"
)
_MAYBE_BEHAVIOURS = "type kind activity activitytype metric typ tipo"
_PURCHASE_FLAGS = "purchased ispurchased ispurchase bought isbought"
_THING = "([ _]?(product|item|order|page|detail|content|category|list|promotion|screen|ad))*[ _]?"
_BOUGHT = (
    f"(ecommerce|completed?|in[ _]app)?{_THING}(purchased?s?|buy|bought|ordered){_THING}"
    "|transaction|orders?|order[ _]?(completed|placed)|(completed|placed)[ _]?order"
    "|(ge)?kauft?|bestell(t|ung)|achat|achetée?|commande|compra(d[oa])?|pedido"
)
_VIEWED = (
    f"{_THING}(view(ed|s)?|click(ed|s)?){_THING}|pv|impression|detail|browse"
    "|ansicht|angesehen|klick|vue?|clic|vist[ao]"
)
_CARTED = (
    f"{_THING}((add|remove|view|in den|ajout|añad|agreg).*)?"
    "(cart(s|ed)?|basket|wishlist|warenkorb|panier|carrito)([ _](add|remove).*)?"
    "|product[ _](added|removed)"
)
_ACCOUNTED = "sales?|payment|charge|refund|return"  # These are left to the statuses.
_BROWSED = f"{_VIEWED}|{_CARTED}|fav(ou?rite)?|search"


def is_of_kinds(name: str) -> bool:
    named = re.search("statu[st]|^etat|^estado|level|severity|priority|message", key(name))
    return bool(named or known_as(f"{_LIFECYCLES} {_BEHAVIOURS}", [name]))


def keep_one_stage(
    ledger: Ledger,
    roles: Roles,
    options: Options,
    sequences: Coded,
    markers: Coded,
    times: np.ndarray,
) -> None:
    """An activity counts when it is complete, and an alarm when it is raised."""
    doubtful, turns = [], cache(lambda: _Turns(sequences, markers, times))
    for name, cells in _few_valued(ledger.sheet, roles):
        named = bool(known_as(_LIFECYCLES, [name]))
        paired = 0.0
        for counting, other in _STAGES:
            main, rest = _values(cells, counting), _values(cells, other)
            if main and rest:
                first, last = (rest, main) if counting == COMPLETED else (main, rest)
                paired = max(paired, turns().share(cells, first, last, main))
            if main and (paired > 0.6 or (named and (rest or counting == COMPLETED))):
                usual = main if named else _values(cells, other, False)
                _keep(ledger, name, several(options.row_kind) or usual, blanks=True)
                _warn_of_lost_markers(ledger, markers)
                return
        if (named and len(cells.categories) > 1) or paired >= 0.5 or _alternates(cells, turns):
            doubtful.append(name)
    for name in doubtful[:1] if options.row_kind is None else ():
        ledger.warnings.append(
            f"Every row counts as an event, whether its {quoted(name)} is "
            f"{listed(ledger.sheet.columns[name].categories, 5)}. If these are stages of one, "
            "choose (--row-kind)."
        )
    _keep_as_told(ledger, roles, options)


def keep_purchases(ledger: Ledger, roles: Roles, options: Options) -> None:
    columns = dict(_few_valued(ledger.sheet, roles))
    for name, cells in columns.items():
        if bought := _purchases(name, cells):
            return _keep(ledger, name, several(options.row_kind) or bought, blanks=False)
    for name, cells in columns.items() if options.row_kind is None else ():
        kinds, named = cells.categories, bool(known_as(_BEHAVIOURS, [name]))
        maybe = named or bool(known_as(_MAYBE_BEHAVIOURS, [name]))
        browsed = [bool(_values(cells, each)) for each in (_VIEWED, _CARTED)]
        numbered = len(kinds) > 1 and maybe and holds(cells, r"\d")
        unknown = named and len(kinds) > 1 and not holds(cells, _ACCOUNTED, 0.99)
        if all(browsed) or (named and (any(browsed) or numbered)):
            raise _which_are_purchases(name, kinds)
        if unknown and key(name).endswith("type") and _repeats_items(ledger.sheet, roles, cells):
            raise _which_are_purchases(name, kinds)
        if unknown or numbered or (maybe and any(browsed)):
            ledger.warnings.append(
                f"Every row counts as a purchase, whether its {quoted(name)} is "
                f"{listed(kinds, 5)}. If some are not, choose (--row-kind)."
            )
    return _keep_as_told(ledger, roles, options)


def _purchases(name: str, cells: Coded) -> list[str]:
    """The values that say "bought", if the column says what kind of row each is."""
    if known_as(_PURCHASE_FLAGS, [name]) and holds(cells, f"{YES}|{NO}", 0.99):
        return _values(cells, YES)
    if _values(cells, _BROWSED):
        return _values(cells, f"{_BOUGHT}|sale")
    return (
        _values(cells, _BOUGHT)
        if known_as(_BEHAVIOURS, [name]) and cells.categories[1:].size
        else []
    )


def _which_are_purchases(name: str, kinds: pd.Index) -> Question:
    return Question(
        f"{quoted(name)} seems to say what kind of row each is: {listed(kinds)}. Which are "
        "purchases?",
        "row_kind",
        {kind: f"Only {quoted(kind)}" for kind in kinds[:8]} | {EVERY_KIND: "All of them"},
    )


def _repeats_items(sheet: Sheet, roles: Roles, kinds: Coded) -> bool:
    """Whether a customer has one item under several kinds, as on the way to buying it."""
    whose = [sheet.columns[roles[role]] for role in ("customer", "item") if role in roles]
    pairs = coded.glue(whose[0][:_SAMPLED_ROWS], whose[-1][:_SAMPLED_ROWS], "/")
    return bool(coded.one_per_group(pairs, kinds[:_SAMPLED_ROWS])[1].any())


class _Turns:
    """The rows of each marker in each sequence, in order of time."""

    def __init__(self, sequences: Coded, markers: Coded, times: np.ndarray) -> None:
        pairs = sequences.codes.astype(np.int64) * (len(markers.categories) + 1) + markers.codes
        self.order = np.lexsort((times, pairs))
        self.goes_on = np.diff(pairs[self.order]) == 0

    def share(self, cells: Coded, first: list[str], last: list[str], main: list[str]) -> float:
        """How often `last` follows `first`: always for stages, and less for separate outcomes."""
        opens, closes = (cells.isin(values)[self.order] for values in (first, last))
        uses, counts = coded.uses(cells), cells.categories.isin(main)
        most = max(uses[counts].sum(), uses[cells.categories.isin(first + last)].max())
        return float(np.sum(opens[:-1] & closes[1:] & self.goes_on) / most)


def _alternates(cells: Coded, turns: Callable[[], _Turns]) -> bool:
    """Two words that come in turn are stages, in whatever language."""
    if len(cells.categories) != 2 or len(cells) < 4:
        return False
    one, other = ([value] for value in cells.categories)
    return any(turns().share(cells, *pair, one) > 0.9 for pair in ((one, other), (other, one)))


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
