/*
 * Turns the counters of pieces into counts of instructions, and those into counts of blocks. Pieces
 * depend on how the code was translated; the other two depend only on the run.
 */
#pragma once

#include "models/code.h"

/* Makes up for a run that got only as far as `pc`. */
void counts_correct(struct code *code, uint32_t piece, uint64_t pc, bool was_counted);

/* Adds the sandbox's counters, and zeroes them. Can be called again after OUTCOME_NEEDS_FORM. */
EXPORT enum outcome counts_add_counters(struct code *code, uint32_t *counters);

struct instruction_count {
    uint64_t instruction, count;
};

/* Adds those that lie in the ranges (see `lies_within`), or all if `edges` is NULL. */
EXPORT void counts_add(struct code *code, const struct instruction_count *counts, size_t count,
                       const uint64_t *edges, size_t edge_count);

/* No more rows than this can be taken. */
EXPORT size_t counts_bound(const struct code *code);

struct block_count {
    uint64_t pc, count;
    uint32_t instructions, size;
};

/* These return their rows, and leave nothing counted. */
EXPORT size_t counts_take(struct code *code, struct instruction_count *out);
EXPORT size_t counts_take_blocks(struct code *code, struct block_count *out);
