/*
 * A set-associative cache or TLB that replaces the least recently used entry.
 *
 * Each entry has the time of its last use, so a hit reorders nothing. The first level also has
 * *shortcuts*, which guess the entry from the low bits of its tag, so that most hits need no
 * search.
 */
#pragma once

#include "models/base.h"

enum { SHORTCUTS = 1 << 16 };

struct geometry {
    uint64_t entries, ways;
};

struct cache {
    struct way {
        uint64_t tag; /* the key plus one, so that 0 is none */
        uint64_t time;
    } *ways;
    size_t set_count, way_count;
    uint16_t *shortcuts;
};

void cache_init(struct cache *cache, struct geometry geometry, bool has_shortcuts);
void cache_deinit(struct cache *cache);

/* Returns whether it was there. `now` must be later than ever before. */
bool cache_search(struct cache *cache, uint64_t key, uint64_t now);

static inline bool cache_use(struct cache *cache, uint64_t key, uint64_t now)
{
    struct way *way = &cache->ways[cache->shortcuts[(key + 1) % SHORTCUTS]];
    if (way->tag != key + 1)
        return cache_search(cache, key, now);
    way->time = now;
    return true;
}
