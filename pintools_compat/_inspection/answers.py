"""The images that are loaded, and the answers to the calls that ask about them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import replay
from pintools_compat._api import constants
from pintools_compat._inspection.facts import disassembly
from pintools_compat._inspection.parts import SHF_WRITE, Image, Part, Routine, Section, Symbol
from pintools_compat._inspection.refusal import RefusedError
from replay._images import _elf, _names

_P = TypeVar("_P", bound=Part)
_Answer = Part | int | str | None

_DT_NEEDED = 1
_IMAGE_TYPES, _SECTION_TYPES = constants.IMAGE_TYPES.values, constants.SECTION_TYPES.values
_BY_NAME = {
    **{".got": "GOT", ".got.plt": "GOT", ".comment": "COMMENT", ".shstrtab": "SECSTR"},
    **{".dynstr": "DYNSTR", ".strtab": "SYMSTR"},
}
_BY_TYPE = {2: "REGSYM", 4: "DYNREL", 5: "HASH", 6: "DYNAMIC", 8: "BSS", 11: "DYNSYM"}
_SHT_LOOS = 0x60000000


def _section_type(section: Section) -> int:
    name, type = section.header[:2]
    if section.is_code:
        return _SECTION_TYPES["EXEC"]
    if name.startswith((".debug", ".zdebug")):
        return _SECTION_TYPES["DEBUG"]
    other = "LOOS" if type >= _SHT_LOOS else "DATA" if section.is_mapped else "USER"
    return _SECTION_TYPES[_BY_NAME.get(name) or _BY_TYPE.get(type, other)]


def _image_type(image: Image) -> int:
    of_program = "SHARED" if image.needs_loader else "STATIC"
    return _IMAGE_TYPES[of_program if image.is_main else "SHAREDLIB"]


def _at(parts: Sequence[Part], index: int) -> Part | None:
    return parts[index] if parts else None


def _listed(symbol: Symbol) -> Symbol:
    """Symbols are linked and numbered only once all are wanted."""
    _ = symbol.routine.section.image.symbols
    return symbol


_OF_IMAGES: dict[str, Callable[[Image], _Answer]] = {
    "IMG_Id": lambda it: it.id,
    "IMG_Name": lambda it: it.image.path,
    "IMG_Type": _image_type,
    "IMG_IsMainExecutable": lambda it: it.is_main,
    "IMG_IsStaticExecutable": lambda it: it.is_main and not it.needs_loader,
    "IMG_IsVDSO": lambda it: it.is_vdso,
    "IMG_LowAddress": lambda it: it.image.start,
    "IMG_StartAddress": lambda it: it.image.start,
    "IMG_HighAddress": lambda it: it.high,
    "IMG_SizeMapped": lambda it: it.high + 1 - it.image.start,
    "IMG_LoadOffset": lambda it: it.bias,
    "IMG_Entry": lambda it: it.bias + it.entry,
    "IMG_EntryAddress": lambda it: it.bias + it.entry,
    "IMG_NumRegions": lambda it: len(it.regions),
    "IMG_hasLinesData": lambda it: it.image._file.debug_info is not None,
    "IMG_SecHead": lambda it: _at(it.sections, 0),
    "IMG_SecTail": lambda it: _at(it.sections, -1),
    "IMG_RegsymHead": lambda it: _at(it.symbols, 0),
}
_OF_SECTIONS: dict[str, Callable[[Section], _Answer]] = {
    "SEC_Next": lambda it: it.next,
    "SEC_Prev": lambda it: it.previous,
    "SEC_Img": lambda it: it.image,
    "SEC_Name": lambda it: it.header.name,
    "SEC_Type": _section_type,
    "SEC_Address": lambda it: it.image.bias + it.header.address if it.is_mapped else 0,
    "SEC_Size": lambda it: it.header.size,
    "SEC_Mapped": lambda it: it.is_mapped,
    "SEC_IsReadable": lambda it: it.is_mapped,
    "SEC_IsWriteable": lambda it: bool(it.header.flags & SHF_WRITE),
    "SEC_IsExecutable": lambda it: it.is_code,
    "SEC_RtnHead": lambda it: _at(it.routines, 0),
    "SEC_RtnTail": lambda it: _at(it.routines, -1),
}
_OF_ROUTINES: dict[str, Callable[[Routine], _Answer]] = {
    "RTN_Next": lambda it: (it.resolver or it).next,
    "RTN_Prev": lambda it: (it.resolver or it).previous,
    "RTN_Sec": lambda it: it.section,
    "RTN_Sym": lambda it: it.symbols[0],
    "RTN_Id": lambda it: it.handle,
    "RTN_Name": lambda it: it.names[0],
    "RTN_Address": lambda it: it.address,
    "RTN_Size": lambda it: it.size,
    "RTN_Range": lambda it: it.reach,
    "RTN_IsArtificial": lambda it: it.definition is None,
    "RTN_IFuncResolver": lambda it: it if it.is_resolver else it.resolver,
    "RTN_IFuncImplementation": lambda it: it.implementation,
}
_OF_SYMBOLS: dict[str, Callable[[Symbol], _Answer]] = {
    "SYM_Next": lambda it: _listed(it).next,
    "SYM_Prev": lambda it: _listed(it).previous,
    "SYM_Index": lambda it: _listed(it).number,
    "SYM_Name": lambda it: it.name,
    "SYM_Value": lambda it: it.routine.address - it.routine.section.image.image.start,
    "SYM_Address": lambda it: it.routine.address,
    "SYM_Dynamic": lambda it: it.name in it.routine.section.image.exported_names,
    "SYM_GeneratedByPin": lambda it: not it.routine.definition or it.name.endswith("@plt"),
    "SYM_IFuncResolver": lambda it: it.routine.is_resolver,
    "SYM_IFuncImplementation": lambda it: it.routine.resolver is not None,
}
_TYPES: dict[type, tuple[str, dict[str, Callable[[Any], _Answer]]]] = {
    Image: ("IMG", _OF_IMAGES),
    Section: ("SEC", _OF_SECTIONS),
    Routine: ("RTN", _OF_ROUTINES),
    Symbol: ("SYM", _OF_SYMBOLS),
}
_PROPERTIES = {name: (type, each) for type, (_, of) in _TYPES.items() for name, each in of.items()}


def _undecorated(name: str, style: int) -> str:
    whole = _names.demangle(name)
    if style == constants.UNDECORATIONS.values["COMPLETE"] or whole == name:
        return whole
    return _names.without_signature(_names.demangle(_names.split_suffixes(name)[0]))


class Answers:
    def __init__(self) -> None:
        self._parts: list[Part | None] = [None]
        self._images: list[Image] = []
        self._loads = 0
        self._call = ""
        # Each takes the two numbers and the text.
        self._others: dict[str, Callable[[int, int, bytes], _Answer]] = {
            "APP_ImgHead": lambda *_: _at(self._images, 0),
            "APP_ImgTail": lambda *_: _at(self._images, -1),
            "IMG_Next": lambda img, *_: self._neighbour(img, 1),
            "IMG_Prev": lambda img, *_: self._neighbour(img, -1),
            "IMG_FindByAddress": lambda address, *_: self._image_at(address),
            "IMG_FindImgById": lambda id, *_: _at([it for it in self._images if it.id == id], 0),
            "IMG_IsInterpreter": lambda img, *_: self._part(Image, img) is self._loader(),
            "IMG_RegionLowAddress": lambda img, n, _: self._region(img, n)[0],
            "IMG_RegionHighAddress": lambda img, n, _: self._region(img, n)[1],
            "RTN_FindByName": lambda img, _, name: self._find(img, _decoded(name)),
            "PIN_UndecorateSymbolName": lambda style, _, name: _undecorated(_decoded(name), style),
            "ifunc_version": lambda rtn, n, _: _at(self._versions(rtn)[n:], 0),
            "source_line": lambda address, *_: self._source(address).line,
            "source_file": lambda address, *_: self._source(address).file,
            "disassembly": disassembly,
        }

    def load(self, image: replay.Image) -> int:
        """Returns its IMG. The first that is loaded while there is none is the executable."""
        self._loads += 1
        self._images.append(Image(image, self._loads, is_main=not self._images))
        return self._handle(self._images[-1])

    def unload(self, handle: int) -> None:
        """Its handles can still be asked about, as tools do when they report."""
        self._images.remove(self._part(Image, handle))

    def routines(self, handle: int) -> Sequence[int]:
        return [self._handle(routine) for routine in self._part(Image, handle).routines]

    def routine_at(self, address: int) -> tuple[int, int, int]:
        """The RTN, or 0, and the start and end of the range for which that is the answer."""
        routine, start, end = None, 0, _elf.ADDRESS_MASK
        if image := self._image_at(address):
            routine, start, end = image.routine_at(address)
        for other in self._images if routine is None else ():
            edges = other.image.start, other.image.end
            start = max([start, *(edge for edge in edges if edge <= address)])
            end = min([end, *(edge for edge in edges if edge > address)])
        return self._handle(routine), start, end

    def routine_extent(self, handle: int) -> tuple[int, int]:
        """The start and end of its code."""
        self._call = "RTN_Open"
        routine = self._part(Routine, handle)
        return routine.address, routine.address + routine.stored_size

    def code(self, address: int, size: int) -> bytes:
        """From an image's file, as far as it holds that; nothing for other memory."""
        image = self._image_at(address)
        return image.code(address, size) if image else b""

    def answer(self, name: str, first: int, second: int, text: bytes) -> int | str:
        """A number is an unsigned word."""
        self._call = name
        if name in _PROPERTIES:
            type, property = _PROPERTIES[name]
            found = property(self._part(type, first))
        elif name in self._others:
            found = self._others[name](first, second, text)
        else:
            raise RefusedError(
                f"the tool asks about {name}, which this version of pinball does not know\n"
                "build the tool again"
            )
        if isinstance(found, int):
            return found & _elf.ADDRESS_MASK
        return found if isinstance(found, str) else self._handle(found)

    def _handle(self, part: Part | None) -> int:
        if part and not part.handle:
            part.handle = len(self._parts)
            self._parts.append(part)
        return part.handle if part else 0

    def _part(self, kind: type[_P], handle: int) -> _P:
        part = self._parts[handle] if handle < len(self._parts) else None
        if not isinstance(part, kind):
            name = _TYPES[kind][0]
            raise RefusedError(
                f"{self._call} was given an invalid {name}\ntest it with {name}_Valid first"
            )
        return part

    def _image_at(self, address: int) -> Image | None:
        # One image can lie in a gap between the segments of another.
        around = [it for it in self._images if it.image.start <= address < it.image.end]
        return max(around, key=lambda it: it.image.start, default=None)

    def _neighbour(self, handle: int, direction: int) -> Image | None:
        id = self._part(Image, handle).id
        return next((it for it in self._images[::direction] if (it.id - id) * direction > 0), None)

    def _loader(self) -> Image | None:
        """The program names it by a link, so it is known by running without any library."""
        program, *others = self._images
        alone = (it for it in others if it.entry and _DT_NEEDED not in it.elf.dynamic)
        return next((it for it in alone if program.needs_loader and not it.is_vdso), None)

    def _region(self, handle: int, number: int) -> tuple[int, int]:
        regions = self._part(Image, handle).regions
        if number >= len(regions):
            raise RefusedError(
                f"{self._call} asks for region {number} of an image that has {len(regions)}\n"
                "IMG_NumRegions says how many there are"
            )
        return regions[number]

    def _find(self, handle: int, name: str) -> Routine | None:
        routine = self._part(Image, handle).by_name.get(name)
        return routine and routine.implementation

    def _versions(self, handle: int) -> list[Routine]:
        self._call = "RTN_InsertCall"
        routine = self._part(Routine, handle)
        if routine.resolver and not routine.versions:
            raise RefusedError(
                f"RTN_InsertCall cannot tell which code the ifunc {routine.names[0]} will choose\n"
                "instrument that code by its own name, or the stubs that call it"
            )
        return routine.versions

    def _source(self, address: int) -> replay.Source:
        image = self._image_at(address)
        sources = image.image._sources_at(address) if image else ()
        return sources[0] if sources and sources[0].line else replay.Source(None, "", 0)


def _decoded(text: bytes) -> str:
    return text.decode(errors="replace")
