// A data cache that replaces the line which was used least recently: the l1d of docs/model.md.
#include <algorithm>
#include <fstream>
#include <vector>

#include "pin.H"

static KNOB<std::string> output(KNOB_MODE_WRITEONCE, "pintool", "o", "cachesim.out", "the result");
static KNOB<UINT32> size_knob(KNOB_MODE_WRITEONCE, "pintool", "size", "32768", "in bytes");
static KNOB<UINT32> ways_knob(KNOB_MODE_WRITEONCE, "pintool", "ways", "8", "the lines of a set");

static const ADDRINT LINE = 64;
static std::vector<ADDRINT> lines; // set by set, the latest first
static UINT64 sets, ways, accesses, misses;

// What each operand of a REP instruction has covered. All of that is one long access.
static struct Range {
    ADDRINT start, end;
} swept[2];

static bool Lacks(ADDRINT line)
{
    ADDRINT *set = &lines[(line & (sets - 1)) * ways], moved = line;
    for (UINT64 way = 0; way < ways; way++) {
        std::swap(moved, set[way]);
        if (moved == line)
            return false;
    }
    return true;
}

// A long access is one for each line. A short one is one, even if it spans two.
static VOID Simulate(ADDRINT start, ADDRINT end)
{
    UINT64 first = start / LINE, last = (end - 1) / LINE, lacking = 0;
    for (ADDRINT line = first; line <= last; line++)
        lacking += Lacks(line);
    bool is_long = end - start > LINE;
    accesses += is_long ? last - first + 1 : 1;
    misses += is_long ? lacking : lacking != 0;
}

static VOID EndSweep()
{
    for (Range &range : swept) {
        if (range.end)
            Simulate(range.start, range.end);
        range.end = 0;
    }
}

static VOID Sweep(BOOL is_first, UINT32 operand, ADDRINT address, UINT32 size)
{
    if (is_first && operand == 0)
        EndSweep();
    Range &range = swept[operand];
    range.start = range.end ? std::min(range.start, address) : address;
    range.end = std::max(range.end, address + size);
}

static VOID Access(ADDRINT address, UINT32 size)
{
    if (swept[0].end)
        EndSweep();
    Simulate(address, address + size);
}

static VOID AccessMany(PIN_MULTI_MEM_ACCESS_INFO *list)
{
    for (UINT32 i = 0; i < list->numberOfMemops; i++)
        if (list->memop[i].maskOn)
            Access(list->memop[i].memoryAddress, list->memop[i].bytesAccessed);
}

static VOID Instrument(INS ins, VOID *)
{
    UINT32 operands = INS_MemoryOperandCount(ins), sweeps = 0;
    if (operands && !INS_IsStandardMemop(ins)) { // such as a gather
        INS_InsertCall(ins, IPOINT_BEFORE, AFUNPTR(AccessMany), IARG_MULTI_MEMORYACCESS_EA,
                       IARG_END);
        return;
    }
    for (int is_write = 0; is_write < 2; is_write++) {
        for (UINT32 n = 0; n < operands; n++) {
            UINT32 size = INS_MemoryOperandSize(ins, n);
            if (!(is_write ? INS_MemoryOperandIsWritten(ins, n) : INS_MemoryOperandIsRead(ins, n)))
                continue;
            if (INS_HasRealRep(ins))
                INS_InsertPredicatedCall(ins, IPOINT_BEFORE, AFUNPTR(Sweep),
                                         IARG_FIRST_REP_ITERATION, IARG_UINT32, sweeps++,
                                         IARG_MEMORYOP_EA, n, IARG_UINT32, size, IARG_END);
            else
                INS_InsertCall(ins, IPOINT_BEFORE, AFUNPTR(Access), IARG_MEMORYOP_EA, n,
                               IARG_UINT32, size, IARG_END);
        }
    }
}

static VOID Report(INT32, VOID *)
{
    EndSweep();
    std::ofstream(output.Value().c_str())
        << "accesses " << accesses << "\nmisses " << misses << '\n';
}

int main(int argc, char **argv)
{
    if (PIN_Init(argc, argv))
        PIN_ERROR(KNOB_BASE::StringKnobSummary());
    ways = ways_knob.Value();
    sets = ways ? size_knob.Value() / LINE / ways : 0;
    if (!sets || sets & (sets - 1))
        PIN_ERROR("-size must be a power of two times 64 times -ways");
    lines.assign(sets * ways, ADDRINT(-1));
    INS_AddInstrumentFunction(Instrument, nullptr);
    PIN_AddFiniFunction(Report, nullptr);
    PIN_StartProgram();
}
