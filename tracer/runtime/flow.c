/*
 * Control flow. No sequence here touches the flags or leaves a trace on the program's stack; each
 * borrows rcx.
 *
 * A call is a real call, and a return a real return, so that the processor predicts them:
 *
 *     call site   return_table[low bits of R] = landing; rcx = R; call entry
 *     entry       [rsp] = rcx              the program sees its own return address R
 *     return      rsp = &return_table[low bits of [rsp]]; ret
 *     landing     restores rsp, and goes on if the address returned to is R
 *
 * An indirect jump goes through indirect_table to a chain of entries that each compare the target.
 * An indirect call leaves R in return_slot, and calls the prefix of the chain's first entry.
 */
#include <cpuid.h>

#include "runtime/builder.h"

/* Of the code before each entry in indirect_table, which puts the return address in place. */
enum { CALL_PREFIX_SIZE = 11 };

static const void *add_stub(enum exit_kind kind, uint64_t pc, int count)
{
    const void *stub = cold.at;
    store_add_exit((struct exit){.pc = pc, .count = count, .kind = kind});
    return stub;
}

static const void *add_unspilling_stub(enum exit_kind kind, uint64_t pc, int count)
{
    const void *stub = cold.at;
    emit_unspill(&cold, RCX);
    add_stub(kind, pc, count);
    return stub;
}

/* For an update of the clock that is about to be emitted before `item`. */
static void add_expiry(const struct fetched *item, int count)
{
    store_add_exit((struct exit){
        .pc = item->pc, .origin = low_address(hot.at), .count = count, .kind = EXIT_EXPIRED});
}

static const struct trace *find_live(uint64_t pc, enum entry entry)
{
    const struct trace *trace = store_find(pc, entry);
    return trace && !trace->retired ? trace : NULL;
}

static struct exit *aim_branch(uint8_t *branch, uint64_t pc, int count, bool stepping)
{
    const struct trace *target = stepping ? NULL : find_live(pc, ENTRY_DIRECT);
    if (target && target->potential == count) {
        patch_branch(branch, from_low_address(target->code));
        return NULL;
    }
    patch_branch(branch, cold.at);
    return store_add_exit((struct exit){.pc = pc,
                                        .branch = low_address(branch),
                                        .count = count,
                                        .kind = stepping ? EXIT_DISPATCH : EXIT_LINK});
}

struct exit *flow_emit_edge(uint64_t pc, int count, bool stepping)
{
    const struct trace *target = stepping ? NULL : find_live(pc, ENTRY_DIRECT);
    if (!target || target->potential == count)
        return aim_branch(emit_jump(&hot, NULL), pc, count, stepping);
    int amount = count - target->potential;
    const void *code = from_low_address(target->code);
    if (plan_flags_dead_at(pc)) {
        clock_emit_update_and_jump(amount, code, add_stub(EXIT_DISPATCH, pc, target->potential));
        return NULL;
    }
    emit_spill(&hot, RCX);
    clock_emit_update_with_rcx(amount, add_unspilling_stub(EXIT_DISPATCH, pc, target->potential));
    emit_unspill(&hot, RCX);
    emit_jump(&hot, code);
    return NULL;
}

void flow_emit_update(struct builder *builder, const struct fetched *item, int amount)
{
    const void *stub = cold.at;
    builder->count -= amount;
    add_expiry(item, builder->count);
    clock_emit_update(amount, stub);
}

void flow_emit_jump(struct builder *builder, const struct fetched *item)
{
    if (!item->followed)
        flow_emit_edge(fetched_target(item), builder->count + 1, builder->stepping);
}

void flow_emit_branch(struct builder *builder, const struct fetched *item)
{
    unsigned condition = (item->is.opcode & 15) ^ item->followed;
    uint64_t away = item->followed ? fetched_end(item) : fetched_target(item);
    aim_branch(emit_jump_if(&hot, condition, NULL), away, builder->count + 1, builder->stepping);
}

void flow_emit_loop(struct builder *builder, const struct fetched *item)
{
    aim_branch(emit_loop(&hot, &item->is, NULL), fetched_target(item), builder->count + 1,
               builder->stepping);
}

/* Spills rcx, and leaves `count` after `item`. Returns whether rcx was destroyed. */
static bool begin_transfer(struct builder *builder, const struct fetched *item, int count)
{
    int amount = builder->stepping ? 0 : builder->count + 1 - count;
    if (amount && item->kind == X86_CALL && plan_flags_dead_at(fetched_target(item))) {
        flow_emit_update(builder, item, amount);
        amount = 0;
    }
    emit_spill(&hot, RCX);
    if (amount) {
        const void *stub = cold.at;
        builder->count -= amount;
        emit_unspill(&cold, RCX);
        add_expiry(item, builder->count);
        clock_emit_update_with_rcx(amount, stub);
    }
    return amount;
}

