"""The call stack of one thread. The twin of tracer/models/calls.c, whose header has the design."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay._batches import CallKind
from replay._emulator._instructions import Kind
from replay._emulator._layout import MASK
from replay._emulator._rows import Rows
from replay._stream import CALL_VALUES, CallStack, Columns, Functions, Stretch
from replay._stream._models import CALL_ROW

VALUE_COLUMNS = [f"arg{number}" for number in range(6)]

_BARRIER, _SLOT, _ROOT_MARGIN = MASK, 8, 4096
_NO_VALUES: tuple[int, ...] = (0,) * 7


class FunctionStarts(Functions):
    def __init__(self, starts: NDArray[np.uint64], is_stub: NDArray[np.bool_]) -> None:
        self.starts = np.sort(starts)
        self.is_stub: dict[int, bool] = dict(zip(starts.tolist(), is_stub.tolist(), strict=True))


class _Frame(NamedTuple):
    function: int
    slot: int
    return_pc: int
    caller_pc: int
    kind: int
    is_hidden: bool


_BARRIER_FRAME = _Frame(0, _BARRIER, 0, 0, 0, True)


class RowCallStack(CallStack):
    def __init__(self, with_values: bool) -> None:
        self.tree, self._has_values = None, with_values
        self._frames: list[_Frame] = []
        self._rows: list[tuple[int, ...]] = []
        self._values: list[tuple[int, ...]] = []
        self._is_stub: dict[int, bool] = {}
        self._depth = self._barriers = 0
        # Of the change that is being made.
        self._position = self._pc = 0
        self._entering = self._returning = _NO_VALUES

    def _push(self, frame: _Frame) -> None:
        self._frames.append(frame)
        self._barriers += frame.slot == _BARRIER
        if not frame.is_hidden:
            row = self._position, frame.caller_pc, frame.function, self._depth, False, frame.kind
            self._rows.append(row)
            self._values.append(self._entering)
            self._depth += 1

    def _pop(self, kind: CallKind) -> None:
        frame = self._frames.pop()
        self._barriers -= frame.slot == _BARRIER
        if not frame.is_hidden:
            self._depth -= 1
            self._rows.append((self._position, self._pc, frame.function, self._depth, True, kind))
            self._values.append(self._returning if kind == CallKind.CALL else _NO_VALUES)

    def _top_slot(self) -> int | None:
        return self._frames[-1].slot if self._frames else None

    def _cross_barriers(self, slot: int) -> None:
        lowest_barrier = 0
        for index in reversed(range(len(self._frames))):
            if self._frames[index].slot == _BARRIER:
                lowest_barrier = index
            if self._frames[index].slot == slot:
                while lowest_barrier and len(self._frames) > lowest_barrier:
                    self._pop(CallKind.UNWIND)
                return

    def _unwind(self, rsp: int) -> None:
        frames = self._frames
        if not frames or frames[-1].slot >= rsp:
            return
        if not self._barriers and rsp - _ROOT_MARGIN & MASK > frames[0].slot:
            self._push(_BARRIER_FRAME)
        while len(frames) > 1 and frames[-1].slot < rsp:
            self._pop(CallKind.UNWIND)

    def _jump(self, target: int, rsp: int, is_direct: bool) -> None:
        if self._top_slot() != rsp or target not in self._is_stub:
            return
        frame = self._frames[-1]
        if is_direct and target == frame.function:
            return
        self._pop(CallKind.TAIL_CALL)
        if not frame.is_hidden:
            frame = frame._replace(kind=CallKind.TAIL_CALL, caller_pc=self._pc)
        self._push(frame._replace(function=target, is_hidden=self._is_stub[target]))

    def _jump_indirectly(self, target: int, rsp: int) -> None:
        if self._barriers:
            self._cross_barriers(rsp - _SLOT)
        self._unwind(rsp)
        self._jump(target, rsp, False)

    def _has_slot(self, slot: int) -> bool:
        return slot == next((f.slot for f in reversed(self._frames) if f.slot >= slot), None)

    def _return(self, target: int, rsp: int) -> None:
        frames = self._frames
        if self._barriers and frames[-1].slot != rsp:
            self._cross_barriers(rsp)
        if frames and frames[-1].slot < rsp and not self._has_slot(rsp):
            self._push(_BARRIER_FRAME)
        self._unwind(rsp)
        if self._top_slot() == rsp:
            is_plain = frames[-1].return_pc in (0, target)
            self._pop(CallKind.CALL if is_plain else CallKind.UNWIND)
            if is_plain:
                return
        self._jump(target, rsp + _SLOT, False)

    def _call(self, target: int, rsp: int, return_pc: int) -> None:
        self._unwind(rsp)
        is_stub = self._is_stub.get(target, False)
        self._push(_Frame(target, rsp - _SLOT, return_pc, self._pc, CallKind.CALL, is_stub))

    def follow(self, stretch: Stretch, functions: Functions) -> None:
        assert isinstance(stretch, Rows) and isinstance(functions, FunctionStarts)
        self._is_stub, rows = functions.is_stub, stretch.transfers()
        branches = rows.branches()
        places = np.searchsorted(functions.starts, branches["target"])
        reaches_start = np.append(functions.starts, np.uint64(0))[places] == branches["target"]
        matters = branches["taken"] & ((branches["kind"] > Kind.JUMP) | reaches_start)
        columns = [branches[name] for name in ("position", "pc", "target", "kind")]
        columns += rows.noted["stack_pointer"], rows.fact("size")
        columns += [rows.noted[name] for name in VALUE_COLUMNS if self._has_values]
        for position, self._pc, target, kind, rsp, size, *values in zip(
            *(column[matters].tolist() for column in columns), strict=True
        ):
            self._position = position + 1
            if values and kind == Kind.RETURN:
                self._entering, self._returning = _NO_VALUES, (*_NO_VALUES[1:], values[0])
            elif values:
                self._entering, self._returning = (*values, 0), _NO_VALUES
            if kind == Kind.RETURN:
                self._return(target, rsp)
            elif kind >= Kind.CALL:
                self._call(target, rsp, self._pc + size)
            elif kind == Kind.INDIRECT_JUMP:
                self._jump_indirectly(target, rsp)
            else:
                self._jump(target, rsp, True)
        self._entering = self._returning = _NO_VALUES

    def enter(
        self, functions: Functions, position: int, pc: int, function: int, slot: int, kind: CallKind
    ) -> None:
        assert isinstance(functions, FunctionStarts)
        self._position = position
        if self._frames and slot > self._frames[-1].slot:
            self._push(_BARRIER_FRAME)
        self._push(_Frame(function, slot, 0, pc, kind, functions.is_stub.get(function, False)))

    def cut(self, position: int) -> None:
        self._position, self._pc = position, 0
        while self._frames:
            self._pop(CallKind.CUT)

    def take(self) -> Columns:
        tables = [np.array(self._rows, CALL_ROW)]
        tables += [np.array(self._values, CALL_VALUES)] if self._has_values else []
        self._rows, self._values = [], []
        return {name: table[name] for table in tables for name in table.dtype.names or ()}
