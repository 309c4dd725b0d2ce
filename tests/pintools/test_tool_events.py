"""Threads, signals, processes, libraries and regions, as a tool sees them."""

import signal

import pytest
from oracle.assembly import symbols_of
from pintools.plugin_view import View, states
from pintools.scripting import (
    EVERYTHING,
    HERE,
    SHORT_TURNS,
    STATIC,
    WORD,
    assert_agrees,
    cut,
    script,
)

import replay
from pintools_compat import _constants as pin

ALL_EVENTS = "threads syscalls changes forks images controls"
ELF_MAGIC = int.from_bytes(b"\x7fELF", "little")
RIP = replay.Registers._fields.index("rip")
WARMUP_START, WARMUP_STOP, START, STOP = range(1, 5)
STATUSES = {"midway": 128 + signal.SIGSEGV, "bad_code": 128 + signal.SIGILL, "abandon": 4}


@pytest.fixture(scope="module")
def upset(studio):
    def record(scene):
        flags = SHORT_TURNS if scene in ("returning", "jumping", "abandon") else ()
        source, status = str(HERE / "upsets.c"), STATUSES.get(scene, 0)
        return studio.record(source, scene, status=status, cflags=STATIC, flags=flags)

    return record


@pytest.fixture(scope="module")
def labels(studio):
    return symbols_of(studio.program(str(HERE / "upsets.c"), *STATIC))


def start_of_main(recording):
    return recording.stops("at_entry", "main", lambda call: call.position)[0]


@pytest.mark.parametrize(
    "scene", ["returning", "jumping", "faults", "rewriting", "bad_code", "abandon"]
)
def test_each_instruction_is_in_one_block_whatever_breaks_the_flow(scripted, upset, scene):
    recording = upset(scene)
    start = start_of_main(recording)
    journal = scripted(recording, *EVERYTHING, start=start, events=ALL_EVENTS)
    assert_agrees(journal, View(recording, start=start))
    assert journal["fini"] == [(STATUSES.get(scene, 0),)]
    assert len(journal["thread"]) == len(journal["thread_end"])


def test_a_signal_and_the_return_from_it_change_the_context(scripted, upset, labels):
    recording = upset("returning")
    changes = scripted(recording, events="changes")["change"]
    interrupted = [each.pc for each in recording.log("on_signal")["on_signal"]]
    assert changes[::2] == [
        (pin.CONTEXT_CHANGE_REASON_SIGNAL, signal.SIGUSR1, pc, labels["count"])
        for pc in interrupted
    ]
    returns = [(reason, to) for reason, _, _, to in changes[1::2]]
    assert returns == [(pin.CONTEXT_CHANGE_REASON_SIGRETURN, pc) for pc in interrupted]
    assert len(interrupted) == 8


def test_an_instruction_that_faults_gets_calls_only_when_it_is_run_again(scripted, upset, labels):
    stored = script("stored", labels["store"], "MEMORYWRITE_EA", format="m")
    entered = script("handler", "unlock", "FUNCARG_ENTRYPOINT_VALUE 0", manner="RTN_InsertCall")
    journal = scripted(upset("faults"), stored, entered, events="changes")
    assert journal.column("stored") == [0] + [1] * 7
    assert journal.column("handler") == [signal.SIGSEGV] * 8
    assert [row[2] for row in journal["change"] if row[1]] == [labels["store"]] * 16


@pytest.mark.parametrize("is_early", [True, False])
def test_a_rep_that_faults_shows_the_iterations_that_it_has_done(scripted, upset, labels, is_early):
    early = [script("early", labels["_start"], "CONTEXT", format="c")] * is_early
    step = script(
        "step", labels["fill"], "REG_VALUE REG_RCX", "REG_VALUE REG_RDI", "MEMORYWRITE_EA"
    )
    journal = scripted(upset("midway"), *early, step, events="changes")
    assert journal.column("step") == [5, 4, 3, 2, 1, 5, 4, 3]
    assert journal.column("step", 1) == journal.column("step", 2)
    fatal = pin.CONTEXT_CHANGE_REASON_FATALSIGNAL, signal.SIGSEGV, labels["fill"], 0
    assert journal["change"][-1] == fatal


