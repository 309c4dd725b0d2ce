// Counts the instructions and the entries of each routine, and lists the costliest first.
#include <algorithm>
#include <fstream>
#include <map>
#include <vector>

#include "pin.H"

static KNOB<std::string> output(KNOB_MODE_WRITEONCE, "pintool", "o", "routines.out", "the result");

struct Routine {
    UINT64 instructions, entries;
    ADDRINT address;
    std::string name;
};

static std::map<UINT32, Routine> routines;

static VOID Count(Routine *routine, BOOL is_entry, BOOL is_new)
{
    routine->instructions += is_new;
    routine->entries += is_new && is_entry;
}

static VOID Instrument(INS ins, VOID *)
{
    RTN rtn = INS_Rtn(ins);
    if (!RTN_Valid(rtn))
        return;
    Routine *routine = &routines[RTN_Id(rtn)];
    routine->address = RTN_Address(rtn);
    routine->name = RTN_Name(rtn);
    BOOL is_entry = INS_Address(ins) == routine->address;
    if (INS_HasRealRep(ins))
        INS_InsertCall(ins, IPOINT_BEFORE, AFUNPTR(Count), IARG_PTR, routine, IARG_BOOL, is_entry,
                       IARG_FIRST_REP_ITERATION, IARG_END);
    else
        INS_InsertCall(ins, IPOINT_BEFORE, AFUNPTR(Count), IARG_PTR, routine, IARG_BOOL, is_entry,
                       IARG_BOOL, TRUE, IARG_END);
}

static bool IsCostlier(const Routine &one, const Routine &other)
{
    return one.instructions > other.instructions;
}

static VOID Report(INT32, VOID *)
{
    std::vector<Routine> ran;
    for (const auto &each : routines)
        if (each.second.instructions)
            ran.push_back(each.second);
    std::stable_sort(ran.begin(), ran.end(), IsCostlier);
    std::ofstream out(output.Value().c_str());
    out << "instructions    entries address routine\n";
    for (const Routine &each : ran)
        out << decstr(each.instructions, 12) << decstr(each.entries, 11) << ' '
            << hexstr(each.address) << ' ' << each.name << '\n';
}

int main(int argc, char **argv)
{
    PIN_InitSymbols();
    if (PIN_Init(argc, argv))
        PIN_ERROR(KNOB_BASE::StringKnobSummary());
    INS_AddInstrumentFunction(Instrument, nullptr);
    PIN_AddFiniFunction(Report, nullptr);
    PIN_StartProgram();
}
