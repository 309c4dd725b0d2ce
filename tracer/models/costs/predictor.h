/* The branch predictor: gshare for directions, a table for targets, and a stack for returns. */
#pragma once

#include "models/base.h"

struct predictor_shape {
    uint64_t counters, history_bits, targets, returns; /* the sizes are powers of two */
};

struct predictor {
    uint8_t *counters; /* of two bits: 0 and 1 say not taken */
    uint64_t *targets, *returns;
    uint64_t counter_mask, history_mask, target_mask, return_mask;
    uint64_t history; /* of directions, the latest in the lowest bit */
    uint64_t trail;   /* of the latest targets */
    uint64_t depth;
};

static inline void predictor_init(struct predictor *predictor, struct predictor_shape shape)
{
    *predictor = (struct predictor){
        .counters = memset(allocate(shape.counters), 1, shape.counters),
        .targets = allocate(shape.targets * sizeof(uint64_t)),
        .returns = allocate(shape.returns * sizeof(uint64_t)),
        .counter_mask = shape.counters - 1,
        .history_mask = (1ULL << shape.history_bits) - 1,
        .target_mask = shape.targets - 1,
        .return_mask = shape.returns - 1,
    };
}

static inline void predictor_deinit(struct predictor *predictor)
{
    free(predictor->counters);
    free(predictor->targets);
    free(predictor->returns);
}

/* Each of the three learns the outcome, and returns whether it had foreseen it. */

static inline bool predict_direction(struct predictor *predictor, uint64_t pc, bool taken)
{
    static const uint8_t next[2][4] = {{0, 0, 1, 2}, {1, 2, 3, 3}};
    uint64_t history = predictor->history;
    uint8_t *counter = &predictor->counters[(pc ^ history) & predictor->counter_mask];
    uint8_t state = *counter;
    predictor->history = (history << 1 | taken) & predictor->history_mask;
    *counter = next[taken][state];
    return state >> 1 == taken;
}

static inline bool predict_target(struct predictor *predictor, uint64_t pc, uint64_t target)
{
    enum { BITS_FOR_EACH = 4 };
    uint64_t *guess = &predictor->targets[(pc ^ predictor->trail) & predictor->target_mask];
    bool is_right = *guess == target;
    *guess = target;
    predictor->trail =
        predictor->trail << BITS_FOR_EACH | hash_of(target - pc) >> (32 - BITS_FOR_EACH);
    return is_right;
}

static inline bool predict_return(struct predictor *predictor, uint64_t target)
{
    return predictor->returns[--predictor->depth & predictor->return_mask] == target;
}

static inline void predictor_note_call(struct predictor *predictor, uint64_t return_pc)
{
    predictor->returns[predictor->depth++ & predictor->return_mask] = return_pc;
}
