"""`pinball debug` and `pinball gdbserver`, driven by real gdb."""

import os
import pty
import re
import signal
import subprocess

import pytest
from gdb.harness import (
    END_OF_HISTORY,
    ENVIRONMENT,
    PLAIN,
    SOURCES,
    answers,
    debug,
    expect,
    gdb,
    line_of,
    read_until,
    recorded,
    script,
    survivors,
)
from support import PINBALL, RECORDING, build, finish, info, pinball, record, require, run, start

THREE, FOUR, LAST = (line_of("walk.c", mark) for mark in ("three", "four", "last"))
STORE = line_of("threads.c", "store")


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("walk"), "walk.c", arguments=["crash"], status=139)


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    library = build(SOURCES / "late.c", folder, "-O0", "-shared", "-fPIC")
    # The loader's name for it is not its real path.
    link = folder / "liblate.so"
    link.symlink_to(library)
    recorded(folder, "threads.c", f'-DLIBRARY="{link}"')
    link.unlink()
    library.write_text("rebuilt")
    return folder


def test_from_a_crash_back_to_its_cause(walk):
    parts = expect(
        walk,
        ("continue", "first words.*received signal SIGUSR1"),
        ("print $_siginfo.si_signo", "= 10"),
        ("continue", f"received signal SIGSEGV.*walk.c:{LAST}"),
        ("print $_siginfo._sifields._sigfault.si_addr", "0x0"),
        ("continue", f"killed by SIGSEGV.*({END_OF_HISTORY})"),
        ("watch -l table.pointer", "Hardware watchpoint"),
        ("reverse-continue", r"New value = .*<target>.*scribble \(slot=40\)"),
        ("delete", ""),
        ("handle SIGUSR1 nostop noprint", ""),
        ("reverse-continue", f"({END_OF_HISTORY}).*_start"),
        ("continue", "received signal SIGSEGV"),
    )
    assert "".join(parts).count("first words") == 1


def test_every_reverse_command(walk):
    expect(
        walk,
        (f"tbreak walk.c:{FOUR}", ""),
        ("continue", f"walk.c:{FOUR}"),
        ("set $four = $pc", ""),
        ("next", f"{FOUR + 1}\t"),
        ("reverse-next", f"{FOUR}\t"),
        ("print $pc == $four", "= 1"),
        ("stepi 2", r"square \("),
        ("reverse-stepi 2", f"{FOUR}\t"),
        ("nexti 2", ""),
        ("reverse-nexti 2", ""),
        ("print $pc == $four", "= 1"),
        ("reverse-step", ""),
        ("reverse-step", ""),
        ("frame", r"square \(n=3\)"),
        ("reverse-finish", f"main .*walk.c:{THREE}"),
        ("break square", ""),
        ("set exec-direction reverse", ""),
        ("continue", r"square \(n=9\)"),
        ("continue", r"square \(n=8\)"),
        ("set exec-direction forward", ""),
        ("finish", "Value returned is .* = 64"),
        ("delete", ""),
        ("tbreak fflush", ""),
        ("reverse-continue", "fflush"),
        ("reverse-finish", r"main .*fflush\(stdout\)"),
        ("next", r"for \("),
        ("reverse-next", "fflush"),
        ("reverse-next", r'puts\("first words"\)'),
    )


def test_conditions_and_watchpoints_of_every_kind(walk):
    expect(
        walk,
        ("break square if total > 80000 && n == 7", ""),
        ("continue", r"square \(n=7\)"),
        ("print total", "= 80176"),
        ("continue", r"square \(n=7\)"),
        ("reverse-continue", r"square \(n=7\)"),
        ("print total", "= 80176"),
        ("delete", ""),
        ("watch table", "Hardware watchpoint"),
        ("continue", "New value = .*<repeats 33 times>, 25,"),
        ("delete", ""),
        ("handle SIGUSR1 nostop noprint", ""),
        ("rwatch table.pointer", ""),
        ("continue", f"read watchpoint.*walk.c:{LAST}"),
        ("delete", ""),
        ("awatch caught", ""),
        ("reverse-continue", r"Old value = 10\s+New value = 0.*on_signal \(number=10\)"),
    )


