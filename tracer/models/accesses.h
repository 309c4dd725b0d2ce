/* The memory accesses of runs. */
#pragma once

#include "models/stream.h"

/* Those that are not wanted are NULL. */
struct access_columns {
    int64_t *position;
    uint64_t *pc, *address;
    uint32_t *size;
    uint8_t *is_write, *is_atomic;
};

/* Fills `reading->access_count` rows, and spoils up to SPARE_ROWS more. */
EXPORT void accesses_fill(const struct code *code, const struct reading *reading,
                          const struct access_columns *out);

/* Keeps the spare rows after the tables of fixed accesses. */
void accesses_reserve(struct code *code);

/* Completes a new piece. Fails if an access needs a value that its runs do not note. */
bool accesses_prepare(struct code *code, struct piece *piece, const struct member *members);

size_t accesses_count(const struct code *code, const struct run *run, const uint64_t *words);
