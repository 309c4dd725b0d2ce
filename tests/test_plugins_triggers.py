"""Stops at functions, addresses, positions and watched memory."""

import warnings

import pytest
from plugins.harness import HERE, Log

import replay

SHORT_TURNS = ("--slice", "3000", "--seed", "1")


@pytest.fixture
def calls(studio):
    return studio.record("functions.c", "calls")


@pytest.fixture
def together(studio):
    return studio.record("functions.c", "together", flags=SHORT_TURNS)


@pytest.fixture
def variables(studio):
    return studio.record("functions.c", "variables")


def signed(value):
    return value - (value >> 63 << 64)


def first_argument(call):
    return call.args[0]


def outcome(done):
    return done.call.args[0], signed(done.value)


def change(access):
    return tuple(int.from_bytes(data, "little", signed=True) for data in (access.old, access.new))


def test_arguments_in_registers_and_on_the_stack(calls):
    def arguments(call):
        assert call.registers.rip == call.function.address
        assert call.return_address == call.read_int(call.registers.rsp)
        return [signed(call.argument(n)) for n in range(7)], call.read_string(call.argument(7))

    assert calls.stops("at_entry", "many", arguments) == [([1, 2, 3, 4, 5, -6, 7], "text")]
    assert calls.stops("at_return", "many", outcome) == [(1, 16 - ord("t"))]


def test_doubles(calls):
    entries = calls.stops("at_entry", "mix", lambda c: (c.double(0), c.args[0], c.double(1)))
    assert entries == [(1.5, 4, 0.25)]
    assert calls.stops("at_return", "mix", replay.Return.double) == [6.25]


def test_recursion(calls):
    assert calls.stops("at_return", "factorial", outcome) == [(1, 1), (2, 2), (3, 6), (4, 24)]
    stacks = calls.stops("at_entry", "factorial", lambda c: [f.function for f in c.backtrace()])
    assert stacks[-1][:5] == ["factorial"] * 4 + ["calls"] and stacks[-1][-1] == "_start"


def test_a_tail_call_returns_for_both_functions(calls):
    plugin, seen = replay.Plugin(), []
    for name in "tail_start", "tail_end":
        plugin.at_return(name, seen.append)
    calls.run(plugin)
    assert [(done.call.function.name, *outcome(done)) for done in seen[:2]] == [
        ("tail_end", 20, 21),
        ("tail_start", 10, 21),
    ]
    assert seen[1].symbols.locate(seen[1].registers.rip).name == "tail_end"


def test_a_call_that_longjmp_ends_never_returns(calls):
    assert calls.stops("at_entry", "maybe_jump", first_argument) == [0, 1, 2, 3, 4]
    assert calls.stops("at_return", "maybe_jump", outcome) == [(0, 0), (2, 2), (4, 4)]


def test_a_loop_to_the_first_instruction_is_an_entry(calls):
    assert calls.stops("at_entry", "count_down", first_argument) == [3, 2, 1]
    assert calls.stops("at_return", "count_down", outcome) == [(1, 42)]


def test_an_inlined_function_is_in_backtraces_but_has_no_entry(calls):
    inner, outer = calls.stops("at_entry", "tail_end", lambda call: call.backtrace(3))[1][1:]
    assert [(f.function, f.inlined) for f in (inner, outer)] == [
        ("inlined", True),
        ("calls", False),
    ]
    source = (HERE / "functions.c").read_text().splitlines()
    assert "tail_end(100)" in source[inner.line - 1] and "inlined()" in source[outer.line - 1]
    with pytest.warns(UserWarning, match="no symbol is named inlined"):
        assert calls.stops("at_entry", "inlined") == []
    with warnings.catch_warnings(action="error"):
        assert calls.stops("at_entry", "inlined", missing_ok=True) == []


def test_an_indirect_function(calls):
    measured = calls.stops(
        "at_return", "strlen", lambda r: (r.read_string(r.call.args[0]), r.value)
    )
    assert ("measure me", 10) in measured


def test_an_indirect_function_must_be_asked_for_before_it_is_resolved(studio):
    recording = studio.record("functions.c", "calls", cflags=("-Wl,-z,now",))
    plugin, early, late = replay.Plugin(), recording.stops("at_entry", "strlen"), []
    plugin.at_entry("main", lambda _: plugin.at_entry("strlen", late.append, missing_ok=True))
    recording.run(plugin)
    assert early and not late


