/*
 * The call paths of one thread, and what they cost.
 *
 * A cost is a row of `width` numbers, of which the first is instructions. The tree counts those by
 * positions; the others are added to `tree_totals` as they happen.
 *
 * Functions and edges are exact, and grow with the code. Paths can grow with the run, so when there
 * are too many, the cheapest are merged into one child of their parent.
 */
#pragma once

#include "models/base.h"
#include "models/costs/stopwatch.h"

enum { MAX_WIDTH = 64 };

struct tree_function {
    uint64_t address;
    uint32_t frame;  /* its innermost, plus one; 0 if it is not on the stack */
    bool is_inside;  /* the address is some place in it, and not its start */
    bool is_retired; /* its image is gone, and other code may get the address */
};

struct tree_edge {
    uint64_t pc;
    uint32_t caller, callee;
};

struct tree_path {
    uint32_t parent, function; /* the root has neither, and a merged one no function */
};

/* Each row of costs begins with the number of calls. */
struct tree_tables {
    const struct tree_function *functions;
    const struct tree_edge *edges;
    const struct tree_path *paths;
    const int64_t *exclusive, *edge_inclusive, *path_exclusive;
    uint64_t function_count, edge_count, path_count;
};

struct tree;
EXPORT struct tree *tree_create(size_t width, size_t most_paths);
EXPORT void tree_destroy(struct tree *tree);

/* It is told of every frame from now on. */
EXPORT void tree_set_stopwatch(struct tree *tree, struct stopwatch *stopwatch);

/* Positions count for it only while its thread runs. */
EXPORT void tree_set_running(struct tree *tree, int64_t position, bool is_running);
int64_t *tree_totals(struct tree *tree);

/* Frames of one `depth` are a chain of tail calls, which ends as one. */
void tree_enter(struct tree *tree, int64_t position, size_t depth, uint64_t address, uint64_t pc);
/* Leaves the frames of this depth and beyond. */
void tree_leave(struct tree *tree, int64_t position, size_t depth);
/* Enters whatever function holds `pc`, in place of any other at this depth. */
void tree_emerge(struct tree *tree, int64_t position, size_t depth, uint64_t pc);

EXPORT size_t tree_function_count(const struct tree *tree);
EXPORT void tree_retire(struct tree *tree, uint64_t start, uint64_t end);

/* Call it once, when all frames have been left. */
EXPORT void tree_finish(struct tree *tree, struct tree_tables *out);
