"""The pinball command as a user meets it: what it keeps, what it reports, and bad input."""

import os
import re
import shutil
import socket
import stat
import struct
from pathlib import Path

import pytest
from support import (
    PINBALL,
    PROGRAMS,
    RECORDING,
    Result,
    assert_replays,
    build,
    describe,
    finish,
    info,
    pinball,
    record,
    roundtrip,
    run,
    start,
)

FIXTURES = PROGRAMS / "fixtures"
COMMANDS = ["record", "replay", "info", "verify", "doctor"]
EM_AARCH64 = 183


def assert_one_message(result: Result, *mentions: str) -> None:
    """One line from the tool, perhaps with indented advice, that matches each pattern."""
    text = result.stderr.decode()
    assert result.stdout == b"", describe(result)
    assert re.fullmatch(r"pinball: .+\n(\s.*\n)*", text), describe(result)
    for pattern in mentions:
        assert re.search(pattern, text, re.IGNORECASE), describe(result)


def said_by_the_tool(result: Result) -> str:
    assert b"Traceback" not in result.stderr, describe(result)
    return "\n".join(re.findall(r"^pinball: .*(?:\n[ \t].*)*", result.stderr.decode(), re.M))


def write_executable(path: Path, contents: bytes) -> None:
    path.write_bytes(contents)
    path.chmod(0o755)


def i386_program() -> bytes:
    """A whole 32-bit program that exits with 0, so that no 32-bit toolchain is needed."""
    base, entry = 0x8048000, 52 + 32
    code = b"\x31\xdb\x31\xc0\x40\xcd\x80"
    size = entry + len(code)
    header = struct.pack(
        "<16s2H5I6H", b"\x7fELF\1\1\1", 2, 3, 1, base + entry, 52, 0, 0, 52, 32, 1, 0, 0, 0
    )
    return header + struct.pack("<8I", 1, 0, base, base, size, size, 5, 4096) + code


class Family:
    """A recording of fixtures/family.c, whose program has been deleted."""

    def __init__(self, directory: Path) -> None:
        program = build(FIXTURES / "family.c", directory)
        self.stdout = record("./family", "an argument", cwd=directory).stdout
        program.unlink()
        self.directory = directory
        self.recording = directory / RECORDING
        self.parent, *self.threads, self.child = map(int, re.findall(rb"\d+", self.stdout))


@pytest.fixture(scope="module")
def family(tmp_path_factory: pytest.TempPathFactory) -> Family:
    return Family(tmp_path_factory.mktemp("family"))


class TestUsage:
    def test_help_lists_the_commands(self, tmp_path: Path) -> None:
        text = pinball("--help", cwd=tmp_path).stdout.decode()
        assert [command for command in COMMANDS if command not in text] == []

    @pytest.mark.parametrize("command", COMMANDS)
    def test_each_command_has_help(self, command: str, tmp_path: Path) -> None:
        assert f"pinball {command}" in pinball(command, "--help", cwd=tmp_path).stdout.decode()

    @pytest.mark.parametrize(
        "line",
        [
            "frobnicate",
            "record",
            "replay",
            "record --cpu z80 -- true",
            "record --slice many -- true",
            "record --slice 0 -- true",
        ],
    )
    def test_usage_error(self, line: str, tmp_path: Path) -> None:
        result = pinball(*line.split(), cwd=tmp_path, status=2)
        assert result.stdout == b""
        assert result.stderr
        assert b"Traceback" not in result.stderr

    def test_unknown_plugin(self, family: Family) -> None:
        result = pinball(
            "replay", RECORDING, "--plugin", "nonsense", cwd=family.directory, status=2
        )
        assert "nonsense" in said_by_the_tool(result)

    @pytest.mark.parametrize("count", ["10M", "1e9", "1_000"])
    def test_counts_may_be_abbreviated(self, count: str, tmp_path: Path) -> None:
        assert record("echo", "hi", cwd=tmp_path, flags=["--slice", count]).stdout == b"hi\n"

    def test_doctor(self, tmp_path: Path) -> None:
        assert b"ptrace" in pinball("doctor", cwd=tmp_path).stdout