/*
 * A comparison that ends in `loop` falls through on a match, and a branch that is never taken needs
 * no room in the predictor. But only AMD's processors run `loop` as fast as other branches.
 */
static bool loop_is_fast(void)
{
    static unsigned vendor;
    unsigned eax, ecx, edx;
    if (!vendor)
        __cpuid(0, eax, vendor, ecx, edx);
    return vendor == signature_AMD_ebx;
}

static bool fits_displacement(uint64_t value)
{
    return (int64_t)value == (int32_t)value;
}

/* Jumps to `otherwise` unless rcx equals `pc`, which is a user address; destroys rcx. */
static void emit_compare(uint64_t pc, const void *otherwise)
{
    uint64_t goal = loop_is_fast();
    if (!fits_displacement(goal - pc)) {
        /* With all its low bits alike, the high half can be swapped into a displacement. */
        int32_t step = -(uint32_t)pc;
        step -= step != INT32_MIN && (int32_t)__builtin_bswap64(pc + step) < 0;
        emit_lea(&hot, WIDTH_64, RCX, at_register(RCX, step));
        emit_byte_swap(&hot, WIDTH_64, RCX);
        pc = __builtin_bswap64(pc + step);
    }
    while (!fits_displacement(goal - pc)) {
        int32_t step = (int64_t)pc < 0 ? INT32_MAX : INT32_MIN;
        emit_lea(&hot, WIDTH_64, RCX, at_register(RCX, step));
        pc += step;
    }
    emit_lea(&hot, WIDTH_64, RCX, at_register(RCX, (int32_t)(goal - pc)));
    (goal ? emit_jump_unless_rcx_one : emit_jump_unless_rcx_zero)(&hot, otherwise);
}

/* Code that is jumped to gets most of a cache line. It will start `offset` bytes on. */
void flow_align(size_t offset)
{
    enum { LINE = 64, MOST_LOST = 24 };
    size_t into_line = (low_address(hot.at) + offset) % LINE;
    hot.at += into_line > MOST_LOST ? LINE - into_line : 0;
}

static void emit_call_prologue(struct emitter *out)
{
    emit_store(out, WIDTH_64, at_register(RSP, 0), RCX);
    emit_unspill(out, RCX);
}

void flow_emit_prologue(enum entry entry, uint64_t pc)
{
    if (entry == ENTRY_CALL) {
        emit_call_prologue(&hot);
        return;
    }
    flow_align(CALL_PREFIX_SIZE);
    const uint8_t *prefix = hot.at;
    emit_load(&hot, WIDTH_64, RCX, at_absolute(&return_slot));
    emit_store(&hot, WIDTH_64, at_register(RSP, 0), RCX);
    REQUIRE(hot.at == prefix + CALL_PREFIX_SIZE);
    uint64_t *chain = &indirect_table[pc % BRANCH_TABLE_SIZE], older = *chain;
    *chain = low_address(hot.at);
    emit_load(&hot, WIDTH_64, RCX, at_absolute(&target_slot));
    emit_compare(pc, from_low_address(older));
    emit_unspill(&hot, RCX);
}

/* Announces the landing of a call. Returns the field that is to hold its address. */
static uint8_t *emit_announcement(const struct fetched *item)
{
    const uint64_t *slot = &return_table[fetched_end(item) % BRANCH_TABLE_SIZE];
    emit_store_constant(&hot, WIDTH_64, at_absolute(slot), 0);
    return hot.at - sizeof(uint32_t);
}

static void emit_landing(struct builder *builder, const struct fetched *item, uint8_t *announcement)
{
    uint32_t landing = low_address(hot.at);
    __builtin_memcpy(announcement, &landing, sizeof landing);
    emit_lea(&hot, WIDTH_64, RSP, at_register(RCX, 8));
    emit_load(&hot, WIDTH_64, RCX, at_register(RCX, 0));
    emit_compare(fetched_end(item), return_mismatch);
    emit_unspill(&hot, RCX);
    builder->count = -1; /* a return leaves 0 */
}

static void emit_stepped_push(const struct builder *builder, const struct fetched *item)
{
    emit_constant(&hot, RCX, fetched_end(item));
    mark_site(builder, item, RCX);
    emit_push(&hot, RCX);
}

void flow_emit_call(struct builder *builder, const struct fetched *item)
{
    uint64_t target = fetched_target(item);
    int potential = builder->wanted_count;
    begin_transfer(builder, item, potential);
    if (builder->stepping) {
        emit_stepped_push(builder, item);
        emit_jump(&hot, add_unspilling_stub(EXIT_DISPATCH, target, 1));
        return;
    }
    uint8_t *announcement = emit_announcement(item);
    emit_constant(&hot, RCX, fetched_end(item));
    mark_site(builder, item, RCX);
    uint8_t *call = emit_call(&hot, NULL);
    emit_landing(builder, item, announcement);
    const struct trace *callee = find_live(target, ENTRY_CALL);
    patch_branch(call, callee ? from_low_address(callee->code) : cold.at);
    if (!callee) {
        emit_call_prologue(&cold);
        store_add_exit((struct exit){
            .pc = target, .branch = low_address(call), .count = potential, .kind = EXIT_LINK_CALL});
    }
}

