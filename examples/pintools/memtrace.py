"""Writes a line for each load and store: thread, instruction, R or W, address and size."""

from pintools_compat.pin import *

output = KNOB[str](KNOB_MODE_WRITEONCE, "pintool", "o", "memtrace.out", "the trace")


def access(thread, pc, is_write, address, size):
    out.write(f"{thread} {pc:#x} {'W' if is_write else 'R'} {address:#x} {size}\n")


def access_many(thread, pc, accesses):
    for each in accesses.memop[: accesses.numberOfMemops]:
        if each.maskOn:
            is_write = each.memopType == PIN_MEMOP_STORE
            access(thread, pc, is_write, each.memoryAddress, each.bytesAccessed)


def instrument(ins, _):
    place, operands = (IARG_THREAD_ID, IARG_INST_PTR), range(INS_MemoryOperandCount(ins))
    if not INS_IsStandardMemop(ins):  # such as a gather
        INS_InsertCall(
            ins, IPOINT_BEFORE, access_many, *place, IARG_MULTI_MEMORYACCESS_EA, IARG_END
        )
        return
    # A cmov loads whatever its condition, while a REP with a count of 0 accesses nothing.
    insert = INS_InsertPredicatedCall if INS_HasRealRep(ins) else INS_InsertCall
    for is_write, applies in (False, INS_MemoryOperandIsRead), (True, INS_MemoryOperandIsWritten):
        for n in operands:
            if applies(ins, n):
                extent = IARG_MEMORYOP_EA, n, IARG_UINT32, INS_MemoryOperandSize(ins, n)
                insert(ins, IPOINT_BEFORE, access, *place, IARG_BOOL, is_write, *extent, IARG_END)


if PIN_Init():
    PIN_ERROR(KNOB_BASE.StringKnobSummary())
INS_AddInstrumentFunction(instrument, None)
with open(output.Value(), "w") as out:
    # PIN_StartProgram never returns, so the block does not close the file.
    PIN_AddFiniFunction(lambda status, _: out.close(), None)
    PIN_StartProgram()
