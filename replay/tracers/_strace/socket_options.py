"""The options of sockets."""

from replay.tracers._strace.context import Context
from replay.tracers._strace.errors import error_name
from replay.tracers._strace.kinds import ID, INT, PID, UINT, number, show_bytes
from replay.tracers._strace.names import Names, hexadecimal
from replay.tracers._strace.shapes import INT_BOX, boxed, structure

LEVELS = Names(
    "SOL_",
    "IP SOCKET TCP=6 UDP=17 IPV6=41 ICMPV6=58 RAW=255 PACKET=263 NETLINK=270 ALG=279 TLS=282",
)
_OPTIONS = {
    "SOL_SOCKET": Names(
        "SO_",
        """DEBUG=1 REUSEADDR TYPE ERROR DONTROUTE BROADCAST SNDBUF RCVBUF KEEPALIVE OOBINLINE
        NO_CHECK PRIORITY LINGER BSDCOMPAT REUSEPORT PASSCRED PEERCRED RCVLOWAT SNDLOWAT
        RCVTIMEO_OLD SNDTIMEO_OLD BINDTODEVICE=25 ATTACH_FILTER DETACH_FILTER PEERNAME TIMESTAMP_OLD
        ACCEPTCONN PEERSEC SNDBUFFORCE RCVBUFFORCE PASSSEC TIMESTAMPNS_OLD MARK TIMESTAMPING_OLD
        PROTOCOL DOMAIN RXQ_OVFL PEEK_OFF=42 BUSY_POLL=46 INCOMING_CPU=49 COOKIE=57 PEERGROUPS=59
        ZEROCOPY RCVTIMEO_NEW=66 SNDTIMEO_NEW""",
    ),
    "SOL_IP": Names(
        "IP_",
        """TOS=1 TTL HDRINCL OPTIONS ROUTER_ALERT RECVOPTS RETOPTS PKTINFO PKTOPTIONS MTU_DISCOVER
        RECVERR RECVTTL RECVTOS MTU FREEBIND TRANSPARENT=19 BIND_ADDRESS_NO_PORT=24 MULTICAST_IF=32
        MULTICAST_TTL MULTICAST_LOOP ADD_MEMBERSHIP DROP_MEMBERSHIP""",
    ),
    "SOL_IPV6": Names(
        "IPV6_",
        """UNICAST_HOPS=16 MULTICAST_IF MULTICAST_HOPS MULTICAST_LOOP ADD_MEMBERSHIP DROP_MEMBERSHIP
        ROUTER_ALERT MTU_DISCOVER MTU RECVERR V6ONLY RECVPKTINFO=49 PKTINFO RECVHOPLIMIT HOPLIMIT
        RECVTCLASS=66 TCLASS""",
    ),
    "SOL_TCP": Names(
        "TCP_",
        """NODELAY=1 MAXSEG CORK KEEPIDLE KEEPINTVL KEEPCNT SYNCNT LINGER2 DEFER_ACCEPT WINDOW_CLAMP
        INFO QUICKACK CONGESTION MD5SIG USER_TIMEOUT=18 FASTOPEN=23 NOTSENT_LOWAT=25
        FASTOPEN_CONNECT=30 ULP""",
    ),
}
CREDENTIALS = structure("3I", pid=PID, uid=ID, gid=ID)
_VALUES = {
    "SO_LINGER": structure("II", l_onoff=INT, l_linger=INT),
    "SO_PEERCRED": CREDENTIALS,
    "SO_ERROR": boxed(4, number(error_name)),
}


def level(context: Context, value: int) -> str:
    return LEVELS.get(value) or f"{hexadecimal(value & 0xFFFFFFFF)} /* SOL_?? */"


def option(context: Context, value: int) -> str:
    return _OPTIONS.get(LEVELS.show(context.args[1]), UINT)(context, value)


def show_option_value(context: Context, pointer: int, size: int) -> str:
    shape = _VALUES.get(option(context, context.args[2]), INT_BOX)
    return shape(context, pointer) if size == shape.size else show_bytes(context, pointer, size)
