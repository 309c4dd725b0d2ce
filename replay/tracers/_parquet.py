"""Tables as Parquet."""

from typing import Any

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]

from replay.tracers._output import Output
from replay.tracers._tables import Columns, Table

# A row group ends at whichever of these comes first.
_GROUP_ROWS = 1 << 18
_GROUP_BYTES = 32 << 20
_TABLE_BYTES = 8 << 10  # what even the smallest table takes, in Arrow's own objects

_TYPES = {
    "name": pa.dictionary(pa.int32(), pa.string()),
    "strings": pa.list_(pa.string()),
    "words": pa.list_(pa.uint64()),
}


def _column(values: tuple[Any, ...], index: Any, kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        return pa.array(values, pa.string()).dictionary_encode().take(index)
    return pa.array(values, kind).take(index)


class Parquet:
    def __init__(self, output: Output, columns: Columns) -> None:
        self._output = output
        self._types = {
            name: _TYPES.get(kind) or pa.type_for_alias(kind) for name, kind in columns.items()
        }
        self._schema = pa.schema(self._types)
        self._writer: Any = None
        self._batches: list[Any] = []
        self._rows = self._bytes = 0

    def write(self, table: Table) -> None:
        rows = len(table.position)
        numbers = {
            "position": table.position,
            "pid": np.full(rows, table.pid, np.int32),
            "tid": np.full(rows, table.tid, np.int32),
            **table.numbers,
        }
        arrays = {name: pa.array(values, self._types[name]) for name, values in numbers.items()}
        for lookup in table.lookups:
            index = pa.array(lookup.numbers)
            for name, values in zip(lookup.names, zip(*lookup.entries, strict=True), strict=True):
                if name in self._types:
                    arrays[name] = _column(values, index, self._types[name])
        batch = pa.record_batch([arrays[name] for name in self._types], schema=self._schema)
        self._batches.append(batch)
        self._rows += rows
        self._bytes += batch.get_total_buffer_size() + _TABLE_BYTES
        if self._rows >= _GROUP_ROWS or self._bytes >= _GROUP_BYTES:
            self._write_group()

    def _write_group(self) -> None:
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                pa.PythonFile(self._output, "w"),
                self._schema,
                compression="zstd",
                use_dictionary=[name for name in self._types if name != "position"],
                column_encoding={"position": "DELTA_BINARY_PACKED"},
            )
        batches, self._batches, self._rows, self._bytes = self._batches, [], 0, 0
        if batches:
            # Parquet gives up a column's dictionary when the next chunk brings another.
            group = pa.Table.from_batches(batches).unify_dictionaries().combine_chunks()
            self._writer.write_table(group, row_group_size=2 * _GROUP_ROWS)

    def close(self) -> None:
        self._write_group()
        self._writer.close()
