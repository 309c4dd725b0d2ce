// Counts the instructions of each thread, a block at a time.
#include <fstream>
#include <vector>

#include "pin.H"

static KNOB<std::string> output(KNOB_MODE_WRITEONCE, "pintool", "o", "inscount.out", "the result");
static std::vector<UINT64> counts;

static VOID PIN_FAST_ANALYSIS_CALL Add(THREADID thread, UINT32 instructions)
{
    counts[thread] += instructions;
}

// Each iteration of a REP instruction gets the calls, but a processor counts it once.
static VOID DropRepeat(THREADID thread, BOOL is_first)
{
    counts[thread] -= !is_first;
}

static VOID Instrument(TRACE trace, VOID *)
{
    for (BBL bbl = TRACE_BblHead(trace); BBL_Valid(bbl); bbl = BBL_Next(bbl)) {
        BBL_InsertCall(bbl, IPOINT_BEFORE, AFUNPTR(Add), IARG_FAST_ANALYSIS_CALL, IARG_THREAD_ID,
                       IARG_UINT32, BBL_NumIns(bbl), IARG_END);
        if (INS_HasRealRep(BBL_InsTail(bbl)))
            INS_InsertCall(BBL_InsTail(bbl), IPOINT_BEFORE, AFUNPTR(DropRepeat), IARG_THREAD_ID,
                           IARG_FIRST_REP_ITERATION, IARG_END);
    }
}

static VOID StartThread(THREADID thread, CONTEXT *, INT32, VOID *)
{
    counts.resize(thread + 1);
}

static VOID Report(INT32, VOID *)
{
    std::ofstream out(output.Value().c_str());
    UINT64 total = 0;
    for (size_t thread = 0; thread < counts.size(); thread++) {
        out << "thread " << thread << ' ' << counts[thread] << '\n';
        total += counts[thread];
    }
    out << "total " << total << '\n';
}

int main(int argc, char **argv)
{
    if (PIN_Init(argc, argv))
        PIN_ERROR(KNOB_BASE::StringKnobSummary());
    TRACE_AddInstrumentFunction(Instrument, nullptr);
    PIN_AddThreadStartFunction(StartThread, nullptr);
    PIN_AddFiniFunction(Report, nullptr);
    PIN_StartProgram();
}
