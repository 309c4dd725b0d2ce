#include "runtime/emulate.h"

#include "runtime/switch.h"
#include "x86/operands.h"
#include "x86/xstate.h"

uint32_t virtual_xcr0;

/* In what fnstenv and fnsave write: the last instruction's address, opcode and operand. */
enum { X87_POINTERS_OFFSET = 12, X87_POINTERS_SIZE = 14 };

static void *operand_address(const struct fetched *item)
{
    return (void *)x86_operand_address(&item->is, item->pc, guest.of);
}

static uint32_t requested_components(void)
{
    return guest.of[RAX] & virtual_xcr0;
}

static enum stop emulate_xgetbv(const struct fetched *item)
{
    (void)item;
    /* Register 1 tells which components are in use; "all of them" is always a right answer. */
    if ((uint32_t)guest.of[RCX] > 1)
        return STOP_UNRUNNABLE;
    guest.of[RAX] = virtual_xcr0;
    guest.of[RDX] = 0;
    return STOP_COUNT;
}

static enum stop emulate_xsave(const struct fetched *item)
{
    if (!guarded_xsave(operand_address(item), requested_components()))
        return STOP_FAULT;
    xstate_make_portable(operand_address(item), requested_components());
    return STOP_COUNT;
}

static enum stop emulate_xrstor(const struct fetched *item)
{
    return guarded_xrstor(operand_address(item), requested_components()) ? STOP_COUNT : STOP_FAULT;
}

static enum stop emulate_fxsave(const struct fetched *item)
{
    if (!guarded_fxsave(operand_address(item)))
        return STOP_FAULT;
    xstate_make_legacy_portable(operand_address(item));
    return STOP_COUNT;
}

static enum stop emulate_x87_save(const struct fetched *item)
{
    char *area = operand_address(item);
    if (!(item->kind == X86_FNSAVE ? guarded_fnsave : guarded_fnstenv)(area))
        return STOP_FAULT;
    __builtin_memset(area + X87_POINTERS_OFFSET, 0, X87_POINTERS_SIZE);
    return STOP_COUNT;
}

static enum stop (*const emulators[X86_KIND_COUNT])(const struct fetched *) = {
    [X86_XGETBV] = emulate_xgetbv,    [X86_XSAVE] = emulate_xsave,
    [X86_XRSTOR] = emulate_xrstor,    [X86_FXSAVE] = emulate_fxsave,
    [X86_FNSTENV] = emulate_x87_save, [X86_FNSAVE] = emulate_x87_save,
};

static const uint8_t stops[X86_KIND_COUNT] = {
    [X86_PAUSE] = STOP_PAUSE,          [X86_SYSCALL] = STOP_SYSCALL,
    [X86_CPUID] = STOP_INPUT,          [X86_INPUT] = STOP_INPUT,
    [X86_UNDEFINED] = STOP_UNRUNNABLE, [X86_UNSUPPORTED] = STOP_UNSUPPORTED,
};

enum stop emulate(const struct fetched *item)
{
    REQUIRE(item->kind >= X86_PAUSE);
    enum stop stop = emulators[item->kind] ? emulators[item->kind](item) : stops[item->kind];
    if (stop == STOP_COUNT || stop == STOP_PAUSE)
        guest.of[RIP] += item->is.length;
    return stop;
}
