"""Replays pinballs that leave the code cache, and prints as JSON what came of each.

It runs as a program of its own, in a folder of its own. All that it aims at, it has made itself.
"""

import json
import os
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

from safety import crafted

import replay
from pinballs import steps

OLD_CALL, SPIN, TEXT = -1, -2, crafted.DATA + 2048
CLONE_PARENT, CLONE_NEWUSER = 0x8000, 0x10000000
FORK, EXIT = (56, CLONE_PARENT | signal.SIGCHLD), (231, 42)


def outcome(*script, text=b""):
    table = b"".join(struct.pack("<7q", *entry, *[0] * (7 - len(entry))) for entry in script)
    writes = steps.Write(crafted.DATA, table), steps.Write(TEXT, text + b"\0")
    made = crafted.opening(Path(sys.argv[1]).read_bytes())
    made += [crafted.turn(*writes, steps.Run(2**40, steps.Stop.SYSCALL, None)), *crafted.closing()]
    try:
        return replay.run(crafted.saved(made, Path("escape.pinball")))
    except replay.PinballError as error:
        return str(error)


def children():
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()


def main():
    Path("victim").write_text("kept")
    inherited = os.open("victim", os.O_RDWR)
    os.set_inheritable(inherited, True)
    with (
        socket.socket(socket.AF_UNIX) as listener,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
    ):
        listener.bind("socket")
        listener.listen()
        listener.setblocking(False)
        forbidden = {
            "open": ((2, TEXT, os.O_WRONLY | os.O_TRUNC), b"victim"),
            "create": ((257, -100, TEXT, os.O_CREAT, 0o600), b"made"),
            "unlink": ((87, TEXT), b"victim"),
            "unlink through int 0x80": ((OLD_CALL, 10, TEXT), b"victim"),
            "unlink through x32": ((87 | 1 << 30, TEXT), b"victim"),
            "write to another descriptor": ((1, inherited, TEXT, 4), b"lost"),
            "socket": ((41, socket.AF_UNIX, socket.SOCK_STREAM), b""),
            "connect": ((42, 0, TEXT, 9), b"\1\0socket"),
            "kill": ((62, bystander.pid, signal.SIGKILL), b""),
            "ptrace": ((101, 16, bystander.pid), b""),
            "exec": ((59, TEXT), b"victim"),
            "clone into a namespace": ((56, FORK[1] | CLONE_NEWUSER), b""),
            "outlive the engine": ((157, 1, 0), b""),
        }
        found = {
            "forbidden": {
                name: outcome(entry, EXIT, text=text) for name, (entry, text) in forbidden.items()
            },
            "control": outcome((24,), EXIT),
            "copies": outcome(FORK, EXIT, (3, 0), (SPIN,)),
            "children": [int(pid) for pid in children() if int(pid) != bystander.pid],
            "bystander": bystander.poll(),
            "victim": Path("victim").read_text(),
            "files": sorted(os.listdir()),
        }
        try:
            found["connected"] = bool(listener.accept())
        except BlockingIOError:
            found["connected"] = False
    for pid in found["children"]:
        os.kill(pid, signal.SIGKILL)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
