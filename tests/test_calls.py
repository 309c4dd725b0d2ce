"""on_calls against the programs' own text, the instructions that ran, and backtraces.

In a story, + is a call, > a tail call and * a handler's entry; - is a return, < the leaving by a
tail call and ! an unwinding. Brackets are rows of the kind CUT, and a dot is `+mark -mark`.
"""

import functools
import random
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest
from oracle.assembly import extents_of
from oracle.cases import MIXED, PROBES, make_case, new_folder
from oracle.observers import ROWS_OF, assert_same, observer
from support import RECORDING, record, require
from test_probes_counts import command_for

import replay

SIGRETURN = bytes.fromhex("48c7c00f000000 0f05")
ENTRIES = {"CALL": "+", "TAIL_CALL": ">", "SIGNAL": "*", "CUT": "["}
EXITS = {"CALL": "-", "TAIL_CALL": "<", "SIGNAL": "-", "UNWIND": "!", "CUT": "]"}
SIGNALS = (
    "+take_signals +raiser *outer_handler *inner_handler . -inner_handler . -outer_handler . "
    "-raiser +faulter *jumping_handler +jumper . !jumper !jumping_handler !faulter . -take_signals"
)
STORIES = {
    "calls.c": {
        "recursion": "+descend +descend +descend . -descend -descend -descend .",
        "tail_calls": "+direct <direct >conditional <conditional >indirect <indirect >target . "
        "-target +direct <direct >conditional -conditional .",
        "loop_at_entry": "+spin -spin",
        "library": "+to_library <to_library +to_library <to_library .",
        "callback": "+compare . -compare",
        "long_jump": "+above_jumper +jumper . !jumper !above_jumper .",
        "signals": SIGNALS,
        "signals_below": SIGNALS,
        "signals_above": SIGNALS,
        "threads": ".",
        "processes": "+forker . -forker .",
    },
    "exceptions.cpp": {
        "destructors": "+guarded_too +guarded +plain +thrower . !thrower !plain +clean_up . "
        "-clean_up !guarded +clean_up . -clean_up !guarded_too . .",
        "rethrow": "+rethrower +plain +thrower . !thrower !plain . !rethrower . .",
        "throw_in_recursion": "+recursive +recursive +thrower . !thrower +clean_up . -clean_up "
        "!recursive +clean_up . -clean_up !recursive . .",
    },
}
BUILDS = {
    "O0-lazy": ["-O0", "-Wl,-z,lazy"],
    "O2-eager": ["-O2", "-Wl,-z,now"],
    "O2-lazy-stripped": ["-O2", "-Wl,-z,lazy"],
    "O2-endbr-fixed": ["-O2", "-fcf-protection", "-Wl,-z,ibtplt", "-no-pie"],
    "O2-static": ["-O2", "-static"],
    "O0-static-stripped": ["-O0", "-static"],
}
CPP_BUILDS = ["O0-lazy", "O2-lazy-stripped", "O2-static"]
PROGRAMS = [
    *(("calls.c", name) for name in BUILDS),
    *(("exceptions.cpp", name) for name in CPP_BUILDS),
]


class Row(NamedTuple):
    position: int
    pc: int
    function: int
    is_return: bool
    depth: int
    kind: str
    name: str | None
    """If it is one of the program's own functions, according to nm."""
    symbol: replay.Symbol | None
    image: str

    def __str__(self):
        return (EXITS if self.is_return else ENTRIES)[self.kind] + str(self.name)


def called_frames(stop):
    """The backtrace, without what was inlined and the code that a handler returns to."""
    frames = (frame for frame in stop.backtrace(limit=1000) if not frame.inlined)
    return [frame for frame in frames if stop.read(frame.pc, len(SIGRETURN)) != SIGRETURN]


class Watcher(replay.Plugin):
    def __init__(self, extents, own):
        self.extents, self.own = extents, own
        self.threads, self.marks, self.names, self.stops = {}, [], {}, {}

    def on_image_load(self, event):
        if event.image.name == "program":
            bias = event.image.bias
            self.names |= {self.extents[name].start + bias: name for name in self.own}
            if (mark := self.extents["mark"].start + bias) not in self.stops:
                self.stops[mark] = self.at_address(mark, self.note)

    def note(self, stop):
        if stop.symbols.locate(stop.registers.rip).image.name == "program":
            self.marks.append((stop.tid, stop.position, called_frames(stop)))

    def on_calls(self, batch):
        for row in ROWS_OF["calls"](batch):
            place = batch.symbols.locate(row[2])
            names = self.names.get(row[2]), place.symbol, place.image.name if place.image else ""
            self.threads.setdefault(batch.tid, []).append(Row(*row, *names))


