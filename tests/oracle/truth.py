"""The rows that each hook must get, worked out from the steps of the processor."""

from collections.abc import Iterator
from functools import cached_property

import iced_x86 as iced
from iced_x86 import ConditionCode, FlowControl
from oracle.accesses import accesses, xsave_area
from oracle.steps import Outcome, Step

CF, PF, ZF, SF, OF = 0x1, 0x4, 0x40, 0x80, 0x800

BRANCH_KINDS = {
    FlowControl.CONDITIONAL_BRANCH: "CONDITIONAL",
    FlowControl.UNCONDITIONAL_BRANCH: "JUMP",
    FlowControl.INDIRECT_BRANCH: "INDIRECT_JUMP",
    FlowControl.CALL: "CALL",
    FlowControl.INDIRECT_CALL: "INDIRECT_CALL",
    FlowControl.RETURN: "RETURN",
}


def _holds(condition: int, flags: int) -> bool:
    less = bool(flags & SF) != bool(flags & OF)
    pairs = [
        ("O", "NO", flags & OF),
        ("B", "AE", flags & CF),
        ("E", "NE", flags & ZF),
        ("BE", "A", flags & (CF | ZF)),
        ("S", "NS", flags & SF),
        ("P", "NP", flags & PF),
        ("L", "GE", less),
        ("LE", "G", less or flags & ZF),
    ]
    true = [getattr(ConditionCode, yes if test else no) for yes, no, test in pairs]
    return condition == ConditionCode.NONE or condition in true


def _is_taken(step: Step) -> bool:
    """The next address does not tell, if the branch leads to the next instruction."""
    instruction = step.instruction
    if instruction.near_branch_target != instruction.next_ip:
        return step.after.rip == instruction.near_branch_target
    count = step.after.rcx % (2**32 if 0x67 in step.code[:-2] else 2**64)
    if instruction.is_jcx_short:
        return count == 0
    counted_out = (instruction.is_loop or instruction.is_loopcc) and count == 0
    return not counted_out and _holds(instruction.condition_code, step.before.rflags)


def is_syscall(step: Step) -> bool:
    return step.instruction.mnemonic == iced.Mnemonic.SYSCALL


class Truth:
    """Rows are tuples that start with a position and a pc."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.retired = [step for step in steps if step.outcome == Outcome.RETIRED]
        self.attempted = [step for step in steps if step.outcome != Outcome.BY_KERNEL]

    @cached_property
    def instructions(self) -> list[tuple]:
        return [
            (step.position, step.before.rip, len(step.code), step.code) for step in self.retired
        ]

    @cached_property
    def memory(self) -> list[tuple]:
        return [
            (step.position, step.before.rip, *access)
            for step in self.attempted
            for access in accesses(step)
        ]

    @cached_property
    def xsaves(self) -> dict[int, Step]:
        return {step.position: step for step in self.retired if xsave_area(step)}

    @cached_property
    def branches(self) -> list[tuple]:
        rows = []
        for step in self.retired:
            kind = BRANCH_KINDS.get(step.instruction.flow_control)
            if kind == "CONDITIONAL":
                target, taken = step.instruction.near_branch_target, _is_taken(step)
                rows.append((step.position, step.before.rip, target, taken, kind))
            elif kind and not is_syscall(step):
                rows.append((step.position, step.before.rip, step.after.rip, True, kind))
        return rows

    @cached_property
    def _block_ends(self) -> set[int]:
        """The positions after the instructions that steer, and those at which a signal comes."""
        ends = {step.position for step in self.steps if step.outcome != Outcome.RETIRED}
        steering = (s for s in self.retired if s.instruction.flow_control != FlowControl.NEXT)
        return ends | {step.position + 1 for step in steering}

    def blocks(self, in_scope, slice_ends: set[int]) -> Iterator[tuple]:
        ends, block = self._block_ends | slice_ends, None
        for position, pc, size, _ in self.instructions:
            inside = in_scope(position, pc)
            if block and (position in ends or not inside):
                yield tuple(block)
                block = None
            if inside:
                block = block or [position, pc, 0, 0]
                block[2] += 1
                block[3] += size
        if block:
            yield tuple(block)

    @cached_property
    def _shapes(self) -> dict[int, set[tuple[int, bool]]]:
        """For each address, the sizes of what ran there, and whether it steered."""
        shapes = {}
        for step in self.retired:
            steers = step.instruction.flow_control != FlowControl.NEXT
            shapes.setdefault(step.before.rip, set()).add((len(step.code), steers))
        return shapes

    def block_members(self, pc: int, instructions: int, size: int) -> tuple[int, ...]:
        """The addresses of a block's instructions, of which only the last may steer."""
        lines = {(pc,)}
        for left in reversed(range(instructions)):
            lines = {
                (*line, line[-1] + length)
                for line in lines
                for length, steers in self._shapes.get(line[-1], ())
                if not (steers and left)
            }
        lines = [line[:-1] for line in lines if line[-1] == pc + size]
        assert len(lines) == 1, f"{lines} for {instructions} instructions, {size} bytes at {pc:#x}"
        return lines[0]
