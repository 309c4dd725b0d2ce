import math
from typing import BinaryIO

import msgpack
import zstandard

from pinballs import _container, records
from pinballs._summary import Info, Summary

_CHUNK_TARGET = 1 << 20
# More than the index takes for what is always in it, and for each row apart from its texts.
_INDEX_BASE, _INDEX_ROW = 1024, 128
_INDEXED = {
    records.Start,
    records.Process,
    records.Exec,
    records.Thread,
    records.Notice,
    records.Sensors,
}


def _index_growth(added: list[records.Record]) -> int:
    return 16 + sum(_INDEX_ROW + len(records.encode(r)) for r in added if type(r) in _INDEXED)


class Writer:
    """Appends records to a new pinball. After each chunk, the file so far is replayable."""

    def __init__(self, file: BinaryIO, *, level: int = 1) -> None:
        self._file = file
        self._index_bound = _INDEX_BASE
        self._compressor = zstandard.ZstdCompressor(level=level)
        self._summary = Summary()
        self._pending = bytearray()
        self._offsets: list[int] = []
        self._size = 0
        self._append(_container.header())

    @property
    def info(self) -> Info:
        """Of the chunks written so far."""
        return self._summary.info

    def write(self, record: records.Record) -> None:
        self._pending += records.encode(record)
        if len(self._pending) >= _CHUNK_TARGET:
            self.flush()

    def flush(self) -> None:
        if self._pending:
            data, self._pending = bytes(self._pending), bytearray()
            self.write_chunk(data)

    def write_chunk(self, data: bytes) -> list[records.Record]:
        """Writes records that are already encoded, and returns them decoded."""
        return self._write_within(data, math.inf)[0]

    def _write_within(self, data: bytes, limit: float) -> tuple[list[records.Record], bool]:
        """Writes the records that leave room to finish by `limit`, and says whether all did."""
        self.flush()
        decoded = list(records.decode(data))
        stored = self._compressor.compress(data)
        growth = _index_growth(decoded) if limit < math.inf else 0
        if self._size + len(stored) + self._index_bound + growth > limit:
            return self._write_part(decoded, limit), False
        for record in decoded:
            self._summary.add(record)
        offset = self._size
        self._append_chunk(_container.RECORDS, stored, len(data))
        self._offsets.append(offset)
        self._index_bound += growth
        return decoded, True

    def _write_part(self, too_many: list[records.Record], limit: float) -> list[records.Record]:
        written: list[records.Record] = []
        middle = len(too_many) // 2
        for half in (too_many[:middle], too_many[middle:]) if middle else ():
            part, is_whole = self._write_within(b"".join(map(records.encode, half)), limit)
            written += part
            if not is_whole:
                break
        return written

    def finish(self) -> None:
        """Writes the index. The file stays open."""
        self.flush()
        offset = self._size
        index = msgpack.packb({"info": self.info, "chunks": self._offsets})
        self._append_chunk(_container.INDEX, self._compressor.compress(index), len(index))
        self._append(_container.trailer(offset))

    def _append_chunk(self, tag: bytes, stored: bytes, size: int) -> None:
        self._append(_container.chunk_header(tag, len(self._offsets), stored, size), stored)

    def _append(self, *blocks: bytes) -> None:
        for block in blocks:
            self._file.write(block)
            self._size += len(block)
        self._file.flush()
