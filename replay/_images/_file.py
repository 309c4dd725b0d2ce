"""An ELF file, and all that is parsed from it: lazily, once, and for every process."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from replay._images import _names
from replay._images._debug_files import embedded_symbols, find_debug_file, named_places
from replay._images._elf import PF_X, Elf, expansion_limit
from replay._images._image import PAGE, Image
from replay._images._stubs import function_slots, stub_ranges

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from replay._images._cfi import CallFrames
    from replay._images._dwarf import DebugInfo
    from replay._images._table import SymbolTable


class ElfFile:
    def __init__(self, elf: Elf, name: str, debug_folders: Sequence[str]) -> None:
        self.elf = elf
        self.name = name
        self._debug_places = named_places(debug_folders)

    @staticmethod
    def open(descriptor: int, name: str, debug_folders: Sequence[str] = ()) -> "ElfFile | None":
        """None if it is no x86-64 ELF file. `name` is only shown, and never opened."""
        elf = Elf.from_descriptor(descriptor)
        return ElfFile(elf, name, debug_folders) if elf else None

    @staticmethod
    def from_reader(
        read: Callable[[int, int], bytes],
        size: int,
        stored: int,
        name: str,
        debug_folders: Sequence[str],
    ) -> "ElfFile | None":
        """Like `open`. `stored` is how many of its bytes are not holes."""
        most = expansion_limit(stored)
        elf = Elf(lambda offset, count: read(offset, min(count, most)), size)
        return ElfFile(elf, name, debug_folders) if elf.is_x86_64 else None

    def place(self, address: int, offset: int) -> Image | None:
        """The image that has the executable page at `offset` of the file mapped at `address`."""
        fitting = [
            segment
            for segment in self.elf.loads
            if segment.flags & PF_X
            and segment.offset - segment.offset % PAGE <= offset
            and offset < segment.offset + segment.file_size
        ]
        if not fitting:
            return None
        # Where two share the page, a loader's mapping starts with the later one.
        segment = max(fitting, key=lambda segment: segment.offset)
        return Image(self, address - (segment.address + offset - segment.offset))

    @cached_property
    def _debug_file(self) -> Elf | None:
        if self.elf.debug_section("info") and self.elf.section(".symtab"):
            return None
        return find_debug_file(self.elf.build_id, self._debug_places)

    @cached_property
    def table(self) -> "SymbolTable":
        from replay._images._table import SymbolTable

        companion = self._debug_file or embedded_symbols(self.elf)
        return SymbolTable(self.elf, [companion] if companion else [])

    @cached_property
    def slots(self) -> dict[int | str, list[int]]:
        return function_slots(self.elf)

    @cached_property
    def call_frames(self) -> "CallFrames":
        from replay._images._cfi import CallFrames

        return CallFrames(self.elf, lambda: self._debug_file)

    @cached_property
    def debug_info(self) -> "DebugInfo | None":
        elf = self.elf if self.elf.debug_section("info") else self._debug_file
        if elf is None or not elf.debug_section("info"):
            return None
        from replay._images._dwarf import DebugInfo

        return DebugInfo(elf, lambda id: find_debug_file(id, self._debug_places, shared=True))

    @cached_property
    def function_starts(self) -> "tuple[NDArray[np.uint64], NDArray[np.bool_]]":
        """Sorted addresses in the file, and whether each is a stub."""
        import numpy as np

        code = [d for d in self.table.definitions if d.kind != "variable" and not d.is_label]
        cold = {d.address for d in code if _names.is_cold(d.names[0])}
        stubs = [d.address for d in code if d.kind == "stub"]
        named = {d.address for d in code}
        unnamed = list(self.call_frames.entry_points(named))
        for low, high in stub_ranges(self.elf):  # One FDE covers a whole table of stubs.
            unnamed = [start for start in unnamed if not low <= start < high]
        starts = named.union(unnamed)
        addresses = np.array(sorted(starts - cold), np.uint64)
        return addresses, np.isin(addresses, np.array(stubs, np.uint64))
