/*
 * A set-associative cache or TLB that replaces the least recently used entry.
 *
 * Each entry has the time of its last use, so a hit reorders nothing. The first level also has
 * *shortcuts*, which guess the entry from the low bits of its tag, so that most hits need no
 * search.
 */
#pragma once

#include "models/base.h"

enum { SHORTCUT_ORDER = 16, SHORTCUTS = 1 << SHORTCUT_ORDER };

struct geometry {
    uint64_t entries, ways;
};

struct cache {
    uint64_t *tags, *times; /* by set, and then by way */
    size_t set_count, way_count;
    uint16_t *shortcuts;
};

void cache_init(struct cache *cache, struct geometry geometry, bool has_shortcuts);
void cache_deinit(struct cache *cache);

/*
 * A tag is not 0, and has the low bits of its key twice. That lets memory.c give a use that spans
 * two keys a tag that no entry has, in a few vector instructions.
 */
static inline uint64_t cache_tag(uint64_t key)
{
    return ~key << SHORTCUT_ORDER | key % SHORTCUTS;
}

static inline size_t cache_set(const struct cache *cache, uint64_t key)
{
    size_t sets = cache->set_count;
    return cache->way_count * (sets & (sets - 1) ? key % sets : key & (sets - 1));
}

/* Returns whether it was there. `now` must be later than ever before. */
bool cache_search(struct cache *cache, uint64_t key, uint64_t now);

static inline bool cache_use(struct cache *cache, uint64_t key, uint64_t now)
{
    size_t entry = cache->shortcuts[key % SHORTCUTS];
    if (cache->tags[entry] != cache_tag(key))
        return cache_search(cache, key, now);
    cache->times[entry] = now;
    return true;
}
