"""What must hold for any input. The tests feed these seeded bytes, and `make fuzz` its own.

Each takes the bytes and an empty folder, and raises if it finds a fault.
"""

import contextlib
import io
import os
import struct
from unittest import mock

import msgpack
from safety import crafted

import pinballs
from pinballs import records, steps
from replay._sandbox import Sandbox, try_sandbox
from replay._stream._forms import Shape, describe
from replay.cli import main
from replay.debug._gdb import _conditions, _framing
from replay.debug._gdb._server import _PACKETS, Server
from replay.debug._gdb._target import Choice, Target

EDGES = [
    *(0, 1, 2, 3, 5, 7, 8, 9, 10, 11, 12, 16, 19, 42, 47, 64, 202, 255, 4095, 4096, 8192, 2**16),
    *(crafted.IMAGE, crafted.CODE, crafted.DATA, crafted.STACK, crafted.SHARED_DATA),
    *(crafted.RUNTIME - 4096, crafted.RUNTIME, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**40),
    *(2**47 - 4096, 2**47, 2**48, 2**55, 2**63 - 1, 2**63, 2**64 - 4096, 2**64 - 1),
]
TEXTS = [b"", b"\0", b"\xff\x1b[2J", b"../x", b"/", b"nan", b"1e999", b"9" * 5000, bytes(416)]
NOT_NUMBERS = [None, -1, -(2**63), 0.5, True, "text", b"", [], [[]]]
LONGEST_RUN = 10**5
COMMANDS = [
    *("replay --plugin icount", "verify --replay", "info --secrets", "trace --what syscalls"),
    *("trace --what memory", "trace --what calls", "trace --what instructions", "races"),
    *("explain", "profile", "sample --period 3", "counters", "slice --start 15 --length 30"),
    *("report", "simpoint --interval 20", "replay --plugin icount --process 12"),
]


def run_quietly(command, path, *more):
    """Returns the status. The program's own output is dropped, and the tool's is checked."""
    name, *options = command.split()
    said = io.StringIO()
    with (
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
        mock.patch("replay.cli._replay._write_all"),
    ):
        status = main([name, str(path), *options, *map(str, more)])
    assert said.getvalue().replace("\n", "").isprintable(), said.getvalue()
    return status


def reader(data, folder):
    """The first byte says whether the rest is a file, its records, or its index."""
    path, choice, rest = folder / "any.pinball", data[:1], data[1:]
    if choice == b"R":
        rest = crafted.sealed([rest])
    elif choice == b"I":
        rest = crafted.sealed([], rest)
    path.write_bytes(rest)
    with contextlib.suppress(pinballs.PinballError):
        pinballs.verify(path)
    assert run_quietly("info", path) in (0, 125)


def _edit_fields(fields, place, choice):
    if not fields:
        return
    old = fields[place % len(fields)]
    if isinstance(old, bytes):
        new = TEXTS[choice % len(TEXTS)]
    elif isinstance(old, list):
        new = [TEXTS[choice % len(TEXTS)]] * (choice % 3)
    else:
        new = EDGES[choice % len(EDGES)]
    fields[place % len(fields)] = new


def _edit_steps(record, place, field, choice):
    """The count of instructions stays right, or nothing else would be looked at."""
    found = list(msgpack.Unpacker(io.BytesIO(record.steps)))
    step = found[place % len(found)]
    _edit_fields(step, field, choice)
    if choice >= 256 - len(NOT_NUMBERS):
        step[field % len(step)] = NOT_NUMBERS[255 - choice]
    runs = [each for each in found if each[0] == 0 and each[1:] and type(each[1]) is int]
    for run in runs:
        run[1] = min(run[1], LONGEST_RUN) if run[1] < 2**48 else run[1]
    total = sum(run[1] for run in runs) % 2**64
    return record._replace(instructions=total, steps=b"".join(map(msgpack.packb, found)))


def edited(data):
    """Each five bytes are one change to a sound run."""
    made = crafted.busy_run()
    for kind, which, place, field, choice in zip(*[iter(data[:40])] * 5, strict=False):
        record = made[at := which % len(made)]
        if kind % 8 == 0:
            del made[at]
        elif kind % 8 == 1:
            made.insert(place % len(made), record)
        elif kind % 8 == 2:
            sizes = (EDGES[each % len(EDGES)] for each in (field, choice, field + choice, kind))
            region = records.Region(b"origin", *sizes, b"1", b"", TEXTS[place % len(TEXTS)])
            made.insert(at, region)
        elif isinstance(record, records.Steps) and kind % 8 > 3:
            made[at] = _edit_steps(record, place, field, choice)
        else:
            is_steps, fields = isinstance(record, records.Steps), list(record)
            _edit_fields(fields, place % 3 if is_steps else place, choice)
            made[at] = record._make(fields)
    return made


