"""The cause of a crash in words, and where the value that caused it came from."""

import struct
from itertools import islice
from typing import NamedTuple

from iced_x86 import (
    Decoder,
    FlowControl,
    Instruction,
    InstructionInfoFactory,
    MemorySizeExt,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
)

from pinballs import records
from replay._code import Instruction as Encoded
from replay._events import Registers
from replay._text import signal_name
from replay.debug._explain._chain import Chain, event_link, unmapping_link
from replay.debug._explain._facts import Explanation
from replay.debug._explain._heap import first_of_two_releases
from replay.debug._explain._history import History, Step
from replay.debug._explain._slice import RegisterId, Source, mnemonic, value_of
from replay.debug._explain._stacks import Place
from replay.debug._explain._survey import Life

_NEAR_NULL, _NEAR_STACK, _LONGEST_INSTRUCTION, _CANARY = 1 << 16, 1 << 16, 15, 0x28
_ACCESS_DENIED, _GENERAL_PROTECTION = 2, 0x80
_BRANCHES = FlowControl.INDIRECT_BRANCH, FlowControl.INDIRECT_CALL, FlowControl.RETURN
_ABORTS = {
    "__assert_fail": "an assertion failed",
    "__stack_chk_fail": "a buffer on the stack overflowed",
    "__chk_fail": "a buffer overflowed",
    "std::terminate()": "an exception was not caught, or std::terminate was called",
    **dict.fromkeys(
        ("free", "malloc", "calloc", "realloc"), "the allocator found its heap misused"
    ),
    **dict.fromkeys(
        (
            "operator delete(void*)",
            "operator delete(void*, unsigned long)",
            "operator delete[](void*)",
        ),
        "the allocator found its heap misused",
    ),
}
_OTHERS = {
    "SIGILL": "an illegal instruction",
    "SIGTRAP": "a breakpoint or trap instruction",
    "SIGSYS": "a system call that its seccomp filter forbids",
    "SIGPIPE": "it wrote to a pipe or socket that nothing reads",
    "SIGXFSZ": "a file grew past its limit",
}


class _Operand(NamedTuple):
    address: int
    size: int
    is_write: bool
    registers: list[RegisterId]


def _operands(instruction: Instruction, registers: Registers) -> list[_Operand]:
    operands = []
    for memory in InstructionInfoFactory().info(instruction).used_memory():
        segment, base, index = (
            value_of(each, registers) for each in (memory.segment, memory.base, memory.index)
        )
        address = (segment + base + index * memory.scale + memory.displacement) % 2**64
        parts = filter(RegisterExt.is_gpr, (memory.base, memory.index))
        size = MemorySizeExt.size(memory.memory_size) or 1
        is_write = memory.access not in (OpAccess.READ, OpAccess.COND_READ)
        operands.append(_Operand(address, size, is_write, [*map(RegisterExt.full_register, parts)]))
    return operands


