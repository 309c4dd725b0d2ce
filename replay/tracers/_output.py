"""The file or stream that a trace goes to."""

import contextlib
import os
import select
import stat
from collections.abc import Callable, Iterator
from typing import Any, Self

import replay

_FLAGS = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)  # Windows has that
_BUFFER_SIZE = 1 << 16


def _gzip() -> Any:
    import zlib

    return zlib.compressobj(wbits=31)  # unlike the module gzip, it stores no name or time


def _xz() -> Any:
    import lzma

    return lzma.LZMACompressor(preset=3)  # the higher presets are ten times slower on traces


def _bzip2() -> Any:
    import bz2

    return bz2.BZ2Compressor()


def _zstandard() -> Any:
    import zstandard

    return zstandard.ZstdCompressor(write_checksum=True).compressobj()


COMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": _gzip,
    ".xz": _xz,
    ".bz2": _bzip2,
    ".zst": _zstandard,
}


class Output:
    """Claims a file at once, but changes one that exists only when there is something to write.

    Without a path it is standard output.
    """

    closed = False  # pyarrow asks

    def __init__(self, path: str | None) -> None:
        self._path = path
        self._is_new = path is not None and not os.path.lexists(path)
        self._is_begun = self.has_failed = False
        self._buffer = bytearray()
        compressor = COMPRESSORS.get(os.path.splitext(path or "")[1])
        self._compressor = compressor() if compressor else None
        with self._reporting():
            self._descriptor = os.open(path, _FLAGS, 0o666) if path else os.dup(1)
        self.is_terminal = os.isatty(self._descriptor)
        self.is_file = stat.S_ISREG(os.fstat(self._descriptor).st_mode)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closed = True
        with contextlib.suppress(OSError):
            os.close(self._descriptor)
            if self._path and self._is_new and not self._is_begun:
                os.unlink(self._path)

    def write(self, data: bytes | memoryview) -> None:
        if self.closed:  # a writer that has failed may try again when it is collected
            return
        if self._compressor:
            data = self._compressor.compress(data)
        if len(data) >= _BUFFER_SIZE or self.is_terminal:
            self._flush()
            self._send(data)
            return
        self._buffer += data
        if len(self._buffer) >= _BUFFER_SIZE:
            self._flush()

    def finish(self) -> None:
        if self._compressor:
            self._buffer += self._compressor.flush()
        self._flush()

    def _flush(self) -> None:
        data, self._buffer = self._buffer, bytearray()
        self._send(data)

    def _send(self, data: bytes | bytearray | memoryview) -> None:
        with self._reporting():
            if self._path and self.is_file and not self._is_begun:
                os.ftruncate(self._descriptor, 0)
            self._is_begun = True
            rest = memoryview(data)
            while rest:
                try:
                    rest = rest[os.write(self._descriptor, rest) :]
                except BlockingIOError:
                    select.select([], [self._descriptor], [])

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            self.has_failed = True
            raise replay.PinballError(
                f"cannot write {self._path or 'the trace'}: {error.strerror}\n"
                "choose another place with -o"
            ) from None
