"""What a replay cannot allow is refused by name, and a tool's crash is called that."""

import signal

import pytest
from pintools.plugin_view import View
from pintools.scripting import EVERYTHING, HERE, SHORT_TURNS, STATIC, Journal, assert_agrees, script
from support import RECORDING

import replay
from pinballs import Reader, Writer, records
from pintools_compat import _running
from replay.cli import main

AFTER = {"point": "AFTER"}
IN_TRACE = {"manner": "RTN_InsertCall", "level": "late_rtn"}
REFUSED = [
    ("update", ["REG_REFERENCE REG_RAX"], {}, "cannot change.*\nuse IARG_REG_VALUE"),
    ("update", ["RETURN_REGS REG_RAX"], {}, "IARG_RETURN_REGS: .*PIN_ClaimToolRegister"),
    ("update", ["REG_VALUE REG_XMM0"], {}, "IARG_REG_VALUE .*\nuse IARG_REG_CONST_REFERENCE"),
    ("update", ["REG_VALUE 0"], {}, "no register\n.*REG_valid"),
    ("update", ["MEMORYREAD_EA"], AFTER, "IARG_MEMORYREAD_EA .*only at IPOINT_BEFORE\nsave it"),
    ("update", ["MEMORYREAD2_EA"], {}, "no second load\ntest INS_HasMemoryRead2"),
    ("update", ["MEMORYOP_EA 1"], {}, "operand 1 .*which has 1\nINS_MemoryOperandCount"),
    ("update", ["BRANCH_TARGET_ADDR"], {}, "no branch.*\ntest INS_IsControlFlow"),
    ("update", ["FIRST_REP_ITERATION"], {}, "does not repeat\ntest INS_HasRealRep"),
    ("update", ["SYSARG_VALUE 6"], {}, "the arguments 0 to 5"),
    ("update", ["INST_PTR"] * 32, {}, "at most 32 arguments"),
    ("update", ["INST_PTR 0"], {}, "where an IARG kind belongs"),
    ("update", [], {"point": "TAKEN_BRANCH"}, "\ntest INS_IsValidForIpointTakenBranch"),
    ("update", [], {"manner": "INS_InsertThenCall"}, "no If call before it"),
    ("update", ["UINT64 0 17"], {"manner": "INS_InsertFillBuffer"}, "does not fit a record of 24"),
    ("update", [], IN_TRACE, "only in an IMG or RTN callback"),
    ("odd", ["MEMORYREAD_EA"], {}, "reads no memory\ntest INS_IsMemoryRead"),
    ("odd", ["MEMORYWRITE_SIZE"], {}, "writes no memory\ntest INS_IsMemoryWrite"),
    ("odd", ["EXPLICIT_MEMORY_EA"], {}, "no explicit memory operand"),
    ("site", [], AFTER, "no fall-through\ntest INS_IsValidForIpointAfter"),
]  # fmt: skip


@pytest.mark.parametrize("label, arguments, options, message", REFUSED)
def test_a_wrong_insertion_is_refused(scripted, course, at, label, arguments, options, message):
    with pytest.raises(replay.PinballError, match=f"(?s)scripted.so cannot go on.*{message}"):
        scripted(course, script("wrong", at[label], *arguments, **options))


IN_TOOL = r".*\nin .* at .*scripted.cpp:\d+"
MISDEEDS = {
    "set": ("CONTEXT", "PIN_SetContextReg: a replay cannot change"),
    "wide": ("CONTEXT", "\nuse PIN_GetContextRegval"),
    "insert": ("INST_PTR", "outside the callback for that code"),
    "invalid": ("INST_PTR", "INS_Address was given an invalid INS\ntest it with INS_Valid"),
    "follow": ("MEMORYREAD_EA", f"crashed with SIGSEGV at the address {IN_TOOL}.*PIN_SafeCopy"),
    "jump": ("PTR 16", "crashed with SIGSEGV at the address 0x10,"),
    "abort": ("INST_PTR", f"crashed with SIGABRT{IN_TOOL}"),
    "throw": ("INST_PTR", f"crashed with SIGABRT{IN_TOOL}"),
    "overflow": ("INST_PTR", "crashed with SIGSEGV.*\nin Recurse"),
}


@pytest.mark.parametrize("act, when", [*((act, 9) for act in MISDEEDS), ("follow", 1)])
def test_a_misdeed_is_reported_with_its_place(scripted, course, at, act, when):
    argument, message = MISDEEDS[act]
    position = course.stops("at_address", at["update"], lambda stop: stop.position)[when - 1]
    with pytest.raises(replay.PinballError, match=f"(?s)scripted.so.*{message}") as caught:
        scripted(course, script("act", at["update"], argument, format="!"), act=act, when=when)
    text = str(caught.value)
    assert f"_start+{at['update'] - at['_start']:#x} at position {position:,}" in text
    assert ("PIN_SafeCopy" in text) == (act == "follow")


def test_a_tool_that_is_killed(scripted, course, at):
    with pytest.raises(replay.PinballError, match="scripted.so was killed by SIGKILL"):
        scripted(course, script("act", at["update"], "INST_PTR", format="!"), act="kill")


def test_a_closed_pipe_ends_the_run_quietly(scripted, course, at):
    journal = scripted(course, script("act", at["update"], "INST_PTR", format="!"), act="pipe")
    assert journal.status == 128 + signal.SIGPIPE


def test_a_tool_that_never_starts_the_program(scripted, course):
    with pytest.raises(replay.UsageError, match="status 9 before it called PIN_StartProgram"):
        scripted(course, unknown=1)


def test_a_file_that_is_no_tool(course, studio):
    for path, message in (studio.library(), "no function main"), (course.path, "pintool build"):
        with pytest.raises(replay.PinballError, match=message):
            _running.run(str(course.path), str(path), pid=course.pids[0])


def test_a_cut_off_pinball_gives_the_result_so_far(scripted, studio, tmp_path, capfd):
    whole = studio.record(str(HERE / "worker.c"), "together", cflags=STATIC, flags=SHORT_TURNS)
    path, position = tmp_path / RECORDING, 0
    start, end = (whole.info["instructions"] - each for each in (9000, 5000))
    with Reader(whole.path) as reader, open(path, "wb") as file:
        writer, rest = Writer(file), reader.records()
        while position < end:
            writer.write(record := next(rest))
            position += record.instructions if isinstance(record, records.Steps) else 0
        writer.flush()
    options = "-t", scripted.tool, "--start", start, "--", *scripted.knobs(*EVERYTHING)
    assert main([str(word) for word in ("pintool", "run", path, *options)]) == 125
    assert "incomplete" in capfd.readouterr().err
    journal = Journal(scripted.log)
    assert_agrees(journal, View(whole, start=start, length=position - start))
    assert journal["fini"] == [(0,)]
