"""Where calls are made and what they get, on course.S, whose values are known."""

import pytest
from pintools.plugin_view import View, states
from pintools.scripting import (
    EVERYTHING,
    INSTRUCTIONS,
    WORD,
    assert_agrees,
    script,
)

import replay
from pintools_compat import _process

ROUNDS = range(12, 0, -1)
"""The values of r15."""
IF, THEN, PREDICATED = "INS_InsertIfCall", "INS_InsertThenCall", "INS_InsertPredicatedCall"
RIP = replay.Registers._fields.index("rip")


@pytest.fixture(scope="module")
def view(course):
    return View(course)


def word(text):
    return int.from_bytes(text, "little")


def test_instructions_blocks_accesses_and_branches_are_those_of_the_plugins(scripted, course, view):
    assert_agrees(scripted(course, *EVERYTHING), view)


def test_the_first_rounds_are_cold_and_later_ones_compiled(scripted, course, at):
    """The other tests count on it."""
    labels = "odd", "move", "fmove", "update", "gather", "callee"
    journal = scripted(course, *(script(each, at[each], "INST_PTR", format="g") for each in labels))
    for label in labels:
        is_compiled = journal.column(label)
        assert any(is_compiled) and not is_compiled[0], label


def test_addresses_that_a_tool_first_wants_late(scripted, course, view, monkeypatch):
    monkeypatch.setattr(_process, "_looks_at_operands", lambda _: False)
    assert_agrees(scripted(course, *EVERYTHING), view)


def test_traces_and_blocks_are_formed_by_pins_rules(scripted, course, at):
    entered = script("entry", "all", "INST_PTR", manner="TRACE_InsertCall")
    journal = scripted(course, entered, events="traces")
    formed = {address: sizes for address, *sizes in journal["formed"]}
    assert len(formed) == len(journal["formed"]), "each is instrumented once"
    assert formed[at["late"]] == [4], "a system call ends it"
    assert formed[at["round"]] == [2, 2, 2], "so does the third branch"
    assert (formed[at["even"]], formed[at["joined"]]) == ([3], [2]), "blocks overlap"
    assert (formed[at["long_run"]], formed[at["long_run"] + 70]) == ([70], [6])
    assert formed[at["after_cpuid"]] == [2]
    assert (formed[at["strings"]], formed[at["forwards"]]) == ([4], [1])
    assert formed[at["callee"]] == [3, 1]
    entries = journal.column("entry")
    assert entries.count(at["even"]) == entries.count(at["joined"]) == len(ROUNDS) // 2
    assert entries.count(at["forwards"]) == 2 * len(ROUNDS)


