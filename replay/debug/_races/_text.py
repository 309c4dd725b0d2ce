"""A race in words."""

from collections.abc import Iterator, Sequence

from replay._text import counted, printable
from replay.debug._races._findings import Frame, Race, Variable

_DEEPEST = 16


def _file_name(path: str | None) -> str:
    return (path or "").rpartition("/")[2]


def _frame(frame: Frame) -> str:
    text = frame.function or f"{frame.pc:#x}"
    if frame.file:
        text += f" at {_file_name(frame.file)}" + (f":{frame.line}" if frame.line else "")
    if frame.inlined:
        return f"{text} (inlined)"
    offset = "" if frame.line else f"+{frame.offset:#x}"
    return f"{text} ({_file_name(frame.image)}{offset})" if frame.image else text


def _stack(frames: Sequence[Frame]) -> Iterator[str]:
    for depth, frame in enumerate(frames[:_DEEPEST]):
        yield f"    #{depth} {_frame(frame)}"
    if len(frames) > _DEEPEST:
        yield f"    and {counted(len(frames) - _DEEPEST, 'more frame')}, which --json has"


def _variable(variable: Variable, address: int) -> str:
    image, size = _file_name(variable.image), counted(variable.size or 0, "byte")
    if variable.name:
        offset = f"+{variable.offset}" if variable.offset else ""
        return f"{variable.name}{offset}, a global of {size} in {image}"
    return {
        "global": f"a global at {image}+{variable.offset or 0:#x}",
        "heap": f"offset {variable.offset} of a {'freed ' * variable.freed}heap block of {size}",
        "stack": f"{address:#x}, on the stack of thread {variable.tid}",
        "thread-local": f"{address:#x}, in the thread-local storage of thread {variable.tid}",
    }.get(variable.kind, f"{address:#x}")


def _lines(race: Race, with_process: bool) -> Iterator[str]:
    where = f" in process {race.pid}" if with_process else ""
    where += f", seen {counted(race.count, 'time')}"
    yield f"Race on {_variable(race.variable, race.address)}{where}"
    for access, order in zip(race.accesses, ("", "then "), strict=True):
        size = f" of {counted(access.size, 'byte')}" if access.size else ""
        yield f"  {order}{access.kind}{size} by thread {access.tid} at position {access.position}"
        yield from _stack(access.stack)
    if race.variable.allocation:
        yield f"  allocated by thread {race.variable.tid}"
        yield from _stack(race.variable.allocation)


def describe(race: Race, *, with_process: bool) -> list[str]:
    return [printable(line) for line in _lines(race, with_process)]
