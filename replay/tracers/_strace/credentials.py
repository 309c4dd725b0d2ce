"""Calls about who a process is and what it may do."""

from replay.tracers._strace.constants import CAPABILITIES
from replay.tracers._strace.context import Context
from replay.tracers._strace.kinds import (
    ADDRESS,
    FD,
    HEX,
    HEX32,
    ID,
    INT,
    PID,
    SIZE,
    STRING,
    UINT,
    address,
    buffer,
    int_in,
    name_or,
    out,
    size_in,
    updated,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import ByCommand, Row
from replay.tracers._strace.shapes import (
    UINT_BOX,
    array,
    boxed,
    braces,
    scalar,
    set_bits,
    structure,
)

_CAPABILITY_VERSIONS = Names("_LINUX_CAPABILITY_VERSION_", "1=0x19980330 2=0x20071026 3=0x20080522")
_SECCOMP = Names("SECCOMP_", "SET_MODE_STRICT SET_MODE_FILTER GET_ACTION_AVAIL GET_NOTIF_SIZES")
_SECCOMP_FLAGS = Flags(
    "SECCOMP_FILTER_FLAG_", "TSYNC LOG SPEC_ALLOW NEW_LISTENER TSYNC_ESRCH WAIT_KILLABLE_RECV"
)
_KEYRINGS = Names(
    "KEY_SPEC_",
    """REQUESTOR_KEYRING=-8 REQKEY_AUTH_KEY GROUP_KEYRING USER_SESSION_KEYRING USER_KEYRING
    SESSION_KEYRING PROCESS_KEYRING THREAD_KEYRING""",
)
_KEYRING = name_or(_KEYRINGS, INT)
_KEY_COMMANDS = Names(
    "KEYCTL_",
    """GET_KEYRING_ID JOIN_SESSION_KEYRING UPDATE REVOKE CHOWN SETPERM DESCRIBE CLEAR LINK UNLINK
    SEARCH READ INSTANTIATE NEGATE SET_REQKEY_KEYRING SET_TIMEOUT ASSUME_AUTHORITY GET_SECURITY
    SESSION_TO_PARENT REJECT INSTANTIATE_IOV INVALIDATE GET_PERSISTENT""",
)
_RULESET_FLAGS = Flags("LANDLOCK_CREATE_RULESET_", "VERSION")
_RULES = Names("LANDLOCK_RULE_", "PATH_BENEATH=1")


def _capability_sets(context: Context, pointer: int) -> str:
    """From version 2 on, the upper halves of the three sets follow the lower ones."""
    version = _CAPABILITY_VERSIONS.get(context.read_int(context.args[0], 4) or 0)
    data = version and context.read(pointer, 12 if version.endswith("1") else 24)
    if not isinstance(data, bytes):
        return address(pointer)
    fields = []
    for at, name in (0, "effective"), (4, "permitted"), (8, "inheritable"):
        members = set_bits(data[at : at + 4] + data[at + 12 : at + 16])
        text = "|".join(f"1<<{CAPABILITIES.get(bit) or bit}" for bit in members)
        fields.append(f"{name}={text or 0}")
    return braces(fields)


_CAPABILITY_HEADER = structure("II", version=_CAPABILITY_VERSIONS, pid=PID)
_OUT_ID = out(boxed(4, ID))
_GROUP = scalar(4, ID)

ROWS = {
    "getuid": Row(),
    "geteuid": Row(),
    "getgid": Row(),
    "getegid": Row(),
    "setuid": Row(ID),
    "setgid": Row(ID),
    "setfsuid": Row(ID),
    "setfsgid": Row(ID),
    "setreuid": Row(ID, ID),
    "setregid": Row(ID, ID),
    "setresuid": Row(ID, ID, ID),
    "setresgid": Row(ID, ID, ID),
    "getresuid": Row(_OUT_ID, _OUT_ID, _OUT_ID),
    "getresgid": Row(_OUT_ID, _OUT_ID, _OUT_ID),
    "getgroups": Row(INT, out(array(_GROUP, lambda context: min(context.result, context.args[0])))),
    "setgroups": Row(INT, array(_GROUP, int_in(0))),
    "capget": Row(_CAPABILITY_HEADER, out(_capability_sets)),
    "capset": Row(_CAPABILITY_HEADER, _capability_sets),
    "seccomp": Row(_SECCOMP, _SECCOMP_FLAGS, ADDRESS),
    "add_key": Row(STRING, STRING, buffer(size_in(3)), SIZE, _KEYRING),
    "request_key": Row(STRING, STRING, STRING, _KEYRING),
    "keyctl": ByCommand(
        Row(_KEY_COMMANDS),
        0,
        _KEY_COMMANDS,
        {
            "KEYCTL_GET_KEYRING_ID": Row(_KEYRING, INT),
            "KEYCTL_JOIN_SESSION_KEYRING": Row(STRING),
            "KEYCTL_REVOKE KEYCTL_CLEAR KEYCTL_INVALIDATE": Row(_KEYRING),
            "KEYCTL_LINK KEYCTL_UNLINK": Row(_KEYRING, _KEYRING),
            "KEYCTL_SEARCH": Row(_KEYRING, STRING, STRING, _KEYRING),
        },
        Row(HEX, HEX, HEX, HEX),
    ),
    "landlock_create_ruleset": Row(ADDRESS, SIZE, _RULESET_FLAGS),
    "landlock_add_rule": Row(FD, _RULES, ADDRESS, HEX32),
    "landlock_restrict_self": Row(FD, HEX32),
    "lsm_get_self_attr": Row(UINT, ADDRESS, updated(UINT_BOX), HEX32),
    "lsm_set_self_attr": Row(UINT, ADDRESS, UINT, HEX32),
    "lsm_list_modules": Row(ADDRESS, updated(UINT_BOX), HEX32),
}
