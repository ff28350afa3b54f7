"""Parquet."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from eventlens.intake import limits
from eventlens.intake.errors import quoted
from eventlens.intake.formats.sources import Source
from eventlens.intake.formats.tabulating import assemble, to_column
from eventlens.intake.sheet import Sheet


def read(source: Source) -> Sheet:
    with source.open() as file:
        layout = pq.read_metadata(file)
        limits.check_shape(layout.num_rows, layout.num_columns, quoted(source.name))
        size = sum(layout.row_group(n).total_byte_size for n in range(layout.num_row_groups))
        limits.UNPACKED.check(size, quoted(source.name))
        reader = pq.ParquetFile(file, read_dictionary=range(layout.num_columns))
        table = reader.read(use_threads=False).flatten()
    columns = [to_column(_encoded(column), source.name) for column in table.columns]
    lines = np.arange(1, len(table) + 1, dtype=np.int32)
    sheet = assemble(source.name, [name.strip() for name in table.column_names], columns, lines, [])
    return replace(sheet, forms={source.name: "Parquet"})


def _encoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
        column = pa.chunked_array([cells], pa.large_string())
    whole = column.dictionary_encode().combine_chunks()
    texts = _texts(whole.dictionary).fill_null("")
    return pa.chunked_array([pa.DictionaryArray.from_arrays(whole.indices, texts)])


def _texts(values: pa.Array) -> pa.Array:
    if pa.types.is_duration(values.type):
        values = pa.array(values.to_pandas().dt.total_seconds())
    if not pa.types.is_floating(values.type):
        return values.cast(pa.large_string())
    # Ids turn into floats when a column has blanks, and must not come back as 1.2e+11.
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**62))
    as_integer = pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.large_string())
    as_float = pc.if_else(pc.is_nan(values), None, values).cast(pa.large_string())
    return pc.coalesce(as_integer, as_float)
