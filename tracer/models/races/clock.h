/*
 * Vector clocks. One thread runs at a time, so positions serve as times and nothing has to tick:
 * item N of a clock says that all that thread N did *before* that position is known.
 */
#pragma once

#include "models/base.h"

typedef VECTOR(uint64_t) vector_clock;

static inline uint64_t clock_get(const vector_clock *clock, size_t thread)
{
    return thread < clock->count ? clock->items[thread] : 0;
}

static inline void clock_widen(vector_clock *clock, size_t count)
{
    while (clock->count < count)
        vector_push(*clock, 0);
}

static inline void clock_raise(vector_clock *clock, size_t thread, uint64_t position)
{
    clock_widen(clock, thread + 1);
    clock->items[thread] = greater(clock->items[thread], position);
}

/* Learns what `other` knows of the time before `limit`. */
static inline void clock_join_until(vector_clock *clock, const vector_clock *other, uint64_t limit)
{
    clock_widen(clock, other->count);
    for (size_t i = 0; i < other->count; i++) {
        uint64_t known = lesser(other->items[i], limit);
        clock->items[i] = greater(clock->items[i], known);
    }
}

static inline void clock_join(vector_clock *clock, const vector_clock *other)
{
    clock_join_until(clock, other, UINT64_MAX);
}

/* What threads synchronise through. */
struct sync {
    vector_clock clocks[2]; /* the second is for a lock's readers, or a barrier's odd rounds */
    bool is_write_locked, is_odd_round;
};

static inline void sync_deinit(struct sync *sync)
{
    free(sync->clocks[0].items);
    free(sync->clocks[1].items);
}
