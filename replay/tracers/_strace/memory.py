"""Calls that map memory and tune it."""

from replay.tracers._strace.context import Context
from replay.tracers._strace.kinds import (
    ADDRESS,
    FD,
    HEX,
    HEX32,
    INT,
    PID,
    SIZE,
    address,
    name_and_flags,
    number,
    only_if,
    out,
    size_in,
)
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.rows import Row, explained
from replay.tracers._strace.shapes import array, boxed, scalar
from replay.tracers._strace.structures import BARE_IOVEC, iovecs, out_iovecs

_PROTECTION = Flags("PROT_", "NONE=0 READ WRITE EXEC SEM GROWSDOWN=0x1000000 GROWSUP", bits=64)
_MAP_TYPES = Names("MAP_", "FILE SHARED PRIVATE SHARED_VALIDATE")
_MAP_BITS = Flags(
    "MAP_",
    """FIXED=0x10 ANONYMOUS 32BIT NORESERVE=0x4000 POPULATE NONBLOCK GROWSDOWN=0x100 DENYWRITE=0x800
    EXECUTABLE LOCKED STACK=0x20000 HUGETLB SYNC FIXED_NOREPLACE""",
)
_HUGE_SHIFT = 26
_REMAP = Flags("MREMAP_", "MAYMOVE FIXED DONTUNMAP", bits=64)
_MSYNC = Flags("MS_", "SYNC=4 ASYNC=1 INVALIDATE")
_LOCK_ALL = Flags("MCL_", "CURRENT FUTURE ONFAULT")
_LOCK = Flags("MLOCK_", "ONFAULT")
_KEY_RIGHTS = Flags("PKEY_", "DISABLE_ACCESS DISABLE_WRITE")
_POLICIES = Names("MPOL_", "DEFAULT PREFERRED BIND INTERLEAVE LOCAL PREFERRED_MANY")
_POLICY_BITS = Flags("MPOL_F_", "STATIC_NODES=0x8000 RELATIVE_NODES=0x4000 NUMA_BALANCING=0x2000")
_POLICY = name_and_flags(_POLICIES, 0xFF, _POLICY_BITS)
_POLICY_QUERY = Flags("MPOL_F_", "NODE ADDR MEMS_ALLOWED")
_MOVES = Flags("MPOL_MF_", "STRICT MOVE MOVE_ALL")
_BARRIERS = Flags(
    "MEMBARRIER_CMD_",
    """QUERY=0 GLOBAL GLOBAL_EXPEDITED REGISTER_GLOBAL_EXPEDITED PRIVATE_EXPEDITED
    REGISTER_PRIVATE_EXPEDITED PRIVATE_EXPEDITED_SYNC_CORE REGISTER_PRIVATE_EXPEDITED_SYNC_CORE
    PRIVATE_EXPEDITED_RSEQ REGISTER_PRIVATE_EXPEDITED_RSEQ""",
)
_BARRIER_FLAGS = Flags("MEMBARRIER_CMD_FLAG_", "CPU")
_FAULT_FLAGS = Flags("O_", ":UFFD_USER_MODE_ONLY NONBLOCK=0x800 CLOEXEC=0x80000")
_ADVICE = Names(
    "MADV_",
    """NORMAL RANDOM SEQUENTIAL WILLNEED DONTNEED FREE=8 REMOVE DONTFORK DOFORK MERGEABLE
    UNMERGEABLE HUGEPAGE NOHUGEPAGE DONTDUMP DODUMP WIPEONFORK KEEPONFORK COLD PAGEOUT
    POPULATE_READ POPULATE_WRITE DONTNEED_LOCKED COLLAPSE HWPOISON=100 SOFT_OFFLINE""",
)


def _map_flags(context: Context, value: int) -> str:
    text = name_and_flags(_MAP_TYPES, 0xF, _MAP_BITS)(context, value % (1 << _HUGE_SHIFT))
    huge = value >> _HUGE_SHIFT & 0x3F
    return f"{text}|{huge}<<MAP_HUGE_SHIFT" if huge else text


def _new_address(context: Context, value: int) -> str | None:
    needed = _REMAP.values["MREMAP_MAYMOVE"] | _REMAP.values["MREMAP_FIXED"]
    return address(value) if context.args[3] & needed == needed else None


_RESIDENCE = array(
    scalar(1, number(lambda byte: byte & 1)), lambda context: -(-context.args[1] // 4096)
)
_REMOTE = array(BARE_IOVEC, size_in(4))

ROWS = {
    "brk": Row(ADDRESS, result=HEX),
    "mmap": Row(ADDRESS, SIZE, _PROTECTION, _map_flags, FD, HEX, result=HEX),
    "munmap": Row(ADDRESS, SIZE),
    "mremap": Row(ADDRESS, SIZE, SIZE, _REMAP, _new_address, result=HEX),
    "mprotect": Row(ADDRESS, SIZE, _PROTECTION),
    "pkey_mprotect": Row(ADDRESS, SIZE, _PROTECTION, INT),
    "pkey_alloc": Row(HEX, _KEY_RIGHTS),
    "pkey_free": Row(INT),
    "mseal": Row(ADDRESS, SIZE, HEX),
    "msync": Row(ADDRESS, SIZE, _MSYNC),
    "mincore": Row(ADDRESS, SIZE, out(_RESIDENCE)),
    "madvise": Row(ADDRESS, SIZE, _ADVICE),
    "mlock": Row(ADDRESS, SIZE),
    "mlock2": Row(ADDRESS, SIZE, _LOCK),
    "munlock": Row(ADDRESS, SIZE),
    "mlockall": Row(_LOCK_ALL),
    "munlockall": Row(),
    "remap_file_pages": Row(ADDRESS, SIZE, _PROTECTION, SIZE, _map_flags),
    "map_shadow_stack": Row(ADDRESS, SIZE, HEX32, result=HEX),
    "userfaultfd": Row(_FAULT_FLAGS),
    "membarrier": Row(
        _BARRIERS,
        _BARRIER_FLAGS,
        only_if(1, _BARRIER_FLAGS.values["MEMBARRIER_CMD_FLAG_CPU"], INT),
        result=explained(HEX, lambda context, value: _BARRIERS.show(value) if value else None),
    ),
    "mbind": Row(ADDRESS, SIZE, _POLICY, ADDRESS, SIZE, _MOVES),
    "set_mempolicy": Row(_POLICY, ADDRESS, SIZE),
    "get_mempolicy": Row(out(boxed(4, _POLICY)), ADDRESS, SIZE, ADDRESS, _POLICY_QUERY),
    "set_mempolicy_home_node": Row(ADDRESS, SIZE, SIZE, HEX),
    "migrate_pages": Row(PID, SIZE, ADDRESS, ADDRESS),
    "move_pages": Row(PID, SIZE, ADDRESS, ADDRESS, ADDRESS, _MOVES),
    "process_vm_readv": Row(PID, out_iovecs(2), SIZE, _REMOTE, SIZE, SIZE),
    "process_vm_writev": Row(PID, iovecs(2), SIZE, _REMOTE, SIZE, SIZE),
    "process_madvise": Row(FD, array(BARE_IOVEC, size_in(2)), SIZE, _ADVICE, HEX32),
    "process_mrelease": Row(FD, HEX32),
}
