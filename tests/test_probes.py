"""The batched hooks against the processor: every row agrees with single-stepping."""

import random
from collections import Counter

import pytest
from oracle.accesses import XSAVES, xsave_area
from oracle.cases import MIXED, NAMES, make_case
from oracle.observers import assert_same, observer
from oracle.steps import Outcome
from oracle.truth import is_syscall

HOOKS = ("instructions", "memory", "branches", "blocks", "block_counts")


@pytest.fixture
def case(request, tmp_path_factory):
    return make_case(request.param, tmp_path_factory.getbasetemp())


every_case = pytest.mark.parametrize("case", NAMES, indirect=True)
mixed_cases = pytest.mark.parametrize("case", MIXED, indirect=True)


def window_of(case, scope):
    total = len(case.truth.retired)
    return range(scope.start, total + 1 if scope.length is None else scope.start + scope.length)


def membership(case, scope):
    window = window_of(case, scope)
    code = case.extents[scope.function] if scope.function else range(2**64)
    return lambda position, pc: position in window and pc in code


def slice_ends(case, sliced):
    plugin = observer("slice")
    case.run(plugin, sliced=sliced)
    return {position + length for position, length in plugin.rows("slice")}


def bytes_of(rows, is_write):
    return {row[2] + offset for row in rows if row[4] == is_write for offset in range(row[3])}


def assert_xsave_is_bounded(step, rows):
    loaded, stored, area = bytes_of(rows, False), bytes_of(rows, True), xsave_area(step)
    where = f"{step.instruction} at {step.position}, with eax {step.before.rax}: {rows}"
    assert {row[1] for row in rows} == {step.before.rip}, where
    assert [row[4] for row in rows] == sorted(row[4] for row in rows), where
    assert loaded | stored <= area, where
    header = range(max(area) - 63, max(area) + 1) if not step.before.rax & 4 else None
    header = header or range(max(area) - 319, max(area) - 255)
    components = area - set(header)
    if step.instruction.mnemonic in XSAVES:
        assert stored >= components | step.changes.keys() | set(header[:8]), where
    else:
        assert not stored and loaded >= components | set(header[:8]), where


def assert_memory_agrees(case, rows, in_scope):
    xsaves = case.truth.xsaves
    expected = [row for row in case.truth.memory if in_scope(*row[:2])]
    assert_same([row for row in rows if row[0] not in xsaves], expected, "memory", case.describe)
    bounded = [row for row in rows if row[0] in xsaves]
    for position, step in xsaves.items():
        own = [row for row in bounded if row[0] == position]
        if in_scope(position, step.before.rip):
            assert_xsave_is_bounded(step, own)
        else:
            assert not own


def assert_counts_agree(case, plugin, in_scope):
    truth, window, intervals = (
        case.truth,
        window_of(case, plugin.scope),
        plugin.rows("block_counts"),
    )
    last = min(window.stop, len(truth.retired))
    for start, length, blocks in intervals:
        assert (start - window.start) % plugin.interval == 0
        assert length == min(plugin.interval, last - start) > 0
        assert [block[0] for block in blocks] == sorted(block[0] for block in blocks)
        found = Counter()
        for *block, count in blocks:
            assert count > 0
            found.update(dict.fromkeys(truth.block_members(*block), count))
        rows = truth.instructions[start : start + length]
        expected = Counter(row[1] for row in rows if in_scope(*row[:2]))
        assert_same(sorted(found.items()), sorted(expected.items()), f"counts from {start}")
    starts = [start for start, _, _ in intervals]
    assert starts == sorted(set(starts))
    counted = sum(block[1] * block[3] for _, _, blocks in intervals for block in blocks)
    assert counted == sum(in_scope(*row[:2]) for row in truth.instructions)


def assert_agrees(case, plugin, ends):
    in_scope = membership(case, plugin.scope)
    print(f"checking {list(plugin.batches)} in {plugin.scope}, interval {plugin.interval}")
    for hook in plugin.batches.keys() & {"instructions", "branches"}:
        expected = [row for row in getattr(case.truth, hook) if in_scope(*row[:2])]
        assert_same(plugin.rows(hook), expected, hook, case.describe)
    if "memory" in plugin.batches:
        assert_memory_agrees(case, plugin.rows("memory"), in_scope)
    if "blocks" in plugin.batches:
        expected = list(case.truth.blocks(in_scope, ends))
        assert_same(plugin.rows("blocks"), expected, "blocks", case.describe)
    if "block_counts" in plugin.batches:
        assert_counts_agree(case, plugin, in_scope)


