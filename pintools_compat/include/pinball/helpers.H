/* The calls that take more than a line of the description. */
#pragma once

namespace pinball_detail
{

inline bool &wants_att_syntax()
{
    static bool value;
    return value;
}

inline bool contains(INS ins, REG wanted, UINT32 count, REG (*nth)(INS, UINT32), bool by_whole)
{
    for (UINT32 n = 0; n < count; n++)
        if (by_whole ? REG_FullRegName(nth(ins, n)) == REG_FullRegName(wanted)
                     : nth(ins, n) == wanted)
            return true;
    return false;
}

} // namespace pinball_detail

namespace LEVEL_BASE
{

struct PIN_MEM_ACCESS_INFO {
    ADDRINT memoryAddress;
    PIN_MEMOP_ENUM memopType;
    UINT32 bytesAccessed;
    BOOL maskOn;
};

const UINT32 MAX_MULTI_MEMOPS = 16;

struct PIN_MULTI_MEM_ACCESS_INFO {
    UINT32 numberOfMemops;
    PIN_MEM_ACCESS_INFO memop[MAX_MULTI_MEMOPS];
};
static_assert(sizeof(PIN_MULTI_MEM_ACCESS_INFO) == sizeof(pinball_accesses), "they are one");

inline BOOL PIN_Init(INT32 argc, CHAR **argv) { return KNOB_BASE::ReadCommandLine(argc, argv); }

[[noreturn]] inline VOID PIN_StartProgram()
{
    pinball_destroy_data_at_thread_end();
    pinball_PIN_StartProgram();
}

[[noreturn]] inline VOID PIN_ExitApplication(INT32 status)
{
    pinball_PIN_ExitApplication(pinball_word(status));
}

[[noreturn]] inline VOID PIN_ExitProcess(INT32 status)
{
    pinball_PIN_ExitProcess(pinball_word(status));
}

inline PIN_CALLBACK PIN_AddForkFunction(FPOINT point, FORK_CALLBACK function, VOID *value)
{
    pinball_word kind = pinball_word(PINBALL_ON_BEFORE_FORK) + point;
    return pinball_detail::add_callback(kind, pinball_word(function), pinball_word(value));
}

inline PIN_CALLBACK PIN_AddFollowChildProcessFunction(FOLLOW_CHILD_PROCESS_CALLBACK function,
                                                      VOID *)
{
    fputs("pinball: the tool sees one process, so its PIN_AddFollowChildProcessFunction has no "
          "effect\n"
          "  run it on each with --process\n",
          stderr);
    return PIN_CALLBACK(function);
}

inline VOID PIN_AddOutOfMemoryFunction(OUT_OF_MEMORY_CALLBACK function, VOID *value)
{
    static OUT_OF_MEMORY_CALLBACK chosen;
    static VOID *chosen_value;
    chosen = function;
    chosen_value = value;
    std::set_new_handler([] {
        if (chosen)
            chosen(0, chosen_value);
        pinball_refuse("the tool is out of memory");
    });
}

inline IARGLIST IARGLIST_Alloc() { return new std::vector<pinball_word>; }
inline VOID IARGLIST_Free(IARGLIST arguments) { delete arguments; }

inline VOID IARGLIST_AddArguments(IARGLIST arguments, ...)
{
    va_list further;
    va_start(further, arguments);
    pinball_detail::collect(__func__, further, false, *arguments);
    va_end(further);
}

inline BUFFER_ID PIN_DefineTraceBuffer(size_t record_size, UINT32 pages, TRACE_BUFFER_CALLBACK full,
                                       VOID *value)
{
    return BUFFER_ID(
        pinball_PIN_DefineTraceBuffer(record_size, pages, pinball_word(full), pinball_word(value)));
}

inline VOID *PIN_AllocateBuffer(BUFFER_ID id)
{
    return Addrint2VoidStar(pinball_PIN_AllocateBuffer(id));
}

inline VOID PIN_DeallocateBuffer(BUFFER_ID id, VOID *buffer)
{
    pinball_PIN_DeallocateBuffer(id, pinball_word(buffer));
}

inline VOID *PIN_GetBufferPointer(CONTEXT *context, BUFFER_ID id)
{
    return Addrint2VoidStar(pinball_PIN_GetBufferPointer(pinball_word(context), id));
}

inline size_t PIN_SafeCopy(VOID *to, const VOID *address, size_t size)
{
    return pinball_PIN_SafeCopy(to, ADDRINT(address), size);
}

inline size_t PIN_SafeCopyEx(VOID *to, const VOID *address, size_t size, EXCEPTION_INFO *why)
{
    size_t copied = PIN_SafeCopy(to, address, size);
    if (why && copied < size)
        why->address = ADDRINT(address) + copied;
    return copied;
}

inline size_t PIN_FetchCode(VOID *to, const VOID *address, size_t size, EXCEPTION_INFO *why)
{
    return PIN_SafeCopyEx(to, address, size, why);
}

inline BOOL PIN_CheckReadAccess(VOID *address)
{
    CHAR first;
    return PIN_SafeCopy(&first, address, 1) == 1;
}

inline VOID PIN_SetSyntaxIntel() { pinball_detail::wants_att_syntax() = false; }
inline VOID PIN_SetSyntaxATT() { pinball_detail::wants_att_syntax() = true; }

inline std::string INS_Disassemble(INS ins)
{
    std::string code(reinterpret_cast<const char *>(pinball_ins_bytes(ins.index)), INS_Size(ins));
    return pinball_detail::ask_text(PINBALL_QUESTION(disassembly), INS_Address(ins),
                                    pinball_detail::wants_att_syntax(), code);
}

inline std::string INS_Mnemonic(INS ins)
{
    return OPCODE_StringShort(UINT32(pinball_fact(PINBALL_QUESTION(INS_Mnemonic), ins.index, 0)));
}

inline BOOL INS_RegRContain(INS ins, REG reg)
{
    return pinball_detail::contains(ins, reg, INS_MaxNumRRegs(ins), INS_RegR, false);
}

inline BOOL INS_RegWContain(INS ins, REG reg)
{
    return pinball_detail::contains(ins, reg, INS_MaxNumWRegs(ins), INS_RegW, false);
}

inline BOOL INS_FullRegRContain(INS ins, REG reg)
{
    return pinball_detail::contains(ins, reg, INS_MaxNumRRegs(ins), INS_RegR, true);
}

inline BOOL INS_FullRegWContain(INS ins, REG reg)
{
    return pinball_detail::contains(ins, reg, INS_MaxNumWRegs(ins), INS_RegW, true);
}

inline std::string RTN_FindNameByAddress(ADDRINT address)
{
    RTN rtn = RTN_FindByAddress(address);
    return RTN_Valid(rtn) ? RTN_Name(rtn) : std::string();
}

inline VOID PIN_GetSourceLocation(ADDRINT address, INT32 *column, INT32 *line, std::string *file)
{
    if (column)
        *column = 0;
    if (line)
        *line = INT32(pinball_detail::ask(PINBALL_QUESTION(source_line), address, 0));
    if (file)
        *file = pinball_detail::ask_text(PINBALL_QUESTION(source_file), address, 0);
}

} // namespace LEVEL_BASE
