from typing import BinaryIO

import msgpack
import zstandard

from pinballs import _container, records
from pinballs._summary import Info, Summary

_CHUNK_TARGET = 1 << 20


class Writer:
    """Appends records to a new pinball. After each chunk, the file so far is replayable."""

    def __init__(self, file: BinaryIO, *, level: int = 1) -> None:
        self._file = file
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
        self.flush()
        decoded = list(records.decode(data))
        for record in decoded:
            self._summary.add(record)
        offset = self._size
        self._append_chunk(_container.RECORDS, data)
        self._offsets.append(offset)
        return decoded

    def finish(self) -> None:
        """Writes the index. The file stays open."""
        self.flush()
        offset = self._size
        index = {"info": self.info, "chunks": self._offsets}
        self._append_chunk(_container.INDEX, msgpack.packb(index))
        self._append(_container.trailer(offset))

    def _append_chunk(self, tag: bytes, data: bytes) -> None:
        stored = self._compressor.compress(data)
        self._append(_container.chunk_header(tag, len(self._offsets), stored, len(data)), stored)

    def _append(self, *blocks: bytes) -> None:
        for block in blocks:
            self._file.write(block)
            self._size += len(block)
        self._file.flush()