def test_a_return_needs_its_call_inside_the_window(calls):
    start = calls.stops("at_entry", "factorial")[1].position + 1
    assert calls.stops("at_return", "factorial", outcome, {"start": start}) == [(1, 1), (2, 2)]


def test_cxx_names_and_exceptions(studio):
    shapes = studio.record("shapes.cc")

    def results(name):
        return shapes.stops("at_return", name, lambda done: (done.call.function.name, done.value))

    one = "geometry::Square::scaled(long) const", 12
    two = "geometry::Square::scaled(long, long) const", 10
    assert sorted(results("geometry::Square::scaled")) == [one, two]
    assert results("geometry::Square::scaled(long) const") == [one]
    assert results("_ZNK8geometry6Square6scaledEll") == [two]
    assert sorted(value for _, value in results("geometry::twice")) == [8, 10]
    assert [value for _, value in results("geometry::checked")] == [0, 1]


def test_a_library_that_is_loaded_later_and_again(studio):
    recording = studio.record("tasks.c", "libraries", studio.library())
    sums = [(10, 10), (1, 11), (20, 20), (2, 22)]
    assert recording.stops("at_return", "library_add", outcome) == sums
    assert recording.stops("watch", "library_total", change)[-2:] == [(0, 20), (20, 22)]


def test_returns_match_their_calls_in_each_thread_and_process(together):
    returns = together.stops("at_return", "slow")
    arguments = [done.call.args[0] for done in returns]
    assert sorted(arguments) == [1, 2, *range(100, 110), *range(200, 210)]
    assert arguments[:20] != sorted(arguments[:20])
    assert all(r.tid == r.call.tid and signed(r.value) == -r.call.args[0] for r in returns)


def test_a_call_that_forks_returns_twice(together):
    parent, child = together.pids
    returns = together.stops("at_return", "split", lambda r: (r.pid, r.call.pid, r.value))
    assert set(returns) == {(parent, parent, child), (child, parent, 0)}


def test_triggers_keep_to_the_scope(together):
    entries = together.stops("at_entry", "slow")
    first, window = entries[0], {"start": entries[3].position, "length": 1}
    for scope, expected in [
        ({"thread": first.tid}, [call for call in entries if call.tid == first.tid]),
        ({"process": together.pids[1]}, [call for call in entries if call.args[0] == 2]),
        (window, [entries[3]]),
    ]:
        found = together.stops("at_entry", "slow", scope=scope)
        assert [(c.pid, c.position) for c in found] == [(c.pid, c.position) for c in expected]
    found = together.stops("at_position", 5, lambda stop: stop.pid, window | {"thread": first.tid})
    assert found == together.pids
    with pytest.raises(replay.UsageError, match="cannot be limited to an image"):
        together.stops("at_entry", "slow", scope={"image": "libc"})


def test_a_trigger_that_can_never_fire_gives_a_warning_at_the_call_of_run(calls):
    for target, words in ("environ", "is a variable"), (0x1234, "no image holds 0x1234"):
        with pytest.warns(UserWarning, match=words) as caught:
            assert calls.stops("at_entry", target) == []
        assert "replay" not in caught[0].filename.split("/")[-3:]


def test_a_trigger_can_call_a_method_that_is_named_like_a_hook(calls):
    class Mixes(replay.Plugin):
        count = 0

        def on_image_load(self, event):
            for symbol in event.image.find("mix"):
                self.at_entry(symbol, self.on_mix)

        def on_mix(self, call):
            self.count += 1

    calls.run(plugin := Mixes())
    assert plugin.count == 1


def test_an_address_and_a_position_show_the_same_state(calls):
    (call,) = calls.stops("at_entry", "mix")
    for method, target in [
        ("at_position", call.position),
        ("at_address", call.function.address),
        ("at_address", "mix"),
    ]:
        (stop,) = calls.stops(method, target)
        assert (stop.position, stop.registers) == (call.position, call.registers)


def test_reading_what_is_not_there(calls):
    def read(stop):
        for address in 0, -1, 2**64 - 1:
            with pytest.raises(replay.UnreadableError):
                stop.read(address, 8)
        return stop.read(stop.registers.rip, 0), stop.read_string(stop.argument(7), limit=2)

    assert calls.stops("at_entry", "many", read) == [(b"", "te")]


