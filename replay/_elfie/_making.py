"""From a pinball to an executable: by way of a few replays."""

import contextlib
import os
import re
import shlex
import stat
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple, TypeVar

from pinballs import Info, PinballError, Reader, records, steps
from replay._elfie._compiler import Compiler
from replay._elfie._course import Course, Event, Leg, Load, UnreproducibleError
from replay._elfie._errands import Errands
from replay._elfie._executable import (
    EXECUTABLE,
    READABLE,
    WRITABLE,
    Segment,
    Text,
    write_executable,
)
from replay._elfie._fixed import FixedPatches
from replay._elfie._footprints import Footprints, QuietStretches
from replay._elfie._layout import Layout
from replay._elfie._memory import fold_beginning
from replay._elfie._schedule import overlapped
from replay._elfie._script import MARKS, THREAD_BYTES, Driver
from replay._elfie._survey import Survey
from replay._elfie._trampolines import Trampolines
from replay._engine import Engine
from replay._errors import IncompleteError, UsageError
from replay._images import Symbol
from replay._plugin import Plugin
from replay._regions._pages import Ranges, pages_of

# gdb would put breakpoints in these before they are mapped, and then refuse to run.
_HOOKS_OF_GDB = re.compile("(_debug_state|rtld_db_dlactivity|__jit_debug_register_code)$")
_Plugin = TypeVar("_Plugin", bound=Plugin)


class Elfie(NamedTuple):
    size: int
    warmup: int
    length: int
    threads: int
    switches: int
    syscalls: int
    inputs: int
    signals: int
    startup_cost: int
    """This and the next two are estimates of the instructions that are added."""
    marker_cost: int
    driver_cost: int
    unrolled: int
    """Instructions of the region that run in unrolled copies of their loops."""
    parallel: int
    """Instructions of the region that run while another thread may run too."""
    traps: int
    origins: dict[int, int]
    """The program's address of each instruction that runs in a trampoline."""


def _code_pages(course: Course) -> Ranges:
    changes = (each.mapping if isinstance(each, Load) else each for each in course.events)
    pages: set[int] = set()
    for each in changes:
        if isinstance(each, records.Map | records.Protect | records.Move):
            address = each.new_address if isinstance(each, records.Move) else each.address
            pages.update(pages_of(address, each.size) if each.access & records.EXECUTE else ())
    return Ranges(pages)


class _Maker:
    def __init__(
        self,
        path: str,
        warmup: int,
        is_parallel: bool,
        progress: Callable[[int, int], None] | None,
        debug_folders: Sequence[str],
    ) -> None:
        self._path, self._progress = path, progress
        self._warmup, self._debug_folders = warmup, debug_folders
        course = self._follow(())
        is_parallel = is_parallel and len({leg.tid for leg in course.legs}) > 1
        if is_parallel:
            course = self._follow(self._replay(QuietStretches(course.legs)).cuts())
        self.course = course
        self._layout, self._code = Layout(course), _code_pages(course)
        self._driver = Driver(self._layout.driver)
        self.trampolines = Trampolines(self._layout, self._driver, course.xcr0)
        counted_legs = [leg for leg in course.legs if leg.next_pc is not None]
        survey = self._survey(counted_legs)
        fixed = FixedPatches(course, survey, self._code, self.trampolines)
        finals = zip(course.legs, survey.finals, strict=True)
        if rest := [leg for leg, end in finals if leg.next_pc is None and end not in fixed.stops]:
            survey = self._survey(counted_legs + rest)
        events: Iterable[Event | Errands] = course.events
        if is_parallel:
            footprints = self._replay(Footprints(course.legs)).by_leg()
            events = overlapped(course, survey, footprints, self._code, fixed.reserved)
        self.compiler = Compiler(course, events, survey, self._layout, self.trampolines, fixed)

    def _follow(self, cuts: Collection[int]) -> Course:
        with Engine(self._path, debug_folders=self._debug_folders) as engine:
            course = Course(engine.by_hand(), self._warmup, cuts)
        course.events = fold_beginning(course.events, course.program)
        return course

    def _replay(self, plugin: _Plugin) -> _Plugin:
        with Engine(self._path, [plugin], progress=self._progress) as engine:
            engine.run()
        return plugin

    def _survey(self, detailed: list[Leg]) -> Survey:
        return self._replay(Survey(self.course.legs, detailed, self._code))

    def _segments(self, marks: str) -> Iterator[Segment]:
        layout, driver, compiler = self._layout, self._driver, self.compiler
        plan = layout.script, layout.threads, compiler.trap_table, compiler.trap_rows
        variables = driver.data_with_plan(*plan, MARKS.index(marks))
        changing = READABLE | WRITABLE
        yield Segment(driver.address, len(driver.code), READABLE | EXECUTABLE, driver.code)
        yield Segment(driver.data_address, driver.end - driver.data_address, changing, variables)
        yield Segment(layout.threads, compiler.threads * THREAD_BYTES, changing)
        yield Segment(layout.code, len(compiler.memory.code), READABLE, compiler.memory.code)
        yield Segment(layout.data, len(compiler.script.data), changing, compiler.script.data)
        yield Segment(
            layout.script, len(compiler.script.actions), READABLE, compiler.script.actions
        )
        if layout.placeholders:
            starts, ends = zip(*layout.placeholders, strict=True)
            yield Segment(min(starts), max(ends) - min(starts), changing)

    def _functions(self) -> Iterator[Symbol]:
        yield from self._driver.symbols.values()
        for area in self.trampolines.areas:
            name = "elfie_trampolines"
            yield Symbol(name, name, area.code_address, len(area.code), "function")
        for image in self.course.images:
            functions = (each for each in image.symbols() if each.kind != "variable")
            yield from (each for each in functions if not _HOOKS_OF_GDB.search(each.raw_name))

    def write(self, file: BinaryIO, marks: str) -> int:
        driver, pieces = self._driver, self.compiler.memory.code_pieces
        texts = [Text(each.address, each.size, self._layout.code + each.offset) for each in pieces]
        texts.append(Text(driver.address, len(driver.code), driver.address))
        entry = driver.address_of("_start")
        return write_executable(file, entry, self._segments(marks), texts, self._functions())


