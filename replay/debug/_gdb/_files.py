"""The files that gdb may open: the images in the pinball, and nothing of this machine."""

import errno
import stat
import struct
from collections.abc import Callable
from typing import NamedTuple

from replay._images import Image
from replay._images._elf import Elf
from replay._text import printable
from replay.debug._gdb._framing import PACKET_SIZE, Refusal, escape, number, numbers, unhex

# The protocol has numbers of its own for errors, but for those used here they are Linux's.
_STAT = struct.Struct(">IIIIIIIQQQIII")
_ACCESS_MODE = 3
_MAX_OPEN = 8192


class File(NamedTuple):
    read: Callable[[int, int], bytes]
    """Takes an offset and a size."""
    size: int
    inode: int = 0


def _failure(code: int) -> bytes:
    return b"F-1,%x" % code


def _with_data(data: bytes) -> bytes:
    return b"F%x;%s" % (len(data), escape(data))


class Files:
    def __init__(
        self, time: int, on_offer: Callable[[Image], None], look_up: Callable[[str], Image | None]
    ) -> None:
        """With the `time` of the recording, gdb warns of sources that were edited since.

        `look_up` is asked about names that were never offered.
        """
        self._times = [time & 0xFFFFFFFF] * 3
        self._on_offer, self._look_up = on_offer, look_up
        self._named: dict[str, File] = {}
        self._names: dict[tuple[str, str | None, int], str] = {}
        self._open: dict[int, File] = {}
        self.links: dict[str, str] = {}
        self.hides_debug_links = False

    def add_text(self, name: str, text: bytes) -> None:
        self._named[name] = File(lambda at, size: text[at : at + size], len(text))

    def offer(self, image: Image, preferred_name: str | None = None) -> str:
        """Returns its name for gdb. That is absolute, since gdb opens other names by itself."""
        elf = image._file.elf
        identity = image.path, elf.build_id, elf.size
        if identity not in self._names:
            name = path = "/" + printable(preferred_name or image.path).removeprefix("/")
            if name in self._named:  # the file was replaced during the run
                name = f"{path} ({len(self._named)})"
            self._names[identity] = name
            self._named[name] = File(self._reader(elf), elf.size, len(self._named) + 1)
            self._on_offer(image)
        return self._names[identity]

    def _reader(self, elf: Elf) -> Callable[[int, int], bytes]:
        """gdb looks here for the file that a debug link names, in vain, and prints each try."""
        tables = (s for s in elf.sections if s.name == ".shstrtab")
        found = ((s.offset, elf.contents(s).find(b".gnu_debuglink\0")) for s in tables)
        name_at = next((start + at for start, at in found if at >= 0), -1)

        def read(offset: int, size: int) -> bytes:
            data, at = elf.read(offset, size), name_at - offset
            if self.hides_debug_links and 0 <= at < len(data):
                return data[:at] + b"_" + data[at + 1 :]
            return data

        return read

    def answer(self, request: bytes) -> bytes:
        operation, _, arguments = request.partition(b":")
        if operation not in _OPERATIONS:
            return b""
        try:
            return _OPERATIONS[operation](self, arguments)
        except Refusal:
            return _failure(errno.EINVAL)

    def _find(self, hexed_name: bytes) -> File | None:
        name = unhex(hexed_name).decode(errors="replace")
        name = self.links.get(name, name)
        if name not in self._named and (image := self._look_up(name)):
            name = self.offer(image)
        return self._named.get(name)

    def _open_file(self, arguments: bytes) -> bytes:
        name, _, rest = arguments.partition(b",")
        if numbers(rest, 2)[0] & _ACCESS_MODE:
            return _failure(errno.EROFS)
        file = self._find(name)
        if file is None:
            return _failure(errno.ENOENT)
        descriptor = next((n for n in range(1, _MAX_OPEN) if n not in self._open), None)
        if descriptor is None:
            return _failure(errno.EMFILE)
        self._open[descriptor] = file
        return b"F%x" % descriptor

    def _close(self, arguments: bytes) -> bytes:
        return b"F0" if self._open.pop(number(arguments), None) else _failure(errno.EBADF)

    def _read(self, arguments: bytes) -> bytes:
        descriptor, size, offset = numbers(arguments, 3)
        file = self._open.get(descriptor)
        if file is None:
            return _failure(errno.EBADF)
        return _with_data(file.read(offset, min(size, PACKET_SIZE // 2 - 16)))

    def _status(self, file: File | None, otherwise: int) -> bytes:
        if file is None:
            return _failure(otherwise)
        mode, blocks = stat.S_IFREG | 0o555, -(-file.size // 512)
        fields = 0, file.inode, mode, 1, 0, 0, 0, file.size, 512, blocks, *self._times
        return _with_data(_STAT.pack(*fields))

    def _read_link(self, arguments: bytes) -> bytes:
        target = self.links.get(unhex(arguments).decode(errors="replace"))
        return _with_data(target.encode()) if target else _failure(errno.ENOENT)


_OPERATIONS: dict[bytes, Callable[[Files, bytes], bytes]] = {
    b"setfs": lambda files, _: b"F0",
    b"open": Files._open_file,
    b"close": Files._close,
    b"pread": Files._read,
    b"fstat": lambda files, word: files._status(files._open.get(number(word)), errno.EBADF),
    b"stat": lambda files, name: files._status(files._find(name), errno.ENOENT),
    b"readlink": Files._read_link,
    b"pwrite": lambda files, _: _failure(errno.EROFS),
    b"unlink": lambda files, _: _failure(errno.EROFS),
}
