"""The orders that a run knows: its own, and the later exports that were added to them.

The run's own data never changes. Each refresh stores the lines that it adds, and the places of
those that it replaces, so that it can be undone.
"""

from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd

from eventlens.intake import Imported, Report
from eventlens.intake.raw_table import TextColumn
from eventlens.intake.values.ids import spelt_like
from eventlens.runs.dataset import new_id
from eventlens.runs.files import StoreError
from eventlens.runs.run import Run
from mmrnn_core.data.exports import find_overlap, in_columns_of
from mmrnn_core.data.guests import without_personal_data
from mmrnn_core.data.item_names import named_by_code
from mmrnn_core.data.returns import is_foreign_return, net_of_returns
from mmrnn_core.data.table import (
    WRONG_YEAR,
    append_lines,
    count_orders,
    is_dated,
    is_purchase,
    is_return,
    local_times,
    quantities,
    stray_lines,
)

_LINES, _REPLACED = "later_orders.parquet", "replaced_orders.parquet"
_REFRESHES = "refreshes.parquet"


@dataclass(frozen=True)
class Refresh:
    """One upload of later orders, in counts."""

    id: str
    added: str  # when, in ISO
    files: str
    first_day: str
    last_day: str
    lines: int  # those that it stores, with returns and guests' orders
    orders: int  # those that the history lacked
    known_orders: int  # those that it had already
    customers: int
    new_customers: int
    days_missing: int  # between the history's last day and the files' first
    dropped: int  # rows, such as returns
    warnings: str  # of the reader, one to a line, quoting no cell
    replaced_lines: int = 0
    changed_orders: int = 0  # of the known ones
    removed_orders: int = 0
    returns: int = 0  # lines
    stray_orders: int = 0  # those whose date is not taken for the end of the history
    today: str = ""  # the history's last day with it; an earlier release stored none

    @property
    def changes_history(self) -> bool:
        """Whether the upload had anything that the history lacked, or had otherwise."""
        return bool(self.lines or self.replaced_lines)


@dataclass(frozen=True)
class Joined:
    """A run's history with an upload, which is not stored yet."""

    transactions: pd.DataFrame
    refresh: Refresh
    added: pd.DataFrame
    outdated: np.ndarray  # [the history's transactions]

    @cached_property
    def orders(self) -> pd.DataFrame:
        """The purchases, net of returns."""
        return net_of_returns(self.transactions)


def refreshes(run: Run) -> list[Refresh]:
    """The run's uploads of later orders, oldest first."""
    stored = run.read_table(_REFRESHES)
    return [] if stored is None else [Refresh(*row) for row in stored.itertuples(index=False)]


def transactions(run: Run) -> tuple[pd.DataFrame, str | None]:
    """All the purchases and returns that a run knows, and the last day that they cover."""
    lines = run.dataset.transactions()
    day = last_day(lines, run.dataset.report)
    if day is None or (later := run.read_table(_LINES)) is None:
        return lines, day
    for refresh in refreshes(run):
        day = refresh.today or max(day, refresh.last_day)
    lines = append_lines(lines, later).drop(_replaced(run)).reset_index(drop=True)
    return named_by_code(lines), day


def history(run: Run) -> tuple[pd.DataFrame, str | None]:
    """All the orders that a run knows, net of returns, and the last day that they cover."""
    lines, day = transactions(run)
    return net_of_returns(lines), day


def last_day(table: pd.DataFrame, report: Report) -> str | None:
    """The shop's own date at the end of its files. A slice's last order may lie before it, and a
    stray date after it."""
    if not is_dated(table):
        return None
    times = table["time"]
    end = report.end or times.max()
    last = table.iloc[[(times - end).abs().argmin()]]
    return str((end + (pd.Timestamp(local_times(last)[0]) - last["time"].iloc[0])).date())


