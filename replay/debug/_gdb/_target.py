"""The process that is being debugged, as it is at the timeline's present moment."""

import time
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from pinballs import Info, ProcessInfo
from pinballs.steps import REGISTERS
from replay._images import Image
from replay._selection import ends_early
from replay._text import signal_name
from replay.debug._gdb import _loader
from replay.debug._gdb._connection import Connection
from replay.debug._gdb._files import Files
from replay.debug._gdb._registers import Values
from replay.debug._timeline import Moment, Timeline

_PAGE = 4096
_FIRST_STRIDE, _STRIDE_SECONDS = 100_000_000, 1.0


class Choice(NamedTuple):
    """What the user has asked for."""

    path: str
    info: Info
    process: ProcessInfo
    start: int | None
    at_failure: bool
    memory: int
    debug_folders: Sequence[str]


class Target:
    """It outlives a connection."""

    def __init__(
        self,
        choice: Choice,
        echo: Callable[[int, bytes], None],
        on_image: Callable[[Image], None] = lambda image: None,
    ) -> None:
        """`on_image` is called before gdb first hears of an image."""
        self.choice, self.pid = choice, choice.process["pid"]
        self.connection: Connection | None = None
        self.echo = echo
        self.timeline = Timeline(
            choice.path,
            self.pid,
            position=choice.start,
            memory=choice.memory,
            debug_folders=choice.debug_folders,
            echo=lambda stream, data: self.echo(stream, data),
            is_interrupted=lambda: bool(self.connection and self.connection.wants_stop()),
        )
        try:
            self.files = Files(choice.info["time"], on_image, self._library_called)
            self._offer_first_files()
        except BaseException:
            self.close()
            raise
        self._values: dict[int, Values] = {}
        self._values_moment = self._furthest = self.timeline.now

    def close(self) -> None:
        self.timeline.close()

    def _offer_first_files(self) -> None:
        program, loader, vdso = (
            _loader.image_named_by(self.timeline.auxv, tag, self.timeline.symbols.images)
            for tag in (_loader.AT_ENTRY, _loader.AT_BASE, _loader.AT_SYSINFO_EHDR)
        )
        self._program, self.program_name = program, ""
        folder = f"/proc/{self.pid}"
        if program:
            self.program_name = self.files.links[f"{folder}/exe"] = self.files.offer(program)
            if loader:  # gdb asks for it by the name that the program has for it
                self.files.offer(loader, _loader.interpreter_name(program))
        if vdso:  # gdb reads it from memory, and looks here for its size
            line = f"{vdso.start:x}-{vdso.end:x} r-xp 00000000 00:00 0 [vdso]\n"
            self.files.add_text(f"{folder}/task/{self.pid}/maps", line.encode())
        self._vdso_start = vdso.start if vdso else None
        argv = "".join(f"{word}\0" for word in self.choice.process["argv"])
        self.files.add_text(f"{folder}/cmdline", argv.encode())

    def go_to_start(self, progress: Callable[[int, int], None]) -> None:
        if self.choice.at_failure:
            self.seek(self.timeline.end, progress)
        elif self.choice.start is not None:
            self.seek(self.timeline.moment_at(self.choice.start), progress)

    def seek(
        self, goal: Moment, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> None:
        """Crosses new ground in strides, so as to notice a debugger that has gone."""
        timeline, stride = self.timeline, _FIRST_STRIDE
        self._furthest = max(self._furthest, timeline.now)
        while self._furthest.position + 2 * stride < goal.position:
            if self.connection and self.connection.is_gone:
                return
            started = time.monotonic()
            self._furthest = timeline.moment_at(self._furthest.position + stride)
            timeline.seek(self._furthest)
            progress(self._furthest.position, goal.position)
            stride *= 2 if time.monotonic() - started < _STRIDE_SECONDS / 2 else 1
        timeline.seek(goal)

    def values(self, tid: int) -> Values:
        if self._values_moment != self.timeline.now:
            self._values, self._values_moment = {}, self.timeline.now
        if tid not in self._values:
            state = self.timeline.thread_state(tid)
            general = dict(zip(REGISTERS, state.registers, strict=True))
            self._values[tid] = Values(general, state.vectors)
        return self._values[tid]

    def read(self, address: int, size: int) -> bytes:
        """Up to the first page that cannot be read."""
        size = min(size, 2**64 - address)
        if address < 0 or size <= 0:
            return b""
        if (whole := self.timeline.read(address, size)) is not None:
            return whole
        data = b""
        while len(data) < size:
            at = address + len(data)
            piece = self.timeline.read(at, min(size - len(data), _PAGE - at % _PAGE))
            if piece is None:
                break
            data += piece
        return data

    def libraries(self) -> list[_loader.Library]:
        if self._program is None:
            return []
        return _loader.libraries(self.read, self._program, self.timeline.symbols.images)

    def _library_called(self, name: str) -> Image | None:
        """By the loader, whose list a gdb without XML reads by itself."""
        wanted = name.encode() + b"\0"
        found = (each for each in self.libraries() if self.read(each.name, len(wanted)) == wanted)
        return next((each.image for each in found), None) if name else None

    def _is_program(self, image: Image) -> bool:
        return self._program is not None and image.start == self._program.start

    def library_list(self) -> bytes:
        """With the names under which `files` has them, which are not the loader's."""
        main, rows = "", []
        for image, link_map, _, dynamic, namespace in self.libraries():
            if self._is_program(image):
                main = f' main-lm="{link_map:#x}"'
            elif image.start != self._vdso_start:
                rows.append(
                    f'<library name="{escape(self.files.offer(image))}" lm="{link_map:#x}"'
                    f' l_addr="{image.bias % 2**64:#x}" l_ld="{dynamic:#x}" lmid="{namespace:#x}"/>'
                )
        return (
            f'<library-list-svr4 version="1.0"{main}>{"".join(rows)}</library-list-svr4>'.encode()
        )

    def tls_block(self, tid: int, link_map: int) -> int | None:
        """gdb gives no link map for a static program."""
        thread_pointer, loaded = self.values(tid).general["fs_base"], self.libraries()
        if link_map and not any(
            each.link_map == link_map and self._is_program(each.image) for each in loaded
        ):
            return _loader.library_tls(self.read, loaded, link_map, thread_pointer)
        return _loader.program_tls(self._program, thread_pointer) if self._program else None

    def ending(self) -> str:
        """What follows the timeline's last moment."""
        process = self.choice.process
        if damage := self.timeline.itinerary.damage:
            return str(damage).partition("\n")[0]
        if self.timeline.end.position + 1 < process["instructions"]:
            following = self.timeline.end.position + 1
            return f"the process starts another program; debug that with --start {following}"
        if ends_early(self.choice.info):
            return "it is a region, and the program went on"
        if process["signal"]:
            return f"the program is killed by {signal_name(process['signal'])}"
        if process["exit_status"] is None:
            return "the pinball is incomplete, and does not say how the program ends"
        return f"the program exits with status {process['exit_status']}"
