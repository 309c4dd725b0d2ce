/* Pairs of accesses that nothing orders. Those of the same code and variable are counted as one. */
#include "models/races/state.h"

/* Until there are this many, different stacks are kept apart, since a suppression may match one. */
enum { DETAILED_FINDINGS = 4096 };

static struct party party_of(const struct races *races, struct mark mark)
{
    struct site site = races->sites.items[mark.site];
    return (struct party){site.pc,    mark.position, site.size,
                          mark.stack, mark.thread,   mark.kind == MARK_WRITE};
}

static bool is_like(const struct party *party, const struct party *other, bool by_stack)
{
    return party->pc == other->pc && party->is_write == other->is_write &&
           (!by_stack || party->stack == other->stack);
}

static bool is_same_variable(const struct finding *known, const struct finding *found)
{
    if (known->block.start || found->block.start)
        return known->block.start && found->block.start && known->block.stack == found->block.stack;
    /* An extent can wrap. A finding that did not match itself would be made again for ever. */
    return known->address == found->address ||
           (known->start <= found->address && found->address < known->end);
}

struct finding *finding_for(struct races *races, uint64_t address, struct mark earlier,
                            struct mark later)
{
    const struct block *block = heap_find(&races->shadow, address);
    struct finding found = {
        .earlier = party_of(races, earlier),
        .later = party_of(races, later),
        .address = address,
        .block = block ? *block : (struct block){0},
        /* One call of memset can race on many words before the variable is known. */
        .start = address,
        .end = address + greater(races->sites.items[later.site].size, (uint64_t)WORD_BYTES),
    };
    bool by_stack = races->findings.count < DETAILED_FINDINGS;
    uint32_t hash = hash_of(found.earlier.pc + (found.later.pc << 24));
    index_each (item, &races->finding_index, hash) {
        struct finding *known = &races->findings.items[item];
        if (is_like(&known->earlier, &found.earlier, by_stack) &&
            is_like(&known->later, &found.later, by_stack) && is_same_variable(known, &found))
            return known;
    }
    vector_push(races->findings, found);
    index_add(&races->finding_index, hash);
    return &races->findings.items[races->findings.count - 1];
}

size_t races_finding_count(const struct races *races)
{
    return races->findings.count;
}

struct finding *races_finding(struct races *races, size_t number)
{
    return &races->findings.items[number];
}
