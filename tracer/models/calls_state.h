/* The insides of a call stack, for calls.c and for what learns its habits. */
#pragma once

#include "models/calls.h"

#define BARRIER UINT64_MAX

struct frame {
    uint64_t function, slot;
    uint64_t return_pc; /* 0 if it is not known */
    uint64_t caller_pc;
    uint8_t kind;
    /* A PLT stub or a barrier has no rows. The function behind a stub gets its kind and caller. */
    bool is_hidden;
};

struct call_stack {
    VECTOR(struct frame) frames;
    VECTOR(struct call_row) rows;
    VECTOR(struct call_values) values;
    struct tree *tree;
    struct habits *habits; /* or NULL */
    size_t fewest_frames;  /* since the habits have looked */
    bool has_values;
    uint32_t depth, barriers;
    /* Of the change that is being made. */
    int64_t position;
    uint64_t pc;
    const struct member *branch; /* or NULL */
    const uint64_t *note;
};

/* Tells apart all that have ever been made. */
uint64_t functions_serial(const struct functions *functions);

void calls_follow_note(struct call_stack *stack, const struct code *code, size_t piece,
                       const uint64_t *note, int64_t end_position, struct functions *functions);

void habits_destroy(struct habits *habits);
