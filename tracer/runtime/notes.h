/*
 * The stream in which probes say what ran: the contract between the runtime and tracer/models.
 *
 * The unit is the *piece*: straight-line code with no way out but at its end. A piece is defined
 * once, when it is translated. After that a run of it is only its number and the values that its
 * accesses and its branch depend on.
 *
 * Where nobody asks for branches, a piece can also hold some that are not taken: it then *extends*
 * the piece that ends at the branch, and takes over its note.
 */
#pragma once

#include "x86/operands.h"

enum probe {
    PROBE_RUNS = 1 << 0,        /* note each run of a piece */
    PROBE_ADDRESSES = 1 << 1,   /* with what its accesses depend on */
    PROBE_OUTCOMES = 1 << 2,    /* with the outcome of its branch, and rsp */
    PROBE_COUNTS = 1 << 3,      /* count the runs of each piece */
    PROBE_CALL_VALUES = 1 << 4, /* with arguments at a call, and the result at a return */
    PROBE_CLOCK = 1 << 5,       /* with the low half of its position, as the note's `detail` */
    PROBE_CALLS = 1 << 6,   /* note the outcome of each branch that may enter or leave a function */
    PROBE_RETURNS = 1 << 7, /* stop at chosen returns */
    PROBE_WRITES = 1 << 8,  /* stop at writes to watched ranges */
    PROBE_READS = 1 << 9,   /* and at reads */
    PROBE_BREAKPOINTS = 1 << 10,
    PROBE_BLOCKS = 1 << 11, /* no piece extends another */
    /* With what conditional moves, and repeated and masked instructions do, but without rsp. */
    PROBE_PREDICATES = 1 << 12,
    PROBE_GUIDED = 1 << 13, /* see guide.h */
};

enum note_kind {
    NOTE_RUN,      /* then the values of each instruction, by ascending `enum x86_value` */
    NOTE_DEFINE,   /* `detail` is a `union definition`; then the address, then the code */
    NOTE_POSITION, /* then the position of what runs next */
    NOTE_CUT,      /* the latest piece got only as far as the address that follows; `enum cut` */
    NOTE_STATE,    /* see guide.h */
};

enum { MAX_PIECES = 1 << 20, MAX_NOTE_WORDS = 255 };

/* The first word of a note. */
union note {
    struct {
        uint32_t words : 8, piece : 20, kind : 4; /* `words` includes this one */
        uint32_t detail;
    };
    uint64_t word;
};

union definition {
    struct {
        uint16_t size, probes;
    };
    uint32_t detail;
};

enum cut {
    CUT_COUNTED = 1, /* its counter went up all the same */
    CUT_MIDWAY = 2,  /* the instruction there is a repeated one, and has done some of its work */
};

enum {
    AFTER_VALUES = 1 << VALUE_RSI_AFTER | 1 << VALUE_RDI_AFTER,
    ARGUMENT_VALUES = 1 << RDI | 1 << RSI | 1 << RDX | 1 << RCX | 1 << R8 | 1 << R9,
};

static inline bool is_transfer(enum x86_kind kind)
{
    return kind >= X86_JUMP && kind <= X86_INDIRECT_CALL;
}

/* A bit for each value that a run notes for this instruction. */
static inline uint32_t noted_values(const struct x86_instruction *is, enum x86_kind kind,
                                    unsigned probes)
{
    uint32_t values = probes & (PROBE_ADDRESSES | PROBE_PREDICATES) ? x86_address_values(is) : 0;
    if (!(probes & PROBE_ADDRESSES) && !(values & (AFTER_VALUES | 1 << VALUE_MASK)))
        values = 0;
    if (probes & PROBE_OUTCOMES && is_transfer(kind))
        values |= (probes & PROBE_PREDICATES ? 0 : 1 << RSP) |
                  (kind == X86_JUMP || kind == X86_CALL ? 0 : 1 << VALUE_OUTCOME);
    if (probes & PROBE_PREDICATES && x86_predicate(is) != X86_UNCONDITIONAL)
        values |= 1 << VALUE_OUTCOME;
    if (probes & PROBE_CALL_VALUES && is_transfer(kind))
        values |= kind == X86_RETURN ? 1 << RAX : ARGUMENT_VALUES;
    return values;
}

static inline unsigned value_words(enum x86_value value)
{
    return value == VALUE_MASK ? 4 : value == VALUE_INDICES ? 8 : 1;
}

/* The words that the values before `end` take. */
static inline unsigned words_before(uint32_t values, enum x86_value end)
{
    unsigned words = 0;
    for (values &= (1U << end) - 1; values; values &= values - 1)
        words += value_words(__builtin_ctz(values));
    return words;
}
