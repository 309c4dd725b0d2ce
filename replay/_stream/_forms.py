"""Which memory an instruction accesses: what iced-x86 says, and what it leaves out."""

import ctypes
import struct
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

from replay._stream._models import create, library

NO_REGISTER = 16


class Shape(IntEnum):
    """tracer/models/forms.h says what each means."""

    PLAIN = 0
    RANGE = 1
    MASKED = 2
    PACKED = 3
    IF_ANY = 4
    GATHER = 5
    BIT = 6
    BYTE_INDEX = 7
    ALIGNED = 8
    STATE = 9


class AccessForm(NamedTuple):
    displacement: int = 0
    size: int = 0
    base: int = NO_REGISTER
    index_register: int = NO_REGISTER
    scale: int = 1
    shape: Shape = Shape.PLAIN
    elements: int = 0
    index_size: int = 0
    bit_register: int = NO_REGISTER
    is_write: bool = False
    has_opmask: bool = False
    is_relative: bool = False
    has_segment: bool = False
    is_narrow: bool = False


_PACKED_FORM = struct.Struct("<qH7B5?2x")

_STATE_HEADER, _STATE_HEADER_SIZE, _STATE_BITMAP_SIZE = 512, 64, 8
_CACHE_LINE = 64
_ONLY_NAME_A_LINE = ("CLFLUSH", "CLWB", "CLDEMOTE", "PREFETCH", "VGATHERPF", "VSCATTERPF")
_BYTE_MASKED = ("MASKMOVQ", "MASKMOVDQU", "VMASKMOVDQU")
_SIGN_MASKED = ("VMASKMOVP", "VPMASKMOV")
_PACKING = ("VCOMPRESS", "VPCOMPRESS", "VEXPAND", "VPEXPAND")
# An element of the result depends on other elements of the operand, so a mask spares no load.
_IGNORE_MASK = (
    *("VPERM", "VPSHUF", "VSHUF", "VALIGN", "VPALIGNR", "VPACK", "VPUNPCK", "VUNPCK", "VINSERT"),
    *("VPMADDWD", "VPMADDUBSW", "VDBPSADBW", "VPCONFLICT", "VPMULTISHIFT", "VGF2P8AFFINE"),
    *("VMOVDDUP", "VMOVSHDUP", "VMOVSLDUP", "VCVTNE2PS2BF16"),
)
_SHIFTS = {shift + size for shift in ("VPSLL", "VPSRL", "VPSRA") for size in "WDQ"}


class _Iced:
    def __init__(self) -> None:
        import iced_x86

        self.module: Any = iced_x86
        self.factory = iced_x86.InstructionInfoFactory()
        self.mnemonics = {n: name for name, n in vars(iced_x86.Mnemonic).items() if name.isupper()}
        access = iced_x86.OpAccess
        both = {access.READ_WRITE, access.READ_COND_WRITE}
        self.reads = {access.READ, access.COND_READ, *both}
        self.writes = {access.WRITE, access.COND_WRITE, *both}

    def number(self, register: int) -> int:
        """That of a general register, or of the one that it is part of."""
        extension = self.module.RegisterExt
        if not extension.is_gpr(register):
            return NO_REGISTER
        number: int = extension.number(extension.full_register(register))
        return number

    def size(self, register: int) -> int:
        size: int = self.module.RegisterExt.size(register)
        return size


_iced = cache(_Iced)


def _plain_form(instruction: Any, used: Any) -> AccessForm:
    iced = _iced()
    is_relative = instruction.is_ip_rel_memory_operand and used.base == iced.module.Register.NONE
    return AccessForm(
        displacement=0 if is_relative else used.displacement_i64,
        size=iced.module.MemorySizeExt.size(used.memory_size),
        base=iced.number(used.base),
        index_register=iced.number(used.index),
        scale=used.scale,
        is_relative=is_relative,
        has_segment=used.segment in (iced.module.Register.FS, iced.module.Register.GS),
        is_narrow=used.address_size == iced.module.CodeSize.CODE32,
    )


