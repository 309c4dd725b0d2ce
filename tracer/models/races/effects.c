/*
 * What the libraries' functions do to the program's memory. It follows from their arguments and
 * results, because their instructions read more than they were asked to.
 */
#include "models/races/state.h"

/* How far a string function jumps ahead of what it has touched. */
enum { STRIDE = 256, VECTOR_BYTES = 64 };

/* A larger count is a mistake that the function will not survive. */
#define MAX_LENGTH (1ULL << 36)

static void touch(const struct step *step, enum mark_kind kind, uint64_t start, uint64_t size)
{
    struct races *races = step->races;
    if (!start || !size || size > MAX_LENGTH || races_is_alone(races))
        return;
    struct mark mark = {.thread = step->thread->number,
                        .position = races->now,
                        .stack = step->operation->stack,
                        .kind = kind,
                        .site = site_of(races, step->operation->function, size)};
    bool is_sparse = step->operation->rule.action != ACTION_MEMORY && size > SHADOW_PAGE;
    check_range(races, step->thread, mark, start, size, is_sparse);
}

static uint64_t count_of(const struct operation *operation, uint64_t absent)
{
    const struct rule *rule = &operation->rule;
    return operand(operation, rule->count, absent) * operand(operation, rule->factor, 1);
}

static void add_block(const struct step *step, uint64_t start, uint64_t size)
{
    struct races *races = step->races;
    if (!start || start >= ADDRESS_LIMIT || size >= ADDRESS_LIMIT)
        return;
    uint32_t stack = stack_with(races, step->operation->stack, step->operation->function);
    heap_add(&races->shadow,
             (struct block){start, size, races->now, stack, step->thread->number, false});
}

void effect_allocate(const struct step *step)
{
    add_block(step, step->result, count_of(step->operation, 0));
}

void races_allocated(struct races *races, uint32_t number, uint64_t start, uint64_t size)
{
    struct thread *thread = races->threads.items[number];
    struct step step = {races, thread, innermost_operation(thread), 0};
    if (step.operation)
        add_block(&step, start, size);
}

void effect_free(const struct step *step)
{
    uint64_t start = step->operation->arguments[0];
    struct block *block = start ? heap_find(&step->races->shadow, start) : NULL;
    if (!block || block->start != start)
        return;
    /* A library frees what it has kept in order by means that are not followed. */
    if (step->operation->is_from_program)
        touch(step, MARK_WRITE, start, block->size);
    block->is_freed = true;
}

static void touch_operands(const struct step *step, uint64_t size)
{
    const struct operation *operation = step->operation;
    touch(step, MARK_READ, operand(operation, operation->rule.source, 0), size);
    touch(step, MARK_READ, operand(operation, operation->rule.other_source, 0), size);
    touch(step, MARK_WRITE, operand(operation, operation->rule.target, 0), size);
}

void effect_before(const struct step *step)
{
    struct operation *operation = step->operation;
    if (operation->rule.length == LENGTH_COUNT)
        touch_operands(step, count_of(operation, 0));
    else if (operation->rule.length == LENGTH_FIRST_BYTE)
        touch_operands(step, count_of(operation, 1) > 0);
    operation->reach = operand(operation, operation->rule.target, 0);
    operation->lowest = UINT64_MAX;
}

/* The stores to the string are told from those to the stack by lying near what went before. */
void effect_observe(struct operation *operation, uint64_t address, uint64_t size, bool is_write)
{
    uint64_t target = operand(operation, operation->rule.target, 0);
    if (address + (is_write ? 0 : VECTOR_BYTES) < target || address > operation->reach + STRIDE)
        return;
    operation->reach = greater(operation->reach, address + size);
    if (is_write) {
        operation->lowest = lesser(operation->lowest, address);
        operation->after = greater(operation->after, address + size);
    }
}

static void touch_stored(const struct step *step)
{
    const struct operation *operation = step->operation;
    if (operation->after <= operation->lowest)
        return;
    uint64_t size = operation->after - operation->lowest;
    /* With a count, some of what is stored may be padding. */
    uint64_t copied = operation->rule.count == OPERAND_NONE ? size : count_of(operation, 0) > 0;
    touch(step, MARK_READ, operand(operation, operation->rule.source, 0), copied);
    touch(step, MARK_WRITE, operation->lowest, size);
}

void effect_after(const struct step *step)
{
    const struct operation *operation = step->operation;
    uint64_t result = step->result, limit = count_of(operation, UINT64_MAX);
    uint64_t source = operand(operation, operation->rule.source, 0);
    switch (operation->rule.length) {
    case LENGTH_RESULT:
        if ((int64_t)result > 0)
            touch_operands(step,
                           lesser(result * operand(operation, operation->rule.factor, 1), limit));
        break;
    case LENGTH_STRING:
        touch_operands(step, lesser(result + 1, limit));
        break;
    case LENGTH_PRINTED:
        if ((int32_t)result >= 0)
            touch_operands(step, lesser((uint64_t)(uint32_t)result + 1, limit));
        break;
    case LENGTH_FOUND:
        touch_operands(step, result ? result - source + 1 : count_of(operation, 1));
        break;
    case LENGTH_STORED:
        touch_stored(step);
        break;
    default:
        break;
    }
}
