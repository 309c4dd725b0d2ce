"""Calls on sockets."""

from collections.abc import Callable

from replay.tracers._strace.context import Argument, Context, Later
from replay.tracers._strace.kinds import (
    FD,
    INT,
    SIZE,
    UINT,
    address,
    buffer,
    name_and_flags,
    out,
    signed,
    size_in,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row
from replay.tracers._strace.shapes import FD_PAIR
from replay.tracers._strace.socket_addresses import FAMILIES, show_socket_address, socket_address
from replay.tracers._strace.socket_messages import (
    MESSAGE_FLAGS,
    SENT_MESSAGE,
    TRANSFERRED_MESSAGES,
    received_message,
)
from replay.tracers._strace.socket_options import level, option, show_option_value
from replay.tracers._strace.structures import TIMESPEC

_TYPES = Names("SOCK_", "STREAM=1 DGRAM RAW RDM SEQPACKET DCCP PACKET=10")
_FLAGS = Flags("SOCK_", "CLOEXEC=0x80000 NONBLOCK=0x800")
_TYPE = name_and_flags(_TYPES, 0xF, _FLAGS)
_INTERNET = Names(
    "IPPROTO_",
    "IP ICMP IGMP TCP=6 UDP=17 IPV6=41 ICMPV6=58 SCTP=132 UDPLITE=136 RAW=255 MPTCP=262",
)
_PROTOCOLS = {
    "AF_INET": _INTERNET,
    "AF_INET6": _INTERNET,
    "AF_NETLINK": Names(
        "NETLINK_",
        """ROUTE USERSOCK=2 SOCK_DIAG=4 XFRM=6 SELINUX AUDIT=9 CONNECTOR=11 NETFILTER
        KOBJECT_UEVENT=15 GENERIC""",
    ),
}
_DIRECTIONS = Names("SHUT_", "RD WR RDWR")


def _protocol(context: Context, value: int) -> str:
    return _PROTOCOLS.get(FAMILIES.show(context.args[0]), UINT)(context, value)


def _sized_output(length_index: int, show: Callable[[Context, int, int], str]) -> Argument:
    """An output whose length, behind another pointer, is first the room and then the need."""

    def start(context: Context, pointer: int) -> Later:
        room = context.read_int(context.args[length_index], 4)

        def rest(after: Context) -> str:
            needed = None if after.errno else after.read_int(after.args[length_index], 4)
            if room is None or needed is None:
                return address(pointer)
            return show(after, pointer, min(room, needed))

        return Later("", rest)

    return start


def _length(context: Context, pointer: int) -> str | Later:
    room = context.read_int(pointer, 4)
    if room is None:
        return address(pointer)

    def rest(after: Context) -> str:
        needed = after.read_int(pointer, 4)
        change = "" if needed in (room, None) else f" => {needed}"
        return f"[{signed(room)}{change}]"

    return Later("", rest)


def _option_value(context: Context, pointer: int) -> str:
    return show_option_value(context, pointer, max(signed(context.args[4]), 0))


_PEER = _sized_output(2, show_socket_address), _length
# With MSG_TRUNC the result can be more than the buffer holds.
_RECEIVED = out(buffer(lambda context: min(context.result, context.args[2])))

ROWS = {
    "socket": Row(FAMILIES, _TYPE, _protocol),
    "socketpair": Row(FAMILIES, _TYPE, _protocol, out(FD_PAIR)),
    "bind": Row(FD, socket_address(2), INT),
    "connect": Row(FD, socket_address(2), INT),
    "listen": Row(FD, INT),
    "accept": Row(FD, *_PEER),
    "accept4": Row(FD, *_PEER, _FLAGS),
    "getsockname": Row(FD, *_PEER),
    "getpeername": Row(FD, *_PEER),
    "shutdown": Row(FD, _DIRECTIONS),
    "setsockopt": Row(FD, level, option, _option_value, INT),
    "getsockopt": Row(FD, level, option, _sized_output(4, show_option_value), _length),
    "sendto": Row(FD, buffer(size_in(2)), SIZE, MESSAGE_FLAGS, socket_address(5), INT),
    "recvfrom": Row(
        FD, _RECEIVED, SIZE, MESSAGE_FLAGS, _sized_output(5, show_socket_address), _length
    ),
    "sendmsg": Row(FD, SENT_MESSAGE, MESSAGE_FLAGS),
    "recvmsg": Row(FD, received_message, MESSAGE_FLAGS),
    "sendmmsg": Row(FD, TRANSFERRED_MESSAGES, UINT, MESSAGE_FLAGS),
    "recvmmsg": Row(FD, TRANSFERRED_MESSAGES, UINT, MESSAGE_FLAGS, TIMESPEC),
}
