"""Records, each with the fields that it happens to have -> a `Sheet`."""

from array import array
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pyarrow as pa

from eventlens.intake import limits
from eventlens.intake.errors import quoted
from eventlens.intake.formats.cells import to_column
from eventlens.intake.formats.tabulating import assemble
from eventlens.intake.sheet import Sheet

_BATCH_ROWS = 10_000


def gather(name: str, records: Iterable[tuple[int, dict[str, str]]]) -> Sheet:
    """Each record comes with its line."""
    chunks: dict[str, list[pa.Array]] = {}
    lines, records = array("i"), iter(records)
    while batch := list(islice(records, _BATCH_ROWS)):
        fields = dict.fromkeys([*chunks, *(field for _, record in batch for field in record)])
        limits.check_shape(len(lines) + len(batch), len(fields), quoted(name))
        for field in fields:
            if field not in chunks:
                chunks[field] = [pa.nulls(len(lines), pa.large_string()).dictionary_encode()]
            cells = pa.array([record.get(field) for _, record in batch], pa.large_string())
            chunks[field].append(cells.dictionary_encode())
        lines.extend(line for line, _ in batch)
    columns = [to_column(pa.chunked_array(column), name) for column in chunks.values()]
    return assemble(name, [field.strip() for field in chunks], columns, np.asarray(lines), [])
