"""Runs the recorder, and compresses what it sends into a pinball."""

import contextlib
import math
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntFlag
from typing import TYPE_CHECKING, NamedTuple

from pinballs import Info, Writer, records
from pinballs._summary import text
from replay import _programs
from replay._destination import Destination
from replay._errors import CANNOT_RUN, OWN_FAILURE, RecordingError, UsageError
from replay._frames import read_frames
from replay._text import byte_size

if TYPE_CHECKING:
    from replay._sensor_watch import SensorWatch

CPUS = ("x86-64-v2", "x86-64-v3", "native")
MAX_SLICE = 1 << 30
GRACE = 5.0

_LEAST_MAX_SIZE, _ROOM_FOR_READINGS = 50_000, 20_000

# Recordings on other threads must not inherit this one's pipe.
_INHERITING = threading.Lock()


class Option(IntFlag):
    """`enum option` in tracer/recorder/main.c is the twin."""

    BUFFERING = 1
    IS_JOB = 2
    CHAOS = 4
    ENDS_AT_DEADLOCK = 8
    LOGS_TIME = 16


class Settings(NamedTuple):
    cpu: str = "x86-64-v3"
    seed: int | None = None
    slice: int | None = None
    buffering: bool = True
    chaos: bool = False
    ends_at_deadlock: bool = False
    is_job: bool = False
    """Whether this process exists only to record, and so stands in for the program."""
    sensors: Sequence[str] | None = None
    """Those to read during the run; an empty list stands for all of the machine's."""

    max_size: int | None = None
    grace: float = GRACE
    """The seconds from a SIGTERM until the program is killed."""

    @property
    def logs_time(self) -> bool:
        return self.sensors is not None


def _refuse_foreign_program(name: str, env: Mapping[str, str] | None, cwd: str) -> None:
    """execvp would hand such a file to the shell, whose complaint helps nobody."""
    elf_class_64, machine_x86_64 = 2, 62
    for folder in [""] if "/" in name else os.get_exec_path(env):
        path = os.path.join(cwd, folder, name)
        if not os.path.isfile(path) or not os.access(path, os.X_OK):
            continue
        try:
            with open(path, "rb") as file:
                header = file.read(20)
        except OSError:
            return
        if len(header) < 20 or not header.startswith(b"\x7fELF"):
            return
        if header[4] != elf_class_64:
            problem = "it is a 32-bit program"
        elif int.from_bytes(header[18:], "little") != machine_x86_64:
            problem = "it is built for another processor"
        else:
            return
        raise RecordingError(f"cannot record {name}: {problem}\nbuild it for x86-64", CANNOT_RUN)


