"""Files of a few kilobytes whose chunks would take gigabytes to decode."""

import struct
import subprocess
import sys

import pytest
from safety import crafted

from pinballs import records

SIZE = 16 << 20
HEAD = b"".join(map(records.encode, crafted.opening()))
UNDER_A_CAP = """
import resource, sys
from replay.cli import main
resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))
sys.exit(any(main(["verify", path]) != 1 for path in sys.argv[1:]))
"""


def array(count):
    return b"\xdd" + struct.pack(">I", count)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a limit on memory")
def test_bombs_are_refused_under_a_cap_on_memory(tmp_path):
    bombs = {
        "records": crafted.sealed([HEAD, b"\x91\x01" * (SIZE // 2)]),
        "claims": crafted.sealed([HEAD, (array(1 << 20) * 1000).ljust(SIZE, b"\0")]),
        "wide": crafted.sealed([HEAD, array(SIZE) + b"\x90" * SIZE]),
        "tree": crafted.sealed([HEAD, array(16) + (array(1 << 20) + b"\x90" * (1 << 20)) * 16]),
        "index": crafted.sealed([HEAD], array(SIZE) + b"\x80" * SIZE),
    }
    for name, data in bombs.items():
        (tmp_path / name).write_bytes(data)
    subprocess.run([sys.executable, "-c", UNDER_A_CAP, *bombs], cwd=tmp_path, check=True)
