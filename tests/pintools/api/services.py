"""The twin of services.cpp."""

# ruff: noqa: F403, F405
import atexit
import gzip
import struct
import sys
from collections import Counter

from pintools_compat.pin import *

fault = KNOB[str](KNOB_MODE_WRITEONCE, "pintool", "fault", "", "what to do wrong")
flag = KNOB[BOOL](KNOB_MODE_WRITEONCE, "pintool", "flag", "0", "on or off")
last = KNOB(KNOB_MODE_OVERWRITE, "pintool", "last", 1, "the last counts")
total = KNOB[UINT64](KNOB_MODE_ACCUMULATE, "pintool", "sum", "0x10", "all are added")
each = KNOB[FLT64](KNOB_MODE_APPEND, "pintool", "each", "9", "all are kept")

lock, shared, request, reply = PIN_LOCK(), PIN_RWMUTEX(), PIN_SEMAPHORE(), PIN_SEMAPHORE()
counts = Counter()


def help_out(name):
    PIN_SemaphoreWait(request)
    PIN_GetLock(lock, 7)
    counts[name] += not PIN_IsApplicationThread()
    PIN_ReleaseLock(lock)
    PIN_SemaphoreSet(reply)


def visit(thread, text, constant, context, half, number):
    copy, value = bytearray(6), bytearray(16)
    PIN_SafeCopy(copy, text, 6)
    PIN_GetContextRegval(context, REG_XMM0, value)
    halves = (struct.unpack_from("d", data)[0] for data in (half, value))
    print("visit", thread, copy.decode(), constant, *halves, PIN_GetContextReg(context, REG_RSI))
    PIN_SetThreadData(key, [100 + number], thread)
    if fault.Value() == "raise":
        return 1 // 0
    return 2 * number


def leave(result, kept):
    print("leave", result, kept, *PIN_GetThreadData(key))


def measure(tally, thread):
    tally["strlen"] += PIN_GetThreadData(key, thread) is not None


def drain(id, thread, context, records, length, name):
    counts[name] += sum(first * second for first, second in struct.iter_unpack("QQ", records))


def image(img, _):
    rtn = RTN_FindByName(img, "strlen")
    if RTN_Valid(rtn) and not IMG_IsInterpreter(img):
        RTN_Open(rtn)
        RTN_InsertCall(rtn, IPOINT_BEFORE, measure, IARG_PTR, counts, IARG_THREAD_ID, IARG_END)
        RTN_Close(rtn)
    if not RTN_Valid(rtn := RTN_FindByName(img, "second_name")):
        return
    _, line, file = PIN_GetSourceLocation(RTN_Address(rtn))
    print("source", RTN_FindNameByAddress(RTN_Address(rtn) + 1), f"{file}:{line}")
    arguments = IARGLIST_Alloc()
    IARGLIST_AddArguments(arguments, IARG_FUNCARG_ENTRYPOINT_VALUE, 0, IARG_UINT32, 42, IARG_END)
    RTN_Open(rtn)
    RTN_InsertCall(
        *(rtn, IPOINT_BEFORE, visit, IARG_THREAD_ID, IARG_IARGLIST, arguments),
        *(IARG_PARTIAL_CONTEXT, REGSET(), REGSET(), IARG_REG_CONST_REFERENCE, REG_XMM0),
        *(IARG_REG_VALUE, REG_SIL, IARG_RETURN_REGS, scratch, IARG_END),
    )
    RTN_InsertCall(
        rtn, IPOINT_AFTER, leave, IARG_FUNCRET_EXITPOINT_VALUE, IARG_REG_VALUE, scratch, IARG_END
    )
    fields = IARG_REG_VALUE, REG_RSI, 0, IARG_UINT64, 1 << 40, 8
    INS_InsertFillBuffer(RTN_InsHead(rtn), IPOINT_BEFORE, buffer, *fields, IARG_END)
    if fault.Value() == "pointer":
        RTN_InsertCall(rtn, IPOINT_BEFORE, leave, IARG_MEMORYREAD_PTR, IARG_END)
    RTN_Close(rtn)


def finish(code, _):
    PIN_SemaphoreSet(request)
    PIN_SemaphoreWait(reply)
    has_ended = PIN_WaitForThreadTermination(helper, PIN_INFINITE_TIMEOUT)
    print(f"helper {counts['helper']} {has_ended:d}")
    print(f"strlen {counts['strlen']}\nbuffer {counts['buffer']}")
    PIN_RWMutexReadLock(shared)
    results = [PIN_RWMutexTryReadLock(shared), PIN_RWMutexTryWriteLock(shared)]
    PIN_RWMutexUnlock(shared)
    PIN_RWMutexUnlock(shared)
    PIN_SemaphoreClear(reply)
    results += PIN_RWMutexTryWriteLock(shared), PIN_SemaphoreTimedWait(reply, 1)
    print("shared", "".join(map(decstr, results)))
    LOG("logged " + decstr(1) + "\n")


if PIN_Init(sys.argv):
    sys.exit(KNOB_BASE.StringKnobSummary())
values = [each.Value(n) for n in range(each.NumberOfValues())]
print("knobs", int(flag.Value()), last.Value(), total.Value(), *values)
print(
    f"text {decstr(-5, 4)}|{hexstr(255, 4)}|{fltstr(2.345, 1, 5)}",
    ljstr("a", 3, ".") + StringFromAddrint(16),
    Uint64FromString("010"),
    PIN_UndecorateSymbolName("_ZN3Box3putEi", UNDECORATION_COMPLETE),
    PIN_UndecorateSymbolName("_Z3maxIiET_S0_", UNDECORATION_NAME_ONLY),
    sep="|",
)
unclosed = gzip.open("unclosed.gz", "wt")  # noqa: SIM115
atexit.register(unclosed.write, "written at exit")
key = PIN_CreateThreadDataKey(lambda value: print("destroy", *value))
scratch = PIN_ClaimToolRegister()
buffer = PIN_DefineTraceBuffer(16, 1, drain, "buffer")
helper = PIN_SpawnInternalThread(help_out, "helper")
IMG_AddInstrumentFunction(image)
PIN_AddFiniFunction(finish)
PIN_StartProgram()
