#include "runtime/translate.h"

#include "runtime/aim.h"
#include "runtime/builder.h"

bool translate_exits_at_pause;

/* How the latest trace ends, if that is with a jump and it can never be retired. */
static struct open_end {
    const uint8_t *at;
    uint8_t *branch;        /* a conditional one just before the jump, or NULL */
    struct exit *jump_exit; /* NULL if the jump is linked */
} open_end;

static void emit_emulated(struct builder *builder, const struct fetched *item)
{
    uint32_t origin = low_address(hot.at);
    emit_jump(&hot, cold.at);
    store_add_exit((struct exit){
        .pc = item->pc, .origin = origin, .count = builder->count, .kind = EXIT_EMULATE});
}

static void emit_copy_and_leave(struct builder *builder, const struct fetched *item)
{
    copy_instruction(builder, item);
    flow_emit_edge(fetched_end(item), builder->count + 1, true);
}

static void emit_input(struct builder *builder, const struct fetched *item)
{
    if (builder->trace && builder->trace->entry == ENTRY_INPUT)
        emit_copy_and_leave(builder, item);
    else
        emit_emulated(builder, item);
}

static void emit_trap(struct builder *builder, const struct fetched *item)
{
    copy_instruction(builder, item);
    flow_emit_edge(fetched_end(item), builder->count + 1, builder->stepping);
}

static void emit_pause(struct builder *builder, const struct fetched *item)
{
    if (translate_exits_at_pause)
        emit_emulated(builder, item);
    else
        flow_emit_edge(fetched_end(item), builder->count + 1, builder->stepping);
}

static void (*const emitters[X86_KIND_COUNT])(struct builder *, const struct fetched *) = {
    [X86_PLAIN] = copy_instruction,
    [X86_JUMP] = flow_emit_jump,
    [X86_BRANCH] = flow_emit_branch,
    [X86_LOOP] = flow_emit_loop,
    [X86_CALL] = flow_emit_call,
    [X86_RETURN] = flow_emit_return,
    [X86_INDIRECT_JUMP] = flow_emit_indirect_jump,
    [X86_INDIRECT_CALL] = flow_emit_indirect_call,
    [X86_TRAP] = emit_trap,
    [X86_POPF] = emit_copy_and_leave, /* so that the new flags are looked at */
    [X86_PAUSE] = emit_pause,
    [X86_CPUID] = emit_input,
    [X86_INPUT] = emit_input,
};

enum { NO_WISH = INT32_MIN };

/* The count that `item` would like to leave behind. */
static int wanted_count(const struct fetched *item)
{
    if (item->kind == X86_CALL) {
        const struct trace *callee = store_find(fetched_target(item), ENTRY_CALL);
        return callee ? callee->potential : plan_callee_potential(fetched_target(item));
    }
    if (item->kind > X86_CALL && item->kind <= X86_INDIRECT_CALL)
        return 0;
    bool has_edge = (item->kind == X86_JUMP || item->kind == X86_BRANCH) && !item->followed;
    const struct trace *target = has_edge ? store_find(fetched_target(item), ENTRY_DIRECT) : NULL;
    return target ? target->potential : NO_WISH;
}

/* A run of items with no way out but at its end, and the clock update that it holds. */
struct block {
    size_t end;
    size_t update_before; /* `end` if there is none */
    int amount;
};

/* An update is cheapest just before an instruction that overwrites the flags. */
static struct block plan_block(struct builder *builder, size_t first)
{
    const struct fetched *items = builder->plan->items;
    size_t last = first;
    while (
        last + 1 < builder->plan->count &&
        (items[last].kind == X86_PLAIN || (items[last].kind == X86_JUMP && items[last].followed)))
        last++;
    struct block block = {.end = last + 1, .update_before = last + 1};
    int wanted = builder->stepping ? NO_WISH : wanted_count(&items[last]);
    builder->wanted_count = wanted;
    block.amount = wanted == NO_WISH ? 0 : builder->count + (int)(block.end - first) - wanted;
    if (!block.amount)
        return block;
    for (size_t i = last; i-- > first;) {
        if (x86_flag_use(&items[i].is) == X86_FLAGS_OVERWRITE) {
            block.update_before = i;
            break;
        }
    }
    return block;
}

static void emit_end(const struct builder *builder)
{
    const struct plan *plan = builder->plan;
    enum x86_kind last = plan->items[plan->count - 1].kind;
    uint8_t *start = hot.at;
    struct exit *exit = NULL;
    if (plan->falls_through)
        exit = flow_emit_edge(plan->next_pc, builder->count, builder->stepping);
    bool can_swap = last == X86_BRANCH && hot.at == start + JUMP_SIZE;
    open_end = (struct open_end){0};
    if (plan->code == CODE_STABLE && (plan->falls_through || last == X86_JUMP))
        open_end = (struct open_end){hot.at, can_swap ? start - sizeof(int32_t) : NULL, exit};
}

