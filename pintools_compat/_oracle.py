"""Answers the questions that a tool's library asks while it carries out an order."""

import contextlib
import os
import struct
from collections.abc import Callable
from typing import NoReturn

from pinballs import PinballError, ProcessInfo
from pintools_compat import _answers, _crashes, _tool_code
from pintools_compat._process import ToolProcess
from pintools_compat._protocol import (
    PLACE_KINDS,
    QUESTION_OF_FORMS,
    WANTED_FACT,
    Message,
    Question,
    Side,
    words,
)
from replay._machine import Machine
from replay._state import Process
from replay._witness import Witness


class ToolError(Exception):
    """No PinballError, which would have the engine finish the tool as at a cut-off end."""


class Oracle:
    def __init__(self, path: str, process: ProcessInfo, name: str, tool: ToolProcess) -> None:
        self.answers = _answers.Answers()
        self.process: Process | None = None
        self._path, self._name, self._tool = path, name, tool
        self._pid, self._end = process["pid"], process["instructions"]
        self._witness: Witness | None = None
        self._questions = {QUESTION_OF_FORMS: ""}

    def close(self) -> None:
        if self._witness:
            self._witness.close()

    def serve(self) -> bool:
        """Until the tool wants its next order. Returns whether it wants system calls."""
        while (question := self._tool.receive()).kind != Question.NEXT:
            try:
                self._tool.send(_ANSWERS[question.kind](self, question))
            except _answers.RefusedError as error:
                self._fail(str(error), question)
        return bool(question.first)

    def _machine(self, question: Message) -> Machine | None:
        if self.process is None or self.process.own_space is None:
            return None
        faulting = question.tid if question.third == Side.FAULTING else None
        # After its last instruction, the replay has not run on.
        if question.third == Side.STILL or (question.position >= self._end and not faulting):
            return self.process.space.machine
        self._witness = self._witness or Witness(self._path, self._pid)
        is_after = question.third == Side.AFTER
        return self._witness.at(question.position, is_after=is_after, faulting=faulting)

    def _memory(self, question: Message) -> Message:
        machine = self._machine(question)
        return Message(payload=machine and machine.read(question.first, question.second) or b"")

    def _running_machine(self, question: Message) -> Machine:
        machine = self._machine(question)
        if machine is None or not question.tid:
            raise _answers.RefusedError("it asks for registers where no thread runs")
        return machine

    def _registers(self, question: Message) -> Message:
        return Message(payload=words(*self._running_machine(question).registers()))

    def _vector(self, question: Message) -> Message:
        machine = self._running_machine(question)
        try:
            vectors = machine.thread_state(question.tid).vectors
        except KeyError:
            raise _answers.RefusedError("a thread that has ended has no vector registers") from None
        return Message(payload=_answers.vector_register(question.first, vectors))

    def _name_question(self, question: Message) -> Message:
        self._questions[len(self._questions)] = question.payload.decode()
        return Message(first=len(self._questions) - 1)

    def _answer(self, question: Message) -> Message:
        name = self._questions[question.third]
        answer = self.answers.answer(name, question.first, question.second, question.payload)
        if isinstance(answer, str):
            return Message(payload=os.fsencode(answer))
        return Message(first=answer % 2**64)

    def _fact(self, question: int, code: bytes) -> bytes:
        if question != QUESTION_OF_FORMS:
            return words(*_answers.fact(self._questions[question], code))
        from replay._stream._forms import describe, pack

        return pack(describe(code))

    def _facts(self, question: Message) -> Message:
        wanted = WANTED_FACT.iter_unpack(question.payload)
        facts = (self._fact(number, code[:length]) for number, length, code in wanted)
        return Message(payload=b"".join(struct.pack("<Q", len(each) // 8) + each for each in facts))

    def _place(self, question: Message) -> Message:
        kind, *numbers = _answers.register_place(question.first)
        return Message(payload=words(PLACE_KINDS.index(kind), *numbers))

    def _whereabouts(self, message: Message) -> str:
        if message.kind not in (Question.REFUSAL, Question.CRASH) or not message.first:
            return f", at position {message.position:,}" if message.position else ""
        has_symbols = self.process and self.process.own_space
        place = (
            self.process.space.symbols.locate(message.first)
            if self.process and has_symbols
            else None
        )
        return f", while it analysed {place or hex(message.first)} at position {message.position:,}"

    def _fail(self, text: str, message: Message) -> NoReturn:
        raise ToolError(f"the tool {self._name} cannot go on{self._whereabouts(message)}\n{text}")

    def _refusal(self, message: Message) -> NoReturn:
        self._fail(message.payload.decode(errors="replace").expandtabs(4), message)

    def _crash(self, message: Message) -> NoReturn:
        def is_in_program(address: int) -> bool:
            with contextlib.suppress(PinballError):
                return bool(self._memory(message._replace(first=address, second=1)).payload)
            return False

        first, *rest = _crashes.describe(self._name, self._tool.pid, message.payload, is_in_program)
        raise ToolError("\n".join([first + self._whereabouts(message), *rest]))


def _numbers(*values: int) -> Message:
    return Message._make((0, 0, 0, *(*values, 0, 0)[:3], b""))


_ANSWERS: dict[int, Callable[[Oracle, Message], Message]] = {
    Question.NAME: Oracle._name_question,
    Question.ANSWER: Oracle._answer,
    Question.FACTS: Oracle._facts,
    Question.ROUTINES: lambda o, q: Message(payload=words(*o.answers.routines(q.first))),
    Question.ROUTINE_AT: lambda o, q: _numbers(
        *(min(each, 2**64 - 1) for each in o.answers.routine_at(q.first))
    ),
    Question.ROUTINE_EXTENT: lambda o, q: _numbers(*o.answers.routine_extent(q.first)),
    Question.CODE: lambda o, q: Message(payload=o.answers.code(q.first, q.second)),
    Question.PLACE: Oracle._place,
    Question.TOOL_REGISTER: lambda _, q: _numbers(_answers.tool_register(q.first)),
    Question.RESULT_SIZE: lambda o, q: _numbers(_tool_code.result_size(o._tool.pid, q.first)),
    Question.MEMORY: Oracle._memory,
    Question.REGISTERS: Oracle._registers,
    Question.VECTOR: Oracle._vector,
    Question.REFUSAL: Oracle._refusal,
    Question.CRASH: Oracle._crash,
}
