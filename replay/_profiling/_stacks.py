"""The formats that list whole stacks: folded stacks and pprof."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import AnyStr

from replay._profiling._parts import Part
from replay._profiling._paths import Paths
from replay._profiling._run import Run
from replay._text import printable

Forest = tuple[Part | None, Paths]


def stacks(paths: Paths, frames: Sequence[AnyStr]) -> Iterator[tuple[int, list[AnyStr]]]:
    """Each row, depth first, with the frames of its functions. The list is reused."""
    stack: list[AnyStr] = []
    rows = paths.order
    columns = rows.tolist(), paths.depth[rows].tolist(), paths.function[rows].tolist()
    for row, depth, function in zip(*columns, strict=True):
        stack[depth:] = [frames[function]]
        yield row, stack


def _folded_name(name: str) -> str:
    return printable(name).replace(";", ":")


def folded(run: Run, forests: Iterable[Forest]) -> Iterator[bytes]:
    labels = run.functions.labels(_folded_name)
    for part, paths in forests:
        prefix = f"{_folded_name(part.label)};" if part else ""
        costs = paths.exclusive[:, 0].tolist()
        for row, stack in stacks(paths, labels):
            if costs[row]:
                yield f"{prefix}{';'.join(stack)} {costs[row]}\n".encode()


def _varint(number: int) -> bytes:
    number, encoded = number % 2**64, bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(encoded) + bytes([number])


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return bytes([number << 3]) + _varint(value)
    return bytes([number << 3 | 2]) + _varint(len(value)) + value


def _message(*values: int | bytes) -> bytes:
    """Its fields are numbered from 1."""
    return b"".join(_field(number, value) for number, value in enumerate(values, 1) if value)


_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING = range(1, 7)
_COMMENT, _DEFAULT_TYPE, _LABEL = 13, 14, 3
_LABEL_KEYS = "pid", "tid", "rank"
_LIBRARY = re.compile(r"\.so(\.\d+)*$|^\[vdso")


def _pprof_fields(run: Run, forests: Iterable[Forest]) -> Iterator[bytes]:
    strings = {"": 0}

    def string(text: str) -> int:
        return strings.setdefault(printable(text), len(strings))

    for event in run.events:
        unit = "bytes" if event.unit == "bytes" else "count"
        yield _field(_SAMPLE_TYPE, _message(string(event.name), string(unit)))
        yield _field(_COMMENT, string(f"{event.name} is {event.kind}"))
    yield _field(_SAMPLE_TYPE, _message(string("calls"), string("count")))
    yield _field(_DEFAULT_TYPE, string(run.events[0].name))
    mappings: dict[str, int] = {}
    labels = run.functions.labels(printable)
    for number, (function, label) in enumerate(zip(run.functions, labels, strict=True), 1):
        mapping = mappings.setdefault(function.image, len(mappings) + 1) if function.image else 0
        yield _field(_FUNCTION, _message(number, string(label)))
        yield _field(_LOCATION, _message(number, mapping, function.offset, _message(number)))
    # Readers take the first for the program.
    for image, number in sorted(mappings.items(), key=lambda each: bool(_LIBRARY.search(each[0]))):
        yield _field(_MAPPING, _message(number, 0, 2**47, 0, string(image), 0, True))
    locations = [_varint(number + 1) for number in range(len(labels))]
    for part, paths in forests:
        tags = b"".join(
            _field(_LABEL, _message(string(key), string(str(value))))
            for key, value in (part.identity if part else {}).items()
            if key in _LABEL_KEYS and value is not None
        )
        costs, calls = paths.exclusive.tolist(), paths.calls.tolist()
        for row, stack in stacks(paths, locations):
            values = b"".join(map(_varint, (*costs[row], calls[row])))
            yield _field(_SAMPLE, _message(b"".join(reversed(stack)), values) + tags)
    yield from (_field(_STRING, text.encode()) for text in strings)


def pprof(run: Run, forests: Iterable[Forest], *, compress: bool = True) -> Iterator[bytes]:
    if not compress:
        yield from _pprof_fields(run, forests)
        return
    gzip = zlib.compressobj(wbits=31)
    yield from map(gzip.compress, _pprof_fields(run, forests))
    yield gzip.flush()
