"""Writes a line for each call of malloc and free, and for each return from malloc."""

from pintools_compat.pin import *

output = KNOB[str](KNOB_MODE_WRITEONCE, "pintool", "o", "malloctrace.out", "the trace")
WATCHED = [
    ("malloc", IPOINT_BEFORE, "malloc", IARG_FUNCARG_ENTRYPOINT_VALUE, 0),
    ("malloc", IPOINT_AFTER, "returns", IARG_FUNCRET_EXITPOINT_VALUE),
    ("free", IPOINT_BEFORE, "free", IARG_FUNCARG_ENTRYPOINT_VALUE, 0),
]


def write(thread, what, value):
    print(thread, what, hex(value), file=out)


def instrument(img, _):
    for name, point, what, *value in WATCHED:
        rtn = RTN_FindByName(img, name)
        if RTN_Valid(rtn):
            RTN_Open(rtn)
            RTN_InsertCall(rtn, point, write, IARG_THREAD_ID, IARG_PTR, what, *value, IARG_END)
            RTN_Close(rtn)


PIN_InitSymbols()
if PIN_Init():
    PIN_ERROR(KNOB_BASE.StringKnobSummary())
IMG_AddInstrumentFunction(instrument, None)
with open(output.Value(), "w") as out:
    # PIN_StartProgram never returns, so the block does not close the file.
    PIN_AddFiniFunction(lambda status, _: out.close(), None)
    PIN_StartProgram()
