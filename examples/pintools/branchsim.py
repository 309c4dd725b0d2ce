"""Predicts conditional branches with gshare, as in docs/model.md."""

from pintools_compat.pin import *

output = KNOB[str](KNOB_MODE_WRITEONCE, "pintool", "o", "branchsim.out", "the result")
depth = KNOB[int](KNOB_MODE_WRITEONCE, "pintool", "history", "14", "directions to remember")


class Gshare:
    def __init__(self, depth):
        self.counters = [1] * 2**16  # 2 and 3 predict that it is taken
        self.histories = 2**depth
        self.history = self.branches = self.mispredicted = 0

    def predict(self, pc, is_taken):
        index = (pc ^ self.history) % len(self.counters)
        counter = self.counters[index]
        self.branches += 1
        self.mispredicted += (counter >= 2) != is_taken
        self.counters[index] = min(counter + 1, 3) if is_taken else max(counter - 1, 0)
        self.history = (2 * self.history + is_taken) % self.histories


def instrument(ins, predictor):
    if INS_IsBranch(ins) and INS_HasFallThrough(ins):
        INS_InsertCall(
            ins, IPOINT_BEFORE, predictor.predict, IARG_INST_PTR, IARG_BRANCH_TAKEN, IARG_END
        )


def report(status, predictor):
    with open(output.Value(), "w") as out:
        print("branches", predictor.branches, file=out)
        print("mispredicted", predictor.mispredicted, file=out)


if PIN_Init():
    PIN_ERROR(KNOB_BASE.StringKnobSummary())
gshare = Gshare(depth.Value())
INS_AddInstrumentFunction(instrument, gshare)
PIN_AddFiniFunction(report, gshare)
PIN_StartProgram()
