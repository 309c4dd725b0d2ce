/*
 * Guidance: how a Pin tool's library (tracer/pintool) says what it needs of single instructions.
 *
 * It puts *marks* on addresses, in a table in shared memory. Code that is marked for its state is
 * never translated into a trace: it runs as a single step, with a NOTE_STATE before or after it.
 *
 * A tool decides what it needs when it first sees the code. So while the guide `is_asking`, the
 * thread stops before it enters code at an address without MARK_HEAD, and no trace goes past a
 * MARK_LAST. The guide writes while the sandbox runs, and may be too late; that costs only time,
 * for it has a slower way to any state.
 */
#pragma once

#include "runtime/image.h"
#include "runtime/steps.h"

enum mark { MARK_HEAD = 1, MARK_LAST = 2, MARK_BEFORE = 4, MARK_AFTER = 8 };

enum { MARK_BITS = 4, MARK_STATE = MARK_BEFORE | MARK_AFTER, MARK_TABLE_ORDER = 20 };

struct guide {
    uint64_t is_asking;
    uint64_t wants_addresses; /* adds PROBE_ADDRESSES */
    uint64_t generation;      /* a change flushes the cache */
    uint64_t count;
    uint64_t entries[1 << MARK_TABLE_ORDER]; /* an address, and below it its marks */
};

/* The entry that has the address, or the empty one in which it belongs. */
static inline size_t guide_find(const struct guide *guide, uint64_t pc)
{
    size_t at = pc * 0x9e3779b97f4a7c15 >> (64 - MARK_TABLE_ORDER);
    for (size_t tries = 0; tries < COUNT_OF(guide->entries); tries++) {
        if (!guide->entries[at] || guide->entries[at] >> MARK_BITS == pc)
            break;
        at = (at + 1) % COUNT_OF(guide->entries);
    }
    return at;
}

enum { EXCERPT_BYTES = 64 };

/* The words of a NOTE_STATE after its header, whose `detail` is MARK_BEFORE or MARK_AFTER. */
struct state_note {
    uint64_t position; /* of the instruction */
    struct registers registers;
    /* Memory at the instruction's operand, and at the stack from one word below rsp. */
    struct excerpt {
        uint64_t address, size;
        uint8_t bytes[EXCERPT_BYTES];
    } excerpts[2];
};
