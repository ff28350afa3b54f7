"""What building an event log and an order history have in common.

`TableBuilder` keeps track of which rows are dropped and why, and of what to tell the user.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake.clock import OFFSET, time_text
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import IntakeError, Question, listed, quoted
from eventlens.intake.formats.tabulating import LAYOUT_REASONS, RAGGED, column_names
from eventlens.intake.imported import RESERVED
from eventlens.intake.options import Options, StopOrContinue
from eventlens.intake.raw_table import Field, RawTable, Skipped, TextColumn
from eventlens.intake.report import Message, warning
from eventlens.intake.values.ids import (
    as_customers,
    as_ids,
    doubts_about_names,
    guests_among,
    without_twins,
)
from eventlens.intake.values.times import Times, strays
from eventlens.wording import counted


class TableBuilder:
    """Builds the table of one import. A row is dropped for the first reason that is found."""

    def __init__(self, raw: RawTable) -> None:
        self.raw = raw
        self.messages: list[Message] = []
        self.settings: dict[str, Any] = {}  # Options, as they were worked out.
        self.end = ""
        self.message_column = ""
        self.currency = ""
        self.aside = np.zeros(len(raw), bool)  # Dropped, but in the table until it is settled.
        self._reasons = [""]
        self._reason_of_row = np.zeros(len(raw), np.int8)  # Places in `_reasons`.
        self._faults: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        for row in raw.skipped:
            if row.reason not in LAYOUT_REASONS:
                self._faults[row.reason] += 1
                if row.reason not in self._examples:
                    self._examples[row.reason] = self._describe(row)

    @property
    def kept(self) -> np.ndarray:
        """Which rows have not been dropped so far."""
        return self._reason_of_row == 0

    @property
    def rows(self) -> np.ndarray | slice:
        """Those that the table has."""
        rows = self.kept | self.aside
        return slice(None) if rows.all() else rows

    def dropped_as(self, *reasons: str) -> np.ndarray:
        """Which rows have been dropped for one of these reasons."""
        return np.isin(self._reasons, reasons)[self._reason_of_row]

    def note(self, text: str, *, summary: str | None = None, **advice: Any) -> None:
        """Tell how the files were understood. The arguments are fields of `Message`."""
        self.messages.append(Message(text, summary, **advice))

    def warn(self, text: str, *, summary: str | None = None, **advice: Any) -> None:
        """Ask the user to check something. The arguments are fields of `Message`."""
        self.messages.append(warning(text, summary=summary, **advice))

    def drop(self, rows: np.ndarray, reason: str, fault: Field | None = None) -> None:
        """Drop the marked rows. If they are broken, `fault` is the column to blame."""
        rows = rows & self.kept
        if rows.any():
            self._reason_of_row[rows] = len(self._reasons)
            self._reasons.append(reason)
            if fault:
                self._faults[reason] += int(rows.sum())
                self._examples.setdefault(reason, fault.cite_row(int(rows.argmax())))

    def names(self, column: str, cells: TextColumn, noun: str | None = None) -> TextColumn:
        """Take a column of ids, which no row may lack if it has a `noun`."""
        cells, merged = without_twins(cells)
        if merged:
            rule = (
                f"In {quoted(column)}, spellings that differ only in unseen spaces or Unicode form "
                "are one name"
            )
            self.note(f"{rule}: {listed(merged, 3)}.", summary=f"{rule}.")
        field = Field(column, cells, self.raw)
        self.messages += doubts_about_names(field)
        if noun:
            # A name that stands for nobody is no fault of the file's.
            self.drop(cells.isna() & self.raw.columns[column].notna(), f"no {noun}")
            self.drop(cells.isna(), f"no {noun}", field)
        return cells

    def customers(self, column: str, options: Options) -> TextColumn:
        """Take a column of customers. Those that stand for nobody are blank."""
        written = as_ids(self.raw.columns[column])
        everyone = as_customers(written, guests="")
        if len(everyone.categories) < len(written.categories):
            self.note(f"In {quoted(column)}, names that differ in letter case are one customer.")
        if guests := guests_among(everyone, options.guest):
            self.note(
                f"In {quoted(column)}, nobody is meant by {listed(guests, 5)}.",
                summary=f"Some values of {quoted(column)} stand for nobody.",
                flags="--guest '' keeps them as customers.",
                controls="“Guest” on Upload can keep them as customers.",
            )
        if "0" in everyone.categories:  # A later file may have too few ids to tell by.
            self.settings["guest"] = "0" if "0" in guests else ""
        return everyone.without(guests)

    def times(self, times: Times) -> np.ndarray:
        """Each row's time. Rows without a readable one are dropped."""
        self.messages += times.messages
        self.settings |= times.settings
        values = times.of_rows()
        self.drop(times.field.cells.codes < 0, "no time", times.field)
        self.drop(pd.isna(values), "unreadable time", times.field)
        return values

    def check(self, if_most_fail: StopOrContinue) -> None:
        """Refuse if no row is left, ask if most rows are broken, and else warn of any."""
        kept, failed = int(self.kept.sum()), self._faults.total()
        rows = len(self.raw) + sum(row.reason not in LAYOUT_REASONS for row in self.raw.skipped)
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
            raise IntakeError(f"{quoted(self.raw.name)} has a header, but no rows below it.")
        elif not kept and not self.aside.any():
            raise IntakeError(f"Every row is dropped: {', '.join(self._reasons[1:])}.")

    def table(
        self, columns: Mapping[str, TextColumn | np.ndarray], roles: Roles, times: Times | None
    ) -> pd.DataFrame:
        """The kept rows of `columns`, then of the file's other columns, for slicing."""
        spent = roles.used()
        if len(marker := roles.columns.get("marker", [])) > 1:
            spent -= set(marker)  # The parts of a joined marker stay, to slice by.
        others = {
            name: column
            for name, column in self.raw.columns.items()
            if name not in spent and len(column.categories)
        }
        if isinstance(sequences := columns.get("sequence_id"), TextColumn) and times:
            own = (roles.get("cleared", ""), *marker)
            attributes = {name: cells for name, cells in others.items() if name not in own}
            others |= _of_whole_sequences(attributes, sequences, times)
        if self.message_column:
            others = self._with_messages(others, columns)
        if times and self.kept.any():
            self._review(times)
        if times and (offsets := times.offsets()) is not None:
            columns = {**columns, OFFSET: offsets}
        reserved = [name for name in RESERVED if name not in columns]
        names = column_names([*reserved, *columns, *others])[len(reserved) :]
        rows = self.rows
        cells = (_selected(column, rows) for column in (*columns.values(), *others.values()))
        return pd.DataFrame(dict(zip(names, cells, strict=True)), copy=False)

    def origins(self) -> pd.DataFrame:
        """The `file` and `line` of each kept row."""
        rows = self.rows
        places = {"file": self.raw.files[rows].to_pandas(), "line": self.raw.lines[rows]}
        return pd.DataFrame(places, copy=False)

    def dropped(self) -> pd.DataFrame:
        """`file`, `line` and `reason`, then the row's cells, or its `text` if it has none."""
        rows = np.flatnonzero(self._reason_of_row)
        raw = self.raw.take(rows)
        reasons = TextColumn.from_codes(self._reason_of_row[rows], pa.array(self._reasons))
        names = column_names([*Skipped._fields, *raw.columns])
        cells = [raw.files.to_text(), raw.lines, reasons.to_text(), None]
        cells += [column.to_text() for column in raw.columns.values()]
        parts = [
            pd.DataFrame(dict(zip(names, cells, strict=True))),
            pd.DataFrame(raw.skipped, columns=Skipped._fields),
        ]
        types = dict.fromkeys(names, "str") | {"line": "Int64"}
        parts = [part.reindex(columns=names).astype(types) for part in parts]
        return pd.concat(parts).sort_values(["file", "line"], kind="stable", ignore_index=True)

    def _with_messages(
        self, others: dict[str, TextColumn], main: Iterable[str]
    ) -> dict[str, TextColumn]:
        """The raw messages come first, and keep their column's name unless a main one has it."""
        written = self.message_column
        if written in (*main, *RESERVED):
            self.message_column = column_names([*others, "message"])[-1]
        rest = {name: column for name, column in others.items() if name != written}
        return {self.message_column: self.raw.columns[written]} | rest

    def _review(self, times: Times) -> None:
        """Show the first and the last time beside their text, and warn of stray ones."""
        cells, values = times.field.cells, times.values
        uses = cells[self.kept].uses()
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


def _of_whole_sequences(
    columns: Mapping[str, TextColumn], sequences: TextColumn, times: Times
) -> dict[str, TextColumn]:
    """What only each sequence's first event says, such as a case's region, holds for them all."""
    count = len(sequences.categories)
    rare = {name: it for name, it in columns.items() if count > 1 and it.notna().sum() <= count}
    if not rare:
        return {}
    moments = pd.Series(times.of_rows())
    is_later = (moments > moments.groupby(sequences.codes).transform("min")).to_numpy()
    return {
        name: cells.with_codes(sequences.spread(found.codes, -1))
        for name, cells in rare.items()
        if cells.isna()[is_later].all()
        and not (found := sequences.one_per_group(cells)).mixed.any()
    }


def _selected(column: TextColumn | np.ndarray, rows: np.ndarray | slice) -> Any:
    """These rows, as a column of a table. Text keeps only the values that they use."""
    return column[rows].compact().to_pandas() if isinstance(column, TextColumn) else column[rows]
