#include "models/calls_state.h"

enum {
    SLOT_SIZE = 8,
    /* The first function of a thread may pop what it was started with. */
    ROOT_MARGIN = 4096,
    USUAL_FRAME = 1024, /* a jump from deeper than this may be one to another stack */
    CACHE_SIZE = 1 << 12,
};

enum start { START_NONE, START_FUNCTION, START_STUB };

struct functions {
    const uint64_t *starts;
    const uint8_t *is_stub;
    size_t count;
    uint64_t serial;
    struct cached_start {
        uint64_t address;
        enum start start;
    } cache[CACHE_SIZE];
};

struct functions *functions_create(const uint64_t *sorted_starts, const uint8_t *is_stub,
                                   size_t count)
{
    static uint64_t made;
    struct functions *functions = allocate(sizeof *functions);
    functions->serial = ++made;
    functions->starts = sorted_starts;
    functions->is_stub = is_stub;
    functions->count = count;
    return functions;
}

void functions_destroy(struct functions *functions)
{
    free(functions);
}

uint64_t functions_serial(const struct functions *functions)
{
    return functions->serial;
}

static enum start start_at(struct functions *functions, uint64_t address)
{
    struct cached_start *cached = &functions->cache[hash_of(address) % CACHE_SIZE];
    if (cached->address != address) {
        size_t after = count_up_to(address, functions->starts, functions->count);
        *cached = (struct cached_start){address, START_NONE};
        if (after && functions->starts[after - 1] == address)
            cached->start = functions->is_stub[after - 1] ? START_STUB : START_FUNCTION;
    }
    return cached->start;
}

bool functions_have_start(struct functions *functions, uint64_t address)
{
    return start_at(functions, address) != START_NONE;
}

struct call_stack *calls_create(bool with_values, struct tree *tree)
{
    struct call_stack *stack = allocate(sizeof *stack);
    stack->has_values = with_values;
    stack->tree = tree;
    return stack;
}

void calls_destroy(struct call_stack *stack)
{
    habits_destroy(stack->habits);
    free(stack->frames.items);
    free(stack->rows.items);
    free(stack->values.items);
    free(stack);
}

static struct frame *top(const struct call_stack *stack)
{
    return &stack->frames.items[stack->frames.count - 1];
}

static __attribute__((noinline)) void add_row(struct call_stack *stack, struct call_row row)
{
    static const uint8_t argument_registers[] = {RDI, RSI, RDX, RCX, R8, R9};
    vector_push(stack->rows, row);
    if (!stack->has_values)
        return;
    struct call_values values = {0};
    uint32_t noted = stack->branch ? stack->branch->values : 0;
    if (row.is_return && row.kind == CALL_PLAIN && noted >> RAX & 1)
        values.result = stack->note[member_word(stack->branch, RAX)];
    for (size_t i = 0; !row.is_return && (noted & ARGUMENT_VALUES) == ARGUMENT_VALUES &&
                       i < COUNT_OF(argument_registers);
         i++)
        values.arguments[i] = stack->note[member_word(stack->branch, argument_registers[i])];
    vector_push(stack->values, values);
}

INLINE void push(struct call_stack *stack, struct frame frame)
{
    vector_push(stack->frames, frame);
    stack->barriers += frame.slot == BARRIER;
    if (frame.is_hidden)
        return;
    if (stack->tree)
        tree_enter(stack->tree, stack->position, 2 * stack->frames.count, frame.function,
                   frame.caller_pc);
    else
        add_row(stack, (struct call_row){stack->position, frame.caller_pc, frame.function,
                                         stack->depth++, false, frame.kind});
}

INLINE void pop(struct call_stack *stack, enum call_kind kind)
{
    const struct frame *frame = top(stack);
    stack->frames.count--;
    stack->fewest_frames = lesser(stack->fewest_frames, stack->frames.count);
    stack->barriers -= frame->slot == BARRIER;
    if (stack->tree && kind != CALL_TAIL)
        tree_leave(stack->tree, stack->position, 2 * (stack->frames.count + 1));
    else if (!stack->tree && !frame->is_hidden)
        add_row(stack, (struct call_row){stack->position, stack->pc, frame->function,
                                         --stack->depth, true, kind});
}

