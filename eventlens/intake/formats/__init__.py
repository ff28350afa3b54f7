"""One reader for each file format. A file's content says which it is, not its name."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from pathlib import Path

from eventlens.intake.errors import IntakeError, concerning, quoted
from eventlens.intake.formats.binary import read_parquet, read_workbook
from eventlens.intake.formats.delimited import read_delimited
from eventlens.intake.formats.diffusion import (
    NPY,
    cascade_spelling,
    read_cascade_lines,
    read_npy,
    read_snap_cascades,
    read_snap_edges,
    snap_nodes,
)
from eventlens.intake.formats.exports import NAGIOS
from eventlens.intake.formats.outlines import flatten
from eventlens.intake.formats.records import is_json, is_xes, read_json, read_nagios, read_xes
from eventlens.intake.formats.sources import (
    EVERY_PART,
    Source,
    TextFile,
    blaming,
    refuse_if_known,
    unpacked,
)
from eventlens.intake.options import Options, options_for, several
from eventlens.intake.raw_table import RawTable

Opener = Callable[[Options], list[RawTable]]  # Of one file.


def open_tables(
    paths: Sequence[Path],
    options: Options,
    network: bool = False,
    trying: Callable[[Opener, Options], list[RawTable]] = call,
) -> list[RawTable]:
    """Every table in the files, as text. `network` says that they hold edges, not cascades.

    `trying` gets each file's opener and options, and may try other options on it.
    """
    raws = []
    with unpacked(paths) as sources:
        for number, source in enumerate(sources, start=1):
            id_prefix = f"{number}/" if len(sources) > 1 else ""  # For sequences without an id.
            opener = blaming(source.name)(partial(_open, source, network, id_prefix))
            with concerning([source.name] if len(sources) > 1 else []):
                raws += trying(opener, options_for([source.name], options))
    sheets = {title.strip().casefold() for raw in raws for title in raw.sheets.titles}
    for raw in raws if sheets else ():
        for wish in several(options_for([raw.name], options).sheet):
            if wish.strip().casefold() not in {*sheets, EVERY_PART}:
                raise IntakeError(f"No workbook has a sheet {quoted(wish)} with anything in it.")
    return raws


def _open(source: Source, network: bool, id_prefix: str, options: Options) -> list[RawTable]:
    start = source.start(4)
    if start == b"PAR1":
        return [read_parquet(source)]
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raws = read_workbook(source, options)
        return [flatten(raw, options_for([raw.name], options).blank_cells) for raw in raws]
    if network and source.start(len(NPY)) == NPY:
        return [read_npy(source)]
    if is_xes(source):
        return [read_xes(source, id_prefix)]
    refuse_if_known(source)
    file = TextFile.survey(source, options.encoding)
    if is_json(file):
        return [read_json(file, options)]
    if NAGIOS.match(file.start(100)):
        return [read_nagios(file)]
    if options.header_line is None and (nodes := snap_nodes(file)):
        return [
            read_snap_edges(file, nodes) if network else read_snap_cascades(file, nodes, id_prefix)
        ]
    unsaid = not network and options.header_line is None and options.separator is None
    if unsaid and (spelling := cascade_spelling(file)):
        return [read_cascade_lines(file, spelling, id_prefix)]
    return [flatten(read_delimited(file, options), options.blank_cells)]
