#include "runtime/aim.h"

#include "runtime/builder.h"

enum { FRESH_VISITS = 8 };

struct aim *aim;

static uint64_t is_armed;
static uint32_t visits[1 << 14];

/* A stub of the PLT starts with an indirect jump, or with endbr64 before one. */
static bool calls_library(const struct fetched *item)
{
    struct fetched stub;
    if (item->kind != X86_CALL || plan_fetch(fetched_target(item), &stub) == CODE_NONE)
        return item->kind == X86_INDIRECT_CALL && item->is.rip_relative;
    bool is_marker = stub.kind == X86_PLAIN && stub.is.repeat && stub.is.map == X86_MAP_0F;
    if (is_marker && plan_fetch(fetched_end(&stub), &stub) == CODE_NONE)
        return false;
    return stub.kind == X86_INDIRECT_JUMP;
}

static bool may_be_target(const struct fetched *item)
{
    const struct x86_instruction *is = &item->is;
    if (aim->kind == AIM_OWN && (item->pc < aim->own_start || item->pc >= aim->own_end))
        return false;
    if (item->kind != X86_PLAIN)
        return aim->kind == AIM_OWN && calls_library(item);
    if (aim->kind == AIM_ATOMIC)
        return x86_is_atomic(is);
    struct x86_address operand = x86_memory_operand(is);
    /* Few things but local variables lie just below rbp. */
    bool is_local = !is->rip_relative &&
                    (operand.base == RSP || (operand.base == RBP && operand.displacement < 0));
    return x86_operand_bound(is) && !is->segment && !is_local;
}

void aim_emit(const struct builder *builder, const struct fetched *item)
{
    if (!may_be_target(item))
        return;
    const uint8_t *stub = cold.at;
    emit_unspill(&cold, RCX);
    store_add_exit((struct exit){.pc = item->pc, .count = builder->count, .kind = EXIT_AIM});
    emit_spill(&hot, RCX);
    emit_load(&hot, WIDTH_64, RCX, at_absolute(&is_armed));
    emit_jump_unless_rcx_zero(&hot, stub);
    emit_unspill(&hot, RCX);
}

void aim_prepare(void)
{
    is_armed = aim && aim->targets && aim->reach;
}

bool aim_allows_step(void)
{
    uint64_t pc = guest.of[RIP];
    uint32_t visit = ++visits[(pc ^ pc >> 14) % COUNT_OF(visits)];
    bool counts = visit <= FRESH_VISITS || !(visit & (visit - 1));
    aim->reach--;
    aim->targets -= counts;
    aim_prepare();
    return aim->targets || aim->after;
}
