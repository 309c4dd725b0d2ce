"""Unicorn, as a bare x86-64 processor in user mode, with page tables and no hooks.

A hook would cost a call of Python, so the processor only ever stops by an exception. Unicorn's
interface hides some state that a replay needs, so threads are kept as its saved contexts, whose
layout is found by experiment at the start.
"""

import contextlib
import ctypes
import mmap
import struct
from typing import Any, NamedTuple

from pinballs import PinballError
from replay._emulator._layout import BASE, GUARD, LARGE_PAGE, PAGE, STUBS

REGION = 1 << 26
"""Physical memory comes in these."""
PRESENT, WRITABLE, USER, LARGE, NO_EXECUTE = 1, 2, 4, 1 << 7, 1 << 63
TABLE = PRESENT | WRITABLE | USER
PAGE_FAULT = 14
HALT = b"\xf4"

_MOST_REGIONS = 768
_TRANSLATION_SIZES = 256 << 20, 16 << 20
_USER_CODE, _USER_DATA = 0x33, 0x2B
_DESCRIPTORS = {_USER_CODE: 0x00AFFB000000FFFF, _USER_DATA: 0x00CFF3000000FFFF}
_EFER, _LONG_MODE_WITH_NX = 0xC0000080, 0xD00
_CR0, _CR4 = 0x80010033, 0x620  # paging, write protection, x87 exceptions; PAE and SSE
_FLUSH_TLB = 11 | 1 << 30
_ERROR_CODE_TO_EXCEPTION = 112


class Offsets(NamedTuple):
    """Of fields of a saved context."""

    registers: int
    fs_base: int
    gs_base: int
    fault_address: int
    page_tables: int
    exception: int
    error_code: int
    x87_control: int
    x87_registers: int
    mxcsr: int
    xmm: int
    xmm_stride: int


class Region(NamedTuple):
    address: int
    """The physical one."""
    memory: memoryview


def _unknown_layout() -> PinballError:
    return PinballError(
        "this build of Unicorn keeps its state in a way that pinball does not know\n"
        "install the version that pinball asks for: pip install 'pinball-replay[emulator]'"
    )


def _room_for_translations() -> int:
    """Unicorn ends the whole process if it cannot have what it is told to take."""
    for size in _TRANSLATION_SIZES:
        with contextlib.suppress(OSError), mmap.mmap(-1, 3 * size, access=mmap.ACCESS_COPY):
            return size
    raise MemoryError


