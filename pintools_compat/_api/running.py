"""The calls that start a tool, instrument the program, and serve the analysis."""

from pintools_compat._api.call import Topic, alias, callback, formula, helper, insert, native

START = Topic(
    "Start, end and callbacks",
    [
        helper(
            "BOOL PIN_Init(INT32 argc, CHAR **argv)",
            "Reads the knobs. True if they are wrong, or help was asked for.",
            "Takes `sys.argv`, with or without its length, or nothing.",
        ),
        helper("VOID PIN_StartProgram()", "Runs the replay, and never returns."),
        helper("VOID PIN_ExitApplication(INT32 status)", "Ends the run, with the Fini callbacks."),
        helper("VOID PIN_ExitProcess(INT32 status)", "Ends the run without them."),
        native("VOID PIN_Detach()", "Ends the analysis, with the Detach callbacks."),
        native("BOOL PIN_IsProcessExiting()", "Whether the run has come to its end."),
        native("VOID PIN_RemoveInstrumentation()", "Has all code instrumented anew."),
        alias("CODECACHE_FlushCache", "PIN_RemoveInstrumentation"),
        formula("BOOL PIN_IsProbeMode()", "Never.", "0"),
        formula("BOOL PIN_IsAttaching()", "Never.", "0"),
        formula("BOOL PIN_IsActionPending(THREADID thread)", "Never.", "0"),
        formula("VOID PIN_SetSmcSupport(UINT32 mode)", "Code that changes is always followed."),
        formula("string PIN_Version()", "Says what runs the tool.", '"pinball"'),
        callback("INS_AddInstrumentFunction", "INS_INSTRUMENT_CALLBACK", "INS", "For new code."),
        callback("TRACE_AddInstrumentFunction", "TRACE_INSTRUMENT_CALLBACK", "TRACE", "Likewise."),
        callback(
            "RTN_AddInstrumentFunction",
            "RTN_INSTRUMENT_CALLBACK",
            "RTN",
            "For each routine of an image that is loaded.",
        ),
        callback("IMG_AddInstrumentFunction", "IMAGECALLBACK", "IMG", "When one is loaded."),
        callback("IMG_AddUnloadFunction", "IMAGECALLBACK", "IMG_UNLOAD", "When one is unloaded."),
        callback(
            "PIN_AddApplicationStartFunction",
            "APPLICATION_START_CALLBACK",
            "APPLICATION_START",
            "Before the first instruction.",
        ),
        callback(
            "PIN_AddThreadStartFunction",
            "THREAD_START_CALLBACK",
            "THREAD_START",
            "Before a thread's first instruction.",
        ),
        callback("PIN_AddThreadFiniFunction", "THREAD_FINI_CALLBACK", "THREAD_FINI", "At its end."),
        callback(
            "PIN_AddSyscallEntryFunction",
            "SYSCALL_ENTRY_CALLBACK",
            "SYSCALL_ENTRY",
            "Before a system call.",
        ),
        callback(
            "PIN_AddSyscallExitFunction", "SYSCALL_EXIT_CALLBACK", "SYSCALL_EXIT", "After it."
        ),
        callback(
            "PIN_AddContextChangeFunction",
            "CONTEXT_CHANGE_CALLBACK",
            "CONTEXT_CHANGE",
            "At a signal, and at the return from its handler.",
        ),
        helper(
            "PIN_CALLBACK PIN_AddForkFunction(FPOINT point, FORK_CALLBACK function, VOID *value)",
            "Around a fork.",
        ),
        callback("PIN_AddDetachFunction", "DETACH_CALLBACK", "DETACH", "After `PIN_Detach`."),
        callback(
            "PIN_AddPrepareForFiniFunction",
            "PREPARE_FOR_FINI_CALLBACK",
            "PREPARE_FOR_FINI",
            "Before the Fini callbacks: the time to end internal threads.",
        ),
        callback("PIN_AddFiniFunction", "FINI_CALLBACK", "FINI", "At the end."),
        helper(
            "VOID PIN_AddOutOfMemoryFunction(OUT_OF_MEMORY_CALLBACK function, VOID *value)",
            "When `new` fails in the tool. The size is given as 0.",
            None,
        ),
        alias("PIN_AddFiniUnlockedFunction", "PIN_AddFiniFunction"),
        helper(
            "PIN_CALLBACK PIN_AddFollowChildProcessFunction(FOLLOW_CHILD_PROCESS_CALLBACK function,"
            " VOID *value)",
            "Is never called, as under Pin without `-follow_execv`. Choose with `--process`.",
            None,
        ),
    ],
)

