/*
 * Most programs make the same calls from the same stacks over and over. What a branch does to the
 * stack and its tree depends only on the branch, rsp and the *situation*: all that those two hold
 * of the frames. So it is worked out once, and remembered as a *habit* that leads from one
 * situation to the next.
 *
 * A habit is followed with one look-up and no decision. It keeps its own costs, and the stack and
 * the tree stand still meanwhile. They jump to the present situation when something new happens.
 */
#include "models/calls_state.h"
#include "models/costs/tree_state.h"

enum {
    FRAMES_FOR_EACH = 4,
    ROOM_FOR_EACH = 4,
    FIRST_ROOM = 1 << 8,
    MOST_ROOM = 1 << 16,
    /* Learning is dear. If habits are followed less often than this, it rests for so many runs. */
    WORTHWHILE_USES = 16,
    LONG_REST = 1 << 23,
};

/* A *level* is a frame of the stack, with the tree's frames for it. Level 0 has only the latter. */
struct situation {
    uint32_t below, level;
    uint32_t path; /* NOT_FOUND if another level is above */
    uint32_t count;
    struct frame frame;
    size_t first; /* of the tree's frames, in `habits.of_tree`; it is no part of the key */
};

struct habit {
    uint64_t rsp, outcome;
    uint32_t from; /* plus one, so that 0 is no habit */
    uint32_t to;   /* likewise */
    uint32_t piece;
    uint32_t edge; /* of the call that it makes, or NOT_FOUND */
    int64_t uses, instructions;
};

struct habits {
    struct habit *table;
    size_t room, count, rest;
    VECTOR(struct situation) situations;
    VECTOR(struct tree_frame) of_tree;
    struct index index;
    VECTOR(uint32_t) levels; /* the situations that the stack was last seen to be made of */
    struct call_stack *stack;
    /* What all this holds for. */
    const struct code *code;
    uint64_t functions;
};

void habits_destroy(struct habits *habits)
{
    if (!habits)
        return;
    free(habits->table);
    free(habits->situations.items);
    free(habits->of_tree.items);
    free(habits->levels.items);
    index_deinit(&habits->index);
    free(habits);
}

/* Gives the tree the costs that the habits have kept. Returns how often they were followed. */
static int64_t pay(const struct habits *habits)
{
    struct tree *tree = habits->stack->tree;
    const struct situation *situations = habits->situations.items;
    int64_t *inclusive = allocate((habits->situations.count + 1) * sizeof *inclusive), uses = 0;
    for (const struct habit *habit = habits->table; habit < habits->table + habits->room; habit++) {
        if (!habit->uses)
            continue;
        uses += habit->uses;
        inclusive[habit->from - 1] += habit->instructions;
        row_in(&tree->path_exclusive, situations[habit->from - 1].path, 1)[1] +=
            habit->instructions;
        if (habit->edge != NOT_FOUND) {
            row_in(&tree->edge_inclusive, habit->edge, 1)[0] += habit->uses;
            row_in(&tree->path_exclusive, situations[habit->to - 1].path, 1)[0] += habit->uses;
        }
    }
    for (size_t i = habits->situations.count; i-- > 0;) {
        const struct tree_frame *frames = habits->of_tree.items + situations[i].first;
        for (size_t at = 0; at < situations[i].count; at++)
            if (!frames[at].outer)
                row_in(&tree->edge_inclusive, frames[at].edge, 1)[1] += inclusive[i];
        if (situations[i].level)
            inclusive[situations[i].below] += inclusive[i];
    }
    free(inclusive);
    return uses;
}

static void start_afresh(struct habits *habits, size_t room)
{
    free(habits->table);
    habits->table = allocate(room * sizeof *habits->table);
    habits->room = room;
    habits->count = habits->situations.count = habits->of_tree.count = habits->levels.count = 0;
    index_deinit(&habits->index);
    habits->index = (struct index){0};
}

static void forget(void *state)
{
    struct habits *habits = state;
    if (!habits->situations.count)
        return;
    pay(habits);
    start_afresh(habits, habits->room);
}

static bool is_full(const struct habits *habits)
{
    size_t situations = greater(habits->situations.count, habits->of_tree.count / FRAMES_FOR_EACH);
    return greater(habits->count, situations) * ROOM_FOR_EACH >= habits->room;
}

static void make_room(struct habits *habits)
{
    bool is_worthwhile = pay(habits) >= (int64_t)(WORTHWHILE_USES * habits->room / ROOM_FOR_EACH);
    if (!is_worthwhile)
        habits->rest = habits->room == MOST_ROOM ? LONG_REST : WORTHWHILE_USES * habits->room;
    start_afresh(habits, lesser(habits->room * 4, MOST_ROOM));
}

