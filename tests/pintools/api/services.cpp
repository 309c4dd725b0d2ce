// Uses what the interface offers besides inspection. services.py prints the same.
#include <signal.h> // has a REG_RDI of its own

#include "pin.H"

#include "atomic.hpp"
#include "dcache.H"
#include "instlib.H"
#include "pin_profile.H"
#include "portability.H"
#include "sde-init.H"
extern "C" {
#include "xed-interface.h"
}

using namespace LEVEL_PINCLIENT;

static UINT64 count, size, data; // std has these too

static KNOB<std::string> fault(KNOB_MODE_WRITEONCE, "pintool", "fault", "", "what to do wrong");
static KNOB<BOOL> flag(KNOB_MODE_WRITEONCE, "pintool", "flag", "0", "on or off");
static KNOB<INT32> last(KNOB_MODE_OVERWRITE, "pintool", "last", "1", "the last counts");
static KNOB<UINT64> sum(KNOB_MODE_ACCUMULATE, "pintool", "sum", "0x10", "all are added");
static KNOB<FLT64> each(KNOB_MODE_APPEND, "pintool", "each", "9", "all are kept");

static PIN_LOCK lock;
static PIN_RWMUTEX shared;
static PIN_SEMAPHORE request, reply;
static PIN_THREAD_UID helper;
static TLS_KEY key;
static REG scratch;
static BUFFER_ID buffer;

static PINPLAY_ENGINE &engine = *sde_tracing_get_pinplay_engine();
static CONTROLLER::CONTROL_MANAGER controller;
static INSTLIB::FILTER filter;

static VOID Helper(VOID *)
{
    PIN_SemaphoreWait(&request);
    PIN_GetLock(&lock, 7);
    ATOMIC::OPS::Increment<UINT64>(&count, !PIN_IsApplicationThread());
    PIN_ReleaseLock(&lock);
    PIN_SemaphoreSet(&reply);
}

static ADDRINT Visit(THREADID thread, const VOID *text, UINT32 constant, const CONTEXT *context,
                     const PIN_REGISTER *half, ADDRINT number)
{
    char copy[7] = {};
    PIN_SafeCopy(copy, text, 6);
    PIN_REGISTER value;
    PIN_GetContextRegval(context, REG_XMM0, value.byte);
    cout << "visit " << thread << ' ' << copy << ' ' << constant << ' ' << half->dbl[0] << ' '
         << value.dbl[0] << ' ' << PIN_GetContextReg(context, LEVEL_BASE::REG_RSI) << endl;
    PIN_SetThreadData(key, Addrint2VoidStar(100 + number), thread);
    PIN_GetLock(&lock, INT32(thread + 1));
    if (fault.Value() != "lock")
        ASSERTX(PIN_ReleaseLock(&lock) == INT32(thread + 1));
    return 2 * number;
}

static VOID Leave(ADDRINT result, ADDRINT kept)
{
    cout << "leave " << result << ' ' << kept << ' ' << ADDRINT(PIN_GetThreadData(key)) << endl;
}

static VOID Measure(THREADID thread) { size += PIN_GetThreadData(key, thread) != nullptr; }
static VOID Destroy(VOID *value) { cout << "destroy " << ADDRINT(value) << endl; }

static VOID *Drain(BUFFER_ID, THREADID, const CONTEXT *, VOID *records, UINT64 length, VOID *)
{
    for (UINT64 n = 0; n < length; n++)
        data += static_cast<UINT64 *>(records)[2 * n] * static_cast<UINT64 *>(records)[2 * n + 1];
    return records;
}

static VOID Image(IMG img, VOID *)
{
    RTN rtn = RTN_FindByName(img, "strlen");
    if (RTN_Valid(rtn) && !IMG_IsInterpreter(img)) {
        RTN_Open(rtn);
        RTN_InsertCall(rtn, IPOINT_BEFORE, AFUNPTR(Measure), IARG_THREAD_ID, IARG_END);
        RTN_Close(rtn);
    }
    if (!RTN_Valid(rtn = RTN_FindByName(img, "second_name")))
        return;
    INT32 line;
    string file;
    PIN_GetSourceLocation(RTN_Address(rtn), nullptr, &line, &file);
    cout << "source " << RTN_FindNameByAddress(RTN_Address(rtn) + 1) << ' ' << file << ':' << line << endl;
    IARGLIST arguments = IARGLIST_Alloc();
    IARGLIST_AddArguments(arguments, IARG_FUNCARG_ENTRYPOINT_VALUE, 0, IARG_UINT32, 42, IARG_END);
    REGSET none;
    RTN_Open(rtn);
    RTN_InsertCall(rtn, IPOINT_BEFORE, AFUNPTR(Visit), IARG_THREAD_ID, IARG_IARGLIST, arguments,
                   IARG_PARTIAL_CONTEXT, &none, &none, IARG_REG_CONST_REFERENCE, REG_XMM0,
                   IARG_REG_VALUE, REG_SIL, IARG_RETURN_REGS, scratch, IARG_END);
    RTN_InsertCall(rtn, IPOINT_AFTER, AFUNPTR(Leave), IARG_FUNCRET_EXITPOINT_VALUE, IARG_REG_VALUE,
                   scratch, IARG_END);
    INS_InsertFillBuffer(RTN_InsHead(rtn), IPOINT_BEFORE, buffer, IARG_REG_VALUE, REG_RSI, 0,
                         IARG_UINT64, UINT64(1) << 40, 8, IARG_END);
    if (fault.Value() == "delete")
        INS_Delete(RTN_InsHead(rtn));
    RTN_Close(rtn);
    IARGLIST_Free(arguments);
    if (fault.Value() == "invalid")
        RTN_Name(RTN_FindByName(img, "absent"));
}

