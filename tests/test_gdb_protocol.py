"""The gdb server at the level of packets: what real gdb would never send, and rare states."""

import ctypes
import random
import re
import socket
import struct
import time
import xml.etree.ElementTree as ElementTree

import pytest
from gdb.harness import SOURCES, framed, recorded, served, survivors
from support import RECORDING, build, finish, pinball, record

from replay.debug._gdb import _conditions, _framing, _registers, _server
from replay.debug._gdb._framing import PACKET_SIZE, Control, Parser


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    record(build(SOURCES / "walk.c", folder), cwd=folder, status=7)
    return folder


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("long"), "long.c", "-O2", "-no-pie")


def parse(data, choose):
    parser, found, at = Parser(), [], 0
    while at < len(data):
        size = choose.choice([1, 2, 7, 100, 100_000])
        found += parser.feed(data[at : at + size])
        at += size
    return found


@pytest.mark.parametrize("seed", range(20))
def test_sound_packets_are_found_among_any_noise(seed):
    choose = random.Random(seed)
    payloads = [_framing.escape(choose.randbytes(choose.randrange(300))) for _ in range(30)]
    assert not any(set(payload) & set(b"$#*") for payload in payloads)

    def noise():
        return bytes(choose.choices(b"$#}*+-\x03xyz\xff", k=choose.randrange(12)))

    data = b"".join(noise() + framed(payload) for payload in payloads)
    found = parse(data, choose)
    assert [item for item in found if isinstance(item, bytes)] == payloads
    assert found == list(Parser().feed(data))


@pytest.mark.parametrize("seed", range(20))
def test_a_changed_byte_is_noticed(seed):
    choose = random.Random(seed)
    packet = bytearray(framed(b"m%x,8" % choose.getrandbits(48)))
    at = choose.randrange(1, len(packet) - 3)
    packet[at] = choose.choice([byte for byte in range(256) if byte not in (packet[at], *b"$#")])
    assert parse(bytes(packet), choose) == [Control.DAMAGED]


def test_an_endless_packet_is_not_kept():
    parser = Parser()
    assert list(parser.feed(b"$")) == []
    for _ in range(100):
        assert list(parser.feed(bytes(PACKET_SIZE))) == []
    assert len(parser._body) <= PACKET_SIZE + 1
    assert list(parser.feed(b"#00" + framed(b"g"))) == [Control.OVERSIZED, b"g"]


class State:
    def register(self, number):
        return [10, 0x1000][number]

    def read(self, address, size):
        return struct.pack("<i", -5)[:size] if address == 0x1000 else b""


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("260000 2203 03 27", 7),
        ("260001 19 1620 27", -5),
        ("260001 19 1620 2202 05 27", -2),
        ("260001 19 1620 2202 07 27", -1),
        ("260001 19 1620 2201 0a 27", -3),
        ("260001 17 2a04 27", 11),
        ("260001 19 1620 2200 14 27", 1),
        ("260001 19 1620 2200 15 27", 0),
        ("2201 2202 2203 33 03 03 27", 4),
        ("2201 2202 2b 3201 28 29 03 27", -1),
        ("2201 200008 2205 27 2206 27", 6),
        ("2200 200008 2205 27 2206 27", 5),
        ("2201 2200 05 27", None),
        ("2200 1a 27", None),
        ("260028 27", None),
        ("210000", None),
    ],
)
def test_conditions(code, value):
    found = _conditions.evaluate(bytes.fromhex(code), State())
    assert (found if found is None else ctypes.c_int64(found).value) == value


def test_no_condition_raises():
    choose = random.Random(0)
    for _ in range(3000):
        code = b"\x22\x00\x22\xff" + bytes(choose.choices(range(0x36), k=choose.randrange(8)))
        assert 0 <= (_conditions.evaluate(code + b"\x27", State()) or 0) < 2**64


def test_the_description_agrees_with_the_values_of_avx512():
    sizes = {0: 416, 2: 256, 5: 64, 6: 512, 7: 1024}
    components = {n: random.Random(n).randbytes(size) for n, size in sizes.items()}
    general = dict.fromkeys([*_registers.GENERAL, "rip", "rflags", "fs_base", "gs_base"], 0)
    layout = _registers.Layout(0xE7)
    data, values = layout.pack(_registers.Values(general, components)), {}
    for register in ElementTree.fromstring(layout.description()).iter("reg"):
        size = int(register.get("bitsize")) // 8
        values[register.get("name")], data = data[:size], data[size:]
    assert data == b"" and values["k3"] == components[5][24:32]
    assert values["xmm17"] + values["ymm17h"] + values["zmm17h"] == components[7][64:128]
    assert values["ymm2h"] + values["zmm2h"] == components[2][32:48] + components[6][64:96]


