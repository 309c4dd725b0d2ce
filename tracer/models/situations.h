/* Numbers for the states of a call stack and its tree, and a way back to each. */
#pragma once

#include "models/calls_state.h"
#include "models/costs/tree_state.h"

/* A *level* is a frame of the stack, with the tree's frames for it. Level 0 has only the latter. */
struct situation {
    uint32_t below, level;
    uint32_t path; /* NOT_FOUND if another level is above */
    uint32_t count;
    struct frame frame;
    size_t first; /* of the tree's frames, in `situations.of_tree`; it is no part of the key */
};

struct situations {
    struct call_stack *stack;
    size_t most;
    VECTOR(struct situation) known;
    VECTOR(struct tree_frame) of_tree;
    struct index index;
    VECTOR(uint32_t) levels; /* those that the stack was last seen to be made of */
};

void situations_deinit(struct situations *all);
void situations_restart(struct situations *all, size_t most);
bool situations_are_full(const struct situations *all);

/* The present one, plus one; or 0 if there is no room for it. */
uint32_t situations_look(struct situations *all);
/* Puts the stack and the tree in one. No time passes for them. */
void situations_jump(struct situations *all, uint32_t number, int64_t position);
/* Gives the tree the instructions that ran in each. It overwrites the array. */
void situations_pay(const struct situations *all, int64_t *instructions);