class TestBadInput:
    @pytest.mark.parametrize("program", ["./no-such-program", "no-such-program"])
    def test_missing_program(self, program: str, tmp_path: Path) -> None:
        assert_one_message(record(program, cwd=tmp_path, status=127), "no-such-program")
        assert not (tmp_path / RECORDING).exists()

    def test_program_without_execute_permission(self, tmp_path: Path) -> None:
        (tmp_path / "plain").write_text("#!/bin/sh\n")
        assert_one_message(record("./plain", cwd=tmp_path, status=126), "plain", "execut")

    def test_folder_as_program(self, tmp_path: Path) -> None:
        (tmp_path / "folder").mkdir()
        assert_one_message(record("./folder", cwd=tmp_path, status=126), "folder")

    def test_missing_interpreter(self, tmp_path: Path) -> None:
        write_executable(tmp_path / "script", b"#!/no/such/shell\n")
        result = record("./script", cwd=tmp_path, status=None)
        assert result.returncode in (126, 127)
        assert_one_message(result, "script", "interpreter|/no/such/shell")

    def test_32_bit_program(self, tmp_path: Path) -> None:
        write_executable(tmp_path / "old", i386_program())
        assert_one_message(record("./old", cwd=tmp_path, status=126), "old", "32-bit")

    def test_program_for_another_processor(self, tmp_path: Path) -> None:
        image = bytearray(Path("/bin/true").read_bytes())
        struct.pack_into("<H", image, 18, EM_AARCH64)
        write_executable(tmp_path / "foreign", bytes(image))
        assert_one_message(record("./foreign", cwd=tmp_path, status=126), "foreign", "x86-64")

    def test_unwritable_output_stops_before_the_program_runs(self, tmp_path: Path) -> None:
        words = ["record", "-o", "missing/run.pinball", "--", "touch", "ran"]
        assert_one_message(pinball(*words, cwd=tmp_path, status=125), "missing/run.pinball")
        assert not (tmp_path / "ran").exists()

    @pytest.mark.parametrize("contents", [b"", b"plain text\n" * 20], ids=["empty", "text"])
    @pytest.mark.parametrize("command", ["replay", "info"])
    def test_not_a_pinball(self, command: str, contents: bytes, tmp_path: Path) -> None:
        (tmp_path / "notes").write_bytes(contents)
        result = pinball(command, "notes", cwd=tmp_path, status=125)
        assert_one_message(result, "notes", "not a pinball|empty")

    @pytest.mark.parametrize("command", ["replay", "info", "verify"])
    def test_missing_pinball(self, command: str, tmp_path: Path) -> None:
        assert_one_message(pinball(command, "absent", cwd=tmp_path, status=125), "absent")