def assert_ends_cleanly(client):
    result = finish(client.process)
    assert result.returncode == 0 and b"Traceback" not in result.stderr, result.stderr
    assert survivors(client.process.pid) == []


def test_damaged_packets_are_asked_for_again(walk):
    with served(walk) as client:
        client.write(b"$g#00")
        client.take(rb"-")
        assert client.ask(b"m" + b"0" * 2 * PACKET_SIZE) == b"E01"
        assert client.ask(b"vMustReplyEmpty") == b""
        status = client.ask(b"?")
        client.write(b"-")
        assert client.reply() == status
        client.write(b"$m12")
        assert_ends_cleanly(client)


def test_every_packet_survives_malformed_arguments(walk):
    choose = random.Random(1)
    words = [
        *(b"", b"0", b"1", b"2", b"-1", b"f" * 16, b"f" * 40, b"7ffffffff000", b"zz", b"\xff"),
        *(b"p1.1", b"p", b"c", b"s", b"C", b"r0", b"X2,2227", b"g", b"read", b"open", b"pread"),
        *(b"features", b"siginfo", b"fstat", b"676f746f2039", b"676f746f"),
    ]
    names = sorted(set(_server._PACKETS) - {b"k"})
    with served(walk) as client:
        assert client.ask(b"!") == client.ask(b"QStartNoAckMode") == b"OK"
        for _ in range(2500):
            name = choose.choice(names)
            pieces = [choose.choice(words) for _ in range(choose.randrange(5))]
            lead = b":" if len(name) > 2 else b""
            client.ask(name + lead + choose.choice([b",", b",", b":", b";"]).join(pieces))
        assert "position 5 " in client.monitor("goto 5")
        assert_ends_cleanly(client)


def test_only_the_files_in_the_pinball_are_served(walk):
    content = (walk / "walk").read_bytes()
    with served(walk) as client:
        assert client.ask(b"qXfer:exec-file:read::0,1000") == b"l%s" % bytes(walk / "walk")
        descriptor = client.open(walk / "walk")[1:]
        read = client.ask(b"vFile:pread:%s,%x,0" % (descriptor, len(content) + 9))
        assert read == b"F%x;%s" % (len(content), content)
        assert client.open(walk / "walk", flags=2) == b"F-1,1e"
        for name in walk / RECORDING, RECORDING, f"{walk}/walk/../{RECORDING}", "":
            assert client.open(name) == b"F-1,2"
        assert client.ask(b"vFile:pread:0,10,0") == b"F-1,9"
        assert client.ask(b"vFile:unlink:%s" % bytes(walk / "walk").hex().encode()) == b"F-1,1e"


def position(client):
    return int(re.search(r"position (\d+)", client.monitor("when"))[1])


def begin_a_long_run(client):
    """Its breakpoint is never true, and slows the loop to hours."""
    client.monitor("goto 1M")
    pc = re.search(rb"10:(\w{16});", client.ask(b"?"))[1]
    address = int.from_bytes(bytes.fromhex(pc.decode()), "little")
    assert client.ask(b"Z0,%x,1;X3,220027" % address) == b"OK"
    client.write(framed(b"vCont;c"))
    client.take(rb"%pinball")


def test_an_interrupt_stops_a_long_run(long):
    with served(long) as client:
        begin_a_long_run(client)
        client.write(b"\x03")
        assert client.reply().startswith(b"T02")
        stopped = position(client)
        assert 1_000_000 <= stopped < 100_000_000
        assert client.ask(b"vCont;s").startswith(b"T05") and position(client) == stopped + 1


def test_a_debugger_that_goes_away_during_a_long_run(long):
    with served(long) as client:
        begin_a_long_run(client)
        assert_ends_cleanly(client)


def test_a_killed_server_leaves_no_checkpoint_running(long):
    with served(long) as client:
        client.monitor("goto end")
        assert len(survivors(client.process.pid)) > 2
        client.process.kill()
        deadline = time.monotonic() + 30
        while survivors(client.process.pid) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert survivors(client.process.pid) == []


def test_a_port_that_is_taken(walk):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = pinball("gdbserver", RECORDING, "--port", port, cwd=walk, status=125)
    assert b"choose another --port" in result.stderr
