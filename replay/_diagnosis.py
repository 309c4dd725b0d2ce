"""Says why a pinball does not replay."""

from typing import TYPE_CHECKING

from pinballs import PinballError, Reader, records, steps
from pinballs._summary import text
from replay import _programs
from replay._code import disassemble
from replay._errors import DivergenceError
from replay._machine import Machine, Mismatch
from replay._state import Process
from replay._text import printable

if TYPE_CHECKING:
    from replay._images import Symbols

_MAX_INSTRUCTION_LENGTH = 15
_EMULATED_FEATURES = {"sse3", "ssse3", "cx16", "sse4.1", "sse4.2", "popcnt", "lahf"}
_EMULATED_STATE, _MOST_NAMED = 3, 10

USE_NATIVE = "replay it on Linux on x86-64, with --engine native"
STOPS = {
    0: "no stop",
    1: "a system call",
    2: "an instruction that reads an input",
    3: "a fault",
    4: "an address with no instruction to run",
    5: "an unsupported instruction",
}
"""Those of `enum stop` in tracer/runtime/steps.h."""


def wrong_stop(stop: int, end: int, found: str, position: int) -> tuple[str, str]:
    """This and the next three give what was expected and what was found."""
    # The count in a run includes the instruction that stops it.
    end -= stop in (steps.Stop.SYSCALL, steps.Stop.INPUT)
    wanted = "no stop before" if stop == steps.Stop.COUNT else f"{STOPS[stop]} at"
    place = "by" if found == STOPS[steps.Stop.COUNT] else "at"
    return f"{wanted} position {end:,}", f"{found} {place} position {position:,}"


def wrong_registers(expected: int, found: int) -> tuple[str, str]:
    return (
        f"registers with the checksum {expected:#010x}",
        f"registers with the checksum {found:#010x}",
    )


def wrong_output(address: int, size: int, expected: int, found: int) -> tuple[str, str]:
    return (
        f"{size:,} bytes of output at {address:#x} with the checksum {expected:#010x}",
        f"other bytes, with the checksum {found:#010x}",
    )


def wrong_address(address: int) -> tuple[str, str]:
    return f"memory at {address:#x}", "none that can be used"


def describe_address(symbols: "Symbols", pc: int) -> str:
    place = symbols.locate(pc)
    if place.image is None:
        return f"{pc:#x}, outside any image"
    if place.symbol is None:
        return printable(f"{pc:#x} in {place.image.path}+{place.offset:#x}")
    return printable(f"{pc:#x} in {place.symbol.name}+{place.offset:#x} ({place.image.path})")


def _describe_instruction(machine: Machine, pc: int) -> str:
    # It may be the last before an unmapped page.
    sizes = _MAX_INSTRUCTION_LENGTH, min(-pc % 4096, _MAX_INSTRUCTION_LENGTH)
    code = machine.read(pc, sizes[0]) or machine.read(pc, sizes[1])
    return " ".join(disassemble(pc, code)).strip() if code else "unreadable"


def divergence(
    reader: Reader, process: Process, mismatch: Mismatch, is_native: bool
) -> PinballError:
    pc = mismatch.registers["rip"]
    if mismatch.refusal:
        problem, advice = mismatch.refusal.split("\n")
        return PinballError(
            f"cannot replay {reader.name} past position {mismatch.position:,}"
            f" of process {process.pid}: {problem}\n"
            f"at {describe_address(process.space.symbols, pc)}\n{advice}"
        )
    values = [f"{name} {value:#x}" for name, value in mismatch.registers.items()][:16]
    lines = [
        f"the replay of {reader.name} diverges in thread {mismatch.tid}"
        f" of process {process.pid}, at position {mismatch.position:,}",
        f"place:       {describe_address(process.space.symbols, pc)}",
        f"instruction: {_describe_instruction(process.space.machine, pc)}",
        f"expected:    {mismatch.expected}",
        f"found:       {mismatch.found}",
        *(f"             {'  '.join(values[at : at + 4])}" for at in range(0, 16, 4)),
    ]
    if "SIGILL" in mismatch.found:
        lines.append("this processor lacks that instruction; replay it on one that has it")
    if not is_native:
        lines.append("the emulator differs from processors in undefined flags and rare")
        lines.append(f"floating-point cases; to rule that out, {USE_NATIVE}")
    warnings = reader.info()["warnings"]
    lines += [f"the recording warned: {printable(w.splitlines()[0])}" for w in warnings if w]
    return DivergenceError("\n".join(lines))


def check_features(name: str, record: records.Start) -> None:
    missing = set(map(text, record.features)) - set(_programs.ask_recorder("--features"))
    if missing:
        simpler = "x86-64-v3" if record.cpu == b"native" else "x86-64-v2"
        raise PinballError(
            f"cannot replay {name}: it was recorded with"
            f" {printable(', '.join(sorted(missing)))}, which this processor lacks\n"
            f"replay it on a processor that has that, or record again with --cpu {simpler}"
        )


def check_emulated_features(name: str, record: records.Start) -> None:
    missing = sorted(set(map(text, record.features)) - _EMULATED_FEATURES)
    if missing or record.xcr0 & ~_EMULATED_STATE:
        names = ", ".join(missing[:_MOST_NAMED]) + (" and more" if missing[_MOST_NAMED:] else "")
        raise PinballError(
            f"cannot replay {name}: it was recorded with {printable(names) or 'avx'},"
            f" which the emulator lacks\nrecord again with --cpu x86-64-v2, or {USE_NATIVE}"
        )
