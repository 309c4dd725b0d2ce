/*
 * The C interface of the library that runs a tool (tracer/pintool). pin.H and the Python twin are
 * both thin layers over it; a tool does not use it directly.
 *
 * Everything is passed as a word. An INS, BBL or TRACE is a pointer into the library, and an RTN,
 * SEC or IMG is a number that the engine chose. 0 is the invalid one of each. A function that is
 * named after one of Pin's does what that does.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "constants.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef uint64_t pinball_word;

/* Ends the run with the message, as a fault of the tool. Lines after the first give the remedy. */
__attribute__((noreturn)) void pinball_refuse(const char *message);

/* What the engine knows. `pinball_question` gives a name of the description its number. */
pinball_word pinball_question(const char *name);
/* Each answer is asked for only once while the same images are loaded. `text` may be null. */
pinball_word pinball_ask(pinball_word question, pinball_word first, pinball_word second,
                         const void *text, pinball_word text_size);
/* Likewise for an answer that is text. It ends with a zero byte, and stays valid. */
const char *pinball_ask_text(pinball_word question, pinball_word first, pinball_word second,
                             const void *text, pinball_word text_size);
/* A fact is a list of numbers that depends only on an instruction's bytes. Past its end lie 0s. */
pinball_word pinball_fact(pinball_word question, pinball_word ins, pinball_word index);
pinball_word pinball_fact_length(pinball_word question, pinball_word ins);
const uint8_t *pinball_ins_bytes(pinball_word ins);

/* Callbacks have Pin's arguments, and then `value`. */
enum pinball_callback {
    PINBALL_ON_INS,
    PINBALL_ON_TRACE,
    PINBALL_ON_RTN,
    PINBALL_ON_IMG,
    PINBALL_ON_IMG_UNLOAD,
    PINBALL_ON_APPLICATION_START, /* () */
    PINBALL_ON_THREAD_START,      /* (thread, context, flags) */
    PINBALL_ON_THREAD_FINI,       /* (thread, context, code) */
    PINBALL_ON_SYSCALL_ENTRY,     /* (thread, context, standard) */
    PINBALL_ON_SYSCALL_EXIT,
    PINBALL_ON_CONTEXT_CHANGE, /* (thread, reason, from, to, signal) */
    PINBALL_ON_BEFORE_FORK,    /* (thread, context) */
    PINBALL_ON_FORK_IN_PARENT,
    PINBALL_ON_FORK_IN_CHILD,
    PINBALL_ON_CONTROL,          /* (enum pinball_control, context, pc, thread) */
    PINBALL_ON_DETACH,           /* () */
    PINBALL_ON_PREPARE_FOR_FINI, /* () */
    PINBALL_ON_FINI,             /* (code) */
    PINBALL_CALLBACK_COUNT
};

/* A whole run is a region with no warm-up. */
enum pinball_control { PINBALL_WARMUP_START, PINBALL_WARMUP_STOP, PINBALL_START, PINBALL_STOP };

void pinball_add_callback(pinball_word kind, pinball_word function, pinball_word value);

enum pinball_level { PINBALL_AT_INS, PINBALL_AT_BBL, PINBALL_AT_TRACE, PINBALL_AT_RTN };
enum pinball_manner { /* bits */
                      PINBALL_PREDICATED = 1,
                      PINBALL_IF = 2,
                      PINBALL_THEN = 4,
                      PINBALL_FILL =
                          8, /* `function` is a buffer, and an offset follows each argument */
};

/* `words` are the IARG kinds, each with its further arguments, up to IARG_END. No IARG_IARGLIST. */
void pinball_insert(pinball_word level, pinball_word handle, pinball_word point,
                    pinball_word manner, pinball_word function, const pinball_word *words,
                    pinball_word word_count);

__attribute__((noreturn)) void pinball_PIN_StartProgram(void);
__attribute__((noreturn)) void pinball_PIN_ExitApplication(pinball_word status);
__attribute__((noreturn)) void pinball_PIN_ExitProcess(pinball_word status);
void pinball_PIN_Detach(void);
void pinball_PIN_RemoveInstrumentation(void);
pinball_word pinball_PIN_IsProcessExiting(void);
pinball_word pinball_PIN_GetPid(void);
pinball_word pinball_PIN_GetTid(void);
pinball_word pinball_PIN_GetParentTid(void);
pinball_word pinball_PIN_ThreadId(void); /* of the program's thread that is being analysed */
pinball_word pinball_PIN_SafeCopy(void *to, pinball_word from, pinball_word size);
pinball_word pinball_PIN_ClaimToolRegister(void);

