/* What the files of the meter share. */
#pragma once

#include "models/costs/meter.h"
#include "models/flow.h"

enum ending { ENDS_PLAINLY, ENDS_CONDITIONALLY, ENDS_OTHERWISE };

/* All that the loop needs of a piece. */
struct plan {
    int64_t runs, taken; /* since the costs were taken */
    uint64_t first_line, last_line;
    uint64_t last_pc;
    uint32_t first_access;
    uint16_t access_count;
    uint8_t retired, outcome_word;
    uint8_t ending;
    bool needs_care; /* each run goes through `careful_run` */
    bool may_change_stack;
};

struct planned_access {
    uint64_t displacement;
    uint32_t instruction;
    uint16_t reach; /* its size, less one */
    uint8_t word, side;
};

struct sampler {
    int64_t left; /* before the next that is tagged */
    uint64_t random;
    VECTOR(struct sample) samples;
};

struct meter {
    struct meter_settings settings;
    struct cache l1i, l1d, l2, l3, itlb, dtlb, stlb;
    struct predictor predictor;
    uint64_t now;
    uint64_t fetched_line;
    int64_t waited; /* cycles */
    struct sampler instructions, fetches;

    VECTOR(struct plan) plans; /* by piece */
    VECTOR(struct planned_access) accesses;
    VECTOR(int64_t) piece_costs;      /* the fixed ones, for trees */
    uint8_t fixed_columns[MAX_WIDTH]; /* those of them that are not all 0 */
    size_t fixed_count;
    VECTOR(uint32_t) run_pieces;

    VECTOR(uint8_t) fixed_costs;  /* by instruction */
    VECTOR(uint32_t) row_numbers; /* by instruction, plus one */
    VECTOR(int64_t) rows;

    struct call_stack *stack;
    int64_t *totals; /* of its tree */
};

/* ledger.c */
void ledger_tally(struct meter *meter, uint32_t instruction, enum tally tally, int64_t amount);
/* Adds the fixed costs of the member of a piece, so many times. */
void ledger_add_member(const struct meter *meter, const struct code *code,
                       const struct member *member, int64_t times, int64_t *costs);

/* How far an access had to go. */
struct depth {
    uint8_t cache, tlb;
};

/* careful.c. The access is no longer than a line. */
struct depth careful_access(struct meter *meter, uint32_t instruction, enum side side,
                            uint64_t first, uint64_t last);
/* These two go an instruction at a time, and take any samples. The first leaves out the branch. */
void careful_run(struct meter *meter, const struct code *code, const struct run *run,
                 const uint64_t *note);
void careful_sample_branch(struct meter *meter, const struct run *run, const struct piece *piece,
                           struct branch branch, bool was_foreseen);
void sampler_init(struct sampler *sampler, const struct meter_settings *settings, enum part part);
