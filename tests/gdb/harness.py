"""Recordings for the debugger's tests, real gdb to open them with, and a bare protocol client.

PINBALL_TEST_GDB names another gdb to test with.
"""

import contextlib
import os
import re
import select
import subprocess
import time
from pathlib import Path

from support import PINBALL, RECORDING, build, describe, pinball, record, require, start

SOURCES = Path(__file__).parent
PATIENCE = 30
# The same with or without the C library's debug files, which are slow to read.
PLAIN = "-nx", "-iex", "set debug-file-directory /nonexistent"
ENVIRONMENT = {"DEBUGINFOD_URLS": ""}
END_OF_HISTORY = "No more reverse-execution history|Reached end of recorded history"


def gdb():
    return require(os.environ.get("PINBALL_TEST_GDB", "gdb"))


def line_of(source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if f"line: {mark} " in line)


def recorded(folder, source, *flags, arguments=(), status=0):
    """The program is deleted afterwards, so all that gdb knows of it comes from the pinball."""
    program = build(SOURCES / source, folder, "-O0", "-g", *flags)
    record(program, *arguments, cwd=folder, status=status)
    program.unlink()
    return folder


def script(commands):
    marked = [each for command in commands for each in ("echo @@@\\n", command)]
    return [*PLAIN, "-batch", *(word for each in marked for word in ("-ex", each))]


def debug(folder, *commands, options=()):
    """What was printed before the first command, and then by each."""
    words = ["debug", RECORDING, "--gdb", gdb(), *options, "--", *script(commands)]
    result = pinball(*words, cwd=folder, status=None, stderr=subprocess.STDOUT, env=ENVIRONMENT)
    return answers(result, commands)


def answers(result, commands):
    text = result.stdout.decode()
    assert "Traceback" not in text and "internal-error" not in text, describe(result)
    parts = text.split("@@@\n")
    assert len(parts) == len(commands) + 1, describe(result)
    return parts


def expect(folder, *pairs, options=()):
    """Each command comes with a pattern that its output must have."""
    parts = debug(folder, *(command for command, _ in pairs), options=options)
    for (command, pattern), part in zip(pairs, parts[1:], strict=True):
        assert re.search(pattern, part, re.DOTALL), f"{command}: {part}\nin {'@@@'.join(parts)}"
    return parts


def read_until(descriptor, pattern):
    data, deadline = b"", time.monotonic() + PATIENCE
    while not re.search(pattern, data, re.DOTALL):
        assert select.select([descriptor], [], [], max(deadline - time.monotonic(), 0))[0], data
        piece = os.read(descriptor, 1 << 16)
        assert piece, data
        data += piece
    return data


def survivors(session):
    """The live processes of a session that a test has started."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = entry.read_bytes().rpartition(b")")[2].split()
            if fields and int(fields[3]) == session and fields[0] != b"Z":
                found.append(int(entry.parent.name))
    return found


def framed(data):
    return b"$%s#%02x" % (data, sum(data) % 256)


class Client:
    def __init__(self, process):
        self.process, self.console = process, b""
        self._received = b""

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def take(self, pattern):
        while not (found := re.search(pattern, self._received)):
            self._received += read_until(self.process.stdout.fileno(), b".")
        self._received = self._received[found.end() :]
        return found

    def packet(self):
        body, checksum = self.take(rb"\$([^#]*)#(..)").groups()
        assert int(checksum, 16) == sum(body) % 256
        return re.sub(rb"(?s)}(.)", lambda escaped: bytes([escaped[1][0] ^ 0x20]), body)

    def reply(self):
        while (body := self.packet()).startswith(b"O") and body != b"OK":
            self.console += bytes.fromhex(body[1:].decode())
        return body

    def ask(self, data):
        self.write(framed(data))
        return self.reply()

    def monitor(self, command):
        self.console = b""
        assert self.ask(b"qRcmd," + command.encode().hex().encode()) == b"OK"
        return self.console.decode()

    def open(self, name, flags=0):
        return self.ask(b"vFile:open:%s,%x,0" % (os.fsencode(name).hex().encode(), flags))


@contextlib.contextmanager
def served(folder, *options):
    with start(PINBALL, "gdbserver", RECORDING, *options, cwd=folder) as process:
        yield Client(process)
