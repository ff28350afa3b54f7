"""The account of one import: which rows are dropped and why, and what to tell the user."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from eventlens.intake import sheet as coded
from eventlens.intake.clock import OFFSET, time_text
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import IntakeError, Question, counted, listed, quoted
from eventlens.intake.formats.tabulating import LAYOUT_REASONS, RAGGED, column_names
from eventlens.intake.imported import RESERVED
from eventlens.intake.options import MostRowsFail
from eventlens.intake.report import Message, warning
from eventlens.intake.sheet import Coded, Field, Sheet, Skipped
from eventlens.intake.values import ids
from eventlens.intake.values.times import Times

# MERGED strays
# Times far from all others, such as the year 1900 for "unknown".

_YEAR = np.timedelta64(365, "D")


def strays(values: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Mark the distinct times, used so often, that a long silence parts from the bulk."""
    dated = values.dtype.kind == "M"
    used = np.flatnonzero(uses)
    order = used[np.argsort(values[used])]
    times, below = values[order], np.cumsum(uses[order])
    found = np.zeros(len(values), bool)
    if len(times) < 3 or (not dated and below[-1] < 10):
        return found
    # Plain numbers are often delays, whose tail is long by nature.
    share, factor = (0.25, 3) if dated else (0.05, 20)
    few = max(1, int(share * below[-1]))
    low, high = np.searchsorted(below, [few, below[-1] - few - 1], side="right")
    bulk = (times[high] - times[min(low, high)]) / (1 - 2 * share)
    if not bulk and not dated:
        return found
    silences = np.flatnonzero(
        np.diff(times) > (max(factor * bulk, 2 * _YEAR) if dated else factor * bulk)
    )
    for place in silences:
        if place < low:
            found[order[: place + 1]] = True
        elif place >= high:
            found[order[place + 1 :]] = True
    return found


# MERGED ledger
# The account of one import: which rows are dropped and why, and what to tell the user.


