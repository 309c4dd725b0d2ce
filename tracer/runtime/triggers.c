/*
 * The probes that stop a thread: breakpoints, returns and watched ranges.
 *
 * Generated code only filters. If an instruction may be a hit, it leaves the cache before it; the
 * dispatcher asks `triggers_due`, and then runs the instruction as a single step, which has no
 * filter.
 */
#include "runtime/builder.h"

enum { STACK_WORD = 8, FLAG_DIRECTION = 1 << 10, MAX_SCALE = 64 };

struct span watched_reach;

bool triggers_is_breakpoint(uint64_t pc)
{
    size_t low = 0, high = active_probes & PROBE_BREAKPOINTS ? probe_settings->breakpoint_count : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (probe_settings->breakpoints[middle] == pc)
            return true;
        if (probe_settings->breakpoints[middle] > pc)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static bool extend_reach(struct span range, bool is_write)
{
    bool found = false;
    for (size_t i = 0; i < probe_settings->watch_count; i++) {
        const struct watch *watch = &probe_settings->watches[i];
        if (range.start >= watch->end || range.end <= watch->start || !(is_write || watch->reads))
            continue;
        watched_reach.start = lesser(watched_reach.start, greater(range.start, watch->start));
        watched_reach.end = greater(watched_reach.end, lesser(range.end, watch->end));
        found = true;
    }
    return found;
}

bool triggers_watch(struct span range, bool is_write)
{
    watched_reach = (struct span){UINT64_MAX, 0};
    return active_probes & PROBE_WRITES && extend_reach(range, is_write);
}

static struct span around(uint64_t address, uint64_t below, uint64_t above)
{
    return (struct span){address - lesser(below, address), address + lesser(above, ~address)};
}

uint64_t triggers_segment_base(unsigned segment)
{
    uint64_t base = segment ? guest.of[segment == PREFIX_FS ? FS_BASE : GS_BASE] : 0;
    if (has_base_instructions && segment == PREFIX_FS)
        __asm__ volatile("rdfsbase %0" : "=r"(base));
    if (has_base_instructions && segment == PREFIX_GS)
        __asm__ volatile("rdgsbase %0" : "=r"(base));
    return base;
}

uint64_t triggers_operand_address(const struct fetched *item)
{
    const struct x86_instruction *is = &item->is;
    return x86_operand_address(is, item->pc, guest.of) + triggers_segment_base(is->segment);
}

static struct span operand_reach(const struct fetched *item)
{
    const struct x86_instruction *is = &item->is;
    uint64_t address = triggers_operand_address(item);
    int64_t further = x86_has_scaled_displacement(is) ? is->displacement * (MAX_SCALE - 1) : 0;
    return around(address, further < 0 ? -further : 0,
                  x86_operand_bound(is) + (further > 0 ? further : 0));
}

static struct span string_reach(const struct x86_instruction *is, enum x86_register pointer)
{
    uint64_t element = x86_integer_size(is);
    uint64_t size = element * (is->repeat ? lesser(guest.of[RCX], UINT64_MAX / element) : 1);
    return guest.of[RFLAGS] & FLAG_DIRECTION ? around(guest.of[pointer], size, element)
                                             : around(guest.of[pointer], 0, size);
}

static bool may_touch_watched(const struct fetched *item)
{
    const struct x86_instruction *is = &item->is;
    enum x86_implicit implicit = x86_implicit_access(is);
    bool stores = x86_may_store(is);
    bool odd_string = implicit == X86_STRING && (is->segment || is->address_size_prefix);
    if (implicit == X86_ELSEWHERE || odd_string)
        return triggers_watch((struct span){0, UINT64_MAX}, stores);
    /* A push of memory only reads its operand. */
    struct span operand = x86_operand_bound(is) ? operand_reach(item) : (struct span){0, 0};
    bool found = triggers_watch(operand, stores && implicit != X86_PUSH);
    if (implicit == X86_PUSH)
        found |= extend_reach(around(guest.of[RSP], STACK_WORD, 0), true);
    if (implicit == X86_POP || implicit == X86_LEAVE)
        found |=
            extend_reach(around(guest.of[implicit == X86_POP ? RSP : RBP], 0, STACK_WORD), false);
    if (implicit == X86_STRING) {
        found |= extend_reach(string_reach(is, RSI), false);
        found |= extend_reach(string_reach(is, RDI), stores);
    }
    return found;
}

static bool uses_return_address(const struct fetched *item)
{
    return item->kind == X86_RETURN || item->kind == X86_CALL || item->kind == X86_INDIRECT_CALL;
}

static int32_t return_address_offset(const struct fetched *item)
{
    return item->kind == X86_RETURN ? 0 : -STACK_WORD;
}

unsigned triggers_due(void)
{
    unsigned due = triggers_is_breakpoint(guest.of[RIP]) ? HIT_BREAKPOINT : 0;
    struct fetched item;
    if (!(active_probes & (PROBE_RETURNS | PROBE_WRITES)) ||
        plan_fetch(guest.of[RIP], &item) == CODE_NONE)
        return due;
    if (active_probes & PROBE_RETURNS && uses_return_address(&item)) {
        uint64_t slot = guest.of[RSP] + return_address_offset(&item);
        uint64_t wanted = probe_settings->returns[slot % FILTER_SIZE];
        if (wanted == slot || wanted == ANY_RETURN)
            due |= item.kind == X86_RETURN ? HIT_RETURN : HIT_CALL;
    }
    return due | (active_probes & PROBE_WRITES && may_touch_watched(&item) ? HIT_REACH : 0);
}

static void add_step_exit(const struct builder *builder, const struct fetched *item)
{
    store_add_exit((struct exit){
        .pc = item->pc, .origin = low_address(hot.at), .count = builder->count, .kind = EXIT_STEP});
}

static void emit_step(const struct builder *builder, const struct fetched *item)
{
    const uint8_t *stub = cold.at;
    add_step_exit(builder, item);
    emit_jump(&hot, stub);
}

static void emit_return_filter(const struct builder *builder, const struct fetched *item)
{
    const uint8_t *stub = cold.at;
    emit_unspill(&cold, RCX);
    add_step_exit(builder, item);
    emit_spill(&hot, RCX);
    emit_lea(&hot, WIDTH_32, RCX, at_register(RSP, return_address_offset(item)));
    emit_keep_low_word(&hot, RCX);
    emit_load(&hot, WIDTH_64, RCX, at_element(probe_settings->returns, RCX));
    emit_jump_unless_rcx_zero(&hot, stub);
    emit_unspill(&hot, RCX);
}

/* Leaves in rcx what a filter holds for the low bits of rcx. */
static void emit_look_up(struct emitter *out, const uint8_t *filter)
{
    emit_keep_low_word(out, RCX);
    emit_load_byte(out, RCX, at_register(RCX, (int32_t)low_address(filter)));
}

/* Only the low 32 bits of the address matter. */
static void emit_address_filter(const struct builder *builder, const struct fetched *item,
                                struct x86_address address)
{
    const uint8_t *second_look = cold.at;
    emit_unspill(&cold, RCX);
    emit_lea(&cold, WIDTH_32, RCX, address);
    emit_byte_swap(&cold, WIDTH_32, RCX);
    emit_look_up(&cold, probe_settings->coarse_filter);
    uint8_t *harmless = emit_jump_if_rcx_zero(&cold, NULL);
    emit_unspill(&cold, RCX);
    add_step_exit(builder, item);

    emit_spill(&hot, RCX);
    emit_lea(&hot, WIDTH_32, RCX, address);
    emit_look_up(&hot, probe_settings->fine_filter);
    emit_jump_unless_rcx_zero(&hot, second_look);
    patch_branch(harmless, hot.at);
    emit_unspill(&hot, RCX);
}

static void emit_watch_filter(const struct builder *builder, const struct fetched *item)
{
    const struct x86_instruction *is = &item->is;
    if (!(active_probes & PROBE_READS) && !x86_may_store(is))
        return;
    enum x86_implicit implicit = x86_implicit_access(is);
    unsigned bound = x86_operand_bound(is);
    if (implicit == X86_STRING || implicit == X86_ELSEWHERE || bound > FILTER_MARGIN ||
        (bound && (is->segment || x86_has_scaled_displacement(is)))) {
        emit_step(builder, item);
        return;
    }
    if (bound) {
        const void *fixed = from_low_address(x86_rip_target(is, item->pc));
        emit_address_filter(builder, item,
                            is->rip_relative ? at_absolute(fixed) : x86_memory_operand(is));
    }
    if (implicit)
        emit_address_filter(builder, item,
                            at_register(implicit == X86_LEAVE ? RBP : RSP, -STACK_WORD));
}

void triggers_emit(const struct builder *builder, const struct fetched *item)
{
    if (triggers_is_breakpoint(item->pc)) {
        emit_step(builder, item);
        return;
    }
    if (active_probes & PROBE_RETURNS && uses_return_address(item))
        emit_return_filter(builder, item);
    if (active_probes & PROBE_WRITES)
        emit_watch_filter(builder, item);
}
