"""What the hooks for single events are given."""

import struct
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, NamedTuple, Protocol

from replay._errors import UnreadableError, UsageError
from replay._registers import Registers as Registers

if TYPE_CHECKING:
    from replay._images import Frame, Image, Symbol, Symbols

_PAGE = 4096
_MAX_ERRNO = 4095
_ADDRESSES = {"pc", "address", "return_address", "value"}


class Region(NamedTuple):
    """Where a region pinball comes from. Its own positions start at 0, with the warm-up."""

    origin: str
    start: int
    """The position in `origin` at which the warm-up ends."""
    warmup: int
    length: int
    whole: int
    """The instructions of its process in `origin`."""
    weight: float
    cluster: int | None


class View(Protocol):
    """The state of one process, for as long as the replay stands still."""

    def read(self, address: int, size: int) -> bytes | None: ...

    def vector(self, tid: int, number: int) -> bytes: ...

    def threads(self) -> "list[Stop]": ...


@dataclass(frozen=True, kw_only=True, repr=False)
class Event:
    """What every event and batch has."""

    pid: int
    tid: int
    position: int
    """How many instructions the process had retired."""
    symbols: "Symbols" = field(repr=False, compare=False)
    """The images that were loaded then. It stays valid, even after the replay."""

    def __repr__(self) -> str:
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        shown = (
            f"{name}={value:#x}" if name in _ADDRESSES and value else f"{name}={value!r}"
            for name, value in values.items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class Slice(Event):
    """Instructions that one thread ran from `position` on, with no other thread in between."""

    instructions: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Process(Event):
    """A process that starts, replaces its program, or ends."""

    parent: int | None
    program: str
    argv: tuple[str, ...]
    exit_status: int | None = None
    """Once it has ended: its exit code, or 128 plus `signal`."""
    signal: int | None = None
    """That killed it."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Thread(Event):
    """A thread that starts or ends."""

    creator: int | None
    """The thread that made it, which may be one of the parent process."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Switch(Event):
    """The thread `tid` is about to run."""

    previous: int | None
    """The thread that ran before, in any process."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ImageEvent(Event):
    """The code of an executable or library has been mapped or unmapped."""

    image: "Image"


@dataclass(frozen=True, kw_only=True, repr=False)
class Stop(Event):
    """A thread that stands still. Its methods work only until the hook returns."""

    registers: Registers = field(repr=False)
    _view: View = field(repr=False, compare=False)

    def read(self, address: int, size: int) -> bytes:
        """Raises UnreadableError if the program could not read all of it."""
        address, size = int(address), int(size)
        if size < 0:
            raise UsageError(f"cannot read {size} bytes")
        data = self._view.read(address, size) if address >= 0 else None
        if data is None:
            raise UnreadableError(f"the program cannot read {size:,} bytes at {address:#x}")
        return data

    def read_int(self, address: int, size: int = 8, *, signed: bool = False) -> int:
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def read_string(self, address: int, limit: int = 4096) -> str:
        """The text up to a zero byte, or `limit` bytes of it, decoded as file names are."""
        data, address = b"", int(address)
        while len(data) < limit and 0 not in data[-_PAGE:]:
            at = address + len(data)
            data += self.read(at, min(_PAGE - at % _PAGE, limit - len(data)))
        return data.partition(b"\0")[0].decode(errors="surrogateescape")

    def vector(self, number: int) -> bytes:
        """The 16 bytes of the register xmm0 to xmm15."""
        if not 0 <= number < 16:
            raise UsageError(f"there is no register xmm{number}")
        return self._view.vector(self.tid, number)

    def threads(self) -> "list[Stop]":
        """All live threads of the process, this one included, each where it stands."""
        return self._view.threads()

    def backtrace(self, limit: int = 256) -> "list[Frame]":
        """Innermost first, with inlined calls."""
        from replay._images import backtrace

        return backtrace(self.symbols, self.registers, self._view.read, limit)


@dataclass(frozen=True, kw_only=True, repr=False)
class Call(Stop):
    """Before the first instruction of a function."""

    function: "Symbol"
    args: tuple[int, ...]
    """The six registers for integer and pointer arguments."""
    return_address: int

    def argument(self, number: int) -> int:
        """An integer or pointer argument, from 0. Those from 6 on are read from the stack."""
        if number < len(self.args):
            return self.args[number]
        return self.read_int(self.registers.rsp + 8 * (1 + number - len(self.args)))

    def double(self, number: int) -> float:
        """One of the first eight floating-point arguments, from 0, if it is a double."""
        return float(struct.unpack_from("<d", self.vector(number))[0])


@dataclass(frozen=True, kw_only=True, repr=False)
class Return(Stop):
    """Before the `ret` that ends a call, which after a tail call lies in another function."""

    call: Call
    value: int
    """rax, unsigned."""

    def double(self) -> float:
        """The result, if it is a double."""
        return float(struct.unpack_from("<d", self.vector(0))[0])


@dataclass(frozen=True, kw_only=True, repr=False)
class Access(Stop):
    """After an access to a watched range. `position` is that of the instruction that made it."""

    pc: int
    """Of that instruction; `registers.rip` is already the next."""
    address: int
    size: int
    """Together with `address`: the part of the access that lies in the range."""
    is_write: bool
    by_kernel: bool
    """A system call or the frame of a signal wrote it."""
    old: bytes
    new: bytes


@dataclass(frozen=True, kw_only=True, repr=False)
class Syscall(Stop):
    """A system call. `position` is that of its `syscall` instruction."""

    name: str
    number: int
    pc: int
    args: tuple[int, ...]
    """Six unsigned values, as they were at the entry."""
    result: int | None
    """Signed, and -errno on failure. None at the entry, and if the call never returns."""

    @property
    def errno(self) -> int:
        """0 unless the call failed."""
        failed = self.result is not None and -_MAX_ERRNO <= self.result < 0
        return -(self.result or 0) if failed and self.name != "rt_sigreturn" else 0

    def string(self, number: int) -> str:
        """The text that an argument points to."""
        return self.read_string(self.args[number])


@dataclass(frozen=True, kw_only=True, repr=False)
class Signal(Stop):
    """Before a signal enters its handler or kills its process."""

    number: int
    name: str
    fatal: bool
    pc: int
    address: int | None
    """That the kernel reported, if an instruction faulted."""
    info: bytes = field(repr=False)
    """The first 48 bytes of the `siginfo_t`, which are all that Linux uses."""
