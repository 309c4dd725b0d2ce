// Writes a line for each load and store: thread, instruction, R or W, address and size.
#include <fstream>

#include "pin.H"

static KNOB<std::string> output(KNOB_MODE_WRITEONCE, "pintool", "o", "memtrace.out", "the trace");
static std::ofstream out;

static VOID Access(THREADID thread, ADDRINT pc, BOOL is_write, ADDRINT address, UINT32 size)
{
    out << thread << " 0x" << std::hex << pc << (is_write ? " W 0x" : " R 0x") << address << ' '
        << std::dec << size << '\n';
}

static VOID AccessMany(THREADID thread, ADDRINT pc, PIN_MULTI_MEM_ACCESS_INFO *list)
{
    for (UINT32 i = 0; i < list->numberOfMemops; i++) {
        const PIN_MEM_ACCESS_INFO &each = list->memop[i];
        if (each.maskOn)
            Access(thread, pc, each.memopType == PIN_MEMOP_STORE, each.memoryAddress,
                   each.bytesAccessed);
    }
}

static VOID InstrumentOperands(INS ins, BOOL is_write)
{
    // A cmov loads whatever its condition, while a REP with a count of 0 accesses nothing.
    for (UINT32 n = 0; n < INS_MemoryOperandCount(ins); n++) {
        if (!(is_write ? INS_MemoryOperandIsWritten(ins, n) : INS_MemoryOperandIsRead(ins, n)))
            continue;
        IARGLIST arguments = IARGLIST_Alloc();
        IARGLIST_AddArguments(arguments, IARG_THREAD_ID, IARG_INST_PTR, IARG_BOOL, is_write,
                              IARG_MEMORYOP_EA, n, IARG_UINT32,
                              UINT32(INS_MemoryOperandSize(ins, n)), IARG_END);
        if (INS_HasRealRep(ins))
            INS_InsertPredicatedCall(ins, IPOINT_BEFORE, AFUNPTR(Access), IARG_IARGLIST, arguments,
                                     IARG_END);
        else
            INS_InsertCall(ins, IPOINT_BEFORE, AFUNPTR(Access), IARG_IARGLIST, arguments, IARG_END);
        IARGLIST_Free(arguments);
    }
}

static VOID Instrument(INS ins, VOID *)
{
    if (INS_IsStandardMemop(ins)) {
        InstrumentOperands(ins, FALSE);
        InstrumentOperands(ins, TRUE);
    } else if (INS_MemoryOperandCount(ins)) { // such as a gather
        INS_InsertCall(ins, IPOINT_BEFORE, AFUNPTR(AccessMany), IARG_THREAD_ID, IARG_INST_PTR,
                       IARG_MULTI_MEMORYACCESS_EA, IARG_END);
    }
}

static VOID Finish(INT32, VOID *)
{
    out.close();
}

int main(int argc, char **argv)
{
    if (PIN_Init(argc, argv))
        PIN_ERROR(KNOB_BASE::StringKnobSummary());
    out.open(output.Value().c_str());
    INS_AddInstrumentFunction(Instrument, nullptr);
    PIN_AddFiniFunction(Finish, nullptr);
    PIN_StartProgram();
}
