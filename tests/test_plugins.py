"""The hooks for single events, and the limits of a Scope."""

import errno
import signal
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from plugins.harness import Log

import replay

LIVES = [
    "on_process_start",
    "on_exec",
    "on_process_end",
    "on_thread_start",
    "on_thread_end",
    "on_finish",
]
SHORT_TURNS = ("--slice", "5000", "--seed", "1")


@pytest.fixture
def threads(studio):
    return studio.record("tasks.c", "threads", flags=SHORT_TURNS)


@pytest.fixture
def forks(studio):
    return studio.record("tasks.c", "forks")


def story(log):
    """The hooks in order, each with its thread, numbered by first appearance."""
    numbers = {}
    return [
        f"{name[3:]} {numbers.setdefault(event.tid, len(numbers))}" if event else name[3:]
        for name, event in log.events
    ]


def column(batches, name):
    return np.concatenate([getattr(batch, name) for batch in batches])


def test_threads_start_and_end_inside_their_process(threads):
    log = threads.log(*LIVES)
    told = story(log)
    assert told[:2] == ["process_start 0", "thread_start 0"]
    assert told[-3:] == ["thread_end 0", "process_end 0", "finish"]
    assert len(told) == 9
    for number in 1, 2:
        assert told.index(f"thread_start {number}") < told.index(f"thread_end {number}")
    (pid,) = threads.pids
    assert [thread.creator for thread in log["on_thread_start"]] == [None, pid, pid]
    (ended,) = log["on_process_end"]
    assert (ended.position, ended.exit_status) == (threads.info["instructions"], 0)


def test_slices_tile_the_run_and_follow_the_switches(threads):
    log = threads.log("on_slice", "on_thread_switch")
    running, position = None, 0
    for name, event in log.events:
        if name == "on_thread_switch":
            assert event.previous == running != event.tid
            running = event.tid
        assert (event.tid, event.position) == (running, position)
        position += getattr(event, "instructions", 0)
    assert position == threads.info["instructions"]
    assert len(log["on_thread_switch"]) > 10


@pytest.mark.parametrize("company", [(), ("on_syscall",)], ids=["alone", "with-syscalls"])
def test_fork_and_vfork(forks, studio, company):
    log = Log(*LIVES)
    forks.run(log, Log(*company))
    assert story(log) == [
        *("process_start 0", "thread_start 0"),
        *("process_start 1", "thread_start 1", "thread_end 1", "process_end 1"),
        *("process_start 2", "thread_start 2", "exec 2", "thread_end 2", "process_end 2"),
        *("thread_end 0", "process_end 0", "finish"),
    ]
    parent, program = forks.pids[0], str(studio.program("tasks.c"))
    assert [(p.parent, p.position, p.program, p.argv) for p in log["on_process_start"]] == [
        (each, 0, program, (program, "forks")) for each in (None, parent, parent)
    ]
    assert [thread.creator for thread in log["on_thread_start"]] == [None, parent, parent]
    assert [process.argv for process in log["on_exec"]] == [("renamed", "leave")]
    assert [process.exit_status for process in log["on_process_end"]] == [3, 7, 0]


def test_a_fork_returns_only_in_the_parent(forks):
    calls = forks.log("on_syscall")["on_syscall"]
    parent, child, other = forks.pids
    made = [(c.pid, c.name, c.result) for c in calls if c.name in ("clone", "vfork", "execve")]
    assert sorted(made) == sorted(
        [(parent, "clone", child), (parent, "vfork", other), (other, "execve", 0)]
    )


def test_images_come_with_each_program_and_the_executable_first(forks):
    log = forks.log("on_image_load", "on_image_unload", "on_exec", "on_process_start")
    parent, child, other = forks.pids
    loads = {pid: [e for e in log["on_image_load"] if e.pid == pid] for pid in forks.pids}
    assert loads[child] == [] and log["on_image_unload"] == []
    for pid in parent, other:
        names = [event.image.name for event in loads[pid]]
        assert names[0] == "tasks" and "libc.so.6" in names
        assert all(e.symbols.images[0].name == "tasks" for e in loads[pid])
        assert all(e.image in e.symbols.images for e in loads[pid])
    assert log["on_process_start"][1].symbols.find("spin")
    of_other = [name for name, event in log.events if event.pid == other]
    assert of_other[:3] == ["on_process_start", "on_exec", "on_image_load"]


