"""Runs `pinball` as it is installed on another system: `python elsewhere.py SYSTEM ARGUMENT...`.

The C parts cannot be found, and Python lacks what it lacks on Windows, which has the least.
"""

import asyncio  # noqa: F401
import concurrent.futures.thread  # noqa: F401
import ctypes  # noqa: F401
import importlib.metadata  # noqa: F401
import mmap
import os
import platform
import select
import signal
import socket
import subprocess  # noqa: F401
import sys
import tempfile  # noqa: F401

# These look at the system as they are imported, and have their own builds for each.
import capstone  # noqa: F401
import iced_x86  # noqa: F401
import numpy  # noqa: F401
import unicorn  # noqa: F401

MODULES = "fcntl", "resource", "termios", "pwd", "grp", "pty", "tty"
WINDOWS_SIGNALS = (
    "SIGABRT",
    "SIGFPE",
    "SIGILL",
    "SIGINT",
    "SIGSEGV",
    "SIGTERM",
    "SIG_DFL",
    "SIG_IGN",
)
NAMES = {
    os: [
        *("fork", "forkpty", "memfd_create", "pread", "pwrite", "preadv", "uname", "sysconf"),
        *("getuid", "geteuid", "setsid", "killpg", "wait", "waitid", "pipe2", "fchmod"),
        *("set_blocking", "sched_getaffinity", "sched_yield", "statvfs", "posix_spawn", "WNOHANG"),
        *("SEEK_DATA", "SEEK_HOLE", "O_CLOEXEC", "O_NONBLOCK", "O_NOFOLLOW", "O_DIRECTORY"),
    ],
    select: ["poll", "epoll", "POLLIN"],
    socket: ["AF_UNIX", "SO_PASSCRED", "MSG_NOSIGNAL", "CMSG_SPACE"],
    mmap: [name for name in dir(mmap) if name.startswith(("MAP_", "PROT_", "MADV_"))],
    signal: [
        *(name for name in dir(signal) if name.startswith("SIG") and name not in WINDOWS_SIGNALS),
        *("pthread_sigmask", "alarm", "setitimer"),
    ],
}


def _refuse_c_parts(event, arguments):
    if event in ("subprocess.Popen", "ctypes.dlopen") and "pinball-" in str(arguments[:2]):
        raise AssertionError(f"a C part was used: {arguments[:2]}")


def become(system):
    if system == "arm":
        real = os.uname()
        os.uname = lambda: os.uname_result((*real[:4], "aarch64"))
    else:
        platform.uname()
        sys.platform = system
        sys.modules.update(dict.fromkeys(MODULES))
        for module, names in NAMES.items():
            for name in names:
                vars(module).pop(name, None)
    sys.addaudithook(_refuse_c_parts)


if __name__ == "__main__":
    become(sys.argv[1])
    from replay.cli import main

    sys.exit(main(sys.argv[2:]))