def _gather_form(instruction: Any, used: Any, form: AccessForm) -> AccessForm:
    iced = _iced()
    is_scatter = instruction.op0_kind == iced.module.OpKind.MEMORY
    data = instruction.op1_register if is_scatter else instruction.op0_register
    elements = min(iced.size(data) // form.size, iced.size(used.index) // used.vsib_size)
    return form._replace(shape=Shape.GATHER, elements=elements, index_size=used.vsib_size)


def _opmask_form(instruction: Any, name: str, form: AccessForm) -> AccessForm:
    iced = _iced()
    element = iced.module.MemorySizeExt.element_size(instruction.memory_size)
    is_shift_count = name in _SHIFTS and instruction.op2_kind == iced.module.OpKind.MEMORY
    if name.startswith(_IGNORE_MASK) or is_shift_count:
        return form
    # What it can broadcast is what one bit of the mask stands for.
    code, size_of = instruction.op_code(), iced.module.MemorySizeExt.size
    element = size_of(code.broadcast_memory_size) or element
    if instruction.is_broadcast:
        return form._replace(shape=Shape.IF_ANY, elements=size_of(code.memory_size) // element)
    if "BROADCAST" in name:
        return form._replace(
            shape=Shape.IF_ANY, elements=iced.size(instruction.op0_register) // element
        )
    shape = Shape.PACKED if name.startswith(_PACKING) else Shape.MASKED
    return form._replace(shape=shape, size=element, elements=form.size // element)


def _shaped_form(instruction: Any, name: str, used: Any) -> AccessForm:
    iced = _iced()
    sizes = iced.module.MemorySizeExt
    form = _plain_form(instruction, used)._replace(has_opmask=instruction.has_op_mask)
    if used.vsib_size:
        return _gather_form(instruction, used, form)
    if instruction.has_op_mask:
        return _opmask_form(instruction, name, form)
    if instruction.is_string_instruction:
        repeats = instruction.has_rep_prefix or instruction.has_repne_prefix
        shape = Shape.RANGE if repeats else Shape.PLAIN
        return form._replace(shape=shape, size=sizes.size(instruction.memory_size))
    if name in _BYTE_MASKED or name.startswith(_SIGN_MASKED):
        element = 1 if name in _BYTE_MASKED else sizes.element_size(used.memory_size)
        return form._replace(shape=Shape.MASKED, size=element, elements=form.size // element)
    if name in ("BT", "BTS", "BTR", "BTC") and instruction.op1_kind == iced.module.OpKind.REGISTER:
        return form._replace(shape=Shape.BIT, bit_register=iced.number(instruction.op1_register))
    return form._replace(shape=Shape.BYTE_INDEX) if name == "XLATB" else form


def _state_forms(name: str, area: AccessForm) -> list[AccessForm]:
    if name.startswith("XRSTOR"):
        return [area._replace(shape=Shape.STATE, size=_STATE_HEADER_SIZE)]
    bitmap = area._replace(size=_STATE_BITMAP_SIZE)
    return [
        bitmap._replace(displacement=area.displacement + _STATE_HEADER),
        bitmap._replace(shape=Shape.STATE, is_write=True),
    ]


def describe(code: bytes) -> list[AccessForm]:
    """The accesses of one instruction: its loads, and then its stores."""
    iced = _iced()
    instruction = iced.module.Decoder(64, code).decode()
    name = iced.mnemonics[instruction.mnemonic]
    if name == "CLZERO":
        return [AccessForm(size=_CACHE_LINE, base=0, shape=Shape.ALIGNED, is_write=True)]
    if name.startswith(_ONLY_NAME_A_LINE):
        return []
    loads, stores = [], []
    for used in iced.factory.info(instruction).used_memory():
        form = _shaped_form(instruction, name, used)
        if name.startswith(("XSAVE", "XRSTOR")):
            return _state_forms(name, form)
        if used.access in iced.reads:
            loads.append(form)
        if used.access in iced.writes:
            stores.append(form._replace(is_write=True))
    return loads + stores


def pack(forms: list[AccessForm]) -> bytes:
    """As `struct access_form`s."""
    return b"".join(_PACKED_FORM.pack(*form) for form in forms)


class Forms:
    """The descriptions that one replay has needed so far."""

    def __init__(self, xcr0: int) -> None:
        self.pointer = create(self, "forms", xcr0)
        self._code = ctypes.create_string_buffer(16)

    def add_wanted(self) -> None:
        length = library.forms_wanted(self.pointer, self._code)
        forms = describe(self._code.raw[:length])
        library.forms_add(self.pointer, pack(forms), len(forms))