/* Control has reached a function that no frame stands for. The tree has a depth between each two.
 */
static void emerge(struct call_stack *stack, uint64_t pc)
{
    if (stack->tree)
        tree_emerge(stack->tree, stack->position, 2 * stack->frames.count + 1, pc);
}

static void push_barrier(struct call_stack *stack)
{
    push(stack, (struct frame){.slot = BARRIER, .is_hidden = true});
}

/* Leaves the stacks above the one that has a frame with this slot, if any has. */
static __attribute__((noinline)) void cross_barriers(struct call_stack *stack, uint64_t slot)
{
    size_t lowest_barrier = 0;
    for (size_t i = stack->frames.count; i-- > 0;) {
        if (stack->frames.items[i].slot == BARRIER)
            lowest_barrier = i;
        if (stack->frames.items[i].slot != slot)
            continue;
        while (lowest_barrier && stack->frames.count > lowest_barrier)
            pop(stack, CALL_UNWIND);
        return;
    }
}

/* Drops the frames whose slots lie below `rsp`. The first stays, for a thread cannot leave it so.
 */
static void unwind(struct call_stack *stack, uint64_t rsp)
{
    if (!stack->frames.count || top(stack)->slot >= rsp)
        return;
    if (!stack->barriers && rsp - ROOT_MARGIN > stack->frames.items[0].slot) {
        push_barrier(stack);
        return;
    }
    while (stack->frames.count > 1 && top(stack)->slot < rsp)
        pop(stack, CALL_UNWIND);
}

static void follow_jump(struct call_stack *stack, struct functions *functions, uint64_t target,
                        uint64_t rsp, bool is_direct)
{
    if (!stack->frames.count || top(stack)->slot != rsp)
        return;
    struct frame frame = *top(stack);
    enum start start = start_at(functions, target);
    if (start == START_NONE || (is_direct && target == frame.function))
        return;
    pop(stack, CALL_TAIL);
    if (!frame.is_hidden) {
        frame.kind = CALL_TAIL;
        frame.caller_pc = stack->pc;
    }
    frame.function = target;
    frame.is_hidden = start == START_STUB;
    push(stack, frame);
}

static void follow_indirect_jump(struct call_stack *stack, struct functions *functions,
                                 uint64_t target, uint64_t rsp)
{
    uint32_t barriers = stack->barriers;
    /* A jump out of several frames lands where the outermost would have returned. */
    if (stack->barriers)
        cross_barriers(stack, rsp - SLOT_SIZE);
    unwind(stack, rsp);
    uint64_t frame_size = stack->frames.count ? top(stack)->slot - rsp : UINT64_MAX;
    if (!frame_size)
        follow_jump(stack, functions, target, rsp, false);
    else if (stack->barriers > barriers ||
             (frame_size > USUAL_FRAME && start_at(functions, target) == START_FUNCTION))
        emerge(stack, target);
}

static bool has_slot(const struct call_stack *stack, uint64_t slot)
{
    size_t i = stack->frames.count;
    while (i && stack->frames.items[i - 1].slot < slot)
        i--;
    return i && stack->frames.items[i - 1].slot == slot;
}

/* Returns whether a frame had its slot. */
static bool follow_return(struct call_stack *stack, struct functions *functions, uint64_t target,
                          uint64_t rsp)
{
    if (stack->frames.count && top(stack)->slot == rsp && top(stack)->return_pc == target) {
        pop(stack, CALL_PLAIN);
        return true;
    }
    if (stack->barriers && top(stack)->slot != rsp)
        cross_barriers(stack, rsp);
    /* That is how swapcontext goes to another stack, which may even lie within a frame. */
    if (stack->frames.count && top(stack)->slot < rsp && !has_slot(stack, rsp))
        push_barrier(stack);
    unwind(stack, rsp);
    bool is_known = stack->frames.count && top(stack)->slot == rsp;
    if (is_known) {
        bool is_plain = !top(stack)->return_pc || top(stack)->return_pc == target;
        pop(stack, is_plain ? CALL_PLAIN : CALL_UNWIND);
        if (is_plain)
            return true;
    }
    /* Retpolines and unwinders return to where they want to jump. */
    follow_jump(stack, functions, target, rsp + SLOT_SIZE, false);
    return is_known || (stack->frames.count && top(stack)->slot == rsp + SLOT_SIZE &&
                        top(stack)->function == target);
}

