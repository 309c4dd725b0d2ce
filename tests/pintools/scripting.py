"""Builds tools once for all workers, runs them, and writes the scripts of scripted.cpp."""

import fcntl
import os
import tempfile
from collections import Counter
from pathlib import Path

from pintools.plugin_view import joined
from plugins.harness import Recording
from support import RECORDING, require

from pintools_compat import _building, _constants, _running
from replay.cli import main

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples" / "pintools"
WORD = 2**64 - 1
STATIC = ("-static",)
# The standard headers of the oldest language that pin.H allows compile the fastest.
QUICK = "-O0", "-std=c++11", "-pipe"
SHORT_TURNS = "--slice", "101", "--seed", "1"


def built(source, folders):
    """`folders` is a tmp_path_factory."""
    require("c++")
    shared = folders.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    tool = shared / f"{source.stem}.so"
    with open(tool.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not tool.exists():
            _building.build([str(source)], str(tool), [*QUICK, "-g1", "-Wall", "-Werror"])
    return tool


def cut(recording, *options):
    """A region of it."""
    folder = Path(tempfile.mkdtemp(dir=recording.folder))
    words = "slice", recording.path, "-o", folder / RECORDING, *options
    assert main([str(word) for word in words]) == 0
    return Recording(folder, b"")


def script(tag, where, *arguments, point="BEFORE", manner="INS_InsertCall", level=None, format=""):
    """An argument is like "REG_VALUE REG_RAX" or "UINT32 5". Each is logged as a number, unless
    `format` has another letter for it."""
    words = []
    for kind, *values in map(str.split, arguments):
        words += [getattr(_constants, f"IARG_{kind}")]
        words += [getattr(_constants, value, value) for value in values]
    passed = [each for each in arguments if not each.startswith(("CALL_ORDER", "RETURN_REGS"))]
    level = level or manner.split("_")[0].lower()
    point = getattr(_constants, f"IPOINT_{point}")
    fields = tag, level, where, point, manner, format.ljust(len(passed), "x") or "-", *words
    return " ".join(str(int(each)) if isinstance(each, int) else each for each in fields)


INSTRUCTIONS = (
    script("ins", "plain", "INST_PTR"),
    script("first", "repeats", "FIRST_REP_ITERATION", manner="INS_InsertIfCall"),
    script("ins", "repeats", "INST_PTR", manner="INS_InsertThenCall"),
)
BLOCKS = script("bbl", "all", "INST_PTR", "UINT32 number", manner="BBL_InsertCall")


class Journal:
    """`lines` are (tag, thread, numbers...), and `journal[tag]` has the numbers of one tag."""

    def __init__(self, path, status=None):
        self.status = status
        self.lines = [
            (tag, *(int(word, 16) for word in words))
            for tag, *words in map(str.split, path.read_text().splitlines()[1:])
        ]

    def __getitem__(self, tag):
        return [line[2:] for line in self.lines if line[0] == tag]

    def column(self, tag, number=0):
        return [row[number] for row in self[tag]]

    def tags(self, *wanted):
        return [line[0] for line in self.lines if not wanted or line[0] in wanted]

    def counted_by_blocks(self):
        """The instructions of each thread, from BLOCKS and INSTRUCTIONS."""
        counts = Counter()
        for tag, thread, *numbers in self.lines:
            if tag == "bbl":
                counts[thread] += numbers[1]
            elif tag == "first":
                counts[thread] -= not numbers[0]
        return counts


class Scripted:
    def __init__(self, tool, folder):
        self.tool, self.log = tool, folder / "log"

    def knobs(self, *scripts, events="", **knobs):
        pairs = [("o", self.log), *knobs.items(), *(("call", each) for each in scripts)]
        pairs += [("events", family) for family in events.split()]
        return [word for name, value in pairs for word in (f"-{name}", str(value))]

    def __call__(self, recording, *scripts, pid=None, start=None, length=None, **knobs):
        status = _running.run(
            str(recording.path),
            str(self.tool),
            self.knobs(*scripts, **knobs),
            pid=pid or recording.pids[0],
            start=start,
            length=length,
        )
        return Journal(self.log, status)


EVERYTHING = (
    *INSTRUCTIONS,
    BLOCKS,
    script("uses", "accesses", "INST_PTR", "MULTI_MEMORYACCESS_EA", format="xa"),
    script("branch", "leaps", "INST_PTR", "BRANCH_TAKEN", "BRANCH_TARGET_ADDR"),
)


def accesses_in(journal):
    """From EVERYTHING, with the iterations of a REP instruction joined."""
    instructions = []
    for tag, thread, *numbers in journal.lines:
        if tag == "ins":
            instructions.append([])
        elif tag == "uses":
            pc, *listed = numbers
            rows = zip(*[iter(listed)] * 4, strict=True)
            instructions[-1].append(
                [(thread, pc, is_write, at, size) for at, size, is_write, is_on in rows if is_on]
            )
    return joined(filter(None, instructions))


def assert_agrees(journal, view):
    """A run of EVERYTHING has seen what the plugins have."""
    assert [line[1:] for line in journal.lines if line[0] == "ins"] == view.instructions
    assert accesses_in(journal) == view.rows()
    assert journal["branch"] == view.branches
    assert journal.counted_by_blocks() == view.counts()
