/* The state shared by the files that emit a trace: translate.c, copy.c, flow.c and check.c. */
#pragma once

#include "runtime/plan.h"
#include "runtime/switch.h"

struct builder {
    const struct plan *plan;
    const struct trace *trace;
    bool stepping; /* every exit leaves the cache, and nothing touches the clock or the flags */
    int count;     /* of the next instruction; see clock.h */
    /* Where the current verbatim site would go on, in the cache and in the program. */
    const uint8_t *verbatim_code;
    uint64_t verbatim_pc;
    /* Indirect calls whose out-of-line half is still to be emitted. */
    uint8_t *pending_calls[MAX_TRACE_LENGTH];
    size_t pending_call_count;
};

static inline void emit_spill(struct emitter *out, enum x86_register reg)
{
    emit_store(out, WIDTH_64, at_absolute(&spill_slot), reg);
}

static inline void emit_unspill(struct emitter *out, enum x86_register reg)
{
    emit_load(out, WIDTH_64, reg, at_absolute(&spill_slot));
}

/* Says that the next instruction emitted can fault on behalf of `item`. */
static inline void mark_site(const struct builder *builder, const struct fetched *item,
                             enum x86_register spilled)
{
    store_add_site((struct site){item->pc, low_address(hot.at), builder->count, spilled, false});
}

/* copy.c */
void copy_instruction(struct builder *builder, const struct fetched *item);
bool copy_can_reach(uint64_t address);

/* check.c: makes sure that items from `first` on are unchanged; returns the first unchecked. */
size_t check_emit(const struct builder *builder, size_t first);

/* flow.c. The emitters of instructions leave `builder->count` to their caller. */
void flow_emit_jump(struct builder *builder, const struct fetched *item);
void flow_emit_branch(struct builder *builder, const struct fetched *item);
void flow_emit_loop(struct builder *builder, const struct fetched *item);
void flow_emit_call(struct builder *builder, const struct fetched *item);
void flow_emit_return(struct builder *builder, const struct fetched *item);
void flow_emit_indirect_jump(struct builder *builder, const struct fetched *item);
void flow_emit_indirect_call(struct builder *builder, const struct fetched *item);
void flow_emit_pending(struct builder *builder);
void flow_emit_prologue(enum entry entry, uint64_t pc);
/* Goes on at `pc`, from a place with this count. */
void flow_emit_edge(uint64_t pc, int count, bool stepping);
/* Updates the clock before `item`, whose flags must be dead, to take `amount` off the count. */
void flow_emit_update(struct builder *builder, const struct fetched *item, int amount);