pinball_word pinball_PIN_GetContextReg(pinball_word context, pinball_word reg);
void pinball_PIN_GetContextRegval(pinball_word context, pinball_word reg, void *to);
/* Only for a tool register; any other is refused. */
void pinball_PIN_SetContextReg(pinball_word context, pinball_word reg, pinball_word value);
/* `to` has PINBALL_CONTEXT_WORDS words, which is what a CONTEXT is. */
enum { PINBALL_CONTEXT_WORDS = 32 };
void pinball_PIN_SaveContext(pinball_word from, pinball_word to);
pinball_word pinball_PIN_GetSyscallNumber(pinball_word context, pinball_word standard);
pinball_word pinball_PIN_GetSyscallArgument(pinball_word context, pinball_word standard,
                                            pinball_word number);
pinball_word pinball_PIN_GetSyscallReturn(pinball_word context, pinball_word standard);
pinball_word pinball_PIN_GetSyscallErrno(pinball_word context, pinball_word standard);

/* `full` takes (buffer id, thread, context, buffer, records, value), and returns the next buffer.
 */
pinball_word pinball_PIN_DefineTraceBuffer(pinball_word record_size, pinball_word pages,
                                           pinball_word full, pinball_word value);
pinball_word pinball_PIN_AllocateBuffer(pinball_word id);
void pinball_PIN_DeallocateBuffer(pinball_word id, pinball_word buffer);
pinball_word pinball_PIN_GetBufferPointer(pinball_word context, pinball_word id);

/* Each takes one handle and gives a word. */
/* clang-format off */
#define PINBALL_PROPERTIES(each) \
    each(INS_Address) each(INS_Size) each(INS_NextAddress) each(INS_Next) each(INS_Prev) \
    each(INS_Rtn) each(INS_IsBranch) each(INS_IsCall) each(INS_IsRet) each(INS_IsSyscall) \
    each(INS_IsControlFlow) each(INS_IsDirectControlFlow) each(INS_IsIndirectControlFlow) \
    each(INS_DirectControlFlowTargetAddress) each(INS_HasFallThrough) each(INS_HasRealRep) \
    each(INS_IsPredicated) each(INS_IsAtomicUpdate) each(INS_IsMemoryRead) \
    each(INS_IsMemoryWrite) each(INS_HasMemoryRead2) each(INS_MemoryReadSize) \
    each(INS_MemoryWriteSize) each(INS_MemoryOperandCount) each(INS_HasScatteredMemoryAccess) \
    each(INS_IsStandardMemop) \
    each(BBL_InsHead) each(BBL_InsTail) each(BBL_Next) each(BBL_Prev) each(BBL_NumIns) \
    each(BBL_Address) each(BBL_Size) each(BBL_HasFallThrough) \
    each(TRACE_BblHead) each(TRACE_BblTail) each(TRACE_NumBbl) each(TRACE_NumIns) \
    each(TRACE_Address) each(TRACE_Size) each(TRACE_Rtn) each(TRACE_HasFallThrough) \
    each(RTN_Open) each(RTN_Close) each(RTN_InsHead) each(RTN_InsTail) each(RTN_NumIns) \
    each(RTN_FindByAddress)
/* Each takes an INS and the number of one of its memory operands. */
#define PINBALL_OPERAND_PROPERTIES(each) \
    each(INS_MemoryOperandIsRead) each(INS_MemoryOperandIsWritten) each(INS_MemoryOperandSize)
/* clang-format on */
#define PINBALL_DECLARE(name) pinball_word pinball_##name(pinball_word handle);
PINBALL_PROPERTIES(PINBALL_DECLARE)
#undef PINBALL_DECLARE
#define PINBALL_DECLARE(name) pinball_word pinball_##name(pinball_word ins, pinball_word operand);
PINBALL_OPERAND_PROPERTIES(PINBALL_DECLARE)
#undef PINBALL_DECLARE

/* What IARG_MULTI_MEMORYACCESS_EA points to. */
struct pinball_accesses {
    uint32_t count;
    struct pinball_access {
        uint64_t address;
        uint32_t is_store, size;
        uint8_t is_active;
    } items[16];
};

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
