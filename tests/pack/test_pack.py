import io
import json
import shutil
import signal
import sys
from pathlib import Path

import pytest
from regions.comparing import Digest, assert_regions_match
from support import run

import pinballs
import replay
from pinballs import records
from replay._destination import Destination
from replay._pack import _packing, _survey, pack
from replay.cli import main

PAGE, SEGFAULT = 4096, 139
TOUCHED = {0, 2, 3, 5, 7, 8, 10, 11, 13, 14, 16, 18, 20, 22, 25, 28, 34, 44, 45, 46, 51, 52}
EITHER = {24, 27, 32, 47, 53}  # a register may point to them at a signal


@pytest.fixture(scope="module", autouse=True)
def quick_compression():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_packing, "_LEVELS", [(1 << 64, 3)])
        yield


@pytest.fixture(scope="module")
def whole(studio):
    source = str(Path(__file__).with_name("mapper.c"))
    return studio.record(source, status=SEGFAULT, flags=("--cpu", "x86-64-v2"))


@pytest.fixture(scope="module")
def packed(whole, quick_compression):
    result = pack(whole.path, path := whole.folder / "packed.pinball")
    assert result.obstacle is None
    return path


@pytest.fixture
def copy(whole, tmp_path):
    return Path(shutil.copy(whole.path, tmp_path))


def read(path):
    with pinballs.Reader(path) as reader:
        return list(reader.records())


def at_the_crash(path, look, **options):
    class Looker(replay.Plugin):
        def on_signal(self, signal):
            self.seen = look(signal) if signal.fatal else None

    assert replay.run(path, [looker := Looker()], **options) == SEGFAULT
    return looker.seen


def peek(stop, address):
    try:
        return stop.read(address, PAGE)
    except replay.UnreadableError:
        return None


def test_the_run_is_the_same(whole, packed):
    assert packed.stat().st_size < whole.path.stat().st_size * 0.7
    assert pinballs.verify(packed) == whole.info
    output, before, after = io.BytesIO(), Digest(), Digest()
    whole.run(before)
    assert replay.run(packed, [after], stdout=output) == SEGFAULT
    assert output.getvalue().decode() == whole.output
    assert (after.sums, after.events, after.results) == (before.sums, before.events, before.results)

    def others(path):
        return [r for r in read(path) if type(r) not in (records.ObjectWrite, records.Protect)]

    assert others(packed) == others(whole.path)


@pytest.mark.parametrize("engine", ["native", "emulator"])
def test_a_page_is_as_it_was_or_cannot_be_read(whole, packed, engine):
    private, shared, moved = (int(word, 16) for word in whole.output.split()[-3:])

    def pages(stop):
        first = (moved + (n - 32) * PAGE if 32 <= n < 40 else private + n * PAGE for n in range(64))
        return [[peek(stop, at), peek(stop, shared + n * PAGE)] for n, at in enumerate(first)]

    before, after = at_the_crash(whole.path, pages), at_the_crash(packed, pages, engine=engine)
    assert all(map(all, before))
    kept = TOUCHED | {n for n in EITHER if any(after[n])}
    assert after == [before[n] if n in kept else [None, None] for n in range(64)]


def test_names_lines_and_backtraces_stay(whole, packed):
    def names(stop):
        frames = [str(frame) for frame in stop.backtrace()]
        lines = stop.symbols.images[0].line_table().line.tolist()
        return frames, lines, [image.symbols() for image in stop.symbols.images]

    after = at_the_crash(packed, names)
    assert after == at_the_crash(whole.path, names)
    assert "mapper.c" in after[0][0]


def test_one_process_replays_and_regions_can_be_cut(whole, packed, tmp_path):
    assert replay.run(packed, process=whole.pids[1]) == 0
    count = whole.info["processes"][0]["instructions"]
    (region,) = assert_regions_match(packed, whole.pids[0], [(count - 9000, 9000)], tmp_path)
    assert pack(region, tmp_path / "again").dropped == 0
    assert read(tmp_path / "again") == read(region)