_IF, _THEN = "A condition for the next Then call.", "Runs if the If call gave other than 0."

INSTRUMENTATION = Topic(
    "Instrumentation",
    [
        insert("INS_InsertCall", "Calls the function with the `IARG_*` values up to `IARG_END`."),
        insert("INS_InsertPredicatedCall", "Only if the instruction's predicate holds."),
        insert("INS_InsertIfCall", _IF),
        insert("INS_InsertThenCall", _THEN),
        insert("INS_InsertIfPredicatedCall", "An If call, only if the predicate holds."),
        insert("INS_InsertThenPredicatedCall", "A Then call, only if the predicate holds."),
        insert("BBL_InsertCall", "At a block."),
        insert("BBL_InsertIfCall", _IF),
        insert("BBL_InsertThenCall", _THEN),
        insert("TRACE_InsertCall", "At a trace."),
        insert("TRACE_InsertIfCall", _IF),
        insert("TRACE_InsertThenCall", _THEN),
        insert("RTN_InsertCall", "At the entry of an open routine, or at each of its returns."),
        insert("INS_InsertFillBuffer", "Adds a record. An offset follows each `IARG_*` value."),
        insert("INS_InsertFillBufferPredicated", "Only if the instruction's predicate holds."),
        insert("INS_InsertFillBufferThen", _THEN),
        helper("IARGLIST IARGLIST_Alloc()", "An empty list of arguments, for `IARG_IARGLIST`."),
        helper("VOID IARGLIST_AddArguments(IARGLIST arguments, ...)", "Up to `IARG_END`."),
        helper("VOID IARGLIST_Free(IARGLIST arguments)", "Frees it."),
        helper(
            "BUFFER_ID PIN_DefineTraceBuffer(size_t record_size, UINT32 pages,"
            " TRACE_BUFFER_CALLBACK full, VOID *value)",
            "A buffer for each thread. `full` gets it when it is full, and at the thread's end.",
            "`full` gets a `memoryview` of the records, which is reused after it returns.",
        ),
        helper("VOID *PIN_AllocateBuffer(BUFFER_ID id)", "Another, for `full` to return.", None),
        helper("VOID PIN_DeallocateBuffer(BUFFER_ID id, VOID *buffer)", "Frees it.", None),
        helper(
            "VOID *PIN_GetBufferPointer(CONTEXT *context, BUFFER_ID id)",
            "Where the next record goes.",
            None,
        ),
    ],
)

_SYSCALL = "const CONTEXT *context, SYSCALL_STANDARD standard"

STATE = Topic(
    "The program's state",
    [
        helper(
            "size_t PIN_SafeCopy(VOID *to, const VOID *address, size_t size)",
            "Reads the program's memory, and returns how many bytes it got.",
            "`to` is a `bytearray`.",
        ),
        helper(
            "size_t PIN_SafeCopyEx(VOID *to, const VOID *from, size_t size, EXCEPTION_INFO *why)",
            "Likewise. `why` gets the address that could not be read.",
            None,
        ),
        helper(
            "size_t PIN_FetchCode(VOID *to, const VOID *address, size_t size, EXCEPTION_INFO *why)",
            "Likewise.",
            None,
        ),
        helper("BOOL PIN_CheckReadAccess(VOID *address)", "Whether the program can read there."),
        native(f"ADDRINT PIN_GetSyscallNumber({_SYSCALL})", "At its entry."),
        native(f"ADDRINT PIN_GetSyscallArgument({_SYSCALL}, UINT32 n)", "From 0."),
        native(f"ADDRINT PIN_GetSyscallReturn({_SYSCALL})", "At its exit."),
        native(f"ADDRINT PIN_GetSyscallErrno({_SYSCALL})", "0 if it succeeded."),
        native("INT32 PIN_GetPid()", "That of the recorded process."),
    ],
)

