"""What hostile code can do once it has left the code cache, and what the engine believes of it."""

import ctypes
import json
import os
import shutil
import struct
import sys
from pathlib import Path

import pytest
from plugins.harness import Log, children
from safety import crafted
from safety.properties import lying
from support import build, describe, run

import replay
from pinballs import records, steps
from replay import _exchange, _programs, _sandbox
from replay._exchange import Reply
from replay._stream import Decoder

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def attempts(tmp_path_factory):
    tools, folder = tmp_path_factory.mktemp("tools"), tmp_path_factory.mktemp("attempts")
    shutil.copytree(HERE, tools / "safety")
    code = build(HERE / "escape.S", tools, "-Wl,--oformat=binary,--build-id=none")
    words = sys.executable, "-m", "safety.attempts", code
    result = run(*words, cwd=folder, env={"PYTHONPATH": str(tools)})
    assert result.returncode == 0, describe(result)
    return json.loads(result.stdout)


@pytest.fixture
def sound(tmp_path):
    return crafted.saved(crafted.busy_run(), tmp_path / "sound.pinball")


def test_the_hostile_code_does_leave_the_cache(attempts):
    assert attempts["control"].endswith("its status is 42")


def test_each_forbidden_call_ends_the_replay(attempts):
    for name, message in attempts["forbidden"].items():
        # A kernel without 32-bit calls faults instead, and the sandbox reports that.
        assert "forbidden system call" in message or "int 0x80" in name, name
        assert "status is 42" not in message, name


def test_nothing_outside_has_been_touched(attempts):
    assert attempts["victim"] == "kept" and attempts["bystander"] is None
    assert attempts["files"] == ["escape.pinball", "socket", "victim"]
    assert not attempts["connected"]


def test_copies_that_hostile_code_makes_end_with_the_replay(attempts):
    assert attempts["copies"].endswith("its status is 42") and attempts["children"] == []


def verdict(program, number, *arguments):
    """Interprets the filter, which uses three kinds of instruction."""
    data = struct.pack("<II8x6Q", number, 0xC000003E, *arguments, *[0] * (6 - len(arguments)))
    at = loaded = 0
    while True:
        code, if_equal, otherwise, value = struct.unpack_from("<HBBI", program, 8 * at)
        if code == 0x06:
            return value
        if code == 0x20:
            loaded = struct.unpack_from("<I", data, value)[0]
        else:
            assert code == 0x15
            at += if_equal if loaded == value else otherwise
        at += 1


def test_the_filter_allows_only_these_calls():
    image = Path(_programs.find("sandbox")).read_bytes()
    program = image[image.index(struct.pack("<HBBIHBBI", 0x20, 0, 0, 4, 0x15, 1, 0, 0xC000003E)) :]
    values = 0, 1, 4, 9, 0x1001, 0x1002, 0x8011, 56, 157
    allowed = {}
    for number in *range(600), *range(1 << 30, (1 << 30) + 600):
        cases = [(a, b, b) for a in values for b in (0, 4, 9)] if number < 200 else [(0, 0, 0)]
        verdicts = {case: verdict(program, number, *case) for case in cases}
        assert set(verdicts.values()) <= {0x7FFF0000, 0x80000000}  # allow, or kill the process
        if passed := [case for case in cases if verdicts[case] == 0x7FFF0000]:
            allowed[number] = "always" if passed == cases else passed
    on_socket = [(0, b, b) for b in (0, 4, 9)]
    assert allowed == {
        # close, mmap, mprotect, munmap, rt_sigreturn, sched_yield, mremap, dup2, exit_group
        **dict.fromkeys((3, 9, 10, 11, 15, 24, 25, 33, 231), "always"),
        1: on_socket,  # write
        47: on_socket,  # recvmsg
        28: [(a, 4, 4) for a in values],  # madvise
        56: [(0x8011, b, b) for b in (0, 4, 9)],  # clone
        157: [(1, 9, 9)],  # prctl
        158: [(a, b, b) for a in (0x1001, 0x1002) for b in (0, 4, 9)],  # arch_prctl
    }


