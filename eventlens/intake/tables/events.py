"""A sheet -> an event log."""

import re
from contextlib import suppress
from functools import partial, reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import coded
from eventlens.intake.coded import Coded
from eventlens.intake.errors import IntakeError, counted, quoted
from eventlens.intake.options import Options
from eventlens.intake.roles import Roles
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.values import ids
from eventlens.intake.values.times import read_times

COLUMNS = ("sequence_id", "time", "marker")


def event_table(ledger: Ledger, roles: Roles, options: Options) -> pd.DataFrame:
    sheet = ledger.sheet
    sequences = coded.constant("", len(sheet))
    if "sequence" in roles:
        name = roles["sequence"]
        sequences = ledger.names(name, ids.as_ids(sheet.columns[name]), "sequence")
    times = ledger.times(read_times(sheet, roles, options))
    parts = [ids.as_ids(sheet.columns[name]) for name in roles.columns["marker"]]
    markers = reduce(partial(coded.glue, between=" · "), parts)
    ledger.names(roles["marker"], markers, "marker")
    ledger.warnings += ids.case_twins(roles["marker"], markers)
    ledger.check(options.if_most_fail)

    table = ledger.table(dict(zip(COLUMNS, (sequences, times, markers), strict=True)), roles)
    if options.idle_gap is not None:
        gap = _idle_gap(str(options.idle_gap), dates=times.dtype.kind == "M")
        table["sequence_id"] = _split(table["sequence_id"].array, table["time"].to_numpy(), gap)
        ledger.notes.append(f"A pause of more than {options.idle_gap} starts a new sequence.")
    if repeats := int(table.duplicated(list(COLUMNS)).sum()):
        ledger.warnings.append(
            f"The sequence, time and marker of an earlier row come again in "
            f"{counted(repeats, 'row')}. All are kept."
        )
    return table


def _idle_gap(text: str, dates: bool) -> float | pd.Timedelta:
    # pandas reads a bare number as nanoseconds, and knows neither plurals nor weeks in full.
    spelt = re.sub(r"(?<=[cnr])s$|(?<=w)eeks?$", "", text.strip().lower())
    spelt = re.sub(r"[dw]$", lambda unit: unit[0].upper(), f"0{spelt}".replace(",", "."))
    with suppress(ValueError, OverflowError):
        if re.match(r"0\.?\d", spelt) and spelt[-1].isalpha() == dates:
            return pd.Timedelta(spelt) if dates else float(spelt)
    need = (
        "The times are dates, so it needs a unit, as in 90s, 30min, 2h or 1d."
        if dates
        else "The times are plain numbers, so it must be a plain number in their unit."
    )
    raise IntakeError(f"The idle gap {quoted(text)} cannot be used. {need}")


def _split(sequences: Coded, times: np.ndarray, gap: float | pd.Timedelta) -> Coded:
    """Number the bursts of each sequence from 1, in order of time."""
    order = np.lexsort((times, sequences.codes))
    first = np.r_[True, np.diff(sequences.codes[order]) != 0]
    bursts = np.cumsum(first | np.r_[False, np.diff(times[order]) > gap])
    places = np.empty_like(bursts)
    places[order] = bursts - np.maximum.accumulate(np.where(first, bursts, 0))
    numbers = coded.from_codes(places, pa.array(np.arange(1, places.max() + 2)))
    return coded.glue(sequences, numbers, "/")
