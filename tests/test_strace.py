"""The decoding of system calls, against the real strace and the headers of Linux and libc."""

import importlib
import pkgutil
import random
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import RECORDING, build, record, require, run

import replay
from replay._programs import ask_recorder
from replay.tracers import _strace
from replay.tracers._strace import DecodedCall, describe_signal
from replay.tracers._strace.decode import ROWS
from replay.tracers._strace.errors import ERRORS
from replay.tracers._strace.names import Names

SOURCES = Path(__file__).parent / "strace"
BASE = 0x10000


class Lines(replay.Plugin):
    """What strace would show of the first thread."""

    def __init__(self):
        self.lines = []
        self.tid = None

    def on_syscall_entry(self, call):
        self.tid = self.tid or call.tid
        if call.tid == self.tid:
            self.decoded = DecodedCall(call)

    def on_syscall(self, call):
        if call.tid == self.tid:
            self.lines.append(line(self.decoded, call))

    def on_signal(self, signal):
        if signal.tid == self.tid:
            self.lines.append(f"--- {describe_signal(signal)} ---")


def line(decoded, call):
    finished = decoded.finish(call)
    return f"{decoded.head}{finished.tail} = {finished.result}"


def made_up(name, *args, result=None, memory=b"", number=0):
    """A call by a program that has nothing but `memory`, at BASE."""

    def read(address, size):
        assert 0 <= size <= 8 << 20, "a size from the program was trusted"
        if not BASE <= address <= BASE + len(memory) - size:
            raise replay.UnreadableError
        return memory[address - BASE :][:size]

    return SimpleNamespace(
        name=name,
        number=number,
        args=(*args, *[0] * (6 - len(args))),
        result=result,
        errno=-result if result and -4096 < result < 0 else 0,
        read=read,
        registers=SimpleNamespace(rsp=BASE),
    )


def recorder_calls():
    return {name: int(number) for number, name, *_ in map(str.split, ask_recorder("--syscalls"))}


def after_mark(lines):
    start = next(at for at, text in enumerate(lines) if text.startswith('access("start"'))
    return [text for text in lines[start + 1 :] if not text.startswith("+++")]


def real_strace(*command, cwd):
    run(require("strace"), "-a0", "-o", "log", *command, cwd=cwd, env={"TZ": "UTC"})
    return after_mark((cwd / "log").read_text().splitlines())


def masked(lines):
    """Without what differs from run to run: addresses, the ids of processes, and times."""
    text = "\n".join(lines)
    ids = re.findall(r"^(?:getpid|clone3?)\(.* = (\d+)$", text, re.MULTILINE)
    for order, pid in enumerate(dict.fromkeys(ids)):
        text = re.sub(rf"\b{pid}\b", f"PID{order}", text)
    text = re.sub(r"\b0x[0-9a-f]{9,12}\b", "ADDRESS", text)
    return re.sub(r"(si_[us]time)=\d+( /\* \S+ s \*/)?", r"\1=TIME", text).splitlines()


@pytest.mark.parametrize("name", ["files", "memory", "processes", "signals", "sockets"])
def test_lines_are_those_of_strace(name, tmp_path):
    program = build(SOURCES / f"{name}.c", tmp_path)
    traced, recorded = tmp_path / "traced", tmp_path / "recorded"
    traced.mkdir()
    recorded.mkdir()
    expected = real_strace(program, cwd=traced)
    record(program, cwd=recorded, status=None)
    plugin = Lines()
    replay.run(recorded / RECORDING, [plugin])
    assert len(expected) > 25
    assert masked(after_mark(plugin.lines)) == masked(expected)


def test_every_call_of_the_recorder_has_a_row():
    assert ROWS.keys() == recorder_calls().keys()


def count_arguments(text):
    inner = text[text.index("(") + 1 : text.rindex(") = ")]
    return bool(inner) + re.sub(r"\([^()]*\)", "", inner).count(",")


def test_every_row_has_as_many_arguments_as_strace_shows(tmp_path):
    # exit_group would end the program, and filters do not apply to the two probes.
    unfit = {"exit_group", "uprobe", "uretprobe"}
    calls = {name: number for name, number in recorder_calls().items() if name not in unfit}
    expected = real_strace(build(SOURCES / "every_call.c", tmp_path), *calls.values(), cwd=tmp_path)
    theirs, ours = {}, {}
    for name, text in zip(calls, expected[:-1], strict=True):
        if not text.startswith("syscall_"):
            call = made_up(name, 1, 2, 1, 2, 1, 2, result=-33)
            theirs[name] = count_arguments(text)
            ours[name] = count_arguments(line(DecodedCall(call), call))
    assert len(theirs) > 350
    assert ours == theirs


