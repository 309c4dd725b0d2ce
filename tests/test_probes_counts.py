"""Counts agree with paper, among all the hooks, and with iced, on runs too long to single-step."""

from collections import Counter

import iced_x86 as iced
import numpy as np
import pytest
from oracle import accesses
from oracle.assembly import assemble
from oracle.cases import PROBES
from oracle.truth import BRANCH_KINDS
from support import RECORDING, SYSTEM_PYTHON, build, info, record, require

import replay

MILLION = 1_000_000
VARIABLE = accesses.XSAVE_FAMILY | accesses.BYTE_MASKED | accesses.SIGN_MASKED


class Tally(replay.Plugin):
    """Counts by thread, and checks that the positions of each process leave no gap."""

    def __init__(self, **scope):
        self.scope, self.threads, self.next = replay.Scope(**scope), Counter(), {}

    def add(self, event, first, lengths):
        self.threads[event.pid, event.tid] += int(np.sum(lengths))
        if self.scope == replay.Scope():
            assert np.array_equal(first, self.next.get(event.pid, 0) + np.cumsum(lengths) - lengths)
            self.next[event.pid] = int(first[-1] + lengths[-1])


class Slices(Tally):
    def on_slice(self, piece):
        self.add(piece, [piece.position], [piece.instructions])


class Blocks(Tally):
    def on_blocks(self, batch):
        self.add(batch, batch.position, batch.instructions.astype(np.int64))


class Instructions(Tally):
    def on_instructions(self, batch):
        self.add(batch, batch.position, np.ones(len(batch), np.int64))


class Counters(replay.Plugin):
    interval = 300_000

    def __init__(self, **scope):
        self.scope, self.processes = replay.Scope(**scope), Counter()

    def on_block_counts(self, counts):
        instructions = int((counts.count * counts.instructions).sum())
        assert instructions == counts.length or self.scope != replay.Scope()
        self.processes[counts.pid] += instructions


class Events(replay.Plugin):
    def __init__(self, **scope):
        self.scope, self.counts = replay.Scope(**scope), Counter()

    def on_memory(self, batch):
        stores = batch.is_write
        self.counts.update(loads=int((~stores).sum()), stores=int(stores.sum()))
        self.counts.update(stored_bytes=int(batch.size[stores].sum()))

    def on_branches(self, batch):
        self.counts.update(branches=len(batch), taken=int(batch.taken.sum()))


def expected_rows(pc, code):
    """Loads, bytes loaded, stores, bytes stored and branches, or -1 where registers decide."""
    instruction = iced.Decoder(64, code, ip=pc).decode()
    assert instruction.len == len(code)
    masked = instruction.is_vsib or instruction.has_op_mask or instruction.mnemonic in VARIABLE
    if masked or accesses.is_repeated(instruction):
        return -1, -1, -1, -1, 0
    row = [0, 0, 0, 0]
    for operand, is_write in accesses.operands(code, pc):
        row[2 * is_write] += 1
        row[2 * is_write + 1] += iced.MemorySizeInfo(operand.memory_size).size
    is_syscall = instruction.mnemonic == iced.Mnemonic.SYSCALL
    return *row, instruction.flow_control in BRANCH_KINDS and not is_syscall


class AgainstIced(replay.Plugin):
    """Compares the rows of each instruction that ran with what iced says of its bytes."""

    def __init__(self):
        self.tables, self.memory, self.branches, self.checked = {}, [], [], 0

    def on_memory(self, batch):
        self.memory.append(batch)

    def on_branches(self, batch):
        self.branches.append(batch)

    def on_instructions(self, batch):
        table = self.tables.get(batch.code, np.empty((0, 5), np.int64))
        if new := [expected_rows(*batch.code[i]) for i in range(len(table), len(batch.code))]:
            table = self.tables[batch.code] = np.concatenate([table, new])
        expected, found = table[batch.instruction], np.zeros((len(batch), 5), np.int64)

        def add(column, rows, weights):
            offsets = rows.position - batch.position[0]
            assert rows.tid == batch.tid and np.array_equal(batch.pc[offsets], rows.pc)
            found[:, column] += np.bincount(offsets, weights, len(batch)).astype(np.int64)

        for rows in self.memory:
            for column, chosen in (0, ~rows.is_write), (2, rows.is_write):
                add(column, rows, chosen)
                add(column + 1, rows, chosen * rows.size)
        for rows in self.branches:
            add(4, rows, None)
        self.memory, self.branches = [], []
        for at in np.flatnonzero(((found != expected) & (expected >= 0)).any(axis=1)):
            instruction = batch.code[batch.instruction[at]]
            pytest.fail(f"{instruction} at {batch.position[at]}: {found[at]} for {expected[at]}")
        self.checked += len(batch)