def _let_go_of_descriptors() -> None:
    """A peer must see the end of a pipe when the program closes it. Standard error is needed."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # that of the listing is closed by now
            if descriptor != 2 and os.get_inheritable(descriptor) and not os.isatty(descriptor):
                os.dup2(null, descriptor)
    os.close(null)


class Recording:
    def __init__(
        self,
        argv: list[str],
        path: str,
        settings: Settings,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        *,
        watch: Callable[[records.Record], None] = lambda record: None,
    ) -> None:
        """`watch` sees each record once it is in the file."""
        if not argv:
            raise UsageError("there is no program to record")
        if settings.cpu not in CPUS:
            raise UsageError(f"unknown cpu {settings.cpu!r}; choose from {', '.join(CPUS)}")
        if settings.chaos and settings.slice:
            raise UsageError("chaos chooses its own slices\nleave out --slice or --chaos")
        if settings.max_size is not None and settings.max_size < _LEAST_MAX_SIZE:
            raise UsageError(
                f"a limit on a pinball's size must be at least {byte_size(_LEAST_MAX_SIZE)}"
            )
        self._argv, self._path, self._settings = argv, path, settings
        self._env, self._cwd, self._watch = env, cwd, watch
        self._recorder: subprocess.Popen[bytes] | None = None
        self._frames: Iterator[bytes] = iter(())
        self._sensor_watch: SensorWatch | None = None
        self._is_started = self._must_end = False

    def pass_signal(self, number: int) -> bool:
        """Hands a signal on to the program; false if that has not been started."""
        if self._recorder:
            self._recorder.send_signal(signal.SIGRTMIN + number)
        return self._recorder is not None

    def end(self) -> None:
        """The time is up: kills every process, and completes the pinball. For any thread."""
        self._must_end = True
        if self._is_started:
            self.pass_signal(signal.SIGKILL)

    def run(self) -> Info:
        recorder_path = _programs.find("recorder")
        _refuse_foreign_program(self._argv[0], self._env, os.fspath(self._cwd or ""))
        destination = Destination(self._path)
        try:
            if self._settings.sensors is not None:
                from replay._sensor_watch import SensorWatch

                self._sensor_watch = SensorWatch(self._settings.sensors)
            self._recorder = self._start(recorder_path)
            try:
                return self._write(destination)
            except OSError as error:
                raise destination.failure(error) from None
            finally:
                self._stop(self._recorder)
        finally:
            if self._sensor_watch:
                self._sensor_watch.close()
            destination.close()

    def _start(self, recorder_path: str) -> subprocess.Popen[bytes]:
        settings = self._settings
        seed = int.from_bytes(os.urandom(8)) if settings.seed is None else settings.seed % 2**64
        read_end, write_end = os.pipe()
        flags = sum(
            each for name, each in Option.__members__.items() if getattr(settings, name.lower())
        )
        options = write_end, settings.cpu, settings.slice or 0, seed, flags
        nanoseconds_of_grace = int(min(settings.grace, 1e9) * 1e9)
        _INHERITING.acquire()
        try:
            # The program keeps every descriptor that it would have had, so none is closed.
            os.set_inheritable(write_end, True)
            recorder = subprocess.Popen(
                [recorder_path, *map(str, options), str(nanoseconds_of_grace), *self._argv],
                close_fds=False,
                env=self._env,
                cwd=self._cwd or os.curdir,  # posix_spawn would change two signals' dispositions
            )
        except OSError as error:
            os.close(read_end)
            raise RecordingError(f"cannot start the recorder: {error}") from None
        finally:
            os.close(write_end)
            _INHERITING.release()
        if settings.is_job:
            _let_go_of_descriptors()
        self._frames = read_frames(read_end)
        return recorder

    def _stop(self, recorder: subprocess.Popen[bytes]) -> None:
        """The kernel kills the program when the recorder dies."""
        recorder.kill()
        for _ in self._frames:
            pass
        recorder.wait()

    def _wait_for_start(self) -> list[bytes]:
        """Returns the frames up to the one in which the program is loaded."""
        frames = []
        for frame in self._frames:
            frames.append(frame)
            for record in records.decode(frame):
                if isinstance(record, records.Exec):
                    return frames
                if isinstance(record, records.Failure):
                    raise RecordingError(text(record.text), record.exit_status)
        raise RecordingError("the recorder ended before the program started")

    def _copy(self, frames: Iterable[bytes], writer: Writer) -> bool:
        """False if the pinball has reached its limit."""
        limit = self._settings.max_size or math.inf
        if self._sensor_watch:
            limit -= _ROOM_FOR_READINGS
        for frame in frames:
            written, fits = writer._write_within(frame, limit)
            for record in written:
                self._watch(record)
            if not fits:
                return False
            if self._sensor_watch:
                self._sensor_watch.write_to(writer)
        return True

    def _write(self, destination: Destination) -> Info:
        first_frames = self._wait_for_start()
        self._is_started = True
        if self._must_end:
            self.end()
        writer = Writer(destination.begin())
        fits = self._copy(first_frames, writer)
        if not writer.info["processes"]:
            raise UsageError("the limit on the pinball's size is too low even for its command")
        destination.commit()
        if not (fits and self._copy(self._frames, writer)):
            assert self._recorder
            self._stop(self._recorder)
            reason = f"the pinball reached its limit of {byte_size(self._settings.max_size or 0)}"
            writer.write(records.Failure(OWN_FAILURE, f"{reason}; the program was killed".encode()))
        elif self._sensor_watch:
            self._sensor_watch.stop()
            self._sensor_watch.write_to(writer)
        writer.finish()
        destination.confirm()
        if not writer.info["complete"]:
            reason = writer.info["failure"] or "the recorder was killed, and with it the program"
            raise RecordingError(f"{reason}\n{self._path} replays up to that point")
        return writer.info
