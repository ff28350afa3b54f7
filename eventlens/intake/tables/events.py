"""A sheet -> an event log."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from eventlens.intake import sheet as coded
from eventlens.intake.clock import read_span
from eventlens.intake.columns import roles as wide
from eventlens.intake.columns.roles import Roles
from eventlens.intake.errors import counted
from eventlens.intake.options import Options
from eventlens.intake.sheet import Coded
from eventlens.intake.tables import guesses
from eventlens.intake.tables.ledger import Ledger
from eventlens.intake.tables.row_kinds import keep_one_stage
from eventlens.intake.values import ids
from eventlens.intake.values.times import read_times

COLUMNS = ("sequence_id", "time", "marker")
STREAM = "stream"  # The id of a log's only sequence.


def event_table(ledger: Ledger, roles: Roles, options: Options) -> pd.DataFrame:
    sheet = ledger.sheet
    sequences = coded.constant(STREAM if options.idle_gap is None else "", len(sheet))
    if "sequence" in roles:
        name = roles["sequence"]
        sequences = ledger.names(name, ids.as_ids(sheet.columns[name]), "sequence")
    parsed = read_times(sheet, roles, options)
    times = ledger.times(parsed)
    parts = [ids.as_ids(sheet.columns[name]) for name in roles.columns["marker"]]
    markers = ledger.names(
        roles["marker"], reduce(partial(coded.glue, between=" · "), parts), "marker"
    )
    ledger.messages += ids.case_twins(roles["marker"], markers, warn=True)
    keep_one_stage(ledger, roles, options, sequences, markers, times)
    columns = dict(zip(COLUMNS, (sequences, times, markers), strict=True))
    ledger.count_shared(columns, options.count_once)
    ledger.check(options.if_most_fail)

    table = ledger.table(columns, roles, parsed)
    ledger.messages += guesses.of_events(sheet, roles, table)
    if options.wide_rows == "events":
        ledger.messages += guesses.of_time_order(sheet, roles, sequences, times, options)
    if options.idle_gap is not None:
        gap = read_span(str(options.idle_gap), parsed.dated)
        table["sequence_id"] = _split(table["sequence_id"].array, table["time"].to_numpy(), gap)
        ledger.note(f"A pause of more than {options.idle_gap} starts a new sequence.")
    elif "sequence" not in roles:
        _tell_of_stream(ledger, roles, options)
    if repeats := _count_repeats(table):
        ledger.warn(
            f"The sequence, time and marker of an earlier row come again in "
            f"{counted(repeats, 'row')}. All are kept."
        )
    return table


def _count_repeats(table: pd.DataFrame) -> int:
    """Only rows that share their time are compared: sorting millions of times beats hashing."""
    times = np.sort(table["time"].to_numpy())
    tied = table["time"].isin(times[1:][times[1:] == times[:-1]])
    return int(table.loc[tied, list(COLUMNS)].duplicated().sum())


def _tell_of_stream(ledger: Ledger, roles: Roles, options: Options) -> None:
    if options.sequence is not None:
        ledger.note("The log is read as one stream.")
        return
    text = "No sequence column was found, so the log is read as one stream."
    message = guesses.suggesting(
        text, guesses.likelier(ledger.sheet, roles, "sequence"), "sequence"
    )
    if wide.is_likely(ledger.sheet):
        advice = " If each cell is a time, say what a row is"
        message = replace(
            message,
            flags=f"{message.flags}{advice} (--wide-rows).".strip(),
            controls=f"{message.controls}{advice} (“Wide rows” on Upload).".strip(),
        )
    ledger.messages.append(replace(message, is_warning=bool(message.flags)))


def _split(sequences: Coded, times: np.ndarray, gap: float | pd.Timedelta) -> Coded:
    """Number the bursts of each sequence from 1, in order of time."""
    order = np.lexsort((times, sequences.codes))
    first = np.r_[True, np.diff(sequences.codes[order]) != 0]
    bursts = np.cumsum(first | np.r_[False, np.diff(times[order]) > gap])
    places = np.empty_like(bursts)
    places[order] = bursts - np.maximum.accumulate(np.where(first, bursts, 0))
    numbers = coded.from_codes(places, pa.array(np.arange(1, places.max() + 2)))
    return coded.glue(sequences, numbers, "/")
