#include "pintool/context.h"

#include "pintool/memo.h"
#include "pintool/moment.h"

enum { MAX_ERRNO = 4095 };

uint64_t context_syscall_number;

static const struct context present = {.kind = CONTEXT_PRESENT};

pinball_word present_context(void)
{
    return (uintptr_t)&present;
}

struct place context_place(pinball_word reg)
{
    static struct memo places;
    require_main_thread();
    uint64_t *slot = memo_at_word(&places, reg);
    if (!*slot) {
        channel_ask((struct message){ASK_PLACE, .first = reg}, NULL);
        *slot = (uintptr_t)memcpy(allocate(payload.count), payload.items, payload.count);
    }
    return *(struct place *)*slot;
}

static uint64_t *tool_register(struct place place)
{
    if (!now.thread)
        refuse("a tool register is used where no thread runs\nkeep the value in a variable");
    return &now.thread->tool_registers[place.number];
}

static void copy_part(uint64_t whole, struct place place, void *to)
{
    memcpy(to, (uint8_t *)&whole + place.offset, place.size);
}

void context_read(pinball_word reg, struct place place, void *to)
{
    if (place.kind == PLACE_VECTOR) {
        struct message question = moment_question(ASK_VECTOR);
        question.first = reg;
        channel_ask(question, NULL);
        memcpy(to, payload.items, place.size);
    } else if (place.kind == PLACE_GENERAL) {
        copy_part(moment_register(place.number), place, to);
    } else {
        copy_part(place.kind == PLACE_TOOL ? *tool_register(place) : place.number, place, to);
    }
}

static const struct context *context_of(pinball_word handle)
{
    const struct context *context = (const struct context *)handle;
    if (!context)
        refuse("the tool reads a CONTEXT that is null\nafter a fatal signal, `to` is");
    if (context->kind == CONTEXT_UNKNOWN)
        refuse("the CONTEXT of another thread is not known after PIN_ExitApplication\n"
               "end the run with --length instead");
    return context;
}

static uint64_t general_register(pinball_word handle, unsigned index)
{
    const struct context *context = context_of(handle);
    return context->kind == CONTEXT_SAVED ? context->registers.of[index] : moment_register(index);
}

void pinball_PIN_GetContextRegval(pinball_word context, pinball_word reg, void *to)
{
    struct place place = context_place(reg);
    if (place.kind == PLACE_VECTOR && context_of(context)->kind == CONTEXT_SAVED)
        refuse("PIN_GetContextRegval: a saved CONTEXT holds only the general registers\n"
               "read the others from the CONTEXT that the routine was given");
    if (place.kind == PLACE_GENERAL)
        copy_part(general_register(context, place.number), place, to);
    else
        context_read(reg, place, to);
}

pinball_word pinball_PIN_GetContextReg(pinball_word context, pinball_word reg)
{
    pinball_word value = 0;
    if (context_place(reg).size > sizeof value)
        refuse("PIN_GetContextReg: register %lu does not fit an ADDRINT\nuse PIN_GetContextRegval",
               reg);
    pinball_PIN_GetContextRegval(context, reg, &value);
    return value;
}

void pinball_PIN_SetContextReg(pinball_word context, pinball_word reg, pinball_word value)
{
    (void)context;
    struct place place = context_place(reg);
    if (place.kind != PLACE_TOOL)
        refuse("PIN_SetContextReg: a replay cannot change the program's registers\n"
               "only one from PIN_ClaimToolRegister can be set");
    *tool_register(place) = value;
}

void pinball_PIN_SaveContext(pinball_word from, pinball_word to)
{
    struct context saved = {.kind = CONTEXT_SAVED};
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        saved.registers.of[i] = general_register(from, i);
    memcpy((void *)to, &saved, sizeof saved);
}

pinball_word pinball_PIN_ClaimToolRegister(void)
{
    static size_t claimed;
    if (claimed == TOOL_REGISTERS)
        return 0;
    return channel_ask((struct message){ASK_TOOL_REGISTER, .first = claimed++}, NULL).first;
}

static bool is_failure(uint64_t rax)
{
    return rax >= -(uint64_t)MAX_ERRNO;
}

uint64_t syscall_result(uint64_t rax)
{
    return is_failure(rax) ? UINT64_MAX : rax;
}

uint64_t syscall_error(uint64_t rax)
{
    return is_failure(rax) ? -rax : 0;
}

pinball_word pinball_PIN_GetSyscallNumber(pinball_word context, pinball_word standard)
{
    (void)standard;
    bool is_event = context == present_context() && now.side == SIDE_STILL;
    return is_event ? context_syscall_number : general_register(context, RAX);
}

pinball_word pinball_PIN_GetSyscallArgument(pinball_word context, pinball_word standard,
                                            pinball_word number)
{
    (void)standard;
    if (number >= COUNT_OF(syscall_argument_registers))
        refuse("PIN_GetSyscallArgument: a system call has no argument %lu\nthey are 0 to 5",
               number);
    return general_register(context, syscall_argument_registers[number]);
}

pinball_word pinball_PIN_GetSyscallReturn(pinball_word context, pinball_word standard)
{
    (void)standard;
    return syscall_result(general_register(context, RAX));
}

pinball_word pinball_PIN_GetSyscallErrno(pinball_word context, pinball_word standard)
{
    (void)standard;
    return syscall_error(general_register(context, RAX));
}
