"""The framing of a pinball: a header, checksummed zstd chunks, and a trailer."""

import struct
import zlib
from typing import BinaryIO, NamedTuple

import zstandard

from pinballs._errors import CutError, DamagedError, PinballError

FORMAT = 1
MAGIC = b"\x89PINBALL\r\n\x1a\n"
RECORDS, INDEX, TRAILER = b"RECS", b"INDX", b"TAIL"
MAX_CHUNK_SIZE = 64 << 20

_CHECKSUM = struct.Struct("<I")
_HEADER = struct.Struct("<12sI")  # magic, format
_CHUNK = struct.Struct("<4sQIII")  # tag, number, stored size, size, checksum of the stored bytes
_TRAILER = struct.Struct("<4sQ")  # tag, offset of the index
HEADER_SIZE = _HEADER.size + _CHECKSUM.size
TRAILER_SIZE = _TRAILER.size + _CHECKSUM.size


class Chunk(NamedTuple):
    tag: bytes
    offset: int
    number: int
    data: bytes


def _sealed(fields: bytes) -> bytes:
    return fields + _CHECKSUM.pack(zlib.crc32(fields))


def _is_sealed(block: bytes) -> bool:
    return _sealed(block[: -_CHECKSUM.size]) == block


def header() -> bytes:
    return _sealed(_HEADER.pack(MAGIC, FORMAT))


def chunk_header(tag: bytes, number: int, stored: bytes, size: int) -> bytes:
    return _sealed(_CHUNK.pack(tag, number, len(stored), size, zlib.crc32(stored)))


def trailer(index_offset: int) -> bytes:
    return _sealed(_TRAILER.pack(TRAILER, index_offset))


def damage(name: str, offset: int, what: str) -> DamagedError:
    return DamagedError(
        f"{name} is damaged at byte {offset:,}: {what}\n"
        "copy it again from where it came; what lies before that byte still replays"
    )


def _read(file: BinaryIO, size: int, name: str) -> bytes:
    try:
        return file.read(size)
    except OSError as error:
        raise PinballError(f"cannot read {name}: {error.strerror}") from None


def check_header(file: BinaryIO, name: str) -> None:
    block = _read(file, HEADER_SIZE, name)
    if len(block) < HEADER_SIZE and header().startswith(block):
        raise CutError(
            f"{name} is incomplete: it is empty\n"
            "its recording is just starting, or was killed as it started"
        )
    if not block.startswith(MAGIC):
        raise PinballError(
            f"{name} is not a pinball\n"
            "`pinball record` makes them; those of Intel's PinPlay are another format"
        )
    if len(block) < HEADER_SIZE or not _is_sealed(block):
        raise damage(name, 0, "the header's checksum is wrong")
    version = _HEADER.unpack_from(block)[1]
    if version != FORMAT:
        raise PinballError(
            f"{name} has format {version}, and this version of pinball reads format {FORMAT}\n"
            "upgrade pinball to open it"
        )


def index_offset(block: bytes) -> int | None:
    """Where the trailer in `block` says that the index is, if it is a sound trailer."""
    if len(block) != TRAILER_SIZE or not block.startswith(TRAILER) or not _is_sealed(block):
        return None
    return int(_TRAILER.unpack_from(block)[1])


def _read_exactly(file: BinaryIO, size: int, name: str, offset: int) -> bytes:
    block = _read(file, size, name)
    if len(block) < size:
        raise CutError(
            f"{name} is incomplete: it is cut off after byte {offset:,}\n"
            "its recording was killed, or is still going on, or the copy was interrupted"
        )
    return block


def read_chunk(file: BinaryIO, name: str) -> Chunk:
    offset = file.tell()
    block = _read_exactly(file, _CHUNK.size + _CHECKSUM.size, name, offset)
    tag, number, stored_size, size, checksum = _CHUNK.unpack_from(block)
    if not _is_sealed(block) or tag not in (RECORDS, INDEX):
        raise damage(name, offset, "a chunk's header is wrong")
    if size > MAX_CHUNK_SIZE or stored_size > 2 * MAX_CHUNK_SIZE:
        raise damage(name, offset, f"a chunk is larger than the limit of {MAX_CHUNK_SIZE:,} bytes")
    stored = _read_exactly(file, stored_size, name, offset)
    if zlib.crc32(stored) != checksum:
        raise damage(name, offset, "a chunk's checksum is wrong")
    try:
        # The frame's own claim decides how much is allocated, so it must be the checked one.
        if zstandard.frame_content_size(stored) != size:
            raise damage(name, offset, "a chunk has the wrong size")
        return Chunk(tag, offset, number, zstandard.ZstdDecompressor().decompress(stored))
    except zstandard.ZstdError as error:
        raise damage(name, offset, f"a chunk does not decompress ({error})") from None
