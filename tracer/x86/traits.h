/* The little that the code cache must know about what an instruction does. */
#pragma once

#include "x86/decode.h"

enum x86_kind {
    X86_PLAIN, /* means the same at any address, once a RIP-relative operand is adjusted */
    X86_JUMP,
    X86_BRANCH, /* on flags; the condition is the low four bits of the opcode */
    X86_LOOP,   /* loop, loope, loopne and jrcxz, which reach only 8 bits */
    X86_CALL,
    X86_RETURN,
    X86_INDIRECT_JUMP,
    X86_INDIRECT_CALL,
    X86_TRAP, /* int3 and its kin, which retire and then raise a signal */
    X86_POPF, /* can turn on alignment checks */
    X86_PAUSE,

    /* From here on, the instruction is never part of a trace. */
    X86_SYSCALL,
    X86_CPUID,
    X86_INPUT, /* reads a clock, a random number or system state into registers */
    X86_XGETBV,
    X86_XSAVE,
    X86_XRSTOR,
    X86_FXSAVE,
    X86_FNSTENV,
    X86_FNSAVE,
    X86_UNDEFINED,   /* always faults */
    X86_UNSUPPORTED, /* leaves 64-bit mode, or is not deterministic in a way that can be logged */
    X86_KIND_COUNT,
};

/* What an instruction does to the six arithmetic flags. */
enum x86_flag_use {
    X86_FLAGS_PASS,      /* reads none; may keep some */
    X86_FLAGS_READ,      /* may read some */
    X86_FLAGS_OVERWRITE, /* reads none and keeps none; `and` and its kin count, which clear AF */
};

enum x86_kind x86_classify(const struct x86_instruction *instruction);
enum x86_flag_use x86_flag_use(const struct x86_instruction *instruction);

/* False only if the instruction surely writes no memory. */
bool x86_may_store(const struct x86_instruction *instruction);

/* Whether all that the instruction may write is addressed from rsp. */
bool x86_stores_on_stack_only(const struct x86_instruction *instruction);

enum { X86_UNCONDITIONAL = 16 };

/* The condition of a cmov or fcmov, as in the opcode of a branch. */
unsigned x86_predicate(const struct x86_instruction *instruction);

/* Whether it locks its memory operand. */
bool x86_is_atomic(const struct x86_instruction *instruction);

/* Whether the instruction can fault after it has done part of its work. */
bool x86_can_fault_midway(const struct x86_instruction *instruction);
