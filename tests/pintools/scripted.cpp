// A tool whose knobs say what to insert. It logs all that it gets. scripting.py drives it.
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <stdexcept>
#include <sys/resource.h>

#include "control_manager.H"

#define TEXT_KNOB(name, mode, help) static KNOB<string> name(mode, "pintool", #name, "", help)
TEXT_KNOB(o, KNOB_MODE_WRITEONCE, "the log");
TEXT_KNOB(call, KNOB_MODE_APPEND, "tag level where point manner format words...");
TEXT_KNOB(events, KNOB_MODE_APPEND, "a family of callbacks to log");
TEXT_KNOB(act, KNOB_MODE_WRITEONCE, "what the format ! does");
static KNOB<UINT64> when(KNOB_MODE_WRITEONCE, "pintool", "when", "1", "at which ! it does so");
static KNOB<ADDRINT> lowest(KNOB_MODE_WRITEONCE, "pintool", "lowest", "0", "of the code to see");
static KNOB<ADDRINT> watched(KNOB_MODE_WRITEONCE, "pintool", "watched", "0", "read in callbacks");

struct Script {
    string tag, level, where, manner, format;
    int point;
    vector<string> words;
};

enum { RECORD_WORDS = 3 };

static vector<Script> scripts;
static FILE *out;
static BUFFER_ID buffer;
static CONTROLLER::CONTROL_MANAGER control;

static void Put(ADDRINT word)
{
    fprintf(out, " %lx", word);
}

static void PutMemory(ADDRINT address)
{
    ADDRINT word = 0;
    Put(PIN_SafeCopy(&word, (VOID *)address, sizeof word) ? word : ADDRINT(-1));
}

static void PutContext(const CONTEXT *context)
{
    for (REG reg :
         {REG_RAX, REG_RCX, REG_RDX,      REG_RBX,    REG_RSP,         REG_RBP,        REG_RSI,
          REG_RDI, REG_R8,  REG_R9,       REG_R10,    REG_R11,         REG_R12,        REG_R13,
          REG_R14, REG_R15, REG_INST_PTR, REG_RFLAGS, REG_SEG_FS_BASE, REG_SEG_GS_BASE})
        Put(PIN_GetContextReg(context, reg));
}

static void PutAccesses(const PIN_MULTI_MEM_ACCESS_INFO *list)
{
    for (UINT32 i = 0; i < list->numberOfMemops; i++) {
        const PIN_MEM_ACCESS_INFO &each = list->memop[i];
        fprintf(out, " %lx %x %x %x", each.memoryAddress, each.bytesAccessed,
                each.memopType == PIN_MEMOP_STORE, each.maskOn);
    }
}

static bool IsGenerated(void *code)
{
    Dl_info file;
    return !dladdr(code, &file);
}

static int Recurse(int depth)
{
    volatile char frame[1024] = {char(depth)};
    return depth < 0 ? 0 : Recurse(depth + 1) + frame[0];
}

static void Overflow()
{
    const rlimit small = {1 << 20, 1 << 20};
    setrlimit(RLIMIT_STACK, &small);
    Recurse(0);
}

static INS stale;

static void Act(ADDRINT value)
{
    static const struct {
        const char *name;
        void (*run)(ADDRINT);
    } acts[] = {
        {"remove", [](ADDRINT) { PIN_RemoveInstrumentation(); }},
        {"detach", [](ADDRINT) { PIN_Detach(); }},
        {"exit_application", [](ADDRINT) { PIN_ExitApplication(5); }},
        {"exit_process", [](ADDRINT) { PIN_ExitProcess(6); }},
        {"exit", [](ADDRINT) { exit(7); }},
        {"follow", [](ADDRINT address) { Put(*(volatile char *)address); }},
        {"jump", [](ADDRINT address) { ((void (*)())address)(); }},
        {"abort", [](ADDRINT) { abort(); }},
        {"throw", [](ADDRINT) { throw std::runtime_error("thrown by the tool"); }},
        {"overflow", [](ADDRINT) { Overflow(); }},
        {"kill", [](ADDRINT) { raise(SIGKILL); }},
        {"pipe", [](ADDRINT) { raise(SIGPIPE); }},
        {"set", [](ADDRINT context) { PIN_SetContextReg((CONTEXT *)context, REG_RAX, 0); }},
        {"wide", [](ADDRINT context) { PIN_GetContextReg((CONTEXT *)context, REG_XMM0); }},
        {"insert", [](ADDRINT) { INS_InsertCall(stale, IPOINT_BEFORE, abort, IARG_END); }},
        {"invalid", [](ADDRINT) { INS_Address(INS_Invalid()); }},
    };
    static UINT64 count;
    if (++count == when.Value())
        for (const auto &each : acts)
            if (act.Value() == each.name)
                each.run(value);
}

