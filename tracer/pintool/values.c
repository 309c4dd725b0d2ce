/* The value of an argument at the present moment. */
#include "pintool/callbacks.h"
#include "pintool/calls.h"
#include "pintool/moment.h"

enum { LARGEST_REGISTER = 64 };

static size_t argument_number;

static uint64_t register_value(const struct argument *argument)
{
    uint64_t value = 0;
    context_read(argument->value, argument->place, &value);
    return value;
}

static uint64_t register_copy(const struct argument *argument)
{
    static _Alignas(LARGEST_REGISTER) uint8_t copies[MAX_ARGUMENTS][LARGEST_REGISTER];
    uint8_t *copy = memset(copies[argument_number], 0, LARGEST_REGISTER);
    context_read(argument->value, argument->place, copy);
    return (uintptr_t)copy;
}

static uint64_t explicit_address(void)
{
    struct x86_instruction is = ins_decode(here()->call->ins);
    uint64_t registers[NO_REGISTER];
    for (unsigned i = 0; i < COUNT_OF(registers); i++)
        registers[i] = moment_register(i);
    uint64_t base = is.segment ? moment_register(is.segment == PREFIX_FS ? FS_BASE : GS_BASE) : 0;
    return base + x86_operand_address(&is, here()->call->ins->pc, registers);
}

#define VALUE(name, ...)                                                                           \
    static uint64_t name(const struct argument *argument)                                          \
    {                                                                                              \
        (void)argument;                                                                            \
        return (uint64_t)(__VA_ARGS__);                                                            \
    }

VALUE(constant, argument->value)
VALUE(thread, now.thread_number)
VALUE(address, operand_address(&argument->operand))
VALUE(outcome, moment_value(VALUE_OUTCOME) & 1)
VALUE(target, moment_value(VALUE_OUTCOME))
VALUE(mask, operand_is_active(&argument->operand))
VALUE(accesses, operands_list_accesses())
VALUE(any_iteration, now.iterations != 0)
VALUE(first_iteration, now.iteration == 0)
VALUE(tool_reference, &now.thread->tool_registers[argument->place.number])
VALUE(stack_word, moment_read_word(moment_register(RSP) + argument->value))
VALUE(explicit_operand, explicit_address())
VALUE(result, syscall_result(moment_register(RAX)))
VALUE(error, syscall_error(moment_register(RAX)))
VALUE(context, present_context())

static uint64_t (*const sources[SOURCE_COUNT])(const struct argument *) = {
    [FROM_CONSTANT] = constant,
    [FROM_THREAD] = thread,
    [FROM_OPERAND] = address,
    [FROM_OUTCOME] = outcome,
    [FROM_TARGET] = target,
    [FROM_MASK] = mask,
    [FROM_ACCESSES] = accesses,
    [FROM_ANY_ITERATION] = any_iteration,
    [FROM_FIRST_ITERATION] = first_iteration,
    [FROM_TOOL_REFERENCE] = tool_reference,
    [FROM_REGISTER] = register_value,
    [FROM_REGISTER_COPY] = register_copy,
    [FROM_STACK] = stack_word,
    [FROM_EXPLICIT_OPERAND] = explicit_operand,
    [FROM_SYSCALL_RESULT] = result,
    [FROM_SYSCALL_ERROR] = error,
    [FROM_CONTEXT] = context,
};

uint64_t arguments_evaluate(const struct argument *argument, size_t number)
{
    argument_number = number;
    return sources[argument->source](argument);
}
