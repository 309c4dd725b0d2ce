"""A small file that asks for too much is refused, or served cheaply."""

import json
import os
import struct
import tracemalloc

import pytest
from safety import crafted
from safety.crafted import DATA, PAGE, PID
from safety.properties import run_quietly

import replay
from pinballs import _container, records, steps
from replay import _limits, _state
from replay._images._elf import SECTION, Elf
from replay._images._names import demangle
from replay._objects import MemoryObject


def replayed(tmp_path, made, *plugins, code=crafted.LOOP):
    path = crafted.saved(
        [*crafted.opening(code), *made, *crafted.closing()], tmp_path / "a.pinball"
    )
    return replay.run(path, plugins)


def test_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_PROCESSES", 5)
    children = [records.Process(100 + number, PID, PID, 0) for number in range(5)]
    assert replayed(tmp_path, children[:4]) == 0
    with pytest.raises(replay.PinballError, match="limited to 5 processes"):
        replayed(tmp_path, children)


def test_threads(tmp_path):
    with pytest.raises(replay.PinballError, match="limited to 16,384 threads"):
        replayed(tmp_path, [records.Thread(PID, 100 + number, PID) for number in range(1 << 14)])


def test_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_OBJECTS", 5)
    with pytest.raises(replay.PinballError, match="limited to 5 mapped files"):
        replayed(tmp_path, [records.Object(number, PAGE, b"") for number in range(2, 7)])


def test_the_bytes_of_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "WEIGHING_INTERVAL", 1 << 20)
    monkeypatch.setattr(_limits, "_most_stored", lambda: 1 << 21)
    scattered = [records.ObjectWrite(2, number << 21, b"x") for number in range(1000)]
    with pytest.raises(replay.PinballError, match="mapped files need more than"):
        replayed(tmp_path, [records.Object(2, 1 << 40, b""), *scattered])


def test_images_beyond_the_limit_have_no_names(tmp_path, monkeypatch):
    class Images(replay.Plugin):
        count = 0

        def on_image_load(self, _):
            self.count += 1

    monkeypatch.setattr(_state, "_MAX_IMAGES", 3)
    copies = [records.Map(PID, number << 32, PAGE, 5, 1, 0) for number in range(1, 9)]
    assert replayed(tmp_path, copies, images := Images()) == 0 and images.count == 3


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (records.Steps(PID, PID, 2**60, b""), "more instructions than the limit"),
        (crafted.turn(steps.Run(2**48, 0, None)), "makes no sense"),
        (records.Steps(PID, PID, 0, bytes(9 << 20)), "larger than the limit"),
        (crafted.turn(steps.Print(1, DATA, 4 << 20, 0)), "makes no sense"),
        (records.Steps(PID, PID, 0, b"\x91" * 100_000), "makes no sense"),
        (records.Object(2, 2**64 - 1, b""), "makes no sense"),
        (records.Map(PID, 2**40, 2**62, 3, 0, 0), "cannot make one of the program's mappings"),
    ],
    ids=range(7),
)
def test_sizes_and_nesting(record, message, tmp_path):
    with pytest.raises(replay.PinballError, match=message):
        replayed(tmp_path, [record])


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("claimed", [100, 1 << 27])
def test_a_chunk_is_measured_before_it_is_decompressed(claimed, tmp_path):
    # One frame of 128 MiB, whose blocks each repeat a byte.
    blocks = [struct.pack("<I", 1 << 20 | 2 | is_last) for is_last in [0] * 1023 + [1]]
    bomb = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", 1 << 27) + b"".join(blocks)
    path = tmp_path / "a.pinball"
    header = _container.chunk_header(_container.RECORDS, 0, bomb, claimed)
    path.write_bytes(_container.header() + header + bomb)
    assert run_quietly("verify", path) == 1
    assert peak_of(lambda: run_quietly("verify", path)) < 1 << 22


def test_a_table_in_the_holes_of_an_image_is_not_read():
    contents = bytearray(crafted.image(bytes(64)))
    struct.pack_into("<Q", contents, 40, 128)
    struct.pack_into("<HH", contents, 60, 1, 0)
    contents[128:] = SECTION.pack(0, 3, 0, 0, PAGE, 1 << 30, 0, 0, 0, 0)
    backing = MemoryObject("sparse", 1 << 31, [])
    os.pwrite(backing.descriptor, contents, 0)
    elf = Elf.from_descriptor(backing.descriptor)
    assert peak_of(lambda: elf.contents(elf.sections[0])) < 1 << 28
    backing.close()


@pytest.mark.parametrize("nesting", ["P", "A1_", "PFv", "N1aI", "DTnt", "Dp"])
def test_deeply_nested_names(nesting):
    assert demangle("_Z1f" + nesting * (4000 // len(nesting)) + "i")


def test_memory_that_runs_out_is_no_traceback(tmp_path, monkeypatch):
    def exhausted(_):
        raise MemoryError

    monkeypatch.setattr("pinballs.Reader.info", exhausted)
    assert run_quietly("info", crafted.saved(crafted.opening(), tmp_path / "a.pinball")) == 125


def sweep_costs(tmp_path, lengths):
    """Stores over a range in these parts, and then loads from its start and its end."""
    start, code = 1 << 32 | 192, b"\x48\xbf" + struct.pack("<Q", 1 << 32 | 192)  # mov $start, %rdi
    for length in lengths:
        code += b"\xb9" + struct.pack("<I", length) + b"\xf3\xaa"  # mov $length, %ecx; rep stosb
    for back in sum(lengths), 1 << 20, 1 << 16, 64:
        code += b"\x8a\x87" + struct.pack("<i", -back)  # mov -back(%rdi), %al
    made = [
        *crafted.opening(code),
        records.Map(PID, start & -PAGE, 1 << 28, 3, 0, 0),
        crafted.turn(steps.Run(5 + 2 * len(lengths), 0, None)),
        *crafted.closing(),
    ]
    path, report = crafted.saved(made, tmp_path / "a.pinball"), tmp_path / "report"
    events = "PAPI_L1_DCM,PAPI_L2_DCM,PAPI_L3_DCM,PAPI_TLB_DM,PAPI_L1_DCA"
    assert run_quietly(f"counters --json -e {events}", path, "-o", report) == 0
    return {
        name: event["value"] for name, event in json.loads(report.read_text())["events"].items()
    }


def test_a_long_range_is_counted_as_if_it_were_simulated(tmp_path):
    part = 1 << 23
    whole = sweep_costs(tmp_path, [12 * part])
    assert whole == sweep_costs(tmp_path, [part] * 12) and whole["PAPI_L3_DCM"] > 12 * part // 64


def test_races_ends_when_the_stack_is_near_address_0(tmp_path):
    assert run_quietly("races", crafted.saved(crafted.busy_run(), tmp_path / "a.pinball")) == 1
