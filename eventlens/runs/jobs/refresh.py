"""Later orders that join a run's history, with no retraining. The run's own data never changes."""

from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime

import pandas as pd

from eventlens.intake import Imported, Report
from eventlens.intake.imported import NOT_GOODS, THIN
from eventlens.runs.files import StoreError
from eventlens.runs.home import new_id
from eventlens.runs.run import Run
from mmrnn_core.data.calendar import is_dated, local_times
from mmrnn_core.data.joining import append_lines, join_orders

_LINES, _REFRESHES = "later_orders.parquet", "refreshes.parquet"


@dataclass(frozen=True)
class Refresh:
    id: str
    added: str  # when, in ISO
    files: str
    first_day: str
    last_day: str
    lines: int  # those that the history lacked
    orders: int
    known_orders: int  # those that it had already
    customers: int
    new_customers: int
    days_missing: int  # between the history's last day and the files' first
    dropped: int  # rows, such as returns
    warnings: str  # of the reader, one to a line


def last_day(table: pd.DataFrame, report: Report) -> str | None:
    """The shop's own date at the end of its files, which a slice's last order may lie before."""
    if not is_dated(table):
        return None
    last = table["time"].max()
    quiet = max(report.end or last, last) - last
    return str((pd.Timestamp(local_times(table).max()) + quiet).date())


def reading_warnings(report: Report) -> list[str]:
    """Without those that are advice on training."""
    return [warning for warning in report.warnings if not warning.startswith((THIN, NOT_GOODS))]


def refreshes(run: Run) -> list[Refresh]:
    """Oldest first."""
    stored = run.read_table(_REFRESHES)
    return [] if stored is None else [Refresh(*row) for row in stored.itertuples(index=False)]


def history(run: Run) -> tuple[pd.DataFrame, str | None]:
    """All the orders that a run knows, and the last day that they cover."""
    table, later = run.dataset.table(), run.read_table(_LINES)
    day = last_day(table, run.dataset.report)
    if day is None or later is None:
        return table, day
    return append_lines(table, later), max(day, *(each.last_day for each in refreshes(run)))


def with_history(run: Run, imported: Imported) -> tuple[pd.DataFrame, str, Refresh]:
    """The history with the files' orders, each once; its last day; and what the files added."""
    (known, known_until), new = history(run), imported.table
    whole = join_orders(known, new)
    first, until = pd.Timestamp(local_times(new).min()).normalize(), last_day(new, imported.report)
    assert known_until and until, "only tables with dates can be joined"
    orders = _count_orders(whole) - _count_orders(known)
    refresh = Refresh(
        id=new_id(),
        added=datetime.now(UTC).isoformat(timespec="seconds"),
        files=", ".join(imported.report.files),
        first_day=str(first.date()),
        last_day=until,
        lines=len(whole) - len(known),
        orders=orders,
        known_orders=_count_orders(new) - orders,
        customers=new["customer_id"].nunique(),
        new_customers=whole["customer_id"].nunique() - known["customer_id"].nunique(),
        days_missing=max(0, (first - pd.Timestamp(known_until)).days - 1),
        dropped=len(imported.dropped),
        warnings="\n".join(reading_warnings(imported.report)),
    )
    return whole, max(known_until, until), refresh


def add_refresh(run: Run, imported: Imported) -> Refresh:
    """Store the files' orders. Files that bring nothing new change nothing."""
    with run.claimed():
        whole, _, refresh = with_history(run, imported)
        if refresh.lines:
            _store(run, whole.iloc[run.dataset.report.kept :], [*refreshes(run), refresh])
    return refresh


def undo_refresh(run: Run, refresh_id: str) -> None:
    """Only the latest can go, as a later one does not hold the orders that it shared with it."""
    with run.claimed():
        stored, lines = refreshes(run), run.read_table(_LINES)
        if lines is None or stored[-1].id != refresh_id:
            raise StoreError("That upload is no longer the latest, so nothing was removed.")
        _store(run, lines.iloc[: -stored[-1].lines], stored[:-1])


def _store(run: Run, lines: pd.DataFrame, kept: list[Refresh]) -> None:
    listing = pd.DataFrame(map(asdict, kept), columns=[each.name for each in fields(Refresh)])
    with run.changing():
        for name, table in ((_LINES, lines), (_REFRESHES, listing)):
            if kept:
                run.write_table(name, table)
            else:
                run.remove(name)


def _count_orders(table: pd.DataFrame) -> int:
    return int((~table.duplicated(["customer_id", "order_id"])).sum())
