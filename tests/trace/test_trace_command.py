"""The options, errors and output files of `pinball trace`."""

import ast
import bz2
import gzip
import json
import lzma
import os
import pty
from pathlib import Path

import pytest
import zstandard
from support import PINBALL, RECORDING, finish, pinball, require, start
from traced import Traced

import replay
import replay.tracers


def test_the_tracers_use_only_the_public_interface():
    used = set()
    for path in Path(replay.tracers.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Attribute):
                owner = ast.unparse(node.value)
                assert owner in ("self", "super()") or not node.attr.startswith("_"), (
                    f"{path}:{node.lineno}"
                )
                used |= {f"replay.{node.attr}"} if owner == "replay" else set()
    ours = {name for name in used if name.startswith(("replay.", "pinballs"))}
    outside = {name for name in ours if not name.startswith("replay.tracers")}
    assert "replay.Plugin" in outside
    assert outside <= {f"replay.{name}" for name in replay.__all__}


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--start 1G", "smaller --start"),
        ("--process 1", "pinball info"),
        ("--thread 1", "pinball info"),
        ("--what memory --format perfetto", "--what syscalls or calls"),
        ("--what calls --format champsim", "--what instructions"),
        ("--what calls --function retrun_plain", "return_plain"),
        ("--what memory --image brunches", "branches"),
        ("--max-depth 1", "--what calls"),
        ("--what calls --format perfetto --lines", "--format text"),
        ("-e read,opnat", "did you mean openat"),
        (f"-o ./{RECORDING}", "another name"),
    ],
)
def test_a_usage_error_names_the_next_step_and_changes_no_file(branches, words, advice):
    kept, recording = branches.folder / "kept", branches.path.read_bytes()
    kept.write_text("earlier")
    result = branches.trace("-o", kept, *words.split(), status=2)
    assert result.stderr.startswith(b"pinball: ") and advice.encode() in result.stderr
    assert (kept.read_text(), branches.path.read_bytes()) == ("earlier", recording)


def test_a_binary_format_is_kept_from_a_terminal(branches):
    ours, theirs = pty.openpty()
    with open(ours), open(theirs):
        result = branches.trace("--format", "parquet", stdout=theirs, status=2)
    assert b"-o trace.parquet" in result.stderr


def test_a_failed_start_leaves_the_output_alone(branches, tmp_path):
    (tmp_path / "short.pinball").write_bytes(branches.path.read_bytes()[:40])
    (tmp_path / "kept.parquet").write_text("earlier")
    for name in "kept.parquet", "new.gz":
        pinball("trace", "short.pinball", "-o", name, cwd=tmp_path, status=125)
    assert (tmp_path / "kept.parquet").read_text() == "earlier"
    assert not (tmp_path / "new.gz").exists()


@pytest.mark.parametrize(
    "words", ["-o /dev/full", "-o /dev/full --format parquet --what memory", "-o no/folder"]
)
def test_a_file_that_cannot_be_written(flow, words):
    message = flow.trace(*words.split(), status=125).stderr.decode()
    assert message.startswith("pinball: cannot write") and len(message.splitlines()) == 2


def test_a_missing_pyarrow_is_explained(branches):
    (branches.folder / "hidden").mkdir()
    (branches.folder / "hidden" / "pyarrow.py").write_text("raise ImportError('not installed')")
    result = branches.trace("-o", "none.parquet", env={"PYTHONPATH": "hidden"}, status=125)
    assert b"pinball-replay[parquet]" in result.stderr and b"Traceback" not in result.stderr


def test_a_reader_that_leaves_ends_the_trace_quietly(flow):
    with start(PINBALL, "trace", RECORDING, "--what", "instructions", cwd=flow.folder) as tracer:
        assert tracer.stdout.readline().split()[0] == b"0"
        tracer.stdout.close()
        result = finish(tracer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_compression_by_suffix_is_reproducible(branches):
    plain = branches.trace("--what", "instructions", "--json").stdout
    readers = {"gz": gzip.open, "xz": lzma.open, "bz2": bz2.open, "zst": zstandard.open}
    for suffix, reader in readers.items():
        (branches.folder / f"a.jsonl.{suffix}").write_bytes(bytes(100_000))
        with reader(branches.file(f"a.jsonl.{suffix}", "--what", "instructions")) as file:
            assert file.read() == plain
    first = (branches.folder / "a.jsonl.gz").read_bytes()
    assert first[4:8] == bytes(4), "the header holds a time"
    assert branches.file("b.jsonl.gz", "--what", "instructions").read_bytes() == first


@pytest.fixture(scope="module")
def cut_off(tmp_path_factory):
    """Its end is lost, and with it the last of many megabytes that the program read."""
    command = require("dd"), "if=/dev/urandom", "of=/dev/null", "bs=64K", "count=384"
    traced = Traced(tmp_path_factory.mktemp("cut"), *command)
    os.truncate(traced.path, traced.path.stat().st_size * 3 // 4)
    return traced


def test_a_cut_off_pinball_gives_a_valid_file_and_then_the_error(cut_off):
    result = cut_off.trace("-o", "cut.jsonl.gz", "-e", "read", status=125)
    assert RECORDING.encode() in result.stderr
    with gzip.open(cut_off.folder / "cut.jsonl.gz") as file:
        assert sum(json.loads(line)["result"] or 0 for line in file) > 8 << 20


def test_the_replay_ends_with_the_window(cut_off):
    rows = cut_off.rows("instructions", "--start", "1k", "--length", 3)
    assert [row["position"] for row in rows] == [1000, 1001, 1002]


def test_a_window_applies_to_each_process(pipeline):
    lengths = {process["pid"]: process["instructions"] for process in pipeline.info["processes"]}
    for first in 10, min(lengths.values()) - 2, min(lengths.values()):
        rows = pipeline.rows("instructions", "--start", first, "--length", 5)
        assert sorted((row["pid"], row["position"]) for row in rows) == [
            (pid, position)
            for pid, length in sorted(lengths.items())
            for position in range(first, min(first + 5, length))
        ]


def test_an_empty_trace_is_remarked_on(branches):
    result = branches.trace("--what", "memory", "--length", 1)
    assert result.stdout == b"" and b"has no accesses" in result.stderr
