/* Reads the program's code, and chooses the instructions that make up a trace. */
#pragma once

#include "runtime/clock.h"
#include "runtime/code_map.h"
#include "x86/traits.h"

struct fetched {
    struct x86_instruction is;
    uint64_t pc;
    uint8_t bytes[X86_MAX_LENGTH + 1];
    enum x86_kind kind;
    bool followed; /* a jump or branch whose target comes next in the trace */
};

struct plan {
    struct fetched items[MAX_TRACE_LENGTH];
    size_t count;
    enum code_kind code;
    bool holds_stack;   /* the stack pointer is in the same region as the code */
    bool falls_through; /* to `next_pc`, after the last item */
    uint64_t next_pc;
};

/* Returns CODE_NONE if no instruction can be fetched at `pc`. */
enum code_kind plan_fetch(uint64_t pc, struct fetched *out);
bool plan_trace(uint64_t pc, size_t max_length, struct plan *out);

/* Whether the code at `pc` is known to overwrite the flags before it reads any. */
bool plan_flags_dead_at(uint64_t pc);

/* Negative for a function as short as a PLT stub, whose callers then count for it. */
int plan_callee_potential(uint64_t pc);

static inline uint64_t fetched_end(const struct fetched *item)
{
    return item->pc + item->is.length;
}

static inline uint64_t fetched_target(const struct fetched *item)
{
    return x86_branch_target(&item->is, item->pc);
}
