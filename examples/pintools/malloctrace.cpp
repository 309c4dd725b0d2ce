// Writes a line for each call of malloc and free, and for each return from malloc.
#include <fstream>

#include "pin.H"

static KNOB<std::string> output(KNOB_MODE_WRITEONCE, "pintool", "o", "malloctrace.out",
                                "the trace");
static std::ofstream out;

static VOID Write(THREADID thread, const char *what, ADDRINT value)
{
    out << thread << ' ' << what << ' ' << hexstr(value) << '\n';
}

static VOID Watch(IMG img, const char *name, const char *result)
{
    RTN rtn = RTN_FindByName(img, name);
    if (!RTN_Valid(rtn))
        return;
    RTN_Open(rtn);
    RTN_InsertCall(rtn, IPOINT_BEFORE, AFUNPTR(Write), IARG_THREAD_ID, IARG_PTR, name,
                   IARG_FUNCARG_ENTRYPOINT_VALUE, 0, IARG_END);
    if (result)
        RTN_InsertCall(rtn, IPOINT_AFTER, AFUNPTR(Write), IARG_THREAD_ID, IARG_PTR, result,
                       IARG_FUNCRET_EXITPOINT_VALUE, IARG_END);
    RTN_Close(rtn);
}

static VOID Instrument(IMG img, VOID *)
{
    Watch(img, "malloc", "returns");
    Watch(img, "free", nullptr);
}

static VOID Finish(INT32, VOID *)
{
    out.close();
}

int main(int argc, char **argv)
{
    PIN_InitSymbols();
    if (PIN_Init(argc, argv))
        PIN_ERROR(KNOB_BASE::StringKnobSummary());
    out.open(output.Value().c_str());
    IMG_AddInstrumentFunction(Instrument, nullptr);
    PIN_AddFiniFunction(Finish, nullptr);
    PIN_StartProgram();
}
