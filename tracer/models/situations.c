#include "models/situations.h"

enum { FRAMES_FOR_EACH = 4 };

void situations_deinit(struct situations *all)
{
    free(all->known.items);
    free(all->of_tree.items);
    free(all->levels.items);
    index_deinit(&all->index);
}

void situations_restart(struct situations *all, size_t most)
{
    situations_deinit(all);
    *all = (struct situations){.stack = all->stack, .most = most};
}

bool situations_are_full(const struct situations *all)
{
    return greater(all->known.count, all->of_tree.count / FRAMES_FOR_EACH) >= all->most;
}

static uint32_t number_of(struct situations *all, const struct situation *situation,
                          const struct tree_frame *frames)
{
    uint32_t hash = hash_of(situation->frame.return_pc ^ situation->frame.slot << 16 ^
                            (uint64_t)situation->below << 40 ^ (uint64_t)situation->path << 24);
    size_t size = situation->count * sizeof *frames;
    index_each (number, &all->index, hash) {
        const struct situation *known = &all->known.items[number];
        if (!memcmp(known, situation, offsetof(struct situation, first)) &&
            (!size || !memcmp(all->of_tree.items + known->first, frames, size)))
            return number;
    }
    vector_reserve(all->known, all->known.count + 1);
    struct situation *fresh = &all->known.items[all->known.count];
    memcpy(fresh, situation, sizeof *situation);
    fresh->first = all->of_tree.count;
    for (size_t i = 0; i < situation->count; i++)
        vector_push(all->of_tree, frames[i]);
    index_add(&all->index, hash);
    return all->known.count++;
}

/* Field by field, so that the padding stays 0. */
static void copy_frame(struct frame *to, const struct frame *from)
{
    to->function = from->function;
    to->slot = from->slot;
    to->return_pc = from->return_pc;
    to->caller_pc = from->caller_pc;
    to->kind = from->kind;
    to->is_hidden = from->is_hidden;
}

uint32_t situations_look(struct situations *all)
{
    struct call_stack *stack = all->stack;
    const struct tree *tree = stack->tree;
    size_t top = stack->frames.count, at = tree->frames.count;
    size_t level = lesser(stack->fewest_frames, greater(all->levels.count, 1) - 1);
    while (at && tree->frames.items[at - 1].depth / 2 >= level)
        at--;
    stack->fewest_frames = top;
    for (all->levels.count = level; level <= top; level++) {
        struct situation situation;
        memset(&situation, 0, sizeof situation);
        situation.below = level ? all->levels.items[level - 1] : 0;
        situation.level = level;
        situation.path = level == top ? tree->path : NOT_FOUND;
        if (level)
            copy_frame(&situation.frame, &stack->frames.items[level - 1]);
        for (; at < tree->frames.count && tree->frames.items[at].depth / 2 == level; at++)
            situation.count++;
        if (situations_are_full(all))
            return 0;
        uint32_t number = number_of(all, &situation, tree->frames.items + at - situation.count);
        vector_push(all->levels, number);
    }
    return all->levels.items[top] + 1;
}

void situations_jump(struct situations *all, uint32_t number, int64_t position)
{
    struct call_stack *stack = all->stack;
    struct tree *tree = stack->tree;
    const struct situation *situations = all->known.items;
    size_t top = situations[number].level, first = top + 1, known = all->levels.count;
    vector_reserve(all->levels, top + 1);
    for (uint32_t at = number; first && (first > known || all->levels.items[first - 1] != at);
         at = situations[at].below)
        all->levels.items[--first] = at;
    all->levels.count = top + 1;
    tree->position = position;
    tree_leave(tree, position, 2 * first);
    while (stack->frames.count >= greater(first, 1))
        stack->barriers -= stack->frames.items[--stack->frames.count].slot == BARRIER;
    for (size_t level = first; level <= top; level++) {
        const struct situation *situation = &situations[all->levels.items[level]];
        if (level)
            vector_push(stack->frames, situation->frame);
        stack->barriers += situation->frame.slot == BARRIER;
        for (size_t i = 0; i < situation->count; i++)
            tree_restore(tree, all->of_tree.items[situation->first + i]);
    }
    tree->path = situations[number].path;
    stack->fewest_frames = top;
}

void situations_pay(const struct situations *all, int64_t *instructions)
{
    const struct tree *tree = all->stack->tree;
    /* Each comes after the one below it, and only those with none above have run. */
    for (size_t i = all->known.count; i-- > 0;) {
        const struct situation *situation = &all->known.items[i];
        if (situation->path != NOT_FOUND)
            row_in(&tree->path_exclusive, situation->path, 1)[1] += instructions[i];
        for (size_t at = situation->first; at < situation->first + situation->count; at++)
            if (!all->of_tree.items[at].outer)
                row_in(&tree->edge_inclusive, all->of_tree.items[at].edge, 1)[1] += instructions[i];
        if (situation->level)
            instructions[situation->below] += instructions[i];
    }
}
