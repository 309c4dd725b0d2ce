"""The Python interface."""

import gc
import io
import os
import sys
from pathlib import Path

import pytest
from support import pinball, require

import replay


class Watch(replay.Plugin):
    def __init__(self):
        self.slices, self.signals = [], []

    def on_slice(self, piece):
        self.slices.append(piece)

    def on_signal(self, signal):
        self.signals.append(signal)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.pinball"


def children():
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()


def test_record_and_run(path, tmp_path, capfd):
    script = 'echo "$WORD $PWD"; echo bad >&2; /bin/true; exit 3'
    info = replay.record([require("sh"), "-c", script], path, env={"WORD": "hi"}, cwd=tmp_path)
    assert info["exit_status"] == 3 and len(info["processes"]) == 2
    assert capfd.readouterr() == (f"hi {tmp_path}\n", "bad\n")

    watch, out, err = Watch(), io.BytesIO(), io.BytesIO()
    assert replay.run(path, plugins=[watch], stdout=out, stderr=err) == 3
    assert (out.getvalue(), err.getvalue()) == (f"hi {tmp_path}\n".encode(), b"bad\n")
    assert capfd.readouterr() == ("", "")
    positions = {}
    for piece in watch.slices:
        assert piece.position == positions.get(piece.pid, 0)
        positions[piece.pid] = piece.position + piece.instructions
    assert positions == {each["pid"]: each["instructions"] for each in info["processes"]}


def test_a_fatal_fault_reaches_the_plugin(path):
    crash = "import ctypes; ctypes.string_at(8)"
    info = replay.record([sys.executable, "-IS", "-c", crash], path, cwd=path.parent)
    watch = Watch()
    assert replay.run(path, [watch]) == 139
    (signal,) = watch.signals
    assert (signal.name, signal.fatal, signal.position) == ("SIGSEGV", True, info["instructions"])
    assert signal.address < 64


def test_a_failing_plugin_leaves_nothing_behind(path):
    class Broken(replay.Plugin):
        def on_slice(self, piece):
            raise KeyError("mine")

    replay.record([require("true")], path)
    gc.collect()
    processes, descriptors = children(), os.listdir("/proc/self/fd")
    with pytest.raises(KeyError, match="mine"):
        replay.run(path, [Broken()])
    assert children() == processes
    gc.collect()  # an image stays readable for as long as anything refers to it
    assert os.listdir("/proc/self/fd") == descriptors


def test_a_failed_start_keeps_the_old_file(path):
    path.write_bytes(b"precious")
    with pytest.raises(replay.RecordingError) as caught:
        replay.record(["no-such-program"], path)
    assert caught.value.exit_status == 127 and path.read_bytes() == b"precious"


def test_the_sandbox_is_confined_and_holds_only_its_socket(path):
    replay.record([require("true")], path)
    before = set(children())

    def inspect(stop):
        (sandbox,) = set(children()) - before
        assert "Seccomp:\t2" in Path(f"/proc/{sandbox}/status").read_text()
        maps = Path(f"/proc/{sandbox}/maps").read_text()
        assert "pinball-sandbox" not in maps and "/usr/" not in maps
        # The rest are the memory objects of the batch that is being applied.
        links = [os.readlink(each) for each in Path(f"/proc/{sandbox}/fd").iterdir()]
        assert [link[:6] for link in links if "memfd:pinball-object" not in link] == ["socket"]
        plugin.end_replay()

    plugin = replay.Plugin()
    plugin.at_position(1000, inspect)
    assert replay.run(path, [plugin]) is None


def test_a_plugin_file_takes_typed_options(path):
    path.with_name("mine.py").write_text(
        "import replay\n"
        "class Mine(replay.Plugin):\n"
        "    def __init__(self, limit: int = 0, loud=False):\n"
        "        self.options = {'limit': limit, 'loud': loud}\n"
        "    def report(self):\n"
        "        return self.options\n"
    )
    here = path.parent
    pinball("record", "-o", path.name, "--", "true", cwd=here)
    shown = pinball("replay", path.name, "--plugin", "mine.py:limit=2M,loud", cwd=here).stderr
    assert b"limit: 2,000,000" in shown and b"loud: True" in shown
    typo = pinball("replay", path.name, "--plugin", "mine.py:limt=1", cwd=here, status=2).stderr
    assert b"did you mean limit?" in typo


def test_a_misspelt_hook_is_refused(path):
    class Typo(replay.Plugin):
        def on_slices(self, piece):
            pass

    with pytest.raises(replay.PinballError, match="on_slices, which is no hook"):
        replay.run(path, [Typo()])


def test_replay_works_on_a_python_without_memfd_create(path, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    replay.record([require("false")], path)
    assert replay.run(path) == 1
