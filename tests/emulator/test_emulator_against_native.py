"""The two machines check each other."""

import re

import numpy as np
import pytest
from emulator import every_instruction
from emulator.defined import DefinedGenerator
from emulator.witness import V2, Batches, assert_same_events, cross_check, on_both, state_of
from oracle.assembly import assemble
from support import PROGRAMS, RECORDING, build, record

import replay
from replay._emulator import _cache, _replaced, _workshop
from replay.cli import main

STATIC = ("-static",)  # the loader would take most of the time


def recorded(studio, name, *flags):
    source = PROGRAMS / f"{name}.c"
    status = re.search(r"^// status: (\d+)$", source.read_text(), re.MULTILINE)
    status = int(status[1]) if status else 0
    return studio.record(str(source), status=status, cflags=STATIC, flags=(*V2, *flags))


@pytest.mark.parametrize(
    "name",
    [
        *("code/rep_fault", "code/saved_state"),
        *("code/rewrite_through_alias", "memory/file_truncate"),
        *("memory/madvise_fork", "processes/vfork", "signals/nested"),
    ],
)
def test_events_and_batches_are_the_same(studio, name):
    cross_check(recorded(studio, name).path)


def test_threads_with_short_turns(studio):
    recording = recorded(studio, "threads/futex_wait_wake", "--slice", "50", "--seed", "1")
    events, _ = cross_check(recording.path, length=50_000)
    assert len({tid for name, _, tid, *_ in events.seen if name == "switch"}) > 1


def test_odd_instructions(studio):
    _, batches = cross_check(studio.record("../emulator/odd.S", flags=V2).path)
    columns = batches.columns()
    assert columns["memory", "is_atomic"].sum() == 4 and 18 in columns["memory", "size"]


def test_a_scope_and_caches_that_fill_up(studio, monkeypatch):
    monkeypatch.setattr(_cache, "_ROOM", _cache.at.END - _cache.at.CODE - 40_000)
    monkeypatch.setattr(_workshop, "_MOST_CACHES", 1)
    path = recorded(studio, "code/traps").path
    _, batches = cross_check(path, function="main", start=1000)
    assert 0 < len(batches.columns()["instructions", "pc"]) < 5000


@pytest.mark.parametrize("layout", ["low", "high-writable"])
def test_a_random_program(layout, tmp_path):
    (tmp_path / "random.s").write_text(DefinedGenerator(1, layout).program())
    record(assemble(tmp_path / "random.s", tmp_path, layout), cwd=tmp_path, status=None, flags=V2)
    cross_check(tmp_path / RECORDING)


class Triggers(replay.Plugin):
    def __init__(self):
        self.seen = []
        for name in "many", "factorial", "tail_start", "maybe_jump", "count_down", "deposit":
            self.at_entry(name, self._note)
            self.at_return(name, self._note)
        for name in "balance", "trio", "message", "big":
            self.watch(name, self._note_access, reads=name == "balance")

    def _note(self, stop):
        self.seen.append((type(stop).__name__, state_of(stop)))

    def _note_access(self, access):
        details = access.pc, access.address, access.size, access.is_write, access.by_kernel
        self.seen.append((*details, hash(access.old), hash(access.new), state_of(access)))


@pytest.mark.parametrize("scene", ["calls", "variables"])
def test_triggers_fire_alike(studio, scene):
    recording = studio.record("functions.c", scene, cflags=STATIC, flags=V2)
    (triggers,) = on_both(recording.path, Triggers)
    assert_same_events(*(each.seen for each in triggers))
    assert len(triggers[1].seen) > 10


def test_a_region_is_cut_and_replayed_alike(studio, tmp_path):
    whole = studio.record("functions.c", "calls", cflags=STATIC, flags=V2)
    start, rows = whole.info["instructions"] - 3000, []
    for engine in "native", "emulator":
        region = str(tmp_path / engine)
        window = "--start", str(start), "--length", "2000", "--warmup", "500"
        assert main(["slice", str(whole.path), *window, "-o", region, "--engine", engine]) == 0
        replay.run(region, [batches := Batches()], engine="native")
        rows.append(batches.columns()["memory", "address"])
    assert np.array_equal(*rows)
    assert len(cross_check(region)[1].columns()["instructions", "pc"]) == 2500


def test_each_instruction_gives_the_results_of_the_processor(tmp_path, monkeypatch):
    def restore_and_forget(scene):
        """Each access of each instruction then faults, as if it were the first to its page."""
        scene.memory.tables.forget(0, 1 << 35)
        return restore(scene)

    restore = _replaced.REPLACEMENTS["fxrstor64"]
    monkeypatch.setitem(_replaced.REPLACEMENTS, "fxrstor64", restore_and_forget)
    cases, states = every_instruction.cases(), every_instruction.states(4)
    size = len(cases) * len(states) * every_instruction.AREA
    (tmp_path / "every.S").write_text(every_instruction.source(cases, states))
    record(build(tmp_path / "every.S", tmp_path), cwd=tmp_path, flags=V2)

    class Results(replay.Plugin):
        def on_syscall_entry(self, call):
            data = call.read(call.registers.r15 - size, size)
            self.states = every_instruction.defined_parts(data, cases)

    ((native, emulated),) = on_both(tmp_path / RECORDING, Results)
    wrong = {
        (str(cases[number].decoded), field)
        for field, part in every_instruction.FIELDS.items()
        for number in np.nonzero(native.states[:, :, part] != emulated.states[:, :, part])[0]
    }
    assert len(cases) > 4000 and not wrong