def test_watch_by_name(variables):
    writes = variables.stops("watch", "balance")
    assert list(map(change, writes)) == [(5, 15), (15, 15), (15, -5)]
    assert {(w.size, w.by_kernel, w.symbols.locate(w.pc).name) for w in writes} == {
        (4, False, "deposit")
    }
    both = variables.stops("watch", "balance", lambda a: (a.is_write, *change(a)), reads=True)
    assert both[:2] == [(False, 5, 5), (True, 5, 15)] and len(both) == 6


def test_watch_by_address_gives_the_part_in_the_range(variables):
    (trio,) = variables.stops("at_entry", "variables")[0].symbols.find("trio")
    assert variables.stops("watch", trio.address + 4, change, size=4) == [(0, 2)]
    parts = variables.stops("watch", trio.address + 2, lambda a: (a.address - trio.address, a.new))
    assert parts == [(2, b"\0\0"), (4, b"\2\0\0\0"), (8, b"\3\0")]


def test_watch_sees_what_the_kernel_writes(variables):
    (write,) = variables.stops("watch", "message")
    assert (write.by_kernel, write.old, write.new) == (True, bytes(5), b"hello")
    assert str(write.symbols.locate(write.address)) == "message+0x2"


def test_watch_a_big_range(variables):
    last, fill = variables.stops("watch", "big")
    assert (last.new, last.symbols.locate(last.address).offset) == (b"\x09", (1 << 22) - 1)
    assert fill.symbols.locate(fill.address).offset == 1000
    assert fill.old == bytes(3 << 20) and fill.new == b"\7" * (3 << 20)


def test_a_number_set_in_a_hook_is_for_that_process_and_a_name_for_all(studio):
    recording, plugin = studio.record("functions.c", "shared"), replay.Plugin()
    words, balances = [], []

    def start_watching(call):
        plugin.watch(call.args[0], lambda access: words.append(change(access)), size=4)
        plugin.watch("balance", lambda access: balances.append((access.pid, *change(access))))

    plugin.at_entry("tail_end", start_watching)
    recording.run(plugin)
    parent, child = recording.pids
    # Neither the child's write of 2 nor the new mapping is seen.
    assert words == [(0, 1), (2, 3), (0, 4)]
    assert balances == [(child, 5, 6), (parent, 5, 7)]


def test_triggers_are_added_and_cancelled_in_hooks(calls):
    class Relay(replay.Plugin):
        def __init__(self):
            self.seen = []
            self.entries = self.at_entry("factorial", self.entered)
            self.at_entry("many", self.seen.append).cancel()

        def entered(self, call):
            self.seen.append(call.args[0])
            if call.args[0] == 3:
                self.entries.cancel()
                self.at_position(call.position + 1, lambda s: self.seen.append("next"))
                self.at_position(call.position + 2, self.seen.append).cancel()
                self.at_return("factorial", lambda done: self.seen.append(outcome(done)))

    relay = Relay()
    calls.run(relay)
    assert relay.seen == [4, 3, "next", (1, 1), (2, 2)]


@pytest.mark.parametrize(
    "hook",
    ["on_process_start", "on_thread_start", "on_image_load", "on_syscall", "on_thread_switch"],
)
def test_a_trigger_can_be_set_in_a_hook_for_an_event(calls, hook):
    plugin, triggers, seen = replay.Plugin(), [], []
    setattr(
        plugin, hook, lambda _: triggers or triggers.append(plugin.at_entry("mix", seen.append))
    )
    calls.run(plugin)
    assert len(seen) == 1


@pytest.mark.parametrize("hook", ["on_memory", "on_block_counts", "on_slice"])
def test_no_trigger_can_be_set_once_the_replay_has_run_on(calls, hook):
    plugin = replay.Plugin()
    setattr(plugin, hook, lambda _: plugin.at_entry("mix", print))
    with pytest.raises(replay.UsageError, match="triggers cannot change in this hook"):
        calls.run(plugin)


def test_a_position_in_the_past_is_refused(calls):
    plugin = Log()
    plugin.at_position(100, lambda _: plugin.at_position(99, print))
    with pytest.raises(replay.UsageError, match="past position 99"):
        calls.run(plugin)


def test_a_call_that_longjmp_ended_does_not_get_the_next_return_to_its_place(studio):
    again = studio.record("again.c")
    assert again.stops("at_return", "jumps_out") == []
    assert again.stops("at_return", "returns", lambda stop: stop.value) == [42]


def test_vfork_returns_in_both_processes(studio):
    again = studio.record("again.c")
    parent, child = again.pids
    returns = again.stops("at_return", "vfork", lambda stop: (stop.pid, stop.value))
    assert returns == [(child, 0), (parent, child)]