def test_breakpoints_in_the_vdso_and_at_the_start_of_a_handler(walk):
    expect(
        walk,
        ("break __vdso_clock_gettime", "Breakpoint 1 at"),
        ("continue", "Breakpoint 1"),
        ("backtrace", "clock_gettime.* main "),
        ("break *on_signal", ""),
        ("continue", "SIGUSR1"),
        ("continue", "Breakpoint 2, on_signal"),
        ("backtrace", "<signal handler called>.* main "),
    )


def test_changes_are_refused_and_the_session_goes_on(walk):
    expect(
        walk,
        (f"tbreak walk.c:{THREE}", ""),
        ("continue", ""),
        ("set $here = $pc", ""),
        ("set var total = 1", "a replay cannot be changed"),
        ("set var $rbx = 12345", "a replay cannot be changed"),
        ("call square(2)", "Cannot call functions"),
        (f"jump {LAST}", "a replay cannot be changed"),
        ("signal SIGUSR2", "only the signals that the recording got"),
        ("print $pc == $here && total == 85500 && $rbx != 12345", "= 1"),
        ("next", f"{FOUR}\t"),
    )


def test_when_goto_and_run(walk):
    end = info(cwd=walk)["instructions"]
    expect(
        walk,
        ("when", f"position 0 of {end}"),
        ("goto end", f"before SIGSEGV.*walk.c:{LAST}"),
        ("info sharedlibrary", "libc.so"),
        (f"monitor goto {end - 20000}", f"position {end - 20000} "),
        ("backtrace", r"main \(.*walk.c:3[45]\n$"),
        ("stepi 7", ""),
        ("monitor when", f"position {end - 19993} "),
        ("goto 1e12", "outside this program"),
        ("monitor goto soon", "not a count"),
        ("monitor wen", "did you mean when"),
        ("monitor checkpoints", r"\d+ checkpoints? in .* of at most 50.0 MB.*position 0\n"),
        ("monitor help", "monitor goto POSITION"),
        ("start", r"Temporary breakpoint \d, main"),
        ("print total", "= 0"),
        options=["--checkpoint-memory", "50M"],
    )


def test_registers(tmp_path):
    with open("/proc/cpuinfo") as cpu:
        has_avx = " avx " in cpu.read()
    recorded(tmp_path, "registers.S", *["-DAVX"] * has_avx)
    reads_xml = b"--with-expat" in run(gdb(), "--configuration", cwd=tmp_path).stdout
    upper = [("print $ymm9.v8_int32", "{1, 2, 3, 4, 5, 6, 7, 8}")] * (has_avx and reads_xml)
    expect(
        tmp_path,
        ("continue", "exits with status 0"),
        ("print/x $ftag", "0xffff"),
        ("break loaded", ""),
        ("reverse-continue", "loaded"),
        ("print/x $r12", "0x1122334455667788"),
        ("print $eflags", " CF "),
        ("print/x $gs_base", "0x12340000"),
        ("print $orig_rax", "= -1"),
        ("info float", r"R7: Valid .* \+1 .*R6: Zero .*=>R5: Valid .*\+3.14159.*R4: Empty"),
        ("print/x $ftag", "0x13ff"),
        ("print $xmm3.v4_int32", "{1, 2, 3, 4}"),
        ("print $mxcsr", r"\[ IM DM ZM OM UM PM \]"),
        *upper,
    )


def each_thread(expression, *values):
    """From the oldest thread."""
    pattern = r"\s+".join(rf"\$\d+ = {value}" for value in values)
    return f"thread apply all -ascending -q -s print {expression}", rf"^{pattern}\s*$"


def test_thread_local_variables_and_a_library_that_is_loaded_later(threads):
    expect(
        threads,
        ("set breakpoint pending on", ""),
        ("tbreak remember if value == 1000", "pending"),
        ("continue", r"remember \(value=1000\) at .*late.c"),
        ("break ready", ""),
        ("continue", "Thread 1 hit"),
        each_thread("mine", 1, 100, 200),
        each_thread("odd", *["120 'x'"] * 3),
        each_thread("(int)errno", r"\d+", 41, 42),
        each_thread("remembered", 1000, 2000),  # the first thread has never used it
    )


