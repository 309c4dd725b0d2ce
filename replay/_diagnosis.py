"""Says why a pinball does not replay."""

from pinballs import PinballError, Reader, records
from pinballs._summary import text
from replay import _programs
from replay._code import disassemble
from replay._errors import DivergenceError
from replay._images import Symbols
from replay._machine import Machine, Mismatch
from replay._state import Process
from replay._text import printable

_MAX_INSTRUCTION_LENGTH = 15


def describe_address(symbols: Symbols, pc: int) -> str:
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


def divergence(reader: Reader, process: Process, mismatch: Mismatch) -> DivergenceError:
    pc = mismatch.registers["rip"]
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
    warnings = reader.info()["warnings"]
    lines += [f"the recording warned: {printable(w.splitlines()[0])}" for w in warnings if w]
    return DivergenceError("\n".join(lines))


def check_features(reader: Reader, record: records.Start) -> None:
    missing = set(map(text, record.features)) - set(_programs.ask_recorder("--features"))
    if missing:
        simpler = "x86-64-v3" if record.cpu == b"native" else "x86-64-v2"
        raise PinballError(
            f"cannot replay {reader.name}: it was recorded with"
            f" {printable(', '.join(sorted(missing)))}, which this processor lacks\n"
            f"replay it on a processor that has that, or record again with --cpu {simpler}"
        )
