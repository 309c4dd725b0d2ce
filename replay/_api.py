"""The public functions. Each imports its own half of the package, so that both start quickly."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

from pinballs import Info

if TYPE_CHECKING:
    from replay._plugin import Plugin

_Path = str | os.PathLike[str]


def record(
    argv: Sequence[_Path],
    path: _Path,
    *,
    cpu: str = "x86-64-v3",
    chaos: bool = False,
    seed: int | None = None,
    sensors: bool | Sequence[str] = False,
    env: Mapping[str, str] | None = None,
    cwd: _Path | None = None,
    max_size: int | None = None,
) -> Info:
    """Run a program, capture it in the pinball `path`, and return what `pinball info` would say.

    `chaos` picks a rare schedule, by `seed` if one is given. `sensors` stores a timeline of the
    machine's, or of the measured events that it names. The program has the caller's standard
    streams. Raises RecordingError if it cannot be run or captured, or if the pinball reaches
    `max_size` bytes; the program's own failure is only an `exit_status`.
    """
    from replay._recording import Recording, Settings

    if isinstance(argv, str | bytes):
        raise TypeError("argv is a list of words, such as ['ls', '-l']")
    words = [os.fspath(word) for word in argv]
    names = [] if sensors is True else [sensors] if isinstance(sensors, str) else sensors or None
    settings = Settings(cpu=cpu, chaos=chaos, seed=seed, sensors=names, max_size=max_size)
    return Recording(words, os.fspath(path), settings, env, cwd).run()


def run(
    path: _Path,
    plugins: "Iterable[Plugin]" = (),
    *,
    process: int | None = None,
    stdout: BinaryIO | None = None,
    stderr: BinaryIO | None = None,
    debug_folders: Sequence[_Path] = (),
    engine: str | None = None,
) -> int | None:
    """Replay a pinball under the plugins, and return the program's exit status.

    That is None if a plugin ended the replay. `debug_folders` are searched for separate debug
    files. `process` limits the replay to one process. What the program prints goes to `stdout` and
    `stderr`, or nowhere. Raises DivergenceError if the replay differs from the recording, and
    PinballError after the last sound record of a damaged or incomplete pinball. `engine` is
    "native" or "emulator"; by default it is the first that can run the pinball here.
    """
    from replay._engine import Engine

    def echo(stream: int, data: bytes) -> None:
        file = stdout if stream == 1 else stderr
        if file is not None:
            file.write(data)

    with Engine(
        path, plugins, process=process, echo=echo, debug_folders=debug_folders, engine=engine
    ) as replaying:
        return replaying.run()


def batch(
    paths: _Path | Iterable[_Path],
    plugins: "Iterable[str | Plugin | type[Plugin]]",
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: _Path | None = None,
    redo: bool = False,
    with_warmup: bool = False,
    keys: Sequence[str] = (),
    debug_folders: Sequence[_Path] = (),
) -> dict[str, Any]:
    """Run plugins over pinballs or folders of them, and return what `pinball batch --json` gives.

    A plugin is named as on the command line, or is a class or an instance, of which each pinball
    gets a copy. Results are cached only if all are named. A pinball that fails has an `error` in
    the result, and gives a warning.
    """
    from replay._batch import Batch, Settings

    settings = Settings(
        jobs=jobs,
        scheduler=scheduler,
        cache=None if cache is None else os.fspath(cache),
        redo=redo,
        with_warmup=with_warmup,
        keys=keys,
        debug_folders=[os.fspath(each) for each in debug_folders],
    )
    places = [paths] if isinstance(paths, str | os.PathLike) else paths
    every = plugins if isinstance(plugins, Iterable) and not isinstance(plugins, str) else [plugins]
    summary = Batch((os.fspath(p) for p in places), every, settings, warnings.warn).run()
    failures = [f"{one['path']}: {one['error']}" for one in summary["pinballs"] if one["error"]]
    for failure in *failures, *summary["errors"]:
        warnings.warn(failure, stacklevel=2)
    return dict(summary)