class TestProgramKeepsItsSurroundings:
    def test_arguments(self, tmp_path: Path) -> None:
        arguments = ["", "two words", "--help", "--", "-o", "%p", os.fsdecode(b"\xff\xfe")]
        recorded = roundtrip("printf", "[%s]", *arguments, cwd=tmp_path)
        assert recorded.stdout == b"[][two words][--help][--][-o][%p][\xff\xfe]"

    @pytest.mark.parametrize("locale", [["LC_ALL=C.UTF-8"], []], ids=["locale", "no-locale"])
    def test_environment(self, locale: list[str], tmp_path: Path) -> None:
        # Without a locale, Python adds LC_CTYPE to its own environment.
        variables = ["PATH=/usr/bin:/bin", "EMPTY=", "ODD=a=b c", *locale]
        recorder = [PINBALL, "record", "-o", RECORDING, "--"]
        recorded = run("env", "-i", *variables, *recorder, "env", cwd=tmp_path)
        assert recorded.stdout.decode().splitlines() == variables, describe(recorded)

    def test_standard_input_is_recorded(self, tmp_path: Path) -> None:
        data = os.urandom(300_000)
        assert roundtrip("cat", cwd=tmp_path, stdin=data).stdout == data

    def test_standard_error_is_replayed(self, tmp_path: Path) -> None:
        recorded = record("sh", "-c", "echo out; echo complaint >&2", cwd=tmp_path)
        for result in recorded, pinball("replay", RECORDING, cwd=tmp_path):
            assert result.stdout == b"out\n"
            assert b"complaint" in result.stderr.splitlines()

    @pytest.mark.parametrize(
        ("setup", "probe"),
        [
            ("exec 7</dev/null 9>extra", "ls /proc/self/fd"),
            ("exec <&-", "ls /proc/self/fd"),
            ("umask 027", "grep Umask /proc/self/status"),
            ("ulimit -n 99; ulimit -s 4096", "cat /proc/self/limits"),
            (":", "grep -E ^Sig(Blk|Ign) /proc/self/status"),
            ("trap '' INT HUP", "grep -E ^Sig(Blk|Ign) /proc/self/status"),
            (":", "nproc"),
        ],
        ids=["descriptors", "no-stdin", "umask", "limits", "signals", "ignored", "processors"],
    )
    def test_inherited_state(self, setup: str, probe: str, tmp_path: Path) -> None:
        shell = ["sh", "-c", f'{setup}; exec "$@"', "sh"]
        native = run(*shell, *probe.split(), cwd=tmp_path)
        recorder = [PINBALL, "record", "-o", RECORDING, "--"]
        recorded = run(*shell, *recorder, *probe.split(), cwd=tmp_path)
        assert native.stdout
        assert recorded.stdout == native.stdout, describe(recorded)

    @pytest.mark.parametrize("status", [1, 125, 255])
    def test_exit_status(self, status: int, tmp_path: Path) -> None:
        roundtrip("sh", "-c", f"exit {status}", cwd=tmp_path, status=status)
        assert info(cwd=tmp_path)["exit_status"] == status


class TestOutputFile:
    def test_is_private(self, family: Family) -> None:
        assert stat.S_IMODE(family.recording.stat().st_mode) == 0o600

    def test_has_a_default_name_that_is_announced(self, tmp_path: Path) -> None:
        result = pinball("record", "--", "true", cwd=tmp_path)
        [recording] = tmp_path.glob("*.pinball")
        assert recording.name in said_by_the_tool(result)

    @pytest.mark.parametrize("variable", ["PMI_RANK", "OMPI_COMM_WORLD_RANK"])
    def test_name_patterns(self, variable: str, tmp_path: Path) -> None:
        words = ["record", "-o", "%r_%h_%p.pinball", "--", "true"]
        pinball(*words, cwd=tmp_path, env={variable: "3"})
        [recording] = tmp_path.glob("*.pinball")
        assert re.fullmatch(rf"3_{re.escape(socket.gethostname())}_\d+", recording.stem)

    def test_replays_from_anywhere(self, family: Family, tmp_path: Path) -> None:
        shutil.copy(family.recording, tmp_path / "moved")
        assert_replays("moved", cwd=tmp_path, stdout=family.stdout)


