/* The insides of a tree, for tree.c and for what learns its habits. */
#pragma once

#include "models/costs/tree.h"

enum { MEMO_SIZE = 1 << 13 };

struct tree_frame {
    uint32_t path, edge, function;
    uint32_t depth;
    uint32_t outer;       /* the function's `frame` before this one */
    uint32_t caller_path; /* a tail call can have led back to an earlier frame than the last */
};

/* Where a call from one path leads. */
struct memo {
    uint64_t pc, address;
    uint32_t from; /* plus one */
    uint32_t path; /* NOT_FOUND until it is needed */
    uint32_t edge, function;
};

typedef VECTOR(int64_t) cost_rows;

struct tree {
    size_t width, most_paths;
    int64_t position;
    bool is_running;
    struct stopwatch *stopwatch; /* or NULL */
    uint32_t path;               /* that runs now */
    uint32_t latest_edge;
    uint64_t entries; /* how many calls it has been told of */
    /* Whoever keeps costs back is told to add them before any number changes its meaning. */
    void (*collect)(void *debtor);
    void *debtor;
    int64_t totals[MAX_WIDTH], settled[MAX_WIDTH];
    VECTOR(struct tree_frame) frames;
    VECTOR(struct tree_function) functions;
    VECTOR(struct tree_edge) edges;
    VECTOR(struct tree_path) paths;
    cost_rows exclusive, edge_inclusive, path_exclusive;
    struct index function_index, edge_index, path_index;
    struct memo memos[MEMO_SIZE];
};

static inline int64_t *row_in(const cost_rows *rows, size_t number, size_t width)
{
    return rows->items + number * (1 + width);
}

/* Pushes a frame that was there before, above the same others. It counts no call. */
void tree_restore(struct tree *tree, struct tree_frame frame);
