/* The memory accesses of runs. */
#pragma once

#include "models/stream.h"

enum access_column { ACCESS_POSITION, ACCESS_PC, ACCESS_ADDRESS, ACCESS_SIZE, ACCESS_IS_WRITE };

/* Fills `reading->access_count` rows, and spoils up to SPARE_ROWS more. */
EXPORT void accesses_column(const struct code *code, const struct reading *reading,
                            enum access_column column, void *out);

/* Keeps the spare rows after the tables of fixed accesses. */
void accesses_reserve(struct code *code);

/* Completes a new piece. Fails if an access needs a value that its runs do not note. */
bool accesses_prepare(struct code *code, struct piece *piece, const struct member *members);

size_t accesses_count(const struct code *code, const struct run *run, const uint64_t *words);
