/*
 * The meter runs the code of one process through a model of a processor. It says what each
 * instruction has cost, feeds the call tree of the present thread, and takes samples.
 *
 * Its results depend only on the order of instructions, never on how they were cut into pieces.
 */
#pragma once

#include "models/calls.h"
#include "models/costs/cache.h"
#include "models/costs/predictor.h"
#include "models/counts.h"

enum side { SIDE_FETCH, SIDE_READ, SIDE_WRITE };
enum { CACHE_LEVELS = 3, TLB_LEVELS = 2 };

/* METER_TALLIES in replay/_costs/_catalogue.py. */
enum tally {
    TALLY_INSTRUCTIONS,
    TALLY_TAKEN,
    TALLY_READS,
    TALLY_WRITES,
    TALLY_CACHE_MISSES, /* by side, and then by level */
    TALLY_TLB_MISSES = TALLY_CACHE_MISSES +
        3 * CACHE_LEVELS, /* of fetches and then data, by level */
    TALLY_WRONG_DIRECTIONS = TALLY_TLB_MISSES + 2 * TLB_LEVELS,
    TALLY_WRONG_TARGETS,
    TALLY_WRONG_RETURNS,
    TALLY_COUNT,
};

enum part {
    PART_CACHES = 1 << 0,
    PART_TLBS = 1 << 1,
    PART_OUTCOMES = 1 << 2,
    PART_PREDICTOR = 1 << 3, /* needs the outcomes */
    PART_COSTS = 1 << 4,
    PART_SAMPLES = 1 << 5, /* this and the next need the first four */
    PART_FETCH_SAMPLES = 1 << 6,
};

struct meter_settings {
    uint64_t parts;
    uint64_t line_order, page_order;
    struct geometry caches[1 + CACHE_LEVELS],
        tlbs[1 + TLB_LEVELS]; /* first for fetches, then for data */
    struct predictor_shape predictor;
    uint64_t period, seed;
    uint64_t width;                /* of a row of costs; instructions come first */
    uint64_t columns[TALLY_COUNT]; /* 0 for a tally that has none */
    uint64_t delays[TALLY_COUNT];
};

/* Of an instruction, or of a fetch. The levels count from 1. */
struct sample {
    int64_t position, latency;
    uint64_t pc, address, target;
    uint32_t instruction, size;
    uint8_t cache_level, tlb_level, kind;
    bool is_load, is_store, is_branch, taken, mispredicted;
};

struct meter;
EXPORT struct meter *meter_create(const struct meter_settings *settings);
EXPORT void meter_destroy(struct meter *meter);

/* Gives the next instructions their rows of fixed costs, before they are fed. It is optional. */
EXPORT void meter_describe(struct meter *meter, const uint8_t *rows, size_t count);
/* Of the thread that runs from now on; or NULL. */
EXPORT void meter_set_tree(struct meter *meter, struct tree *tree, struct call_stack *stack);

EXPORT void meter_run(struct meter *meter, const struct code *code, const struct reading *reading,
                      struct functions *functions);
/* Instead of `stream_read` and `meter_run`, if it has only caches and TLBs, and feeds no tree. */
EXPORT enum outcome meter_read(struct meter *meter, struct code *code, struct reading *reading);
/* Instead, if it has only fixed costs and no tree needs them. */
EXPORT void meter_add_counts(struct meter *meter, const struct instruction_count *counts,
                             size_t count);
EXPORT void meter_charge(struct meter *meter, uint32_t instruction, size_t column, int64_t amount);

/* What the next two give stays where it is until more is fed, and is then forgotten. */

/* A row is the number of an instruction, and its costs. */
EXPORT size_t meter_take_costs(struct meter *meter, const struct code *code, const int64_t **rows);
EXPORT size_t meter_take_samples(struct meter *meter, bool of_fetches,
                                 const struct sample **samples);