static uint32_t number_of(struct habits *habits, const struct situation *situation,
                          const struct tree_frame *frames)
{
    uint32_t hash = hash_of(situation->frame.return_pc ^ situation->frame.slot << 16 ^
                            (uint64_t)situation->below << 40 ^ (uint64_t)situation->path << 24);
    size_t size = situation->count * sizeof *frames;
    index_each (number, &habits->index, hash) {
        const struct situation *known = &habits->situations.items[number];
        if (!memcmp(known, situation, offsetof(struct situation, first)) &&
            (!size || !memcmp(habits->of_tree.items + known->first, frames, size)))
            return number;
    }
    vector_reserve(habits->situations, habits->situations.count + 1);
    struct situation *fresh = &habits->situations.items[habits->situations.count];
    memcpy(fresh, situation, sizeof *situation);
    fresh->first = habits->of_tree.count;
    for (size_t i = 0; i < situation->count; i++)
        vector_push(habits->of_tree, frames[i]);
    index_add(&habits->index, hash);
    return habits->situations.count++;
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

/* The situation of the stack and the tree, plus one; or 0 if there is no room for it. */
static uint32_t look(struct habits *habits)
{
    struct call_stack *stack = habits->stack;
    const struct tree *tree = stack->tree;
    size_t top = stack->frames.count, at = tree->frames.count;
    size_t level = lesser(stack->fewest_frames, greater(habits->levels.count, 1) - 1);
    while (at && tree->frames.items[at - 1].depth / 2 >= level)
        at--;
    stack->fewest_frames = top;
    for (habits->levels.count = level; level <= top; level++) {
        struct situation situation;
        memset(&situation, 0, sizeof situation);
        situation.below = level ? habits->levels.items[level - 1] : 0;
        situation.level = level;
        situation.path = level == top ? tree->path : NOT_FOUND;
        if (level)
            copy_frame(&situation.frame, &stack->frames.items[level - 1]);
        for (; at < tree->frames.count && tree->frames.items[at].depth / 2 == level; at++)
            situation.count++;
        if (is_full(habits))
            return 0;
        uint32_t number = number_of(habits, &situation, tree->frames.items + at - situation.count);
        vector_push(habits->levels, number);
    }
    return habits->levels.items[top] + 1;
}

/* Puts the stack and the tree in a situation. No time passes for them. */
static void jump_to(struct habits *habits, uint32_t number, int64_t position)
{
    struct call_stack *stack = habits->stack;
    struct tree *tree = stack->tree;
    const struct situation *situations = habits->situations.items;
    size_t top = situations[number].level, first = top + 1, known = habits->levels.count;
    vector_reserve(habits->levels, top + 1);
    for (uint32_t at = number; first && (first > known || habits->levels.items[first - 1] != at);
         at = situations[at].below)
        habits->levels.items[--first] = at;
    habits->levels.count = top + 1;
    tree->position = position;
    tree_leave(tree, position, 2 * first);
    while (stack->frames.count >= greater(first, 1))
        stack->barriers -= stack->frames.items[--stack->frames.count].slot == BARRIER;
    for (size_t level = first; level <= top; level++) {
        const struct situation *situation = &situations[habits->levels.items[level]];
        if (level)
            vector_push(stack->frames, situation->frame);
        stack->barriers += situation->frame.slot == BARRIER;
        for (size_t i = 0; i < situation->count; i++)
            tree_restore(tree, habits->of_tree.items[situation->first + i]);
    }
    tree->path = situations[number].path;
    stack->fewest_frames = top;
}

/* What the loop over runs needs. */
struct course {
    struct habit *table;
    size_t mask;
    const struct piece_end *ends;
    uint32_t situation; /* plus one */
    int64_t position;
};

INLINE struct habit key_of(const struct course *course, size_t piece, const uint64_t *note)
{
    const struct piece_end *end = &course->ends[piece];
    /* A condition is noted in one byte of its word. */
    uint64_t mask = end->noted_kind >= X86_RETURN ? UINT64_MAX : 1;
    return (struct habit){.rsp = note[end->rsp_word],
                          .outcome = note[end->outcome_word] & mask,
                          .piece = piece,
                          .from = course->situation};
}

/*
 * The habit with this key, or the free place for it. The first guess leaves out the situation, so
 * that it need not wait for the habit before.
 */
INLINE struct habit *find(const struct course *course, struct habit key)
{
    size_t at = hash_of(key.outcome + ((uint64_t)key.piece << 24) + key.rsp);
    for (size_t step = key.from;; at += step, step = 1) {
        struct habit *habit = &course->table[at & course->mask];
        if (__builtin_expect(habit->from == key.from && habit->piece == key.piece &&
                                 habit->rsp == key.rsp && habit->outcome == key.outcome,
                             true) ||
            !habit->from)
            return habit;
    }
}

INLINE bool follow_habit(void *state, size_t piece, const uint64_t *note, int64_t end_position)
{
    struct course *course = state;
    struct habit *habit = find(course, key_of(course, piece, note));
    if (!habit->from)
        return false;
    habit->uses++;
    habit->instructions += end_position - course->position;
    course->position = end_position;
    course->situation = habit->to;
    return true;
}

static struct course course_from(const struct habits *habits, uint32_t situation)
{
    return (struct course){habits->table, habits->room - 1, habits->code->ends.items, situation,
                           habits->stack->tree->position};
}

/* Follows habits as far as they go, and returns the situation there. */
static uint32_t skim(struct habits *habits, uint32_t situation, struct reading *reading)
{
    struct course course = course_from(habits, situation);
    stream_skim(habits->code, reading, true, follow_habit, &course);
    jump_to(habits, course.situation - 1, course.position);
    return course.situation;
}

/* Follows one run in full, and makes a habit of it. Returns the situation after it. */
static uint32_t learn(struct habits *habits, uint32_t situation, const struct reading *reading,
                      struct functions *functions)
{
    const struct run *run = reading->runs;
    const struct tree *tree = habits->stack->tree;
    uint64_t entries = tree->entries;
    calls_follow(habits->stack, habits->code, reading, functions);
    /* The tree may just have had all forgotten. */
    bool can_be_habit = situation && habits->situations.count && tree->entries - entries <= 1 &&
                        habits->code->ends.items[run->piece].noted_kind != X86_PLAIN;
    struct course course = course_from(habits, situation);
    uint32_t next = look(habits);
    if (!can_be_habit || !next)
        return next;
    struct habit key = key_of(&course, run->piece, reading->words + run->offset);
    struct habit *place = find(&course, key);
    key.to = next;
    key.edge = tree->entries > entries ? tree->latest_edge : NOT_FOUND;
    if (!place->from) {
        *place = key;
        habits->count++;
    }
    return next;
}

struct resting {
    struct habits *habits;
    struct functions *functions;
};

INLINE bool follow_in_full(void *state, size_t piece, const uint64_t *note, int64_t end_position)
{
    const struct resting *resting = state;
    struct habits *habits = resting->habits;
    if (!habits->rest)
        return false;
    habits->rest--;
    calls_follow_note(habits->stack, habits->code, piece, note, end_position, resting->functions);
    return true;
}

static struct habits *habits_of(struct call_stack *stack, const struct code *code,
                                const struct functions *functions)
{
    if (!stack->habits) {
        stack->habits = allocate(sizeof *stack->habits);
        stack->habits->stack = stack;
        start_afresh(stack->habits, FIRST_ROOM);
        stack->tree->collect = forget;
        stack->tree->debtor = stack->habits;
    }
    struct habits *habits = stack->habits;
    if (habits->code != code || habits->functions != functions_serial(functions))
        forget(habits);
    habits->code = code;
    habits->functions = functions_serial(functions);
    /* Habits keep only instructions, and cannot say when they happened. */
    if (stack->tree->width > 1 || stack->tree->stopwatch || !stack->tree->is_running)
        habits->rest = greater(habits->rest, UINT32_MAX);
    return habits;
}

enum outcome calls_read(struct call_stack *stack, struct functions *functions, struct code *code,
                        struct reading *reading)
{
    struct habits *habits = habits_of(stack, code, functions);
    enum outcome outcome = OUTCOME_DONE;
    uint32_t situation = 0;
    while (outcome == OUTCOME_DONE && reading->offset < reading->word_count) {
        if (is_full(habits)) {
            make_room(habits);
            situation = 0;
        }
        if (habits->rest)
            stream_skim(code, reading, true, follow_in_full, &(struct resting){habits, functions});
        else if (situation)
            situation = skim(habits, situation, reading);
        reading->run_count = 0;
        outcome = stream_read_note(code, reading);
        if (habits->rest)
            calls_follow(stack, code, reading, functions);
        else if (reading->run_count)
            situation = learn(habits, situation, reading, functions);
    }
    stack->branch = NULL;
    return outcome;
}
