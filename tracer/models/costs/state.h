/*
 * What the files of the meter share.
 *
 * Runs go through in *chunks*, a stage at a time. Each stage is a short loop whose branches do not
 * depend on the program's, and whose turns do not wait for each other; one loop that did it all
 * would take twice as long.
 */
#pragma once

#include "models/costs/lanes.h"
#include "models/costs/meter.h"
#include "models/flow.h"

enum {
    CHUNK_RUNS = 256,
    CHUNK_USES = 4096,
    GROUP = 2 * LANES, /* the accesses that are copied at once */
    MOST_USES_OF_RUN = UINT8_MAX + 1,
    MOST_LISTED = CHUNK_USES + MOST_USES_OF_RUN + GROUP,
};

/* What goes with the address of a fetch or an access. Those of one chunk sort in program order. */
union use {
    struct {
        uint32_t reach : 12; /* its size, less one */
        uint32_t is_write : 1, is_data : 1;
        uint32_t member : 6, run : 12;
    };
    uint32_t word;
};

/* The top byte of a listed address holds the reach of its use. */
enum { REACH_SHIFT = 56, LONGEST_LISTED = 256 };

struct uses {
    uint64_t addresses[MOST_LISTED];
    size_t count;
};

/* What a miss needs to know of a run. */
struct listed_run {
    const struct memory_plan *plan;
    const uint64_t *first_use[2];
};

/* How a piece uses memory. */
struct memory_plan {
    uint64_t first_line;   /* its address */
    int64_t runs;          /* that have been listed, and are not yet in `meter.runs` */
    uint32_t first_access; /* in `meter.planned` */
    uint8_t access_count, line_count;
    /* If it is not 0, its uses fit a group, and the accesses are the note's words from this on. */
    uint8_t first_word;
    bool needs_care;               /* only their forms can tell its accesses */
    uint64_t displacements[GROUP]; /* a copy of the first, so that a run reads only its plan */
};

struct branch_plan {
    uint64_t pc;
    uint8_t outcome_word;
    bool is_conditional, may_change_stack;
    bool needs_turn; /* in the stage that keeps to the order of calls */
};

/* Caches, or TLBs. */
struct hierarchy {
    struct cache first[2]; /* for fetches, and for data */
    struct cache outer[CACHE_LEVELS - 1];
    unsigned levels, order;
    enum tally tallies[3]; /* of a miss in the first level, by side; those of the others follow */
};

struct sampler {
    int64_t left; /* before the next that is tagged */
    uint64_t random;
    VECTOR(struct sample) samples;
};

struct chunk {
    const struct code *code;
    const uint64_t *words;
    const struct run *runs;
    size_t count;
};

struct meter {
    struct meter_settings settings;
    struct hierarchy caches, tlbs;
    struct predictor predictor;
    uint64_t now;
    uint64_t fetched_line;
    int64_t waited, mispredictions;
    struct sampler instructions, fetches;

    /* By piece. The first two are since the costs were taken. */
    VECTOR(int64_t) runs, taken;
    VECTOR(struct memory_plan) memory_plans;
    VECTOR(struct branch_plan) branch_plans;
    /* The accesses of all. An address is as in `code.fixed`. */
    struct {
        VECTOR(uint64_t) displacements;
        VECTOR(union use) details;
        VECTOR(uint8_t) words;
    } planned;
    VECTOR(int64_t) piece_costs;      /* the fixed ones, for trees */
    uint8_t fixed_columns[MAX_WIDTH]; /* those of them that are not all 0 */
    size_t fixed_count;

    /* By instruction. */
    VECTOR(uint8_t) fixed_costs;
    VECTOR(uint32_t) row_numbers; /* plus one */
    VECTOR(int64_t) rows;

    /* A *stay* is the runs of a chunk up to one that may change the stack. */
    struct call_stack *stack;
    int64_t *totals; /* of its tree */
    uint16_t stay_of[CHUNK_RUNS];
    int64_t *stay_costs;

    struct uses uses[2];        /* fetches, and accesses */
    uint64_t tags[MOST_LISTED]; /* of one of those */
    struct listed_run listed[CHUNK_RUNS];
    uint16_t conditionals[CHUNK_RUNS], turns[CHUNK_RUNS];
    size_t conditional_count, turn_count;
};

static inline int64_t *stay_costs(const struct meter *meter, size_t run)
{
    return meter->stay_costs + meter->stay_of[run] * meter->settings.width;
}

/* ledger.c. `run` counts within the chunk. */
void ledger_tally(struct meter *meter, size_t run, uint32_t instruction, enum tally tally,
                  int64_t amount);
/* Adds the fixed costs of the member of a piece, so many times. */
void ledger_add_member(const struct meter *meter, const struct code *code,
                       const struct member *member, int64_t times, int64_t *costs);

/* listing.c */
struct memory_plan memory_plan(struct meter *meter, const struct code *code, size_t piece);
/* Cuts the chunk before the first run that needs care or holds a sample, and lists the uses. */
void memory_gather(struct meter *meter, struct chunk *chunk);
/* Instead, makes a chunk of what `stream_skim` gives. It has no `runs`. */
size_t memory_skim(struct meter *meter, const struct code *code, struct reading *reading);

/* memory.c */
void memory_simulate(struct meter *meter, const struct chunk *chunk, struct hierarchy *hierarchy);
/* One use, no longer than a line, in a chunk of one run. Returns the level that had it. */
uint8_t memory_use(struct meter *meter, struct hierarchy *hierarchy, uint32_t instruction,
                   uint64_t address, union use use);

/* branches.c. The first comes before anything is tallied, and the second after all else. */
struct branch_plan branches_plan(const struct meter *meter, const struct code *code, size_t piece,
                                 struct functions *functions);
void branches_gather(struct meter *meter, const struct chunk *chunk);
void branches_follow(struct meter *meter, const struct chunk *chunk, struct functions *functions);

/* careful.c, for a chunk of one run. */
void careful_use_memory(struct meter *meter, const struct chunk *chunk);
void careful_sample_branch(struct meter *meter, const struct chunk *chunk, bool was_foreseen);
void sampler_init(struct sampler *sampler, const struct meter_settings *settings, enum part part);
