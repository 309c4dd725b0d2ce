#include "models/costs/cache.h"

enum { USUAL_WAYS = 8, WAY_BITS = 10 };

void cache_init(struct cache *cache, struct geometry geometry, bool has_shortcuts)
{
    *cache = (struct cache){.tags = allocate(geometry.entries * sizeof(uint64_t)),
                            .times = allocate(geometry.entries * sizeof(uint64_t)),
                            .set_count = geometry.entries / geometry.ways,
                            .way_count = geometry.ways};
    cache->shortcuts = has_shortcuts ? allocate(SHORTCUTS * sizeof *cache->shortcuts) : NULL;
}

void cache_deinit(struct cache *cache)
{
    free(cache->tags);
    free(cache->times);
    free(cache->shortcuts);
}

/* Neither loop has a branch that depends on the data, for none could be predicted. */
INLINE size_t choose_way(const uint64_t *tags, const uint64_t *times, size_t count, uint64_t tag)
{
    size_t found = count;
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        found = tags[i] == tag ? i : found;
    if (found < count)
        return found;
    uint64_t oldest = UINT64_MAX;
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        oldest = lesser(oldest, times[i] << WAY_BITS | i);
    return oldest % (1 << WAY_BITS);
}

bool cache_search(struct cache *cache, uint64_t key, uint64_t now)
{
    size_t set = cache_set(cache, key), count = cache->way_count;
    uint64_t *tags = cache->tags + set, *times = cache->times + set, tag = cache_tag(key);
    size_t way = count == USUAL_WAYS ? choose_way(tags, times, USUAL_WAYS, tag)
                                     : choose_way(tags, times, count, tag);
    bool was_there = tags[way] == tag;
    tags[way] = tag;
    times[way] = now;
    if (cache->shortcuts)
        cache->shortcuts[key % SHORTCUTS] = set + way;
    return was_there;
}
