"""The calls that take more than a line of the description."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from pintools_compat import _constants
from pintools_compat._api.registers import NUMBERS, REGISTERS, short_name
from pintools_compat._python import _callbacks
from pintools_compat._python._library import Word, ask, ask_text, fact, fact_length, library
from pintools_compat._python.types import CONTEXT, IARGLIST, INS, REGSET

__all__ = [
    "PIN_StartProgram", "PIN_ExitApplication", "PIN_ExitProcess", "PIN_AddForkFunction",
    "IARGLIST_Alloc", "IARGLIST_AddArguments", "IARGLIST_Free", "PIN_DefineTraceBuffer",
    "PIN_SafeCopy", "PIN_CheckReadAccess", "PIN_GetContextRegval", "PIN_GetSourceLocation",
    "REG_StringShort", "REG_FullRegName", "REG_Size", "REG_Width", "RTN_FindNameByAddress",
    "REGSET_Insert", "REGSET_Remove", "REGSET_Clear", "REGSET_AddAll", "REGSET_Contains",
    "REGSET_PopCount", "REGSET_PopNext", "INS_Disassemble", "PIN_SetSyntaxIntel",
    "PIN_SetSyntaxATT", "OPCODE_StringShort", "CATEGORY_StringShort", "EXTENSION_StringShort",
    "INS_RegRContain", "INS_RegWContain", "INS_FullRegRContain", "INS_FullRegWContain",
    "INS_Mnemonic",
]  # fmt: skip

_FORK_POINTS = "BEFORE_FORK", "FORK_IN_PARENT", "FORK_IN_CHILD"
_WIDTHS = 1, 2, 4, 8, 10, 16, 32, 64, 160
_wants_att_syntax = False


def PIN_StartProgram() -> NoReturn:
    _callbacks.finish_python_at_exit()
    library.destroy_data_at_thread_end()
    library.PIN_StartProgram()
    raise AssertionError


def PIN_ExitApplication(status: int) -> NoReturn:
    _callbacks.finish_python_at_exit()
    library.PIN_ExitApplication(status)
    raise AssertionError


def PIN_ExitProcess(status: int) -> NoReturn:
    _callbacks.fail(SystemExit(status))


def PIN_AddForkFunction(
    point: int, function: Callable[[int, CONTEXT, Any], object], value: Any = None
) -> None:
    _callbacks.add_callback(_FORK_POINTS[point], "FORK_CALLBACK", function, value)


def IARGLIST_Alloc() -> IARGLIST:
    return []


def IARGLIST_AddArguments(arguments: IARGLIST, *further: Any) -> None:
    arguments += _constants.IARG_IARGLIST, further


def IARGLIST_Free(arguments: IARGLIST) -> None:
    arguments.clear()


def PIN_DefineTraceBuffer(
    record_size: int,
    pages: int,
    full: Callable[[int, int, CONTEXT, memoryview, int, Any], object],
    value: Any = None,
) -> int:
    def drain(id: int, thread: int, context: CONTEXT, buffer: int, count: int, _: int) -> int:
        records = (ctypes.c_char * (count * record_size)).from_address(buffer)
        full(id, thread, context, memoryview(records).cast("B"), count, value)
        return buffer

    address = _callbacks.entry_point(drain, [Word] * 6, has_result=True)
    return library.PIN_DefineTraceBuffer(record_size, pages, address, 0)


def _writable(to: bytearray, size: int) -> object:
    return (ctypes.c_char * size).from_buffer(to)


def PIN_SafeCopy(to: bytearray, address: int, size: int) -> int:
    return library.PIN_SafeCopy(_writable(to, size), address, size)


def PIN_CheckReadAccess(address: int) -> bool:
    return PIN_SafeCopy(bytearray(1), address, 1) == 1


def PIN_GetContextRegval(context: CONTEXT, reg: int, to: bytearray) -> None:
    library.PIN_GetContextRegval(context, reg, _writable(to, REG_Size(reg)))


def PIN_GetSourceLocation(address: int) -> tuple[int, int, str]:
    """The column, which is always 0, the line and the file."""
    return 0, ask("source_line", address), ask_text("source_file", address)


def RTN_FindNameByAddress(address: int) -> str:
    rtn = library.RTN_FindByAddress(address)
    return ask_text("RTN_Name", rtn) if rtn else ""


def REG_StringShort(reg: int) -> str:
    return short_name(REGISTERS[reg if reg < _constants.REG_LAST else 0])


def REG_FullRegName(reg: int) -> int:
    return NUMBERS[REGISTERS[reg if reg < _constants.REG_LAST else 0].whole]


def REG_Size(reg: int) -> int:
    return REGISTERS[reg].size


def REG_Width(reg: int) -> int:
    size = REG_Size(reg)
    return _WIDTHS.index(size) if size in _WIDTHS else _constants.REGWIDTH_INVALID


def REGSET_Insert(registers: REGSET, reg: int) -> None:
    registers.add(reg)


def REGSET_Remove(registers: REGSET, reg: int) -> None:
    registers.discard(reg)


def REGSET_Clear(registers: REGSET) -> None:
    registers.clear()


def REGSET_AddAll(registers: REGSET) -> None:
    registers.update(range(_constants.REG_RDI, _constants.REG_LAST))


def REGSET_Contains(registers: REGSET, reg: int) -> bool:
    return reg in registers


def REGSET_PopCount(registers: REGSET) -> int:
    return len(registers)


def REGSET_PopNext(registers: REGSET) -> int:
    lowest = min(registers, default=_constants.REG_INVALID_)
    registers.discard(lowest)
    return lowest


def PIN_SetSyntaxIntel() -> None:
    global _wants_att_syntax
    _wants_att_syntax = False


def PIN_SetSyntaxATT() -> None:
    global _wants_att_syntax
    _wants_att_syntax = True


def INS_Disassemble(ins: INS) -> str:
    code = ctypes.string_at(library.ins_bytes(ins), library.INS_Size(ins))
    return ask_text("disassembly", library.INS_Address(ins), _wants_att_syntax, code)


@cache
def _names(prefix: str) -> dict[int, str]:
    known = vars(_constants)
    return {known[name]: name.removeprefix(prefix) for name in known if name.startswith(prefix)}


def INS_Mnemonic(ins: INS) -> str:
    return OPCODE_StringShort(fact("INS_Mnemonic", ins))


def OPCODE_StringShort(opcode: int) -> str:
    return _names("XED_ICLASS_").get(opcode, "LAST")


def CATEGORY_StringShort(category: int) -> str:
    return _names("XED_CATEGORY_").get(category, "LAST")


def EXTENSION_StringShort(extension: int) -> str:
    return _names("XED_EXTENSION_").get(extension, "LAST")


def _registers(question: str, ins: INS) -> list[int]:
    return [fact(question, ins, n) for n in range(fact_length(question, ins))]


def INS_RegRContain(ins: INS, reg: int) -> bool:
    return reg in _registers("INS_RegR", ins)


def INS_RegWContain(ins: INS, reg: int) -> bool:
    return reg in _registers("INS_RegW", ins)


def INS_FullRegRContain(ins: INS, reg: int) -> bool:
    return REG_FullRegName(reg) in map(REG_FullRegName, _registers("INS_RegR", ins))


def INS_FullRegWContain(ins: INS, reg: int) -> bool:
    return REG_FullRegName(reg) in map(REG_FullRegName, _registers("INS_RegW", ins))
