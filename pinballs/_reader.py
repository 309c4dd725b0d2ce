import contextlib
import os
from collections.abc import Callable, Iterator
from types import UnionType
from typing import Any, BinaryIO, Self, Union, cast, get_args, get_origin, is_typeddict

import msgpack

from pinballs import _container, steps
from pinballs._container import Chunk, damage
from pinballs._errors import DamagedError, PinballError
from pinballs._packed import check_count, container_budget
from pinballs._summary import Info, Summary
from pinballs.records import Record, Steps, decode

_MAX_INDEX_CONTAINERS = 1 << 22


def _has_shape(value: Any, shape: Any) -> bool:
    """Whether unpacked data is of the annotated type."""
    if alternatives := get_args(shape) if get_origin(shape) in (Union, UnionType) else ():
        return any(_has_shape(value, each) for each in alternatives)
    if is_typeddict(shape):
        fields = shape.__annotations__
        return (
            isinstance(value, dict)
            and value.keys() == fields.keys()
            and all(_has_shape(value[name], fields[name]) for name in fields)
        )
    if getattr(shape, "__origin__", None) is list:
        return isinstance(value, list) and all(_has_shape(v, shape.__args__[0]) for v in value)
    return type(value) is shape and not (shape is int and value < 0)


class Reader:
    """An open pinball. Reading is streamed, so memory does not grow with the length of the run."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        try:
            self._file: BinaryIO = open(path, "rb")  # noqa: SIM115
        except OSError as error:
            raise PinballError(f"cannot open {self.name}: {error.strerror}") from None
        try:
            if not self._file.seekable():
                raise PinballError(f"cannot read {self.name}: it is a pipe\nsave it to a file")
            _container.check_header(self._file, self.name)
        except PinballError:
            self.close()
            raise
        self.size = self._file.seek(0, os.SEEK_END)
        self.offset = 0
        """Of the chunk that `records` is in."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def info(self) -> Info:
        """From the index; or, if that is missing, from as many records as can be read."""
        index = self._index()
        if index:
            return cast(Info, index["info"])
        summary = Summary()
        with contextlib.suppress(DamagedError, ValueError):
            for record in self.records():
                summary.add(record)
        summary.info["complete"] = False
        return summary.info

    def records(self) -> Iterator[Record]:
        """Raises DamagedError after the last sound record, if the file is damaged or cut."""
        for chunk in self._chunks():
            yield from self._decode(chunk)

    def _decode(self, chunk: Chunk) -> list[Record]:
        self.offset = chunk.offset
        try:
            return list(decode(chunk.data)) if chunk.tag == _container.RECORDS else []
        except ValueError as error:
            raise damage(self.name, chunk.offset, str(error)) from None

    def _chunks(self, offset: int = _container.HEADER_SIZE, number: int = 0) -> Iterator[Chunk]:
        while True:
            self._file.seek(offset)
            chunk = _container.read_chunk(self._file, self.name)
            offset = self._file.tell()
            if chunk.number != number:
                raise damage(self.name, chunk.offset, "a chunk is missing or out of order")
            if chunk.tag == _container.INDEX:
                rest = self._file.read(_container.TRAILER_SIZE + 1)
                if _container.index_offset(rest) != chunk.offset:
                    raise damage(self.name, offset, "the trailer is wrong")
                return
            yield chunk
            number += 1

    def _index(self) -> dict[str, Any] | None:
        self._file.seek(max(0, self.size - _container.TRAILER_SIZE))
        offset = _container.index_offset(self._file.read())
        if offset is None or offset > self.size:
            return None
        self._file.seek(offset)
        try:
            data = _container.read_chunk(self._file, self.name).data
            check_count(data, 1)
            budget = container_budget(_MAX_INDEX_CONTAINERS)
            index = msgpack.unpackb(
                data, max_array_len=1 << 23, max_map_len=64, list_hook=budget, object_hook=budget
            )
        except (DamagedError, ValueError, TypeError):
            return None
        return index if isinstance(index, dict) and _has_shape(index.get("info"), Info) else None


class Cursor:
    """A place among the records of a pinball, which can be copied."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._chunk = _container.HEADER_SIZE, 0  # its offset and number
        self._passed = 0  # records of that chunk
        self._records: Iterator[Record] | None = None
        self._chunks: Iterator[Chunk] = iter(())
        self._ahead: Chunk | Exception | None = None

    def copy(self) -> "Cursor":
        twin = Cursor(self._reader)
        twin._chunk, twin._passed = self._chunk, self._passed
        return twin

    def read_ahead(self) -> None:
        """For a time when there is nothing else to do. An error waits for its turn."""
        try:
            self._ahead = self._ahead or next(self._chunks, None)
        except (DamagedError, OSError) as error:
            self._ahead = error

    def _next_chunk(self) -> Chunk | None:
        ahead, self._ahead = self._ahead, None
        if isinstance(ahead, Exception):
            raise ahead
        return ahead or next(self._chunks, None)

    def _rest(self) -> Iterator[Record]:
        self._chunks = self._reader._chunks(*self._chunk)
        while chunk := self._next_chunk():
            if (chunk.offset, chunk.number) != self._chunk:
                self._chunk, self._passed = (chunk.offset, chunk.number), 0
            for record in self._reader._decode(chunk)[self._passed :]:
                self._passed += 1
                yield record

    def take(self) -> Record | None:
        self._records = self._records or self._rest()
        return next(self._records, None)


def _check_steps(record: Steps) -> None:
    counts = [step.instructions for step in steps.decode(record.steps) if type(step) is steps.Run]
    if not all(type(count) is int for count in counts) or sum(counts) != record.instructions:
        raise ValueError("a record's steps do not add up to its count of instructions")


def verify(
    path: str | os.PathLike[str], *, progress: Callable[[int, int], None] | None = None
) -> Info:
    """Checks every byte, and raises DamagedError at the first that is wrong.

    `progress` is called with the bytes checked so far and the size of the file.
    """
    summary, offsets = Summary(), []
    with Reader(path) as reader:
        for chunk in reader._chunks():
            offsets.append(chunk.offset)
            try:
                for record in reader._decode(chunk):
                    summary.add(record)
                    if isinstance(record, Steps):
                        _check_steps(record)
            except ValueError as error:
                raise damage(reader.name, chunk.offset, str(error)) from None
            if progress:
                progress(chunk.offset, reader.size)
        if reader._index() != {"info": summary.info, "chunks": offsets}:
            raise damage(reader.name, reader.offset, "the index does not match the records")
    return summary.info
