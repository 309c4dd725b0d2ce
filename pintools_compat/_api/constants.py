"""The enumerations. Those of the registers and the opcodes have modules of their own."""

from typing import NamedTuple


class Enumeration(NamedTuple):
    type: str
    prefix: str
    values: dict[str, int]


def counted(type: str, names: str, prefix: str | None = None) -> Enumeration:
    values = {name: number for number, name in enumerate(names.split())}
    return Enumeration(type, f"{type}_" if prefix is None else prefix, values)


_ARGUMENTS = {
    "INVALID": "",
    "ADDRINT": "word",
    "PTR": "word",
    "BOOL": "int",
    "UINT32": "int",
    "UINT64": "word",
    "INST_PTR": "",
    "REG_VALUE": "int",
    "REG_REFERENCE": "int",
    "REG_CONST_REFERENCE": "int",
    **dict.fromkeys(("MEMORYREAD_EA", "MEMORYREAD2_EA", "MEMORYWRITE_EA"), ""),
    **dict.fromkeys(("MEMORYREAD_SIZE", "MEMORYWRITE_SIZE"), ""),
    **dict.fromkeys(("MULTI_MEMORYACCESS_EA", "EXPLICIT_MEMORY_EA"), ""),
    **dict.fromkeys(("BRANCH_TAKEN", "BRANCH_TARGET_ADDR", "FALLTHROUGH_ADDR"), ""),
    **dict.fromkeys(("EXECUTING", "FIRST_REP_ITERATION", "SYSCALL_NUMBER"), ""),
    "SYSARG_VALUE": "int",
    **dict.fromkeys(("SYSRET_VALUE", "SYSRET_ERRNO"), ""),
    "FUNCARG_CALLSITE_VALUE": "int",
    "FUNCARG_ENTRYPOINT_VALUE": "int",
    **dict.fromkeys(("FUNCRET_EXITPOINT_VALUE", "RETURN_IP", "THREAD_ID"), ""),
    **dict.fromkeys(("CONTEXT", "CONST_CONTEXT"), ""),
    "RETURN_REGS": "int",
    "CALL_ORDER": "int",
    **dict.fromkeys(("MEMORYOP_EA", "MEMORYOP_SIZE", "MEMORYOP_MASKED_ON"), "int"),
    **dict.fromkeys(("FAST_ANALYSIS_CALL", "G_RESULT0"), ""),
    **{f"G_ARG{number}_{side}": "" for side in ("CALLER", "CALLEE") for number in range(6)},
    "IARGLIST": "word",
    "END": "",
    # The library never sees these: they are hints, which the headers drop.
    "PARTIAL_CONTEXT": "word word",
    "PRESERVE": "word",
    "CHECK_INLINE": "",
}
FURTHER_ARGUMENTS = {name: further.split() for name, further in _ARGUMENTS.items()}
"""What follows each IARG kind in a call's arguments."""
VALUELESS_ARGUMENTS = "RETURN_REGS", "CALL_ORDER", "FAST_ANALYSIS_CALL"
"""The analysis function gets nothing for these, and a buffer has no field for them."""

_ARGUMENT_KINDS = counted("IARG_TYPE", " ".join(_ARGUMENTS), "IARG_")
_OLDER_KINDS = {
    older: _ARGUMENT_KINDS.values[same]
    for older, same in (("LAST", "END"), ("SYSARG_CALLSITE_VALUE", "SYSARG_VALUE"))
}

SHARED_WITH_LIBRARY = [
    counted("IPOINT", "INVALID BEFORE AFTER ANYWHERE TAKEN_BRANCH"),
    _ARGUMENT_KINDS._replace(values=_ARGUMENT_KINDS.values | _OLDER_KINDS),
    Enumeration("CALL_ORDER", "CALL_ORDER_", {"FIRST": 100, "DEFAULT": 200, "LAST": 300}),
    counted("SYSCALL_STANDARD", "INVALID IA32E_LINUX IA32_LINUX"),
    counted("CONTEXT_CHANGE_REASON", "FATALSIGNAL SIGNAL SIGRETURN APC EXCEPTION CALLBACK"),
]

