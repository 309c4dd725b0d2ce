#include "models/costs/tree_state.h"

enum {
    ROOT = 0,
    /* Beyond this, a function that is on the path already does not make it longer. */
    LONGEST_PATH = 256,
    MAGNITUDES = 65,
};

static int64_t *row_of(const struct tree *tree, const cost_rows *rows, size_t number)
{
    return row_in(rows, number, tree->width);
}

static void add_row(const struct tree *tree, cost_rows *rows)
{
    vector_reserve(*rows, rows->count + 1 + tree->width);
    memset(rows->items + rows->count, 0, (1 + tree->width) * sizeof(int64_t));
    rows->count += 1 + tree->width;
}

static void add_costs(const struct tree *tree, int64_t *to, const int64_t *from)
{
    for (size_t i = 0; i <= tree->width; i++)
        to[i] += from[i];
}

static uint32_t path_number(struct tree *tree, struct tree_path path)
{
    uint32_t hash = hash_of((uint64_t)path.parent << 32 | path.function);
    index_each (number, &tree->path_index, hash)
        if (!memcmp(&tree->paths.items[number], &path, sizeof path))
            return number;
    vector_push(tree->paths, path);
    add_row(tree, &tree->path_exclusive);
    index_add(&tree->path_index, hash);
    return tree->paths.count - 1;
}

static uint32_t edge_number(struct tree *tree, struct tree_edge edge)
{
    uint32_t hash = hash_of(edge.pc ^ (uint64_t)edge.callee << 24 ^ (uint64_t)edge.caller << 44);
    index_each (number, &tree->edge_index, hash)
        if (!memcmp(&tree->edges.items[number], &edge, sizeof edge))
            return number;
    vector_push(tree->edges, edge);
    add_row(tree, &tree->edge_inclusive);
    index_add(&tree->edge_index, hash);
    return tree->edges.count - 1;
}

static uint32_t function_number(struct tree *tree, uint64_t address)
{
    index_each (number, &tree->function_index, hash_of(address))
        if (tree->functions.items[number].address == address &&
            !tree->functions.items[number].is_retired)
            return number;
    vector_push(tree->functions, (struct tree_function){.address = address});
    add_row(tree, &tree->exclusive);
    index_add(&tree->function_index, hash_of(address));
    return tree->functions.count - 1;
}

struct tree *tree_create(size_t width, size_t most_paths)
{
    struct tree *tree = allocate(sizeof *tree);
    tree->width = width;
    tree->most_paths = most_paths;
    path_number(tree, (struct tree_path){NOT_FOUND, NOT_FOUND});
    return tree;
}

