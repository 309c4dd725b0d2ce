// Predicts conditional branches with gshare, as in docs/model.md.
#include <fstream>
#include <vector>

#include "pin.H"

static KNOB<std::string> output(KNOB_MODE_WRITEONCE, "pintool", "o", "branchsim.out", "the result");
static KNOB<UINT32> depth(KNOB_MODE_WRITEONCE, "pintool", "history", "14",
                          "directions to remember");

static const ADDRINT COUNTERS = 1 << 16;
static std::vector<UINT8> counters(COUNTERS, 1); // 2 and 3 predict that it is taken
static UINT64 history, history_mask, branches, mispredicted;

static VOID Predict(ADDRINT pc, BOOL is_taken)
{
    UINT8 &counter = counters[(pc ^ history) % COUNTERS];
    branches++;
    mispredicted += (counter >= 2) != is_taken;
    counter += is_taken ? counter < 3 : -(counter > 0);
    history = (2 * history + is_taken) & history_mask;
}

static VOID Instrument(INS ins, VOID *)
{
    if (INS_IsBranch(ins) && INS_HasFallThrough(ins))
        INS_InsertCall(ins, IPOINT_BEFORE, AFUNPTR(Predict), IARG_INST_PTR, IARG_BRANCH_TAKEN,
                       IARG_END);
}

static VOID Report(INT32, VOID *)
{
    std::ofstream out(output.Value().c_str());
    out << "branches " << branches << "\nmispredicted " << mispredicted << '\n';
}

int main(int argc, char **argv)
{
    if (PIN_Init(argc, argv))
        PIN_ERROR(KNOB_BASE::StringKnobSummary());
    history_mask = depth.Value() < 16 ? (1 << depth.Value()) - 1 : COUNTERS - 1;
    INS_AddInstrumentFunction(Instrument, nullptr);
    PIN_AddFiniFunction(Report, nullptr);
    PIN_StartProgram();
}
