"""A data cache that replaces the line which was used least recently: the l1d of docs/model.md."""

from pintools_compat.pin import *

output = KNOB[str](KNOB_MODE_WRITEONCE, "pintool", "o", "cachesim.out", "the result")
size_knob = KNOB[int](KNOB_MODE_WRITEONCE, "pintool", "size", "32768", "in bytes")
ways_knob = KNOB[int](KNOB_MODE_WRITEONCE, "pintool", "ways", "8", "the lines of a set")

LINE = 64
totals = {"accesses": 0, "misses": 0}
swept = {}  # what each operand of a REP instruction has covered, which is one long access


def lacks(line):
    row = sets[line % len(sets)]
    is_lacking = line not in row
    row.remove(row[0] if is_lacking else line)
    row.append(line)
    return is_lacking


def simulate(start, end):
    """A long access is one for each line. A short one is one, even if it spans two."""
    lacking = [lacks(line) for line in range(start // LINE, (end - 1) // LINE + 1)]
    is_long = end - start > LINE
    totals["accesses"] += len(lacking) if is_long else 1
    totals["misses"] += sum(lacking) if is_long else any(lacking)


def end_sweep():
    for start, end in swept.values():
        simulate(start, end)
    swept.clear()


def sweep(is_first, operand, address, size):
    if is_first and operand == 0:
        end_sweep()
    start, end = swept.get(operand, (address, address))
    swept[operand] = min(start, address), max(end, address + size)


def access(address, size):
    end_sweep()
    simulate(address, address + size)


def access_many(accesses):
    for each in accesses.memop[: accesses.numberOfMemops]:
        if each.maskOn:
            access(each.memoryAddress, each.bytesAccessed)


def instrument(ins, _):
    if not INS_IsStandardMemop(ins):  # such as a gather
        INS_InsertCall(ins, IPOINT_BEFORE, access_many, IARG_MULTI_MEMORYACCESS_EA, IARG_END)
        return
    operands = range(INS_MemoryOperandCount(ins))
    loads = [n for n in operands if INS_MemoryOperandIsRead(ins, n)]
    stores = [n for n in operands if INS_MemoryOperandIsWritten(ins, n)]
    for place, n in enumerate(loads + stores):
        extent = IARG_MEMORYOP_EA, n, IARG_UINT32, INS_MemoryOperandSize(ins, n)
        if INS_HasRealRep(ins):
            which = IARG_FIRST_REP_ITERATION, IARG_UINT32, place
            INS_InsertPredicatedCall(ins, IPOINT_BEFORE, sweep, *which, *extent, IARG_END)
        else:
            INS_InsertCall(ins, IPOINT_BEFORE, access, *extent, IARG_END)


def report(status, _):
    end_sweep()
    with open(output.Value(), "w") as out:
        for name, total in totals.items():
            print(name, total, file=out)


if PIN_Init():
    PIN_ERROR(KNOB_BASE.StringKnobSummary())
ways = ways_knob.Value()
if not 0 < ways * LINE <= size_knob.Value():
    PIN_ERROR("-size must hold -ways lines of 64 bytes")
sets = [[None] * ways for _ in range(size_knob.Value() // LINE // ways)]
INS_AddInstrumentFunction(instrument, None)
PIN_AddFiniFunction(report, None)
PIN_StartProgram()
