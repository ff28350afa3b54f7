"""From a raw table to an event log."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from eventlens.intake.clock import read_span
from eventlens.intake.columns.roles import Roles, suggesting
from eventlens.intake.columns.wide import may_be_wide
from eventlens.intake.errors import IntakeError, listed, quoted
from eventlens.intake.formats.tabulating import column_names
from eventlens.intake.history import REPEATED
from eventlens.intake.options import Options
from eventlens.intake.raw_table import RawTable, TextColumn
from eventlens.intake.report import Message
from eventlens.intake.tables.builder import TableBuilder
from eventlens.intake.tables.stages import keep_one_stage
from eventlens.intake.templates import BETWEEN_PARTS, Template, group_messages
from eventlens.intake.values.ids import as_ids, as_markers, case_twins
from eventlens.intake.values.messages import may_be_free_text
from eventlens.intake.values.times import read_times
from eventlens.wording import counted

_COLUMNS = ("sequence_id", "time", "marker")
CLEARED = "cleared"  # The column of the times at which events cleared, where the file has them.
_STILL_ACTIVE = r"^(\D*|0|-1|(9999|2999).*|.*[-/.](9999|2999)( .*)?)$"  # In place of a date.
_SAMPLED_ROWS = 100_000
STREAM = "stream"  # The id of a log's only sequence.


def event_table(
    builder: TableBuilder, roles: Roles, options: Options, templates: Sequence[Template] = ()
) -> pd.DataFrame:
    """`sequence_id`, `time`, `marker` and the files' other columns, for the rows that are kept.

    `templates` are those of an earlier file, which messages get wherever they fit.
    """
    raw = builder.raw
    sequences = TextColumn.constant(STREAM if options.idle_gap is None else "", len(raw))
    if "sequence" in roles:
        name = roles["sequence"]
        sequences = builder.names(name, as_ids(raw.columns[name]), "sequence")
    parsed = read_times(raw, roles, options)
    times = builder.times(parsed)
    parts = [as_markers(raw.columns[name], raw.files) for name in roles.columns["marker"]]
    written = _joined(parts)
    if grouped := _as_templates(builder, roles, parts, options, templates):
        markers = grouped
        builder.drop(markers.isna(), "no marker", raw.field(roles["marker"]))
    else:
        markers = written = builder.names(roles["marker"], written, "marker")
        builder.messages += case_twins(roles["marker"], markers, warn=True)
    # Two messages with one template are still two events, so rows are compared as written.
    if options.count_once and len(raw.files.categories) > 1:
        builder.drop(_in_another_file(builder, roles, sequences, written, times), REPEATED)
    keep_one_stage(builder, roles, options, sequences, written, times)
    columns: dict[str, TextColumn | np.ndarray] = {
        "sequence_id": sequences,
        "time": times,
        "marker": markers,
    }
    builder.check(options.if_most_fail)

    table = builder.table(columns, roles, parsed)
    if "cleared" in roles:
        _add_clear_times(table, builder, roles, replace(options, **parsed.settings))
    builder.messages += _doubts_about_columns(raw, roles, table)
    if options.wide_rows == "events" and not parsed.dated and _runs_backwards(sequences, times):
        builder.warn(
            f"{listed(roles.columns['time'])} runs backwards in most sequences of a sorted file. "
            "Rows are put in order of it. Check that it is the time, and not a duration."
        )
    if options.idle_gap is not None:
        gap = read_span(str(options.idle_gap), parsed.dated)
        kept = TextColumn.from_pandas(table["sequence_id"])
        table["sequence_id"] = _split(kept, table["time"].to_numpy(), gap).to_pandas()
        builder.note(f"A pause of more than {options.idle_gap} starts a new sequence.")
    elif "sequence" not in roles:
        _tell_of_stream(builder, roles, options)
    if repeats := _count_repeats(table, builder.message_column):
        builder.warn(
            f"The sequence, time and marker of an earlier row come again in "
            f"{counted(repeats, 'row')}. All are kept."
        )
    return table


def _joined(parts: Sequence[TextColumn]) -> TextColumn:
    return reduce(partial(TextColumn.join, between=BETWEEN_PARTS), parts)


def _in_another_file(
    builder: TableBuilder,
    roles: Roles,
    sequences: TextColumn,
    markers: TextColumn,
    times: np.ndarray,
) -> np.ndarray:
    """The rows that overlapping exports repeat. A row that one file has twice is two events.

    The first file's copy stays, unless only another says when the event cleared.
    """
    raw, rows = builder.raw, builder.kept
    files = pd.Series(raw.files.codes[rows])
    spans = pd.Series(times[rows]).groupby(files).agg(["min", "max"])
    begun = np.searchsorted(np.sort(spans["min"]), times, "right")
    rows &= begun - np.searchsorted(np.sort(spans["max"]), times) > 1  # Several files cover these.
    same = {"sequence": sequences.codes[rows], "marker": markers.codes[rows], "time": times[rows]}
    events = pd.DataFrame(same | {"file": raw.files.codes[rows]})
    events["turn"] = events.groupby([*same, "file"]).cumcount()
    if "cleared" in roles:
        is_active = raw.columns[roles["cleared"]][rows].respell(_STILL_ACTIVE, "").isna()
        events = events.iloc[np.argsort(is_active, kind="stable")]
    repeated = events.duplicated([*same, "turn"]).sort_index()
    # The logs of two machines have a few lines in common by chance, if no sequence parts them.
    is_chance = "sequence" not in roles and 2 * repeated.sum() < events["file"].value_counts().min()
    rows[rows] = repeated & (not is_chance)
    return rows


def _as_templates(
    builder: TableBuilder,
    roles: Roles,
    parts: list[TextColumn],
    options: Options,
    known: Sequence[Template],
) -> TextColumn | None:
    """The markers with templates in place of messages, or None if they stay as they are written.

    Of a marker's several columns, the one with the longest texts is taken to hold the messages.
    """
    if options.messages == "text":
        return None
    lengths = [pc.mean(pc.utf8_length(part.texts)).as_py() or 0 for part in parts]
    place, is_asked = int(np.argmax(lengths)), options.messages == "templates"
    name, messages = roles.columns["marker"][place], parts[place]
    if not lengths[place] or not (is_asked or may_be_free_text(messages)):
        return None
    if not (grouped := group_messages(messages, known, only_if_fewer=not is_asked)):
        return None
    names, templates = grouped
    builder.settings["templates"] = [list(template) for template in templates]
    builder.message_column = name
    text = (
        f"{quoted(name)} holds messages, so markers are their templates: "
        f"{len(names.categories):,} for {counted(len(messages.categories), 'different text')}."
    )
    if known:
        new = names.categories.difference([template.name for template in known])
        text += f" Templates that are new to the run: {len(new):,}."
        builder.note(text)
    else:
        builder.note(
            text,
            flags="--messages text keeps the text as it is written.",
            controls="“Messages” on Upload can keep the text as it is written.",
        )
    return _joined([*parts[:place], names, *parts[place + 1 :]])


def _add_clear_times(
    table: pd.DataFrame, builder: TableBuilder, roles: Roles, options: Options
) -> None:
    """Add the column `cleared`. If the file's column holds no such times, it loses its role."""
    name, times = roles["cleared"], table["time"].to_numpy()
    cells = builder.raw.columns[name][builder.kept].compact()
    cleared = None
    with suppress(IntakeError):
        cleared = _read_clear_times(builder, roles, options, times)
    if cleared is not None and (usable := cleared >= times).sum() > (cleared < times).sum():
        if name == CLEARED:
            del table[CLEARED]
        elif CLEARED in table:
            table.columns = column_names([CLEARED, *table.columns])[1:]
        table[CLEARED] = pd.Series(cleared).where(usable)
        text = (
            f"{quoted(name)} says when {usable.sum():,} of {counted(len(table), 'event')} cleared."
        )
        if unusable := np.count_nonzero(cells.notna() & ~usable):
            text += f" For {unusable:,} more, it holds no time at or after the event’s own."
        builder.note(text)
        return
    del roles.columns["cleared"]
    if options.cleared and len(cells.categories):
        builder.warn(
            f"{quoted(name)} holds no times at or after the events’ own, so it is not used."
        )


