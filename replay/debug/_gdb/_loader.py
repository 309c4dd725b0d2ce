"""The loader's list of libraries, and thread-local storage. The program may have damaged both."""

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from replay._images import Image
from replay._images._elf import PT_DYNAMIC, Segment

Read = Callable[[int, int], bytes]
"""Gives as many of the bytes as there are."""

AT_BASE, AT_ENTRY, AT_SYSINFO_EHDR = 7, 9, 33

_PT_INTERP, _PT_TLS, _DT_DEBUG = 3, 7, 21
_PAIR = struct.Struct("<QQ")
_LINK_MAP = struct.Struct("<QQQQ")
_MAX_LIBRARIES = 4096
_MAX_NAMESPACES = 16


class Library(NamedTuple):
    image: Image
    link_map: int
    name: int
    """The address of the loader's name for it."""
    dynamic: int
    namespace: int


def _word(read: Read, address: int) -> int:
    return int.from_bytes(read(address, 8), "little")


def _segment(image: Image, type: int) -> Segment | None:
    return image._file.elf.segment(type)


def _pairs(data: bytes) -> Iterator[tuple[int, int]]:
    """Up to the one whose tag is zero."""
    for tag, value in _PAIR.iter_unpack(data[: len(data) & -_PAIR.size]):
        if not tag:
            return
        yield tag, value


def image_named_by(auxv: bytes, tag: int, images: Sequence[Image]) -> Image | None:
    address = dict(_pairs(auxv)).get(tag, -1)
    return next((image for image in images if image.start <= address < image.end), None)


def interpreter_name(program: Image) -> str | None:
    segment = _segment(program, _PT_INTERP)
    name = program._file.elf.read(segment.offset, min(segment.file_size, 4096)) if segment else b""
    return name.partition(b"\0")[0].decode(errors="replace") or None


def _rendezvous(read: Read, program: Image) -> int:
    """The address of `r_debug`, or 0 until the loader has set it up."""
    if segment := _segment(program, PT_DYNAMIC):
        entries = read(program.bias + segment.address, min(segment.memory_size, 1 << 16))
        if address := dict(_pairs(entries)).get(_DT_DEBUG):
            return address
    # A static program that uses dlopen, or the loader run as a program.
    if interpreter_name(program) is None:
        return next((symbol.address for symbol in program.find("_r_debug")), 0)
    return 0


def libraries(read: Read, program: Image, images: Sequence[Image]) -> list[Library]:
    """In the loader's order, with the program. They are matched to images by address, not name."""
    by_dynamic = {
        image.bias + segment.address: image
        for image in images
        if (segment := _segment(image, PT_DYNAMIC))
    }
    found: dict[int, Library | None] = {}
    namespace = _rendezvous(read, program)
    for _ in range(_MAX_NAMESPACES):
        if not namespace:
            break
        link_map = _word(read, namespace + 8)
        while link_map and link_map not in found and len(found) < _MAX_LIBRARIES:
            entry = read(link_map, _LINK_MAP.size).ljust(_LINK_MAP.size, b"\0")
            _, name, dynamic, following = _LINK_MAP.unpack(entry)
            image = by_dynamic.get(dynamic)
            found[link_map] = Library(image, link_map, name, dynamic, namespace) if image else None
            link_map = following
        has_successor = _word(read, namespace) & 0xFFFFFFFF >= 2
        namespace = _word(read, namespace + 40) if has_successor else 0
    return [library for library in found.values() if library]


def program_tls(program: Image, thread_pointer: int) -> int | None:
    """The ABI puts the program's own block just below the thread pointer."""
    segment = _segment(program, _PT_TLS)
    if segment is None or not thread_pointer:
        return None
    padding = -(segment.address + segment.memory_size) % max(segment.alignment, 1)
    return thread_pointer - segment.memory_size - padding


def _field(read: Read, loaded: Sequence[Library], link_map: int, name: str) -> int | None:
    """glibc describes each private field that debuggers need by its size, count and offset."""
    for library in loaded:
        if library.image.name.startswith(("libc.", "libc-", "libpthread")) or library is loaded[0]:
            for symbol in library.image.find(f"_thread_db_link_map_{name}"):
                offset = int.from_bytes(read(symbol.address + 8, 4), "little")
                return _word(read, link_map + offset)
    return None


def library_tls(
    read: Read, loaded: Sequence[Library], link_map: int, thread_pointer: int
) -> int | None:
    """None if the thread has no block for that library yet."""
    with_tls = [each.link_map for each in loaded if _segment(each.image, _PT_TLS)]
    if link_map not in with_tls or not thread_pointer:
        return None
    # A library in static storage has a block even if the thread's vector does not say so yet.
    offset = _field(read, loaded, link_map, "l_tls_offset")
    if offset and offset < 2**63:
        return thread_pointer - offset
    module = _field(read, loaded, link_map, "l_tls_modid") or with_tls.index(link_map) + 1
    vector = _word(read, thread_pointer + 8)
    if any("musl" in each.image.path for each in loaded):
        length, entry = _word(read, vector), vector + 8 * module
    else:
        length, entry = _word(read, vector - 16), vector + 16 * module
    block = _word(read, entry) if module <= length else 0
    return block if block not in (0, 2**64 - 1) else None
