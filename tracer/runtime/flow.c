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
 */
#include "runtime/builder.h"

static struct x86_address table_slot(const uint64_t *table, uint64_t pc)
{
    return at_absolute(&table[pc % BRANCH_TABLE_SIZE]);
}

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

static void aim_branch(uint8_t *branch, uint64_t pc, int count, bool stepping)
{
    const struct trace *target = stepping ? NULL : find_live(pc, ENTRY_DIRECT);
    if (target && target->potential == count) {
        patch_branch(branch, from_low_address(target->code));
        return;
    }
    patch_branch(branch, cold.at);
    store_add_exit((struct exit){.pc = pc,
                                 .branch = low_address(branch),
                                 .count = count,
                                 .kind = stepping ? EXIT_DISPATCH : EXIT_LINK});
}

void flow_emit_edge(uint64_t pc, int count, bool stepping)
{
    const struct trace *target = stepping ? NULL : find_live(pc, ENTRY_DIRECT);
    if (!target || target->potential == count) {
        aim_branch(emit_jump(&hot, NULL), pc, count, stepping);
        return;
    }
    int amount = count - target->potential;
    const void *code = from_low_address(target->code);
    if (plan_flags_dead_at(pc)) {
        clock_emit_update_and_jump(amount, code, add_stub(EXIT_DISPATCH, pc, target->potential));
        return;
    }
    emit_spill(&hot, RCX);
    clock_emit_update_with_rcx(amount, add_unspilling_stub(EXIT_DISPATCH, pc, target->potential));
    emit_unspill(&hot, RCX);
    emit_jump(&hot, code);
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

/* Spills rcx, and makes the count 0 after `item`. Returns whether rcx was destroyed. */
static bool begin_transfer(struct builder *builder, const struct fetched *item)
{
    int amount = builder->stepping ? 0 : builder->count + 1;
    if (amount && item->kind == X86_CALL && plan_flags_dead_at(fetched_target(item))) {
        flow_emit_update(builder, item, amount);
        amount = 0;
    }
    emit_spill(&hot, RCX);
    if (amount) {
        const void *stub = cold.at;
        builder->count -= amount;
        emit_unspill(&cold, RCX);
        add_expiry(item, -1);
        clock_emit_update_with_rcx(amount, stub);
    }
    return amount;
}

/* Jumps to `otherwise` unless rcx equals `pc`, which is a user address; destroys rcx. */
static void emit_compare(uint64_t pc, const void *otherwise)
{
    int32_t low = -(uint32_t)pc;
    uint64_t rest = __builtin_bswap64(pc + low);
    emit_lea(&hot, WIDTH_64, RCX, at_register(RCX, low));
    if (rest) {
        /* Brings the high half within reach of a displacement, or of two. */
        emit_byte_swap(&hot, WIDTH_64, RCX);
        if (rest > (uint64_t)INT32_MAX) {
            emit_lea(&hot, WIDTH_64, RCX, at_register(RCX, INT32_MIN));
            rest += INT32_MIN;
        }
        emit_lea(&hot, WIDTH_64, RCX, at_register(RCX, -(int32_t)rest));
    }
    emit_jump_unless_rcx_zero(&hot, otherwise);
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
    uint64_t *chain = &indirect_table[pc % BRANCH_TABLE_SIZE], older = *chain;
    *chain = low_address(hot.at);
    emit_load(&hot, WIDTH_64, RCX, at_absolute(&target_slot));
    emit_compare(pc, from_low_address(older));
    emit_unspill(&hot, RCX);
}

/* Emits a real call and its landing, and returns the call for aiming. */
static uint8_t *emit_call_and_landing(const struct builder *builder, const struct fetched *item)
{
    uint64_t return_pc = fetched_end(item);
    emit_store_constant(&hot, WIDTH_64, table_slot(return_table, return_pc), 0);
    uint8_t *landing_field = hot.at - sizeof(uint32_t);
    emit_constant(&hot, RCX, return_pc);
    mark_site(builder, item, RCX);
    uint8_t *call = emit_call(&hot, NULL);

    uint32_t landing = low_address(hot.at);
    __builtin_memcpy(landing_field, &landing, sizeof landing);
    emit_lea(&hot, WIDTH_64, RSP, at_register(RCX, 8));
    emit_load(&hot, WIDTH_64, RCX, at_register(RCX, 0));
    emit_compare(return_pc, return_mismatch);
    emit_unspill(&hot, RCX);
    return call;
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
    begin_transfer(builder, item);
    if (builder->stepping) {
        emit_stepped_push(builder, item);
        emit_jump(&hot, add_unspilling_stub(EXIT_DISPATCH, target, 1));
        return;
    }
    uint8_t *call = emit_call_and_landing(builder, item);
    const struct trace *callee = find_live(target, ENTRY_CALL);
    patch_branch(call, callee ? from_low_address(callee->code) : cold.at);
    if (!callee) {
        emit_call_prologue(&cold);
        store_add_exit(
            (struct exit){.pc = target, .branch = low_address(call), .kind = EXIT_LINK_CALL});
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
    bool rcx_destroyed = begin_transfer(builder, item);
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
    } else {
        builder->pending_calls[builder->pending_call_count++] =
            emit_call_and_landing(builder, item);
    }
}

void flow_emit_pending(struct builder *builder)
{
    for (size_t i = 0; i < builder->pending_call_count; i++) {
        patch_branch(builder->pending_calls[i], hot.at);
        emit_store(&hot, WIDTH_64, at_register(RSP, 0), RCX);
        emit_load_word(&hot, RCX, at_absolute(&target_slot));
        emit_jump_through(&hot, at_element(indirect_table, RCX));
    }
}

void flow_emit_return(struct builder *builder, const struct fetched *item)
{
    uint16_t extra_bytes = item->is.immediate;
    begin_transfer(builder, item);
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