def _read_clear_times(
    builder: TableBuilder, roles: Roles, options: Options, times: np.ndarray
) -> np.ndarray | None:
    """For the kept rows. None unless they are dates where `times` are, and else numbers."""
    name, raw = roles["cleared"], builder.raw
    cells = raw.columns[name]
    cells = cells.respell(_STILL_ACTIVE, "") if times.dtype.kind == "M" else cells
    if not len(cells.categories):
        return None
    alone = replace(roles, columns={"time": [name]})
    cleared = read_times(replace(raw, columns={name: cells}), alone, options).of_rows()
    return cleared[builder.kept] if cleared.dtype.kind == times.dtype.kind else None


def _count_repeats(table: pd.DataFrame, message_column: str) -> int:
    """Only rows that share their time are compared: sorting millions of times beats hashing."""
    times = np.sort(table["time"].to_numpy())
    tied = table["time"].isin(times[1:][times[1:] == times[:-1]])
    return int(table.loc[tied, [*_COLUMNS, *filter(None, [message_column])]].duplicated().sum())


def _runs_backwards(sequences: TextColumn, times: np.ndarray) -> bool:
    """Whether each sequence's rows stand together, and yet their times go up and down."""
    codes, steps = sequences.codes[:_SAMPLED_ROWS], np.diff(times[:_SAMPLED_ROWS])
    same = np.diff(codes) == 0
    if not 1 < len(np.unique(codes)) == np.count_nonzero(~same) + 1 or not (steps[same] > 0).any():
        return False
    backwards, moving = (np.unique(codes[1:][same & each]) for each in (steps < 0, steps != 0))
    return 2 * len(backwards) > len(moving)