// The format has a letter for each argument. The result is the last of them.
static ADDRINT Log(const Script *script, ...)
{
    va_list list;
    va_start(list, script);
    ADDRINT value = 0;
    fprintf(out, "\n%s %x", script->tag.c_str(), PIN_ThreadId());
    for (char letter : script->format) {
        value = letter == '-' ? 0 : va_arg(list, ADDRINT);
        switch (letter) {
        case 'x':
            Put(value);
            break;
        case 'm':
            PutMemory(value);
            break;
        case 'c':
            PutContext((CONTEXT *)value);
            break;
        case 'a':
            PutAccesses((PIN_MULTI_MEM_ACCESS_INFO *)value);
            break;
        case 'v':
            Put(((ADDRINT *)value)[0]), Put(((ADDRINT *)value)[1]);
            break;
        case '+':
            Put(++*(ADDRINT *)value);
            break;
        case 'g':
            Put(IsGenerated(__builtin_return_address(0)));
            break;
        case '!':
            Act(value);
            break;
        }
    }
    va_end(list);
    return value;
}

// Stands for the words `number` and `detail` of a script.
struct Place {
    ADDRINT number, detail;
};

static IARGLIST ArgumentsOf(const Script &script, Place place)
{
    IARGLIST list = IARGLIST_Alloc();
    IARGLIST_AddArguments(list, IARG_PTR, &script, IARG_END);
    for (const string &word : script.words)
        list->push_back(word == "number"   ? place.number
                        : word == "detail" ? place.detail
                                           : Uint64FromString(word));
    return list;
}

