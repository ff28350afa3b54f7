"""One table's roles while they are being given out: what is taken, and what is in doubt."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce

from eventlens.intake.columns.contents import Contents, Form, contents_of
from eventlens.intake.columns.hints import LIKELY, MAIN_ROLES, PLAIN, hint
from eventlens.intake.columns.layouts import Layout
from eventlens.intake.columns.recognition import holds_moments, known_as
from eventlens.intake.raw_table import RawTable

NO_COLUMN = ""
NAMES: tuple[Form, ...] = ("whole", "code", "words", "email")  # The forms that an id may have.
OWN_NAMES = {"sequence": "sequence_id", "marker": "marker"}  # These always have their role.
_CLOSE = 0.8  # Scores that differ by less are a question, unless a header settles it.
_MOST_ANSWERS = 3
_MOST_UNHINTED = 80  # columns that are looked into without a hint from their header

Scores = dict[str, float]  # By column.


@dataclass
class Chooser:
    """A column's score for a role is its header's hint, plus or minus what its contents show."""

    raw: RawTable
    layout: Layout | None
    columns: dict[str, list[str]]  # An empty list says that a role has no column.
    doubts: dict[str, list[str]] = field(default_factory=dict)  # A role -> its likeliest columns.
    guessed: list[str] = field(default_factory=list)  # The roles that no header suggested.

    def __getitem__(self, name: str) -> Contents:
        return contents_of(self.raw.columns[name])

    def name_of(self, role: str) -> str:
        """The role's first column, or `NO_COLUMN`."""
        return next(iter(self.columns.get(role, [])), NO_COLUMN)

    def of(self, role: str) -> Contents | None:
        """The contents of the role's first column, if it has one by now."""
        return self[name] if (name := self.name_of(role)) else None

    @cached_property
    def is_familiar(self) -> bool:
        """Whether the headers are in known words. If so, one that suggests nothing counts less."""
        best = (max(hint(name, role) for role in MAIN_ROLES) for name in self.raw.columns)
        return sum(hinted >= LIKELY for hinted in best) >= 2

    @cached_property
    def when(self) -> Contents | None:
        """The time with all its pieces, once they are chosen."""
        pieces = [*self.columns.get("time", []), *self.columns.get("time_of_day", [])]
        return reduce(Contents.with_, map(self.__getitem__, pieces)) if pieces else None

    @cached_property
    def has_clock(self) -> bool:
        """Whether the time, once it is chosen, says more than the day."""
        return bool(self.when and holds_moments(self.when.cells))

    def free(self) -> list[str]:
        """The columns that have no role yet."""
        taken = {name for names in self.columns.values() for name in names}
        return [name for name in self.raw.columns if name not in taken]

    def hint(self, name: str, role: str) -> float:
        """What the header suggests. A known export's own column is ahead of any other."""
        if name == OWN_NAMES.get(role):
            return 4 * PLAIN
        own = known_as(self.layout.names.get(role, ""), self.raw.columns) if self.layout else []
        return PLAIN + 1 + 0.1 / (1 + own.index(name)) if name in own else hint(name, role)

    def candidates(self, role: str, forms: Iterable[Form] = NAMES) -> Scores:
        """The free columns that have one of the forms, or a plain header, with their hints."""
        found = {}
        for place, name in enumerate(self.free()):
            hinted = self.hint(name, role)
            is_plain = hinted >= PLAIN and len(self.raw.columns[name].categories) > 0
            is_plain = is_plain or name == OWN_NAMES.get(role)
            if is_plain or ((hinted or place < _MOST_UNHINTED) and self[name].form in forms):
                found[name] = hinted
        return found

    def choose(self, role: str, scores: Mapping[str, float], also_hinted_as: str = "") -> None:
        """Give the role to the best column, if that scores above `NO_COLUMN`, or else above 0.

        Unless its header makes it likely, a close rival that reads differently leaves a doubt.
        """
        if role in self.columns:
            return
        scores = {NO_COLUMN: 0, **scores}
        best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
        self.columns[role] = [best] if best else []
        hinted = max(self.hint(best, role), self.hint(best, also_hinted_as or role))
        if not best or hinted >= LIKELY:
            return
        shown = [best]
        for name in others:
            is_twin = name and any(it and self[name].is_twin_of(self[it]) for it in shown)
            if scores[name] > scores[best] - _CLOSE and not is_twin:
                shown.append(name)
        if shown[1:]:
            self.doubts[role] = shown[:_MOST_ANSWERS]
        if not hinted:
            self.guessed.append(role)

    def coarse(self, names: Iterable[str]) -> set[str]:
        """Those of the columns that only group another of them, as towns group customers."""
        held = {name: self[name] for name in names}
        return {
            name
            for name, groups in held.items()
            for finer in held.values()
            if finer.values > 1.05 * groups.values and not finer.may_be_a_measure
            if finer.fixes(groups)
        }
