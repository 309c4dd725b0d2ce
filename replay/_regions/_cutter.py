"""Leads one replay past all the windows, and tells their drafts what happens."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from weakref import WeakKeyDictionary

from pinballs import DamagedError, Info, PinballError, ProcessInfo, Reader, Writer, records, steps
from replay import _selection
from replay._destination import Destination
from replay._engine import Engine
from replay._errors import DivergenceError, HookError, UsageError
from replay._machine import MemoryChange
from replay._player import Player
from replay._regions._draft import Draft
from replay._regions._mappings import Mappings
from replay._regions._pages import PAGE, pages_of
from replay._regions._toucher import Toucher
from replay._regions._window import Window
from replay._regions._writing import RegionWriter
from replay._startup import StartupReader
from replay._state import Process, Space

_COMPRESSION_LEVEL = 6
_OWN_RECORDS = (
    *(records.Steps, records.Signal, records.Output, records.Thread, records.ThreadEnd),
    *(records.Exec, records.ProcessEnd),
)


def _split(record: records.Steps, count: int) -> tuple[records.Steps, records.Steps]:
    """The first ends just before the instruction that follows `count` others."""
    every, left = list(steps.decode(record.steps)), count
    for index, step in enumerate(every):
        if isinstance(step, steps.Run) and (left := left - step.instructions) < 0:
            done = step.instructions + left
            head = [*every[:index], *([steps.Run(done, steps.Stop.COUNT, None)] if done else [])]
            tail = [step._replace(instructions=-left), *every[index + 1 :]]
            return (
                record._replace(instructions=count, steps=steps.encode(head)),
                record._replace(instructions=record.instructions - count, steps=steps.encode(tail)),
            )
    raise ValueError("a record's steps do not add up to its count of instructions")


class _Cutter:
    def __init__(
        self, reader: Reader, process: ProcessInfo, windows: Sequence[Window], keeps_debug: bool
    ) -> None:
        self.pid, self._whole, self._keeps_debug = (
            process["pid"],
            process["instructions"],
            keeps_debug,
        )
        self.toucher, self.startup = Toucher(self.pid), StartupReader()
        self.results: dict[Window, Info] = {}
        self._name, self._info = reader.name, reader.info()
        self._changing = _selection.changing_objects(reader)
        self._waiting = sorted(windows, key=lambda each: -each.first)
        stops = {at for each in windows for at in (each.first, each.start, each.end)}
        self._stops = sorted(stops, reverse=True)
        self._drafts: list[Draft] = []
        self._mappings: WeakKeyDictionary[Space, Mappings] = WeakKeyDictionary()
        self._preamble: list[records.Record] = []

    def close(self) -> None:
        while self._drafts:
            self._drafts.pop().close()

    def run(self, player: Player) -> None:
        self._player = player
        player.dispatcher.mute(self.toucher, True)
        try:
            for record in player.needed_records():
                self._take(record)
                if not (self._waiting or self._drafts):
                    return
        except DamagedError:
            if self._waiting or any(d.window.end > self._own().position for d in self._drafts):
                raise
        # A recording that was cut off ends with no ProcessEnd.
        if self._waiting or any(each.window.end > self._own().position for each in self._drafts):
            raise DamagedError(f"{self._name} is damaged: it has fewer instructions than it says")
        self._finish(self._drafts, self._artificial_end())

    def _own(self) -> Process:
        return self._player.world.processes[self.pid]

    def _take(self, record: records.Record) -> None:
        while (
            isinstance(record, records.Steps)
            and record.pid == self.pid
            and self._stops
            and (count := self._stops[-1] - self._own().position) < record.instructions
        ):
            try:
                head, record = _split(record, count)
            except (ValueError, TypeError) as error:
                raise DamagedError(f"{self._name} is damaged: {error}") from None
            if head.steps:
                self._apply(head)
            self._stand_at(self._stops.pop())
        if isinstance(record, records.ProcessEnd) and record.pid == self.pid:
            self._player.run_queue()
            self._finish(self._drafts, [record])
        self._apply(record)

    def _stand_at(self, position: int) -> None:
        self._player.run_queue()
        self._finish([d for d in self._drafts if d.window.end == position], self._artificial_end())
        process, objects = self._own(), self._player.world.objects
        while self._waiting and self._waiting[-1].first == position:
            mappings, auxv = self._mappings[process.space], self.startup.auxv.get(self.pid, b"")
            draft = Draft(self._waiting.pop(), process, mappings, auxv, self._changing)
            self._drafts.append(draft)
            for key in {each.object_id for each in mappings} - {0}:
                draft.keep(key, objects[key])
        self._player.dispatcher.mute(self.toucher, not self._drafts)

    def _apply(self, record: records.Record) -> None:
        world = self._player.world
        process = world.processes.get(getattr(record, "pid", 0))
        is_our_space = bool(self._drafts and process and process.own_space is self._own().space)
        if is_our_space and isinstance(record, records.Map) and record.object_id in world.objects:
            for draft in self._drafts:
                draft.keep(record.object_id, world.objects[record.object_id])
        self._player.apply(record)
        self._note(record)
        if isinstance(record, MemoryChange) and is_our_space:
            self._tell(record._replace(pid=self.pid))
        elif isinstance(record, _OWN_RECORDS) and record.pid == self.pid:
            self._tell(record)
        elif isinstance(record, records.ObjectChange | records.ObjectEnd):
            self._tell_of_object(record)
        elif isinstance(record, records.Steps) and process and self._drafts:
            self._pass_on_stores(process, record)

    def _note(self, record: records.Record) -> None:
        processes = self._player.world.processes
        if isinstance(record, MemoryChange):
            self._mappings[processes[record.pid].space].apply(record)
        elif isinstance(record, records.Exec):
            self._mappings[processes[record.pid].space] = Mappings(record)
        elif isinstance(record, records.Process) and record.parent_pid and not record.shares_memory:
            original = self._mappings[processes[record.parent_pid].space]
            self._mappings[processes[record.pid].space] = original.copy()
        elif isinstance(record, records.Start):
            self._preamble = [record, *(records.Notice(w.encode()) for w in self._info["warnings"])]
        elif isinstance(record, records.Region):
            self.startup.auxv[self.pid] = record.auxv

    def _tell(self, record: records.Record) -> None:
        for draft in self._drafts:
            draft.add(record)

    def _tell_of_object(self, record: records.ObjectChange | records.ObjectEnd) -> None:
        for draft in self._drafts:
            if record.object_id in draft.objects:
                draft.add(record)

    def _pass_on_stores(self, other: Process, record: records.Steps) -> None:
        """What another process has just written to memory that ours may see."""
        pages, self.toucher.stored_by_others = self.toucher.stored_by_others, set()
        for step in steps.decode(record.steps):
            if isinstance(step, steps.Write):
                pages.update(pages_of(step.address, len(step.data)))
        own, mappings = self._own(), self._mappings[other.space]
        for address in sorted(page * PAGE for page in pages):
            mapping = mappings.at(address)
            if mapping and mapping.access & records.SHARED and mapping.object_id:
                key, offset = mapping.object_id, mapping.offset + address - mapping.address
                data = self._player.world.objects[key].read(offset, PAGE)
                self._tell_of_object(records.ObjectWrite(key, offset, data))
            elif other.space is own.space and (seen := own.space.machine.read(address, PAGE)):
                write = steps.encode([steps.Write(address, seen)])
                self._tell(records.Steps(self.pid, _live_thread(own), 0, write))

    def _artificial_end(self) -> list[records.Record]:
        if not self._drafts:
            return []
        self._player.run_queue()
        tid = _live_thread(own := self._own())
        checksum = steps.checksum(own.space.machine.thread_state(tid).registers)
        check = steps.encode([steps.Run(0, steps.Stop.COUNT, checksum)])
        return [records.Steps(self.pid, tid, 0, check), records.ProcessEnd(self.pid, 0, 0)]

    def _region_record(self, draft: Draft) -> records.Region:
        window, outer = draft.window, self._info["region"]
        before = outer["start"] - outer["warmup"] if outer else 0
        if not 0 <= before < 2**63:
            raise DamagedError(f"{self._name} is damaged: its region has an impossible start")
        return records.Region(
            origin=outer["origin"].encode() if outer else os.fsencode(self._name),
            start=window.start + before,
            warmup=window.start - window.first,
            length=window.length,
            whole=outer["whole"] if outer else self._whole,
            weight=repr(float(window.weight)).encode(),
            cluster=b"" if window.cluster is None else b"%d" % window.cluster,
            auxv=draft.auxv,
        )

    def _finish(self, drafts: list[Draft], ending: Iterable[records.Record]) -> None:
        touched = self.toucher.take_touched()
        for draft in self._drafts:
            draft.pages |= touched
        for draft in list(drafts):
            writer = RegionWriter(draft, self._keeps_debug)
            first = writer.first_records(self._region_record(draft))
            whole = chain(self._preamble, first, writer.later_records(), ending, [records.End()])
            self.results[draft.window] = _write(os.fspath(draft.window.path), whole)
            self._drafts.remove(draft)
            draft.close()


def _live_thread(process: Process) -> int:
    return process.last_tid if process.last_tid in process.threads else next(iter(process.threads))


def _write(path: str, every: Iterable[records.Record]) -> Info:
    with contextlib.closing(Destination(path)) as destination:
        try:
            writer = Writer(destination.begin(), level=_COMPRESSION_LEVEL)
            for record in every:
                writer.write(record)
            writer.finish()
            destination.confirm()
            destination.commit()
        except OSError as error:
            raise destination.failure(error) from None
    return writer.info


def _check_replays(path: str | os.PathLike[str]) -> None:
    try:
        with Engine(path) as engine:
            engine.run()
    except (DivergenceError, DamagedError) as error:
        os.unlink(path)
        raise PinballError(
            f"cannot cut {os.fspath(path)}: the region does not replay as the whole run did\n"
            f"this is a bug in pinball; another window may work\n{error}"
        ) from None


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except HookError as failure:
        raise failure.error from None
    except OSError as error:
        raise PinballError(
            f"cannot cut a region: {error.strerror}\ncheck TMPDIR and ulimit"
        ) from None


def cut(
    source: str | os.PathLike[str],
    pid: int,
    windows: Sequence[Window],
    *,
    keeps_debug: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> list[Info]:
    """Writes a region of the process for each window, and replays it once as a check."""
    with Reader(source) as reader:
        process = _selection.processes_with(pid, reader.name, reader.info())[0]
        for window in windows:
            window.check(process["instructions"])
            if os.path.exists(window.path) and os.path.samefile(window.path, source):
                raise UsageError("the region would overwrite its pinball\nchoose another name")
            Destination(os.fspath(window.path)).close()  # so as not to fail after the replay
        cutter = _Cutter(reader, process, windows, keeps_debug)
    plugins = cutter.toucher, cutter.startup
    with (
        _plain_errors(),
        Engine(source, plugins, process=pid, shows_all=True, progress=progress) as engine,
        contextlib.closing(cutter),
    ):
        cutter.run(engine.by_hand())
    for window in windows:
        _check_replays(window.path)
    return [cutter.results[window] for window in windows]
