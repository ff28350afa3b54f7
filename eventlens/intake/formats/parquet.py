"""Parquet."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from eventlens.intake import options
from eventlens.intake.errors import listed, quoted
from eventlens.intake.formats.sources import Source
from eventlens.intake.formats.tabulating import assemble, to_column
from eventlens.intake.sheet import Sheet


def read(source: Source) -> Sheet:
    with source.open() as file:
        layout = pq.read_metadata(file)
        options.check_shape(layout.num_rows, layout.num_columns, quoted(source.name))
        size = sum(layout.row_group(n).total_byte_size for n in range(layout.num_row_groups))
        options.UNPACKED.check(size, quoted(source.name))
        reader = pq.ParquetFile(file, read_dictionary=range(layout.num_columns))
        names, columns, unread = [], [], dict.fromkeys(reader.schema_arrow.names)
        for field in list(unread):
            # A column that has no form as text is left out, since it may well not be needed.
            with suppress(pa.ArrowException, ValueError, OverflowError):
                table = reader.read([field], use_threads=False).flatten()
                columns += [to_column(_encoded(column), source.name) for column in table.columns]
                names += [name.strip() for name in table.column_names]
                del unread[field]
    lines = np.arange(1, layout.num_rows + 1, dtype=np.int32)
    form = "Parquet" + f" (not read: {listed(unread)})" * bool(unread)
    return replace(assemble(source.name, names, columns, lines, []), forms={source.name: form})


def _encoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        cells = [None if cell is None else _text(cell) for cell in column.to_pylist()]
        column = pa.chunked_array([cells], pa.large_string())
    elif pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    whole = column.dictionary_encode().combine_chunks()
    texts = _texts(whole.dictionary).fill_null("")
    return pa.chunked_array([pa.DictionaryArray.from_arrays(whole.indices, texts)])


def _text(cell: object) -> str:
    is_nested = isinstance(cell, list | dict)
    return json.dumps(cell, default=str, ensure_ascii=False) if is_nested else str(cell)


def _texts(values: pa.Array) -> pa.Array:
    if "binary" in str(values.type):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.large_string())
        return pa.array([cell.hex() for cell in values.to_pylist()], pa.large_string())
    if pa.types.is_duration(values.type):
        values = pa.array(values.to_pandas().dt.total_seconds())
    if not pa.types.is_floating(values.type):
        return values.cast(pa.large_string())
    # Ids turn into floats when a column has blanks, and must not come back as 1.2e+11.
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**62))
    as_integer = pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.large_string())
    as_float = pc.if_else(pc.is_nan(values), None, values).cast(pa.large_string())
    return pc.coalesce(as_integer, as_float)