void tree_destroy(struct tree *tree)
{
    void *vectors[] = {
        tree->frames.items,         tree->functions.items, tree->edges.items,
        tree->paths.items,          tree->exclusive.items, tree->edge_inclusive.items,
        tree->path_exclusive.items,
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        free(vectors[i]);
    index_deinit(&tree->function_index);
    index_deinit(&tree->edge_index);
    index_deinit(&tree->path_index);
    free(tree);
}

/* Gives the present path what has happened since the last change. */
INLINE void settle(struct tree *tree, size_t width, int64_t position)
{
    int64_t *costs = row_in(&tree->path_exclusive, tree->path, width) + 1;
    int64_t instructions = tree->is_running ? position - tree->position : 0;
    tree->position = position;
    tree->totals[0] += instructions;
    costs[0] += instructions;
    for (size_t i = 1; i < width; i++) {
        costs[i] += tree->totals[i] - tree->settled[i];
        tree->settled[i] = tree->totals[i];
    }
}

void tree_set_running(struct tree *tree, int64_t position, bool is_running)
{
    settle(tree, tree->width, position);
    tree->is_running = is_running;
}

void tree_set_stopwatch(struct tree *tree, struct stopwatch *stopwatch)
{
    tree->stopwatch = stopwatch;
}

int64_t *tree_totals(struct tree *tree)
{
    return tree->totals;
}

static unsigned magnitude(uint64_t weight)
{
    return weight ? 64 - __builtin_clzll(weight) : 0;
}

/* Leaves 0 for the paths that are to be merged, which are at least three quarters if it can be. */
static void choose_paths(const struct tree *tree, uint64_t *weights)
{
    size_t count = tree->paths.count, tally[MAGNITUDES] = {0};
    weights[ROOT] = UINT64_MAX;
    vector_each (frame, tree->frames)
        weights[frame->path] = UINT64_MAX;
    for (size_t i = count; i-- > 1;) {
        uint64_t *parent = &weights[tree->paths.items[i].parent];
        if (__builtin_add_overflow(weights[i], row_of(tree, &tree->path_exclusive, i)[1],
                                   &weights[i]))
            weights[i] = UINT64_MAX;
        if (__builtin_add_overflow(*parent, weights[i], parent))
            *parent = UINT64_MAX;
        tally[magnitude(weights[i])]++;
    }
    unsigned least = MAGNITUDES - 1;
    for (size_t kept = tally[least]; least > 1 && kept + tally[least - 1] <= count / 4;)
        kept += tally[--least];
    for (size_t i = 0; i < count; i++)
        if (magnitude(weights[i]) < least)
            weights[i] = 0;
}

static void collect_debts(const struct tree *tree)
{
    if (tree->collect)
        tree->collect(tree->debtor);
}

static __attribute__((noinline)) void merge_cheap_paths(struct tree *tree)
{
    collect_debts(tree);
    size_t count = tree->paths.count;
    uint64_t *weights = allocate(count * sizeof *weights);
    uint32_t *numbers = allocate(count * sizeof *numbers);
    choose_paths(tree, weights);
    struct tree_path *paths = tree->paths.items;
    cost_rows costs = tree->path_exclusive;
    index_deinit(&tree->path_index);
    tree->path_index = (struct index){0};
    tree->paths = (__typeof__(tree->paths)){0};
    tree->path_exclusive = (cost_rows){0};
    path_number(tree, paths[ROOT]);
    add_costs(tree, row_of(tree, &tree->path_exclusive, ROOT), costs.items);
    for (size_t i = ROOT + 1; i < count; i++) {
        struct tree_path path = paths[i];
        int64_t *row = row_of(tree, &costs, i);
        if (!weights[i] && path.function != NOT_FOUND)
            add_costs(tree, row_of(tree, &tree->exclusive, path.function), row);
        struct tree_path kept = {numbers[path.parent], weights[i] ? path.function : NOT_FOUND};
        numbers[i] = weights[path.parent] ? path_number(tree, kept) : kept.parent;
        row[0] = weights[path.parent] ? row[0] : 0;
        add_costs(tree, row_of(tree, &tree->path_exclusive, numbers[i]), row);
    }
    vector_each (frame, tree->frames) {
        frame->path = numbers[frame->path];
        frame->caller_path = numbers[frame->caller_path];
    }
    tree->path = numbers[tree->path];
    tree->most_paths = greater(tree->most_paths, tree->paths.count + tree->paths.count / 2);
    memset(tree->memos, 0, sizeof tree->memos);
    free(paths);
    free(costs.items);
    free(numbers);
    free(weights);
}

static __attribute__((noinline)) uint32_t path_to(struct tree *tree, uint32_t function)
{
    const struct tree_path *paths = tree->paths.items;
    if (paths[tree->path].function == function)
        return tree->path;
    uint32_t same = NOT_FOUND;
    size_t length = 0;
    /* A path is never longer than the stack. */
    for (uint32_t at = tree->path; tree->frames.count >= LONGEST_PATH && at != ROOT;
         at = paths[at].parent, length++)
        if (same == NOT_FOUND && paths[at].function == function)
            same = at;
    if (length >= LONGEST_PATH && same != NOT_FOUND)
        return same;
    return path_number(tree, (struct tree_path){tree->path, function});
}

static __attribute__((noinline)) struct memo look_up(struct tree *tree, uint64_t address,
                                                     uint64_t pc)
{
    uint32_t function = function_number(tree, address);
    struct tree_edge edge = {pc, tree->paths.items[tree->path].function, function};
    return (struct memo){pc, address, tree->path + 1, NOT_FOUND, edge_number(tree, edge), function};
}

/* An edge's inclusive cost is the totals at its return, less those at its call. */
INLINE void mark_edge(struct tree *tree, size_t width, uint32_t edge, int sign)
{
    int64_t *costs = row_in(&tree->edge_inclusive, edge, width) + 1;
    costs[0] += sign * tree->totals[0];
    for (size_t i = 1; i < width; i++)
        costs[i] += sign * tree->totals[i];
}

INLINE void enter(struct tree *tree, size_t width, int64_t position, size_t depth, uint64_t address,
                  uint64_t pc)
{
    settle(tree, width, position);
    struct memo *memo = &tree->memos[(hash_of(pc ^ address << 20) + tree->path) % MEMO_SIZE];
    if (memo->from != tree->path + 1 || memo->pc != pc || memo->address != address)
        *memo = look_up(tree, address, pc);
    struct tree_function *function = &tree->functions.items[memo->function];
    row_in(&tree->edge_inclusive, memo->edge, width)[0]++;
    if (function->frame && tree->frames.items[function->frame - 1].depth == depth) {
        /* So a chain of tail calls, however long, holds each function once. */
        tree->path = tree->frames.items[function->frame - 1].path;
    } else {
        if (memo->path == NOT_FOUND)
            memo->path = path_to(tree, memo->function);
        if (!function->frame)
            mark_edge(tree, width, memo->edge, -1);
        vector_push(tree->frames, (struct tree_frame){memo->path, memo->edge, memo->function, depth,
                                                      function->frame, tree->path});
        function->frame = tree->frames.count;
        tree->path = memo->path;
    }
    row_in(&tree->path_exclusive, tree->path, width)[0]++;
    tree->latest_edge = memo->edge;
    tree->entries++;
    if (tree->paths.count >= tree->most_paths)
        merge_cheap_paths(tree);
}

INLINE void leave(struct tree *tree, size_t width, int64_t position, size_t depth)
{
    settle(tree, width, position);
    while (tree->frames.count && tree->frames.items[tree->frames.count - 1].depth >= depth) {
        const struct tree_frame *frame = &tree->frames.items[--tree->frames.count];
        tree->functions.items[frame->function].frame = frame->outer;
        tree->path = frame->caller_path;
        if (!frame->outer)
            mark_edge(tree, width, frame->edge, 1);
    }
}

/* Most trees have only instructions, and get code of their own. */
void tree_enter(struct tree *tree, int64_t position, size_t depth, uint64_t address, uint64_t pc)
{
    if (tree->width == 1)
        enter(tree, 1, position, depth, address, pc);
    else
        enter(tree, tree->width, position, depth, address, pc);
    if (tree->stopwatch)
        stopwatch_enter(tree->stopwatch, tree->totals, position, depth, address, pc);
}

void tree_leave(struct tree *tree, int64_t position, size_t depth)
{
    if (tree->width == 1)
        leave(tree, 1, position, depth);
    else
        leave(tree, tree->width, position, depth);
    if (tree->stopwatch)
        stopwatch_leave(tree->stopwatch, tree->totals, position, depth);
}

void tree_restore(struct tree *tree, struct tree_frame frame)
{
    vector_push(tree->frames, frame);
    tree->functions.items[frame.function].frame = tree->frames.count;
    if (!frame.outer)
        mark_edge(tree, tree->width, frame.edge, -1);
}

void tree_emerge(struct tree *tree, int64_t position, size_t depth, uint64_t pc)
{
    tree_leave(tree, position, depth);
    tree_enter(tree, position, depth, pc, 0);
    tree->functions.items[tree->frames.items[tree->frames.count - 1].function].is_inside = true;
}

size_t tree_function_count(const struct tree *tree)
{
    return tree->functions.count;
}

void tree_retire(struct tree *tree, uint64_t start, uint64_t end)
{
    collect_debts(tree);
    vector_each (function, tree->functions)
        function->is_retired |= function->address >= start && function->address < end;
    memset(tree->memos, 0, sizeof tree->memos);
}

void tree_finish(struct tree *tree, struct tree_tables *out)
{
    collect_debts(tree);
    /* What ran outside all frames goes to a function at the address 0. */
    if (row_of(tree, &tree->path_exclusive, ROOT)[1]) {
        struct memo memo = look_up(tree, 0, 0);
        memo.path = path_to(tree, memo.function);
        const int64_t *stray = row_of(tree, &tree->path_exclusive, ROOT);
        add_costs(tree, row_of(tree, &tree->path_exclusive, memo.path), stray);
        add_costs(tree, row_of(tree, &tree->edge_inclusive, memo.edge), stray);
    }
    for (size_t i = 0; i < tree->paths.count; i++)
        if (tree->paths.items[i].function != NOT_FOUND)
            add_costs(tree, row_of(tree, &tree->exclusive, tree->paths.items[i].function),
                      row_of(tree, &tree->path_exclusive, i));
    *out = (struct tree_tables){
        tree->functions.items, tree->edges.items,          tree->paths.items,
        tree->exclusive.items, tree->edge_inclusive.items, tree->path_exclusive.items,
        tree->functions.count, tree->edges.count,          tree->paths.count,
    };
}