def test_code_can_be_kept(whole, packed, tmp_path):
    def unused_code(stop):
        (symbol,) = (each for image in stop.symbols.images for each in image.find("getaddrinfo"))
        return peek(stop, symbol.address)

    pack(whole.path, tmp_path / "code", keeps_code=True)
    assert at_the_crash(packed, unused_code) is None
    assert at_the_crash(tmp_path / "code", unused_code) == at_the_crash(whole.path, unused_code)


def test_it_replaces_the_file_once(copy, capsys):
    copy.chmod(0o640)
    size = copy.stat().st_size
    assert main(["pack", str(copy), "--json"]) == 0
    result, once = json.loads(capsys.readouterr().out), copy.read_bytes()
    assert (result["original_bytes"], result["bytes"]) == (size, len(once))
    assert result["dropped_bytes"] > size - len(once) > 0
    assert main(["pack", str(copy)]) == 0
    assert "does not make it smaller" in capsys.readouterr().out
    assert (copy.read_bytes(), copy.stat().st_mode & 0o777) == (once, 0o640)
    assert list(copy.parent.iterdir()) == [copy]


def test_damage_is_refused(copy, capsys):
    data = bytearray(copy.read_bytes())
    data[len(data) // 2] ^= 1
    copy.write_bytes(data)
    for options in [], ["-o", str(copy.with_name("out"))]:
        assert main(["pack", str(copy), *options]) == 125
        assert f"{copy} is damaged at byte" in capsys.readouterr().err
        assert (list(copy.parent.iterdir()), copy.read_bytes()) == ([copy], data)


@pytest.mark.parametrize("is_cut", [True, False])
def test_an_incomplete_one_stays_so(whole, copy, is_cut, capsys):
    every = read(copy)
    end = next(n for n, each in enumerate(every) if type(each) is records.ProcessEnd)
    with copy.open("wb") as file:
        writer = pinballs.Writer(file)
        for record in *every[:end], records.Failure(125, b"no room"):
            writer.write(record)
        writer.flush() if is_cut else writer.finish()
    size = copy.stat().st_size
    assert main(["pack", str(copy)]) == 0
    assert capsys.readouterr().err == f"pinball: warning: {copy} is incomplete, and stays so\n"
    assert copy.stat().st_size < size * 0.7
    with pinballs.Reader(copy) as reader:
        assert reader.info() == writer.info
    assert main(["verify", str(copy)]) == is_cut
    with pytest.raises(replay.PinballError, match="is incomplete"):
        replay.run(copy)


def test_the_check_finds_a_page_that_was_missed(whole, copy, monkeypatch):
    monkeypatch.setattr(_survey.WholeToucher, "on_memory", lambda *_: None)
    result = pack(copy, copy)
    assert (result.dropped, "diverges" in result.obstacle) == (0, True)
    assert read(copy) == read(whole.path)


def test_the_input_outlives_a_failure(whole, copy):
    with pytest.raises(replay.PinballError, match="not a regular file"):
        pack(copy, "/dev/null")
    recording = Destination(str(copy))
    with pytest.raises(replay.PinballError, match="another recording is writing it"):
        pack(copy, copy)
    recording.close()

    def interrupt(stage, *_):
        if stage == "checking":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pack(copy, copy, progress=interrupt)
    assert (list(copy.parent.iterdir()), copy.read_bytes()) == ([copy], whole.path.read_bytes())


def test_sigterm_leaves_no_draft(whole, copy):
    script = """if True:
        import os, signal, sys
        from replay._pack import _packing
        from replay.cli import main
        _packing.Destination.commit = lambda _: os.kill(os.getpid(), signal.SIGTERM)
        sys.exit(main())"""
    words = "pack", copy.name, "-o", "packed"
    result = run(sys.executable, "-c", script, *words, cwd=copy.parent)
    assert result.returncode == 128 + signal.SIGTERM
    assert [path.name for path in copy.parent.iterdir()] == [copy.name]
