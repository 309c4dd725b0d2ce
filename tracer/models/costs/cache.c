#include "models/costs/cache.h"

enum { USUAL_WAYS = 8, WAY_BITS = 10 };

void cache_init(struct cache *cache, struct geometry geometry, bool has_shortcuts)
{
    *cache = (struct cache){.ways = allocate(geometry.entries * sizeof(struct way)),
                            .set_count = geometry.entries / geometry.ways,
                            .way_count = geometry.ways};
    cache->shortcuts = has_shortcuts ? allocate(SHORTCUTS * sizeof *cache->shortcuts) : NULL;
}

void cache_deinit(struct cache *cache)
{
    free(cache->ways);
    free(cache->shortcuts);
}

/* Neither loop has a branch that depends on the data, for none could be predicted. */
INLINE struct way *choose_way(struct way *set, size_t count, uint64_t tag)
{
    size_t found = count;
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        found = set[i].tag == tag ? i : found;
    if (found < count)
        return &set[found];
    uint64_t oldest = UINT64_MAX;
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        oldest = lesser(oldest, set[i].time << WAY_BITS | i);
    return &set[oldest % (1 << WAY_BITS)];
}

bool cache_search(struct cache *cache, uint64_t key, uint64_t now)
{
    size_t sets = cache->set_count, count = cache->way_count;
    struct way *set = cache->ways + count * (sets & (sets - 1) ? key % sets : key & (sets - 1));
    uint64_t tag = key + 1;
    struct way *way =
        count == USUAL_WAYS ? choose_way(set, USUAL_WAYS, tag) : choose_way(set, count, tag);
    bool was_there = way->tag == tag;
    *way = (struct way){tag, now};
    if (cache->shortcuts)
        cache->shortcuts[tag % SHORTCUTS] = way - cache->ways;
    return was_there;
}
