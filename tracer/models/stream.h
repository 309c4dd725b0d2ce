/* Checks a stream of notes, and reduces it to runs. */
#pragma once

#include "models/code.h"

/* How far ahead a loop asks for the stream, which is too large to stay in a near cache. */
enum { PREFETCHED_WORDS = 128 };

/* Reading can be resumed, once the form that it needs has been added. */
struct reading {
    const uint64_t *words;
    uint64_t word_count;
    struct run *runs; /* with room for one for each word */
    uint64_t offset, run_count;
    uint64_t instruction_count, access_count;
    int64_t position;
    int64_t first_position, last_position; /* no run lies outside these */
};

EXPORT enum outcome stream_read(struct code *code, struct reading *reading);

/* Copies the runs that lie in the ranges, given as sorted starts and ends, to `to->runs`. */
EXPORT void stream_select(const struct code *code, const struct reading *from,
                          const uint64_t *edges, size_t edge_count, struct reading *to);
