"""A private folder with what `pinball debug` hands to gdb: a socket, commands and debug files."""

import contextlib
import os
import socket
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from replay._images import Image
from replay._images._debug_files import _candidates, _open, named_places

# The pinball must not choose what gdb runs. Its files are remote, which rules that out, but it
# also chooses, by their build ids, which debug files of this machine are read.
_COMMANDS = """\
set auto-load gdb-scripts off
set auto-load libthread-db off
set sysroot target:
set non-stop off
set remotetimeout 60
set may-call-functions off
set $pinball_folders = $_gdb_setting_str("debug-file-directory")
eval "set debug-file-directory {folders}:%s", $pinball_folders
set $pinball_may_move = 1

define hookpost-monitor
  if $pinball_may_move
    maintenance flush dcache
    maintenance flush register-cache
    sharedlibrary
  end
  set $pinball_may_move = 1
end

define when
  set $pinball_may_move = 0
  monitor when
end
document when
Show the position: the number of instructions that the process has run.
end

define goto
  if $argc == 1
    set $pinball_may_move = 0
    monitor goto $arg0
    set $pinball_may_move = 0
    monitor stay
    continue
  else
    help goto
  end
end
document goto
Move to a position, forwards or backwards, past any breakpoints.
Usage: goto POSITION|begin|end
end

target extended-remote {socket}
"""

# The printers for the C++ library are this machine's: gdb loads none for a remote file.
_PYTHON = """\
import glob, sys, warnings
import gdb

gdb.execute("set auto-load python-scripts off")
for folder in sorted(glob.glob("/usr/share/gcc*/python/libstdcxx"))[-1:]:
    sys.path.append(folder.rpartition("/")[0])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from libstdcxx.v6 import register_libstdcxx_printers
            register_libstdcxx_printers(None)
    except Exception:
        pass  # they are for another Python, or the user has loaded them already
"""


class Workspace:
    def __init__(self, debug_folders: Sequence[str]) -> None:
        self._places = named_places(debug_folders)
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            real = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pinball-debug-"))
            descriptor = os.open(real, os.O_RDONLY)
            cleanup.callback(os.close, descriptor)
            # This name is short enough for a socket, and has nothing that gdb would need quoted.
            self._folder = Path(f"/proc/{os.getpid()}/fd/{descriptor}")
            self.listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
            self.listener.bind(str(self._folder / "socket"))
            self.listener.listen()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def gdb_arguments(self, *, has_python: bool) -> list[str]:
        folders = [self._folder]
        for place in self._places:
            folders.append(self._folder / f"debug-{len(folders)}")
            folders[-1].symlink_to(place)
        commands, python = self._folder / "commands.gdb", self._folder / "setup.py"
        commands.write_text(
            _COMMANDS.format(folders=":".join(map(str, folders)), socket=self._folder / "socket")
        )
        python.write_text(_PYTHON)
        return ["-q", *["-x", str(python)] * has_python, "-x", str(commands)]

    def link_debug_file(self, image: Image) -> None:
        """gdb finds local debug files for a remote image only by build id, in a tree of links."""
        if not (build_id := image.build_id):
            return
        folder = os.path.dirname(image.path)
        beside = f"{image.path}.debug", f"{folder}/.debug", f"{image.name}.debug"
        link = self._folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
        with contextlib.suppress(OSError, ValueError):
            for path in _candidates(build_id, [*self._places, *beside], shared=False):
                elf = _open(path)
                if elf and elf.build_id == build_id and elf.debug_section("info"):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(os.path.abspath(path))
                    return