class Fault:
    """The history stands before the signal."""

    def __init__(
        self, history: History, life: Life, signal: records.Signal, result: Explanation
    ) -> None:
        self._history, self._life, self._signal, self._result = history, life, signal, result
        stop = history.thread(signal.tid)
        self._tid, self._position, self._registers = signal.tid, stop.position, stop.registers
        self._chain = Chain(history, life, [each.registers.rsp for each in stop.threads()])
        self._slicer = self._chain.slicer
        _, _, self._code, self._sender = struct.unpack_from("<iii4xi", signal.info.ljust(20, b"\0"))
        sizes = range(_LONGEST_INSTRUCTION, 0, -1) if signal.pc < 2**63 else ()
        code = next(filter(None, (history.read(signal.pc, size) for size in sizes)), b"")
        self._instruction = Decoder(64, code, ip=signal.pc).decode()
        self._operands = _operands(self._instruction, self._registers)
        is_unfetched = signal_name(signal.signal) == "SIGSEGV" and signal.address == signal.pc
        if signal.is_fault and code and not is_unfetched:
            result.instruction = str(Encoded(signal.pc, code))

    def explain(self, stack: list[Place]) -> None:
        name, result = signal_name(self._signal.signal), self._result
        if not self._signal.is_fault:
            result.cause = self._sent(name, stack)
        elif name in ("SIGSEGV", "SIGBUS"):
            result.cause = self._bad_address(name)
        else:
            result.cause = self._division() if name == "SIGFPE" else _OTHERS.get(name)

    def _trace(self, source: Source) -> None:
        self._result.history += self._chain.links(source)

    def _sent(self, name: str, stack: list[Place]) -> str | None:
        if name in ("SIGPIPE", "SIGXFSZ", "SIGSYS") or self._code > 0:
            return _OTHERS.get(name)
        if self._sender != self._life.pid:
            return f"process {self._sender} sent it"
        if name != "SIGABRT":
            return "it sent the signal to itself"
        names = [place.function for place in stack]
        if "__stack_chk_fail" in names:
            self._canary()
        cause = next((_ABORTS[name] for name in names if name in _ABORTS), "it called abort")
        if cause == _ABORTS["free"] and (
            first := first_of_two_releases(self._history, self._tid, self._position)
        ):
            link = event_link(self._history, "freed", "The block was first freed", first)
            self._result.history.append(link)
            return "a double free"
        return cause

    def _canary(self) -> None:
        for position, tid, test in islice(
            self._history.steps_before(self._position, self._tid), 50_000
        ):
            is_canary = test.memory_segment == Register.FS and test.memory_displacement == _CANARY
            if is_canary and mnemonic(test) in ("SUB", "XOR", "CMP"):
                self._trace(self._slicer.follow(tid, position, test.op0_register))
                del self._result.history[1:]
                for link in self._result.history:
                    link.variable = "the guard word of its frame"
                return

    def _division(self) -> str:
        instruction = self._instruction
        if mnemonic(instruction) not in ("DIV", "IDIV"):
            return "a floating-point exception"
        if self._operands:
            source = self._load(self._operands[0])
            divisor = self._history.read_int(source.address, source.size)
        else:
            divisor = value_of(instruction.op0_register, self._registers)
            register = RegisterExt.full_register(instruction.op0_register)
            source = self._slicer.follow(self._tid, self._position, register)
        self._trace(source)
        return "a division whose result overflows" if divisor else "a division by zero"

    def _load(self, operand: _Operand) -> Source:
        """By the instruction that faulted, which no trace has."""
        step = Step(self._position, self._tid, self._instruction)
        return Source("load", step, operand.address, min(operand.size, 8))

    def _bad_address(self, name: str) -> str:
        history, signal = self._history, self._signal
        if signal.address == signal.pc and self._code != _GENERAL_PROTECTION:
            return self._bad_target(
                signal.pc, next(history.steps_before(self._position, self._tid), None)
            )
        for operand in self._operands:
            if self._code == _GENERAL_PROTECTION:
                if history.read_int(operand.address, 1) is None:
                    return self._bad_access(name, operand, operand.address)
            elif 0 <= signal.address - operand.address < operand.size:
                return self._bad_access(name, operand, signal.address)
        if self._instruction.flow_control in _BRANCHES:
            target = value_of(self._instruction.op0_register, self._registers)
            if self._instruction.op0_kind != OpKind.REGISTER or not self._instruction.op_count:
                target = history.read_int(self._operands[0].address) or 0
            return self._bad_target(target, Step(self._position, self._tid, self._instruction))
        for operand in self._operands:
            if operand.address % operand.size:
                self._result.address = operand.address
                return f"{operand.address:#x} is not aligned to {operand.size} bytes"
        if self._code == _GENERAL_PROTECTION:
            return "an instruction that a program may not run"
        return f"a bad address, {signal.address:#x}"

    def _bad_target(self, target: int, branch: Step | None) -> str:
        self._result.address = target
        if link := unmapping_link(self._history, self._life, target, self._position):
            self._result.history.append(link)
        if branch is None or branch.instruction.flow_control not in _BRANCHES:
            return f"a bad instruction pointer: there is no code at {target:#x}"
        instruction = branch.instruction
        if instruction.op_count and instruction.op0_kind == OpKind.REGISTER:
            source = self._slicer.follow(self._tid, branch.position, instruction.op0_register)
        elif branch.position == self._position:
            source = self._load(self._operands[0])
        else:
            source = self._slicer.load_of(branch)
        self._result.threads[0].backtrace = self._history.stack_before(branch.position, self._tid)
        self._trace(source)
        verb = {"RET": "returned to", "CALL": "called"}.get(mnemonic(instruction), "jumped to")
        what = "a null function pointer" if target == 0 and verb != "returned to" else None
        return f"{what or 'a bad instruction pointer'}: it {verb} {target:#x}"

    def _bad_access(self, name: str, operand: _Operand, address: int) -> str:
        history, rsp = self._history, self._registers.rsp
        self._result.address = address
        access = f"it {'wrote to' if operand.is_write else 'read from'} {address:#x}"
        is_by_stack = abs(address - rsp) < _NEAR_STACK or history.read_int(rsp, 1) is None
        if is_by_stack and address < rsp + (_NEAR_STACK if history.read_int(rsp, 1) is None else 0):
            return "a stack overflow"
        is_readable = history.read_int(address, 1) is not None
        parts = [each for each in operand.registers if each != Register.RSP]
        source = self._slicer.culprit(self._tid, self._position, parts, self._registers)
        unmapped = unmapping_link(history, self._life, address, self._position)
        what = "a bad address"
        if name == "SIGBUS" and self._code != _GENERAL_PROTECTION:
            return f"{access}, which lies past the end of a mapped file"
        if address < _NEAR_NULL or address >= 2**64 - _NEAR_NULL:
            what = "a null pointer" if address < _NEAR_NULL else what
        elif self._code == _ACCESS_DENIED:
            what = "read-only memory" if is_readable else "protected memory"
        elif unmapped:
            what = "a dangling pointer"
            self._result.history.append(unmapped)
        self._trace(source)
        if any(link.kind == "freed" for link in self._result.history):
            what = "a use after free"
        return f"{what}: {access}"