def player(data, folder):
    """The first byte chooses the command."""
    path = crafted.saved(edited(data[1:]), folder / "any.pinball")
    command = COMMANDS[sum(data[:1]) % len(COMMANDS)]
    output = folder / ("regions" if command.startswith("simpoint") else "output")
    run_quietly(command, path, "-o", output)


@contextlib.contextmanager
def lying(lies):
    """Each lie is the number of a reply, that of one of its fields, and a value."""
    try_sandbox()  # so that its reply is never among them
    receive, number = Sandbox.receive, 0

    def tampered(sandbox, **options):
        nonlocal number
        reply = receive(sandbox, **options)
        number += 1
        for when, field, value in lies:
            if when == number:
                reply = reply._replace(**{reply._fields[field]: value})
        return reply

    with mock.patch.object(Sandbox, "receive", tampered):
        yield


def replies(data, folder):
    """A sound pinball, whose sandbox has been taken over. Each three bytes are a lie."""
    path = crafted.saved(crafted.busy_run(), folder / "any.pinball")
    command = COMMANDS[sum(data[:1]) % len(COMMANDS)]
    output = folder / ("regions" if command.startswith("simpoint") else "output")
    triples = zip(*[iter(data[1:25])] * 3, strict=False)
    lies = [
        (when % 64, field % 11, value if value < 128 else EDGES[value % len(EDGES)])
        for when, field, value in triples
    ]
    with lying(lies):
        run_quietly(command, path, "-o", output)


def forms(data, _):
    """The models index a note by these sizes, and check only which values it has."""
    for form in describe(data[:15]):
        if form.shape in (Shape.MASKED, Shape.PACKED, Shape.IF_ANY, Shape.GATHER):
            assert form.elements <= 64
            assert form.has_opmask or (form.size and form.elements * form.size <= 32)
        if form.shape == Shape.GATHER:
            assert form.index_size in (4, 8) and form.elements * form.index_size <= 64
        if form.shape == Shape.BIT:
            assert form.size in (2, 4, 8)


class _Debugger:
    is_interrupted = is_gone = False

    def wants_stop(self):
        return False

    def show(self, text):
        pass

    def register(self, number):
        return EDGES[number % len(EDGES)]

    def read(self, address, size):
        return bytes(size)


def packets(data, folder):
    """As bytes on the wire, as a condition, and line by line as packets for a real server."""
    parser, middle = _framing.Parser(), len(data) // 2
    found = [*parser.feed(data[:middle]), *parser.feed(data[middle:])]
    assert found == list(_framing.Parser().feed(data))
    assert list(_framing.Parser().feed(_framing.frame(_framing.escape(data)))) == [
        _framing.escape(data)
    ]
    assert 0 <= (_conditions.evaluate(data[:64], _Debugger()) or 0) < 2**64
    path = crafted.saved(crafted.busy_run(), folder / "any.pinball")
    with pinballs.Reader(path) as opened:
        info = opened.info()
    choice = Choice(os.fspath(path), info, info["processes"][0], None, False, 1 << 24, [])
    with (
        contextlib.closing(Target(choice, lambda *_: None, lambda _: None)) as target,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        target.go_to_start(lambda *_: None)
        server = Server(target, _Debugger())
        for packet in data.split(b"\n")[:32]:
            server._answer(packet)


_SOUND = crafted.busy_run()
_SESSION = b"""qSupported:multiprocess+;swbreak+;xmlRegisters=i386\n!\nHgpa.a\ng\np10\nm500000,40
Z0,400085,1;X3,220127\nvCont;c:pa.-1\nZ2,500040,4\nc\nbs\nbc\nz2,500040,4\nvCont;r400080,400090:a
qRcmd,676f746f203230\nqXfer:libraries-svr4:read::0,100\nqXfer:siginfo:read::0,80\nQPassSignals:e;1e
vFile:open:2f62696e2f63726166746564,0,0\nvFile:pread:1,40,0\nvFile:fstat:1\nqGetTLSAddr:pa.a,0,0"""
SEEDS = {
    reader: [
        b"F" + crafted.file_of(_SOUND),
        b"R" + b"".join(map(records.encode, _SOUND)),
        b"R" + records.encode(records.Region(b"origin", 1, 2, 3, 4, b"0.5", b"7", b"")),
        b"R" + records.encode(crafted.turn(steps.Run(1, 0, None))),
        b"I" + msgpack.packb(crafted.index_of(_SOUND)),
    ],
    player: [struct.pack("6B", number, 3, 30, 0, 0, 1) for number in range(len(COMMANDS))],
    replies: [struct.pack("4B", number, 5, 0, 1) for number in range(len(COMMANDS))],
    forms: [bytes.fromhex(code) for code in ("62f27d49900488", "c4e2752c00", "62f17c591000")],
    packets: [_SESSION, b"\n".join(_PACKETS), b"+$g#67\x03-$m0,1#00"],
}