/* Only a miss finds out that a target is not canonical, and then it is the branch that faults. */
static void emit_note_source(const struct builder *builder, const struct fetched *item)
{
    mark_site(builder, item, NO_REGISTER);
    emit_store_constant(&hot, WIDTH_32, at_absolute(&source_slot), low_address(hot.at));
}

/* Puts the target of an indirect jump or call in rcx and in target_slot. */
static void emit_load_target(struct builder *builder, const struct fetched *item)
{
    const struct x86_instruction *is = &item->is;
    bool rcx_destroyed = begin_transfer(builder, item, 0);
    emit_note_source(builder, item);
    struct x86_address operand =
        is->has_memory_operand ? x86_memory_operand(is) : at_register(x86_rm_operand(is), 0);
    if (is->rip_relative) {
        uint64_t address = x86_rip_target(is, item->pc);
        operand = copy_can_reach(address) ? at_absolute((void *)address) : at_register(RCX, 0);
        if (!copy_can_reach(address))
            emit_constant(&hot, RCX, address);
    } else if (rcx_destroyed && (operand.base == RCX || operand.index == RCX)) {
        emit_unspill(&hot, RCX);
    }
    if (is->has_memory_operand) {
        mark_site(builder, item, RCX);
        if (is->segment)
            emit_prefix(&hot, is->segment);
        if (is->address_size_prefix)
            emit_prefix(&hot, PREFIX_ADDRESS_SIZE);
        emit_load(&hot, WIDTH_64, RCX, operand);
    } else {
        emit_move(&hot, RCX, operand.base);
    }
    if (instrument_wants_target(builder))
        instrument_target();
    emit_store(&hot, WIDTH_64, at_absolute(&target_slot), RCX);
}

/* With the target in rcx and in target_slot. */
static void emit_table_jump(const struct builder *builder)
{
    if (builder->stepping) {
        emit_jump(&hot, add_unspilling_stub(EXIT_TARGET, 0, 1));
        return;
    }
    emit_keep_low_word(&hot, RCX);
    emit_jump_through(&hot, at_element(indirect_table, RCX));
}

void flow_emit_indirect_jump(struct builder *builder, const struct fetched *item)
{
    emit_load_target(builder, item);
    emit_table_jump(builder);
}

void flow_emit_indirect_call(struct builder *builder, const struct fetched *item)
{
    emit_load_target(builder, item);
    if (builder->stepping) {
        emit_stepped_push(builder, item);
        emit_table_jump(builder);
        return;
    }
    uint64_t return_pc = fetched_end(item);
    if (fits_displacement(return_pc)) {
        emit_store_constant(&hot, WIDTH_64, at_absolute(&return_slot), (int32_t)return_pc);
        emit_keep_low_word(&hot, RCX);
    } else {
        emit_constant(&hot, RCX, return_pc);
        emit_store(&hot, WIDTH_64, at_absolute(&return_slot), RCX);
        emit_load_word(&hot, RCX, at_absolute(&target_slot));
    }
    emit_load(&hot, WIDTH_32, RCX, at_element(indirect_table, RCX));
    emit_lea(&hot, WIDTH_32, RCX, at_register(RCX, -CALL_PREFIX_SIZE));
    uint8_t *announcement = emit_announcement(item);
    mark_site(builder, item, RCX);
    emit_call_register(&hot, RCX);
    emit_landing(builder, item, announcement);
}

void flow_emit_return(struct builder *builder, const struct fetched *item)
{
    uint16_t extra_bytes = item->is.immediate;
    begin_transfer(builder, item, 0);
    emit_note_source(builder, item);
    if (instrument_wants_target(builder)) {
        mark_site(builder, item, RCX);
        emit_load(&hot, WIDTH_64, RCX, at_register(RSP, 0));
        instrument_target();
    }
    mark_site(builder, item, RCX);
    if (builder->stepping || extra_bytes) {
        emit_load(&hot, WIDTH_64, RCX, at_register(RSP, 0));
        emit_lea(&hot, WIDTH_64, RSP, at_register(RSP, 8 + extra_bytes));
        emit_store(&hot, WIDTH_64, at_absolute(&target_slot), RCX);
        emit_table_jump(builder);
        return;
    }
    emit_load_word(&hot, RCX, at_register(RSP, 0));
    emit_lea(&hot, WIDTH_32, RCX, at_element(return_table, RCX));
    emit_exchange(&hot, RCX, RSP);
    emit_return(&hot);
}