def test_a_sandbox_holds_its_socket_and_what_its_steps_map(tmp_path):
    before, seen = set(children()), []

    class Inspector(replay.Plugin):
        def on_syscall(self, call):
            for pid in set(children()) - before:
                links = [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
                maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
                seen.append((links, [line.split()[5] for line in maps if len(line.split()) > 5]))

    with open(tmp_path / "inherited", "w") as file:
        os.set_inheritable(file.fileno(), True)
        turns = crafted.turn(*crafted.call(0, instructions=9)), crafted.turn(*crafted.call(0))
        made = [*crafted.opening(), *turns, *crafted.closing()]
        replay.run(crafted.saved(made, tmp_path / "a.pinball"), [Inspector()])
    (mapping, _), (links, names) = seen
    assert all(link.startswith(("socket:", "/memfd:pinball-object")) for link in mapping)
    assert [link.partition(":")[0] for link in links] == ["socket"]
    assert all(name.startswith(("/memfd:pinball-", "[v")) for name in names)


def test_an_id_that_is_no_child_is_not_killed():
    sandbox = _sandbox.Sandbox()
    sandbox._pid = 2**22 + 1  # above any that Linux gives out
    assert sandbox.close() == 0


@pytest.mark.parametrize("position", [0, 2**40, 2**64 - 1])
def test_a_false_position_reaches_no_plugin(sound, position):
    log = Log("on_syscall_entry")
    lies = [(number, Reply._fields.index("position"), position) for number in range(6, 40)]
    with lying(lies), pytest.raises(replay.PinballError, match="position"):
        replay.run(sound, [log])
    assert all(0 < call.position < 100 for call in log["on_syscall_entry"])


def test_output_goes_only_to_the_two_streams():
    sandbox = _sandbox.Sandbox()
    sandbox._memory.seek(_exchange.OUTPUT_OFFSET)
    sandbox._memory.write(struct.pack("<II2sII2s", 7, 2, b"ab", 1, 2**32 - 1, b"cd"))
    reply = Reply(*[0] * len(Reply._fields))._replace(output_size=20)
    assert list(sandbox.printed(reply)) == [(2, b"ab"), (1, b"cd")]
    sandbox.close()


def words_of(stream):
    return (ctypes.c_uint64 * stream.count).from_address(stream.address)


def test_a_false_position_in_a_stream_is_refused(sound, monkeypatch):
    read = Decoder.read

    def tampered(decoder, stream, positions):
        words, at = words_of(stream), 0
        while at < len(words):
            if words[at] >> 28 & 15 == 2:
                words[at + 1] = 2**50
            at += words[at] & 0xFF
        return read(decoder, stream, positions)

    monkeypatch.setattr(Decoder, "read", tampered)
    with pytest.raises(replay.PinballError, match="probes have noted"):
        replay.run(sound, [Log("on_instructions")])


@pytest.mark.parametrize("filler", [0, 2**63, 2**64 - 1])
def test_a_stream_that_changes_after_its_check_gives_rows_of_its_own(sound, monkeypatch, filler):
    read, rows = Decoder.read, []

    def tampered(decoder, stream, positions):
        stretch = read(decoder, stream, positions)
        assert stretch.end in range(positions.start, positions.stop + 64)  # which checks it
        words_of(stream)[:] = [filler] * stream.count
        return stretch

    class Rows(replay.Plugin):
        def on_memory(self, batch):
            rows.extend(zip(batch.pc.tolist(), batch.position.tolist(), strict=True))

    monkeypatch.setattr(Decoder, "read", tampered)
    replay.run(sound, [Rows(), Log("on_calls", "on_branches", "on_samples", "on_call_tree")])
    assert any(pc == 0 for pc, _ in rows), "an empty `rep` has no row, which leaves one over"
    assert all(pc in (0, *range(crafted.CODE, crafted.CODE + 32)) and at < 200 for pc, at in rows)


@pytest.mark.parametrize(
    "record",
    [
        records.Map(crafted.PID, crafted.RUNTIME, 4096, 3, 0, 0),
        records.Unmap(crafted.PID, 0, 2**40),
        records.Protect(crafted.PID, 2**64 - 4096, crafted.RUNTIME + 8192, 0),
        records.Move(crafted.PID, crafted.DATA, 4096, 3, crafted.RUNTIME),
        records.Discard(crafted.PID, crafted.RUNTIME, 4096),
        crafted.turn(steps.Write(crafted.RUNTIME - 1, b"xx")),
        crafted.turn(steps.Print(1, crafted.RUNTIME, 1, 0)),
    ],
    ids=lambda record: type(record).__name__,
)
def test_no_effect_reaches_the_runtime(record, tmp_path):
    path = crafted.saved([*crafted.opening(), record, *crafted.closing()], tmp_path / "a.pinball")
    with pytest.raises(replay.PinballError, match="damaged"):
        replay.run(path)
