/* The sandbox's side of guide.h. */
#include "runtime/probes.h"
#include "runtime/switch.h"

enum { STACK_WORD = 8 };

static const struct guide *guide;
bool guide_is_asking;

void guide_consult(const struct guide *shared)
{
    static uint64_t generation;
    guide = active_probes & PROBE_GUIDED ? shared : NULL;
    guide_is_asking = guide && guide->is_asking;
    unsigned added = guide && guide->wants_addresses ? PROBE_ADDRESSES & ~active_probes : 0;
    if (guide && (added || guide->generation != generation)) {
        generation = guide->generation;
        active_probes |= added;
        store_flush();
    }
}

unsigned guide_marks(uint64_t pc)
{
    if (!guide || !guide->count)
        return 0;
    uint64_t entry = guide->entries[guide_find(guide, pc)];
    return entry >> MARK_BITS == pc ? entry % (1 << MARK_BITS) : 0;
}

bool guide_must_ask(uint64_t pc)
{
    return guide_is_asking && !(guide_marks(pc) & MARK_HEAD);
}

bool guide_allows_link(uint64_t pc)
{
    return !guide_must_ask(pc) && !(guide_marks(pc) & MARK_STATE);
}

struct excerpted guide_plan_excerpts(void)
{
    struct excerpted places = {.stack = guest.of[RSP] - STACK_WORD};
    struct fetched item;
    if (plan_fetch(guest.of[RIP], &item) != CODE_NONE && x86_operand_bound(&item.is))
        places.operand = triggers_operand_address(&item);
    return places;
}

static void take_excerpt(uint64_t address, struct excerpt *out)
{
    /* The next page may well be missing, and a fault is slow. */
    size_t size = address ? lesser(EXCERPT_BYTES, PAGE_BYTES - address % PAGE_BYTES) : 0;
    out->address = address;
    out->size = size && guarded_copy(out->bytes, (const void *)address, size) ? size : 0;
}

void guide_note_state(enum mark side, uint64_t position, struct excerpted places)
{
    struct state_note *note = notes_add_state(side);
    note->position = position;
    note->registers = guest;
    note->registers.of[FS_BASE] = triggers_segment_base(PREFIX_FS);
    note->registers.of[GS_BASE] = triggers_segment_base(PREFIX_GS);
    take_excerpt(places.operand, &note->excerpts[0]);
    take_excerpt(places.stack, &note->excerpts[1]);
}