def test_thread_local_variables_of_a_static_program(tmp_path):
    expect(
        recorded(tmp_path, "threads.c", "-static"),
        ("break ready", ""),
        ("continue", ""),
        each_thread("mine", 1, 100, 200),
        each_thread("(int)errno", r"\d+", 41, 42),
    )


def test_both_directions_meet_the_same_stores_of_the_threads(threads):
    commands = f"break {STORE}", *["continue"] * 7, *["reverse-continue"] * 7
    stops = [
        re.search(rf"work \(argument=0x(\d)|{END_OF_HISTORY}", part)[1]
        for part in debug(threads, *commands)[2:]
    ]
    assert sorted(stops[:6]) == list("111222") and stops[6] is None
    assert stops[7:] == [*reversed(stops[:6]), None]


def test_no_hit_is_lost_where_threads_take_short_turns(tmp_path):
    """gdb steps over each hit that it ignores, and the other thread often runs in that step."""
    program = build(SOURCES / "turns.c", tmp_path, "-O0")
    record(program, cwd=tmp_path)
    expect(
        tmp_path,
        ("break *resumed", ""),
        ("ignore 1 1000", ""),
        ("continue", END_OF_HISTORY),
        ("info breakpoints", "hit 20 times"),
        ("reverse-continue", END_OF_HISTORY),
        ("info breakpoints", "hit 40 times"),
    )


def test_stepping_keeps_to_the_chosen_thread(threads):
    expect(
        threads,
        (f"break {STORE} if id == 2 && round == 2", ""),
        ("continue", "Thread 2 hit"),
        ("delete", ""),
        ("set $store = $pc", ""),
        ("next", f"{STORE + 1}\t"),
        ("next", f"{STORE - 1}\t"),
        ("reverse-next", f"{STORE + 1}\t"),
        ("info threads", ""),
        ("thread apply 3 print *(long *)$sp", ""),  # so gdb has looked at another last
        ("reverse-next", f"^{STORE}\t"),
        ("print $pc == $store && $_thread == 2", "= 1"),
        ("break *$store", ""),
        ("goto begin", "_start"),
        ("info threads", r"Frame\s+\* 1 [^\n]*\n$"),
    )


def test_the_crashed_process_is_chosen_and_another_can_be(tmp_path):
    program = build(SOURCES / "walk.c", tmp_path, "-O0")
    record("/bin/sh", "-c", f"{program}; {program} crash; true", cwd=tmp_path)
    _, passing, crashing = info(cwd=tmp_path)["processes"]
    before = expect(tmp_path, ("frame", f"walk.c:{LAST}"), options=["--at-failure"])[0]
    assert f"process {crashing['pid']} (walk), which crashed" in before
    assert "killed by SIGSEGV" in before and before.count("first words") == 1
    position = passing["instructions"] - 30000
    expect(
        tmp_path,
        ("when", f"position {position} "),
        ("backtrace", r"main \(argc=1"),
        options=["--process", passing["pid"], "--start", position],
    )


def test_separate_debug_files(tmp_path):
    program = build(SOURCES / "walk.c", tmp_path, "-O0", "-Wl,--build-id")
    (tmp_path / "symbols").mkdir()
    separate = tmp_path / "symbols" / "any-name"
    subprocess.run([require("objcopy"), "--only-keep-debug", program, separate], check=True)
    subprocess.run([require("strip"), program], check=True)
    record(program, "crash", cwd=tmp_path, status=139)
    found = "frame", f"main .*walk.c:{LAST}.*return \\*table.pointer"
    expect(tmp_path, ("frame", r"in \?\? "), options=["--at-failure"])
    expect(tmp_path, found, options=["--at-failure", "--debug-dir", "symbols"])
    separate.rename(f"{program}.debug")
    expect(tmp_path, found, options=["--at-failure"])