def test_rewritten_code_is_instrumented_anew(scripted, upset):
    recording = upset("rewriting")
    sizes = script("size", "all", "INST_PTR", "UINT32 number")
    journal = scripted(recording, sizes, lowest=2**40)
    batches = recording.log("on_instructions")["on_instructions"]
    rows = [
        row for each in batches for row in zip(each.pc.tolist(), each.size.tolist(), strict=True)
    ]
    assert journal["size"] == [row for row in rows if row[0] >= 2**40]


def test_threads_have_numbers_registers_and_buffers_of_their_own(scripted, upset):
    recording = upset("abandon")
    start = start_of_main(recording)
    journal = scripted(
        recording,
        script("count", "all", "THREAD_ID", "REG_REFERENCE REG_INST_G0", format="x+"),
        script("fill", "all", "REG_VALUE REG_INST_G0 8", manner="INS_InsertFillBuffer"),
        start=start,
        events="threads",
    )
    view = View(recording, start=start)
    for number in range(3):
        own = [line for line in journal.lines if line[1] == number]
        counts = [line[2:] for line in own if line[0] == "count"]
        assert counts == [(number, n + 1) for n in range(len(counts))]
        assert counts == [(line[4], line[3]) for line in own if line[0] == "record"]
        assert len(counts) >= view.counts()[number] > 0
    first = view.tids[0]
    assert [row[:2] for row in journal["thread"]] == [
        (first, 0),
        *((tid, first) for tid in view.tids[1:]),
    ]
    positions = [start + [each for each, _ in view.instructions].index(n) for n in range(3)]
    assert [row[2:] for row in journal["thread"]] == list(states(recording, positions).values())
    assert journal.column("thread_end") == [4] * 3


def test_system_calls_are_those_of_the_plugins(scripted, studio):
    recording = studio.record("tasks.c", "blocked", cflags=STATIC)
    journal = scripted(recording, events="syscalls")
    log = recording.log("on_syscall_entry", "on_syscall")
    assert journal["enter"] == [(call.number, *call.args) for call in log["on_syscall_entry"]]
    returned = [call for call in log["on_syscall"] if call.result is not None]
    assert journal["leave"] == [
        (WORD if call.errno else call.result, call.errno) for call in returned
    ]


def test_callbacks_come_in_order_and_can_read_memory(scripted, course, at):
    journal = scripted(course, events="threads syscalls images", watched=at["table"] + 8)
    sums = [sum(range(12, 12 - n, -1)) for n in range(13)]
    seen = [
        (tag, numbers[-2 if "load" in tag else 1 if tag == "enter" else -1])
        for tag, _, *numbers in journal.lines
    ]
    assert seen == [
        *((tag, 0) for tag in ("load", "load", "start", "thread", "enter", "leave")),
        *((tag, total) for total in sums[1:] for tag in ("enter", "leave") * 2),
        *(
            (tag, sums[-1])
            for tag in ("enter", "prepare", "thread_end", "unload", "unload", "fini")
        ),
    ]
    assert [row[-1] % 2**32 for row in journal["load"]] == [ELF_MAGIC] * 2
    assert journal.column("start") == course.pids and journal.column("thread_end") == [3]


def test_each_process_of_a_tree(scripted, studio):
    recording = studio.record("tasks.c", "forks", cflags=STATIC)
    parent, child, replaced = recording.pids
    journals = {}
    for pid in recording.pids:
        start = start_of_main(recording) if pid == parent else 0
        journals[pid] = scripted(recording, *EVERYTHING, pid=pid, start=start, events=ALL_EVENTS)
        assert_agrees(journals[pid], View(recording, pid, start=start))
    before, in_parent, in_child = (
        pin.FPOINT_BEFORE,
        pin.FPOINT_AFTER_IN_PARENT,
        pin.FPOINT_AFTER_IN_CHILD,
    )
    assert journals[parent].column("fork") == [before, in_parent] * 2
    assert journals[parent].column("fork", 1)[1::2] == [child, replaced]
    assert journals[child]["fork"] == journals[replaced]["fork"] == [(in_child, 0)]
    assert [journals[pid].column("fini") for pid in recording.pids] == [[0], [3], [7]]
    assert journals[replaced].tags("load", "unload") == ["load", "load", "unload", "unload"] * 2


