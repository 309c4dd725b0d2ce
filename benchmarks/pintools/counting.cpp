// Counts with one call for each block or access, or reads state with each call.
#include <iostream>

#include "pin.H"

static KNOB<std::string> unit(KNOB_MODE_WRITEONCE, "pintool", "each", "block",
                              "block, access, register, value or stack");
static UINT64 calls, sum;

static VOID Add(ADDRINT value, UINT32 size)
{
    calls++;
    sum += value + size;
}

static VOID Copy(const VOID *address)
{
    UINT8 byte = 0;
    PIN_SafeCopy(&byte, address, 1);
    Add(byte, 0);
}

static VOID CopyFromCaller(const UINT8 *stack)
{
    Copy(stack + 128);
}

static VOID OnTrace(TRACE trace, VOID *)
{
    for (BBL block = TRACE_BblHead(trace); BBL_Valid(block); block = BBL_Next(block))
        BBL_InsertCall(block, IPOINT_BEFORE, (AFUNPTR)Add, IARG_INST_PTR, IARG_UINT32,
                       BBL_NumIns(block), IARG_END);
}

static VOID OnInstruction(INS ins, VOID *)
{
    const std::string &each = unit.Value();
    if (each == "register")
        INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)Add, IARG_REG_VALUE, REG_RAX, IARG_UINT32, 1,
                       IARG_END);
    if (each == "value" && INS_IsMemoryRead(ins))
        INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)Copy, IARG_MEMORYREAD_EA, IARG_END);
    if (each == "stack" && INS_IsCall(ins))
        INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)CopyFromCaller, IARG_REG_VALUE, REG_RSP,
                       IARG_END);
    for (UINT32 i = 0; each == "access" && i < INS_MemoryOperandCount(ins); i++)
        INS_InsertPredicatedCall(ins, IPOINT_BEFORE, (AFUNPTR)Add, IARG_MEMORYOP_EA, i, IARG_UINT32,
                                 INS_MemoryOperandSize(ins, i), IARG_END);
}

static VOID Report(INT32, VOID *)
{
    std::cout << calls << ' ' << sum << '\n';
}

int main(int argc, char *argv[])
{
    if (PIN_Init(argc, argv))
        return 1;
    if (unit.Value() == "block")
        TRACE_AddInstrumentFunction(OnTrace, nullptr);
    else
        INS_AddInstrumentFunction(OnInstruction, nullptr);
    PIN_AddFiniFunction(Report, nullptr);
    PIN_StartProgram();
}
