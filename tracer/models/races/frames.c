/* Merges a thread's accesses with its calls, and keeps its stack. */
#include "models/calls.h"
#include "models/races/state.h"

static uint64_t word_at(struct column column, size_t row)
{
    uint64_t word;
    memcpy(&word, column.data + row * column.stride, sizeof word);
    return word;
}

static uint8_t byte_at(struct column column, size_t row)
{
    return column.data[row * column.stride];
}

static bool applies(const struct rule *rule, const struct frame *frame)
{
    if (frame->is_muted)
        return false;
    if (rule->is_for_any_caller)
        return true;
    bool is_about_memory = rule->action == ACTION_MEMORY || rule->action == ACTION_DELEGATE;
    return is_about_memory ? frame->is_from_program : !frame->is_from_system;
}

static struct frame new_frame(struct races *races, const struct thread *thread, uint64_t pc,
                              enum call_kind kind)
{
    const struct frame *parent = innermost_frame(thread);
    enum zone zone = pc ? place_at(races, pc).zone : ZONE_SYSTEM;
    if (kind == CALL_TAIL) {
        struct frame frame = thread->left;
        if (zone == ZONE_PROGRAM)
            frame.stack = stack_with(races, frame.call_stack, pc);
        frame.is_from_program |= zone == ZONE_PROGRAM;
        frame.is_from_system &= zone == ZONE_SYSTEM;
        return frame;
    }
    uint32_t stack = pc ? stack_with(races, parent->stack, pc) : parent->stack;
    const struct operation *operation = innermost_operation(thread);
    bool is_delegated =
        zone == ZONE_LANGUAGE && operation && operation->rule.action == ACTION_DELEGATE;
    return (struct frame){.stack = stack,
                          .call_stack = stack,
                          .is_from_program = zone == ZONE_PROGRAM || is_delegated,
                          .is_from_system = zone == ZONE_SYSTEM,
                          .is_muted = parent->is_muted && kind != CALL_SIGNAL};
}

static void enter(struct races *races, struct thread *thread, const struct call_rows *rows)
{
    size_t row = rows->done;
    enum call_kind kind = byte_at(rows->kind, row);
    uint64_t function = word_at(rows->function, row);
    struct frame frame = new_frame(races, thread, word_at(rows->pc, row), kind);
    struct place place = place_at(races, function);
    const struct rule *rule = kind == CALL_PLAIN || kind == CALL_TAIL ? place.rule : NULL;
    if (rule && !applies(rule, &frame))
        rule = NULL;
    if (!rule && kind == CALL_PLAIN && frame.is_from_system && place.zone != ZONE_SYSTEM)
        rule = rule_for_callback(races, thread, function, word_at(rows->arguments[0], row));
    frame.has_operation = rule;
    frame.is_muted |= rule && rule->mutes;
    vector_push(thread->frames, frame);
    if (!rule)
        return;
    struct operation operation = {.rule = *rule,
                                  .function = function,
                                  .stack = frame.stack,
                                  .is_from_program = frame.is_from_program};
    for (size_t i = 0; i < ARGUMENTS; i++)
        operation.arguments[i] = word_at(rows->arguments[i], row);
    operation_begin(races, thread, &operation);
    vector_push(thread->operations, operation);
}

static void leave(struct races *races, struct thread *thread, const struct call_rows *rows)
{
    enum call_kind kind = byte_at(rows->kind, rows->done);
    if (thread->frames.count == 1)
        return;
    if (kind == CALL_TAIL) {
        struct frame *frame = innermost_frame(thread);
        thread->left = *frame;
        if (frame->has_operation)
            frame->has_jumped = true;
        else
            thread->frames.count--;
        return;
    }
    uint64_t result = word_at(rows->result, rows->done);
    do {
        if (innermost_frame(thread)->has_operation) {
            struct operation *operation = &thread->operations.items[--thread->operations.count];
            if (kind != CALL_CUT)
                operation_end(races, thread, operation, kind == CALL_PLAIN ? &result : NULL);
        }
        thread->frames.count--;
    } while (innermost_frame(thread)->has_jumped);
}

bool races_feed(struct races *races, uint32_t number, struct access_rows *accesses,
                struct call_rows *calls)
{
    struct thread *thread = races->threads.items[number];
    for (; calls->done < calls->count; calls->done++) {
        uint64_t position = word_at(calls->position, calls->done);
        if (finding_is_open(races) || !check_rows(races, thread, accesses, position))
            return false;
        /* The rows that cut a thread's calls can come long after it ran. */
        if (position && byte_at(calls->kind, calls->done) != CALL_CUT) {
            races->now = position - 1;
            thread->after = position;
        }
        if (byte_at(calls->is_return, calls->done))
            leave(races, thread, calls);
        else
            enter(races, thread, calls);
    }
    if (!check_rows(races, thread, accesses, UINT64_MAX))
        return false;
    if (accesses->count) {
        races->now = greater(races->now, accesses->position[accesses->count - 1]);
        thread->after = races->now + 1;
    }
    return true;
}
