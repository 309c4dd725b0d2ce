"""The file format, with pinballs that the tests write themselves."""

import io
import re
import struct
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pinballs
from pinballs import records, steps
from replay import _exchange

TRACER = Path(__file__).resolve().parent.parent / "tracer"
SEEDED = settings(derandomize=True, max_examples=200, deadline=None, database=None)

RUN = steps.encode([steps.Run(5, steps.Stop.SYSCALL, 7), steps.Result(39, -2)])
SAMPLE = [
    records.Start([b"prog", b"\xff"], 1, b"x86-64-v2", [b"sse3"], 3, [b"read"]),
    records.Process(10, 0, 0, 0),
    records.Exec(10, b"/bin/prog", [b"prog"], 0x70000000, 0x0FF00000),
    records.Steps(10, 10, 5, RUN),
    records.Thread(10, 11, 10),
    records.Steps(10, 11, 5, RUN),
    records.Process(12, 10, 11, 0),
    records.Steps(12, 12, 5, RUN),
    records.ProcessEnd(12, 0, 9),
    records.ProcessEnd(10, 3, 0),
    records.End(),
]


def written(items):
    """With each record in a chunk of its own."""
    file = io.BytesIO()
    writer = pinballs.Writer(file)
    for record in items:
        writer.write(record)
        writer.flush()
    writer.finish()
    return file.getvalue()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.pinball"


def test_records_and_summary_come_back(path):
    path.write_bytes(written(SAMPLE))
    with pinballs.Reader(path) as reader:
        assert [(type(r), r) for r in reader.records()] == [(type(r), r) for r in SAMPLE]
        info = reader.info()
    assert info == pinballs.verify(path)
    assert (info["argv"], info["exit_status"], info["complete"]) == (["prog", "\\xff"], 3, True)
    assert info["instructions"] == 15
    parent, child = info["processes"]
    assert parent["threads"] == [{"tid": 10, "instructions": 5}, {"tid": 11, "instructions": 5}]
    assert (child["parent"], child["argv"], child["exit_status"]) == (10, ["prog"], 137)


def test_no_byte_can_change_unnoticed(path):
    good = written(SAMPLE)
    for place in range(len(good)):
        bad = bytearray(good)
        bad[place] ^= 1 << place % 8
        path.write_bytes(bad)
        with pytest.raises(pinballs.PinballError):
            pinballs.verify(path)


def test_bytes_after_the_trailer_are_damage(path):
    path.write_bytes(written(SAMPLE) + b"\0")
    with pytest.raises(pinballs.DamagedError, match="trailer"):
        pinballs.verify(path)


def test_every_cut_leaves_a_prefix(path):
    good, longest = written(SAMPLE), 0
    for size in range(20, len(good)):
        path.write_bytes(good[:size])
        seen = []
        with pinballs.Reader(path) as reader:
            assert not reader.info()["complete"]
            with pytest.raises(pinballs.DamagedError):
                for record in reader.records():
                    seen.append(record)
        assert seen == SAMPLE[: len(seen)] and len(seen) >= longest
        longest = len(seen)
    assert longest == len(SAMPLE)


def test_a_newer_format_names_both_versions(path):
    good = written(SAMPLE)
    head = good[:12] + struct.pack("<I", 7)
    path.write_bytes(head + struct.pack("<I", zlib.crc32(head)) + good[20:])
    with pytest.raises(pinballs.PinballError, match=r"format 7.* reads format 1\nupgrade"):
        pinballs.Reader(path)


def test_a_wrong_count_is_damage(path):
    path.write_bytes(written([*SAMPLE[:3], records.Steps(10, 10, 6, RUN)]))
    with pytest.raises(pinballs.DamagedError, match="add up"):
        pinballs.verify(path)


@SEEDED
@given(
    st.sampled_from([*map(records.encode, SAMPLE), RUN]), st.integers(0, 40), st.binary(max_size=6)
)
def test_decoders_give_back_what_they_accept(good, place, noise):
    data = good[:place] + noise + good[place + len(noise) :]
    try:
        decoded = list(records.decode(data))
    except ValueError:
        return
    assert list(records.decode(b"".join(map(records.encode, decoded)))) == decoded


def c_enum(file, name, prefix):
    text = re.sub(r"/\*.*?\*/", "", (TRACER / file).read_text(), flags=re.S)
    body = re.search(rf"enum {name} \{{(.*?)\}}", text, re.S)[1]
    return re.findall(rf"^\s*{prefix}_(\w+)", body, re.M)


def test_c_and_python_agree():
    def names(classes):
        return [re.sub(r"(?<=.)([A-Z])", r"_\1", cls.__name__).upper() for cls in classes]

    assert c_enum("recorder/log.h", "record", "RECORD") == names(records._CLASSES)
    assert c_enum("runtime/steps.h", "step", "STEP")[:-1] == names(steps._CLASSES)
    assert c_enum("runtime/steps.h", "stop", "STOP")[:4] == list(steps.Stop.__members__)
    exchange = "sandbox/exchange.h"
    assert c_enum(exchange, "command", "COMMAND") == list(_exchange.Command.__members__)
    assert c_enum(exchange, "status", "STATUS") == list(_exchange.Status.__members__)
    assert c_enum(exchange, "operation", "OPERATION")[:-1] == list(_exchange.Operation.__members__)
    assert len(steps._CLASSES) == _exchange.Operation.SWITCH
