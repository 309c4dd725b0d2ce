#include "models/costs/stopwatch.h"

#include "models/costs/tree.h"

enum { CALL_DEPTH = 2 }; /* from a caller to its callee, in a tree's depths */

struct open_call {
    int64_t start, cost_before;
    size_t depth;
    bool is_piece, is_whole;
};

struct stopwatch {
    int64_t factors[MAX_WIDTH];
    size_t width;
    const uint64_t *edges, *pieces;
    size_t edge_count, piece_count;
    VECTOR(struct open_call) open;
    VECTOR(struct timed_call) ended;
};

struct stopwatch *stopwatch_create(const int64_t *factors, size_t width)
{
    struct stopwatch *stopwatch = allocate(sizeof *stopwatch);
    stopwatch->width = width;
    memcpy(stopwatch->factors, factors, width * sizeof *factors);
    return stopwatch;
}

void stopwatch_destroy(struct stopwatch *stopwatch)
{
    free(stopwatch->open.items);
    free(stopwatch->ended.items);
    free(stopwatch);
}

void stopwatch_aim(struct stopwatch *stopwatch, const uint64_t *edges, size_t edge_count,
                   const uint64_t *pieces, size_t piece_count)
{
    stopwatch->edges = edges;
    stopwatch->edge_count = edge_count;
    stopwatch->pieces = pieces;
    stopwatch->piece_count = piece_count;
}

static int64_t cost_of(const struct stopwatch *stopwatch, const int64_t *totals)
{
    int64_t cost = 0;
    for (size_t i = 0; i < stopwatch->width; i++)
        cost += stopwatch->factors[i] * totals[i];
    return cost;
}

void stopwatch_enter(struct stopwatch *stopwatch, const int64_t *totals, int64_t position,
                     size_t depth, uint64_t address, uint64_t pc)
{
    if (count_up_to(address, stopwatch->edges, stopwatch->edge_count) % 2 == 0)
        return;
    size_t after = count_up_to(address, stopwatch->pieces, stopwatch->piece_count);
    bool is_piece = after && stopwatch->pieces[after - 1] == address;
    if (stopwatch->open.count) {
        const struct open_call *last = &stopwatch->open.items[stopwatch->open.count - 1];
        /* It is the same call that goes on, by a jump or in a piece of the function. */
        if (last->depth == depth ||
            (is_piece && !last->is_piece && last->depth + CALL_DEPTH == depth))
            return;
    }
    vector_push(stopwatch->open,
                (struct open_call){position, cost_of(stopwatch, totals), depth, is_piece, pc != 0});
}

void stopwatch_leave(struct stopwatch *stopwatch, const int64_t *totals, int64_t position,
                     size_t depth)
{
    while (stopwatch->open.count &&
           stopwatch->open.items[stopwatch->open.count - 1].depth >= depth) {
        const struct open_call *call = &stopwatch->open.items[--stopwatch->open.count];
        int64_t cost = cost_of(stopwatch, totals) - call->cost_before;
        if (call->is_whole)
            vector_push(stopwatch->ended, (struct timed_call){call->start, position, cost,
                                                              stopwatch->open.count > 0});
    }
}

size_t stopwatch_take(struct stopwatch *stopwatch, const struct timed_call **calls)
{
    size_t count = stopwatch->ended.count;
    *calls = stopwatch->ended.items;
    stopwatch->ended.count = 0;
    return count;
}