def test_exec_from_another_thread(studio):
    recording = studio.record("tasks.c", "exec_in_thread", status=7)
    log = recording.log(*LIVES, "on_syscall_entry", "on_syscall")
    (done,) = [call for call in log["on_syscall"] if call.name == "execve"]
    assert done.result == 0 and done.tid != done.pid
    assert Counter(c.position for c in log["on_syscall"]) == Counter(
        c.position for c in log["on_syscall_entry"]
    )
    assert [told for told in story(log) if not told.startswith("syscall")] == [
        *("process_start 0", "thread_start 0", "thread_start 1", "thread_end 0", "thread_end 1"),
        *("exec 0", "thread_start 0", "thread_end 0", "process_end 0", "finish"),
    ]


def test_dlopen_and_dlclose(studio):
    log = studio.record("tasks.c", "libraries", studio.library()).log(
        "on_image_load", "on_image_unload", "on_process_end"
    )
    events = [(name, e) for name, e in log.events[:-1] if e.image.path == str(studio.library())]
    assert [name for name, _ in events] == ["on_image_load", "on_image_unload"] * 2
    for _, event in events:
        (symbol,) = event.image.find("library_add")
        assert event.symbols.locate(symbol.address).name == "library_add"
    assert log["on_process_end"][0].symbols.find("library_add") == []


def test_blocked_calls(studio):
    class Reads(replay.Plugin):
        seen, missing = [], []

        def on_syscall(self, call):
            if call.errno == errno.ENOENT and call.name == "openat":
                self.missing.append((call.string(1), call.result))
            if call.name == "write" or call.tid != call.pid and call.name == "read":
                self.seen.append((call.name, call.result, call.string(1)))

        def on_syscall_entry(self, call):
            if call.name == "read" and call.tid != call.pid:
                self.seen.append(("entry", call.result, call.string(1)))

    studio.record("tasks.c", "blocked").run(Reads())
    assert Reads.missing[-1] == ("/no/such/file", -errno.ENOENT)
    assert Reads.seen[0] == Reads.seen[3] == ("entry", None, "before")
    assert sorted(Reads.seen[1:3]) == [("read", 6, "after"), ("write", 6, "after")]
    assert Reads.seen[4:] == [("read", None, "before")]


def test_handled_and_fatal_signals(studio):
    recording = studio.record("tasks.c", "crash", status=139)
    stacks, tracer = [], replay.Plugin()
    tracer.on_signal = lambda event: stacks.append([f.function for f in event.backtrace()])
    log = Log("on_signal", *LIVES)
    assert recording.run(log, tracer) == 139
    assert story(log)[2:] == ["signal 0", "signal 0", "thread_end 0", "process_end 0", "finish"]
    handled, fatal = log["on_signal"]
    assert (handled.name, handled.fatal, handled.address) == ("SIGUSR1", False, None)
    assert (fatal.number, fatal.fatal, fatal.address) == (signal.SIGSEGV, True, 4096)
    assert fatal.pc == fatal.registers.rip and fatal.position == recording.info["instructions"]
    assert int.from_bytes(fatal.info[:4], "little") == signal.SIGSEGV
    assert "raise" in stacks[0] and stacks[1][:2] == ["poke", "crash"]
    (ended,) = log["on_process_end"]
    assert (ended.exit_status, ended.signal) == (139, signal.SIGSEGV)


def test_batches_come_before_the_events_that_follow_them(threads):
    log = threads.log("on_instructions", "on_memory", "on_syscall_entry", "on_thread_end")
    position = 0
    for (name, event), (following, _) in pairwise(log.events):
        if name == "on_instructions":
            assert event.position[0] == position
            position += len(event)
        elif name == "on_memory":
            assert following == "on_instructions" and event.position[0] >= position
        else:
            assert event.position == position - (name == "on_syscall_entry")


def test_scope_of_a_process(forks):
    child = forks.info["processes"][1]
    hooks = *LIVES[:-1], "on_slice", "on_syscall", "on_blocks", "on_block_counts"
    log = forks.log(*hooks, process=child["pid"])
    assert {event.pid for _, event in log.events} == {child["pid"]}
    assert column(log["on_blocks"], "instructions").sum() == child["threads"][0]["instructions"]
    assert [call.name for call in log["on_syscall"]][-2:] == ["getppid", "exit_group"]

    alone = Log(*hooks)
    assert forks.run(alone, process=child["pid"]) == 3
    assert [(name, e.pid) for name, e in alone.events] == [(n, e.pid) for n, e in log.events]


