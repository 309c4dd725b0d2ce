"""A plugin's life: how replays end, fail and are shared, and what outlasts them."""

import copy

import numpy as np
import pytest
from plugins.harness import HOOKS, Log, children

import replay
from replay._regions import Window, cut

BATCHED = ["on_blocks", "on_memory", "on_branches", "on_calls", "on_instructions"]
TRIGGERS = {
    "at_entry": "library_add",
    "at_return": "library_add",
    "at_address": "library_add",
    "at_position": 1000,
    "watch": "library_total",
}
SCENES = {"on_exec": ("forks", 0), "on_process_end": ("forks", 0), "on_signal": ("crash", 139)}


@pytest.fixture
def libraries(studio):
    return studio.record("tasks.c", "libraries", studio.library())


def recording_for(studio, kind):
    if kind in SCENES:
        return studio.record("tasks.c", SCENES[kind][0], status=SCENES[kind][1])
    recording = studio.record("tasks.c", "libraries", studio.library())
    if kind == "on_warmup_end":
        whole, recording = recording.path, copy.copy(recording)
        recording.path = whole.with_name("region.pinball")
        cut(whole, recording.pids[0], [Window(recording.path, 5000, 5000, warmup=1000)])
    return recording


def attach(plugin, kind, hook):
    if kind in TRIGGERS:
        getattr(plugin, kind)(TRIGGERS[kind], hook)
    else:
        plugin.sample_period = 1000
        setattr(plugin, kind, hook)


def rows(log, hook):
    tables = [batch.columns for batch in log[hook]]
    names = tables[0].keys() - {"instruction"}  # whose numbers hold for one replay only
    return {name: np.concatenate([table[name] for table in tables]).tolist() for name in names}


@pytest.mark.parametrize("kind", [*(h for h in HOOKS if h != "on_finish"), *TRIGGERS])
def test_end_replay(studio, kind):
    ender, witness, ended, witnessed = Log("on_finish"), Log("on_finish"), [], []
    ender.interval = witness.interval = 1000
    attach(ender, kind, lambda event=None: (ended.append(event), ender.end_replay()))
    attach(witness, kind, lambda event=None: witnessed.append(event))
    assert recording_for(studio, kind).run(ender, witness) is None
    # What is still open is closed, and the slices that have already run are delivered.
    assert len(ended) == len(witnessed) >= 1
    assert len(ended) == 1 or kind in ("on_blocks", "on_calls", "on_slice")
    assert ender.events == witness.events == [("on_finish", None)]


def test_all_plugins_see_the_same_end(libraries):
    ender, log = replay.Plugin(), Log("on_instructions", "on_block_counts", "on_calls", "on_slice")
    ender.at_position(54321, lambda _: ender.end_replay())
    libraries.run(log, ender)
    (counts,) = log["on_block_counts"]
    assert sum(map(len, log["on_instructions"])) == counts.length == 54321
    assert sum(piece.instructions for piece in log["on_slice"]) == 54321
    is_return = rows(log, "on_calls")["is_return"]
    assert is_return.count(True) == is_return.count(False)
    with pytest.raises(replay.UsageError, match="only inside a hook"):
        ender.end_replay()


@pytest.mark.parametrize("kind", [*HOOKS, *TRIGGERS])
def test_an_exception_comes_out_as_it_was_raised(studio, kind):
    recording = recording_for(studio, kind)
    error, events, before = KeyError("mine"), [], children()

    def fail(event=None):
        events.append(event)
        raise error

    plugin, bystander = Log(), Log("on_finish")
    attach(plugin, kind, fail)
    with pytest.raises(KeyError) as caught:
        recording.run(plugin, bystander)
    (event,), (note,) = events, error.__notes__
    assert caught.value is error and caught.traceback[-1].name == "fail"
    assert "Log" in note and bystander.events == []
    assert event is None or f" {np.ravel(event.position)[0]:,} " in note
    assert children() == before


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, BrokenPipeError, StopIteration])
def test_exceptions_with_a_meaning_of_their_own(libraries, error):
    def fail(_):
        raise error

    plugin, before = Log(), children()
    plugin.on_memory = fail
    with pytest.raises(error):
        libraries.run(plugin)
    assert children() == before


