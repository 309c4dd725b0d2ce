/* Code addresses, and the sites and stacks that marks refer to by number. */
#include "models/races/state.h"

enum { MAX_SITES = 1 << SITE_BITS, FOLDING_DEPTH = 64 };

void races_set_code(struct races *races, const struct code_map *map)
{
    races->code = *map;
    memset(races->site_cache, 0, sizeof races->site_cache);
    memset(races->place_cache, 0, sizeof races->place_cache);
}

struct place place_at(struct races *races, uint64_t pc)
{
    struct place *place = &races->place_cache[hash_of(pc) % PLACE_CACHE];
    if (place->pc == pc)
        return *place;
    const struct code_map *code = &races->code;
    size_t zone = count_up_to(pc, code->zone_starts, code->zone_count);
    size_t function = count_up_to(pc, code->functions, code->function_count);
    *place = (struct place){pc, NULL, zone ? code->zones[zone - 1] : ZONE_PROGRAM};
    if (function && code->functions[function - 1] == pc)
        place->rule = &code->rules[function - 1];
    return *place;
}

uint32_t site_of(struct races *races, uint64_t pc, uint64_t size)
{
    /* A memcpy of ever new sizes must leave room for other instructions. */
    if (races->sites.count > MAX_SITES / 2 && size > 64)
        size = 0;
    uint32_t hash = hash_of(pc + (size << 32));
    index_each (item, &races->site_index, hash)
        if (races->sites.items[item].pc == pc && races->sites.items[item].size == size)
            return item;
    if (races->sites.count == MAX_SITES)
        return 0;
    vector_push(races->sites, (struct site){pc, size});
    index_add(&races->site_index, hash);
    return races->sites.count - 1;
}

/* Recursion is folded, or a function that calls itself twice would have a stack for each call. */
uint32_t stack_with(struct races *races, uint32_t parent, uint64_t pc)
{
    const struct stack_node *nodes = races->stacks.items;
    uint32_t hash = hash_of(pc + ((uint64_t)parent << 32));
    index_each (item, &races->stack_index, hash)
        if (nodes[item].pc == pc && nodes[item].parent == parent)
            return nodes[item].folded;
    uint32_t folded = races->stacks.count, outer = parent;
    for (int depth = 0; outer && depth < FOLDING_DEPTH; depth++, outer = nodes[outer].parent)
        if (nodes[outer].pc == pc)
            folded = outer;
    vector_push(races->stacks, (struct stack_node){pc, parent, folded});
    index_add(&races->stack_index, hash);
    return folded;
}

uint32_t races_unwind(const struct races *races, uint32_t stack, uint64_t *pc)
{
    *pc = races->stacks.items[stack].pc;
    return races->stacks.items[stack].parent;
}
