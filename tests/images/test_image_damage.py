"""Damaged and hostile files."""

import contextlib
import random
import struct
import time
import tracemalloc
import zlib

import numpy as np
import pytest
from images.loading import (
    BIAS,
    PAGE,
    all_sources,
    load,
    reader,
    renamed,
    sections,
    without_sections,
)

from replay._events import Registers
from replay._images import Symbols, backtrace, function_starts


def use_everything(image, addresses):
    """Asks all that can be asked, checks that the answers are well formed, and counts symbols."""
    symbols = Symbols([image])
    everything = image.symbols()
    assert all(0 <= symbol.address < 2**64 and symbol.size >= 0 for symbol in everything)
    assert image.build_id is None or bytes.fromhex(image.build_id)
    assert all(start < end for start, end in image._function_extents("main"))
    assert all(symbol in everything for symbol in image.find("shapes::twice"))
    starts, is_stub = function_starts(symbols)
    table = image.line_table()
    assert len(starts) == len(is_stub) and (table.file < len(table.files)).all()
    read = reader([(PAGE, np.array(addresses * 9, np.uint64).tobytes())])
    for address in addresses:
        registers = Registers(*[PAGE] * 20)._replace(rip=address)
        frames = backtrace(symbols, registers, read, 9)
        assert frames[0].pc == address and all(map(str, frames))
        image._extent_at(address)
    return len(everything)


def corrupt(data, places, chance):
    data = bytearray(data)
    for start, size in chance.sample(places, chance.randint(1, 3)):
        for _ in range(chance.randint(1, 6)):
            width = chance.choice([1, 1, 2, 4, 8])
            top = 256**width
            value = chance.choice([0, 1, top - 1, top // 2, top // 2 - 1, chance.randrange(top)])
            at = (start + chance.randrange(size)) & -width
            data[at : at + width] = value.to_bytes(width, "little")
    if chance.random() < 0.1:
        data = data[: chance.randrange(len(data))]
    return without_sections(bytes(data)) if chance.random() < 0.1 else bytes(data)


@pytest.mark.parametrize(
    "source, command", [("names.c", "gcc"), ("shapes.cc", "clang++ -gdwarf-5")]
)
def test_corrupted_files_raise_nothing(compiled, source, command, seeds=range(150)):
    program = compiled(source, command)
    data = program.read_bytes()
    places = [(s.sh_offset, s.sh_size) for s in sections(program).values() if s.sh_size]
    headers_at = int.from_bytes(data[40:48], "little")
    places += [(0, 64), (64, 700), (headers_at, len(data) - headers_at)] * 3
    addresses = [s.address + s.size // 2 for s in load(program).symbols() if s.kind != "variable"]
    with_symbols = 0
    for seed in seeds:
        print("seed", seed)
        if image := load(program, corrupt(data, places, random.Random(seed))):
            with_symbols += use_everything(image, addresses) > 0
    assert with_symbols > len(seeds) / 2


@contextlib.contextmanager
def cheaply():
    tracemalloc.start()
    start = time.process_time()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 100e6
        assert time.process_time() - start < 10
    finally:
        tracemalloc.stop()


def with_contents(program, name, contents, flags=0):
    """The file, with a section's header changed to point at new contents."""
    data = bytearray(program.read_bytes())
    header = int.from_bytes(data[40:48], "little") + 64 * list(sections(program)).index(name)
    struct.pack_into("<QQQQ", data, header + 8, flags, 0, len(data), len(contents))
    return bytes(data + contents)


def test_overlapping_names_are_cheap(compiled, tmp_path):
    program = compiled("names.c")
    main = load(program).find("main")[0].address
    entries = b"".join(struct.pack("<IBBHQQ", i, 0x12, 0, 1, main - BIAS, 1) for i in range(2000))
    (tmp_path / "half").write_bytes(with_contents(program, ".symtab", entries))
    image = load(program, with_contents(tmp_path / "half", ".strtab", b"x" * 500_000))
    with cheaply():
        assert use_everything(image, [main])


def test_a_compressed_bomb_is_cheap(compiled):
    program = compiled("names.c")
    size = 120_000_000
    bomb = struct.pack("<IIQQ", 1, 0, size, 1) + zlib.compress(bytes(size), 1)
    image = load(program, with_contents(program, ".debug_info", bomb, flags=0x800))
    with cheaply():
        assert all_sources(image, [image.find("main")[0].address]) == [()]


def test_endless_empty_directories_are_cheap(compiled):
    program = compiled("names.c")
    header = struct.pack("<IHBBI6B", 99, 5, 8, 0, 80, 1, 1, 1, 0, 14, 1)
    image = load(program, with_contents(program, ".debug_line", header + b"\0\xff\xff\xff\xff\x7f"))
    with cheaply():
        assert all_sources(image, [image.find("main")[0].address]) == [(("main", "", 0),)]


def test_a_name_that_would_explode_stays_mangled(compiled, tmp_path):
    numbers = [np.base_repr(number, 36) for number in range(60)]
    raw = "_Z5SZZZ_1aIiiE" + "".join(f"S_IS{number}_S{number}_E" for number in numbers)
    assert [s.name for s in renamed(compiled("names.c"), tmp_path, raw).find(raw)] == [raw]