def _tell_of_stream(builder: TableBuilder, roles: Roles, options: Options) -> None:
    if options.sequence is not None:
        builder.note("The log is read as one stream.")
        return
    text = "No sequence column was found, so the log is read as one stream."
    message = suggesting(text, builder.raw, roles, "sequence")
    if may_be_wide(builder.raw):
        advice = " If each cell is a time, say what a row is"
        message = replace(
            message,
            flags=f"{message.flags}{advice} (--wide-rows).".strip(),
            controls=f"{message.controls}{advice} (“Wide rows” on Upload).".strip(),
        )
    builder.messages.append(replace(message, is_warning=bool(message.flags)))


def _split(sequences: TextColumn, times: np.ndarray, gap: float | pd.Timedelta) -> TextColumn:
    """Number the bursts of each sequence from 1, in order of time."""
    order = np.lexsort((times, sequences.codes))
    first = np.r_[True, np.diff(sequences.codes[order]) != 0]
    bursts = np.cumsum(first | np.r_[False, np.diff(times[order]) > gap])
    places = np.empty_like(bursts)
    places[order] = bursts - np.maximum.accumulate(np.where(first, bursts, 0))
    numbers = TextColumn.from_codes(places, pa.array(np.arange(1, places.max() + 2)))
    return sequences.join(numbers, "/")


def _doubts_about_columns(raw: RawTable, roles: Roles, table: pd.DataFrame) -> Iterator[Message]:
    if "sequence" in roles and len(table["sequence_id"].cat.categories) == len(table) > 2:
        text = f"Every event has its own {quoted(roles['sequence'])}, so none follows another."
        yield suggesting(text, raw, roles, "sequence", "no repeats")
    if len(table["marker"].cat.categories) == len(table) >= 20:
        text = f"No value of {listed(roles.columns['marker'])} comes twice."
        yield suggesting(text, raw, roles, "marker", "no repeats")
