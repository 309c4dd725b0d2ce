#include "runtime/aim.h"

#include "runtime/plan.h"
#include "runtime/switch.h"
#include "x86/operands.h"

enum { STACK_REACH = 1 << 16 };

static bool is_target(const struct aim *aim)
{
    struct fetched item;
    uint64_t pc = guest.of[RIP];
    if (aim->kind == AIM_OWN_DATA && (pc < aim->own_start || pc >= aim->own_end))
        return false;
    if (plan_fetch(pc, &item) == CODE_NONE || item.kind != X86_PLAIN)
        return false;
    if (aim->kind == AIM_ATOMIC || !x86_operand_bound(&item.is) || item.is.segment)
        return x86_is_atomic(&item.is);
    uint64_t address = x86_operand_address(&item.is, pc, guest.of);
    return address - guest.of[RSP] + STACK_REACH > 2 * (uint64_t)STACK_REACH;
}

bool aim_allows_step(struct aim *aim)
{
    if (!aim_is_open(aim))
        return false;
    aim->reach--;
    return !is_target(aim) || --aim->targets || aim->after;
}
