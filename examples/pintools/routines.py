"""Counts the instructions and the entries of each routine, and lists the costliest first."""

from dataclasses import dataclass

from pintools_compat.pin import *

output = KNOB[str](KNOB_MODE_WRITEONCE, "pintool", "o", "routines.out", "the result")
routines = {}


@dataclass
class Routine:
    address: int
    name: str
    instructions: int = 0
    entries: int = 0


def count(routine, is_entry, is_new=True):
    routine.instructions += is_new
    routine.entries += is_new and is_entry


def instrument(ins, _):
    rtn = INS_Rtn(ins)
    if not RTN_Valid(rtn):
        return
    routine = routines.setdefault(RTN_Id(rtn), Routine(RTN_Address(rtn), RTN_Name(rtn)))
    arguments = [IARG_PTR, routine, IARG_BOOL, INS_Address(ins) == routine.address]
    if INS_HasRealRep(ins):
        arguments.append(IARG_FIRST_REP_ITERATION)
    INS_InsertCall(ins, IPOINT_BEFORE, count, *arguments, IARG_END)


def report(status, _):
    with open(output.Value(), "w") as out:
        print("instructions    entries address routine", file=out)
        for each in sorted(routines.values(), key=lambda each: -each.instructions):
            if each.instructions:
                figures = f"{each.instructions:12}{each.entries:11} {each.address:#x}"
                print(figures, each.name, file=out)


PIN_InitSymbols()
if PIN_Init():
    PIN_ERROR(KNOB_BASE.StringKnobSummary())
INS_AddInstrumentFunction(instrument, None)
PIN_AddFiniFunction(report, None)
PIN_StartProgram()
