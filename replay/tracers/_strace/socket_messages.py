"""The messages of sendmsg and recvmsg."""

import struct
from collections.abc import Iterator
from itertools import islice

from replay.tracers._strace.context import Context, Later
from replay.tracers._strace.kinds import FD, address, out, returned, show_bytes
from replay.tracers._strace.names import Flags, Names, hexadecimal
from replay.tracers._strace.shapes import Shape, array, braces, brackets, scalar, show_array
from replay.tracers._strace.socket_addresses import show_socket_address
from replay.tracers._strace.socket_options import CREDENTIALS, LEVELS, level
from replay.tracers._strace.structures import show_iovecs

MESSAGE_FLAGS = Flags(
    "MSG_",
    """OOB PEEK DONTROUTE CTRUNC PROXY TRUNC DONTWAIT EOR WAITALL FIN SYN CONFIRM RST ERRQUEUE
    NOSIGNAL MORE WAITFORONE BATCH=0x40000 ZEROCOPY=0x4000000 FASTOPEN=0x20000000 CMSG_CLOEXEC""",
)
_CONTROL_TYPES = Names("SCM_", "RIGHTS=1 CREDENTIALS")
_HEADER = struct.Struct("<QI4xQQQQI4x")
_CONTROL_HEADER = struct.Struct("<QII")
# The default of net.core.optmem_max, beyond which the kernel takes no control messages.
_MOST_CONTROL_BYTES = 128 << 10


def _control_messages(context: Context, pointer: int, data: bytes) -> Iterator[str]:
    offset = 0
    while offset + _CONTROL_HEADER.size <= len(data):
        length, layer, kind = _CONTROL_HEADER.unpack_from(data, offset)
        start = offset + _CONTROL_HEADER.size
        size = min(offset + length, len(data)) - start
        name = _CONTROL_TYPES.show(kind) if LEVELS.get(layer) == "SOL_SOCKET" else hexadecimal(kind)
        fields = [f"cmsg_len={length}", f"cmsg_level={level(context, layer)}", f"cmsg_type={name}"]
        if name == "SCM_RIGHTS" and size >= 4:
            fields.append(
                f"cmsg_data={show_array(context, pointer + start, scalar(4, FD), size // 4)}"
            )
        elif name == "SCM_CREDENTIALS" and size >= CREDENTIALS.size:
            fields.append(f"cmsg_data={CREDENTIALS.show(context, data[start:])}")
        elif size > 0:
            fields.append(f"cmsg_data={show_bytes(context, pointer + start, size)}")
        yield braces(fields)
        if size < 0:
            return
        offset += -(-length // 8) * 8


def _control(context: Context, pointer: int, size: int) -> str:
    data = context.read(pointer, min(size, _MOST_CONTROL_BYTES)) or b""
    texts = list(islice(_control_messages(context, pointer, data), context.limit + 1))
    if len(texts) > context.limit:
        texts[-1] = "..."
    return brackets(texts) if texts else address(pointer)


def _header(context: Context, data: bytes, filled: int = 2**64, room: int | None = None) -> str:
    """`room` is what the program had for the name."""
    name, name_size, parts, count, control, control_size, flags = _HEADER.unpack_from(data)
    room = name_size if room is None else room
    fields = [
        f"msg_name={show_socket_address(context, name, min(room, name_size))}",
        f"msg_namelen={f'{room} => ' * (room != name_size)}{name_size}",
        f"msg_iov={show_iovecs(context, parts, count, filled)}",
        f"msg_iovlen={count}",
        *([f"msg_control={_control(context, control, control_size)}"] if control_size else []),
        f"msg_controllen={control_size}",
        f"msg_flags={MESSAGE_FLAGS.show(flags)}",
    ]
    return braces(fields)


SENT_MESSAGE = Shape(_HEADER.size, _header)


def received_message(context: Context, pointer: int) -> str | Later:
    before = context.read(pointer, _HEADER.size)
    if before is None:
        return address(pointer)
    room = _HEADER.unpack(before)[1]

    def rest(after: Context) -> str:
        data = None if after.errno else after.read(pointer, _HEADER.size)
        return _header(after, data, after.result, room) if data else f"{{msg_namelen={room}}}"

    return Later("", rest)


def _transferred(context: Context, data: bytes) -> str:
    length = int.from_bytes(data[_HEADER.size :][:4], "little")
    return f"{{msg_hdr={_header(context, data, length)}, msg_len={length}}}"


TRANSFERRED_MESSAGES = out(array(Shape(_HEADER.size + 8, _transferred), returned))
