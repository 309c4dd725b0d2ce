/*
 * Most programs make the same calls from the same stacks over and over. What a branch does to the
 * stack and its tree depends only on the branch, rsp and the *situation*: all that those two hold
 * of the frames. So it is worked out once, and remembered as a *habit* that leads from one
 * situation to the next.
 *
 * A habit is followed with one look-up and no decision. It keeps its own costs, and the stack and
 * the tree stand still meanwhile. They jump to the present situation when something new happens.
 */
#include "models/situations.h"

enum {
    ROOM_FOR_EACH = 4,
    FIRST_ROOM = 1 << 8,
    MOST_ROOM = 1 << 16,
    /* Learning is dear. If habits are followed less often than this, it rests for so many runs. */
    WORTHWHILE_USES = 16,
    LONG_REST = 1 << 23,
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
    struct situations situations;
    /* What all this holds for. */
    const struct code *code;
    uint64_t functions;
};

void habits_destroy(struct habits *habits)
{
    if (!habits)
        return;
    free(habits->table);
    situations_deinit(&habits->situations);
    free(habits);
}

/* Gives the tree the costs that the habits have kept. Returns how often they were followed. */
static int64_t pay(const struct habits *habits)
{
    struct tree *tree = habits->situations.stack->tree;
    const struct situations *all = &habits->situations;
    int64_t *instructions = allocate((all->known.count + 1) * sizeof *instructions), uses = 0;
    for (const struct habit *habit = habits->table; habit < habits->table + habits->room; habit++) {
        if (!habit->uses)
            continue;
        uses += habit->uses;
        instructions[habit->from - 1] += habit->instructions;
        if (habit->edge != NOT_FOUND) {
            row_in(&tree->edge_inclusive, habit->edge, 1)[0] += habit->uses;
            row_in(&tree->path_exclusive, all->known.items[habit->to - 1].path, 1)[0] +=
                habit->uses;
        }
    }
    situations_pay(all, instructions);
    free(instructions);
    return uses;
}

static void start_afresh(struct habits *habits, size_t room)
{
    free(habits->table);
    habits->table = allocate(room * sizeof *habits->table);
    habits->room = room;
    habits->count = 0;
    situations_restart(&habits->situations, room / ROOM_FOR_EACH);
}

static void forget(void *state)
{
    struct habits *habits = state;
    if (!habits->situations.known.count)
        return;
    pay(habits);
    start_afresh(habits, habits->room);
}

static bool is_full(const struct habits *habits)
{
    return habits->count * ROOM_FOR_EACH >= habits->room ||
           situations_are_full(&habits->situations);
}

static void make_room(struct habits *habits)
{
    bool is_worthwhile = pay(habits) >= (int64_t)(WORTHWHILE_USES * habits->room / ROOM_FOR_EACH);
    if (!is_worthwhile)
        habits->rest = habits->room == MOST_ROOM ? LONG_REST : WORTHWHILE_USES * habits->room;
    start_afresh(habits, lesser(habits->room * 4, MOST_ROOM));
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
                           habits->situations.stack->tree->position};
}

/* Follows habits as far as they go, and returns the situation there. */
static uint32_t skim(struct habits *habits, uint32_t situation, struct reading *reading)
{
    struct course course = course_from(habits, situation);
    stream_skim(habits->code, reading, true, follow_habit, &course);
    situations_jump(&habits->situations, course.situation - 1, course.position);
    return course.situation;
}

/* Follows one run in full, and makes a habit of it. Returns the situation after it. */
static uint32_t learn(struct habits *habits, uint32_t situation, const struct reading *reading,
                      struct functions *functions)
{
    const struct run *run = reading->runs;
    const struct tree *tree = habits->situations.stack->tree;
    uint64_t entries = tree->entries;
    calls_follow(habits->situations.stack, habits->code, reading, functions);
    /* The tree may just have had all forgotten. */
    bool can_be_habit = situation && habits->situations.known.count &&
                        tree->entries - entries <= 1 &&
                        habits->code->ends.items[run->piece].noted_kind != X86_PLAIN;
    struct course course = course_from(habits, situation);
    uint32_t next = situations_look(&habits->situations);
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
    calls_follow_note(habits->situations.stack, habits->code, piece, note, end_position,
                      resting->functions);
    return true;
}

static struct habits *habits_of(struct call_stack *stack, const struct code *code,
                                const struct functions *functions)
{
    if (!stack->habits) {
        stack->habits = allocate(sizeof *stack->habits);
        stack->habits->situations.stack = stack;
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
