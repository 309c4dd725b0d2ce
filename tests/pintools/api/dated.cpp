// In the style of Pin 2, whose header opened namespace std.
#include "pin.H"

LOCALVAR list<string> names;
LOCALVAR PIN_LOCK lock;

LOCALFUN VOID Instruction(INS ins, VOID *)
{
    VOID (*insert)(INS, IPOINT, AFUNPTR, ...) = INS_InsertPredicatedCall;
    GetLock(&lock, 1);
    if (insert && INS_IsDirectBranchOrCall(ins))
        names.push_back(hexstr(INS_DirectBranchOrCallTargetAddress(ins)));
    ReleaseLock(&lock);
}

int main(int argc, CHAR *argv[])
{
    PIN_Init(argc, argv);
    cout << left << max(getpid(), 0);
    INS_AddInstrumentFunction(Instruction, 0);
    PIN_StartProgram();
}