def test_scope_of_a_thread(threads):
    thread = threads.info["processes"][0]["threads"][2]
    hooks = "on_slice", "on_instructions", "on_syscall", "on_thread_start", "on_thread_switch"
    log = threads.log(*hooks, "on_block_counts", "on_process_end", thread=thread["tid"])
    assert {event.tid for name in hooks for event in log[name]} == {thread["tid"]}
    (counts,) = log["on_block_counts"]
    assert thread["instructions"] == (counts.count * counts.instructions).sum()
    assert thread["instructions"] == sum(map(len, log["on_instructions"]))
    assert thread["instructions"] == sum(piece.instructions for piece in log["on_slice"])
    assert len(log["on_process_end"]) == 1


def test_scope_of_a_window(threads):
    everything = threads.log("on_syscall")["on_syscall"]
    start, end = everything[3].position, everything[9].position
    log = Log("on_instructions", "on_syscall", "on_block_counts", *LIVES)
    log.scope, log.interval = replay.Scope(start=start, length=end - start), 1000
    threads.run(log)
    assert column(log["on_instructions"], "position").tolist() == list(range(start, end))
    assert [c.position for c in log["on_syscall"]] == [c.position for c in everything[3:9]]
    assert [(counts.position, counts.length) for counts in log["on_block_counts"]] == [
        (at, min(1000, end - at)) for at in range(start, end, 1000)
    ]
    assert len(log["on_thread_start"]) == 3


def test_a_window_applies_in_each_process(forks):
    pieces = forks.log("on_slice", start=2, length=3)["on_slice"]
    for pid in forks.pids:
        own = [range(p.position, p.position + p.instructions) for p in pieces if p.pid == pid]
        assert [position for each in own for position in each] == [2, 3, 4]


@pytest.mark.parametrize(
    ("scope", "is_inside"),
    [
        ({"image": "libc"}, lambda place: place.image.name == "libc.so.6"),
        ({"image": "tasks"}, lambda place: place.image.name == "tasks"),
        ({"function": "spin"}, lambda place: place.name == "spin"),
        ({"image": "libc.so.6", "function": "syscall"}, lambda place: place.name == "syscall"),
    ],
)
def test_scope_of_code(threads, scope, is_inside):
    hooks = "on_instructions", "on_syscall"
    whole, part = threads.log(*hooks), threads.log(*hooks, **scope)
    symbols, pcs = whole["on_syscall"][-1].symbols, column(whole["on_instructions"], "pc")
    inside = [pc for pc in np.unique(pcs) if is_inside(symbols.locate(pc))]
    expected = column(whole["on_instructions"], "position")[np.isin(pcs, inside)]
    assert len(expected) and np.array_equal(column(part["on_instructions"], "position"), expected)
    assert [call.position for call in part["on_syscall"]] == [
        call.position for call in whole["on_syscall"] if is_inside(symbols.locate(call.pc))
    ]


@pytest.mark.parametrize(
    ("scope", "message", "finishes"),
    [
        ({"process": 1}, "process 1", False),
        ({"thread": 1}, "thread 1", False),
        ({"image": "taks"}, "did you mean tasks", True),
        ({"function": "spinn"}, "did you mean spin", True),
    ],
)
def test_a_scope_that_matches_nothing(threads, scope, message, finishes):
    log = Log("on_blocks", "on_finish", **scope)
    with pytest.raises(replay.UsageError, match=message):
        threads.run(log)
    assert story(log) == ["finish"] * finishes


def test_generated_code_is_seen_as_it_was(studio):
    recording = studio.record("tasks.c", "generate")
    address = int(recording.output, 16)
    batches = recording.log("on_instructions")["on_instructions"]
    ran = [str(b.code[number]) for b in batches for number in b.instruction[b.pc == address]]
    assert ran == ["mov eax, 1", "mov eax, 2", "mov eax, 3"]
    place = batches[-1].symbols.locate(address)
    assert (place.image, place.name, place.sources) == (None, hex(address), ())
    assert recording.stops("at_return", address, lambda done: done.value) == [1, 2, 3]
