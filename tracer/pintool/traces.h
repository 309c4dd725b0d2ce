/*
 * The program's code as Pin shows it: traces, blocks and instructions.
 *
 * They are formed from the bytes alone, by Pin's rules, and have nothing to do with the pieces in
 * which the sandbox runs the code. A routine's instructions are kept as a trace too.
 */
#pragma once

#include "models/code.h"
#include "pinball/library.h"

enum { MAX_BLOCKS = 3, MAX_INSTRUCTIONS = 70 };

struct ins {
    uint64_t pc;
    struct trace *trace;
    struct call *calls;      /* in the order in which they are made */
    uint32_t form, encoding; /* NOT_FOUND until they are needed */
    uint8_t bytes[X86_MAX_LENGTH], length;
    uint8_t kind;       /* enum x86_kind */
    uint8_t block_size; /* if it is the first of a block */
    bool is_repeated, is_conditional_move, may_access;
};

struct block {
    struct ins *first;
    size_t count;
};

struct trace {
    struct block blocks[MAX_BLOCKS];
    size_t block_count, count;
    bool is_routine;
    enum trace_extent {
        TRACE_WHOLE,
        TRACE_SHORT,     /* it is the start of a block that will be left midway */
        TRACE_REMAINDER, /* it is the rest of one that has been rewritten since it was entered */
    } extent;
    bool is_dead; /* nothing enters it any more */
    struct ins items[];
};

static inline struct ins *trace_last(const struct trace *trace)
{
    return (struct ins *)&trace->items[trace->count - 1];
}

static inline struct x86_instruction ins_decode(const struct ins *ins)
{
    struct x86_instruction is;
    x86_decode(ins->bytes, ins->length, &is);
    return is;
}

static inline bool ins_is_conditional(const struct ins *ins)
{
    return ins->kind == X86_BRANCH || ins->kind == X86_LOOP;
}

static inline bool ins_falls_through(const struct ins *ins)
{
    return ins_is_conditional(ins) || !ends_block(ins->kind);
}

/* Whether it ends a block in the place of the branch that a tool may expect there. */
static inline bool trace_is_cut_at(const struct ins *ins)
{
    return ins->trace->extent != TRACE_WHOLE && ins == trace_last(ins->trace) &&
           !is_transfer(ins->kind);
}

/* What follows it in its trace, or null. */
static inline struct ins *ins_successor(struct ins *ins, bool is_taken)
{
    return ins == trace_last(ins->trace) || (is_taken && ins_is_conditional(ins)) ? NULL : ins + 1;
}

/* Each refuses an invalid handle, in the name of `caller`. */
struct ins *ins_of(pinball_word handle, const char *caller);
struct block *block_of(pinball_word handle, const char *caller);
struct trace *trace_of(pinball_word handle, const char *caller);

/* The members of a piece that is about to run, or none. */
struct evidence {
    const struct member *members;
    size_t count;
};

/* Whether the code from `ins` on is what runs, as far as both go. */
bool traces_agree(const struct ins *ins, struct evidence evidence);

/* The instrumented trace at `pc`, or null if there is no code. */
struct trace *traces_find(uint64_t pc, struct evidence evidence);
/* One of at most `limit` instructions, for a single use. */
struct trace *traces_make_short(uint64_t pc, struct evidence evidence, size_t limit);
/* Likewise, for what has taken the place of `ins` and the rest of its block. */
struct trace *traces_make_remainder(const struct ins *ins, struct evidence evidence);
/* The program has rewritten `ins`. */
void traces_outdate(const struct ins *ins);
/* Their code is instrumented again when it is next entered. */
void traces_forget(uint64_t start, uint64_t end);
/* Frees the dead ones that no thread is in. No call may be under way. */
void traces_bury(void);

void traces_each_call(void (*visit)(struct call *, const void *), const void *argument);

/* Decodes up to `limit` instructions. A routine does not end at a branch. */
struct trace *trace_decode(uint64_t pc, const uint8_t *bytes, size_t size, size_t limit,
                           bool is_routine);
void trace_free(struct trace *trace);