TEXT = Topic(
    "Text and messages",
    [
        helper("string decstr(INT64 value, UINT32 width = 0)", "Decimal, padded on the left."),
        helper(
            "string hexstr(UINT64 value, UINT32 width = 0)", "`0x`, and at least so many digits."
        ),
        helper(
            "string fltstr(FLT64 value, UINT32 precision = 0, UINT32 width = 0)", "Fixed point."
        ),
        helper("string ljstr(const string &text, UINT32 width, CHAR padding = ' ')", "Pads it."),
        helper("string ptrstr(const VOID *pointer)", "In hexadecimal.", None),
        helper("string StringFromAddrint(ADDRINT value)", "`0x`, and 16 digits."),
        helper("string StringFromUint64(UINT64 value)", "Likewise."),
        helper("VOID SetAddress0x(BOOL is_wanted)", "Whether those two have the `0x`."),
        helper("string StringDec(UINT64 value, UINT32 digits, CHAR padding = ' ')", "Decimal."),
        helper(
            "string StringDecSigned(INT64 value, UINT32 digits, CHAR padding = ' ')", "Likewise."
        ),
        helper("string StringHex(UINT64 value, UINT32 digits, BOOL prefix = TRUE)", "Hexadecimal."),
        helper("string StringFlt(FLT64 value, UINT32 precision, UINT32 width)", "Fixed point."),
        helper(
            "string StringHex32(UINT32 value, UINT32 digits, BOOL prefix)", "Hexadecimal.", None
        ),
        helper("string StringBignum(INT64 value, UINT32 digits, CHAR pad)", "With commas.", None),
        helper("BOOL CharIsSpace(CHAR c)", "White space.", None),
        helper(
            "UINT32 Tokenize(const string &line, string *words, UINT32 most)", "Splits it.", None
        ),
        helper(
            "string ReadLine(istream &stream, UINT32 *number)",
            "The next that is neither blank nor a `#` comment.",
            None,
        ),
        helper("string StringBool(BOOL value)", "`T` or `F`."),
        helper(
            "UINT64 Uint64FromString(const string &text)", "Decimal, or hexadecimal after `0x`."
        ),
        helper("INT64 Int64FromString(const string &text)", "Likewise."),
        helper("UINT32 Uint32FromString(const string &text)", "Likewise."),
        helper("INT32 Int32FromString(const string &text)", "Likewise."),
        helper("ADDRINT AddrintFromString(const string &text)", "Likewise."),
        helper("FLT64 FLT64FromString(const string &text)", "A real number."),
        helper("UINT32 BitCount(ADDRINT value)", "How many bits are set.", None),
        helper("BOOL IsPowerOf2(T value)", "For any integer. 0 counts as one.", None),
        helper("T RoundUp(T value, size_t alignment)", "For any integer.", None),
        helper("T RoundDown(T value, size_t alignment)", "Likewise.", None),
        helper("VOID *Addrint2VoidStar(ADDRINT address)", "A cast.", None),
        helper("ADDRINT VoidStar2Addrint(const VOID *pointer)", "A cast.", None),
        helper(
            "VOID LOG(const string &text)", "Writes to `pintool.log`, or the file of `-logfile`."
        ),
        helper(
            "VOID PIN_WriteErrorMessage(const char *text, INT32 type,"
            " PIN_ERR_SEVERITY_TYPE severity, INT32 count, ...)",
            "Prints the text. `PIN_ERR_FATAL` ends the run.",
            None,
        ),
        helper("VOID PIN_ERROR(const string &text)", "Ends the run with the message."),
        helper("VOID ASSERT(BOOL condition, const string &text)", "Likewise, unless it holds."),
        helper("VOID ASSERTX(BOOL condition)", "Likewise."),
    ],
)
