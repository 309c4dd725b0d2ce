"""The stopping hooks against the processor: they come where they must, with its registers."""

import random

import iced_x86 as iced
import pytest
from oracle.accesses import accesses
from oracle.assembly import ARITHMETIC_FLAGS_AND_DF
from oracle.cases import MIXED, NAMES, make_case
from oracle.memory_generator import MIDDLE, RT_SIGPROCMASK
from oracle.observers import assert_same, observer
from oracle.truth import is_syscall

import replay

REGISTERS = "rip rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 fs_base gs_base"

INPUTS = {iced.Mnemonic.CPUID, iced.Mnemonic.RDTSC}

# Other hooks make the code cache translate differently.
COMPANY = [(), ("block_counts",), ("memory", "instructions")]


@pytest.fixture
def case(request, tmp_path_factory):
    return make_case(request.param, tmp_path_factory.getbasetemp())


every_case = pytest.mark.parametrize("case", NAMES, indirect=True)
mixed_cases = pytest.mark.parametrize("case", MIXED, indirect=True)


def state(registers):
    values = (getattr(registers, name) for name in REGISTERS.split())
    return *values, registers.rflags & ARITHMETIC_FLAGS_AND_DF


def in_company(case):
    """A plugin to give triggers to, a source of choices, and whether the recording is sliced."""
    number = NAMES.index(case.name)
    return observer(*COMPANY[number % len(COMPANY)]), random.Random(case.name), number % 2 == 1


def noting(stops):
    return lambda stop: stops.append((stop.position, *state(stop.registers)))


def repeatable_steps(case):
    """Not the first, which sees the kernel's stack, nor the four that clear what the host gave."""
    inputs = [step.position for step in case.truth.retired if step.instruction.mnemonic in INPUTS]
    varying = {0, *(position + later for position in inputs for later in range(1, 5))}
    return [step for step in case.truth.attempted if step.position not in varying]


@every_case
def test_at_address(case):
    steps = repeatable_steps(case)
    plugin, choose, sliced = in_company(case)
    addresses, stops = {step.before.rip for step in choose.sample(steps, 12)}, []
    for address in addresses:
        plugin.at_address(address, noting(stops))
    case.run(plugin, sliced=sliced)
    # Code that cannot be fetched has no instruction to stop before.
    hits = [step for step in steps if step.before.rip in addresses and step.before.rip]
    expected = [(step.position, *state(step.before)) for step in hits]
    assert_same(stops, expected, "stops", case.describe)


@pytest.mark.parametrize("case", ["rewritten"], indirect=True)
def test_at_each_address_of_generated_code(case):
    page = range(case.extents["page"].start, case.extents["page"].start + 16)
    for address in page:
        plugin, stops = replay.Plugin(), []
        plugin.at_address(address, noting(stops))
        case.run(plugin)
        hits = [step for step in case.truth.retired if step.before.rip == address]
        assert_same(stops, [(step.position, *state(step.before)) for step in hits], hex(address))


@every_case
def test_at_position(case):
    # An instruction that faults shares its position with the first of the handler.
    states = {}
    for step in repeatable_steps(case):
        states.setdefault(step.position, []).append((step.position, *state(step.before)))
    plugin, choose, sliced = in_company(case)
    starts, stops = choose.sample(sorted(states), 20), []
    positions = sorted({start + more for start in starts for more in (0, 1)} & states.keys())
    for position in positions:
        plugin.at_position(position, noting(stops))
    case.run(plugin, sliced=sliced)
    assert [stop[0] for stop in stops] == positions
    for stop in stops:
        assert stop in states[stop[0]], case.describe(stop)


def entries_and_returns(case, functions):
    """A call ends at the `ret` that takes the return address which it was entered with."""
    open_calls = []
    for step in case.truth.retired:
        registers = step.before
        open_calls = [call for call in open_calls if call.before.rsp >= registers.rsp]
        if registers.rip in functions:
            open_calls.append(step)
            yield step.position, "entry", *state(registers)
        if step.instruction.flow_control == iced.FlowControl.RETURN:
            while open_calls and open_calls[-1].before.rsp == registers.rsp:
                yield step.position, "return", open_calls.pop().position, *state(registers)


