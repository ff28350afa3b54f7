"""The account of one import: which rows are dropped and why, and what to tell the user."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.errors import IntakeError, Question, counted, quoted
from eventlens.intake.formats.header import column_names
from eventlens.intake.formats.tabulating import LAYOUT_REASONS, RAGGED
from eventlens.intake.options import MostRowsFail
from eventlens.intake.roles import Roles
from eventlens.intake.sheet import Field, Sheet, Skipped
from eventlens.intake.values import ids
from eventlens.intake.values.times import Times


class Ledger:
    """A row is dropped for the first reason that is found."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.notes: list[str] = []
        self.warnings: list[str] = []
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
        field = Field(column, cells, self.sheet)
        self.warnings += ids.doubts(field)
        if noun:
            self.drop(cells.codes < 0, f"no {noun}", field)
        return cells

    def times(self, times: Times) -> np.ndarray:
        self.notes += times.notes
        self.warnings += times.warnings
        values = times.of_rows()
        self.drop(times.field.cells.codes < 0, "no time", times.field)
        self.drop(pd.isna(values), "unreadable time", times.field)
        return values

    def check(self, if_most_fail: MostRowsFail) -> None:
        kept, failed = int(self.kept.sum()), self._faults.total()
        rows = len(self.sheet) + sum(row.reason not in LAYOUT_REASONS for row in self.sheet.skipped)
        if failed:
            reason, count = self._faults.most_common(1)[0]
            cause = (
                f"{failed:,} of {counted(rows, 'row')} cannot be used. The main cause is "
                f"“{reason}” ({counted(count, 'row')}), such as {self._examples[reason]}."
            )
            if not kept:
                raise IntakeError(cause)
            if 2 * failed > rows and if_most_fail == "stop":
                answer = f"Go on with the {counted(kept, 'row')} left"
                raise Question(cause, "if_most_fail", {"continue": answer})
            self.warnings.insert(0, cause)
        elif not rows:
            raise IntakeError(f"{quoted(self.sheet.name)} has a header, but no rows below it.")
        elif not kept:
            raise IntakeError(f"Every row is dropped: {', '.join(self._reasons[1:])}.")

    def table(self, columns: Mapping[str, Coded | np.ndarray], roles: Roles) -> pd.DataFrame:
        """The kept rows of `columns`, then of the file's other columns, for slicing."""
        spent = roles.used() - set(roles.columns.get("marker", [])[1:] and roles.columns["marker"])
        others = {
            name: column
            for name, column in self.sheet.columns.items()
            if name not in spent and len(column.categories)
        }
        # Whatever is called order_number breaks ties in time, so no other column may be.
        names = column_names([*columns, "order_number", *others])
        del names[len(columns)]
        rows = slice(None) if self.kept.all() else self.kept
        cells = (coded.select(column, rows) for column in (*columns.values(), *others.values()))
        return pd.DataFrame(dict(zip(names, cells, strict=True)), copy=False)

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

    def _describe(self, row: Skipped) -> str:
        example = f"{quoted(row.text)} (line {row.line:,} of {quoted(row.file)})"
        if row.reason == RAGGED:
            example += ", which has more or fewer cells than the header"
        return example
