"""Counts the instructions of each thread, a block at a time."""

from pintools_compat.pin import *

output = KNOB[str](KNOB_MODE_WRITEONCE, "pintool", "o", "inscount.out", "the result")
counts = {}


def add(thread, instructions):
    counts[thread] += instructions


def drop_repeat(thread, is_first):
    """Each iteration of a REP instruction gets the calls, but a processor counts it once."""
    counts[thread] -= not is_first


def instrument(trace, _):
    bbl = TRACE_BblHead(trace)
    while BBL_Valid(bbl):
        size, tail = BBL_NumIns(bbl), BBL_InsTail(bbl)
        BBL_InsertCall(bbl, IPOINT_BEFORE, add, IARG_THREAD_ID, IARG_UINT32, size, IARG_END)
        if INS_HasRealRep(tail):
            INS_InsertCall(
                tail, IPOINT_BEFORE, drop_repeat, IARG_THREAD_ID, IARG_FIRST_REP_ITERATION, IARG_END
            )
        bbl = BBL_Next(bbl)


def start_thread(thread, context, flags, _):
    counts[thread] = 0


def report(status, _):
    with open(output.Value(), "w") as out:
        for thread, count in counts.items():
            print("thread", thread, count, file=out)
        print("total", sum(counts.values()), file=out)


if PIN_Init():
    PIN_ERROR(KNOB_BASE.StringKnobSummary())
TRACE_AddInstrumentFunction(instrument, None)
PIN_AddThreadStartFunction(start_thread, None)
PIN_AddFiniFunction(report, None)
PIN_StartProgram()