def test_an_exec_in_a_second_thread(scripted, studio):
    recording = studio.record("tasks.c", "exec_in_thread", status=7, cflags=STATIC)
    start = start_of_main(recording)
    entered = script("main", "main", manner="RTN_InsertCall")
    journal = scripted(recording, *EVERYTHING, entered, start=start, events=ALL_EVENTS)
    view = View(recording, start=start)
    assert journal.column("ins") == [pc for _, pc in view.instructions]
    assert journal.counted_by_blocks().total() == len(view.instructions)
    assert [line[1] for line in journal.lines if line[0] == "main"] == [0, 2]
    assert len(journal["thread"]) == len(journal["thread_end"]) == 3


def test_a_process_that_is_killed_before_it_runs(scripted, upset):
    recording = upset("killed_at_birth")
    for pid in recording.pids[1:]:
        journal = scripted(recording, pid=pid, events=ALL_EVENTS)
        assert journal["fini"] == [(128 + signal.SIGKILL,)]


def test_a_library_that_is_loaded_twice(scripted, studio):
    recording = studio.record("tasks.c", "libraries", studio.library())
    journal = scripted(
        recording,
        script("adds", "library_add", "FUNCARG_ENTRYPOINT_VALUE 0", manner="RTN_InsertCall"),
        script(
            "gives",
            "library_add",
            "FUNCRET_EXITPOINT_VALUE",
            point="AFTER",
            manner="RTN_InsertCall",
        ),
        events="images",
    )
    assert (journal.column("adds"), journal.column("gives")) == ([10, 1, 20, 2], [10, 11, 20, 22])
    once = ["load", "adds", "gives", "adds", "gives", "unload"]
    assert journal.tags() == ["load"] * 4 + once * 2 + ["unload"] * 4 + ["fini"]
    loads = recording.log("on_image_load")["on_image_load"]
    assert [row[:2] for row in journal["load"]] == [
        (n, each.image.start) for n, each in enumerate(loads, 1)
    ]
    assert {row[2] % 2**32 for row in journal["load"]} == {ELF_MAGIC}


def test_a_block_that_is_cut_short_can_be_taken_for_one_with_a_branch(scripted, course, at):
    position = course.stops("at_address", at["callee"], lambda stop: stop.position)[0]
    journal = scripted(
        course,
        script("asks", at["callee"], "BRANCH_TAKEN", "BRANCH_TARGET_ADDR", level="tail"),
        script("leaps", at["callee"], point="TAKEN_BRANCH", level="tail"),
        start=position,
        length=1,
    )
    assert (journal["asks"], journal["leaps"]) == ([(0, 0)], [])


def test_routines_and_indirect_functions_in_a_region(scripted, studio):
    recording = studio.record("tasks.c", "libraries", studio.library())
    region = cut(recording, "--function", "libraries")
    window = {"start": region.info["region"]["start"], "length": region.info["instructions"]}
    names = "strlen", "malloc", "library_add"
    entered = [
        script(name, name, "FUNCARG_ENTRYPOINT_VALUE 0", manner="RTN_InsertCall") for name in names
    ]
    of_region, of_window = scripted(region, *entered), scripted(recording, *entered, **window)
    for name in names:
        assert of_region[name] == of_window[name] != [], name


def test_a_region_has_its_warm_up_marked(scripted, course, at):
    warmup, length = 333, 777
    region = cut(course, "--start", 800, "--warmup", warmup, "--length", length)
    cell = script("cell", at["update"], "MEMORYREAD_EA", "REG_VALUE REG_R15", format="mx")
    journal = scripted(region, *EVERYTHING, cell, events=ALL_EVENTS)
    assert_agrees(journal, View(course, start=800 - warmup, length=warmup + length))
    assert [total for total, _ in journal["cell"]] == [
        sum(range(n + 1, 13)) for _, n in journal["cell"]
    ]
    tags = journal.tags("control", "ins")
    assert tags == ["control", *["ins"] * warmup, *["control"] * 2, *["ins"] * length, "control"]
    positions = 800 - warmup, 800, 800, 800 + length
    stops = states(course, set(positions))
    events = WARMUP_START, WARMUP_STOP, START, STOP
    assert journal["control"] == [
        (event, stops[each][RIP], stops[each][RIP])
        for event, each in zip(events, positions, strict=True)
    ]
    late = scripted(region, start=warmup + 1, events="controls")
    assert late.column("control") == [START, STOP]