#define INSERT(name, handle)                                                                       \
    if (script.manner == #name)                                                                    \
    name(handle, IPOINT(script.point), AFUNPTR(Log), IARG_IARGLIST, ArgumentsOf(script, place),    \
         IARG_END)

// A record has the address, the script's one argument at the offset that it gives, and the thread.
#define FILL(name)                                                                                 \
    if (script.manner == #name)                                                                    \
    name(ins, IPOINT(script.point), buffer, IARG_INST_PTR, 0, IARG_TYPE(stoi(script.words[0])),    \
         ADDRINT(stoi(script.words[1])), stoi(script.words[2]), IARG_THREAD_ID, 16, IARG_UINT32,   \
         0, 20, IARG_END)

static void Insert(const Script &script, INS ins, Place place)
{
    INSERT(INS_InsertCall, ins);
    INSERT(INS_InsertPredicatedCall, ins);
    INSERT(INS_InsertIfCall, ins);
    INSERT(INS_InsertThenCall, ins);
    INSERT(INS_InsertIfPredicatedCall, ins);
    INSERT(INS_InsertThenPredicatedCall, ins);
    FILL(INS_InsertFillBuffer);
    FILL(INS_InsertFillBufferPredicated);
    FILL(INS_InsertFillBufferThen);
}

static bool Applies(const Script &script, INS ins)
{
    static const struct {
        const char *name;
        bool (*holds)(INS);
    } tests[] = {
        {"all", [](INS) { return true; }},
        {"plain", [](INS ins) { return !INS_HasRealRep(ins); }},
        {"repeats", [](INS ins) { return INS_HasRealRep(ins); }},
        {"falls", [](INS ins) { return INS_IsValidForIpointAfter(ins); }},
        {"leaps", [](INS ins) { return INS_IsValidForIpointTakenBranch(ins); }},
        {"syscall", [](INS ins) { return INS_IsSyscall(ins); }},
        {"reads", [](INS ins) { return INS_IsMemoryRead(ins); }},
        {"accesses", [](INS ins) { return INS_MemoryOperandCount(ins) != 0; }},
    };
    for (const auto &each : tests)
        if (script.where == each.name)
            return INS_Address(ins) >= lowest.Value() && each.holds(ins);
    return INS_Address(ins) == Uint64FromString(script.where);
}

static void InstrumentIns(INS ins, VOID *)
{
    stale = ins;
    for (const Script &script : scripts) {
        if (script.level == "ins" && Applies(script, ins))
            Insert(script, ins, {INS_Size(ins), 0});
        if (script.level == "operand" && Applies(script, ins))
            for (UINT32 n = 0; n < INS_MemoryOperandCount(ins); n++)
                Insert(
                    script, ins,
                    {n, INS_MemoryOperandIsRead(ins, n) + 2U * INS_MemoryOperandIsWritten(ins, n)});
    }
}

static void InstrumentTrace(TRACE trace, VOID *)
{
    for (const Script &script : scripts) {
        Place place = {TRACE_NumIns(trace), TRACE_NumBbl(trace)};
        if (script.level == "trace" && Applies(script, BBL_InsHead(TRACE_BblHead(trace)))) {
            INSERT(TRACE_InsertCall, trace);
            INSERT(TRACE_InsertIfCall, trace);
            INSERT(TRACE_InsertThenCall, trace);
        }
        for (BBL bbl = TRACE_BblHead(trace); BBL_Valid(bbl); bbl = BBL_Next(bbl)) {
            place = {BBL_NumIns(bbl), BBL_Size(bbl)};
            if (script.level == "tail" && Applies(script, BBL_InsHead(bbl)))
                Insert(script, BBL_InsTail(bbl), place);
            if (script.level == "bbl" && Applies(script, BBL_InsHead(bbl))) {
                INSERT(BBL_InsertCall, bbl);
                INSERT(BBL_InsertIfCall, bbl);
                INSERT(BBL_InsertThenCall, bbl);
            }
        }
        if (script.level == "late_rtn")
            INSERT(RTN_InsertCall, TRACE_Rtn(trace));
    }
}

static void InstrumentImage(IMG img, VOID *)
{
    for (const Script &script : scripts) {
        RTN rtn = script.level == "rtn" ? RTN_FindByName(img, script.where.c_str()) : RTN_Invalid();
        if (RTN_Valid(rtn)) {
            Place place = {};
            RTN_Open(rtn);
            INSERT(RTN_InsertCall, rtn);
            Insert(script, RTN_InsTail(rtn), place);
            RTN_Close(rtn);
        }
    }
}

static void Event(const char *name, std::initializer_list<ADDRINT> words,
                  const CONTEXT *context = 0)
{
    fprintf(out, "\n%s %x", name, PIN_ThreadId());
    for (ADDRINT word : words)
        Put(word);
    if (context)
        PutContext(context);
    if (watched.Value())
        PutMemory(watched.Value());
}

static VOID *Drain(BUFFER_ID, THREADID, const CONTEXT *, VOID *records, UINT64 count, VOID *)
{
    Event("full", {count});
    for (ADDRINT *at = (ADDRINT *)records; count--; at += RECORD_WORDS)
        Event("record", {at[0], at[1], at[2]});
    return records;
}

static void AddThreadEvents()
{
    PIN_AddApplicationStartFunction([](VOID *) { Event("start", {PIN_GetPid() + 0UL}); }, 0);
    PIN_AddThreadStartFunction(
        [](THREADID, CONTEXT *context, INT32, VOID *) {
            Event("thread", {PIN_GetTid(), PIN_GetParentTid()}, context);
        },
        0);
    PIN_AddThreadFiniFunction([](THREADID, const CONTEXT *context, INT32 code,
                                 VOID *) { Event("thread_end", {ADDRINT(code)}, context); },
                              0);
    PIN_AddPrepareForFiniFunction([](VOID *) { Event("prepare", {PIN_IsProcessExiting()}); }, 0);
}

static void AddSyscallEvents()
{
    PIN_AddSyscallEntryFunction(
        [](THREADID, CONTEXT *context, SYSCALL_STANDARD standard, VOID *) {
            Event("enter", {PIN_GetSyscallNumber(context, standard)});
            for (UINT32 n = 0; n < 6; n++)
                Put(PIN_GetSyscallArgument(context, standard, n));
        },
        0);
    PIN_AddSyscallExitFunction(
        [](THREADID, CONTEXT *context, SYSCALL_STANDARD standard, VOID *) {
            Event("leave", {PIN_GetSyscallReturn(context, standard),
                            PIN_GetSyscallErrno(context, standard)});
        },
        0);
}

static void AddChangeEvents()
{
    PIN_AddContextChangeFunction(
        [](THREADID, CONTEXT_CHANGE_REASON reason, const CONTEXT *from, CONTEXT *to, INT32 signal,
           VOID *) {
            Event("change",
                  {ADDRINT(reason), ADDRINT(signal), PIN_GetContextReg(from, REG_INST_PTR),
                   to ? PIN_GetContextReg(to, REG_INST_PTR) : 0});
        },
        0);
}

static void AddForkEvents()
{
    for (FPOINT point : {FPOINT_BEFORE, FPOINT_AFTER_IN_PARENT, FPOINT_AFTER_IN_CHILD})
        PIN_AddForkFunction(
            point,
            [](THREADID, const CONTEXT *context, VOID *point) {
                Event("fork", {ADDRINT(point), PIN_GetContextReg(context, REG_RAX)});
            },
            (VOID *)point);
}

static void LogImage(IMG img, VOID *name)
{
    Event((const char *)name, {IMG_Id(img), IMG_LowAddress(img)});
    PutMemory(IMG_LowAddress(img));
}

static void AddImageEvents()
{
    IMG_AddInstrumentFunction(LogImage, (VOID *)"load");
    IMG_AddUnloadFunction(LogImage, (VOID *)"unload");
}

static void AddTraceEvents()
{
    TRACE_AddInstrumentFunction(
        [](TRACE trace, VOID *) {
            Event("formed", {TRACE_Address(trace)});
            for (BBL bbl = TRACE_BblHead(trace); BBL_Valid(bbl); bbl = BBL_Next(bbl))
                Put(BBL_NumIns(bbl));
        },
        0);
}

static void AddControlEvents()
{
    control.RegisterHandler(
        [](CONTROLLER::EVENT_TYPE event, VOID *, CONTEXT *context, VOID *pc, THREADID, BOOL) {
            Event("control",
                  {ADDRINT(event), ADDRINT(pc), PIN_GetContextReg(context, REG_INST_PTR)});
        },
        0, TRUE);
    control.Activate();
}

static void AddEvents(const string &family)
{
    static const struct {
        const char *name;
        void (*add)();
    } families[] = {
        {"threads", AddThreadEvents},   {"syscalls", AddSyscallEvents},
        {"changes", AddChangeEvents},   {"forks", AddForkEvents},
        {"images", AddImageEvents},     {"traces", AddTraceEvents},
        {"controls", AddControlEvents},
    };
    for (const auto &each : families)
        if (family == each.name)
            each.add();
}

static Script Parse(const string &text)
{
    Script script;
    istringstream in(text);
    in >> script.tag >> script.level >> script.where >> script.point >> script.manner >>
        script.format;
    for (string word; in >> word;)
        script.words.push_back(word);
    if (!buffer && script.manner.find("Fill") != string::npos)
        buffer = PIN_DefineTraceBuffer(RECORD_WORDS * sizeof(ADDRINT), 1, Drain, 0);
    return script;
}

int main(int argc, char **argv)
{
    if (PIN_Init(argc, argv))
        return 9;
    out = fopen(o.Value().c_str(), "w");
    ASSERTX(PIN_ClaimToolRegister() == REG_INST_G0);
    for (UINT32 i = 0; i < call.NumberOfValues(); i++)
        scripts.push_back(Parse(call.Value(i)));
    for (UINT32 i = 0; i < events.NumberOfValues(); i++)
        AddEvents(events.Value(i));
    IMG_AddInstrumentFunction(InstrumentImage, 0);
    TRACE_AddInstrumentFunction(InstrumentTrace, 0);
    INS_AddInstrumentFunction(InstrumentIns, 0);
    PIN_AddDetachFunction([](VOID *) { Event("detach", {}); }, 0);
    PIN_AddFiniFunction([](INT32 code, VOID *) { Event("fini", {ADDRINT(code)}); }, 0);
    PIN_StartProgram();
}