@mixed_cases
def test_at_entry_and_at_return(case):
    ran = {row[1] for row in case.truth.instructions}
    names = [name for name in case.functions if case.extents[name].start in ran]
    assert names
    plugin, choose, sliced = in_company(case)
    chosen, stops = choose.sample(names, (len(names) + 1) // 2), []

    def entered(call):
        registers = call.registers
        assert call.function.address == registers.rip
        assert call.return_address == call.read_int(registers.rsp)
        assert call.args == tuple(
            getattr(registers, name) for name in ["rdi", "rsi", "rdx", "rcx", "r8", "r9"]
        )
        stops.append((call.position, "entry", *state(registers)))

    def returned(end):
        assert end.value == end.registers.rax
        stops.append((end.position, "return", end.call.position, *state(end.registers)))

    for name in chosen:
        function = choose.choice([name, case.extents[name].start])
        plugin.at_entry(function, entered)
        plugin.at_return(function, returned)
    case.run(plugin, sliced=sliced)
    expected = list(entries_and_returns(case, {case.extents[name].start for name in chosen}))
    assert_same(stops, expected, "stops", case.describe)


def watched_accesses(case, watched, reads):
    memory = dict.fromkeys(watched, 0)
    for step in case.truth.steps:
        rows = [(*access, False) for access in accesses(step)]
        if is_syscall(step) and step.before.rax == RT_SIGPROCMASK:
            rows = [(step.before.rdx, 8, True, True)]
        old = memory
        if not step.changes.keys().isdisjoint(watched):
            memory = {address: step.changes.get(address, old[address]) for address in watched}
        for address, size, is_write, by_kernel in rows:
            part = range(max(address, watched.start), min(address + size, watched.stop))
            if part and (is_write or reads):
                values = [
                    bytes(map(version.get, part)) for version in (old, memory if is_write else old)
                ]
                where = (
                    (step.position + 1, step.after.rip)
                    if by_kernel
                    else (step.position, step.before.rip)
                )
                yield (
                    *where,
                    part.start,
                    len(part),
                    is_write,
                    by_kernel,
                    *values,
                    *state(step.after),
                )


def ranges_to_watch(case, choose):
    """Around what the program accesses, but for what a recording saves differently."""
    state_range = range(case.extents["state_begin"].start, case.extents["state_end"].start - 64)
    saved = case.extents.get("saved", range(0)).start
    addresses = [row[2] for row in case.truth.memory if row[2] in state_range]
    addresses = [address for address in addresses if not saved - 64 < address < saved + 1024 + 8]
    for address in choose.choices(addresses or [state_range.start], k=2):
        start = max(address - choose.choice([0, 0, 3]), state_range.start)
        yield range(start, start + choose.choice([1, 2, 8, 8, 13, 60]))
    if "closed" in case.extents:
        yield range(case.extents["closed"].start - 8, case.extents["closed"].start)
    if "pool" in case.extents:
        yield range(case.extents["pool"].start + MIDDLE, case.extents["pool"].start + MIDDLE + 4)


@every_case
def test_watch(case):
    plugin, choose, sliced = in_company(case)
    watches = [(watched, choose.random() < 0.6, []) for watched in ranges_to_watch(case, choose)]
    for watched, reads, stops in watches:

        def note(access, stops=stops):
            names = ["position", "pc", "address", "size", "is_write", "by_kernel", "old", "new"]
            stops.append((*(getattr(access, name) for name in names), *state(access.registers)))

        plugin.watch(watched.start, note, size=len(watched), reads=reads)
    case.run(plugin, sliced=sliced)
    for watched, reads, stops in watches:
        expected = list(watched_accesses(case, watched, reads))
        assert_same(stops, expected, f"{len(watched)} bytes at {watched.start:#x}", case.describe)


@mixed_cases
def test_triggers_that_come_and_go(case):
    """Each stop cancels its trigger and sets the next, in code that has already been translated."""
    choose, steps = random.Random(case.name), case.truth.retired
    plugin, stops, expected = observer("instructions"), [], []
    position = 0
    while (ahead := position + choose.choice([1, 2, 30, 2000])) < len(steps):
        step = next(
            s for s in steps[position + 1 : ahead + 1] if s.before.rip == steps[ahead].before.rip
        )
        expected.append((step.position, *state(step.before)))
        position = step.position

    def hop(stop):
        nonlocal trigger
        trigger.cancel()
        noting(stops)(stop)
        if len(stops) < len(expected):
            trigger = plugin.at_address(expected[len(stops)][1], hop)

    trigger = plugin.at_address(expected[0][1], hop)
    case.run(plugin)
    assert_same(stops, expected, "stops", case.describe)
    assert_same(plugin.rows("instructions"), case.truth.instructions, "instructions")
