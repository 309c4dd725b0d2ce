/*
 * The instruction counter.
 *
 * Generated code does not count every instruction. Each place in it has a constant, its *count*,
 * and the true number of instructions is a base, plus the sum of the slots, plus that constant. The
 * count at the head of a trace is its *potential*. A new trace takes the count of the edge that
 * first reaches it, so that edge costs nothing; any other edge adds the difference to a slot.
 * Returns and indirect branches bring the count to 0, and a call to the potential of its callee.
 * Every cycle thus holds an update.
 *
 * Slots start negative, and an update that leaves one non-negative leaves the cache. There are
 * several so that updates do not wait for each other's stores.
 */
#pragma once

#include "runtime/store.h"
#include "runtime/switch.h"

enum {
    MIN_POTENTIAL = -12,
    MAX_POTENTIAL = 96,
    MAX_TRACE_LENGTH = 64,
    MAX_LOOKAHEAD = 16,
    /*
     * How far code can run beyond its allowance, plus how long the dead flags that an update
     * destroys can stay wrong. The last instructions before an exact stop run one by one.
     */
    CLOCK_MARGIN = MAX_POTENTIAL - MIN_POTENTIAL + MAX_TRACE_LENGTH + MAX_LOOKAHEAD + 1,
};

/* Prepares to enter code of this potential, `now` instructions into the run. */
void clock_wind(uint64_t now, int potential, uint64_t allowance);
uint64_t clock_read(int count);

/* A clock that generated code reads has fewer slots. A change needs a flush. */
void clock_set_readable(bool readable);
/* Puts the low half of the position, at a place with this count, in `to`. Keeps the flags. */
void clock_emit_read(int count, enum x86_register to, enum x86_register scratch);

/* Each adds `amount` to a slot, and jumps to `expired` if that runs out. */
void clock_emit_update(int amount, const void *expired);          /* destroys the flags */
void clock_emit_update_with_rcx(int amount, const void *expired); /* destroys rcx */
void clock_emit_update_and_jump(int amount, const void *target, const void *expired); /* flags */