def _check(path: str, info: Info) -> None:
    advice = "cut a region out of it with `pinball slice`"
    if not info["complete"]:
        raise IncompleteError(f"{path} is incomplete\n{advice}")
    if len(info["processes"]) > 1:
        count = len(info["processes"])
        raise UsageError(f"{path} has {count} processes, and an ELFie can be only one\n{advice}")
    if not info["instructions"]:
        raise UsageError(f"{path} has no instructions")


def _refusal(path: str, total: int, error: UnreproducibleError) -> PinballError:
    position = error.position
    windows = [(0, position), (position + 2, total - position - 2)] if position else []
    lines = [f"cannot make an ELFie of {path}: at position {position:,} {error.reason}"]
    lines += (
        f"a window without it: pinball slice {shlex.quote(path)}"
        f" --start {start} --length {length} -o part.pinball"
        for start, length in windows
        if length > 0
    )
    return PinballError("\n".join(lines if windows else [*lines, "choose another region"]))


@contextlib.contextmanager
def _created(path: str) -> Iterator[BinaryIO]:
    """Like a pinball it holds the program's memory, so it is for its owner alone."""
    try:
        with contextlib.suppress(FileNotFoundError):
            if stat.S_ISREG(os.lstat(path).st_mode):
                os.unlink(path)  # it may be running, or have another mode
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o700), "wb") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # a link can lead to an older file
                with contextlib.suppress(PermissionError):
                    os.fchmod(file.fileno(), 0o700)
            yield file
    except OSError as error:
        raise PinballError(
            f"cannot write {path}: {error.strerror}\nchoose another place with -o"
        ) from None


def make(
    path: str,
    output: str,
    *,
    marks: str = "none",
    is_parallel: bool = False,
    progress: Callable[[int, int], None] | None = None,
    debug_folders: Sequence[str] = (),
) -> Elfie:
    with Reader(path) as reader:
        info = reader.info()
    _check(path, info)
    warmup = info["region"]["warmup"] if info["region"] else 0
    try:
        maker = _Maker(path, warmup, is_parallel, progress, debug_folders)
    except UnreproducibleError as error:
        raise _refusal(path, info["instructions"], error) from None
    with _created(output) as file:
        size = maker.write(file, marks)
    compiler, stops = maker.compiler, Counter(leg.stop for leg in maker.course.legs)
    return Elfie(
        size=size,
        warmup=warmup,
        length=info["instructions"] - warmup,
        threads=compiler.threads,
        switches=compiler.switches,
        syscalls=stops[steps.Stop.SYSCALL],
        inputs=stops[steps.Stop.INPUT],
        signals=maker.course.signals,
        startup_cost=compiler.startup_cost,
        marker_cost=compiler.marker_cost,
        driver_cost=compiler.script.cost - compiler.startup_cost,
        unrolled=compiler.unrolled,
        parallel=compiler.parallel,
        traps=compiler.traps,
        origins={at: pc for area in maker.trampolines.areas for at, pc in area.origins.items()},
    )
