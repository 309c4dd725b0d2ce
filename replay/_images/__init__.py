"""Symbols, source lines and backtraces, from the ELF images inside a pinball.

    image = ElfFile.open(descriptor, path).place(address, offset)
    Symbols([image]).locate(pc).sources

An image comes from a stranger: whatever is malformed in it yields less information, and never an
exception. Everything is parsed when first needed, and lief, pyelftools and NumPy are imported then.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from replay._images._file import ElfFile
from replay._images._image import Image, LineTable, Source, Symbol

if TYPE_CHECKING:
    from replay._images._backtrace import Frame, backtrace
    from replay._images._symbols import Location, Symbols, function_name, function_starts
    from replay._images._system import is_system_image, is_system_source
    from replay._images._unwind import PhysicalFrame, unwind

__all__ = [
    "ElfFile",
    "Frame",
    "Image",
    "LineTable",
    "Location",
    "PhysicalFrame",
    "Source",
    "Symbol",
    "Symbols",
    "backtrace",
    "function_name",
    "function_starts",
    "is_system_image",
    "is_system_source",
    "unwind",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A replay with no plugin only needs to know where the images are."""
        for module in ("_symbols", "_system", "_unwind", "_backtrace") if name in __all__ else ():
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
