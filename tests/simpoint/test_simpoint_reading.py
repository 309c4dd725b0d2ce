"""Vector files, as tools and editors leave them."""

import bz2
import gzip
import lzma

import numpy as np
import pytest
from simpoint.planted import labels_in, planted, result_of, simpoint
from support import build, require, run

from pinballs import PinballError
from replay._simpoint import _pairs
from replay._simpoint._reading import read_vectors
from replay._simpoint._rows import Rows

CLEAN = "T:1:120 :7:3000 :9:44\nT:2:3164\nT:1:1 :123456789012:3163\n"
VARIANTS = {
    "comments": f"# T:5:5\n\n{CLEAN}\n# Thread 1\n".replace("3164", "3164 # alone"),
    "pin": f"G: 0\nI: 0\nC: sum:dummy Command:a\n{CLEAN}S: 0x401 1\nBlock id: 1 0x4:0x8\nEnd of bb",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "byte order mark": "\ufeff" + CLEAN,
    "valgrind's spaces": CLEAN.replace(" ", "   ").replace("\n", "   \n"),
    "tabs and indents": CLEAN.replace(" ", "\t").replace("T", "  T "),
    "spaces in pairs": CLEAN.replace(":", " : "),
    "decimals": CLEAN.replace("3000", "3e3").replace("44", "44.0"),
    "order and repeats": CLEAN.replace(":1:120 :7:3000 :9:44", ":9:44 :7:1000 :1:120 :7:2000"),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "x.bb").write_bytes(content.encode() if isinstance(content, str) else content)
        read_vectors(str(tmp_path / "x.bb"), rows := Rows())
        return rows.sums.tolist(), rows.coordinates.tolist()

    return read


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_like_the_clean_file(read, name):
    sums, coordinates = read(VARIANTS[name])
    assert sums == [3164] * 3 and coordinates == read(CLEAN)[1]


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compression_is_told_by_content(read, module):
    packed = module.compress(CLEAN.encode())
    assert read(packed) == read(CLEAN)
    with pytest.raises(PinballError, match="cut off or damaged"):
        read(packed[:-9])


def test_numbers_of_every_length():
    numbers = [int("1234567890987654321"[:digits]) for digits in range(1, 20)]
    for most in 8, 16, 19:
        line = "T" + " ".join(f":{number}:{number}" for number in numbers[:most]) + "\n"
        ids, values, sizes = _pairs.parse([line, "T\n", line])
        assert ids.tolist() == numbers[:most] * 2 and sizes.tolist() == [most, 0, most]
        assert values.tolist() == pytest.approx(numbers[:most] * 2, rel=1e-15)


def test_the_fast_parser_takes_nothing_that_the_careful_one_reads_otherwise():
    random, taken = np.random.default_rng(0), 0
    for _ in range(3000):
        parts = random.choice([":1:23 ", ":45", ":", "6", " ", "T"], random.integers(6))
        lines = ["T:7:8\n", "T" + "".join(parts) + "\n", "T:9:1\n"]
        if fast := _pairs._parse_plain(lines):
            taken += 1
            assert all(map(np.array_equal, fast, _pairs._parse_any(lines)))
    assert taken > 300


def test_a_very_long_line(read):
    ids = np.arange(1, 200_000)
    assert read(_pairs.vector_line(ids, ids) + CLEAN)[0] == [ids.sum(), 3164, 3164, 3164]


@pytest.mark.parametrize(
    "line", ["T:1:x", "T:1", "T:1:2 :3:", "T:1:-2", "T:1:2:3 :4", "T1:2", ":1:2", "T:1:2T:3:4"]
)
def test_a_malformed_line_is_named(read, line):
    with pytest.raises(PinballError, match="x.bb, line 12002: malformed"):
        read("# start\r\n" + CLEAN * 4000 + line + "\n" + CLEAN)


@pytest.mark.parametrize("content", ["", "# nothing\n", "T\nT:1:0\n", "\x7fELF\0\0"])
def test_a_file_without_vectors(read, content):
    with pytest.raises(PinballError, match="neither a pinball nor a vector file"):
        read(content)


def test_an_empty_vector_keeps_its_number(tmp_path):
    (tmp_path / "x.bb").write_text("T:1:10\nT\nT:2:10\n")
    assert "1 vector is empty" in simpoint(tmp_path / "x.bb", "-o", tmp_path, "-k", 2)[1]
    assert labels_in(tmp_path) == [0, -1, 1]
    assert (tmp_path / "regions.simpts").read_text() == "0 0\n2 1\n"


def test_a_bad_file_leaves_earlier_results_alone(tmp_path):
    source, folder = tmp_path / "x.bb", tmp_path / "out"
    source.write_text(planted([0, 1] * 5))
    simpoint(source, "-o", folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    source.write_text("T:1:2\nT:oops\n")
    assert "line 2" in simpoint(source, "-o", folder, status=125)[1]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_vectors_of_valgrind(tmp_path, request):
    program = build(request.path.parent / "rounds.c", tmp_path, "-static")
    options = "--tool=exp-bbv", "--interval-size=50000", "--bb-out-file=x.bb"
    assert run(require("valgrind"), *options, program, cwd=tmp_path).returncode == 0
    result = result_of(tmp_path / "x.bb", tmp_path / "out", "-k", 3)
    assert result["interval"] == 50_000
    assert f"Total intervals: {result['intervals']} " in (tmp_path / "x.bb").read_text()
    assert all(0.2 < point["weight"] < 0.5 for point in result["points"])