static void follow_call(struct call_stack *stack, struct functions *functions, uint64_t target,
                        uint64_t rsp, uint64_t return_pc)
{
    unwind(stack, rsp);
    push(stack, (struct frame){.function = target,
                               .slot = rsp - SLOT_SIZE,
                               .return_pc = return_pc,
                               .caller_pc = stack->pc,
                               .kind = CALL_PLAIN,
                               .is_hidden = start_at(functions, target) == START_STUB});
}

__attribute__((flatten)) void calls_follow_note(struct call_stack *stack, const struct code *code,
                                                size_t number, const uint64_t *note,
                                                int64_t end_position, struct functions *functions)
{
    const struct piece_end *end = &code->ends.items[number];
    enum x86_kind kind = end->noted_kind;
    if (kind == X86_PLAIN)
        return;
    uint64_t rsp = note[end->rsp_word], outcome = note[end->outcome_word];
    stack->position = end_position;
    stack->pc = end->last_pc;
    if (stack->has_values) {
        const struct piece *piece = &code->pieces.items[number];
        stack->branch = &piece_members(code, piece)[piece->members - 1];
        stack->note = note;
    }
    if (kind == X86_RETURN) {
        if (!follow_return(stack, functions, outcome, rsp) || !stack->frames.count)
            emerge(stack, outcome);
    } else if (kind == X86_INDIRECT_JUMP) {
        follow_indirect_jump(stack, functions, outcome, rsp);
    } else if (kind >= X86_CALL) {
        follow_call(stack, functions, kind == X86_CALL ? end->target : outcome, rsp, end->next_pc);
    } else if (start_at(functions, end->target) && (kind == X86_JUMP || outcome & 1)) {
        follow_jump(stack, functions, end->target, rsp, true);
    }
}

void calls_follow_run(struct call_stack *stack, const struct code *code, const struct run *run,
                      const uint64_t *words, struct functions *functions)
{
    calls_follow_note(stack, code, run->piece, words + run->offset,
                      run->position + code->pieces.items[run->piece].retired, functions);
}

void calls_follow(struct call_stack *stack, const struct code *code, const struct reading *reading,
                  struct functions *functions)
{
    for (const struct run *run = reading->runs; run < reading->runs + reading->run_count; run++)
        calls_follow_run(stack, code, run, reading->words, functions);
    stack->branch = NULL;
}

void calls_enter(struct call_stack *stack, struct functions *functions, int64_t position,
                 uint64_t pc, uint64_t function, uint64_t slot, enum call_kind kind)
{
    stack->position = position;
    if (stack->frames.count && top(stack)->slot != BARRIER && slot > top(stack)->slot)
        push_barrier(stack);
    push(stack, (struct frame){.function = function,
                               .slot = slot,
                               .caller_pc = pc,
                               .kind = kind,
                               .is_hidden = start_at(functions, function) == START_STUB});
}

void calls_cut(struct call_stack *stack, int64_t position)
{
    stack->position = position;
    stack->pc = 0;
    while (stack->frames.count)
        pop(stack, CALL_CUT);
    if (stack->tree)
        tree_leave(stack->tree, position, 0);
}

size_t calls_take(struct call_stack *stack, const struct call_row **rows,
                  const struct call_values **values)
{
    size_t count = stack->rows.count;
    *rows = stack->rows.items;
    *values = stack->values.items;
    stack->rows.count = stack->values.count = 0;
    return count;
}