class TestReports:
    def test_info_as_json(self, family: Family) -> None:
        report = info(cwd=family.directory)
        assert report["format"]
        assert report["argv"] == ["./family", "an argument"]
        assert (report["exit_status"], report["complete"]) == (0, True)

        counts = {
            process["pid"]: {thread["tid"]: thread["instructions"] for thread in process["threads"]}
            for process in report["processes"]
        }
        assert {pid: set(threads) for pid, threads in counts.items()} == {
            family.parent: {family.parent, *family.threads},
            family.child: {family.child},
        }
        assert report["instructions"] == sum(sum(each.values()) for each in counts.values())
        assert counts[family.child][family.child] > 3_000_000

    def test_info_as_text_shows_the_tree(self, family: Family) -> None:
        text = pinball("info", RECORDING, cwd=family.directory).stdout.decode()
        assert "./family" in text
        assert {family.parent, family.child, *family.threads} <= {
            int(number) for number in re.findall(r"\d+", text)
        }

    def test_info_to_a_file(self, family: Family) -> None:
        printed = pinball("info", RECORDING, "--json", cwd=family.directory).stdout
        quiet = pinball("info", RECORDING, "--json", "-o", "info.json", cwd=family.directory)
        assert quiet.stdout == b""
        assert (family.directory / "info.json").read_bytes() == printed

    def test_replay_of_one_process(self, family: Family) -> None:
        result = pinball("replay", RECORDING, "--process", family.child, cwd=family.directory)
        assert result.stdout == b"child %d\n" % family.child

    def test_replay_of_an_unknown_process(self, family: Family) -> None:
        words = ["replay", RECORDING, "--process", 99999999]
        result = pinball(*words, cwd=family.directory, status=None)
        assert result.returncode in (2, 125)
        assert_one_message(result, "99999999")

    @pytest.mark.parametrize("flags", [[], ["--replay"]], ids=["bytes", "replay"])
    def test_verify_accepts_without_echoing_the_program(
        self, flags: list[str], family: Family
    ) -> None:
        result = pinball("verify", RECORDING, *flags, cwd=family.directory)
        assert b"parent %d" % family.parent not in result.stdout

    @pytest.mark.parametrize("damage", ["flipped", "cut"])
    def test_verify_rejects_damage(self, damage: str, family: Family, tmp_path: Path) -> None:
        contents = bytearray(family.recording.read_bytes())
        middle = len(contents) // 2
        if damage == "cut":
            del contents[middle:]
        else:
            contents[middle] ^= 1
        (tmp_path / "damaged").write_bytes(contents)
        assert b"Traceback" not in pinball("verify", "damaged", cwd=tmp_path, status=1).stderr
        assert said_by_the_tool(pinball("replay", "damaged", cwd=tmp_path, status=125))

    def test_death_by_signal_says_where(self, tmp_path: Path) -> None:
        recorded = record(build(FIXTURES / "crash.c", tmp_path), cwd=tmp_path, status=139)
        assert "SIGSEGV" in said_by_the_tool(recorded)
        replayed = pinball("replay", RECORDING, cwd=tmp_path, status=139)
        assert replayed.stdout == b"before\n"
        assert re.search("SIGSEGV.*doomed_function", said_by_the_tool(replayed), re.DOTALL)


class TestWhatCannotBeCaptured:
    def test_mapping_written_from_outside(self, tmp_path: Path) -> None:
        program = build(FIXTURES / "outside_writer.c", tmp_path)
        mapped = tmp_path / "mapped.data"
        mapped.write_bytes(b"a" * 4096)
        words = ["record", "-o", RECORDING, "--", program, mapped.name]
        with start(PINBALL, *words, cwd=tmp_path, bufsize=0) as recorder:
            assert recorder.stdout
            assert recorder.stdout.readline() == b"ready a\n"
            with mapped.open("r+b") as file:
                file.write(b"b")
            recorded = finish(recorder, b"go")
        assert recorded.stdout == b"found b\n"
        assert mapped.name in said_by_the_tool(recorded)

    def test_own_mappings_raise_no_warning(self, tmp_path: Path) -> None:
        program = build(FIXTURES / "outside_writer.c", tmp_path)
        (tmp_path / "mapped.data").write_bytes(b"a" * 4096)
        recorded = record(program, "mapped.data", cwd=tmp_path, stdin=b"go")
        assert "mapped.data" not in said_by_the_tool(recorded)

    @pytest.mark.parametrize("words", [[], ["mapped"]])
    def test_splice_that_waits(self, tmp_path: Path, words: list[str]) -> None:
        program = build(FIXTURES / "splice_to_mapped.c", tmp_path)
        said = said_by_the_tool(record(program, *words, cwd=tmp_path))
        assert ("waited in splice" in said) == bool(words)

    def test_program_that_uses_ptrace(self, tmp_path: Path) -> None:
        build(FIXTURES / "debugger.c", tmp_path)
        assert "ptrace" in said_by_the_tool(record("./debugger", cwd=tmp_path, status=None))