def all_constants():
    constants = {(name, number) for number, (name, _) in ERRORS.items()}
    for found in pkgutil.iter_modules(_strace.__path__):
        for value in vars(importlib.import_module(f"{_strace.__name__}.{found.name}")).values():
            for table in value.values() if isinstance(value, dict) else [value]:
                if isinstance(table, Names):
                    constants |= table.values.items()
    return constants


def test_constants_are_those_of_the_headers(tmp_path):
    unchecked = all_constants()
    assert len(unchecked) > 1000
    for header in SOURCES / "kernel_constants.h", SOURCES / "libc_constants.h":
        text = subprocess.check_output([require("gcc"), "-E", "-dD", header], text=True)
        words = set(re.findall(r"\w+", text))
        checked = {(name, value) for name, value in unchecked if name in words}
        unchecked -= checked
        # Negative constants are in the tables as they are in a register of 32 or 64 bits.
        checks = [
            f'_Static_assert(((long){name} & {mask}UL) == {value}UL, "{name}");'
            for name, value in sorted(checked)
            for mask in [2**32 - 1 if value < 2**32 else 2**64 - 1]
        ]
        source = tmp_path / "constants.c"
        source.write_text("\n".join([f'#include "{header}"', *checks, "int main(void) {}"]))
        build(source, tmp_path)
    in_no_header = "SUID_DUMP_", "SYSLOG_ACTION_", "ST_VALID"
    assert sorted(name for name, _ in unchecked if not name.startswith(in_no_header)) == []


def test_error_texts_are_those_of_libc(tmp_path):
    source = tmp_path / "errors.c"
    source.write_text(
        "#include <stdio.h>\n#include <string.h>\n"
        "int main(void) { for (int i = 0; i < 200; i++) puts(strerror(i)); }"
    )
    texts = run(build(source, tmp_path), cwd=tmp_path).stdout.decode().splitlines()
    known = {number: text for number, text in enumerate(texts) if number and "Unknown" not in text}
    assert {number: text for number, (_, text) in ERRORS.items()} == known


def test_any_arguments_give_printable_text_of_bounded_size():
    chance = random.Random(1)
    values = [*range(17), 64, 88, 0x5401, 2**31 - 1, 2**32 - 1, 2**63, 2**64 - 1]

    def value():
        return chance.choice([chance.choice(values), BASE + 8 * chance.randrange(256)])

    words = b"".join(value().to_bytes(8, "little") for _ in range(256))
    for name in ROWS:
        for memory in [words, chance.randbytes(2048)] * 20:
            result = chance.choice([0, 1, 2, 100, 2**31, -4, -14, -516, -4000, None])
            call = made_up(name, *(value() for _ in range(6)), result=result, memory=memory)
            assert re.fullmatch(r"[ -~]{1,100000}", line(DecodedCall(call), call))


def test_any_siginfo_gives_printable_text():
    for number in range(1, 65):
        for code in [*range(-8, 10), 0x80]:
            head = b"".join(n.to_bytes(4, "little", signed=True) for n in (number, 2, code))
            signal = SimpleNamespace(number=number, info=head.ljust(48, b"\xff"), read=None)
            assert re.fullmatch(r"(SIG\w+) \{si_signo=\1, [ -~]+\}", describe_signal(signal))


@pytest.mark.parametrize(
    ("result", "finished"),
    [
        (6, ('"abcd"..., 9)', "6", ["3", '"abcd"...', "9"], None)),
        (-9, ("0x10000, 9)", "-1 EBADF (Bad file descriptor)", ["3", "0x10000", "9"], "EBADF")),
        (None, (" <unfinished ...>)", "?", ["3", "?", "9"], None)),
    ],
)
def test_the_head_ends_at_the_first_output(result, finished):
    decoded = DecodedCall(made_up("read", 3, BASE, 9), string_limit=4)
    assert decoded.head == "read(3, "
    assert decoded.finish(made_up("read", result=result, memory=b"abcdef")) == finished


def test_inputs_are_read_at_the_entry():
    decoded = DecodedCall(made_up("rename", BASE, BASE + 1, memory=b"ab".ljust(4096, b"\0")))
    assert line(decoded, made_up("rename", result=0)) == 'rename("ab", "b") = 0'
