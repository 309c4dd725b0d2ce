"""A file at its place in a process."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from replay._images._elf import ADDRESS_MASK
from replay._images._names import demangle

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from replay._images._file import ElfFile
    from replay._images._table import Definition

PAGE = 4096

Kind = Literal["function", "ifunc", "stub", "variable"]


class Symbol(NamedTuple):
    """A function or a variable. Of several names for one address, it has the best known."""

    name: str
    """Demangled."""
    raw_name: str
    address: int
    size: int
    """A label that was given no size reaches to the next symbol."""
    kind: Kind
    """An `ifunc` is the code that chooses among versions of a function such as `memcpy`, not the
    function itself. A `stub` is an entry of the PLT, and is named like `puts@plt`."""


class Source(NamedTuple):
    """A place in the source code."""

    function: str | None
    file: str
    line: int
    """0 for code that the compiler ascribes to no line."""


class LineTable(NamedTuple):
    """Sorted by address: the code from `start` up to `end` came from `line` of `files[file]`."""

    start: "NDArray[np.uint64]"
    end: "NDArray[np.uint64]"
    file: "NDArray[np.uint32]"
    line: "NDArray[np.uint32]"
    files: list[str]


class Image:
    """A program or library that a process has loaded. All addresses are those of the run."""

    path: str
    """Where it was when it was recorded."""
    name: str
    """The last part of the path."""
    start: int
    end: int
    bias: int
    """An address in the run minus the same address in the file, as `nm` or `objdump` shows it."""

    def __init__(self, file: "ElfFile", bias: int) -> None:
        self._file = file
        self.path = file.name
        self.name = file.name.rpartition("/")[2]
        self.bias = bias
        low = min(segment.address for segment in file.elf.loads)
        high = max(segment.address + segment.memory_size for segment in file.elf.loads)
        self.start = max(bias + low - low % PAGE, 0)
        self.end = min(bias + high + -high % PAGE, ADDRESS_MASK)

    def __repr__(self) -> str:
        return f"<Image {self.path!r} at {self.start:#x}>"

    @property
    def build_id(self) -> str | None:
        """In hexadecimal."""
        return self._file.elf.build_id

    def find(self, name: str) -> list[Symbol]:
        """The symbols of that name, by address.

        The name may be raw, an alias, or demangled. Without parameters, as in `Parser::read`, it
        gives all overloads, and without template arguments all instances. The compiler's clones,
        such as `read.isra.0`, are included. A stub is found only as `puts@plt`.
        """
        return [self._symbol(definition) for definition in self._file.table.find(name)]

    def symbols(self) -> list[Symbol]:
        """All of them, by address."""
        return [self._symbol(definition) for definition in self._file.table.definitions]

    def line_table(self) -> LineTable:
        """The source line of all code; empty without debug information.

        This reads the lines of every source file, which takes seconds for a large image.
        """
        import numpy as np

        debug_info = self._file.debug_info
        rows, files = debug_info.all_lines if debug_info else (np.empty((0, 4), np.uint64), [])
        start, end = (rows[:, column] + np.uint64(self.bias & ADDRESS_MASK) for column in (0, 1))
        file, line = (rows[:, column].astype(np.uint32) for column in (2, 3))
        return LineTable(start, end, file, line, list(files))

    def _symbol(self, definition: "Definition") -> Symbol:
        raw_name = definition.names[0]
        address = definition.address + self.bias & ADDRESS_MASK
        return Symbol(demangle(raw_name), raw_name, address, definition.size, definition.kind)

    def _symbol_at(self, address: int) -> Symbol | None:
        definition = self._file.table.at(address - self.bias)
        return self._symbol(definition) if definition else None

    def _sources_at(self, address: int) -> tuple[Source, ...]:
        debug_info = self._file.debug_info
        return debug_info.sources(address - self.bias) if debug_info else ()

    def _function_extents(self, name: str) -> list[tuple[int, int]]:
        """The code of the functions that `find` gives, with the pieces split off from them."""
        table = self._file.table
        functions = [d for d in table.find(name) if d.kind in ("function", "stub")]
        return [self._extent(d.address, d.size) for d in table.with_pieces(functions) if d.size]

    def _extent_at(self, address: int) -> tuple[int, int] | None:
        """The function around an address, by its symbol or else its unwinding information."""
        if definition := self._file.table.at(address - self.bias):
            return self._extent(definition.address, definition.size)
        fde = self._file.call_frames.find(address - self.bias)
        return self._extent(fde.start, fde.end - fde.start) if fde else None

    def _extent(self, address: int, size: int) -> tuple[int, int]:
        start = address + self.bias & ADDRESS_MASK
        return start, min(start + size, ADDRESS_MASK)