def random_observer(case, choose, **scope):
    total = len(case.truth.retired)
    start = choose.choice([0, 1, total - 1, *(choose.randrange(total) for _ in range(6))])
    length = choose.choice([None, 0, 1, 2, 70, choose.randrange(total), choose.randrange(total)])
    hooks = choose.sample(HOOKS, choose.choice([1, 1, 2, 5]))
    interval = choose.choice([total // 40 + 1, total // 3, 10**8])
    return observer(*hooks, interval=interval, **{"start": start, "length": length, **scope})


@every_case
@pytest.mark.parametrize("hook", HOOKS)
def test_one_hook_alone(case, hook):
    plugin = observer(hook)
    case.run(plugin)
    assert_agrees(case, plugin, slice_ends(case, False) if hook == "blocks" else set())


@every_case
@pytest.mark.parametrize("sliced", [False, True], ids=["whole", "sliced"])
def test_all_hooks_together(case, sliced):
    plugin = observer(*HOOKS, interval=333)
    case.run(plugin, sliced=sliced)
    assert_agrees(case, plugin, slice_ends(case, sliced))


@every_case
def test_every_byte_that_changes_is_in_a_store(case):
    """This check owes nothing to iced, on which both the product and the other checks rely."""
    plugin = observer("memory")
    case.run(plugin)
    stores = {}
    for position, _, address, size, is_write in plugin.rows("memory"):
        if is_write:
            stores.setdefault(position, set()).update(range(address, address + size))
    for step in case.truth.attempted:
        if not is_syscall(step):
            assert step.changes.keys() <= stores.get(step.position, set()), case.describe(
                [step.position]
            )


@every_case
def test_windows_alone_and_sharing_a_replay(case):
    choose = random.Random(case.name)
    sliced = choose.random() < 0.5
    ends = slice_ends(case, sliced)
    for sharing in 1, 1, 4:
        plugins = [random_observer(case, choose) for _ in range(sharing)]
        case.run(*plugins, sliced=sliced)
        for plugin in plugins:
            assert_agrees(case, plugin, ends)


@mixed_cases
def test_the_scope_of_a_function(case):
    choose = random.Random(case.name)
    ran = Counter(row[1] for row in case.truth.instructions)
    functions = sorted(
        name for name, extent in case.extents.items() if extent and ran[extent.start]
    )
    busiest = max(functions, key=lambda name: ran[case.extents[name].start])
    ends = slice_ends(case, False)
    for plugins in (
        [observer(*HOOKS, function=busiest)],
        [observer("block_counts", function=busiest)],
        [random_observer(case, choose, function=choose.choice(functions)) for _ in range(3)],
        [observer(*HOOKS, function=choose.choice(functions)), observer("blocks")],
    ):
        case.run(*plugins)
        for plugin in plugins:
            assert_agrees(case, plugin, ends)


@every_case
def test_other_plugins_change_no_row(case):
    choose = random.Random(case.name)
    hooks = (*HOOKS, "calls")
    alone, sharing = observer(*hooks), observer(*hooks)
    case.run(alone)

    meddler = random_observer(case, choose)
    for position, pc, *_ in choose.sample(case.truth.instructions, 5):
        meddler.at_position(position, lambda stop: None)
        meddler.at_address(pc, lambda stop: None)
    meddler.watch(case.extents["state_begin"].start, lambda access: None, size=64, reads=True)
    case.run(meddler, sharing, random_observer(case, choose))
    for hook in hooks:
        assert_same(sharing.rows(hook), alone.rows(hook), hook, case.describe)


@every_case
def test_batches_and_events_come_in_program_order(case):
    plugin, seen = observer("instructions", "memory"), []

    class Events(type(plugin)):
        def on_syscall_entry(self, call):
            seen.append((call.position, sum(map(len, self.batches["instructions"]))))

        def on_instructions(self, batch):
            super().on_instructions(batch)
            assert all(
                earlier.position[-1] <= batch.position[-1] + 1
                for earlier in self.batches["memory"][-1:]
            )

    case.run(Events(plugin.batches, plugin.scope, plugin.interval))
    calls = [step.position for step in case.truth.retired if is_syscall(step)]
    assert [position for position, _ in seen] == calls
    assert all(delivered in (position, position + 1) for position, delivered in seen)


def test_the_programs_hold_the_hard_cases(tmp_path_factory):
    steps = make_case("interrupted", tmp_path_factory.getbasetemp()).truth.steps
    assert any(step.outcome == Outcome.FAULTED and step.changes for step in steps)
    rows = make_case("rewritten", tmp_path_factory.getbasetemp()).truth.instructions
    assert len({row[1:] for row in rows}) > len({row[1] for row in rows})