static void emit_body(const struct plan *plan, const struct trace *trace, int potential,
                      bool stepping)
{
    struct builder builder;
    builder.plan = plan;
    builder.trace = trace;
    builder.stepping = stepping;
    builder.count = potential;
    builder.verbatim_code = NULL;
    builder.piece = (struct open_piece){0};

    struct block block = {0};
    size_t unchecked = plan->code == CODE_MUTABLE ? 0 : plan->count;
    for (size_t i = 0; i < plan->count; i++) {
        const struct fetched *item = &plan->items[i];
        if (i == unchecked)
            unchecked = check_emit(&builder, i);
        if (i == block.end)
            block = plan_block(&builder, i);
        if (aim && !stepping)
            aim_emit(&builder, item);
        if (active_probes && !stepping)
            triggers_emit(&builder, item);
        if (active_probes)
            instrument_open(&builder, i, unchecked);
        if (i == block.update_before)
            flow_emit_update(&builder, item, block.amount);
        instrument_before(&builder, i);
        (emitters[item->kind] ? emitters[item->kind] : emit_emulated)(&builder, item);
        instrument_after(&builder, i);
        builder.count++;
    }
    emit_end(&builder);
}

static struct plan plan;

const struct trace *translate(uint64_t pc, enum entry entry, int wanted_potential)
{
    const struct trace *trace = store_find(pc, entry);
    if (trace && !trace->retired)
        return trace;
    bool stepping = entry != ENTRY_DIRECT;
    if (!plan_trace(pc, stepping ? 1 : MAX_TRACE_LENGTH, &plan))
        return NULL;
    int potential = wanted_potential <= MAX_POTENTIAL ? wanted_potential : 0;
    trace = store_begin(pc, entry, potential, plan.code != CODE_STABLE);
    emit_body(&plan, trace, trace->potential, stepping);
    return trace;
}

/* Stable code gets its own copy behind the prologue, which saves a jump. */
static void emit_entry(uint64_t pc, enum entry entry, int potential)
{
    flow_emit_prologue(entry, pc);
    if (!guide_allows_link(pc) || !plan_trace(pc, MAX_TRACE_LENGTH, &plan) ||
        plan.code != CODE_STABLE) {
        flow_emit_edge(pc, potential, false);
        return;
    }
    if (!store_find(pc, ENTRY_DIRECT))
        store_begin(pc, ENTRY_DIRECT, potential, false);
    emit_body(&plan, NULL, potential, false);
}

/*
 * Puts the next trace in place of the jump to it, if nothing has been emitted since. If it is the
 * branch before that jump which leads there, the two first swap their targets. So code lies in the
 * order in which it first ran, and a branch that always goes one way is never taken.
 */
static bool extend(const struct exit *exit)
{
    uint8_t *from = from_low_address(exit->branch), *jump = hot.at - sizeof(int32_t);
    if (hot.at != open_end.at || (from != jump && from != open_end.branch) ||
        exit->count > MAX_POTENTIAL || store_find(exit->pc, ENTRY_DIRECT) ||
        !plan_trace(exit->pc, MAX_TRACE_LENGTH, &plan) || plan.code != CODE_STABLE)
        return false;
    if (from != jump) {
        negate_jump_if(from);
        patch_branch(from, branch_target(jump));
        if (open_end.jump_exit)
            open_end.jump_exit->branch = low_address(from);
    }
    hot.at -= JUMP_SIZE;
    emit_body(&plan, store_begin(exit->pc, ENTRY_DIRECT, exit->count, false), exit->count, false);
    return true;
}

void translate_link(const struct exit *exit)
{
    if (!guide_allows_link(exit->pc) || extend(exit))
        return;
    uint8_t *branch = from_low_address(exit->branch);
    const struct trace *target = translate(exit->pc, ENTRY_DIRECT, exit->count);
    if (!target)
        return;
    if (target->potential == exit->count) {
        patch_branch(branch, from_low_address(target->code));
    } else {
        patch_branch(branch, hot.at);
        flow_emit_edge(exit->pc, exit->count, false);
    }
}

void translate_link_call(const struct exit *exit)
{
    const struct trace *callee = store_find(exit->pc, ENTRY_CALL);
    if (!callee) {
        flow_align(0);
        callee = store_begin(exit->pc, ENTRY_CALL, exit->count, false);
        emit_entry(exit->pc, ENTRY_CALL, exit->count);
    }
    /* They differ only if the code was mapped anew between the translations of two calls. */
    bool fits = callee->potential == exit->count;
    patch_branch(from_low_address(exit->branch), fits ? from_low_address(callee->code) : hot.at);
    if (!fits)
        emit_entry(exit->pc, ENTRY_CALL, exit->count);
}

void translate_link_indirect(uint64_t pc)
{
    if (code_map_use(pc))
        emit_entry(pc, ENTRY_INDIRECT, 0);
}