def with_history(run: Run, imported: Imported) -> Joined:
    """The run's history, with the files as the newer truth about each order that they hold."""
    known, known_until = transactions(run)
    later = in_columns_of(known, imported.transactions).copy(deep=False)
    assert known_until, "only tables with dates can be joined"
    for name in later.columns.intersection(["customer_id", "item_code"]):
        spellings = TextColumn.from_pandas(known[name]).compact().categories
        later[name] = spelt_like(TextColumn.from_pandas(later[name]), spellings).to_pandas()
    later = without_personal_data(later)
    later = later[~is_foreign_return(named_by_code(append_lines(known, later)))[len(known) :]]
    overlap = find_overlap(known, later)
    holding, added = known[~overlap.outdated], overlap.added(later)
    whole = named_by_code(append_lines(holding, added))

    bought, outdated = later[is_purchase(later)], known[overlap.outdated & is_purchase(known)]
    is_known, is_repeated = (it[is_purchase(later)] for it in (overlap.known, overlap.repeated))
    changed = count_orders(bought[is_known & ~is_repeated])
    customers = set(bought["customer_id"].unique())
    first, last, strays = _period(imported, whole, known_until)
    if known_until in _days(outdated).astype(str):  # The history may have ended with a wrong date.
        kept = np.append(_days(holding[is_purchase(holding)]), np.datetime64(first))
        known_until = str(kept[kept <= np.datetime64(max(known_until, first))].max())
    pause = pd.Timestamp(first) - pd.Timestamp(known_until)
    warnings = imported.report.without_values().warning_messages(about_training=False)
    refresh = Refresh(
        id=new_id(),
        added=datetime.now(UTC).isoformat(timespec="seconds"),
        files=", ".join(imported.report.files),
        first_day=first,
        last_day=last or first,
        lines=len(added),
        orders=count_orders(bought[~is_known]),
        known_orders=count_orders(bought[is_known]),
        customers=len(customers),
        new_customers=len(customers.difference(known["customer_id"].unique())),
        days_missing=max(0, pause.days - 1) if last else 0,
        dropped=len(imported.dropped),
        warnings="\n".join(each.text for each in warnings if each.topic != "stray time"),
        replaced_lines=int(overlap.outdated.sum()),
        changed_orders=changed,
        removed_orders=max(0, count_orders(outdated) - changed),
        returns=int(is_return(added).sum()),
        stray_orders=strays,
        today=max(known_until, last),
    )
    return Joined(whole, refresh, added, overlap.outdated)


def add_refresh(run: Run, imported: Imported) -> Refresh:
    """Store the files' orders, and say what they changed. Nothing new changes nothing."""
    with run.claimed():
        joined = with_history(run, imported)
        if joined.refresh.changes_history:
            stored, replaced = run.read_table(_LINES), _replaced(run)
            lines = joined.added if stored is None else append_lines(stored, joined.added)
            places = np.delete(np.arange(len(joined.outdated) + len(replaced)), replaced)
            replaced = np.concatenate([replaced, places[joined.outdated]])
            _store(run, lines, replaced, [*refreshes(run), joined.refresh])
    return joined.refresh


def undo_refresh(run: Run, refresh_id: str) -> None:
    """Remove the upload with this id, which must be the latest.

    Removing an earlier one would lose the orders that it shares with a later one.
    """
    with run.claimed():
        stored, lines, replaced = refreshes(run), run.read_table(_LINES), _replaced(run)
        if lines is None or stored[-1].id != refresh_id:
            raise StoreError("That upload is no longer the latest, so nothing was removed.")
        *earlier, latest = stored
        lines = lines.iloc[: len(lines) - latest.lines]
        _store(run, lines, replaced[: len(replaced) - latest.replaced_lines], earlier)


def _period(imported: Imported, whole: pd.DataFrame, known_until: str) -> tuple[str, str, int]:
    """An upload's first day, its last if it has a purchase, and how many of its orders are strays.

    The `whole` history tells a stray better than a week can. But an upload that comes entirely
    after a pause is believed.
    """
    lines = imported.transactions
    first, bought = _days(lines).min(), lines[is_purchase(lines)]
    sold = whole[["customer_id", "order_id", "time"]][quantities(whole) > 0]
    strays = sold["time"][stray_lines(sold)]
    is_stray = (bought["time"] >= strays.min()) & (_days(bought) > np.datetime64(known_until))
    if is_stray.all() and (first - pd.Timestamp(known_until)).days < WRONG_YEAR:
        is_stray[:] = False
    if (believed := bought[~is_stray]).empty:
        return str(first), "", count_orders(bought)
    last = str(_days(believed).max())
    if not is_stray.any():  # A slice's last order may lie before the end of its file.
        last = max(last, last_day(believed, imported.report) or last)
    return str(_days(believed).min()), last, count_orders(bought[is_stray])


def _days(lines: pd.DataFrame) -> np.ndarray:
    return local_times(lines).astype("datetime64[D]")


def _replaced(run: Run) -> np.ndarray:
    """Places among the run's own transactions and, after them, the later lines."""
    stored = run.read_table(_REPLACED)
    return np.zeros(0, int) if stored is None else stored["place"].to_numpy()


def _store(run: Run, lines: pd.DataFrame, replaced: np.ndarray, kept: list[Refresh]) -> None:
    listing = pd.DataFrame(map(asdict, kept), columns=[each.name for each in fields(Refresh)])
    # A column's categories would keep the names in an upload that has been removed.
    names = lines.select_dtypes("category")
    lines = lines.assign(**{name: it.cat.remove_unused_categories() for name, it in names.items()})
    tables = {_LINES: lines, _REPLACED: pd.DataFrame({"place": replaced}), _REFRESHES: listing}
    with run.changing():
        for name, table in tables.items():
            if kept:
                run.write_table(name, table)
            else:
                run.remove(name)
