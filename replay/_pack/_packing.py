"""Surveys a pinball, copies it, checks the copy, and only then puts that in place."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import BinaryIO, NamedTuple

import pinballs
from pinballs import DamagedError, PinballError, Reader, Writer, records
from pinballs._errors import CutError
from replay import _selection
from replay._destination import Destination
from replay._engine import Engine
from replay._errors import HookError
from replay._pack._copying import without, write_all
from replay._pack._survey import Survey
from replay._regions._pages import Ranges

# By the most bytes of input. zstd takes ten times as long at the first level as at the last.
_LEVELS = (64 << 20, 19), (512 << 20, 15), (1 << 64, 9)

Progress = Callable[[str, int, int], None]
"""Gets the name of the stage, how much of it is done, and how much there is."""


class Packed(NamedTuple):
    old_size: int
    size: int
    dropped: int
    """The bytes of the pages that are gone, before compression."""
    is_complete: bool
    obstacle: str | None
    """Why no page was dropped, though some seemed unused."""


def _until_cut(every: Iterable[records.Record]) -> Iterator[records.Record]:
    with contextlib.suppress(CutError):
        yield from every


class _Packer:
    def __init__(self, reader: Reader, progress: Progress) -> None:
        self._reader, self._progress = reader, progress
        self._is_cut = False
        try:
            self.info = pinballs.verify(reader.name, progress=self._stage("reading"))
        except CutError:
            self.info, self._is_cut = reader.info(), True
        except DamagedError as error:
            raise DamagedError(f"cannot pack {reader.name}, and left it alone\n{error}") from None

    def _stage(self, name: str) -> Callable[[int, int], None]:
        return lambda done, total: self._progress(name, done, total)

    def survey(self, keeps_code: bool) -> dict[int, Ranges]:
        name = self._reader.name
        if self.info["region"]:  # cutting has dropped all that can be
            self._replay(name, "replaying")
            return {}
        survey = Survey(_selection.changing_objects(self._reader), keeps_code)
        with Engine(name, [survey.toucher], progress=self._stage("replaying")) as engine:
            player = engine.by_hand()
            try:
                return survey.run(player, _until_cut(player.needed_records()))
            except HookError as failure:
                raise failure.error from None

    def _records(self) -> Iterator[records.Record]:
        for record in _until_cut(self._reader.records()):
            self._progress("compressing", self._reader.offset, self._reader.size)
            yield record

    def copy(self, file: BinaryIO, path: str, dropped: Mapping[int, Ranges]) -> None:
        """`path` is that of `file`."""
        file.seek(0)
        file.truncate()
        level = next(level for most, level in _LEVELS if self._reader.size <= most)
        writer = Writer(file, level=level)
        write_all(writer, without(dropped, self._records()))
        if not self._is_cut:  # an index would make it look whole
            writer.finish()
        os.fsync(file.fileno())
        with Reader(path) as written:
            if written.info() != self.info:
                raise PinballError(
                    f"cannot pack {self._reader.name}: it changed meanwhile\n"
                    "wait until it has been written"
                )
        self._replay(path, "checking")

    def _replay(self, path: str, stage: str) -> None:
        with (
            Engine(path, progress=self._stage(stage)) as engine,
            contextlib.suppress(*[CutError] * self._is_cut),
        ):
            engine.run_all_records()


def _pack(reader: Reader, to: Destination, keeps_code: bool, progress: Progress) -> Packed:
    is_in_place = os.path.samefile(reader.name, to.path)
    file, path = to.begin_apart()
    packer, obstacle = _Packer(reader, progress), None
    dropped = packer.survey(keeps_code)
    try:
        packer.copy(file, path, dropped)
    except PinballError as error:
        if not dropped:
            raise
        dropped, obstacle = {}, "\n".join(str(error).splitlines()[:3])
        packer.copy(file, path, dropped)
    size = os.path.getsize(path)
    if is_in_place and size >= reader.size:
        return Packed(reader.size, reader.size, 0, packer.info["complete"], obstacle)
    if is_in_place:
        _inherit_access(file, os.stat(reader.name))
    to.confirm()
    to.commit()
    gone = sum(size for ranges in dropped.values() for _, size in ranges.spans())
    return Packed(reader.size, size, gone, packer.info["complete"], obstacle)


def _inherit_access(file: BinaryIO, old: os.stat_result) -> None:
    with contextlib.suppress(OSError):  # with another group, the same mode would let others in
        os.fchown(file.fileno(), old.st_uid, old.st_gid)
        os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))


def pack(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    keeps_code: bool = False,
    progress: Progress = lambda *_: None,
) -> Packed:
    """The two can be the same file, which is then replaced only if it gets smaller."""
    with Reader(source) as reader, contextlib.closing(Destination(os.fspath(target))) as to:
        try:
            return _pack(reader, to, keeps_code, progress)
        except OSError as error:
            raise to.failure(error) from None
