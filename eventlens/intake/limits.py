"""How large input may be. Every limit is checked before the memory is spent."""

from typing import NamedTuple

from eventlens.intake.errors import IntakeError


class Limit(NamedTuple):
    """The most that input may have of something, and the unit in words."""

    most: int
    unit: str

    def check(self, amount: int, subject: str) -> None:
        """Refuse an amount above the limit. `subject` starts the message."""
        if amount > self.most:
            raise self.refusal(subject)

    def refusal(self, subject: str) -> IntakeError:
        """The error which says that `subject` is over this limit."""
        return IntakeError(f"{subject} is over the limit of {self.most:,} {self.unit}.")


FILE = Limit(4_000_000_000, "bytes")
UNPACKED = Limit(4_000_000_000, "bytes when unpacked")
# Real data packs to about a tenth. A small file must not cost gigabytes before it is refused.
EXPANSION = Limit(200, "times its packed size. If it is sound, unpack it yourself")
HARMLESS_SIZE = 30_000_000  # bytes, up to which any expansion will do
FILES = Limit(1_000, "files")
NESTING = Limit(3, "archives inside one another")
ROWS = Limit(100_000_000, "rows")
COLUMNS = Limit(2_000, "columns")
CELLS = Limit(1_000_000_000, "cells")
CELL = Limit(100_000, "characters in a cell")
LINE = Limit(16_000_000, "bytes in a line")
BROKEN_ROWS = Limit(1_000_000, "rows that are empty or do not fit the header")
# Workbooks and JSON arrays are held in memory whole, at many times their size.
DOCUMENT = Limit(1_000_000_000, "bytes for a workbook or a JSON array, unpacked")
SHEET_CELLS = Limit(100_000_000, "cells in a table, the empty ones between them included")


def check_shape(rows: int, columns: int, subject: str) -> None:
    """Refuse a table with too many rows, columns or cells. `subject` starts the message."""
    COLUMNS.check(columns, subject)
    ROWS.check(rows, subject)
    CELLS.check(rows * columns, subject)