IMAGE_TYPES = counted("IMG_TYPE", "INVALID STATIC SHARED SHAREDLIB RELOCATABLE DYNAMIC_CODE LAST")
SECTION_TYPES = counted(
    "SEC_TYPE",
    "INVALID UNUSED REGREL DYNREL EXEC DATA DYNAMIC OPD GOT STACK PLTOFF HASH LSDA UNWIND"
    " UNWINDINFO REGSYM DYNSYM DEBUG BSS SYMSTR DYNSTR SECSTR COMMENT LOOS USER LAST",
)
UNDECORATIONS = counted("UNDECORATION", "COMPLETE NAME_ONLY")
PREDICATES = counted(
    "PREDICATE",
    "ALWAYS_TRUE INVALID BELOW BELOW_OR_EQUAL LESS LESS_OR_EQUAL NOT_BELOW NOT_BELOW_OR_EQUAL"
    " NOT_LESS NOT_LESS_OR_EQUAL NOT_OVERFLOW NOT_PARITY NOT_SIGN NOT_ZERO OVERFLOW PARITY SIGN"
    " ZERO CX_NON_ZERO ECX_NON_ZERO RCX_NON_ZERO SAVED_GCX_NON_ZERO LAST",
)

OF_TOOLS = [
    IMAGE_TYPES,
    SECTION_TYPES,
    UNDECORATIONS,
    PREDICATES,
    counted("KNOB_MODE", "INVALID COMMENT WRITEONCE OVERWRITE ACCUMULATE APPEND LAST"),
    counted("SMC_ENABLE_DISABLE_TYPE", "ENABLE DISABLE", "SMC_"),
    counted("PIN_ERR_SEVERITY_TYPE", "FATAL NONFATAL", "PIN_ERR_"),
    counted("FPOINT", "BEFORE AFTER_IN_PARENT AFTER_IN_CHILD"),
    counted("PIN_MEMOP_ENUM", "LOAD STORE", "PIN_MEMOP_"),
    counted("REGWIDTH", "8 16 32 64 80 128 256 512 FPSTATE INVALID"),
    Enumeration(
        "SYMBOL_INFO_MODE",
        "",
        {
            "NO_SYMBOLS": 0,
            "EXPORT_SYMBOLS": 1,
            "DEBUG_SYMBOLS": 2,
            "DEBUG_OR_EXPORT_SYMBOLS": 3,
            "IFUNC_SYMBOLS": 4,
        },
    ),
]

LIMITS = {
    "INVALID_THREADID": ("THREADID", 2**32 - 1),
    "INVALID_OS_THREAD_ID": ("OS_THREAD_ID", 2**32 - 1),
    "INVALID_PIN_THREAD_UID": ("PIN_THREAD_UID", 2**64 - 1),
    "INVALID_TLS_KEY": ("TLS_KEY", -1),
    "BUFFER_ID_INVALID": ("BUFFER_ID", 0),
    "PIN_MAX_THREADS": ("UINT32", 8192),
    "PIN_INFINITE_TIMEOUT": ("UINT32", 2**32 - 1),
    "DEFAULT_THREAD_STACK_SIZE": ("UINT32", 256 * 1024),
}

CALLBACK_TYPES = {
    "INS_INSTRUMENT_CALLBACK": ("INS",),
    "TRACE_INSTRUMENT_CALLBACK": ("TRACE",),
    "RTN_INSTRUMENT_CALLBACK": ("RTN",),
    "IMAGECALLBACK": ("IMG",),
    "APPLICATION_START_CALLBACK": (),
    "THREAD_START_CALLBACK": ("THREADID", "CONTEXT *", "INT32"),
    "THREAD_FINI_CALLBACK": ("THREADID", "const CONTEXT *", "INT32"),
    "SYSCALL_ENTRY_CALLBACK": ("THREADID", "CONTEXT *", "SYSCALL_STANDARD"),
    "SYSCALL_EXIT_CALLBACK": ("THREADID", "CONTEXT *", "SYSCALL_STANDARD"),
    "CONTEXT_CHANGE_CALLBACK": (
        *("THREADID", "CONTEXT_CHANGE_REASON", "const CONTEXT *", "CONTEXT *", "INT32"),
    ),
    "FORK_CALLBACK": ("THREADID", "const CONTEXT *"),
    "DETACH_CALLBACK": (),
    "PREPARE_FOR_FINI_CALLBACK": (),
    "FINI_CALLBACK": ("INT32",),
}
"""The arguments that come before the tool's own value."""
