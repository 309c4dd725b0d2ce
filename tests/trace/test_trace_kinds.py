"""What each kind of trace says, as text and as JSON Lines."""

import os

import pyarrow.parquet
import pytest
from support import build, require, run
from traced import SOURCES, Traced


def changes(rows, image):
    return [
        (row["event"], row["function"], row["kind"], row["depth"] - rows[0]["depth"])
        for row in rows
        if row["image"] == image
    ]


class TestSyscalls:
    def test_the_layout_of_one_thread(self, branches):
        assert branches.lines() == [
            f"{'getpid()':40}= {branches.info['processes'][0]['pid']}",
            f"{'exit(3)':40}= ?",
            "+++ exited with 3 +++",
        ]

    def test_signals_and_a_crash(self, tmp_path):
        lines = Traced.built(tmp_path, "flow.c", arguments=["crash"], status=139).lines(
            "-e", "kill"
        )
        assert [line.partition(" {")[0] for line in lines] == [
            "--- SIGUSR1",
            "--- SIGSEGV",
            "+++ killed by SIGSEGV +++",
        ]

    def test_a_call_that_another_thread_interrupts(self, threads):
        main, other = (f"[pid {t['tid']:5}] " for t in threads.info["processes"][0]["threads"])
        lines = threads.lines("-e", "read,write")
        assert all(line.startswith((main, other)) for line in lines)
        start = next(at for at, line in enumerate(lines) if "131072 <unfinished ...>" in line)
        assert lines[start].startswith(f'{main}write(4, "ping') and lines[start + 1].startswith(
            other
        )
        (end,) = (line for line in lines if line.endswith("= 131072") and line.startswith(main))
        assert end == f"{main + '<... write resumed>)':40}= 131072"
        assert f"{other}+++ exited with 0 +++" in lines
        assert lines[-1] == f"{main}+++ exited with 0 +++"

    def test_rows_and_the_string_limit(self, flow):
        write, ending = flow.rows("syscalls", "-e", "write", "-s", 3)[-2:]
        assert write["text"] == 'write(1, "the"..., 25) = 25'
        assert write["arguments"] == ["1", '"the"...', "25"]
        assert (write["number"], write["args"][2], write["result"]) == (1, 25, 25)
        assert (ending["event"], ending["result"]) == ("exit", 5)

    def test_leaving_calls_out(self, branches):
        assert [row["name"] for row in branches.rows("syscalls", "-e", "!getpid")] == ["exit", None]

    def test_one_process_or_thread(self, pipeline, threads):
        cat = next(p["pid"] for p in pipeline.info["processes"] if p["argv"] == ["cat"])
        everything = pipeline.rows("syscalls")
        assert pipeline.rows("syscalls", "--process", cat) == [
            row for row in everything if row["pid"] == cat
        ]
        everything = threads.rows("syscalls")
        for thread in threads.info["processes"][0]["threads"]:
            assert threads.rows("syscalls", "--thread", thread["tid"]) == [
                row for row in everything if row["tid"] == thread["tid"]
            ]

    def test_windows_add_up_to_the_whole(self, flow):
        whole = flow.rows("syscalls")
        for cut in whole[5]["position"], whole[5]["position"] + 1:
            parts = flow.rows("syscalls", "--length", cut), flow.rows("syscalls", "--start", cut)
            assert parts[0] + parts[1] == whole


@pytest.fixture(scope="module")
def all_calls(flow):
    return flow.rows("calls")


class TestCalls:
    def test_tail_calls_longjmp_and_signals(self, flow):
        seen = changes(flow.rows("calls", "--function", "work"), "flow")
        in_raise = seen[7][3]
        assert in_raise > 1
        assert seen == [
            ("enter", "work", "call", 0),
            ("enter", "jumper", "call", 1),
            ("leave", "jumper", "tail_call", 1),
            ("enter", "leaf", "tail_call", 1),
            ("leave", "leaf", "call", 1),
            ("enter", "escape", "call", 1),
            ("leave", "escape", "unwind", 1),
            ("enter", "handler", "signal", in_raise),
            ("leave", "handler", "call", in_raise),
            ("leave", "work", "call", 0),
        ]

    def test_an_exception(self, tmp_path):
        traced = Traced.built(tmp_path, "throw.cpp", "-lstdc++")
        assert changes(traced.rows("calls", "--function", "deep::relay"), "throw") == [
            ("enter", "deep::relay(int)", "call", 0),
            ("enter", "deep::fail(int)", "call", 1),
            ("leave", "deep::fail(int)", "unwind", 1),
            ("leave", "deep::relay(int)", "unwind", 0),
        ]

    def test_the_text_of_a_subtree_follows_its_tail_call(self, flow):
        lines = flow.lines("--what", "calls", "--function", "jumper")
        assert [line.split(None, 2)[2] for line in lines] == [
            "-> flow!jumper",
            "<- flow!jumper [tail call]  (1)",
            "-> flow!leaf [tail call]",
            "<- flow!leaf  (2)",
        ]

    def test_rows_nest_and_count_their_instructions(self, all_calls):
        stack = []
        for row in all_calls:
            if row["event"] == "enter":
                assert (row["depth"], row["instructions"]) == (len(stack), None)
                stack.append(row)
            else:
                entry = stack.pop()
                assert (row["depth"], row["address"]) == (len(stack), entry["address"])
                assert row["instructions"] == row["position"] - entry["position"]
        assert not stack and len(all_calls) > 600

    def test_other_threads_are_not_counted(self, threads):
        entry, leaving = threads.rows("calls", "--function", "ask", "--max-depth", 0)
        window = "--start", entry["position"], "--length", leaving["position"] - entry["position"]
        own = threads.lines("--what", "instructions", "--thread", entry["tid"], *window)
        assert leaving["instructions"] == len(own) < 1000 < window[3]

    def test_deep_recursion_stays_narrow(self, flow):
        lines = flow.lines("--what", "calls", "--function", "descend")
        depths = [int(line.split()[1]) for line in lines]
        assert (len(lines), max(depths) - min(depths)) == (602, 300)
        assert max(map(len, lines)) < 120

    def test_limits_of_depth_and_image(self, flow, all_calls):
        assert flow.rows("calls", "--max-depth", 3) == [r for r in all_calls if r["depth"] <= 3]
        in_libc = [row for row in all_calls if row["image"] == "libc.so.6"]
        assert flow.rows("calls", "--image", "libc") == in_libc != []

    def test_a_window_inside_a_subtree(self, flow, all_calls):
        first = next(row["position"] for row in all_calls if row["function"] == "leaf") + 1
        window = "--start", first, "--length", 2
        lines = flow.lines("--what", "calls", "--function", "work", *window)
        assert [line.split(None, 2)[2] for line in lines] == [
            "-> flow!work [already running]",
            "-> flow!leaf [already running]",
            "<- flow!leaf  (1)",
            "<- flow!work [still running]  (2)",
        ]

    def test_a_waiting_thread_at_the_end_of_a_window(self, threads):
        whole = threads.rows("calls")
        entry = next(row for row in whole if row["function"] == "ask")
        end = next(row["position"] for row in whole if row["function"] == "count_to") + 1000
        leaving = threads.rows("calls", "--function", "ask", "--length", end)[-1]
        window = "--start", entry["position"], "--length", end - entry["position"]
        own = threads.lines("--what", "instructions", "--thread", entry["tid"], *window)
        assert (leaving["kind"], leaving["instructions"]) == ("cut", len(own))