static VOID Finish(INT32, VOID *)
{
    PIN_SemaphoreSet(&request);
    PIN_SemaphoreWait(&reply);
    BOOL has_ended = PIN_WaitForThreadTermination(helper, PIN_INFINITE_TIMEOUT, nullptr);
    cout << "helper " << count << ' ' << has_ended << "\nstrlen " << size << "\nbuffer " << data << endl;
    PIN_RWMutexReadLock(&shared);
    cout << "shared " << PIN_RWMutexTryReadLock(&shared) << PIN_RWMutexTryWriteLock(&shared);
    PIN_RWMutexUnlock(&shared);
    PIN_RWMutexUnlock(&shared);
    PIN_SemaphoreClear(&reply);
    cout << PIN_RWMutexTryWriteLock(&shared) << PIN_SemaphoreTimedWait(&reply, 1) << endl;
    if (fault.Value() == "semaphore")
        PIN_SemaphoreWait(&reply);
    LOG("logged " + decstr(1) + "\n");
    cout << "c++ replayed " << engine.ReplayerGetICount(1) << ' ' << getpid_portable() << endl;
}

static VOID Control(CONTROLLER::EVENT_TYPE event, VOID *, CONTEXT *, VOID *, THREADID, BOOL)
{
    cout << "c++ control " << controller.EventToString(event) << endl;
}

static VOID Filter(TRACE trace, VOID *)
{
    if (filter.SelectTrace(trace))
        cout << "c++ selected " << RTN_Name(TRACE_Rtn(trace)) << endl;
}

template <class Cache> static VOID ShowCache()
{
    Cache cache("L1", 128, 32, 2);
    COMPRESSOR_COUNTER<ADDRINT, UINT32, COUNTER_ARRAY<UINT64, 2>> profile;
    for (ADDRINT address : {0, 64, 0, 128, 0})
        profile[profile.Map(address)][cache.Access(address, 4, CACHE_BASE::ACCESS_TYPE_LOAD)]++;
    cout << "c++ cache " << cache.Hits() << ' ' << cache.Misses() << ' ' << profile[0][0] << endl;
}

int main(int argc, char *argv[])
{
    if (PIN_Init(argc, argv)) {
        cerr << KNOB_BASE::StringKnobSummary();
        return 1;
    }
    cout << "knobs " << flag << ' ' << last << ' ' << sum.Value();
    for (UINT32 n = 0; n < each.NumberOfValues(); n++)
        cout << ' ' << each.Value(n);
    cout << "\ntext " << decstr(-5, 4) << '|' << hexstr(255, 4) << '|' << fltstr(2.345, 1, 5) << '|'
         << ljstr("a", 3, '.') << StringFromAddrint(16) << '|' << Uint64FromString("010") << '|'
         << PIN_UndecorateSymbolName("_ZN3Box3putEi", UNDECORATION_COMPLETE) << '|'
         << PIN_UndecorateSymbolName("_Z3maxIiET_S0_", UNDECORATION_NAME_ONLY) << endl;
    ShowCache<CACHE_ROUND_ROBIN(KILO, 4, CACHE_ALLOC::STORE_ALLOCATE)>();
    ShowCache<CACHE_LRU(KILO, 4, CACHE_ALLOC::STORE_ALLOCATE)>();

    PIN_InitLock(&lock);
    key = PIN_CreateThreadDataKey(Destroy);
    scratch = PIN_ClaimToolRegister();
    buffer = PIN_DefineTraceBuffer(16, 1, Drain, nullptr);
    PIN_SpawnInternalThread(Helper, nullptr, 0, &helper);
    engine.Activate(argc, argv, FALSE, TRUE);
    controller.RegisterHandler(Control, nullptr, FALSE);
    controller.Activate();
    IMG_AddInstrumentFunction(Image, nullptr);
    TRACE_AddInstrumentFunction(Filter, nullptr);
    PIN_AddFiniFunction(Finish, nullptr);
    PIN_StartProgram();
}
