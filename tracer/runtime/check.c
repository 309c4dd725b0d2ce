/*
 * Mutable code compares its own bytes before it runs them. A store can change the very next
 * instruction, so each check covers the code up to the next store.
 */
#include "runtime/builder.h"

static bool may_change_code(const struct plan *plan, const struct fetched *item)
{
    return x86_may_store(&item->is) && (plan->holds_stack || !x86_stores_on_stack_only(&item->is));
}

static void emit_comparisons(const uint8_t *expected, size_t size, const void *stale)
{
    size_t width = size < 4 || guest.of[RFLAGS] & FLAG_ALIGNMENT_CHECK ? 1 : 4;
    store_has_unaligned_loads |= width > 1;
    for (size_t at = 0; at < size; at += width) {
        size_t offset = lesser(at, size - width); /* the last word overlaps the one before */
        uint32_t word;
        __builtin_memcpy(&word, expected + offset, sizeof word);
        emit_compare_constant(&hot, at_register(RCX, offset), width, word);
        emit_jump_if(&hot, IF_NOT_EQUAL, stale);
    }
}

size_t check_emit(const struct builder *builder, size_t first)
{
    const struct plan *plan = builder->plan;
    uint8_t expected[(MAX_TRACE_LENGTH + 1) * X86_MAX_LENGTH];
    struct emitter bytes = {expected};
    size_t last = first;
    for (bool stores = false; !stores && last < plan->count; last++) {
        emit_bytes(&bytes, plan->items[last].bytes, plan->items[last].is.length);
        stores = may_change_code(plan, &plan->items[last]);
    }

    uint64_t pc = plan->items[first].pc;
    const uint8_t *stale = cold.at;
    emit_restore_scratch(&cold);
    store_add_exit((struct exit){.pc = pc,
                                 .trace = low_address(builder->trace),
                                 .count = builder->count,
                                 .kind = EXIT_STALE});

    mark_site(builder, &plan->items[first], NO_REGISTER); /* ends the verbatim site before it */
    emit_save_scratch(&hot);
    emit_constant(&hot, RCX, pc);
    emit_comparisons(expected, bytes.at - expected, stale);
    emit_restore_scratch(&hot);
    return last;
}
