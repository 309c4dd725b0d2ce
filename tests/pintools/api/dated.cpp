// In the style of Pin 2, whose header opened namespace std.
#include "pin.H"
#include "pin_isa.H"

LOCALVAR KNOB<ADDRESS_RANGE> range(KNOB_MODE_WRITEONCE, "pintool", "range", "0:0", "of code");
LOCALVAR list<string> names;
LOCALVAR PIN_LOCK lock;
LOCALVAR UINT64 counts[4];
GLOBALVAR UINT64 error; // the C library has a function of this name

// As an optimiser may, they leave bits in rax beyond the result.
#define ROUTINE(name, bits) \
    __attribute__((naked)) name(BOOL) { asm("movabs $" #bits ", %rax; or %rdi, %rax; ret"); }
LOCALFUN BOOL ROUTINE(Flag, 0x100)
LOCALFUN UINT16 ROUTINE(Short, 0x10000)
struct Class {
    static INT32 ROUTINE(Member, 0x100000000)
};
LOCALFUN ADDRINT ROUTINE(Word, 0x100000000)

LOCALFUN VOID Count(UINT64 *count) { ++*count; }

LOCALFUN VOID Instruction(INS ins, VOID *)
{
    VOID (*insert)(INS, IPOINT, AFUNPTR, ...) = INS_InsertPredicatedCall;
    GetLock(&lock, 1);
    if (INS_IsDirectBranchOrCall(ins))
        names.push_back(hexstr(INS_DirectBranchOrCallTargetAddress(ins)));
    ReleaseLock(&lock);
    if (INS_Address(ins) - range.Value()._low >= range.Value().Size())
        return;
    insert(ins, IPOINT_BEFORE, AFUNPTR(Count), IARG_PTR, &error, IARG_END);
    UINT64 *count = counts;
    for (AFUNPTR test : {AFUNPTR(Flag), AFUNPTR(Short), AFUNPTR(Class::Member), AFUNPTR(Word)}) {
        INS_InsertIfCall(ins, IPOINT_BEFORE, test, IARG_BRANCH_TAKEN, IARG_END);
        INS_InsertThenCall(ins, IPOINT_BEFORE, AFUNPTR(Count), IARG_PTR, count++, IARG_END);
    }
}

LOCALFUN VOID Fini(INT32, VOID *)
{
    cout << left << max<UINT64>(error, !getpid());
    for (UINT64 count : counts)
        cout << ' ' << count;
    SetAddress0x(FALSE);
    cout << '\n' << StringFromAddrint(RoundUp(17, 16) + RoundDown(7, 4)) << endl;
}

int main(int argc, CHAR *argv[])
{
    PIN_Init(argc, argv);
    cout << PIN_GetPid() << endl;
    INS_AddInstrumentFunction(Instruction, 0);
    PIN_AddFiniFunction(Fini, 0);
    PIN_StartProgram();
}