@dataclass
class Run:
    source: str
    build: str
    recording: Path
    extents: dict[str, range]
    threads: dict[int, list[Row]]
    """In the order in which they first ran."""
    marks: list[tuple[int, int, list[replay.Frame]]]

    @property
    def main(self):
        return next(iter(self.threads.values()))

    def scene(self, name):
        """The rows from its entry to its exit."""
        first, last = (at for at, row in enumerate(self.main) if row.name == name)
        return self.main[first : last + 1]


def tool(name, *words, cwd):
    result = subprocess.run([require(name), *words], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@functools.cache
def make_run(source, build, base):
    directory, compiler = new_folder(base, build), "gcc" if source.endswith(".c") else "g++"
    flags = ["-g", "-pthread", *BUILDS[build]]
    tool(compiler, *flags, "-c", "-o", "program.o", PROBES / source, cwd=directory)
    tool(compiler, *flags, "-o", "program", "program.o", cwd=directory)
    extents = extents_of(directory / "program")
    listing = subprocess.check_output(["nm", "-P", "program.o"], cwd=directory, text=True)
    own = [name for name, kind, *_ in map(str.split, listing.splitlines()) if kind == "T"]
    if "stripped" in build:
        tool("strip", "program", cwd=directory)
    record(directory / "program", cwd=directory, flags=["--slice", 5003])
    assert replay.run(directory / RECORDING, [watcher := Watcher(extents, own)]) == 0
    return Run(source, build, directory / RECORDING, extents, watcher.threads, watcher.marks)


@pytest.fixture
def run(request, tmp_path_factory):
    return make_run(*request.param, tmp_path_factory.getbasetemp())


def runs(programs):
    return pytest.mark.parametrize("run", programs, indirect=True, ids="-".join)


every_run = runs(PROGRAMS)
c_runs = runs([program for program in PROGRAMS if program[0] == "calls.c"])


def story(rows):
    return " ".join(str(row) for row in rows if row.name).replace("+mark -mark", ".")


def stack_after(rows, inherited=()):
    """Checks that the rows nest, and returns the entries that are left open."""
    stack = list(inherited)
    for row in rows:
        if row[3]:
            assert stack and stack.pop()[2] == row[2], row
        assert row[4] == len(stack), row
        if not row[3]:
            stack.append(row)
    return stack


@every_run
def test_entries_and_exits_nest_in_every_thread(run):
    for rows in run.threads.values():
        assert stack_after(rows) == []
        assert [row.position for row in rows] == sorted(row.position for row in rows)


@every_run
def test_each_scene_tells_its_story(run):
    stories = STORIES[run.source]
    found = {name: story(run.scene(name)) for name in stories}
    assert found == {name: f"+{name} {text} -{name}" for name, text in stories.items()}
    assert {run.scene(name)[0].depth for name in stories} == {run.scene("main")[0].depth + 1}


@every_run
def test_the_depth_is_that_of_a_backtrace(run):
    assert len(run.marks) > 10
    switching = [run.scene(name) for name in run.extents if name.startswith("contexts_")]
    for tid, position, frames in run.marks:
        stack = stack_after(row for row in run.threads[tid] if row.position <= position)
        if run.threads[tid] is run.main and any(
            s[0].position < position < s[-1].position for s in switching
        ):
            continue
        where = f"{[row.name or row.symbol for row in stack]} and {list(map(str, frames))}"
        assert len(stack) == len(frames), where
        for row, frame in zip(reversed(stack), frames, strict=True):
            if row.name:
                pieces = [run.extents.get(row.name + suffix, ()) for suffix in ("", ".cold")]
                address = frame.pc - frame.image.bias
                assert any(address in piece or address - 1 in piece for piece in pieces), where


@every_run
def test_rows_lie_at_the_instructions_that_made_them(run):
    rows = [row for row in run.scene("main") if row.name and row.kind in ("CALL", "TAIL_CALL")]
    plugin = observer("instructions", process=next(iter(run.threads)), start=rows[0].position - 1)
    replay.run(run.recording, [plugin])
    wanted = {row.position - back for row in rows for back in (0, 1)}
    ran = {
        position: batch.code[number]
        for batch in plugin.batches["instructions"]
        for position, number in zip(batch.position.tolist(), batch.instruction, strict=True)
        if position in wanted
    }
    for row in rows:
        if row.name != "to_library":
            mnemonic = "j" if row.kind == "TAIL_CALL" else "ret" if row.is_return else "call"
            assert ran[row.position - 1].pc == row.pc, row
            assert mnemonic in ran[row.position - 1].mnemonic, row
            assert row.is_return or ran[row.position].pc == row.function, row


@c_runs
def test_stubs_are_folded_away(run):
    scene = run.scene("library")
    # Lazy binding calls the dynamic linker on the way.
    callees = [row for row in scene if row.depth == scene[0].depth + 1]
    callees = [row for row in callees if not row.image.startswith("ld-linux")]
    returned = [row.function for row in callees if row.is_return and row.kind == "CALL"]
    assert all(row.kind != "UNWIND" for row in scene)
    getppid, again, getpgrp, once_more, strlen, _mark = returned
    assert (getppid, getpgrp) == (again, once_more)
    if "static" in run.build:
        assert (getppid, getpgrp) == (run.extents["getppid"].start, run.extents["getpgrp"].start)
        assert any(
            name.startswith("__strlen_") and extent.start == strlen
            for name, extent in run.extents.items()
        )
    else:
        names = {row.function: row.symbol.name for row in callees if row.symbol}
        assert (names[getppid], names[getpgrp]) == ("getppid", "getpgrp")
        assert not [row for row in run.main if row.symbol and row.symbol.kind == "stub"]


@c_runs
def test_threads_and_children_have_stacks_of_their_own(run):
    descent = "+worker +descend +descend . -descend -descend"
    assert Counter(map(story, list(run.threads.values())[1:])) == {
        f"{descent} -worker": 1,
        f"{descent} +quitter . !quitter !worker": 1,
        "[main [processes [forker . -forker +replacer . ]replacer ]processes ]main "
        "+main +descend . -descend -main": 1,
    }


@c_runs
@pytest.mark.parametrize("name", ["contexts_below", "contexts_above"])
def test_the_stack_is_right_again_after_swapcontext(run, name):
    scene = run.scene(name)
    assert story(scene).endswith(f". -resumer . -switch_stacks -{name}")
    assert story(scene).count(".") == 5
    assert scene[0].depth == run.scene("main")[0].depth + 1
    marks = [row.depth - scene[0].depth for row in scene if str(row) == "+mark"]
    assert [marks[1], marks[3], marks[4]] == [3, 3, 2]


@runs([("calls.c", "O2-eager"), ("calls.c", "O0-static-stripped"), ("exceptions.cpp", "O2-static")])
def test_a_window_keeps_absolute_depths(run):
    """Each window opens in a call of mark, and holds the rest of its scene."""
    pid = next(iter(run.threads))
    for name in STORIES[run.source].keys() - {"loop_at_entry", "threads"}:
        scene = run.scene(name)
        start = next(row.position for row in scene if str(row) == "+mark")
        end = scene[-1].position
        plugin = observer("calls", process=pid, start=start, length=end - start + 1)
        replay.run(run.recording, [plugin])
        rows = plugin.rows("calls")
        inside = [row for row in rows if start < row[0] <= end]
        assert_same(inside, [row[:6] for row in scene if row.position > start], name)


@pytest.mark.parametrize("name", [*MIXED, "handled_faults", "interrupted", "carry_chain"])
def test_calls_nest_even_where_the_program_does_not(name, tmp_path_factory):
    case = make_case(name, tmp_path_factory.getbasetemp())
    whole, sliced = observer("calls"), observer("calls")
    case.run(whole)
    case.run(sliced, sliced=True)
    rows = whole.rows("calls")
    assert stack_after(rows) == []
    assert_same(sliced.rows("calls"), rows, "calls", case.describe)
    entries = {row[:3] for row in rows if not row[3]}
    for position, pc, target, _, kind in case.truth.branches:
        if kind.endswith("CALL") and target != pc + 5:
            assert (position + 1, pc, target) in entries


@pytest.mark.parametrize("name", ["python", "timer"])
def test_the_depth_in_a_real_program(name, tmp_path):
    """At the entries of functions, anywhere in the run."""
    record(*command_for(name, tmp_path), cwd=tmp_path)
    replay.run(tmp_path / RECORDING, [whole := observer("calls")])
    rows = whole.rows("calls")
    assert stack_after(rows) == []
    assert not [row for row in rows if row[5] == "UNWIND"]

    entries = [row for row in rows if not row[3] and row[5] != "CUT"]
    handlers = [row for row in entries if row[5] == "SIGNAL"]
    assert bool(handlers) == (name == "timer")
    # The dynamic linker's start has no unwinding information, and binding runs in a stub's frame.
    locate = whole.batches["calls"][-1].symbols.locate
    sample = [*random.Random(0).sample(entries, 60), *handlers[:10]]
    chosen = {row[0]: row[4] for row in sample if not locate(row[2]).image.name.startswith("ld-")}
    plugin, depths = replay.Plugin(), {}
    for position in chosen:
        plugin.at_position(
            position, lambda stop: depths.update({stop.position: len(called_frames(stop)) - 1})
        )
    replay.run(tmp_path / RECORDING, [plugin])
    assert depths == chosen

    for start in random.Random(1).sample(sorted(chosen), 2):
        replay.run(tmp_path / RECORDING, [window := observer("calls", start=start, length=5000)])
        inside = range(start + 1, start + 5000)
        found, expected = (
            [row for row in each if row[0] in inside] for each in (window.rows("calls"), rows)
        )
        assert stack_after(window.rows("calls")) == []
        assert_same(found, expected, f"the window at {start}")