def test_no_script_of_the_pinball_is_loaded(tmp_path):
    (tmp_path / "walk-gdb.gdb").write_text("echo a script has run\\n\n")
    program = build(SOURCES / "walk.c", tmp_path, str(SOURCES / "script.s"))
    record(program, cwd=tmp_path, status=7)
    commands = (
        f"target extended-remote | {PINBALL} gdbserver {RECORDING}",
        "tbreak main",
        "continue",
    )
    trusting = "-iex", "set auto-load safe-path /", "-iex", "set remotetimeout 60"
    result = run(gdb(), *trusting, *script(commands), cwd=tmp_path, stderr=subprocess.STDOUT)
    assert "main (" in answers(result, commands)[-1]
    assert b"a script has run" not in result.stdout
    assert b"a script has run" in run(gdb(), *trusting, *script([]), program, cwd=tmp_path).stdout


def test_an_editor_on_a_port(walk):
    with start(PINBALL, "gdbserver", RECORDING, "--port", 0, cwd=walk) as server:
        hint = read_until(server.stderr.fileno(), rb"connect with.*\n")
        address = re.search(rb"target extended-remote (127\.0\.0\.1:\d+)", hint)[1].decode()
        commands = [
            "-gdb-set remotetimeout 60",
            f"-target-select remote {address}",
            f"-break-insert walk.c:{FOUR}",
            "-exec-continue",
            "-exec-next --reverse",
            "-data-evaluate-expression total",
            "-gdb-exit",
        ]
        typed = "".join(f"{command}\n" for command in commands).encode()
        said = run(gdb(), *PLAIN, "--interpreter=mi", cwd=walk, stdin=typed, env=ENVIRONMENT).stdout
        assert finish(server).returncode == 0
    assert b'@"first words\\n"' in said and b'^done,value="85500"' in said, said
    assert re.search(rb'\*stopped,reason="end-stepping-range".*line="%d"' % THREE, said), said


def test_ctrl_c_reaches_only_gdb(tmp_path):
    recorded(tmp_path, "long.c", "-O2")
    terminal, far = pty.openpty()
    words = PINBALL, "debug", RECORDING, "--gdb", gdb(), "--", *PLAIN, "-ex", "set confirm off"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), far)
    with start(*words, cwd=tmp_path, env={**ENVIRONMENT, "TERM": "dumb"}, **streams) as process:
        # This makes the loop take hours.
        os.write(terminal, b"break %d if counter == -1\ncontinue\n" % line_of("long.c", "count"))
        read_until(terminal, rb"begun")
        os.write(terminal, b"\x03")
        read_until(terminal, rb"received signal SIGINT.*\(gdb\) ")
        os.write(terminal, b"when\n")
        read_until(terminal, rb"position \d+ of")
        os.write(terminal, b"quit 3\n")
        assert process.wait(60) == 3
    os.close(terminal)
    os.close(far)
    assert survivors(process.pid) == []


def test_ending_pinball_ends_gdb_and_leaves_no_file(walk, tmp_path):
    words = PINBALL, "debug", walk / RECORDING, "--gdb", gdb(), "--", *PLAIN, "-ex", "when"
    with start(*words, cwd=tmp_path, env={**ENVIRONMENT, "TMPDIR": str(tmp_path)}) as process:
        read_until(process.stdout.fileno(), rb"\(gdb\) ")
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert survivors(process.pid) == [] and list(tmp_path.glob("pinball-*")) == []


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["debug", RECORDING, "--gdb", "no-such-gdb"], 125, "apt install gdb"),
        (["gdbserver", "missing.pinball"], 125, "missing.pinball"),
        (["gdbserver", RECORDING, "--process", 1], 2, "has no process 1"),
        (["gdbserver", RECORDING, "--start", "1G"], 2, "outside this program"),
        (["gdbserver", RECORDING, "--port", 70000], 2, "not a port number"),
        (["gdbserver", RECORDING, "--checkpoint-memory", "lots"], 2, "not a size"),
    ],
)
def test_mistakes_are_explained(walk, words, status, message):
    errors = pinball(*words, cwd=walk, status=status).stderr.decode()
    assert message in errors and "Traceback" not in errors
