#include "pintool/calls.h"

#include "pintool/buffers.h"
#include "pintool/callbacks.h"
#include "pintool/moment.h"

static bool is_reached(const struct call *call)
{
    if (call->point == IPOINT_BEFORE)
        return !(call->manner & MANNER_SPENT);
    if (ins_is_conditional(call->ins))
        return (moment_value(VALUE_OUTCOME) & 1) == (call->point == IPOINT_TAKEN_BRANCH);
    return call->ins->kind != X86_SYSCALL || !now.note;
}

static bool predicate_holds(const struct call *call)
{
    if (call->ins->is_repeated)
        return now.iterations;
    if (call->ins->is_conditional_move)
        return moment_value(VALUE_OUTCOME) & 1;
    for (size_t i = 0; i < call->count; i++)
        if (call->arguments[i].source == FROM_OPERAND &&
            !operand_is_active(&call->arguments[i].operand))
            return false;
    return true;
}

static void fill(const struct call *call)
{
    uint8_t *record = buffers_next(call->function);
    for (size_t i = 0; i < call->count; i++) {
        pinball_word value = arguments_evaluate(&call->arguments[i], i);
        memcpy(record + call->arguments[i].offset, &value, call->arguments[i].width);
    }
    buffers_advance(call->function);
}

void calls_make(const struct call *call)
{
    if (call->manner & PINBALL_IF)
        now.verdict = false;
    if (!is_reached(call) || (call->manner & PINBALL_THEN && !now.verdict) ||
        (call->manner & PINBALL_PREDICATED && !predicate_holds(call)))
        return;
    here()->call = call;
    if (call->manner & PINBALL_FILL) {
        fill(call);
        return;
    }
    pinball_word values[MAX_ARGUMENTS];
    for (size_t i = 0; i < call->count; i++)
        values[i] = arguments_evaluate(&call->arguments[i], i);
    pinball_word result = call_function(call->function, values, call->count);
    if (call->result_size < sizeof result)
        result &= (1UL << 8 * call->result_size) - 1;
    if (call->manner & PINBALL_IF)
        now.verdict = result;
    if (call->result != NO_RESULT)
        now.thread->tool_registers[call->result] = result;
}

void calls_make_after_syscall(const struct ins *syscall)
{
    for (const struct call *call = syscall->calls; call; call = call->next)
        if (call->point == IPOINT_AFTER)
            calls_make(call);
    here()->call = NULL;
}

void calls_free(struct call *first)
{
    while (first) {
        struct call *next = first->next;
        free(first);
        first = next;
    }
}
