"""Time travel gives the states and hits that one plain replay does."""

import random
import signal
from pathlib import Path

import pytest
from support import RECORDING, build, info, record

import replay
from replay.debug import _checkpoints
from replay.debug._timeline import Moment, Timeline, Traps, Watchpoint

PROGRAMS = Path(__file__).parent / "timeline"
QUIET = frozenset()


class Run:
    def __init__(self, folder, source, *arguments, status):
        program = build(PROGRAMS / source, folder)
        record(program, *arguments, cwd=folder, status=status, flags=["--slice", "300k"])
        self.path, self.pid = folder / RECORDING, info(cwd=folder)["processes"][0]["pid"]

    def plain(self, set_triggers):
        plugin = replay.Plugin()
        plugin.scope = replay.Scope(process=self.pid)
        set_triggers(plugin)
        replay.run(self.path, [plugin])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("busy"), "busy.c", 2_000_000, status=139)


@pytest.fixture
def timeline(run, monkeypatch):
    monkeypatch.setattr(_checkpoints, "_LEG_SECONDS", 0.003)
    monkeypatch.setattr(_checkpoints, "_COST_FACTOR", 1)
    with Timeline(run.path, run.pid) as opened:
        yield opened


def address_of(timeline, name):
    return timeline.symbols.find(name)[0].address


def state(stop):
    def pointed_to(name, size):
        pointer = stop.read_int(stop.symbols.find(name)[0].address)
        return pointer and stop.read(pointer, size)

    threads = {each.tid: each.registers[:17] for each in stop.threads()}
    return stop.tid, threads, pointed_to("shared", 8), pointed_to("mapped", 1)


def test_any_order_of_visits_finds_the_states_of_a_plain_replay(run, timeline):
    choose, expected = random.Random(0), {}
    positions = [choose.randrange(300_000, timeline.end.position) for _ in range(40)]
    run.plain(
        lambda plugin: [
            plugin.at_position(each, lambda stop: expected.update({stop.position: state(stop)}))
            for each in positions
        ]
    )
    assert {each[3] for each in expected.values()} == {b"a", b"b"}
    for position in positions:
        timeline.seek(Moment(position))
        assert state(timeline.thread(timeline.tid)) == expected[position], position
    assert len(timeline.checkpoints()[0]) > 1


def walk(timeline, move, traps):
    while (arrival := move(traps)).reason not in ("begin", "end"):
        yield timeline.now.position, arrival.tid


def test_breakpoints_are_hit_alike_in_both_directions(run, timeline):
    expected = []
    run.plain(lambda p: p.at_entry("landmark", lambda s: expected.append((s.position, s.tid))))
    assert len(expected) == 12
    traps = Traps({address_of(timeline, "landmark"): None}, signals=QUIET)
    assert list(walk(timeline, timeline.resume, traps)) == expected
    assert timeline.now == timeline.end
    assert list(walk(timeline, timeline.reverse_continue, traps)) == expected[::-1]
    assert timeline.now == timeline.begin


def test_a_condition_passes_over_hits(timeline):
    traps = Traps(
        {address_of(timeline, "landmark"): lambda s: s.registers.rdi == 500_000}, (), QUIET
    )
    assert len(list(walk(timeline, timeline.resume, traps))) == 3
    assert len(list(walk(timeline, timeline.reverse_continue, traps))) == 3


def test_a_watchpoint_stops_after_the_write_going_forwards_and_before_it_going_back(run, timeline):
    writes = []
    run.plain(lambda p: p.watch("rare", lambda a: writes.append((a.position, a.tid))))
    traps = Traps(watches=[Watchpoint(address_of(timeline, "rare"), 8)], signals=QUIET)
    assert list(walk(timeline, timeline.resume, traps)) == [(at + 1, tid) for at, tid in writes]
    assert list(walk(timeline, timeline.reverse_continue, traps)) == writes[::-1]


def test_going_back_to_a_write_of_the_kernel_stops_at_its_system_call(timeline):
    address = address_of(timeline, "from_kernel")
    timeline.seek(timeline.end)
    arrival = timeline.reverse_continue(Traps(watches=[Watchpoint(address, 1)], signals=QUIET))
    assert (arrival.reason, timeline.read(address, 1)) == ("watchpoint", b"\0")
    assert timeline.read(timeline.thread(arrival.tid).registers.rip, 2) == b"\x0f\x05"


def test_signals_stop_before_they_are_delivered(run, timeline):
    class Signals(replay.Plugin):
        seen = ()

        def on_signal(self, event):
            self.seen += ((event.position, event.tid),)

    replay.run(run.path, [plugin := Signals()])
    found = []
    while (arrival := timeline.resume(Traps())).reason == "signal":
        found.append((timeline.now.position, arrival.tid))
    assert tuple(found) == plugin.seen and timeline.signal.signal == signal.SIGSEGV
    assert list(walk(timeline, timeline.reverse_continue, Traps())) == found[-2::-1]


def test_steps_back_undo_steps_forwards_through_a_handler(timeline):
    tid = timeline.resume(Traps(signals=frozenset([signal.SIGALRM]))).tid
    timeline.reverse_step(tid, Traps())
    trail = []
    for _ in range(12):
        trail.append(timeline.thread(tid).registers[:17])
        assert timeline.step(tid, Traps(signals=QUIET)).reason == "step"
    assert address_of(timeline, "tick") in [registers[16] for registers in trail]
    for registers in reversed(trail):
        timeline.reverse_step(tid, Traps())
        assert timeline.thread(tid).registers[:17] == registers


def test_output_is_shown_once(run):
    shown = []
    with Timeline(run.path, run.pid, echo=lambda stream, data: shown.append(data)) as timeline:
        for moment in timeline.end, timeline.begin, timeline.end:
            timeline.seek(moment)
    assert shown == [b"half\n"]


def test_an_interrupt_ends_a_move(run, monkeypatch):
    monkeypatch.setattr(_checkpoints, "_LEG_SECONDS", 0.02)
    with Timeline(run.path, run.pid, is_interrupted=lambda: True) as timeline:
        assert timeline.resume(Traps(signals=QUIET)).reason == "interrupt"
        assert timeline.begin < timeline.now < timeline.end


def test_checkpoints_stay_under_their_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(_checkpoints, "_LEG_SECONDS", 0.01)
    monkeypatch.setattr(_checkpoints, "_COST_FACTOR", 1)
    run, cap, used = Run(tmp_path, "dirty.c", status=0), 110 << 20, []
    with Timeline(run.path, run.pid, memory=cap) as timeline:
        for part in range(1, 11):
            timeline.seek(Moment(timeline.end.position * part // 10))
            used.append(timeline.checkpoints()[1])
    assert 32 << 20 < max(used) <= cap