@pytest.fixture(scope="module")
def on_paper(tmp_path_factory):
    directory = tmp_path_factory.mktemp("on_paper")
    record(assemble(PROBES / "on_paper.s", directory, "low"), cwd=directory)
    return directory / RECORDING


@pytest.mark.parametrize(
    ("scope", "instructions", "loads", "stores", "stored_bytes", "branches", "taken"),
    [
        (
            {},
            7 * MILLION + 10,
            4 * MILLION,
            3 * MILLION + 1,
            24 * MILLION + (8 << 20),
            3 * MILLION,
            3 * MILLION - 1,
        ),
        ({"function": "leaf"}, 3 * MILLION, 3 * MILLION, MILLION, 8 * MILLION, MILLION, MILLION),
        ({"start": 3 + 7 * 900_000, "length": 7 * 10 + 1}, 71, 41, 31, 8 * 31, 30, 30),
    ],
    ids=["whole", "function", "window"],
)
def test_counts_on_paper(
    on_paper, scope, instructions, loads, stores, stored_bytes, branches, taken
):
    for kind in Blocks, Instructions:
        assert replay.run(on_paper, [tally := kind(**scope)]) == 0
        assert tally.threads.total() == instructions
    assert replay.run(on_paper, [counters := Counters(**scope)]) == 0
    assert counters.processes.total() == instructions
    assert replay.run(on_paper, [events := Events(**scope)]) == 0
    assert events.counts == Counter(
        loads=loads, stores=stores, stored_bytes=stored_bytes, branches=branches, taken=taken
    )


def command_for(name, directory):
    if name == "python":
        return [
            require(SYSTEM_PYTHON),
            "-S",
            "-E",
            "-c",
            "print(sum(map(len, map(str, range(999)))))",
        ]
    if name == "gzip":
        (directory / "numbers").write_text(" ".join(str(n * n) for n in range(3000)))
        return [require("gzip"), "-c", "numbers"]
    return [build(PROBES / "busy.c", directory), name]


@pytest.fixture(scope="module", params=["python", "gzip", "threads", "fork", "timer"])
def real(request, tmp_path_factory):
    """A recording, and the instructions of each thread according to `pinball info`."""
    directory = tmp_path_factory.mktemp(request.param)
    flags = ["--slice", 997] if request.param in ("threads", "fork") else []
    record(*command_for(request.param, directory), cwd=directory, flags=flags)
    threads = Counter()
    for process in info(cwd=directory)["processes"]:
        for thread in process["threads"]:
            threads[process["pid"], thread["tid"]] += thread["instructions"]
    return directory / RECORDING, threads


def by_process(threads):
    return sum((Counter({pid: count}) for (pid, _), count in threads.items()), Counter())


@pytest.mark.parametrize("together", [False, True], ids=["apart", "together"])
def test_all_hooks_count_the_same_instructions(real, together):
    recording, threads = real
    *tallies, counters = plugins = [Slices(), Blocks(), Instructions(), Counters()]
    for group in [plugins] if together else [[plugin] for plugin in plugins]:
        assert replay.run(recording, group) == 0
    assert [tally.threads for tally in tallies] == [threads] * 3
    assert counters.processes == by_process(threads)


def test_loads_stores_and_branches_agree_with_iced(real):
    recording, threads = real
    assert replay.run(recording, [plugin := AgainstIced()]) == 0
    assert plugin.checked == threads.total()


def test_the_scopes_of_threads_and_images_divide_the_run(real):
    recording, threads = real
    pid, tid = max(threads)

    class InLibc(replay.Plugin):
        count = 0

        def on_instructions(self, batch):
            for image in batch.symbols.images:
                if image.name.startswith("libc."):
                    self.count += int(((batch.pc >= image.start) & (batch.pc < image.end)).sum())

    assert replay.run(recording, [everything := InLibc()]) == 0
    for scope, expected in [
        ({"thread": tid}, threads[pid, tid]),
        ({"process": pid}, by_process(threads)[pid]),
        ({"image": "libc"}, everything.count),
    ]:
        assert (
            replay.run(recording, [blocks := Blocks(**scope), counters := Counters(**scope)]) == 0
        )
        assert blocks.threads.total() == counters.processes.total() == expected > 0