class Processor:
    def __init__(self) -> None:
        import unicorn
        from unicorn import x86_const
        from unicorn.unicorn_py3.unicorn import uclib

        self._module: Any = unicorn
        self._names: Any = x86_const
        self._library: Any = uclib
        self._unicorn: Any = self._module.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
        # Compilers emit tzcnt for any processor, and on all recent ones it is not bsf.
        self._unicorn.ctl_set_cpu_model(x86_const.UC_CPU_X86_EPYC)
        self._unicorn.ctl_set_tcg_buffer_size(_room_for_translations())
        self._handle = self._unicorn._uch
        # Until it has unmapped something, it confuses the code in regions of different sizes.
        self._unicorn.mem_map(0, PAGE)
        self._unicorn.mem_unmap(0, PAGE)
        self._regions: list[Region] = []
        self.data = self.add_region(GUARD)
        self.stubs = self.add_region(LARGE_PAGE, is_code=True)
        self.stubs.memory[:] = HALT * LARGE_PAGE
        self.page_tables = 0
        self.must_flush = False
        """Whether a page has gone from the tables, or lost some access."""
        self._enter_user_mode()
        self.offsets = self._find_offsets()
        self.fresh_context = self._context()

    def add_region(self, size: int = REGION, *, is_code: bool = False) -> Region:
        if len(self._regions) == _MOST_REGIONS:
            raise PinballError(
                f"the emulator is limited to {_MOST_REGIONS * REGION >> 30} GiB of memory\n"
                "replay it with --engine native"
            )
        try:
            memory = memoryview(mmap.mmap(-1, size, access=mmap.ACCESS_COPY))
        except OSError:
            raise MemoryError from None
        region = Region(len(self._regions) * REGION, memory)
        access = self._module.UC_PROT_EXEC if is_code else self._module.UC_PROT_WRITE
        host = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        self._unicorn.mem_map_ptr(region.address, size, self._module.UC_PROT_READ | access, host)
        self._regions.append(region)
        return region

    def shared_pages(self) -> list[int]:
        """The entries of a page directory for the parts that all caches have."""
        # Unicorn has a quick path for stores only to pages that cannot be executed.
        data = range(self.data.address, self.data.address + GUARD, LARGE_PAGE)
        entries = [address | TABLE | LARGE | NO_EXECUTE for address in data]
        return [*entries, 0, self.stubs.address | PRESENT | USER | LARGE]

    def _write(self, name: str, value: object) -> None:
        self._unicorn.reg_write(getattr(self._names, f"UC_X86_REG_{name}"), value)

    def _enter_user_mode(self) -> None:
        top, middle, directory, descriptors, frame = (PAGE * number for number in range(1, 6))
        memory, pages, start = self.data.memory, self.shared_pages(), LARGE_PAGE - PAGE
        struct.pack_into("<Q", memory, top + 8 * 511, middle | TABLE)
        struct.pack_into("<Q", memory, middle + 8 * 510, directory | TABLE)
        struct.pack_into(f"<{len(pages)}Q", memory, directory, *pages)
        for selector, descriptor in _DESCRIPTORS.items():
            struct.pack_into("<Q", memory, descriptors + (selector & ~7), descriptor)
        struct.pack_into("<5Q", memory, frame, BASE + STUBS, _USER_CODE, 0x202, 0, _USER_DATA)
        self.stubs.memory[start : start + 2] = b"\x48\xcf"  # iretq
        self._write("GDTR", (0, BASE + descriptors, PAGE - 1, 0))
        self._write("CR3", top)
        self._write("CR4", _CR4)
        self._unicorn.msr_write(_EFER, _LONG_MODE_WITH_NX)
        self._write("CR0", _CR0)
        self._write("RSP", BASE + frame)
        self._before_any_exception = self._context()
        self._library.uc_emu_start(self._handle, BASE + STUBS + start, 0, 0, 0)
        self._write("GDTR", (0, 0, 0, 0))

    def _context(self) -> bytes:
        context = self._unicorn.context_save()
        return ctypes.string_at(context.context, context.size)

    def _place_of(self, name: str, value: object, pattern: bytes) -> int:
        before = self._context()
        self._write(name, value)
        after = self._context()
        self._library.uc_context_restore(self._handle, before)
        if pattern in before or after.count(pattern) != 1:
            raise _unknown_layout()
        return after.index(pattern)

    def _find_offsets(self) -> Offsets:
        mark = 0x1234_5678_9000
        word = mark.to_bytes(8, "little")
        rax, rip, fs_base, gs_base, cr2, xmm0, xmm1 = (
            self._place_of(name, mark, word)
            for name in ("RAX", "RIP", "FS_BASE", "GS_BASE", "CR2", "XMM0", "XMM1")
        )
        control = self._place_of("FPCW", 0x1B6D, b"\x6d\x1b" + self._x87_tags())
        x87 = self._place_of("FP0", (mark, 0), word)
        mxcsr = self._place_of("MXCSR", 0xDA5B, b"\x5b\xda\0\0")
        # The `hlt` has raised a general protection fault, which Unicorn never takes as handled.
        before, after = (
            memoryview(c).cast("i") for c in (self._before_any_exception, self._context())
        )
        changed = [4 * at for at in range(len(after)) if (before[at], after[at]) == (-1, 13)]
        if len(changed) != 1 or rip != rax + 16 * 8:
            raise _unknown_layout()
        error_code = changed[0] - _ERROR_CODE_TO_EXCEPTION
        places = rax, fs_base, gs_base, cr2, cr2 + 8, changed[0], error_code, control, x87, mxcsr
        return Offsets(*places, xmm0, xmm1 - xmm0)

    def _x87_tags(self) -> bytes:
        """They follow the control word, which alone is too short to be found for sure."""
        self._write("FPTAG", 0xFFFF)
        return b"\1" * 8

    def run(self, context: Any, start: int) -> bool:
        """Until an exception. False if that is for an instruction which Unicorn does not know."""
        library, handle = self._library, self._handle
        library.uc_context_restore(handle, context)
        if self.must_flush:
            self.must_flush = False
            library.uc_ctl(handle, _FLUSH_TLB)
        status: int = library.uc_emu_start(handle, start, 0, 0, 0)
        library.uc_context_save(handle, context)
        return bool(status != self._module.UC_ERR_INSN_INVALID)

    def set_controls(self, context: Any, x87_control: int, mxcsr: int) -> None:
        """Unicorn derives its modes of rounding from them."""
        self._library.uc_context_restore(self._handle, context)
        self._write("FPCW", x87_control)
        self._write("MXCSR", mxcsr)
        self._library.uc_context_save(self._handle, context)

    def forget_code(self) -> None:
        """Needed before code that has run is overwritten."""
        self._unicorn.ctl_flush_tb()