def test_batches_and_symbols_outlast_the_replay(libraries):
    class Copier(replay.Plugin):
        addresses = []

        def on_memory(self, batch):
            self.addresses += batch.address.tolist()

    libraries.run(Copier())
    log = libraries.log("on_memory", "on_instructions")
    assert rows(log, "on_memory")["address"] == Copier.addresses
    with pytest.raises(ValueError, match="read-only"):
        log["on_memory"][0].address[0] = 0

    batches = libraries.log("on_instructions", function="library_add")["on_instructions"]
    batch = batches[0]
    (source,) = batch.symbols.locate(batch.pc[0]).sources
    assert source.function == "library_add" and source.file.endswith("library.c")
    assert batches[-1].code[batches[-1].instruction[-1]].mnemonic == "ret"


def test_a_stop_keeps_its_fields_but_cannot_read_any_more(libraries):
    call = libraries.stops("at_entry", "library_add")[0]
    assert call.argument(0) == call.registers.rdi == 10
    for use in call.backtrace, lambda: call.read(call.registers.rsp, 1), lambda: call.double(0):
        with pytest.raises(replay.UsageError, match="the replay has moved on"):
            use()
    with pytest.raises(replay.UsageError, match="the replay has moved on"):
        libraries.stops("at_return", "library_add", lambda done: done.call.argument(6))


def test_a_plugin_runs_twice_with_the_triggers_that_were_set_outside_hooks(libraries):
    plugin, seen = Log(), []
    plugin.at_position(0, lambda _: plugin.at_return("library_add", lambda r: seen.append(r.value)))
    libraries.run(plugin)
    libraries.run(plugin)
    assert seen == [10, 11, 20, 22] * 2
    with pytest.raises(replay.UsageError, match="in a replay already"):
        libraries.run(plugin, plugin)


def test_a_plugin_sees_the_same_rows_alone_and_in_company(libraries):
    scopes = [{}, {"image": "libc"}, {"start": 5000, "length": 20000}, {"function": "library_add"}]
    logs, stopper = [Log(*BATCHED, **scope) for scope in scopes], replay.Plugin()
    stopper.at_return("malloc", lambda _: None)
    stopper.watch("library_total", lambda _: None, reads=True)
    libraries.run(*logs, stopper)
    for log, scope in zip(logs, scopes, strict=True):
        alone = libraries.log(*BATCHED, **scope)
        for hook in BATCHED:
            assert rows(log, hook) == rows(alone, hook), (scope, hook)


def test_plugins_get_each_event_in_the_order_of_the_list(libraries):
    plugins, order = [Log(), Log(), Log()], []
    for number, plugin in enumerate(plugins):
        for kind in "on_syscall", "on_memory", "at_entry", "watch":
            attach(plugin, kind, lambda _, number=number: order.append(number))
    libraries.run(*plugins)
    assert order == [0, 1, 2] * (len(order) // 3) != []


def test_a_cut_off_pinball_finishes_and_then_fails(libraries, tmp_path):
    cut = tmp_path / "cut.pinball"
    cut.write_bytes(libraries.path.read_bytes()[:-10])
    log = Log("on_finish", "on_blocks", "on_block_counts")
    with pytest.raises(replay.PinballError, match="cut.pinball"):
        replay.run(cut, [log])
    assert log.events[-1] == ("on_finish", None)
    counted = sum(counts.length for counts in log["on_block_counts"])
    assert sum(rows(log, "on_blocks")["instructions"]) == counted > 0


def test_mistakes_are_named(libraries):
    class Misspelt(replay.Plugin):
        def on_syscal(self, call):
            pass

    with pytest.raises(replay.UsageError, match="did you mean on_syscall"):
        libraries.run(Misspelt())
    with pytest.raises(replay.UsageError, match="instances"):
        libraries.run(Log)
    with pytest.raises(replay.UsageError, match="negative"):
        replay.Scope(start=-1)
    with pytest.raises(TypeError, match="callable"):
        Log().at_entry("main", None)
