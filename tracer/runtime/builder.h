/* The state shared by the files that emit a trace: translate.c and those named below. */
#pragma once

#include "runtime/probes.h"
#include "runtime/switch.h"

/* The piece being emitted; see notes.h. */
struct open_piece {
    struct placed_piece *placed;
    unsigned probes;
    size_t first, end;                  /* of its items, with those of any piece that it extends */
    size_t count_before;                /* an item that overwrites the flags, or SIZE_MAX */
    unsigned words, filled;             /* of its note */
    unsigned inherited;                 /* the words that the piece which it extends has noted */
    enum x86_register borrowed, helper; /* for the cursor, and for sums if there are any */
    bool calls;
};

struct builder {
    const struct plan *plan;
    const struct trace *trace;
    bool stepping;    /* every exit leaves the cache, and nothing touches the clock or the flags */
    int count;        /* of the next instruction; see clock.h */
    int wanted_count; /* after the last instruction of the present block */
    /* Where the current verbatim site would go on, in the cache and in the program. */
    const uint8_t *verbatim_code;
    uint64_t verbatim_pc;
    struct open_piece piece;
    uint32_t values[MAX_TRACE_LENGTH]; /* those noted for each item */
};

/* Right after an unspill, the slot has the register already. The unspill stays, for side entries.
 */
static inline void emit_spill(struct emitter *out, enum x86_register reg)
{
    if (reg != RCX || out->at != store_after_unspill)
        emit_store(out, WIDTH_64, at_absolute(&spill_slot), reg);
}

static inline void emit_unspill(struct emitter *out, enum x86_register reg)
{
    emit_load(out, WIDTH_64, reg, at_absolute(&spill_slot));
    if (reg == RCX && out == &hot)
        store_after_unspill = out->at;
}

/* Frees rax, rcx and the flags. */
static inline void emit_save_scratch(struct emitter *out)
{
    emit_spill(out, RCX);
    emit_store(out, WIDTH_64, at_absolute(&second_spill_slot), RAX);
    emit_flags_to_ax(out);
}

static inline void emit_restore_scratch(struct emitter *out)
{
    emit_flags_from_ax(out);
    emit_load(out, WIDTH_64, RAX, at_absolute(&second_spill_slot));
    emit_unspill(out, RCX);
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

/* instrument.c. The first three are called for each item; a piece ends by `limit`. */
void instrument_open(struct builder *builder, size_t index, size_t limit);
void instrument_before(struct builder *builder, size_t index);
void instrument_after(struct builder *builder, size_t index);
bool instrument_wants_target(const struct builder *builder);
void instrument_target(void); /* notes rcx as the outcome of the piece just closed */

/* triggers.c: leaves the cache if `item` may have to stop the thread. */
void triggers_emit(const struct builder *builder, const struct fetched *item);

/* flow.c. The emitters of instructions leave `builder->count` to their caller. */
void flow_emit_jump(struct builder *builder, const struct fetched *item);
void flow_emit_branch(struct builder *builder, const struct fetched *item);
void flow_emit_loop(struct builder *builder, const struct fetched *item);
void flow_emit_call(struct builder *builder, const struct fetched *item);
void flow_emit_return(struct builder *builder, const struct fetched *item);
void flow_emit_indirect_jump(struct builder *builder, const struct fetched *item);
void flow_emit_indirect_call(struct builder *builder, const struct fetched *item);
void flow_align(size_t offset);
void flow_emit_prologue(enum entry entry, uint64_t pc);
/* Goes on at `pc`, from a place with this count. Returns its exit, if it is not yet linked. */
struct exit *flow_emit_edge(uint64_t pc, int count, bool stepping);
/* Updates the clock before `item`, whose flags must be dead, to take `amount` off the count. */
void flow_emit_update(struct builder *builder, const struct fetched *item, int amount);
