"""One reader for each file format. A file's content says which it is, not its name."""

from collections.abc import Sequence
from pathlib import Path

from eventlens.intake.formats import delimited, diffusion, excel, json, parquet, xes
from eventlens.intake.formats import sources as unread
from eventlens.intake.formats.sources import Source, TextFile, blaming, unpacked
from eventlens.intake.options import Options
from eventlens.intake.sheet import Sheet


def open_sheets(paths: Sequence[Path], options: Options, network: bool = False) -> list[Sheet]:
    """Every table in the files. `network` says that they hold edges, not cascades."""
    sheets = []
    with unpacked(paths) as sources:
        for number, source in enumerate(sources, start=1):
            with blaming(source.name):
                sheets += _open(source, options, network, f"{number}/" * (len(sources) > 1))
    return sheets


def _open(source: Source, options: Options, network: bool, id_prefix: str) -> list[Sheet]:
    start = source.start(4)
    if start == b"PAR1":
        return [parquet.read(source)]
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return excel.read(source, options)
    if network and source.start(len(diffusion.NPY)) == diffusion.NPY:
        return [diffusion.read_npy(source)]
    if xes.recognises(source):
        return [xes.read(source, id_prefix)]
    unread.refuse_if_known(source)
    file = TextFile.survey(source, options.encoding)
    if json.recognises(file):
        return [json.read(file)]
    if options.header_line is None and (nodes := diffusion.node_names(file)):
        return [
            diffusion.edges(file, nodes) if network else diffusion.cascades(file, nodes, id_prefix)
        ]
    unsaid = not network and options.header_line is options.separator is None
    if unsaid and (spelling := diffusion.spelling(file)):
        return [diffusion.read(file, spelling, id_prefix)]
    return [delimited.read(file, options)]
