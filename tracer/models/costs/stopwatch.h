/*
 * What each call of one function costs in one thread, with all that it calls.
 *
 * A tree drives it. A call lasts until its frame is left, so it takes in its tail calls.
 */
#pragma once

#include "models/base.h"

/* TIMED_CALL in replay/_stream/_stopwatch.py. */
struct timed_call {
    int64_t start, end; /* positions */
    int64_t cost;
    int64_t is_nested; /* in another call of the function */
};

struct stopwatch;
/* A cost is the sum of a tree's totals, each times its factor. */
EXPORT struct stopwatch *stopwatch_create(const int64_t *factors, size_t width);
EXPORT void stopwatch_destroy(struct stopwatch *stopwatch);

/*
 * `edges` are the starts and ends of the function's code, and `pieces` the starts of the parts that
 * the compiler has split off it. Both are sorted, and must stay where they are.
 */
EXPORT void stopwatch_aim(struct stopwatch *stopwatch, const uint64_t *edges, size_t edge_count,
                          const uint64_t *pieces, size_t piece_count);

/* `pc` is 0 if the start of the call was not seen. Such a call gives no row. */
void stopwatch_enter(struct stopwatch *stopwatch, const int64_t *totals, int64_t position,
                     size_t depth, uint64_t address, uint64_t pc);
void stopwatch_leave(struct stopwatch *stopwatch, const int64_t *totals, int64_t position,
                     size_t depth);

/* The calls that have ended since the last time. They stay where they are until another ends. */
EXPORT size_t stopwatch_take(struct stopwatch *stopwatch, const struct timed_call **calls);