class Ledger:
    """A row is dropped for the first reason that is found."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.messages: list[Message] = []
        self.settled: dict[str, Any] = {}  # Options, as they were worked out.
        self.end = ""
        self._reasons = [""]
        self._verdicts = np.zeros(len(sheet), np.int8)  # Places in `_reasons`.
        self._faults: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        for row in sheet.skipped:
            if row.reason not in LAYOUT_REASONS:
                self._faults[row.reason] += 1
                if row.reason not in self._examples:
                    self._examples[row.reason] = self._describe(row)

    @property
    def kept(self) -> np.ndarray:
        return self._verdicts == 0

    def note(self, text: str, *, summary: str | None = None, **advice: Any) -> None:
        """Tell how the files were understood. The arguments are fields of `Message`."""
        self.messages.append(Message(text, summary, **advice))

    def warn(self, text: str, *, summary: str | None = None, **advice: Any) -> None:
        """Ask the user to check something. The arguments are fields of `Message`."""
        self.messages.append(warning(text, summary=summary, **advice))

    def drop(self, rows: np.ndarray, reason: str, fault: Field | None = None) -> None:
        """`fault` is the column to blame, where the rows are broken and not merely unwanted."""
        rows = rows & self.kept
        if rows.any():
            self._verdicts[rows] = len(self._reasons)
            self._reasons.append(reason)
            if fault:
                self._faults[reason] += int(rows.sum())
                self._examples.setdefault(reason, fault.cite_row(int(rows.argmax())))

    def names(self, column: str, cells: Coded, noun: str | None = None) -> Coded:
        """Take a column of ids, which no row may lack if it has a `noun`."""
        cells, merged = ids.without_twins(cells)
        if merged:
            rule = (
                f"In {quoted(column)}, spellings that differ only in unseen spaces or Unicode form "
                "are one name"
            )
            self.note(f"{rule}: {listed(merged, 3)}.", summary=f"{rule}.")
        field = Field(column, cells, self.sheet)
        self.messages += ids.doubts(field)
        if noun:
            self.drop(cells.codes < 0, f"no {noun}", field)
        return cells

    def times(self, times: Times) -> np.ndarray:
        self.messages += times.messages
        self.settled |= times.settled
        values = times.of_rows()
        self.drop(times.field.cells.codes < 0, "no time", times.field)
        self.drop(pd.isna(values), "unreadable time", times.field)
        return values

    def count_shared(self, columns: Mapping[str, Coded | np.ndarray], once: bool) -> None:
        """Drop the rows that an earlier file has too, or else warn of them."""
        files, times = self.sheet.files, np.asarray(columns["time"])
        if len(files.categories) < 2:
            return
        # Only a time that several files have can be shared, which spares most of the work.
        rows = self.kept
        for name in [name for name in ("order_id", "time") if name in columns]:
            column = columns[name]
            groups = column[rows] if isinstance(column, pd.Categorical) else Coded(times[rows])
            rows[rows] = coded.spread(groups, coded.one_per_group(groups, files[rows])[1], False)
        suspects = pd.DataFrame({name: column[rows] for name, column in columns.items()})
        rows[rows] = _repeated(suspects, files.codes[rows])
        if once:
            self.drop(rows, "also in an earlier file")
        elif rows.any():
            self.warn(
                f"The files share {counted(rows.sum(), 'row')}, which count twice.",
                flags="If the exports overlap, count them once (--count-once).",
                controls="If the exports overlap, choose “Count once” on Upload.",
            )

    def check(self, if_most_fail: MostRowsFail) -> None:
        kept, failed = int(self.kept.sum()), self._faults.total()
        rows = len(self.sheet) + sum(row.reason not in LAYOUT_REASONS for row in self.sheet.skipped)
        if failed:
            reason, count = self._faults.most_common(1)[0]
            counts = (
                f"{failed:,} of {counted(rows, 'row')} cannot be used. The main cause is "
                f"“{reason}” ({counted(count, 'row')})"
            )
            cause = f"{counts}, such as {self._examples[reason]}."
            if not kept:
                raise IntakeError(cause)
            if 2 * failed > rows and if_most_fail == "stop":
                answer = f"Go on with the {counted(kept, 'row')} left"
                raise Question(cause, "if_most_fail", {"continue": answer})
            self.messages.insert(0, warning(cause, summary=f"{counts}."))
        elif not rows:
            raise IntakeError(f"{quoted(self.sheet.name)} has a header, but no rows below it.")
        elif not kept:
            raise IntakeError(f"Every row is dropped: {', '.join(self._reasons[1:])}.")

    def table(
        self, columns: Mapping[str, Coded | np.ndarray], roles: Roles, times: Times | None
    ) -> pd.DataFrame:
        """The kept rows of `columns`, then of the file's other columns, for slicing."""
        spent = roles.used() - set(roles.columns.get("marker", [])[1:] and roles.columns["marker"])
        others = {
            name: column
            for name, column in self.sheet.columns.items()
            if name not in spent and len(column.categories)
        }
        if times:
            self._review(times)
            if (offsets := times.offsets()) is not None:
                columns = {**columns, OFFSET: offsets}
        reserved = [name for name in RESERVED if name not in columns]
        names = column_names([*reserved, *columns, *others])[len(reserved) :]
        rows = slice(None) if self.kept.all() else self.kept
        cells = (coded.select(column, rows) for column in (*columns.values(), *others.values()))
        return pd.DataFrame(dict(zip(names, cells, strict=True)), copy=False)

    def origins(self) -> pd.DataFrame:
        rows = slice(None) if self.kept.all() else self.kept
        places = {"file": self.sheet.files[rows], "line": self.sheet.lines[rows]}
        return pd.DataFrame(places, copy=False)

    def dropped(self) -> pd.DataFrame:
        """`file`, `line` and `reason`, then the row's cells, or its `text` if it has none."""
        rows = np.flatnonzero(self._verdicts)
        sheet = self.sheet.take(rows)
        reasons = np.array(self._reasons, object)[self._verdicts[rows]]
        names = column_names([*Skipped._fields, *sheet.columns])
        cells = [sheet.files, sheet.lines, reasons, [None] * len(rows), *sheet.columns.values()]
        parts = [
            pd.DataFrame(dict(zip(names, cells, strict=True))),
            pd.DataFrame(sheet.skipped, columns=Skipped._fields),
        ]
        types = dict.fromkeys(names, "str") | {"line": "Int64"}
        parts = [part.reindex(columns=names).astype(types) for part in parts]
        return pd.concat(parts).sort_values(["file", "line"], kind="stable", ignore_index=True)

    def _review(self, times: Times) -> None:
        """Show the first and the last time beside their text, and warn of stray ones."""
        cells, values = times.field.cells, times.values
        uses = coded.uses(cells[self.kept])
        used = np.flatnonzero(uses)
        ends = dict.fromkeys(used[[values[used].argmin(), values[used].argmax()]])
        texts = {end: times.field.written(int((cells.codes == end).argmax())) for end in ends}
        read = {end: time_text(pd.Index(values[[end]])[0]) for end in ends}
        for end in ends:
            if values[end] != times.local[end]:
                read[end] += " UTC"
        if all(read[end] == texts[end].replace("T", " ") for end in ends):
            note = f"The first and last time, as written: {listed(texts.values())}."
        else:
            shown = [f"{quoted(texts[end])} is {read[end]}" for end in ends]
            note = f"The first and last time: {', and '.join(shown)}."
        self.note(note, summary="", topic="time span")
        stray = strays(values, uses)
        if stray.any():
            far = f"lies far from the others ({counted(uses[stray].sum(), 'such row')})."
            self.warn(
                f"A stray time: {times.field.cite(stray)} {far}",
                summary=f"A stray time {far}",
                flags="If it stands for “unknown”, leave it out with a slice (--since, --until).",
                controls="If it stands for “unknown”, leave it out with a slice, on Data sets.",
                topic="stray time",
            )
        self.end = time_text(pd.Index(values[(uses > 0) & ~stray]).max())

    def _describe(self, row: Skipped) -> str:
        example = f"{quoted(row.text)} (line {row.line:,} of {quoted(row.file)})"
        if row.reason == RAGGED:
            example += ", which has more or fewer cells than the header"
        return example


def _repeated(rows: pd.DataFrame, files: np.ndarray) -> np.ndarray:
    """The rows that an earlier file has too. A row that one file has twice is two rows."""
    same = rows.groupby(list(rows), sort=False, dropna=False).ngroup().to_numpy()
    turn = pd.Series(same).groupby([same, files]).cumcount()
    return pd.DataFrame({"same": same, "turn": turn}).duplicated().to_numpy()