class TestExecution:
    def test_instructions(self, branches):
        rows, labels = branches.rows("instructions"), branches.addresses()
        assert [row["position"] for row in rows] == list(range(branches.info["instructions"]))
        (call,) = (row for row in rows if row["pc"] == labels["call_register"])
        assert (call["mnemonic"], call["operands"], call["bytes"]) == ("call", "rbx", "ffd3")
        line = branches.lines("--what", "instructions")[call["position"] + 2]
        assert line.split(None, 3) == [
            str(call["position"] + 2),
            hex(call["pc"] + 2),
            "branches!call_register+0x2",
            f"mov qword ptr [rip + {labels['target'] - call['pc'] - 9:#x}], rbx",
        ]

    def test_blocks_tile_the_run(self, branches):
        pcs, position = [row["pc"] for row in branches.rows("instructions")], 0
        lines = branches.lines("--what", "blocks")
        for block, line in zip(branches.rows("blocks"), lines, strict=True):
            assert (block["position"], block["pc"]) == (position, pcs[position])
            assert line.split()[3:6:2] == [str(block["instructions"]), str(block["size"])]
            position += block["instructions"]
        assert position == len(pcs)

    def test_memory_with_variables_and_lines(self, flow):
        words = "--function", "leaf", "--lines"
        store, load = flow.rows("memory", *words)
        source = SOURCES / "flow.c"
        line = 1 + source.read_text().splitlines().index("    table[2] = 7;")
        fields = "is_write", "size", "variable", "variable_offset", "file", "line"
        assert [store[name] for name in fields] == [True, 8, "table", 16, str(source), line]
        assert [load[name] for name in fields[:4]] == [False, 8, None, 0]
        assert flow.lines("--what", "memory", *words)[0].split()[2:] == [
            *("flow!leaf", "write", hex(store["address"]), "8", "table+0x10"),
            *(";", f"{source}:{line}"),
        ]

    def test_a_separate_debug_file(self, tmp_path):
        program = build(SOURCES / "flow.c", tmp_path, "-Wl,--build-id=0xabcdef0123456789")
        debug = tmp_path / "debug/.build-id/ab/cdef0123456789.debug"
        debug.parent.mkdir(parents=True)
        run(require("objcopy"), "--only-keep-debug", program, debug, cwd=tmp_path)
        run(require("objcopy"), "--strip-all", program, cwd=tmp_path)
        traced = Traced(tmp_path, program, status=5)
        words = "calls", "--image", "flow"
        assert "leaf" not in {row["function"] for row in traced.rows(*words)}
        assert "leaf" in {
            row["function"] for row in traced.rows(*words, "--debug-dir", debug.parents[2])
        }


def test_names_are_escaped_in_every_format(tmp_path):
    image, symbol = os.fsdecode(b"i\x1b[2J\xff"), 's\n\x1b[2J%d"é'
    escaped_image, escaped = r"i\x1b[2J\xff", r's\n\x1b[2J%d"é'
    program = build(SOURCES / "branches.S", tmp_path)
    renames = f"--redefine-sym=return_plain={symbol}", f"--redefine-sym=target={symbol}\udcff"
    run(require("objcopy"), *renames, program, image, cwd=tmp_path)
    traced = Traced(tmp_path, tmp_path / image, status=3)
    for what in "calls", "blocks", "instructions", "memory":
        lines = traced.lines("--what", what)
        assert all(line.isprintable() and line.split()[0].isdigit() for line in lines)
        assert any(f"{escaped_image}!{escaped}" in line for line in lines)
    (variable,) = {row["variable"] for row in traced.rows("memory")} - {None}
    assert variable.startswith(escaped) and variable.isprintable()
    table = pyarrow.parquet.read_table(traced.file("a.parquet", "--what", "calls"))
    assert escaped in table["function"].to_pylist()
    timeline = traced.file("a.pftrace", "--what", "calls").read_bytes()
    assert escaped.encode() in timeline and b"\x1b[2J" not in timeline