def test_the_points_of_instructions_blocks_and_routines(scripted, course, at):
    journal = scripted(
        course,
        script("falls", at["odd"], "INST_PTR", point="AFTER"),
        script("leaps", at["odd"], "BRANCH_TARGET_ADDR", "FALLTHROUGH_ADDR", point="TAKEN_BRANCH"),
        script("before", at["odd"], "BRANCH_TAKEN"),
        script("anywhere", at["callee"], point="ANYWHERE", manner="BBL_InsertCall"),
        script("block_falls", at["callee"], point="AFTER", manner="BBL_InsertCall"),
        script("block_leaps", at["callee"], point="TAKEN_BRANCH", manner="BBL_InsertCall"),
        script("exit", at["callee"], "INST_PTR", point="TAKEN_BRANCH", manner="TRACE_InsertCall"),
        script("entry", "callee", manner="RTN_InsertCall"),
        script("return", "callee", "INST_PTR", point="AFTER", manner="RTN_InsertCall"),
        script("tail", "callee", level="rtn"),
    )
    odd = ["before", "leaps", "entry", "anywhere", "block_falls", "return", "exit"]
    even = ["before", "falls", "entry", "anywhere", "block_leaps", "exit", "return", "tail"]
    assert journal.tags() == (even + odd) * (len(ROUNDS) // 2) + ["fini"]
    assert set(journal["leaps"]) == {(at["joined"], at["odd"] + 2)}
    assert journal.column("before") == [n % 2 for n in ROUNDS]
    returns = [at["first_return"] if n % 2 else at["second_return"] for n in ROUNDS]
    assert journal.column("return") == returns


def test_calls_come_by_their_order_and_then_as_inserted(scripted, course, at):
    place = at["update"]
    journal = scripted(
        course,
        script("f", place, "CALL_ORDER CALL_ORDER_FIRST", point="AFTER"),
        script("e", place, "CALL_ORDER CALL_ORDER_LAST"),
        script("c", place),
        script("a", place, "UINT32 1", "CALL_ORDER CALL_ORDER_FIRST", manner=IF),
        script("b", place, "CALL_ORDER CALL_ORDER_FIRST", manner=THEN),
        script("d", place),
    )
    assert "".join(journal.tags()) == "abcdef" * len(ROUNDS) + "fini"


def test_a_then_call_follows_only_its_own_if_call(scripted, course, at):
    journal = scripted(
        course,
        script("if", at["odd"], "BRANCH_TAKEN", manner=IF),
        script("taken", at["odd"], "REG_VALUE REG_R15", manner=THEN),
        script("if", at["odd"], "ADDRINT 0x100000000", manner=IF),
        script("wide", at["odd"], manner=THEN),
        script("if", at["odd"], "BOOL 1", point="AFTER", manner=IF),
        script("fell", at["odd"], point="AFTER", manner=THEN),
        script("if", at["callee"], "UINT32 0", manner="BBL_InsertIfCall"),
        script("never", at["callee"], manner="BBL_InsertThenCall"),
        script("if", at["callee"], "UINT32 2", manner="TRACE_InsertIfCall"),
        script("always", at["callee"], manner="TRACE_InsertThenCall"),
    )
    assert journal.column("taken") == [n for n in ROUNDS if n % 2]
    counts = [len(journal[tag]) for tag in ("wide", "fell", "never", "always")]
    assert counts == [len(ROUNDS), len(ROUNDS) // 2, 0, len(ROUNDS)]


def test_an_if_call_that_is_not_reached_leaves_no_verdict(scripted, course, at):
    """No call here needs state, so all of them are compiled."""
    journal = scripted(
        course,
        script("if", at["odd"], "BOOL 1", manner=IF),
        script("then", at["odd"], manner=THEN),
        script("if", at["odd"], "BOOL 1", point="AFTER", manner=IF),
        script("fell", at["odd"], point="AFTER", manner=THEN),
        script("if", at["move"], "BOOL 1", manner="INS_InsertIfPredicatedCall"),
        script("moved", at["move"], manner=THEN),
        script("if", at["fmove"], "BOOL 1", manner=IF),
        script("fmoved", at["fmove"], manner="INS_InsertThenPredicatedCall"),
    )
    assert journal.tags("fell", "moved", "fmoved") == ["fell", "moved", "fmoved"] * 6


@pytest.mark.parametrize("name", ["move", "fmove"])
def test_conditional_moves_are_predicated_and_branches_are_not(scripted, course, at, name):
    journal = scripted(
        course,
        script("plain", at[name], "EXECUTING"),
        script("holds", at[name], manner=PREDICATED),
        script("held", at[name], point="AFTER", manner=PREDICATED),
        script("branch", at["odd"], "EXECUTING", manner=PREDICATED),
    )
    assert journal.column("plain") == [n % 2 for n in ROUNDS]
    assert journal.tags("plain", "holds", "held") == ["plain", "plain", "holds", "held"] * 6
    assert journal["branch"] == [(1,)] * len(ROUNDS)


def test_rep_is_a_loop(scripted, course, at):
    text, copy = at["text"], at["copy"]
    journal = scripted(
        course,
        script(
            "words",
            at["forwards"],
            "FIRST_REP_ITERATION",
            "MEMORYREAD_EA",
            "MEMORYWRITE_EA",
            "MEMORYREAD_SIZE",
        ),
        script("plain", at["empty"], "FIRST_REP_ITERATION", "EXECUTING"),
        script("predicated", at["empty"], manner=PREDICATED),
        script("down", at["backwards"], "MEMORYWRITE_EA", manner=PREDICATED),
        script("pairs", at["compare"], "MEMORYREAD_EA", "MEMORYREAD2_EA"),
    )
    words = [(n == 0, text + 2 * n, copy + 2 * n, 2) for n in range(3)]
    assert journal["words"] == words * len(ROUNDS)
    assert (journal["plain"], journal["predicated"]) == ([(1, 0)] * len(ROUNDS), [])
    assert journal.column("down") == [copy + 7, copy + 6] * len(ROUNDS)
    assert [set(pair) for pair in journal["pairs"]] == [{text + n, copy + n} for n in range(7)] * 12


@pytest.fixture(params=["early", "late"])
def stateful(request, scripted, course, at):
    """Runs scripts that need state. The sandbox notes it only for a tool that shows that early."""
    early = [script("early", at["_start"], "CONTEXT", format="c")] * (request.param == "early")
    return lambda *scripts, **knobs: scripted(course, *early, *scripts, **knobs)


def test_registers_and_memory_between_iterations(stateful, at):
    text, copy, smear = at["text"], at["copy"], at["smear"]
    pointers = "REG_VALUE REG_RCX", "REG_VALUE REG_RSI", "REG_VALUE REG_RDI"
    journal = stateful(
        script("before", at["forwards"], *pointers),
        script("after", at["forwards"], *pointers, point="AFTER"),
        script("stored", at["backwards"], f"PTR {copy + 6}", point="AFTER", format="m"),
        script("smeared", at["overlap"], f"PTR {smear}", format="m"),
        script("loaded", at["fetch"], "REG_VALUE REG_AL", point="AFTER"),
        script("goes_on", at["forwards"], "REG_VALUE REG_RIP", point="AFTER"),
    )
    steps = [(3 - n, text + 2 * n, copy + 2 * n) for n in range(4)]
    assert (journal["before"], journal["after"]) == (steps[:-1] * 12, steps[1:] * 12)
    letters = {n: 0x40 + n for n in ROUNDS} | {13: 0}
    stored = [bytes([letters[n + k], letters[n]]) for n in ROUNDS for k in (1, 0)]
    assert journal.column("stored") == [word(each) for each in stored]
    assert journal.column("smeared") == [word(bytes([n] * k)) for n in ROUNDS for k in (1, 2, 3, 4)]
    assert bytes(journal.column("loaded")) == b"abc" * len(ROUNDS)
    assert journal.column("goes_on") == [at["forwards"], at["forwards"], at["empty"]] * len(ROUNDS)


def test_the_flags_between_iterations_are_those_of_the_last_comparison(stateful, at):
    parity, zero, arithmetic = 0x4, 0x40, 0x8D5
    journal = stateful(
        script("pairs", at["compare"], "REG_VALUE REG_RFLAGS", point="AFTER"),
        script("scan", at["scan"], "REG_VALUE REG_RFLAGS", point="AFTER"),
    )
    assert [each & zero for each in journal.column("pairs")] == ([zero] * 6 + [0]) * len(ROUNDS)
    differences_3_to_0 = [parity, 0, 0, zero | parity]
    assert [each & arithmetic for each in journal.column("scan")] == differences_3_to_0 * 12


def test_constants_and_more_than_six_arguments(scripted, course, at):
    constants = (
        "UINT32 0xfffffffe",
        "ADDRINT 0xfedcba9876543210",
        "BOOL 1",
        "UINT64 0x123456789",
        "PTR 0",
    )
    many = [f"UINT32 {n}" for n in range(28)]
    journal = scripted(
        course,
        script("few", at["update"], *constants),
        script("many", at["update"], *many, "THREAD_ID", "INST_PTR", "MEMORYWRITE_EA"),
    )
    assert journal["few"] == [(2**32 - 2, 0xFEDCBA9876543210, 1, 0x123456789, 0)] * len(ROUNDS)
    assert journal["many"] == [(*range(28), 0, at["update"], at["table"] + 8)] * len(ROUNDS)


@pytest.mark.parametrize("is_foreseen", [True, False])
def test_memory_operands(scripted, course, at, is_foreseen, monkeypatch):
    monkeypatch.setattr(_process, "_looks_at_operands", lambda _: is_foreseen)
    table = at["table"]
    operand = (
        "MEMORYOP_EA number",
        "MEMORYOP_SIZE number",
        "UINT32 detail",
        "MEMORYOP_MASKED_ON number",
    )
    journal = scripted(
        course,
        *(
            script(name, at[name], *operand, level="operand")
            for name in ("update", "local", "move", "gather", "hint", "address")
        ),
        script("active", at["gather"], "MEMORYOP_EA number", level="operand", manner=PREDICATED),
        script("list", at["gather"], "MULTI_MEMORYACCESS_EA", format="a"),
        script("sizes", at["update"], "MEMORYREAD_SIZE", "MEMORYWRITE_SIZE"),
    )
    read, updated, rounds = 1, 3, len(ROUNDS)
    assert journal["update"] == [(table + 8, 8, updated, 1)] * rounds
    assert journal["local"] == [(table + 8, 8, read, 1)] * rounds
    assert journal["move"] == [(table, 8, read, 1)] * rounds
    lanes = [(table + 24, 1), (table + 16, 0), (table + 8, 1), (table, 1)]
    assert journal["gather"] == [(address, 4, read, is_on) for address, is_on in lanes] * rounds
    assert journal.column("active") == [address for address, is_on in lanes if is_on] * rounds
    assert (
        journal["list"] == [sum(((address, 4, 0, is_on) for address, is_on in lanes), ())] * rounds
    )
    assert (journal["sizes"], journal["hint"], journal["address"]) == ([(8, 8)] * rounds, [], [])


def test_arguments_of_functions_and_system_calls(stateful, at):
    numbers = range(8)
    journal = stateful(
        script("site", at["site"], *(f"FUNCARG_CALLSITE_VALUE {n}" for n in numbers)),
        script("target", at["site"], "BRANCH_TARGET_ADDR", "BRANCH_TAKEN"),
        script(
            "entry",
            "callee",
            *(f"FUNCARG_ENTRYPOINT_VALUE {n}" for n in numbers),
            manner="RTN_InsertCall",
        ),
        script("old", at["callee"], "G_ARG0_CALLEE", "G_ARG5_CALLER", "RETURN_IP"),
        script(
            "result",
            "callee",
            "FUNCRET_EXITPOINT_VALUE",
            "G_RESULT0",
            "BRANCH_TARGET_ADDR",
            point="AFTER",
            manner="RTN_InsertCall",
        ),
        script("asks", at["failing"], "SYSCALL_NUMBER", "SYSARG_VALUE 0", "SYSARG_VALUE 4"),
        script("fails", at["failing"], "SYSRET_VALUE", "SYSRET_ERRNO", point="AFTER"),
        script("works", at["yield"], "SYSRET_VALUE", "SYSRET_ERRNO", point="AFTER"),
        script("lea", at["address"], "EXPLICIT_MEMORY_EA"),
        script("hint", at["hint"], "MEMORYREAD_EA", "MEMORYREAD_SIZE"),
    )
    assert journal["site"] == journal["entry"] == [(*range(10, 17), n) for n in ROUNDS]
    assert journal["result"] == [(100 + n, 100 + n, at["back"]) for n in ROUNDS]
    assert journal.column("lea") == [at["table"] + 4 * n + 2 for n in ROUNDS]
    same_each_round = {
        "target": (at["callee"], 1),
        "old": (10, 15, at["back"]),
        "asks": (3, 999, 14),
        "fails": (WORD, 9),
        "works": (0, 0),
        "hint": (at["table"] + 64, 64),
    }
    for tag, values in same_each_round.items():
        assert journal[tag] == [values] * len(ROUNDS), tag


def test_parts_of_registers_and_vectors(stateful, at):
    journal = stateful(
        script(
            "parts",
            at["back"],
            *(f"REG_VALUE REG_{name}" for name in ("EBX", "BX", "BH", "R15B", "SEG_FS_BASE")),
        ),
        script("before", at["vector"], "REG_CONST_REFERENCE REG_XMM3", format="v"),
        script("after", at["vector"], "REG_CONST_REFERENCE REG_XMM3", point="AFTER", format="v"),
        script("copy", at["vector"], "REG_CONST_REFERENCE REG_R15", format="v"),
    )
    table = at["table"]
    assert journal["parts"] == [
        (table, table & 0xFFFF, table >> 8 & 0xFF, n, table) for n in ROUNDS
    ]
    assert journal["before"] == journal["copy"] == [(n, 0) for n in ROUNDS]
    assert journal["after"] == [(n, n) for n in ROUNDS]


def test_safe_copy_sees_memory_as_it_was(stateful, at):
    cell = f"PTR {at['table'] + 8}"
    journal = stateful(
        script("before", at["update"], "MEMORYREAD_EA", format="m"),
        script("after", at["update"], cell, point="AFTER", format="m"),
        script("elsewhere", at["callee"], cell, "PTR 8", f"PTR {WORD - 3}", format="mmm"),
    )
    sums = [sum(ROUNDS[:n]) for n in range(len(ROUNDS) + 1)]
    assert (journal.column("before"), journal.column("after")) == (sums[:-1], sums[1:])
    assert journal["elsewhere"] == [(each, WORD, WORD) for each in sums[1:]]


@pytest.fixture(scope="module")
def truth(course, view, at):
    """The registers and the top of the stack, at each position from `late` on."""
    pcs = [pc for _, pc in view.instructions]
    positions = range(pcs.index(at["late"]), len(pcs))
    return states(
        course, positions, lambda stop: (*stop.registers, stop.read_int(stop.registers.rsp))
    )


def test_the_context_around_each_instruction_is_that_of_a_stop(stateful, truth, view, at):
    pcs = [pc for _, pc in view.instructions]
    state = "CONTEXT", "REG_VALUE REG_RSP"
    journal = stateful(
        *INSTRUCTIONS,
        script("before", "all", *state, format="cm"),
        script("after", "falls", *state, format="cm", point="AFTER"),
        script("after", "syscall", *state, format="cm", point="AFTER"),
        script("after", "leaps", *state, format="cm", point="TAKEN_BRANCH"),
        lowest=at["late"],
    )
    position, before, after = pcs.index(at["late"]) - 1, {}, {}
    for tag, _, *numbers in journal.lines:
        position += tag == "ins"
        if tag == "before":
            before.setdefault(position, tuple(numbers))
        elif tag == "after":
            after[position + 1] = tuple(numbers)
    positions = range(pcs.index(at["late"]), len(pcs))
    assert before == {each: truth[each] for each in positions}
    assert after == {each: truth[each] for each in positions[1:]}


def test_tool_registers(scripted, course, at):
    journal = scripted(
        course,
        script("count", at["odd"], "REG_REFERENCE REG_INST_G0", format="+"),
        script("value", at["update"], "REG_VALUE REG_INST_G0"),
        script("set", at["update"], "MEMORYREAD_EA", "RETURN_REGS REG_INST_G1"),
        script("kept", at["callee"], "REG_VALUE REG_INST_G1"),
    )
    assert journal.column("count") == journal.column("value") == sorted(ROUNDS)
    assert journal.column("kept") == [at["table"] + 8] * len(ROUNDS)


def test_trace_buffers_come_when_full_and_at_the_end(scripted, course, view, at):
    journal = scripted(
        course,
        script("fill", "plain", "UINT64 7 8", manner="INS_InsertFillBuffer"),
        INSTRUCTIONS[1],
        script("fill", "repeats", "UINT64 7 8", manner="INS_InsertFillBufferThen"),
    )
    assert journal["record"] == [(pc, 7, 0) for _, pc in view.instructions]
    full, rest = divmod(len(view.instructions), 4096 // 24)
    assert journal.column("full") == [4096 // 24] * full + [rest]
    moves = script(
        "fill", at["move"], "REG_VALUE REG_R15 8", manner="INS_InsertFillBufferPredicated"
    )
    assert scripted(course, moves)["record"] == [(at["move"], n, 0) for n in ROUNDS if n % 2]


@pytest.mark.parametrize("start, length", [(0, 1), (0, 300), (290, 7), (333, 1500), (2000, None)])
def test_a_window_cuts_blocks_at_its_ends(scripted, course, start, length):
    journal = scripted(course, *EVERYTHING, start=start, length=length, events="controls threads")
    view = View(course, start=start, length=length)
    assert_agrees(journal, view)
    begins, ends = journal["control"]
    assert begins[1:] == (view.instructions[0][1],) * 2
    assert journal.tags("thread", "thread_end", "fini") == ["thread", "thread_end", "fini"]
    if length:
        assert ends[1] == states(course, [start + length])[start + length][RIP]


@pytest.mark.parametrize("when", [1, 9])
def test_removing_the_instrumentation_loses_no_call(scripted, course, view, at, when):
    remove = script("remove", at["update"], "INST_PTR", format="!")
    journal = scripted(course, *EVERYTHING, remove, act="remove", when=when, events="traces")
    assert_agrees(journal, view)
    assert journal.column("formed").count(at["long_run"]) == 2


@pytest.mark.parametrize("when", [1, 9])
@pytest.mark.parametrize(
    "act, status, ending",
    [
        ("detach", 0, ["detach"]),
        ("exit_application", 5, ["prepare", "thread_end", "unload", "unload", "fini"]),
        ("exit_process", 6, []),
        ("exit", 7, []),
    ],
)
def test_a_tool_can_end_the_run(scripted, course, at, act, status, ending, when):
    leave = script("act", at["update"], "INST_PTR", format="!")
    journal = scripted(course, leave, act=act, when=when, events="threads images")
    tags = journal.tags()
    assert journal.status == status
    assert tags[tags.index("act") :] == ["act"] * when + ending
    assert journal["fini"] == [(status,)] * ("fini" in ending)
