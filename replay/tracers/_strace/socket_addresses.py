"""The addresses of sockets."""

import struct
from ipaddress import IPv4Address, IPv6Address

from replay.tracers._strace.context import Context, Kind
from replay.tracers._strace.kinds import address, quote, quote_field, signed
from replay.tracers._strace.names import Names
from replay.tracers._strace.shapes import braces

FAMILIES = Names(
    "AF_",
    """UNSPEC UNIX INET AX25 IPX APPLETALK NETROM BRIDGE ATMPVC X25 INET6 ROSE DECnet NETBEUI
    SECURITY KEY NETLINK PACKET ASH ECONET ATMSVC RDS SNA IRDA PPPOX WANPIPE LLC IB MPLS CAN TIPC
    BLUETOOTH IUCV RXRPC ISDN PHONET IEEE802154 CAIF ALG NFC VSOCK KCM QIPCRTR SMC XDP MCTP""",
)
_LARGEST = 128


def _unix(data: bytes) -> str:
    path = data[:108]
    return f"sun_path={quote_field(path)}" if path[0] else f"sun_path=@{quote(path[1:])}"


def _inet(data: bytes) -> str:
    port, host = struct.unpack_from(">HI", data)
    return f'sin_port=htons({port}), sin_addr=inet_addr("{IPv4Address(host)}")'


def _inet6(data: bytes) -> str:
    port, flow, packed = struct.unpack_from(">HI16s", data)
    host = IPv6Address(packed)
    name = f"::ffff:{host.ipv4_mapped}" if host.ipv4_mapped else host
    text = f"sin6_port=htons({port}), sin6_flowinfo=htonl({flow})"
    text += f', inet_pton(AF_INET6, "{name}", &sin6_addr)'
    scope = data[22:26]
    return f"{text}, sin6_scope_id={int.from_bytes(scope, 'little')}" if scope else text


def _netlink(data: bytes) -> str:
    pid, groups = struct.unpack_from("<2xiI", data)
    return f"nl_pid={pid}, nl_groups={f'{groups:#08x}' if groups else '00000000'}"


# With the fewest bytes that each needs after the family.
_FORMATS = {
    "AF_UNIX": (_unix, 1),
    "AF_INET": (_inet, 14),
    "AF_INET6": (_inet6, 22),
    "AF_NETLINK": (_netlink, 10),
}


def show_socket_address(context: Context, pointer: int, size: int) -> str:
    data = context.read(pointer, min(size, _LARGEST)) if size >= 2 else None
    if data is None:
        return address(pointer)
    family, rest = FAMILIES.show(int.from_bytes(data[:2], "little")), data[2:]
    fields = [f"sa_family={family}"]
    if family in _FORMATS and len(rest) >= _FORMATS[family][1]:
        fields.append(_FORMATS[family][0](rest))
    elif rest:
        fields.append(f"sa_data={quote(rest)}")
    return braces(fields)


def socket_address(size_index: int) -> Kind:
    return lambda context, pointer: show_socket_address(
        context, pointer, signed(context.args[size_index])
    )
